"""The numeric grader: the reply is one number or, with `extract`, settles on one. It is compared exactly."""

from decimal import Decimal
from typing import ClassVar

from msgspec import structs

from protocol.answers import Judgement, Response
from suites.graders.base import BadOption, Context, Grader, Trial, excerpt, unparsed
from suites.graders.extraction.notation import Ratio, read_number
from suites.graders.values import wrong
from suites.graders.values.decimals import EXACT

_ENDING = 2000


class Numeric(Grader, frozen=True, tag="numeric"):
    version: ClassVar[int] = 4

    expected: Decimal
    tolerance: Decimal = Decimal(0)
    extract: bool = False

    def check(self) -> None:
        if self.tolerance < 0:
            raise BadOption("tolerance", "is negative. Give the largest distance from `expected` that passes.")

    def grade(self, response: Response, context: Context) -> Judgement:
        if self.extract:
            from suites.graders.extraction.final import final_answer, no_final_answer
            from suites.graders.extraction.numbers import NUMBERS

            if (number := final_answer(response, NUMBERS)) is None:
                advice = "the reply settles on no number; ask for a last line `Answer: <number>`"
                return no_final_answer(response, advice)
        elif (number := read_number(response.content)) is None:
            failed = unparsed(response, "the reply is not just a number; `extract: true` reads one out of prose")
            return structs.replace(failed, in_prose="number") if self._is_in_prose(response) else failed
        if self._accepts(number):
            return Judgement(True, 1.0, extracted=excerpt(str(number)))
        return Judgement(False, 0.0, "the number is not the expected one", excerpt(str(number)))

    def _accepts(self, number: Ratio) -> bool:
        # The reply takes part in no sum: 1e999999999 minus 1 has a billion digits.
        low = EXACT.multiply(EXACT.subtract(self.expected, self.tolerance), number.denominator)
        high = EXACT.multiply(EXACT.add(self.expected, self.tolerance), number.denominator)
        return low <= number.numerator <= high

    def _is_in_prose(self, response: Response) -> bool:
        from suites.graders.extraction.final import final_answer
        from suites.graders.extraction.numbers import NUMBERS

        # This only earns advice, so a long reply is read by its end.
        number = final_answer(structs.replace(response, content=response.content[-_ENDING:]), NUMBERS)
        return number is not None and self._accepts(number)

    def trial(self, context: Context) -> Trial:
        from suites.graders.extraction.final import final_answer
        from suites.graders.extraction.numbers import NUMBERS

        replies = wrong.non_answers(context)
        # A prompt may end in the same number by chance. Only one that states it as an answer gives it away.
        stated = NUMBERS._replace(implied=lambda _: None)
        if self.extract and final_answer(Response(echo := wrong.echo(context)), stated) is None:
            replies.remove(("echo", echo))
        right, beyond = self.expected, EXACT.add(EXACT.add(self.expected, self.tolerance), 1)
        for label in wrong.LABELS:
            for kind, value in (*wrong.other_numbers(right), ("another_number", beyond)):
                if EXACT.subtract(value, right).copy_abs() > self.tolerance:
                    replies.append((kind, f"{label}{value:f}"))
            replies.append(("negation", f"{label}not {right:f}"))
            replies += [("hedge", f"{label}{right:f} or {beyond:f}"), ("hedge", f"{label}{beyond:f} or {right:f}")]
        return Trial.of_texts(f"{right:f}", replies)
