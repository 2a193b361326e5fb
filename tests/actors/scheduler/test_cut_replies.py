"""A cut reply with no mark is judged by its target's whole replies, whichever of them comes first."""

import pytest

from protocol.answers import Response
from tests.actors.scheduler.world import World, target


@pytest.mark.parametrize("opens", [True, False])
@pytest.mark.parametrize("odd", [1, 2, 19])
def test_one_odd_reply_decides_nothing(opens, odd):
    def reply(order):
        if order.case == 0:
            return Response("x", finish_reason="length", truncated=True)
        return Response("x", finish_reason="stop", opened_by_template=opens != (order.case == odd))

    world = World(20, target("a"), passes=lambda case: True)
    assert world.play(reply) == "completed"
    assert world.verdicts[0] == ("fail" if opens else "pass")
