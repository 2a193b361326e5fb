import os
import subprocess
import sys
import termios

import pytest
from msgspec import json

from freshbench.base.settings import Settings
from freshbench.options.table import TargetOptions
from freshbench.simulator import Reply, Simulator
from freshbench.targets.resolving import new_target
from protocol.plan import Pace


@pytest.mark.parametrize(
    ("said", "rests"),
    [({}, [0.1, 2.5]), ({"delay": 2.5}, [2.5, 2.5]), ({"delay": 0}, [0, 0]), ({"concurrency": 2}, [0, 0])],
)
def test_the_cooldown_follows_the_answer_unless_it_is_set(said, rests):
    target, _ = new_target(TargetOptions(model="m", base_urls=("http://127.0.0.1:1/v1",), **said), Settings())
    assert [target.pace.cooldown_s(seconds) for seconds in (1, 60)] == rests


def test_a_stored_run_keeps_its_cooldown():
    assert json.decode('{"delay_s": 2.5}', type=Pace).cooldown_s(0.01) == 2.5


@pytest.mark.parametrize(
    ("listed", "name", "model"),
    [
        (["openai/gpt-oss"], "openai/gpt-oss", "openai/gpt-oss"),
        (["/home/me/small.gguf"], "small.gguf", "/home/me/small.gguf"),
        ([], "local-model", "local-model"),
    ],
)
def test_a_run_is_named_after_what_the_server_serves(project, listed, name, model):
    with Simulator(lambda _: Reply("1001"), models=listed) as server:
        ended = project("run", project.sums(1), "--json", env={"FRESHBENCH_BASE_URL": server.url})
    (target,) = ended.data["targets"]
    assert (target["target"], target["model"], target["base_url"]) == (name, model, server.url)
    assert ended.score["passed"] == 1


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_several_models_are_listed_to_choose_from(project, flags):
    with Simulator(lambda _: Reply("1001"), models=["b", "a"]) as server:
        ended = project("run", project.sums(1), "--base-url", server.url, *flags)
    assert ended.code == 1 and "Choose one with --model: a" in " ".join(ended.err.split())


def test_a_table_with_no_right_answer_points_at_its_columns(project):
    rows = "question,answer\n" + "".join(f"Capital {n}?,row{n}\n" for n in range(5))
    with Simulator(lambda _: Reply("Lima")) as server:
        ended = project.run(
            server.url, project.write("mine.csv", rows), project.write("gsm8k_copy.csv", "question,answer\nA?,Lima")
        )
    assert [[low["kind"] for low in score["low"]] for score in ended.data["scores"]] == [["none_right"], []]
    assert ended.data["labels"] == ["non-canonical"]
    project("report", "latest", "-o", "page.html")
    for text in (
        project("show").out,
        project("show", "--markdown").out,
        project("runs").out,
        (project.folder / "page.html").read_text(),
    ):
        assert text.count("Not comparable with published scores: gsm8k") == 1
        assert "non-canonical" not in text


def test_doctor_checks_the_model_that_a_run_would_ask(project):
    with Simulator(lambda _: Reply("Hello"), models=["small"]) as server:
        found = project("doctor", "--base-url", server.url, "--json").data
    assert found["model"] == "small"
    assert (found["checks"][0]["name"], found["checks"][0]["status"]) == ("models", "PASS")
    with Simulator(lambda _: Reply("Hello"), models=["small", "large"]) as server:
        ended = project("doctor", "--base-url", server.url)
    assert ended.code == 0 and "Choose one with --model: large, small" in ended.err


def test_a_finished_run_leads_to_reuse(project):
    suite = project.sums(3)
    with Simulator(lambda _: Reply("1001")) as server:
        run_id = project.run(server.url, suite, "--limit", "2").data["run_id"]
        (hint,) = project.run(server.url, suite, "--dry-run").data["reuse_notes"]
        assert f"--reuse {run_id} would take its answers" in hint
        assert project.run(server.url, suite, "--dry-run", "--system", "Other.").data["reuse_notes"] == []
    advice = project("resume", "--limit", "1").err
    assert f"`--limit 1 --reuse {run_id}`" in advice and "finishes it" not in advice
    assert "no unfinished run" in project("resume").err


def test_a_terminal_gets_an_error_in_whole_words_and_commands(project):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 30))
    command = [sys.executable, "-m", "freshbench", "show", "absent.json"]
    subprocess.run(command, cwd=project.folder, env=project.env, stderr=theirs, check=False)
    lines = os.read(ours, 4096).decode().splitlines()
    os.close(ours)
    os.close(theirs)
    assert lines == [
        "Error: There is no result file",
        f"{project.folder.resolve() / 'absent.json'}.",
        "`freshbench run --output FILE`",
        "writes one.",
    ]


def test_a_cause_that_targets_share_is_told_once(project):
    with Simulator(lambda _: Reply("1001")) as server:
        pass
    message = project.run(server.url, project.sums(1), "--model", "n").error["message"]
    assert message.startswith("m, n: Could not connect") and message.count("Could not connect") == 1
