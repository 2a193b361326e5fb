"""Progress for a log file or a CI job: a plain line now and then, and one whenever something goes wrong."""

import sys
import time
from pathlib import Path

from actors.child import Lifeline
from actors.store.reader import LogReader
from freshbench.display.follow import wakes
from freshbench.summary import summarise
from freshbench.wording import counts, duration, printable

_PROGRESS_EVERY_S = 15.0
_LOOK_EVERY_S = 1.0


def main(lifeline: Lifeline) -> None:
    log = LogReader(Path(lifeline.briefing.run_folder))
    totals = log.totals()
    restarts, pauses = totals.head.restarts, [target.paused_until for target in totals.targets]
    looked = reported = time.monotonic()
    for tick in wakes(lifeline):
        now = time.monotonic()
        if tick is None or now < looked + _LOOK_EVERY_S:
            continue
        looked, totals, lines = now, log.totals(), []
        lines += [f"Restarted {name}." for name, count in totals.head.restarts.items() if count != restarts.get(name)]
        restarts = totals.head.restarts
        for number, (own, gauge) in enumerate(zip(totals.targets, tick.gauges, strict=True)):
            if own.pause and own.paused_until != pauses[number] and gauge.wait_s and not own.stopped:
                pauses[number] = own.paused_until
                lines.append(f"{log.plan.targets[number].name}: waiting {duration(gauge.wait_s)} ({own.pause.cause})")
        if now > reported + _PROGRESS_EVERY_S:
            reported = now
            for target in summarise(log).targets:
                figures = target.overall
                lines.append(f"{target.target}: {figures.cases - figures.pending}/{figures.cases}, {counts(figures)}")
        for line in lines:
            print(printable(line), file=sys.stderr, flush=True)
