"""When a target had requests in flight, by the answers' own times, so it outlasts a pause, a resume and a regrade."""

from itertools import pairwise

from msgspec import Struct

_MOST_STRETCHES = 16


class Busy(Struct, omit_defaults=True):
    # The generated tokens of the answers that are counted here.
    tokens: int = 0
    # In order and apart: the start and end by the Unix clock, and the idle seconds within. Those are 0 until there
    # are too many stretches, and the two that are nearest each other become one.
    stretches: list[tuple[float, float, float]] = []

    @property
    def seconds(self) -> float:
        return sum(end - start - idle for start, end, idle in self.stretches)

    def add(self, start: float, end: float, tokens: int) -> None:
        self.tokens += tokens
        stretches = self.stretches
        after = len(stretches)
        while after and stretches[after - 1][0] > end:
            after -= 1
        first, whole_start, whole_end, left_idle = after, start, end, 0.0
        while first and stretches[first - 1][1] >= start:
            first -= 1
            began, ended, idle = stretches[first]
            whole_start, whole_end = min(whole_start, began), max(whole_end, ended)
            if idle:
                left_idle += idle * (1 - (min(end, ended) - max(start, began)) / (ended - began))
        stretches[first:after] = [(whole_start, whole_end, left_idle)]
        if len(stretches) > _MOST_STRETCHES:
            gaps = [later[0] - earlier[1] for earlier, later in pairwise(stretches)]
            place = gaps.index(min(gaps))
            earlier, later = stretches[place : place + 2]
            stretches[place : place + 2] = [(earlier[0], later[1], earlier[2] + gaps[place] + later[2])]

    def overlaps(self, start: float, end: float) -> bool:
        """Where it is not sure, no."""
        for began, ended, idle in reversed(self.stretches):
            if began < end:
                return min(end, ended) - max(start, began) > idle
        return False
