"""Reads a run, live or finished, without ever slowing its writer.

Each call opens the store, reads a bounded batch and closes it again. On macOS a writer's lock outlives its death
until every process has closed the store, so a reader that held on would block recovery.
"""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import lmdb
from msgspec import Struct, structs

from actors.store.environment import open_whole, reading, too_large
from actors.store.layout import Snapshot, store_error
from actors.store.renames import FollowedFolder
from actors.store.totals import CaseIndex, Groups, Totals, cases_of_target, stored_history, stored_response
from protocol import records
from protocol.answers import Failure, Judgement, Response, Turn
from protocol.plan import Place, Target
from protocol.probabilities import Position, unpack
from protocol.questions import Question
from protocol.records import Entry
from suites.wording import as_asked

_BATCH = 256
_AFTER_A_LEAP = 8
# A grader needs only some of the questions. Opening the store costs as much as reading this many.
_LONGEST_STEP = 32
_INDEX_BATCH = 4096
_BLOCK_BYTES = 1 << 20
_ONE_OPEN_AT_A_TIME = threading.Lock()


class StoredCase(Struct, frozen=True):
    """All that the log knows of one case."""

    number: int
    place: Place
    suite: int
    # As its target is asked it.
    question: Question
    attempts: int = 0
    response: Response | None = None
    score: Judgement | None = None
    unresolved: records.Unresolved | None = None
    failures: tuple[Failure, ...] = ()
    # The turns before `response`, which is None while a conversation waits for its next reply.
    history: tuple[Turn, ...] = ()


