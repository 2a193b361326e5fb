"""Makes a question of each row of any table, by a template that is compiled once."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from suites.loading.columns import ASKING, asks_by_itself, no_such_column, without_template
from suites.loading.csv_cells import Cells
from suites.loading.csv_nodes import our_column
from suites.parsing.nodes import DerivedId, Invalid, MetadataText, Problem, RowsRead, line_of
from suites.schema.fields import to_json, unknown_key
from suites.schema.grader_options import COMMON_HEADINGS, DEFAULT_TYPE, OPTIONS
from suites.schema.questions import KEYS, with_our_keys
from suites.tables.cells import Row, cell_json, node_of, text_of_image
from suites.tables.grids import is_totals
from suites.tables.reading import Table
from suites.tables.records import Rows
from suites.templates.rows import RowTemplate, check_braces, column_named, row_template

_Fill = Callable[[Row], Any]

TEXT_FIELDS = ("id", "category", "cluster", "prompt", "system")
# The columns that keep their meaning in a table that was made for something else.
_ALWAYS_OURS = ("id", "expected")
_CONVERSATION = ("messages", "tools", "tool_choice", "follow_ups", "max_turns")
_SENT = ("prompt", "system", *_CONVERSATION)
_in_order = msgspec.json.Encoder(order="sorted", enc_hook=text_of_image)


class RowQuestion:
    """The fields of a question as templates. Raises Invalid with every problem that shows before a row is read.

    `written` is a suite's `question`, and `given` holds what options set, which beats it.
    """

    def __init__(self, written: dict[str, Any], given: dict[str, Any], file: str) -> None:
        self._file = file
        self.rows = RowsRead()
        self._reads_whole_row = False
        self._problems: list[Problem] = []
        # By field, the columns that its templates read, and its text if it has no placeholder.
        self._reads: dict[str, list[str]] = {}
        self._constants: dict[str, str] = {}
        written = with_our_keys(written, is_row=False)
        self._fills: dict[str, _Fill] = {}
        self._options: dict[str, _Fill] = {}
        for key, node in (written | given).items():
            line = None if key in given else line_of(written, key)
            if key in KEYS and key != "metadata":
                self._fills[key] = self._compile(node, key, line)
            elif key in OPTIONS and key in given:
                self._options[key] = self._compile(node, key, line)
            else:
                self._problems.append(
                    Problem(unknown_key(key, node, KEYS - {"metadata"}), line, ("question",), file=file)
                )
        if self._problems:
            raise Invalid(*self._problems)

    @property
    def columns(self) -> list[str]:
        return [column for columns in self._reads.values() for column in columns]

    @property
    def asks(self) -> bool:
        return not ASKING.isdisjoint(self._fills)

    def ask(self, prompt: str, columns: list[str]) -> None:
        """Takes the first --prompt as the question, unless it only words one that the table or the suite has."""
        if self.asks:
            return
        fill = self._compile(prompt, "prompt", None)
        if self._problems:
            raise Invalid(*self._problems)
        read = row_template(prompt).columns
        if asks_by_itself(columns) and ("prompt" in read or not read):
            self._reads.pop("prompt", None)
        else:
            self._fills["prompt"] = fill

    def _compile(self, node: Any, key: str, line: int | None) -> _Fill:
        if "{{" not in to_json(node):
            # `label` is a grader as well as a likely heading.
            if isinstance(node, str) and key != "grader":
                self._constants[key] = node
            return lambda _: node
        if isinstance(node, dict):
            fills = {name: self._compile(item, key, line_of(node, name) or line) for name, item in node.items()}
            return lambda row: {name: fill(row) for name, fill in fills.items()}
        if isinstance(node, list):
            items = [self._compile(item, key, line) for item in node]
            return lambda row: type(node)(fill(row) for fill in items)
        try:
            template = RowTemplate(node)
        except Invalid as invalid:
            self._problems += [each._replace(line=line, path=(key,), file=self._file) for each in invalid.problems]
            return lambda _: node
        self._reads.setdefault(key, []).extend(template.columns)
        self._reads_whole_row |= template.reads_whole_row
        if key in TEXT_FIELDS or not template.is_one_value:
            return template.text
        return lambda row: value if type(value := template.value(row)) is str else node_of(value)

    def nodes(self, table: Table, default_grader: dict[str, Any], name: str) -> Iterator[tuple[Any, int]]:
        """`name` is what the table is called on a command line."""
        self._check_names(table.columns)
        if not self.asks and not asks_by_itself(table.columns):
            raise without_template(table.columns, name)
        # Whoever says which columns to ask or to expect has a table that was made for something else.
        own_question = not self.asks and not self._reads.get("expected")
        own = self._own_columns(table.columns, own_question)
        if not {"expected", "grader"} & {*self._fills, *own.values()} and not self._options and not default_grader:
            raise without_template(table.columns, name, "it is not known which column holds the expected answer")
        if self.asks and not self._reads_whole_row:
            sent = {column_named(each, table.columns) for key in _SENT for each in self._reads.get(key, ())}
            self.rows.asked_columns = tuple(column for column in table.columns if column in sent)
        return self._filled(table, own, default_grader.get("type", DEFAULT_TYPE), own_question)

    def _check_names(self, columns: list[str]) -> None:
        used = {column: key for key, read in self._reads.items() for column in read}
        missing = [(column, key) for column, key in used.items() if not column_named(column, columns)]
        problems = [Problem(no_such_column(column, columns), None, (key,)) for column, key in missing]
        for key, text in self._constants.items():
            try:
                check_braces(text, columns)
            except Invalid as invalid:
                problems += [each._replace(path=(key,)) for each in invalid.problems]
        if problems:
            raise Invalid(*problems)

    def _own_columns(self, columns: list[str], own_question: bool) -> dict[str, str]:
        """The columns that are headed as a field that no template gives, each with that field."""
        own: dict[str, str] = {}
        kept: tuple[str, ...] = _ALWAYS_OURS
        if not self.asks:
            kept += ("prompt",) if "prompt" in map(our_column, columns) else _CONVERSATION
            kept += ("images",)
        for column in columns:
            key = our_column(column)
            if not key or key in (*self._fills, *self._options, *own.values()) or column.lower() == "type":
                continue
            if key in kept or (own_question and (key in KEYS or key in OPTIONS)):
                own[column] = key
        return own

    def _above_totals(self, rows: Rows) -> Rows:
        if not (last := next(rows, None)):
            return
        for following in rows:
            yield last
            last = following
        if isinstance(last[0], dict) and is_totals(last[0]):
            self.rows.totals_row = last[1]
        else:
            yield last

    def _filled(
        self, table: Table, own: dict[str, str], default_type: str, own_question: bool
    ) -> Iterator[tuple[Any, int]]:
        cells = Cells(table.grid.separator if table.grid else "")
        fills = [*self._fills.items(), *self._options.items()]
        common = [column for column in table.columns if own_question and column.lower() in COMMON_HEADINGS]
        for row, line in self._above_totals(table.rows) if table.grid else table.rows:
            if isinstance(row, Invalid):
                yield row, line
                continue
            node: dict[str, Any] = {}
            for column, key in own.items():
                if (value := row.get(column)) is not None and value != "":
                    node[key] = value if type(value) is str else node_of(value)
            for column in common:
                value = row.get(column)
                if value not in (None, "") and str(node.get("grader")).lower() in OPTIONS[column.lower()]:
                    node[column.lower()] = value if type(value) is str else node_of(value)
            for key, fill in fills:
                try:
                    node[key] = fill(row)
                except Invalid as invalid:
                    node[key] = invalid
            # A row is the same one whatever the prompt makes of it.
            if not own_question and "id" not in node:
                node["id"] = DerivedId(f"q-{hashlib.sha256(_in_order.encode(row)).hexdigest()[:16]}")
            inner = row.get("metadata") if own_question else None
            node["metadata"] = MetadataText(cell_json(inner | row if isinstance(inner, dict) else row))
            yield cells.typed(node, default_type, is_text=bool(table.grid)), line
