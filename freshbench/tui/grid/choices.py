"""Which rows of a grid are listed, and in what order."""

import re
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from freshbench.analysis.grid import Grid, GridRow

EVERY, DISAGREEMENTS, AS_ASKED, BY_TARGET = "all", "disagreements", "suite order", "target's fails"
KINDS: dict[str, Callable[[GridRow], object]] = {
    EVERY: lambda row: True,
    "failed somewhere": lambda row: row.failed,
    DISAGREEMENTS: lambda row: row.disagreeing,
    "suspect expected": lambda row: row.suspect,
}
_WORST_FIRST = ("fail", "mixed", "unresolved", "pass", "unasked")
_DIGITS = re.compile(r"\d+")


def _naturally(name: str) -> str:
    """So that sum-2 comes before sum-10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name.casefold())


# Each takes a row and the chosen column.
ORDERS: dict[str, Callable[[GridRow, int], Any]] = {
    AS_ASKED: lambda row, _: 0,
    "most failed": lambda row, _: (-row.failed, row.passed),
    BY_TARGET: lambda row, column: (_WORST_FIRST.index(row.cells[column].state), -row.passed),
    "id": lambda row, _: _naturally(row.id),
    "category": lambda row, _: row.category,
}


class Choice(NamedTuple):
    kind: str = EVERY
    category: str | None = None
    text: str = ""
    order: str = AS_ASKED
    # The one that BY_TARGET goes by.
    column: int = 0

    @property
    def filters(self) -> bool:
        return bool(self.kind != EVERY or self.category is not None or self.text)


def listed(grid: Grid, choice: Choice, with_text: Sequence[Container[int]]) -> list[GridRow]:
    """`with_text` holds, for each run, the questions in which the text was found."""
    rows = list(filter(KINDS[choice.kind], grid.rows))
    if choice.category is not None:
        rows = [row for row in rows if row.category == choice.category]
    if choice.text:
        rows = [row for row in rows if any(one in found for one, found in zip(row.questions, with_text, strict=True))]
    order = ORDERS[choice.order]
    return sorted(rows, key=lambda row: order(row, choice.column))
