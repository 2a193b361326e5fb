"""The one way from the names of suites to their questions.

Files and benchmarks are checked, filtered and fingerprinted alike, and mix in one run. Naming only suite files imports
no benchmark, and nothing here opens a connection: data that is not in the cache is unavailable.
"""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from msgspec import structs

from protocol.errors import FreshBenchError
from protocol.questions import Question, Selection, SuiteInfo
from suites.catalogue.discovery import benchmark_named, is_scorecard
from suites.catalogue.scorecard import BENCHMARKS, sample_of
from suites.loading.documents import hub_file_of
from suites.loading.files import Checked, Inspector, Loader, as_text, sound
from suites.loading.tasks import load_tasks, tasks_in
from suites.tables.hub import HubFile, names_hub_file

if TYPE_CHECKING:
    from suites.benchmarks.base import Benchmark

# A suite file's path or a benchmark's name, as `choose_suites` gives them.
Name: TypeAlias = str | Path

# Short enough to type again.
_SEEDS = 10**9


def read_suites(
    names: Sequence[Name],
    selection: Selection,
    emit: Callable[[Question], None],
    cache: Path = Path(),
    *,
    resumed: bool = False,
) -> tuple[SuiteInfo, ...]:
    """The suites of one run, less those of which nothing is selected. Their ids are distinct, and so are their names.

    A filter value that matches nothing, or a selection that is empty, is a usage error. Where the selection has no
    seed, fresh questions get one at random, which `fresh_seed_of` tells.
    """
    if is_scorecard(names):
        names, selection = BENCHMARKS, sample_of(selection)
    seeds = (selection.fresh_seed, selection.seed, secrets.randbelow(_SEEDS))
    fresh_seed = next(seed for seed in seeds if seed is not None)
    loader = Loader(selection, emit, resumed=resumed, fresh_seed=fresh_seed, cache=cache)
    checked = [_load(loader, name, selection, cache) for name in names]
    suites = sound(checked)
    loader.files.check_used()
    loader.filters.check_matched()
    named = tuple(suite for suite in _named_apart(suites, [each.path for each in checked]) if suite.categories)
    if not named:
        raise FreshBenchError("No question matches all of --tag, --category and --id. Leave one out.", code="usage")
    return named


def fresh_seed_of(suites: Sequence[SuiteInfo]) -> int | None:
    """The one seed of all the fresh questions among a run's suites, if there are any."""
    return next((suite.fresh_seed for suite in suites if suite.fresh_seed is not None), None)


def check_suites(
    names: Sequence[Name], cache: Path = Path(), inspect: Inspector | None = None, reading: Selection | None = None
) -> list[Checked]:
    """All that a run of these suites would refuse, and the likely mistakes that it would let pass."""
    loader = Loader(reading or Selection(), lambda _: None, strict=True, inspect=inspect, cache=cache)
    checked = [_load(loader, name, Selection(), cache) for name in _spelt_out(names)]
    if all(each.info for each in checked):
        loader.files.check_used()
    return checked


def benchmarks_among(names: Sequence[Name]) -> "list[type[Benchmark]]":
    return [benchmark for name in _spelt_out(names) if (benchmark := _benchmark(name))]


def _is_path(name: Name) -> bool:
    return not (benchmark_named(str(name)) or names_hub_file(Path(name)))


def from_anywhere(names: Sequence[Name]) -> tuple[str, ...]:
    """Names that mean the same suites in any working folder."""
    return tuple(str(Path(name).absolute() if _is_path(name) else name) for name in names)


def gone_among(names: Sequence[Name]) -> list[Name]:
    """A pipe is gone too, once it has been read."""
    return [name for name in names if _is_path(name) and not (Path(name).is_file() or Path(name).is_dir())]


def _spelt_out(names: Sequence[Name]) -> list[Name]:
    return [each for name in names for each in (BENCHMARKS if is_scorecard([name]) else [name])]


def hub_files_among(names: Sequence[Name], encoding: str | None = None) -> list[HubFile]:
    return list(dict.fromkeys(found for name in names if (found := hub_file_of(Path(name), encoding))))


def task_suites_among(names: Sequence[Name]) -> list[str]:
    """Those that hold terminal tasks. It is known before anything is downloaded."""
    return [str(name) for name in names if (each.repository if (each := _benchmark(name)) else tasks_in(Path(name)))]


def check_harness(names: Sequence[Name], harnesses: Sequence[object]) -> None:
    """Refuses terminal tasks unless each target has a harness."""
    if not all(harnesses) and (suites := task_suites_among(names)):
        message = f"{suites[0]} holds terminal tasks, which a model can attempt only through a harness."
        raise FreshBenchError(f"{message} Add --harness terminus-2; `freshbench harnesses` lists them.", code="usage")


def _benchmark(name: Name) -> "type[Benchmark] | None":
    if Path(name).suffix.lower() != ".py":
        return benchmark_named(str(name))
    from suites.catalogue.plugins import load_file

    return load_file(Path(name))


def check_method(names: Sequence[Name], shots: int | None, protocol: str) -> None:
    """Refuses a way of asking that a new run could not keep to, before anything is downloaded for it."""
    if protocol == "paper":
        _check_paper_protocol(names)
    if not shots:
        return
    if not (benchmarks := benchmarks_among(names)):
        raise FreshBenchError("--shots is for benchmarks. In a suite file, put examples in `messages`.", code="usage")
    for benchmark in benchmarks:
        if not benchmark.max_shots:
            message = f"{benchmark.name} has no pinned split to take examples from. Run it without --shots."
            raise FreshBenchError(message, code="usage")
        if shots > benchmark.max_shots:
            raise FreshBenchError(f"{benchmark.name} takes --shots {benchmark.max_shots} at most.", code="usage")


def _check_paper_protocol(names: Sequence[Name]) -> None:
    from suites.catalogue.cases import has_paper_protocol
    from suites.catalogue.registry import registry

    for name in names:
        if is_scorecard([name]) or not ((benchmark := _benchmark(name)) and has_paper_protocol(benchmark)):
            able = ", ".join(sorted(each.name for each in registry().benchmarks.values() if has_paper_protocol(each)))
            message = f"{name} has no paper protocol. Leave out --protocol, or run one of {able}."
            raise FreshBenchError(message, code="unavailable")


def check_by_chat(protocol: str) -> None:
    """For what holds written questions or replies, and no likelihoods."""
    if protocol != "chat":
        message = "The paper protocol weighs likelihoods, which only `freshbench run` gets. Leave out --protocol."
        raise FreshBenchError(message, code="unavailable")


def _load(loader: Loader, name: Name, selection: Selection, cache: Path) -> Checked:
    if benchmark := _benchmark(name):
        from suites.catalogue.cases import load_benchmark

        return load_benchmark(loader, benchmark, selection, cache)
    return load_path(loader, Path(name))


def load_path(loader: Loader, path: Path) -> Checked:
    """A suite file, or a folder of terminal tasks."""
    return load_tasks(loader, path) if tasks_in(path) else loader.load(path)


def _named_apart(suites: list[SuiteInfo], paths: Sequence[Path]) -> Iterator[SuiteInfo]:
    """Suites that share a name gain as much of their paths as tells them apart. A published benchmark keeps its own."""
    for suite, path in zip(suites, paths, strict=True):
        namesakes = [other.absolute() for each, other in zip(suites, paths, strict=True) if each.name == suite.name]
        if len(namesakes) == 1 or suite.canonical:
            yield suite
        else:
            place = path.absolute().relative_to(os.path.commonpath(namesakes))
            yield structs.replace(suite, name=f"{suite.name} ({as_text(str(place))})")
