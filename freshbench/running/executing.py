"""Carries a prepared request out. Each way imports what it needs, so that showing a finished run stays quick."""

from msgspec import structs

from freshbench.base.settings import Settings
from freshbench.options.table import RunRequest
from freshbench.results.history import History
from freshbench.results.lookup import find_run
from freshbench.results.summary import Summary
from freshbench.running.observer import RunObserver
from freshbench.running.preparing import asks_for_more, fetch_missing
from freshbench.running.resuming import resume_run


def execute(request: RunRequest, observer: RunObserver) -> Summary:
    """The calling process is the run's supervisor meanwhile. `freshbench.running.detach` gives it one of its own."""
    settings = Settings()
    if not request.resume:
        from freshbench.running.starting import start

        return start(request, settings, observer)
    log = find_run(History(settings), request.resume)
    if request.suites:
        from suites.catalogue.discovery import is_scorecard

        if log.plan.scorecard and is_scorecard(request.suites):
            request = structs.replace(request, suites=log.plan.scorecard.benchmarks)
        fetch_missing(request, settings, observer)
    if asks_for_more(log.plan, request):
        from freshbench.running.reuse.growing import grow

        return grow(log, request, settings, observer)
    if log.plan.imported_from and not log.plan.synthetic:
        from freshbench.running.adopting import adopt

        log = adopt(log, request, settings, observer)
    return resume_run(log, request, settings, observer)
