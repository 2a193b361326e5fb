"""The leaderboard's two tables: the sets of questions, and the standings on one of them, on a scale from 0 to 100%."""

from collections.abc import Hashable, Sequence

from rich.text import Text

from freshbench.analysis.leaderboard import Board, Standing, name_of
from freshbench.base.wording import dollars, percent, percent_range, plural, without_middle
from freshbench.results.phrases import stream_rate
from freshbench.results.scores.published import caveat_by_label
from freshbench.tui.virtual_table import Column, ListTable, aligned, remaining
from freshbench.views.terminal import labels, plain

_WIDE = 120
LEGEND = "━●━ score, 95% interval  ┄○┄ unfinished, ranked by lower bound  * slowed"


def board_title(board: Board) -> Text:
    times = f" × {board.repetitions}" if board.repetitions > 1 else ""
    parts = [labels(board.labels), plain(", ".join(board.suites), "bold")]
    notes = plural(board.questions, "question") + times, caveat_by_label(board.labels, board.suites)
    return Text("  ").join(filter(None, [*parts, *(plain(note, "dim") for note in notes)]))


def _bar(standing: Standing, width: int) -> Text:
    low, high, score = (round(share * (width - 1)) for share in (*standing.span, standing.figures.accuracy or 0))
    line, point, style = ("━", "●", "cyan") if standing.complete else ("┄", "○", "yellow")
    span = line * (score - low) + point + line * (high - score)
    return Text.assemble(("·" * low, "dim"), (span, style), ("·" * (width - 1 - high), "dim"))


class BoardTable(ListTable[Board]):
    def key_of(self, item: Board) -> Hashable:
        return item.key

    def columns(self) -> list[Column]:
        columns = [Column("Labels", 23), Column(">Cases", 9), Column(">Ranked", 6)]
        return [Column("Same questions", remaining(self.room - 1, columns)), *columns]

    def draw(self, row: int) -> list[Text]:
        board = self.items[row]
        cases, ranked = f"{board.questions * board.repetitions:,}", f"{len(board.standings):,}"
        return [aligned(self.columns(), [", ".join(board.suites), labels(board.labels), cases, ranked])]


class StandingTable(ListTable[Standing]):
    def __init__(self, selected: Sequence[str]) -> None:
        super().__init__()
        self._selected = selected

    @property
    def run(self) -> str | None:
        return name_of(self.chosen) if self.chosen else None

    def key_of(self, item: Standing) -> Hashable:
        return name_of(item), item.target

    def columns(self) -> list[Column]:
        wide = self.room >= _WIDE
        before = [
            Column("", 1),
            Column(">#", len(str(self.count))),
            Column("Target", 30 if wide else 18),
            Column(">Score", 6),
            Column(">Range", 11),
        ]
        after = [Column("", 7), Column(">Tokens/s", 8 * wide), Column(">Cost", 9 * wide), Column("Run", 8 * wide)]
        width = max(8, remaining(self.room - 1, before + after))
        return [*before, Column("0%" + "50%".center(width - 8).rjust(width - 6) + "100%", width), *after]

    def draw(self, row: int) -> list[Text]:
        standing, columns = self.items[row], self.columns()
        usage = standing.usage
        cells: list[Text | str] = [
            plain("●" if name_of(standing) in self._selected else "", "bold"),
            str(standing.rank),
            plain(without_middle(standing.target, columns[2].width), "bold cyan"),
            plain(percent(standing.figures.accuracy), "bold"),
            plain(percent_range(standing.span), "dim"),
            _bar(standing, columns[5].width),
            labels(standing.labels),
            stream_rate(usage),
            "-" if usage.cost_usd is None else dollars(usage.cost_usd),
            plain("file" if standing.imported_from else standing.run_id, "dim"),
        ]
        return [aligned(columns, cells)]
