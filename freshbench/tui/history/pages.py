"""Screens that show one of the command line's views: a comparison, findings, and the summary of a result file."""

import asyncio
import os
from collections.abc import Sequence
from functools import cache
from typing import ClassVar

import msgspec
from rich.console import RenderableType
from rich.text import Text
from textual.binding import Binding, BindingType

from actors.store.reader import LogReader
from freshbench.analysis.comparison import Comparison
from freshbench.analysis.speed import SpeedComparison
from freshbench.base.wording import COMMON_ADVICE, plural
from freshbench.results.summary import Summary, summarise
from freshbench.tui.errands import errand
from freshbench.tui.history.runs import name_of
from freshbench.tui.pager import PagerScreen
from freshbench.views.comparison import comparison_view
from freshbench.views.findings import findings
from freshbench.views.kinds.speed import speed_comparison_view
from freshbench.views.terminal import labels, plain
from protocol.errors import FreshBenchError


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
        super().__init__(str(log.plan.measures).capitalize(), [], "")

        @cache
        def view() -> RenderableType:
            return findings(log, summarise(log), include_private=not os.environ.get("CI")).view()

        self.pager.show(lambda _: view())


class ComparisonScreen(PageScreen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "common", "Compare the shared questions")]

    def __init__(self, runs: Sequence[Summary]) -> None:
        super().__init__(f"Comparison of {plural(sum(len(run.targets) for run in runs), 'target')}", runs, "")
        self._names = [name_of(run) for run in runs]
        self._offered, self._of_speed = False, any(run.speed for run in runs)

    def on_mount(self) -> None:
        self.run_worker(self._compare())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "common" or self._offered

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
