"""How a run lies in LMDB, and typed look-ups within one transaction.

meta       "format" and "plan"; the plan is written after the last question, so a run with one is whole
questions  number -> Question
log        sequence -> Entry
cases      case -> CaseIndex
open       case -> nothing, for each case that has been asked and has neither passed nor failed
units      name -> passed and resolved cases, for each repeated question and each template
totals     "h" -> Head, "t" number -> TargetTotals, "y" number -> Tally
probabilities  case, turn -> packed positions; the table is made with its first row

Numbers are eight bytes, big-endian, so that they sort and are mostly written in order. Each value but the format is
MessagePack followed by a CRC-32 of its key and itself: LMDB checks nothing, and one changed bit can turn a verdict.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol
from zlib import crc32

from msgspec import msgpack

from actors.store.totals import CaseIndex, Head, Tally, TargetTotals, Totals
from protocol.body_secrets import NOT_STORED, secrets_in
from protocol.errors import FreshBenchError
from protocol.plan import LONG_SECRET, Plan
from protocol.questions import Question
from protocol.records import Entry

FORMAT = 3
DATA_FILE, LOCK_FILE = "data.mdb", "lock.mdb"
TABLES = ("meta", "questions", "log", "cases", "open", "units", "totals")
PROBABILITIES = "probabilities"

_encode = msgpack.Encoder().encode
_decode_question = msgpack.Decoder(Question).decode
_decode_entry = msgpack.Decoder(Entry).decode
_decode_unit = msgpack.Decoder(tuple[int, int]).decode
_decode_index = msgpack.Decoder(CaseIndex).decode
_decode_nothing = msgpack.Decoder(None).decode
# These tables have keys alike, so only a value tells whose page it is.
_DECODERS: dict[str, Callable[[bytes], object]] = {
    "questions": _decode_question,
    "log": _decode_entry,
    "cases": _decode_index,
    "open": _decode_nothing,
}


def key(number: int) -> bytes:
    return number.to_bytes(8)


def row(name: bytes, value: object) -> tuple[bytes, bytes]:
    content = _encode(value)
    return name, content + crc32(content, crc32(name)).to_bytes(4)


def store_error(folder: Path, problem: object, advice: str) -> FreshBenchError:
    return FreshBenchError(f"The run in {folder} {problem}. {advice}", code="store")


def damaged(folder: Path, cause: object) -> FreshBenchError:
    return store_error(folder, f"is damaged ({cause})", "Copy it again in full, or move it out of the results folder.")


def not_begun(folder: Path) -> FreshBenchError:
    return FreshBenchError(f"The run in {folder} has not begun, and holds no answers.", code="not_begun")


class Table(Protocol):
    """Stored keys and values, in the order of the keys."""

    def get(self, name: bytes) -> bytes | None: ...
    def before(self, name: bytes) -> tuple[bytes, bytes] | None: ...
    def since(self, name: bytes) -> Iterator[tuple[bytes, bytes]]: ...


class Snapshot:
    """A consistent view of a run, valid while its transaction lasts."""

    def __init__(self, folder: Path, tables: Mapping[str, Table]) -> None:
        self._folder, self._tables = folder, tables
        # Keys that an older FreshBench left in the plan's extra bodies, which a server may have repeated in the log.
        self.stored_keys: Sequence[bytes] = ()

    def _checked(self, name: bytes, stored: bytes) -> bytes:
        content = stored[:-4]
        if stored[-4:] != crc32(content, crc32(name)).to_bytes(4):
            raise damaged(self._folder, "a record does not match its checksum")
        return content

    def _get(self, table: str, name: bytes) -> bytes | None:
        if (stored := self._tables[table].get(name)) is not None:
            return self._checked(name, stored)
        # Absent only if the records on both sides are sound: one of them may be this one, under a garbled key.
        self._check_neighbour(table, self._tables[table].before(name))
        self._check_neighbour(table, next(self._tables[table].since(name), None))
        return None

    def _check_neighbour(self, table: str, neighbour: tuple[bytes, bytes] | None) -> None:
        if neighbour:
            _DECODERS.get(table, bytes)(self._checked(*neighbour))

    def _from(self, table: str, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        if start and self._tables[table].get(start) is None:
            # A search that a garbled key has misled ends right beside that key.
            self._check_neighbour(table, self._tables[table].before(start))
        return ((name, self._checked(name, stored)) for name, stored in self._tables[table].since(start))

    def plan(self) -> Plan:
        stored_format, plan = map(self._tables["meta"].get, (b"format", b"plan"))
        if stored_format is None or plan is None or not stored_format.isdigit():
            raise damaged(self._folder, "its plan is missing") if any(self._from("log")) else not_begun(self._folder)
        if int(stored_format) > FORMAT:
            problem = f"has store format {int(stored_format)}, and this FreshBench reads up to {FORMAT}"
            raise store_error(self._folder, problem, "Upgrade FreshBench to open it.")
        decoded = msgpack.decode(content := self._checked(b"plan", plan), type=Plan)
        if any(NOT_STORED in (target.sampling.extra_body or "") for target in decoded.targets):
            bodies = (target["sampling"].get("extra_body") or "{}" for target in msgpack.decode(content)["targets"])
            self.stored_keys = [key.encode() for body in bodies for key in secrets_in(body) if len(key) >= LONG_SECRET]
        return decoded

    def _entry(self, stored: bytes) -> Entry:
        for secret in self.stored_keys:
            # Of the same length, so that the record's framing holds.
            stored = stored.replace(secret, b"*" * len(secret))
        return _decode_entry(stored)

    def head(self) -> Head:
        stored = self._get("totals", b"h")
        if not stored and any(self._from("log")):
            raise damaged(self._folder, "its totals are missing")
        return msgpack.decode(stored, type=Head) if stored else Head()

    def totals(self, plan: Plan) -> Totals:
        totals = Totals(self.head(), [TargetTotals() for _ in plan.targets], {})
        for name, value in self._from("totals", b"m"):
            if name.startswith(b"m"):
                target, suite, expected, counts = msgpack.decode(value, type=tuple[int, int, str, dict[str, int]])
                totals.confusion.setdefault((target, suite), {})[expected] = counts
            elif name.startswith(b"t"):
                totals.targets[int.from_bytes(name[1:])] = msgpack.decode(value, type=TargetTotals)
            else:
                totals.tallies[int.from_bytes(name[1:])] = msgpack.decode(value, type=Tally)
        return totals

    def question(self, number: int) -> Question:
        return _decode_question(self._get("questions", key(number)) or b"")

    def questions(self, start: int) -> Iterator[tuple[Question, int]]:
        """Each question from `start` on, with its size in bytes."""
        return ((_decode_question(value), len(value)) for _, value in self._from("questions", key(start)))

    def entry(self, sequence: int) -> Entry:
        return self._entry(self._get("log", key(sequence)) or b"")

    def entries(self, start: int) -> Iterator[Entry]:
        return (self._entry(value) for _, value in self._from("log", key(start)))

    def index(self, case: int) -> CaseIndex | None:
        stored = self._get("cases", key(case))
        return None if stored is None else _decode_index(stored)

    def indexes(self, start: int) -> Iterator[tuple[int, CaseIndex]]:
        return ((int.from_bytes(name), _decode_index(value)) for name, value in self._from("cases", key(start)))

    def probabilities(self, case: int, turn: int) -> bytes:
        """Of a reply that has some."""
        if PROBABILITIES not in self._tables or (stored := self._get(PROBABILITIES, key(case) + key(turn))) is None:
            raise damaged(self._folder, "a reply's probabilities are missing")
        return msgpack.decode(stored, type=bytes)

    def unit(self, name: bytes) -> tuple[int, int] | None:
        stored = self._get("units", name)
        return None if stored is None else _decode_unit(stored)

    def open_cases(self) -> Iterator[tuple[int, CaseIndex]]:
        for name, value in self._from("open"):
            _decode_nothing(value)
            yield int.from_bytes(name), _decode_index(self._get("cases", name) or b"")
