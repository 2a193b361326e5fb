"""Paired differences in plain words, and the questions that flip between repetitions."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import RenderableType, group
from rich.text import Text

from freshbench.base.wording import first_few, plural, points
from freshbench.results.choice import Choice
from freshbench.results.summary import Summary
from freshbench.statistics.pairing import TargetPair
from freshbench.views.terminal import plain

_FINDING_STYLES = {"better": "green", "worse": "red", "equivalent": "green", "cannot tell": "yellow"}
_PAIRS_SHOWN = 6


def finding(pair: TargetPair) -> Text:
    left, right = plain(pair.left, "bold"), plain(pair.right, "bold")
    words = plain(pair.words, _FINDING_STYLES[pair.finding])
    if pair.finding not in ("better", "worse"):
        return Text.assemble(right, " against ", left, ": ", words)
    return Text.assemble(right, " is ", words, " than ", left)


def evidence(pair: TargetPair, corrected: bool) -> str:
    if pair.difference is None or pair.interval is None:
        return ""
    interval = f"95% interval {points(pair.interval[0])} to {points(pair.interval[1])}"
    correction = "Holm " if pair.passed_over is None else "corrected "
    test = f"{correction * corrected}p = {pair.adjusted_p_value:.2g}"
    if pair.finding == "equivalent":
        test += " for a difference"
    return f"{points(pair.difference)} points on {plural(pair.questions, 'question')} ({interval}, {test})"


@group()
def choice_view(choice: Choice | None) -> Iterator[RenderableType]:
    if choice:
        yield plain("\n" + "\n".join(choice.lines()))


@group()
def pairs_view(summary: Summary) -> Iterator[RenderableType]:
    pairs = [pair for pair in summary.pairs if pair.questions]
    if len(pairs) > _PAIRS_SHOWN:
        best = max(summary.alike, key=lambda target: target.overall.accuracy or 0).target
        beaten = [{one.target, one.worse_than} for one in summary.race.left] if summary.race else []
        pairs = [pair for pair in pairs if best in (pair.left, pair.right) or {pair.left, pair.right} in beaten]
    if pairs:
        yield ""
    for pair in pairs:
        yield finding(pair)
        yield plain(f"  {evidence(pair, len(summary.pairs) > 1)}", "dim")
    if summary.decided_after:
        told = f"Decided after {plural(summary.decided_after, 'question')}."
        yield plain(f"{told} Stopping early tends to overstate the gap.", "dim")
    elif passed_over := sum(pair.passed_over or 0 for pair in pairs if pair.finding != "cannot tell"):
        told = f"That holds however the {plural(passed_over, 'unresolved case')} may go."
        yield plain(f"{told} Stopping early tends to overstate the gap.", "dim")
    elif len(pairs) < sum(pair.questions > 0 for pair in summary.pairs):
        yield plain(f"For the other pairs: freshbench compare {summary.run_id}", "dim")
    yield choice_view(summary.choice)


@group()
def flips_view(flips: Mapping[str, Sequence[str]], everything: bool) -> Iterator[RenderableType]:
    for target, questions in flips.items():
        if questions:
            shown = ", ".join(questions) if everything else first_few(questions, before_rest=", ")
            yield plain(f"\nFlipped for {target} (passes/tries): {shown}")
