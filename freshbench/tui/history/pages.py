"""Screens that show one of the command line's views: a comparison, findings or a summary."""

import asyncio
import tempfile
import weakref
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import msgspec
from rich.console import RenderableType
from rich.text import Text
from textual import work
from textual.app import App
from textual.binding import Binding, BindingType

from actors.store.reader import LogReader
from freshbench.analysis.comparison import Comparison
from freshbench.analysis.leaderboard import name_of
from freshbench.analysis.speed import SpeedComparison
from freshbench.base.settings import Settings
from freshbench.base.wording import COMMON_ADVICE, plural
from freshbench.results.history import History
from freshbench.results.summary import Summary, summarise
from freshbench.results.verdicts import with_pairs
from freshbench.targets.legend import legend_of
from freshbench.tui.errands import errand
from freshbench.tui.grid import GridScreen
from freshbench.tui.grid.choices import DISAGREEMENTS, EVERY
from freshbench.tui.pager import PagerScreen
from freshbench.tui.prompts import ErrorPopup
from freshbench.views.comparison import comparison_view
from freshbench.views.findings import findings
from freshbench.views.kinds.speed import speed_comparison_view
from freshbench.views.summary import summary_view
from freshbench.views.terminal import labels, plain
from protocol.errors import FreshBenchError


async def _log_of(run: Summary) -> LogReader:
    """Reading a result file means writing a store for it, which is not the TUI's business."""
    if not run.imported_from:
        return await asyncio.to_thread(History(Settings()).find, run.run_id)
    folder = tempfile.TemporaryDirectory(prefix="freshbench-")
    log = LogReader(Path(await errand("imported", file=run.imported_from, into=folder.name)))
    weakref.finalize(log, folder.cleanup)
    return log


async def open_grid(app: App[Any], runs: Sequence[Summary], kind: str = EVERY) -> None:
    """Await it in a worker."""
    asked_on = app.screen
    try:
        logs = [await _log_of(run) for run in runs]
        if any(log.plan.measures for log in logs):
            raise FreshBenchError("A fidelity or speed run has no verdicts for a grid. Open it for its findings.")
    except FreshBenchError as error:
        app.push_screen(ErrorPopup(str(error)))
    else:
        if app.screen is asked_on:
            app.push_screen(GridScreen(logs, kind))


class PageScreen(PagerScreen):
    DEFAULT_CSS = "PageScreen > Static { margin-bottom: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]

    def __init__(self, title: str, runs: Sequence[Summary], view: RenderableType) -> None:
        names = [label for run in runs for label in run.labels]
        names += ["subset" for run in runs if run.subset]
        super().__init__(Text("  ").join([plain(title, "bold"), labels(dict.fromkeys(names))]))
        self._show(view)

    def _show(self, view: RenderableType) -> None:
        self.pager.show(lambda _: view)


class FindingsScreen(PageScreen):
    def __init__(self, log: LogReader) -> None:
        super().__init__((log.plan.measures or "summary").capitalize(), [], "")

        @cache
        def view() -> RenderableType:
            if not log.plan.measures:
                summary = with_pairs(log, summarise(log))
                return summary_view(msgspec.structs.replace(summary, legend=legend_of(log.plan, quoted=True)))
            return findings(log, summarise(log), include_private=True).view()

        self.pager.show(lambda _: view())


class ComparisonScreen(PageScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "common", "Compare the shared questions"),
        Binding("x", "flips", "Flipped questions", tooltip="Grid of the flipped questions, with their replies"),
    ]

    def __init__(self, runs: Sequence[Summary]) -> None:
        super().__init__(f"Comparison of {plural(sum(len(run.targets) for run in runs), 'target')}", runs, "")
        self._runs, self._names = runs, [name_of(run) for run in runs]
        self._offered, self._of_speed = False, any(run.speed for run in runs)

    def on_mount(self) -> None:
        self.run_worker(self._compare())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"common": self._offered, "flips": not self._of_speed}.get(action, True)

    @work(group="grid", exclusive=True)
    async def action_flips(self) -> None:
        await open_grid(self.app, self._runs, DISAGREEMENTS)

    def action_common(self) -> None:
        self._offered = False
        self.run_worker(self._compare(common=True))

    async def _compare(self, *, common: bool = False) -> None:
        self._show(plain("Comparing…", "dim"))
        try:
            data = await errand("comparison", names=self._names, common=common)
        except FreshBenchError as error:
            self._offered = COMMON_ADVICE in str(error)
            self._show(plain(str(error).replace(COMMON_ADVICE, "\n\nPress enter to compare just those.")))
        else:
            if self._of_speed:
                self._show(speed_comparison_view(msgspec.convert(data, SpeedComparison, str_keys=True)))
            else:
                self._show(comparison_view(await asyncio.to_thread(msgspec.convert, data, Comparison)))
        self.refresh_bindings()
