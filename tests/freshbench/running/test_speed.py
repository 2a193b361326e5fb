"""`freshbench speed` against simulated servers. What is asserted is counted; the arithmetic of time is in analysis."""

import re
import threading
from collections import Counter
from html import unescape

import pytest
from rich.console import Console

import freshbench
from actors.store.reader import LogReader
from freshbench.progress.bars import _picture
from freshbench.results.summary import summarise
from freshbench.simulator import Reply, Simulator, error
from tests.harness import wait_for

TOKENS = 6


def reader(request, *, sees=range(5), **how):
    """Knows the codes at the depths that it sees, and writes on for as long as it is made to."""
    codes = re.findall(r"The (\w+) gate's code is (\d+)", request.prompt)
    asked = re.search(r"What is the (\w+) gate", request.prompt)[1]
    code = next((code for depth, (gate, code) in enumerate(codes) if gate == asked and depth in sees), "1000")
    return Reply(code + " 1234" * (50 if request.body.get("ignore_eos") else 1), template_tokens=40, **how)


def strict(request):
    return error(400, "Unknown field.") if request.body.keys() & {"ignore_eos", "min_tokens"} else reader(request)


MODELS = {
    "good": lambda request: reader(request, first_token_s=0.02, gap_s=0.002),
    "forgetful": lambda request: reader(request, sees=(0, 1, 3, 4)),
    "strict": strict,
    "thinker": lambda _: Reply("1234", reasoning="so " * 50),
}


class Recorder:
    def __init__(self):
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        return MODELS[request.model](request)


def flags(simulator, *models):
    named = [word for model in models for word in ("-m", model)]
    return ["speed", "--base-url", simulator.url, *named, "--max-tokens", TOKENS]


def test_a_sweep_of_several_targets_in_every_view(project):
    with Simulator(seen := Recorder()) as simulator:
        levels = ["--concurrency", "3,1", "--context-tokens", "300,900", "-n", 12, "--json"]
        ended = project(*flags(simulator, *MODELS), *levels)
    assert ended.code == 0, ended
    assert "good" in (listed := project("runs").out) and "%" not in listed
    found = ended.data["levels"]
    assert [(one["target"], one["context_tokens"], one["concurrency"]) for one in found] == [
        (model, context, streams) for model in MODELS for context in (300, 900) for streams in (1, 3)
    ]
    for level in found:
        assert level["requests"] == 12
        assert 0 <= level["context_tokens"] - level["prompt_tokens"] <= 12
        assert level["reply_tokens"] == (2 if level["target"] == "strict" else TOKENS)
        assert 0 < level["load"] <= level["concurrency"] * 1.1
        assert level["first_token_ms"]["p50"] <= level["first_token_ms"]["p99"]
    accuracies = {model: {one["accuracy"] for one in found if one["target"] == model} for model in MODELS}
    assert (accuracies["good"], accuracies["strict"], accuracies["thinker"]) == ({1.0}, {1.0}, {None})
    assert all(0.7 < share < 0.85 for share in accuracies["forgetful"])

    models = [request.model for request in seen.requests]
    assert models == sorted(models, key=list(MODELS).index)
    good = [request for request in seen.requests if request.model == "good"]
    assert len(good) == 2 * (15 + 19)
    assert len({request.prompt[:10] for request in seen.requests if request.model != "strict"}) == 3 * len(good)
    assert sum("ignore_eos" in request.body for request in seen.requests if request.model == "strict") == 2

    shown = " ".join(project("show").out.split())
    for words in ("It loses facts that lie 50% of", "Replies had 2 tokens, not 6", "24 replies ended while reasoning"):
        assert words in shown
    assert project("show", "--json").data == project("attach", "latest", "--json").data == ended.data
    assert project("report", "latest", "-o", "page.html").code == 0
    page = unescape((project.folder / "page.html").read_text())
    assert page.count("<polyline") == 6 * 8
    assert "It loses facts" in page
    pairs = project("compare", "latest", "--json").data["pairs"]
    assert [len(pair["levels"]) for pair in pairs] == [4, 4, 4]
    assert "Replies had 6 tokens before and 2 after" in project("compare", "latest").out
    log = LogReader(project.folder / "results/runs" / ended.data["run_id"])
    summary = summarise(log)
    assert not any(score.low for score in summary.scores)
    assert "measures speed" in project("regrade", "latest").err


