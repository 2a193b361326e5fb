"""Actors that begin as forks. The other tests of real processes get such actors too."""

import os
import subprocess
import sys

import psutil
import pytest

from freshbench.simulator import Simulator
from tests.harness import adder, is_running, wait_for

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="only Linux has a nursery")


def nursery_of(run):
    def found():
        return [child for child in psutil.Process(run.pid).children() if "actors.nursery" in child.cmdline()]

    return wait_for(found, "the nursery")[0]


@pytest.fixture
def config(project):
    """The command waits for this file, so its nursery can be met."""
    os.mkfifo(path := project.folder / "config.yaml")
    return path


def test_the_nursery_has_no_key_and_its_death_costs_nothing(project, config):
    with Simulator(adder) as simulator:
        run = project.start_run(simulator.url, project.sums(5), "--config", config, env={"ODD_NAME": "sk-0123456789"})
        nursery = nursery_of(run)
        assert "sk-0123456789" not in str(nursery.environ())
        nursery.kill()
        config.write_text("retries: 1\n")
        ended = run.finish()
    assert (ended.code, ended.score["passed"], ended.data["restarts"]) == (0, 4, {})


@pytest.mark.parametrize("killed", [False, True])
def test_a_command_that_comes_to_no_run_leaves_no_nursery(project, config, killed):
    with Simulator(adder) as simulator:
        run = project.start_run(simulator.url, project.write("bad.jsonl", '{"prompt": "x"}\n'), "--config", config)
        nursery = nursery_of(run)
        if killed:
            run.process.kill()
            wait_for(lambda: not is_running(nursery), "the nursery to go")
        else:
            config.write_text("retries: 1\n")
            assert run.finish().error["code"] == "invalid_suite"
        assert not is_running(nursery)
        assert not simulator.requests
    assert not list(project.folder.glob("results/runs/*"))


def test_a_supervisor_apart_opens_its_nursery_before_it_has_a_request():
    command = [sys.executable, "-P", "-m", "freshbench.running.supervising"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, env={}) as supervisor:
        nursery = nursery_of(supervisor)
    wait_for(lambda: not is_running(nursery), "the nursery to go")
