"""`--until-decided`: takes the verdicts to the race, and says how far each target may be asked and graded.

Questions are graded strictly in the run's seeded order, and none past the one at which a target leaves. So where that
is depends on the answers alone, not on which came quickly, after a crash or an outage, or from `--reuse`.

A case without a verdict may yet go either way. The run goes on past it, and a target leaves only if it would whichever
way that goes. With the verdict it might have left sooner, so `resume` first takes back whatever may lie past that
point: see `overrun`.
"""

from collections.abc import Callable, Iterable

from actors.early_stopping.race import Duel, Race
from actors.store.totals import CaseIndex, Groups, Head, first_questions
from protocol.plan import Plan
from protocol.questions import Question
from protocol.records import Decided, Graded, Left, Record

# Where servers start in turn, the questions of the first round. Each later one adds half as many as went before.
_FIRST_ROUND = 200


def round_end(weighed: int) -> int:
    end = _FIRST_ROUND
    while end <= weighed:
        end += end // 2
    return end


class Stopper:
    def __init__(self, plan: Plan, verdicts: Iterable[tuple[int, bool | None]], head: Head) -> None:
        """A verdict of None is a case that was given up on. What `head` says was concluded, stands."""
        self._plan, self._targets = plan, len(plan.targets)
        self._width = plan.repetitions * self._targets
        self._questions = plan.question_count
        # Asking may run this many questions ahead of the test: enough to keep every slot busy, and no more.
        slots = max(
            min(target.pace.concurrency, 32 if target.pace.auto else 2**31) * len(target.urls)
            for target in plan.targets
        )
        self._lead = 4 * slots // plan.repetitions + 1
        self._ahead = 0
        self.in_rounds = sum(target.server is not None for target in plan.targets) > plan.servers_at_once
        self._verdicts = dict(verdicts)
        self.race = Race(self._targets, plan.margin and plan.margin / 100)
        # By target, those of the unit that is being weighed.
        self._unit: dict[int, list[bool | None]] = {}
        # The questions before this place in the order have been weighed.
        self.weighed = head.decided.questions if head.decided else 0
        # For each target that is asked no more, the questions that it has.
        self.ends = dict.fromkeys(range(self._targets) if head.decided else (), self.weighed)
        self.ends |= {left.target: left.ending.questions for left in head.left}
        self.over = head.decided is not None
        # By target, the weighed cases that have no verdict.
        self._unresolved = [0] * self._targets
        # How many of the weighed questions are asked of the same targets however those cases go.
        self.certain = 0

    @property
    def unresolved(self) -> int:
        return sum(self._unresolved)

    def look_ahead(self, is_answered: Callable[[int], bool]) -> None:
        """Moves the horizon on, but not while reused answers carry the race, since they may take it to its end."""
        cases = self.next_cases if self._plan.reused_from else ()
        if not (cases and all(case in self._verdicts or is_answered(case) for case in cases)):
            self._ahead = round_end(self.weighed) if self.in_rounds else self.weighed + self._lead

    def asking_horizon(self, target: int) -> int:
        """The first case that the target may not be asked yet."""
        return self.ends.get(target, self._ahead) * self._width

    def may_ask(self, case: int) -> bool:
        return case < self.asking_horizon(case % self._targets)

    def counts(self, case: int) -> bool:
        """False past the end of its target."""
        return case < self.ends.get(case % self._targets, self._questions) * self._width

    def may_grade(self, case: int) -> bool:
        return self.counts(case) and case < (self.weighed + 1) * self._width

    @property
    def cases(self) -> int:
        """All that count."""
        return sum(self.ends.get(target, self._questions) for target in range(self._targets)) * self._plan.repetitions

    @property
    def next_cases(self) -> list[int]:
        """Those of the question that is weighed next."""
        return list(filter(self.counts, range(self.weighed * self._width, (self.weighed + 1) * self._width)))

    def settle(self, case: int, passed: bool | None) -> None:
        self._verdicts[case] = passed

    def weigh(self, is_lost: Callable[[int], bool]) -> list[int] | None:
        """Takes in the questions that are ready. A lost case is not waited for.

        It breaks off where any targets leave or the race is over, and then gives those that leave.
        """
        while not self.over and self.weighed < self._questions:
            if not all(case in self._verdicts or is_lost(case) for case in self.next_cases):
                break
            start = self.weighed * self._width
            for target in self.race.racing:
                cases = range(start + target, start + self._width, self._targets)
                verdicts = [self._verdicts.pop(case, None) for case in cases]
                self._unit.setdefault(target, []).extend(verdicts)
                self._unresolved[target] += verdicts.count(None)
            self.certain += self.certain == self.weighed and not self.race.in_doubt
            self.weighed += 1
            if self._plan.is_within_cluster(self.weighed):
                continue
            beaten = self.race.add({target: _shares(verdicts) for target, verdicts in self._unit.items()})
            leaving = [target for target in beaten if target not in self.ends]
            self._unit, self.over = {}, self.race.over
            self.ends = dict.fromkeys(range(self._targets) if self.over else leaving, self.weighed) | self.ends
            if leaving or self.over:
                return leaving
        return None

    def conclusions(self, leaving: list[int], stored: Callable[[int], Question]) -> list[Left | Decided]:
        """For the log, from what `weigh` has just given."""
        race, categories = self.race, categories_of(self._plan, self.weighed, stored)
        p_values = {loser: race.duel(loser, by[0]).adjusted_p_value for loser, by in race.beaten_by.items()}
        found: list[Left | Decided] = [
            Left(one, race.beaten_by[one][0], Decided(self.weighed, p_values[one], categories, self.unresolved))
            for one in leaving
        ]
        if self.over:
            p_value = 1.0 if race.equivalent else max(p_values.values())
            found.append(Decided(self.weighed, p_value, categories, self.unresolved, race.equivalent))
        return found

    def duel(self, first: int, second: int) -> Duel:
        unresolved = self._unresolved[first] + self._unresolved[second]
        return self.race.duel(first, second)._replace(unresolved=unresolved, margin=self._plan.margin)


