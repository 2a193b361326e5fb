"""What is committed beside the log: running totals and an index by case. Field names are the stored format."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct, field, structs

from actors.store.busy import Busy
from actors.store.flow import Flow
from protocol import records
from protocol.answers import Response, Turn, is_true_rate, with_token_counts
from protocol.plan import Budget, Plan, Target
from protocol.questions import Question
from protocol.records import Entry

# Partial scores and costs are summed in billionths.
BILLION = 10**9
# The totals are written at every commit, so no list in them may grow with the run.
MOST_NAMES = 64


class TurnIndex(Struct, array_like=True, gc=False):
    """A reply that its conversation went on from. `answer` and `continued` are sequence numbers in the log."""

    answer: int
    continued: int
    # Roughly what it adds to each later request.
    tokens: int
    estimated: bool = False
    counted_reasoning_tokens: int | None = None


class CaseIndex(Struct, omit_defaults=True, gc=False):
    """Where one case stands. `asked`, `answer`, `verdict` and `failures` are sequence numbers in the log."""

    tally: int
    state: Literal["open", "pass", "fail", "measured", "unresolved"] = "open"
    # Names the question's template, where it has one.
    cluster: bytes | None = None
    partial_score: float = 0.0
    attempts: int = 0
    asked: int = 0
    answer: int | None = None
    verdict: int | None = None
    failures: tuple[int, ...] = ()
    truncated: bool = False
    # The answer's reasoning split is an estimate that no tokenizer has replaced.
    estimated: bool = False
    counted_reasoning_tokens: int | None = None
    converses: bool = False
    # Those before `answer`, which is None while the next reply is awaited.
    turns: tuple[TurnIndex, ...] = ()
    # The latest `Continued`, if it is unchecked. `answer` joins the turns only when a later reply is stored.
    unchecked: int | None = None

    @property
    def resolved(self) -> bool:
        return self.state in ("pass", "fail", "measured")

    def awaits_request_since(self, sequence: int) -> bool:
        """For a case with no answer: whether the reply that it lacks was asked for after this entry."""
        return self.asked > max(sequence, self.turns[-1].continued if self.turns else 0)


class Tally(Struct, omit_defaults=True, gc=False):
    """The verdicts of one target in one category of one suite."""

    passed: int = 0
    failed: int = 0
    # Only those that were given up on; a case that was never reached has no record.
    unresolved: int = 0
    unparsed: int = 0
    truncated: int = 0
    malformed: int = 0
    reasoning_only: int = 0
    partial: int = 0
    # The verdicts that have a scorer's own number, and the sum of those.
    scored: int = 0
    scorer_sum: int = 0
    # For the interval: the units that have a verdict, and sums over them of products of their passed and resolved.
    units: int = 0
    passed_squared: int = 0
    passed_by_resolved: int = 0
    resolved_squared: int = 0
    # The sums of `Judgement.measures`.
    measures: dict[str, tuple[int, int]] = {}
    # The fails that were cut, and by reason the others that were unparsed or malformed.
    failed_cut: int = 0
    unread: dict[str, int] = {}
    # The fails that were not cut, by `Judgement.in_prose`.
    in_prose: dict[str, int] = {}
    # The passes that guessing would bring on its multiple-choice questions, in billionths.
    chance: int = 0
    # While any case is unresolved, the latest cause for which one was refused for good.
    refusal: str = ""


class Spread(Struct, omit_defaults=True):
    """Positive measurements in buckets 1% wide: any quantile to within 0.5%, in a few hundred numbers."""

    buckets: dict[int, int] = {}

    def add(self, value: float | None, times: int = 1) -> None:
        if value is not None and 0 < value < math.inf:
            bucket = round(math.log(value) * 100)
            self.buckets[bucket] = count = self.buckets.get(bucket, 0) + times
            if not count:
                del self.buckets[bucket]

    @property
    def count(self) -> int:
        return sum(self.buckets.values())

    def without(self, part: "Spread") -> "Spread":
        left = ((bucket, count - part.buckets.get(bucket, 0)) for bucket, count in self.buckets.items())
        return Spread({bucket: count for bucket, count in left if count > 0})

    def below(self, limit: float) -> "Spread":
        return Spread({bucket: count for bucket, count in self.buckets.items() if math.exp(bucket / 100) < limit})

    def quantile(self, share: float = 0.5) -> float | None:
        if not self.buckets:
            return None
        remaining = share * self.count
        for bucket, count in sorted(self.buckets.items()):
            remaining -= count
            if remaining <= 0:
                return math.exp(bucket / 100)
        return None


class FailedTries(Struct, omit_defaults=True):
    """The part of a target's tokens and cost that went on tries which brought no answer."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: int = 0
    # Of those tries that used something, how many have a known cost, and how many have not.
    priced: int = 0
    unpriced: int = 0
    # For budgets alone: roughly what they used beyond the figures that the server gave.
    guessed_tokens: int = 0


