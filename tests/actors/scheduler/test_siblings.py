from collections import Counter
from itertools import groupby
from random import Random

import pytest
from msgspec import structs

from protocol import records
from protocol.answers import Failure
from protocol.beginnings import shared_beginnings
from protocol.messages import Ask
from protocol.plan import Budget, Wording
from tests.actors.scheduler.world import World, document, prompt, target


def documents_asked(world):
    return [order.case % 4 for _, order in world.asked]


def test_one_slot_takes_each_document_in_one_stretch():
    world = World(40, target(), long_prompts=True)
    assert world.play() == "completed"
    assert [number for number, _ in groupby(documents_asked(world))] == [0, 1, 2, 3]
    assert world.verdicts == world.calm_verdicts


def test_siblings_wait_for_the_first_reply_but_not_for_ever():
    world = World(40, target(concurrency=8), long_prompts=True)
    world.settle()
    assert documents_asked(world) == [0, 1, 2, 3]
    world.carry_out(*next(held for held in world.holding(Ask) if held[1].case == 2))
    world.settle()
    assert documents_asked(world)[4:] == [2] * 5

    slow = World(40, target(concurrency=8), long_prompts=True)
    assert slow.play(latency_s=100) == "completed"
    assert 1 < slow.asked[7][0] < 10


def test_a_document_stays_on_one_replica_and_an_idle_one_helps():
    world = World(40, target(replicas=1), long_prompts=True)
    world.play()
    assert len({(order.case % 4, order.replica) for _, order in world.asked}) == 4

    wide = World(200, target(replicas=5), long_prompts=True)
    wide.play()
    assert min(Counter(order.replica for _, order in wide.asked)[replica] for replica in range(6)) > 25


def test_a_dead_replica_keeps_no_group():
    world = World(40, target(replicas=1, concurrency=2), long_prompts=True)
    dead = Failure("unreachable", "connection refused")
    assert world.play(lambda order: dead if order.replica and world.now > 0.25 else None) == "completed"
    assert world.now < 5


@pytest.mark.parametrize("turns", [0, 2])
def test_any_beginning_of_the_log_leads_to_the_same_verdicts(turns):
    random = Random(0)
    world = World(12, target(concurrency=3, replicas=1), long_prompts=True, repetitions=2, turns=lambda _: turns)
    world.play()
    for _ in range(15):
        world.rewind(random.randrange(1, len(world.store.log)))
        assert world.play(lambda _: Failure("transient", "500") if random.random() < 0.1 else None) == "completed"
        assert world.verdicts == world.calm_verdicts


def test_a_budget_keeps_the_order_and_pays_for_one_write_of_each():
    world = World(40, target(concurrency=8), long_prompts=True, budget=Budget(max_total_tokens=10**9))
    world.play()
    assert [order.case for _, order in world.asked] == list(range(40))
    assert not world.store.records(records.Skipped)
    assert all(order.marks for _, order in world.asked[:4] + world.asked[-4:])


def test_a_lone_question_has_no_mark_unless_it_is_repeated_or_shares_a_system_text():
    def marks(one, **plan):
        world = World(4, one, **plan)
        world.play()
        return {len(order.marks) for _, order in world.asked}

    assert marks(target(), long_prompts=True) == {0}
    assert marks(target(), long_prompts=True, repetitions=2) == {1}
    assert marks(structs.replace(target(), wording=Wording(system="Be brief. " * 200))) == {1}


def test_nested_beginnings_are_found_in_a_few_readings_of_each_prompt():
    reads = Counter()

    def prompt_of(number):
        reads[number] += 1
        return prompt("Rules. " * 300, document(number // 2), f"Question {number}")

    found = shared_beginnings(dict.fromkeys(range(201), 1), prompt_of)
    assert [one.mark[:3] for one in found[7]] == [(0, 0, 0), (1, 0, 0)]
    assert found[6] == found[7] != found[8] and found[200] == found[0][:1]
    assert reads.total() < 5 * 201
