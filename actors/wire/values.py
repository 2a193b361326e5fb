"""Reads values from a server that may send anything. What comes out is of the stated type and can be stored."""

import json
from typing import Any

import msgspec

_MAX_TOKENS = 10**9
_MAX_MEASURE = 1e12
_MAX_LABEL = 500
# By exact type, which leaves out booleans.
_NUMBERS = (int, float)

_decode = msgspec.json.Decoder().decode


def parse(data: bytes) -> Any:
    """JSON as servers write it: with NaN, lone surrogates, raw control characters or broken UTF-8."""
    try:
        # Several times as fast, for the JSON that is sound.
        return _decode(data)
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(data.decode(errors="replace"), strict=False, parse_int=_integer)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _integer(digits: str) -> float:
    # int() refuses thousands of digits.
    return int(digits) if len(digits) < 1000 else float(digits)


def field(value: Any, *path: str) -> Any:
    """The value under these keys, or None."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def well_formed(text: str) -> str:
    """Joins surrogate pairs, which a chunk boundary may have split, and replaces lone surrogates."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def label(value: Any) -> str | None:
    return well_formed(value) if isinstance(value, str) and 0 < len(value) <= _MAX_LABEL else None


def count(value: Any) -> int | None:
    return int(value) if type(value) in _NUMBERS and 0 <= value <= _MAX_TOKENS else None


def measure(value: Any) -> float | None:
    return float(value) if type(value) in _NUMBERS and 0 <= value <= _MAX_MEASURE else None