class ReusedTotals(Struct, omit_defaults=True):
    """The answers that another run paid and waited for. No other sum of tokens, cost or time holds them."""

    answers: int = 0
    tokens: int = 0
    priced: int = 0
    cost: int = 0
    latency_ms: Spread = field(default_factory=Spread)


class ConversationTotals(Struct, omit_defaults=True):
    """Sums over the conversations that have a verdict, and over all their turns."""

    cases: int = 0
    turns: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    latency_ms: float = 0.0
    # The cases with a reused reply, which add nothing to the time.
    untimed: int = 0


@with_token_counts(int, 0)
class TargetTotals(Struct, omit_defaults=True):
    # Fresh cases are taken from both ends of the target's cases; everything between has never been asked.
    taken_from_front: int = 0
    taken_from_back: int = 0

    requests: int = 0
    # Every reply that is kept, and those among them that a conversation went on from.
    answers: int = 0
    continued: int = 0
    # By suite.
    conversations: dict[int, ConversationTotals] = {}
    retries: int = 0
    throttles: int = 0
    waited_s: float = 0.0

    # The tries that reported usage, and the answers among them that have an estimated reasoning split.
    metered: int = 0
    estimated: int = 0
    prompt_tokens: int = 0
    cached_prompt_tokens: int = 0
    completion_tokens: int = 0
    reasoning_tokens: int = 0
    # The answers whose cost is known, and the known cost of every try in billionths of a dollar.
    priced: int = 0
    cost: int = 0
    # For budgets alone: roughly what the answers used beyond the figures that the server gave, and all that those
    # used whose cost is unknown.
    guessed_tokens: int = 0
    unpriced_prompt_tokens: int = 0
    unpriced_completion_tokens: int = 0
    failed_tries: FailedTries = field(default_factory=FailedTries)
    reused: ReusedTotals = field(default_factory=ReusedTotals)
    # Answers by the base URL that gave them, where there are several, and by the model that the server named.
    replicas: dict[str, int] = {}
    served_models: dict[str, int] = {}
    # Verdicts by those names, and under "" for any other answer.
    passed_by_model: dict[str, int] = {}
    failed_by_model: dict[str, int] = {}
    # The answers that show whether the chat template opens the reasoning.
    opened_by_template: int = 0
    not_opened_by_template: int = 0
    notes: list[records.Noted] = []
    # With repetitions: by suite, the questions that have all their verdicts, counted by how many are passes.
    passes: dict[int, dict[int, int]] = {}
    first_token_ms: Spread = field(default_factory=Spread)
    latency_ms: Spread = field(default_factory=Spread)
    tokens_per_second: Spread = field(default_factory=Spread)
    client_lag_ms: Spread = field(default_factory=Spread)
    # The parts of `first_token_ms` and `latency_ms` that a cache may have shortened.
    cached_first_token_ms: Spread = field(default_factory=Spread)
    repeated_latency_ms: Spread = field(default_factory=Spread)
    # Uncached prompt tokens a second: by the server's clock, and for other replies over the time to the first token.
    prompt_rate: Spread = field(default_factory=Spread)
    least_prompt_rate: Spread = field(default_factory=Spread)
    busy: Busy = field(default_factory=Busy)
    # The targets that had a request in flight while this one had. One of the two lists the other.
    beside: list[int] = []
    flow: Flow = field(default_factory=Flow)

    paused_until: float = 0.0
    pause: records.Paused | None = None
    # A throttle outlives the process that met it, so that not even `resume` asks sooner than the server allowed.
    throttled_until: float = 0.0
    throttle: records.Paused | None = None
    last_failure: str = ""
    # Why replies could not be read, by the graders' fixed phrases.
    unparsed: dict[str, int] = {}

    # Since `run` or `resume` began.
    reached: bool = False
    answered: bool = False
    stopped: records.Stopped | None = None

    @property
    def answered_cases(self) -> int:
        return self.answers - self.continued


