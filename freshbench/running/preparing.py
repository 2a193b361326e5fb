"""What comes before `execute`. It starts no process and writes no run, so every front end does it in its own."""

from math import inf

from msgspec import structs

from freshbench.base.settings import Settings
from freshbench.options.speed import for_speed, refuse_levels
from freshbench.options.table import RunRequest
from freshbench.results.history import History
from freshbench.running.observer import RunObserver
from protocol.environment import withhold
from protocol.errors import FreshBenchError
from protocol.plan import Plan, Target


def prepare(request: RunRequest, observer: RunObserver) -> RunRequest:
    """Settles which suites are meant, which may take a question to the user."""
    if request.dry_run and request.resume:
        raise FreshBenchError("--dry-run is for a new run. `freshbench show` tells what is left of one.", code="usage")
    if request.reuse and request.resume:
        raise FreshBenchError("--reuse makes a new run. Leave out --reuse or --resume.", code="usage")
    if request.speed and not request.resume:
        return for_speed(request)
    if not request.resume:
        refuse_levels(request)
    if request.fidelity and not request.resume:
        from freshbench.options.fidelity import with_defaults

        request = with_defaults(request)
    elif not request.resume and (request.reference or request.max_kl):
        message = "`reference` and `max_kl` are for `freshbench fidelity`. Use that, or add `fidelity: true`."
        raise FreshBenchError(message, code="usage")
    # A run holds its questions.
    if (request.resume or request.reference) and not request.suites:
        return request
    from suites.catalogue.discovery import choose_suites

    paths = choose_suites(request.suites, request.include_examples, observer.wants_examples, note=observer.preparing)
    return structs.replace(request, suites=list(map(str, paths)))


def resuming(request: RunRequest, run: str | None) -> RunRequest:
    """The request as one to finish a run, by default the newest unfinished one. A config's suites play no part."""
    history = History(Settings())
    try:
        if not run:
            # Another size is wanted of the latest run, and not of an older one that was given up.
            run = str(log.folder) if _is_of_size((log := history.newest_unfinished()).plan, request) else "latest"
    except FreshBenchError as error:
        if error.code != "run_not_found" or not (request.limit or request.repetitions) or not history.folders():
            raise
        run = "latest"
    return structs.replace(request, suites=[], reuse=(), resume=run)


def _sizes(plan: Plan, request: RunRequest) -> tuple[tuple[float, int], tuple[float, int]]:
    """The limit and repetitions that the run has, and those that are wanted."""
    # A generator has no "all": without a limit it makes a default number.
    drawn = not plan.selection.ids and any(suite.kind == "generated" for suite in plan.suites)
    limit = plan.selection.limit or (max(suite.selected for suite in plan.suites) if drawn else inf)
    most = plan.scorecard.whole_area if plan.scorecard else inf
    return (limit, plan.repetitions), (min(request.limit or limit, most), request.repetitions or plan.repetitions)


def _is_of_size(plan: Plan, request: RunRequest) -> bool:
    if plan.speed:
        return not request.repetitions and request.limit in (None, plan.speed.levels[0].requests)
    had, wants = _sizes(plan, request)
    return had == wants


def asks_for_more(plan: Plan, request: RunRequest) -> bool:
    """More questions or repetitions than the run has, and fewer of neither, from one whose answers can be reused."""
    had, wants = _sizes(plan, request)
    unlike = plan.measures or plan.synthetic or plan.imported_from or plan.outside_answers
    return not unlike and wants != had and wants[0] >= had[0] and wants[1] >= had[1]


def fetch_missing(request: RunRequest, settings: Settings, observer: RunObserver, *, hub_files: bool = True) -> None:
    from suites.catalogue.sources import benchmarks_among, hub_files_among

    named = hub_files_among(request.suites, request.encoding) if hub_files else []
    files = [each for each in named if not each.cached(settings.cache_folder).exists()]
    if (benchmarks := benchmarks_among(request.suites)) or files:
        from freshbench.library.download import Downloader

        # Git may be started, and the targets whose keys it must not see are not made yet.
        withhold(
            Target("", "", "", key_variable=one.key_variable or "", body_template=f"{one.headers} {one.extra_body}")
            for one in request.targets
        )
        with observer.downloads() as progress:
            downloader = Downloader(settings, progress=progress)
            for benchmark in benchmarks:
                downloader.fetch_missing([benchmark], benchmark.shots_in(request.selection))
            for file in files:
                downloader.fetch_hub_file(file)
