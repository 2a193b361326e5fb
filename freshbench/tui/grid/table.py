"""The grid itself. Its cursor is on a cell, and targets that do not fit come into view with it."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType

from freshbench.analysis.grid import Cell, GridRow
from freshbench.tui.virtual_table import GAP, Column, VirtualTable, aligned, remaining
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
_NARROWEST_ID, _WIDEST_ID = 18, 40
_NARROWEST_CATEGORY = 8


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


class GridTable(VirtualTable):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "across(-1)", "Previous target", show=False),
        Binding("right", "across(1)", "Next target", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[GridRow] = ()
        self.names: Sequence[str] = ()
        self.column = 0
        self.longest_id = 0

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
        most = max(1, (self.room - _NARROWEST_ID - 1 - len(GAP)) // (_NARROWEST_TARGET + len(GAP)))
        first = self.column // most * most
        return range(len(self.names))[first : first + most]

    def columns(self) -> list[Column]:
        shown, wanted_id = self._shown, min(max(len("Question"), self.longest_id), _WIDEST_ID)
        share = remaining(self.room, [Column("", 1), Column("", min(wanted_id, _NARROWEST_ID))]) + len(GAP)
        widest = min(max([_NARROWEST_TARGET, *map(len, self.names)]), _WIDEST_TARGET)
        width = min(widest, share // max(1, len(shown)) - len(GAP))
        headings = _headings(self.names, width)
        # A heading that begins with > would be taken for one of figures.
        targets = [Column(headings[column].replace(">", "›"), width) for column in shown]
        question = Column("Question", min(wanted_id, remaining(self.room, [Column("", 1), *targets])))
        columns = [Column("", 1), question, *targets]
        rest = remaining(self.room, columns)
        return [*columns, Column("Category", rest * (rest >= _NARROWEST_CATEGORY))]

    def draw(self, row: int) -> list[Text]:
        line, shown = self.rows[row], self._shown
        marks = [_mark(line.cells[column]) for column in shown]
        if row == self.cursor:
            # The brackets show the cell where there is no colour.
            marks[self.column - shown.start] = Text.assemble("[", marks[self.column - shown.start], "]", style="bold")
        marks = [mark if mark.plain.startswith("[") else Text(" ") + mark for mark in marks]
        suspect = plain(SUSPECT * line.suspect, "bold yellow")
        return [aligned(self.columns(), [suspect, line.id, *marks, plain(line.category, "dim")])]

    def action_across(self, step: int) -> None:
        self.column = max(0, min(self.column + step, len(self.names) - 1))
        self.move(self.cursor)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        edge = 2
        for column, drawn in zip([None, None, *self._shown], self.columns(), strict=False):
            if column is not None and edge <= event.x < edge + drawn.width + len(GAP):
                self.column = column
            edge += drawn.width + len(GAP)
