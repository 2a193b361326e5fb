"""Where things go on a chart. An unknown value gets no position, and no two labels share one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from freshbench.report.contests import Entrant

_LABEL_HEIGHT = 15
_LEAST_HEIGHT = 210
_ROOM_FOR_A_POINT = 24
# Values further apart than this factor get a logarithmic axis.
_WIDE = 20


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    logarithmic: bool = False

    def share(self, value: float) -> float:
        """From 0 at the first tick to 1 at the last."""
        scale: Callable[[float], float] = math.log if self.logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return (scale(value) - low) / (high - low)

    def from_top(self, value: float, height: int) -> float:
        """In pixels, where it is the upright axis."""
        return round(height * (1 - self.share(value)), 1)


def even_axis(low: float, high: float) -> Axis:
    least_step = (high - low or 1) / 4
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)
    first = math.floor(low / step + 1e-9)
    last = max(first + 1, math.ceil(high / step - 1e-9))
    return Axis([round(step * number, 12) for number in range(first, last + 1)])


def axis_for(values: Sequence[float]) -> Axis:
    low, high = min(values), max(values)
    if low > 0 and high / low > _WIDE:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        return Axis([10.0**power for power in powers], logarithmic=True)
    return even_axis(0, high)


@dataclass(frozen=True)
class Point:
    entrant: Entrant
    value: float
    # A share of the width; the others are pixels from the top.
    x: float
    y: float
    top: float
    bottom: float
    label_y: float


@dataclass(frozen=True)
class Scatter:
    height: int
    across: Axis
    up: Axis
    points: list[Point]


def height_for(points: int) -> int:
    return max(_LEAST_HEIGHT, _ROOM_FOR_A_POINT * points)


def apart(wanted: Sequence[float], height: float) -> list[float]:
    """Moves ascending positions down, then back up from the edge, until there is a line between each two."""
    placed: list[float] = []
    for y in wanted:
        placed.append(max(y, placed[-1] + _LABEL_HEIGHT) if placed else y)
    return [min(y, height - _LABEL_HEIGHT * (len(placed) - number)) for number, y in enumerate(placed, 1)]


def scatter(entrants: Sequence[Entrant], measure: str) -> Scatter | None:
    """Accuracy against the attribute that `measure` names, for the entrants of which it is known."""
    known = [(one, value) for one in entrants if (value := getattr(one, measure)) is not None]
    if not known:
        return None
    known.sort(key=lambda pair: -(pair[0].standing.figures.accuracy or 0))
    ends = [end for one, _ in known for end in one.standing.span]
    across, up = axis_for([value for _, value in known]), even_axis(min(ends), max(ends))
    height = height_for(len(known))

    def y(accuracy: float | None) -> float:
        return up.from_top(accuracy or 0, height)

    ys = [y(one.standing.figures.accuracy) for one, _ in known]
    points = [
        Point(one, value, across.share(value), at, y(one.standing.span[1]), y(one.standing.span[0]), label)
        for (one, value), at, label in zip(known, ys, apart(ys, height), strict=True)
    ]
    return Scatter(height, across, up, points)
