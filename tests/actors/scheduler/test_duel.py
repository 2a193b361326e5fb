"""`--until-decided`: the test, and a stopping point that no fault can move."""

from random import Random

import pytest

from actors.scheduler.duel import Evidence
from protocol.answers import Failure
from protocol.messages import Ask
from tests.actors.scheduler.world import World, target


def test_equal_targets_are_told_apart_at_most_one_time_in_twenty():
    random, alarms = Random(0), 0
    for _ in range(1000):
        evidence = Evidence()
        for _ in range(400):
            evidence.add(random.choice((-1, 1)))
        alarms += evidence.decisive
    assert alarms <= 50


def duel(repetitions=1, questions=600):
    def passes(case):
        return Random(case).random() < (0.8 if case % 2 else 0.6)

    targets = target("a", concurrency=4), target("b", concurrency=2)
    return World(questions, *targets, passes=passes, order_seed=0, repetitions=repetitions)


@pytest.mark.parametrize("repetitions", [1, 3])
def test_faults_and_speed_do_not_move_the_decision(repetitions):
    calm = duel(repetitions)
    assert calm.play() == "completed"
    decided = calm.store.totals.head.decided
    assert len(calm.asked) < (decided.questions + 20) * 2 * repetitions < 600 * repetitions

    rough, random = duel(repetitions), Random(0)
    for _ in range(100):
        rough.settle()
        for held in rough.holding(Ask)[-1:]:
            rough.carry_out(*held)
        if random.random() < 0.1:
            rough.restart()
    faults = [None] * 8 + [Failure("transient", "HTTP 500"), Failure("throttled", "HTTP 429")]
    assert rough.play(lambda _: random.choice(faults), lambda _: random.random()) == "completed"
    assert rough.store.totals.head.decided == decided
    assert rough.store.totals.tallies == calm.store.totals.tallies


def test_a_run_that_is_never_decided_asks_everything():
    world = duel(questions=8)
    assert (world.play(), world.store.totals.head.decided, len(world.asked)) == ("completed", None, 16)


def test_one_target_waits_for_the_other_and_a_lost_case_does_not_block_the_test():
    world = duel()
    assert (
        world.play(lambda order: Failure("fatal", "HTTP 402") if order.target and order.case > 20 else None)
        == "partial"
    )
    assert len(world.asked) < 60
    world.resume()
    assert world.play(lambda order: Failure("transient", "HTTP 500") if order.case == 23 else None) == "partial"
    assert world.store.totals.head.decided
    world.resume()
    assert world.play() == "completed"


def test_a_decision_after_resume_takes_in_every_verdict_that_is_stored():
    world = World(40, target("a"), target("b"), passes=lambda case: case % 2 == 1 or case > 20, order_seed=0)
    assert world.play(lambda order: Failure("rejected", "HTTP 400") if order.case < 8 else None) == "partial"
    assert not world.store.totals.head.decided
    world.resume()
    assert (world.play(), world.store.totals.head.decided.questions) == ("completed", 40)
