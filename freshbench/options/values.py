"""One reader for each kind of option. It takes a flag's text, a config's node or a Python value, and raises Invalid.

No advice quotes a value, since one in a config might be a key.
"""

import json
import math
import os.path
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import msgspec

from freshbench.options.table import VARYING
from protocol.option import Option
from protocol.plan import MinAccuracy, Price
from suites.parsing.encodings import known_encoding
from suites.parsing.nodes import Invalid, Problem, refusal
from suites.schema.fields import is_null, json_value, read_choice, read_text, reader, to_json, unknown_key

_MOST_COUNTED = 2**31
_ANY_AMOUNT = Option("", kind="number")
# In capitals, which tells it from a key that was pasted in its place.
_VARIABLE = re.compile(r"(?:\$\{?)?([A-Z_][A-Z0-9_]*)\}?")
_SHELL_OPERATOR = re.compile(r"[|&;]+|[0-9&]?(?:>>?|<)(?:&[0-9]|[\w./~-]*)")


class _WrongNumber(Invalid):
    """`finding` quotes the value, so it is only for someone who has just typed that."""

    def __init__(self, finding: str, advice: str) -> None:
        super().__init__(Problem(advice))
        self.finding = finding


def read_value(option: Option, value: Any) -> Any:
    return _READERS[option.kind](option, value)


def read_given(option: Option, value: Any) -> Any:
    """For a flag, a keyword or a field of the form. Raises ValueError, whose text follows the option's name."""
    try:
        if option.multiplies:
            return read_alternatives(option, value)
        return read_value(option, value)
    except Invalid as invalid:
        finding = f"{invalid.finding}: " if isinstance(invalid, _WrongNumber) else ""
        raise ValueError(f"{finding}it {invalid.problems[0].advice}") from None


def names_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("@") and not value.startswith("@@")


def read_alternatives(option: Option, value: Any) -> tuple[Any, ...]:
    """An @FILE is left to be read later. An empty value stands for a variant that goes without the option."""
    if option.name not in VARYING:
        return tuple(read_value(option, each) for each in _items(value))
    items = (f"@{Path(each).absolute()}" if isinstance(each, Path) else each for each in _items(value))
    return tuple(
        ""
        if each in (None, "") or is_null(each)
        else _text(option, each)
        if names_file(each)
        else read_value(option, each)
        for each in items
    )


def _items(value: Any) -> list[Any]:
    """One may stand without the brackets of a list."""
    return list(value) if isinstance(value, Collection) and not isinstance(value, str | Mapping) else [value]


def _as_text(value: Any) -> str:
    return read_text(value) if isinstance(value, bool | Collection) else str(value)


def _text(_: Option, value: Any) -> str:
    if "\0" in (text := _as_text(value).strip()):
        raise refusal("holds a NUL character. Take that out.")
    return text


def _wording(option: Option, value: Any) -> str:
    """Blank space at its ends is part of what a model reads."""
    text = str(_as_text(value)) if _text(option, value) else ""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise refusal("is not UTF-8. Put it in a file, and give @FILE.") from None
    return text


def at_home(text: str) -> str:
    """Expands `~` as a shell would. Path would also drop a final slash, which marks a folder."""
    return os.path.expanduser(text)  # noqa: PTH111


def _number(option: Option, value: Any) -> Any:
    whole = option.kind == "count"
    option = option._replace(most=option.most or _MOST_COUNTED) if whole else option
    advice = f"must be a {'whole ' * whole}number {option.limits}."
    if isinstance(value, bool | Collection) and not isinstance(value, str):
        raise refusal(advice)
    if re.search(r"\d,\d", text := str(value)):
        raise refusal("has a comma, which may mark decimals or thousands. Write it like 1250 or 1.25.")
    try:
        exact = Decimal(text.strip().removeprefix("$") if option.kind == "dollars" else text)
    except InvalidOperation:
        raise _WrongNumber(f"{text!r} is not a valid number", advice) from None
    if not (exact.is_finite() and math.isfinite(exact)):
        raise _WrongNumber(f"{text} is not a finite number", advice)
    if whole and exact != int(exact):
        raise _WrongNumber(f"{text!r} is not a valid count", advice)
    number = int(exact) if whole else float(exact)
    if not option.least <= number <= (option.most or math.inf) or (option.above_zero and not number):
        raise _WrongNumber(f"{number} is not in the range", advice)
    return number


def lists_counts(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, str) and "," in value)


def _counts(option: Option, value: Any) -> tuple[int, ...]:
    words = [word for item in _items(value) for word in _as_text(item).split(",")]
    if not words:
        raise refusal("is empty. Give it a value, or leave it out.")
    return tuple(_number(option._replace(kind="count"), word) for word in words)


def _count_or_auto(option: Option, value: Any) -> Any:
    try:
        return "auto" if _as_text(value).lower() == "auto" else _number(option._replace(kind="count"), value)
    except Invalid:
        raise refusal(f"must be `auto`, or a whole number from {option.least} to {_MOST_COUNTED:,}.") from None


