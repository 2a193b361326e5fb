"""The error of `equivalent` when the true gap is the margin: exactly where that can be had, and else by simulation."""

import math
from collections import Counter
from random import Random

import pytest

from freshbench.statistics.equivalence import Span, fewest_for_margin, margin_p_values, reach_of
from freshbench.statistics.pairing import Paired, as_good_as_best, judge, measure, with_margin

LEVEL = 0.025
LOST, WON, TIED = Span(-1, -1), Span(1, 1), Span(0, 0)


def binomial(count, chance):
    """Each outcome that matters, with its chance."""
    if not chance:
        return [(0, 1.0)]
    logs = (
        math.lgamma(count + 1) - math.lgamma(k + 1) - math.lgamma(count - k + 1)
        + k * math.log(chance) + (count - k) * math.log1p(-chance)
        for k in range(count + 1)
    )  # fmt: skip
    return [(k, math.exp(each)) for k, each in enumerate(logs) if each > -14]


def exact_error(size, margin, noise):
    """An upper bound: the chance of passing the end of the margin that is true. `noise` is the share that is won."""
    error, most = 0.0, -1
    for won, chance in binomial(size, noise):
        # More wins never allow fewer losses.
        while most + 1 + won <= size:
            spans = [LOST] * (most + 1) + [WON] * won + [TIED] * (size - most - 1 - won)
            if margin_p_values(spans, margin)[0] > LEVEL:
                break
            most += 1
        error += chance * sum(
            each for lost, each in binomial(size - won, (margin + noise) / (1 - noise)) if lost <= most
        )
    return error


def simulated_error(units, widths, together, repetitions, margin, noise, runs, stopped=False):
    random, found = Random(0), 0
    weights = margin + noise, noise, 1 - margin - 2 * noise
    for _ in range(runs):
        spans = []
        for unit in range(units):
            width = widths[unit % len(widths)]
            draws = random.choices((-1, 1, 0), weights, k=1 if together else width * repetitions)
            change = sum(draws) / len(draws)
            spans += [Span(change, change, unit)] * width
        found += max(margin_p_values(spans, margin, stopped=stopped)) <= LEVEL
    return found / runs


@pytest.mark.parametrize("size", [20, 50, 100, 200, 500, 2000])
def test_the_exact_error_at_the_margin(size):
    cases = [(0.02, 0), (0.02, 0.01), (0.05, 0), (0.05, 0.01), (0.05, 0.1), (0.2, 0), (0.2, 0.1)]
    assert max(exact_error(size, margin, noise) for margin, noise in cases) <= 0.03


@pytest.mark.parametrize(
    ("widths", "together", "repetitions"), [((5,), True, 1), ((1, 2, 12), True, 1), ((5,), False, 1), ((1,), False, 3)]
)
def test_the_error_with_templates_and_repetitions(widths, together, repetitions):
    assert simulated_error(60, widths, together, repetitions, 0.1, 0.02, runs=300) <= 0.05


def judged(counts, margin, names=("a", "b")):
    spans = list(Counter(counts).elements())
    questions = [Paired(max(0, -low), max(0, low)) for low, high, _ in spans if low == high]
    return judge([with_margin(measure(*names, questions), spans, margin, stopped=False)])[0]


def test_agreement_on_everything_takes_as_many_questions_as_we_say():
    fewest = fewest_for_margin(0.05, 1)
    assert [judged({TIED: size}, 5).finding for size in (fewest - 2, fewest + 2)] == ["cannot tell", "equivalent"]
    assert "to show that they are within 5 points" in judged({TIED: 30}, 5).words


def test_a_real_gap_within_the_margin_is_equivalent_and_says_so():
    assert judged({TIED: 990, LOST: 10}, 5).words == "equivalent: within 5 points, though measurably worse"
    assert judged({TIED: 990, LOST: 10}, 1).finding == "worse"


def test_missing_verdicts_count_against_equivalence():
    assert judged({TIED: 990, Span(-1, 0): 10}, 5).finding == "equivalent"
    assert judged({TIED: 950, Span(-1, 0): 50}, 5).finding == "cannot tell"


def test_the_questions_that_a_dry_run_asks_for_usually_do():
    random, size = Random(0), reach_of(1, 2, 10).margin_units
    runs = (random.choices((LOST, WON, TIED), (1, 1, 8), k=size) for _ in range(300))
    assert 0.72 < sum(max(margin_p_values(spans, 0.1)) <= LEVEL for spans in runs) / 300 < 0.92


def test_as_good_as_the_highest_score_is_not_enough():
    close, unsure = {TIED: 200}, {TIED: 100, LOST: 50, WON: 50}
    pairs = [judged(close, 5, ("a", "b")), judged(close, 5, ("a", "c")), judged(unsure, 5, ("b", "c"))]
    assert as_good_as_best("abc", pairs) == ["a"]
