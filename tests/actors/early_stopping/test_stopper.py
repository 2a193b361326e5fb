"""`--until-decided`: the test, and a stopping point that no fault can move."""

from itertools import product
from random import Random

import pytest

from actors.early_stopping.sequential_test import SequentialTest
from protocol.answers import Failure, Response
from protocol.messages import Ask
from protocol.plan import Server
from protocol.records import Decided, Entry, Serving
from tests.actors.scheduler.world import World, target


def test_equal_targets_are_told_apart_at_most_one_time_in_twenty():
    random, alarms = Random(0), 0
    for _ in range(1000):
        evidence = SequentialTest()
        for _ in range(400):
            evidence.add(*[random.choice((-1, 1))] * 2)
        alarms += evidence.decisive
    assert alarms <= 50


def two_targets(repetitions=1, questions=600):
    def passes(case):
        return Random(case).random() < (0.8 if case % 2 else 0.6)

    targets = target("a", concurrency=4), target("b", concurrency=2)
    return World(questions, *targets, passes=passes, order_seed=0, repetitions=repetitions)


@pytest.mark.parametrize("repetitions", [1, 3])
def test_faults_and_speed_do_not_move_the_decision(repetitions):
    calm = two_targets(repetitions)
    assert calm.play() == "completed"
    decided = calm.store.totals.head.decided
    assert len(calm.asked) < (decided.questions + 20) * 2 * repetitions < 600 * repetitions

    rough, random = two_targets(repetitions), Random(0)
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
    world = two_targets(questions=8)
    assert (world.play(), world.store.totals.head.decided, len(world.asked)) == ("completed", None, 16)


def test_one_target_waits_for_the_other_and_a_lost_case_does_not_block_the_test():
    world = two_targets()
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


def test_a_decision_after_resume_leaves_out_the_verdicts_past_it():
    world = World(40, target("a"), target("b"), passes=lambda case: case % 2 == 1 or case > 20, order_seed=0)
    assert world.play(lambda order: Failure("rejected", "HTTP 400") if order.case < 8 else None) == "partial"
    assert not world.store.totals.head.decided
    world.resume()
    assert (world.play(), world.store.totals.head.decided.questions) == ("completed", 9)
    assert sum(tally.passed + tally.failed for tally in world.tallies.values()) == 18


def test_a_stored_decision_that_the_verdicts_do_not_bear_out_is_dropped_on_resume():
    calm, world = two_targets(), two_targets()
    calm.play()
    world.play(lambda order: Failure("fatal", "HTTP 402") if order.case > 20 else None)
    world.store.append(len(world.store.log), [Entry(world.wall, Decided(10, 0.04, ({"all": 10},)))])
    world.resume()
    assert (world.play(), world.store.totals.head.decided) == ("completed", calm.store.totals.head.decided)


def winner(differences):
    evidence = SequentialTest()
    for low, high in differences:
        evidence.add(low, high)
        if evidence.decisive:
            return evidence.may_have_won
    return None


def test_a_winner_in_spite_of_missing_verdicts_wins_however_they_go():
    random, winners = Random(0), 0
    for _ in range(60):
        known = [(step, step) for step in random.choices((-1, 0, 1), (1, 1, 5), k=40)]
        missing = random.sample(range(20), 3)
        if side := winner((-1, 1) if place in missing else step for place, step in enumerate(known)):
            winners += 1
            for steps in product((-1, 0, 1), repeat=3):
                filled = {place: (step, step) for place, step in zip(missing, steps, strict=True)}
                assert winner(filled.get(place, step) for place, step in enumerate(known)) == side
    assert winners > 20
    # These could have ended it for the other side before the rest were asked.
    assert winner([(-1, 0)] * 10 + [(1, 1)] * 500) is None


