"""What a speed run has found: the figures of each level, where more load stops paying, and how two runs differ."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from statistics import fmean, median, quantiles

from msgspec import Struct

from actors.store.reader import LogReader
from freshbench.results.scores.timings import client_bound
from freshbench.results.stretches import LevelLog, read_levels, steady_part
from freshbench.results.summary import Status, Summary, summarise
from protocol.answers import Response, is_true_rate
from protocol.errors import FreshBenchError
from protocol.sweep import Level
from suites.catalogue.speed_prompts import DEPTHS, depth_of

# A level whose server saw less than this share of its streams was not held.
_HELD_SHARE = 0.9
# More load pays if it brings this much more throughput, or a quarter of its own growth where that is less.
_WORTHWHILE_GAIN = 0.1


class Percentiles(Struct, frozen=True):
    p50: float | None
    p95: float | None
    p99: float | None


class LevelSpeed(Struct, frozen=True):
    """Its figures are of the steady stretches alone, and None without one."""

    target: str
    concurrency: int
    context_tokens: int
    # Those that were timed, and all that were answered.
    requests: int
    answers: int
    first_token_ms: Percentiles
    # Medians. One stream's after its first token, and the uncached prompt's over the time to that token.
    tokens_per_second: float | None
    total_tokens_per_second: float | None
    prompt_tokens_per_second: float | None
    accuracy: float | None
    client_bound: bool
    # The mean number of requests that the server had in hand.
    load: float | None
    # How late we read replies: the median and p95, and whether that lag bears on the times.
    client_lag_ms: float | None
    client_lag_p95_ms: float | None
    lagged: bool
    # Medians, as the server reports them.
    prompt_tokens: float | None
    reply_tokens: float | None
    server_tokens_per_second: float | None
    server_prompt_tokens_per_second: float | None
    graded: int
    # Passed and graded, by how far into the prompt the fact lay, in per cent.
    by_depth: dict[int, tuple[int, int]]
    # Replies that were cut before they had done reasoning. They are timed and not graded.
    only_reasoning: int
    # Tries that brought no answer, by cause.
    failures: dict[str, int]
    throttled: bool

    @property
    def held(self) -> bool:
        return _holds(self.load, self.concurrency)


def _holds(load: float | None, streams: int) -> bool:
    return load is not None and load >= _HELD_SHARE * streams


class Saturation(Struct, frozen=True):
    target: str
    context_tokens: int
    # Past this, more load only adds waiting. None where the levels do not show one.
    concurrency: int | None


class SpeedResult(Struct, frozen=True):
    run_id: str
    status: Status
    labels: list[str]
    levels: list[LevelSpeed]
    saturation: list[Saturation]
    # By target, the length that replies were asked to have.
    max_tokens: dict[str, int | None]

    def curve(self, of: Saturation) -> list[LevelSpeed]:
        return [one for one in self.levels if (one.target, one.context_tokens) == (of.target, of.context_tokens)]


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(median(known), 2) if known else None


def _percentiles(values: Iterable[float | None]) -> Percentiles:
    known = [value for value in values if value is not None]
    cuts = quantiles(known, n=100, method="inclusive") if len(known) > 1 else known * 99
    return Percentiles(*(round(cuts[rank - 1], 2) if cuts else None for rank in (50, 95, 99)))


def _stream_rate(reply: Response) -> float | None:
    """A reply that came in one piece has none. Reasoning that the server hides was written before the first token."""
    seen = (reply.completion_tokens or 0) - (0 if reply.reasoning_content else reply.reasoning_tokens or 0)
    if reply.max_inter_token_stall_ms is None:
        return None
    writing_ms = (reply.latency_ms or 0) - (reply.time_to_first_token_ms or 0)
    return rate if writing_ms > 0 and is_true_rate(rate := (seen - 1) / writing_ms * 1000, seen) else None


def _prompt_rate(reply: Response) -> float | None:
    read = (reply.prompt_tokens or 0) - (reply.cached_prompt_tokens or 0)
    return read / reply.time_to_first_token_ms * 1000 if read > 0 and reply.time_to_first_token_ms else None


def level_speed(target: str, level: Level, log: LevelLog) -> LevelSpeed:
    steady = [part for stretch in log.stretches if (part := steady_part(stretch, level))]
    measured = {question: reply for part in steady for question, reply in part.measured.items()}
    replies, seconds = list(measured.values()), sum(part.seconds for part in steady)
    passed = {question: log.passed[question] for question in measured if question in log.passed}
    first = _percentiles(reply.time_to_first_token_ms for reply in replies)
    load = round(sum(part.busy_s for part in steady) / seconds, 2) if seconds > 0 else None
    lag_ms, lagged = _median(reply.client_lag_ms for reply in replies), client_bound(replies)
    lag_p95_ms = _percentiles(reply.client_lag_ms for reply in replies).p95
    # Where the server turned requests away, the missing load is its own doing.
    refused = log.throttled or log.failures.total() > (1 - _HELD_SHARE) * level.questions + level.concurrency
    # So is a stream that it kept waiting for a failure.
    offered = sum(part.busy_s + part.failing_s for part in steady) / seconds if seconds > 0 else None
    starved = offered is not None and not _holds(offered, level.concurrency) and not refused
    at_depth = {depth: [ok for number, ok in passed.items() if depth_of(number) == depth] for depth in DEPTHS}
    return LevelSpeed(
        target=target,
        concurrency=level.concurrency,
        context_tokens=level.context_tokens,
        requests=len(replies),
        answers=len(log.passed) + len(log.only_reasoning),
        first_token_ms=first,
        tokens_per_second=_median(map(_stream_rate, replies)),
        total_tokens_per_second=round(sum(part.tokens for part in steady) / seconds, 2) if seconds > 0 else None,
        prompt_tokens_per_second=_median(map(_prompt_rate, replies)),
        accuracy=fmean(passed.values()) if passed else None,
        client_bound=starved or lagged,
        load=load,
        client_lag_ms=lag_ms,
        client_lag_p95_ms=lag_p95_ms,
        lagged=lagged,
        prompt_tokens=_median(reply.prompt_tokens for reply in replies),
        reply_tokens=_median(reply.completion_tokens for reply in replies),
        server_tokens_per_second=_median(one.tokens_per_second for one in replies if one.throughput_source == "server"),
        server_prompt_tokens_per_second=_median(
            one.prompt_tokens_per_second for one in replies if one.prompt_latency_ms
        ),
        graded=len(passed),
        by_depth={depth: (sum(verdicts), len(verdicts)) for depth, verdicts in at_depth.items()},
        only_reasoning=len(log.only_reasoning & measured.keys()),
        failures=dict(+log.failures),
        throttled=log.throttled and not _holds(load, level.concurrency),
    )


def sound(curve: Iterable[LevelSpeed]) -> list[tuple[int, float]]:
    """The concurrency and throughput of the levels that show the server under that load."""
    held = (one for one in curve if one.held and not one.client_bound)
    return [(one.concurrency, one.total_tokens_per_second) for one in held if one.total_tokens_per_second]


def _flat_from(curve: Iterable[LevelSpeed]) -> int | None:
    points = sound(curve)
    for place, (streams, total) in enumerate(points[:-1], 1):
        if all(more / total - 1 < min(_WORTHWHILE_GAIN, (wider / streams - 1) / 4) for wider, more in points[place:]):
            return streams
    return None


def gap_before_saturation(curve: Sequence[LevelSpeed]) -> int | None:
    """The level just under where throughput is flat, if its load was not held. It may have been flat from there."""
    streams = _flat_from(curve)
    return next((one.concurrency for one, up in pairwise(curve) if up.concurrency == streams and not one.held), None)


def saturated_at(curve: Sequence[LevelSpeed]) -> int | None:
    return None if gap_before_saturation(curve) else _flat_from(curve)


def measure(log: LogReader, summary: Summary | None = None) -> SpeedResult:
    plan, summary = log.plan, summary or summarise(log)
    assert plan.speed
    found = read_levels(plan, (entry for _, entry in log.entries()))
    levels = [
        level_speed(target.name, level, found.get((number, place), LevelLog()))
        for number, target in enumerate(plan.targets)
        for place, level in enumerate(plan.speed.levels)
    ]
    curves = groupby(levels, lambda level: (level.target, level.context_tokens))
    saturation = [Saturation(*key, saturated_at(list(curve))) for key, curve in curves]
    lengths = {target.name: target.sampling.max_tokens for target in plan.targets}
    return SpeedResult(plan.run_id, summary.status, summary.labels, levels, saturation, lengths)


class LevelChange(Struct, frozen=True):
    concurrency: int
    context_tokens: int
    before: LevelSpeed
    after: LevelSpeed


class SpeedPair(Struct, frozen=True):
    # Each is a target's name with its run's id.
    before: str
    after: str
    levels: list[LevelChange]
    # How many levels only one of them has.
    unmatched: int


class SpeedComparison(Struct, frozen=True):
    """Each later target against the first, at the levels that both have."""

    runs: list[SpeedResult]
    pairs: list[SpeedPair]


def _entrants(results: Iterable[SpeedResult]) -> Iterator[tuple[str, dict[tuple[int, int], LevelSpeed]]]:
    for result in results:
        for target, levels in groupby(result.levels, lambda level: level.target):
            yield f"{target} ({result.run_id})", {(one.concurrency, one.context_tokens): one for one in levels}


def compare_speed(logs: Sequence[LogReader], *, gated: bool = False, margin: float | None = None) -> SpeedComparison:
    if other := next((log.plan.run_id for log in logs if not log.plan.speed), None):
        raise FreshBenchError(f"Run {other} is not a speed run. Compare speed runs with each other.", code="usage")
    if gated or margin:
        message = "Speed runs have no score to gate. Leave out --fail-on-regression, --max-drop and --margin."
        raise FreshBenchError(message, code="usage")
    results = [measure(log) for log in {log.plan.run_id: log for log in logs}.values()]
    (first, before), *others = _entrants(results)
    if not others:
        raise FreshBenchError("There is one target to compare. Name another speed run.", code="usage")
    pairs = []
    for name, after in others:
        if not (shared := [LevelChange(*key, before[key], after[key]) for key in before if key in after]):
            message = f"{first} and {name} share no level. Give both the same --concurrency and --context-tokens."
            raise FreshBenchError(message, code="different_questions")
        pairs.append(SpeedPair(first, name, shared, len(before.keys() ^ after.keys())))
    return SpeedComparison(results, pairs)
