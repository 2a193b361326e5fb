"""What the writer has just folded and will soon need again, so that it need not read that back."""

from collections.abc import Mapping, Sequence

from actors.store.totals import CaseIndex, Lookups
from protocol.questions import Question
from protocol.records import Answered, Entry

# More than wait for a verdict at once, unless a run has thousands of streams.
_MOST_KEPT = 2048
_LARGEST_KEPT_BYTES = 16_000


class Recent:
    """The ledger's look-ups. What is not at hand comes from `stored`, which is set for each transaction."""

    stored: Lookups

    def __init__(self) -> None:
        # As they stand in the store, where each has its row in the table of open cases.
        self.open_cases: dict[int, CaseIndex] = {}
        self._answers: dict[int, Entry] = {}

    def keep_answers(self, sequence: int, entries: Sequence[Entry], rows: Sequence[tuple[bytes, bytes]]) -> None:
        if len(self._answers) > _MOST_KEPT:
            self._answers.clear()
        for place, entry in enumerate(entries):
            if type(entry.record) is Answered and len(rows[place][1]) < _LARGEST_KEPT_BYTES:
                self._answers[sequence + place] = entry

    def keep_cases(self, cases: Mapping[int, CaseIndex]) -> None:
        if len(self.open_cases) > _MOST_KEPT:
            self.open_cases.clear()
        for case, index in cases.items():
            if index.resolved:
                self.open_cases.pop(case, None)
            else:
                self.open_cases[case] = index

    def question(self, number: int) -> Question:
        return self.stored.question(number)

    def index(self, case: int) -> CaseIndex | None:
        return self.open_cases.get(case) or self.stored.index(case)

    def entry(self, sequence: int) -> Entry:
        return self._answers.pop(sequence, None) or self.stored.entry(sequence)

    def unit(self, name: bytes) -> tuple[int, int] | None:
        return self.stored.unit(name)
