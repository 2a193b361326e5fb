"""A text as a template over a row of data. It is compiled once, and a cell's text is never itself a template."""

import ast
import functools
import json
import keyword
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from suites.parsing.nodes import Invalid, refusal
from suites.tables.cells import EmbeddedImage, cell_text, embedded_images, folded
from suites.templates.expressions import NUMBER, Evaluator, WrittenNumber, exact, parse, split, written

_Cells = Mapping[str, Any]
_TRUTHS = {"true": True, "false": False}
_SURROGATE = re.compile("[\ud800-\udfff]")


class RowTemplate:
    """Raises Invalid, on compiling and for a row. Its advice follows the name of what holds the template."""

    def __init__(self, source: str) -> None:
        # As the template spells them.
        self.columns: list[str] = []
        self._pieces: list[tuple[str, Callable[[_Cells], Any]]] = []
        self._end = ""
        # As `row[name]` does, where the name is worked out.
        self.reads_whole_row = False
        if _SURROGATE.search(source):
            raise refusal("is not valid Unicode. Type it again.")
        for text, expression in split(source):
            if expression is None:
                self._end = text
            else:
                self._pieces.append((text, self._compile(expression)))
        self.is_one_value = len(self._pieces) == 1 and not self._pieces[0][0] and not self._end

    def text(self, row: _Cells) -> str:
        made = ""
        for text, fill in self._pieces:
            value = fill(row)
            made += text + (value if type(value) is str else _shown(value))
        return made + self._end

    def value(self, row: _Cells) -> Any:
        """Where one placeholder is the whole template, a number stays a number and a list a list."""
        return self._pieces[0][1](row) if self.is_one_value else self.text(row)

    def _compile(self, source: str) -> Callable[[_Cells], Any]:
        names = _ColumnNames()
        tree = names.visit(parse(source, None))
        self.columns += [name for name in names.found if name not in self.columns]
        self.reads_whole_row |= any(isinstance(node, ast.Name) and node.id == _WHOLE_ROW for node in ast.walk(tree))
        if isinstance(tree, ast.Name):
            return functools.partial(_filled, tree.id)
        # With `or` or `if`, the author has seen to empty cells.
        guarded = any(isinstance(node, ast.BoolOp | ast.IfExp) for node in ast.walk(tree))
        values = _Values(_maybe_empty if guarded else _filled)
        evaluator = Evaluator(values)

        def evaluate(row: _Cells) -> Any:
            values.row = row
            return _result(evaluator.value(tree))

        return evaluate


@functools.lru_cache(maxsize=256)
def row_template(source: str) -> RowTemplate:
    return RowTemplate(source)


def column_named(name: str, columns: Iterable[str]) -> str | None:
    """The column of that very name, or else the only one that differs in letter case, spaces or hyphens."""
    return _column_named(name, tuple(columns))


@functools.lru_cache(maxsize=1024)
def _column_named(name: str, columns: tuple[str, ...]) -> str | None:
    alike = [name] if name in columns else [column for column in columns if folded(column) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def placeholder(column: str) -> str:
    name = "_".join(column.replace("-", " ").split())
    plain = name.isidentifier() and not keyword.iskeyword(name) and name not in ("true", "false")
    return f"{{{{ {name if plain else f'row[{json.dumps(column, ensure_ascii=False)}]'} }}}}"


def check_braces(source: str, columns: Iterable[str]) -> None:
    """A column's bare name, or its name in single braces, would be the same text in every row."""
    if "{{" not in source and (column := column_named(source.strip("{} "), columns)):
        constant = f"{{{{ {source!r} }}}}"
        raise refusal(
            f"names a column without double braces. Write {placeholder(column)}, or {constant} for that text."
        )


def _maybe_empty(name: str, row: _Cells) -> Any:
    return row[name] if name in row else row.get(_column_named(name, tuple(row)) or name)


def _filled(name: str, row: _Cells) -> Any:
    value = row[name] if name in row else _maybe_empty(name, row)
    if value is None or (type(value) is str and (not value or value.isspace())):
        lack = "is empty in this row" if column_named(name, row) else "this row does not have"
        raise refusal(f"uses the column `{name}`, which {lack}. Fill it in, or allow that by adding `or ''`.")
    return value


class _ColumnNames(ast.NodeTransformer):
    """Makes `row['Ticket text']` a name like any other."""

    def __init__(self) -> None:
        self.found: dict[str, None] = {}

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self.found[node.id] = None
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        node.args = [self.visit(argument) for argument in node.args]
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if not isinstance(node.value, ast.Name) or node.value.id != "row":
            return self.generic_visit(node)
        if isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str):
            return self.visit_Name(ast.Name(node.slice.value))
        node.slice = self.visit(node.slice)
        return ast.Subscript(ast.Name(_WHOLE_ROW), node.slice)


_WHOLE_ROW = "\0row"


class _Values(dict[str, Any]):
    def __init__(self, read: Callable[[str, _Cells], Any]) -> None:
        self._read = read
        self.row: _Cells = {}

    def __missing__(self, name: str) -> Any:
        return _operand(dict(self.row) if name == _WHOLE_ROW else self._read(name, self.row))


class _NumberCell(WrittenNumber):
    """CSV cannot tell 1 from '1', so a cell equals both, in every format."""

    def __hash__(self) -> int:  # type: ignore[override]
        return super().__hash__()

    def __eq__(self, other: object) -> bool:
        return self.text == other if isinstance(other, str) else super().__eq__(other)


class _TruthCell(str):
    """Nor can it tell false from 'false'."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __bool__(self) -> bool:
        return _TRUTHS[self.lower()]

    def __eq__(self, other: object) -> bool:
        return bool(self) == (_TRUTHS.get(other.lower()) if isinstance(other, str) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def _operand(value: Any) -> Any:
    if isinstance(value, list):
        return [_operand(item) for item in value]
    if isinstance(value, dict):
        return {key: _operand(item) for key, item in value.items()}
    text = cell_text(value)
    if len(text) < 100 and NUMBER.fullmatch(text):
        try:
            number = _NumberCell(exact(text))
        except Invalid:
            return text
        number.text = text
        return number
    return _TruthCell(text) if len(text) < 6 and text.lower() in _TRUTHS else text


def _result(value: Any) -> Any:
    if isinstance(value, list):
        return [_result(item) for item in value]
    if isinstance(value, dict):
        return {key: _result(item) for key, item in value.items()}
    if isinstance(value, Fraction):
        text = written(value)
        return number if cell_text(number := Decimal(text)) == text else text
    if isinstance(value, str) and _SURROGATE.search(value):
        raise refusal("has an escape that is half of a surrogate pair. Type the character itself.")
    return str(value) if isinstance(value, str) and type(value) is not EmbeddedImage else value


def _shown(value: Any) -> str:
    if isinstance(value, str | list | dict) and embedded_images(value):
        raise refusal("takes an image or other bytes for text. Give an image's column as the field `images`.")
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return ", ".join(map(cell_text, value))
    return cell_text(value)
