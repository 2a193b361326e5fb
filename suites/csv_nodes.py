"""Reads a spreadsheet's CSV or TSV into the nodes of short-form questions. No filled cell is dropped unannounced."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, get_origin

from suites.encodings import decode_text
from suites.fields import did_you_mean, record
from suites.grader_options import OPTIONS, answer_option
from suites.graders import GRADERS
from suites.graders.base import JsonValue, Schema
from suites.json_nodes import read_json_node
from suites.nodes import Document, Invalid, Problem, refusal

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)

_FIELDS = ("id", "category", "tags", "system", "prompt", "messages", "tools", "tool_choice", "grader", "expected")
_COLUMNS = {name: name for name in (*_FIELDS, *OPTIONS, "notes")}
_COLUMNS |= {"question": "prompt", "answer": "expected", "expected_answer": "expected", "type": "grader"}
_COLUMNS |= {"grader_type": "grader", "system_prompt": "system", "tag": "tags"}
_COLUMNS |= dict.fromkeys(("note", "comment", "comments"), "notes")

_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

_Rows = Iterator[tuple[list[str], int]]


def read_csv(data: bytes, problems: list[Problem]) -> Document:
    text = decode_text(data)
    if text is None or "\0" in text:
        raise refusal(
            "this is not text, or its encoding cannot be told for sure. In the spreadsheet, save it as CSV UTF-8."
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    declared = _SEPARATOR_LINE.match(text)
    separators = declared[1] if declared else _SEPARATORS
    # The earliest, since under a wrong separator the words of a prompt could pass for a header.
    found = [(line, separator) for separator in separators if (line := _header_line(_rows(text, separator)))]
    if not found:
        advice = f"none of the first {_HEADER_WITHIN_ROWS} rows names the columns."
        raise refusal(f"{advice} Add a header row with `prompt` and `expected`.")
    line, separator = min(found)
    rows = itertools.dropwhile(lambda row: row[1] < line, _rows(text, separator))
    columns = _columns(*next(rows), problems)
    return Document({}, _questions(rows, columns, decimal_comma=separator == ";"))


def _rows(text: str, separator: str) -> _Rows:
    """The rows that hold anything, each with the line on which it starts."""
    line = 1
    try:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield cells, line
            line = reader.line_num + 1
    except (csv.Error, ValueError):
        advice = 'a quoted cell does not end at a separator. Close its quotes, and double each " inside it.'
        raise refusal(advice, line) from None


def _column(heading: str) -> str | None:
    return _COLUMNS.get(_word(heading))


def _word(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").split())


def _header_line(rows: _Rows) -> int | None:
    # Under the wrong separator, good quoting looks bad.
    with contextlib.suppress(Invalid):
        for cells, line in itertools.islice(rows, _HEADER_WITHIN_ROWS):
            if len(set(map(_column, cells)) - {None}) > 1:
                return line
    return None


def _columns(headings: list[str], line: int, problems: list[Problem]) -> dict[int, str]:
    columns: dict[int, str] = {}
    for place, heading in enumerate(headings):
        name = _column(heading)
        if heading and name is None:
            hint = did_you_mean(heading, _COLUMNS) or f" Use {', '.join(_FIELDS)}, or a grader's option."
            advice = f"column {place + 1} has an unknown heading.{hint} A column headed `notes` is not read."
            problems.append(Problem(advice, line))
        elif name and name != "notes" and name in columns.values():
            problems.append(Problem(f"column {place + 1} is a second `{name}` column. Remove either.", line))
        if heading:
            columns[place] = name or "notes"
    return columns


def _questions(rows: _Rows, columns: dict[int, str], *, decimal_comma: bool) -> Iterator[tuple[Any, int]]:
    for cells, line in rows:
        filled = {place: cell for place, cell in enumerate(cells) if cell}
        named = {columns[place]: cell for place, cell in filled.items() if columns.get(place, "notes") != "notes"}
        if stray := filled.keys() - columns.keys():
            advice = f"has a value in column {min(stray) + 1}, which has no heading."
            yield refusal(f"{advice} Head the column, or put quotes around a cell that holds the separator."), line
        elif len(named) > 1 and all(_column(cell) == name for name, cell in named.items()):
            # Sheets joined end to end repeat their header.
            continue
        elif named:
            yield _question(named, decimal_comma), line


def _question(cells: dict[str, str], decimal_comma: bool) -> dict[str, Any]:
    """A cell that cannot be read becomes an Invalid, which is reported with the question's other problems."""
    kind = _word(cells.pop("grader", ""))
    kinds = record(GRADERS[kind]).kinds if kind in GRADERS else {}
    grader: dict[str, Any] = {"type": kind} if kind else {}
    question: dict[str, Any] = {"grader": grader}
    for name, cell in cells.items():
        option = answer_option(kind) if name == "expected" and kinds else name
        try:
            value = _value(option, kinds.get(option), cell, decimal_comma)
        except Invalid as invalid:
            value = invalid
        (question if name in _FIELDS else grader)[name] = value
    return question


def _value(name: str, kind: Any, cell: str, decimal_comma: bool) -> Any:
    """`kind` is the type of the grader's option, where the cell holds one."""
    if name == "id":
        return cell.lower()
    if name in ("tags", "flags"):
        return _items(cell.upper() if name == "flags" else cell, r"[,;|\n]")
    if kind == tuple[str, ...]:
        return _items(cell, r"[|\n]")
    if kind in (JsonValue, Schema) or get_origin(kind) is tuple or name in ("messages", "tools"):
        return read_json_node(cell)
    if name == "tool_choice" and cell.startswith("{"):
        return read_json_node(cell)
    if kind is Decimal:
        return _number(cell, decimal_comma)
    if name == "expected" and kind is None and _COMMA_NUMBER.fullmatch(cell):
        raise refusal("may be text or a number with a comma. Write `exact` or `numeric` in a `grader` column.")
    return cell


def _items(cell: str, separator: str) -> Any:
    if cell.startswith('["'):
        return read_json_node(cell)
    return [item for piece in re.split(separator, cell) if (item := piece.strip())]


def _number(cell: str, decimal_comma: bool) -> str:
    """Spreadsheets separate cells with semicolons where the comma marks decimals, and the point thousands."""
    if not decimal_comma:
        return cell
    if _THOUSANDS_OR_DECIMALS.fullmatch(cell):
        advice = "is ambiguous: in a file with semicolons, its point or comma may mark decimals or thousands."
        raise refusal(f"{advice} Remove the mark (1234), or add a zero after the decimals (1.2340).")
    return cell.replace(",", ".") if _COMMA_NUMBER.fullmatch(cell) else cell
