"""Each model's gap between originals and twins, and what to make of it."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.text import Text

from freshbench.analysis.memorisation import Gap, Memorisation
from freshbench.base.wording import percent, plural, points
from freshbench.views.terminal import facts, labels, plain


def _obstacle(gap: Gap) -> str:
    if gap.pairs_unread > gap.pairs_left_out:
        return "too many replies gave no answer to read. If they were cut, raise --max-tokens."
    if gap.pairs_left_out:
        return "too many pairs have no verdict."
    return "so few pairs could not show a gap. Raise --limit."


def _finding(gap: Gap, highest: float) -> Text:
    if gap.flagged:
        return plain("FLAGGED: it does worse on the twins than chance explains.", "bold red")
    if gap.finding == "cannot tell":
        return plain(f"Cannot tell: {_obstacle(gap)}", "yellow")
    room = f" A gap of up to {highest * 100:.1f} points is not ruled out." if highest > 0 else ""
    return plain(f"Not flagged: no clear sign that it does worse on the twins.{room}")


def _figures(gap: Gap, several: bool) -> RenderableType:
    if gap.gap is None or gap.interval is None:
        return plain("Cannot tell: no pair has a verdict on both sides.")
    low, high = gap.interval
    corrected = f", or {gap.adjusted_p_value:.2g} corrected for the number of models" if several else ""
    left_out = f"{plural(gap.pairs_left_out, 'pair')} without a verdict on both sides"
    unread = f"{plural(gap.pairs_unread, 'pair')} with a cut, unparsed or malformed reply, which counts as a fail"
    echoes = f"{gap.echoes} of {plural(gap.pairs, 'twin')} got the original's answer"
    return facts(
        {
            "Originals": f"{percent(gap.original_accuracy)} ({gap.original_only} passed where the twin failed)",
            "Twins": f"{percent(gap.twin_accuracy)} ({gap.twin_only} passed where the original failed)",
            "Gap": f"{points(gap.gap)} points over {plural(gap.pairs, 'pair')} "
            f"(95% interval {points(low)} to {points(high)}, p = {gap.p_value:.2g}{corrected})",
            "Echoes": "" if gap.echoes is None else echoes,
            "Left out": left_out if gap.pairs_left_out else "",
            "Unread": unread if gap.pairs_unread else "",
            "Finding": _finding(gap, high),
        }
    )


@group()
def memorisation_view(memorisation: Memorisation) -> Iterator[RenderableType]:
    yield Text.assemble(("\nMemorisation check", "bold"), (f"  seed {memorisation.seed}", "dim"))
    for gap in memorisation.targets:
        yield Text.assemble("\n", plain(gap.target, "bold cyan"), "  ", labels(gap.labels))
        yield _figures(gap, several=len(memorisation.targets) > 1)
    yield plain(f"\n{memorisation.meaning}")
