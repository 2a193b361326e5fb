"""The table of failures, a row at a time, in simulated time."""

from itertools import pairwise

import pytest

from protocol import records
from protocol.answers import Failure, Response
from protocol.messages import Append, Ask, Count, Grade
from tests.actors.scheduler.world import World, target

BROKEN = Failure("transient", "HTTP 500")
UNAVAILABLE = Failure("unavailable", "HTTP 503")
REFUSED = Failure("unreachable", "connection refused", advice="Start the server.")


def throttled(wait_s=None):
    return Failure("throttled", "HTTP 429", retry_after_s=wait_s)


def unresolved(world):
    return {case for case, verdict in world.verdicts.items() if verdict == "unresolved"}


def test_a_slot_is_freed_and_grading_begins_only_once_the_answer_is_committed():
    world = World(3, target())
    world.settle()
    world.carry_out(*world.holding(Ask)[0])
    assert not world.holding(Ask | Grade)
    world.carry_out(*world.holding(Append)[0])
    assert [order.case for _, order in world.holding(Ask | Grade)] == [1, 0]


def test_the_cooldown_separates_requests_and_does_not_follow_the_last():
    world = World(3, target(delay_s=2.5))
    assert world.play() == "completed"
    assert [round(at, 1) for at, _ in world.asked] == [0, 2.6, 5.2]
    assert world.now < 5.4


def test_retries_back_off_with_jitter():
    world = World(1, target(retries=3))
    assert world.play(lambda _: BROKEN) == "partial"
    waits = [later - earlier for earlier, later in pairwise(world.times_asked(0))]
    assert all(0.75 <= wait / base <= 1.26 for wait, base in zip(waits, [1, 2, 4], strict=True))


def test_further_passes_go_on_while_one_resolves_something():
    world = World(4, target(retries=0))
    needs = {1: 2, 3: 99}
    world.play(lambda order: BROKEN if len(world.times_asked(order.case)) < needs.get(order.case, 0) else None)
    assert unresolved(world) == {3}
    assert len(world.times_asked(3)) == 3


@pytest.mark.parametrize("failure", [UNAVAILABLE, BROKEN, REFUSED, throttled(), throttled(3)])
@pytest.mark.parametrize("concurrency", [1, 16])
def test_an_outage_costs_no_tries(failure, concurrency):
    world = World(200, target(retries=0, concurrency=concurrency))
    assert world.play(lambda _: failure if 0.5 < world.now < 300 else None) == "completed"
    assert world.verdicts == world.calm_verdicts
    assert len(world.asked) < 200 + 100


@pytest.mark.parametrize("concurrency", [1, 30])
def test_a_stretch_of_questions_that_break_the_server_is_no_outage(concurrency):
    world = World(30, target(concurrency=concurrency))
    assert world.play(lambda order: BROKEN if 5 <= order.case < 15 else None) == "partial"
    assert unresolved(world) == set(range(5, 15))
    assert world.now < 60


@pytest.mark.parametrize("failure", [UNAVAILABLE, throttled(), throttled(7)])
def test_patience_ends_a_wait_and_resume_finishes(failure):
    world = World(20, target(patience_s=60))
    assert world.play(lambda _: failure if world.now > 0.5 else None) == "partial"
    assert 50 < world.now < 62
    assert world.store.totals.targets[0].stopped.code == "patience"
    world.resume()
    assert world.play() == "completed"


def test_a_wait_past_patience_is_refused_at_once_and_still_obeyed_by_resume():
    world = World(5, target(patience_s=60))
    assert world.play(lambda _: throttled(100)) == "aborted"
    assert world.now < 1
    world.now += 70
    world.resume()
    assert world.play() == "completed"
    assert world.asked[1][0] >= 100


def test_a_throttle_is_obeyed_across_a_restart_whatever_pause_came_after_it():
    world = World(4, target(concurrency=4))
    for number, held in enumerate(world.holding(Ask)):
        world.carry_out(*held, UNAVAILABLE if number else throttled(60))
    world.settle()
    world.restart()
    assert world.play() == "completed"
    assert world.asked[4][0] >= 60


@pytest.mark.parametrize(
    "failure", [REFUSED, Failure("fatal", "HTTP 401", advice="Set the key."), Failure("not_found", "HTTP 404")]
)
def test_a_hopeless_target_stops_at_once_and_the_others_go_on(failure):
    world = World(10, target("dead", concurrency=4), target("well"))
    assert world.play(lambda order: failure if order.target == 0 else None) == "partial"
    assert sum(order.target == 0 for _, order in world.asked) == 4
    assert [totals.answers for totals in world.store.totals.targets] == [0, 10]


