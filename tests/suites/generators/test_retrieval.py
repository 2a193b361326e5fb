"""Retrieval questions, answered again from an index of the prompt's records."""

import re
from collections import defaultdict

import pytest

from suites.generators.base import LEVELS
from suites.generators.retrieval import Retrieval
from tests.suites.generators.prompt_guesses import best_guess_rate, drawn

WHO, FIELD, VALUE = r"(?P<who>[A-Z][\w-]+ [A-Z][\w-]+)", r"(?P<field>[a-z ]+)", r"(?P<value>\d+|[\w-]+ [\w-]+)"
FORMS = [
    re.compile(rf"(?:\[year (?P<year>\d+)\] )?{form}")
    for form in (
        rf"The {FIELD} of {WHO} is {VALUE}\.",
        rf"{WHO}'s {FIELD} is {VALUE}\.",
        rf"{VALUE} is the {FIELD} of {WHO}\.",
        rf"person: {WHO} \| {FIELD}: {VALUE}",
        rf"{WHO} has {VALUE} as their {FIELD}\.",
        rf"For {WHO}, the {FIELD} on file is {VALUE}\.",
    )
]


def solve(prompt):
    _, records, question, _ = prompt.split("\n\n")
    index = defaultdict(dict)
    for line in records.splitlines():
        record = next(filter(None, (form.fullmatch(line) for form in FORMS)))
        versions, year = index[record["who"], record["field"]], int(record["year"] or 0)
        assert year not in versions, line
        versions[year] = record["value"]
    current = {key: versions[max(versions)] for key, versions in index.items()}
    *fields, found = question.removeprefix("What is ").removesuffix("?").split(" of ")
    if known := re.fullmatch(r"the person whose (.*) is (\d+)", found):
        (found,) = [who for (who, field), value in current.items() if (field, value) == known.groups()]
    for field in reversed(fields):
        found = current[found, field.removeprefix("the ")]
    return int(found)


def is_about(prompt, tokens):
    """With room for a template, by a count a little above any tokenizer's: a name in threes, a digit at a time."""
    most = len(re.findall(r"[A-Z][a-z](?=[a-z]{4}\b)|(?<=[A-Z][a-z])[a-z]{2}|[A-Za-z]+| (?=\d)|[^ ]", prompt))
    return 0.95 * tokens - 80 < most < 1.06 * tokens - 40


@pytest.mark.parametrize(("level", "tokens"), [("easy", 500), ("hard", 2_000), ("extreme", 6_000)])
def test_following_the_records_gives_the_answer_and_guessing_does_not(level, tokens):
    cases = drawn(Retrieval(), level, 200 if level == "easy" else 50)
    for case in cases:
        assert solve(case.prompt) == case.expected, case.prompt
        assert is_about(case.prompt, tokens)
    # An easy list holds about 35 numbers.
    assert best_guess_rate(cases) <= 0.08


@pytest.mark.parametrize("level", LEVELS)
def test_a_chosen_length_is_met(level):

    generator = Retrieval(context_tokens=50_000)
    (case,) = drawn(generator, level, 1)
    assert is_about(case.prompt, 50_000)
    assert solve(case.prompt) == case.expected


@pytest.mark.parametrize("level", LEVELS)
def test_a_length_too_short_for_the_trail_still_has_its_answer(level):

    generator = Retrieval(context_tokens=1)
    for case in drawn(generator, level, 10):
        assert solve(case.prompt) == case.expected
