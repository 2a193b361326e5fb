"""Lines of toned text, and the columns, bars and charts that are made of them.

Rich's tables take too long to lay out a thousand cells several times a second.
"""

from collections.abc import Sequence
from math import ceil
from typing import Literal

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from freshbench.base.wording import printable, without_middle
from freshbench.results.scores.figures import Figures

Tone = Literal["plain", "strong", "muted", "faint", "accent", "chart", "good", "bad", "warning", "label"]
Line = list[tuple[str, Tone]]

GAP = 2
_BLOCKS = " ▁▂▃▄▅▆▇█"
_WRAPPER = Console()


def say(text: str, tone: Tone = "plain") -> Line:
    """The way in for all text from users and models."""
    return [(printable(text).replace("\n", " ").replace("\t", " "), tone)]


def wrapped(text: str, width: int, tone: Tone = "plain") -> list[Line]:
    return [say(line.plain, tone) for line in Text(printable(text)).wrap(_WRAPPER, max(width, 1), tab_size=4)]


def length(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def fit(line: Line, width: int, *, right: bool = False) -> Line:
    if (room := width - length(line)) >= 0:
        padding: Line = [(" " * room, "plain")]
        return padding + line if right else line + padding
    kept: Line = []
    for text, tone in line:
        if cell_len(text) >= width:
            return [*kept, (set_cell_size(text, width - 1) + "…", tone)] if width > 0 else kept
        kept.append((text, tone))
        width -= cell_len(text)
    return kept


def name(text: str, width: int, tone: Tone = "plain") -> Line:
    text = say(text)[0][0]
    return fit([(without_middle(text, width) if width > 4 else text, tone)], width)


def joined(parts: Sequence[Line], gap: int = GAP) -> Line:
    line: Line = []
    for part in parts:
        line += [(" " * gap, "plain"), *part] if line and part else part
    return line


def columns(rows: Sequence[Sequence[Line]]) -> list[Line]:
    """Each column is as wide as its widest cell, and set to the right."""
    widths = [max(map(length, column)) for column in zip(*rows, strict=True)]
    return [joined([fit(cell, width, right=True) for cell, width in zip(row, widths, strict=True)]) for row in rows]


def page(count: int, chosen: int, size: int) -> range:
    """The numbers on the page that holds the chosen one."""
    return range(count)[chosen // size * size :][:size]


def count(number: int | None, tone: Tone = "plain") -> Line:
    if number is None:
        return say("-", "faint")
    text = f"{number / 1e6:,.1f}M" if number >= 10**6 else f"{number / 1e3:.0f}k" if number >= 10**5 else f"{number:,}"
    return say(text, tone if number else "faint")


def clock(seconds: float) -> str:
    minutes, seconds = divmod(ceil(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def verdict_bar(figures: Figures, width: int) -> Line:
    """Each verdict has a stroke of its own, so the bar can be read without colour."""
    parts: list[tuple[int, str, Tone]] = [
        (figures.passed + figures.measured, "━", "good"),
        (figures.failed, "═", "bad"),
        (figures.unresolved, "╍", "warning"),
        (figures.pending, "─", "faint"),
    ]
    line: Line = []
    counted = drawn = 0
    for number, stroke, tone in parts:
        counted += number
        end = round(width * counted / max(figures.cases, 1))
        line.append((stroke * (end - drawn), tone))
        drawn = end
    return line


def chart(values: Sequence[float], width: int, height: int = 1) -> list[Line]:
    """All the values, stretched or averaged to the width, from zero to the greatest."""
    if not any(values):
        return [say(("▁" if row == height - 1 else " ") * width, "faint") for row in range(height)]
    starts = [column * len(values) // width for column in range(width + 1)]
    spans = [values[starts[column] : max(starts[column + 1], starts[column] + 1)] for column in range(width)]
    # Short of the top, so that charts in neighbouring lines stay apart.
    eighths = [max(1, round((8 * height - 2) * sum(span) / len(span) / max(values))) for span in spans]
    return [
        [("".join(_BLOCKS[min(8, max(0, level - 8 * row))] for level in eighths), "chart")]
        for row in reversed(range(height))
    ]
