"""The grid with its filters. It is read away from the event loop, and again now and then while a run goes on."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Footer, Input, Select, Static

from actors.store.reader import LogReader
from freshbench.analysis.grid import Grid, grid_of
from freshbench.base.wording import plural
from freshbench.results.summary import summarise
from freshbench.tui.cases.inspector import InspectorScreen
from freshbench.tui.cases.search import CaseFilter, Search
from freshbench.tui.cases.texts import Texts
from freshbench.tui.grid.choices import AS_ASKED, BY_TARGET, EVERY, KINDS, ORDERS, Choice, listed
from freshbench.tui.grid.replies import glimpse, row_page
from freshbench.tui.grid.table import LEGEND, GridTable
from freshbench.tui.pager import Pager
from freshbench.views.terminal import labels, plain
from protocol.errors import FreshBenchError

# A live run is read again after this long, or after ten times as long as reading it took.
_AGAIN_S = 2.0


def _select(name: str, options: Iterable[str], **how: Any) -> Select[str]:
    return Select([(plain(option), option) for option in options], id=name, compact=True, **how)


class _Replies(InspectorScreen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("r", "repetition", "Repetition", tooltip="Next repetition")]

    def __init__(self, grid: "GridScreen", *, repeats: bool) -> None:
        super().__init__(grid.step, grid.action_expected)
        self._grid, self._repeats = grid, repeats

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "repetition" or self._repeats

    def action_repetition(self) -> None:
        self._grid.next_repetition()


class GridScreen(Screen[None]):
    DEFAULT_CSS = """
    GridScreen {
        #title { height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; text-overflow: ellipsis; }
        #filters { height: 1; padding: 0 1; }
        #filters Input { width: 1fr; }
        #filters Select { width: 17; margin-left: 1; }
        #filters #kind { width: 19; }
        #filters SelectOverlay { width: 32; constrain: inside inside; }
        #filters #label { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
        #tally { height: 1; padding: 0 1; color: $text-muted; }
        Pager { height: 4; border-top: solid $foreground 20%; }
    }
    """
    AUTO_FOCUS = "GridTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back", tooltip="Clear the search, or go back"),
        Binding("enter,i", "inspect", "Replies", tooltip="The replies side by side"),
        Binding("slash", "search", "Search"),
        Binding("v", "next('kind')", "Filter", tooltip="All, failed somewhere, disagreements or suspect expected"),
        Binding("g", "category", "Category", tooltip="Filter by category"),
        Binding("o", "next('order')", "Sort"),
        Binding("e", "expected", "Expected", show=False, tooltip="The replies, with the expected answer"),
    ]

    def __init__(self, logs: Sequence[LogReader], kind: str = EVERY) -> None:
        super().__init__()
        self._logs, self._choice = logs, Choice(kind)
        self._texts = [Texts(log.plan) for log in logs]
        self._grid: Grid | None = None
        self._table, self._glimpse, self._tally = GridTable(), Pager(), Static("Reading…", id="tally")
        self._glimpse.can_focus = False
        self._replies: _Replies | None = None
        self._labels = Text()
        self._expected, self._onward = False, 0

    def compose(self) -> ComposeResult:
        categories = sorted({name for log in self._logs for suite in log.plan.suites for name in suite.categories})
        yield Static(id="title")
        with Horizontal(id="filters"):
            yield Input(placeholder="/ id, prompt, reply", compact=True)
            yield _select("kind", KINDS, value=self._choice.kind, allow_blank=False)
            yield _select("category", categories, prompt="any category")
            yield _select("order", ORDERS, allow_blank=False)
        yield from (self._table, self._tally, self._glimpse, Footer(compact=True, show_command_palette=False))

    @work
    async def on_mount(self) -> None:
        try:
            while True:
                began = time.monotonic()
                runs = await asyncio.to_thread(lambda: list(map(summarise, self._logs)))
                self._grid = grid = await asyncio.to_thread(grid_of, self._logs)
                self._table.draw_from(grid)
                marks = [label for run in runs for label in (*run.labels, *["subset"] * run.subset)]
                self._labels = labels(dict.fromkeys(marks))
                suites = ", ".join(dict.fromkeys(label for run in runs for label in run.suite_labels))
                title = [plain(f"Grid of {plural(len(grid.columns), 'target')}", "bold"), self._labels, plain(suites)]
                self.query_one("#title", Static).update(Text("  ").join(filter(None, title)))
                self._list(stay=True)
                if all(run.status != "running" for run in runs):
                    return
                await asyncio.sleep(max(_AGAIN_S, 10 * (time.monotonic() - began)))
        except FreshBenchError as error:
            self._tally.update(plain(str(error), "red"))

    @on(Input.Changed)
    @on(Select.Changed)
    def _read_choice(self, event: Input.Changed | Select.Changed) -> None:
        kind, category, order = (select.selection for select in self.query(Select))
        # Sorting goes by the target that the cursor was on, so that moving it does not shuffle the rows.
        column = self._table.column if order == BY_TARGET != self._choice.order else self._choice.column
        choice = Choice(kind or EVERY, category, self.query_one(Input).value.strip(), order or AS_ASKED, column)
        if choice != self._choice:
            self._choice = choice
            self._list(stay=False)
            if isinstance(event, Select.Changed):
                self._table.focus()

    def on_input_submitted(self) -> None:
        self._table.focus()

    @work(group="list", exclusive=True)
    async def _list(self, *, stay: bool) -> None:
        if not (grid := self._grid):
            return
        choice = self._choice
        try:
            found = [await self._with_text(run, choice.text) for run in range(len(self._logs)) if choice.text]
        except FreshBenchError as error:
            self._tally.update(plain(str(error), "red"))
            return
        rows = await asyncio.to_thread(listed, grid, choice, found)
        before = self._table.row if stay else None
        places = (place for place, row in enumerate(rows) if before and row.questions == before.questions)
        self._table.list_rows(rows, next(places, 0) if before else 0)
        count = f"{len(rows):,} of " * choice.filters + plural(len(grid.rows), "question")
        self._tally.update(plain(f"{count}   {LEGEND}"))
        self._show(rewind=not before)

    async def _with_text(self, run: int, text: str) -> set[int]:
        log, cases = self._logs[run], dict[int, bool]()
        search = Search(log, self._texts[run], CaseFilter(text), frozenset())
        while not search.caught_up:
            cases |= await asyncio.to_thread(search.step)
            self._tally.update(plain(f"Searching, {(run + search.progress) / len(self._logs):.0%}"), layout=False)
        return {log.plan.place(case).question for case, has_it in cases.items() if has_it}

    @on(GridTable.Moved)
    def _moved(self) -> None:
        self._show(rewind=False)

    def _show(self, *, rewind: bool = True) -> None:
        grid, table, row = self._grid, self._table, self._table.row
        if not (grid and row):
            self._glimpse.show(lambda _: plain("No question matches.", "dim"))
            return
        self._glimpse.show(partial(glimpse, grid, row, table.column))
        if self._replies:
            page = partial(row_page, grid, row, table.column, self._onward, self._expected)
            self._replies.pager.show(page, rewind=rewind)
            place = plain(f"Question {table.cursor + 1:,} of {table.count:,}", "bold")
            self._replies.banner.update(Text("  ").join([place, self._labels]))

    @on(GridTable.Chosen)
    def action_inspect(self) -> None:
        if self._table.count and not self._replies:
            self._replies = _Replies(self, repeats=any(log.plan.repetitions > 1 for log in self._logs))
            self.app.push_screen(self._replies, self._replies_closed)
            self._show()

    def _replies_closed(self, _: None) -> None:
        self._replies, self._onward = None, 0

    def step(self, rows: int) -> None:
        self._table.action_step(rows)
        self._onward = 0
        self._show()

    def next_repetition(self) -> None:
        self._onward += 1
        self._show(rewind=False)

    def action_expected(self) -> None:
        self._expected = not (self._replies and self._expected)
        self.action_inspect()
        self._show(rewind=False)

    def action_search(self) -> None:
        self.set_focus(self.query_one(Input))

    def action_next(self, name: str) -> None:
        select, options = self.query_one(f"#{name}", Select), list(KINDS if name == "kind" else ORDERS)
        select.value = options[(options.index(str(select.value)) + 1) % len(options)]

    def action_category(self) -> None:
        select = self.query_one("#category", Select)
        select.focus()
        select.action_show_overlay()

    def action_back(self) -> None:
        if self._choice.text or not self._table.has_focus:
            self.query_one(Input).clear()
            self._table.focus()
        else:
            self.dismiss()
