"""The figures of a speed run, from the real scheduler and a server whose every time is known."""

import heapq
import json
import re
from random import Random

import pytest
from msgspec import structs
from rich.console import Console

from actors.scheduler.machine import Scheduler
from actors.store.totals import Head, TargetTotals, Totals
from freshbench.analysis.speed import LevelChange, Saturation, SpeedPair, SpeedResult, level_speed, saturated_at
from freshbench.analysis.speed_words import notes, pair_notes, saturation_in_words
from freshbench.results.stretches import read_levels
from freshbench.views.kinds.speed import _levels, _plot
from protocol import records
from protocol.answers import Failure, Judgement, Response
from protocol.messages import Append, Ask, Committed, Grade, Hello
from protocol.plan import Pace, Plan, Target
from protocol.sweep import Level, Sweep
from suites.catalogue.speed_prompts import write_questions

FIRST_S, WRITING_S, TOKENS = 0.2, 0.8, 41


class Questions(list):
    question = list.__getitem__

    def estimated(self, target):
        return iter(())


def sweep(
    streams,
    requests,
    *,
    slots=1000,
    commit_s=0.0,
    down=(0, 0),
    fails=lambda _: False,
    failing_s=0.001,
    lag_ms=0.5,
    admits=1000,
    busy=(0, 0),
    count_tokens=lambda prompt: len(prompt) // 3,
):
    """A request takes a second, once it has one of the server's slots."""
    levels, questions = Sweep(tuple(Level(count, 500, requests) for count in streams)), Questions()
    target = Target("m", "m", "http://127.0.0.1:1/v1", pace=Pace(max(streams)))
    plan = Plan((write_questions(levels, 1, questions.append),), (target,), speed=levels)
    scheduler = Scheduler(plan, Totals(Head(), [TargetTotals()], {}), [], questions, Random(0), 0.0, 0.0)
    events = [(0.0, place, role, Hello(role, role)) for place, role in enumerate(("store", "worker", "grader"))]
    free, log, serial, now = [0.0] * slots, [], 3, 0.0
    while not scheduler.done:
        now = min(filter(lambda at: at is not None, [events[0][0] if events else None, scheduler.wake_at()]))
        reports = [heapq.heappop(events)[2:]] if events and events[0][0] == now else []
        for name, order in scheduler.step(now, now, reports):
            at, serial = now, serial + 1
            if isinstance(order, Append):
                log += order.entries
                at, report = now + commit_s, Committed(order.sequence + len(order.entries))
            elif isinstance(order, Grade):
                report = records.Graded(order.case, Judgement(True, 1.0))
            elif isinstance(order, Ask):
                at = max(now, free[0]) + FIRST_S + WRITING_S
                if now < down[1] and at > down[0]:
                    at, report = max(now, down[0]), records.Failed(order.case, Failure("unreachable", "no connection"))
                elif sum(end > now for end in free) >= admits or busy[0] < now < busy[1]:
                    at, report = now + 0.001, records.Failed(order.case, Failure("throttled", "HTTP 429"))
                elif fails(serial):
                    at, report = now + failing_s, records.Failed(order.case, Failure("transient", "HTTP 500"))
                else:
                    heapq.heapreplace(free, at)
                    reply = Response(
                        "1234",
                        finish_reason="length",
                        streamed=True,
                        prompt_tokens=count_tokens(order.prompt),
                        completion_tokens=TOKENS,
                        latency_ms=(at - now) * 1000,
                        time_to_first_token_ms=(at - now - WRITING_S) * 1000,
                        max_inter_token_stall_ms=20,
                        client_lag_ms=lag_ms,
                    )
                    report = records.Answered(order.case, reply)
            heapq.heappush(events, (at, serial, name, report))
    found = read_levels(plan, log)
    return [level_speed("m", level, found[0, place]) for place, level in enumerate(levels.levels)]


def words(curve):
    result = SpeedResult("r", "completed", [], curve, [Saturation("m", 500, None)], {"m": TOKENS})
    return " ".join(notes(result, result.saturation[0]))


@pytest.mark.parametrize("requests", [1, 5, 40])
def test_neither_ramp_nor_drain_biases_a_level_however_short(requests):
    curve = sweep([1, 4, 16, 32], requests, slots=4)
    for level in curve:
        assert (level.requests, level.client_bound, level.accuracy) == (requests, False, 1.0)
        assert level.load == pytest.approx(level.concurrency, rel=0.01)
        assert level.total_tokens_per_second == pytest.approx(TOKENS * min(4, level.concurrency), rel=0.03)
        assert level.tokens_per_second == pytest.approx(50)
        assert level.first_token_ms.p50 == pytest.approx(1000 * (max(1, level.concurrency / 4) - WRITING_S), rel=0.03)
        assert level.prompt_tokens == pytest.approx(500, rel=0.05)
    assert saturated_at(curve) == 4
    assert saturated_at(curve[:2]) is None
    assert words(curve) == ""


