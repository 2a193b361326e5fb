"""A seed means the same questions everywhere. After a deliberate change, raise the generator's `version` and repin."""

import hashlib
from collections import Counter

import pytest

from protocol.questions import Selection
from suites.catalogue.discovery import benchmarks_named
from suites.catalogue.registry import registry
from suites.catalogue.sources import read_suites
from suites.dice import Dice

PINNED = {
    "fresh/accounting": "d0f4ed825b14671e",
    "fresh/agent": "e7791f2f013a8011",
    "fresh/arithmetic": "02770dbf490f70fa",
    "fresh/constraints": "33ee1b487d031610",
    "fresh/format": "84cf55d1297c6a4e",
    "fresh/paths": "624c87ac78fa97a1",
    "fresh/programs": "b6975d5af77f0528",
    "fresh/retrieval": "66adef6145da4653",
    "fresh/rules": "6b95597e7a63af36",
    "fresh/scheduling": "4f8c80e1d0677cf8",
    "fresh/state": "252c05338ce0d5ea",
    "fresh/tables": "3a717cec9aba29bc",
    "fresh/tools": "5c716a89912af45a",
}


def digest(name):
    questions = []
    read_suites([name], Selection(seed=7, limit=60), questions.append)
    return hashlib.sha256("".join(each.prompt + each.grader for each in questions).encode()).hexdigest()[:16]


def test_every_generator_is_pinned():
    assert sorted(generator.name for generator in benchmarks_named("fresh")) == sorted(PINNED.keys() - {"fresh/agent"})
    assert sorted(name for name in registry().benchmarks if name.startswith("fresh/")) == sorted(PINNED)


@pytest.mark.parametrize("name", PINNED)
def test_a_seed_gives_the_pinned_questions(name):
    assert digest(name) == PINNED[name]


def test_dice_are_fair_and_reach_both_ends():
    dice = Dice(1)
    faces = Counter(dice.between(-1, 4) for _ in range(6000))
    orders = Counter("".join(dice.shuffled("abc")) for _ in range(6000))
    assert sorted(faces) == [-1, 0, 1, 2, 3, 4]
    assert len(orders) == 6
    assert all(880 < count < 1120 for count in (*faces.values(), *orders.values()))
    assert 1380 < sum(dice.chance(0.25) for _ in range(6000)) < 1620
