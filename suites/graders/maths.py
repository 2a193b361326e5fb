"""The math grader: the reply's final answer has the value of the expected one, however either is written.

math-verify alone takes a number from a cut reply, rounds to six places, reads `1000(26)` as 1026 and words as products
of letters, and rejects a fraction with grouped digits or an inequality for an interval. This does none of these. Units
are not compared. An expected value below 1 is a proportion, unless it has a percent sign.
"""

from typing import ClassVar

from protocol.answers import Judgement, Response
from suites.graders.base import BadOption, Context, Grader, Trial, excerpt, unfinished, unparsed

LONGEST_FORMULA = 1000


class Math(Grader, frozen=True, tag="math"):
    version: ClassVar[int] = 3
    tightening: ClassVar[str] = "Give `expected` as one value in LaTeX, and ask for the answer in \\boxed{}."

    expected: str

    def check(self) -> None:
        from suites.graders.formulas.spelling import is_unfinished

        if not self.expected.strip("$ \n"):
            raise BadOption("expected", "is empty. Give the answer in LaTeX.")
        if len(self.expected) > LONGEST_FORMULA:
            raise BadOption("expected", f"is past the limit of {LONGEST_FORMULA} characters for a formula.")
        if any(sign in self.expected for sign in "\a\b\f\v\t\r"):
            advice = r"Use single quotes, or in JSON write \\frac."
            raise BadOption("expected", rf"holds a control character, as \frac does in double quotes. {advice}")
        if is_unfinished(self.expected):
            raise BadOption("expected", "is unfinished LaTeX. Pair its braces, and give each command its arguments.")

    def grade(self, response: Response, context: Context) -> Judgement:
        from suites.graders.formulas.comparing import compare
        from suites.graders.formulas.finding import offered_answers

        if response.truncated:
            return unfinished(response)
        if not (offered := offered_answers(response.content, self.expected)):
            return unparsed(response, "the reply settles on no answer; ask for it in \\boxed{}")
        extracted = excerpt("; ".join(offered))
        if sum(map(len, offered)) > LONGEST_FORMULA:
            detail = f"the answer is longer than {LONGEST_FORMULA} characters"
            return Judgement(False, 0.0, detail, extracted, inconclusive=True)
        fault, inconclusive = compare(self.expected, offered)
        return Judgement(not fault, float(not fault), fault, extracted, inconclusive=inconclusive)

    def trial(self, context: Context) -> Trial:
        from suites.graders.formulas.spelling import number_in, tidy

        right, other = rf"\boxed{{{self.expected}}}", r"\boxed{918273}"
        replies = [("empty", ""), ("another_number", other), ("negation", f"The answer is not {right}.")]
        replies += [("hedge", f"{right} or {other}"), ("hedge", f"{other} or {right}")]
        if number := number_in(tidy(self.expected)):
            changed = {"off_by_one": number + 1, "factor_of_ten": number * 10, "sign": -number}
            replies += [(kind, rf"\boxed{{{value}}}") for kind, value in changed.items() if value != number]
        return Trial.of_texts(right, replies)
