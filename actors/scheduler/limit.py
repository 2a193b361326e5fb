"""How many requests an endpoint is given at once, and when it is given none.

The window starts at the ceiling. A burst of 429s halves it once, or cuts it to the number of requests that the
server did accept where that is lower. It climbs back to that number at once, and tries for more only after a clean
streak, which lengthens each time that the limit turns out to be where it was.
"""

import heapq
import math

# The clean streak lasts this many times the pause that the last 429 cost, so that probing wastes little.
_STREAK_PER_PAUSE = 4
_MOST_STRIKES = 4


class Limit:
    def __init__(self, ceiling: int) -> None:
        self.ceiling = self.window = ceiling
        self.open_at = -math.inf
        # A slot is held from the request until its answer is committed, and then through the cooldown.
        self._held = 0
        self._cooling: list[float] = []
        self._on_wire = 0
        self._cut_at = -math.inf
        self._halved = self._accepted = self._known = ceiling
        self._strikes = 0
        self._creep_at = -math.inf
        self._step, self._clean = 1, 0

    def has_room(self, now: float) -> bool:
        while self._cooling and self._cooling[0] <= now:
            heapq.heappop(self._cooling)
        return now >= self.open_at and self._held + len(self._cooling) < self.window

    def wake_at(self, now: float) -> float | None:
        if now < self.open_at:
            return self.open_at
        return self._cooling[0] if self._cooling else None

    def take(self) -> None:
        self._held += 1
        self._on_wire += 1

    def land(self) -> None:
        self._on_wire -= 1

    def release(self, cool_until: float | None = None) -> None:
        self._held -= 1
        if cool_until is not None:
            heapq.heappush(self._cooling, cool_until)

    def is_news(self, asked_at: float) -> bool:
        """Requests that were sent before the last cut say nothing of the window since."""
        return asked_at > self._cut_at

    def throttled(self, now: float, asked_at: float, wait_s: float) -> None:
        if self.is_news(asked_at):
            self._cut_at = now
            self._halved, self._accepted = max(1, self.window // 2), self._on_wire
            # The step has doubled at most once where the very first try for more was refused.
            self._strikes = min(self._strikes + 1, _MOST_STRIKES) if self._step == 2 else 0
            self._step, self._clean = 1, 0
        else:
            self._accepted -= 1
        # Where none was accepted the limit is on something else, such as requests a minute.
        self._known = self._accepted if self._accepted > 0 else self._halved
        self.window = min(self._halved, self._known)
        self.open_at = max(self.open_at, now + wait_s)
        self._creep_at = self.open_at + wait_s * _STREAK_PER_PAUSE * 2**self._strikes

    def answered(self, now: float, asked_at: float) -> None:
        if self.window >= self.ceiling or not self.is_news(asked_at):
            return
        if self.window < self._known:
            self.window += 1
        elif now >= self._creep_at:
            self._clean += 1
            if self._clean >= self.window:
                self.window = min(self.ceiling, self.window + self._step)
                self._step, self._clean = self._step * 2, 0
