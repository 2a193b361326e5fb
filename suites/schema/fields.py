"""Turns nodes into values by the type of the field that holds them, so what the author typed is what is meant.

`reader` builds the reader of a type from its annotation. A reader returns plain data with defaults filled in, ready for
`to_json` and the fingerprint, or raises Invalid with every problem that it found.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec

from suites.graders.base import BACKSPACE, JsonObject, JsonValue, Letter, Schema, Texts
from suites.graders.values.decimals import EXACT, to_decimal
from suites.parsing.fingerprint import Fingerprinted, yaml_1_1
from suites.parsing.nodes import (
    JSON_NULL,
    SPLIT_NUMBER,
    BracedKey,
    Invalid,
    Plain,
    Problem,
    SplitNumbers,
    line_of,
    refusal,
)

Reader = Callable[[Any], Any]

MAX_DIGITS = 10_000

_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
SWITCHES = dict.fromkeys(("true", "yes", "on", "y", "t", "1"), True)
SWITCHES |= dict.fromkeys(("false", "no", "off", "n", "f", "0"), False)
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]++|[0-9]{1,3}(?:_[0-9]{3})++)(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_SHORT_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,14})\.[0-9]{1,15}")
# Where any JSON may stand, 010 is a code and not ten.
_LEADING_ZERO = re.compile(r"[-+]?0[0-9_]")
_SCHEMA_SWITCHES = {"additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems"}
_SCHEMA_SWITCHES |= {"uniqueItems", "deprecated", "readOnly", "writeOnly"}
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,23}")
# What other tools and data sets call our keys.
_OTHER_NAMES = dict.fromkeys(("question", "input", "query", "problem"), "prompt")
_OTHER_NAMES |= dict.fromkeys(("answer", "expected_answer", "target", "ideal", "output", "solution"), "expected")
_OTHER_NAMES |= {"system_prompt": "system", "type": "grader", "grader_type": "grader"}

_encoder = msgspec.json.Encoder(
    decimal_format="number", enc_hook=lambda value: value.value if isinstance(value, Fingerprinted) else str(value)
)


def to_json(value: Any) -> str:
    return _encoder.encode(value).decode()


@functools.cache
def reader(kind: Any) -> Reader:
    if kind in _READERS:
        return _READERS[kind]
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        custom: Reader = arguments[1]
        return custom
    if origin is Literal:
        return functools.partial(read_choice, arguments)
    if origin is tuple:
        return functools.partial(_read_list, reader(arguments[0]))
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        read = reader(arguments[0])
        return lambda node: None if type(node) is Plain and node in _NULLS else read(node)
    if origin is Union and get_origin(arguments[-1]) is Literal:
        usual, words = reader(arguments[0]), get_args(arguments[-1])
        return lambda node: str(node) if node in words else usual(node)
    return record(kind).read


@functools.cache
def record(struct: type[msgspec.Struct]) -> "Record":
    return Record(struct)


def within(node: Any, key: str, problems: tuple[Problem, ...]) -> list[Problem]:
    """The problems of the value under `key`, as seen from the mapping that holds it."""
    return [each._replace(line=each.line or line_of(node, key), path=(key, *each.path)) for each in problems]


def is_null(node: Any) -> bool:
    return type(node) is Plain and node in _NULLS


def read_text(node: Any) -> str:
    if type(node) is str:
        return node
    if not isinstance(node, str):
        raise refusal("must be text. If it starts with a bracket or holds a colon, put it in quotes.")
    if node is JSON_NULL:
        raise refusal("is null. Give it a text.")
    if not node and type(node) is Plain:
        raise refusal("has no value. Give it one; text that starts with `#` needs quotes.")
    return str(node)


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence to add to a message, or nothing. It names the closest known word, never what was typed."""
    word = _closest(typed, known)
    return f" Did you mean `{word}`?" if word else ""


def meant_key(key: str, known: Collection[str]) -> str | None:
    """The known key that an unknown one most likely stands for."""
    name = _OTHER_NAMES.get(key.casefold())
    return name if name in known else _closest(key, known)


