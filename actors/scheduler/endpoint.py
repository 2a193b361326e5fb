"""What is known of one target at one address: whether it is up, whether it streams, and whose fault a failure is."""

import math

from actors.scheduler.backlog import Job
from actors.scheduler.endings import StreamEndings
from actors.scheduler.limit import Limit
from protocol.answers import Failure

_DOWN_AFTER_CASES = 3
# These point at the server or its gateway, and seldom at a question.
SERVERS_TROUBLE = ("unavailable", "foreign", "not_found")


class Endpoint:
    def __init__(self, url: str, limit: Limit, most: int, *, reached: bool, answered: bool) -> None:
        self.url, self.limit, self._most = url, limit, most
        self.reached, self.answered = reached, answered
        # Those of every target at this host, itself included.
        self.at_host = [self]
        self.streams: bool | None = None
        self.endings = StreamEndings()
        self.on_wire = 0
        # While it is down it is given one request at a time, the probe, and none before `open_at`.
        self.down = False
        self.open_at = -math.inf
        # The part of that wait that the server asked for, which no answer shortens.
        self.throttled_until = -math.inf
        self.probe: int | None = None
        # Probes that followed a failure with no pause, since the last answer.
        self.quick_probes = 0
        # The next probe is a case that has been answered, or waits for the target's requests to land.
        self.wants_witness = self.wants_landings = False
        # It refused in a way that no wait cures, or has never worked. The first also means that it is not probed.
        self.retired = False
        self.hopeless = False
        # Pauses since the last answer.
        self.pauses = 0
        self.answered_at = self._answered_request_at = -math.inf
        self._streak: dict[int, Job] = {}

    def has_room(self, now: float) -> bool:
        if self.retired or self.on_wire >= self._most + self.limit.queued or now < self.open_at:
            return False
        return (not self.down or self.probe is None) and self.limit.has_room(now)

    def wake_at(self, now: float) -> float | None:
        return self.open_at if now < self.open_at else self.limit.wake_at(now)

    def take(self, job: Job) -> None:
        self.limit.take(job.asked_at, job.likely_tokens)
        self.on_wire += 1
        self.wants_witness = self.wants_landings = False
        if self.down:
            self.probe = job.case

    def land(self, job: Job, tokens: int) -> bool:
        """Returns whether the request was the probe."""
        self.limit.land(tokens - job.likely_tokens)
        self.on_wire -= 1
        if self.probe != job.case:
            return False
        self.probe = None
        return True

    def alive(self) -> None:
        self.down = self.hopeless = self.wants_witness = self.wants_landings = False
        self.probe, self.pauses, self.quick_probes = None, 0, 0
        self.open_at = self.throttled_until
        self._streak.clear()

    def succeeded(self, job: Job, now: float) -> None:
        self.alive()
        self.reached = self.answered = True
        self.answered_at = now
        self._answered_request_at = max(self._answered_request_at, job.asked_at)
        if job.streamed:
            self.streams = self.streams is not False
        elif job.stream_failure and job.stream_failure.stream_fault != "interrupted":
            self.streams = False

    def blames_case(self, job: Job, failure: Failure) -> bool:
        """Whether the endpoint has shown that it works since this case first failed.

        A server that is shutting down finishes what it holds while it turns the rest away as unavailable, so
        against that only a later request counts.
        """
        proof_at = self._answered_request_at if failure.kind in SERVERS_TROUBLE else self.answered_at
        return failure.kind != "unreachable" and job.first_failed_at is not None and proof_at >= job.first_failed_at

    def may_be_wrong_address(self, failure: Failure) -> bool:
        """That looks like an outage, except that it has never worked: not for a target that had the slots, either."""
        if failure.kind == "foreign":
            return not any(one.answered for one in self.at_host if one.url == self.url)
        return not any(one.reached for one in self.at_host)

    @property
    def has_right_path(self) -> bool:
        """Then a 404 may be a gateway's, whose server is gone. Beside a target that is well, it is about the model."""
        return self.answered or any(one.answered and one.down for one in self.at_host if one.url == self.url)

    def completes_streak(self, job: Job) -> bool:
        self._streak[job.case] = job
        return len(self._streak) >= _DOWN_AFTER_CASES

    def go_down(self) -> None:
        """What looked like failures of cases was the start of an outage, so they get their tries back."""
        self.down = True
        for job in self._streak.values():
            job.charges = 0
        self._streak.clear()
