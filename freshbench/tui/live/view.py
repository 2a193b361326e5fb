"""Lays the panels out for the size of the terminal, and keeps track of the chosen target."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.geometry import Region, Spacing

from freshbench.tui.live import activity, scores
from freshbench.tui.live.follower import Moment
from freshbench.tui.live.panel import Panel

_WIDE, _TALL = 130, 34


class _Targets(Panel):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "choose(1)", "Next target", show=False),
        Binding("up,k", "choose(-1)", "Previous target", show=False),
        Binding("pagedown", "page(1)", "More categories", show=False),
        Binding("pageup", "page(-1)", "Earlier categories", show=False),
    ]

    def action_choose(self, step: int) -> None:
        view = self.query_ancestor(LiveView)
        view.choose(view.chosen + step)

    def action_page(self, step: int) -> None:
        categories = self.screen.query_one("#categories")
        categories.scroll_relative(y=step * (categories.size.height - 1), animate=False)

    def on_click(self, event: events.Click) -> None:
        view = self.query_ancestor(LiveView)
        if event.y and len(self.lines) > 1:
            view.choose((event.y + self.scroll_offset.y - 1) * view.target_count // (len(self.lines) - 1))


class LiveView(Vertical):
    DEFAULT_CSS = """
    LiveView {
        #targets { max-height: 42%; }
        #throughput { display: none; height: 20%; }
        #lower, #categories { height: 1fr; }
        #side { height: auto; }
        #limits { max-height: 17vh; }
        #notes { max-height: 17vh; }
        #writing { height: 13vh; }
        #actors { height: 1; }
        Panel.-empty#notes, Panel.-empty#writing { display: none; }
    }
    LiveView.-tall Panel { margin-top: 1; }
    LiveView.-tall #actors { margin-top: 0; }
    LiveView.-charts #throughput { display: block; }
    LiveView.-wide #lower { layout: horizontal; }
    LiveView.-wide #side { width: 1fr; height: 1fr; margin-left: 1; }
    LiveView.-wide #categories { width: 1fr; }
    LiveView.-wide #limits { max-height: 50%; }
    LiveView.-wide #notes { max-height: 40%; }
    LiveView.-wide #writing { height: 1fr; }
    """

    def __init__(self, target_count: int) -> None:
        super().__init__()
        self.target_count = target_count
        self.chosen = 0
        self._moment: Moment | None = None

    def compose(self) -> ComposeResult:
        yield _Targets(scores.targets, "targets")
        yield Panel(scores.throughput, "throughput", focusable=False)
        with Container(id="lower"):
            yield Panel(scores.categories, "categories")
            with Vertical(id="side"):
                yield Panel(activity.limits, "limits")
                yield Panel(activity.notes, "notes")
                yield Panel(activity.writing, "writing", focusable=False)
        yield Panel(activity.actors, "actors", focusable=False)

    def on_resize(self) -> None:
        width, height = self.size
        self.set_class(width >= _WIDE, "-wide")
        self.set_class(height >= _TALL, "-tall")
        self.set_class(width >= _WIDE and height >= _TALL + self.target_count, "-charts")

    def show(self, moment: Moment) -> None:
        self._moment = moment
        for panel in self.query(Panel):
            panel.show(moment, self.chosen)

    def choose(self, target: int) -> None:
        self.chosen = min(max(target, 0), self.target_count - 1)
        if self._moment:
            self.show(self._moment)
            for panel in self.query("#targets, #limits").results(Panel):
                depth = (len(panel.lines) - 1) // self.target_count
                rows = Region(0, 1 + self.chosen * depth, 1, depth)
                panel.scroll_to_region(rows, spacing=Spacing(top=1), animate=False)