class Head(Struct, omit_defaults=True):
    # The number of entries, which is the sequence number of the next.
    sequence: int = 0
    # Answers and verdicts: while this grows, restarts are not in vain.
    progress: int = 0
    # The latest `Opened`, with the settings that it brought.
    opened: int = 0
    targets: tuple[Target, ...] = ()
    budget: Budget = field(default_factory=Budget)
    offline: bool = False
    finished: records.Finished | None = None
    decided: records.Decided | None = None
    left: tuple[records.Left, ...] = ()
    saved: bool = False
    last_at: float = 0.0
    # Leaves out the time between an end and the next `resume`.
    elapsed_s: float = 0.0
    restarts: dict[str, int] = {}
    # From this entry on, cases were only asked, answered and graded. Zero where the run's writer does not tell.
    news_end: int = 0

    def ending(self, target: int | None) -> records.Decided | None:
        """Where a race stopped asking this target, or with None its last ones."""
        return next((left.ending for left in self.left if left.target == target), self.decided)


class Totals(Struct):
    head: Head
    targets: list[TargetTotals]
    # By the numbers that `Groups` gives.
    tallies: dict[int, Tally]
    # By target and suite, then by the class that was expected and the one that was given. Each row is stored apart.
    confusion: dict[tuple[int, int], dict[str, dict[str, int]]] = {}


def cases_of_target(plan: Plan, head: Head, target: int | None) -> int:
    """Fewer than planned once a race has stopped asking it. With None, the most that any target has."""
    ending = head.ending(target)
    return ending.questions * plan.repetitions if ending else plan.cases_per_target


def first_questions(plan: Plan, count: int) -> Iterator[int]:
    """Their numbers, in the order that the run asks them in."""
    return (plan.place(plan.case(0, place * plan.repetitions)).question for place in range(count))


class Groups:
    """Numbers each combination of target, suite and category."""

    def __init__(self, plan: Plan) -> None:
        self._targets = len(plan.targets)
        self._suite_ends = list(accumulate(suite.selected for suite in plan.suites))
        pairs = ((number, category) for number, suite in enumerate(plan.suites) for category in suite.categories)
        self._numbers = {pair: number for number, pair in enumerate(pairs)}

    def suite_of(self, question: int) -> int:
        return bisect_right(self._suite_ends, question)

    def tally(self, target: int, suite: int, category: str) -> int:
        return self._numbers[suite, category] * self._targets + target


class Lookups(Protocol):
    """What the fold looks up. Every entry before the one being folded can be found."""

    def question(self, number: int) -> Question: ...
    def index(self, case: int) -> CaseIndex | None: ...
    def entry(self, sequence: int) -> Entry: ...
    def unit(self, name: bytes) -> tuple[int, int] | None: ...


def stored_response(lookups: Lookups, index: CaseIndex | TurnIndex) -> Response | None:
    """The case's answer, with the tokenizer's reasoning split in place of the estimate where one came."""
    if index.answer is None:
        return None
    record = lookups.entry(index.answer).record
    assert isinstance(record, records.Answered)
    response, reasoning = record.response, index.counted_reasoning_tokens
    if response.tokens_per_second and not is_true_rate(response.tokens_per_second, response.completion_tokens):
        response = structs.replace(response, tokens_per_second=None, throughput_source=None)
    if reasoning is None:
        return response
    visible = None if response.completion_tokens is None else response.completion_tokens - reasoning
    return structs.replace(response, reasoning_tokens=reasoning, output_tokens=visible, token_split_source="tokenizer")


def stored_turn(lookups: Lookups, index: TurnIndex) -> Turn:
    response, record = stored_response(lookups, index), lookups.entry(index.continued).record
    assert response and isinstance(record, records.Continued)
    return Turn(response, record.messages)


def stored_history(lookups: Lookups, index: CaseIndex) -> tuple[Turn, ...]:
    return tuple(stored_turn(lookups, turn) for turn in index.turns)


class Replies(NamedTuple):
    """What the scheduler needs of a case to have it asked or graded."""

    history: tuple[Turn, ...]
    latest: Response | None
    unchecked: bool


def stored_replies(lookups: Lookups, case: int) -> Replies:
    index = lookups.index(case)
    assert index
    history = tuple(turn.without_telemetry() for turn in stored_history(lookups, index))
    return Replies(history, stored_response(lookups, index), index.unchecked is not None)
