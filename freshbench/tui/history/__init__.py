"""Stored runs: their history, the leaderboard, and comparisons between them."""

from freshbench.tui.history.screen import HistoryScreen

__all__ = ["HistoryScreen"]