def test_after_a_kill_and_a_budget_each_level_warms_up_again(project):
    gate, seen = threading.Event(), []

    def stalls(request):
        seen.append(request)
        return reader(request, gate=gate if len(seen) > 12 else None)

    with Simulator(stalls) as simulator:
        run = project.start(*flags(simulator, "m"), "--concurrency", "2,4", "--context-tokens", 200, "-n", 20)
        wait_for(lambda: len(seen) == 14)
        log = LogReader(next((project.folder / "results/runs").iterdir()))
        summary, console = summarise(log), Console(width=80)
        with console.capture() as capture:
            console.print(_picture(summary, (), measuring=True, sweep=log.plan.speed))
        assert "level 1 of 2" in capture.get() and summary.targets[0].eta_s is None
        run.process.kill()
        run.finish()
        gate.set()
        assert "keeps its levels" in project("resume", "--concurrency", 8).err
        assert project("resume", "--max-total-tokens", 4000, "--json").data["status"] == "partial"
        ended = project("resume", "--max-total-tokens", 10**6, "--json")
    assert ended.code == 0, ended
    broken, whole = ended.data["levels"]
    assert (broken["answers"], whole["answers"], whole["requests"]) == (25, 29, 20)
    # Of the 20 planned, at least a second warm-up of three goes untimed. Where the budget ends is up to chance.
    assert 0 < broken["requests"] <= 17
    assert max(Counter(request.prompt[:10] for request in seen).values()) == 1


def test_a_config_python_and_a_comparison(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    with Simulator(reader) as simulator:
        target = f"targets: [{{model: m, base_url: '{simulator.url}'}}]"
        project.write("load.yaml", f"concurrency: [1, 2]\ncontext_tokens: 200\nmax_tokens: 4\n{target}")
        assert "are for `freshbench speed`" in project("run", "--config", "load.yaml").err
        estimate = freshbench.speed(config="load.yaml", dry_run=True)
        assert (estimate.requests, estimate.targets[0].prompt_tokens) == (48, 48 * 200)
        first = freshbench.speed(config="load.yaml")
        second = freshbench.speed("m", base_url=simulator.url, concurrency=[2, 3], context_tokens=200, limit=2)
    assert [(level.concurrency, level.requests) for level in first.levels] == [(1, 20), (2, 20)]
    (pair,) = freshbench.compare(first.run_id, second.run_id).pairs
    assert ([level.concurrency for level in pair.levels], pair.unmatched) == ([2], 2)
    assert "Streams" in freshbench.open_run(first.run_id)._repr_html_()
    with pytest.raises(freshbench.FreshBenchError, match="not in the range"):
        freshbench.speed("m", base_url=simulator.url, concurrency="1,0")


def test_a_context_that_the_server_refuses_leaves_the_other_levels_and_is_resumed_alone(project):
    limit = 400

    def small(request):
        overflow = error(400, "The request exceeds the available context size.")
        return overflow if len(request.prompt.split()) > limit else reader(request)

    with Simulator(small) as simulator:
        levels = ["--concurrency", "1,2", "--context-tokens", "200,800", "-n", 4, "--json"]
        ended = project(*flags(simulator, "m"), *levels)
        assert (ended.code, ended.data["status"]) == (2, "partial")
        assert [level["requests"] for level in ended.data["levels"]] == [4, 4, 0, 0]
        assert "Tries failed" in (shown := project("show").out) and "--context-tokens" in shown
        limit = 10_000
        resumed = project("resume", "--json").data
    assert resumed["levels"][:2] == ended.data["levels"][:2]
    assert [(level["requests"], level["accuracy"]) for level in resumed["levels"]] == [(4, 1.0)] * 4
    with Simulator(small) as simulator:
        limit = 1
        ended = project(*flags(simulator, "m"), "--concurrency", 1, "-n", 1, "--json")
    assert "a lower --context-tokens" in ended.error["message"]
