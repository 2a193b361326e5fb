"""One target's way through its cases: what each kind of failure means, and what is asked next.

A failure is charged to a case only while the endpoint seems well. Throttling and outages cost time, up to the
target's patience, and never a try.
"""

from collections.abc import Callable
from random import Random
from typing import Literal

from actors.scheduler.backlog import Backlog, Job
from actors.scheduler.crew import ALONE_AFTER_DEATHS
from actors.scheduler.endpoint import Endpoint
from protocol import records
from protocol.answers import Failure
from protocol.messages import Gauge
from protocol.plan import Target

_LONGEST_RETRY_WAIT_S = 30.0
_LONGEST_PROBE_WAIT_S = 8.0
_LONGEST_THROTTLE_WAIT_S = 60.0
_SHORTEST_PAUSE_S = 0.05
# A case that keeps being throttled may be too large for the limit, and would pause the endpoint at every turn.
_LAST_AFTER_THROTTLES = 3


class Lane:
    def __init__(
        self,
        number: int,
        target: Target,
        endpoint: Endpoint,
        backlog: Backlog,
        log: Callable[[records.Record], None],
        random: Random,
    ) -> None:
        self.number, self.target, self.endpoint, self.backlog = number, target, endpoint, backlog
        self._pace, self._log, self._random = target.pace, log, random
        self.stopped = False
        # Answers that are on their way to the log.
        self.uncommitted = 0
        # Whether this pass has brought an answer, which earns its failures another pass.
        self._pass_answered = endpoint.answered
        self._waiting_since: float | None = None
        self._wants_probe = False
        self._window = endpoint.limit.window

    @property
    def asking(self) -> bool:
        return self.endpoint.on_wire > 0 or (not self.stopped and bool(self.backlog or self.backlog.deferred))

    def wake_at(self, now: float) -> float | None:
        if self.stopped or not self.backlog:
            return None
        return self.backlog.wake_at if self.endpoint.has_room(now) else self.endpoint.wake_at(now)

    def gauge(self, now: float) -> Gauge:
        endpoint = self.endpoint
        open_at = max(endpoint.limit.open_at, endpoint.open_at if endpoint.down else now)
        return Gauge(endpoint.on_wire, endpoint.limit.window, max(0.0, open_at - now))

    def carry_pause(self, now: float, wait_s: float, cause: str) -> None:
        """Sits out the rest of a pause that the server asked of an earlier scheduler."""
        if wait_s > 0 and self.backlog and not self.stopped and self._affordable(now, 0.0, wait_s, cause) is not None:
            self.endpoint.limit.open_at = max(self.endpoint.limit.open_at, now + wait_s)

    def next_job(self, now: float, *, only_alone: bool = False) -> Job | None:
        if self.stopped:
            return None
        if self.backlog.deferred and not self.backlog and not self.endpoint.on_wire:
            self._end_pass()
        if not self.endpoint.has_room(now):
            return None
        if only_alone:
            return self.backlog.take_alone()
        return self.backlog.take(now, probe=self.endpoint.down or self._wants_probe)

    def _end_pass(self) -> None:
        if self._pass_answered:
            self._pass_answered = False
            self.backlog.begin_pass()
            return
        for job in self.backlog.deferred:
            assert job.failure
            self._log(records.Unresolved(job.case, job.failure.cause, job.failure.detail))
        self.backlog.deferred = []

    def start(self, job: Job, now: float) -> None:
        job.asked_at = now
        job.streamed = self._pace.stream and self.endpoint.streams is not False and not job.stream_failure
        self._wants_probe = False
        self.endpoint.take(job)
        self._log(records.Asked(job.case))

    def answered(self, job: Job, now: float) -> None:
        """The slot stays held until `committed`."""
        self.endpoint.land(job)
        self.uncommitted += 1
        self.endpoint.succeeded(job, now)
        self.endpoint.limit.answered(now, job.asked_at)
        self._pass_answered, self._waiting_since = True, None
        self._note_window("answers came without a 429")

    def committed(self, now: float) -> None:
        self.uncommitted -= 1
        self.endpoint.limit.release(now + self._pace.delay_s if self._pace.delay_s else None)

    def orphaned(self, job: Job) -> None:
        self.endpoint.land(job)
        self.endpoint.limit.release()
        job.deaths += 1
        if job.deaths > ALONE_AFTER_DEATHS:
            self._log(records.Unresolved(job.case, "the worker died each time that it asked this"))
        else:
            self.backlog.put_first(job)

    def failed(self, job: Job, failure: Failure, now: float) -> None:
        endpoint = self.endpoint
        was_probe = endpoint.land(job)
        endpoint.limit.release()
        endpoint.reached |= failure.kind != "unreachable"
        job.failure = failure
        if job.stream_failure and job.stream_failure.stream_fault == "interrupted":
            job.stream_failure = None
        if self.stopped:
            return
        if self._stream_was_at_fault(job, failure) and not was_probe:
            job.stream_failure = failure
            self._log(records.RetryScheduled(job.case, 0.0, f"{failure.cause}; asking without streaming"))
            self.backlog.put_first(job)
        elif failure.kind == "fatal" or (failure.kind == "not_found" and not endpoint.answered):
            self._stop("refused", failure.cause, failure.advice)
        elif failure.kind == "throttled":
            self._throttled(job, failure, now)
        elif failure.kind in ("rejected", "not_found"):
            self._rejected(job, failure)
        else:
            self._unanswered(job, failure, now, was_probe)

    def _stream_was_at_fault(self, job: Job, failure: Failure) -> bool:
        if failure.stream_fault == "suspected":
            return job.streamed and not self.endpoint.streams
        return job.streamed and failure.stream_fault is not None

    def _rejected(self, job: Job, failure: Failure) -> None:
        self.endpoint.alive()
        if self._stream_was_at_fault(job, failure):
            self.backlog.put_first(job)
        else:
            self._log(records.Unresolved(job.case, failure.cause, failure.detail))

    def _throttled(self, job: Job, failure: Failure, now: float) -> None:
        endpoint, limit = self.endpoint, self.endpoint.limit
        asked_s = failure.retry_after_s
        if limit.is_news(job.asked_at):
            endpoint.pauses += 1
            trusted = asked_s is not None and endpoint.pauses == 1
            own_s = 0.0 if trusted else self._backoff(endpoint.pauses, _LONGEST_THROTTLE_WAIT_S)
        else:
            own_s = limit.open_at - now
        wait_s = self._affordable(now, own_s, asked_s or 0.0, failure.cause)
        if wait_s is None:
            return
        if limit.is_news(job.asked_at) or now + wait_s > limit.open_at:
            self._log(records.Paused(self.number, wait_s, failure.cause, throttled=True))
        limit.throttled(now, job.asked_at, wait_s)
        self._note_window(failure.cause)
        self._log(records.RetryScheduled(job.case, limit.open_at - now, failure.cause))
        self._wants_probe = True
        job.throttles += 1
        if job.throttles >= _LAST_AFTER_THROTTLES:
            self.backlog.put_last(job)
        else:
            self.backlog.put(job)

    def _unanswered(self, job: Job, failure: Failure, now: float, was_probe: bool) -> None:
        endpoint, was_down = self.endpoint, self.endpoint.down
        own_fault = failure.kind != "unreachable" and endpoint.blames_case(job, failure)
        if job.first_failed_at is None:
            job.first_failed_at = now
        if not own_fault and (was_down or failure.kind == "unreachable" or endpoint.completes_streak(job)):
            endpoint.go_down()
        # A wrong address looks like an outage, except that it has never worked.
        hopeless = not endpoint.reached or (failure.kind == "foreign" and not endpoint.answered)
        if endpoint.down and hopeless and not endpoint.on_wire:
            self._stop("unreachable", failure.cause, failure.advice)
            return
        if endpoint.down and (was_probe or not was_down):
            self._pause_for_outage(failure, now)
        if endpoint.down and not own_fault:
            if was_probe and self._stream_was_at_fault(job, failure):
                job.stream_failure = failure
            self._log(records.RetryScheduled(job.case, max(0.0, endpoint.open_at - now), failure.cause))
            self.backlog.put(job)
        else:
            self._charge(job, failure, now)

    def _pause_for_outage(self, failure: Failure, now: float) -> None:
        self.endpoint.pauses += 1
        wait_s = self._affordable(now, self._backoff(self.endpoint.pauses, _LONGEST_PROBE_WAIT_S), 0.0, failure.cause)
        if wait_s is not None:
            self.endpoint.open_at = now + wait_s
            self._log(records.Paused(self.number, wait_s, f"endpoint down: {failure.cause}", throttled=False))

    def _charge(self, job: Job, failure: Failure, now: float) -> None:
        job.charges += 1
        wait_s = self._backoff(job.charges, _LONGEST_RETRY_WAIT_S)
        if job.charges > self._pace.retries:
            self.backlog.deferred.append(job)
        elif job.waited_s + wait_s > self._pace.patience_s:
            self._log(records.Unresolved(job.case, failure.cause, failure.detail))
        else:
            job.waited_s += wait_s
            self._log(records.RetryScheduled(job.case, wait_s, failure.cause))
            self.backlog.put(job, not_before=now + wait_s)

    def _backoff(self, step: int, longest_s: float) -> float:
        first_s = self._pace.retry_backoff_s
        return min(first_s * 2.0 ** min(step - 1, 32), max(first_s, longest_s)) * self._random.uniform(0.75, 1.25)

    def _affordable(self, now: float, own_s: float, asked_s: float, cause: str) -> float | None:
        """The pause to take, or None where patience is spent. Only our own backoff is ever shortened to fit."""
        if self._waiting_since is None:
            self._waiting_since = now
        left_s = self._waiting_since + self._pace.patience_s - now
        shortest_s = max(asked_s, _SHORTEST_PAUSE_S)
        if shortest_s <= left_s:
            return max(shortest_s, min(own_s, left_s))
        if asked_s:
            self._log(records.Paused(self.number, asked_s, cause, throttled=True))
        problem = f"asks for a wait of {asked_s:.0f} s" if asked_s >= 1 else "gives no answer"
        advice = (
            f"{self.target.base_url} {problem} ({cause}), and waiting longer would pass --patience "
            f"({self._pace.patience_s:g} s). Resume later, or with more --patience."
        )
        self._stop("patience", cause, advice)
        return None

    def _stop(self, code: Literal["unreachable", "refused", "patience"], cause: str, advice: str) -> None:
        self.stopped = True
        self._log(records.Stopped(self.number, code, cause, advice or f"{cause}."))

    def _note_window(self, cause: str) -> None:
        if self._window != self.endpoint.limit.window:
            self._window = self.endpoint.limit.window
            self._log(records.Throttled(self.number, self._window, cause))
