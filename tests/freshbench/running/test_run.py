"""`run` from the command line to the exit code."""

import json
import socket
import stat
import subprocess

import pytest

from freshbench.simulator import Reply, Simulator, error
from tests.harness import addends, adder, wait_for


def test_a_run_gives_scores_a_result_file_and_exports(project):
    with Simulator(lambda request: adder(request, timings=True)) as simulator:
        ended = project.run(simulator.url, project.sums(30), "-n", 20, "--temperature", 0.5, "--max-tokens", 9)
    assert (ended.code, ended.data["status"], ended.error) == (0, "completed", None)
    assert {key: simulator.requests[0].body[key] for key in ("temperature", "max_tokens", "stream")} == {
        "temperature": 0.5,
        "max_tokens": 9,
        "stream": True,
    }
    score = ended.score
    assert (score["label"], score["accuracy"], score["bounds"]) == ("Sums [20/30]", 0.8, [0.8, 0.8])
    assert score["interval"] == pytest.approx([0.584, 0.919], abs=0.001)
    assert project("show", ended.data["run_id"][:4], "--json").data == ended.data

    (path,) = project.folder.glob("results/m-*.json")
    result = json.loads(path.read_text())
    assert (result["status"], result["config"]["temperature"], len(result["results"])) == ("complete", 0.5, 20)
    assert [case["grade"]["passed"] for case in result["results"][3:5]] == [True, False]
    one_token = result["results"][0]["response"]
    assert one_token["generation_latency_ms"] is not None and one_token["tokens_per_second"] is None
    assert project("show", path, "--json").data == ended.data

    assert project.cases()["sum-5"]["extracted"] == "1006"
    assert len(json.loads(project("export").out)["cases"]) == 20
    assert "Sums [20/30]" in project("runs").out


