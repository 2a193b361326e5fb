"""How far behind a worker's event loop runs. Bytes wait that long to be read, and so to be timed."""

import asyncio
import time

_PROBE_EVERY_S = 0.01


class LagMeter:
    """One timer for all requests, which runs only while there are any. The lag is how late it fires."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._underway = self._probes = 0
        self._total_s = 0.0
        self._latest_s: float | None = None

    def begin(self) -> tuple[int, float]:
        """Returns the mark that `end` needs."""
        self._underway += 1
        if self._timer is None:
            self._arm()
        return self._probes, self._total_s

    def end(self, mark: tuple[int, float]) -> float | None:
        """The mean lag in milliseconds since the mark. A request that fell between two probes gets the latest."""
        self._underway -= 1
        probes = self._probes - mark[0]
        lag_s = (self._total_s - mark[1]) / probes if probes else self._latest_s
        return None if lag_s is None else round(lag_s * 1000, 2)

    def _arm(self) -> None:
        # Bytes take two turns of the loop as well: one to be received, and one to wake the task that reads them.
        due = time.perf_counter() + _PROBE_EVERY_S
        self._timer = self._loop.call_later(_PROBE_EVERY_S, self._loop.call_soon, self._probe, due)

    def _probe(self, due: float) -> None:
        self._latest_s = max(0.0, time.perf_counter() - due)
        self._total_s += self._latest_s
        self._probes += 1
        self._timer = None
        if self._underway:
            self._arm()
