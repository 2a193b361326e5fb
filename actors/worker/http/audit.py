"""Checks a reply against its request, for what a server changed or ignored without a word."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from actors.providers.base import content_parts, has_member
from actors.wire.reply import ReplyBuilder, ServerFigures
from actors.wire.values import field
from protocol.answers import Response, Turn
from protocol.plan import Sampling

# No context is smaller, so a lower count is a placeholder, or what is left beside a cache.
_SMALLEST_CONTEXT = 256
# No prompt is doubted that has a token for this many characters. Ordinary text has one for about four.
_CHARACTERS_PER_TOKEN = 7
# Contexts are multiples of these, and a cut prompt fills one to within a few marks of the template.
_CONTEXT_STEPS = (512, 1000)
_MARKS = 6
# An empty pair of thinking tags may be counted as reasoning.
_EMPTY_REASONING_TOKENS = 8

_RUN = re.compile(r"(.)\1{3,}+")
_WORD = re.compile(r"[^\W_]\S{0,31}")
# Slow to compile, and seldom needed.
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"

_REASONED = "The model reasoned although --reasoning-effort was none, so that setting did not hold."
_NOT_FORCED = "The server did not enforce a question's tool_choice, so the model was free not to follow it."
_MAYBE_CUT = (
    "The server counted far fewer tokens than a long prompt has. Unless it leaves cached tokens out of its count, "
    "it cut the prompt: check its context size."
)


def prompt_fate(
    prompt: str, usage: ServerFigures, sampling: Sampling, history: Sequence[Turn] = ()
) -> Literal["read", "cut", "doubtful"]:
    """Whether the server read the whole prompt, going by its own count."""
    # Some servers count cached tokens apart. Where they do not, adding them errs towards trust.
    counted = (usage.prompt_tokens or 0) + (usage.cached_prompt_tokens or 0) + (usage.cache_write_tokens or 0)
    if counted < _SMALLEST_CONTEXT or len(prompt) < counted * _CHARACTERS_PER_TOKEN:
        return "read"
    text = _RUN.sub(r"\1", "\n".join(_texts(json.loads(prompt)["messages"])))
    if len(text) < counted * _CHARACTERS_PER_TOKEN:
        return "read"
    # The fewest that any tokenizer makes: one a word, or one for four characters of a script without spaces.
    spaced, unspaced = re.subn(_UNSPACED, "", text)
    if counted >= 0.8 * (sum(1 for _ in _WORD.finditer(spaced)) + unspaced / 4):
        return "read"
    # A full context is no smaller than a prompt that it held before.
    if usage.cached_prompt_tokens is None and any(counted < (turn.response.prompt_tokens or 0) for turn in history):
        return "doubtful"
    # Without a figure for the cache, a low count may be the uncached rest, which is seldom the size of a context.
    sizes = (counted, counted + (sampling.max_tokens or 0))
    fills_context = any((size + _MARKS) % step <= 2 * _MARKS for size in sizes for step in _CONTEXT_STEPS)
    return "cut" if fills_context or usage.cached_prompt_tokens is not None else "doubtful"


def _texts(messages: list[dict[str, Any]]) -> Iterator[str]:
    """What every chat template prints: not tools, images, or the reasoning of earlier turns."""
    for message in messages:
        for text in (part.get("text", "") for part in content_parts(message)):
            yield text.rpartition("</think>")[2] if message["role"] == "assistant" else text


def caveat(prompt: str, reply: ReplyBuilder, response: Response, sampling: Sampling, *, doubtful: bool) -> str | None:
    """What a reader of the scores should know of this reply."""
    if doubtful:
        return _MAYBE_CUT
    if sampling.reasoning_effort == "none" and (
        (reply.usage.reasoning_tokens or 0) > _EMPTY_REASONING_TOKENS
        or (response.reasoning_content and not reply.has_commentary)
    ):
        return _REASONED
    if has_member(prompt, "tool_choice") and not (response.truncated or response.malformed):
        choice, called = json.loads(prompt).get("tool_choice"), {call.name for call in response.tool_calls}
        named = field(choice, "function", "name")
        if (named and called != {named}) or (choice == "required" and not called) or (choice == "none" and called):
            return _NOT_FORCED
    return None
