"""Targets side by side."""

from collections.abc import Callable, Iterator, Sequence

from rich.console import RenderableType, group
from rich.table import Table
from rich.text import Text

from freshbench.analysis.comparison import Comparison, Flips, Mean, Side
from freshbench.base.wording import dollars, first_few, milliseconds, percent, plural, rate
from freshbench.results.phrases import first_token, prompt_rate
from freshbench.results.scores.figures import Conversations, Usage
from freshbench.results.scores.published import caveat_by_label, for_people
from freshbench.results.scores.race import DROPPED
from freshbench.views.pairs import choice_view, evidence, finding
from freshbench.views.terminal import facts, labels, plain, table

_SPEEDS: dict[str, Callable[[Usage], str]] = {
    "First token": first_token,
    "  p95": lambda usage: milliseconds(usage.time_to_first_token_p95_ms),
    "  cached prompts": lambda usage: milliseconds(usage.cached_time_to_first_token_ms),
    "Whole answer": lambda usage: milliseconds(usage.latency_ms),
    "Tokens a second": lambda usage: rate(usage.tokens_per_second),
    "  in all": lambda usage: rate(usage.total_tokens_per_second),
    "  of prompt": prompt_rate,
    "Cost": lambda usage: dollars(usage.cost_usd),
    "Tokens generated": lambda usage: "-" if usage.completion_tokens is None else f"{usage.completion_tokens:,}",
}
_CONVERSATIONS: dict[str, Callable[[Conversations], str]] = {
    "Turns": lambda means: f"{means.turns:,.1f}",
    "Prompt tokens": lambda means: f"{means.prompt_tokens:,.0f}" if means.prompt_tokens else "-",
    "Tokens generated": lambda means: f"{means.completion_tokens:,.0f}" if means.completion_tokens else "-",
    "Time": lambda means: milliseconds(means.latency_ms),
}


def _score(mean: Mean | None) -> Text:
    if mean is None or mean.accuracy is None:
        return plain("-", "dim")
    return Text.assemble(percent(mean.accuracy), (f" ({percent(mean.partial_score)})", "not bold dim"))


def _figures(sides: Sequence[Side]) -> Table:
    figures = table("Score (credit)")
    for side in sides:
        heading = Text("\n").join(
            [
                plain(side.name.replace(" (", "\n("), "not dim bold cyan"),
                *map(labels, ([one] for one in for_people(side.labels))),
            ]
        )
        figures.add_column(heading, justify="right", overflow="fold")
    figures.add_row("Overall", *(_score(side.overall) for side in sides), style="bold")
    if any(DROPPED in side.labels for side in sides):
        figures.add_row("  on questions", *(f"{side.overall.resolved:,}" for side in sides), style="yellow")
    for category in dict.fromkeys(category for side in sides for category in side.categories):
        figures.add_row(plain(f"  {category}"), *(_score(side.categories.get(category)) for side in sides))
    figures.add_row("Unparsed replies", *(f"{side.unparsed:,}" for side in sides))
    figures.add_row("Truncated replies", *(f"{side.truncated:,}" for side in sides))
    figures.add_section()
    means = [side.usage.conversations for side in sides]
    for name, tell in _SPEEDS.items():
        label = "Whole turn" if any(means) and name == "Whole answer" else name
        cells = [tell(side.usage) for side in sides]
        if not name.startswith(" ") or set(cells) != {"-"}:
            figures.add_row(label, *cells)
    if any(means):
        figures.add_row("Mean conversation")
        for name, tell_mean in _CONVERSATIONS.items():
            figures.add_row(f"  {name}", *(tell_mean(one) if one else "-" for one in means))
    return figures


def _ids(ids: Sequence[str]) -> str:
    return f"{len(ids):,}: {first_few(ids, before_rest=', ')}" if ids else ""


def _pair(pair: Flips, several: bool) -> Iterator[RenderableType]:
    yield Text.assemble("\n", finding(pair))
    lines = {"Gained": _ids(pair.right_only_ids), "Lost": _ids(pair.left_only_ids)}
    yield facts({"Difference": evidence(pair, several), **lines})


@group()
def comparison_view(comparison: Comparison) -> Iterator[RenderableType]:
    spellings = (", ".join(side.suites).replace(" + ", ", ") for side in comparison.sides)
    suites = " against ".join(dict.fromkeys(spellings))
    yield plain(f"{suites}: {plural(comparison.questions, 'question')}\n", "bold")
    yield _figures(comparison.sides)
    if caveat := max(caveat_by_label(side.labels, side.suites) for side in comparison.sides):
        yield plain(caveat, "dim")
    for pair in comparison.pairs:
        yield from _pair(pair, len(comparison.pairs) > 1)
    yield choice_view(comparison.choice)
    if comparison.notes:
        yield plain("\n" + "\n".join(comparison.notes), "yellow")
