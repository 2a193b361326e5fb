"""The scorecard: fixed questions, its cost first, equal shares wherever it stops, and no hidden gap."""

import asyncio
import json
import os
import re
import shutil
import socket
from collections import Counter
from contextlib import closing, contextmanager
from hashlib import sha256

import pytest

import freshbench
from actors.store.totals import Tally
from freshbench.base.settings import Settings
from freshbench.library import download
from freshbench.results.scores.areas import standings_of
from freshbench.simulator import Reply, Simulator, error
from freshbench.tui.launch.suite_list import SuiteList
from protocol.answers import TOOLS_NOT_SHOWN
from protocol.errors import FreshBenchError
from protocol.order import interleaved
from protocol.questions import Selection, SuiteInfo
from protocol.records import Noted
from protocol.scorecard import Area, Scorecard
from suites.catalogue.discovery import benchmark_named
from suites.catalogue.scorecard import BENCHMARKS, FRESH_AREA, VERSION, sample_of
from suites.catalogue.sources import read_suites
from tests.freshbench.results.test_what_a_score_hides import on_screen, words
from tests.freshbench.tui.test_launch_screen import command, fill, launched, until
from tests.freshbench.tui.test_live import inside  # noqa: F401
from tests.harness import Project
from tests.providers import scripted


@contextmanager
def no_downloads():
    """Variables that send every download to a server that has nothing."""
    with scripted(lambda request: (404, {})) as server:
        address = server.url.removesuffix("/v1")
        yield {"HF_ENDPOINT": address, "HTTPS_PROXY": address, "NO_PROXY": "127.0.0.1"}


@pytest.fixture
def offline(project):
    with no_downloads() as env:
        project.env |= env
        yield project


@pytest.fixture(scope="module")
def cache(shared, tmp_path_factory):
    with closing(Project(tmp_path_factory.mktemp("scorecard"))) as project:
        ended = project("download", "scorecard", "--from", shared / "data", "--json")
    assert [each["name"] for each in ended.data["benchmarks"] if each["status"] != "ready"] == ["mmlu_pro"], ended
    return project.env["FRESHBENCH_CACHE"]


