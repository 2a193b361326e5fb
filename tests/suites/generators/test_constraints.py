"""Constraint puzzles, solved again from their text by a plain search."""

import itertools
import re

import pytest

from suites.generators.base import LEVELS
from suites.generators.constraints import Constraints
from tests.suites.generators.prompt_guesses import best_guess_rate, drawn

WHO = r"(the \w+ (?:keeper|drinker|player)|[a-z]{6})"
CLUES = {
    rf"{WHO} is in \w+ (\d)": lambda a, n: a == n,
    rf"{WHO} is not in \w+ (\d)": lambda a, n: a != n,
    rf"{WHO} is {WHO}": lambda a, b: a == b,
    rf"{WHO} is not {WHO}": lambda a, b: a != b,
    rf"{WHO} has a lower \w+ number than {WHO}": lambda a, b: a < b,
    rf"{WHO} has a higher \w+ number than {WHO}": lambda a, b: a > b,
    rf"the \w+ number of {WHO} is exactly (\d) more than that of {WHO}": lambda a, n, b: a == b + n,
    rf"the \w+ numbers of {WHO} and {WHO} differ by exactly (\d)": lambda a, b, n: abs(a - b) == n,
    rf"the \w+ numbers of {WHO} and {WHO} add up to (\d+)": lambda a, b, n: a + b == n,
}
STATEMENTS = {
    r"(\w+) is a (\w+)": lambda a, kind: a == kind,
    r"(\w+) and (\w+) are both (\w+)s": lambda a, b, kind: a == b == kind,
    r"At least one of (\w+) and (\w+) is a (\w+)": lambda a, b, kind: kind in (a, b),
    r"(\w+) and (\w+) are of the same kind": lambda a, b: a == b,
    r"(\w+) and (\w+) are of different kinds": lambda a, b: a != b,
    r"Exactly one of (\w+), (\w+) and (\w+) is a (\w+)": lambda a, b, c, kind: [a, b, c].count(kind) == 1,
}


def read(text, forms):
    (found,) = [(test, match.groups()) for form, test in forms.items() if (match := re.fullmatch(form, text))]
    return found


def key(label):
    return label.split()[1] if " " in label else label


def seating_answers(text):
    groups = [each.split(", ") for each in re.findall(r"(?:to \d|the same): (.*)\.", text)]
    order = [(who, group) for group in groups for who in group]
    labels = [who for who, _ in order]
    due = {who: [] for who in labels}
    for line in re.findall(r"^- (.*)\.$", text, re.M):
        parts = [read(part, CLUES) for part in re.findall(r"\((.*?)\)", line) or [line]]
        parts = [(test, [key(word) for word in words]) for test, words in parts]
        due[max((w for _, words in parts for w in words if w in due), key=labels.index)].append(parts)
    asked = re.findall(rf"(?:number|that) of {WHO}", text.split("\n\n")[-2])
    at = {str(n): n for n in range(20)}

    def search(depth):
        if depth == len(order):
            yield int("".join(str(at[key(who)]) for who in asked))
            return
        who, group = order[depth]
        taken = [at[other] for other in group[: group.index(who)]]
        for at[who] in (place for place in range(1, len(group) + 1) if place not in taken):
            if all(sum(test(*map(at.get, words)) for test, words in parts) == 1 for parts in due[who]):
                yield from search(depth + 1)

    return list(search(0))


def liar_answers(text):
    good, bad = re.search(r"either a (\w+), whose every statement is true, or a (\w+),", text).groups()
    wanted = re.search(r"do the (\w+)s among", text)[1]
    rows = re.findall(r'(\w+) \(coins: (\d+)\) says, "(.*)\."', text)
    said = {who: read(words.replace(" I ", f" {who} "), STATEMENTS) for who, _, words in rows}
    for kinds in itertools.product((good, bad), repeat=len(rows)):
        kind = dict(zip(said, kinds, strict=True))
        if all(test(*(kind.get(w, w) for w in words)) == (kind[who] == good) for who, (test, words) in said.items()):
            yield sum(int(coins) for who, coins, _ in rows if kind[who] == wanted)


@pytest.mark.parametrize(("level", "count"), [("easy", 150), ("hard", 60), ("extreme", 20)])
def test_a_search_finds_one_solution_and_it_gives_the_answer(level, count):
    for case in drawn(Constraints(), level, count):
        answers = liar_answers(case.prompt) if "coins" in case.prompt else seating_answers(case.prompt.lower())
        assert list(answers) == [case.expected], case.prompt


@pytest.mark.parametrize("level", LEVELS)
def test_no_guess_beats_chance(level):
    # An easy puzzle has as few as three possible answers.
    count, chance = (400, 1 / 3) if level == "easy" else (100, 0.08)
    assert best_guess_rate(drawn(Constraints(), level, count)) <= chance
