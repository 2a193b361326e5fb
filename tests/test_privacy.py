"""Every private place holds a marker of its own, which the server echoes. An output holds only those that it may."""

import io
import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from freshbench.simulator import Reply, Simulator, error
from protocol.answers import ToolCall
from tests.harness import Project

TOOL = {
    "function": {"name": "look", "description": "ZQtool", "parameters": {"type": "object"}},
    "returns": "ZQresult",
}
QUESTIONS = [
    {
        "id": "talk",
        "messages": [{"role": "system", "content": "ZQsystem"}, {"role": "user", "content": "ZQprompt"}],
        "metadata": {"source": "ZQmetadata"},
        "tools": [TOOL],
        "follow_ups": [{"prompt": "ZQfollowup", "images": ["ZQimage.png"], "expected": "ZQexpected"}],
    },
    {
        "id": "refused",
        "prompt": "ZQprompt 2",
        "follow_ups": [{"prompt": "ZQfollowup refused", "expected": "ZQexpected"}],
    },
    {"id": "picture", "prompt": "ZQprompt 3", "images": ["ZQimage.png"], "expected": "ZQexpected"},
]
SCORER = """
from freshbench import Benchmark, Case, Score

class Own(Benchmark):
    name = "own"

    def cases(self):
        return [Case(f"ZQprompt {name}", "ZQexpected", id=name) for name in ("remark", "broken", "flaky")]

    def score(self, case, reply):
        if case.id == "broken":
            raise KeyError(case.expected)
        return Score(False, 0, case.expected)
"""
SECRET = "0123456789abcdef"
NOTHING, REPLIES = set(), {"reply"}
PROMPTS = {"reply", "prompt", "system", "variant", "tool", "result", "followup", "error"}


def markers(text):
    return set(re.findall("zq([a-z]+)", text.lower()))


def echoing(request):
    secrets = f"{dict(request.headers)} {request.body.get('password')}"
    echo = f"ZQerror {secrets} {[message['content'] for message in request.body['messages']]}"
    if request.body.get("logprobs"):
        chosen = -0.1 if request.model == "a" else -1
        return Reply("ZQreply", distributions=[{"ZQreply": chosen, "ZQreply2": -1.1 - chosen}])
    if "refused" in request.prompt:
        return error(400, f"The prompt is too long. {echo}")
    if "flaky" in request.prompt and request.attempt == 1:
        return error(500, echo)
    if request.body.get("tools") and request.turn == 1:
        return Reply(tool_calls=[ToolCall("look", json.dumps({"for": secrets}))])
    return Reply(f"ZQreply {secrets}")


class Audit:
    def __init__(self, project, server):
        self.project, self.server = project, server
        self.secrets = [
            *("--base-url", f"{server.url}?token=ZQsecret{SECRET}a", "--api-key", f"ZQsecret{SECRET}b"),
            *("--header", f"X-Token: ZQsecret{SECRET}c", "--extra-body", f'{{"password": "ZQsecret{SECRET}d"}}'),
        ]

    def check(self, allowed, *command):
        ended = self.project(*command)
        assert ended.code in (0, 2) and ended.out, ended
        assert markers(ended.out + ended.err) <= allowed, command
        return ended

    def ask(self, *command):
        quick = "--delay", 0, "--retry-backoff", 0.01, "--events=jsonl"
        return self.check(NOTHING, *command, *self.secrets, *quick).lines[0]["run_id"]

    def page(self, run, *flags):
        self.check(NOTHING, "report", run, "-o", "page.html", "--force", *flags)
        return markers((self.project.folder / "page.html").read_text())

    def read(self, run):
        for flags in [], ["--markdown"]:
            self.check(NOTHING, "show", run, *flags)
        assert markers(self.check(REPLIES, "export", run).out) == REPLIES
        assert self.page(run) == NOTHING

    def check_disk(self):
        for path in filter(Path.is_file, (self.project.folder / "results").rglob("*")):
            held = markers(path.read_bytes().decode("latin-1"))
            assert held <= REPLIES if path.suffix == ".json" else "secret" not in held, path


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    with closing(Project(tmp_path_factory.mktemp("privacy"))) as project, Simulator(echoing) as server:
        Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
        project.write("ZQimage.png", picture.getvalue())
        project.write("suite.yaml", json.dumps({"name": "Mine", "questions": QUESTIONS}))
        yield Audit(project, server)


