"""Timings that could mislead, from recorded answers in a real store."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.store.busy import Busy
from actors.store.totals import Spread, TargetTotals
from actors.store.writer import LogWriter
from freshbench.results.scores.timings import timings_of
from protocol.answers import Judgement, Response
from protocol.plan import Plan, Target
from protocol.questions import Question, SuiteInfo
from protocol.records import Answered, Entry, Graded, Opened

LOCAL = "http://127.0.0.1:9/v1"


def stored(project, run_id, responses, urls=(LOCAL,), repetitions=1):
    (folder := project.folder / "results" / "runs" / run_id).mkdir(parents=True)
    targets = tuple(Target(name=f"m{number}", model="m", base_url=url) for number, url in enumerate(urls))
    count = len(responses) // len(urls) // repetitions
    with LogWriter(folder) as writer:
        for number in range(count):
            writer.add_question(Question(f"q{number}", "general", f'{{"messages":[],"n":{number}}}', "{}"))
        suites = (SuiteInfo("s", "0", "private", {"general": count}, count, {}),)
        writer.freeze(Plan(suites, targets, run_id, repetitions=repetitions))
        records = [Opened(targets, resumed=False)]
        for case, response in enumerate(responses):
            records += [Answered(case, response), Graded(case, Judgement(True, 1.0))]
        writer.append(0, [Entry(1.0, record) for record in records])
    return run_id


def answer(first_ms=400.0, cached=None, ended_at=None, tokens=100, **more):
    times = {"time_to_first_token_ms": first_ms, "latency_ms": first_ms + 600, "ended_at": ended_at}
    return Response("1", prompt_tokens=1000, cached_prompt_tokens=cached, completion_tokens=tokens, **times, **more)


def usages(project, run):
    return [target["usage"] for target in project("show", run, "--json").data["targets"]]


def near(value):
    return pytest.approx(value, rel=0.006)


def test_a_reply_of_one_token_has_no_rate_even_if_one_was_stored(project):
    responses = [answer(tokens=1, tokens_per_second=1e6)] * 3 + [answer(tokens_per_second=50.0)]
    run = stored(project, "a0000000", responses)
    assert usages(project, run)[0]["tokens_per_second"] == near(50)
    assert "a second" not in project("inspect", run, "--case", "q0").out


@pytest.mark.parametrize(("rates", "tokens", "told"), [([1e6, 1e6, 50], 102, near(50)), ([900, 900, 900], 3, None)])
def test_totals_of_the_release_lose_their_absurd_rates(rates, tokens, told):
    spread = Spread()
    for rate in rates:
        spread.add(rate)
    totals = TargetTotals(answers=3, completion_tokens=tokens, tokens_per_second=spread)
    assert timings_of(totals)["tokens_per_second"] == told


def test_cached_prompts_are_said_wherever_runs_are_compared(project):
    cold = stored(project, "a0000000", [answer(cached=0)] * 4)
    warm = stored(project, "b0000000", [answer(22.0, cached=990)] * 4)
    compared = " ".join(project("compare", cold, warm).out.split())
    assert "22 ms cached" in compared and f"Timings of m0 ({warm}): 99.0% of prompt tokens were cached" in compared
    assert f"Timings of m0 ({cold})" not in compared
    assert usages(project, warm)[0]["prompt_tokens_per_second"] is None
    project("report", cold, warm, "-o", "report.html")
    assert "99.0% of prompt tokens were cached" in (project.folder / "report.html").read_text()


@pytest.mark.parametrize(("cached", "first_ms"), [(999, 400), (None, 400), (0, 20)])
def test_repetitions_give_the_cold_time_unless_the_server_denies_a_cache(project, cached, first_ms):
    responses = [answer(cached=cached and 0), answer(20.0, cached), answer(20.0, cached)] * 2
    (usage,) = usages(project, stored(project, "a0000000", responses, repetitions=3))
    assert (usage["time_to_first_token_ms"], usage["latency_ms"]) == (near(first_ms), near(first_ms + 600))
    assert usage["cached_time_to_first_token_ms"] == (None if cached == 0 else near(20))


def test_the_total_rate_leaves_out_a_pause_and_the_summary_fits(project):
    ends = [1001.0, 1001.0, 5001.0, 5001.0]
    run = stored(project, "a0000000", [answer(ended_at=end, tokens_per_second=100.0) for end in ends])
    shown = project("show", run).out
    assert "in all" in shown and "(p95 " in shown and max(map(len, shown.splitlines())) <= 80
    (usage,) = usages(project, run)
    assert (usage["total_tokens_per_second"], usage["prompt_tokens_per_second"]) == (200, near(2500))


def test_only_targets_that_one_server_answered_at_once_are_said_to_share_it(project):
    urls = (LOCAL, "http://localhost:9/v1", "http://127.0.0.1:10/v1", LOCAL)
    run = stored(project, "a0000000", [answer(ended_at=end) for end in (10.0, 10.5, 10.5, 20.0)], urls)
    assert [usage["server_shared_with"] for usage in usages(project, run)] == [["m1"], ["m0"], [], []]
    assert "shared server" in project("show", run).out
    assert "Timings of m0: its server was also answering m1." in project("compare", run).out


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(1, 20)), max_size=16))
def test_time_in_flight_is_the_union_of_the_requests(requests):
    busy = Busy()
    for start, length in requests:
        busy.add(start, start + length, 1)
    assert busy.seconds == len({second for start, length in requests for second in range(start, start + length)})


def test_many_gaps_take_no_more_room_and_one_long_request_fills_them():
    busy = Busy()
    for number in range(1000):
        busy.add(3 * number, 3 * number + 1, 1)
    assert (busy.seconds, len(busy.stretches)) == (1000, 16)
    busy.add(0, 3000, 1)
    assert busy.seconds == 3000
