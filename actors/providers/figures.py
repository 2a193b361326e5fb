"""Reads the counts and times that Chat Completions servers report."""

from typing import Any

from actors.wire.reply import ServerFigures
from actors.wire.values import count, field, measure

_TOTALS = frozenset(("prompt_tokens", "completion_tokens", "total_tokens"))


def read_usage(figures: Any, usage: ServerFigures) -> None:
    if not isinstance(figures, dict):
        return
    get = figures.get
    prompt, completion, total = count(get("prompt_tokens")), count(get("completion_tokens")), count(get("total_tokens"))
    reasoning = cached = None
    if not _TOTALS.issuperset(figures):
        reasoning, cached = _read_details(figures, usage)
    # Gemini counts reasoning in the total alone.
    if total and prompt and completion is not None and total > prompt + completion:
        reasoning = reasoning or total - prompt - completion
        completion = total - prompt
    usage.prompt_tokens = _known(prompt, usage.prompt_tokens)
    usage.cached_prompt_tokens = _known(cached, usage.cached_prompt_tokens)
    usage.completion_tokens = _known(completion, usage.completion_tokens)
    usage.reasoning_tokens = _known(reasoning, usage.reasoning_tokens)


def _read_details(figures: dict[str, Any], usage: ServerFigures) -> tuple[int | None, int | None]:
    """Returns the tokens of reasoning, and those read from a cache."""
    get, details = figures.get, figures.get("prompt_tokens_details")
    reasoning = count(field(get("completion_tokens_details"), "reasoning_tokens")) or count(get("reasoning_tokens"))
    cached, written = count(field(details, "cached_tokens")), count(field(details, "cache_write_tokens"))
    # Gateways pass on Anthropic's names, and DeepSeek has its own.
    for name in ("cache_read_input_tokens", "prompt_cache_hit_tokens"):
        cached = _known(cached, count(get(name)))
    written = _known(written, count(get("cache_creation_input_tokens")))
    usage.cache_write_tokens = _known(written, usage.cache_write_tokens)
    if (cost := measure(field(figures, "cost"))) is not None:
        # With the user's own upstream key, OpenRouter's figure is only its fee.
        upstream = field(figures, "is_byok") and measure(field(figures, "cost_details", "upstream_inference_cost"))
        usage.cost_usd = cost + (upstream or 0)
    return reasoning, cached


def read_timings(timings: Any, usage: ServerFigures) -> None:
    """llama.cpp's figures. Its `prompt_n` leaves out the cached tokens."""
    evaluated, cached = count(field(timings, "prompt_n")), count(field(timings, "cache_n"))
    generated = count(field(timings, "predicted_n"))
    if usage.prompt_tokens is None and evaluated is not None:
        usage.prompt_tokens = evaluated + (cached or 0)
    usage.cached_prompt_tokens = _known(cached, usage.cached_prompt_tokens)
    if generated is not None:
        usage.completion_tokens = max(generated, usage.completion_tokens or 0)
    usage.prompt_latency_ms = prompt_ms = measure(field(timings, "prompt_ms"))
    usage.generation_latency_ms = generation_ms = measure(field(timings, "predicted_ms"))
    usage.prompt_tokens_per_second = measure(field(timings, "prompt_per_second")) or rate(evaluated, prompt_ms)
    usage.tokens_per_second = measure(field(timings, "predicted_per_second")) or rate(generated, generation_ms)


def _known(value: int | None, earlier: int | None) -> int | None:
    return earlier if value is None else value


def rate(tokens: int | None, milliseconds: float | None) -> float | None:
    return measure(tokens * 1000 / milliseconds) if tokens and milliseconds else None
