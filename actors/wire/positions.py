"""Reads log probabilities in the form that Chat Completions, Responses and Ollama share."""

import math
from typing import Any

from actors.wire.values import field, items
from protocol.probabilities import Position
from suites.replies.marks import ENDS

# OpenAI and vLLM write this for a probability of zero.
_IMPOSSIBLE = -9999.0
# Half precision can take a sum past 1, but not this far. Some gateways write 0 for every token.
_MOST_MASS = 1.5
# vLLM spells these and llama.cpp does not, which would set one model apart from itself wherever it may end.
_ENDS = frozenset(end.encode() for end in ENDS)


def read_positions(entries: Any) -> list[Position]:
    """An entry that cannot be read keeps its place, with no likeliest tokens."""
    return [_position(entry) for entry in items(entries)]


def _position(entry: Any) -> Position:
    listed = [(_token(other), _logprob(other)) for other in items(field(entry, "top_logprobs"))]
    # An entry that is there twice is one token, unless it is not spelt.
    distinct = [*dict.fromkeys(each for each in listed if each[0]), *(each for each in listed if not each[0])]
    top: dict[bytes, float] = {}
    for token, logprob in distinct if sum(math.exp(logprob) for _, logprob in distinct) <= _MOST_MASS else ():
        if logprob > _IMPOSSIBLE:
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
        token = bytes(given)
    else:
        token = text.encode(errors="replace") if isinstance(text, str) else b""
    return b"" if token in _ENDS else token
