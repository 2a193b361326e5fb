"""The choice grader: the reply must settle on one option's letter."""

from string import ascii_uppercase
from typing import ClassVar

from msgspec import structs

from protocol.answers import Judgement, Response
from suites.graders.base import BadOption, Context, Grader, Letter, Trial, unparsed
from suites.graders.values import wrong


class Choice(Grader, frozen=True, tag="choice"):
    version: ClassVar[int] = 3

    expected: Letter
    # Later letters are left unread, since they are more often units and unknowns.
    last_letter: Letter = "J"

    def check(self) -> None:
        if self.expected > self.last_letter:
            advice = f"must be a letter from A to {self.last_letter}. For more options, give `last_letter`."
            raise BadOption("expected", advice)

    def grade(self, response: Response, context: Context) -> Judgement:
        return self._with_options(self._judge(response, context), context)

    def unread(self, judgement: Judgement, context: Context) -> Judgement:
        return self._with_options(judgement, context)

    def _with_options(self, judgement: Judgement, context: Context) -> Judgement:
        from suites.graders.extraction.offered import options_offered

        return structs.replace(judgement, options=options_offered(context.question().prompt, self.expected))

    def _judge(self, response: Response, context: Context) -> Judgement:
        from suites.graders.extraction.alphabets import in_latin
        from suites.graders.extraction.final import final_answer, no_final_answer
        from suites.graders.extraction.letters import letters_up_to
        from suites.graders.extraction.offered import offer_in

        last = max(self.last_letter, "J")
        # The letter after the last stands for one that may mean two options.
        spare, in_doubt = min(chr(ord(last) + 1), "Z"), False
        latin = in_latin(response.content, offer_in(context.question().prompt), unknown=spare)
        if latin != response.content:
            in_doubt = latin.count(spare) > response.content.count(spare)
            response = structs.replace(response, content=latin)
        letter = final_answer(response, letters_up_to(spare if in_doubt else last))
        if in_doubt and letter == spare:
            return unparsed(response, "the reply's letter may mean either of two options; ask for a Latin letter")
        if letter is None:
            return no_final_answer(response, "the reply settles on no letter; ask for a last line `Answer: <letter>`")
        if letter == self.expected:
            return Judgement(True, 1.0, extracted=letter)
        return Judgement(False, 0.0, "the letter is not the expected one", letter)

    def trial(self, context: Context) -> Trial:
        replies = wrong.non_answers(context)
        letters = [letter for letter in ascii_uppercase if letter <= max(self.last_letter, "J")]
        for label in wrong.LABELS:
            replies += [(kind, label + text) for kind, text in wrong.other_texts(self.expected, letters)]
            replies.append(("hedge", label + ", ".join(letters)))
        return Trial.of_texts(self.expected, replies)