def test_an_address_that_only_ever_gives_web_pages_is_not_waited_for():
    world = World(10, target())
    assert world.play(lambda _: Failure("foreign", "an HTML page")) == "aborted"
    assert world.now < 1


def test_a_rejected_request_is_not_retried():
    world = World(5, target())
    world.play(lambda order: Failure("rejected", "context overflow") if order.case == 2 else None)
    assert unresolved(world) == {2}
    assert len(world.asked) == 5


def test_a_refusal_to_stream_is_remembered_once_the_fallback_works():
    world = World(3, target())
    world.play(lambda order: Failure("rejected", "HTTP 400", stream_fault="suspected") if order.stream else None)
    assert [order.stream for _, order in world.asked] == [True, False, False, False]
    assert world.store.response(0).stream_fallback_reason == "HTTP 400"


@pytest.mark.parametrize("fault", ["interrupted", "rejected"])
def test_one_bad_stream_does_not_end_streaming(fault):
    world = World(2, target())
    failure = Failure("rejected", "HTTP 400", stream_fault=fault)
    world.play(lambda order: failure if order.case == 0 and (order.stream or fault == "rejected") else None)
    assert [(order.case, order.stream) for _, order in world.asked] == [(0, True), (0, False), (1, True)]


def test_the_window_finds_a_limit_on_slots_and_wastes_little():
    world = World(2000, target(concurrency=16))
    serving = []

    def four_slots(_):
        serving[:] = [until for until in serving if until > world.now + 1e-4]
        if len(serving) == 4:
            return throttled(2)
        serving.append(world.now + 0.1)
        return None

    assert world.play(four_slots) == "completed"
    assert world.now < 1.2 * 2000 * 0.1 / 4


def test_the_window_recovers_when_a_limit_is_lifted():
    world = World(3000, target(concurrency=16))
    world.play(lambda _: throttled(1) if world.now < 5 else None)
    assert world.store.records(records.Throttled)[-1].concurrency == 16


def test_a_case_that_is_always_throttled_does_not_hold_up_the_rest():
    world = World(100, target(patience_s=100))
    assert world.play(lambda order: throttled(5) if order.case == 3 else None) == "partial"
    assert world.store.totals.targets[0].answers == 99


@pytest.mark.parametrize("kind", [Ask, Grade])
def test_a_case_that_kills_its_process_is_cornered_and_spares_the_others(kind):
    world = World(12, target(concurrency=12))
    for _ in range(500):
        if deadly := [name for name, order in world.holding(kind) if order.case == 5]:
            world.kill(deadly[0])
        elif ready := world.holding(Append) or world.holding(Ask) or world.holding(Grade):
            world.carry_out(*ready[0])
    assert world.verdicts == {**world.calm_verdicts, 5: "unresolved"}
    asked = len(world.asked)
    world.resume()
    assert world.play() == "completed"
    assert len(world.asked) - asked == (kind is Ask)


def test_asking_pauses_while_graders_are_behind():
    world = World(2000, target(concurrency=8))
    while ready := world.holding(Append | Ask):
        world.carry_out(*ready[0])
    assert len(world.asked) < 1200
    assert world.play() == "completed"


def test_tokens_are_counted_only_after_the_last_timed_request():
    world = World(6, target(concurrency=2))
    reply = Response("x", completion_tokens=10, reasoning_tokens=5, token_split_source="estimated")
    while ready := world.holding(Append | Grade | Ask):
        assert not (world.holding(Count) and world.holding(Ask))
        world.carry_out(*ready[0], reply)
    assert world.play() == "completed"
    assert (world.store.response(3).output_tokens, world.store.totals.targets[0].reasoning_tokens) == (3, 42)


def test_cancel_keeps_what_is_about_to_land_and_abandons_the_rest():
    world = World(10, target(concurrency=2))
    world.scheduler.cancel()
    world.carry_out(*world.holding(Ask)[0])
    world.settle()
    world.wait(1.1)
    world.settle()
    assert world.store.totals.head.finished.outcome == "cancelled"
    assert sorted(world.verdicts.values()) == ["fail", "open"]


def test_the_default_cooldown_is_a_share_of_the_last_answers_time():
    world = World(3, target(delay_s=2.5, delay_share=0.1))
    assert world.play() == "completed"
    assert [round(at, 2) for at, _ in world.asked] == [0, 0.11, 0.22]
