"""KL divergence between two models, from the few likeliest tokens that each lists, and how sure its mean is."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from freshbench.statistics.intervals import Interval, student_t

# With fewer, nothing can be said of the prompts that were not asked.
FEWEST_PROMPTS = 8
# Servers compute in single precision, so less probability than this is rounding.
_ROUNDING = 1e-6
# Servers write -9999 for a token that they have ruled out, which tells nothing of the model.
_RULED_OUT = -100.0


class Divergence(NamedTuple):
    nats: float
    # How much probability the shorter list accounts for.
    listed: float


def _chances(top: Mapping[bytes, float]) -> dict[bytes, float]:
    return {token: math.exp(min(logprob, 0.0)) for token, logprob in top.items() if logprob > _RULED_OUT}


def _term(reference: float, target: float) -> float:
    """What is added to p log(p/q) sums to nothing, and keeps rounded probabilities from making a term negative."""
    return max(0.0, reference * math.log(reference / target) - reference + target) if reference > 0 else target


def divergence(reference_top: Mapping[bytes, float], target_top: Mapping[bytes, float]) -> Divergence | None:
    """The least KL(reference ‖ target) that fits both lists of log probabilities. None if either is empty.

    Tokens that are not in both count as one. But a token that the target leaves out is no likelier than the last that
    it lists, so one that the reference favours stands apart at that chance: lists with nothing in common are far apart.
    """
    reference, target = _chances(reference_top), _chances(target_top)
    if not reference or not target:
        return None
    shared = [(chance, target[token]) for token, chance in reference.items() if token in target]
    nats = sum(_term(*pair) for pair in shared)
    rest = max(0.0, 1 - sum(chance for chance, _ in shared))
    target_rest = max(0.0, 1 - sum(chance for _, chance in shared))
    ceiling = min(target.values())
    for chance in sorted((chance for token, chance in reference.items() if token not in target), reverse=True):
        if chance * target_rest <= ceiling * rest:
            break
        nats += _term(chance, ceiling)
        rest, target_rest = max(0.0, rest - chance), target_rest - ceiling
    if target_rest < min(rest, _ROUNDING):
        # The list was rounded, or cut and scaled to sum to 1. What it leaves out is unknown, not impossible.
        target_rest = min(rest, ceiling)
    return Divergence(nats + _term(rest, target_rest), min(1.0, sum(reference.values()), sum(target.values())))


def _mean_and_reach(prompts: Sequence[tuple[float, int]]) -> tuple[float, float]:
    """The mean, and the factor by which it may be out: Student's interval for its logarithm."""
    nats, positions = sum(each for each, _ in prompts), sum(count for _, count in prompts)
    squares = sum((each / nats - count / positions) ** 2 for each, count in prompts)
    return nats / positions, math.exp(student_t(len(prompts) - 1) * math.sqrt(squares / (1 - 1 / len(prompts))))


def divergence_interval(prompts: Sequence[tuple[float, int]]) -> Interval | None:
    """For the mean per position, from each prompt's summed divergence and its number of positions.

    A few prompts hold most of the divergence, and a sample that misses them looks both low and sure. So the upper end
    allows for one more prompt, beyond the worst that was seen: three times as far with the fewest, twice with many.
    """
    if len(prompts) < FEWEST_PROMPTS:
        return None
    if not any(nats for nats, _ in prompts):
        return 0.0, 0.0
    mean, reach = _mean_and_reach(prompts)
    nats, positions = max(prompts, key=lambda prompt: prompt[0] - mean * prompt[1])
    higher, higher_reach = _mean_and_reach([*prompts, ((2 + FEWEST_PROMPTS / len(prompts)) * nats, positions)])
    return mean / reach, max(mean * reach, higher * higher_reach)