class LogReader:
    def __init__(self, folder: Path) -> None:
        self._folder = FollowedFolder(folder)
        self._stored_keys: Sequence[bytes] = ()
        with self.snapshot() as snapshot:
            plan, self._stored_keys = snapshot.plan(), snapshot.stored_keys
            # A listing of many runs uses these, rather than open each again.
            self.first_totals = snapshot.totals(plan)
        head = self.first_totals.head
        # With the pace, addresses and budget that the latest `resume` chose.
        self.plan = structs.replace(plan, targets=head.targets, budget=head.budget) if head.targets else plan
        self.groups = Groups(plan)
        self._blocks: list[tuple[int, list[Question]]] = []

    @property
    def folder(self) -> Path:
        return self._folder.path

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with _ONE_OPEN_AT_A_TIME:
            try:
                with reading(self.folder) as snapshot:
                    snapshot.stored_keys = self._stored_keys
                    yield snapshot
            except lmdb.MemoryError as error:
                raise too_large(self.folder) from error
            except (lmdb.Error, OSError) as error:
                advice = "Check that the folder is a whole run and that you may write to its lock.mdb."
                raise store_error(self.folder, f"could not be read ({error})", advice) from error

    def copy_to(self, descriptor: int) -> None:
        """Writes the whole store as of one moment."""
        with _ONE_OPEN_AT_A_TIME:
            try:
                with open_whole(self.folder, write=False) as environment:
                    environment.copyfd(descriptor)
            except lmdb.Error as error:
                raise OSError(str(error)) from error

    def result_file(self, target: Target) -> Path | None:
        """A relative name is counted from the results folder, so that moving that folder breaks nothing."""
        return self.folder.parent.parent / target.result_file if target.result_file else None

    def totals(self) -> Totals:
        with self.snapshot() as snapshot:
            return snapshot.totals(self.plan)

    def open_cases(self) -> list[tuple[int, CaseIndex]]:
        with self.snapshot() as snapshot:
            return list(snapshot.open_cases())

    def question(self, number: int) -> Question:
        """Reads ahead, since callers move through the questions in order, each target at its own speed."""
        for start, block in self._blocks:
            if start <= number < start + len(block):
                return block[number - start]
        in_order = any(0 <= number - start - len(block) < _LONGEST_STEP for start, block in self._blocks)
        block = self._block(number, _BATCH if in_order else _AFTER_A_LEAP)
        self._blocks = [(number, block), *self._blocks[: 1 + 3 * len(self.plan.targets)]]
        return block[0]

    def _block(self, start: int, most: int) -> list[Question]:
        block, room = [], _BLOCK_BYTES
        with self.snapshot() as snapshot:
            for question, size in islice(snapshot.questions(start), most):
                block.append(question)
                if (room := room - size) < 0:
                    break
        return block

    def questions(self) -> Iterator[Question]:
        start = 0
        while start < self.plan.question_count:
            block = self._block(start, _INDEX_BATCH)
            assert block, "a frozen run has all its questions"
            yield from block
            start += len(block)

    def indexes(self, start: int = 0) -> Iterator[tuple[int, CaseIndex]]:
        """Where each case stands that the log has mentioned, in order. Far cheaper than `cases`."""
        while True:
            with self.snapshot() as snapshot:
                batch = list(islice(snapshot.indexes(start), _INDEX_BATCH))
            yield from batch
            if len(batch) < _INDEX_BATCH:
                return
            start = batch[-1][0] + 1

    def entries(self, start: int = 0) -> Iterator[tuple[int, Entry]]:
        """The log from `start` to wherever it ends by the time that is reached."""
        while True:
            with self.snapshot() as snapshot:
                batch = list(islice(snapshot.entries(start), _BATCH))
            yield from enumerate(batch, start)
            start += len(batch)
            if len(batch) < _BATCH:
                return

    def cases(self, numbers: Iterable[int]) -> Iterator[StoredCase]:
        numbers = iter(numbers)
        batch = deque[int]()
        while batch := batch or deque(islice(numbers, _BATCH)):
            cases, replies = [], 0
            with self.snapshot() as snapshot:
                while batch and replies < _BATCH:
                    cases.append(case := self._case(snapshot, batch.popleft()))
                    replies += 1 + len(case.history)
            yield from cases

    def history(self, case: int) -> tuple[Turn, ...]:
        """`StoredCase.history` alone."""
        with self.snapshot() as snapshot:
            index = snapshot.index(case)
            return stored_history(snapshot, index) if index else ()

    def positions(self, case: int, turn: int = 0) -> tuple[Position, ...]:
        """The token probabilities of one reply. Empty if it has none."""
        return self.positions_of(case, [turn])[0]

    def positions_of(self, case: int, turns: Iterable[int]) -> list[tuple[Position, ...]]:
        """Opening the store costs more than reading a reply, so a case's are read together."""
        found = []
        with self.snapshot() as snapshot:
            index = snapshot.index(case)
            for turn in turns:
                reply = index and stored_response(snapshot, index.turns[turn] if turn < len(index.turns) else index)
                has_some = reply and reply.probabilities is not None
                found.append(unpack(snapshot.probabilities(case, turn)) if has_some else ())
        return found

    def whole_records(self) -> Iterator[records.Record]:
        """The log with each reply's probabilities put back, as another run can take it."""
        for _, entry in self.entries():
            if type(record := entry.record) is records.Answered and record.response.probabilities is not None:
                with self.snapshot() as snapshot:
                    packed = snapshot.probabilities(record.case, record.turn)
                record = structs.replace(record, response=structs.replace(record.response, probabilities=packed))
            yield record

    def all_cases(self) -> Iterator[StoredCase]:
        head, targets = self.totals().head, len(self.plan.targets)
        ends = [cases_of_target(self.plan, head, target) * targets for target in range(targets)]
        return self.cases(case for case in range(max(ends)) if case < ends[case % targets])

    def asked_cases_of(self, target: int) -> Iterator[StoredCase]:
        return self.cases(self.asked_of(target))

    def asked_of(self, target: int) -> Iterator[int]:
        totals = self.totals()
        own, end = totals.targets[target], cases_of_target(self.plan, totals.head, target)
        back = range(self.plan.cases_per_target - own.taken_from_back, end)
        return (self.plan.case(target, position) for position in chain(range(min(own.taken_from_front, end)), back))

    def _case(self, snapshot: Snapshot, number: int) -> StoredCase:
        place = self.plan.place(number)
        suite, question = (
            self.groups.suite_of(place.question),
            as_asked(snapshot.question(place.question), self.plan, number),
        )
        index = snapshot.index(number)
        if index is None:
            return StoredCase(number, place, suite, question)
        verdict = None if index.verdict is None else snapshot.entry(index.verdict).record
        failed = (snapshot.entry(sequence).record for sequence in index.failures)
        return StoredCase(
            number,
            place,
            suite,
            question,
            attempts=index.attempts,
            response=stored_response(snapshot, index),
            score=verdict.score if isinstance(verdict, records.Graded) else None,
            unresolved=verdict if isinstance(verdict, records.Unresolved) else None,
            failures=tuple(record.failure for record in failed if isinstance(record, records.Failed)),
            history=stored_history(snapshot, index) if index.turns else (),
        )