def _closest(typed: str, known: Iterable[str]) -> str | None:
    import difflib

    by_folded = {word.casefold(): word for word in known}
    close = difflib.get_close_matches(typed[:100].casefold(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def one_slip_from(typed: str, known: Iterable[str]) -> str | None:
    """The word that `typed` is, or is but for one letter that is missing, added, changed or swapped with the next."""
    for name in known:
        if abs(len(name) - len(typed)) <= 1:
            same = 0
            while same < len(name) and typed[same : same + 1] == name[same]:
                same += 1
            rest, meant = typed[same:], name[same:]
            if meant in (rest[1:], rest[1::-1] + rest[2:]) or meant[1:] in (rest, rest[1:]):
                return name
    return None


def read_choice(choices: tuple[str, ...], node: Any) -> str:
    if node not in choices:
        hint = did_you_mean(node, choices) if isinstance(node, str) else ""
        raise refusal(f"must be {'one of ' if choices[1:] else ''}{', '.join(choices)}.{hint}")
    return str(node)


def read_type(choices: tuple[str, ...], node: dict[str, Any], default: str | None = None) -> str:
    try:
        return read_choice(choices, node.get("type", default))
    except Invalid as invalid:
        raise Invalid(*within(node, "type", invalid.problems)) from None


def _read_letter(node: Any) -> str:
    if not (isinstance(node, str) and len(node) == 1 and node.isascii() and node.isalpha()):
        raise refusal("must be one letter, such as B.")
    return node.upper()


def _read_switch(node: Any) -> bool:
    if not isinstance(node, str) or node.lower() not in SWITCHES:
        raise refusal("must be true or false.")
    return SWITCHES[node.lower()]


def _read_texts(node: Any) -> list[str]:
    if isinstance(node, list):
        return _read_list(read_text, node)
    return [text.strip() for text in read_text(node).split("|")]


def _read_count(node: Any) -> int:
    if not isinstance(node, str) or not re.fullmatch(r"[0-9]{1,9}(?:\.0+)?", node.strip()):
        raise refusal("must be a whole number from 0 up, such as 20.")
    return int(node.partition(".")[0])


def _read_number(node: Any) -> Fingerprinted:
    if isinstance(node, str) and len(node) < 16 and node.isascii() and node.isdigit() and node[0] != "0":
        return Fingerprinted(int(node), float(node))
    if isinstance(node, str) and _SHORT_DECIMAL.fullmatch(node) and float(node):
        return Fingerprinted(Decimal(node.rstrip("0")), float(node))
    if isinstance(node, str) and re.search(r"\d,\d", node):
        raise refusal("has a comma, which may mark decimals or thousands. Write it like 1250 or 1.25.")
    if not isinstance(node, str) or not _NUMBER.fullmatch(node.strip()):
        raise refusal("must be a decimal number, such as 1250, -0.5 or 6.02e23. Leave out commas and units.")
    value = _decimal(node.strip())
    hashed = yaml_1_1(node) if node.lstrip("+-").startswith("0") else value
    return Fingerprinted(_shortest(value), float(value if isinstance(hashed, str) else Decimal(hashed)))


def _shortest(value: Decimal) -> Decimal:
    """One spelling for 1000, 1000.0 and 1e3, since equal questions must have equal text."""
    value = EXACT.normalize(value)
    return EXACT.quantize(value, Decimal(1)) if 0 < int(value.as_tuple().exponent) < 100 else value


def _decimal(text: str) -> Decimal:
    value = to_decimal(text)
    if len(text) > MAX_DIGITS or abs(value.adjusted()) > MAX_DIGITS:
        raise refusal(f"holds a number past the limit of {MAX_DIGITS:,} digits. If it is text, put it in quotes.")
    return value


def json_value(node: Any, switches: frozenset[str] | set[str] = frozenset()) -> Any:
    """Under a key in `switches`, which can hold no text, `yes` and `no` are booleans."""
    if isinstance(node, dict):
        return {
            str(key): SWITCHES[value.lower()]
            if key in switches and type(value) is Plain and value.lower() in ("yes", "no", "on", "off")
            else (value if type(value) is str else json_value(value, switches))
            for key, value in node.items()
        }
    if isinstance(node, list):
        return [json_value(item, switches) for item in node]
    if type(node) is not Plain:
        return node
    if node in _NULLS:
        return None
    if _NUMBER.fullmatch(node) and not _LEADING_ZERO.match(node):
        return _decimal(node)
    return _BOOLEANS.get(node, str(node))


def _read_json(node: Any) -> Fingerprinted:
    return Fingerprinted(json_value(node), yaml_1_1(node))


def _read_object(node: Any) -> Fingerprinted:
    if not isinstance(node, dict):
        raise refusal("must be a mapping. Write {} for an empty one.")
    return _read_json(node)


def _read_schema(node: Any) -> Fingerprinted:
    from suites.graders.values.schemas import schema_fault  # jsonschema is slow to import

    if not isinstance(node, dict):
        raise refusal("must be a JSON Schema written as a mapping, such as {type: object}.")
    schema = json_value(node, _SCHEMA_SWITCHES)
    text = to_json(schema)
    if "\\b" in text and _has_backspace_pattern(schema):
        raise refusal(f"has a `pattern` that {BACKSPACE}")
    if fault := schema_fault(text):
        raise refusal(fault)
    return Fingerprinted(schema, yaml_1_1(node))


def _has_backspace_pattern(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return isinstance(schema, list) and any(map(_has_backspace_pattern, schema))
    pattern = schema.get("pattern")
    return (isinstance(pattern, str) and "\b" in pattern) or any(map(_has_backspace_pattern, schema.values()))


def _read_list(read: Reader, node: Any) -> list[Any]:
    if not isinstance(node, list):
        raise refusal("must be a list. Put its items in [brackets], or each on a line after `- `.")
    if type(node) is SplitNumbers and read is read_text:
        raise refusal(f"is ambiguous: {SPLIT_NUMBER}")
    items: list[Any] = []
    problems: list[Problem] = []
    for item in node:
        try:
            items.append(read(item))
        except Invalid as invalid:
            problems += invalid.problems
    if problems:
        raise Invalid(*problems)
    return items


class Record:
    """Reads a mapping by the fields of a Struct. The result has its keys in the order of those fields."""

    def __init__(self, struct: type[msgspec.Struct]) -> None:
        config, hints = struct.__struct_config__, get_type_hints(struct, include_extras=True)
        fields = msgspec.structs.fields(struct)
        self.kinds: dict[str, Any] = {config.tag_field: Literal[config.tag]} if config.tag_field else {}
        self.kinds |= {field.name: hints[field.name] for field in fields}
        self.readers = {key: reader(kind) for key, kind in self.kinds.items()}
        self.keys = frozenset(self.kinds)
        self.defaults = {
            field.name: Fingerprinted(field.default, float(field.default)) if field.type is Decimal else field.default
            for field in fields
            if not field.required
        }
        self.required = [key for key in self.kinds if key not in self.defaults]
        self._required = set(self.required)
        self._blank = {key: self.defaults.get(key) for key in self.kinds}
        # Left out unless they are written, so that a new field changes no question's text or fingerprint.
        self._omitted = tuple(self.defaults) if config.omit_defaults else ()

    def read(self, node: Any) -> dict[str, Any]:
        problems: list[Problem] = []
        fields = self.read_sound_fields(node, problems)
        if problems:
            raise Invalid(*problems)
        for key in self._omitted:
            if key not in node:
                del fields[key]
        return fields

    def read_sound_fields(self, node: Any, problems: list[Problem]) -> dict[str, Any]:
        """Adds to `problems` instead of raising, and leaves each faulty field at its default or None."""
        fields = self._blank.copy()
        if not isinstance(node, dict):
            problems.append(Problem(f"must be a mapping with the keys {', '.join(self.readers)}."))
            return fields
        readers = self.readers
        for key, value in node.items():
            if (read := readers.get(key)) is None:
                problems.append(Problem(unknown_key(key, value, self.readers), line_of(node, key)))
                continue
            try:
                if type(value) is Invalid:
                    raise value
                fields[key] = read(value)
            except Invalid as invalid:
                problems += within(node, key, invalid.problems)
        if self._required and not node.keys() >= self._required:
            meant = {meant_key(key, self.readers) for key in node if key not in self.readers}
            missing = (key for key in self.required if key not in node and key not in meant)
            problems += [Problem("is missing. Add it.", line_of(node), (key,)) for key in missing]
        return fields


def unknown_key(key: str, value: Any, known: Collection[str]) -> str:
    if key in ("returns", "results") and "parameters" in known:
        return f"has `{key}`, which belongs beside `function`. Move it out one level."
    # After an unquoted comma in {braces}, the rest of a prompt becomes a key, most often one with no value.
    fragment = type(key) is BracedKey or (type(value) is Plain and not value)
    named = f", `{key}`" if not fragment and _WORD.fullmatch(key) else ""
    if meant := meant_key(key, known):
        return f"has an unknown key{named}. Did you mean `{meant}`?"
    braces = "; inside {braces}, quote text with a comma" if fragment else ""
    return f"has an unknown key{named}. Use only {', '.join(known)}{braces}."


_READERS: dict[Any, Reader] = {
    str: read_text,
    Texts: _read_texts,
    bool: _read_switch,
    int: _read_count,
    Letter: _read_letter,
    Decimal: _read_number,
    JsonValue: _read_json,
    JsonObject: _read_object,
    Schema: _read_schema,
}
