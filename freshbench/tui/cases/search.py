"""Finds the cases that match a filter, a few milliseconds' worth at a time, and keeps up with a run that goes on.

Expected answers are never searched, since a match would give them away.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

from actors.store.layout import Snapshot
from actors.store.reader import LogReader
from actors.store.totals import stored_history, stored_response
from freshbench.results.conversations import replies_of
from freshbench.results.rows import is_spared
from freshbench.results.summary import Summary
from freshbench.tui.cases.texts import Texts, folded, prompt_texts, reply_texts, told_texts
from protocol.plan import Plan
from suites.wording import as_asked

# A text that no run is likely to hold.
NOWHERE = "\ufffe"
# The store is closed between steps, which is when the rest of the interface gets to read it.
_STEP_S = 0.01


class CaseFilter(NamedTuple):
    text: str = ""
    verdict: str | None = None
    category: str | None = None
    target: int | None = None


def verdicts_in(plan: Plan) -> tuple[str, ...]:
    """Those that its cases can be filtered by."""
    return ("unresolved", "measured", "pending") if plan.fidelity else ("fail", "unresolved", "pass", "pending")


def targets_at_work(summary: Summary) -> frozenset[int]:
    """Their open cases are pending. Those of any other target are unresolved."""
    running = summary.status == "running"
    return frozenset(number for number, target in enumerate(summary.targets) if running and not target.stopped)


def verdict_at(snapshot: Snapshot, plan: Plan, case: int, at_work: frozenset[int]) -> str:
    if (index := snapshot.index(case)) and index.state != "open":
        return index.state
    if plan.order_seed is not None and is_spared(plan, snapshot.head(), case):
        return "unasked"
    return "pending" if case % len(plan.targets) in at_work else "unresolved"


class Search:
    def __init__(self, log: LogReader, texts: Texts, wanted: CaseFilter, at_work: frozenset[int]) -> None:
        self._log, self._texts, self._wanted, self._at_work = log, texts, wanted, at_work
        self._text = folded(wanted.text)
        self._targets = len(log.plan.targets)
        every = range(log.plan.cases_per_target * self._targets)
        self._cases = every if wanted.target is None else every[wanted.target :: self._targets]
        # Of the cases or, where a text is wanted, of the blocks of text.
        self._scanned = 0
        # A byte for each case: whether it has been seen to have the text.
        self._has_text = bytearray(len(every) if self._text else 0)
        self._sequence: int | None = None
        self.progress, self.caught_up = 0.0, False

    def step(self) -> dict[int, bool]:
        """Whether some more cases match: first each in turn, then those that the log has mentioned since."""
        deadline = time.monotonic() + _STEP_S
        found: dict[int, bool] = {}
        self.caught_up = False
        with self._log.snapshot() as snapshot:
            if self._sequence is None:
                self._sequence = snapshot.head().sequence
            if not (self._scan_texts if self._text else self._scan_cases)(snapshot, found, deadline):
                return found
            self.progress = 1.0
            for entry in snapshot.entries(self._sequence):
                self._sequence += 1
                if (case := getattr(entry.record, "case", -1)) in self._cases:
                    found[case] = self._matches(snapshot, case)
                if time.monotonic() > deadline:
                    return found
        self.caught_up = True
        return found

    def _scan_cases(self, snapshot: Snapshot, found: dict[int, bool], deadline: float) -> bool:
        for case in self._cases[self._scanned :]:
            self._scanned += 1
            if self._matches(snapshot, case):
                found[case] = True
            if time.monotonic() > deadline:
                self.progress = self._scanned / len(self._cases)
                return False
        return True

    def _scan_texts(self, snapshot: Snapshot, found: dict[int, bool], deadline: float) -> bool:
        texts = self._texts
        while time.monotonic() < deadline:
            if self._scanned < len(texts.blocks):
                for case in texts.find(texts.blocks[self._scanned], self._text):
                    if not self._has_text[case] and case in self._cases:
                        self._has_text[case] = True
                        if self._matches(snapshot, case):
                            found[case] = True
                self._scanned += 1
            elif not texts.read_on(snapshot, deadline):
                if self.progress < 1:
                    # A case may have matched before it was known to be one of these.
                    found.update({case: self._matches(snapshot, case) for case in texts.rewound if case in self._cases})
                return True
        if self.progress < 1:
            share = self._scanned / max(1, len(texts.blocks))
            self.progress = min(0.99, share * texts.share_read(self._sequence or 0))
        return False

    def _matches(self, snapshot: Snapshot, case: int) -> bool:
        wanted, plan = self._wanted, self._log.plan
        if self._text and not self._has_text[case]:
            return False
        if wanted.verdict and wanted.verdict != verdict_at(snapshot, plan, case, self._at_work):
            return False
        if wanted.category is not None and wanted.category != snapshot.question(plan.place(case).question).category:
            return False
        if self._text and case in self._texts.rewound:
            return any(self._text in folded(text) for text in self._texts_now(snapshot, case))
        return True

    def _texts_now(self, snapshot: Snapshot, case: int) -> Iterator[str]:
        question = snapshot.question(self._log.plan.place(case).question)
        yield question.id
        yield from prompt_texts(as_asked(question, self._log.plan, case))
        if index := snapshot.index(case):
            history = stored_history(snapshot, index)
            for response in replies_of(history, stored_response(snapshot, index)):
                yield from reply_texts(response)
            for turn in history:
                yield from told_texts(turn.messages)
