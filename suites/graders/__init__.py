"""Verdicts. Grading is pure and deterministic, and no reply makes it raise: an exception means a broken grader.

A new type of grader is a subclass of `Grader` in a module of this folder or of `internal`, and is found by itself.
Every command that reads a suite imports these modules, so they import what is slow only where they use it. Support code
has the other sub-packages.
"""

import functools
import importlib
import operator
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path

import msgspec

from protocol.answers import CUT_BEFORE_ANSWER, Judgement, Response, Turn
from suites.graders.base import MALFORMED, Context, Grader, NoVerdict
from suites.replies import marks
from suites.replies.separation import cut_while_thinking


def _discover() -> dict[str, type[Grader]]:
    here = Path(__file__).parent
    modules = [
        f"{package}.{path.stem}"
        for package, folder in ((__name__, here), (f"{__name__}.internal", here / "internal"))
        for path in folder.iterdir()
        if path.suffix == ".py" and path.stem[0].isalpha()
    ]
    members = (each for module in modules for each in vars(importlib.import_module(module)).values())
    graders = {each for each in members if isinstance(each, type) and issubclass(each, Grader)} - {Grader}
    # One whose name starts with `_` is only a base for others.
    by_tag = {str(grader.__struct_config__.tag): grader for grader in graders if grader.__name__[0] != "_"}
    return dict(sorted(by_tag.items()))


_ALL = _discover()
GRADERS = {tag: grader for tag, grader in _ALL.items() if grader.in_suite_files}
COMBINATIONS = ("all", "any", "not")
_SANDBOXED = [tag for tag, grader in _ALL.items() if grader.needs_sandbox]
_CONVERSING = tuple(f'{{"type":"{tag}"' for tag, grader in _ALL.items() if grader.converses)
_decoder: msgspec.json.Decoder[Grader] = msgspec.json.Decoder(functools.reduce(operator.or_, _ALL.values()))


def graders_fingerprint() -> str:
    """Names how replies are read and graded. A new type of grader leaves it as it is, since no verdict changes."""
    raised = [(tag, grader.version) for tag, grader in _ALL.items() if grader.version > 1]
    return blake2b(msgspec.json.encode([marks.VERSION, raised]), digest_size=6).hexdigest()


def load_grader(grader: str) -> Grader:
    """The grader that the text of `Question.grader` describes."""
    return _decoder.decode(grader)


def grade(grader: str, response: Response, context: Context | None = None) -> Judgement:
    """Scores a response by the text of `Question.grader`."""
    loaded, context = load_grader(grader), context or Context()
    if response.text_withheld:
        raise NoVerdict("the result file does not hold the reply: use the run itself, or a file with --include-private")
    if response.malformed:
        return loaded.unread(MALFORMED, context)
    if cut_while_thinking(response):
        return loaded.unread(CUT_BEFORE_ANSWER, context)
    return loaded.grade(response, context)


def is_conversation(grader: str) -> bool:
    return grader.startswith(_CONVERSING)


def converse(grader: str, history: Sequence[Turn], response: Response, context: Context) -> Judgement | str:
    """The verdict on a case whose latest reply is this, or the messages with which its conversation goes on."""
    if response.text_withheld or not is_conversation(grader):
        return grade(grader, response, context)
    return load_grader(grader).converse(history, response, context)


def needs_sandbox(grader: str) -> bool:
    """This is asked of every question, so most are passed over by their text."""
    for tag in _SANDBOXED:
        if tag in grader:
            return any(part.needs_sandbox for part in load_grader(grader).parts())
    return False
