"""Who is still in a race. Every two targets have a test, and those tests share one chance of a false finding.

Where verdicts are missing, nothing is concluded that they could undo: a target leaves only if it would have left by
now whichever way they go.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from actors.early_stopping.sequential_test import ALPHA, MarginTest, SequentialTest


class Duel(NamedTuple):
    """What a race has shown of two of its targets."""

    p_value: float
    # For all the race's pairs, by Bonferroni's correction.
    adjusted_p_value: float
    # 1 if the second is better, -1 if the first is, and otherwise 0.
    winner: int
    equivalent: bool
    # The cases of the two that were passed over for want of a verdict.
    unresolved: int = 0
    # In points.
    margin: float | None = None


class Race:
    def __init__(self, targets: int, margin: float | None = None) -> None:
        """The margin is a share, not points."""
        pairs = list(combinations(range(targets), 2))
        alpha = ALPHA / len(pairs)
        self._tests = {pair: SequentialTest(alpha) for pair in pairs}
        self._margins = {pair: MarginTest(margin, alpha) for pair in pairs} if margin else {}
        self.racing = list(range(targets))
        # For each target that has left, those that were shown to be better. The clearest is first.
        self.beaten_by: dict[int, list[int]] = {}
        # Those still racing are shown to be within the margin of each other.
        self.equivalent = False
        # What may have happened by now, had no verdict been missing.
        self._may_have_left: set[int] = set()
        self._may_have_ended = False
        # The pairs that were shown to be within the margin while both were surely racing.
        self._alike: set[tuple[int, int]] = set()

    @property
    def over(self) -> bool:
        return len(self.racing) == 1 or self.equivalent

    @property
    def in_doubt(self) -> bool:
        """Whether the missing verdicts could change who is asked the next question."""
        return self._may_have_ended or not self._may_have_left.isdisjoint(self.racing)

    def add(self, scores: Mapping[int, tuple[float, float]]) -> list[int]:
        """Takes the least and the most that each racer may have scored on one unit, and gives those that leave."""
        sure = set() if self._may_have_ended else set(self.racing) - self._may_have_left
        beaten: dict[int, list[int]] = {}
        for pair in combinations(self.racing, 2):
            (first_least, first_most), (second_least, second_most) = scores[pair[0]], scores[pair[1]]
            test, difference = self._tests[pair], (second_least - first_most, second_most - first_least)
            test.add(*difference)
            if self._margins:
                self._margins[pair].add(*difference)
            for side in test.may_have_won:
                loser, winner = pair[::side]
                self._may_have_left.add(loser)
                if test.decisive and winner in sure:
                    beaten.setdefault(loser, []).append(winner)
        for loser, winners in beaten.items():
            self.beaten_by[loser] = sorted(winners, key=lambda winner: self.duel(loser, winner).p_value)
            self.racing.remove(loser)
        if self._margins and len(self.racing) > 1:
            self._weigh_margins()
        return sorted(beaten)

    def _weigh_margins(self) -> None:
        margins = {pair: self._margins[pair] for pair in combinations(self.racing, 2)}
        sure = {pair: test for pair, test in margins.items() if self._may_have_left.isdisjoint(pair)}
        self._alike.update(pair for pair, test in sure.items() if test.shown)
        if any(test.may_be_shown for test in margins.values()) and all(test.may_be_shown for test in sure.values()):
            self._may_have_ended = True
        self.equivalent = len(sure) == len(margins) and self._alike.issuperset(sure)

    def duel(self, first: int, second: int) -> Duel:
        pair = min(first, second), max(first, second)
        test = self._tests[pair]
        winner = (second in self.beaten_by.get(first, ())) - (first in self.beaten_by.get(second, ()))
        # The missing verdicts could have ended this pair's test before it got there.
        p_value = 1.0 if test.decisive and not winner else test.p_value
        equivalent = pair in self._alike and not test.may_have_won
        return Duel(p_value, min(1.0, p_value * len(self._tests)), winner, equivalent)
