"""The left half of the launch screen: whatever `freshbench list` would show, to be ticked."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from rich.table import Table
from textual.content import Content
from textual.message import Message
from textual.widgets.option_list import Option

from freshbench.base.wording import printable
from freshbench.tui.launch.checklist import Checklist, row
from suites.catalogue.scorecard import SCORECARD
from suites.examples import EXAMPLES

_HEADINGS = {
    "private": "Private suites",
    "example": "Examples",
    "public": "Public benchmarks",
    "open": "Other benchmarks",
}
_STATUSES = {"missing": "no data", "unavailable": "UNAVAILABLE"}


class Offer(NamedTuple):
    # As `run` takes it.
    argument: str
    name: str
    kind: str
    is_file: bool
    questions: int | None
    status: str
    detail: str
    problem: str | None
    has_data: bool = False
    tasks: bool = False


def offers(listing: dict[str, Any]) -> Iterator[Offer]:
    for suite in listing["suites"]:
        path, problem = suite["path"], suite["problem"]
        built_in = path == str(EXAMPLES)
        yield Offer(
            argument="examples" if built_in else path,
            name=suite["name"] or path.rpartition("/")[2],
            kind=suite["kind"],
            is_file=True,
            questions=suite["questions"],
            status="BROKEN" if problem else "ready",
            detail=f"{'Built in' if built_in else path} · fingerprint {suite['fingerprint']}",
            problem=problem,
            tasks=suite["tasks"],
        )
    for benchmark in listing["benchmarks"]:
        size = benchmark.get("size_bytes")
        facts = (
            benchmark["status"] == "missing" and "Not downloaded: d fetches it, and so does a run",
            benchmark.get("tasks") and "needs a harness",
            size and f"{size / 10**6:.2f} MB",
            benchmark.get("licence"),
            benchmark.get("credit"),
        )
        yield Offer(
            argument=benchmark["name"],
            name=benchmark["title"],
            kind=benchmark["kind"],
            is_file=False,
            questions=benchmark["questions"],
            status=benchmark["status"],
            detail=" · ".join(filter(None, facts)),
            problem=benchmark["problem"],
            has_data=bool(size or benchmark.get("tasks")),
            tasks=bool(benchmark.get("tasks")),
        )


def _heading(offer: Offer) -> str:
    if offer.kind == "private" and not offer.is_file:
        return "Your benchmarks"
    return _HEADINGS.get(offer.kind, offer.kind.capitalize())


class SuiteList(Checklist):
    class Changed(Message):
        """Other suites are ticked."""

    def __init__(self) -> None:
        super().__init__(Option("Looking for suites…", disabled=True))
        self.offers: dict[str, Offer] = {}
        self._ticked: set[str] = set()

    @property
    def chosen(self) -> list[Offer]:
        return [offer for offer in self.offers.values() if offer.argument in self._ticked]

    @property
    def current(self) -> Offer | None:
        return self.offers.get(self.highlighted_option.id or "") if self.highlighted_option else None

    def show(self, listed: list[Offer]) -> None:
        """Keeps the ticks and the cursor. The first listing ticks the private suites, or else the examples."""
        first, current = not self.offers, self.current
        headings = list(dict.fromkeys(map(_heading, listed)))
        listed = sorted(listed, key=lambda offer: headings.index(_heading(offer)))
        self.offers = {offer.argument: offer for offer in listed}
        self.clear_options()
        for heading, group in groupby(self.offers.values(), _heading):
            gap = "\n" if self.option_count else ""
            self.add_option(Option(Content(gap + printable(heading)), disabled=True))
            self.add_options(Option(self._row(offer), offer.argument) for offer in group)
        self.highlighted = self.get_option_index(current.argument) if current and current.argument in self.offers else 1
        if first:
            self.tick_usual()
        else:
            self.tick(self._ticked)

    def tick_usual(self) -> None:
        files = [offer for offer in self.offers.values() if offer.is_file and not offer.tasks]
        self.tick(offer.argument for offer in [offer for offer in files if offer.kind == "private"] or files)

    def tick(self, arguments: Iterable[str]) -> None:
        """Ticks just these, less any that cannot run."""
        self._ticked = {name for name in arguments if name in self.offers and not self.offers[name].problem}
        for offer in self.offers.values():
            self.replace_option_prompt(offer.argument, self._row(offer))
        self.post_message(self.Changed())

    def _row(self, offer: Offer) -> Table:
        ticked = None if offer.problem else offer.argument in self._ticked
        count = f"{offer.questions:,}" if offer.questions else "-"
        status = "" if offer.is_file and not offer.problem else _STATUSES.get(offer.status, offer.status)
        return row(ticked, offer.name, (status, len(status) + 1), (count, 8))

    def on_option_list_option_selected(self, event: Checklist.OptionSelected) -> None:
        if (offer := self.offers[event.option_id or ""]).problem:
            self.notify(printable(offer.problem), severity="error", markup=False)
        # The scorecard is a run of its own.
        others = self._ticked & {SCORECARD} if offer.argument == SCORECARD else self._ticked - {SCORECARD}
        self.tick(others ^ {offer.argument})
