"""Finishes a stored run. One with nothing left to do is only shown: no actor is started, and nothing is written."""

import tempfile
from collections.abc import Sequence

from msgspec import structs

from actors.early_stopping.stopper import overrun
from actors.store.lock import is_live, read_address
from actors.store.reader import LogReader
from actors.store.scratch import is_published
from freshbench.base.settings import Settings
from freshbench.options.table import RunRequest
from freshbench.results.result_file import owner_of
from freshbench.results.summary import Summary, summarise
from freshbench.results.verdicts import with_pairs
from freshbench.running.observer import RunObserver
from protocol.plan import Credentials, Plan, Target
from protocol.records import Opened


def resume_run(
    log: LogReader,
    request: RunRequest,
    settings: Settings,
    observer: RunObserver,
    asking: Sequence[tuple[Target, Credentials]] = (),
) -> Summary:
    """What checks a run and carries it out takes longer to import than a finished one takes to show."""
    at_rest = not request.output and _is_at_rest(log)
    if not at_rest or _may_be_refused(log.plan, request):
        from freshbench.running.resume_checks import checked_opening

        opened, credentials = checked_opening(log, request, settings, observer, asking)
        if not at_rest:
            from freshbench.running.launch import relaunch

            return relaunch(log, opened, credentials, observer, output=request.output)
    return _recall(log, observer)


def _may_be_refused(plan: Plan, request: RunRequest) -> bool:
    unusual = plan.merged or plan.synthetic or any(suite.scorer for suite in plan.suites)
    return bool(unusual) or structs.replace(request, resume=None, detach=False) != RunRequest()


def _is_at_rest(log: LogReader) -> bool:
    """Whether it is complete, and its result files are as it wrote them."""
    head = log.totals().head
    complete = head.saved and head.finished and head.finished.outcome == "completed"
    if not complete or is_live(log.folder) or is_published(log.folder):
        return False
    # A supervisor that was killed on its way out left its sockets for the next one to remove.
    if read_address(log.folder):
        return False
    for path in filter(None, map(log.result_file, log.plan.targets)):
        if not path.is_file() or path.stat().st_mtime > head.last_at or owner_of(path) != log.plan.run_id:
            return False
    return not overrun(log.plan, log.indexes(), head)


def _recall(log: LogReader, observer: RunObserver) -> Summary:
    summary = with_pairs(log, summarise(log, ended=True))
    with tempfile.TemporaryDirectory(prefix="freshbench-") as folder:
        observer.opened(log, folder, Opened(log.plan.targets, resumed=True, offline=True))
        observer.ended(summary, folder)
    return summary
