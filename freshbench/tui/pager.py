"""Scrolls through one of the command line's views, which is read and laid out away from the event loop."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from rich.console import Console, RenderableType
from rich.segment import Segment
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.screen import Screen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Footer, Static

from freshbench.views.terminal import plain
from protocol.errors import FreshBenchError

# Takes the width, and is called in a thread.
View = Callable[[int], RenderableType]


def _lay_out(view: View, width: int) -> list[list[Segment]]:
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    try:
        return console.render_lines(view(width), pad=False)
    except FreshBenchError as error:
        return console.render_lines(plain(str(error), "red"), pad=False)


class Pager(ScrollView, can_focus=True):
    DEFAULT_CSS = """
    Pager { height: 1fr; padding-left: 1; overflow-x: hidden; scrollbar-size-vertical: 1; scrollbar-gutter: stable; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up", "Scroll up", show=False),
        Binding("j", "scroll_down", "Scroll down", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._view: View = lambda _: ""
        self._lines: list[list[Segment]] = []
        self._stale = asyncio.Event()
        self._rewind = False

    def show(self, view: View, *, rewind: bool = True) -> None:
        self._view = view
        self._rewind |= rewind
        self._stale.set()

    def on_mount(self) -> None:
        self._keep_fresh()

    def on_resize(self) -> None:
        self._stale.set()

    @work
    async def _keep_fresh(self) -> None:
        """One layout at a time, so that holding a key down skips views instead of queueing them."""
        while await self._stale.wait():
            self._stale.clear()
            if (width := self.scrollable_content_region.width - 1) > 0:
                rewind, self._rewind = self._rewind, False
                self._lines = await asyncio.to_thread(_lay_out, self._view, width)
                self.virtual_size = Size(0, len(self._lines))
                if rewind:
                    self.scroll_to(y=0, animate=False, immediate=True)
                self.refresh()

    def render_line(self, y: int) -> Strip:
        line, style = self.scroll_offset.y + y, self.rich_style
        segments = self._lines[line] if line < len(self._lines) else []
        return Strip(segments).apply_style(style).adjust_cell_length(self.size.width, style)


class PagerScreen(Screen[None]):
    DEFAULT_CSS = "PagerScreen > Static { padding: 0 1; background: $panel; }"

    def __init__(self, banner: RenderableType = "") -> None:
        super().__init__()
        self.banner, self.pager = Static(banner), Pager()

    def compose(self) -> ComposeResult:
        yield from (self.banner, self.pager, Footer(compact=True, show_command_palette=False))
