"""What lies behind a row of the grid: a glimpse of one cell, and every reply."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.text import Text

from freshbench.analysis.grid import Grid, GridRow
from freshbench.base.wording import without_middle
from freshbench.results.rows import verdict_of
from freshbench.tui.cases.question import Shown, one_line, replies_page, said
from freshbench.tui.cases.texts import last_prompt_text
from freshbench.views.cases import verdict
from freshbench.views.terminal import plain

_SUSPECT = "Every target failed with the same answer: check the expected one."
_SUSPECT_IN_SHORT = "Suspect: check the expected answer (e)"


def _shown(grid: Grid, row: GridRow, column: int, onward: int = 0) -> Shown | None:
    """A repetition that failed says most. `onward` counts on from it."""
    if not (cases := grid.case_numbers(row, column)):
        return None
    tries = row.cells[column].tries
    repetition = (max(0, tries.last(passed=False)) + onward) % len(cases)
    note = f"#{repetition + 1}; {tries.passed} of {len(cases)} passed" if len(cases) > 1 else ""
    return Shown(grid.columns[column].name, grid.log(column), cases[repetition], note)


@group()
def glimpse(grid: Grid, row: GridRow, column: int, width: int) -> Iterator[RenderableType]:
    room = max(2, width - len(_SUSPECT_IN_SHORT) - len("  unasked  ")) if row.suspect else width
    name = plain(without_middle(grid.columns[column].name, room), "bold cyan")
    if not (shown := _shown(grid, row, column)):
        yield one_line(Text.assemble(name, ("  Its run lacks this question.", "dim")))
        return
    (case,) = shown.log.cases([shown.case])
    state = verdict(verdict_of(case)) if case.score or case.unresolved else plain("unasked", "dim")
    yield one_line(Text("  ").join([name, state, plain(_SUSPECT_IN_SHORT * row.suspect, "yellow")]))
    for label, text in (("Prompt", last_prompt_text(case.question)), ("Reply ", said(case))):
        yield one_line(Text.assemble((f"{label}  ", "dim"), plain(" ".join(text[: 4 * width].split()))))


@group()
def row_page(
    grid: Grid, row: GridRow, column: int, onward: int, expected: bool, width: int
) -> Iterator[RenderableType]:
    every = [_shown(grid, row, each, onward) for each in range(len(grid.columns))]
    shown = list(filter(None, every))
    if row.suspect:
        yield plain(_SUSPECT + ("" if expected else " e shows it."), "yellow")
    yield replies_page(shown, shown.index(every[column] or shown[0]), expected, width)