def model(request):
    if request.model == "toolless" and request.body.get("tools"):
        return error(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set')
    return Reply(f"Answer: {len(request.prompt)}")


def statuses(target):
    return {area["area"]: area["status"] for area in target["areas"]}


def test_every_beginning_of_the_order_holds_equal_shares():
    order = interleaved((60, 60, 59, 60), 0)
    assert sorted(order.questions) == list(range(239))
    assert [order.questions[place] for place in order.places] == list(range(239))
    groups = [(question >= 60) + (question >= 120) + (question >= 179) for question in order.questions]
    for end in range(4, 240):
        shares = Counter(groups[:end])
        assert (len(shares), max(shares.values()) - min(shares.values()) <= 1) == (4, True)
    assert max(question for question in order.questions[:40] if question < 60) > 30


def test_its_questions_change_only_with_its_version():
    questions = []
    read_suites([FRESH_AREA], sample_of(Selection(limit=1000)), questions.append)
    assert set(Counter((each.id.split("-")[1], each.tags[0]) for each in questions).values()) == {2}
    digest = sha256("".join(each.prompt for each in questions).encode()).hexdigest()[:12]
    members = [(each.version, *(pin.sha256 for pin in each.data)) for each in map(benchmark_named, BENCHMARKS)]
    pins = sha256(json.dumps(members).encode()).hexdigest()[:12]
    assert (VERSION, len(questions), digest, pins) == ("3", 60, "018ddfe2eb04", "6cffaf320048")


def test_a_silent_host_is_waited_for_once(offline, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("FRESHBENCH_CACHE", offline.env["FRESHBENCH_CACHE"])
        monkeypatch.setattr(download, "_SHORT_SILENCE_S", 0.3)
        downloader, benchmark = download.Downloader(Settings(), patient=False), benchmark_named("mmlu_pro")
        for _ in range(2):
            with pytest.raises(FreshBenchError, match="did not answer"):
                downloader.fetch(benchmark, benchmark.data)
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


@pytest.mark.usefixtures("inside")
def test_with_no_data_and_no_sandbox_the_fresh_questions_still_run(offline):
    offline.write("bench.yaml", "suites: [scorecard]\nlimit: 4\n")
    with Simulator(model) as server:
        flags = "--base-url", server.url, "-m", "m", "--delay", 0, "--price", "1,2", "--min-accuracy", 0
        ended = offline("run", "--config", "bench.yaml", *flags, "--markdown", env={"PATH": str(offline.folder)})
    assert re.search(
        r"asks 4 questions.\nm: 4 requests, ~[\d,]+ tokens in, ~2,000 out; ~\$0.*Starting", ended.err, re.DOTALL
    )
    assert (ended.code, ended.out.count("\n|---"), ended.out.count("| UNAVAILABLE |")) == (3, 1, 5), ended
    for told in ("none: 1 of 6 areas", "no sandbox works", "MMLU-Pro is UNAVAILABLE: its data could not be fetched"):
        assert told in ended.out
    assert "127.0.0.1" not in ended.out
    assert "got HTTP 404" in words(offline("show"))
    assert "INCOMPLETE" in offline("runs").out
    offline("report", "latest", "-o", "r.html")
    assert "Knowledge (MMLU-Pro) is UNAVAILABLE" in (offline.folder / "r.html").read_text()
    assert "INCOMPLETE" in on_screen("Knowledge (MMLU-Pro) is UNAVAILABLE")


def test_it_starts_from_the_launch_screen_and_from_python(offline, monkeypatch):
    monkeypatch.setattr(os, "environ", offline.env)
    monkeypatch.chdir(offline.folder)

    async def drive(url):
        async with launched() as pilot:
            suites = pilot.app.screen.query_one(SuiteList)
            suites.highlighted = suites.get_option_index("scorecard")
            await pilot.press("space")
            await fill(pilot, base_url=url, model="m", delay="0", limit="1")
            assert command(pilot.app)[:4] == ["freshbench", "run", "scorecard", "--model"]
            await pilot.press("r")
            await until(pilot, "INCOMPLETE")
            await until(pilot, lambda: freshbench.open_run().status == "completed")

    with Simulator(model) as server:
        asyncio.run(drive(server.url))
    run = freshbench.run("scorecard", lambda prompt: "Answer: 1", limit=1)
    assert ("INCOMPLETE" in run.labels, run.scores[0].resolved) == (True, 1)
    assert run.scores[0].fingerprint == offline("runs", "--json").data["runs"][1]["scores"][0]["fingerprint"]


def test_what_would_change_its_questions_is_refused(offline):
    for more, told in (("examples", "a run of its own"), ("--shots=1", "Leave out --shots")):
        ended = offline.run("http://127.0.0.1:1/v1", "scorecard", more, "--dry-run")
        assert (ended.error["code"], told in ended.error["message"]) == ("usage", True), ended


def test_a_stopped_run_is_balanced_and_a_server_without_tools_lacks_only_that_area(offline, cache):
    offline.env["FRESHBENCH_CACHE"] = cache
    credit = {"m": 7, "toolless": 6}

    def metered(request):
        reply = model(request)
        credit[request.model] -= isinstance(reply, Reply)
        return reply if credit[request.model] >= 0 else error(404, "No such model.", code="model_not_found")

    with Simulator(metered) as server:
        both = "scorecard", "--limit", 4, "--model", "toolless", "--max-tokens", 8
        stopped = offline.run(server.url, *both).data
        assert [score["passed"] + score["failed"] for score in stopped["scores"]] == [2, 2, 1, 1, 1, 2, 2, 1, 0, 1]
        credit |= dict.fromkeys(credit, 100)
        ended = offline.run(server.url, *both, "--resume", stopped["run_id"])
    assert ended.code == 2, ended
    by_name = {target["target"]: target for target in ended.data["targets"]}
    assert list(statuses(by_name["m"]).values()) == ["unavailable", *["scored"] * 5]
    assert statuses(by_name["toolless"]) == statuses(by_name["m"]) | {"Tools": "unavailable"}
    shown = offline("show", "--markdown").out
    assert shown.count("\n|---") == 1
    assert "BFCL is UNAVAILABLE for toolless: its questions were refused (HTTP 400: tools are not enabled" in shown
    shutil.rmtree(offline.folder / "results/runs")
    (file,) = offline.folder.glob("results/toolless*.json")
    opened = offline("show", file, "--json").data
    assert statuses(opened["targets"][0]) == statuses(by_name["toolless"])
    assert opened["scores"] == [score for score in ended.data["scores"] if score["target"] == "toolless"]


def test_a_function_that_is_shown_no_tools_has_no_score_for_them():
    card = Scorecard("1", 0, 2, 60, (Area("Tools", "bfcl", "BFCL", needs_tools=True),))
    suites = [SuiteInfo("BFCL", "", "public", {"irrelevance": 2}, 2, {"benchmark": "bfcl"})]
    for notes, status in (([], "scored"), ([Noted(0, "caveat", TOOLS_NOT_SHOWN)], "unavailable")):
        assert standings_of(card, suites, {"BFCL": [Tally(passed=2)]}, notes)[0].status == status


def test_shards_rotate_too_and_each_answer_stays_with_its_question(offline, shared):
    offline("download", "ifeval", "--from", shared / "data")
    with Simulator(lambda request: Reply(sha256(request.prompt.encode()).hexdigest())) as server:
        for shard in ("1/2", "2/2"):
            assert offline.run(server.url, "scorecard", "--limit", 4, "--shard", shard).code == 0
    assert [row["suite"][:5] for row in offline.cases().values()] == ["IFEva", "Fresh"] * 2
    assert offline("merge", "results", "--json").data["scorecard"]["per_area"] == 4
    regraded = offline("regrade", "latest", "scorecard", "--json")
    assert (regraded.code, regraded.data["scorecard"]["per_area"]) == (0, 4), regraded
    rows = offline("export", "--format", "jsonl", "--include-private").lines
    assert len(rows) == 8
    for row in rows:
        assert row["response"]["content"] == sha256(row["prompt"]["messages"][-1]["content"].encode()).hexdigest()
