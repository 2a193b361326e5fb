"""Which private questions went to which hosts outside this machine, and when. The record holds hashes, never text.

It is a folder in the user's data, so it outlives any project's results. Each worker appends to a file of its own,
once it has a connection and before it sends, so runs need no lock and no kill loses a request that went out.
"""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from msgspec import DecodeError, Struct, json

from actors.store.reader import LogReader
from freshbench.base.settings import Settings
from protocol.addresses import on_this_machine
from protocol.errors import FreshBenchError
from protocol.exposure import HASH_SIZE, HASHES, WATCHLIST, Sent, Watchlist
from protocol.plan import Target
from protocol.questions import Question, SuiteInfo
from suites.identity import asked, told


class Visit(Struct, frozen=True):
    host: str
    models: list[str]
    # Of the suite, or 1.
    questions: int
    first: datetime
    last: datetime


class ExposedQuestion(Struct, frozen=True):
    id: str
    template: bool
    hosts: list[Visit]


class Exposure(Struct, frozen=True, omit_defaults=True):
    """Of a suite's present questions. A template counts as one."""

    exposed: int
    of: int
    first_sent: datetime | None
    hosts: list[Visit]
    questions: list[ExposedQuestion] | None = None


def record_folder(settings: Settings) -> Path:
    if folder := settings.get("FRESHBENCH_DATA"):
        return Path(folder).expanduser().absolute() / "exposure"
    from platformdirs import user_data_path

    return user_data_path("freshbench") / "exposure"


class HashedQuestion(Struct, frozen=True, gc=False):
    """A question, with no text."""

    id: str
    cluster: str | None
    hash: str

    @classmethod
    def of(cls, question: Question) -> "HashedQuestion":
        text = told(asked(question), question.grader)
        return cls(question.id, question.cluster, hashlib.sha256(text.encode()).hexdigest()[:HASH_SIZE])


def _templates(suite: SuiteInfo) -> dict[str, str]:
    return json.decode(suite.provenance.get("templates", "{}"), type=dict[str, str])


def _counted(suite: SuiteInfo, units: Iterable[HashedQuestion]) -> Iterator[HashedQuestion]:
    """Each instance gives way to its template, which is its own cluster."""
    templates = _templates(suite)
    for unit in units:
        stem = unit.id.rpartition("-")[0]
        yield HashedQuestion(stem, stem, templates[stem]) if stem == unit.cluster and stem in templates else unit


def watch(log: LogReader, targets: Sequence[Target], socket_folder: str) -> None:
    """Tells a run's workers what to record. Call it before they are briefed."""
    plan = log.plan
    if all(on_this_machine(url) for target in targets for url in target.urls):
        return
    if not any(suite.private for suite in plan.suites):
        return
    width = len(plan.cases_of(0))
    folder = record_folder(Settings())
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        _write_hashes(log, width, Path(socket_folder, HASHES))
        Path(socket_folder, WATCHLIST).write_bytes(json.encode(Watchlist(str(folder), width)))
    except OSError as error:
        raise _unusable(folder, "written", error) from None


def _write_hashes(log: LogReader, width: int, path: Path) -> None:
    plan, questions = log.plan, log.questions()
    hashes = (
        unit.hash if suite.private else ""
        for suite in plan.suites
        for unit in _counted(suite, map(HashedQuestion.of, islice(questions, suite.selected)))
    )
    with path.open("wb") as file:
        for number, each in enumerate(hashes):
            file.seek(plan.cases_of(number).start // width * HASH_SIZE)
            file.write(each.ljust(HASH_SIZE).encode())


def _unusable(folder: Path, verb: str, error: OSError) -> FreshBenchError:
    return FreshBenchError(
        f"The record of where private questions go cannot be {verb} in {folder} ({error.strerror}). "
        "Fix that, or set FRESHBENCH_DATA to another folder.",
        code="settings",
    )


class ExposureRecord:
    """The record, less its repeats."""

    def __init__(self, folder: Path) -> None:
        # The first and last time, by hash and then by host and model.
        self._times: defaultdict[str, dict[tuple[str, str], tuple[datetime, datetime]]] = defaultdict(dict)
        try:
            for sent in _lines(folder):
                first, last = self._times[sent.hash].get((sent.host, sent.model), (sent.at, sent.at))
                self._times[sent.hash][sent.host, sent.model] = min(first, sent.at), max(last, sent.at)
        except OSError as error:
            raise _unusable(folder, "read", error) from None

    def exposure(self, suite: SuiteInfo, units: Iterable[HashedQuestion], *, by_question: bool) -> Exposure:
        present = list(dict.fromkeys(_counted(suite, units)))
        exposed = [unit for unit in present if unit.hash in self._times]
        hosts = self._visits(exposed)
        questions = None
        if by_question:
            templates = set(_templates(suite).values())
            questions = [ExposedQuestion(unit.id, unit.hash in templates, self._visits([unit])) for unit in exposed]
        return Exposure(len(exposed), len(present), min((each.first for each in hosts), default=None), hosts, questions)

    def _visits(self, units: list[HashedQuestion]) -> list[Visit]:
        by_host = defaultdict(list)
        for unit in units:
            for (host, model), (first, last) in self._times[unit.hash].items():
                by_host[host].append((unit.id, model, first, last))
        visits = []
        for host in sorted(by_host):
            ids, models, firsts, lasts = zip(*by_host[host], strict=True)
            visits.append(Visit(host, sorted(set(models)), len(set(ids)), min(firsts), max(lasts)))
        return visits


def _lines(folder: Path) -> Iterator[Sent]:
    decoder = json.Decoder(Sent)
    for path in folder.iterdir() if folder.exists() else ():
        if path.suffix == ".jsonl":
            with path.open("rb") as file:
                for line in file:
                    # A line that a full disk or a kill cut short is of a request that was not sent.
                    with suppress(DecodeError):
                        yield decoder.decode(line)


def changed_at(path: Path) -> datetime:
    return datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
