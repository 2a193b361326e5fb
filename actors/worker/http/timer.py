"""Ends a request that has run out of time, with one timer for the request rather than one for each chunk."""

import asyncio
import math
import time

from actors.connection import Incoming
from actors.worker.http.reader import ReplyReader
from protocol.plan import Pace

# How long a finished reply waits for its usage figures, and a settled one for the end of the body, which lets the
# connection be used again.
USAGE_GRACE_S = 10.0
_CLOSING_GRACE_S = 0.25


class RequestTimer:
    """Expires `timeout` when a limit is passed. The timer is not moved by progress: it looks again when it fires."""

    def __init__(self, pace: Pace, reader: ReplyReader, timeout: asyncio.Timeout, spent_s: float) -> None:
        self.cause = "timed out"
        self._pace = pace
        self._spent_s = spent_s
        self._reader = reader
        self._timeout = timeout
        self._stage = (False, False)
        self._started = time.perf_counter()
        self._progress_at = 0.0
        self._alarm: asyncio.TimerHandle | None = None

    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    def feed(self, incoming: Incoming, data: bytes) -> None:
        """Hands the reader a piece that has just arrived, and notes any progress that is not a token."""
        reader, now = self._reader, time.perf_counter() - self._started
        if data:
            reader.feed(data, now)
        if incoming.complete:
            return
        # Blank space and comments only keep the connection alive.
        plain_json = "json" in incoming.headers.get("content-type", "")
        if plain_json and not reader.settled and data.lstrip()[:1] not in (b"", b":"):
            self._progress_at = now
        if self._stage != (stage := (reader.reply.ending is not None, reader.settled)):
            self._stage, self._progress_at = stage, now
            self.watch()

    def watch(self) -> None:
        """Begin, or look again because the reply is nearer its end."""
        self.stop()
        reply, pace = self._reader.reply, self._pace
        silence = pace.stall_timeout_s
        if self._reader.settled:
            silence = _CLOSING_GRACE_S
        elif reply.ending:
            silence = min(silence, USAGE_GRACE_S)
        stalls_at = max(reply.progress_at, self._progress_at) + silence
        ends_at = (pace.timeout_s or math.inf) - self._spent_s
        loop = asyncio.get_running_loop()
        if (left := min(stalls_at, ends_at) - self.elapsed()) > 0:
            self._alarm = loop.call_later(left, self.watch)
        elif not self._timeout.expired():
            self.cause = (
                f"timed out after {pace.timeout_s:g} s" if ends_at <= stalls_at else f"stalled for {silence:g} s"
            )
            self._timeout.reschedule(loop.time())

    def stop(self) -> None:
        if self._alarm:
            self._alarm.cancel()
