"""The levels of a speed run, and which of its questions belong to each."""

from bisect import bisect_right
from itertools import accumulate

from msgspec import Struct


class Level(Struct, frozen=True):
    concurrency: int
    context_tokens: int
    # Those that are measured.
    requests: int

    @property
    def warm_up(self) -> int:
        """One request alone, and then one for each stream."""
        return 1 + self.concurrency

    @property
    def questions(self) -> int:
        """A last round keeps the load up until the measured ones have ended."""
        return self.warm_up + self.requests + self.concurrency


class Sweep(Struct, frozen=True):
    """The run measures speed. Each target in turn goes through the levels, whose questions follow one another."""

    levels: tuple[Level, ...]

    def ends(self) -> list[int]:
        """For each level, the number of the first question past it."""
        return list(accumulate(level.questions for level in self.levels))


def level_at(ends: list[int], question: int) -> int:
    return bisect_right(ends, question)
