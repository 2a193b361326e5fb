"""The estimator against simulated distributions whose divergence is known. `pytest -s` prints the figures."""

import heapq
import math
import random

import pytest

from freshbench.statistics.divergence import divergence, divergence_interval

TOKENS = [b"%d" % number for number in range(500)]


def normalised(logits):
    total = math.log(sum(map(math.exp, logits)))
    return {token: logit - total for token, logit in zip(TOKENS, logits, strict=True)}


def top(distribution, count=20):
    return dict(heapq.nlargest(count, distribution.items(), key=lambda item: item[1]))


def position(rng, noise):
    """Zipf's law, from flat to sharp, and the same with noise on each logit: the true KL and its estimate."""
    slope = rng.uniform(1.3, 4)
    logits = [-slope * math.log(rank) for rank in range(1, len(TOKENS) + 1)]
    reference, target = normalised(logits), normalised([logit + rng.gauss(0, noise) for logit in logits])
    true = sum(math.exp(logprob) * (logprob - target[token]) for token, logprob in reference.items())
    return true, divergence(top(reference), top(target)).nats


@pytest.mark.parametrize("noise", [0.05, 0.3, 1.0])
def test_twenty_tokens_give_a_lower_bound_that_is_close(noise):
    rng = random.Random(1)
    positions = [position(rng, noise) for _ in range(300)]
    assert all(0 <= estimate <= true + 1e-12 for true, estimate in positions)
    true, estimate = map(sum, zip(*positions, strict=True))
    print(f"KL {true / 300:.4f}, bias {estimate / true - 1:+.1%}")
    assert estimate > 0.88 * true


def logs(**chances):
    return {token.encode(): math.log(chance) for token, chance in chances.items()}


def test_whole_lists_give_the_exact_figure_in_the_stated_direction():
    exact = 0.9 * math.log(0.9 / 0.5) + 0.1 * math.log(0.1 / 0.5)
    assert divergence(logs(a=0.9, b=0.1), logs(b=0.5, a=0.5)).nats == pytest.approx(exact)
    assert divergence(logs(a=0.6, b=0.1), logs(a=0.6, b=0.1)) == (0, pytest.approx(0.7))


def test_a_token_outside_a_list_is_unknown_and_no_likelier_than_its_last():
    assert divergence(logs(a=0.8, b=0.05), logs(a=0.8, c=0.05)).nats == pytest.approx(0, abs=1e-12)
    assert 3 < divergence(logs(a=0.9, b=0.01), logs(c=0.9, d=0.01)).nats < 5
    cut = logs(a=0.9, b=0.1) | {b"c": -9999.0}
    assert divergence(logs(a=0.89, b=0.1, c=0.01), cut).nats < 0.001
    assert divergence({b"a": 0.0, b"b": -20.0}, {b"a": 1e-7, b"c": -21.0}).nats < 1e-8
    assert divergence(logs(a=1), {}) is None


def lognormal(rng, sigma):
    return rng.lognormvariate(-(sigma**2) / 2, sigma)


# Each gives a prompt's summed divergence and its positions, at a true mean of 1.
PROMPTS = {
    "even": lambda rng: (24 * lognormal(rng, 0.5), 24),
    "skewed": lambda rng: (24 * lognormal(rng, 1.5), 24),
    "one in ten is ten times worse": lambda rng: (24 * rng.expovariate(1.9) * (10 if rng.random() < 0.1 else 1), 24),
    "of any length": lambda rng: ((length := rng.randint(1, 24)) * lognormal(rng, 1), length),
}


@pytest.mark.parametrize("prompts", [8, 40])
@pytest.mark.parametrize("kind", PROMPTS)
def test_the_interval_covers_the_true_mean(kind, prompts):
    rng = random.Random(2)
    intervals = [divergence_interval([PROMPTS[kind](rng) for _ in range(prompts)]) for _ in range(1500)]
    covered = sum(low <= 1 <= high for low, high in intervals) / len(intervals)
    print(f"{kind}, {prompts} prompts: {covered:.1%}")
    assert covered >= 0.93
    assert prompts < 40 or sorted(high / low for low, high in intervals)[750] < 6


def test_the_interval_covers_the_true_divergence_of_whole_distributions():
    rng = random.Random(3)
    # Each prompt has a noise of its own.
    noises = [0.3 * lognormal(rng, 0.4) for _ in range(200)]
    prompts = [[position(rng, noise) for _ in range(4)] for noise in noises]
    true = sum(true for prompt in prompts for true, _ in prompt) / 800
    sums = [(sum(estimate for _, estimate in prompt), 4) for prompt in prompts]
    intervals = [divergence_interval(rng.choices(sums, k=40)) for _ in range(1000)]
    covered = sum(low <= true <= high for low, high in intervals) / 1000
    print(f"whole distributions: {covered:.1%}")
    assert covered >= 0.93


def test_few_prompts_have_no_interval():
    assert divergence_interval([(0.0, 24)] * 7) is None
    assert divergence_interval([(0.0, 24)] * 8) == (0, 0)