def test_an_outage_is_no_part_of_the_figures():
    (level,) = sweep([8], 120, down=(7.3, 30))
    assert 80 < level.requests < 120
    assert level.load == pytest.approx(8, rel=0.01)
    assert level.total_tokens_per_second == pytest.approx(8 * TOKENS, rel=0.01)
    assert not level.client_bound
    assert "no connection" in words([level])


def test_stray_failures_are_counted_and_their_retries_stretch_nothing():
    (level,) = sweep([8], 120, fails=lambda serial: serial % 23 == 0)
    assert level.failures["HTTP 500"] > 2
    assert level.total_tokens_per_second == pytest.approx(8 * TOKENS, rel=0.02)


def test_a_request_that_stalled_is_not_blamed_on_the_client_and_a_comparison_says_so():
    (sound,), (stalled,) = sweep([4], 40), sweep([4], 40, fails=lambda serial: 60 < serial < 68, failing_s=9)
    assert stalled.load < 3.6 and not stalled.client_bound
    assert "so the load was not held" in words([stalled])
    assert "not held" in " ".join(pair_notes(SpeedPair("a", "b", [LevelChange(4, 500, sound, stalled)], 0)))


def test_a_level_that_an_outage_cost_does_not_move_the_saturation():
    curve = sweep([1, 4, 16, 32], 1, slots=4, down=(6, 9))
    assert [level.requests for level in curve] == [1, 0, 1, 1]
    assert saturated_at(curve) is None
    result = SpeedResult("r", "completed", [], curve, [Saturation("m", 500, None)], {"m": TOKENS})
    assert "not held at 4 streams" in saturation_in_words(result, result.saturation[0])


@pytest.mark.parametrize("template_tokens", [0, 33, 38, 70])
def test_no_prompt_is_longer_than_was_asked(template_tokens):
    counts = []

    def count_tokens(prompt):
        """As SmolLM2 does: a word, a mark, a digit and the space before a number are one each."""
        text = json.loads(prompt)["messages"][0]["content"]
        counts.append(template_tokens + len(re.findall(r"[A-Za-z]+|'s| (?=\d)|[^ ]", text)))
        return counts[-1]

    (level,) = sweep([1], 3, count_tokens=count_tokens)
    assert max(counts) <= 500 < level.prompt_tokens + 15


@pytest.mark.parametrize("fault", [{"commit_s": 0.3}, {"lag_ms": 40}])
def test_a_level_that_the_client_limited_says_so_and_shows_no_saturation(fault):
    curve = sweep([4, 16], 40, **fault)
    assert all(level.client_bound for level in curve)
    assert curve[1].total_tokens_per_second == pytest.approx(curve[1].load * TOKENS, rel=0.05)
    told = words(curve)
    assert "FreshBench was the limit, not the server" in told
    assert ("kept only" in told, "late, by 40.0 ms" in told) == ("commit_s" in fault, "lag_ms" in fault)
    assert ("late" in told) == ("lag_ms" in fault)
    assert saturated_at([structs.replace(level, total_tokens_per_second=100) for level in curve]) is None


def test_a_rate_limit_is_not_blamed_on_the_client():
    under, *over = sweep([2, 8, 16], 60, admits=4, slots=16)
    assert (under.throttled, under.requests) == (False, 60)
    for level in over:
        assert (level.throttled, level.client_bound) == (True, False)
        assert level.load is None or level.load < 4.1
    assert "rate limit" in words(over)


@pytest.mark.parametrize("start_s", [3, 20, 44, 50, 56, 62])
def test_a_spell_of_429s_changes_no_conclusion(start_s):
    curve = sweep([1, 4, 16], 40, slots=4, busy=(start_s, start_s + 4))
    assert "HTTP 429" in words(curve)
    assert [level.load for level in curve] == pytest.approx([1, 4, 16], rel=0.05)
    assert saturated_at(curve) == 4
    assert "rate limit" not in words(curve)


def test_a_fall_in_accuracy_is_named():
    light, heavy = sweep([1, 4], 40)
    halved = {depth: (graded // 2, graded) for depth, (_, graded) in heavy.by_depth.items()}
    assert "Accuracy falls under load" in words([light, structs.replace(heavy, by_depth=halved, accuracy=0.5)])


def test_large_figures_fit_80_columns():
    (level,) = sweep([1], 1)
    first = structs.replace(level.first_token_ms, p50=99_999, p95=99_999, p99=123_456)
    large = {"total_tokens_per_second": 99_999, "prompt_tokens_per_second": 123_456, "tokens_per_second": 1234}
    level = structs.replace(level, concurrency=1024, load=1024, requests=4096, first_token_ms=first, **large)
    for view in (_levels([level]), _plot([level])):
        assert Console(width=200).measure(view).maximum <= 80
