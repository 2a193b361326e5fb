"""Our figures against those of SciPy and statsmodels, and seeded simulations of what they promise.

Both take seconds to load, so neither is loaded while every worker collects the tests.
"""

from itertools import combinations
from random import Random
from statistics import mean

import pytest
import scipy

from freshbench.statistics import intervals
from freshbench.statistics.pairing import Paired, judge, measure


@pytest.mark.parametrize(("passed", "count"), [(0, 5), (17, 20), (20, 20), (1, 1), (700, 1319)])
def test_wilson(passed, count):
    theirs = scipy.stats.binomtest(passed, count).proportion_ci(method="wilson")
    assert intervals.wilson_interval(passed / count, count) == pytest.approx(tuple(theirs))


@pytest.mark.parametrize(("left", "right"), [(5, 0), (0, 6), (3, 3), (40, 61), (500_000, 502_000)])
def test_mcnemar(left, right):
    assert intervals.exact_mcnemar(left, right) == pytest.approx(
        scipy.stats.binomtest(left, left + right).pvalue, rel=1e-6
    )


@pytest.mark.parametrize(
    "differences", [[3, 1, -2, 5, 0, 4, 4], [2, 4, -6], [-1, -1, -9, 2, -3, -3, -7, 1], [1, -1, 2, -2]]
)
def test_the_sign_flip_test(differences):
    theirs = scipy.stats.permutation_test(
        [differences], sum, permutation_type="samples", n_resamples=10**6, vectorized=False
    )
    assert intervals.sign_flip_test(differences) == pytest.approx(theirs.pvalue)


CONFIRM = "to confirm this gap, if it is real"


def test_the_sign_flip_test_meets_its_normal_limit(monkeypatch):
    differences = Random(1).choices(range(-4, 6), k=200)
    exact = intervals.sign_flip_test(differences)
    monkeypatch.setattr(intervals, "_MOST_EXACT_STEPS", 0)
    assert intervals.sign_flip_test(differences) == pytest.approx(exact, abs=0.001)


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 1000])
def test_student_t(freedom):
    assert intervals.student_t(freedom) == pytest.approx(scipy.stats.t.ppf(0.975, freedom), rel=0.002)


def test_holm():
    assert intervals.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("p_values", [[0.01, 0.04, 0.03, 0.005], [0.5], [0.2, 0.2, 0.9, 0.0, 0.4]])
def test_holm_agrees_with_statsmodels(p_values):
    from statsmodels.stats.multitest import multipletests

    assert intervals.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(("left", "right", "count"), [(7, 13, 100), (0, 0, 20), (30, 2, 1319)])
def test_the_paired_interval_is_walds_with_a_flip_added_each_way(left, right, count):
    differences = [-1] * (left + 1) + [1] * (right + 1) + [0] * (count - left - right)
    theirs = scipy.stats.norm.interval(0.95, mean(differences), scipy.stats.sem(differences, ddof=0))
    assert intervals.paired_interval(left, right, count) == pytest.approx(theirs)


def test_the_clustered_interval():
    from statsmodels.regression.linear_model import OLS

    random = Random(0)
    units = [random.choices([-1, 0, 0, 1, 1], k=random.randint(2, 9)) for _ in range(15)]
    differences, groups = zip(*((one, number) for number, unit in enumerate(units) for one in unit), strict=True)
    fit = OLS(differences, [1] * len(groups)).fit(cov_type="cluster", cov_kwds={"groups": list(groups)}, use_t=True)
    ours = intervals.clustered_interval([(sum(unit), len(unit)) for unit in units], least_flip=0)
    assert ours == pytest.approx(fit.conf_int()[0], abs=0.001)


def test_pass_at_k_is_the_mean_over_every_draw():
    draws = list(combinations([True] * 3 + [False] * 7, 5))
    assert intervals.pass_at(5, 10, {3: 1}) == pytest.approx((mean(map(any, draws)), 0))
    assert intervals.pass_at(2, 4, {3: 1, 0: 1}) == pytest.approx((0.5, scipy.stats.hypergeom.pmf(2, 4, 3, 2) / 2))


def passes(random, chance, tries):
    return sum(random.random() < chance for _ in range(tries))


@pytest.mark.parametrize(("units", "size"), [(60, 1), (40, 5), (12, 20)])
def test_score_intervals_cover_about_95_percent(units, size):
    random, covered = Random(0), []
    for _ in range(1500):
        counts = [passes(random, random.betavariate(1.4, 0.6), size) for _ in range(units)]
        squares = sum((count - mean(counts)) ** 2 for count in counts) if size > 1 else 0
        low, high = intervals.score_interval(sum(counts), units * size, units, squares)
        covered.append(low <= 0.7 <= high)
    assert 0.93 < mean(covered) < 0.975


@pytest.mark.parametrize(("templates", "size", "tries"), [(100, 1, 1), (40, 1, 4), (15, 8, 1)])
def test_paired_intervals_cover_about_95_percent_and_equals_are_rarely_told_apart(templates, size, tries):
    random = Random(0)

    def pair(gap):
        questions = []
        for template in range(templates):
            ease, bent = random.uniform(0.25, 0.65), random.uniform(-0.2, 0.2)
            for _ in range(size):
                left, right = (passes(random, chance, tries) / tries for chance in (ease, ease + bent + gap))
                questions.append(Paired(left, right, template if size > 1 else None))
        return judge([measure("a", "b", questions, (tries, tries))])[0]

    assert 0.93 < mean(low <= 0.1 <= high for low, high in (pair(0.1).interval for _ in range(800))) < 0.98
    assert mean(pair(0).finding != "cannot tell" for _ in range(800)) <= 0.055


def test_as_many_more_questions_as_we_say_would_usually_tell():
    seen = [Paired(0, 1)] * 13 + [Paired(1, 0)] * 7 + [Paired(1, 1)] * 80
    (pair,) = judge([measure("a", "b", seen)])
    assert pair.words == f"cannot tell: it would take about {pair.more_questions} more questions {CONFIRM}"
    random = Random(0)
    again = (judge([measure("a", "b", random.choices(seen, k=100 + pair.more_questions))])[0] for _ in range(300))
    assert 0.7 < mean(pair.finding == "better" for pair in again) < 0.9


def test_with_few_templates_only_more_templates_would_tell():
    (pair,) = judge([measure("a", "b", [Paired(1, 0, template) for template in range(3) for _ in range(40)])])
    assert pair.words == f"cannot tell: it would take about 3 more templates {CONFIRM}"
