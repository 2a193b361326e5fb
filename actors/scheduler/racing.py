"""Keeps asking and grading within what a race has reached."""

import sys
from collections.abc import Callable, Sequence

from actors.early_stopping.stopper import Stopper
from actors.scheduler.grading import GradingQueue
from actors.scheduler.lane import Lane
from actors.scheduler.reopening import Source
from protocol.records import Record


def follow_race(
    stopper: Stopper,
    lanes: Sequence[Lane],
    grading: GradingQueue,
    source: Source,
    log: Callable[[Record], None],
    *,
    offline: bool,
) -> None:
    def is_lost(case: int) -> bool:
        """Whether no answer will come before `resume`, while stored ones wait behind it to be graded."""
        lane = lanes[case % len(lanes)]
        if not lane.stopped or lane.asking or not any(map(stopper.counts, grading.withheld)) or grading.has(case):
            return False
        return case not in lane.cut_replies.held

    for lane in lanes:
        lane.end_pass()
    grading.withhold(lambda case: case in lanes[case % len(lanes)].between_turns)
    while (leaving := stopper.weigh(is_lost)) is not None:
        for record in stopper.conclusions(leaving, source.question):
            log(record)
        grading.withheld = {case: order for case, order in grading.withheld.items() if stopper.counts(case)}
    racing = [lane for lane in lanes if lane.number not in stopper.ends]
    stuck = any(lane.stopped and not lane.asking for lane in racing) and not offline
    stopper.look_ahead(grading.has)
    for lane in lanes:
        horizon = stopper.asking_horizon(lane.number)
        if lane.number in stopper.ends:
            lane.backlog.end_at(horizon)
            continue
        # A verdict that is held waits for a reply that was not cut, however far on that is.
        lane.backlog.admit_before(sys.maxsize if lane.cut_replies.held else horizon)
        if stuck and lane.asking:
            lane.recovery.stop("rival", "another target stopped", "Another target stopped, so this one waits too.")
    grading.release(stopper.next_cases)
