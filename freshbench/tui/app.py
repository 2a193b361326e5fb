"""The shell: which screen is shown, the keys that work everywhere, and starting a run.

A screen's module is imported when it is first shown, so that `attach` pays only for its own.
"""

import asyncio
import signal
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar, Literal

from textual import work
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen, Screen

from actors.store.reader import LogReader
from freshbench.base.settings import Settings
from freshbench.options.table import RunRequest
from freshbench.results.history import History
from freshbench.tui.keys import HelpScreen, commands_of
from freshbench.tui.prompts import ErrorPopup
from protocol.errors import FreshBenchError, for_users


class FreshBenchApp(App[None]):
    TITLE = "FreshBench"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("h", "history('history')", "History", tooltip="History of stored runs"),
        Binding("l", "history('leaderboard')", "Leaderboard", show=False),
        Binding("s", "resume", "Resume", show=False, tooltip="Resume the newest unfinished run"),
        Binding("question_mark", "help", "Help", tooltip="Help: the keys of this screen"),
        Binding("ctrl+p", "command_palette", "Palette", show=False, priority=True, tooltip="Command palette"),
        Binding("q", "quit", "Quit", tooltip="Quit; a run goes on"),
        Binding("ctrl+c", "quit", "Quit", show=False),
    ]

    def __init__(self, run: LogReader | None = None) -> None:
        super().__init__()
        self.settings = Settings()
        self.history = History(self.settings)
        # By id, to say on the way out which of them go on.
        self.watched: dict[str, LogReader] = {}
        self._first_run = run
        self._starting = False
        # Held while widgets are mounted in the background: Textual crashes if their screen goes away meanwhile.
        self.mounting = asyncio.Lock()

    async def on_mount(self) -> None:
        # On SIGCONT Textual starts its terminal threads anew. After a SIGSTOP the old ones live on, and quitting hangs.
        for number in (signal.SIGTSTP, signal.SIGCONT):
            signal.signal(number, signal.SIG_DFL)
        if self._first_run:
            await self.open_run(self._first_run)
        else:
            self._show_launch()

    async def _show(self, screen: Screen[Any]) -> None:
        """Takes the place of an earlier screen of its kind, so that the way back never grows long."""
        async with self.mounting:
            while any(type(shown) is type(screen) for shown in self.screen_stack):
                self.pop_screen()
            self.push_screen(screen)

    def _show_launch(self) -> None:
        from freshbench.tui.launch import LaunchScreen

        self.push_screen(LaunchScreen())

    async def open_run(self, log: LogReader) -> None:
        from freshbench.tui.run import RunScreen

        self.watched[log.plan.run_id] = log
        await self._show(RunScreen(log))

    def show_error(self, error: Exception) -> None:
        self.push_screen(ErrorPopup(str(error)))

    async def start_run(self, make_request: Callable[[], RunRequest]) -> None:
        """Await it in a worker, since it may wait for the user's answer. `make_request` may be slow, or refuse."""
        from freshbench.tui.preparation import start

        # A key that is pressed twice must not pay for two runs.
        if self._starting:
            return
        self._starting = True
        try:
            if log := await start(self, make_request):
                await self.open_run(self.watched.get(log.plan.run_id) or log)
        except (FreshBenchError, OSError) as error:
            self.show_error(for_users(error))
        finally:
            self._starting = False

    async def resume_run(self, name: str | None = None) -> None:
        from freshbench.running.preparing import resuming

        await self.start_run(lambda: resuming(RunRequest(), name))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # Where a screen cannot resume its own run, the key must not fall through and resume another.
        return action != "resume" or not hasattr(self.screen, "action_resume")

    async def action_history(self, tab: Literal["history", "leaderboard"]) -> None:
        from freshbench.tui.history import HistoryScreen

        await self._show(HistoryScreen(tab=tab))

    @work
    async def action_resume(self) -> None:
        await self.resume_run()

    async def action_back(self) -> None:
        """Behind the first screen lies Launch."""
        async with self.mounting:
            self.pop_screen()
        if len(self.screen_stack) == 1:
            self._show_launch()

    async def action_quit(self) -> None:
        async with self.mounting:
            self.exit()

    def action_help(self) -> None:
        self.push_screen(HelpScreen(self.screen))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for keys, binding, node in () if isinstance(screen, ModalScreen) else commands_of(screen):
            if binding.action != "command_palette":
                title = binding.tooltip or binding.description
                yield SystemCommand(title, keys, partial(self.run_action, binding.action, node))
        yield SystemCommand("Theme", "Light, dark and others", self.action_change_theme)
