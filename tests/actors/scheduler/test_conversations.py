"""The scheduler between the turns of a conversation. `test_simulation` adds the faults."""

from itertools import groupby

from actors.store.totals import stored_response
from protocol import records
from protocol.answers import Failure, Response
from protocol.messages import Ask
from protocol.plan import Budget, Server
from tests.actors.scheduler.world import World, target


def three(question):
    return 3


def turn_of(order):
    return len(order.history)


def asked(world):
    return [(order.case, turn_of(order)) for _, order in world.asked if not order.witness]


def test_a_single_slot_finishes_one_conversation_before_the_next():
    world = World(3, target(concurrency=1), turns=three)
    assert world.play() == "completed"
    assert asked(world) == [(case, turn) for case in range(3) for turn in range(3)]
    totals = world.store.totals.targets[0]
    assert (totals.answers, totals.answered_cases, totals.conversations[0].turns) == (9, 3, 9)


def test_a_conversation_stays_with_its_replica():
    world = World(12, target(concurrency=2, replicas=2), turns=three)
    world.play(latency_s=lambda order: 0.1 * (1 + (order.case + turn_of(order)) % 3))
    places = {(order.case, order.replica) for _, order in world.asked}
    assert (len(places), len({replica for _, replica in places})) == (12, 3)


def test_each_turn_has_tries_of_its_own():
    world = World(1, target(retries=1), turns=three)
    world.play(lambda order: Failure("transient", "HTTP 500") if asked(world).count((0, turn_of(order))) == 1 else None)
    assert [(turn, len(list(tries))) for (_, turn), tries in groupby(asked(world))] == [(0, 2), (1, 2), (2, 2)]
    assert len(world.store.records(records.RetryScheduled)) == 3


def test_a_budget_stops_a_conversation_and_resume_goes_on_from_its_turn():
    reply = Response("x", finish_reason="stop", prompt_tokens=6, completion_tokens=4)
    world = World(2, target(concurrency=1), turns=three, budget=Budget(max_total_tokens=20))
    world.play(lambda order: reply)
    assert asked(world) == [(0, 0), (0, 1)]
    world.resume(budget=Budget())
    assert world.play(lambda order: reply) == "completed"
    assert asked(world)[2:] == [(0, 2), (1, 0), (1, 1), (1, 2)]


def test_a_server_that_chokes_on_every_later_turn_is_not_taken_for_down():
    world = World(8, target(), turns=three)
    assert world.play(lambda order: Failure("transient", "HTTP 500") if order.history else None) == "partial"
    assert set(world.verdicts.values()) == {"unresolved"}
    assert not world.store.records(records.Paused | records.Stopped)


def test_a_server_that_we_started_stays_up_between_turns():
    world = World(1, target(server=Server(("serve",), ".")), turns=three)
    assert world.play() == "completed"
    assert len(world.store.records(records.Serving)) == 1


def test_the_reasoning_of_every_turn_is_counted():
    reply = Response("x", finish_reason="stop", completion_tokens=9, reasoning_tokens=4, token_split_source="estimated")
    world = World(2, target(), turns=three)
    world.play(lambda order: reply)
    index = world.store.cases[1]
    assert [stored_response(world.store, one).reasoning_tokens for one in (*index.turns, index)] == [7, 7, 7]
    assert (world.store.totals.targets[0].reasoning_tokens, world.store.totals.targets[0].estimated) == (42, 0)


def test_a_last_reply_that_was_cut_while_thinking_fails_at_its_turn():
    thought, cut = Response("x", finish_reason="stop", opened_by_template=True), Response("x", truncated=True)
    world = World(1, target(), turns=three, passes=lambda case: True)
    world.play(lambda order: cut if turn_of(order) == 2 else thought)
    (verdict,) = world.store.records(records.Graded)
    assert (verdict.score.passed, verdict.score.wrong_turn) == (False, 3)


def test_until_decided_keeps_its_slots_busy_and_stops_where_plain_questions_do():
    plan = {"order_seed": 0, "passes": lambda case: case % 2 == 1}
    plain, talking = (
        World(60, target("a", concurrency=3), target("b", concurrency=3), turns=turns, **plan)
        for turns in (lambda question: 0, three)
    )
    while not any(order.history for _, order in talking.holding(Ask)):
        for held in talking.holding(Ask):
            talking.carry_out(*held)
        talking.settle()
    assert [turn_of(order) for _, order in talking.holding(Ask)] == [1] * 6
    assert plain.play() == talking.play() == "completed"
    assert talking.store.totals.head.decided == plain.store.totals.head.decided
    assert talking.tallies == plain.tallies


def test_a_model_that_changes_within_a_conversation_is_noted():
    world = World(1, target(), turns=three)
    world.play(lambda order: Response("x", finish_reason="stop", served_model="ab"[turn_of(order) == 1]))
    assert world.store.totals.targets[0].served_models == {"a": 2, "b": 1}
    assert [note.topic for note in world.store.records(records.Noted)] == ["model_changed"]


def test_a_cancel_keeps_the_turn_that_lands_and_asks_no_other():
    world = World(1, target(), turns=three)
    world.scheduler.cancel()
    assert (world.play(), asked(world)) == ("cancelled", [(0, 0)])
    world.resume()
    assert (world.play(), asked(world)) == ("completed", [(0, 0), (0, 1), (0, 2)])