def _shares(verdicts: list[bool | None]) -> tuple[float, float]:
    """The least and the most of them that may turn out to be passes."""
    return verdicts.count(True) / len(verdicts), (len(verdicts) - verdicts.count(False)) / len(verdicts)


def reweighed(plan: Plan, indexes: Iterable[tuple[int, CaseIndex]]) -> Stopper:
    """The race as the stored verdicts leave it, whatever the log says was concluded."""
    verdicts = {case: index.state == "pass" for case, index in indexes if index.resolved}
    width = len(plan.cases_of(0))
    end = (max(verdicts, default=-1) // width + 1) * width
    stopper = Stopper(plan, verdicts.items(), Head())
    while stopper.weigh(lambda case: case < end) is not None:
        pass
    return stopper


def overrun(plan: Plan, indexes: Iterable[tuple[int, CaseIndex]], head: Head) -> Callable[[Record], bool] | None:
    """Picks the records that must leave the log before a missing verdict may come. None if there are none."""
    if plan.order_seed is None:
        return None
    resolved = [(case, index) for case, index in indexes if index.resolved]
    stopper = reweighed(plan, resolved)
    end = stopper.certain * len(plan.cases_of(0))
    borne_out = [
        not left.ending.unresolved and stopper.ends.get(left.target) == left.ending.questions for left in head.left
    ]
    if head.decided:
        borne_out.append(stopper.over and not stopper.unresolved and stopper.weighed == head.decided.questions)
    if all(borne_out) and all(case < end for case, _ in resolved):
        return None
    return lambda record: isinstance(record, Decided | Left) or (isinstance(record, Graded) and record.case >= end)


def categories_of(plan: Plan, questions: int, stored: Callable[[int], Question]) -> tuple[dict[str, int], ...]:
    """For each suite, how many of the first `questions` in the run's order are in each category."""
    groups = Groups(plan)
    counts = [dict.fromkeys(suite.categories, 0) for suite in plan.suites]
    for question in sorted(first_questions(plan, questions)):
        counts[groups.suite_of(question)][stored(question).category] += 1
    return tuple({category: count for category, count in suite.items() if count} for suite in counts)
