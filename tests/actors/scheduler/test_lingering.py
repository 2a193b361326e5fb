from protocol import records
from protocol.messages import Append, Ask, Grade
from tests.actors.scheduler.world import World, target


def test_only_what_holds_up_no_request_waits_for_more():
    world = World(20, target(concurrency=4), linger_s=1.0)
    assert len(world.holding(Ask)) == 4 and not world.holding(Append)
    for answers in (1, 2, 3):
        world.carry_out(*world.holding(Ask)[0])
        world.carry_out(*world.holding(Append)[0])
        assert len(world.store.records(records.Answered)) == answers
        assert len(world.holding(Ask)) == 4
    assert [order.case for _, order in world.holding(Grade)] == [0]
    world.wait(world.scheduler.wake_at() - world.now + 0.001)
    assert len(world.holding(Grade)) == 3 and world.holding(Append)


def test_the_end_of_a_run_waits_for_nothing():
    world = World(20, target(concurrency=4), linger_s=100.0)
    assert world.play() == "completed"
    assert world.verdicts == world.calm_verdicts and world.now < 1


def test_under_a_rate_each_request_is_logged_at_once():
    assert World(20, target(requests_per_minute=30.0), linger_s=1.0).holding(Append)
