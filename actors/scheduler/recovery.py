"""What each kind of failure means for a case, its endpoint and its target.

A failure is charged to a case only while the endpoint seems well. Throttling and outages cost time, up to the
target's patience, and never a try.
"""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from actors.scheduler.backlog import Backlog, Job
from actors.scheduler.endings import UNMARKED
from actors.scheduler.endpoint import SERVERS_TROUBLE, Endpoint
from protocol import records
from protocol.answers import Failure
from protocol.plan import Target

_LONGEST_RETRY_WAIT_S = 30.0
_LONGEST_PROBE_WAIT_S = 8.0
_LONGEST_THROTTLE_WAIT_S = 60.0
_SHORTEST_PAUSE_S = 0.05
# A case that keeps being throttled may be too large for the limit, and would pause the endpoint at every turn.
_LAST_AFTER_THROTTLES = 3
# A target that is throttled this often in a row, while another on its key is answered, has a limit of its own.
_OWN_LIMIT_AFTER_PAUSES = 2
# Cases that need an answer anyway are tried before a witness is paid for, and more of them where there is no witness.
_QUICK_PROBES = 3
_QUICK_PROBES_WITHOUT_WITNESS = 16
# Without a most, a server that keeps failing its witness could keep bad questions in the run for ever.
_MOST_PARDONS = 4


class Witness(NamedTuple):
    tokens: int
    case: int
    streamed: bool


