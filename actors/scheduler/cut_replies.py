"""Whether a reply that the token limit cut, and that has no reasoning and no mark, is an answer or still thinking.

Only the target's other replies can tell: a template that opens the reasoning leaves a lone closing mark in each one
that gets so far. A pass is held until they have told, so the order of the replies changes no verdict.
"""

from collections.abc import Iterator

from msgspec import structs

from actors.store.totals import TargetTotals
from protocol.answers import CUT_BEFORE_ANSWER, Response
from protocol.messages import Grade
from protocol.records import Graded

# A model may forget the mark, or write a stray one, and that reply must not decide just by coming first.
_CLEAR_LEAD = 4


class CutReplies:
    """Of one target."""

    def __init__(self, past: TargetTotals) -> None:
        self._votes = past.opened_by_template - past.not_opened_by_template
        # By case: the verdict, and the one that it gets if the reply was still thinking.
        self.held: dict[int, tuple[Graded, Graded]] = {}

    def learn(self, response: Response) -> None:
        if (opens := response.template_opens_reasoning) is not None:
            self._votes += 1 if opens else -1

    def holds(self, verdict: Graded, order: Grade) -> bool:
        """A conversation ends at a cut reply, so only its last can be in doubt."""
        if doubtful := verdict.score.passed and order.response.truncated and not order.response.reasoning_content:
            cut = structs.replace(CUT_BEFORE_ANSWER, wrong_turn=len(order.history) + 1 if order.history else None)
            self.held[verdict.case] = verdict, Graded(verdict.case, cut)
        return doubtful

    def release(self, *, more_may_come: bool) -> Iterator[Graded]:
        if abs(self._votes) >= _CLEAR_LEAD or not more_may_come:
            held, self.held = self.held, {}
            yield from (cut if self._votes > 0 else verdict for verdict, cut in held.values())
