"""The launch screen. The command line that it shows makes the same request as its form."""

import asyncio
import shlex
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.events import DescendantFocus
from textual.getters import app
from textual.screen import Screen
from textual.suggester import SuggestFromList
from textual.widgets import Footer, Input, Static

from freshbench.base.settings import Settings
from freshbench.base.wording import plural, printable
from freshbench.options.values import read_given
from freshbench.tui.app import FreshBenchApp
from freshbench.tui.errands import errand
from freshbench.tui.launch.doctor import DoctorDialog, HarnessDialog
from freshbench.tui.launch.download import DownloadDialog
from freshbench.tui.launch.fields import (
    FIELDS,
    command_of,
    config_suites,
    explained,
    form_request,
    model_ids,
    run_arguments,
)
from freshbench.tui.launch.form import Form
from freshbench.tui.launch.models import ModelsDialog
from freshbench.tui.launch.setup import SetupDialog
from freshbench.tui.launch.suite_list import SuiteList, offers
from protocol.errors import FreshBenchError
from suites.catalogue.discovery import folded
from suites.catalogue.scorecard import SCORECARD

_WELCOME = (
    "[b]To begin,[/] type your server's [b]Endpoint[/], or save a provider's key ([b]k[/]). Then pick\n"
    "a model ([b]m[/]) and run ([b]r[/]). No model at hand? Quit ([b]q[/]) and try [b]freshbench demo[/]."
)