class Recovery:
    def __init__(
        self,
        number: int,
        target: Target,
        endpoints: Sequence[Endpoint],
        backlog: Backlog,
        log: Callable[[records.Record], None],
        random: Random,
    ) -> None:
        self._number, self._target, self._endpoints, self._backlog = number, target, endpoints, backlog
        self._pace, self._log, self._random = target.pace, log, random
        self.stopped = False
        self.omit_temperature = False
        # After a 429, the next request is another case.
        self.wants_probe = False
        # The cheapest case that is known to have been answered. Asking it again tells bad questions from an outage.
        self.witness: Witness | None = None
        self._waiting_since: float | None = None
        # The end of the latest pause, and the start of the latest that was for an outage.
        self._paused_until = self._outage_at = -math.inf

    def stop(self, code: records.StopCode, cause: str, advice: str) -> None:
        if not self.stopped:
            self.stopped = True
            self._log(records.Stopped(self._number, code, cause, advice or f"{cause}."))

    def answered(self) -> None:
        self._waiting_since = None
        for endpoint in self._endpoints:
            endpoint.wants_landings = False

    def carry_pause(self, now: float, wait_s: float, cause: str) -> None:
        """Sits out the rest of a pause that the server asked of an earlier scheduler."""
        if wait_s > 0 and self._backlog and not self.stopped and self._affordable(now, 0.0, wait_s, cause) is not None:
            for endpoint in self._endpoints:
                endpoint.limit.open_at = max(endpoint.limit.open_at, now + wait_s)

    def failed(self, job: Job, failure: Failure, now: float, *, was_probe: bool) -> None:
        endpoint = self._endpoints[job.replica]
        endpoint.reached |= failure.kind != "unreachable"
        if self._was_passed_over(job):
            self._waiting_since = None
        job.failure = failure
        doubted = job.stream_failure is not None and job.stream_failure.cause == UNMARKED
        if job.stream_failure and job.stream_failure.stream_fault == "interrupted":
            job.stream_failure = None
        if self.stopped:
            if failure.retry_after_s:
                self._log(records.Paused(self._number, failure.retry_after_s, failure.cause, throttled=True))
            return
        if job.witness:
            if failure.kind == "throttled":
                self._pause_for_throttle(job, failure, now)
            elif endpoint.down:
                self._pause_for_outage(endpoint, failure, now)
        elif not self._pace.rerun:
            self._give_up(job, failure, now)
        elif failure.cause == UNMARKED and (job.streamed or not endpoint.endings.gives_reasons):
            endpoint.alive()
            job.stream_failure = None if endpoint.endings.on_trial else failure
            self._ask_again(job, failure.cause)
        elif doubted and failure.kind == "rejected" and endpoint.endings.refused_whole():
            self._ask_again(job, failure.cause)
        elif failure.refuses_temperature and job.had_temperature and not self._target.temperature_given:
            self._drop_temperature(job, failure)
        elif self._stream_was_at_fault(job, failure) and (not was_probe or failure.kind == "rejected"):
            job.stream_failure = failure
            self._ask_again(job, f"{failure.cause}; asking without streaming")
        elif failure.kind == "fatal" or (failure.kind == "not_found" and not endpoint.has_right_path):
            self._refused(job, failure)
        elif failure.kind == "throttled":
            self._throttled(job, failure, now)
        elif failure.kind == "rejected":
            endpoint.alive()
            self._log(records.Unresolved(job.case, failure.cause, failure.detail))
        else:
            self._unanswered(job, failure, now, was_probe)

    def _was_passed_over(self, job: Job) -> bool:
        """Whether the host went on to answer other targets after our last pause, so that this wait is a new one."""
        answered_at = self._endpoints[job.replica].limit.answered_at
        return min(answered_at, job.asked_at) > self._paused_until + _LONGEST_PROBE_WAIT_S

    def _ask_again(self, job: Job, cause: str) -> None:
        self._log(records.RetryScheduled(job.case, 0.0, cause))
        self._backlog.put_first(job)

    def _give_up(self, job: Job, failure: Failure, now: float) -> None:
        """With no second try to be had, the target stops rather than spend its other cases on an outage."""
        endpoint = self._endpoints[job.replica]
        self._log(records.Unresolved(job.case, failure.cause, failure.detail))
        if failure.kind in ("fatal", "not_found"):
            self.stop("refused", failure.cause, failure.advice)
        elif failure.kind != "rejected" and endpoint.completes_streak(job):
            advice = f"Several cases failed in a row ({failure.cause}). Fix the cause, then resume."
            self.stop("patience", failure.cause, failure.advice or advice)
            if failure.retry_after_s:
                self._log(records.Paused(self._number, failure.retry_after_s, failure.cause, throttled=True))
        elif failure.retry_after_s and self._affordable(now, 0.0, failure.retry_after_s, failure.cause):
            self._log(records.Paused(self._number, failure.retry_after_s, failure.cause, throttled=True))
            endpoint.limit.throttled(now, job.asked_at, failure.retry_after_s)

    def _stream_was_at_fault(self, job: Job, failure: Failure) -> bool:
        if failure.stream_fault == "suspected":
            return job.streamed and not self._endpoints[job.replica].streams
        return job.streamed and failure.stream_fault is not None

    def _drop_temperature(self, job: Job, failure: Failure) -> None:
        if not self.omit_temperature:
            self.omit_temperature = True
            message = "The model refused the default temperature, so it is asked with none."
            self._log(records.Noted(self._number, "temperature_dropped", message))
        self._ask_again(job, failure.cause)

    def _refused(self, job: Job, failure: Failure) -> None:
        endpoint = self._endpoints[job.replica]
        was_retired, endpoint.retired = endpoint.retired, True
        if self._all_given_up():
            self.stop("refused", failure.cause, failure.advice)
            return
        if not was_retired:
            self._log(records.Noted(self._number, "replica_down", f"A replica was dropped: {failure.advice}"))
        self._backlog.put_first(job)

    def _pause_for_throttle(self, job: Job, failure: Failure, now: float) -> float | None:
        """Returns the wait, or None where patience is spent."""
        endpoint = self._endpoints[job.replica]
        limit, asked_s = endpoint.limit, failure.retry_after_s
        others_answered = limit.answered_at > max(endpoint.answered_at, self._waiting_since or now)
        alone = others_answered and endpoint.pauses >= _OWN_LIMIT_AFTER_PAUSES
        if others_answered and not alone:
            self._waiting_since = now
        open_at = endpoint.open_at if alone else limit.open_at
        news = now >= open_at if alone else limit.is_news(job.asked_at)
        endpoint.pauses += news
        trusted = asked_s is not None and endpoint.pauses == 1
        own_s = 0.0 if trusted or not news else self._backoff(endpoint.pauses, _LONGEST_THROTTLE_WAIT_S)
        wait_s = self._affordable(now, own_s, asked_s or 0.0, failure.cause, endpoint)
        if wait_s is None:
            return None
        if now + wait_s > open_at:
            self._log(records.Paused(self._number, wait_s, self._at(endpoint, failure.cause), throttled=True))
        if alone:
            endpoint.down = True
            endpoint.open_at = endpoint.throttled_until = max(open_at, now + wait_s)
        else:
            limit.throttled(now, job.asked_at, wait_s)
        return max(open_at - now, wait_s)

    def _throttled(self, job: Job, failure: Failure, now: float) -> None:
        if (wait_s := self._pause_for_throttle(job, failure, now)) is None:
            return
        self._log(records.RetryScheduled(job.case, wait_s, failure.cause))
        self.wants_probe = True
        job.throttles += 1
        if job.throttles >= _LAST_AFTER_THROTTLES:
            self._backlog.put_last(job)
        else:
            self._backlog.put(job)

    def _unanswered(self, job: Job, failure: Failure, now: float, was_probe: bool) -> None:
        endpoint = self._endpoints[job.replica]
        was_down, own_fault = endpoint.down, endpoint.blames_case(job, failure)
        if job.first_failed_at is None:
            job.first_failed_at = now
        elif own_fault and job.first_failed_at <= self._outage_at and job.pardons < _MOST_PARDONS:
            # Answers since then show only that the outage ended. This may be the next.
            job.first_failed_at, job.pardons, own_fault = now, job.pardons + 1, False
        if not own_fault and (was_down or self._suggests_outage(job, failure)):
            endpoint.go_down()
        endpoint.hopeless = endpoint.down and endpoint.may_be_wrong_address(failure)
        if self._all_given_up():
            self.stop("unreachable", failure.cause, failure.advice)
            return
        news = was_probe or not was_down or endpoint.wants_landings
        if endpoint.down and news and not self._seeks_proof(endpoint, failure):
            self._pause_for_outage(endpoint, failure, now)
        if not endpoint.down or own_fault:
            self._charge(job, failure, now)
            return
        if self._stream_was_at_fault(job, failure):
            job.stream_failure = failure
        wait_s = 0.0 if self._has_other(endpoint) else max(0.0, endpoint.open_at - now)
        self._log(records.RetryScheduled(job.case, wait_s, failure.cause))
        self._backlog.put(job)

    def _suggests_outage(self, job: Job, failure: Failure) -> bool:
        if failure.kind == "unreachable" or self._endpoints[job.replica].completes_streak(job):
            return True
        # At the end of a run, or as far ahead as a race allows, too few cases are left for a streak.
        last_try = job.charges >= self._pace.retries and not self._backlog.has_untried
        return last_try and failure.kind in SERVERS_TROUBLE and self.witness is not None

    def _seeks_proof(self, endpoint: Endpoint, failure: Failure) -> bool:
        """Whether there is a way left to learn at once that the questions are at fault, and not the endpoint."""
        endpoint.wants_landings = False
        if failure.kind == "unreachable" or endpoint.hopeless or self._has_other(endpoint):
            return False
        most = _QUICK_PROBES if self.witness else _QUICK_PROBES_WITHOUT_WITNESS * self._backlog.has_untried
        if endpoint.quick_probes < most:
            endpoint.quick_probes += 1
        elif self.witness:
            endpoint.wants_witness = True
        elif any(one.on_wire for one in self._endpoints):
            endpoint.wants_landings = True
        else:
            return False
        return True

    def _all_given_up(self) -> bool:
        return all(one.retired or (one.hopeless and not one.on_wire) for one in self._endpoints)

    def _has_other(self, endpoint: Endpoint | None) -> bool:
        """Whether another replica is well."""
        return endpoint is not None and any(
            other is not endpoint and not (other.down or other.retired) for other in self._endpoints
        )

    def _at(self, endpoint: Endpoint, cause: str) -> str:
        return f"{cause} at {endpoint.url}" if len(self._endpoints) > 1 else cause

    def _pause_for_outage(self, endpoint: Endpoint, failure: Failure, now: float) -> None:
        endpoint.pauses += 1
        own_s = self._backoff(endpoint.pauses, _LONGEST_PROBE_WAIT_S)
        if (wait_s := self._affordable(now, own_s, 0.0, failure.cause, endpoint)) is None:
            return
        endpoint.open_at = max(endpoint.open_at, now + wait_s)
        if not self._has_other(endpoint):
            self._outage_at = now
            self._log(records.Paused(self._number, wait_s, f"endpoint down: {failure.cause}", throttled=False))
        elif endpoint.pauses == 1:
            self._log(records.Noted(self._number, "replica_down", f"{endpoint.url} went down ({failure.cause})."))

    def _charge(self, job: Job, failure: Failure, now: float) -> None:
        job.charges += 1
        wait_s = self._backoff(job.charges, _LONGEST_RETRY_WAIT_S)
        if job.charges > self._pace.retries:
            self._backlog.deferred.append(job)
        elif job.waited_s + wait_s > self._pace.patience_s:
            self._log(records.Unresolved(job.case, failure.cause, failure.detail))
        else:
            job.waited_s += wait_s
            self._log(records.RetryScheduled(job.case, wait_s, failure.cause))
            self._backlog.put(job, not_before=now + wait_s)

    def _backoff(self, step: int, longest_s: float) -> float:
        first_s = self._pace.retry_backoff_s
        return min(first_s * 2.0 ** min(step - 1, 32), max(first_s, longest_s)) * self._random.uniform(0.75, 1.25)

    def _affordable(
        self, now: float, own_s: float, asked_s: float, cause: str, endpoint: Endpoint | None = None
    ) -> float | None:
        """The pause to take, or None where patience is spent. Only our own backoff is ever shortened to fit."""
        shortest_s = max(asked_s, _SHORTEST_PAUSE_S)
        if any(
            other is not endpoint and other.limit.open_at <= now and not (other.down or other.retired)
            for other in self._endpoints
            if endpoint
        ):
            # The target is not waiting: another replica carries on.
            return max(shortest_s, own_s)
        if self._waiting_since is None:
            self._waiting_since = now
        left_s = self._waiting_since + self._pace.patience_s - now
        if shortest_s <= left_s:
            wait_s = max(shortest_s, min(own_s, left_s))
            self._paused_until = max(self._paused_until, now + wait_s)
            return wait_s
        if asked_s:
            self._log(records.Paused(self._number, asked_s, cause, throttled=True))
        problem = f"asks for a wait of {asked_s:.0f} s" if asked_s >= 1 else "gives no answer"
        advice = (
            f"{(endpoint or self._endpoints[0]).url} {problem} ({cause}), and waiting longer would pass --patience "
            f"({self._pace.patience_s:g} s). Resume later, or with more --patience."
        )
        self.stop("patience", cause, advice)
        return None
