"""The answer grader: the reply's short answer must be an accepted one, in a sentence or not."""

from typing import ClassVar

from protocol.answers import Judgement, Response
from suites.graders.base import BadOption, Context, Grader, Texts, Trial, excerpt, unfinished, unparsed
from suites.graders.values import wrong
from suites.graders.values.words import key_of

LONGEST_ANSWER = 500


class Answer(Grader, frozen=True, tag="answer"):
    version: ClassVar[int] = 2
    tightening: ClassVar[str] = "Remove the accepted answers that are part of a wrong one, or use `one_of`."

    expected: Texts

    def check(self) -> None:
        if not self.expected or not all(map(key_of, self.expected)):
            raise BadOption("expected", "is empty, or holds an answer that is blank or punctuation. Give the answer.")
        if max(map(len, self.expected)) > LONGEST_ANSWER:
            raise BadOption("expected", f"is past the limit of {LONGEST_ANSWER} characters for a short answer.")

    def grade(self, response: Response, context: Context) -> Judgement:
        from suites.graders.extraction.short_answers import read_answer, token_f1

        if not response.content.strip():
            return unparsed(response)
        reading = read_answer(response, self.expected, lambda: wrong.echo(context))
        if reading is None:
            return unfinished(response)
        if not reading.fault:
            return Judgement(True, 1.0, extracted=excerpt(reading.text))
        share = max(token_f1(reading.text, answer) for answer in self.expected)
        return Judgement(False, share, reading.fault, excerpt(reading.text), components={"token_f1": share})

    def trial(self, context: Context) -> Trial:
        right, accepted = self.expected[0], set(map(key_of, self.expected))
        replies = [("empty", ""), ("negation", f"It is not {right}."), ("hedge", f"{right} or {wrong.OTHER}")]
        replies += [("hedge", f"{wrong.OTHER} or {right}"), ("negation", f"{right} is not the answer.")]
        # One answer may be part of another, as `291` is of `291 episodes`, and then stays when that is changed.
        if len(accepted) == 1:
            replies += [(kind, text) for kind, text in wrong.other_texts(right) if ":" not in right]
        return Trial.of_texts(right, ((kind, text) for kind, text in replies if key_of(text) not in accepted))
