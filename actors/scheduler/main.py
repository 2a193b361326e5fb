"""The scheduler's process: it gives the machine reports, the time and look-ups in the log, and sends its orders."""

import time
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from random import Random

from actors.child import Lifeline
from actors.scheduler.machine import Scheduler
from actors.store.reader import LogReader
from actors.store.totals import CaseIndex, Replies, stored_replies
from protocol.answers import Response
from protocol.messages import Glimpse, Hello, Progress, Report, Tick
from protocol.questions import Question
from protocol.sockets import Hub

_TICK_S = 0.1
_LINGER_S = 0.02
# A worker that has not renewed its glimpses for this long has nothing slow in hand, or is dead.
_GLIMPSE_LIFE_S = 0.6
_READ_AHEAD = 32


class _StoredRun:
    def __init__(self, log: LogReader, open_cases: list[tuple[int, CaseIndex]]) -> None:
        self._log = log
        # Their answers wait for a grader, so they cannot change before they are first read.
        self._unread = OrderedDict.fromkeys(case for case, index in open_cases if index.answer is not None)
        self._read_ahead: dict[int, Replies] = {}

    def question(self, number: int) -> Question:
        return self._log.question(number)

    def replies(self, case: int) -> Replies:
        """Opening the store costs more than grading a reply, so those that wait are read a batch at a time."""
        if case in self._read_ahead:
            return self._read_ahead.pop(case)
        self._unread.pop(case, None)
        with self._log.snapshot() as snapshot:
            while self._unread and len(self._read_ahead) < _READ_AHEAD:
                following, _ = self._unread.popitem(last=False)
                self._read_ahead[following] = stored_replies(snapshot, following)
            return stored_replies(snapshot, case)

    def indexes(self) -> Iterator[tuple[int, CaseIndex]]:
        return self._log.indexes()

    def estimated(self, target: int) -> Iterator[tuple[int, int, Response]]:
        if self._log.totals().targets[target].estimated:
            for case in self._log.asked_cases_of(target):
                for turn, response in enumerate((*(turn.response for turn in case.history), case.response)):
                    if response and response.token_split_source == "estimated" and not response.reused:
                        yield case.number, turn, response


class _LiveNews:
    """What only watchers care about, which the machine never hears."""

    def __init__(self) -> None:
        self.actors: set[str] = set()
        self._progress: dict[str, tuple[float, Progress]] = {}

    def take_out(self, reports: list[tuple[str, Report]], now: float) -> Iterator[tuple[str, Report]]:
        for name, report in reports:
            if isinstance(report, Progress):
                self._progress[name] = now, report
                continue
            if isinstance(report, Hello):
                self.actors.add(name)
            yield name, report

    def glimpses(self, now: float) -> tuple[Glimpse, ...]:
        fresh = (each for at, sent in self._progress.values() if now < at + _GLIMPSE_LIFE_S for each in sent.glimpses)
        oldest = {glimpse.target: glimpse for glimpse in sorted(fresh, key=lambda glimpse: glimpse.elapsed_s)}
        return tuple(oldest.values())


def main(lifeline: Lifeline) -> None:
    briefing = lifeline.briefing
    hub = Hub(briefing.socket_folder)
    log = LogReader(Path(briefing.run_folder))
    now = next_tick = time.monotonic()
    stored = log.plan, log.totals(), (open_cases := log.open_cases()), _StoredRun(log, open_cases)
    scheduler = Scheduler(*stored, Random(), now, time.time(), _LINGER_S)
    if briefing.generation:
        scheduler.restarted(briefing.name)
    news = _LiveNews()
    while not scheduler.done:
        reports = hub.receive(min(scheduler.wake_at() or next_tick, next_tick) - time.monotonic())
        if lifeline.stopping.is_set():
            scheduler.cancel()
        now = time.monotonic()
        hub.send(scheduler.step(now, time.time(), news.take_out(reports, now)))
        if now >= next_tick:
            hub.publish(Tick(scheduler.committed, scheduler.gauges(), news.glimpses(now), tuple(sorted(news.actors))))
            next_tick = now + _TICK_S
