"""The label grader: the reply must settle on one class of several.

The class is the first of: the last one stated; the only one that is a field, opens a sentence or is in bold; the
conclusion's; the only one that is not denied, doubted or conceded. Of two that overlap, the longer counts.
"""

import functools
from typing import ClassVar

from msgspec import structs

from protocol.answers import UNPARSED_CLASS, Judgement, Response
from suites.graders.base import BadOption, Context, Grader, Trial, unfinished, unparsed
from suites.graders.values import wrong
from suites.graders.values.words import Phrases, key_of

LONGEST_CLASS = 200


class Label(Grader, frozen=True, tag="label"):
    version: ClassVar[int] = 2
    tightening: ClassVar[str] = "Give the classes names that differ in more than a denial or an `or`."

    expected: str
    # Without them, the classes are the suite's. They are kept out of each question, so a new row changes no other.
    labels: tuple[str, ...] = ()
    # Whether its verdicts enter the suite's confusion matrix and F1.
    in_matrix: bool = True

    def check(self) -> None:
        for option, names in (("expected", (self.expected,)), ("labels", self.labels)):
            if any(len(name) > LONGEST_CLASS for name in names):
                raise BadOption(option, f"is past the limit of {LONGEST_CLASS} characters for a class. Use `answer`.")
            if UNPARSED_CLASS in names or not all(map(_key, names)):
                raise BadOption(option, f"holds a class that is blank, punctuation or {UNPARSED_CLASS}. Rename it.")
        if self.labels and _key(self.expected) not in _classes(self.labels)[0]:
            raise BadOption("expected", "is not one of `labels`, so the grader cannot pass. Correct it, or add it.")

    def grade(self, response: Response, context: Context) -> Judgement:
        from suites.graders.extraction.classes import settled_class

        names, phrases = self._classes(context)
        expected, key = names[_key(self.expected)], settled_class(response.content, phrases, cut=response.truncated)
        if key is None:
            detail = unfinished(response).detail if response.truncated else "the reply settles on no class"
            return self.unread(unparsed(response, detail), context)
        passed = names[key] == expected
        detail = "" if passed else "the class is not the expected one"
        judgement = Judgement(passed, float(passed), detail, names[key])
        return structs.replace(judgement, classes=(expected, names[key])) if self.in_matrix else judgement

    def unread(self, judgement: Judgement, context: Context) -> Judgement:
        if not self.in_matrix:
            return judgement
        return structs.replace(judgement, classes=(self._classes(context)[0][_key(self.expected)], UNPARSED_CLASS))

    def trial(self, context: Context) -> Trial:
        right, names = self.expected, self._classes(context)[0]
        replies = [("empty", ""), ("negation", f"not {right}")]
        for other in [name for key, name in names.items() if key != _key(right)][: wrong.MOST_PLACES]:
            replies += [("another_class", other), ("another_class", f"Category: {other}")]
            replies += [("hedge", f"{right} or {other}"), ("hedge", f"{other} or {right}")]
        return Trial.of_texts(right, replies)

    def _classes(self, context: Context) -> tuple[dict[str, str], Phrases]:
        found = _classes(names := self.labels or context.classes())
        return found if _key(self.expected) in found[0] else _classes((*names, self.expected))


_key = functools.lru_cache(maxsize=4096)(key_of)


@functools.lru_cache(maxsize=64)
def _classes(names: tuple[str, ...]) -> tuple[dict[str, str], Phrases]:
    """Each under its key, in its first spelling."""
    by_key = {_key(name): name.strip() for name in reversed(names)}
    return by_key, Phrases(by_key)
