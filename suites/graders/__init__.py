"""Verdicts. Grading is pure and deterministic, and no reply makes it raise: an exception means a broken grader.

A new type of grader is a subclass of `Grader`, listed in `GRADERS`. Its fields are its options in a suite file.
"""

import functools
import operator

import msgspec

from protocol.answers import Response, Score
from suites.graders.base import Grader
from suites.graders.choice import Choice
from suites.graders.numeric import Numeric
from suites.graders.python_tests import PythonTests
from suites.graders.scorer import Scorer
from suites.graders.structured import Json, JsonSchema
from suites.graders.text import ContainsAll, Exact, OneOf, Regex
from suites.graders.tool_calls import ToolCalls
from suites.graders.verifier import Verifier

__all__ = ["GRADERS", "grade", "load_grader", "needs_sandbox"]

GRADERS: dict[str, type[Grader]] = {
    str(grader.__struct_config__.tag): grader
    for grader in (Exact, OneOf, ContainsAll, Regex, Numeric, Choice, Json, JsonSchema, ToolCalls, PythonTests)
}

# Scorer and Verifier are not among GRADERS, so that no suite file can name them.
_decoder: msgspec.json.Decoder[Grader] = msgspec.json.Decoder(
    functools.reduce(operator.or_, [*GRADERS.values(), Scorer, Verifier])
)


def load_grader(grader: str) -> Grader:
    """The grader that the text of `Question.grader` describes."""
    return _decoder.decode(grader)


def grade(grader: str, response: Response) -> Score:
    """Scores a response by the text of `Question.grader`."""
    return load_grader(grader).grade(response)


def needs_sandbox(grader: str) -> bool:
    """Such a grader has no `grade`: it gives a program to run."""
    return "python_tests" in grader and isinstance(load_grader(grader), PythonTests)
