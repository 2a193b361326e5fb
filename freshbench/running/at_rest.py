"""A run with nothing left to do is only shown by `resume`: no actor is started, and nothing is written."""

import tempfile

from actors.early_stopping.stopper import overrun
from actors.store.lock import is_live, read_address
from actors.store.reader import LogReader
from actors.store.scratch import is_published
from freshbench.results.result_file import owner_of
from freshbench.results.summary import Summary, summarise
from freshbench.results.verdicts import with_pairs
from freshbench.running.observer import RunObserver
from protocol.records import Opened


def is_at_rest(log: LogReader) -> bool:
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


def recall(log: LogReader, observer: RunObserver) -> Summary:
    summary = with_pairs(log, summarise(log, ended=True))
    with tempfile.TemporaryDirectory(prefix="freshbench-") as folder:
        observer.opened(log, folder, Opened(log.plan.targets, resumed=True, offline=True))
        observer.ended(summary, folder)
    return summary
