"""What can be said of two targets from the questions that both resolved."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from actors.early_stopping.stopper import Stopper
from freshbench.base.wording import plural
from freshbench.statistics import intervals

# Where no difference is seen at all, we say what it would take to see one of this size.
_SMALL_GAP = 0.02

PairFinding = Literal["better", "worse", "cannot tell"]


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


def measure(
    left: str,
    right: str,
    questions: Sequence[Paired],
    repetitions: tuple[int, int] = (1, 1),
    stopper: Stopper | None = None,
) -> TargetPair:
    """The pair is not yet judged: see `judge`.

    A `stopper` brings its own p-value: the ordinary test does not hold for a run that may stop on liking what it sees.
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
    units += sums.values()
    lost = sum(question.left > question.right for question in questions)
    won = sum(question.left < question.right for question in questions)
    grain = math.lcm(*repetitions)
    steps = [round(difference * grain) for difference, _ in units]
    least_flip = 1 / min(repetitions)
    plain = grain == 1 and len(units) == len(questions)
    return TargetPair(
        left=left,
        right=right,
        questions=len(questions),
        units=len(units),
        difference=sum(difference for difference, _ in units) / len(questions),
        interval=intervals.paired_interval(lost, won, len(units))
        if plain
        else intervals.clustered_interval(units, least_flip),
        p_value=stopper.evidence.p_value if stopper else intervals.sign_flip_test(steps),
        left_only=lost,
        right_only=won,
        standard_error=intervals.clustered_error(units, least_flip),
        passed_over=stopper.unresolved if stopper else None,
    )


def judge(pairs: Sequence[TargetPair], *, untested: int = 0) -> list[TargetPair]:
    """Never says "equal": too few questions look just the same. The correction allows for `untested` more pairs."""
    tested = [pair.p_value for pair in pairs if pair.p_value is not None]
    adjusted = iter(intervals.holm(tested, untested))
    count = len(tested) + untested
    return [pair if pair.p_value is None else _judged(pair, next(adjusted), count) for pair in pairs]


def _judged(pair: TargetPair, p_value: float, comparisons: int) -> TargetPair:
    assert pair.difference is not None and pair.standard_error is not None
    if p_value <= intervals.ALPHA:
        finding: PairFinding = "better" if pair.difference > 0 else "worse"
        return structs.replace(pair, adjusted_p_value=p_value, finding=finding, words=finding)
    if pair.passed_over is not None:
        missing = f", with {plural(pair.passed_over, 'case')} that may go either way" if pair.passed_over else ""
        words = f"cannot tell: not decided on {plural(pair.questions, 'question')}{missing}"
        return structs.replace(pair, adjusted_p_value=p_value, words=words)
    seen = abs(pair.difference) > 1e-9
    gap = abs(pair.difference) if seen else _SMALL_GAP
    more = intervals.more_units(pair.units, gap, pair.standard_error, comparisons)
    noun = "more question" if pair.units == pair.questions else "more template"
    ending = ", if the gap is real" if seen else f" show a gap of {_SMALL_GAP * 100:g} points"
    words = f"cannot tell: about {plural(more, noun)} would{ending}"
    return structs.replace(pair, adjusted_p_value=p_value, more_questions=more, words=words)
