"""One target's way through its cases: which is asked next, and of which replica."""

from collections.abc import Callable, Sequence
from random import Random

from msgspec import structs

from actors.scheduler.backlog import Backlog, Job
from actors.scheduler.caching.siblings import Siblings
from actors.scheduler.caching.warmth import Warmth
from actors.scheduler.crew import ALONE_AFTER_DEATHS
from actors.scheduler.cut_replies import CutReplies
from actors.scheduler.endings import UNMARKED
from actors.scheduler.endpoint import Endpoint
from actors.scheduler.recovery import Recovery, Witness
from actors.scheduler.spending import Meter, tokens_of
from actors.store.totals import MOST_NAMES, TargetTotals
from protocol import records
from protocol.answers import Failure, Response, Turn
from protocol.beginnings import Mark
from protocol.messages import Gauge
from protocol.model_names import by_model
from protocol.plan import Target
from protocol.tokens import rough_request_tokens

_WITNESSED = "answered again, which shows that the endpoint is up"


def _wasted(response: Response, cause: str) -> Failure:
    return Failure(
        "transient",
        cause,
        stream_fault="interrupted" if cause == UNMARKED else None,
        prompt_tokens=response.prompt_tokens,
        completion_tokens=response.completion_tokens,
        cost_usd=response.cost_usd,
    )


