"""Simulates `--until-decided`, for the figures in docs/statistics.md. Usage: uv run scripts/early_stopping.py [RUNS]"""

import sys
from random import Random
from statistics import mean, median
from typing import NamedTuple

from actors.early_stopping.race import Race
from actors.early_stopping.stopper import round_end

QUESTIONS = 1319
# How far asking runs ahead of the test at a concurrency of 8.
LEAD = 33


class Field(NamedTuple):
    """The first target leads each other one by `gap`, and differs from it on `disagreement` of the questions."""

    targets: int
    gap: float
    disagreement: float = 0.2
    margin: float | None = None
    # The share of questions on which no target has a verdict.
    lost: float = 0.0
    in_rounds: bool = False


class Outcome(NamedTuple):
    race: Race
    share_asked: float


FIELDS = (
    Field(2, 0.1),
    Field(2, 0.1, lost=0.01),
    Field(2, 0.0),
    Field(6, 0.1),
    Field(6, 0.1, in_rounds=True),
    Field(6, 0.0),
    Field(2, 0.0, 0.1, margin=0.05),
    Field(2, 0.05, 0.1, margin=0.05),
    Field(2, 0.05, 0.05, margin=0.05),
    Field(3, 0.05, 0.1, margin=0.05),
)


def simulate(random: Random, field: Field) -> Outcome:
    race, asked = Race(field.targets, field.margin), 0
    # The first scores 50% where all are equal, which makes any two alike, and otherwise 75%.
    score = 0.75 if field.gap else 0.5
    loses, wins = (field.disagreement + field.gap) / 2 / score, (field.disagreement - field.gap) / 2 / (1 - score)
    # Equal targets each stray from a common answer, so that any two disagree as often.
    strays = (1 - (1 - 2 * field.disagreement) ** 0.5) / 2
    for weighed in range(QUESTIONS):
        common = random.random() < score
        flips = [0, *[loses if common else wins] * (field.targets - 1)] if field.gap else [strays] * field.targets
        passed = {target: float(common != (random.random() < flips[target])) for target in race.racing}
        lost = random.random() < field.lost
        leaving = race.add({target: (0.0, 1.0) if lost else (one, one) for target, one in passed.items()})
        reached = min(QUESTIONS, round_end(weighed) if field.in_rounds else weighed + LEAD)
        asked += len(leaving) * reached
        if race.over:
            break
    return Outcome(race, (asked + len(race.racing) * reached) / QUESTIONS / field.targets)


if __name__ == "__main__":
    for field in FIELDS:
        random = Random(0)
        outcomes = [simulate(random, field) for _ in range(int(sys.argv[1]) if sys.argv[1:] else 1000)]
        wrong = (0 in race.beaten_by if field.gap else bool(race.beaten_by) for race, _ in outcomes)
        print(
            f"{field}: median asked {median(share for _, share in outcomes):.0%}, a best one left {mean(wrong):.1%}, "
            f"equivalent with the first {mean(race.equivalent and 0 in race.racing for race, _ in outcomes):.1%}",
            flush=True,
        )
