"""`merge`."""

from typing import TYPE_CHECKING, Any

import click

from freshbench.cli.audience import TerminalAudience
from freshbench.cli.options import gate_option, result_file_option
from freshbench.cli.output import Output, json_option
from freshbench.history import History
from freshbench.merge import Merge, find_shards
from freshbench.settings import Settings
from freshbench.summary import Summary

if TYPE_CHECKING:
    from rich.console import RenderableType


class _Audience(TerminalAudience):
    def __init__(self, output: Output, min_accuracy: float | None, merging: Merge) -> None:
        super().__init__(output, min_accuracy)
        self._merging = merging

    def data(self, summary: Summary) -> dict[str, Any]:
        gaps = {"missing_shards": self._merging.missing, "unfinished_shards": self._merging.unfinished}
        return super().data(summary) | gaps

    def view(self, summary: Summary) -> "RenderableType":
        from freshbench.views.summary import summary_view
        from freshbench.views.terminal import plain

        advice = plain(f"\nThere are {self._merging.gaps}. Run each with its own command, then merge again.", "yellow")
        return summary_view(summary, *([advice] if self._merging.gaps else []))


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="RUN...")
@gate_option
@result_file_option
@json_option
@click.pass_obj
def merge(output: Output, names: tuple[str, ...], min_accuracy: float | None, result_file: str | None) -> int:
    """Put shards together as one run, equal to the unsharded one. Nothing is asked.

    A RUN is a shard's id or path, a folder of shards, or an earlier merge. A missing shard makes the run PARTIAL.
    """
    history = History(Settings())
    merging = Merge(find_shards(history, names))
    audience = _Audience(output, min_accuracy, merging)
    return audience.conclude(merging.carry_out(history, audience, result_file))
