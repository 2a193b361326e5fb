"""The sequence grader: the reply's final answer is these words or brackets, in this order, and no others."""

from typing import ClassVar

from protocol.answers import Judgement, Response
from suites.graders.base import BadOption, Context, Grader, Trial, excerpt
from suites.graders.values import wrong


class Sequence(Grader, frozen=True, tag="sequence"):
    version: ClassVar[int] = 2
    tightening: ClassVar[str] = "Keep the answer out of the prompt's last line."

    expected: str

    def check(self) -> None:
        from suites.graders.extraction.sequences import items_of

        if not items_of(self.expected, self.expected):
            raise BadOption("expected", "holds no word and no bracket. Give them in order, with spaces between.")

    def grade(self, response: Response, context: Context) -> Judgement:
        from suites.graders.extraction.final import no_final_answer
        from suites.graders.extraction.sequences import final_items, items_of

        if not (items := final_items(response, self.expected)):
            return no_final_answer(response, "the reply settles on no sequence; ask for a last line `Answer: <items>`")
        passed = items == items_of(self.expected, self.expected)
        detail = "" if passed else "the sequence is not the expected one"
        return Judgement(passed, float(passed), detail, excerpt(" ".join(items)))

    def trial(self, context: Context) -> Trial:
        from suites.graders.extraction.sequences import items_of

        items, replies = items_of(self.expected, self.expected), wrong.non_answers(context)
        others = [("missing_item", items[:-1]), ("longer", [*items, items[-1]]), ("another_order", items[::-1])]
        others += [("negation", ["not", *items]), ("hedge", [*items, "or", wrong.OTHER])]
        for label in wrong.LABELS:
            replies += [(kind, label + " ".join(other)) for kind, other in others if other != items]
        return Trial.of_texts(f"Answer: {self.expected}", replies)
