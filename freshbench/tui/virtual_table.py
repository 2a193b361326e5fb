"""A table that holds no rows: it draws those in view when asked, so a million cost no more than ten."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events, work
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from freshbench.base.wording import printable
from freshbench.views.terminal import plain
from protocol.errors import FreshBenchError

GAP = "  "
_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


class Column(NamedTuple):
    """A heading that begins with > belongs to a column of figures. A column of no width is left out."""

    heading: str
    width: int


def remaining(width: int, columns: Sequence[Column]) -> int:
    """The room for one more column."""
    return max(0, width - sum(column.width + len(GAP) for column in columns if column.width))


def aligned(columns: Sequence[Column], cells: Sequence[Text | str]) -> Text:
    fitted = []
    for column, cell in zip(columns, cells, strict=True):
        if column.width:
            text = plain(cell) if isinstance(cell, str) else cell.copy()
            text.plain = text.plain.replace("\n", " ").replace("\t", " ")
            text.truncate(column.width, overflow="ellipsis")
            text.align("right" if column.heading.startswith(">") else "left", column.width)
            fitted.append(text)
    return Text(GAP).join(fitted)


class VirtualTable(ScrollView, can_focus=True):
    DEFAULT_CSS = """
    VirtualTable {
        height: 1fr;
        overflow-x: hidden;
        scrollbar-size-vertical: 1;
        scrollbar-gutter: stable;
        & > .table--heading { color: $text-muted; text-style: bold; }
        & > .table--cursor { background: $foreground 10%; }
        &:focus > .table--cursor { background: $primary 30%; }
    }
    """
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--heading", "table--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", "Previous row", show=False),
        Binding("down,j", "step(1)", "Next row", show=False),
        Binding("pageup", "page(-1)", "Previous page", show=False),
        Binding("pagedown", "page(1)", "Next page", show=False),
        Binding("home", "jump(0)", "First row", show=False),
        Binding("end", "jump(1)", "Last row", show=False),
    ]
    ALLOW_SELECT = False

    @dataclass
    class Moved(Message):
        table: "VirtualTable"

    class Chosen(Message):
        """The row under the cursor was clicked twice."""

    def __init__(self) -> None:
        super().__init__()
        self.count = self.cursor = 0
        self._strips: LRUCache[Hashable, Strip] = LRUCache(512)

    def content_of(self, row: int) -> Hashable:
        """All that decides how the row looks, which spares drawing it again. With None it is drawn every time."""
        return None

    def columns(self) -> list[Column]:
        raise NotImplementedError

    def draw(self, row: int) -> Sequence[Text]:
        """The row's `row_height` lines, each at most `room` wide."""
        raise NotImplementedError

    @property
    def row_height(self) -> int:
        return 1

    @property
    def room(self) -> int:
        """The first two cells of each line are for the cursor's mark."""
        return self.scrollable_content_region.width - 2

    @property
    def in_view(self) -> range:
        top = self.scroll_offset.y
        return range(top // self.row_height, min(self.count, (top + self.size.height) // self.row_height + 1))

    def set_rows(self, count: int, cursor: int) -> None:
        """The cursor stays on the same line of the screen, however many rows have come in above it."""
        cursor = max(0, min(cursor, count - 1))
        top = self.scroll_offset.y + (cursor - self.cursor) * self.row_height
        self.count, self.cursor = count, cursor
        self.virtual_size = Size(0, count * self.row_height + 1)
        self._scroll(top)

    def move(self, row: int) -> None:
        self.cursor = max(0, min(row, self.count - 1))
        line = self.cursor * self.row_height
        self._scroll(min(line, max(self.scroll_offset.y, line + self.row_height + 1 - self.size.height)))
        self.post_message(self.Moved(self))

    def _scroll(self, top: int) -> None:
        self.scroll_to(y=max(0, top), animate=False, immediate=True, force=True)
        self.refresh()

    def on_resize(self) -> None:
        self.set_rows(self.count, self.cursor)

    def action_step(self, rows: int) -> None:
        self.move(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.move(self.cursor + pages * max(1, (self.size.height - 1) // self.row_height))

    def action_jump(self, share: int) -> None:
        self.move(share * self.count)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y and (row := (self.scroll_offset.y + offset.y - 1) // self.row_height) < self.count:
            self.move(row)
            if event.chain == 2:
                self.post_message(self.Chosen())

    def render_line(self, y: int) -> Strip:
        row, line = divmod(self.scroll_offset.y + y - 1, self.row_height)
        if y == 0:
            heading = aligned(columns := self.columns(), [column.heading.removeprefix(">") for column in columns])
            return self._strip(Text("  ") + heading, self.get_component_rich_style("table--heading"))
        if row >= self.count:
            return Strip.blank(self.size.width, self.rich_style)
        if row == self.cursor:
            return self._strip(Text("▌ ") + self.draw(row)[line], self.get_component_rich_style("table--cursor"))
        content = self.content_of(row)
        key = (content, line, self.size.width, self.rich_style)
        strip = self._strips.get(key)
        if strip is None:
            strip = self._strip(Text("  ") + self.draw(row)[line], self.rich_style)
            if content is not None:
                self._strips[key] = strip
        return strip

    def _strip(self, text: Text, style: Style) -> Strip:
        return Strip(text.render(self.app.console)).apply_style(style).adjust_cell_length(self.size.width, style)


class StoredTable(VirtualTable, Generic[_Key, _Item]):
    """For rows that are read from a store, away from the event loop: those in view, and a page to either side."""

    def __init__(self) -> None:
        super().__init__()
        self.held: dict[_Key, _Item] = {}
        self._stale = asyncio.Event()

    def reader_of(self, rows: slice) -> Callable[[], dict[_Key, _Item]]:
        """What it gives is called in another thread."""
        raise NotImplementedError

    def reread(self) -> None:
        self._stale.set()

    def on_mount(self) -> None:
        self._keep_fresh()

    @work
    async def _keep_fresh(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            rows = self.in_view
            read = self.reader_of(slice(max(0, rows.start - len(rows)), rows.stop + len(rows)))
            try:
                held = await asyncio.to_thread(read)
            except FreshBenchError as error:
                self.notify(printable(str(error)), severity="error", markup=False)
                return
            if held != self.held:
                self.held = held
                self.refresh()


class ListTable(VirtualTable, Generic[_Item]):
    """For rows that are few enough to hold. When they change, the cursor stays on the same one."""

    items: Sequence[_Item] = ()

    def key_of(self, item: _Item) -> Hashable:
        raise NotImplementedError

    @property
    def chosen(self) -> _Item | None:
        return self.items[self.cursor] if self.items else None

    def list_items(self, items: Sequence[_Item]) -> None:
        before, self.items = self.chosen and self.key_of(self.chosen), items
        self.set_rows(len(items), next((row for row, item in enumerate(items) if self.key_of(item) == before), 0))
