"""Hypothesis plays a hostile world. Whatever it does, the run ends, and ends with the calm run's verdicts.

A stored answer is asked for again only as a witness, and a turn only from committed ones. No request passes a
concurrency, a request rate or a budget, or comes before its `Retry-After`. STORM_EXAMPLES=N runs N unseeded examples.
"""

import os
from collections import Counter

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from actors.early_stopping import stopper
from actors.store.totals import cases_of_target
from protocol import records
from protocol.answers import Failure, Response
from protocol.messages import Append, Ask, Count, Grade, Release, Serve
from protocol.order import packed_clusters
from protocol.plan import Budget, Server
from tests.actors.scheduler.world import NAMES, World, passes, target, told

CUT = "half of an ans"
OUTCOMES = st.sampled_from(
    [
        None,
        Response("x", finish_reason="stop", completion_tokens=9, reasoning_tokens=4, token_split_source="estimated"),
        Response("x", finish_reason="stop", prompt_tokens=10, completion_tokens=20, cost_usd=0.25),
        Response("x", streamed=True, finish_reason="stop"),
        Response(CUT, streamed=True, prompt_tokens=10, completion_tokens=2, cost_usd=0.125),
        Response(CUT, streamed=True),
        Failure("transient", "HTTP 500"),
        Failure("transient", "generation did not finish", prompt_tokens=10, completion_tokens=5, cost_usd=0.25),
        Failure("transient", "stream ended early", stream_fault="interrupted"),
        Failure("rejected", "HTTP 400", stream_fault="suspected"),
        Failure("unavailable", "HTTP 503"),
        Failure("foreign", "an HTML page"),
        Failure("not_found", "HTTP 404"),
        Failure("unreachable", "connection refused"),
        Failure("throttled", "HTTP 429"),
        Failure("throttled", "HTTP 429", retry_after_s=2.0),
        Failure("throttled", "HTTP 429", retry_after_s=45.0),
        Failure("fatal", "HTTP 401"),
        Failure("fatal", "HTTP 400", refuses_temperature=True),
    ]
)
PACES = st.fixed_dictionaries(
    {
        "concurrency": st.integers(1, 5),
        "auto": st.booleans(),
        "replicas": st.sampled_from([0, 0, 1]),
        "host": st.sampled_from([None, "shared"]),
        "server": st.sampled_from([None, None, Server(("serve",), ".")]),
        "requests_per_minute": st.sampled_from([None, 30.0]),
        "tokens_per_minute": st.sampled_from([None, None, 600.0]),
        "rerun": st.sampled_from([True, True, False]),
        "retries": st.integers(0, 2),
        "delay_s": st.sampled_from([0.0, 1.0]),
        "patience_s": st.sampled_from([50.0, 600.0]),
    }
)
BUDGETS = st.sampled_from([Budget(), Budget(max_total_tokens=5), Budget(max_total_tokens=40), Budget(max_cost=0.5)])
# The lengths of conversations, by question and over again. A plain question has 0.
TURNS = st.just([0]) | st.lists(st.integers(0, 4), min_size=1, max_size=3)
# The replies that `--reuse` brings, by case and over again.
STORED = st.just([]) | st.lists(st.integers(0, 4), min_size=1, max_size=7)
CHORES = Append | Grade | Count | Serve | Release


def second_is_better(case):
    return case % 2 == 1 or case % 14 == 0


