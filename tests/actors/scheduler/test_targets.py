"""Several targets, replicas, rates, budgets and servers, in simulated time."""

from collections import Counter
from itertools import pairwise

import pytest

from protocol import records
from protocol.answers import Failure, Response
from protocol.messages import Ask, Release, Serve
from protocol.plan import Budget, Server
from tests.actors.scheduler.world import World, target

REFUSED = Failure("unreachable", "connection refused")
SERVER = Server(("serve",), ".")


def throttled(wait_s):
    return Failure("throttled", "HTTP 429", retry_after_s=wait_s)


def slots(world, count, latency_s, wait_s):
    serving = []

    def endpoint(_):
        serving[:] = [until for until in serving if until > world.now + 1e-3]
        if len(serving) == count:
            return throttled(wait_s)
        serving.append(world.now + latency_s)
        return None

    return endpoint


def last_asked(world, number):
    return max(at for at, order in world.asked if order.target == number)


def test_auto_finds_the_capacity_untold():
    world = World(3000, target(concurrency=256, auto=True))
    assert len(world.holding(Ask)) == 4
    assert world.play(slots(world, 32, 0.2, 1), 0.2) == "completed"
    assert 3000 * 0.2 / 32 / world.now > 0.75


def test_auto_stops_growing_at_a_server_that_queues():
    world = World(400, target(concurrency=256, auto=True))
    world.play(lambda _: Response("x", time_to_first_token_ms=250.0 * len(world.holding(Ask))))
    assert world.store.records(records.Throttled)[-1].concurrency < 32


def test_a_dead_and_a_throttled_target_hold_up_no_other():
    alone = World(100, target(concurrency=4))
    alone.play()
    world = World(100, *(target(name, concurrency=4) for name in "abc"))
    world.play(lambda order: [None, REFUSED, throttled(5) if world.now < 20 else None][order.target])
    assert last_asked(world, 0) == pytest.approx(last_asked(alone, 0), abs=0.01)
    assert [totals.answers for totals in world.store.totals.targets] == [100, 0, 100]


def test_targets_on_one_host_share_its_slots_and_its_pauses():
    world = World(20, target("a", "host", concurrency=4), target("b", "host", concurrency=4))
    assert Counter(order.target for _, order in world.holding(Ask)) == {0: 2, 1: 2}
    world.carry_out(*world.holding(Ask)[0], throttled(30))
    assert world.play() == "completed"
    assert world.asked[4][0] >= 30


def test_one_slot_serves_one_model_after_the_other():
    world = World(3, target("a", "host"), target("b", "host"))
    world.play()
    assert [order.target for _, order in world.asked] == [0, 0, 0, 1, 1, 1]


def test_a_model_with_a_limit_of_its_own_stops_pausing_its_neighbour():
    world = World(200, target("a", "host", concurrency=4), target("b", "host", concurrency=4))
    assert world.play(lambda order: throttled(10) if order.target == 0 else None) == "partial"
    assert last_asked(world, 1) < 100


def test_replicas_share_work_by_speed():
    world = World(400, target(replicas=1, concurrency=2))
    world.play(latency_s=lambda order: [0.1, 0.3][order.replica])
    assert Counter(order.replica for _, order in world.asked)[0] == pytest.approx(300, abs=4)


@pytest.mark.parametrize("failure", [REFUSED, Failure("transient", "HTTP 500")])
@pytest.mark.parametrize("dies_at", [0, 1])
def test_a_replica_that_dies_is_drained_probed_and_taken_back(failure, dies_at):
    world = World(600, target(replicas=1, concurrency=2, retries=0, patience_s=5))
    assert (
        world.play(lambda order: failure if order.replica == 0 and dies_at <= world.now < 10 else None) == "completed"
    )
    asked = [at for at, order in world.asked if order.replica == 0]
    assert sum(dies_at < at < 10 for at in asked) < 12
    assert sum(at > 10 for at in asked) > 20
    assert [note.topic for note in world.store.totals.targets[0].notes] == ["replica_down", "replica_back"]


def test_a_replica_without_the_model_is_dropped_and_the_target_goes_on():
    world = World(20, target(replicas=1))
    assert world.play(lambda order: Failure("fatal", "HTTP 404") if order.replica else None) == "completed"
    assert sum(order.replica for _, order in world.asked) == 1


