"""Asks the cases that share a long beginning together, and of one replica.

A slot stays with one group until that is done, which suits servers that keep a cache for each slot, and lets no
entry expire. Slots join a group only when there is no other to begin, and then once its beginning is cached.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from actors.scheduler.backlog import Job
from actors.scheduler.caching.warmth import Warmth
from protocol.beginnings import Beginning, Nested, may_be_long, shared_beginnings
from protocol.plan import AGENT, Budget, Plan, Target, Wording
from protocol.questions import Question
from suites.wording import worded

# Of the groups in line, for one that waits for nothing.
_LOOK_AHEAD = 256
# Where the order is fixed, a beginning that comes round less often than every so many cases may expire unread.
_MOST_APART = 64


def keeps_order(plan: Plan) -> bool:
    """Whether the run may end early on purpose, so that its order decides which questions count."""
    return plan.order_seed is not None or plan.scorecard is not None or plan.budget != Budget()


class Finder:
    """Goes by the cases that are left, so nothing of it is stored. Targets that are alike share one search."""

    def __init__(self, plan: Plan, question: Callable[[int], Question]) -> None:
        self._plan, self._question = plan, question
        self._found: dict[tuple[Wording | None, frozenset[tuple[int, int]]], dict[int, Nested]] = {}

    def may_share(self, target: Target) -> bool:
        if self._plan.measures or target.function or target.harness or target.provider == AGENT:
            return False
        wording = target.wording or Wording()
        return self._plan.long_prompts or may_be_long((wording.system or "") + (wording.prompt or ""))

    def beginnings(self, target: Target, cases: Sequence[int]) -> dict[int, Nested]:
        """By case, for those that have any."""
        questions = [self._plan.place(case).question for case in cases]
        times, wording = Counter(questions), target.wording
        if (key := (wording, frozenset(times.items()))) not in self._found:
            self._found[key] = shared_beginnings(times, lambda number: worded(self._question(number), wording).prompt)
        found = self._found[key]
        by_case = {case: found[number] for case, number in zip(cases, questions, strict=True) if number in found}
        return self._frequent(by_case) if keeps_order(self._plan) else by_case

    def _frequent(self, by_case: dict[int, Nested]) -> dict[int, Nested]:
        cases: dict[Beginning, list[int]] = {}
        for case, nested in by_case.items():
            for beginning in nested:
                cases.setdefault(beginning, []).append(self._plan.position(case))
        rare = {one for one, at in cases.items() if max(at) - min(at) > _MOST_APART * (len(at) - 1)}
        return {case: tuple(one for one in nested if one not in rare) for case, nested in by_case.items()}


@dataclass(slots=True, eq=False)
class _Group:
    nested: Nested
    cases: deque[int] = field(default_factory=deque)
    # Its requests in flight, at each replica that has taken it up.
    flying: dict[int, int] = field(default_factory=dict)


class Siblings:
    def __init__(self, cases: Iterable[int], warmth: Warmth, concurrency: int) -> None:
        self._warmth, self._concurrency = warmth, concurrency
        self._groups: dict[Nested, _Group] = {}
        self._lone: deque[int] = deque()
        self._left = 0
        for case in cases:
            self._left += 1
            if not (nested := warmth.beginnings.get(case)):
                self._lone.append(case)
            else:
                self._groups.setdefault(nested, _Group(nested)).cases.append(case)
        self._in_line = deque(sorted(self._groups.values(), key=lambda group: [one[:2] for one in group.nested]))
        self._begun: list[_Group] = []

    def __bool__(self) -> bool:
        return self._left > 0

    def take(self, rooms: Sequence[int], now: float) -> Job | None:
        """For the first of the replicas with room that can be given one."""
        for replica in rooms:
            if (case := self._next(replica, rooms, now)) is not None:
                self._left -= 1
                return Job(case, replica=replica, placed=True)
        return None

    def take_probe(self, *, from_back: bool) -> Job:
        """Waits for nothing. From the back it is unlike those that have just failed."""
        self._left -= 1
        if self._lone and (from_back or not (self._begun or self._in_line)):
            return Job(self._lone.pop() if from_back else self._lone.popleft())
        groups = (self._in_line or self._begun) if from_back else (self._begun or self._in_line)
        group = groups[-from_back]
        case = group.cases.pop() if from_back else group.cases.popleft()
        if not group.cases:
            del groups[-from_back]
        return Job(case)

    def fly(self, job: Job, change: int) -> None:
        group = self._groups.get(self._warmth.beginnings.get(job.case, ()))
        if group and job.replica in group.flying:
            group.flying[job.replica] = max(0, group.flying[job.replica] + change)

    def _next(self, replica: int, rooms: Sequence[int], now: float) -> int | None:
        def is_ready(group: _Group) -> bool:
            return not any(self._warmth.is_warming(one, replica, now) for one in group.nested)

        def needs_help(group: _Group) -> bool:
            return len(group.cases) > self._concurrency or not any(home in rooms for home in group.flying)

        group = next((one for one in self._begun if one.flying.get(replica) == 0 and is_ready(one)), None)
        if not group and (group := next(filter(is_ready, islice(self._in_line, _LOOK_AHEAD)), None)):
            self._in_line.remove(group)
            self._begun.append(group)
        if not group and self._lone:
            return self._lone.popleft()
        if not group:
            own = (one for one in self._begun if replica in one.flying and is_ready(one))
            group = min(own, key=lambda one: one.flying[replica], default=None)
        if not group:
            others = (one for one in self._begun if needs_help(one) and is_ready(one))
            group = max(others, key=lambda one: len(one.cases), default=None)
        if not group:
            return None
        group.flying.setdefault(replica, 0)
        if len(group.cases) == 1:
            self._begun.remove(group)
        return group.cases.popleft()
