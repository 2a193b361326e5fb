"""Tests of two sides that may be looked at after every question, and that allow for verdicts which are missing."""

# The chance of a false finding that every test allows.
ALPHA = 0.05
_STAKES = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8)
# Sides that seldom differ reward bold bets.
_STAKES_ON_MARGIN = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)


class SequentialTest:
    """The wealth of gamblers who bet fixed shares on one side or the other, question after question.

    Were the sides equal every bet would be fair, and by Ville's inequality their mean wealth would reach 1/p with a
    chance of at most p, however long they played. Where a verdict is missing, each gambler's wealth is known only to
    lie between a least and a most.
    """

    def __init__(self, alpha: float = ALPHA) -> None:
        self._alpha = alpha
        self._least = self._most = {sign * stake: 1.0 for stake in _STAKES for sign in (1, -1)}
        self._p_value = 1.0
        # The sides, 1 or -1, for which the test may have stopped by now, had no verdict been missing.
        self.may_have_won: set[int] = set()

    def add(self, low: float, high: float) -> None:
        """One question's difference, which lies between these."""
        if not (low or high):
            return
        if low == high and self._least is self._most:
            self._least = self._most = {stake: had * (1 + stake * low) for stake, had in self._least.items()}
        else:
            self._least = {stake: had * (1 + min(stake * low, stake * high)) for stake, had in self._least.items()}
            self._most = {stake: had * (1 + max(stake * low, stake * high)) for stake, had in self._most.items()}
        self._p_value = min(self._p_value, self._chance(sum(self._least.values())))
        if self._chance(sum(self._most.values())) <= self._alpha:
            for side in (1, -1):
                # Whoever bets on the side that is behind has no more than at the start.
                if self._chance(sum(self._most[side * stake] + 1 for stake in _STAKES)) <= self._alpha:
                    self.may_have_won.add(side)

    def _chance(self, wealth: float) -> float:
        return len(self._least) / max(wealth, 1.0)

    @property
    def p_value(self) -> float:
        """Holds however the missing verdicts go. Nothing is shown if they could make either side the winner."""
        return self._p_value if len(self.may_have_won) < 2 else 1.0

    @property
    def decisive(self) -> bool:
        return self.p_value <= self._alpha


class MarginTest:
    """Two more such teams: one bets that the difference is under the margin, the other that it is over minus that.

    Where the true gap is the margin or more, one team's bets are at best fair, and both must win.
    """

    def __init__(self, margin: float, alpha: float = ALPHA) -> None:
        self._margin, self._goal = margin, len(_STAKES_ON_MARGIN) / alpha
        # By side, the wealth of a team that has yet to win: if the missing verdicts go against it, and if for it.
        self._least = {side: [1.0] * len(_STAKES_ON_MARGIN) for side in (1, -1)}
        self._most = dict(self._least)

    def add(self, low: float, high: float) -> None:
        for teams, pick in ((self._least, max), (self._most, min)):
            for side, wealth in list(teams.items()):
                gain = self._margin - pick(side * low, side * high)
                teams[side] = [had * (1 + stake * gain) for stake, had in zip(_STAKES_ON_MARGIN, wealth, strict=True)]
                if sum(teams[side]) >= self._goal:
                    del teams[side]

    @property
    def shown(self) -> bool:
        """However the missing verdicts go."""
        return not self._least

    @property
    def may_be_shown(self) -> bool:
        return not self._most
