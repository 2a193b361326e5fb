import json
import shutil
import sys
from contextlib import ExitStack

import pytest

from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from freshbench.simulator import Raw, Reply, Simulator
from protocol.records import Answered, Opened
from tests.harness import adder


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda model: stack.enter_context(Simulator(model))


def reused(ended):
    assert ended.code == 0, ended
    return [target["reused"] for target in ended.data["targets"]]


def test_only_what_is_new_is_asked_and_paid_for(project, serve):
    server, suite, price = serve(adder), project.sums(10), ("--price", "1000,1000")
    first = project.run(server.url, suite, "-n", 6, *price).data
    source = first["run_id"]
    assert f"`--limit 4 --reuse {source}`" in project("resume", source, "-n", 4).err

    more = (suite, "--reuse", source, "--repetitions", 2, "-m", "other", *price)
    estimates = project.run(server.url, *more, "--dry-run").data["targets"]
    assert [(one["requests"], one["reused"]) for one in estimates] == [(14, 6), (20, 0)]
    grown = project.run(server.url, *more)
    assert reused(grown) == [6, 0] and len(server.requests) == 6 + 34
    assert "other reuses nothing" in grown.err and "differs in --model" in grown.err
    usage = grown.data["targets"][0]["usage"]
    assert usage["requests"] == 14 and usage["reused_cost_usd"] == first["targets"][0]["usage"]["cost_usd"]

    again = project.run(server.url, suite, "-n", 6, "--reuse", source, "--max-total-tokens", 1)
    assert reused(again) == [6] and len(server.requests) == 40 and again.data["scores"] == first["scores"]
    assert again.data["targets"][0]["usage"]["latency_ms"] is None
    compared = project("compare", source, again.data["run_id"], "--json")
    assert compared.data["pairs"][0]["questions"] == 0, compared
    assert project("compare", source, again.data["run_id"]).code == 0
    assert project("report", source, again.data["run_id"], "-o", "page.html").code == 0
    shutil.rmtree(project.folder / "results/runs" / again.data["run_id"])
    assert f"--reuse {grown.data['run_id']} would" in project.run(server.url, suite, "-n", 1).err


def test_no_answer_serves_twice_and_another_served_model_is_mixed(project, serve):
    names = ["old"]
    choices = [{"message": {"content": "1"}, "finish_reason": "stop"}]
    server = serve(lambda request: Raw(200, json.dumps({"model": names[-1], "choices": choices})))
    same = ("Say 1.", {"type": "exact", "expected": "1"})
    source = project.run(server.url, project.suite({"b": same})).data["run_id"]
    copy = project.run(server.url, "suite.yaml", "--reuse", source).data["run_id"]
    names.append("new")
    ended = project.run(server.url, project.suite(dict.fromkeys("abc", same)), "--reuse", source, "--reuse", copy)
    assert reused(ended) == [1] and len(server.requests) == 3 and "MIXED" in ended.data["labels"]
    assert LogReader(project.folder / "results/runs" / ended.data["run_id"]).first_totals.targets[0].served_models == {
        "old": 1,
        "new": 2,
    }
    assert reused(project.run(serve(lambda request: Reply("1")).url, "suite.yaml", "--reuse", source)) == [0]


def conversation(project, follow_up):
    grader = {"type": "exact", "expected": "1"}
    question = {"id": "a", "prompt": "One?", "grader": grader, "follow_ups": [{"prompt": follow_up, "grader": grader}]}
    return project.write("talk.yaml", json.dumps({"name": "Talk", "questions": [question]}))


def test_conversations_and_fresh_questions_from_a_result_file(project, serve):
    server = serve(lambda request: Reply("1"))
    suites = (conversation(project, "Again?"), "fresh/paths", "-n", 2, "--system", "Be brief.")
    first = project.run(server.url, *suites, "-o", "file.json")
    shutil.rmtree(project.folder / "results")
    again = project.run(server.url, *suites, "--reuse", "file.json")
    assert reused(again) == [4] and len(server.requests) == 4 and again.data["scores"] == first.data["scores"]
    conversation(project, "Once more?")
    assert reused(project.run(server.url, *suites, "--reuse", "latest")) == [3] and len(server.requests) == 5


def test_a_copy_that_was_cut_short_is_finished_by_resume(project, serve):
    server, suite = serve(adder), project.sums(5)
    project.run(server.url, suite)
    run = project.run(server.url, suite, "--reuse", "latest").data["run_id"]
    folder = project.folder / "results/runs" / run

    def before_the_kill(record, _):
        kept = (isinstance(record, Opened) and record.offline) or (isinstance(record, Answered) and record.case < 2)
        return record if kept else None

    graders = LogReader(folder).plan.graders
    with LogWriter(folder) as writer:
        writer.rewrite(graders, before_the_kill)
    assert reused(project("resume", run, "--json")) == [5] and len(server.requests) == 5


SERVER = """
import json, sys
from http.server import BaseHTTPRequestHandler, HTTPServer
open("starts", "a").write("x")
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.dumps({"choices": [{"message": {"content": "1"}, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
    do_POST = do_GET
HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def test_a_server_starts_only_for_a_changed_file_and_a_program_is_always_asked(project):
    project.write("app.py", "def answer(prompt):\n    return '1'\n")
    command = [sys.executable, project.write("server.py", SERVER), "{port}", project.write("m.gguf", "one")]
    config = {"suites": [conversation(project, "Again?")], "targets": [{"name": "m", "serve": command}]}
    run = ("run", "--config", "bench.yaml", "--delay", 0, "--json")
    project.write("bench.yaml", json.dumps(config))
    assert reused(project(*run)) == [0]
    project.write("bench.yaml", json.dumps(config | {"reuse": ["latest"]}))
    assert reused(project(*run)) == [2] and (project.folder / "starts").read_text() == "x"
    project.write("m.gguf", "two")
    changed = project(*run)
    assert reused(changed) == [0] and "the model file" in changed.err

    program = ("run", project.sums(2), "-m", "python/app.py:answer", "--json")
    project(*program)
    assert reused(project(*program, "--reuse", "latest")) == [0]
