"""Real signals to real processes."""

import json
import os
import resource
import signal
import threading
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from freshbench.simulator import Reply, Simulator
from tests.harness import addends, adder, books, is_running, outside_server, wait_for

ACTORS = ["scheduler", "worker-1", "grader-1", "store", "display"]


@contextmanager
def halfway(project, *flags):
    """A run of 40 sums that has stored 20 answers and has 4 requests in flight, until the gate is opened."""
    gate = threading.Event()
    with Simulator(lambda request: adder(request, gate=gate if addends(request)[0] > 20 else None)) as simulator:
        run = project.start_run(simulator.url, project.sums(40), "--concurrency", 4, *flags)
        wait_for(lambda: len(simulator.requests) == 24 and len(run.actors()) == len(ACTORS))
        yield run, simulator, gate


def assert_undisturbed(ended, simulator):
    assert ended.code == 0, ended
    assert (ended.score["passed"], ended.score["failed"]) == (32, 8)
    repeated = [addends(request)[0] for request in simulator.requests if request.attempt > 1]
    assert set(repeated) <= {21, 22, 23, 24}


@pytest.mark.parametrize("name", ACTORS)
def test_a_killed_actor_is_replaced(project, name):
    with halfway(project) as (run, simulator, gate):
        victim = run.actor(name)
        victim.kill()
        wait_for(lambda: run.actor(name).pid != victim.pid)
        gate.set()
        ended = run.finish()
        assert_undisturbed(ended, simulator)
        assert ended.data["restarts"] == ({} if name == "display" else {name: 1})


def test_a_frozen_actor_is_replaced(project):
    with halfway(project) as (run, simulator, gate):
        run.actor("store").suspend()
        gate.set()
        assert_undisturbed(run.finish(), simulator)


def test_a_killed_supervisor_leaves_nothing_and_resume_finishes(project):
    with halfway(project) as (run, simulator, gate):
        assert psutil.Process(run.pid).cmdline()[0].startswith("freshbench")
        children = list(run.actors().values())
        address = json.loads(next(project.folder.glob("results/runs/*/live.json")).read_text())
        assert project("show", "--json").data["status"] == "running"
        frozen = run.actor("grader-1")
        frozen.suspend()
        # The kernel hangs up only on a process whose every thread has stopped by the time that it is orphaned.
        threads = [psutil.Process(thread.id) for thread in frozen.threads()] if psutil.LINUX else [frozen]
        wait_for(lambda: all(thread.status() == psutil.STATUS_STOPPED for thread in threads), "the grader to stop")
        run.process.kill()
        wait_for(lambda: not any(map(is_running, children)), "the children to go")
        assert not Path(address["socket_folder"]).exists()
        shown = project("show", "--json").data
        assert (shown["status"], shown["labels"]) == ("interrupted", ["PARTIAL", "non-canonical"])
        (project.folder / "sums.yaml").unlink()
        gate.set()
        assert_undisturbed(project("resume", "--json"), simulator)


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM], [signal.SIGINT, signal.SIGTERM]])
def test_a_signal_cancels_resumably(project, signals):
    with halfway(project) as (run, simulator, gate):
        children = list(run.actors().values())
        for number in signals:
            os.kill(run.pid, number)
        ended = run.finish()
        assert (ended.code, ended.data["status"]) == (2, "cancelled")
        assert not any(map(is_running, children))
        gate.set()
        assert_undisturbed(project("resume", "--json"), simulator)


def test_ctrl_z_stops_the_asking_until_the_run_is_continued(project):
    with halfway(project) as (run, simulator, gate):
        scheduler = run.actor("scheduler")
        os.kill(run.pid, signal.SIGTSTP)
        wait_for(lambda: scheduler.status() == psutil.Process(run.pid).status() == psutil.STATUS_STOPPED)
        gate.set()
        os.kill(run.pid, signal.SIGCONT)
        assert_undisturbed(run.finish(), simulator)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_the_suite_loads_leaves_nothing(project, number):
    with Simulator(adder) as simulator:
        run = project.start_run(simulator.url, project.sums(50_000), process_group=0)
        wait_for(lambda: list(project.folder.glob("results/runs/*/data.mdb")))
        children = psutil.Process(run.pid).children()
        os.killpg(run.pid, number)
        ended = run.finish()
    assert (ended.code, ended.error["code"]) == (2, "cancelled")
    assert children and not any(map(is_running, children))
    assert not list(project.folder.glob("results/runs/*"))


