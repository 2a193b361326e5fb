"""Views of any size. Rich lays a view out whole, at about a second a megabyte, so these write their own lines."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, zip_longest

from msgspec import msgpack
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from freshbench.base.wording import printable

# A text and its style.
Cell = tuple[str, str]

GAP = "  "
_ROWS_AT_ONCE = 500
# No character before these takes two cells.
_MAYBE_WIDE = re.compile("[\u1100-\U0010ffff]")


class Streamed:
    def pieces(self, console: Console, width: int) -> Iterator[str]:
        """Whole lines, as the terminal is sent them."""
        raise NotImplementedError

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for piece in self.pieces(console, options.max_width):
            yield Text.from_ansi(piece.removesuffix("\n"), no_wrap=True)


@cache
def _line(width: int) -> re.Pattern[str]:
    return re.compile(rf"(.{{0,{width}}}(?<! )(?=[ \n])|.{{1,{width}}}) *+\n?")


def _folded(text: str, width: int) -> list[str]:
    """Its lines, broken between words where that can be done."""
    lines: list[str] = _line(width).findall(text.expandtabs() + "\n" if "\t" in text else text + "\n")
    if text.isascii():
        return lines
    halved = _line(max(1, width // 2)).findall
    return [
        part
        for line in lines
        for part in (halved(line + "\n") if _MAYBE_WIDE.search(line) and cell_len(line) > width else [line])
    ]


def _marks(console: Console, style: str) -> tuple[str, str]:
    """What switches the style on, and off."""
    with console.capture() as capture:
        console.print(Text("x", style), end="")
    on, _, off = capture.get().partition("x")
    return on, off


class LongText(Streamed):
    def __init__(self, text: str, style: str, indent: int) -> None:
        self._text, self._style, self._margin = text, style, " " * indent

    def _lines(self, width: int) -> list[str]:
        return _folded(printable(self._text), max(1, width - len(self._margin)))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        style = console.get_style(self._style) if self._style else None
        return (Segment(f"{self._margin}{line}\n", style) for line in self._lines(options.max_width))

    def pieces(self, console: Console, width: int) -> Iterator[str]:
        (on, off), margin = _marks(console, self._style), self._margin
        lines = iter(self._lines(width))
        while some := list(islice(lines, _ROWS_AT_ONCE)):
            yield "".join([f"{margin}{on}{line}{off}\n" if line else "\n" for line in some])


class Listing(Streamed):
    """Looks like a `table`. Its rows wait in a file that has no name until the columns' widths are known."""

    def __init__(self, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        self._head = [(heading.removeprefix(">"), "dim") for heading in headings]
        self._figures = [heading.startswith(">") for heading in headings]
        self._rows = iter(rows)

    def pieces(self, console: Console, width: int) -> Iterator[str]:
        widths, sizes = [cell_len(text) for text, _ in self._head], []
        with tempfile.TemporaryFile() as spool:
            while rows := [[(printable(t), style) for t, style in row] for row in islice(self._rows, _ROWS_AT_ONCE)]:
                for place, column in enumerate(zip(*rows, strict=True)):
                    texts = {text for text, _ in column}
                    lines = (line for text in texts for line in text.expandtabs().split("\n"))
                    widths[place] = max(widths[place], *map(cell_len, lines))
                sizes.append(spool.write(msgpack.encode(rows)))
            widths = _narrowed(widths, width - len(GAP) * (len(widths) - 1))
            marks = cache(lambda style: _marks(console, style))
            yield self._lines([self._head], widths, marks)
            yield ("-" if console.options.ascii_only else "─") * (sum(widths) + len(GAP) * (len(widths) - 1)) + "\n"
            spool.seek(0)
            for size in sizes:
                yield self._lines(msgpack.decode(spool.read(size)), widths, marks)

    def _lines(self, rows: list[list[Cell]], widths: list[int], marks: Callable[[str], tuple[str, str]]) -> str:
        @cache
        def laid_out(place: int, text: str, style: str) -> list[str]:
            (on, off), width = marks(style), widths[place]
            lines = [text] if text.isprintable() and cell_len(text) <= width else _folded(text, width)
            padded = ((" " * (width - cell_len(line)), f"{on}{line}{off}") for line in lines)
            return [room + line if self._figures[place] else line + room for room, line in padded]

        return "".join(
            GAP.join([part or " " * width for part, width in zip(line, widths, strict=True)]).rstrip(" ") + "\n"
            for row in rows
            for line in zip_longest(*(laid_out(place, *cell) for place, cell in enumerate(row)))
        )


def _narrowed(widths: list[int], room: int) -> list[int]:
    """The widest columns give way first."""
    most = min(max(widths), max(2, room))
    while most > 2 and sum(min(width, most) for width in widths) > room:
        most -= 1
    return [min(width, most) for width in widths]
