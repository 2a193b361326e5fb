"""Has the server's tokenizer count the reasoning of stored answers.

A tokenizer is asked only after the last timed request to its host, which it can then neither delay nor distort.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from actors.scheduler.crew import Crew
from actors.scheduler.lane import Lane
from protocol.addresses import origin
from protocol.answers import Response
from protocol.messages import Count, Order
from protocol.records import Counted

_COUNTS_AT_ONCE = 4

# Each with its case and turn.
Estimates = Iterator[tuple[int, int, Response]]


class ReasoningCounter:
    def __init__(self, lanes: Sequence[Lane], estimated: Callable[[int], Estimates], workers: Crew) -> None:
        self._estimated, self._workers = estimated, workers
        origins = [set(map(origin, lane.target.urls)) for lane in lanes]
        # Each lane that has yet to be counted, with the lanes that must end first.
        self._waiting = {
            lane: [
                other
                for other in lanes
                if other is lane or (origins[lane.number] & origins[other.number] and not lane.target.server)
            ]
            for lane in lanes
        }
        self._estimates: dict[Lane, Estimates] = {}
        self._due: deque[Count] = deque()
        self.held: dict[int, Count] = {}

    def is_done(self, lane: Lane) -> bool:
        if lane in self._waiting or lane in self._estimates:
            return False
        return all(order.target != lane.number for order in (*self._due, *self.held.values()))

    def orders(self) -> Iterator[tuple[str, Order]]:
        for lane in [lane for lane, first in self._waiting.items() if not any(other.asking for other in first)]:
            del self._waiting[lane]
            if lane.served and not lane.stopped:
                self._estimates[lane] = self._estimated(lane.number)
        while len(self.held) < _COUNTS_AT_ONCE and (self._due or self._estimates):
            if not self._due:
                lane, estimates = next(iter(self._estimates.items()))
                if estimate := next(estimates, None):
                    well = [number for number, one in enumerate(lane.endpoints) if not (one.down or one.retired)]
                    case, turn, response = estimate
                    self._due.append(Count(case, lane.number, response, well[0] if well else 0, turn))
                else:
                    del self._estimates[lane]
            elif self._due[0].case not in self.held and (worker := self._workers.free_member()):
                order = self._due.popleft()
                self.held[order.case] = order
                self._workers.hand(worker, order.case)
                yield worker, order
            else:
                return

    def awaits(self, report: Counted) -> bool:
        return report.case in self.held and self.held[report.case].turn == report.turn

    def orphaned(self, case: int) -> None:
        self._due.append(self.held.pop(case))

    def no_tokenizer(self, lane: Lane) -> None:
        self._estimates.pop(lane, None)
