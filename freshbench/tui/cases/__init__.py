"""A run's cases: a table that filters them, and an inspector for one question."""

from freshbench.tui.cases.view import CasesView

__all__ = ["CasesView"]
