"""The screen of one run, whether it is live, finished or interrupted: its Live view, or its cases."""

import asyncio
from contextlib import closing
from typing import TYPE_CHECKING, ClassVar

from textual import getters, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer

from actors.store.reader import LogReader
from freshbench.running.detach import cancel
from freshbench.tui.app import FreshBenchApp
from freshbench.tui.live.activity import title
from freshbench.tui.live.follower import Follower, Moment
from freshbench.tui.live.panel import Panel
from freshbench.tui.live.view import LiveView
from freshbench.tui.prompts import Confirm
from protocol.errors import FreshBenchError

if TYPE_CHECKING:
    from freshbench.tui.cases import CasesView

_FRAME_S = 0.2


class RunScreen(Screen[None]):
    app = getters.app(FreshBenchApp)

    AUTO_FOCUS = "#targets"
    DEFAULT_CSS = """
    RunScreen #title > .panel--heading { background: $background; text-style: none; }
    RunScreen CasesView { height: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("i", "switch", "Cases", tooltip="Switch between Live and the cases"),
        Binding("x", "grid", "Grid", tooltip="Grid of questions by targets"),
        Binding("f", "findings", "Findings", tooltip="Findings: the summary, scorecard, fidelity or speed"),
        Binding("c", "cancel", "Cancel", tooltip="Cancel this run"),
        Binding("s", "resume", "Resume", tooltip="Resume this run"),
        Binding("escape", "back", "Back"),
    ]

    def __init__(self, log: LogReader) -> None:
        super().__init__()
        self._log = log
        self.moment: Moment | None = None
        self._live = LiveView(len(log.plan.targets))
        self._cases: CasesView | None = None

    def compose(self) -> ComposeResult:
        yield Panel(title, "title", focusable=False)
        yield self._live
        yield Footer(compact=True, show_command_palette=False)

    @work
    async def on_mount(self) -> None:
        with closing(Follower(self._log)) as follower:
            try:
                while True:
                    if self.is_current:
                        self._show(await follower.next())
                    await asyncio.sleep(_FRAME_S)
                    # Once the first frame is out, so that the key which shows the cases need not build them.
                    if self.is_current and self.app.return_code is None:
                        await self._mounted_cases()
            except (FreshBenchError, OSError) as error:
                self.app.show_error(FreshBenchError(f"Run {self._log.plan.run_id} can no longer be read. {error}"))

    def _show(self, moment: Moment) -> None:
        before, self.moment = self.moment, moment
        if moment == before and not moment.running:
            return
        for heading in self.query("#title").results(Panel):
            heading.show(moment, 0)
        changed = not before or before.summary.status != moment.summary.status
        if self._live.display:
            self._live.show(moment)
        elif self._cases and before and (changed or before.totals.head.sequence != moment.totals.head.sequence):
            self._cases.refresh_cases()
        if changed:
            self.refresh_bindings()
            if self._log.plan.measures and not moment.running and self._live.display:
                self.action_findings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        status = self.moment.summary.status if self.moment else None
        if action == "grid":
            return self._log.plan.measures is None
        if action == "cancel":
            return status == "running"
        if action == "resume":
            refused = self._log.plan.synthetic or (self.moment and self.moment.summary.shard_gaps)
            graded = status == "partial" and self._log.plan.outside_answers
            return status not in (None, "running", "completed") and not (refused or graded)
        return True

    async def _mounted_cases(self) -> "CasesView":
        async with self.app.mounting:
            if self._cases is None:
                from freshbench.tui.cases import CasesView

                cases = CasesView(self._log)
                cases.display = False
                await self.mount(cases, after=self._live)
                self._cases = cases
        return self._cases

    async def action_switch(self) -> None:
        cases = await self._mounted_cases()
        self._live.display = live = not self._live.display
        cases.display = not live
        if not live:
            cases.refresh_cases()
        if live and self.moment:
            self._live.show(self.moment)
        (self.query_one("#targets") if live else cases).focus()

    def action_grid(self) -> None:
        from freshbench.tui.grid import GridScreen

        self.app.push_screen(GridScreen([self._log]))

    def action_findings(self) -> None:
        from freshbench.tui.history.pages import FindingsScreen

        self.app.push_screen(FindingsScreen(self._log))

    async def action_back(self) -> None:
        await (self.app.action_back() if self._live.display else self.action_switch())

    @work
    async def action_cancel(self) -> None:
        text = "The answers so far are kept" + ("." if self._log.plan.synthetic else ", and s resumes it.")
        if await self.app.push_screen_wait(Confirm(f"Cancel run {self._log.plan.run_id}?", text)):
            self.notify("Cancelling…", timeout=2)
            try:
                cancel(self._log, wait=False)
            except FreshBenchError as error:
                if error.code != "run_not_live":
                    self.app.show_error(error)

    def action_resume(self) -> None:
        self.notify("Resuming…", timeout=2)
        self.app.run_worker(self.app.resume_run(str(self._log.folder)))
