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
