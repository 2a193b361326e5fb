"""A speed run asks one target at a time, and that one at one level at a time.

A level begins with one request alone, which shows how long one takes and how the server counts its tokens. The streams
then begin at even steps over that time, since streams that begin together would stay together, as waves. Whatever
breaks the load makes the level begin so again, and therefore nothing here needs to outlive a crash.
"""

from collections.abc import Sequence
from math import floor
from random import Random

from actors.scheduler.lane import Lane
from protocol import records
from protocol.plan import Plan
from suites.catalogue.speed_prompts import SENTENCE_WORDS, filled

# Until the server has counted a prompt: the tokens of one without filler, in its chat template, and of a sentence of
# filler. They err on the high side, since a prompt that overflows is not counted.
_BARE_TOKENS, _SENTENCE_TOKENS = 180, SENTENCE_WORDS + 2
# Fewer tokens a word than this is no count of the whole prompt.
_LEAST_TOKENS_A_WORD = 0.5
# A passing 429 must not thin the load of what follows it, so a level tries its whole load again, this often.
_MOST_REOPENINGS = 3


class Sweeper:
    def __init__(self, plan: Plan, lanes: Sequence[Lane], random: Random) -> None:
        assert plan.speed
        self._plan, self._lanes, self._random = plan, lanes, random
        self._levels, self._ends = plan.speed.levels, plan.speed.ends()
        self._lane: Lane | None = None
        self._level = self._reopenings = 0
        # Since the load began, and when the next stream may.
        self._answers = 0
        self._step_s = self._next_at = 0.0
        # By target and context length, the sentences of filler that make it up.
        self._sentences: dict[tuple[int, int], int] = {}
        # By case in flight: its sentences of filler, and all its words.
        self._sent: dict[int, tuple[int, int]] = {}
        # Those that were sent before the load broke. Their answers do not show that the server is back.
        self._stale: set[int] = set()

    @property
    def streams(self) -> int:
        return self._levels[self._level].concurrency

    def follow(self) -> None:
        """Moves on once nothing of the level is left to ask or to land."""
        while lane := next((lane for lane in self._lanes if lane.asking), None):
            if lane is not self._lane:
                self._lane = lane
                self._begin(lane, 0)
            if self._answers and self._reopenings < _MOST_REOPENINGS:
                self._reopenings += lane.reopen(self.streams)
            lane.end_pass()
            if lane.backlog or lane.backlog.deferred or lane.meter.in_flight or lane.uncommitted:
                return
            if lane.asking:
                self._begin(lane, self._level + 1)

    def _begin(self, lane: Lane, level: int) -> None:
        self._level, self._answers, self._reopenings = level, 0, 0
        lane.backlog.admit_before(self._plan.case(0, self._ends[level]))

    def is_current(self, lane: Lane) -> bool:
        return lane is self._lane

    def holds_back(self, lane: Lane, now: float) -> bool:
        if lane is not self._lane or (self._answers == 1 and now < self._next_at):
            return True
        streams = self.streams if self._answers else 1
        return lane.meter.in_flight + len(lane.uncommitted) >= streams

    def wake_at(self) -> float | None:
        return self._next_at if self._answers == 1 else None

    def prompt(self, lane: Lane, case: int, stored: str) -> str:
        """For a request that is about to go."""
        wanted = self._levels[self._level].context_tokens
        sentences = self._sentences.get((lane.number, wanted), max(0, (wanted - _BARE_TOKENS) // _SENTENCE_TOKENS))
        prompt = filled(stored, sentences, self._random)
        self._sent[case] = sentences, prompt.count(" ") + 1
        self._stale.discard(case)
        self._next_at += self._step_s
        return prompt

    def note(self, record: records.Record, now: float) -> None:
        if isinstance(record, records.BREAKS_LOAD):
            self._answers, self._stale = 0, set(self._sent)
        elif isinstance(record, records.Answered):
            level, response = self._levels[self._level], record.response
            self._answers += record.case not in self._stale
            if self._answers == 1 and record.case not in self._stale:
                self._step_s, self._next_at = (response.latency_ms or 0) / 1000 / level.concurrency, now
            sentences, words = self._sent.pop(record.case)
            if (counted := response.prompt_tokens or 0) >= words * _LEAST_TOKENS_A_WORD:
                more = floor((level.context_tokens - counted) * words / counted / SENTENCE_WORDS)
                self._sentences[record.case % len(self._lanes), level.context_tokens] = max(0, sentences + more)