def test_results_are_private_and_ignored_by_git(project):
    subprocess.run(["git", "init", "-q"], cwd=project.folder, check=True)
    with Simulator(adder) as simulator:
        project.run(simulator.url, project.sums(1))
    for path in [project.folder / "results", *project.folder.glob("results/**/*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=project.folder) == b"?? sums.yaml\n"


def test_unresolved_cases_make_a_run_partial_and_resume_asks_only_them(project):
    def overflowing(request):
        return error(400, "prompt is too long") if addends(request)[0] < 3 and request.attempt == 1 else adder(request)

    with Simulator(overflowing) as simulator:
        ended = project.run(simulator.url, project.sums(10))
        assert (ended.code, ended.data["status"], ended.data["labels"]) == (2, "partial", ["PARTIAL", "non-canonical"])
        assert (ended.score["accuracy"], ended.score["bounds"]) == (0.75, [0.6, 0.8])
        shown = project("show").out
        assert "PARTIAL" in shown
        assert "60.0% if all are wrong" in shown
        assert "PARTIAL" in project("runs").out
        resumed = project("resume", "--json")
        assert (resumed.code, resumed.score["accuracy"], len(simulator.requests)) == (0, 0.8, 12)
    (path,) = project.folder.glob("results/*.json")
    assert json.loads(path.read_text())["status"] == "complete"


def test_retries_waits_and_fallbacks_are_in_the_events(project):
    def moody(request):
        first = [error(500, "oops"), error(429, "slow down", retry_after=0.3), adder(request, cut=True)]
        number = addends(request)[0]
        return first[number // 2] if number % 2 and request.attempt == 1 else adder(request)

    with Simulator(moody) as simulator:
        ended = project.run(simulator.url, project.sums(6), "--events", "jsonl")
    events, kinds = ended.lines, [event["type"] for event in ended.lines]
    assert (ended.code, kinds[0], kinds[-1]) == (0, "run.started", "run.finished")
    assert [kinds.count(kind) for kind in ("case.started", "case.completed", "retry.scheduled", "run.waiting")] == [
        9,
        6,
        3,
        1,
    ]
    assert all({"schema_version", "run_id", "sequence", "at"} <= event.keys() for event in events)
    refused = next(number for number, request in enumerate(simulator.requests) if addends(request)[0] == 3)
    assert simulator.requests[refused + 1].at - simulator.requests[refused].at >= 0.3
    assert project.cases()["sum-5"]["response"]["stream_fallback_reason"]


def test_a_server_that_goes_away_and_comes_back_changes_nothing(project):
    with Simulator(lambda request: adder(request, first_token_s=0.02)) as simulator:
        run = project.start_run(simulator.url, project.sums(100), "--concurrency", 2, "--retries", 0, forked=True)
        wait_for(lambda: len(simulator.requests) > 10)
        simulator.stop()
        wait_for(lambda: project("show", "--json").data["targets"][0]["usage"]["retries"] > 4)
        simulator.start()
        ended = run.finish()
    assert (ended.code, ended.score["passed"]) == (0, 80)


@pytest.mark.parametrize(("tokenizer", "source"), [(True, "tokenizer"), (False, "estimated")])
def test_the_reasoning_split_is_counted_after_the_timed_requests_or_marked_as_an_estimate(project, tokenizer, source):
    with Simulator(lambda request: adder(request, reasoning="let me add"), tokenizer=tokenizer) as simulator:
        project.run(simulator.url, project.sums(8), "--concurrency", 2)
    assert min(simulator.tokenized) > simulator.requests[-1].at
    assert {case["response"]["token_split_source"] for case in project.cases().values()} == {source}
    assert ("(24 reasoning, 8 visible)" if tokenizer else "(~") in project("show").out


def assert_one_paragraph(ended, *words):
    message = ended.err[ended.err.index("Error: ") :].strip()
    assert (ended.code, ended.out) == (1, ""), ended
    assert "\n\n" not in message
    assert all(word in message for word in words), message


def test_a_dead_server_gives_an_error_and_no_score(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        assert_one_paragraph(project("run", project.sums(3), "--base-url", url), url, "Start the server")
    assert not list(project.folder.glob("results/*.json"))


def test_a_wrong_key_gives_an_error_and_the_right_one_resumes(project):
    with Simulator(adder, key="the-right-key") as simulator:
        ended = project("run", project.sums(3), "--base-url", simulator.url, "--api-key", "the-wrong-key", "--delay", 0)
        assert_one_paragraph(ended, "FRESHBENCH_API_KEY")
        assert len(simulator.requests) == 1
        project.write(".env", "FRESHBENCH_API_KEY=the-right-key\n")
        assert project("resume").code == 0
    assert not any(b"-key" in path.read_bytes() for path in project.folder.glob("results/**/*.*") if path.is_file())


def test_a_long_wait_does_not_follow_a_run_to_another_server(project):
    with Simulator(lambda _: error(429, "later", retry_after=3600)) as busy, Simulator(adder) as free:
        assert project.run(busy.url, project.sums(2)).error["code"] == "patience"
        assert (project("resume").code, len(busy.requests)) == (1, 1)
        assert project("resume", "--base-url", free.url).code == 0


def test_a_broken_suite_gives_an_error_and_leaves_no_run(project):
    suite = project.suite({"a": ("Hello", {"type": "exatc", "expected": "x"})})
    with Simulator(adder) as simulator:
        assert_one_paragraph(project("run", suite, "--base-url", simulator.url), suite, "exact")
        (event,) = project.run(simulator.url, suite, "--events", "jsonl").lines
    assert (event["type"], event["error"]["code"]) == ("error", "invalid_suite")
    assert not list(project.folder.glob("results/runs/*"))


@pytest.mark.parametrize(
    "flags", [["--concurrency", 0], ["--delay", "nan"], ["--no-such-flag"], ["--base-url", "localhost:8080"]]
)
def test_a_usage_error_is_exit_1_and_still_json(project, flags):
    ended = project("run", project.sums(1), "--json", *flags)
    assert (ended.code, ended.data, ended.error["code"]) == (1, None, "usage")


def test_a_run_replaces_no_file_but_its_own(project):
    with Simulator(adder) as simulator:
        assert project.run(simulator.url, project.sums(1), "-o", "out/a.json").code == 0
        before = (project.folder / "out/a.json").read_bytes()
        assert project.run(simulator.url, "sums.yaml", "-o", "out/a.json").error["code"] == "output_exists"
    assert (len(simulator.requests), (project.folder / "out/a.json").read_bytes()) == (1, before)


def test_names_reach_the_terminal_as_text(project):
    suite = project.suite({"a": ("Hello", {"type": "exact", "expected": "x"})}, title="[/INST] \x1b[2J")
    with Simulator(lambda _: Reply("x")) as simulator:
        ended = project("run", suite, "--base-url", simulator.url, "--model", "[bold]m")
    assert "[/INST] \\x1b[2J" in ended.out
    assert "[bold]m" in ended.out
    assert "\x1b" not in ended.out + ended.err


def test_the_demo_is_labelled_synthetic_everywhere(project):
    ended = project("demo")
    assert ended.code == 0
    results = [path.read_text() for path in project.folder.glob("results/*.json")]
    assert len(results) == 3
    outputs = [ended.out, project("runs").out, project("export").out, project("export", "--format", "jsonl").out]
    assert all("SYNTHETIC" in text for text in [*outputs, *results])
    shown = project("show", "--json").data
    assert [len(score["categories"]) for score in shown["scores"]] == [6, 6, 6]
    small, medium, hosted = (score["passed"] for score in shown["scores"])
    assert small < medium < hosted
    assert [bool(target["usage"]["rate_limited"]) for target in shown["targets"]] == [False, False, True]
