"""The run screen, driven by keys against real runs."""

import asyncio
import itertools
import json
import os
import threading

import psutil
import pytest
from textual.command import CommandList

from actors.store.lock import read_address
from freshbench.base.settings import Settings
from freshbench.results.history import History
from freshbench.running.detach import detach
from freshbench.running.observer import RunObserver
from freshbench.simulator import Reply, Simulator
from freshbench.simulator.script import error
from freshbench.tui.app import FreshBenchApp
from freshbench.tui.errands import errand
from freshbench.tui.keys import HelpScreen
from freshbench.tui.launch.fields import form_request
from protocol.errors import FreshBenchError
from tests.freshbench.analysis.test_grid import store
from tests.freshbench.tui.browsing import holds, running, shown, until
from tests.harness import Started, adder

KEY = "sk-a-key-that-nobody-may-see"


@pytest.fixture(autouse=True)
def inside(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    for name in os.environ.keys() - project.env.keys():
        monkeypatch.delenv(name)
    for name in ("XDG_CONFIG_HOME", "FRESHBENCH_CACHE"):
        monkeypatch.setenv(name, project.env[name])


def latest():
    return History(Settings()).find("latest")


def panel(app, name):
    return ["".join(text for text, _ in line) for line in app.screen.query_one(f"#{name}").lines]


def test_a_run_is_followed_through_a_restart_a_cancel_and_a_resume(project, monkeypatch):
    monkeypatch.setenv("FRESHBENCH_API_KEY", KEY)
    quick, arrivals = threading.Event(), itertools.count(1)

    def respond(request):
        if (arrival := next(arrivals)) == 2:
            return error(429, "Slow down.", retry_after=0.1)
        if arrival > 6 and not quick.is_set():
            return Reply(f"[/INST] \x1b[2J {KEY} " + "so " * 3000, gap_s=0.05)
        return adder(request)

    async def drive(url):
        detach(form_request([project.sums(10)], {"base-url": url, "model": "[b]m", "delay": "0"}), RunObserver())
        log = latest()
        app = FreshBenchApp(log)
        async with running(app) as pilot:
            await until(app, "running", "5/10", r"[/INST] \x1b[2J *** so", "● worker", "[b]m")
            await holds(app, lambda: panel(app, "limits")[1].split()[1:4] == ["1", "1", "1"])
            assert app.screen.moment.summary.targets[0].eta_s is not None

            Started(psutil.Process(read_address(log.folder).supervisor_pid)).actor("scheduler").kill()
            await until(app, "● scheduler ↻1", "1 restart", "[/INST]")

            await pilot.press("s", "c")
            await until(app, "Cancel run")
            await pilot.press("enter")
            await until(app, gone=["Cancel run"])
            assert app.screen.moment.running
            await pilot.press("c")
            await until(app, "Cancel run")
            await pilot.press("y")
            await until(app, "cancelled", "PARTIAL", "Press s to resume", "5?")
            assert not any(b"[/INST]" in path.read_bytes() for path in log.folder.iterdir())

            quick.set()
            await pilot.press("s")
            await until(app, "completed", "10/10", "8✓")
            watched = {name: panel(app, name) for name in ("targets", "categories", "limits", "actors")}
        late = FreshBenchApp(latest())
        async with running(late):
            await until(late, "completed", "10/10", "8✓")
            assert {name: panel(late, name) for name in watched} == watched

    with Simulator(respond) as simulator:
        monkeypatch.setenv("FRESHBENCH_BASE_URL", simulator.url)
        try:
            asyncio.run(drive(simulator.url))
        finally:
            quick.set()
            project("cancel")


def test_every_one_of_many_targets_and_categories_can_be_reached(project):
    questions = [
        {
            "id": f"q{left}",
            "category": f"subject_{left:02}",
            "messages": [{"role": "user", "content": f"What is {left} + 1?"}],
            "grader": {"type": "numeric", "expected": left + 1},
        }
        for left in range(1, 58)
    ]
    suite = project.write("many.yaml", json.dumps({"schema_version": "1", "name": "Many", "questions": questions}))
    models = [word for number in range(2, 17) for word in ("--model", f"model-{number}")]

    def respond(request):
        return error(401, "No.") if request.model not in ("m", "model-16") else adder(request)

    with Simulator(respond) as simulator:
        project.run(simulator.url, suite, *models, "--concurrency", 2)

    async def drive():
        app = FreshBenchApp(latest())
        async with running(app) as pilot:
            await until(app, "subject_01", "57/57", "80.7%", "PARTIAL", "model-2: ", "Quit")
            await pilot.click("#targets", offset=(4, 5))
            await until(app, "Categories  model-3", "1?")
            await pilot.press(*["down"] * 13, *["pagedown"] * 9)
            await until(app, "Categories  model-16", "subject_57")
            assert shown(app).count("▸ model-16") == 2

            await pilot.resize_terminal(160, 48)
            await until(app, "First token", "subject_01", "subject_50", "model-2 ", "model-16")

            await pilot.press("question_mark")
            assert isinstance(app.screen, HelpScreen)
            await until(app, "Resume this run", "Leaderboard", "Next target")
            assert "Cancel this run" not in shown(app)
            await pilot.press("escape", "ctrl+p")
            await until(app, "Leaderboard", gone=["Keys"])
            await pilot.press(*"switch")
            await until(app, "Switch between Live", gone=["Leaderboard"])
            await holds(app, lambda: app.screen.query_one(CommandList).highlighted is not None)
            await pilot.press("enter")
            await until(app, "q1 ")
            await pilot.press("escape")
            await until(app, "Rate limits")

    asyncio.run(drive())


def test_a_run_can_be_left_while_its_cases_are_being_mounted(project, tmp_path):
    log = store(tmp_path / "a", {"m": "+x"})

    async def drive():
        async with running(app := FreshBenchApp(log)):
            for ticks in range(1, 6):
                await until(app, "Targets")
                switching = asyncio.create_task((left := app.screen).action_switch())
                for _ in range(ticks):
                    await asyncio.sleep(0)
                app.call_later(app.open_run, log)
                await switching
                await holds(app, lambda left=left: app.screen is not left)

    asyncio.run(drive())


def test_a_command_that_fails_raises_its_error():
    with pytest.raises(FreshBenchError, match="no run 'nothing'") as raised:
        asyncio.run(errand("comparison", names=["nothing"], common=False))
    assert raised.value.code == "run_not_found"


def test_the_confusion_matrix_stands_below_the_categories(project):
    suite = project.write("pets.csv", "prompt,expected,grader\ncat,cat,label\na cat,[b]dog,label\n")
    with Simulator(lambda request: Reply(request.prompt)) as simulator:
        project.run(simulator.url, suite)

    async def drive():
        app = FreshBenchApp(latest())
        async with running(app):
            await until(app, "Macro F1 33.3% over 2 classes")
            assert panel(app, "categories")[-2].split()[:3] == ["[b]dog", "0", "1"]

    asyncio.run(drive())


def test_a_race_says_who_left(project):
    flags = ["--model", "poor", "--model", "n", "--until-decided"]
    with Simulator(lambda request: Reply("0") if request.model == "poor" else adder(request)) as simulator:
        project.run(simulator.url, project.sums(30), *flags)

    async def drive():
        app = FreshBenchApp(latest())
        async with running(app, (120, 40)):
            await until(app, "DROPPED", "poor left after 14 questions, worse than m", "It saved")

    asyncio.run(drive())
