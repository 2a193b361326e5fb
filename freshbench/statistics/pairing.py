"""What can be said of two targets from the questions that both resolved."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from actors.early_stopping.race import Duel
from freshbench.base.wording import in_points, plural
from freshbench.statistics import equivalence, intervals

# Where no difference is seen at all, we say what it would take to see one of this size.
_SMALL_GAP = 0.02

PairFinding = Literal["better", "worse", "equivalent", "cannot tell"]


class Paired(NamedTuple):
    """One question: the share of its repetitions that each side passed."""

    left: float
    right: float
    cluster: Hashable = None


class TargetPair(Struct, frozen=True, kw_only=True):
    left: str
    right: str
    # The questions that both resolved.
    questions: int
    # As many, unless some share a template.
    units: int = 0
    # Right minus left.
    difference: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    # After Holm's correction for all the pairs that were tested together.
    adjusted_p_value: float | None = None
    # Of the right, against the left.
    finding: PairFinding = "cannot tell"
    # Or templates, where questions share them: more of their instances would not help.
    more_questions: int | None = None
    words: str = "cannot tell: no question has a verdict on both sides"
    left_only: int = 0
    right_only: int = 0
    standard_error: float | None = None
    # Only between the targets of an `--until-decided` run: the cases that its test passed over for want of a verdict.
    passed_over: int | None = None
    # In points. The p-values are one-sided and uncorrected: against the right being that far behind, and ahead.
    margin: float | None = None
    margin_p_values: tuple[float, float] | None = None
    # The questions that lack a verdict on either side. For the margin they count in whichever way is worst.
    open_questions: int = 0


def measure(
    left: str,
    right: str,
    questions: Sequence[Paired],
    repetitions: tuple[int, int] = (1, 1),
    duel: Duel | None = None,
) -> TargetPair:
    """The pair is not yet judged: see `judge`.

    A race's `duel` brings its own finding: no ordinary test holds for a run that may stop on liking what it sees.
    """
    if not questions:
        return TargetPair(left=left, right=right, questions=0)
    sums: defaultdict[Hashable, tuple[float, int]] = defaultdict(lambda: (0.0, 0))
    units = []
    for question in questions:
        if question.cluster is None:
            units.append((question.right - question.left, 1))
        else:
            difference, size = sums[question.cluster]
            sums[question.cluster] = difference + question.right - question.left, size + 1
    # A race counts a cluster once, whatever its size, and the gap that is shown must be the one that it tested.
    units += ((difference / size, 1) for difference, size in sums.values()) if duel else sums.values()
    lost = sum(question.left > question.right for question in questions)
    won = sum(question.left < question.right for question in questions)
    grain = math.lcm(*repetitions)
    steps = [round(difference * grain) for difference, _ in units]
    least_flip = 1 / min(repetitions)
    plain = grain == 1 and len(units) == len(questions)
    pair = TargetPair(
        left=left,
        right=right,
        questions=len(questions),
        units=len(units),
        difference=sum(difference for difference, _ in units) / sum(size for _, size in units),
        interval=intervals.paired_interval(lost, won, len(units))
        if plain
        else intervals.clustered_interval(units, least_flip),
        p_value=duel.p_value if duel else intervals.sign_flip_test(steps),
        left_only=lost,
        right_only=won,
        standard_error=intervals.clustered_error(units, least_flip),
    )
    return _raced(pair, duel) if duel else pair


def _raced(pair: TargetPair, duel: Duel) -> TargetPair:
    pair = structs.replace(
        pair, adjusted_p_value=duel.adjusted_p_value, passed_over=duel.unresolved, margin=duel.margin
    )
    if duel.winner:
        finding: PairFinding = "better" if duel.winner > 0 else "worse"
        return structs.replace(pair, finding=finding, words=finding)
    if duel.equivalent and duel.margin:
        return structs.replace(pair, finding="equivalent", words=f"equivalent: within {in_points(duel.margin)}")
    missing = f", with {plural(duel.unresolved, 'case')} that may go either way" if duel.unresolved else ""
    return structs.replace(pair, words=f"cannot tell: not decided on {plural(pair.questions, 'question')}{missing}")


def with_margin(pair: TargetPair, questions: Iterable[equivalence.Span], margin: float, *, stopped: bool) -> TargetPair:
    """`questions` are all that both were to be asked, so that an outage cannot make two targets look alike."""
    spans = list(questions)
    return structs.replace(
        pair,
        margin=margin,
        margin_p_values=equivalence.margin_p_values(spans, margin / 100, stopped=stopped),
        open_questions=sum(span.low < span.high for span in spans),
    )


def judge(pairs: Sequence[TargetPair], *, untested: int = 0) -> list[TargetPair]:
    """Without a margin it never says "equivalent": too few questions look just the same.

    The correction allows for `untested` more pairs.
    """
    tested = [pair for pair in pairs if pair.p_value is not None]
    apart = intervals.holm([pair.p_value or 0.0 for pair in tested], untested)
    # Doubled, to ask as much as a 95% interval that lies within the margin.
    alike = intervals.holm([2 * max(pair.margin_p_values or (1.0,)) for pair in tested], untested)
    adjusted, count = zip(apart, alike, strict=True), len(tested) + untested
    return [pair if pair.p_value is None else _judged(pair, *next(adjusted), count) for pair in pairs]


def _judged(pair: TargetPair, p_value: float, margin_p_value: float, comparisons: int) -> TargetPair:
    """A gap that is real but within the margin is one that the user has said does not matter."""
    if pair.passed_over is not None:
        if margin_p_value > intervals.ALPHA:
            return pair
        p_value = pair.adjusted_p_value or 0.0
    pair, real = structs.replace(pair, adjusted_p_value=p_value), p_value <= intervals.ALPHA
    assert pair.difference is not None and pair.standard_error is not None
    side: PairFinding = "better" if pair.difference > 0 else "worse"
    if pair.margin and margin_p_value <= intervals.ALPHA:
        words = f"equivalent: within {in_points(pair.margin)}{f', though measurably {side}' if real else ''}"
        return structs.replace(pair, finding="equivalent", words=words)
    if real:
        return structs.replace(pair, finding=side, words=side)
    if pair.margin and pair.open_questions:
        lacking = f"{plural(pair.open_questions, 'question')} without every verdict could go either way"
        return structs.replace(pair, words=f"cannot tell: {lacking}")
    gap = abs(pair.difference)
    seen = gap > 1e-9
    more = intervals.more_units(pair.units, gap if seen else _SMALL_GAP, pair.standard_error, comparisons)
    aim = "confirm this gap, if it is real" if seen else f"show a gap of {in_points(_SMALL_GAP * 100)}"
    if pair.margin and (room := pair.margin / 100 - gap) > 1e-9:
        variance = pair.units * pair.standard_error**2
        needed = equivalence.units_for_margin(room, variance, pair.margin / 100, comparisons)
        if (fewer := intervals.rounded_up(max(1, needed - pair.units))) <= more or not seen:
            more, aim = fewer, f"show that they are within {in_points(pair.margin)}"
    noun = "more question" if pair.units == pair.questions else "more template"
    words = f"cannot tell: it would take {'about ' * (more > 1)}{plural(more, noun)} to {aim}"
    return structs.replace(pair, more_questions=more, words=words)


def as_good_as_best(names: Sequence[str], pairs: Sequence[TargetPair]) -> list[str]:
    """Those that no other is ahead of by the margin, from every judged pair.

    The highest score need not be the best target's, so each is held against all the others. One that is too far behind
    must then pass against the true best, and that chance is shared out among them. A race's losers are no rivals.
    """
    level = intervals.ALPHA / 2 / max(1, len(names) - 1)
    raced = [pair for pair in pairs if pair.passed_over is not None and pair.finding in ("better", "worse")]
    beaten = {pair.left if pair.finding == "better" else pair.right for pair in raced}
    doubted = set()
    for pair in pairs:
        behind, ahead = pair.margin_p_values or (1.0, 1.0)
        for name, rival, p_value in (pair.right, pair.left, behind), (pair.left, pair.right, ahead):
            if p_value > level and pair.finding != "equivalent" and (rival not in beaten or name in beaten):
                doubted.add(name)
    return [name for name in names if name not in doubted]
