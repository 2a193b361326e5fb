"""Everything around the scheduler, in memory and in simulated time: a store, workers, graders and an endpoint."""

import json
from collections import Counter
from copy import deepcopy
from random import Random

from msgspec import structs

from actors.early_stopping.stopper import overrun, reweighed
from actors.scheduler.machine import Scheduler
from actors.store.ledger import Ledger
from actors.store.totals import Groups, Head, TargetTotals, Totals, stored_replies, stored_response
from protocol import records
from protocol.answers import Failure, Judgement, Response
from protocol.messages import Append, Ask, Committed, Count, Grade, Hello, Release, Released, Serve
from protocol.plan import Pace, Plan, Target
from protocol.questions import Question, SuiteInfo

NAMES = {"store": "store", "worker-1": "worker", "worker-2": "worker", "grader-1": "grader", "keeper": "keeper"}


def passes(case):
    return case % 3 != 0


def told(case, turn):
    return f"after reply {turn} of case {case}"


def prompt(*texts):
    return json.dumps({"messages": [{"role": "user", "content": text} for text in texts]})


def document(number):
    return f"Document {number}.\n" + "A line of it.\n" * 300


def target(name="m", host=None, replicas=0, server=None, given=False, **pace):
    others = tuple(f"http://{name}-{number}/v1" for number in range(replicas))
    url = f"http://{host or name}/v1"
    return Target(name, name, url, pace=Pace(**pace), replicas=others, server=server, temperature_given=given)


class Store:
    def __init__(self, plan, turns):
        self.turns = turns
        self.plan, self.log, self.cases, self.units = plan, [], {}, {}
        self.totals = Totals(Head(), [TargetTotals() for _ in plan.targets], {})

    def question(self, number):
        long = self.plan.long_prompts or any(one.wording for one in self.plan.targets)
        asked = prompt(f"{document(number % 4)}Question {number}") if long else f"prompt {number}"
        return Question(f"q{number}", "all", asked, "{}", converses=self.turns(number) > 0)

    def index(self, case):
        return self.cases.get(case)

    def indexes(self):
        return sorted(self.cases.items())

    def unit(self, name):
        return self.units.get(name)

    def entry(self, sequence):
        return self.log[sequence]

    def response(self, case):
        return stored_response(self, self.cases[case])

    def replies(self, case):
        return stored_replies(self, case)

    def estimated(self, number):
        found = [
            (case, turn, stored_response(self, one))
            for case, index in self.cases.items()
            for turn, one in enumerate((*index.turns, index))
            if one.estimated and self.plan.place(case).target == number
        ]
        return iter(found)

    def append(self, sequence, entries):
        if sequence + len(entries) > len(self.log):
            assert sequence == len(self.log)
            self.log += entries
            ledger = Ledger(self.plan, Groups(self.plan), self.totals, self)
            for entry in entries:
                ledger.apply(entry)
            self.cases.update(ledger.cases)
            self.units.update(ledger.units)

    def records(self, kind):
        return [entry.record for entry in self.log if isinstance(entry.record, kind)]


