"""Charters, read and applied again from their text."""

import re

import pytest

from suites.generators.base import LEVELS
from suites.generators.rules import Rules
from tests.suites.generators.prompt_guesses import best_guess_rate, drawn


def holds(condition, person, charter):
    if condition.endswith(" (or both)"):
        return any(holds(part, person, charter) for part in condition.removesuffix(" (or both)").split(" or "))
    if " and " in condition:
        return all(holds(part, person, charter) for part in condition.split(" and "))
    age = int(re.search(r"is (\d+) years", person)[1])
    match condition.split():
        case ["is", "at", "least", n, "years", "old"]:
            return age >= int(n)
        case ["is", "under", n, "years", "old"]:
            return age < int(n)
        case ["is", *negated, "a", title]:
            (meaning,) = re.findall(rf"A {title} is anyone who (.*), and nobody else", charter)
            return holds(meaning, person, charter) != bool(negated)
        case [*start, "the", guild, "guild"]:
            return (f"the {guild} guild" in person) != ("not" in start)
        case ["carries", goods]:
            return f"carries only {goods}," in person
        case ["comes", "from", _]:
            return condition in person
    raise AssertionError(condition)


def amount(number, person, charter):
    """What a rule says for this person, or None if it does not apply."""
    (rule,) = re.findall(rf"^Rule {number}\b.*", charter, re.M)
    verb, value = re.search(r"rate (is|rises by|falls by) (\d+)", rule).groups()
    for year, change in re.findall(rf"start of year (\d+), (?:the amount in )?rule {number} is (.*)", charter):
        if int(year) <= int(re.search(r"It is now year (\d+)", charter)[1]):
            if "repealed" in change:
                return None
            value = re.search(r"\d+", change)[0]
    when = re.search(r"If a \w+ (.*?), the rate", rule) or re.search(r"for any \w+ who (.*?)\.", rule)
    if (
        not holds(when[1], person, charter)
        or any(holds(each, person, charter) for each in re.findall(r"to anyone who (.*?)\.", rule))
        or any(amount(other, person, charter) for other in re.findall(r"to whom rule (\d+)", rule))
    ):
        return None
    return -int(value) if verb == "falls by" else int(value)


def rate(person, charter):
    base = int(re.search(r"If no rule applies, the rate is (\d+)", charter)[1])
    rules = re.findall(r"^Rule (\d+)(?: \(from the (\w+)\))?", charter, re.M)
    found = [(body, value) for number, body in rules if (value := amount(number, person, charter))]
    if "changes add up" in charter:
        return base + sum(value for _, value in found)
    if "lowest rule number" not in charter:
        found.reverse()
    if ranks := re.search(r"the (\w+) outranks the (\w+), which outranks the (\w+)", charter):
        found.sort(key=lambda each: ranks.groups().index(each[0]))
    return found[0][1] if found else base


@pytest.mark.parametrize("level", LEVELS)
def test_applying_the_charter_gives_the_answer_and_guessing_does_not(level):
    cases = drawn(Rules(), level, 120)
    for case in cases:
        people = re.findall(r"^(.* and uses the \w+ for (\d+) .*)", case.prompt, re.M)
        rates = [(rate(person, case.prompt), int(stay)) for person, stay in people]
        assert all(each > 0 for each, _ in rates)
        assert sum(each * stay for each, stay in rates) == case.expected, case.prompt
    assert best_guess_rate(cases) < 0.08
