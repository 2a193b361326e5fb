"""Progress for a terminal: a live bar for each target, which is gone again when the summary comes."""

import time
from collections.abc import Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from actors.child import Lifeline
from actors.store.reader import LogReader
from freshbench.base.wording import duration, percent
from freshbench.progress.follow import wakes
from freshbench.results.phrases import counts
from freshbench.results.summary import Summary, TargetSummary, summarise
from freshbench.views.terminal import console, plain
from protocol.messages import Gauge
from protocol.sweep import Sweep, level_at

_DRAW_EVERY_S = 0.2


def _state(target: TargetSummary, gauge: Gauge | None) -> RenderableType:
    if target.stopped:
        return plain(f"stopped: {target.stopped.cause}", "red")
    if not target.overall.pending:
        return ""
    if gauge and not gauge.served:
        return plain("waiting for its server", "dim")
    if gauge and gauge.wait_s:
        return plain(f"waiting {duration(gauge.wait_s)}: {target.last_failure}", "yellow")
    retries = f", {target.usage.retries} retried" if target.usage.retries else ""
    limited = f", {target.usage.rate_limited} rate limited" if target.usage.rate_limited else ""
    return plain(f"{gauge.in_flight} of {gauge.concurrency} in flight{retries}{limited}" if gauge else "", "dim")


def _level(sweep: Sweep, done: int) -> str:
    place = level_at(sweep.ends(), done)
    return f"level {place + 1} of {len(sweep.levels)}" if place < len(sweep.levels) else ""


def _picture(
    summary: Summary, gauges: Sequence[Gauge], *, measuring: bool = False, sweep: Sweep | None = None
) -> RenderableType:
    parts: list[RenderableType] = []
    for number, target in enumerate(summary.targets):
        figures = target.overall
        left_s = target.eta_s or 0
        bar = Table.grid(padding=(0, 1))
        bar.add_column(max_width=28, no_wrap=True, overflow="ellipsis")
        done = figures.cases - figures.pending
        left = f"about {duration(left_s)} left" if left_s >= 1 else ""
        bar.add_row(
            plain(target.target, "bold"),
            ProgressBar(figures.cases, done, width=24),
            plain(f"{done}/{figures.cases}"),
            plain(_level(sweep, done) if sweep else left, "dim"),
        )
        detail = Table.grid(padding=(0, 2))
        share = "" if measuring or figures.accuracy is None else f"  {percent(figures.accuracy)}"
        score = plain(f"{share}  {counts(figures, measuring=measuring)}")
        detail.add_row(score, _state(target, gauges[number] if gauges else None))
        parts += [bar, detail, *(plain(f"  {note}", "yellow") for note in target.notes[-2:])]
    if summary.restarts:
        parts.append(plain(f"Restarted: {', '.join(summary.restarts)}", "yellow"))
    return Group(*parts)


def main(lifeline: Lifeline) -> None:
    log = LogReader(Path(lifeline.briefing.run_folder))
    terminal = console(stderr=True)
    drawn = 0.0
    with Live(console=terminal, auto_refresh=False, transient=True) as live:
        # A hidden cursor would stay hidden if this process were killed.
        terminal.show_cursor()
        for tick in wakes(lifeline):
            if time.monotonic() > drawn + _DRAW_EVERY_S:
                drawn = time.monotonic()
                live.update(
                    _picture(
                        summarise(log),
                        tick.gauges if tick else (),
                        measuring=bool(log.plan.measures),
                        sweep=log.plan.speed,
                    ),
                    refresh=True,
                )