class Lane:
    def __init__(
        self,
        number: int,
        target: Target,
        endpoints: Sequence[Endpoint],
        backlog: Backlog,
        meter: Meter,
        past: TargetTotals,
        log: Callable[[records.Record], None],
        random: Random,
    ) -> None:
        self.number, self.target, self.endpoints, self.backlog = number, target, endpoints, backlog
        self.meter, self._log = meter, log
        self.recovery = Recovery(number, target, endpoints, backlog, log, random)
        self.recovery.stopped = past.stopped is not None
        self.recovery.omit_temperature = any(note.topic == "temperature_dropped" for note in past.notes)
        # False while the target waits for a server that we start.
        self.served = target.server is None
        # Those whose answers are on their way to the log.
        self.uncommitted: dict[int, Job] = {}
        self._last_answer_s = 0.0
        # The conversations whose latest reply may not be their last. Each keeps its slot, at the replica named here,
        # so that no other prompt takes its place in the server's cache.
        self.between_turns: dict[int, int | None] = {}
        # Whether this pass has brought an answer, which earns its failures another pass.
        self._pass_answered = past.answered
        self._models = list(past.served_models)
        self.cut_replies = CutReplies(past)
        # Where its prompts share long beginnings, and where they are also asked in an order that suits those.
        self.warmth: Warmth | None = None
        self.siblings: Siblings | None = None
        # In that order, the cases that the log has yet to mention.
        self.unmentioned = range(0)
        self._witnessing = False
        self._caveats: set[str] = set()
        self._window = self._windows()
        self._reply_tokens = past.completion_tokens // past.metered if past.metered else target.sampling.max_tokens or 0

    @property
    def stopped(self) -> bool:
        return self.recovery.stopped

    @property
    def asking(self) -> bool:
        if self.meter.in_flight or self.uncommitted:
            return True
        return not self.stopped and self.has_more

    @property
    def has_more(self) -> bool:
        return self.has_cases or bool(self.between_turns)

    @property
    def has_cases(self) -> bool:
        backlog = self.backlog
        return bool(backlog or backlog.deferred or backlog.withheld or backlog.later)

    @property
    def is_held_back(self) -> bool:
        """It has nothing to do until more of its cases are let through."""
        busy = self.meter.in_flight or self.uncommitted or self.between_turns or self.backlog or self.backlog.deferred
        return self.asking and not busy

    def remember(self, case: int, response: Response) -> None:
        """Takes in an answer that an earlier scheduler stored."""
        self._offer_witness(case, response, tokens_of(response, 0))
        for endpoint in self.endpoints:
            if response.replica in (None, endpoint.url):
                endpoint.endings.gives_reasons |= response.finish_reason is not None

    def _offer_witness(self, case: int, response: Response, tokens: int) -> None:
        if self.recovery.witness is None or tokens < self.recovery.witness.tokens:
            self.recovery.witness = Witness(tokens, case, response.streamed)

    def wake_at(self, now: float) -> float | None:
        if self.stopped or not self.backlog:
            return None
        times = [self.backlog.wake_at if one.has_room(now) else one.wake_at(now) for one in self.endpoints]
        if self.warmth and self.siblings:
            times.append(self.warmth.wake_at(now))
        return min((time for time in times if time is not None and time > now), default=None)

    def _windows(self) -> int:
        return sum(min(endpoint.limit.window, self.target.pace.concurrency) for endpoint in self.endpoints)

    def reopen(self, wanted: int) -> bool:
        """Returns whether 429s had left room for fewer requests at once than are `wanted`."""
        if self._windows() >= wanted:
            return False
        for endpoint in self.endpoints:
            endpoint.limit.reopen()
        self._note_window(records.GREW)
        return True

    def gauge(self, now: float, most: int | None = None) -> Gauge:
        open_at = min(max(endpoint.limit.open_at, endpoint.open_at) for endpoint in self.endpoints)
        allowed = min(self._windows(), most) if most else self._windows()
        return Gauge(self.meter.in_flight, allowed, max(0.0, open_at - now), self.served)

    def next_job(self, now: float, *, only_alone: bool = False) -> Job | None:
        """Every replica is kept as full as its window allows, so the quicker ones take more."""
        if self.stopped or not self.served:
            return None
        self.end_pass()
        endpoints = self.endpoints
        rooms = [number for number, one in enumerate(endpoints) if one.has_room(now) and not self._holds_back(one)]
        if not rooms:
            return None
        if len(rooms) > 1:
            rooms.sort(key=lambda number: (endpoints[number].down, endpoints[number].on_wire))
        if endpoints[rooms[0]].wants_witness and (witness := self.recovery.witness) and self.backlog and not only_alone:
            return Job(witness.case, witness=True, replica=rooms[0], streamed=witness.streamed)
        probe = endpoints[rooms[0]].down or self.recovery.wants_probe
        up = [number for number in rooms if not endpoints[number].down] if self.siblings else rooms
        job = self.backlog.take_alone() if only_alone else self.backlog.take(now, probe=probe, rooms=up)
        if job and job.placed:
            job.placed = False
            return job
        if job and not (job.history and not job.failure and job.replica in rooms and not endpoints[job.replica].down):
            failed_here = job.failure and job.replica == rooms[0]
            job.replica = rooms[1] if failed_here and len(rooms) > 1 else rooms[0]
        return job

    def _holds_back(self, endpoint: Endpoint) -> bool:
        return (endpoint.wants_witness and self._witnessing) or (endpoint.wants_landings and self.meter.in_flight > 0)

    def end_pass(self) -> None:
        """Where only cases that are out of tries are left, gives them another pass or gives them up."""
        if not self.backlog.deferred or self.backlog or self.meter.in_flight or self.between_turns or self.stopped:
            return
        if self._pass_answered:
            self._pass_answered = False
            self.backlog.begin_pass()
            return
        for job in self.backlog.deferred:
            assert job.failure
            self._log(records.Unresolved(job.case, job.failure.cause, job.failure.detail))
        self.backlog.deferred = []

    def start(self, job: Job, prompt: str, now: float) -> tuple[Mark, ...]:
        """Returns the marks for its request."""
        endpoint = self.endpoints[job.replica]
        job.asked_at, job.prompt_tokens = now, rough_request_tokens(prompt, job.history or ())
        job.likely_tokens = job.prompt_tokens + self._reply_tokens
        streams = self.target.pace.stream and endpoint.streams is not False and not endpoint.endings.streams_in_vain
        job.streamed = streams and (job.streamed if job.witness else not job.stream_failure)
        job.had_temperature = not self.recovery.omit_temperature
        self.recovery.wants_probe = False
        self.meter.in_flight += 1
        endpoint.take(job)
        if job.witness:
            self._witnessing = True
        else:
            if job.case in self.unmentioned:
                self._mention_before(job.case)
            self._log(records.Asked(job.case))
        if self.siblings:
            self.siblings.fly(job, 1)
        return self.warmth.start(job, now) if self.warmth else ()

    def _mention_before(self, case: int) -> None:
        """The log takes fresh cases from either end alone, so it is told of those that are passed over."""
        if case == self.unmentioned[-1]:
            self.unmentioned = self.unmentioned[:-1]
            return
        place = self.unmentioned.index(case)
        for passed in self.unmentioned[:place]:
            self._log(records.Skipped(passed))
        self.unmentioned = self.unmentioned[place + 1 :]

    def _land(self, job: Job, tokens: int = 0, *, answered: bool = False) -> bool:
        if self.warmth:
            self.warmth.land(job, answered=answered)
        if self.siblings:
            self.siblings.fly(job, -1)
        self.meter.in_flight -= 1
        self._witnessing &= not job.witness
        return self.endpoints[job.replica].land(job, tokens)

    def answered(self, job: Job, response: Response, now: float) -> None:
        """The slot of an answer that is kept stays held until `committed`."""
        endpoint, tokens = self.endpoints[job.replica], tokens_of(response, job.prompt_tokens)
        if job.witness:
            self._discard(job, _wasted(response, _WITNESSED), tokens)
            self._is_up(job, now)
            return
        if not endpoint.endings.accepts(response, asked_whole=not job.streamed):
            self.failed(job, _wasted(response, UNMARKED), now, tokens)
            return
        if job.stream_failure:
            response = structs.replace(response, stream_fallback_reason=job.stream_failure.cause)
        self._log(records.Answered(job.case, response, len(job.history or ())))
        self._land(job, tokens, answered=True)
        self.uncommitted[job.case] = job
        self._last_answer_s = now - job.asked_at
        if job.history is not None:
            self.between_turns[job.case] = job.replica
        self._note_caveat(self.meter.add(response, job.prompt_tokens))
        self._reply_tokens = max(0, (3 * self._reply_tokens + tokens - job.prompt_tokens) // 4)
        self._is_up(job, now)
        if not job.history:
            self._offer_witness(job.case, response, tokens)
        endpoint.limit.answered(now, job.asked_at, (response.time_to_first_token_ms or 0) / 1000)
        if self.target.function and not self.target.pace.delay_s:
            endpoint.limit.called(response.latency_ms or 0.0)
        self._pass_answered = True
        self._note_window(records.GREW)
        self._note_caveat(response.caveat)
        self._note_model(response.served_model, endpoint)

    def _is_up(self, job: Job, now: float) -> None:
        endpoint = self.endpoints[job.replica]
        if endpoint.down and endpoint.pauses and len(self.endpoints) > 1:
            self._log(records.Noted(self.number, "replica_back", f"{endpoint.url} came back."))
        endpoint.succeeded(job, now)
        self.recovery.answered()

    def committed(self, case: int, response: Response, now: float) -> Job:
        self.cut_replies.learn(response)
        job = self.uncommitted.pop(case)
        if job.history is None:
            self._free_slot(job.replica, now)
        return job

    def _free_slot(self, replica: int, now: float) -> None:
        delay_s = self.target.pace.cooldown_s(self._last_answer_s)
        self.endpoints[replica].limit.release(now + delay_s if delay_s else None)

    def end_turn(self, case: int, now: float, go_on_from: tuple[Turn, ...] = (), *, last: bool = False) -> None:
        """The next turn is a new job, with tries of its own."""
        if (replica := self.between_turns.pop(case, None)) is not None:
            self._free_slot(replica, now)
        if go_on_from:
            put = self.backlog.put_last if last else self.backlog.put_first
            put(Job(case, history=go_on_from, replica=replica or 0))

    def orphaned(self, job: Job) -> None:
        self._land(job, job.likely_tokens)
        self.endpoints[job.replica].limit.release()
        if job.witness:
            return
        job.deaths += 1
        if not self.target.pace.rerun:
            self._log(records.Unresolved(job.case, "the worker died"))
        elif job.deaths > ALONE_AFTER_DEATHS:
            self._log(records.Unresolved(job.case, "the worker died each time that it asked this"))
        else:
            self.backlog.put_first(job)

    def _discard(self, job: Job, failure: Failure, tokens: int) -> bool:
        """Counts a try that brought nothing to keep. Returns whether it was the probe."""
        said = (failure.prompt_tokens or 0) + (failure.completion_tokens or 0)
        guessed = max(0, tokens - said)
        self._log(records.Failed(job.case, failure, job.witness, guessed))
        self.meter.waste(said, guessed, failure.cost_usd)
        self.endpoints[job.replica].limit.release()
        return self._land(job, said + guessed)

    def failed(self, job: Job, failure: Failure, now: float, tokens: int = 0) -> None:
        was_probe = self._discard(job, failure, tokens)
        self.recovery.failed(job, failure, now, was_probe=was_probe)
        self._note_window(failure.cause)
        if failure.kind == "rejected":
            self._note_caveat(failure.advice)

    def _note_caveat(self, message: str | None) -> None:
        if message and message not in self._caveats:
            self._caveats.add(message)
            self._log(records.Noted(self.number, "caveat", message))

    def _note_window(self, cause: str) -> None:
        if self._window != (window := self._windows()):
            self._window = window
            self._log(records.Throttled(self.number, window, cause))

    def _note_model(self, model: str | None, endpoint: Endpoint) -> None:
        if model and model not in self._models and len(self._models) < MOST_NAMES:
            if len(by_model([*self._models, model])) > max(1, len(by_model(self._models))):
                message = (
                    f"The served model changed in mid-run: {endpoint.url} answered as {model}, not {self._models[0]}."
                )
                self._log(records.Noted(self.number, "model_changed", message))
            self._models.append(model)
