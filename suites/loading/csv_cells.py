"""Turns the cells of one row into the node of a short-form question."""

import ast
import copy
import functools
import re
import warnings
from decimal import Decimal
from typing import Any, get_origin

from suites.graders import GRADERS
from suites.graders.base import JsonValue, Schema, Texts
from suites.graders.tool_calls import ANY_CALL, ExpectedCalls
from suites.parsing.amounts import AMBIGUOUS, readings
from suites.parsing.json_nodes import read_json_node
from suites.parsing.nodes import Invalid, refusal
from suites.schema.fields import record
from suites.schema.grader_options import OPTIONS, answer_option
from suites.tables.cells import folded

FIELDS = {"id", "category", "tags", "cluster", "system", "prompt", "messages", "tools", "tool_choice"}
FIELDS |= {"images", "grader", "expected", "follow_ups", "max_turns"}

_AS_TYPED = frozenset(("id", "category", "cluster", "system", "prompt", "metadata"))
_NOT_SPELT = _AS_TYPED | {"grader"}
_OTHER_OPTIONS = frozenset(OPTIONS) - FIELDS
_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+")
# No point before three digits, which may mark thousands.
_CLEAR_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?")
_ITEM = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|-?\d++(?:\.\d++)?""")
# As Python prints a list, or NumPy, which leaves out the commas.
_PRINTED_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})(?:\s*+,\s*+|\s++|(?=\])))*+\]")


@functools.lru_cache(maxsize=256)
def _grader(cell: str) -> tuple[str, dict[str, Any]]:
    kind = folded(cell)
    return kind, record(GRADERS[kind]).kinds if kind in GRADERS else {}


@functools.lru_cache(maxsize=256)
def _to_spell(grader: str, names: tuple[str, ...]) -> tuple[str, list[tuple[str, str, Any]], list[str]]:
    """The grader's type, the fields that are more than text with their options and types, and its other options."""
    kind, kinds = _grader(grader)
    options = {name: answer_option(kind) if name == "expected" and kinds else name for name in names}
    spelt = [(name, option, kinds.get(option)) for name, option in options.items() if name not in _NOT_SPELT]
    return kind, [each for each in spelt if each[2] is not str], [name for name in names if name in _OTHER_OPTIONS]


