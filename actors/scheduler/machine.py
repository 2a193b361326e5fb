"""The scheduler's state machine: reports and the time go in, orders come out. It does no I/O and reads no clock.

A case moves one way:

    asked of a worker -> answer committed -> given to a grader -> verdict

In a conversation the grader may give the next messages instead. Once those are committed, the case is asked again.

Its slot is freed, and grading begins, only once the answer is committed. So no stored answer is replaced,
and a crash repeats at most the requests in flight. Everything that happens is appended to the log, one batch at a
time; a new machine that is built from any committed prefix carries on where the old one was.
"""

from collections.abc import Iterable
from random import Random

from actors.early_stopping.stopper import Stopper
from actors.scheduler.backlog import Job
from actors.scheduler.caching.last_turns import is_last_turn
from actors.scheduler.crew import Crew
from actors.scheduler.grading import GraderReport, GradingQueue
from actors.scheduler.hosting import ServerQueue
from actors.scheduler.lane import Lane
from actors.scheduler.limit import limits_of
from actors.scheduler.outbox import Outbox
from actors.scheduler.racing import follow_race
from actors.scheduler.reference import ReferenceFirst
from actors.scheduler.reopening import Reopening, Source
from actors.scheduler.spending import Spending
from actors.scheduler.sweep import Sweeper
from actors.scheduler.token_counting import ReasoningCounter
from actors.store.totals import CaseIndex, Totals
from protocol import records
from protocol.answers import Turn
from protocol.messages import Ask, Committed, Gauge, Grade, Hello, Order, Released, Report
from protocol.plan import Plan
from suites.wording import worded

# Asking pauses while this many stored answers wait for a grader.
_MOST_UNGRADED = 1024
# After a cancel, answers that are about to land get this long, and their graders as long again.
_CANCEL_GRACE_S = 1.0
_NOT_VERDICTS = records.Continued, records.Rewound