class Watched(World):
    """Checks each request as it is made. `World` itself checks that no stored answer is asked for again."""

    def __init__(self, *arguments, **plan):
        # By target and replica, the end of the wait that the server asked for.
        self.not_before = {}
        # The true time of each reading of the clock.
        self.moments = {}
        self.answered = set()
        super().__init__(*arguments, **plan)

    def resume(self, **changes):
        self.last_asked, self.tries = {}, Counter()
        super().resume(**changes)

    def tell(self, *reports):
        before = len(self.asked)
        self.answered |= {report.case for _, report in reports if isinstance(report, records.Answered)}
        super().tell(*reports)
        self.moments[self.wall] = self.now
        for _, order in self.asked[before:]:
            self.check_request(order)
        self.check_slots()

    def url(self, order):
        return self.plan.targets[order.target].urls[order.replica]

    def paces_at(self, url):
        return [one.pace for one in self.plan.targets if url in one.urls]

    def check_request(self, order):
        if order.witness:
            assert order.case in self.answered or self.plan.reused_from, "a witness had never been answered"
        if not self.plan.targets[order.target].pace.rerun:
            self.tries[turn := (order.case, len(order.history or ()))] += 1
            assert self.tries[turn] == 1, "a costly case was repeated unasked"
            # It was on its way from when it was logged, which is when the limits were consulted.
            sequence = self.store.cases[order.case].asked
            at, log = self.moments[self.store.log[sequence].at], self.store.log[:sequence]
        else:
            at, log = self.now, self.store.log
        heard_at, until = self.not_before.get((order.target, order.replica), (0, 0))
        assert not heard_at < at < until, "a retry came early"

        url = self.url(order)
        spacing_s = max(60 / pace.requests_per_minute if pace.requests_per_minute else 0 for pace in self.paces_at(url))
        assert abs(at - self.last_asked.get(url, -60)) >= spacing_s - 1e-9, "a rate was exceeded"
        self.last_asked[url] = max(at, self.last_asked.get(url, at))

        tries = [entry.record.response for entry in log if isinstance(entry.record, records.Answered)]
        tries += [entry.record.failure for entry in log if isinstance(entry.record, records.Failed)]
        tokens = sum((each.prompt_tokens or 0) + (each.completion_tokens or 0) for each in tries)
        assert tokens < (self.plan.budget.max_total_tokens or float("inf")), "the token budget was spent"
        assert sum(each.cost_usd or 0 for each in tries) < (self.plan.budget.max_cost or float("inf"))

    def check_slots(self):
        orders = [order for _, order in self.holding(Ask)]
        assert len({order.case for order in orders}) == len(orders)
        for (number, _), count in Counter((order.target, order.replica) for order in orders).items():
            assert count <= self.plan.targets[number].pace.concurrency
        for url, count in Counter(map(self.url, orders)).items():
            assert count <= max(pace.concurrency for pace in self.paces_at(url))


def staggered(case):
    """Of three targets the first is always wrong, and the second not until later."""
    return case % 3 == 2 or (case % 3 == 1 and case < 18)


