"""The table of cases. Only the rows in view, and a page to either side, are ever read or held."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rich.text import Text

from actors.store.reader import LogReader
from actors.store.totals import stored_history, stored_response
from freshbench.base.wording import duration, percent, without_middle
from freshbench.results.conversations import replies_of, summed
from freshbench.results.summary import summarise
from freshbench.tui.cases.search import targets_at_work, verdict_at
from freshbench.tui.cases.texts import last_prompt_text
from freshbench.tui.virtual_table import Column, StoredTable, aligned, remaining
from freshbench.views.cases import VERDICT_STYLES
from freshbench.views.terminal import plain
from protocol.records import Graded, Unresolved
from suites.wording import as_asked

_MARKS = {"pass": "✓", "fail": "✗", "unresolved": "?", "pending": "·", "unasked": "·", "measured": "·"}
_LONGEST_CELL = 200
_WIDE = 130


class _CaseLine(NamedTuple):
    verdict: str
    question: str
    target: str
    category: str
    credit: str
    time: str
    prompt: str
    reply: str


def _brief(text: str) -> str:
    return " ".join(text[:_LONGEST_CELL].split())


def _read(log: LogReader, cases: Sequence[int]) -> dict[int, _CaseLine]:
    lines, at_work = {}, targets_at_work(summarise(log))
    with log.snapshot() as snapshot:
        for case in cases:
            place, index = log.plan.place(case), snapshot.index(case)
            question = as_asked(snapshot.question(place.question), log.plan, case)
            response = stored_response(snapshot, index) if index else None
            if index and index.turns:
                response = summed(replies_of(stored_history(snapshot, index), response))
            record = snapshot.entry(index.verdict).record if index and index.verdict is not None else None
            credit = record.score.credit if isinstance(record, Graded) else None
            reply = record.cause if isinstance(record, Unresolved) else ""
            if response and not (reply and index and index.answer is None):
                reply = response.content or " ".join(call.text for call in response.tool_calls)
            lines[case] = _CaseLine(
                verdict=verdict_at(snapshot, log.plan, case, at_work),
                question=_brief(question.id) + (f" #{place.repetition + 1}" if log.plan.repetitions > 1 else ""),
                target=log.plan.targets[place.target].name,
                category=_brief(question.category),
                credit="" if credit is None else percent(credit),
                time=duration(response.latency_ms / 1000) if response and response.latency_ms else "",
                prompt=_brief(last_prompt_text(question)),
                reply=_brief(reply),
            )
    return lines


class CaseTable(StoredTable[int, _CaseLine]):
    def __init__(self, log: LogReader) -> None:
        super().__init__()
        self._log = log
        self._longest_category = max(8, *(len(name) for suite in log.plan.suites for name in suite.categories))
        self.cases: Sequence[int] = ()

    @property
    def case(self) -> int | None:
        """The one under the cursor."""
        return self.cases[self.cursor] if self.count else None

    def list_cases(self, cases: Sequence[int], cursor: int) -> None:
        self.cases = cases
        self.set_rows(len(cases), cursor)

    def reader_of(self, rows: slice) -> Callable[[], dict[int, _CaseLine]]:
        return partial(_read, self._log, self.cases[rows])

    def columns(self) -> list[Column]:
        wide, targets = self.room >= _WIDE, self._log.plan.targets
        name = min(max(6, *(len(target.name) for target in targets)), 24 if wide else 16)
        columns = [
            Column("Verdict", 12),
            Column("Question", 24 if wide else 20),
            Column("Target", name if len(targets) > 1 else 0),
            Column("Category", min(self._longest_category, 22 if wide else 14 * (len(targets) == 1))),
            Column(">Credit", 6 * wide),
            Column(">Time", 10 * wide),
        ]
        columns.append(Column("Prompt", remaining(self.room, columns) // 2 * wide))
        return [*columns, Column("Reply", remaining(self.room, columns))]

    def content_of(self, row: int) -> _CaseLine | None:
        return self.held.get(self.cases[row])

    def draw(self, row: int) -> list[Text]:
        line = self.content_of(row)
        if line is None:
            self.reread()
            return [Text()]
        cells: list[Text | str] = [
            plain(f"{_MARKS[line.verdict]} {line.verdict}", VERDICT_STYLES.get(line.verdict, "dim")),
            line.question,
            plain(without_middle(line.target, max(2, self.columns()[2].width)), "cyan"),
            plain(line.category, "dim"),
            line.credit,
            plain(line.time, "dim"),
            plain(line.prompt, "dim"),
            line.reply,
        ]
        return [aligned(self.columns(), cells)]
