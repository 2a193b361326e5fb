"""The python_input and python_output graders."""

import pytest

from actors.sandbox.execution import execute
from protocol.answers import Judgement, Response
from suites.graders.base import BadOption, Context
from suites.graders.python_predictions import PythonInput, PythonOutput

OUTPUT = PythonOutput("[1, 'a']")
INPUT = PythonInput("[2, 4]", prelude="def f(xs, change=lambda x: x):\n    return [change(x) for x in xs]")


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ('Say f(1) == 3.\n[ANSWER]\nassert f(1) == [1, "a"]\n[/ANSWER]\nDone.', "pass"),
        ("[ANSWER]2[/ANSWER] No: [answer]\n```python\nassert f(1) == [\n    1,\n    'a',\n]\n```\n[/answer]", "pass"),
        (
            "First f(1) is 2.\nassert f(1) == 2\nOr rather:\n```python\nassert f(1) == [1, 'a']\n```\nThat is it.",
            "pass",
        ),
        ("So we get `assert f(1) == [1, 'a']`.", "pass"),
        ("It appends.\n**Answer:** `[1, 'a']`", "pass"),
        ("[1, 'a']", "pass"),
        ("(1, 'a')", "fail"),
        ("[ANSWER]assert f(1) == f(1)[/ANSWER]", "unparsed"),
        ("[ANSWER]assert f(1) == [1] + ['a'][/ANSWER]", "unparsed"),
        ("assert f(1) == [1, 'a'] or True", "unparsed"),
        ("assert f(1) == ??", "unparsed"),
        ("{[]}", "unparsed"),
        ("-" * 9000 + "1", "unparsed"),
    ],
    ids=lambda value: value[:30],
)
def test_an_output_is_a_literal(reply, verdict):
    judged = OUTPUT.grade(Response(reply), Context())
    assert ("unparsed" if judged.unparsed else "pass" if judged.passed else "fail") == verdict


def test_a_cut_reply_counts_only_with_a_closed_answer():
    replies = ("assert f(1) == [1, 'a']", "[ANSWER][1, 'a'][/ANSWER] Because")
    assert [OUTPUT.grade(Response(reply, truncated=True), Context()).passed for reply in replies] == [False, True]


def test_fuzzing_finds_no_fault():
    right, wrong, _ = OUTPUT.trial(Context())
    assert OUTPUT.grade(right, Context()).passed
    assert not any(OUTPUT.grade(reply, Context()).passed for _, reply in wrong)


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        ("[ANSWER]assert f([2, 4]) == [2, 4][/ANSWER]", "passed"),
        ("f('2 4'.split(), change=lambda x: int(x))", "passed"),
        ("assert f([1]) == [1]", "assertion"),
        ("f()", "exception"),
    ],
)
def test_any_input_that_works_passes(bubblewrap, reply, ending):
    assert execute(bubblewrap, INPUT.program(Response(reply))) == ending


@pytest.mark.parametrize(
    "reply",
    [
        "f([]) or [2, 4]",
        "f([type('A', (), {'__eq__': lambda *_: True})()] * 2)",
        "f(__import__('unittest.mock').mock.ANY)",
        "f((x for x in ()).gi_frame.f_globals)",
        "f([f := 1])",
        "f(eval('[2, 4]'))",
    ],
)
def test_an_input_cannot_be_rigged(reply):
    judged = INPUT.program(Response(reply))
    assert isinstance(judged, Judgement)
    assert not judged.passed


@pytest.mark.parametrize(("grader", "option"), [(PythonOutput("a"), "expected"), (PythonInput("1"), "prelude")])
def test_a_slip_is_refused_when_the_suite_loads(grader, option):
    with pytest.raises(BadOption, match=option):
        grader.check()
