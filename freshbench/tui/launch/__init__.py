"""The screen on which a run is put together, and its dialogs."""

from freshbench.tui.launch.screen import LaunchScreen

__all__ = ["LaunchScreen"]
