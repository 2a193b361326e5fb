"""Shows what `doctor` finds for each chosen model, and what the harnesses still need."""

from typing import Any, ClassVar

from rich.table import Table
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Footer, Static

from freshbench.base.wording import printable
from freshbench.tui.errands import errand
from freshbench.tui.launch.dialog import LaunchDialog
from freshbench.views.terminal import plain
from protocol.errors import FreshBenchError

_COLOURS = {"PASS": "text-success", "WARN": "text-warning", "FAIL": "text-error"}


def _table(app: App[Any], checks: list[dict[str, Any]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for check in checks:
        colour = app.theme_variables.get(_COLOURS.get(check["status"], ""), "")[:7]
        grid.add_row(plain(check["status"], f"bold {colour}"), plain(check["name"]), plain(check["detail"]))
    return grid


class DoctorDialog(LaunchDialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Close")]
    DEFAULT_CSS = """
    DoctorDialog .model { text-style: bold; margin-top: 1; }
    DoctorDialog #frame { padding-bottom: 1; }
    """

    def __init__(self, models: list[str], base_url: str) -> None:
        super().__init__()
        self._models, self._base_url = models or [""], base_url

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="frame") as frame:
            frame.border_title = "Doctor"
            for model in self._models:
                yield Static(Content(printable(model or "The model in your settings")), classes="model")
                yield Static("Checking, with a few short requests…", classes="findings")
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self._examine()

    @work
    async def _examine(self) -> None:
        for model, findings in zip(self._models, self.query(".findings").results(Static), strict=True):
            try:
                checks = await errand("checks", model=model, base_url=self._base_url)
            except FreshBenchError as error:
                checks = [{"name": "", "status": "FAIL", "detail": str(error)}]
            findings.update(_table(self.app, checks))


def _as_check(harness: dict[str, Any]) -> dict[str, Any]:
    state = "Ready." if harness["prepared"] else "Ready; the first run installs Harbor."
    detail = " ".join(harness["problems"]) or f"{state} Trials run in {harness['environment']}."
    return {
        "status": "PASS" if harness["ready"] else "FAIL",
        "name": f"{harness['name']} {harness['version']}",
        "detail": detail,
    }


class HarnessDialog(LaunchDialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Close"), Binding("t,r", "check", "Recheck")]
    DEFAULT_CSS = "HarnessDialog #frame { padding: 1; }"

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="frame") as frame:
            frame.border_title = "Harness setup"
            yield Static(id="findings")
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.action_check()

    @work(exclusive=True)
    async def action_check(self) -> None:
        findings = self.query_one("#findings", Static)
        findings.update("Checking…")
        try:
            checks = list(map(_as_check, await errand("harnesses")))
        except FreshBenchError as error:
            checks = [{"name": "", "status": "FAIL", "detail": str(error)}]
        findings.update(_table(self.app, checks))