@pytest.mark.parametrize("seed", range(12))
def test_lost_cases_change_no_finding_even_if_they_are_one_targets_wrong_answers(seed):
    random, gap = Random(seed), (0, 0.4, -0.4)[seed % 3]
    right = [random.random() < 0.5 + gap * (case % 2) for case in range(400)]
    plan = {"passes": right.__getitem__, "order_seed": 0, "repetitions": 1 + seed % 2}
    calm, rough = (World(100, target("a", concurrency=2), target("b"), **plan) for _ in range(2))
    calm.play()
    lost = [case for case in range(0, 400, 2) if not right[case]] if seed < 6 else random.sample(range(60), 6)
    for bad in (set(lost), set(lost[:2]), set()):
        outcome = rough.play(lambda order, bad=bad: Failure("rejected", "HTTP 400") if order.case in bad else None)
        rough.check_against(calm)
        rough.resume()
    assert outcome == "completed"
    assert (rough.store.totals.head.decided, rough.tallies) == (calm.store.totals.head.decided, calm.tallies)


def test_a_question_that_never_fits_costs_a_few_more_and_no_resume_loses_the_finding():
    calm, world = two_targets(), two_targets()
    calm.play()
    decisions = []
    for failure in (Failure("rejected", "context overflow"),) * 2 + (Failure("fatal", "HTTP 401"),):
        assert world.play(lambda order, failure=failure: failure if order.case in (4, 5) else None) == "partial"
        world.check_against(calm)
        decisions.append(world.store.totals.head.decided)
        world.resume()
    assert decisions == [decisions[0]] * 3
    assert (decisions[0].unresolved, decisions[0].questions < 300) == (2, True)


def test_a_cut_reply_is_judged_by_a_whole_one_however_far_ahead_that_is():
    def reply(order):
        cut = order.target == 1 and order.case < 100
        return Response("x", finish_reason="stop", truncated=cut, opened_by_template=not cut)

    world = World(60, target("a"), target("b"), passes=lambda case: True, order_seed=0)
    assert world.play(reply) == "completed"
    assert (world.verdicts[1], world.store.totals.head.decided.questions) == ("fail", 9)


@pytest.mark.parametrize("turns", [0, 2])
@pytest.mark.parametrize("seed", range(3))
def test_stored_answers_move_no_finding_and_nothing_is_asked_far_past_it(seed, turns):
    def world():
        skills, targets = (0.9, 0.3, 0.55), [target(name, concurrency=2) for name in "abc"]
        plan = {"order_seed": seed, "turns": lambda _: turns}
        return World(300, *targets, passes=lambda case: Random(case + seed).random() < skills[case % 3], **plan)

    calm, random = world(), Random(seed)
    calm.play()
    stored = world().reuse({case: 1 for case in range(900) if case % 3 == 1 or random.random() < 0.5})
    for _ in range(20):
        stored.settle()
        for held in stored.holding(Ask)[-1:]:
            stored.carry_out(*held)
    stored.restart()
    if seed:
        assert stored.play(lambda order: None if order.target else Failure("fatal", "HTTP 402")) == "partial"
        stored.check_against(calm)
        stored.resume()
    assert stored.play() == "completed"
    ours, theirs = stored.store.totals.head, calm.store.totals.head
    assert (ours.left, ours.decided, stored.tallies) == (theirs.left, theirs.decided, calm.tallies)
    assert all(order.case // 3 < ours.ending(order.target).questions + 10 for _, order in stored.asked)


def test_stored_answers_that_end_just_at_the_decision_leave_nothing_to_ask():
    calm = two_targets()
    calm.play()
    decided = calm.store.totals.head.decided
    again = two_targets().reuse(dict.fromkeys(range(2 * decided.questions), 1))
    assert (again.play(), again.store.totals.head.decided, again.asked) == ("completed", decided, [])


def test_in_rounds_no_server_starts_for_conversations_that_are_stored_whole():
    targets = [target(name, server=Server(("serve",), ".")) for name in "ab"]
    world = World(20, *targets, passes=lambda case: case % 2 == 1, order_seed=0, turns=lambda _: 1)
    world.reuse(dict.fromkeys(range(0, 40, 2), 1))
    assert world.play() == "completed"
    assert [record.target for record in world.store.records(Serving)] == [1]
