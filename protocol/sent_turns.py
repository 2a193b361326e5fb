"""Spares a conversation from crossing a socket whole with each of its turns.

Both ends of a connection remember the histories that have passed. They see the same orders in the same sequence, and so
forget the same ones. A child that is replaced has a new connection, and both ends begin anew.
"""

from msgspec import structs

from protocol.answers import Turn
from protocol.messages import Ask, Grade, Order

_WITH_HISTORY = Ask, Grade
_MOST_CHARACTERS = 8 << 20
# For what a turn holds besides its texts.
_TURN_CHARACTERS = 600


def _size(turn: Turn) -> int:
    said = turn.response
    texts = said.content, said.reasoning_content, said.as_sent, *(call.arguments for call in said.tool_calls)
    return _TURN_CHARACTERS + len(turn.messages) + sum(map(len, filter(None, texts)))


class SentTurns:
    def __init__(self, most_characters: int = _MOST_CHARACTERS) -> None:
        # By case, with their sizes, the least recent first.
        self._histories: dict[int, tuple[tuple[Turn, ...], int]] = {}
        self._room = most_characters

    def shortened(self, order: Order) -> Order:
        if not (isinstance(order, _WITH_HISTORY) and order.history):
            return order
        known = self._known(order.case)
        count = len(known) if order.history[: len(known)] == known else 0
        self._remember(order.case, order.history, count)
        return structs.replace(order, history=order.history[count:], turns_sent_before=count)

    def whole(self, order: Order) -> Order:
        if not (isinstance(order, _WITH_HISTORY) and (order.history or order.turns_sent_before)):
            return order
        history = self._known(order.case)[: order.turns_sent_before] + (order.history or ())
        assert len(history) == order.turns_sent_before + len(order.history or ()), "both ends remember the same"
        self._remember(order.case, history, order.turns_sent_before)
        return structs.replace(order, history=history, turns_sent_before=0)

    def _known(self, case: int) -> tuple[Turn, ...]:
        return self._histories.get(case, ((), 0))[0]

    def _remember(self, case: int, history: tuple[Turn, ...], known: int) -> None:
        before = self._histories.pop(case, ((), 0))[1]
        size = (before if known else 0) + sum(map(_size, history[known:]))
        self._histories[case] = history, size
        self._room -= size - before
        while self._room < 0:
            self._room += self._histories.pop(next(iter(self._histories)))[1]
