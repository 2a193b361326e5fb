"""How many requests a host is given at once, and when it is given none. Targets with one key and host share this.

The window starts at the ceiling or, on auto, starts small and grows with every answer. A burst of 429s halves it
once, or cuts it to the number of requests that the server did accept where that is lower. It climbs back to that
number at once, and tries for more only after a clean streak, which lengthens each time that the limit turns out to
be where it was.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

from protocol.addresses import origin
from protocol.plan import Pace, Target

_FIRST_AUTO_WINDOW = 4
# The clean streak lasts this many times the pause that the last 429 cost, so that probing wastes little.
_STREAK_PER_PAUSE = 4
_MOST_STRIKES = 4
# A call this quick costs less to repeat after a crash than its commit does to wait for.
_QUICK_CALL_MS = 1.0
_QUICK_STREAK = 200
_MOST_QUEUED = 64


def _spacing_s(rates: Sequence[float | None]) -> float:
    return max((60 / rate for rate in rates if rate), default=0.0)


class Limit:
    def __init__(self, paces: Sequence[Pace]) -> None:
        self.ceiling = max(pace.concurrency for pace in paces)
        self._auto = any(pace.auto for pace in paces)
        self.window = max(
            min(_FIRST_AUTO_WINDOW, pace.concurrency) if pace.auto else pace.concurrency for pace in paces
        )
        self.open_at = self.answered_at = -math.inf
        # Rates are kept by even spacing, which is within the limit however the server slices its minute.
        self._request_s = _spacing_s([pace.requests_per_minute for pace in paces])
        self._token_s = _spacing_s([pace.tokens_per_minute for pace in paces])
        self._next_request_at = self._next_token_at = -math.inf
        # A slot is held from the request until its answer is committed, and then through the cooldown.
        self._held = 0
        self._cooling: list[float] = []
        self._on_wire = 0
        self._cut_at = self._creep_at = -math.inf
        self._halved = self._accepted = self._known = self.ceiling
        self._strikes = 0
        self._step, self._clean = 1, 0
        self._quickest_s = math.inf
        # Slots beyond the window, for questions that wait in the worker for a quick function.
        self.queued = self._quick_calls = 0

    def called(self, latency_ms: float) -> None:
        """A lone slow call, as when the machine is busy, does not end the queue."""
        quick = latency_ms < _QUICK_CALL_MS
        self._quick_calls = min(self._quick_calls + 1, 2 * _QUICK_STREAK) if quick else self._quick_calls // 2
        self.queued = _MOST_QUEUED if self._quick_calls >= _QUICK_STREAK else 0

    def follow_request(self, now: float) -> None:
        """Keeps the rate across a restart, where the last request may have been made a moment ago."""
        self._next_request_at = now + self._request_s

    def _ready_at(self) -> float:
        return max(self.open_at, self._next_request_at, self._next_token_at)

    def has_room(self, now: float) -> bool:
        while self._cooling and self._cooling[0] <= now:
            heapq.heappop(self._cooling)
        return self._held + len(self._cooling) < self.window + self.queued and now >= self._ready_at()

    def wake_at(self, now: float) -> float | None:
        if now < self._ready_at():
            return self._ready_at()
        return self._cooling[0] if self._cooling else None

    def take(self, now: float, likely_tokens: int) -> None:
        self._held += 1
        self._on_wire += 1
        self._next_request_at = now + self._request_s
        self._next_token_at = now + likely_tokens * self._token_s

    def land(self, more_tokens: int = 0) -> None:
        """`more_tokens` is how far the request's use was from what seemed likely."""
        self._on_wire -= 1
        self._next_token_at += more_tokens * self._token_s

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
            # The step has doubled just once where the very first try for more was refused.
            self._strikes = min(self._strikes + 1, _MOST_STRIKES) if self._step == 2 else 0
            self._step, self._clean = 1, 0
        else:
            self._accepted -= 1
        # Where none was accepted the limit is on something else, such as requests a minute.
        self._known = self._accepted if self._accepted > 0 else self._halved
        self.window = min(self._halved, self._known)
        self.open_at = max(self.open_at, now + wait_s)
        self._creep_at = self.open_at + wait_s * _STREAK_PER_PAUSE * 2**self._strikes

    def reopen(self) -> None:
        """Forgets what 429s have taught of the window. A wait that the server asked for still holds."""
        self.window = self._halved = self._accepted = self._known = self.ceiling

    def answered(self, now: float, asked_at: float, first_token_s: float) -> None:
        self.answered_at = now
        if self.window >= self.ceiling or not self.is_news(asked_at) or self._held * 2 < self.window:
            return
        # A server that queues instead of refusing shows it by the wait for the first token.
        self._quickest_s = min(self._quickest_s, first_token_s)
        if self._auto and first_token_s > 2 * self._quickest_s + 1:
            return
        if self.window < self._known:
            self.window += 1
        elif now >= self._creep_at:
            self._clean += 1
            if self._clean >= self.window:
                self.window = min(self.ceiling, self.window + self._step)
                self._step, self._clean = self._step * 2, 0


def sharing(target: Target, url: str) -> Hashable:
    if target.function:
        return target.function, target.key_number
    return origin(url), target.key_number


def limits_of(targets: Sequence[Target]) -> dict[Hashable, Limit]:
    paces: defaultdict[Hashable, list[Pace]] = defaultdict(list)
    for target in targets:
        for url in target.urls:
            paces[sharing(target, url)].append(target.pace)
    return {key: Limit(shared) for key, shared in paces.items()}
