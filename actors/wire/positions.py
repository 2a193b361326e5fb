"""Reads log probabilities in the form that Chat Completions, Responses and Ollama share."""

import math
from typing import Any

from actors.wire.values import field, items
from protocol.probabilities import Position

# OpenAI and vLLM write this for a probability of zero.
_IMPOSSIBLE = -9999.0


def read_positions(entries: Any) -> list[Position]:
    """An entry that cannot be read keeps its place, with no likeliest tokens."""
    return [_position(entry) for entry in items(entries)]


def _position(entry: Any) -> Position:
    top: dict[bytes, float] = {}
    for other in items(field(entry, "top_logprobs")):
        if (logprob := _logprob(other)) > _IMPOSSIBLE:
            token = _token(other)
            top[token] = _added(top[token], logprob) if token in top else logprob
    return Position(_token(entry), _logprob(entry), dict(sorted(top.items(), key=lambda pair: -pair[1])))


def _added(one: float, other: float) -> float:
    return min(0.0, max(one, other) + math.log1p(math.exp(-abs(one - other))))


def _logprob(entry: Any) -> float:
    value = field(entry, "logprob")
    # Rounding may take a certain token just past zero.
    return min(0.0, float(value)) if type(value) in (int, float) and _IMPOSSIBLE < value < 1e-3 else _IMPOSSIBLE


def _token(entry: Any) -> bytes:
    given, text = items(field(entry, "bytes")), field(entry, "token")
    if given and all(type(byte) is int and 0 <= byte < 256 for byte in given):
        return bytes(given)
    return text.encode(errors="replace") if isinstance(text, str) else b""
