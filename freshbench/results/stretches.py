"""Reads out of a speed run's log the stretches in which each level's load was steady."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import structs

from protocol import records
from protocol.answers import Response
from protocol.plan import Plan
from protocol.sweep import Level, level_at
from protocol.tokens import written_tokens


@dataclass(slots=True)
class Try:
    question: int
    asked_at: float
    # The case had failed before, so this may come after the others have drained away.
    retry: bool = False
    failed: bool = False
    # Without its text, and only if it came within the stretch.
    response: Response | None = None
    ended_at: float = 0.0


class Steady(NamedTuple):
    """The part of a stretch that lies after its warm-up and before its drain."""

    # By question. They are chosen by the order of asking: choosing by when they ended would favour the quick ones.
    measured: dict[int, Response]
    seconds: float
    # Of every request, as far as it lies in those seconds.
    busy_s: float
    tokens: float
    # What the tries that failed took of those seconds.
    failing_s: float


@dataclass
class LevelLog:
    """Of one target at one level."""

    stretches: list[list[Try]] = field(default_factory=list)
    # By question. Those whose limit was spent on reasoning say nothing of accuracy, and are not here.
    passed: dict[int, bool] = field(default_factory=dict)
    only_reasoning: set[int] = field(default_factory=set)
    failures: Counter[str] = field(default_factory=Counter)
    # After a 429, fewer requests were allowed at once than the level has.
    throttled: bool = False


def read_levels(plan: Plan, entries: Iterable[records.Entry]) -> dict[tuple[int, int], LevelLog]:
    """By the numbers of target and level."""
    assert plan.speed
    ends, found = plan.speed.ends(), defaultdict[tuple[int, int], LevelLog](LevelLog)
    current: LevelLog | None = None
    flying: dict[int, Try] = {}
    failed: set[int] = set()
    windows: dict[int, int] = {}
    for entry in entries:
        if isinstance(record := entry.record, records.BREAKS_LOAD):
            current, flying, failed = None, {}, set()
        if isinstance(record, records.Throttled):
            windows[record.target] = record.concurrency
        elif isinstance(record, records.Opened):
            windows = {}
        if not isinstance(record, records.Asked | records.Answered | records.Failed | records.Graded):
            continue
        question, _, target = plan.place(record.case)
        level, streams = found[target, (place := level_at(ends, question))], plan.speed.levels[place].concurrency
        if isinstance(record, records.Asked):
            if level is not current:
                (current := level).stretches.append([])
            flying[record.case] = Try(question, entry.at, record.case in failed)
            level.stretches[-1].append(flying[record.case])
            level.throttled |= windows.get(target, streams) < streams
        elif isinstance(record, records.Answered):
            reply = record.response
            if reply.truncated and not reply.content.strip() and (reply.reasoning_content or reply.reasoning_tokens):
                level.only_reasoning.add(question)
            if one := flying.pop(record.case, None):
                bare = structs.replace(
                    reply,
                    content="",
                    reasoning_content=reply.reasoning_content and "…",
                    completion_tokens=written_tokens(reply),
                )
                one.response, one.ended_at = bare, reply.ended_at or entry.at
        elif isinstance(record, records.Failed):
            level.failures[record.failure.cause] += not record.witness
            failed.add(record.case)
            if one := flying.pop(record.case, None):
                one.failed, one.ended_at = True, entry.at
        elif question not in level.only_reasoning:
            level.passed[question] = record.score.passed
    return found


def _first_lost(tries: list[Try]) -> int:
    """The first that the stretch's end cut off. A failure is part of that end unless a later try was answered."""
    last = max((place for place, one in enumerate(tries) if one.response), default=-1)
    return next((place for place, one in enumerate(tries[:last]) if not (one.response or one.failed)), last + 1)


def _overlap(start: float, end: float, window: tuple[float, float]) -> float:
    return max(0.0, min(end, window[1]) - max(start, window[0]))


def steady_part(stretch: list[Try], level: Level) -> Steady | None:
    tries = stretch[: max((place for place, one in enumerate(stretch) if not one.retry), default=-1) + 1]
    lost = _first_lost(tries)
    chosen = tries[level.warm_up : max(0, min(lost, len(tries) - level.concurrency))]
    measured = {one.question: one.response for one in chosen if one.response}
    if not measured or (lost < len(tries) and len(chosen) < level.concurrency):
        return None
    window = chosen[0].asked_at, tries[min(lost, len(tries) - 1)].asked_at
    busy_s = tokens = 0.0
    for one in stretch:
        if reply := one.response:
            start = one.ended_at - (reply.latency_ms or 0) / 1000
            busy_s += _overlap(start, one.ended_at, window)
            # Tokens are taken to come evenly from the first to the last.
            first = min(start + (reply.time_to_first_token_ms or 0) / 1000, one.ended_at - 1e-6)
            tokens += (reply.completion_tokens or 0) * _overlap(first, one.ended_at, window) / (one.ended_at - first)
    failing_s = sum(_overlap(one.asked_at, one.ended_at, window) for one in stretch if one.failed)
    return Steady(measured, window[1] - window[0], busy_s, tokens, failing_s)