def test_a_change_of_served_model_is_noted_once():
    world = World(10, target())
    world.play(lambda order: Response("x", served_model="old" if order.case < 4 else "new"))
    totals = world.store.totals.targets[0]
    assert (totals.served_models, [note.topic for note in totals.notes]) == ({"old": 4, "new": 6}, ["model_changed"])


def test_requests_and_tokens_a_minute_are_kept():
    world = World(10, target(concurrency=8, requests_per_minute=30))
    world.play()
    assert all(later - earlier >= 2 for (earlier, _), (later, _) in pairwise(world.asked))
    world = World(50, target(concurrency=8, tokens_per_minute=6000))
    world.play(lambda _: Response("x", prompt_tokens=100, completion_tokens=200))
    assert 0.9 < world.now / (50 * 300 / 100) < 1.1


@pytest.mark.parametrize(("given", "outcome"), [(False, "completed"), (True, "aborted")])
def test_only_our_default_temperature_is_dropped(given, outcome):
    world = World(6, target(concurrency=2, given=given))
    refusal = Failure("fatal", "HTTP 400", refuses_temperature=True)
    assert world.play(lambda order: None if order.omit_temperature else refusal) == outcome
    assert len(world.store.totals.targets[0].notes) == (not given)


@pytest.mark.parametrize("budget", [Budget(max_cost=0.1), Budget(max_total_tokens=1000)])
def test_a_budget_is_not_overshot_by_concurrency_and_spans_resumes(budget):
    world = World(100, target(concurrency=64), budget=budget)

    def priced(_):
        return Response("x", prompt_tokens=60, completion_tokens=40, cost_usd=0.01)

    assert (world.play(priced), len(world.asked)) == ("partial", 10)
    world.resume()
    assert (world.play(priced), len(world.asked)) == ("partial", 10)
    world.resume(budget=Budget(max_cost=1))
    assert world.play(priced) == "completed"


def test_a_cost_budget_stops_a_target_whose_cost_is_unknown():
    world = World(100, target(concurrency=64), budget=Budget(max_cost=1))
    world.play()
    assert (len(world.asked), world.store.totals.targets[0].stopped.cause) == (1, "cost unknown")


@pytest.mark.parametrize("mishap", ["failure", "worker", "scheduler"])
def test_a_costly_case_is_asked_again_only_by_resume(mishap):
    world = World(3, target(rerun=False))
    assert not world.holding(Ask)
    world.settle()
    name, order = world.holding(Ask)[0]
    if mishap == "failure":
        world.carry_out(name, order, Failure("transient", "HTTP 500"))
    elif mishap == "worker":
        world.kill(name)
    else:
        world.restart()
    assert (world.play(), [order.case for _, order in world.asked]) == ("partial", [0, 1, 2])
    world.resume()
    assert (world.play(), len(world.asked)) == ("completed", 4)


def test_costly_cases_are_not_all_spent_on_an_outage():
    world = World(50, target(rerun=False))
    world.play(lambda _: Failure("transient", "HTTP 500"))
    assert len(world.asked) == 3


def test_the_wait_that_stops_a_costly_target_is_obeyed_by_resume():
    world = World(4, target(rerun=False))
    world.play(lambda order: throttled(30) if order.case == 2 else Failure("transient", "HTTP 500"))
    world.resume()
    assert world.play() == "completed"
    assert world.asked[3][0] >= 30


def test_a_rate_is_kept_across_a_restart():
    world = World(2, target(requests_per_minute=1))
    world.settle()
    world.restart()
    assert world.play() == "completed"
    assert world.asked[1][0] >= 60


def test_servers_take_turns_and_one_that_fails_does_not_stop_the_sweep():
    world = World(2, *(target(name, server=SERVER) for name in "abc"))
    turns = []
    while ready := world.holding(Serve | Release) or world.holding(object):
        name, order = ready[0]
        if isinstance(order, Serve | Release | Ask):
            turns.append((type(order).__name__, order.target))
        world.carry_out(name, order, records.Stopped(1, "server", "exited", "") if order == Serve(1) else None)
    assert turns == [(kind, n) for n in range(3) for kind in ["Serve", *["Ask"] * 2 * (n != 1), "Release"]]
    assert world.store.totals.head.finished.outcome == "partial"