def test_a_race_of_conversations_and_the_run_that_it_grows_into(audit):
    variants = "-m", "a", "--system", "ZQvariant 1", "--system", "ZQvariant 2"
    audit.check(NOTHING, "run", "suite.yaml", *variants, *audit.secrets, "--dry-run")
    run = audit.ask("resume", audit.ask("run", "suite.yaml", *variants, "--until-decided", "-n", 2), "-n", 3)
    audit.read(run)
    audit.check(NOTHING, "compare", run, "--json")
    audit.check(NOTHING, "export", run, "--format", "junit")
    audit.check(REPLIES, "export", run, "--format", "csv")
    audit.check(PROMPTS, "inspect", run, "--case", "talk", "--json")
    assert {"prompt", "result", "followup"} <= audit.page(run, "--include-private") <= PROMPTS - {"error"}
    everything = PROMPTS | {"expected", "metadata"}
    assert markers(audit.check(everything, "export", run, "--include-private").out) >= everything - {"system"}
    audit.check_disk()


def test_fidelity(audit):
    run = audit.ask("fidelity", "suite.yaml", "-m", "a", "-m", "b", "--max-tokens", 2)
    audit.read(run)
    assert audit.page(run, "--include-private") == REPLIES
    audit.check_disk()


def test_a_broken_scorer_and_a_result_file_that_holds_the_questions(audit):
    project, suites = audit.project, [audit.project.write("own.py", SCORER), "suite.yaml"]
    run = audit.ask("run", *suites, "-m", "a", "--include-private", "-o", "whole.json")
    audit.check(PROMPTS, "inspect", run, "--case", "broken")
    assert "KeyError" in project("inspect", run, "--case", "broken", "--expected").out

    def reasons(name, *flags):
        rows = project("export", name, "--format", "jsonl", *flags).lines
        return {row["question_id"]: [row["reason"], *row["retry_errors"]] for row in rows}

    shared, whole = reasons(run), reasons(run, "--include-private")
    assert shared["refused"][0] == "HTTP 400: context overflow" and "expected" in markers(whole["broken"][0])
    shutil.rmtree(project.folder / "results/runs" / run)
    assert (reasons("whole.json"), reasons("whole.json", "--include-private")) == (shared, whole)

    # As 0.2.0 wrote it.
    file = json.loads((project.folder / "whole.json").read_text())
    assert sum(result.pop("causes", None) is not None for result in file["results"]) == 3
    audit.read(project.write("older.json", json.dumps(file)))


def test_a_host_that_only_a_result_file_names_gets_no_private_question_unasked(project):
    far = "http://far.invalid/v1"
    with Simulator(lambda _: Reply("1001")) as server:
        # The simulator is the proxy too, and the host behind it.
        env = {"HTTP_PROXY": f"http://127.0.0.1:{server.port}"}
        run = project.run(far, project.sums(1), "-o", "theirs.json", env=env).data["run_id"]
        shutil.rmtree(project.folder / "results/runs" / run)
        runs = [project("regrade", "theirs.json", project.sums(2), "--json").data["run_id"] for _ in range(2)]
        assert project("resume", runs[0], "--json", env=env).error["code"] == "remote_not_allowed"
        assert len(server.requests) == 1
        assert project("resume", runs[0], "--allow-remote", env=env).code == 0
        assert project("resume", runs[1], "--base-url", far, env=env).code == 0
        assert len(server.requests) == 3


def test_a_reply_or_a_model_s_name_commands_no_ci_runner(project):
    hostile = "a\n ::error::b ##[group]c ##vso[task.complete]"
    with Simulator(lambda _: Reply(hostile), models=[hostile, "other"]) as server:
        project.run(server.url, project.sums(1))
        refused = project("run", "sums.yaml", "--base-url", server.url, env={"CI": "true"}).err
    for text in refused, project("inspect", "--case", "sum-1", env={"CI": "true"}).out:
        assert r" \::error::b ##\[group]c ##vso\[task.complete]" in text
    assert " ::error::b ##[group]" in project("inspect", "--case", "sum-1").out
