"""The filters, the table and the inspector together. While a run goes on, the cursor stays on its case."""

import asyncio
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Select, Static

from actors.store.reader import LogReader
from freshbench.base.wording import plural
from freshbench.results.summary import labels_of, suite_label, summarise
from freshbench.tui.cases.inspector import InspectorScreen
from freshbench.tui.cases.question import question_page
from freshbench.tui.cases.search import NOWHERE, CaseFilter, Search, targets_at_work, verdicts_in
from freshbench.tui.cases.table import CaseTable
from freshbench.tui.cases.texts import Texts
from freshbench.tui.pager import Pager
from freshbench.views.terminal import labels, plain
from protocol.errors import FreshBenchError

_HEIGHT_FOR_PREVIEW = 32
_REDRAW_S = 0.1


def _choice(name: str, options: Iterable[tuple[str, object]]) -> Select[Any]:
    return Select([(plain(label), value) for label, value in options], prompt=f"any {name}", id=name, compact=True)


def _merge(matches: "array[int]", found: dict[int, bool]) -> None:
    for case, wanted in found.items():
        place = len(matches) if not matches or case > matches[-1] else bisect_left(matches, case)
        listed = place < len(matches) and matches[place] == case
        if wanted and not listed:
            matches.insert(place, case)
        elif listed and not wanted:
            del matches[place]


