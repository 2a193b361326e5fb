"""The right half of the launch screen: one line a field, with the reason below any that is invalid."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Input, Label, Static

from freshbench.base.wording import printable
from freshbench.tui.launch.fields import FIELDS, problem


class Form(VerticalScroll, can_focus=False):
    DEFAULT_CSS = """
    Form {
        Horizontal { height: 1; }
        .section { width: 10; color: $text-primary; text-style: bold; }
        .name { width: 13; color: $text-muted; }
        Horizontal:focus-within .name { color: $text; text-style: bold; }
        Input { width: 1fr; background: transparent; }
        Input:focus { background: $primary 25%; }
        Input > .input--placeholder { color: $foreground 50%; text-style: italic; }
        .problem { display: none; color: $text-error; padding-left: 10; }
    }
    """

    def __init__(self, classes: str) -> None:
        super().__init__(classes=classes)
        self._hints = {flag: option.default for flag, option in FIELDS.items()}
        self._by_config = False

    def compose(self) -> ComposeResult:
        section = None
        for flag, option in FIELDS.items():
            first, section = option.section != section, option.section
            with Horizontal(classes="opening" if first else ""):
                yield Label(section if first else "", classes="section")
                yield Label(option.label, classes="name")
                yield Input(placeholder=self._hints[flag], id=flag, compact=True, max_length=2000)
            yield Static(id=f"{flag}-problem", classes="problem")

    def field(self, flag: str) -> Input:
        return self.query_one(f"#{flag}", Input)

    @property
    def values(self) -> dict[str, str]:
        return {flag: self.field(flag).value.strip() for flag in FIELDS}

    @property
    def problems(self) -> dict[str, str]:
        return {flag: reason for flag, value in self.values.items() if (reason := problem(flag, value))}

    def hint(self, hints: Mapping[str, str]) -> None:
        self._hints.update(hints)
        width = self.field("model").size.width
        for flag, hint in self._hints.items():
            text = "as in the config" if self._by_config else printable(hint)
            self.field(flag).placeholder = f"{text[: width - 1]}…" if len(text) > width > 0 else text

    def on_resize(self) -> None:
        self.hint({})

    def defer_to_config(self, by_config: bool) -> None:
        self._by_config = by_config
        self.hint({})

    def on_input_changed(self, event: Input.Changed) -> None:
        reason = problem(event.input.id or "", event.value.strip())
        line = self.query_one(f"#{event.input.id}-problem", Static)
        line.display = bool(reason)
        line.update(Content(printable(f"✗ {reason}")) if reason else "")
        if reason:
            self.call_after_refresh(line.scroll_visible, animate=False)
