from actors.scheduler.grading import GradingQueue
from protocol.answers import Judgement, Response
from protocol.messages import Grade
from protocol.records import Graded


def test_a_long_queue_is_looked_through_once_however_many_steps_it_takes():
    """As a race's is when it reuses conversations."""
    queue, looks, graded = GradingQueue(lambda case: Grade(case, "", Response()), runs_code=False), [], []
    assert not list(queue.joined("grader-1"))
    queue.waiting.update(dict.fromkeys(range(1000)))
    for newcomer in range(1000, 1020):
        queue.waiting[newcomer] = None
        queue.withhold(lambda case: looks.append(case) or case % 10 > 0)
        for name, order in list(queue.orders()):
            graded.append(queue.take_back(name, Graded(order.case, Judgement(True, 1.0))).case)
    assert looks == list(range(1020))
    assert (graded, list(queue.withheld)) == ([case for case in looks if case % 10], looks[::10])
