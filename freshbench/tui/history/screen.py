"""History and the leaderboard: two tabs over the same runs and the same selection."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, cast

import msgspec
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Input, Static, TabbedContent, TabPane

from actors.store.reader import LogReader
from freshbench.analysis.leaderboard import Board, Standing, boards, name_of
from freshbench.base.wording import plural
from freshbench.results.history import History
from freshbench.results.summary import Summary, summarise
from freshbench.tui.errands import errand
from freshbench.tui.history.boards import LEGEND, BoardTable, StandingTable, board_title
from freshbench.tui.history.pages import ComparisonScreen, PageScreen, open_grid
from freshbench.tui.history.runs import RunTable, holds_words
from freshbench.tui.virtual_table import VirtualTable
from freshbench.views.summary import summary_view
from freshbench.views.terminal import plain, short_path
from protocol.errors import FreshBenchError

if TYPE_CHECKING:
    from freshbench.tui.app import FreshBenchApp

_LIVE_RUNS_EVERY_S = 2.0


def _summaries(logs: Iterable[LogReader], unreadable: list[FreshBenchError]) -> list[Summary]:
    summaries = []
    for log in logs:
        try:
            summaries.append(summarise(log))
        except FreshBenchError as error:
            unreadable.append(error)
    return summaries


class HistoryScreen(Screen[None]):
    DEFAULT_CSS = """
    HistoryScreen {
        TabbedContent, ContentSwitcher, TabPane { height: 1fr; }
        BoardTable { height: auto; max-height: 25%; }
        #board { margin-top: 1; padding: 0 2; max-height: 4; background: $panel; }
        #search { margin: 0 2; }
        #legend, #status { height: 1; padding: 0 2; color: $text-muted; }
    }
    """
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back"),
        Binding("enter", "open", "Open"),
        Binding("space", "select", "Select"),
        Binding("c", "compare", "Compare"),
        Binding("x", "grid", "Grid", tooltip="Grid of the selected runs' questions by targets"),
        Binding("slash", "search", "Search"),
        Binding("s", "resume", "Resume"),
        Binding("h", "tab('history')", "History", show=False),
        Binding("l", "tab('leaderboard')", "Leaderboard", show=False),
        Binding("right", "board(1)", "Next set of questions", show=False),
        Binding("left", "board(-1)", "Previous set of questions", show=False),
        Binding("ctrl+d", "select_none", "Select no run", show=False),
    ]

    def __init__(self, tab: str = "history") -> None:
        super().__init__()
        self._first_tab = tab
        self._summaries: dict[str, Summary] = {}
        self._selected: list[str] = []
        self._unreadable: list[FreshBenchError] = []
        self._runs, self._standings = RunTable(self._selected), StandingTable(self._selected)
        self._boards = BoardTable()
        self._every_board: Sequence[Board] = ()
        self._found: set[tuple[str, str]] = set()
        self._search = Input(placeholder="/ run, target, suite, date, status or label", id="search", compact=True)

    @property
    def _shell(self) -> "FreshBenchApp":
        return cast("FreshBenchApp", self.app)

    @property
    def _table(self) -> RunTable | StandingTable:
        return self._runs if self.query_one(TabbedContent).active == "history" else self._standings

    def compose(self) -> ComposeResult:
        with TabbedContent(initial=self._first_tab):
            with TabPane("History", id="history"):
                yield self._runs
            with TabPane("Leaderboard", id="leaderboard"):
                yield self._boards
                yield Static(id="board")
                yield self._standings
                yield Static(LEGEND, id="legend")
        yield self._search
        yield Static("Reading the runs…", id="status")
        yield Footer(compact=True, show_command_palette=False)

    def on_screen_resume(self) -> None:
        self._load(self._shell.history)

    def on_screen_suspend(self) -> None:
        self.workers.cancel_group(self, "load")

    @on(TabbedContent.TabActivated)
    def _focus_table(self) -> None:
        if self.focused is not self._search:
            self.set_focus(self._table)

    @work(group="load", exclusive=True)
    async def _load(self, history: History) -> None:
        unreadable: list[FreshBenchError] = []
        logs = list(await asyncio.to_thread(history.logs, unreadable))
        stored = await asyncio.to_thread(_summaries, logs, unreadable)
        files = [summary for summary in self._summaries.values() if summary.imported_from]
        self._unreadable = unreadable
        await self._list(stored + files)
        if await asyncio.to_thread(history.loose_files):
            await self._list(stored + await self._result_files())
        while live := [log for log in logs if self._is_running(log.plan.run_id)]:
            await asyncio.sleep(_LIVE_RUNS_EVERY_S)
            await self._list([*self._summaries.values(), *await asyncio.to_thread(_summaries, live, [])])

    def _is_running(self, name: str) -> bool:
        return name in self._summaries and self._summaries[name].status == "running"

    async def _result_files(self) -> list[Summary]:
        """Reading one means writing a store for it, which is not the TUI's business."""
        try:
            runs = await errand("result_files")
        except FreshBenchError as error:
            self._unreadable.append(error)
            return []
        return msgspec.convert(runs, list[Summary])

    async def _list(self, summaries: list[Summary]) -> None:
        self._summaries = {name_of(summary): summary for summary in summaries}
        self._selected[:] = [name for name in self._selected if name in self._summaries]
        self._list_found()
        self._every_board = await asyncio.to_thread(boards, self._newest_first)
        self._list_boards()
        self._show_status()

    @property
    def _newest_first(self) -> list[Summary]:
        return sorted(self._summaries.values(), key=lambda summary: summary.started_at, reverse=True)

    def _list_found(self) -> None:
        every = ((summary, target) for summary in self._newest_first for target in summary.targets)
        self._runs.list_items([item for item in every if holds_words(*item, self._search.value)])
        self._found = {(name_of(summary), target.target) for summary, target in self._runs.items}

    def _standings_on(self, board: Board) -> list[Standing]:
        """A search leaves each its rank among all."""
        searched = self._search.value
        return [one for one in board.standings if not searched or (name_of(one), one.target) in self._found]

    def _list_boards(self) -> None:
        self._boards.list_items([board for board in self._every_board if self._standings_on(board)])
        self._show_board()

    def on_input_changed(self) -> None:
        self._list_found()
        self._list_boards()
        self._show_status()

    def on_input_submitted(self) -> None:
        self.set_focus(self._table)

    @on(VirtualTable.Moved)
    def _moved(self, event: VirtualTable.Moved) -> None:
        if event.table is self._boards:
            self._show_board()

    def _show_board(self) -> None:
        board = self._boards.chosen
        self.query_one("#board", Static).update(
            board_title(board)
            if board
            else plain("No run matches." if self._every_board else "No run has a score yet.")
        )
        self._standings.list_items(self._standings_on(board) if board else ())

    def _show_status(self) -> None:
        found = len({name for name, _ in self._found})
        parts = [
            f"{found:,} found" if self._search.value else "",
            f"{plural(len(self._summaries), 'run')} in {short_path(self._shell.history.folder)}",
            f"{len(self._selected):,} selected" if self._selected else "",
            f"{len(self._unreadable):,} unreadable: `freshbench runs` says why" if self._unreadable else "",
        ]
        self.query_one("#status", Static).update(plain("  ·  ".join(filter(None, parts))))
        self._table.refresh()

    def action_tab(self, tab: str) -> None:
        self.set_focus(None)
        self.query_one(TabbedContent).active = tab
        self._focus_table()

    def action_search(self) -> None:
        self.set_focus(self._search)

    async def action_back(self) -> None:
        if self._search.value or self._search.has_focus:
            self._search.clear()
            self.set_focus(self._table)
        else:
            await self._shell.action_back()

    def action_board(self, step: int) -> None:
        self._boards.action_step(step)

    def action_select(self) -> None:
        if (name := self._table.run) in self._selected:
            self._selected.remove(name)
        elif name:
            self._selected.append(name)
        self._show_status()

    def action_select_none(self) -> None:
        self._selected.clear()
        self._show_status()

    @on(VirtualTable.Chosen)
    async def action_open(self) -> None:
        if self._boards.has_focus:
            self._standings.focus()
        elif name := self._table.run:
            summary = self._summaries[name]
            if summary.imported_from:
                self.app.push_screen(PageScreen(short_path(name), [summary], summary_view(summary)))
                return
            try:
                await self._shell.open_run(await asyncio.to_thread(self._shell.history.find, name))
            except FreshBenchError as error:
                self._shell.show_error(error)

    @property
    def _chosen(self) -> list[Summary]:
        """The earliest comes first, and is the baseline."""
        runs = (self._summaries[name] for name in self._selected or filter(None, [self._table.run]))
        return sorted(runs, key=lambda run: run.started_at)

    @work(group="grid", exclusive=True)
    async def action_grid(self) -> None:
        if self._chosen:
            await open_grid(self._shell, self._chosen)

    def action_compare(self) -> None:
        """A single run's targets are compared with each other."""
        runs = self._chosen
        if sum(len(run.targets) for run in runs) < 2:
            self.notify("Select two or more runs with space, or one that has several targets.")
        else:
            self.app.push_screen(ComparisonScreen(runs))

    def action_resume(self) -> None:
        """The selected run; else the one under the cursor, if it is unfinished; else the latest that is."""
        names = list(self._selected)
        if len(names) > 1:
            self.notify("Select just one run to resume.")
            return
        if not names and (name := self._table.run):
            names = [name] if self._summaries[name].resumable else []
        self.app.run_worker(self._shell.resume_run(*names))
