"""Hypothesis plays a hostile world. Whatever it does, the run ends, and ends with the calm run's verdicts."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from protocol import records
from protocol.answers import Failure, Response
from protocol.messages import Append, Ask, Count, Grade, Release, Serve
from protocol.plan import Budget, Server
from tests.actors.scheduler.world import NAMES, World, target

OUTCOMES = st.sampled_from(
    [
        None,
        Response("x", completion_tokens=9, reasoning_tokens=4, token_split_source="estimated"),
        Failure("transient", "HTTP 500"),
        Failure("transient", "stream ended early", stream_fault="interrupted"),
        Failure("rejected", "HTTP 400", stream_fault="suspected"),
        Failure("unavailable", "HTTP 503"),
        Failure("foreign", "an HTML page"),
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
        "retries": st.integers(0, 2),
        "delay_s": st.sampled_from([0.0, 1.0]),
        "patience_s": st.sampled_from([50.0, 600.0]),
    }
)


class Storm(RuleBasedStateMachine):
    world = None

    @initialize(questions=st.integers(1, 12), paces=st.lists(PACES, min_size=1, max_size=2), repeats=st.integers(1, 2))
    def begin(self, questions, paces, repeats):
        targets = [target(f"t{number}", **pace) for number, pace in enumerate(paces)]
        self.world = World(questions, *targets, repetitions=repeats)
        self.not_before = {}
        self.checked = 0
        self.last_report = None

    @rule(tokens=st.sampled_from([None, 5, 40]))
    def the_budget_changes(self, tokens):
        self.world.settle()
        self.last_report = None
        self.world.resume(budget=Budget(max_total_tokens=tokens))

    def pick(self, kind, choice):
        held = self.world.holding(kind)
        return held[choice % len(held)]

    @precondition(lambda self: self.world.holding(Ask))
    @rule(replies=st.lists(st.tuples(st.integers(0, 9), OUTCOMES), min_size=1, max_size=5))
    def endpoints_reply(self, replies):
        for choice, outcome in replies:
            if self.world.holding(Ask):
                name, order = self.pick(Ask, choice)
                self.no_request_comes_early()
                if isinstance(outcome, Failure) and outcome.retry_after_s and not self.world.scheduler.done:
                    until = self.world.now + outcome.retry_after_s
                    where = order.target, order.replica
                    self.not_before[where] = max(until, self.not_before.get(where, 0))
                self.world.carry_out(name, order, outcome)

    @precondition(lambda self: self.world.holding(Append | Grade | Count | Serve | Release))
    @rule(choice=st.integers(0, 9))
    def an_actor_works(self, choice):
        name, order = self.pick(Append | Grade | Count | Serve | Release, choice)
        self.last_report = (name, self.world.carry_out(name, order))

    @rule()
    def actors_catch_up(self):
        self.world.settle()

    @precondition(lambda self: self.last_report)
    @rule()
    def a_report_comes_twice(self):
        self.world.tell(self.last_report)

    @rule(seconds=st.sampled_from([0.1, 1.0, 10.0, 100.0]))
    def time_passes(self, seconds):
        self.world.wait(seconds)

    @rule(name=st.sampled_from(sorted(NAMES)), commit_first=st.booleans())
    def an_actor_dies(self, name, commit_first):
        if name == "store" and commit_first:
            for _, batch in self.world.holding(Append):
                self.world.store.append(batch.sequence, batch.entries)
        self.last_report = None
        self.world.kill(name)

    @rule(resume=st.booleans(), settle=st.booleans())
    def the_scheduler_dies(self, resume, settle):
        if settle:
            self.world.settle()
        else:
            # A wait that had not reached the log is lost with the process that heard of it.
            self.not_before = {}
        self.last_report = None
        (self.world.resume if resume else self.world.restart)()

    @invariant()
    def no_limit_is_exceeded(self):
        for number, one in enumerate(self.world.plan.targets):
            cases = [order.case for _, order in self.world.holding(Ask) if order.target == number]
            assert len(set(cases)) == len(cases) <= one.pace.concurrency * len(one.urls)

    @invariant()
    def no_request_comes_early(self):
        for at, order in self.world.asked[self.checked :]:
            assert at >= self.not_before.get((order.target, order.replica), 0)
        self.checked = len(self.world.asked)

    def teardown(self):
        if world := self.world:
            if world.play() != "completed":
                world.resume(budget=Budget())
                assert world.play() == "completed"
            assert world.verdicts == world.calm_verdicts
            for kind in (records.Answered, records.Graded):
                assert sorted(record.case for record in world.store.records(kind)) == sorted(world.verdicts)
            assert sum(tally.unresolved for tally in world.store.totals.tallies.values()) == 0


TestStorm = Storm.TestCase
TestStorm.settings = settings(max_examples=150, stateful_step_count=40)
