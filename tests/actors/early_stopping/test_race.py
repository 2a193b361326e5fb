"""Many targets, clusters, rounds and margins: error rates, and findings that no fault can move."""

import runpy
from itertools import product
from random import Random
from statistics import median

import pytest

from actors.early_stopping.race import Race
from protocol import records
from protocol.answers import Failure
from protocol.messages import Ask, Release, Serve
from protocol.order import packed_clusters
from protocol.plan import Server
from tests.actors.scheduler.world import World, target
from tests.harness import ROOT

SCRIPT = runpy.run_path(str(ROOT / "scripts/early_stopping.py"))


def simulated(runs, *field, **options):
    random = Random(1)
    return [SCRIPT["simulate"](random, SCRIPT["Field"](*field, **options)) for _ in range(runs)]


@pytest.mark.parametrize("in_rounds", [False, True])
def test_six_targets_take_a_third_of_the_requests(in_rounds):
    outcomes = simulated(25, 6, 0.1, in_rounds=in_rounds)
    assert median(share for _, share in outcomes) <= 1 / 3
    assert all(race.racing == [0] for race, _ in outcomes)


def test_errors_stay_under_one_in_twenty():
    assert sum(bool(race.beaten_by) for race, _ in simulated(21, 6, 0.0)) <= 1
    assert sum(race.equivalent for race, _ in simulated(60, 2, 0.05, 0.2, margin=0.05)) <= 3
    assert sum(race.equivalent for race, _ in simulated(20, 2, 0.0, 0.1, margin=0.05)) >= 18


def raced(rows, margin):
    race = Race(3, margin)
    for row in rows:
        if not race.over:
            race.add(dict(enumerate(row)))
    return race


@pytest.mark.parametrize("margin", [None, 0.4])
def test_what_is_concluded_in_spite_of_missing_verdicts_holds_however_they_go(margin):
    random, concluded = Random(0), 0
    for _ in range(40):
        skills = random.choices((0.1, 0.6, 0.9), k=3)
        rows = [[(float(random.random() < skill),) * 2 for skill in skills] for _ in range(70)]
        missing = [(row, random.randrange(3)) for row in random.sample(range(25), 3)]
        races = []
        for fills in [[(0.0, 1.0)] * 3, *product([(0.0, 0.0), (1.0, 1.0)], repeat=3)]:
            for (row, column), fill in zip(missing, fills, strict=True):
                rows[row][column] = fill
            races.append(raced(rows, margin))
        rough, *calm = races
        concluded += rough.over
        for one in calm:
            assert rough.beaten_by.keys() <= one.beaten_by.keys()
            assert not rough.over or (rough.racing, rough.equivalent) == (one.racing, one.equivalent)
    assert concluded > 5


def field(skills=(0.2, 0.9, 0.6), questions=250, server=None, **plan):
    def passes(case):
        return Random(case).random() < skills[case % len(skills)]

    targets = (target(f"t{number}", concurrency=2, server=server) for number in range(len(skills)))
    return World(questions, *targets, passes=passes, order_seed=0, **plan)


def conclusions(world):
    head = world.store.totals.head
    return head.left, head.decided, world.tallies


def test_a_target_that_left_is_asked_no_more_and_the_run_is_complete():
    world = field()
    assert world.play() == "completed"
    first, second = world.store.totals.head.left
    assert [(one.target, one.worse_than) for one in (first, second)] == [(0, 1), (2, 1)]
    assert first.ending.questions + 20 < second.ending.questions == world.store.totals.head.decided.questions
    assert sum(order.target == 0 for _, order in world.asked) <= first.ending.questions + 9


SERVER = Server(("serve",), ".")
CLUSTERS = packed_clusters(number % 90 if number % 3 else None for number in range(250))
SHAPES = [
    {},
    {"server": SERVER, "skills": (0.2, 0.8, 0.72)},
    {"clusters": CLUSTERS},
    {"skills": (0.2, 0.95, 0.95), "margin": 20},
]


@pytest.mark.parametrize("shape", SHAPES, ids=["plain", "rounds", "clusters", "margin"])
def test_speed_crashes_outages_and_lost_cases_move_nothing(shape):
    calm, rough, random = field(**shape), field(**shape), Random(0)
    assert calm.play() == "completed"
    assert calm.store.totals.head.left
    assert "margin" not in shape or calm.store.totals.head.decided.equivalent
    for _ in range(150):
        rough.settle()
        for held in rough.holding(Ask)[-1:]:
            rough.carry_out(*held, Failure("rejected", "HTTP 400") if held[1].case in (4, 11) else None)
        if random.random() < 0.05:
            rough.restart()
    faults = [None] * 8 + [Failure("transient", "HTTP 500"), Failure("throttled", "HTTP 429")]
    for lost in ({4, 11, 30, 61}, {61}, set()):
        outcome = rough.play(
            lambda order, lost=lost: Failure("rejected", "HTTP 400") if order.case in lost else random.choice(faults),
            lambda _: random.random(),
        )
        rough.check_against(calm)
        rough.resume()
    assert (outcome, conclusions(rough)) == ("completed", conclusions(calm))


def test_the_others_wait_for_a_racer_that_stopped():
    calm, world = field(), field()
    calm.play()
    assert (
        world.play(lambda order: Failure("fatal", "402") if order.target == 2 and order.case > 75 else None)
        == "partial"
    )
    assert len(world.asked) < 110
    world.resume()
    assert (world.play(), conclusions(world)) == ("completed", conclusions(calm))


def test_a_cluster_counts_once():
    world = field((0.0, 1.0), 200, clusters=packed_clusters(number % 20 for number in range(200)))
    assert (world.play(), world.store.totals.head.decided.questions) == ("completed", 90)


def test_servers_that_start_in_turn_go_in_few_rounds():
    world, up, carry_out = field((0.2, 0.7, 0.7), 350, SERVER), set(), World.carry_out

    def watch(name, order, outcome=None):
        if isinstance(order, Serve | Release):
            up.symmetric_difference_update({order.target})
        assert len(up) <= 1 and (not isinstance(order, Ask) or up == {order.target})
        return carry_out(world, name, order, outcome)

    world.carry_out = watch
    assert world.play() == "completed"
    assert [one.target for one in world.store.records(records.Serving)] == [0, 1, 2, 1, 2]
