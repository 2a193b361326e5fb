from random import Random

import pytest
from msgspec import msgpack

from protocol.answers import Response, Turn
from protocol.messages import Ask, Grade, Order
from protocol.sent_turns import SentTurns


@pytest.mark.parametrize("room", [0, 5_000, 1 << 20])
def test_every_order_arrives_whole_whatever_is_forgotten_repeated_or_rewound(room):
    dice, hub, spoke, histories, spared = Random(0), SentTurns(room), SentTurns(room), [()] * 5, 0
    for number in range(1000):
        case = dice.randrange(5)
        kept = histories[case][: dice.choice([0, 1, -1, None, None, None, None])]
        histories[case] = history = kept + (Turn(Response(str(number)), "[]"),) * dice.randrange(3)
        order = dice.choice([Ask(case, 0, "{}", True, history=history), Grade(case, "{}", Response(), history)])
        sent = msgpack.decode(msgpack.encode(hub.shortened(order)), type=Order)
        spared += sent.turns_sent_before
        assert spoke.whole(sent) == order
    assert bool(spared) == bool(room)