class CasesView(Vertical):
    DEFAULT_CSS = """
    CasesView {
        #filters { height: 1; padding: 0 1; }
        #filters Input { width: 1fr; }
        #filters Select { width: 17; margin-left: 1; }
        #filters SelectOverlay { width: 32; constrain: inside inside; }
        #filters #label { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
        #tally { height: 1; padding: 0 2; color: $text-muted; }
        CaseTable { height: 2fr; }
        Pager { height: 3fr; border-top: solid $foreground 20%; }
        Pager:focus { border-top: solid $primary; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("i,enter", "inspect", "Inspect"),
        Binding("e", "expected", "Show expected answers", show=False),
        Binding("slash", "search", "Search"),
        Binding("v", "verdict", "Verdict"),
        Binding("g", "choose('category')", "Filter by category", show=False),
        Binding("t", "choose('target')", "Filter by target", show=False),
        Binding("escape", "clear", "Clear the filters", show=False),
    ]

    def __init__(self, log: LogReader) -> None:
        super().__init__()
        self._log = log
        self._every = range(log.plan.cases_per_target * len(log.plan.targets))
        self._table, self._preview, self._tally = CaseTable(log), Pager(), Static(id="tally")
        self._inspector: InspectorScreen | None = None
        self._inspected: int | None = None
        self._expected = False
        self._filter, self._texts = CaseFilter(), Texts(log.plan)
        self._labels = labels_of(log.plan)
        self._grown = asyncio.Event()

    def compose(self) -> ComposeResult:
        plan = self._log.plan
        categories = sorted({category for suite in plan.suites for category in suite.categories})
        with Horizontal(id="filters"):
            yield Input(placeholder="/ id, prompt or reply", compact=True)
            yield _choice("verdict", ((verdict, verdict) for verdict in verdicts_in(plan)))
            yield _choice("category", zip(categories, categories, strict=True))
            yield _choice("target", ((target.name, number) for number, target in enumerate(plan.targets)))
        yield self._table
        yield self._tally
        yield self._preview

    def on_mount(self) -> None:
        self.query_one("#target").display = len(self._log.plan.targets) > 1
        self._follow()

    def on_resize(self) -> None:
        self._preview.display = self.size.height >= _HEIGHT_FOR_PREVIEW

    def focus(self, scroll_visible: bool = True) -> "CasesView":
        self._table.focus(scroll_visible)
        return self

    def refresh_cases(self) -> None:
        """To be called when the log has grown or the run has ended. It reads nothing itself."""
        self._grown.set()

    @on(Input.Changed)
    @on(Select.Changed)
    def _read_filters(self, event: Input.Changed | Select.Changed) -> None:
        event.stop()
        verdict, category, target = (select.selection for select in self.query(Select))
        wanted = CaseFilter(self.query_one(Input).value.strip(), verdict, category, target)
        if wanted != self._filter:
            self._filter = wanted
            self._follow()
            if isinstance(event, Select.Changed):
                self.focus()

    @on(Input.Submitted)
    def _leave_search(self, event: Input.Submitted) -> None:
        event.stop()
        self.focus()

    @work(group="follow", exclusive=True)
    async def _follow(self) -> None:
        table, matches = self._table, array("I")
        filtered = self._filter != CaseFilter()
        table.list_cases(matches if filtered else self._every, 0 if filtered else table.case or 0)
        table.move(table.cursor)
        search, searched_with = None, None
        try:
            while True:
                self._grown.clear()
                summary = await asyncio.to_thread(summarise, self._log)
                self._labels, at_work = summary.labels, targets_at_work(summary)
                # A run that ends turns its pending cases into unresolved ones, and the log says nothing of each.
                depends_on = at_work if self._filter.verdict in ("pending", "unresolved") else None
                if filtered and (search is None or depends_on != searched_with):
                    search = Search(self._log, self._texts, self._filter, at_work)
                    searched_with, matches = depends_on, array("I")
                while search and not await self._advance(search, matches):
                    pass
                self._count(1)
                table.reread()
                self._inspect(again=True)
                await asyncio.sleep(_REDRAW_S)
                await self._grown.wait()
        except FreshBenchError as error:
            self._tally.update(plain(str(error), "red"))

    async def _advance(self, search: Search, matches: "array[int]") -> bool:
        """Searches until it is time to draw. Returns whether it has caught up."""
        table, clock = self._table, asyncio.get_running_loop().time
        deadline, found = clock() + _REDRAW_S, await asyncio.to_thread(search.step)
        while not search.caught_up and clock() < deadline and len(found) < 10_000:
            found |= await asyncio.to_thread(search.step)
        case = table.case
        _merge(matches, found)
        table.list_cases(matches, 0 if case is None else bisect_left(matches, case))
        self._count(search.progress)
        self._inspect()
        return search.caught_up

    def _count(self, progress: float) -> None:
        cases = plural(len(self._every), "case")
        if self._filter != CaseFilter():
            state = f"searching, {progress:.0%}" if progress < 1 else "esc clears the filters"
            cases = f"{self._table.count:,} of {cases}  ·  {state}"
        self._tally.update(plain(cases), layout=False)

    @on(CaseTable.Moved)
    def _moved(self) -> None:
        self._inspect()

    def _inspect(self, *, again: bool = False) -> None:
        case, plan = self._table.case, self._log.plan
        moved, self._inspected = case != self._inspected, case
        if not (moved or again):
            return
        pager = self._inspector.pager if self._inspector else self._preview
        if case is None:
            pager.show(lambda _: plain("No case matches.", "dim"))
        else:
            pager.show(partial(question_page, self._log, case, self._expected), rewind=moved)
        if self._inspector:
            place = plain(f"Case {min(self._table.cursor + 1, self._table.count):,} of {self._table.count:,}", "bold")
            suite = plan.suites[self._log.groups.suite_of(plan.place(case or 0).question)]
            self._inspector.banner.update(Text("  ").join([place, plain(suite_label(suite)), labels(self._labels)]))

    @on(CaseTable.Chosen)
    def action_inspect(self) -> None:
        if self._table.count:
            self._inspector = InspectorScreen(self._step, self.action_expected)
            self.app.push_screen(self._inspector, self._inspector_closed)
            self._inspect(again=True)

    def _step(self, rows: int) -> None:
        self._table.action_step(rows)
        self._inspect()

    def _inspector_closed(self, _: None) -> None:
        self._inspector = None
        self._inspect(again=True)

    def action_expected(self) -> None:
        unseen = not (self._inspector or self._preview.display)
        self._expected = unseen or not self._expected
        if unseen:
            self.action_inspect()
        self._inspect(again=True)

    def action_search(self) -> None:
        self.query_one(Input).focus()
        self._read_ahead()

    @work(group="read ahead", exclusive=True)
    async def _read_ahead(self) -> None:
        """While the first letters are typed. The search itself takes over, and tells of any fault."""
        search = Search(self._log, self._texts, CaseFilter(NOWHERE), frozenset())
        with suppress(FreshBenchError):
            while not self._filter.text and search.progress < 1:
                await asyncio.to_thread(search.step)

    def action_verdict(self) -> None:
        select = self.query_one("#verdict", Select)
        order = [Select.NULL, *verdicts_in(self._log.plan), Select.NULL]
        select.value = order[order.index(select.value) + 1]

    def action_choose(self, name: str) -> None:
        if (select := self.query_one(f"#{name}", Select)).display:
            select.focus()
            select.action_show_overlay()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """With nothing to clear, escape belongs to the screen."""
        return action != "clear" or self._filter != CaseFilter() or not self._table.has_focus

    def action_clear(self) -> None:
        self.query_one(Input).clear()
        for select in self.query(Select):
            select.clear()
        self.focus()
