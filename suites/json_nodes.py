"""Reads JSON Lines into the nodes that the same JSON gives as YAML, holding one line at a time."""

import io
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from suites.encodings import NOT_UNICODE, unicode_encoding
from suites.graders.json_values import MAX_DEPTH
from suites.nodes import JSON_NULL, TOO_DEEP, Document, Invalid, Mapping, Plain, refusal

MAX_LINE_CHARACTERS = 16_000_000

_HEADER_KEYS = {"schema_version", "name", "description", "defaults"}
_CONSTANTS = {True: Plain("true"), False: Plain("false"), None: JSON_NULL}
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_jsonl(file: io.BufferedReader) -> Document:
    """The first line is the header if it has a header's keys and asks nothing."""
    text = io.TextIOWrapper(file, unicode_encoding(file.peek(2)), errors="surrogateescape")
    lines = _lines(text)
    for node, line in lines:
        if isinstance(node, dict) and node.keys() & _HEADER_KEYS and not node.keys() & {"prompt", "messages"}:
            return Document(Mapping.on_line(node, line), lines)
        return Document({}, itertools.chain([(node, line)], lines))
    return Document({}, lines)


def _lines(text: io.TextIOWrapper) -> Iterator[tuple[Any, int]]:
    """A line that is not JSON comes as the Invalid that says why, so the caller can stop after too many."""
    number = 0
    with text:
        try:
            while line := text.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    advice = f"this line is past the limit of {MAX_LINE_CHARACTERS:,} characters."
                    raise refusal(f"{advice} Put one question on each line.", number)
                if not line.isascii() and _SURROGATE.search(line):
                    raise refusal(NOT_UNICODE, number)
                if number == 1 and line.strip() == "[":
                    raise refusal("this is one JSON list. Put each question on one line, without [ ] or commas.", 1)
                # Files joined end to end keep their byte order marks.
                if line := line.strip().lstrip("\ufeff"):
                    try:
                        yield read_json_node(line), number
                    except Invalid as invalid:
                        yield invalid, number
        except UnicodeError:
            raise refusal(NOT_UNICODE) from None


def read_json_node(text: str) -> Any:
    """`text` is one value, with no space around it."""
    try:
        node, end = _decoder.raw_decode(text)
        if end < len(text):
            raise json.JSONDecodeError("Extra data", text, end)
    except json.JSONDecodeError as error:
        # These descriptions are fixed phrases, with nothing of the source in them.
        fault = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise refusal(f"is not valid JSON ({fault}). Write one whole value, with text in double quotes.") from None
    except RecursionError:
        raise refusal(f"cannot be read: {TOO_DEEP}") from None
    # Most lines have nothing for the walk to do.
    constants = "true" in text or "false" in text or "null" in text
    if constants or "\\u" in text or text.count("[") + text.count("{") > MAX_DEPTH:
        return _walk(node, MAX_DEPTH)
    return node


def _walk(node: Any, levels: int) -> Any:
    if isinstance(node, str):
        if not node.isascii() and _SURROGATE.search(node):
            raise refusal("has an escape that is half of a surrogate pair. Type the character itself.")
        return node
    if not isinstance(node, dict | list):
        return _CONSTANTS[node]
    if not levels:
        raise refusal(f"cannot be read: {TOO_DEEP}")
    if isinstance(node, list):
        return [_walk(item, levels - 1) for item in node]
    return {_walk(key, levels): _walk(item, levels - 1) for key, item in node.items()}


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise refusal("repeats a key. Remove either.")
    return mapping


def _refuse_constant(name: str) -> NoReturn:
    raise refusal("is not valid JSON, which has no NaN or Infinity. Leave the value out, or put it in quotes.")


_decoder = json.JSONDecoder(
    object_pairs_hook=_mapping, parse_int=Plain, parse_float=Plain, parse_constant=_refuse_constant
)