class Storm(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world, self.patches = None, pytest.MonkeyPatch()

    @initialize(
        questions=st.integers(1, 16) | st.just(30),
        paces=st.lists(PACES, min_size=1, max_size=3),
        repeats=st.integers(1, 2),
        until_decided=st.booleans(),
        margin=st.sampled_from([None, 60]),
        budget=st.just(Budget()) | BUDGETS,
        poisoned=st.just(set()) | st.sets(st.integers(0, 15), min_size=3),
        turns=TURNS,
        linger_s=st.sampled_from([0.0, 0.02]),
        stored=STORED,
        outdated=st.sets(st.integers(0, 9)),
        cut=st.none() | st.sets(st.integers(0, 11)),
        long_prompts=st.booleans(),
        servers_at_once=st.integers(1, 2),
        cluster_size=st.sampled_from([1, 1, 2]),
    )
    def begin(self, questions, paces, repeats, until_decided, margin, budget, poisoned, turns, linger_s, **more):
        # So short a race has several rounds only if they are shorter still.
        self.patches.setattr(stopper, "_FIRST_ROUND", 2)
        self.poisoned = poisoned
        targets = [target(f"t{number}", **pace) for number, pace in enumerate(paces)]
        plan = {"repetitions": repeats, "passes": passes, "turns": lambda question: turns[question % len(turns)]}
        if until_decided and len(targets) > 1:
            plan |= {"order_seed": 0, "margin": margin, "passes": second_is_better if len(targets) == 2 else staggered}
            plan["clusters"] = packed_clusters(number // more["cluster_size"] for number in range(questions))
        # Some whole reply must come, whatever else is lost.
        plan["cut"] = more["cut"] if questions == 30 else None
        self.calm = World(questions, *(target(one.name) for one in targets), **plan)
        assert self.calm.play() == "completed"
        plan |= {name: more[name] for name in ("long_prompts", "servers_at_once")}
        self.world = Watched(questions, *targets, budget=budget, linger_s=linger_s, **plan)
        if stored := more["stored"]:
            cases = range(questions * repeats * len(targets))
            self.world.reuse({case: stored[case % len(stored)] for case in cases}, more["outdated"])
        self.first_entry = self.world.store.totals.head.opened
        self.last_report = None
        self.clock_jumped = False

    @precondition(lambda self: self.world.holding(Serve))
    @rule()
    def a_server_fails_to_start(self):
        name, order = self.pick(Serve, 0)
        self.world.carry_out(name, order, records.Stopped(order.target, "server", "the server exited", ""))

    @invariant()
    def no_finding_is_other_than_the_calm_runs(self):
        if self.world.plan.order_seed is not None:
            self.world.check_against(self.calm)

    def streams(self, order):
        return order.stream and self.world.plan.targets[order.target].pace.rerun

    def pick(self, kind, choice):
        held = self.world.holding(kind)
        return held[choice % len(held)]

    @precondition(lambda self: self.world.holding(Ask))
    @rule(replies=st.lists(st.tuples(st.integers(0, 9), OUTCOMES, st.booleans()), min_size=1, max_size=8))
    def endpoints_reply(self, replies):
        world = self.world
        for choice, outcome, settle in replies:
            if world.holding(Ask):
                name, order = self.pick(Ask, choice)
                if isinstance(outcome, Response) and outcome.streamed and not self.streams(order):
                    outcome = None
                if isinstance(outcome, Failure) and outcome.retry_after_s and not world.scheduler.done:
                    where = order.target, order.replica
                    until = max(world.now + outcome.retry_after_s, world.not_before.get(where, (0, 0))[1])
                    world.not_before[where] = world.now, until
                world.carry_out(name, order, outcome)
            if settle:
                world.settle()

    @precondition(lambda self: self.world.holding(CHORES))
    @rule(choice=st.integers(0, 9))
    def an_actor_works(self, choice):
        name, order = self.pick(CHORES, choice)
        self.last_report = (name, self.world.carry_out(name, order))

    @rule(answers=st.integers(0, 20))
    def all_goes_well(self, answers):
        self.world.settle()
        for _ in range(answers):
            for held in self.world.holding(Ask)[:1]:
                self.world.carry_out(*held)
            self.world.settle()

    @precondition(lambda self: self.world.plan.order_seed is not None)
    @rule(lost=st.sets(st.integers(0, 19), min_size=1, max_size=3), answers=st.integers(10, 70))
    def a_duel_goes_on_without_some_cases(self, lost, answers):
        for _ in range(answers):
            self.world.settle()
            for name, order in self.world.holding(Ask)[:1]:
                self.world.carry_out(name, order, Failure("rejected", "HTTP 400") if order.case in lost else None)
            if not self.world.holding(Ask):
                self.world.wait(2)

    @precondition(lambda self: self.last_report)
    @rule()
    def a_report_comes_twice(self):
        self.world.tell(self.last_report)

    @precondition(lambda self: self.world.holding(Ask))
    @rule(choice=st.integers(0, 9))
    def a_reply_comes_again_in_the_next_turn(self, choice):
        name, order = self.pick(Ask, choice)
        if order.history:
            self.world.tell((name, records.Answered(order.case, Response(CUT), len(order.history) - 1)))

    @rule(seconds=st.sampled_from([0.1, 1.0, 10.0, 100.0]))
    def time_passes(self, seconds):
        self.world.wait(seconds)

    @rule(seconds=st.sampled_from([-1e7, -30.0, 30.0, 1e7]))
    def the_clock_jumps(self, seconds):
        self.world.clock_error_s += seconds
        self.clock_jumped = True

    @rule(name=st.sampled_from(sorted(NAMES)), commit_first=st.booleans())
    def an_actor_dies(self, name, commit_first):
        if name == "store" and commit_first:
            for _, batch in self.world.holding(Append):
                self.world.store.append(batch.sequence, batch.entries)
        self.last_report = None
        self.world.kill(name)

    def lose_scheduler(self, *, logged):
        """A wait outlives the process that heard of it only in the log, which dates it by the clock."""
        if logged:
            self.world.settle()
        else:
            self.world.last_asked = {}
        if self.clock_jumped or not logged:
            self.world.not_before = {}
        self.last_report = None

    @rule(resume=st.booleans(), logged=st.booleans())
    def the_scheduler_dies(self, resume, logged):
        self.lose_scheduler(logged=logged)
        (self.world.resume if resume else self.world.restart)()

    @rule(lost=st.integers(1, 200))
    def the_run_restarts_from_a_prefix(self, lost):
        self.lose_scheduler(logged=False)
        self.world.tries.clear()
        length = len(self.world.store.log)
        self.world.rewind(length - lost % (length - self.first_entry))

    @rule(budget=BUDGETS, cancel=st.booleans())
    def the_user_resumes(self, budget, cancel):
        if cancel:
            self.world.scheduler.cancel()
            self.world.wait(3)
        self.lose_scheduler(logged=True)
        self.world.resume(budget=budget)

    def meet_bad_questions(self):
        """Once a target has an answer, questions that always get a 500 stay unresolved and never make it wait."""
        world = self.world
        self.lose_scheduler(logged=True)
        world.resume(budget=Budget())
        start, answered = len(world.store.log), [totals.answers for totals in world.store.totals.targets]
        done = {case for case, index in world.store.cases.items() if index.answer is not None}
        bad = {case for case in self.poisoned if case not in done or world.length(case) > 1}

        def endpoint(order):
            """In a conversation it is the last turn that the server chokes on."""
            is_last = len(order.history or ()) + 1 == world.length(order.case)
            return Failure("transient", "HTTP 500") if order.case in bad and is_last else None

        world.play(endpoint)
        for record in (entry.record for entry in world.store.log[start:]):
            if isinstance(record, records.Unresolved):
                assert record.case in bad
            elif isinstance(record, records.Paused | records.Stopped):
                waits = "endpoint down" in record.cause or (
                    isinstance(record, records.Stopped) and "500" in record.cause
                )
                assert not (waits and answered[record.target] and world.plan.targets[record.target].pace.rerun)

    def teardown(self):
        try:
            if self.world:
                self.ends_as_the_calm_run(self.world)
        finally:
            self.patches.undo()

    def ends_as_the_calm_run(self, world):
        if self.poisoned:
            self.meet_bad_questions()
            self.no_finding_is_other_than_the_calm_runs()
        if world.play() != "completed":
            self.lose_scheduler(logged=True)
            world.resume(budget=Budget())
            assert world.play() == "completed"
        totals, calm = world.store.totals, self.calm.store.totals
        ends = [cases_of_target(world.plan, totals.head, number) for number in range(len(world.plan.targets))]
        cases = [case for case in range(max(ends) * len(ends)) if case // len(ends) < ends[case % len(ends)]]
        assert sorted(record.case for record in world.store.records(records.Graded)) == list(cases)
        assert all(world.store.cases[case].state == self.calm.store.cases[case].state for case in cases)
        assert all(record.response.content != CUT for record in world.store.records(records.Answered))
        paid = Counter((one.case, one.turn) for one in world.store.records(records.Answered) if not one.response.reused)
        assert set(paid.values()) <= {1}
        for case in cases:
            said = [turn.messages for turn in world.store.replies(case).history]
            assert said == [told(case, turn) for turn in range(world.length(case) - 1)]
        for own, calm_own in zip(totals.targets, calm.targets, strict=True):
            sums, calm_sums = (
                [(one.cases, one.turns) for one in each.conversations.values()] for each in (own, calm_own)
            )
            assert sums == calm_sums
        assert (totals.head.decided, totals.head.left) == (calm.head.decided, calm.head.left)
        assert world.tallies == self.calm.tallies


TestStorm = Storm.TestCase
TestStorm.settings = settings(max_examples=150, stateful_step_count=40)
if examples := os.environ.get("STORM_EXAMPLES"):
    TestStorm.settings = settings(
        TestStorm.settings, max_examples=int(examples), derandomize=False, phases=[Phase.generate]
    )