def _share(value: Any) -> float:
    text = _as_text(value)
    share: float = _number(_ANY_AMOUNT, text.removesuffix("%"))
    if (share := round(share / 100, 12) if text.endswith("%") else share) > 1:
        raise refusal("must be a share such as 0.8, or a percentage such as 80%.")
    return share


def _shares(_: Option, value: Any) -> MinAccuracy | None:
    """Each item is `[CATEGORY=]SHARE`, or shares by category."""
    shares: list[tuple[str | None, float]] = []
    for item in _items(value):
        if isinstance(item, Mapping):
            shares += [(None if name is None else str(name), _share(share)) for name, share in item.items()]
        else:
            category, named, share = _as_text(item).rpartition("=")
            shares.append((category if named else None, _share(share)))
    return MinAccuracy.of(shares) if shares else None


def _price(_: Option, value: Any) -> Price:
    names = Price.__struct_fields__
    if not isinstance(value, Mapping):
        parts = value.split(",") if isinstance(value, str) else _items(value)
        value = dict(zip(names, parts, strict=False)) if len(parts) <= len(names) else {}
    if unknown := next((key for key in value if key not in names), None):
        raise refusal(unknown_key(str(unknown), value[unknown], names))
    dollars = _ANY_AMOUNT._replace(kind="dollars")
    amounts = {str(key): _number(dollars, each) for key, each in value.items() if not (each is None or is_null(each))}
    if not amounts.keys() >= {"input", "output"}:
        raise refusal("needs both `input` and `output`, in dollars for a million tokens, such as 0.15,0.60.")
    return Price(**amounts)


def _variable(option: Option, value: Any) -> str:
    if not (found := _VARIABLE.fullmatch(_text(option, value))):
        raise refusal("must name an environment variable in capitals, such as MY_API_KEY. The key goes in that.")
    return found[1]


def _object(_: Option, value: Any) -> dict[str, Any]:
    try:
        if not isinstance(value, str):
            # Only a config's nodes know their line. What their scalars mean is not settled yet.
            value = to_json(json_value(value)) if hasattr(value, "line") else json.dumps(value, allow_nan=False)
        return msgspec.json.decode(str(value), type=dict[str, Any])
    except (TypeError, ValueError, RecursionError) as error:
        if "out of range" in str(error):
            raise refusal("holds a number that is too large. If it is text, put it in quotes.") from None
        raise refusal(f"""must be a mapping of JSON values, such as '{{"top_k": 20}}' ({error}).""") from None


def _headers(option: Option, value: Any) -> dict[str, str] | None:
    """Each item is `Name: value`, or values by name."""
    pairs: list[Any] = []
    for item in _items(value):
        pairs += item.items() if isinstance(item, Mapping) else [re.split("[:=]", _as_text(item), maxsplit=1)]
    if any(len(pair) != 2 for pair in pairs):
        form = "header as 'Name: value'" if option.name == "headers" else f"as {option.metavar}"
        raise refusal(f"must give each {form}.")
    return {str(name).strip(): _as_text(text).strip() for name, text in pairs} or None


def _command(option: Option, value: Any) -> tuple[str, ...]:
    if isinstance(value, list):
        # Without quotes, YAML takes {port} for a mapping.
        words = ["{port}" if word == {"port": ""} else _as_text(word) for word in value]
    else:
        try:
            words = shlex.split(_as_text(value).replace("\\\n", ""))
        except ValueError:
            raise refusal("has an unclosed quote or a final backslash. Fix it, or give a list of words.") from None
        if any(_SHELL_OPERATOR.fullmatch(word) for word in words):
            raise refusal("is not run by a shell, so it cannot pipe, redirect or chain. Put that in a script.")
    if not words or any("\0" in word for word in words):
        example = "llama-server -m model.gguf --port {port}" if option.name == "serve" else "python my_agent.py"
        raise refusal(f"must be a command, such as `{example}`.")
    if re.match(r"\w+=", words[0]):
        raise refusal("is not run by a shell. To set a variable, start it with `env NAME=value`.")
    return tuple(map(at_home, words))


_READERS: dict[str, Callable[[Option, Any], Any]] = {
    "text": _text,
    "wording": _wording,
    "texts": lambda option, value: tuple(_text(option, each) for each in _items(value)),
    "path": lambda option, value: at_home(_text(option, value)),
    "encoding": lambda option, value: known_encoding(_text(option, value)),
    "choice": lambda option, value: read_choice(option.choices, value),
    "switch": lambda _, value: value if isinstance(value, bool) else reader(bool)(value),
    "count": _number,
    "counts": _counts,
    "number": _number,
    "dollars": _number,
    "count or auto": _count_or_auto,
    "shares": _shares,
    "price": _price,
    "variable": _variable,
    "object": _object,
    "headers": _headers,
    "command": _command,
}
