"""How sure a score or a difference is.

The unit is the question, or the template where questions share one. Repetitions and a template's instances are summed
within their unit first, and never counted as independent.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import NormalDist

from actors.early_stopping.sequential_test import ALPHA as ALPHA

Z = NormalDist().inv_cdf(1 - ALPHA / 2)
POWER = 0.8
# Past this many additions the exact test gives way to its normal limit, which by then is as good.
_MOST_EXACT_STEPS = 2_000_000

Interval = tuple[float, float]


@cache
def student_t(freedom: int) -> float:
    """The 97.5% quantile: exact for 1 and 2 degrees of freedom, and else Fisher's series, good to 0.2%."""
    if freedom <= 2:
        return (
            math.tan(math.pi * (1 - ALPHA) / 2) if freedom <= 1 else (1 - ALPHA) * math.sqrt(2 / (ALPHA * (2 - ALPHA)))
        )
    terms = (
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return Z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def wilson_interval(share: float, count: float) -> Interval:
    """Unlike the normal interval, it stays honest with few questions and at 0% or 100%."""
    centre = share + Z * Z / (2 * count)
    margin = Z * math.sqrt(share * (1 - share) / count + Z * Z / (4 * count * count))
    scale = 1 + Z * Z / count
    return 0.0 if share == 0 else (centre - margin) / scale, 1.0 if share == 1 else (centre + margin) / scale


def score_interval(passed: int, resolved: int, units: int, squares: float) -> Interval:
    """Wilson's, over as many independent questions as would be equally informative.

    `squares` is the sum over the units of (passed - share * resolved) squared.
    """
    share = passed / resolved
    if units == resolved or units == 1 or passed in (0, resolved):
        return wilson_interval(share, units)
    variance = squares / resolved**2 * units / (units - 1)
    effective = share * (1 - share) / variance * (Z / student_t(units - 1)) ** 2 if variance > 0 else resolved
    return wilson_interval(share, min(max(effective, units), resolved))


def pass_at(k: int, samples: int, questions_by_passes: Mapping[int, int]) -> tuple[float, float]:
    """The chances that any of k tries at a question passes, and that all do: pass@k and pass^k, without bias."""
    draws = math.comb(samples, k) * sum(questions_by_passes.values())
    none = sum(count * math.comb(samples - passes, k) for passes, count in questions_by_passes.items())
    every = sum(count * math.comb(passes, k) for passes, count in questions_by_passes.items())
    return 1 - none / draws, every / draws


def exact_mcnemar(left_only: int, right_only: int) -> float:
    """The two-sided chance of so uneven a split of the questions that only one side passed, were the sides equal."""
    flips, fewer = left_only + right_only, min(left_only, right_only)
    # In logarithms, from the largest term down, so that a million flips neither overflow nor take long.
    ways = math.lgamma(flips + 1) - math.lgamma(fewer + 1) - math.lgamma(flips - fewer + 1)
    term, tail = math.exp(ways - flips * math.log(2)), 0.0
    for count in range(fewer, -1, -1):
        tail += term
        term *= count / (flips - count + 1)
    return min(1.0, 2 * tail)


def sign_flip_test(differences: Sequence[int]) -> float:
    """The chance of so large a sum, were each unit's difference as likely to go either way.

    Where all have one size, this is McNemar's test.
    """
    sizes = [abs(difference) for difference in differences if difference]
    if len(set(sizes)) <= 1:
        signs = Counter(difference > 0 for difference in differences if difference)
        return exact_mcnemar(signs[False], signs[True])
    step = math.gcd(*sizes)
    sizes = [size // step for size in sizes]
    total = abs(sum(differences)) // step
    # The units on the losing side sum to this.
    fewer = (sum(sizes) - total) // 2
    if len(sizes) * fewer > _MOST_EXACT_STEPS:
        return min(1.0, 2 * NormalDist().cdf(-(total - 1) / math.sqrt(sum(size * size for size in sizes))))
    chances = [1.0] + [0.0] * fewer
    for size in sizes:
        chances = [
            (stay + move) / 2 for stay, move in zip(chances, [0.0] * min(size, fewer + 1) + chances, strict=False)
        ]
    return min(1.0, 2 * sum(chances))


def paired_interval(left_only: int, right_only: int, count: int) -> Interval:
    """For right minus left, by Bonett and Price: one flip is added each way, which keeps small samples honest."""
    left, right = (left_only + 1) / (count + 2), (right_only + 1) / (count + 2)
    margin = Z * math.sqrt((left + right - (right - left) ** 2) / (count + 2))
    return max(-1.0, right - left - margin), min(1.0, right - left + margin)


def clustered_error(units: Sequence[tuple[float, int]], least_flip: float) -> float:
    """The standard error of a mean difference, from each unit's summed difference and its number of questions.

    As in `paired_interval`, one flip is added each way.
    """
    questions = sum(size for _, size in units)
    mean = sum(difference for difference, _ in units) / questions
    squares = sum((difference - mean * size) ** 2 for difference, size in units) + 2 * least_flip**2
    return math.sqrt(squares * len(units) / max(1, len(units) - 1)) / questions


def clustered_interval(units: Sequence[tuple[float, int]], least_flip: float) -> Interval:
    if len(units) == 1:
        return -1.0, 1.0
    mean = sum(difference for difference, _ in units) / sum(size for _, size in units)
    margin = student_t(len(units) - 1) * clustered_error(units, least_flip)
    return max(-1.0, mean - margin), min(1.0, mean + margin)


def holm(p_values: Sequence[float], untested: int = 0) -> list[float]:
    """Adjusted so that the chance of any false alarm among them all stays at the level."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[place] = max(highest, min(1.0, (len(p_values) + untested - rank) * p_values[place]))
    return adjusted


def more_units(units: int, gap: float, error: float, comparisons: int) -> int:
    """How many more would show a gap of this size four times in five, to two figures."""
    normal = NormalDist()
    reach = normal.inv_cdf(1 - ALPHA / 2 / comparisons) + normal.inv_cdf(POWER)
    # With fewer, even a clean sweep could be chance.
    fewest = math.ceil(math.log2(2 * comparisons / ALPHA))
    return rounded_up(max(1, fewest - units, math.ceil(units * ((reach * error / gap) ** 2 - 1))))


def rounded_up(count: int) -> int:
    """To two figures."""
    unit: int = 10 ** max(0, len(str(count)) - 2)
    return -(-count // unit) * unit
