"""What holds for every grader. A new type fails the first test until it has an entry in CASES."""

import json
import sys
import unicodedata
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.answers import Judgement, Response, ToolCall
from suites.graders import GRADERS, load_grader
from suites.graders.base import Context, NoVerdict
from suites.graders.internal.scorer import Verifier, verdict

WORD = st.text("abcéñöß", min_size=1, max_size=6)
NUMBER = st.builds(
    lambda digits, places: Decimal(digits).scaleb(-places), st.integers(-(10**7), 10**7), st.integers(0, 3)
)
LETTER = st.sampled_from("ABCDEFGHIJ")
NAME = st.text("bkrzé", min_size=4, max_size=6)
OBJECT = st.dictionaries(WORD, st.integers() | WORD | st.lists(st.none(), max_size=2), min_size=1, max_size=3)


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def words(word):
    return [word, f" {word.upper()}\r\n", decomposed(word)]


def sentences(word):
    return [f"It is <{each.strip()}>, surely." for each in words(word)]


def names(name):
    return [*(each.strip() for each in words(name)), f"**{name.title()}**.", f"It is {name}, not Other."]


def numbers(number):
    signed = f"{number:,f}".replace("-", "−")
    return [
        f"{number:f}",
        f"**{signed}**.",
        f"${number:,.4f}",
        rf"\(\boxed{{{number:f}}}\)",
        f"{number:e}",
        f"{number * 4}/4",
    ]


def stated(answers):
    frames = ["Answer: {}", "Of 3 ways, 2 fail.\r\n\r\nThe answer is {}", "<answer>{}</answer>", '{{"answer": "{}"}}']
    return lambda value: [frame.format(answer) for frame in frames for answer in answers(value)] + answers(value)


def letters(letter):
    return [letter, f"({letter.lower()})", f"**{letter}**", rf"\boxed{{\text{{{letter}}}}}", f"{letter}) Copper"]


def layouts(value):
    turned = json.dumps(dict(reversed(value.items())), indent=2, ensure_ascii=False)
    return [json.dumps(value), decomposed(turned), f"\n{turned}\n".replace("\n", "\r\n")]


def fenced(value):
    return [*layouts(value), f"```json\n{json.dumps(value)}\n```"]


def assertions(number):
    line = f"assert f({number}) == {number}"
    return [line, f"So:\r\n[ANSWER]\r\n{line}\r\n[/ANSWER]", f"Here it is:\n```python\n{line}\n```\nDone."]


def functions(number):
    code = f"def f():\n    return {number}"
    return [code, f"Here it is:\n```python\n{code}\n```\nDone.", f"~~~\n{code}\n~~~".replace("\n", "\r\n")]


# The values, the options for one of them, and the ways to write it.
CASES = {
    "exact": (WORD, lambda word: {"expected": word}, words),
    "one_of": (WORD, lambda word: {"expected": ["z", word]}, words),
    "contains_all": (WORD, lambda word: {"expected": [f"<{word}>", "surely"]}, sentences),
    "regex": (WORD.filter(lambda word: "ß" not in word), lambda word: {"pattern": f"(?i)<{word}>"}, sentences),
    "numeric": (NUMBER, lambda number: {"expected": str(number)}, numbers),
    "numeric extract": (NUMBER, lambda number: {"expected": str(number), "extract": True}, stated(numbers)),
    "math": (NUMBER, lambda number: {"expected": f"{number:f}"}, stated(lambda number: numbers(number)[:4])),
    "choice": (LETTER, lambda letter: {"expected": letter}, stated(letters)),
    "answer": (NAME, lambda name: {"expected": [name]}, stated(names)),
    "label": (NAME, lambda name: {"expected": name, "labels": [name, "other"]}, stated(names)),
    "sequence": (NAME, lambda name: {"expected": f"a {name}"}, stated(lambda name: [f"a {name}", f"**A, {name}**."])),
    "length": (st.integers(1, 30), lambda n: {"min_words": n, "max_words": n}, lambda n: ["é " * n, "- it's\r\n" * n]),
    "instructions": (
        st.integers(1, 30),
        lambda n: {"expected": [{"min_words": n}, {"max_words": n}, {"max_sentences": 40}]},
        lambda n: ["é " * n, "- किताब.\r\n" * n],
    ),
    "json": (OBJECT, lambda value: {"expected": value}, fenced),
    "json_schema": (OBJECT, lambda value: {"schema": {"const": value}}, fenced),
    "tool_calls": (OBJECT, lambda value: {"expected": [{"name": "f", "arguments": value}]}, layouts),
    "python_output": (st.integers(0, 999), lambda number: {"expected": str(number)}, assertions),
    "python_input": (st.integers(0, 999), lambda number: {"expected": str(number), "prelude": "f = abs"}, assertions),
    "python_reference": (
        st.integers(0, 999),
        lambda number: {"reference_code": functions(number)[0], "entry_point": "f", "test_inputs": "[[]]"},
        functions,
    ),
    "python_tests": (st.integers(0, 999), lambda number: {"tests": f"assert f() == {number}"}, functions),
}
PIECES = [
    *("Answer: ", "\\boxed{", "}", "1", "1,000", "1e", "-", "/", "0", " ", "\n", "\r", " or ", "not ", "(B)", "A. x\n"),
    *("**", "1+1=", "one ", "½", "٣", "²", "```", "[", '{"a":', '"', "\\ud800", "def f():", "\0", "Q: 1+1=2\n"),
]
REPLY = st.lists(st.sampled_from(PIECES), max_size=10).map("".join) | st.text()
SAMPLES = {WORD: "a", NAME: "one", NUMBER: 1, LETTER: "B", OBJECT: {"a": 1}}
every_grader = pytest.mark.parametrize("name", CASES)


