"""State tracking, acted out again from the text."""

import re

import pytest

from suites.generators.base import LEVELS
from suites.generators.state import State
from tests.suites.generators.prompt_guesses import best_guess_rate, drawn

COMPASS = {"north": 1j, "east": 1, "south": -1j, "west": -1}


def words(text):
    return [int(word) if word.isdigit() else word for word in re.findall(r"\w+", text)]


class Scores:
    def __init__(self, opening):
        self.of = {who: int(n) for who, n in re.findall(r"(\w+) has (\d+)", opening)}

    def holds(self, condition):
        own = self.of[condition[0]]
        return own % 2 == 0 if "even" in condition else own > self.of[condition[-1]]

    def do(self, step):
        match step:
            case [a, "and", b, "swap", "scores"]:
                self.of[a], self.of[b] = self.of[b], self.of[a]
            case [a, verb, n, _, *other]:
                gain = n * {"wins": 1, "gains": 1, "takes": 1, "loses": -1, "gives": -1}[verb]
                self.of[a] += gain
                if other:
                    self.of[other[1]] -= gain

    def answer(self, question):
        return self.of[question[4]]


class Row:
    def __init__(self, opening):
        self.row = words(re.search(r"right: (.*?)\.", opening)[1])

    def holds(self, condition):
        return condition[-1] in self.row[self.row.index(condition[1]) :]

    def do(self, step):
        row = self.row
        match step:
            case [*_, a, "and", b, "swap"]:
                row[a - 1], row[b - 1] = row[b - 1], row[a - 1]
            case ["the", "leftmost", *_]:
                row.append(row.pop(0))
            case ["the", "rightmost", *_]:
                row.insert(0, row.pop())
            case [*_, a, "to", b, "is", "reversed"]:
                row[a - 1 : b] = row[a - 1 : b][::-1]
            case [_, label, "is", "taken", *_, place]:
                row.remove(label)
                row.insert(place - 1, label)

    def answer(self, question):
        return self.row[question[-4] - 1]


class Robot:
    def __init__(self, opening):
        x, y, facing = re.search(r"x = (\d+), y = (\d+), facing (\w+)", opening).groups()
        self.at, self.facing = complex(int(x), int(y)), COMPASS[facing]

    def holds(self, condition):
        return self.facing in (1j, -1j) if "facing" in condition else self.answer(condition) % 2 == 0

    def do(self, step):
        for word, turn in {"left": 1j, "right": -1j, "around": -1}.items():
            if word in step:
                self.facing *= turn
        way = COMPASS[step[4]] if "slides" in step else -self.facing if "backs" in step else self.facing
        self.at += way * step[step.index("squares") - 1]

    def answer(self, question):
        return int(self.at.real if "x" in question else self.at.imag)


def solve(prompt):
    opening, listed, question, _ = prompt.lower().split("\n\n")
    world = (Robot if "grid" in opening else Row if "row of" in opening else Scores)(opening)
    steps = dict(re.findall(r"^(\d+)\. (.*)\.$", listed, re.M))
    for step in steps.values():
        while again := re.match(r"step (\d+) happens again", step):
            step = steps[again[1]]
        if branch := re.fullmatch(r"if (.*), then (.*); otherwise (.*)", step):
            step = branch[2] if world.holds(words(branch[1])) else branch[3]
        world.do(words(step))
    return world.answer(words(question))


@pytest.mark.parametrize("level", LEVELS)
def test_acting_out_the_steps_gives_the_answer_and_guessing_does_not(level):
    cases = drawn(State(), level, 200)
    for case in cases:
        assert solve(case.prompt) == case.expected, case.prompt
    # A third of the questions ask for one of at least four labels.
    assert best_guess_rate(cases) < (0.15 if level == "easy" else 0.1)
