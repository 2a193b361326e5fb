"""Settles which areas of the scorecard can be asked here. One that cannot is recorded with its cause, and left out."""

from collections.abc import Callable
from functools import partial

from msgspec import structs

from freshbench.base.settings import Settings
from freshbench.library.download import Downloader
from freshbench.library.listing import describe_benchmark
from freshbench.options.table import RunRequest
from freshbench.running.launch import new_sandbox
from freshbench.running.observer import RunObserver
from protocol.errors import FreshBenchError
from protocol.scorecard import Area, Scorecard
from suites.benchmarks.base import Benchmark
from suites.catalogue.cases import title_of
from suites.catalogue.discovery import benchmark_named
from suites.catalogue.scorecard import MEMBERS, PER_AREA, VERSION, Member, sample_of


def settled(request: RunRequest, settings: Settings, observer: RunObserver | None) -> tuple[RunRequest, Scorecard]:
    """The request as one for the benchmarks that are available. Without an observer nothing is downloaded."""
    selection = sample_of(request.selection)
    if observer:
        with observer.downloads() as progress:
            fetch = partial(_fetch, Downloader(settings, progress=progress, patient=False))
            areas = tuple(_area(member, fetch, "could not be fetched") for member in MEMBERS)
    else:
        areas = tuple(_area(member, partial(_check_held, settings), "is not downloaded") for member in MEMBERS)
    card = Scorecard(VERSION, selection.seed or 0, selection.limit or PER_AREA, PER_AREA, areas)
    return structs.replace(request, suites=card.benchmarks, limit=selection.limit, seed=selection.seed), card


def _fetch(downloader: Downloader, benchmark: type[Benchmark]) -> None:
    downloader.fetch(benchmark, benchmark.pins(None))


def _check_held(settings: Settings, benchmark: type[Benchmark]) -> None:
    if (listed := describe_benchmark(benchmark, settings.cache_folder)).status != "ready":
        missing = (
            f"{listed.title} is not downloaded, and so not counted. `freshbench download {listed.name}` fetches it."
        )
        raise FreshBenchError(listed.problem or missing, code="unavailable")


def _area(member: Member, get_data: Callable[[type[Benchmark]], None], lacking: str) -> Area:
    title, cause = member.benchmark, "its benchmark cannot be loaded"
    try:
        if not (benchmark := benchmark_named(member.benchmark)):
            return Area(member.area, member.benchmark, title, cause)
        title, cause = title_of(benchmark), "no sandbox works here to run the code in"
        if member.runs_code:
            new_sandbox()
        cause = f"its data {lacking}"
        get_data(benchmark)
    except FreshBenchError as error:
        if error.code not in ("unavailable", "no_sandbox"):
            raise
        return Area(member.area, member.benchmark, title, cause, str(error))
    return Area(member.area, member.benchmark, title, needs_tools=member.needs_tools)
