"""Whether two targets are within a margin of each other, and how small a gap or margin so many questions can show."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from statistics import NormalDist
from typing import NamedTuple

from msgspec import Struct

from freshbench.statistics.intervals import ALPHA, POWER

# Before a run, two targets are taken to disagree on this share of the questions.
ASSUMED_DISAGREEMENT = 0.2
_STAKES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 0.95)
_NORMAL = NormalDist()


class Span(NamedTuple):
    """One question's difference, right minus left. It is a range where a verdict is missing."""

    low: float
    high: float
    cluster: Hashable = None


def margin_p_values(questions: Iterable[Span], margin: float, *, stopped: bool = False) -> tuple[float, float]:
    """The evidence against the right being `margin` or more behind, and against its being that far ahead.

    A missing verdict counts in whichever way weakens it. `stopped` is for a run that may end on liking what it sees.
    """
    units, clusters = Counter[tuple[float, float, int]](), dict[Hashable, tuple[float, float, int]]()
    for low, high, cluster in questions:
        if cluster is None:
            units[low, high, 1] += 1
        else:
            lows, highs, size = clusters.get(cluster, (0.0, 0.0, 0))
            clusters[cluster] = lows + low, highs + high, size + 1
    units.update(clusters.values())
    if not units:
        return 1.0, 1.0
    behind, ahead = Counter[float](), Counter[float]()
    for (low, high, size), count in units.items():
        behind[-low - margin * size] += count
        ahead[high - margin * size] += count
    # No gap can be wider than everything, so the widest margin needs only to stay clear of a division by nothing.
    worst = max(1 - margin, 1e-9) * max(size for _, _, size in units)
    test = _by_betting if stopped else _by_weighting
    return test(behind, worst), test(ahead, worst)


def _by_weighting(excesses: Mapping[float, int], worst: float) -> float:
    """Gaffke's test that their mean is below 0: the chance that it is not, under random exponential weights.

    One unit is added that is as bad as any could be, so a sample that met no disagreement does not look sure. Where
    only one side can lose, this is Clopper and Pearson's. The chance is Lugannani and Rice's saddlepoint form.
    """
    terms = [*excesses.items(), (worst, 1)]
    if sum(excess * count for excess, count in terms) >= 0:
        return 1.0
    low, high = 0.0, 1 / max(excess for excess, _ in terms)
    for _ in range(50):
        tilt = (low + high) / 2
        slope = sum(count * excess / (1 - tilt * excess) for excess, count in terms)
        low, high = (tilt, high) if slope < 0 else (low, tilt)
    root = math.sqrt(max(0.0, 2 * sum(count * math.log1p(-low * excess) for excess, count in terms)))
    if root < 0.1:
        return 0.5
    spread = low * math.sqrt(sum(count * (excess / (1 - low * excess)) ** 2 for excess, count in terms))
    return min(1.0, max(0.0, _NORMAL.cdf(-root) + _NORMAL.pdf(root) * (1 / spread - 1 / root)))


def _by_betting(excesses: Mapping[float, int], worst: float) -> float:
    """One over the mean wealth of gamblers who bet on a mean below 0, which holds wherever the run stopped."""
    logs = [sum(count * math.log1p(-stake * each / worst) for each, count in excesses.items()) for stake in _STAKES]
    most = max(logs)
    return min(1.0, math.exp(-max(most, 0.0)) * len(logs) / sum(math.exp(each - most) for each in logs))


def units_for_margin(room: float, variance: float, margin: float, comparisons: int) -> int:
    """About how many would show equivalence four times in five. `room` is the margin less the gap."""
    level = ALPHA / 2 / comparisons
    # With no gap either end of the margin may be the one that fails.
    reach = _NORMAL.inv_cdf(1 - level) + _NORMAL.inv_cdf((1 + POWER) / 2 if room > 0.9 * margin else POWER)
    return max(fewest_for_margin(margin, comparisons), math.ceil(variance * (reach / room) ** 2 + 2 / room))


def fewest_for_margin(margin: float, comparisons: int) -> int:
    """With fewer, even targets that agree on every question are not shown to be within it."""
    return math.ceil(math.log(ALPHA / 2 / comparisons) / math.log(max(1 - margin, 1e-9)))


class Reach(Struct, frozen=True):
    """What a run could show four times in five, if two targets disagree as often as is assumed. Gaps are in points."""

    # Questions, of which those that share a template count as one.
    units: int
    # None where not even a clean sweep would do.
    gap: float | None
    margin: float | None = None
    # The units that the margin takes between equal targets, and between those that never disagree.
    margin_units: int | None = None
    fewest_margin_units: int | None = None
    # It may stop early, which takes more to be as sure.
    race: bool = False


def reach_of(units: int, targets: int, margin: float | None, *, race: bool = False) -> Reach:
    comparisons = max(1, math.comb(targets, 2))
    squared = (_NORMAL.inv_cdf(1 - ALPHA / 2 / comparisons) + _NORMAL.inv_cdf(POWER)) ** 2 / max(1, units)
    # Targets disagree on at least as much as their gap.
    share = min(1.0, max(math.sqrt(squared * ASSUMED_DISAGREEMENT), squared))
    gap = round(100 * share, 1) if units >= math.log2(2 * comparisons / ALPHA) else None
    if margin is None:
        return Reach(units, gap, race=race)
    needed = units_for_margin(margin / 100, ASSUMED_DISAGREEMENT, margin / 100, comparisons)
    return Reach(units, gap, margin, needed, fewest_for_margin(margin / 100, comparisons), race)
