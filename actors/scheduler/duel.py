"""`--until-decided`: stops two targets once a test that may be looked at after every question tells them apart.

Questions are graded strictly in the run's seeded order, and none past the one that decides. So where a run stops
depends on the answers alone, not on which came quickly or after a crash or an outage. A case that is given up on is
left out, and makes the run PARTIAL.
"""

from collections.abc import Callable, Iterable

from actors.store.totals import Groups
from protocol.plan import Plan
from protocol.questions import Question
from protocol.records import Decided

_ALPHA = 0.05
_STAKES = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8)


class Evidence:
    """The wealth of gamblers who bet fixed shares on one side or the other, question after question.

    Were the sides equal every bet would be fair, and by Ville's inequality their mean wealth would reach 1/p with a
    chance of at most p, however long they played.
    """

    def __init__(self) -> None:
        self._wealth = {sign * stake: 1.0 for stake in _STAKES for sign in (1, -1)}
        self.p_value = 1.0

    def add(self, difference: float) -> None:
        if difference:
            self._wealth = {stake: wealth * (1 + stake * difference) for stake, wealth in self._wealth.items()}
            self.p_value = min(self.p_value, len(self._wealth) / max(sum(self._wealth.values()), 1.0))

    @property
    def decisive(self) -> bool:
        return self.p_value <= _ALPHA


class Duel:
    def __init__(self, plan: Plan, verdicts: Iterable[tuple[int, bool | None]], decided: Decided | None) -> None:
        """A verdict of None is a case that was given up on."""
        self._width = plan.repetitions * 2
        self._questions = plan.question_count
        # Asking may run this many questions ahead of the test: enough to keep every slot busy, and no more.
        slots = max(
            min(target.pace.concurrency, 32 if target.pace.auto else 2**31) * len(target.urls)
            for target in plan.targets
        )
        self._lead = 4 * slots // plan.repetitions + 1
        self._verdicts = dict(verdicts)
        self._evidence = Evidence()
        self.decided = decided
        # The questions before this place in the order have been weighed.
        self.weighed = decided.questions if decided else 0

    @property
    def asking_horizon(self) -> int:
        """The first case that may not be asked yet."""
        return (self.weighed + (0 if self.decided else self._lead)) * self._width

    @property
    def grading_horizon(self) -> int:
        return (self.weighed + (0 if self.decided else 1)) * self._width

    def settle(self, case: int, passed: bool | None) -> None:
        self._verdicts[case] = passed

    def weigh(self) -> float | None:
        """Takes in the questions that are ready. Returns the p-value if they decide it."""
        while not self.decided and self.weighed < self._questions:
            cases = range(self.weighed * self._width, (self.weighed + 1) * self._width)
            if any(case not in self._verdicts for case in cases):
                break
            verdicts = [self._verdicts.pop(case) for case in cases]
            left, right = ([passed for passed in verdicts[side::2] if passed is not None] for side in (0, 1))
            if left and right:
                self._evidence.add(sum(right) / len(right) - sum(left) / len(left))
            self.weighed += 1
            # A case that `resume` has made good can bring the evidence forward, but no later verdict may be left out.
            if self._evidence.decisive and all(passed is None for passed in self._verdicts.values()):
                return self._evidence.p_value
        return None


def categories_of(plan: Plan, questions: int, stored: Callable[[int], Question]) -> tuple[dict[str, int], ...]:
    """For each suite, how many of the first `questions` in the run's order are in each category."""
    groups = Groups(plan)
    counts = [dict.fromkeys(suite.categories, 0) for suite in plan.suites]
    for question in sorted(plan.place(plan.case(0, place * plan.repetitions)).question for place in range(questions)):
        counts[groups.suite_of(question)][stored(question).category] += 1
    return tuple({category: count for category, count in suite.items() if count} for suite in counts)
