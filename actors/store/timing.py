"""Folds an answer's times into its target's totals, keeping apart those that a prompt cache shortened."""

from collections.abc import Sequence

from actors.store.totals import MOST_NAMES, TargetTotals
from protocol.answers import Response, is_true_rate

# From this share on a prompt counts as cached. Less is what a chat template or a few examples have in common.
CACHED_SHARE = 0.9
_LEAST_LAG_MS = 0.1


def add_times(target: TargetTotals, response: Response, repeated: bool, times: int) -> None:
    """A prompt that is `repeated` is taken to be cached, unless the server says otherwise."""
    first_token_ms, rate = response.time_to_first_token_ms, response.tokens_per_second
    prompt, cached = response.prompt_tokens or 0, response.cached_prompt_tokens
    target.first_token_ms.add(first_token_ms, times)
    target.latency_ms.add(response.latency_ms, times)
    if rate and is_true_rate(rate, response.completion_tokens):
        target.tokens_per_second.add(rate, times)
    if response.client_lag_ms is not None:
        # No lag at all must count towards the median too.
        target.client_lag_ms.add(max(response.client_lag_ms, _LEAST_LAG_MS), times)
    if repeated if cached is None else cached >= CACHED_SHARE * prompt > 0:
        target.cached_first_token_ms.add(first_token_ms, times)
        if repeated:
            target.repeated_latency_ms.add(response.latency_ms, times)
    elif response.prompt_tokens_per_second:
        target.prompt_rate.add(response.prompt_tokens_per_second, times)
    elif response.prompt_latency_ms:
        target.prompt_rate.add((prompt - (cached or 0)) * 1000 / response.prompt_latency_ms, times)
    elif first_token_ms:
        target.least_prompt_rate.add((prompt - (cached or 0)) * 1000 / first_token_ms, times)


def add_flight(targets: Sequence[TargetTotals], number: int, response: Response) -> None:
    if not (response.ended_at and response.latency_ms):
        return
    target, start, end = targets[number], response.ended_at - response.latency_ms / 1000, response.ended_at
    target.busy.add(start, end, response.completion_tokens or 0)
    if len(target.beside) < min(len(targets) - 1, MOST_NAMES):
        for other, totals in enumerate(targets):
            if other != number and other not in target.beside and totals.busy.overlaps(start, end):
                target.beside.append(other)
