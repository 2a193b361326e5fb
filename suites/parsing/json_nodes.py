"""Reads JSON Lines into the nodes that the same JSON gives as YAML, holding one line at a time."""

import io
import itertools
import json
import re
from collections.abc import Iterator
from typing import IO, Any, NoReturn

from protocol.questions import MAX_DEPTH
from suites.parsing.encodings import undecodable
from suites.parsing.nodes import (
    JSON_NULL,
    MAX_ITEMS,
    NOT_FINITE,
    TOO_DEEP,
    Document,
    Invalid,
    Mapping,
    Plain,
    asks,
    refusal,
)

MAX_LINE_CHARACTERS = 16_000_000

_HEADER_KEYS = {"schema_version", "name", "description", "defaults"}
_CONSTANTS = {True: Plain("true"), False: Plain("false"), None: JSON_NULL}
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_jsonl(file: IO[bytes], encoding: str) -> Document:
    """The first line is the header if it has a header's keys and asks nothing."""
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
    lines = json_lines(text)
    for node, line in lines:
        if isinstance(node, dict) and node.keys() & _HEADER_KEYS and not asks(node):
            return Document(Mapping.on_line(node, line), lines, is_table=True)
        return Document({}, itertools.chain([(node, line)], lines), is_table=True)
    return Document({}, lines)


def json_lines(text: io.TextIOWrapper, *, is_data: bool = False) -> Iterator[tuple[Any, int]]:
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
                    raise undecodable(text.encoding, number)
                # Files joined end to end keep their byte order marks.
                if line := line.strip().lstrip("\ufeff"):
                    try:
                        yield read_json_node(line, is_data=is_data), number
                    except Invalid as invalid:
                        yield invalid, number
        except UnicodeError:
            raise undecodable(text.encoding, None) from None


def read_json_node(text: str, *, is_data: bool = False) -> Any:
    """`text` is one value, with no space around it. Data may hold NaN and Infinity, which Python writes."""
    if len(text) > MAX_ITEMS and text.count(",") > MAX_ITEMS and _STRING.sub("", text).count(",") > MAX_ITEMS:
        raise refusal(f"is past the limit of {MAX_ITEMS:,} items in lists and mappings. Split it, or write it as text.")
    try:
        node, end = (_data_decoder if is_data else _decoder).raw_decode(text)
        if end < len(text):
            raise json.JSONDecodeError("Extra data", text, end)
    except json.JSONDecodeError as error:
        # These descriptions are fixed phrases, with nothing of the source in them.
        fault = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise refusal(f"is not valid JSON ({fault}). Write one whole value, with text in double quotes.") from None
    except RecursionError:
        raise refusal(f"cannot be read: {TOO_DEEP}") from None
    # Most lines have nothing for the walk to do, but a long one is walked sooner than it is searched.
    if len(text) > 2 * MAX_DEPTH or "true" in text or "false" in text or "null" in text or "\\u" in text:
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
    # Most of it is ASCII text, which is spared a call.
    for key, item in node.items():
        if not key.isascii():
            _walk(key, levels)
        if type(item) is not str or not item.isascii():
            node[key] = _walk(item, levels - 1)
    return node


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise refusal("repeats a key. Remove either.")
    return mapping


def _refuse_constant(name: str) -> NoReturn:
    raise refusal(NOT_FINITE)


_decoder = json.JSONDecoder(
    object_pairs_hook=_mapping, parse_int=Plain, parse_float=Plain, parse_constant=_refuse_constant
)
_data_decoder = json.JSONDecoder(object_pairs_hook=_mapping, parse_int=Plain, parse_float=Plain, parse_constant=Plain)
