"""The widget behind every part of the Live view: a heading that stays, and lines that scroll under it."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, get_args

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from freshbench.tui.live.drawing import Line, Tone
from freshbench.tui.live.follower import Moment


class Frame(NamedTuple):
    """The room that there is to draw in, and the target that the user has chosen."""

    width: int
    height: int
    chosen: int


Draw = Callable[[Moment, Frame], list[Line]]


class Panel(ScrollView, can_focus=True):
    """It is hidden while it has no lines."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"panel--heading", *(f"panel--{tone}" for tone in get_args(Tone))}
    DEFAULT_CSS = """
    Panel {
        height: auto; overflow: hidden auto; scrollbar-size-vertical: 1; background: $background;
        & > .panel--heading { background: $panel; }
        &:focus > .panel--heading { background: $primary 30%; }
        &:nocolor > .panel--heading { text-style: underline; }
        &:nocolor:focus > .panel--heading { text-style: reverse; }
        & > .panel--strong { text-style: bold; }
        & > .panel--muted { color: $foreground 70%; }
        & > .panel--faint { color: $foreground 40%; }
        & > .panel--accent { color: $text-primary; }
        & > .panel--chart { color: $primary 60%; }
        & > .panel--good { color: $text-success; }
        & > .panel--bad { color: $text-error; }
        & > .panel--warning { color: $text-warning; }
        & > .panel--label { color: $text-accent; text-style: bold; }
    }
    """

    def __init__(self, draw: Draw, id: str, *, focusable: bool = True) -> None:
        super().__init__(id=id)
        self.can_focus = focusable
        self.lines: list[Line] = []
        self._draw = draw
        self._shown: tuple[Moment, int] | None = None

    def show(self, moment: Moment, chosen: int) -> None:
        self._shown = moment, chosen
        # A column is left free on either side; the scrollbar takes the right one.
        width = max((self.outer_size.width or self.app.size.width) - 2, 20)
        lines = self._draw(moment, Frame(width, self.size.height, chosen))
        self.set_class(not lines, "-empty")
        if lines != self.lines:
            self.lines, self.virtual_size = lines, Size(0, len(lines))
            self.refresh()

    def on_resize(self) -> None:
        if self._shown:
            self.show(*self._shown)

    def render_line(self, y: int) -> Strip:
        row = y + self.scroll_offset.y if y else 0
        base = self.rich_style if y else self.get_component_rich_style("panel--heading")
        segments = [Segment(" ", base)]
        for text, tone in self.lines[row] if row < len(self.lines) else ():
            style = self.get_component_rich_style(f"panel--{tone}")
            segments.append(Segment(text, base + Style(color=style.color, bold=style.bold)))
        return Strip(segments).adjust_cell_length(self.size.width, base)