class Scheduler:
    def __init__(
        self,
        plan: Plan,
        totals: Totals,
        open_cases: Iterable[tuple[int, CaseIndex]],
        source: Source,
        random: Random,
        now: float,
        wall: float,
        linger_s: float = 0.0,
    ) -> None:
        """`now` is monotonic and decides every wait; `wall` only dates the entries.

        Work that holds up no request waits up to `linger_s` for more, since a commit or a wake-up costs many cases.
        A conversation's next turn waits with its grading, but only where replies come closer together than that.
        """
        self._linger_s, self._grade_at = linger_s, now
        # Under a pace, the next scheduler must know of each request.
        paces = (target.pace for target in plan.targets)
        paced = any(one.requests_per_minute or one.tokens_per_minute or one.delay_s or not one.rerun for one in paces)
        self._may_linger = {records.Graded} if paced else {records.Graded, records.Asked}
        self._plan, self._source, self._now, self._wall = plan, source, now, wall
        self._orders: list[tuple[str, Order]] = []

        self._stopper: Stopper | None = None
        self._sweeper: Sweeper | None = None
        self._store: str | None = None
        self._outbox = Outbox(totals.head.sequence)

        self._workers = Crew()
        self._grading = GradingQueue(self._stored_order, runs_code=bool(plan.sandbox))
        self._jobs: dict[int, Job] = {}
        # A case that may not be asked twice goes out only once the log says that it was asked.
        self._unsent: dict[int, tuple[str, Order]] = {}
        self._resolved = sum(tally.passed + tally.failed for tally in totals.tallies.values())

        self._offline = totals.head.offline
        self._cancelled_at: float | None = None
        self._finished = totals.head.finished is not None

        found = Reopening(plan, totals, open_cases, source)
        self._begun = found.begun
        self._grading.waiting.update(dict.fromkeys(found.ungraded))
        self._spending = Spending(plan.budget, plan.targets, found.spent)
        limits = limits_of(plan.targets)
        for limit in limits.values() if totals.head.sequence > totals.head.opened + 1 else ():
            limit.follow_request(now)
        meters = enumerate(self._spending.meters)
        self._lanes = [found.lane(number, limits, meter, self._log, random) for number, meter in meters]
        for lane, past in zip(self._lanes, totals.targets, strict=True):
            if throttle := past.throttle:
                # Bounded by the pause itself, in case the clock has been set back since.
                lane.recovery.carry_pause(now, min(past.throttled_until - wall, throttle.wait_s), throttle.cause)
        if plan.order_seed is not None:
            verdicts = (
                (case, index.state == "pass" if index.resolved else None)
                for case, index in source.indexes()
                if index.resolved or (index.verdict is not None and index.verdict >= totals.head.opened)
            )
            self._stopper = Stopper(plan, verdicts, totals.head)
        for case in () if self._finished else found.interrupted:
            self._log(records.Unresolved(case, "the scheduler died"))
        self._counting = ReasoningCounter(self._lanes, source.estimated, self._workers)
        in_rounds = self._stopper is not None and self._stopper.in_rounds
        self._hosting = ServerQueue(self._lanes, plan.servers_at_once, in_rounds=in_rounds)
        self._reference = ReferenceFirst(self._lanes, self._grading) if plan.fidelity else None
        self._sweeper = Sweeper(plan, self._lanes, random) if plan.speed else None

    @property
    def done(self) -> bool:
        return self._finished and not self._outbox

    @property
    def committed(self) -> int:
        return self._outbox.committed

    def gauges(self) -> tuple[Gauge, ...]:
        streams = self._sweeper.streams if self._sweeper else None
        return tuple(lane.gauge(self._now, streams) for lane in self._lanes)

    def wake_at(self) -> float | None:
        """When `step` next has something to do even if no report comes."""
        times = [lane.wake_at(self._now) for lane in self._lanes]
        if self._sweeper:
            times.append(self._sweeper.wake_at())
        if self._cancelled_at is not None:
            times = [self._cancelled_at + _CANCEL_GRACE_S, self._cancelled_at + 2 * _CANCEL_GRACE_S]
        times += self._outbox.wake_at, self._grade_at if self._grading.waiting else None
        return min((time for time in times if time is not None and time > self._now), default=None)

    def cancel(self) -> None:
        if self._cancelled_at is None:
            self._cancelled_at = self._now

    def restarted(self, actor: str) -> None:
        if not self._finished:
            self._log(records.Restarted(actor))

    def step(self, now: float, wall: float, reports: Iterable[tuple[str, Report]]) -> list[tuple[str, Order]]:
        """Takes reports with the names of their senders, and gives orders with the names of their receivers."""
        self._now, self._wall = now, wall
        for name, report in reports:
            self._receive(name, report)
        if not self._finished:
            self._release_cut_replies()
            if self._stopper:
                follow_race(self._stopper, self._lanes, self._grading, self._source, self._log, offline=self._offline)
            if self._reference:
                self._reference.follow()
            if self._sweeper:
                self._sweeper.follow()
            if self._grading.waiting and not self._grading_can_wait():
                self._grade_at = now + self._linger_s
                self._orders += self._grading.orders()
            if self._cancelled_at is None:
                self._ask()
                self._orders += self._counting.orders()
                self._orders += self._hosting.orders(
                    self._counting.is_done, self._sweeper.is_current if self._sweeper else None
                )
            self._finish()
        if self._store and (batch := self._outbox.next_batch(now)):
            self._orders.append((self._store, batch))
        orders, self._orders = self._orders, []
        return orders

    def _grading_can_wait(self) -> bool:
        if self._now >= self._grade_at or not self._grading.has_room_to_gather or self._stopper or self._reference:
            return False
        return bool(self._jobs) or any(lane.uncommitted for lane in self._lanes)

    def _log(self, record: records.Record) -> None:
        if self._stopper and isinstance(record, records.Graded | records.Unresolved):
            if not self._stopper.counts(record.case):
                return
            self._stopper.settle(record.case, record.score.passed if isinstance(record, records.Graded) else None)
        if self._sweeper:
            self._sweeper.note(record, self._now)
        due = self._now + self._linger_s if type(record) in self._may_linger else self._now
        self._outbox.add(records.Entry(self._wall, record), due)

    def _lane_of(self, case: int) -> Lane:
        return self._lanes[case % len(self._lanes)]

    def _receive(self, name: str, report: Report) -> None:
        match report:
            case Committed():
                self._commit(report.sequence)
            case Hello(role="store"):
                self._store = name
                if batch := self._outbox.outstanding:
                    self._orders.append((name, batch))
            case _ if self._finished:
                pass
            case Hello(role="worker"):
                self._worker_joined(name)
            case Hello(role="keeper"):
                self._hosting.keeper_joined(name)
            case records.Serving():
                self._lanes[report.target].served = True
                self._log(report)
            case records.Stopped():
                if (lane := self._lanes[report.target]).asking:
                    lane.recovery.stop(report.code, report.cause, report.advice)
            case Released():
                self._hosting.released(report.target)
            case Hello():
                for given_up in self._grading.joined(name):
                    self._lane_of(given_up.case).end_turn(given_up.case, self._now)
                    self._log(given_up)
            case records.Answered() if self._awaits(report) and self._workers.take_back(name, report.case):
                self._lane_of(report.case).answered(self._jobs.pop(report.case), report.response, self._now)
            case records.Failed() if report.case in self._jobs and self._workers.take_back(name, report.case):
                self._lane_of(report.case).failed(self._jobs.pop(report.case), report.failure, self._now)
            case records.Graded() | records.Unresolved() | records.Continued() | records.Rewound():
                if order := self._grading.take_back(name, report):
                    self._graded(report, order)
            case records.Counted() if self._counting.awaits(report) and self._workers.take_back(name, report.case):
                self._counted(report)
        # The children of a restarted scheduler begin again at generation 0.
        if isinstance(report, Hello) and report.generation:
            self.restarted(name)

    def _awaits(self, report: records.Answered) -> bool:
        """A report that came twice must not pass for the reply to the next turn."""
        job = self._jobs.get(report.case)
        return job is not None and report.turn == len(job.history or ())

    def _graded(self, report: GraderReport, order: Grade) -> None:
        case, lane = report.case, self._lane_of(report.case)
        if isinstance(report, _NOT_VERDICTS):
            self._grading.uncommitted[case] = order
            self._log(report)
            if self._offline and isinstance(report, records.Continued):
                cause = (
                    f"what follows reply {report.turn + 1} has changed or was never answered, so no answer is stored"
                )
                self._log(records.Unresolved(case, cause))
            return
        if case in lane.between_turns:
            lane.end_turn(case, self._now)
            if self._stopper and not self._stopper.may_grade(case):
                # Any number of stored conversations may wait, so they are read again when their time comes.
                self._grading.withheld[case] = None
                return
        if self._plan.measures or not (isinstance(report, records.Graded) and lane.cut_replies.holds(report, order)):
            self._conclude(report)

    def _conclude(self, verdict: records.Graded | records.Unresolved) -> None:
        self._resolved += isinstance(verdict, records.Graded)
        self._log(verdict)

    def _release_cut_replies(self) -> None:
        """A target that stops with cases left keeps its held answers ungraded, for `resume`."""
        for lane in self._lanes:
            if lane.cut_replies.held:
                lane.end_pass()
                left = lane.meter.in_flight or lane.uncommitted or lane.has_more
                for verdict in lane.cut_replies.release(more_may_come=bool(left) and not self._offline):
                    self._conclude(verdict)

    def _commit(self, sequence: int) -> None:
        for entry in self._outbox.confirm(sequence):
            if isinstance(record := entry.record, records.Answered):
                case, response = record.case, record.response
                job = self._lane_of(case).committed(case, response, self._now)
                self._grading.waiting[case] = Grade(case, job.grader, response, job.history or ())
            elif isinstance(record, records.Asked):
                if order := self._unsent.pop(record.case, None):
                    self._orders.append(order)
            elif isinstance(record, records.Continued):
                graded = self._grading.uncommitted.pop(record.case)
                turn = Turn(graded.response, record.messages).without_telemetry()
                history = () if self._offline else (*graded.history, turn)
                if history and self._stopper and not self._stopper.may_ask(record.case):
                    # A stored conversation that the race may never reach.
                    history = ()
                    self._begun.add(record.case)
                    self._lane_of(record.case).backlog.put_later(record.case)
                last = self._reference is not None and self._reference.is_second_pass(record)
                self._lane_of(record.case).end_turn(record.case, self._now, history, last=last)
            elif isinstance(record, records.Rewound):
                del self._grading.uncommitted[record.case]
                self._grading.waiting[record.case] = None

    def _worker_joined(self, name: str) -> None:
        for case in reversed(self._workers.join(name)):
            if case in self._counting.held:
                self._counting.orphaned(case)
            else:
                self._unsent.pop(case, None)
                self._lane_of(case).orphaned(self._jobs.pop(case))

    def _ask(self) -> None:
        # One request from each lane at a time, the idlest first, so that none starves another of what they share.
        # Where there is a single slot the first keeps it, which spares a local server from swapping models.
        swamped = len(self._grading.waiting) >= _MOST_UNGRADED
        lanes = [] if swamped else sorted(self._lanes, key=lambda lane: lane.meter.in_flight)
        while lanes:
            lanes = [lane for lane in lanes if self._ask_one(lane)]
        if self._workers.end_round():
            self._ask()

    def _ask_one(self, lane: Lane) -> bool:
        if self._reference and self._reference.holds_back(lane):
            return False
        if self._sweeper and self._sweeper.holds_back(lane, self._now):
            return False
        if (spent := self._spending.spent(lane.number)) and (lane.backlog or lane.backlog.deferred):
            lane.recovery.stop("budget", *spent)
        if not self._spending.allows(lane.number):
            return False
        # A function is loaded once, so one worker asks it.
        first = lane.target.function is not None
        worker = self._workers.free_member(first=first)
        # A fresh case is taken only when it is sure to be asked: the log counts on their order.
        job = lane.next_job(self._now, only_alone=worker is None)
        if job is None:
            return False
        if job.alone:
            worker = self._workers.free_member(alone=True, first=first)
        # The first turn of a conversation may serve as a witness, but not while a later one is being asked.
        if worker is None or job.case in self._jobs:
            if not job.witness:
                lane.backlog.put_first(job)
            return False
        number, repetition, target = self._plan.place(job.case)
        question = self._source.question(number)
        prompt = worded(question, lane.target.wording).prompt
        if self._sweeper:
            prompt = self._sweeper.prompt(lane, job.case, prompt)
        if question.converses and job.history is None:
            job.history = self._source.replies(job.case).history if job.case in self._begun and not job.witness else ()
        job.grader = question.grader
        marks = lane.start(job, prompt, self._now)
        self._jobs[job.case] = job
        self._workers.hand(worker, job.case, alone=job.alone)
        order = Ask(
            job.case,
            target,
            prompt,
            job.streamed,
            repetition,
            job.replica,
            not job.had_temperature,
            job.witness,
            job.history,
            marks,
            question.converses and is_last_turn(lane.target, job),
        )
        if lane.target.pace.rerun:
            self._orders.append((worker, order))
        else:
            self._unsent[job.case] = worker, order
        return True

    def _stored_order(self, case: int) -> Grade:
        history, latest, unchecked = self._source.replies(case)
        assert latest
        return Grade(case, self._source.question(self._plan.place(case).question).grader, latest, history, unchecked)

    def _counted(self, report: records.Counted) -> None:
        del self._counting.held[report.case]
        if report.reasoning_tokens is None:
            self._counting.no_tokenizer(self._lane_of(report.case))
        else:
            self._log(report)

    def _finish(self) -> None:
        if self._cancelled_at is None:
            if self._grading.busy or not self._hosting.is_done or not all(map(self._counting.is_done, self._lanes)):
                return
        elif self._now < self._cancelled_at + 2 * _CANCEL_GRACE_S:
            landing = self._jobs and self._now < self._cancelled_at + _CANCEL_GRACE_S
            if landing or self._grading.busy or any(lane.uncommitted for lane in self._lanes):
                return
        self._log(records.Finished(self._outcome()))
        self._finished = True

    def _outcome(self) -> records.RunOutcome:
        cases = self._stopper.cases if self._stopper else self._plan.cases_per_target * len(self._lanes)
        if self._resolved >= cases:
            return "completed"
        if self._cancelled_at is not None:
            return "cancelled"
        stopped = not self._offline and all(lane.stopped for lane in self._lanes)
        return "aborted" if stopped and not self._resolved else "partial"
