"""How sure a score is."""

import math

# The normal quantile for 95% confidence.
Z = 1.959963984540054


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """Unlike the normal interval, it stays honest with few questions and at 0% or 100%."""
    centre = share + Z * Z / (2 * count)
    margin = Z * math.sqrt(share * (1 - share) / count + Z * Z / (4 * count * count))
    scale = 1 + Z * Z / count
    return 0.0 if share == 0 else (centre - margin) / scale, 1.0 if share == 1 else (centre + margin) / scale


def exact_mcnemar(left_only: int, right_only: int) -> float:
    """The two-sided chance of so uneven a split of the questions that only one side passed, were the sides equal."""
    flips, fewer = left_only + right_only, min(left_only, right_only)
    # In logarithms, from the largest term down, so that a million flips neither overflow nor take long.
    term = math.exp(
        math.lgamma(flips + 1) - math.lgamma(fewer + 1) - math.lgamma(flips - fewer + 1) - flips * math.log(2)
    )
    tail = 0.0
    for count in range(fewer, -1, -1):
        tail += term
        term *= count / (flips - count + 1)
    return min(1.0, 2 * tail)


def paired_interval(left_only: int, right_only: int, count: int) -> tuple[float, float]:
    """For right minus left, by Bonett and Price: one flip is added each way, which keeps small samples honest."""
    left, right = (left_only + 1) / (count + 2), (right_only + 1) / (count + 2)
    margin = Z * math.sqrt((left + right - (right - left) ** 2) / (count + 2))
    return max(-1.0, right - left - margin), min(1.0, right - left + margin)
