"""A speed run's levels, within 80 columns. It names no address, so it may be shared."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType, group
from rich.table import Table
from rich.text import Text

from freshbench.analysis import speed_words as words
from freshbench.analysis.speed import LevelSpeed, SpeedComparison, SpeedPair, SpeedResult
from freshbench.analysis.speed_words import change, figure
from freshbench.base.wording import percent
from freshbench.results.summary import Summary
from freshbench.views.summary import run_title
from freshbench.views.terminal import labels, plain, table
from freshbench.views.troubles import troubles

_BAR_WIDTH = 22


def _streams(concurrency: int, client_bound: bool) -> Text:
    return plain(f"{'*' * client_bound}{concurrency:,}", "yellow" if client_bound else "bold")


def _levels(curve: Sequence[LevelSpeed]) -> Table:
    rows = table(
        *(">Streams", ">Load", ">Timed", ">First ms\np50", ">p95", ">p99"),
        *(">Tok/s\nOne", ">All", ">Prompt", ">Right"),
    )
    for level in curve:
        first = level.first_token_ms
        rates = level.tokens_per_second, level.total_tokens_per_second, level.prompt_tokens_per_second
        rows.add_row(
            _streams(level.concurrency, level.client_bound),
            figure(level.load),
            f"{level.requests:,}",
            *map(figure, (first.p50, first.p95, first.p99, *rates)),
            percent(level.accuracy),
        )
    return rows


def _bars(values: Sequence[float | None], style: str) -> list[Text]:
    most = max(filter(None, values), default=1)
    return [
        Text.assemble(("█" * max(1, round(value / most * _BAR_WIDTH)) + " " if value else "", style), figure(value))
        for value in values
    ]


def _plot(curve: Sequence[LevelSpeed]) -> Table:
    rows = table(">Streams", "Tokens a second in all", "First token, p50 ms")
    totals = _bars([level.total_tokens_per_second for level in curve], "green")
    waits = _bars([level.first_token_ms.p50 for level in curve], "magenta")
    for level, *bars in zip(curve, totals, waits, strict=True):
        rows.add_row(_streams(level.concurrency, level.client_bound), *bars)
    return rows


@group()
def speed_view(summary: Summary, result: SpeedResult) -> Iterator[RenderableType]:
    yield run_title(summary)
    for each in result.saturation:
        curve = result.curve(each)
        lengths = f"  {each.context_tokens:,} tokens in, {result.max_tokens[each.target]:,} out"
        yield Text.assemble("\n", plain(each.target, "bold cyan"), lengths)
        yield _levels(curve)
        if sum(level.requests > 0 for level in curve) > 1:
            yield ""
            yield _plot(curve)
            yield plain(f"\n{words.saturation_in_words(result, each)}", "bold")
        if depths := words.depths_in_words(curve):
            yield plain(depths, "dim")
        yield from (plain(note, "yellow") for note in words.notes(result, each))
    yield plain(f"\n{words.MEANING}", "dim")
    yield from troubles(summary)


def _changed(before: float | None, after: float | None) -> Text:
    return Text.assemble(f"{figure(before)} → {figure(after)}\n", (change(before, after), "bold"))


def _changes(pair: SpeedPair) -> Table:
    rows = table(">Context\nStreams", ">First ms\np50", ">Tok/s\nOne", ">All", ">Right")
    for level in pair.levels:
        before, after = level.before, level.after
        streams = _streams(level.concurrency, before.client_bound or after.client_bound)
        rows.add_row(
            Text.assemble((f"{level.context_tokens:,}\n", "dim"), streams),
            _changed(before.first_token_ms.p50, after.first_token_ms.p50),
            _changed(before.tokens_per_second, after.tokens_per_second),
            _changed(before.total_tokens_per_second, after.total_tokens_per_second),
            f"{percent(before.accuracy)} →\n{percent(after.accuracy)}",
        )
    return rows


@group()
def speed_comparison_view(comparison: SpeedComparison) -> Iterator[RenderableType]:
    for pair in comparison.pairs:
        yield Text.assemble(plain(pair.before, "bold cyan"), " → ", plain(pair.after, "bold cyan"))
        yield _changes(pair)
        yield from (plain(note, "yellow") for note in words.pair_notes(pair))
        yield ""
    for result in comparison.runs:
        for each in result.saturation:
            yield Text.assemble(
                plain(f"{each.target} ({result.run_id}), {each.context_tokens:,} tokens ", "dim"), labels(result.labels)
            )
            yield plain(f"  {words.saturation_in_words(result, each)}")
