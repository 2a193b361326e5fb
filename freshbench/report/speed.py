"""Where the curves of speed runs go: one line for each target and context length, against concurrency."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from freshbench.analysis.speed import LevelSpeed, Saturation, SpeedResult
from freshbench.report.charts import Axis, axis_for


@dataclass(frozen=True)
class Curve:
    result: SpeedResult
    saturation: Saturation
    levels: list[LevelSpeed]


@dataclass(frozen=True)
class Chart:
    across: Axis
    up: Axis
    # For each curve, its levels that have the figure, with that figure.
    lines: list[list[tuple[LevelSpeed, float]]]


def curves(results: Sequence[SpeedResult]) -> list[Curve]:
    return [Curve(result, each, result.curve(each)) for result in results for each in result.saturation]


def chart(drawn: Sequence[Curve], measure: str, unit: float = 1) -> Chart | None:
    """Of the attribute that `measure` names. None where no level has it."""
    read = attrgetter(measure)
    lines = [[(one, read(one) * unit) for one in curve.levels if read(one) is not None] for curve in drawn]
    if not (values := [value for line in lines for _, value in line]):
        return None
    streams = sorted({float(level.concurrency) for curve in drawn for level in curve.levels})
    across = Axis(streams if len(streams) > 1 else [streams[0], 2 * streams[0]], logarithmic=True)
    return Chart(across, Axis([0, 25, 50, 75, 100]) if measure == "accuracy" else axis_for(values), lines)
