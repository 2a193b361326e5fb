"""A fidelity run's part of the report: divergence against file size, and against speed."""

import math
from dataclasses import dataclass

from freshbench.analysis.fidelity import FidelityResult, TargetFidelity
from freshbench.report.charts import Axis, apart, even_axis, height_for

# How many powers of ten the axis reaches below the margin. Anything nearer sits on its foot.
_DEPTH = 2


@dataclass(frozen=True)
class Mark:
    name: str
    # The target's finding, or "reference".
    finding: str
    kl: float
    # A share of the width; the others are pixels from the top.
    x: float
    y: float
    top: float
    bottom: float
    label_y: float


@dataclass(frozen=True)
class Tradeoff:
    height: int
    across: Axis
    up: Axis
    margin_y: float
    marks: list[Mark]


def _kl_axis(result: FidelityResult) -> Axis:
    """One for both plots."""
    ends = [end for each in (result.floor, *result.targets) for end in each.interval or [each.kl or 0.0]]
    margin = max(result.margin, 1e-6)
    powers = range(math.floor(math.log10(margin)) - _DEPTH, math.floor(math.log10(max(margin, *ends))) + 2)
    return Axis([10.0**power for power in powers], logarithmic=True)


def tradeoff(result: FidelityResult, measure: str, unit: float = 1) -> Tradeoff | None:
    """Against the attribute that `measure` names, for those of which both are known. The reference is at its floor."""
    entries = [
        (result.reference, "reference", result.floor, getattr(result, f"reference_{measure}")),
        *((each.target, each.finding, each, getattr(each, measure)) for each in result.targets),
    ]
    known = [
        (name, finding, each, value / unit) for name, finding, each, value in entries if value and each.kl is not None
    ]
    if not any(isinstance(each, TargetFidelity) for _, _, each, _ in known):
        return None
    known.sort(key=lambda entry: -(entry[2].kl or 0))
    across, up = even_axis(0, max(value for *_, value in known)), _kl_axis(result)
    height = height_for(len(entries))

    def y(kl: float | None) -> float:
        return up.from_top(max(kl or 0, up.ticks[0]), height)

    marks = []
    labels = apart([y(each.kl) for _, _, each, _ in known], height)
    for (name, finding, each, value), label in zip(known, labels, strict=True):
        low, high = each.interval or (each.kl, each.kl)
        marks.append(Mark(name, finding, each.kl or 0, across.share(value), y(each.kl), y(high), y(low), label))
    return Tradeoff(height, across, up, y(result.margin), marks)
