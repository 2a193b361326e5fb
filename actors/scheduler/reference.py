"""In a fidelity run the other targets follow the first one's replies, so they wait for it."""

from collections.abc import Sequence

from actors.scheduler.grading import GradingQueue
from actors.scheduler.lane import Lane
from protocol.records import Continued


class ReferenceFirst:
    def __init__(self, lanes: Sequence[Lane], grading: GradingQueue) -> None:
        self._lanes, self._grading = lanes, grading
        self._busy = True

    def follow(self) -> None:
        reference, *others = self._lanes
        reference.end_pass()
        self._busy = reference.asking
        if self._busy:
            self._grading.withhold(lambda case: case % len(self._lanes) == 0)
            return
        self._grading.release(list(self._grading.withheld))
        for lane in others if reference.has_more else ():
            if lane.asking and not lane.stopped:
                lane.recovery.stop("rival", "the reference stopped", "The reference stopped, so this target waits too.")

    def holds_back(self, lane: Lane) -> bool:
        return self._busy and lane.number > 0

    def is_second_pass(self, continued: Continued) -> bool:
        """It waits until the first is over, so that it meets the server's cache and batches as another target would."""
        return continued.turn == 0 and continued.case % len(self._lanes) == 0
