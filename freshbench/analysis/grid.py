"""Questions by targets, for one run or several: the one model behind the grids of the TUI and the report.

It holds no prompt or reply. Those are found by `Grid.case_numbers`, and shown through `freshbench.results.rows`.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from actors.store.layout import Snapshot
from actors.store.reader import LogReader
from actors.store.totals import stored_response
from freshbench.analysis.matching import match, names_of
from freshbench.analysis.participants import distinct_names
from freshbench.results.verdicts import Tries, Verdicts
from protocol.records import Graded

# A store is held open for no more than about so many cases.
_BATCH = 4096
_MADE_UP_ID = re.compile("q-[0-9a-f]{16}")
# A full stop, or the zeros of 12.00.
_IDLE_END = re.compile(r"(?:(?<=\d)\.0+)?\.?$")

State = Literal["pass", "fail", "mixed", "unresolved", "unasked"]


class Column(NamedTuple):
    name: str
    # The place of its run among the grid's, and its own among that run's targets.
    run: int
    target: int


class Cell(NamedTuple):
    """How one target did on one question, over its repetitions."""

    tries: Tries = Tries()
    unresolved: int = 0

    @property
    def state(self) -> State:
        """`unasked` also stands for a question that its run lacks, or that is still under way."""
        if not self.tries.resolved:
            return "unresolved" if self.unresolved else "unasked"
        return "fail" if not self.tries.passed else "mixed" if self.tries.failed else "pass"


@dataclass(slots=True)
class GridRow:
    # These three are from the first run that has the question.
    id: str
    category: str
    suite: str
    # Some run holds its suite private.
    private: bool
    # Each run's number for it, or None where that run lacks it.
    questions: list[int | None]
    # One for each column.
    cells: Sequence[Cell] = ()
    passed: int = 0
    failed: int = 0
    # Every target that was asked it failed, each time.
    failed_by_all: bool = False
    # Two or more targets did so, all with one answer, so the expected answer is in doubt.
    suspect: bool = False

    @property
    def unnamed(self) -> bool:
        """Its author gave it no id, so its prompt tells a reader more."""
        return bool(_MADE_UP_ID.fullmatch(self.id))

    @property
    def disagreeing(self) -> bool:
        """It got both a pass and a fail, from two targets or from the repetitions of one."""
        return bool(self.passed and self.failed)


@dataclass(frozen=True)
class Grid:
    logs: Sequence[LogReader]
    columns: Sequence[Column]
    # In the order of the first run's suites, and then those that only later runs have.
    rows: list[GridRow]

    def log(self, column: int) -> LogReader:
        return self.logs[self.columns[column].run]

    def case_numbers(self, row: GridRow, column: int) -> range:
        """In `log(column)`, one for each repetition. Empty where that run lacks the question."""
        _, run, target = self.columns[column]
        question, plan = row.questions[run], self.logs[run].plan
        return range(0) if question is None else plan.cases_of(question)[target :: len(plan.targets)]


def grid_of(logs: Sequence[LogReader], columns: Sequence[Column] | None = None) -> Grid:
    """Questions pair as in `compare`. Without `columns`, it has every target of every run, named as there."""
    grid = Grid(logs, _every_column(logs) if columns is None else columns, _rows(logs))
    verdicts = list(map(Verdicts, logs))
    by_column = [_cells(grid.rows, column, verdicts[column.run]) for column in grid.columns]
    for row, cells in zip(grid.rows, zip(*by_column, strict=True), strict=True):
        row.cells = cells
        row.passed, row.failed, row.failed_by_all = _tally(cells)
    _mark_suspects(grid)
    return grid


def _every_column(logs: Sequence[LogReader]) -> list[Column]:
    places = [(run, target) for run, log in enumerate(logs) for target in range(len(log.plan.targets))]
    names = distinct_names([(logs[run].plan.targets[target].name, logs[run].plan.run_id) for run, target in places])
    return [Column(name, *place) for name, place in zip(names, places, strict=True)]


def _rows(logs: Sequence[LogReader]) -> list[GridRow]:
    rows: dict[Hashable, GridRow] = {}
    # A run alone needs no hashes, which are most of the work of matching.
    every = match(logs).keys if len(logs) > 1 else [range(1, logs[0].plan.question_count + 1)]
    for run, (log, keys) in enumerate(zip(logs, every, strict=True)):
        names = names_of(log) if len(logs) > 1 else ((one.id, one.category, None) for one in log.questions())
        suites = ((suite.name, suite.withheld) for suite in log.plan.suites for _ in range(suite.selected))
        for number, (key, (name, category, _), (suite, private)) in enumerate(zip(keys, names, suites, strict=True)):
            if key:
                row = rows.get(key) or rows.setdefault(key, GridRow(name, category, suite, False, [None] * len(logs)))
                row.questions[run] = number
                row.private |= private
    return list(rows.values())


# Most cells, and most rows of them, are one of a few.
_cell = lru_cache(maxsize=4096)(Cell)


def _cells(rows: Sequence[GridRow], column: Column, verdicts: Verdicts) -> list[Cell]:
    tries, unresolved, absent = verdicts.tries[column.target], verdicts.unresolved, Cell()
    numbers = (row.questions[column.run] for row in rows)
    return [absent if one is None else _cell(tries[one], unresolved.get((column.target, one), 0)) for one in numbers]


@lru_cache(maxsize=256)
def _tally(cells: Sequence[Cell]) -> tuple[int, int, bool]:
    passed, failed = sum(cell.tries.passed for cell in cells), sum(cell.tries.failed for cell in cells)
    return passed, failed, bool(failed) and not passed and all(cell.state != "unresolved" for cell in cells)


def _answer(snapshot: Snapshot, case: int) -> Hashable:
    """What a failed case answered, or None if it gave no answer that could be the right one."""
    index = snapshot.index(case)
    record = snapshot.entry(index.verdict).record if index and index.verdict is not None else None
    if not index or not isinstance(record, Graded) or index.truncated or index.turns:
        return None
    if (score := record.score).unparsed or score.inconclusive or score.in_prose:
        return None
    # A long answer is stored cut short, and two that differ may begin alike.
    if score.extracted and not score.extracted.endswith("…"):
        from suites.graders.extraction.declining import declines

        answer = _IDLE_END.sub("", " ".join(score.extracted.casefold().split()))
        return answer if answer and not declines(answer) else None
    reply = stored_response(snapshot, index)
    if not reply or reply.malformed or not (reply.content.strip() or reply.tool_calls):
        return None
    return " ".join(reply.content.casefold().split()), reply.tool_calls


def _answers(grid: Grid, rows: Sequence[GridRow], column: int) -> Iterator[set[Hashable]]:
    log = grid.log(column)
    step = max(1, _BATCH // log.plan.repetitions)
    for start in range(0, len(rows), step):
        with log.snapshot() as snapshot:
            batch = [
                {
                    _answer(snapshot, case)
                    for repetition, case in enumerate(grid.case_numbers(row, column))
                    if row.cells[column].tries.resolved_bits >> repetition & 1
                }
                for row in rows[start : start + step]
            ]
        yield from batch


def _mark_suspects(grid: Grid) -> None:
    """Runs of one target count as one, since a model that repeats its mistake says nothing of the question."""
    names = [grid.logs[run].plan.targets[target].name for _, run, target in grid.columns]
    left = [
        (row, set[Hashable]())
        for row in grid.rows
        if row.failed_by_all
        and len({name for name, cell in zip(names, row.cells, strict=True) if cell.tries.failed}) > 1
    ]
    # Column by column, so that a row is read no further than its first two answers that differ.
    for column in range(len(grid.columns)):
        for (_, seen), answers in zip(left, _answers(grid, [row for row, _ in left], column), strict=True):
            seen |= answers
        left = [(row, seen) for row, seen in left if len(seen) < 2 and None not in seen]
    for row, _ in left:
        row.suspect = True
