"""Writes a run. Only the holder of the run's lock may use this, and each commit is synced before it returns."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Self

import lmdb
from msgspec import structs

from actors.store.environment import MAP_ROOM, naming_damage, open_whole, too_large
from actors.store.layout import FORMAT, PROBABILITIES, TABLES, Snapshot, key, row, store_error
from actors.store.ledger import Ledger
from actors.store.recent import Recent
from actors.store.totals import Groups, Totals
from protocol.beginnings import may_be_long
from protocol.order import packed_clusters
from protocol.plan import Plan
from protocol.questions import Question
from protocol.records import Answered, Entry, Record
from suites.wording import as_asked

# A transaction keeps its pages in memory, so a large suite is written in several.
_QUESTION_BATCH_BYTES = 4 << 20
_REWRITE_BATCH = 2048
_FOLDED = [name for name in TABLES if name not in ("meta", "questions")]


class _Table:
    """A table as LMDB's own transaction sees it, with what that has not yet committed."""

    def __init__(self, cursor: Callable[[], "lmdb.Cursor[bytes]"], get: Callable[[bytes], bytes | None]) -> None:
        self._cursor, self._get = cursor, get

    def get(self, name: bytes) -> bytes | None:
        return self._get(name)

    def before(self, name: bytes) -> tuple[bytes, bytes] | None:
        cursor = self._cursor()
        return cursor.item() if (cursor.prev() if cursor.set_range(name) else cursor.last()) else None

    def since(self, name: bytes) -> Iterator[tuple[bytes, bytes]]:
        cursor = self._cursor()
        return iter(cursor if cursor.set_range(name) else ())


def _probabilities_apart(entries: Sequence[Entry]) -> tuple[list[Entry], list[tuple[bytes, bytes]]]:
    """They are many times the size of a reply, and few readers want them."""
    kept, rows = list(entries), []
    for place, entry in enumerate(entries):
        if type(answer := entry.record) is Answered and (packed := answer.response.probabilities):
            rows.append(row(key(answer.case) + key(answer.turn), packed))
            response = structs.replace(answer.response, probabilities=b"")
            kept[place] = Entry(entry.at, structs.replace(answer, response=response))
    return kept, rows


class LogWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._explained(), ExitStack() as undo:
            self._environment = undo.enter_context(open_whole(folder, write=True))
            self._tables = {name: self._environment.open_db(name.encode()) for name in TABLES}
            undo.pop_all()
        self._long_prompts = False
        self._questions: list[tuple[bytes, bytes]] = []
        self._clusters: dict[int, int] = {}
        self._question_count = self._question_bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._environment.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with naming_damage(self._folder):
                yield
        except lmdb.MemoryError as error:
            raise too_large(self._folder) from error
        except lmdb.Error as error:
            advice = (
                "Everything stored before is safe. Free some disk space or make the folder writable, "
                "then use `freshbench resume` if the run had begun."
            )
            raise store_error(self._folder, f"could not be written ({error})", advice) from error

    def _commit(self, write: Callable[["lmdb.Transaction[bytes]"], None]) -> None:
        """`write` is called anew, in a larger map, for as long as it fills the map."""
        room = MAP_ROOM
        with self._explained():
            while True:
                with suppress(lmdb.MapFullError):
                    with self._environment.begin(write=True) as transaction:
                        write(transaction)
                    return
                # The totals have counted what was not committed.
                vars(self).pop("_state", None)
                self._grow(room)
                room *= 2

    def _grow(self, room: int) -> None:
        self._environment.set_mapsize(self._environment.info()["map_size"] + (room >> 20 << 20))

    def _snapshot(self, transaction: "lmdb.Transaction[bytes]") -> Snapshot:
        tables = {
            name: _Table(partial(transaction.cursor, table), partial(transaction.get, db=table))
            for name, table in self._tables.items()
        }
        return Snapshot(self._folder, tables)

    def add_question(self, question: Question) -> None:
        if question.cluster:
            self._clusters[self._question_count] = hash(question.cluster)
        name, value = row(key(self._question_count), question)
        self._questions.append((name, value))
        self._question_count += 1
        self._long_prompts = self._long_prompts or may_be_long(question.prompt)
        self._question_bytes += len(value)
        if self._question_bytes > _QUESTION_BATCH_BYTES:
            self._commit_questions()

    def _commit_questions(self, plan: Plan | None = None) -> None:
        def write(transaction: "lmdb.Transaction[bytes]") -> None:
            transaction.cursor(db=self._tables["questions"]).putmulti(self._questions, append=True)
            if plan:
                self._put_plan(transaction, plan)

        self._commit(write)
        self._questions, self._question_bytes = [], 0

    def with_clusters(self, plan: Plan) -> Plan:
        """A race asks the questions of a cluster together, so its plan must know which those are."""
        if plan.order_seed is None or not self._clusters:
            return structs.replace(plan, clusters=b"")
        groups = Groups(plan)
        names = {number: (groups.suite_of(number), name) for number, name in self._clusters.items()}
        return structs.replace(plan, clusters=packed_clusters(map(names.get, range(plan.question_count))))

    def freeze(self, plan: Plan) -> None:
        """Ends the questions. From here on the run exists."""
        assert plan.question_count == self._question_count
        self._commit_questions(structs.replace(plan, long_prompts=self._long_prompts))

    def _put_plan(self, transaction: "lmdb.Transaction[bytes]", plan: Plan) -> None:
        transaction.put(b"format", b"%d" % FORMAT, db=self._tables["meta"])
        transaction.put(*row(b"plan", plan), db=self._tables["meta"])

    def rewrite(self, graders: str, revise: Callable[[Record, Callable[[int], str]], Record | None]) -> None:
        """Folds the log anew for other graders, all at once or not at all, and in today's format.

        `revise` is given each record and a way to find a case's prompt, and returns what stands in its place.
        """
        # The old log stays until the new one is committed. With room for both, the work is not done twice.
        with self._explained():
            with self._environment.begin() as transaction:
                tables = [transaction.stat(self._tables[name]) for name in _FOLDED]
            size = sum((table["leaf_pages"] + table["overflow_pages"]) * table["psize"] for table in tables)
            self._grow(size + size // 4)
        self._commit(partial(self._refold, graders, revise))

    def _refold(
        self,
        graders: str,
        revise: Callable[[Record, Callable[[int], str]], Record | None],
        transaction: "lmdb.Transaction[bytes]",
    ) -> None:
        with self._environment.begin() as before:
            old = self._snapshot(before)
            plan = structs.replace(old.plan(), graders=graders)
            for name in _FOLDED:
                transaction.drop(self._tables[name], delete=False)
            self._put_plan(transaction, plan)
            self._state = plan, Groups(plan), self._snapshot(transaction).totals(plan), Recent()
            entries = (
                Entry(entry.at, record)
                for entry in old.entries(0)
                if (
                    record := revise(
                        entry.record, lambda case: as_asked(old.question(plan.place(case).question), plan, case).prompt
                    )
                )
            )
            while batch := list(islice(entries, _REWRITE_BATCH)):
                self._fold(transaction, batch)

    @cached_property
    def _state(self) -> tuple[Plan, Groups, Totals, Recent]:
        with self._explained(), self._environment.begin() as transaction:
            snapshot = self._snapshot(transaction)
            plan = snapshot.plan()
            return plan, Groups(plan), snapshot.totals(plan), Recent()

    @property
    def sequence(self) -> int:
        return self._state[2].head.sequence

    def record(self, record: Record) -> None:
        self.append(self.sequence, [Entry(time.time(), record)])

    def append(self, sequence: int, entries: Sequence[Entry]) -> None:
        """Commits the entries with all that they change, or nothing. A batch that is already there is left alone."""
        if sequence + len(entries) <= self.sequence:
            return
        assert sequence == self.sequence, "the log has no gaps"
        entries, apart = _probabilities_apart(entries)
        if apart and PROBABILITIES not in self._tables:
            with self._explained():
                self._grow(MAP_ROOM)
                self._tables[PROBABILITIES] = self._environment.open_db(PROBABILITIES.encode())

        def write(transaction: "lmdb.Transaction[bytes]") -> None:
            for name, value in apart:
                transaction.put(name, value, db=self._tables[PROBABILITIES])
            self._fold(transaction, entries)

        self._commit(write)

    def _fold(self, transaction: "lmdb.Transaction[bytes]", entries: Sequence[Entry]) -> None:
        plan, groups, totals, recent = self._state
        put, tables = transaction.put, self._tables
        rows = [row(key(number), entry) for number, entry in enumerate(entries, totals.head.sequence)]
        transaction.cursor(db=tables["log"]).putmulti(rows, append=True)
        recent.stored = self._snapshot(transaction)
        recent.keep_answers(totals.head.sequence, entries, rows)
        ledger = Ledger(plan, groups, totals, recent)
        for entry in entries:
            ledger.apply(entry)
        for case, index in ledger.cases.items():
            name, value = row(key(case), index)
            put(name, value, db=tables["cases"])
            if index.resolved:
                transaction.delete(name, db=tables["open"])
            elif case not in recent.open_cases:
                put(*row(name, None), db=tables["open"])
        recent.keep_cases(ledger.cases)
        for name, unit in ledger.units.items():
            put(*row(name, unit), db=tables["units"])
        for number in ledger.targets:
            put(*row(b"t" + key(number), totals.targets[number]), db=tables["totals"])
        for number in ledger.tallies:
            put(*row(b"y" + key(number), totals.tallies[number]), db=tables["totals"])
        for target, suite, expected in ledger.confusion_rows:
            # A class's name may be longer than a key can be.
            name = b"m" + key(target) + key(suite) + blake2b(expected.encode(), digest_size=16).digest()
            put(*row(name, (target, suite, expected, totals.confusion[target, suite][expected])), db=tables["totals"])
        put(*row(b"h", totals.head), db=tables["totals"])

    def forget_dead_readers(self) -> None:
        """A reader that was killed in mid-transaction would pin old pages, and the file would balloon."""
        self._environment.reader_check()
