"""The console and the table style that all views share. Text goes in through `plain`, so it is never markup."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby
from pathlib import Path

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from freshbench.base.wording import for_ci_log, printable
from freshbench.results.scores.published import for_people
from freshbench.views.streaming import GAP, Streamed

# A pipe or a file has no width, and a table is of more use there whole than folded.
_PIPE_WIDTH = 160
_LABEL_STYLES = {
    "PARTIAL": "bold reverse yellow",
    "INCOMPLETE": "bold reverse yellow",
    "MIXED": "bold reverse red",
    "DROPPED": "bold reverse yellow",
    "SYNTHETIC": "bold magenta",
}


def console(*, stderr: bool = False) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPE_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def table(*headings: str) -> Table:
    """A heading that begins with > belongs to a column of figures."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="dim")
    for heading in headings:
        figures = heading.startswith(">")
        made.add_column(
            plain(heading.removeprefix(">")), justify="right" if figures else "left", no_wrap=figures, overflow="fold"
        )
    return made


class LongTable:
    """Looks like a `table`. Where it fits unfolded it skips Rich's layout, which takes half a millisecond a row."""

    def __init__(self, *headings: str) -> None:
        self._headings = headings
        self._rows: list[list[Text]] = []

    def add_row(self, *cells: str | Text) -> None:
        self._rows.append([Text(cell) if isinstance(cell, str) else cell for cell in cells])

    def as_table(self) -> Table:
        folded = table(*self._headings)
        for row in self._rows:
            folded.add_row(*row)
        return folded

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        head = [plain(heading.removeprefix(">"), "dim") for heading in self._headings]
        widths = [max(cell.cell_len for cell in column) for column in zip(head, *self._rows, strict=True)]
        width = sum(widths) + len(GAP) * (len(widths) - 1)
        unusual = options.ascii_only or not all(cell.plain.isprintable() for row in self._rows for cell in row)
        if width > options.max_width or unusual:
            yield self.as_table()
            return
        head_line, *lines = (self._line(console, row, widths) for row in (head, *self._rows))
        yield Segments(chain(head_line, [Segment("─" * width + "\n")], *lines))

    def _line(self, console: Console, row: list[Text], widths: list[int]) -> Iterator[Segment]:
        for place, (heading, cell, width) in enumerate(zip(self._headings, row, widths, strict=True)):
            room, figures = " " * (width - cell.cell_len), heading.startswith(">")
            yield Segment((GAP if place else "") + (room if figures else ""))
            if cell.spans:
                yield from cell.render(console)
            else:
                yield Segment(cell.plain, console.get_style(cell.style) if cell.style else None)
            yield Segment("" if figures else room)
        yield Segment.line()


def facts(lines: Mapping[str, str | Text]) -> Table:
    """Named lines, without those that are empty."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for name, line in lines.items():
        if line:
            grid.add_row(
                labels([name]) if name.isupper() else plain(name, "dim"), plain(line) if isinstance(line, str) else line
            )
    return grid


def labels(names: Iterable[str]) -> Text:
    return Text(" ").join(plain(name, _LABEL_STYLES.get(name, "not bold dim")) for name in for_people(names))


def short_path(path: str | Path) -> str:
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _parts(view: RenderableType) -> Iterator[RenderableType]:
    if isinstance(view, Group):
        for part in view.renderables:
            yield from _parts(part)
    else:
        yield view


def show(view: RenderableType) -> None:
    terminal = console()
    for streamed, parts in groupby(_parts(view), lambda part: isinstance(part, Streamed)):
        if streamed:
            for part in parts:
                assert isinstance(part, Streamed)
                sys.stdout.writelines(map(for_ci_log, part.pieces(terminal, terminal.width)))
            continue
        with terminal.capture() as capture:
            terminal.print(Group(*parts))
        # Tables pad their last column, which is noise in a file or a diff.
        lines = for_ci_log(capture.get()).removesuffix("\n").split("\n")
        sys.stdout.writelines(f"{line.rstrip(' ')}\n" for line in lines)
