"""The frame that the launch screen's dialogs share."""

from typing import TypeVar

from textual.screen import ModalScreen

_Result = TypeVar("_Result")


class LaunchDialog(ModalScreen[_Result]):
    DEFAULT_CSS = """
    LaunchDialog { align: center middle; }
    LaunchDialog #frame {
        width: 96%; max-width: 100; height: auto; max-height: 92%; padding: 0 1; scrollbar-size-vertical: 1;
        background: $surface; border: round $primary; border-title-style: bold; border-title-color: $text;
    }
    LaunchDialog .note { color: $text-muted; }
    LaunchDialog .problem { color: $text-error; }
    LaunchDialog Input { background: $foreground 8%; }
    LaunchDialog Input:focus { background: $primary 25%; }
    LaunchDialog Input > .input--placeholder { color: $foreground 50%; text-style: italic; }
    """