class World:
    def __init__(self, questions, *targets, passes=passes, turns=lambda question: 0, linger_s=0.0, cut=None, **plan):
        """`turns` gives the length of a question's conversation, or 0 for a plain one.

        With `cut`, the template opens the reasoning, and the last replies of these cases end before it does.
        """
        self.passes, self.turns, self.linger_s, self.cut = passes, turns, linger_s, cut
        suite = SuiteInfo("Suite", "0", "private", {"all": questions}, questions)
        self.plan = Plan((suite,), targets, **plan)
        self.store = Store(self.plan, turns)
        self.now = self.clock_error_s = 0.0
        self.asked = []
        self.resume()

    @property
    def wall(self):
        return self.now + self.clock_error_s

    def length(self, case):
        return max(1, self.turns(self.plan.place(case).question))

    def reply(self, case, turn, response=None):
        response = response or Response("an answer", finish_reason="stop")
        if self.cut is None:
            return response
        truncated = case in self.cut and turn + 1 == self.length(case)
        return structs.replace(response, truncated=truncated, opened_by_template=not truncated)

    def reuse(self, replies, outdated=()):
        """Begins anew as `--reuse` leaves a run: with so many `replies` of each case, and no verdicts.

        In an `outdated` conversation, the run's grader answers the first reply otherwise than was stored.
        """
        self.plan = structs.replace(self.plan, reused_from=("earlier",))
        stored = [records.Opened(self.plan.targets, False, budget=self.plan.budget)]
        for case in range(max(replies, default=-1) + 1):
            stored += [] if replies.get(case) else [records.Skipped(case)]
            for turn in range(min(replies.get(case, 0), self.length(case))):
                if turn:
                    said = "outdated" if case in outdated else told(case, turn - 1)
                    stored.append(records.Continued(case, said, turn - 1, unchecked=True))
                stored.append(records.Answered(case, structs.replace(self.reply(case, turn), reused=True), turn))
        self.store, self.asked = Store(self.plan, self.turns), []
        self.store.append(0, [records.Entry(0.0, record) for record in stored])
        self.resume()
        return self

    def resume(self, **changes):
        self.plan = structs.replace(self.plan, **changes)
        if unsure := overrun(self.plan, self.store.indexes(), self.store.totals.head):
            entries, self.store = (
                [entry for entry in self.store.log if not unsure(entry.record)],
                Store(self.plan, self.turns),
            )
            self.store.append(0, entries)
        opened = records.Opened(self.plan.targets, False, budget=self.plan.budget)
        self.store.append(len(self.store.log), [records.Entry(self.wall, opened)])
        self.restart()

    def restart(self):
        """The scheduler dies, and every other actor and undelivered message with it."""
        store = self.store
        open_cases = [(case, deepcopy(index)) for case, index in sorted(store.cases.items()) if not index.resolved]
        stored = self.plan, deepcopy(store.totals), open_cases, store
        self.scheduler = Scheduler(*stored, Random(0), self.now, self.wall, self.linger_s)
        self.held = {name: [] for name in NAMES}
        self.generations = Counter()
        self.tell(*((name, Hello(role, name)) for name, role in NAMES.items()))

    def rewind(self, length):
        """The run is found as it was when its log had this many entries."""
        entries, self.store = self.store.log[:length], Store(self.plan, self.turns)
        self.store.append(0, entries)
        self.plan = structs.replace(self.plan, budget=self.store.totals.head.budget)
        self.restart()

    def tell(self, *reports):
        self.now += 1e-6
        for name, order in self.scheduler.step(self.now, self.wall, reports):
            self.held[name].append(order)
            if isinstance(order, Ask):
                index = self.store.cases.get(order.case)
                assert order.witness or index is None or index.answer is None, "a stored answer was asked for again"
                assert (order.history is not None) == (self.turns(self.plan.place(order.case).question) > 0)
                stored = self.store.replies(order.case).history if index and not order.witness else ()
                assert (order.history or ()) == stored, "a turn was asked from other turns than the committed ones"
                self.asked.append((self.now, order))
            elif isinstance(order, Grade):
                assert self.store.cases[order.case].answer is not None, "an answer was graded before it was stored"
                assert len(order.history) == len(self.store.cases[order.case].turns)

    def kill(self, name):
        self.held[name] = []
        self.generations[name] += 1
        self.tell((name, Hello(NAMES[name], name, self.generations[name])))

    def holding(self, kind):
        return [(name, order) for name, orders in self.held.items() for order in orders if isinstance(order, kind)]

    def carry_out(self, name, order, outcome=None):
        self.held[name].remove(order)
        match order:
            case Append():
                self.store.append(order.sequence, order.entries)
                report = Committed(order.sequence + len(order.entries))
            case Grade() if order.unchecked and order.history and order.history[0].messages != told(order.case, 0):
                report = records.Rewound(order.case, 0)
            case Grade() if (turn := len(order.history)) + 1 < self.turns(self.plan.place(order.case).question):
                report = records.Continued(order.case, told(order.case, turn), turn)
            case Grade():
                report = records.Graded(order.case, Judgement(self.passes(order.case), float(self.passes(order.case))))
            case Serve():
                report = outcome or records.Serving(order.target)
            case Release():
                report = Released(order.target)
            case Count():
                report = records.Counted(order.case, 7, order.turn)
            case Ask() if isinstance(outcome, Failure):
                report = records.Failed(order.case, outcome)
            case Ask():
                turn = len(order.history or ())
                report = records.Answered(order.case, self.reply(order.case, turn, outcome), turn)
        self.tell((name, report))
        return report

    def settle(self):
        """Lets the store and the graders catch up."""
        while ready := self.holding(Append | Grade | Count | Serve | Release):
            self.carry_out(*ready[0])

    def wait(self, seconds):
        self.now += seconds
        self.tell()

    def play(self, endpoint=lambda order: None, latency_s=0.1):
        """To the end. `endpoint` gives each request's Failure or Response when it is sent, or None for an answer."""
        due = {}
        for _ in range(100_000):
            self.settle()
            if self.scheduler.done:
                return self.store.totals.head.finished.outcome
            for name, order in self.holding(Ask):
                if (name, order) not in due:
                    outcome = endpoint(order)
                    took_s = latency_s(order) if callable(latency_s) else latency_s
                    due[name, order] = (
                        self.now + (took_s / 100 if isinstance(outcome, Failure) else took_s),
                        outcome,
                    )
            times = [at for at, _ in due.values()] + [self.scheduler.wake_at() or float("inf")]
            assert min(times) < float("inf"), "the run is stuck"
            self.now = max(self.now, min(times))
            landed = [key for key, (at, _) in due.items() if at <= self.now]
            if landed:
                self.carry_out(*landed[0], due.pop(landed[0])[1])
            else:
                self.tell()
        raise AssertionError("the run does not end")

    def times_asked(self, case):
        return [at for at, order in self.asked if order.case == case]

    @property
    def verdicts(self):
        return {case: index.state for case, index in self.store.cases.items()}

    @property
    def tallies(self):
        """Of the verdicts. A case that was given up on past a decision is no part of the run."""
        tallies = self.store.totals.tallies.items()
        return {number: structs.replace(tally, unresolved=0, refusal="") for number, tally in tallies}

    def check_against(self, calm):
        """Whatever is stated so far, in the log or to a reader, is what the calm run finds."""
        final, head = calm.store.totals.head, self.store.totals.head
        race, truth = (reweighed(one.plan, one.store.indexes()).race for one in (self, calm))
        assert race.beaten_by.keys() <= truth.beaten_by.keys(), "a target left that the calm run keeps"
        if race.over:
            assert (race.racing, race.equivalent) == (truth.racing, truth.equivalent), "not the calm run's finding"
        for left in head.left:
            assert left.target in race.beaten_by and final.ending(left.target).questions <= left.ending.questions
            assert left.ending.unresolved or left in final.left, "left at another question"
        if decided := head.decided:
            assert race.over and final.decided.questions <= decided.questions
            assert decided.unresolved or decided == final.decided, "decided at another question"

    @property
    def calm_verdicts(self):
        cases = range(self.plan.cases_per_target * len(self.plan.targets))
        return {case: "pass" if passes(case) else "fail" for case in cases}
