"""Questions by targets, for one run or several, in which a cell opens the replies side by side."""

from freshbench.tui.grid.screen import GridScreen

__all__ = ["GridScreen"]
