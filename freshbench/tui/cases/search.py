"""Finds the cases that match a filter, a few milliseconds' worth at a time, and keeps up with a run that goes on.

Expected answers are never searched, since a match would give them away.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import json

from actors.store.layout import Snapshot
from actors.store.reader import LogReader
from actors.store.totals import stored_history, stored_response
from freshbench.results.conversations import replies_of
from freshbench.results.summary import Summary
from protocol.questions import Question
from suites.wording import as_asked

VERDICTS = ("fail", "unresolved", "pass", "pending")
# The store is closed between steps, which is when the rest of the interface gets to read it.
_STEP_S = 0.01


class CaseFilter(NamedTuple):
    text: str = ""
    verdict: str | None = None
    category: str | None = None
    target: int | None = None


def targets_at_work(summary: Summary) -> frozenset[int]:
    """Their open cases are pending. Those of any other target are unresolved."""
    running = summary.status == "running"
    return frozenset(number for number, target in enumerate(summary.targets) if running and not target.stopped)


def verdict_at(snapshot: Snapshot, case: int, at_work: bool) -> str:
    index = snapshot.index(case)
    return index.state if index and index.state != "open" else "pending" if at_work else "unresolved"


def prompt_texts(question: Question) -> Iterator[str]:
    for message in json.decode(question.prompt)["messages"] if question.prompt else ():
        content = message.get("content") or ()
        yield from [content] if isinstance(content, str) else (part["text"] for part in content if "text" in part)


class Search:
    def __init__(self, log: LogReader, wanted: CaseFilter, at_work: frozenset[int]) -> None:
        self._log, self._wanted, self._at_work = log, wanted, at_work
        self._text = wanted.text.casefold()
        self._targets = len(log.plan.targets)
        every = range(log.plan.cases_per_target * self._targets)
        self._cases = every if wanted.target is None else every[wanted.target :: self._targets]
        self._scanned = 0
        self._sequence: int | None = None
        self.caught_up = False

    @property
    def progress(self) -> float:
        return self._scanned / len(self._cases)

    def step(self) -> dict[int, bool]:
        """Whether some more cases match: first each in turn, then those that the log has mentioned since."""
        deadline = time.monotonic() + _STEP_S
        found = {}
        self.caught_up = False
        with self._log.snapshot() as snapshot:
            if self._sequence is None:
                self._sequence = snapshot.head().sequence
            for case in self._cases[self._scanned :]:
                self._scanned += 1
                if self._matches(snapshot, case):
                    found[case] = True
                if time.monotonic() > deadline:
                    return found
            for entry in snapshot.entries(self._sequence):
                self._sequence += 1
                if (case := getattr(entry.record, "case", -1)) in self._cases:
                    found[case] = self._matches(snapshot, case)
                if time.monotonic() > deadline:
                    return found
        self.caught_up = True
        return found

    def _matches(self, snapshot: Snapshot, case: int) -> bool:
        wanted = self._wanted
        if wanted.verdict and wanted.verdict != verdict_at(snapshot, case, case % self._targets in self._at_work):
            return False
        if wanted.category is None and not self._text:
            return True
        question = snapshot.question(self._log.plan.place(case).question)
        if wanted.category not in (None, question.category):
            return False
        return any(self._text in text.casefold() for text in self._texts(snapshot, case, question))

    def _texts(self, snapshot: Snapshot, case: int, question: Question) -> Iterator[str]:
        yield question.id
        yield from prompt_texts(as_asked(question, self._log.plan, case))
        if not (index := snapshot.index(case)):
            return
        history = stored_history(snapshot, index)
        for response in replies_of(history, stored_response(snapshot, index)):
            yield response.content
            yield from (call.text for call in response.tool_calls)
        yield from (message["content"] or "" for turn in history for message in json.decode(turn.messages))