def test_a_live_run_cannot_be_resumed(project):
    with halfway(project) as (run, simulator, gate):
        assert project("resume", "latest", "--json").error["code"] == "run_is_live"
        gate.set()
        assert_undisturbed(run.finish(), simulator)


def test_restarts_that_bring_no_progress_stop_the_run(project):
    with halfway(project) as (run, simulator, gate):
        wait_for(lambda: project("show", "--json").score["pending"] == 20)
        killed = set()
        for _ in range(6):
            victim = wait_for(lambda: (store := run.actor("store")).pid not in killed and store)
            killed.add(victim.pid)
            victim.kill()
        ended = run.finish()
        assert (ended.code, ended.data["status"]) == (1, "failed")
        assert "5 restarts" in ended.error["message"]
        gate.set()
        assert_undisturbed(project("resume", "--json"), simulator)


def test_events_have_no_gap_when_their_printer_is_killed(project):
    with halfway(project, "--events", "jsonl") as (run, _, gate):
        run.actor("display").kill()
        gate.set()
        events = {event["sequence"]: event for event in run.finish().lines}
    assert list(events) == list(range(1, 83))
    assert Counter(event["type"] for event in events.values())["case.completed"] == 40


def test_a_full_disk_is_explained_and_loses_nothing_stored(project):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    with Simulator(lambda request: adder(request, reasoning="x" * 50_000, count_reasoning=True)) as simulator:
        ended = project.run(simulator.url, project.sums(40), preexec_fn=small_disk)
        assert ended.code == 1
        assert "disk space" in ended.error["message"]
        assert project("resume", "--json").score["passed"] == 32
        assert len(simulator.requests) <= 42


def test_a_reply_that_makes_a_pattern_slow_gets_a_verdict(project):
    questions = {
        "wrong": ("1", {"type": "regex", "pattern": "^(a+)+$"}),
        "right": ("2", {"type": "regex", "pattern": "^(a+)+$|!"}),
        "backtracks": ("3", {"type": "regex", "pattern": r"^(a+)+\1$"}),
    }
    with Simulator(lambda _: Reply("a" * 64 + "!")) as simulator:
        assert project.run(simulator.url, project.suite(questions)).code == 0
    cases = project.cases()
    assert [cases[name]["verdict"] for name in questions] == ["fail", "pass", "fail"]
    assert ["backtracking" in (cases[name]["reason"] or "") for name in questions] == [False, False, True]


def test_a_folder_cannot_shadow_our_packages(project):
    for name in ("protocol.py", "suites/__init__.py", "actors.py"):
        project.write(name, "raise SystemExit('shadowed')")
    with Simulator(adder) as simulator:
        assert project.run(simulator.url, project.sums(1)).code == 0


def test_by_outside_books_kills_repeat_only_requests_in_flight(project, shared):
    with outside_server(shared / "tools/mock_endpoint.py", "--ttft", 0.02, "--wrong-every", 7) as url:
        run = project.start_run(url, project.sums(1500), "--concurrency", 8)
        for step, name in enumerate(ACTORS, 1):
            wait_for(lambda: books(url)["answered"] > 200 * step)  # noqa: B023
            run.actor(name).kill()
        wait_for(lambda: books(url)["answered"] > 1200)
        run.process.kill()
        run.finish()
        score = project("resume", "latest", "--json").score
        assert (score["passed"], score["failed"]) == (1500 - 1500 // 7, 1500 // 7)
        # Of the six kills, only the worker's, the scheduler's and the supervisor's can lose a request.
        assert books(url)["requests"] <= 1500 + 3 * 8
