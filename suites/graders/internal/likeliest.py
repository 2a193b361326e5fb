"""The grader of the paper protocol: the expected option must be the one that the model finds likeliest."""

from typing import ClassVar

from protocol.answers import Judgement, Response
from protocol.likelihoods import likeliest
from suites.graders.base import Context, Grader, Letter, NoVerdict

NORMALISED = "length-normalised accuracy"


class Likeliest(Grader, frozen=True, tag="likeliest", omit_defaults=True):
    in_suite_files: ClassVar[bool] = False

    expected: Letter
    # Of each ending, in characters. With them, the likeliest for its length is counted too.
    lengths: tuple[int, ...] = ()

    def grade(self, response: Response, context: Context) -> Judgement:
        values = response.likelihoods or ()
        if (letter := likeliest(values)) is None:
            raise NoVerdict("the answer holds no likelihoods")
        measures = {}
        if self.lengths:
            pairs = zip(values, self.lengths, strict=True)
            by_character = [None if value is None else value / max(length, 1) for value, length in pairs]
            measures[NORMALISED] = (int(likeliest(by_character) == self.expected), 1)
        passed = letter == self.expected
        detail = "" if passed else "the likeliest option is not the expected one"
        return Judgement(passed, float(passed), detail, letter, measures=measures, options=len(values))
