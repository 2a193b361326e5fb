"""The table of runs, one row for each target. When something has to give way, it is never a label."""

from collections.abc import Hashable, Sequence

from rich.text import Text

from freshbench.analysis.leaderboard import name_of
from freshbench.base.wording import percent, without_middle
from freshbench.results.scores.published import for_people
from freshbench.results.summary import Summary, TargetSummary
from freshbench.tui.virtual_table import Column, ListTable, aligned, remaining
from freshbench.views.summary import status_word
from freshbench.views.terminal import labels, plain

_WIDE = 140


def holds_words(run: Summary, target: TargetSummary, text: str) -> bool:
    """Whether each word is in the run's id, date, status or suites, or in the target's name, model or labels."""
    about = [name_of(run), f"{run.started_at.astimezone():%Y-%m-%d %H:%M}", status_word(run).plain, *run.suite_labels]
    about += [target.target, target.model, *for_people(target.labels), *["subset"] * run.subset]
    known = " ".join(about).casefold()
    return all(word in known for word in text.casefold().split())


class RunTable(ListTable[tuple[Summary, TargetSummary]]):
    def __init__(self, selected: Sequence[str]) -> None:
        super().__init__()
        self._selected = selected

    @property
    def run(self) -> str | None:
        return name_of(self.chosen[0]) if self.chosen else None

    def key_of(self, item: tuple[Summary, TargetSummary]) -> Hashable:
        return name_of(item[0]), item[1].target

    @property
    def row_height(self) -> int:
        return 1 if self.room >= _WIDE else 2

    def columns(self) -> list[Column]:
        before = [Column("", 1), Column("Run", 8), Column("Started", 16)]
        after = [Column(">Score", 6), Column("Status", 11)]
        room = remaining(self.room, before + after)
        if self.row_height == 2:
            return [*before, Column("Target", room), *after, Column("", 0)]
        return [*before, Column("Target", 30), *after, Column("Labels and suites", room - 32)]

    def draw(self, row: int) -> list[Text]:
        summary, target = self.items[row]
        first, columns = target is summary.targets[0], self.columns()
        # The suites' own counts may be cut off by the edge of the screen.
        marks = labels(target.labels + ["subset"] * summary.subset)
        about = Text("  ").join(filter(None, [marks, plain(", ".join(summary.suite_labels))]))
        cells: list[Text | str] = [
            plain("●" if name_of(summary) in self._selected else "", "bold"),
            plain("file" if summary.imported_from else summary.run_id, "" if first else "dim"),
            plain(f"{summary.started_at.astimezone():%Y-%m-%d %H:%M}" if first else "", "dim"),
            plain(without_middle(target.target, max(2, columns[3].width)), "bold cyan"),
            plain(percent(summary.listed_score(target)), "bold"),
            status_word(summary),
            about,
        ]
        return [aligned(columns, cells), aligned([Column("", 1), Column("", self.room - 3)], ["", about])]
