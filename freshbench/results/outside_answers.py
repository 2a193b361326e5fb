"""Joins a table of replies that were made elsewhere to a run's questions, as a source for `derive`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Raw, json

from freshbench.base.wording import first_few, plural
from freshbench.options.table import AnswersFile
from freshbench.results.derive import AnswerSource
from protocol.answers import Response
from protocol.errors import FreshBenchError
from protocol.questions import Question
from protocol.records import Answered, Noted, Record
from suites.parsing.nodes import Invalid, Problem, refusal
from suites.tables.cells import cell_text
from suites.tables.reading import open_table
from suites.templates.rows import column_named

_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
# Anything else may be a prompt in the wrong column, which no message may quote.
_PLAIN_ID = re.compile(r"\w[\w./:-]{0,63}")


def _loosely(name: str) -> str:
    """Spreadsheets and data frames change an id's case, and write 7 as 7.0."""
    name = name.strip().casefold()
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(name)) else name


def _column(name: str, columns: list[str], flag: str) -> str:
    if found := column_named(name, columns):
        return found
    shown = [f"`{column}`" for column in columns if len(column) < 40]
    raise refusal(f"there is no column `{name}`. Name one with {flag}: {first_few(shown) or 'it has none'}.")


class OutsideAnswers:
    """Show it each question, and then have it `join`. With `own_rows`, the table is also the suite."""

    def __init__(self, file: AnswersFile, encoding: str | None, *, own_rows: bool) -> None:
        self._file, self._encoding, self._own_rows = file, encoding, own_rows
        self._reply_column = file.reply_column or "reply"
        self._prompts: list[str] = []
        self._numbers: dict[str, int] = {}
        # None where several ids are alike, and so must be spelt exactly.
        self._loose: dict[str, int | None] = {}
        # By question. None is an empty cell.
        self._replies: dict[int, str | None] = {}
        self._disputed: set[int] = set()
        self._strays: list[str] = []
        self._repeats: list[str] = []

    def note(self, question: Question) -> None:
        number, loose = len(self._prompts), _loosely(question.id)
        self._prompts.append(question.prompt)
        self._numbers[question.id] = number
        self._loose[loose] = None if loose in self._loose else number
        if self._own_rows:
            cells = json.decode(question.metadata or "{}", type=dict[str, Raw])
            text = bytes(cells.get(column_named(self._reply_column, cells) or "", b"null")).decode()
            self._replies[number] = json.decode(text) if text.startswith('"') or text == "null" else text

    def join(self) -> None:
        path = Path(self._file.path)
        try:
            self._read(path)
        except Invalid as invalid:
            lines = (problem.describe(str(path)) for problem in invalid.problems)
            raise FreshBenchError("\n".join(lines), code="invalid_answers") from None

    def _read(self, path: Path) -> None:
        wanted = [self._reply_column, *([] if self._own_rows else [self._file.id_column or "id"])]
        with open_table(path, wanted, sheet=self._file.sheet, encoding=self._encoding) as table:
            reply_column = _column(wanted[0], table.columns, "--reply-column")
            if not self._own_rows:
                id_column = _column(wanted[1], table.columns, "--id-column")
                for row, line in table.rows:
                    if isinstance(row, Invalid):
                        raise Invalid(*(Problem(f"the row {each.advice}", line) for each in row.problems))
                    self._take(cell_text(row.get(id_column)), row.get(reply_column), line)
        if not self._replies:
            ours = [name for name in self._numbers if _PLAIN_ID.fullmatch(name)]
            raise refusal(
                f"no id matches a question. It has {first_few(self._strays, 3) or 'no rows'}, and the suite has "
                f"{first_few(ours, 3) or 'others'}. Match them with --id-column, or with --field id=TEMPLATE."
            )
        if all(reply is None for reply in self._replies.values()):
            raise refusal(f"the column `{reply_column}` holds no reply. Name another with --reply-column.")

    def _take(self, name: str, cell: Any, line: int) -> None:
        number = self._numbers[name] if name in self._numbers else self._loose.get(_loosely(name))
        reply = None if cell is None else cell_text(cell)
        if number is not None and number not in self._replies:
            self._replies[number] = reply
            return
        place = f"{name} (row {line})" if _PLAIN_ID.fullmatch(name) else f"row {line}"
        (self._strays if number is None else self._repeats).append(place)
        if number is not None and self._replies[number] != reply:
            self._disputed.add(number)

    def why_missing(self, case: int) -> str:
        if case in self._disputed:
            return "several rows of the answers have its id, and their replies differ"
        return "its row of the answers has no reply" if case in self._replies else "no row of the answers has its id"

    def source(self, run_id: str) -> AnswerSource:
        return AnswerSource(run_id, self._records(), lambda case: case, {0: 0}, prompt_of=self._prompts.__getitem__)

    def _records(self) -> Iterator[Record]:
        for number in range(len(self._prompts)):
            if (reply := self._replies.get(number)) is not None and number not in self._disputed:
                yield Answered(number, Response(reply))
        for places, fault in (
            (self._strays, "for no selected question, and left out"),
            (self._repeats, "with an earlier row's id, which is unresolved if their replies differ"),
        ):
            if places:
                yield Noted(0, "caveat", f"The answers have {plural(len(places), 'row')} {fault}: {first_few(places)}.")
