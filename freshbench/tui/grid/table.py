"""The grid itself. Its cursor is on a cell, and targets that do not fit come into view with it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType

from freshbench.analysis.grid import Cell, Grid, GridRow
from freshbench.base.wording import printable
from freshbench.tui.cases.texts import last_prompt_text
from freshbench.tui.virtual_table import GAP, Column, StoredTable, aligned, remaining
from freshbench.views.terminal import plain

_MARKS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "bold red"),
    "mixed": ("±", "yellow"),
    "unresolved": ("?", "yellow"),
    "unasked": ("·", "dim"),
}
SUSPECT = "!"
LEGEND = f"✓ pass ✗ fail ? unresolved · unasked {SUSPECT} suspect"
_NARROWEST_TARGET, _WIDEST_TARGET = 7, 30
_NARROWEST_QUESTION, _ROOMY_QUESTION = 18, 40
_NARROWEST_CATEGORY, _WIDEST_CATEGORY = 8, 24
_SHORTEST_PROMPT, _LONGEST_PROMPT = 10, 300

# A row's number in each run.
_Questions = tuple[int | None, ...]


def _prompts(grid: Grid, rows: Sequence[GridRow]) -> dict[_Questions, str]:
    found = {}
    for row in rows:
        log, number = next((log, one) for log, one in zip(grid.logs, row.questions, strict=True) if one is not None)
        found[tuple(row.questions)] = " ".join(last_prompt_text(log.question(number))[:_LONGEST_PROMPT].split())
    return found


def _mark(cell: Cell) -> Text:
    mark, style = _MARKS[cell.state]
    counted = cell.tries.resolved and cell.tries.resolved + cell.unresolved > 1
    return plain(f"{mark} {cell.tries.passed}/{cell.tries.resolved}" if counted else mark, style)


def _headings(names: Sequence[str], width: int) -> list[str]:
    """Names such as those of quantisations differ only at the end, and some only in the middle."""
    tails = [name if len(name) <= width else f"…{name[1 - width :]}" for name in names]
    heads = [name if len(name) <= width else f"{name[: width - 1]}…" for name in names]
    numbered = [f"{place} {name}" for place, name in enumerate(names, 1)]
    return next((each for each in (heads, tails) if len(set(each)) == len(names)), numbered)


class GridTable(StoredTable[_Questions, str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "across(-1)", "Previous target", show=False),
        Binding("right", "across(1)", "Next target", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[GridRow] = ()
        self.names: Sequence[str] = ()
        self.column = 0
        self._grid: Grid | None = None
        self._category_width, self._narrowest = 0, _NARROWEST_TARGET

    def draw_from(self, grid: Grid) -> None:
        self._grid, self.names = grid, [column.name for column in grid.columns]
        tries = max(log.plan.repetitions for log in grid.logs)
        self._narrowest = max(_NARROWEST_TARGET, len(f"[✓ {tries}/{tries}]"))
        categories = {name for log in grid.logs for suite in log.plan.suites for name in suite.categories}
        longest = max([_NARROWEST_CATEGORY, *map(len, categories)])
        self._category_width = min(longest, _WIDEST_CATEGORY) if len(categories) > 1 else 0

    def reader_of(self, rows: slice) -> Callable[[], dict[_Questions, str]]:
        return partial(_prompts, self._grid, self.rows[rows]) if self._grid else dict

    @property
    def row(self) -> GridRow | None:
        return self.rows[self.cursor] if self.count else None

    def list_rows(self, rows: Sequence[GridRow], cursor: int) -> None:
        self.rows = rows
        self.set_rows(len(rows), cursor)
        self.move(cursor)

    @property
    def _shown(self) -> range:
        """The page of targets that the cursor is on."""
        most = max(1, (self.room - _NARROWEST_QUESTION - 1 - len(GAP)) // (self._narrowest + len(GAP)))
        first = self.column // most * most
        return range(len(self.names))[first : first + most]

    def columns(self) -> list[Column]:
        shown = self._shown
        share = remaining(self.room, [Column("", 1), Column("", _NARROWEST_QUESTION)]) + len(GAP)
        widest = min(max([self._narrowest, *map(len, self.names)]), _WIDEST_TARGET)
        width = min(widest, share // max(1, len(shown)) - len(GAP))
        # A heading that begins with > would be taken for one of figures.
        headings = [printable(name).replace(">", "›") for name in _headings(self.names, width)]
        targets = [Column(headings[at], min(width, max(self._narrowest, cell_len(headings[at])))) for at in shown]
        spare = min(self._category_width, remaining(self.room, [Column("", 1), Column("", _ROOMY_QUESTION), *targets]))
        after = [*targets, Column("Category", spare * (spare >= _NARROWEST_CATEGORY))]
        return [Column("", 1), Column("Question", remaining(self.room, [Column("", 1), *after])), *after]

    def draw(self, row: int) -> list[Text]:
        line, shown = self.rows[row], self._shown
        marks = [_mark(line.cells[column]) for column in shown]
        if row == self.cursor:
            # The brackets show the cell where there is no colour.
            marks[self.column - shown.start] = Text.assemble("[", marks[self.column - shown.start], "]", style="bold")
        marks = [mark if mark.plain.startswith("[") else Text(" ") + mark for mark in marks]
        suspect = plain(SUSPECT * line.suspect, "bold yellow")
        if (prompt := self.held.get(tuple(line.questions))) is None:
            self.reread()
        columns, question = self.columns(), plain(line.id)
        if prompt and line.unnamed:
            question = plain(prompt)
        elif prompt and len(line.id) + len(GAP) + _SHORTEST_PROMPT <= columns[1].width:
            question = Text(GAP).join([question, plain(prompt, "dim")])
        return [aligned(columns, [suspect, question, *marks, plain(line.category, "dim")])]

    def action_across(self, step: int) -> None:
        self.column = max(0, min(self.column + step, len(self.names) - 1))
        self.move(self.cursor)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        edge = 2
        for column, drawn in zip([None, None, *self._shown], self.columns(), strict=False):
            if column is not None and edge <= event.x < edge + drawn.width + len(GAP):
                self.column = column
            edge += drawn.width + len(GAP)
