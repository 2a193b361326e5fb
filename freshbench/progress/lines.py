"""Progress for a log file or a CI job: a plain line now and then, and one whenever something goes wrong."""

import sys
import time
from collections.abc import Hashable, Iterable
from itertools import islice
from pathlib import Path

from actors.child import Lifeline
from actors.store.reader import LogReader
from freshbench.base.wording import duration, plural, printable
from freshbench.progress.follow import wakes
from freshbench.results.phrases import progress_line
from freshbench.results.summary import summarise
from protocol import records
from protocol.records import GREW

_PROGRESS_EVERY_S = 15.0
_LOOK_EVERY_S = 1.0


def _news(log: LogReader, record: records.Record) -> tuple[Hashable, str] | None:
    """A line, under a topic of which only the latest in each second is printed."""
    match record:
        # Growth is told only as it doubles.
        case records.Paused(target, wait_s, cause):
            text = f"waiting {duration(wait_s)} ({cause})"
        case records.Throttled(target, concurrency, cause):
            # A speed run sets its own load.
            if log.plan.speed or (cause == GREW and concurrency & (concurrency - 1)):
                return None
            text = f"now {plural(concurrency, 'request')} at a time ({cause})"
        case records.RetryScheduled(case, _, cause):
            target, text = log.plan.place(case).target, f"retrying ({cause})"
        case records.Noted(target, _, text):
            pass
        case records.Serving(target):
            text = "its server is ready"
        case records.Restarted(actor):
            return actor, f"Restarted {actor}."
        case _:
            return None
    return (target, type(record)), f"{log.plan.targets[target].name}: {text}"


def main(lifeline: Lifeline) -> None:
    log = LogReader(Path(lifeline.briefing.run_folder))
    head = log.totals().head
    narrate(log, head.sequence if lifeline.briefing.generation else head.opened, filter(None, wakes(lifeline)))


def print_progress(log: LogReader) -> None:
    for target in summarise(log).targets:
        print(printable(progress_line(target, measuring=bool(log.plan.measures))), file=sys.stderr, flush=True)


def narrate(log: LogReader, position: int, wakings: Iterable[object]) -> None:
    """Tells of the log from `position` on, until the wakings end."""
    looked = reported = time.monotonic()
    for _ in wakings:
        now = time.monotonic()
        if now < looked + _LOOK_EVERY_S:
            continue
        looked, news = now, {}
        head = log.totals().head
        for _, entry in islice(log.entries(position), max(0, (head.news_end or head.sequence) - position)):
            if item := _news(log, entry.record):
                news[item[0]] = item[1]
        position = head.sequence
        for line in news.values():
            print(printable(line), file=sys.stderr, flush=True)
        if now > reported + _PROGRESS_EVERY_S:
            reported = now
            print_progress(log)
