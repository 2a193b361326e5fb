"""How fast a target has been going, in a size that does not grow with the run. Times are the run's elapsed seconds."""

from msgspec import Struct

MOST_STEPS = 64
# The pace is that of the last quarter of the time, or of as much more as it takes to hold this many verdicts.
_TELLING_VERDICTS = 20


class Flow(Struct, omit_defaults=True):
    """Verdicts and generated tokens in equal steps of time, which double whenever there would be too many.

    It begins with the target's first request since `run` or `resume`, as the pace may be another after each.
    """

    # The `Opened` that it belongs to.
    opened: int = -1
    began_s: float = 0.0
    step_s: float = 0.25
    verdicts: list[int] = []
    tokens: list[float] = []

    def add_verdict(self, at_s: float) -> None:
        step = self._reach(at_s)
        self.verdicts[step] += 1

    def add_tokens(self, at_s: float, count: int, took_s: float) -> None:
        """Spread over the time that they took, or a slow model would show as spikes with nothing between."""
        last, end = self._reach(at_s), at_s - self.began_s
        start = max(0.0, end - took_s)
        left = float(count)
        for step in range(int(start / self.step_s), last):
            share = count * ((step + 1) * self.step_s - max(start, step * self.step_s)) / (end - start)
            self.tokens[step] += share
            left -= share
        self.tokens[last] += left

    def verdicts_per_second(self, now_s: float) -> float | None:
        span_s, count = now_s - self.began_s, 0
        for step in reversed(range(len(self.verdicts))):
            count += self.verdicts[step]
            window_s = span_s - step * self.step_s
            if count and window_s > 0 and (step == 0 or (count >= _TELLING_VERDICTS and window_s >= span_s / 4)):
                return count / window_s
        return None

    def tokens_per_second(self, unsettled_s: float = 0.0) -> list[float]:
        """Without the last step, which is not over, nor those that answers in flight have yet to add to."""
        return [tokens / self.step_s for tokens in self.tokens[: -1 - int(unsettled_s / self.step_s)]]

    def _reach(self, at_s: float) -> int:
        while (step := int((at_s - self.began_s) / self.step_s)) >= MOST_STEPS:
            self.step_s *= 2
            pairs = range(0, len(self.verdicts), 2)
            self.verdicts = [sum(self.verdicts[first : first + 2]) for first in pairs]
            self.tokens = [sum(self.tokens[first : first + 2]) for first in pairs]
        while len(self.verdicts) <= step:
            self.verdicts.append(0)
            self.tokens.append(0.0)
        return step
