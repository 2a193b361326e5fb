"""Describes suite files and benchmarks. One that cannot be read is described by its problem."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from freshbench.base.settings import Settings
from freshbench.base.wording import printable
from freshbench.library.exposure import Exposure, ExposureRecord, HashedQuestion, changed_at
from protocol.errors import FreshBenchError
from protocol.questions import Selection
from suites.benchmarks.base import Benchmark
from suites.catalogue.cases import kind_of, title_of
from suites.catalogue.plugins import installed, load_installed
from suites.catalogue.registry import registry
from suites.catalogue.scorecard import BENCHMARKS, MEMBERS, PER_AREA, SCORECARD
from suites.catalogue.sources import load_path
from suites.data.pins import Unavailable, unavailable
from suites.generators.base import Generator
from suites.loading.files import Loader, sound


class Listed(Struct, frozen=True):
    path: str
    # Only a file that we ship is anything else, and those can be read.
    kind: str = "private"
    name: str | None = None
    questions: int | None = None
    fingerprint: str | None = None
    problem: str | None = None
    # It holds terminal tasks, and so needs a harness.
    tasks: bool = False
    # Both only for a private suite that can be read.
    changed: datetime | None = None
    exposure: Exposure | None = None


def describe(path: Path, record: ExposureRecord, *, by_question: bool = False, encoding: str | None = None) -> Listed:
    units: list[HashedQuestion] = []
    shown = printable(str(path))
    try:
        reading, cache = Selection(encoding=encoding), Settings().cache_folder
        loader = Loader(reading, lambda question: units.append(HashedQuestion.of(question)), cache=cache)
        (suite,) = sound([load_path(loader, path)])
    except FreshBenchError as error:
        return Listed(shown, problem=printable(str(error)))
    listed = Listed(shown, suite.kind, suite.name, suite.available, suite.fingerprint, tasks=suite.tasks)
    if not suite.private:
        return listed
    exposure = record.exposure(suite, units, by_question=by_question)
    return structs.replace(listed, changed=changed_at(path), exposure=exposure)


class ListedBenchmark(Struct, frozen=True):
    name: str
    title: str
    # A run fetches what is missing.
    status: Literal["ready", "missing", "unavailable"]
    kind: str = "private"
    # Known without running it only where it has pinned data.
    questions: int | None = None
    size_bytes: int = 0
    max_shots: int = 0
    licence: str = ""
    credit: str = ""
    # Of a generator.
    category: str | None = None
    summary: str | None = None
    # It holds terminal tasks, and so needs a harness.
    tasks: bool = False
    problem: str | None = None


def describe_benchmark(benchmark: type[Benchmark], cache: Path) -> ListedBenchmark:
    held = [pin for pin in benchmark.data if pin.path(cache).exists()]
    listed = ListedBenchmark(
        benchmark.name,
        title_of(benchmark),
        "ready" if len(held) == len(benchmark.data) else "missing",
        kind_of(benchmark),
        None if benchmark.paired else benchmark.question_count or sum(pin.rows for pin in benchmark.data) or None,
        sum(pin.size_bytes for pin in benchmark.data),
        benchmark.max_shots,
        benchmark.licence,
        benchmark.credit,
    )
    if issubclass(benchmark, Generator):
        listed = structs.replace(listed, category=benchmark.category, summary=benchmark.summary)
    try:
        if repository := benchmark.repository:
            listed = structs.replace(listed, status="missing", questions=repository.tasks, tasks=True)
            if repository.path(cache).exists():
                repository.checkout(cache)
                listed = structs.replace(listed, status="ready")
        for pin in held:
            if benchmark.private:
                pin.read(cache)
            else:
                pin.check(cache)
    except Unavailable as cause:
        error = unavailable(listed.title, cause, f"`freshbench download {benchmark.name}` fetches it.")
        return structs.replace(listed, status="unavailable", problem=printable(str(error)))
    return listed


def describe_benchmarks(cache: Path) -> list[ListedBenchmark]:
    benchmarks, broken = registry()
    listed = [describe_benchmark(benchmark, cache) for benchmark in benchmarks.values()]
    for name, cause in broken.items():
        error = unavailable(name, f"its module cannot be loaded ({cause})", "Fix or remove it.")
        listed.append(ListedBenchmark(name, name, "unavailable", problem=printable(str(error))))
    for name, point in installed().items():
        try:
            listed.append(describe_benchmark(load_installed(point), cache))
        except FreshBenchError as fault:
            listed.append(ListedBenchmark(name, name, "unavailable", problem=printable(str(fault))))
    return [*listed, _describe_scorecard([each for each in listed if each.name in BENCHMARKS])]


def _describe_scorecard(members: list[ListedBenchmark]) -> ListedBenchmark:
    """It is never unavailable, since it does without what is."""
    return ListedBenchmark(
        SCORECARD,
        "Scorecard",
        "ready" if all(each.status == "ready" for each in members) else "missing",
        "selection",
        PER_AREA * len(MEMBERS),
        sum(each.size_bytes for each in members),
        credit=f"A fixed sample of {', '.join(each.name for each in members)} and fresh questions",
    )
