"""Whole runs whose servers are their own."""

import json
import os
import shlex
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.actors.keeper.records import events, stand_in, survivors
from tests.harness import wait_for


def start(project, *commands, **how):
    targets = [
        {"name": f"t{number}", "model": "m", "serve": shlex.join(command)} for number, command in enumerate(commands)
    ]
    config = project.write("sweep.yaml", json.dumps({"targets": targets}))
    fast = ["--delay", 0, "--retry-backoff", 0.01, "--json"]
    return project.start("run", project.sums(4), "--config", config, *fast, **{"forked": True, **how})


def start_and_hold(project):
    """Returns with the third question in flight."""
    project.write("hold", "")
    run = start(project, stand_in())
    wait_for(lambda: any(event["left"] > 2 for event in events(project.folder, "asked")), "the third question")
    return run


def passed(ended):
    return [score["passed"] for score in ended.data["scores"]]


def test_a_sweep_has_one_server_up_at_a_time(project):
    ended = start(project, stand_in("a"), stand_in("b", "wrong"), env={"OPENAI_API_KEY": "k"}).finish()
    assert (ended.code, passed(ended)) == (0, [4, 0]), ended
    lives = [(event["name"], event["event"]) for event in events(project.folder, "started", "terminated")]
    assert lives == [("a", "started"), ("a", "terminated"), ("b", "started"), ("b", "terminated")]
    first = events(project.folder, "started")[0]
    assert "OPENAI_API_KEY" not in first["environment"]
    # Above all, not the run's lock.
    assert first["descriptors"] == [0, 1, 2]
    assert not survivors(project.folder)


def test_a_sweep_goes_on_past_a_server_that_does_not_start(project):
    ended = start(project, ("no-such-server", "{port}"), stand_in()).finish()
    assert ended.code != 0
    assert passed(ended) == [0, 4]
    assert "no-such-server" in ended.out


@pytest.mark.parametrize("victim", ["server", "keeper", "scheduler"])
def test_a_death_changes_no_score(project, victim):
    run = start_and_hold(project)
    (server,) = survivors(project.folder)
    (server if victim == "server" else run.actor(victim)).kill()
    wait_for(lambda: len(events(project.folder, "started")) == 2, "the second server")
    (project.folder / "hold").unlink()
    ended = run.finish()
    assert (ended.code, passed(ended)) == (0, [4]), ended
    assert not survivors(project.folder)


def test_a_cancelled_run_returns_with_its_server_gone(project):
    run = start_and_hold(project)
    run.process.send_signal(signal.SIGINT)
    assert run.finish().data["status"] == "cancelled"
    assert not survivors(project.folder)


@pytest.mark.parametrize("everyone", [False, True])
def test_a_killed_run_leaves_no_server_and_resumes(project, everyone):
    run = start_and_hold(project)
    victims = [psutil.Process(run.pid), *(run.actors().values() if everyone else ())]
    # Frozen first, so that none can act on the death of another.
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for victim in victims:
            with suppress(psutil.NoSuchProcess):
                victim.send_signal(number)
    run.finish()
    wait_for(lambda: not survivors(project.folder), "the server to end")
    (project.folder / "hold").unlink()
    ended = project("resume", "latest", "--json")
    assert (ended.code, passed(ended)) == (0, [4]), ended


def test_gguf_benchmarks_a_real_model(project, shared):
    # Installs llama.cpp and the model if they are not there yet.
    subprocess.run([shared / "tools/real-endpoint", "0", "--version"], check=True, capture_output=True)
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "freshbench-real-endpoint"
    path = os.pathsep.join([str(home / "llama/bin"), os.environ["PATH"]])
    model = ["--model", f"gguf/{home}/smollm2.gguf", "--max-tokens", 16, "--delay", 0]
    ended = project("run", project.sums(2), *model, "--json", env={"PATH": path})
    assert ended.code == 0, ended
    assert ended.score["passed"] + ended.score["failed"] == 2
    (log,) = project.folder.glob("results/runs/*/server-1.log")
    assert "smollm2.gguf" in log.read_text()


def test_a_race_starts_each_server_once_a_round(project):
    commands = stand_in("a"), stand_in("b", "wrong"), stand_in("c")
    targets = [{"name": f"t{number}", "model": "m", "serve": shlex.join(one)} for number, one in enumerate(commands)]
    config = project.write("race.yaml", json.dumps({"targets": targets, "until_decided": True}))
    ended = project("run", project.sums(210), "--config", config, "--delay", 0, "--concurrency", 4, "--json")
    assert (ended.code, ended.data["race"]["remaining"], passed(ended)) == (0, ["t0", "t2"], [210, 0, 210]), ended
    assert [event["name"] for event in events(project.folder, "started")] == ["a", "b", "c", "a"]
    assert not survivors(project.folder)