def grader_for(name, value):
    return load_grader(json.dumps({"type": name.split()[0], **CASES[name][1](value)}))


def judged(grader, reply, truncated=False):
    """For code, the program that would be run."""
    response = Response(reply, tool_calls=(ToolCall("f", reply),), truncated=truncated)
    return grader.program(response) if grader.needs_sandbox else grader.grade(response, Context())


def test_every_type_of_grader_is_covered():
    assert {name.split()[0] for name in CASES} == {tag for tag, each in GRADERS.items() if not each.converses}


@every_grader
@settings(max_examples=25)
@given(st.data())
def test_the_expected_answer_passes_in_any_dress_and_another_fails(name, data):
    values, _, dressed = CASES[name]
    value = data.draw(values)
    other = data.draw(values.filter(lambda other: other != value))
    grader = grader_for(name, value)
    if name == "python_input":
        assert {judged(grader, reply).code for reply in dressed(other)} == {f"_result = f({other})"}
        return
    if name in ("python_tests", "python_reference"):
        for number in (value, other):
            assert {judged(grader, reply).code for reply in dressed(number)} == {functions(number)[0]}
        return
    for reply in dressed(value):
        score = judged(grader, reply)
        assert (score.passed, score.partial_score) == (True, 1), reply
    for reply in dressed(other):
        score = judged(grader, reply)
        assert (score.passed, score.partial_score < 1) == (False, True), reply


@given(REPLY, REPLY, st.booleans())
def test_any_reply_gets_one_sound_verdict_whatever_came_before(reply, between, truncated):
    for name, (values, _, _) in CASES.items():
        grader = grader_for(name, SAMPLES.get(values, 1))
        first, _, again = (judged(grader, text, truncated) for text in (reply, between, reply))
        assert first == again
        if isinstance(first, Judgement):
            assert first.partial_score == 1 if first.passed else 0 <= first.partial_score <= 1


def calls_made(grader, reply):
    """Work within one call of a built-in, such as a pattern's search, is not seen."""
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        judged(grader, reply)
    finally:
        sys.setprofile(None)
    return len(events)


@every_grader
def test_work_grows_no_faster_than_the_reply(name):
    grader = grader_for(name, SAMPLES.get(CASES[name][0], 1))
    for frame, piece in [*(("{}", piece) for piece in PIECES), ("[{}1]", "1,")]:
        short, long = (calls_made(grader, frame.format(piece * count)) for count in (50, 200))
        assert long <= 4.5 * short, piece


@pytest.mark.parametrize("reply", ["not 42", "Not **42**.", "It isn't 42.", "It's not 42.", "The answer is not $42."])
def test_a_denied_number_is_no_answer(reply):
    assert judged(grader_for("numeric extract", 42), reply).unparsed


@pytest.mark.parametrize("reply", ["It's 42, not 41.", "She has 42 apples, not $41.", "Not 41 but 42."])
def test_a_denied_number_is_never_taken_for_the_one_beside_it(reply):
    assert judged(grader_for("numeric extract", 41), reply).extracted == "42"


@given(st.floats(allow_nan=False))
def test_a_reward_or_a_scorers_number_passes_only_with_full_credit(number):
    score = Verifier().grade(Response(reward=number), Context())
    assert 0 <= score.partial_score <= 1
    assert score.passed == (score.partial_score == 1)
    if 0 <= number <= 1:
        assert (verdict(number).passed, verdict(number).partial_score) == (number == 1, number)
    else:
        with pytest.raises(NoVerdict):
            verdict(number)
