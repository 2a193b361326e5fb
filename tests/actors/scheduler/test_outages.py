"""An outage that is shorter than the patience leaves a run complete, wherever in the run it falls."""

from itertools import cycle

import pytest
from msgspec import structs

from protocol import records
from protocol.answers import Failure
from protocol.messages import Ask
from tests.actors.scheduler.world import World, target

REFUSED = Failure("unreachable", "connection refused")
UNAVAILABLE = Failure("unavailable", "HTTP 503")
PAGE = Failure("foreign", "an HTML page")
# As a gateway says it while the server behind it is gone.
NO_ROUTE = Failure("not_found", "HTTP 404")
THROTTLED = Failure("throttled", "HTTP 429")


def during(world, failure, *spans):
    return lambda _: failure if any(start < world.now < end for start, end in spans) else None


@pytest.mark.parametrize("failure", [REFUSED, PAGE, NO_ROUTE])
@pytest.mark.parametrize("crash", [False, True])
def test_a_model_that_waits_for_the_slot_is_not_taken_for_a_wrong_address(failure, crash):
    world = World(20, target("a", "host"), target("b", "host"))
    world.carry_out(*world.holding(Ask)[0])
    world.settle()
    if crash:
        world.restart()
    assert world.play(during(world, failure, (0, 30)), 1.0) == "completed"


@pytest.mark.parametrize(("failure", "url"), [(REFUSED, "http://other/v1"), (PAGE, "http://host/wrong")])
def test_a_wrong_address_beside_a_right_one_still_stops_at_once(failure, url):
    world = World(20, target("a", "host"), structs.replace(target("b"), base_url=url))
    assert world.play(lambda order: failure if order.target else None) == "partial"
    assert (world.store.totals.targets[1].stopped.code, world.now < 5) == ("unreachable", True)


def test_a_404_for_one_model_stops_it_at_once_and_one_for_some_questions_holds_up_nothing():
    world = World(20, target("a", "host"), target("b", "host"))
    assert world.play(lambda order: NO_ROUTE if order.target or 10 <= order.case < 20 else None) == "partial"
    first, second = world.store.totals.targets
    assert (first.answers, first.stopped, second.requests, second.stopped.code) == (15, None, 1, "refused")
    assert not world.store.records(records.Paused)


@pytest.mark.parametrize("failure", [REFUSED, UNAVAILABLE, THROTTLED])
def test_the_time_in_which_another_model_has_the_slot_uses_no_patience(failure):
    world = World(400, *(target(name, "host", patience_s=100) for name in "ab"))
    assert (
        world.play(during(world, failure, *((start, start + 40) for start in range(5, 500, 160))), 1.0) == "completed"
    )


def test_a_model_that_is_down_beside_a_sound_one_runs_out_of_patience():
    world = World(400, *(target(name, "host", concurrency=4, patience_s=20) for name in "ab"))
    assert world.play(lambda order: UNAVAILABLE if order.target else None, 1.0) == "partial"
    assert max(at for at, order in world.asked if order.target) < 30


@pytest.mark.parametrize("failure", [UNAVAILABLE, PAGE, NO_ROUTE])
@pytest.mark.parametrize("left", [1, 2])
@pytest.mark.parametrize("retries", [0, 2])
def test_an_outage_with_too_few_cases_left_for_a_streak_is_waited_out(failure, left, retries):
    world = World(10, target(retries=retries))
    assert world.play(during(world, failure, (9.5 - left, 200)), 1.0) == "completed"


@pytest.mark.parametrize("replicas", [0, 1])
def test_a_last_question_that_is_always_unavailable_is_given_up_without_a_pause(replicas):
    world = World(10, target(replicas=replicas))
    assert world.play(lambda order: UNAVAILABLE if order.case == 9 else None) == "partial"
    assert not world.store.records(records.Paused | records.Stopped)
    assert sum(order.witness for _, order in world.asked) <= 1


def test_an_outage_of_the_quicker_target_does_not_move_a_races_end():
    """It is always as far ahead as it may go, so it has one case at a time."""
    calm, world = (World(100, target("a"), target("b"), passes=lambda case: case % 4, order_seed=0) for _ in range(2))
    calm.play()
    outage = during(world, UNAVAILABLE, (50, 70))
    outcome = world.play(lambda order: None if order.target else outage(order), lambda order: (0.1, 20)[order.target])
    assert (outcome, world.store.totals.head.decided) == ("completed", calm.store.totals.head.decided)


@pytest.mark.parametrize("failure", [UNAVAILABLE, Failure("transient", "HTTP 500")])
def test_failing_in_one_outage_does_not_make_a_case_the_cause_of_the_next(failure):
    world = World(8, target())
    assert world.play(during(world, failure, (15, 40), (55, 100)), 10.0) == "completed"


def test_bad_questions_are_given_up_on_a_server_that_fails_every_other_witness():
    def endpoint(order):
        failing = next(witnesses) if order.witness else order.case > 4
        return UNAVAILABLE if failing else None

    world, witnesses = World(20, target()), cycle((True, False))
    assert world.play(endpoint) == "partial"
    assert sum(order.witness for _, order in world.asked) < 30
