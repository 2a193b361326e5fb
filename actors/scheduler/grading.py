"""The stored replies that wait for a grader, and those that graders hold."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from actors.scheduler.crew import ALONE_AFTER_DEATHS, Crew
from protocol.messages import Grade
from protocol.records import Continued, Graded, Rewound, Unresolved

_CASES_PER_GRADER = 64
# Code can take seconds, so little of it may queue at one grader while another could fall idle.
_CASES_PER_GRADER_OF_CODE = 2

GraderReport = Graded | Unresolved | Continued | Rewound


class GradingQueue:
    def __init__(self, stored: Callable[[int], Grade], *, runs_code: bool) -> None:
        self._stored = stored
        self._graders = Crew(_CASES_PER_GRADER_OF_CODE if runs_code else _CASES_PER_GRADER)
        self._full_batch = 1 if runs_code else _CASES_PER_GRADER
        # An order of None is read from the log when a grader is free for it.
        self.waiting: OrderedDict[int, Grade | None] = OrderedDict()
        # Under `--until-decided`, those that the test has not reached.
        self.withheld: dict[int, Grade | None] = {}
        # So many at the front of `waiting` have been let pass by `withhold`, which need not look at them again.
        self._let_pass = 0
        self._held: dict[int, Grade] = {}
        # What the grader said of these is not a verdict, and is on its way to the log.
        self.uncommitted: dict[int, Grade] = {}
        self._deaths: dict[int, int] = {}

    @property
    def busy(self) -> bool:
        return bool(self.waiting or self._held or self.uncommitted)

    @property
    def has_room_to_gather(self) -> bool:
        return len(self.waiting) < self._full_batch

    def has(self, case: int) -> bool:
        return case in self.withheld or case in self.waiting or case in self._held or case in self.uncommitted

    def orders(self) -> Iterator[tuple[str, Grade]]:
        before = len(self.waiting)
        while self.waiting:
            case = next(iter(self.waiting))
            alone = self._deaths.get(case, 0) >= ALONE_AFTER_DEATHS
            grader = self._graders.free_member(alone=alone)
            if grader is None:
                break
            self._graders.hand(grader, case, alone=alone)
            order = self._held[case] = self.waiting.pop(case) or self._stored(case)
            yield grader, order
        self._let_pass = max(0, self._let_pass - (before - len(self.waiting)))

    def take_back(self, name: str, report: GraderReport) -> Grade | None:
        """The order that the report answers. None where it is stale or a duplicate."""
        if (order := self._held.get(report.case)) is None:
            return None
        if isinstance(report, Continued) and report.turn != len(order.history):
            return None
        if isinstance(report, Rewound) and report.turn >= len(order.history):
            return None
        if not self._graders.take_back(name, report.case):
            return None
        self._deaths.pop(report.case, None)
        return self._held.pop(report.case)

    def joined(self, name: str) -> Iterator[Unresolved]:
        """Gives the cases that have been the death of too many graders."""
        for case in self._graders.join(name):
            order = self._held.pop(case)
            deaths = self._deaths[case] = self._deaths.get(case, 0) + 1
            if deaths > ALONE_AFTER_DEATHS:
                yield Unresolved(case, "the grader died each time that it graded this")
            else:
                self.waiting[case] = order
                self.waiting.move_to_end(case, last=False)

    def withhold(self, may_go_on: Callable[[int], bool]) -> None:
        """A conversation is not made to wait between its turns, or only one question would be asked at a time."""
        newest = list(islice(reversed(self.waiting), len(self.waiting) - self._let_pass))
        self.withheld.update((case, self.waiting.pop(case)) for case in reversed(newest) if not may_go_on(case))
        self._let_pass = len(self.waiting)

    def release(self, cases: Iterable[int]) -> None:
        self.waiting.update((case, self.withheld.pop(case)) for case in cases if case in self.withheld)