class LaunchScreen(Screen[None]):
    app = app(FreshBenchApp)

    AUTO_FOCUS = "SuiteList"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012 - as Textual declares it
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r,ctrl+r", "run", "Run", tooltip="Run the ticked suites"),
        Binding("a", "run_all", "Run all", show=False, tooltip="Run all suites and benchmarks"),
        Binding("f", "run('fidelity')", "Fidelity", show=False, tooltip="Fidelity of the models to the first"),
        Binding("v", "run('speed')", "Speed", show=False, tooltip="Speed of the server under load"),
        Binding("m", "models(False)", "Models", tooltip="Choose models from the catalogue"),
        Binding("u", "models(True)", "Refresh", show=False, tooltip="Refresh the catalogue of models"),
        Binding("d", "download", "Download", tooltip="Download the ticked benchmarks, or the one at the cursor"),
        Binding("o", "doctor", "Doctor", tooltip="Doctor: check the endpoint"),
        Binding("t", "harnesses", "Harnesses", show=False, tooltip="Recheck harness setup"),
        Binding("k", "setup", "Setup", tooltip="Setup: save providers' keys"),
        Binding("ctrl+a", "tick_all", "Select all", show=False, tooltip="Select all suites"),
        Binding("ctrl+d", "tick_none", "Select none", show=False, tooltip="Select no suite"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the command line"),
        Binding("escape", "leave_form", "Suites", tooltip="Leave the form, so that single keys work again"),
        # With priority, focus moves before the next key is delivered, however fast it follows.
        Binding("tab", "app.focus_next", show=False, priority=True),
        Binding("shift+tab", "app.focus_previous", show=False, priority=True),
        Binding("down", "next_field", "Next field", show=False, priority=True),
        Binding("up", "previous_field", "Previous field", show=False, priority=True),
    ]
    DEFAULT_CSS = """
    LaunchScreen {
        #title { height: 1; padding: 0 1; background: $panel; }
        #notice { display: none; padding: 0 1; max-height: 4; background: $primary 15%; }
        #panes { height: 1fr; }
        .pane, .pane:focus {
            padding: 0 1; border: round $foreground 30%; scrollbar-size-vertical: 1;
            border-title-color: $text; border-title-style: bold; border-subtitle-color: $text-muted;
        }
        .pane:focus, .pane:focus-within { border: round $primary; }
        SuiteList { width: 1fr; }
        Form { width: 1fr; }
        #detail { height: 2; padding: 0 2; color: $text-muted; }
        #detail.problem { color: $text-error; }
        #shell { height: auto; max-height: 5; }
    }
    LaunchScreen.-narrow Form { width: 42; }
    LaunchScreen.-narrow Form .section { display: none; }
    LaunchScreen.-narrow Form .problem { padding-left: 0; }
    LaunchScreen.-wide Form .name { width: 15; }
    LaunchScreen.-wide Form .section { width: 12; }
    LaunchScreen.-wide Form .problem { padding-left: 12; }
    LaunchScreen.-wide Form { width: 60%; }
    LaunchScreen.-tall #panes > .pane { padding: 1 2; }
    LaunchScreen.-tall Form .opening { margin-top: 1; }
    LaunchScreen.-tall Form .opening:first-child { margin-top: 0; }
    LaunchScreen.-tall #notice { padding: 1 2; max-height: 8; }
    LaunchScreen.-tall #detail { height: 3; }
    LaunchScreen.-tall #shell { max-height: 10; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._by_file = False
        self._suites, self._form = SuiteList().add_class("pane"), Form(classes="pane")
        self._by_config = self._starting = False

    def compose(self) -> ComposeResult:
        yield Static("[b]FreshBench[/]  New run", id="title")
        yield Static(id="notice")
        with Horizontal(id="panes"):
            yield self._suites
            yield self._form
        yield Static(id="detail")
        with VerticalScroll(id="shell", classes="pane", can_focus=False) as shell:
            shell.border_title = "Command"
            yield Static(id="command")
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._suites.border_title, self._form.border_title = "Suites", "Run"
        self._read_settings()
        self._read_suites()

    @property
    def _ticked(self) -> list[str]:
        return [offer.argument for offer in self._suites.chosen]

    @work(exclusive=True, group="suites")
    async def _read_suites(self) -> None:
        typed = "" if "encoding" in self._form.problems else self._form.values["encoding"]
        encoding = read_given(FIELDS["encoding"], typed) if typed else None
        try:
            self._suites.show(list(offers(await errand("listing", encoding=encoding))))
        except FreshBenchError as error:
            self._suites.clear_options()
            self.app.show_error(error)

    @work(exclusive=True, group="settings")
    async def _read_settings(self) -> None:
        hints, notice = await asyncio.to_thread(_hints_and_notice)
        self._form.hint(hints)
        self.query_one("#notice", Static).update(notice)
        self.query_one("#notice").display = bool(notice)
        configs = await asyncio.to_thread(lambda: sorted(map(str, Path("bench-configs").glob("*.y*ml"))))
        self._form.field("config").suggester = SuggestFromList(filter(str.isprintable, configs))

    @on(Input.Changed, "#encoding")
    def _follow_encoding(self) -> None:
        """A suite that cannot be read cannot be ticked."""
        if "encoding" not in self._form.problems:
            self._read_suites()

    @on(Input.Changed, "#config")
    def _follow_config(self, event: Input.Changed) -> None:
        """Ticked suites would replace the config's own."""
        if self._by_config != bool(event.value.strip()):
            self._by_config = not self._by_config
            self._form.defer_to_config(self._by_config)
            if self._by_config:
                self._suites.tick(())
            else:
                self._suites.tick_usual()

    @on(Input.Changed, "#file")
    def _follow_file(self, event: Input.Changed) -> None:
        """The suites that were ticked at the start are not wanted beside it."""
        if self._by_file != bool(event.value.strip()):
            self._by_file = not self._by_file
            if self._by_file:
                self._suites.tick(())
            elif not self._by_config:
                self._suites.tick_usual()

    @on(Input.Changed)
    @on(SuiteList.Changed)
    def _show_command(self) -> None:
        self.query_one("#command", Static).update(Content(printable(self._command_line())))
        chosen = len(self._suites.chosen)
        self._suites.border_subtitle = "as in the config" if self._by_config and not chosen else f"{chosen} ticked"

    def _command_line(self) -> str:
        return shlex.join(["freshbench", *run_arguments(self._ticked, self._form.values)])

    @on(DescendantFocus)
    @on(SuiteList.OptionHighlighted)
    def _explain(self) -> None:
        field = FIELDS.get(self.focused.id or "") if self.focused else None
        offer = None if field else self._suites.current
        text = explained(field) if field else (offer.problem or offer.detail) if offer else ""
        detail = self.query_one("#detail", Static).set_class(bool(offer and offer.problem), "problem")
        detail.update(Content(printable(text)))

    def on_input_submitted(self) -> None:
        self.action_leave_form()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("leave_form", "next_field", "previous_field") or isinstance(self.focused, Input)

    def action_next_field(self) -> None:
        self.focus_next(Input)

    def action_previous_field(self) -> None:
        self.focus_previous(Input)

    def action_leave_form(self) -> None:
        self._suites.focus()

    def _refuse_invalid(self, *flags: str) -> bool:
        for flag, reason in self._form.problems.items():
            if flag in flags:
                self._form.field(flag).focus()
                self.notify(printable(f"{FIELDS[flag].label}: {reason}"), severity="error", markup=False)
                return True
        return False

    @work
    async def action_run(self, command: str = "") -> None:
        if self._starting or self._refuse_invalid(*FIELDS):
            return
        command = command or command_of(self._form.values)
        if not (self._suites.chosen or self._by_config or self._by_file or command in ("fidelity", "speed")):
            self.notify("Tick a suite with space, or name a file or a bench-config.", severity="warning")
            return
        tasks = [offer.name for offer in self._suites.chosen if offer.tasks]
        if tasks and command not in ("speed", "grade") and not (self._form.values["harness"] or self._by_config):
            self._form.field("harness").focus()
            self.notify(printable(f"{tasks[0]} needs a harness."), severity="error", markup=False)
            return
        request = partial(form_request, self._ticked, self._form.values, command=command)
        self._starting, shell = True, self.query_one("#shell")
        try:
            missing = [] if command == "speed" else await self._missing()
            if not missing or await self._download(missing):
                shell.border_subtitle = "Starting…"
                await self.app.start_run(request)
        finally:
            self._starting, shell.border_subtitle = False, ""

    async def _missing(self) -> list[str]:
        needed = self._suites.chosen
        if not needed and not self._by_file:
            named = set(map(folded, await asyncio.to_thread(config_suites, self._form.values["config"])))
            needed = [offer for offer in self._suites.offers.values() if folded(offer.argument) in named]
        # A scorecard fetches its own, and does without what it cannot get.
        return [offer.argument for offer in needed if offer.status == "missing" and offer.argument != SCORECARD]

    async def _download(self, names: list[str]) -> bool:
        complete = await self.app.push_screen_wait(DownloadDialog(names))
        self._read_suites()
        return complete

    def action_run_all(self) -> None:
        self.action_tick_all()
        self.action_run()

    def action_tick_all(self) -> None:
        harness = self._form.values["harness"]
        offers = (offer for offer in self._suites.offers.values() if harness or not offer.tasks)
        self._suites.tick(offer.argument for offer in offers if offer.argument != SCORECARD)

    def action_tick_none(self) -> None:
        self._suites.tick(())

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._command_line())
        self.notify("Copied the command line.")

    @work
    async def action_download(self) -> None:
        wanted = [*self._suites.chosen, *filter(None, [self._suites.current])]
        names = list(dict.fromkeys(offer.argument for offer in wanted if offer.has_data and offer.status != "ready"))
        if not names:
            self.notify("Nothing to download. Tick a benchmark that is not downloaded, or move to it.")
        elif await self._download(names):
            self.notify(f"Downloaded {plural(len(names), 'benchmark')}.")

    @work
    async def action_models(self, refresh: bool) -> None:
        if not self._refuse_invalid("base-url"):
            values = self._form.values
            dialog = ModelsDialog(model_ids(values["model"]), values["base-url"], refresh=refresh)
            self._form.field("model").value = ", ".join(await self.app.push_screen_wait(dialog))

    def action_doctor(self) -> None:
        if not self._refuse_invalid("base-url", "model"):
            values = self._form.values
            self.app.push_screen(DoctorDialog(model_ids(values["model"]), values["base-url"]))

    def action_harnesses(self) -> None:
        self.app.push_screen(HarnessDialog())

    @work
    async def action_setup(self) -> None:
        await self.app.push_screen_wait(SetupDialog())
        self._read_settings()


def _hints_and_notice() -> tuple[dict[str, str], Content]:
    """Hints for the fields, and whatever the user should know first.

    Settings are only hinted. As flags they would show a URL's password, and change which host a model's name means.
    """
    settings = Settings()
    try:
        shown, notes, providers = settings.masked(), settings.notes(), settings.configured_providers()
    except FreshBenchError as error:
        return {}, Content(printable(str(error)))
    model, url = shown["FRESHBENCH_MODEL"], shown["FRESHBENCH_BASE_URL"]
    hints = {
        "model": "what the server serves" if model.source == "default" else model.value or "",
        "base-url": url.value or "",
    }
    if notes or providers or (model.source, url.source) != ("default", "default"):
        return hints, Content(printable("\n".join(notes)))
    return hints, Content.from_markup(_WELCOME)
