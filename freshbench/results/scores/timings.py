"""A target's times and rates from its totals, and what may have slowed them."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import Any
from urllib.parse import urlsplit

from actors.store.timing import CACHED_SHARE, add_times
from actors.store.totals import Spread, TargetTotals
from protocol.addresses import is_loopback
from protocol.answers import ABSURD_TOKENS_PER_SECOND, FEWEST_TIMED_TOKENS, Response
from protocol.plan import Plan, Target

# Our own lag is material from this share of the time to first token, at the median or at the 95th percentile. Less than
# the floor is a timer's own error, and the first few answers share the worker's start-up.
_MATERIAL_LAG_SHARES = {0.5: 0.03, 0.95: 0.25}
_LAG_FLOOR_MS = 3.0
_FEW_ANSWERS = 50


def _lag_is_material(totals: TargetTotals) -> bool:
    lag_ms, timed_ms = totals.client_lag_ms, totals.first_token_ms if totals.first_token_ms.count else totals.latency_ms
    return any(
        (lag_ms.quantile(quantile) or 0) >= max(_LAG_FLOOR_MS, share * (timed_ms.quantile(quantile) or inf))
        for quantile, share in _MATERIAL_LAG_SHARES.items()
    )


def client_bound(replies: Iterable[Response]) -> bool:
    """The test of `Usage.client_bound`, for a part of a run."""
    part = TargetTotals()
    for reply in replies:
        add_times(part, reply, repeated=False, times=1)
    return _lag_is_material(part)


def _figure(spread: Spread, share: float = 0.5) -> float | None:
    value = spread.quantile(share)
    return None if value is None else round(value, 1)


def _stream_rate(totals: TargetTotals) -> float | None:
    """Totals with no time in flight may be those of 0.2.0, which hold a rate for even a one-token reply."""
    if not totals.busy.stretches and 0 < totals.completion_tokens < FEWEST_TIMED_TOKENS * totals.answers:
        return None
    return _figure(totals.tokens_per_second.below(ABSURD_TOKENS_PER_SECOND))


def first_latencies(totals: TargetTotals) -> Spread:
    """Without the repetitions that a cache answered, unless there are no others."""
    first = totals.latency_ms.without(totals.repeated_latency_ms)
    return first if first.count else totals.latency_ms


def timings_of(totals: TargetTotals, *, one_clock: bool = True) -> dict[str, Any]:
    """Those fields of `Usage`. Shards have not `one_clock`, nor one server whose throughput could be told."""
    cached, every = totals.cached_first_token_ms, totals.first_token_ms
    share = min(1.0, totals.cached_prompt_tokens / totals.prompt_tokens) if totals.prompt_tokens else 0.0
    uncached = every.without(cached)
    # 0.2.0 kept nothing apart.
    all_cached = bool(every.count) and (not uncached.count or (not cached.count and share >= CACHED_SHARE))
    first_token = every if all_cached else uncached
    latency = first_latencies(totals)
    busy_s = totals.busy.seconds if one_clock else 0
    prompt_rate = _figure(totals.prompt_rate)
    return {
        "time_to_first_token_ms": _figure(first_token),
        "time_to_first_token_p95_ms": _figure(first_token, 0.95),
        "first_token_cached": all_cached,
        "cached_time_to_first_token_ms": _figure(every if all_cached else cached),
        "cached_replies": every.count if all_cached else cached.count,
        "cached_prompt_share": round(share, 4),
        "latency_ms": _figure(latency),
        "latency_p95_ms": _figure(latency, 0.95),
        "tokens_per_second": _stream_rate(totals),
        "total_tokens_per_second": round(totals.busy.tokens / busy_s, 1) if totals.busy.tokens and busy_s else None,
        "prompt_tokens_per_second": prompt_rate or _figure(totals.least_prompt_rate),
        "prompt_rate_is_floor": not prompt_rate and bool(totals.least_prompt_rate.count),
        "client_lag_ms": _figure(totals.client_lag_ms),
        "client_lag_p95_ms": _figure(totals.client_lag_ms, 0.95),
        "client_bound": totals.answers >= _FEW_ANSWERS and _lag_is_material(totals),
    }


def _servers(target: Target) -> set[tuple[str, str]]:
    """A provider's own API is none: one user's requests are too few to slow it."""
    from actors.providers import PROVIDERS

    provider, found = PROVIDERS.get(target.provider), set[tuple[str, str]]()
    if provider and provider.is_own_host(target.base_url):
        return found
    for url in map(urlsplit, target.urls):
        if url.hostname and url.scheme in ("http", "https"):
            host = "localhost" if is_loopback(url.hostname) else url.hostname
            found.add((host, url.netloc.rpartition("]")[2].partition(":")[2] or url.scheme))
    return found


def _ran_together(plan: Plan, totals: Sequence[TargetTotals], one: int, other: int) -> bool:
    if totals[one].busy.stretches or totals[other].busy.stretches:
        return other in totals[one].beside or one in totals[other].beside
    # 0.2.0 did not note it.
    target = plan.targets[one]
    return (
        target.pace.concurrency > 1
        and not target.server
        and all(totals[each].latency_ms.buckets for each in (one, other))
    )


def server_shared_with(plan: Plan, totals: Sequence[TargetTotals], number: int) -> list[str]:
    """The targets that were being answered by this one's server at the same time."""
    others = [other for other in range(len(totals)) if other != number and _ran_together(plan, totals, number, other)]
    own = _servers(plan.targets[number]) if others and not plan.synthetic else set()
    return [plan.targets[other].name for other in others if own & _servers(plan.targets[other])]
