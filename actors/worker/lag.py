"""How long a request waits on the worker itself: to be written, and for its first token to be read."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Callable

_PROBE_EVERY_S = 0.01
# Less is a timer's own error.
_LEAST_STALL_S = 0.001
_MOST_STALLS = 50_000


class LagMeter:
    """One timer for all requests, which runs only while there are any. While it is overdue, the loop is stalled.

    Stalls are summed by their length. A mean over the probes would miss them, as few probes fire in a long one.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._due: float | None = None
        self._underway = 0
        self._stalled_s = 0.0
        # The end and the length of each.
        self._stalls: list[tuple[float, float]] = []

    def begin(self, before_post: Callable[[], None] | None) -> "Wait":
        self._underway += 1
        if self._due is None:
            self._arm()
        return Wait(self, before_post)

    def end(self, wait: "Wait", first_token_ms: float | None, latency_ms: float | None) -> float:
        """In milliseconds. The token came at some time in the stall that it was read in, so all of that counts."""
        self._underway -= 1
        now, read_s = time.perf_counter(), 0.0
        timed_s = (first_token_ms or latency_ms or 0) / 1000
        read_at = now - (latency_ms or 0) / 1000 + timed_s
        if (place := bisect_left(self._stalls, (read_at,))) == len(self._stalls):
            read_s = self._overdue_s(now)
        elif self._stalls[place][0] - self._stalls[place][1] - _PROBE_EVERY_S <= read_at:
            read_s = self._stalls[place][1]
        return round(min(wait.unwritten_s + read_s, timed_s) * 1000, 2)

    def stalled_s(self) -> float:
        """In all, so far."""
        return self._stalled_s + self._overdue_s(time.perf_counter())

    def _overdue_s(self, now: float) -> float:
        return now - self._due if self._due and now > self._due else 0.0

    def _arm(self) -> None:
        # Timers run before the loop reads its sockets, so the probe waits for the bytes that are there already.
        self._due = time.perf_counter() + _PROBE_EVERY_S
        self._loop.call_later(_PROBE_EVERY_S, self._loop.call_soon, self._probe)

    def _probe(self) -> None:
        now = time.perf_counter()
        if (late_s := self._overdue_s(now)) >= _LEAST_STALL_S:
            self._stalled_s += late_s
            self._stalls.append((now, late_s))
            if len(self._stalls) > _MOST_STALLS:
                del self._stalls[: _MOST_STALLS // 2]
        self._due = None
        if self._underway:
            self._arm()


class Wait:
    """One request's. Making a connection takes several turns of the loop, and each may be a long one."""

    __slots__ = ("_before_post", "_began_s", "_meter", "unwritten_s")

    def __init__(self, meter: LagMeter, before_post: Callable[[], None] | None) -> None:
        self._meter, self._before_post = meter, before_post
        self._began_s: float | None = meter.stalled_s()
        self.unwritten_s = 0.0

    def before_post(self) -> None:
        if self._before_post:
            self._before_post()
        if self._began_s is not None:
            self.unwritten_s, self._began_s = max(0.0, self._meter.stalled_s() - self._began_s), None
