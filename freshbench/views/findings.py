"""What a run that is not for scores has found. Every front end shows it in place of the summary."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct
from rich.console import RenderableType

from actors.store.reader import LogReader
from freshbench.results.summary import Summary


class Findings(NamedTuple):
    data: Struct
    view: Callable[[], RenderableType]


def findings(log: LogReader, summary: Summary, *, include_private: bool = False) -> Findings:
    """Of a run whose plan `measures` something."""
    if log.plan.speed:
        from freshbench.analysis import speed
        from freshbench.views.kinds.speed import speed_view

        levels = speed.measure(log, summary)
        return Findings(levels, lambda: speed_view(summary, levels))
    from freshbench.analysis import fidelity
    from freshbench.views.kinds.fidelity import fidelity_view

    distances = fidelity.measure(log, summary, include_private=include_private)
    return Findings(distances, lambda: fidelity_view(summary, distances))
