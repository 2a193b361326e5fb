"""Scores, repeats and usage, worked out from committed totals. A figure that is not known is None."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from actors.store.totals import BILLION, ConversationTotals, Tally, TargetTotals
from freshbench.results.scores.timings import server_shared_with, timings_of
from freshbench.statistics.intervals import pass_at, score_interval
from protocol.answers import TOKEN_COUNTS, with_token_counts
from protocol.plan import Plan, Target


class Figures(Struct, frozen=True, kw_only=True):
    """Unresolved cases are left out of the scores. With nothing resolved there is no score, rather than 0."""

    cases: int
    passed: int
    failed: int
    unresolved: int
    # Not yet decided in a live run. Once it has ended, these are unresolved.
    pending: int
    unparsed: int
    truncated: int
    malformed: int
    # Fails that ended of their own accord with reasoning and no reply.
    reasoning_only: int
    accuracy: float | None
    # What the interval counts as independent: questions, or templates where questions share one.
    units: int
    interval: tuple[float, float] | None
    # The accuracy if every case without a verdict were wrong, and if every one were right.
    bounds: tuple[float, float] | None
    partial_score: float | None
    # The mean of a scorer's own numbers, over the cases that one judged.
    scorer_score: float | None = None
    # The cases of a fidelity run that are done. They neither pass nor fail.
    measured: int = 0

    @property
    def resolved(self) -> int:
        return self.passed + self.failed + self.measured

    @property
    def complete(self) -> bool:
        return self.resolved == self.cases

    def is_common(self, count: int) -> bool:
        """Whether so many of the replies are worth a word: one in ten."""
        return count * 10 >= max(self.resolved, 1)


_SUMMED = [name for name in Tally.__struct_fields__ if isinstance(getattr(Tally(), name), int)]
_COUNTED = [name for name in Figures.__struct_fields__ if name in Tally.__struct_fields__]


class RepeatFigures(Struct, frozen=True):
    """Over the questions that have a verdict for every repetition."""

    questions: int
    # Those that both passed and failed.
    flipped: int
    # By k, the chance that any of k tries passes, and that all do.
    pass_at_k: dict[int, float]
    pass_all_k: dict[int, float]


class Conversations(Struct, frozen=True):
    """Means over the conversations that have a verdict, each summed over its turns."""

    cases: int
    turns: float
    prompt_tokens: float | None
    completion_tokens: float | None
    latency_ms: float | None


@with_token_counts(int | None, None)
class Usage(Struct, frozen=True):
    """Tokens and cost are those of every try, or None where unknown. Times and rates are medians over the replies."""

    requests: int
    retries: int
    rate_limited: int
    waited_s: float
    prompt_tokens: int | None
    cached_prompt_tokens: int | None
    cache_write_tokens: int | None
    completion_tokens: int | None
    # The split of the answers' tokens alone.
    reasoning_tokens: int | None
    output_tokens: int | None
    token_split_estimated: bool
    # Of the prompts that were not cached, unless all were.
    time_to_first_token_ms: float | None
    latency_ms: float | None
    tokens_per_second: float | None
    # None unless every try's cost is known; `known_cost_usd` is the sum of those that are.
    cost_usd: float | None
    known_cost_usd: float | None
    # The part of the prompt and completion tokens, and of the cost, that went on tries which brought no answer.
    failed_try_tokens: int
    failed_try_cost_usd: float
    conversations: Conversations | None = None
    time_to_first_token_p95_ms: float | None = None
    latency_p95_ms: float | None = None
    # Every prompt was cached, so the time to first token is that of a cache.
    first_token_cached: bool = False
    # The streamed replies to cached prompts, and the share of all prompt tokens that the server said were cached.
    cached_replies: int = 0
    cached_time_to_first_token_ms: float | None = None
    cached_prompt_share: float = 0.0
    # All requests together, over the time that any was in flight.
    total_tokens_per_second: float | None = None
    # Of uncached tokens. It is a floor where the server gave no time of its own, and that to the first token stood in.
    prompt_tokens_per_second: float | None = None
    prompt_rate_is_floor: bool = False
    client_lag_ms: float | None = None
    client_lag_p95_ms: float | None = None
    client_bound: bool = False
    # The targets that its server was answering at the same time.
    server_shared_with: list[str] = []
    # What reading from a prompt cache saved, less the fees for writing to it. None without a price or a cache.
    cache_saved_usd: float | None = None
    # Of the reused answers, in the runs that asked for them. Every figure above leaves them out.
    reused_answers: int = 0
    reused_tokens: int = 0
    reused_cost_usd: float | None = None
    reused_latency_ms: float | None = None
    # The replies that a conversation went on from, whether or not it has ended.
    continued_replies: int = 0

    @property
    def timings_inflated(self) -> bool:
        return self.client_bound or bool(self.server_shared_with)


def figures_of(tallies: Iterable[Tally], cases: int, running: bool) -> dict[str, Any]:
    """The fields of `Figures`, for it or a subclass."""
    total = Tally()
    for tally in tallies:
        for name in _SUMMED:
            setattr(total, name, getattr(total, name) + getattr(tally, name))
    resolved = total.passed + total.failed
    unresolved = total.unresolved if running else cases - resolved
    return {
        **{name: getattr(total, name) for name in _COUNTED},
        "cases": cases,
        "unresolved": unresolved,
        "pending": cases - resolved - unresolved,
        "accuracy": total.passed / resolved if resolved else None,
        "interval": _interval(total) if resolved else None,
        "bounds": (total.passed / cases, (cases - total.failed) / cases) if resolved else None,
        "partial_score": round(total.partial / BILLION / resolved, 9) if resolved else None,
        "scorer_score": round(total.scorer_sum / BILLION / total.scored, 9) if total.scored else None,
    }


def _interval(tally: Tally) -> tuple[float, float]:
    passed, resolved = tally.passed, tally.passed + tally.failed
    # In integers, since the three terms all but cancel.
    squares = (
        resolved**2 * tally.passed_squared
        - 2 * resolved * passed * tally.passed_by_resolved
        + passed**2 * tally.resolved_squared
    )
    return score_interval(passed, resolved, tally.units, squares / resolved**2)


def repeats_of(passes: Iterable[Mapping[int, int]], repetitions: int) -> RepeatFigures | None:
    if not (counts := list(filter(None, passes))) or not (questions := sum(map(Counter, counts), Counter[int]())):
        return None
    tries = {k for k in (1, 2, 3, 5, 10, 20, 50, 100) if k < repetitions} | {repetitions}
    chances = {k: pass_at(k, repetitions, questions) for k in sorted(tries)}
    return RepeatFigures(
        questions=questions.total(),
        flipped=questions.total() - questions[0] - questions[repetitions],
        pass_at_k={k: any_of for k, (any_of, _) in chances.items()},
        pass_all_k={k: all_of for k, (_, all_of) in chances.items()},
    )


def conversations_of(parts: Collection[ConversationTotals]) -> Conversations | None:
    if not (cases := sum(part.cases for part in parts)):
        return None

    def mean(name: str, count: int = cases) -> float:
        total: float = sum(getattr(part, name) for part in parts)
        return round(total / max(count, 1), 2)

    used = (mean(name) or None for name in ("prompt_tokens", "completion_tokens"))
    timed = cases - sum(part.untimed for part in parts)
    return Conversations(cases, mean("turns"), next(used), next(used), mean("latency_ms", timed) or None)


def usage_of(plan: Plan, every: Sequence[TargetTotals], number: int) -> Usage:
    totals = every[number]
    failed, reused = totals.failed_tries, totals.reused
    all_priced = totals.priced == totals.answers - reused.answers and not failed.unpriced
    priced = totals.priced or failed.priced

    def counted(tokens: int) -> int | None:
        return tokens if totals.metered or failed.prompt_tokens else None

    counts: dict[str, Any] = {name: counted(getattr(totals, name)) for name in TOKEN_COUNTS}
    return Usage(
        requests=totals.requests,
        retries=totals.retries,
        rate_limited=totals.throttles,
        waited_s=round(totals.waited_s, 1),
        **counts,
        output_tokens=counted(max(0, totals.completion_tokens - failed.completion_tokens - totals.reasoning_tokens)),
        token_split_estimated=totals.estimated > 0,
        **timings_of(totals, one_clock=not plan.merged or plan.merged.count == 1),
        server_shared_with=server_shared_with(plan, every, number),
        cost_usd=totals.cost / BILLION if priced and all_priced else None,
        known_cost_usd=totals.cost / BILLION if priced else None,
        failed_try_tokens=failed.prompt_tokens + failed.completion_tokens,
        failed_try_cost_usd=failed.cost / BILLION,
        reused_answers=reused.answers,
        reused_tokens=reused.tokens,
        reused_cost_usd=reused.cost / BILLION if reused.priced == reused.answers > 0 else None,
        reused_latency_ms=reused.latency_ms.quantile(),
        conversations=conversations_of(totals.conversations.values()),
        continued_replies=totals.continued,
        cache_saved_usd=_cache_saving(plan.targets[number], counts),
    )


def cost_of_case(totals: TargetTotals) -> float | None:
    """The mean, without failed tries. Reused answers count at what they cost."""
    if not totals.answered_cases or totals.priced + totals.reused.priced != totals.answers:
        return None
    return (totals.cost - totals.failed_tries.cost + totals.reused.cost) / BILLION / totals.answered_cases


def _cache_saving(target: Target, counts: dict[str, Any]) -> float | None:
    prompt, read, written = (counts[f"{name}_tokens"] or 0 for name in ("prompt", "cached_prompt", "cache_write"))
    if not (read or written):
        return None
    from actors.providers.families import price_of

    price = price_of(target)
    return round(price.of(prompt, 0) - price.of(prompt, 0, read, written), 9) if price else None
