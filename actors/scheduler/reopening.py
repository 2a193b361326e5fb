"""Where a new scheduler finds the run: what each open case needs next, and what is known of each target."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from random import Random
from typing import Protocol

from actors.scheduler.backlog import Backlog
from actors.scheduler.caching.siblings import Finder, Siblings, keeps_order
from actors.scheduler.caching.warmth import Warmth
from actors.scheduler.endpoint import Endpoint
from actors.scheduler.lane import Lane
from actors.scheduler.limit import Limit, sharing
from actors.scheduler.spending import Meter
from actors.scheduler.token_counting import Estimates
from actors.store.totals import CaseIndex, Replies, TargetTotals, Totals
from protocol.plan import Plan
from protocol.questions import Question
from protocol.records import Record

# Of a target's stored answers, enough to find a cheap witness and to see how its replicas end their replies.
_ANSWERS_RECALLED = 16


class Source(Protocol):
    """Look-ups in the committed part of the run."""

    def question(self, number: int) -> Question: ...
    def replies(self, case: int) -> Replies: ...
    def indexes(self) -> Iterable[tuple[int, CaseIndex]]: ...
    def estimated(self, target: int) -> Estimates: ...


class Reopening:
    def __init__(self, plan: Plan, totals: Totals, open_cases: Iterable[tuple[int, CaseIndex]], source: Source) -> None:
        self._plan, self._totals, self._source = plan, totals, source
        self._finder = Finder(plan, source.question)
        self._at_host: defaultdict[Hashable, list[Endpoint]] = defaultdict(list)
        self.ungraded: list[int] = []
        # A reference that was copied from another run is never contacted, and was paid for there.
        self._copied = bool(plan.fidelity and plan.fidelity.reference_run)
        self.spent = [TargetTotals(), *totals.targets[1:]] if self._copied else totals.targets
        # They were being asked, and may not be asked twice.
        self.interrupted: list[int] = []
        # The conversations that are asked on from turns in the log.
        self.begun: set[int] = set()
        self._unanswered: list[list[int]] = [[] for _ in plan.targets]
        self._between_turns: list[list[int]] = [[] for _ in plan.targets]
        for case, index in open_cases:
            # What was given up on stays so until the user resumes.
            if index.verdict is None or index.verdict < totals.head.opened:
                self._sort(case, index)

    def _sort(self, case: int, index: CaseIndex) -> None:
        target = self._plan.place(case).target
        if index.answer is not None:
            self.ungraded.append(case)
            if index.converses:
                self._between_turns[target].append(case)
        elif not self._plan.targets[target].pace.rerun and index.awaits_request_since(self._totals.head.opened):
            self.interrupted.append(case)
        else:
            self._unanswered[target].append(case)
            if index.turns:
                self.begun.add(case)

    def lane(
        self, number: int, limits: dict[Hashable, Limit], meter: Meter, log: Callable[[Record], None], random: Random
    ) -> Lane:
        plan, target, past = self._plan, self._plan.targets[number], self._totals.targets[number]
        first = plan.case(number, past.taken_from_front)
        end = plan.case(number, plan.cases_per_target - past.taken_from_back)
        begun_first = sorted(self._unanswered[number], key=lambda case: case not in self.begun)
        backlog = Backlog(fresh := range(first, end, len(plan.targets)), begun_first)
        most = target.pace.concurrency
        # A server that we started has been reached, even if it dies before its first answer.
        reached = past.reached or target.server is not None
        endpoints = [
            Endpoint(url, limits[sharing(target, url)], most, reached=reached, answered=past.answered)
            for url in target.urls
        ]
        for endpoint in endpoints:
            endpoint.at_host = self._at_host[sharing(target, endpoint.url)]
            endpoint.at_host.append(endpoint)
        lane = Lane(number, target, endpoints, backlog, meter, past, log, random)
        lane.recovery.stopped |= self._totals.head.offline or (self._copied and number == 0)
        lane.between_turns = dict.fromkeys(self._between_turns[number])
        if past.answers and lane.asking:
            self._recall(lane)
        if not lane.stopped and self._finder.may_share(target):
            self._find_siblings(lane, fresh)
        return lane

    def _find_siblings(self, lane: Lane, fresh: range) -> None:
        reopened = self._unanswered[lane.number]
        cases = sorted([*(case for case in reopened if case not in self.begun), *fresh])
        if not (beginnings := self._finder.beginnings(lane.target, cases)):
            return
        lane.warmth = Warmth(beginnings)
        if not keeps_order(self._plan):
            lane.siblings, lane.unmentioned = Siblings(cases, lane.warmth, lane.target.pace.concurrency), fresh
            lane.backlog.arrange(lane.siblings, but=(case for case in reopened if case in self.begun))

    def _recall(self, lane: Lane) -> None:
        answered = (case for case, index in self._source.indexes() if index.answer is not None or index.turns)
        own = (case for case in answered if self._plan.place(case).target == lane.number)
        for case in islice(own, _ANSWERS_RECALLED):
            history, latest, _ = self._source.replies(case)
            if response := latest or history[-1].response:
                lane.remember(case, response)
