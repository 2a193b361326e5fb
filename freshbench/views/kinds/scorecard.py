"""A scorecard's one table: a row for each area, and columns for each target."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType, group
from rich.text import Text

from freshbench.base.wording import percent, percent_range
from freshbench.results.scores.areas import AreaStanding
from freshbench.results.scores.figures import Figures
from freshbench.results.summary import SuiteScore, Summary
from freshbench.views.terminal import facts, plain, table
from protocol.scorecard import Scorecard


def _cells(figures: Figures | None, lacking: Text, several: bool) -> list[Text]:
    if not figures:
        return [lacking, *[plain("")] * (0 if several else 2)]
    score, interval = percent(figures.accuracy), percent_range(figures.interval)
    short = "" if figures.complete else f", {figures.cases - figures.resolved:,} without a verdict"
    if several:
        return [plain(f"{score} ({interval}){short}")]
    return [plain(score, "bold"), plain(interval, "dim"), plain(f"{figures.passed:,}/{figures.resolved:,}{short}")]


def _benchmark(standing: AreaStanding, score: SuiteScore | None) -> str:
    return score.label if score else standing.benchmark


def _reasons(card: Scorecard, summary: Summary, rows: Sequence[Sequence[AreaStanding]]) -> dict[str, str]:
    reasons = {}
    for area, standings in zip(card.areas, rows, strict=True):
        if area.unavailable and not standings[0].suite:
            reasons[area.name] = area.gap
        else:
            pairs = zip(summary.alike, standings, strict=True)
            lines = [f"{area.title} is UNAVAILABLE for {one.target}: {own.reason}." for one, own in pairs if own.reason]
            reasons[area.name] = "\n".join(lines)
    return reasons


@group()
def scorecard_view(summary: Summary, card: Scorecard) -> Iterator[RenderableType]:
    targets, several = summary.alike, len(summary.targets) > 1
    scores = {(score.target, score.suite): score for score in summary.scores}
    names = [f">{target.target}" for target in targets]
    grid = table("Area", "Benchmark", *names, *[">95% interval", ">Passed"] * (not several))
    for column in grid.columns:
        column.no_wrap = column is grid.columns[0]
    rows = list(zip(*(target.areas for target in targets), strict=True))
    for standings in rows:
        cells = []
        for target, own in zip(targets, standings, strict=True):
            lacking = plain("UNAVAILABLE", "red") if own.reason else plain("no verdict", "yellow")
            cells += _cells(
                scores[target.target, own.suite] if own.suite and own.status == "scored" else None, lacking, several
            )
        first = standings[0]
        grid.add_row(
            plain(first.area), plain(_benchmark(first, scores.get((targets[0].target, first.suite or "")))), *cells
        )
    overall = []
    for target in targets:
        scored = sum(own.status == "scored" for own in target.areas)
        lacking = plain(f"none: {scored} of {len(target.areas)} areas", "yellow")
        overall += _cells(target.overall if scored == len(target.areas) else None, lacking, several)
    grid.add_row(plain("Overall", "bold"), "", *overall)
    yield plain(card.title + ", with 95% intervals" * several, "bold")
    yield grid
    if any((reasons := _reasons(card, summary, rows)).values()):
        yield ""
        yield facts(reasons)