class Cells:
    """One serves a file, since how a number is read depends on the file's others."""

    def __init__(self, separator: str) -> None:
        # Spreadsheets separate cells with semicolons where the comma marks decimals, and the point thousands.
        self._decimal_comma = separator == ";"
        self._took_point_for_decimals = False

    def question(self, cells: dict[str, str]) -> dict[str, Any]:
        """A cell that cannot be read becomes an Invalid, which is reported with the question's other problems."""
        kind, kinds = _grader(cells.pop("grader", ""))
        grader: dict[str, Any] = {"type": kind} if kind else {}
        question: dict[str, Any] = {"grader": grader}
        for name, cell in cells.items():
            option = answer_option(kind) if name == "expected" and kinds else name
            try:
                value = cell if name in _AS_TYPED else self._value(option, kinds.get(option), cell)
            except Invalid as invalid:
                value = invalid
            (question if name in FIELDS else grader)[name] = value
        if not grader:
            del question["grader"]
        elif kinds and len(grader) == 1:
            question["grader"] = kind
        return question

    def typed(self, node: dict[str, Any], default_type: str, *, is_text: bool) -> dict[str, Any]:
        """The question that a template made, with the lists, JSON and amounts that its cells spell out.

        Unless the table `is_text`, it has lists and numbers of its own, and its text is only text.
        """
        if isinstance(later := node.get("follow_ups"), list):
            # Copied, since every row may be given the same ones.
            node["follow_ups"] = [
                self.typed(copy.copy(each), default_type, is_text=is_text) if isinstance(each, dict) else each
                for each in later
            ]
        grader = node.get("grader", default_type)
        written = grader.get("type", default_type) if isinstance(grader, dict) else grader
        if not isinstance(written, str):
            written = ""
        kind, spelt, options = _to_spell(written, tuple(node))
        if written is grader and kind != written and kind in GRADERS and "grader" in node:
            grader = node["grader"] = kind
        for name, option, option_kind in spelt:
            if type(cell := node[name]) is str:
                node[name] = self._spelt(option, option_kind, cell, is_text)
        if options:
            own = grader if isinstance(grader, dict) else {"type": kind}
            node["grader"] = {name: node.pop(name) for name in options} | own
        return node

    def _spelt(self, name: str, kind: Any, cell: str, is_text: bool) -> Any:
        if kind is Decimal and (cell.isdigit() or _CLEAR_DECIMAL.fullmatch(cell)):
            return cell
        if not is_text and kind is JsonValue and not cell.lstrip().startswith(("{", "[")):
            return cell
        try:
            return self._value(name, kind, cell.strip())
        except Invalid as invalid:
            return invalid

    def _value(self, name: str, kind: Any, cell: str) -> Any:
        """`kind` is the type of the grader's option, where the cell holds one."""
        if kind is Decimal:
            return self._number(name, cell)
        if name == "images":
            return _items(cell, r"[|\n]", answers=False)
        if name in ("tags", "flags"):
            return _items(cell.upper() if name == "flags" else cell, r"[,;|\n]", answers=False)
        if kind in (tuple[str, ...], Texts):
            return _items(cell, r"[|\n]", answers=True)
        if kind == ExpectedCalls:
            return cell if cell == ANY_CALL else read_json_node(cell)
        if kind in (JsonValue, Schema) or get_origin(kind) is tuple or name in ("messages", "tools"):
            return read_json_node(cell)
        if name == "follow_ups":
            return _follow_ups(cell)
        if name == "tool_choice" and cell.startswith("{"):
            return read_json_node(cell)
        if name == "expected" and kind is None and _COMMA_NUMBER.fullmatch(cell):
            raise refusal("may be text or a number with a comma. Write `exact` or `numeric` in a `grader` column.")
        return cell

    def _number(self, name: str, cell: str) -> str:
        # A tolerance of 5% is not one of 5.
        if cell.isdigit() or (name != "expected" and "%" in cell) or not (found := readings(cell)):
            return cell
        if len(set(found.values())) > 1:
            if self._decimal_comma or cell != found["."]:
                raise refusal(AMBIGUOUS)
            self._took_point_for_decimals = True
        elif "." not in found:
            if self._took_point_for_decimals:
                raise refusal("has a decimal comma, so an earlier number such as 1.234 is ambiguous. Use points only.")
            self._decimal_comma = True
        return found.get(".") or found[","]


def _follow_ups(cell: str) -> Any:
    if cell.startswith("['") and _PRINTED_LIST.fullmatch(cell):
        return _items(cell, "", answers=False)
    if cell.startswith(("[", "{")):
        return read if isinstance(read := read_json_node(cell), list) else [read]
    return [cell] if cell else []


def _items(cell: str, separator: str, *, answers: bool) -> Any:
    if cell.startswith('["'):
        try:
            return read_json_node(cell)
        except Invalid:
            if not _PRINTED_LIST.fullmatch(cell):
                raise
    if _PRINTED_LIST.fullmatch(cell):
        items = _ITEM.findall(cell)
        if not answers or "'" in cell or '"' in cell:
            return [_unquoted(item) if item[0] in "'\"" else item for item in items]
        if len(items) > 1:
            raise refusal('may be one answer or several. Write 1|2 for several, or ["[1, 2]"] for one.')
    return [item for piece in re.split(separator, cell) if (item := piece.strip())]


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1]
    try:
        with warnings.catch_warnings(action="error"):
            text: str = ast.literal_eval(item)
        text.encode()
    except (SyntaxError, ValueError):
        raise refusal("has a backslash that starts no escape. Double it, or separate the items with |.") from None
    return text
