"""Starts a target's server before its requests, and stops it after them."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from actors.scheduler.lane import Lane
from protocol.messages import Order, Release, Serve


class ServerQueue:
    """Serves the targets that have servers, in order. In rounds, one that is held back makes way for another."""

    def __init__(self, lanes: Sequence[Lane], at_once: int, *, in_rounds: bool = False) -> None:
        self._waiting = deque(lane for lane in lanes if lane.target.server)
        self._at_once, self._in_rounds = at_once, in_rounds
        self._keeper: str | None = None
        self._up: list[Lane] = []
        self._releasing: set[int] = set()

    @property
    def is_done(self) -> bool:
        return not (self._up or self._releasing)

    def keeper_joined(self, name: str) -> None:
        """Any servers have died with the keeper before."""
        self._keeper = name
        for lane in reversed(self._up):
            lane.served = False
            self._waiting.appendleft(lane)
        self._up, self._releasing = [], set()

    def released(self, target: int) -> None:
        self._releasing.discard(target)
        for lane in self._waiting:
            lane.served = False

    def orders(
        self, is_finished: Callable[[Lane], bool], is_due: Callable[[Lane], bool] | None = None
    ) -> Iterator[tuple[str, Order]]:
        if not self._keeper:
            return
        for lane in [lane for lane in self._up if is_finished(lane)]:
            self._up.remove(lane)
            self._releasing.add(lane.number)
            yield self._keeper, Release(lane.number)
        if self._in_rounds:
            yield from ((self._keeper, order) for order in self._rotate())
            return
        while self._waiting and len(self._up) + len(self._releasing) < self._at_once:
            if is_due and self._waiting[0].asking and not is_due(self._waiting[0]):
                return
            # The graders may yet find that its stored conversations are over.
            if (first := self._waiting[0]).between_turns and first.asking and not first.has_cases:
                return
            if (lane := self._waiting.popleft()).asking:
                self._up.append(lane)
                yield self._keeper, Serve(lane.number)

    def _rotate(self) -> Iterator[Order]:
        """The server that ends a round stays up, and begins the next."""
        due = [lane for lane in self._waiting if not lane.stopped and (lane.backlog or lane.backlog.deferred)]
        for lane in [lane for lane in self._up if lane.served and lane.is_held_back]:
            if len(self._up) + len(due) > self._at_once:
                lane.served = False
                self._up.remove(lane)
                self._waiting.append(lane)
                self._releasing.add(lane.number)
                yield Release(lane.number)
        for lane in due:
            if len(self._up) + len(self._releasing) < self._at_once and lane.number not in self._releasing:
                self._waiting.remove(lane)
                self._up.append(lane)
                yield Serve(lane.number)
