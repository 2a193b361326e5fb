"""The cases that one target has still to answer, in the order in which to ask them."""

import heapq
from bisect import insort
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from actors.scheduler.crew import ALONE_AFTER_DEATHS
from protocol.answers import Failure, Turn


@dataclass(slots=True)
class Job:
    """What is remembered of a case while one reply is asked for. Losing it in a crash costs time and nothing else."""

    case: int
    # The case has its answer, and is asked only to see whether the endpoint is up.
    witness: bool = False
    # The turns so far. None for a question that takes one reply, and until they are read from the log.
    history: tuple[Turn, ...] | None = None
    # The question's, once it has been asked.
    grader: str = ""
    # Of the latest request.
    asked_at: float = 0.0
    replica: int = 0
    # Its replica was chosen for its cache.
    placed: bool = False
    streamed: bool = False
    had_temperature: bool = True
    prompt_tokens: int = 0
    likely_tokens: int = 0
    # Failures that were charged to the case in this pass, and the time spent waiting after them.
    charges: int = 0
    waited_s: float = 0.0
    throttles: int = 0
    deaths: int = 0
    first_failed_at: float | None = None
    # How often that time was forgotten, because an outage came after it.
    pardons: int = 0
    failure: Failure | None = None
    # The failure because of which the next request is not streamed.
    stream_failure: Failure | None = None

    @property
    def alone(self) -> bool:
        return self.deaths >= ALONE_AFTER_DEATHS


class Arrangement(Protocol):
    """Untried cases in an order of its own. It is true while it has any."""

    def take(self, rooms: Sequence[int], now: float) -> Job | None: ...
    def take_probe(self, *, from_back: bool) -> Job: ...


class Backlog:
    def __init__(self, fresh: range, reopened: Iterable[int]) -> None:
        self._fresh = fresh
        # Fresh cases that may not be asked yet.
        self.withheld = range(0)
        self._reopened = deque(reopened)
        # Likewise, reopened ones, with the last first.
        self.later: list[int] = []
        self._admitted: int | None = None
        self._ready: deque[Job] = deque()
        self._waiting: list[tuple[float, int, Job]] = []
        # Asked once nothing else is left, so that they cannot hold up the rest.
        self._last: deque[Job] = deque()
        self._probes = 0
        self._arranged: Arrangement | None = None
        # Out of tries for this pass.
        self.deferred: list[Job] = []

    def __bool__(self) -> bool:
        """Whether this pass has more to ask, now or after a wait."""
        return bool(self._ready or self.has_untried or self._last or self._waiting)

    @property
    def has_untried(self) -> bool:
        return bool(self._reopened or self._fresh or self._arranged)

    @property
    def wake_at(self) -> float | None:
        return self._waiting[0][0] if self._waiting else None

    def arrange(self, arranged: Arrangement, but: Iterable[int]) -> None:
        """It takes the place of all untried cases but these, which go first."""
        self._arranged, self._fresh, self._reopened = arranged, range(0), deque(but)

    def take(self, now: float, *, probe: bool = False, rooms: Sequence[int] = (0,)) -> Job | None:
        """A probe is a case that has not failed yet, if there is one.

        Probes come from the two ends in turn: neighbours tend to be alike, and a stretch of questions that the
        server chokes on must not pass for an outage.
        """
        while self._waiting and self._waiting[0][0] <= now:
            self._ready.append(heapq.heappop(self._waiting)[2])
        untried = self.has_untried
        if self._ready and not (probe and untried):
            return self._ready.popleft()
        if not untried:
            return self._last.popleft() if self._last else None
        self._probes += probe
        from_back = probe and self._probes % 2 == 1 and not self.withheld
        if self._arranged and not self._reopened:
            return self._arranged.take_probe(from_back=from_back) if probe else self._arranged.take(rooms, now)
        if self._fresh and (from_back or not self._reopened):
            case = self._fresh[-1 if from_back else 0]
            self._fresh = self._fresh[:-1] if from_back else self._fresh[1:]
            return Job(case)
        return Job(self._reopened.pop() if from_back else self._reopened.popleft())

    def admit_before(self, horizon: int) -> None:
        """Withholds the untried cases from `horizon` on, and lets go of those before it."""
        step = self._fresh.step
        fresh = range(self._fresh.start, self.withheld.stop if self.withheld else self._fresh.stop, step)
        allowed = len(range(fresh.start, min(horizon, fresh.stop), step))
        self._fresh, self.withheld = fresh[:allowed], fresh[allowed:]
        if self._admitted is None or horizon < self._admitted:
            self.later = sorted([*self.later, *(case for case in self._reopened if case >= horizon)], reverse=True)
            self._reopened = deque(case for case in self._reopened if case < horizon)
        self._admitted = horizon
        while self.later and self.later[-1] < horizon:
            self._reopened.append(self.later.pop())

    def put_later(self, case: int) -> None:
        """Until `admit_before` lets it through."""
        insort(self.later, case, key=lambda each: -each)

    def end_at(self, horizon: int) -> None:
        """Forgets every case from `horizon` on."""
        self.admit_before(horizon)
        self.withheld, self.later = range(0), []
        self._ready = deque(job for job in self._ready if job.case < horizon)
        self._last = deque(job for job in self._last if job.case < horizon)
        self._waiting = sorted(waiting for waiting in self._waiting if waiting[1] < horizon)
        self.deferred = [job for job in self.deferred if job.case < horizon]

    def take_alone(self) -> Job | None:
        return self._ready.popleft() if self._ready and self._ready[0].alone else None

    def put_first(self, job: Job) -> None:
        self._ready.appendleft(job)

    def put(self, job: Job, *, not_before: float | None = None) -> None:
        if not_before is None:
            self._ready.append(job)
        else:
            heapq.heappush(self._waiting, (not_before, job.case, job))

    def put_last(self, job: Job) -> None:
        self._last.append(job)

    def begin_pass(self) -> None:
        for job in self.deferred:
            job.charges = 0
        self._ready.extend(self.deferred)
        self.deferred = []
