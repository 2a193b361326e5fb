import shutil
import threading
from contextlib import closing

import pytest

from actors.store.reader import LogReader
from freshbench.simulator import Reply, Simulator
from freshbench.tui.app import FreshBenchApp
from tests.freshbench.analysis.test_grid import store
from tests.freshbench.tui.browsing import drive, until
from tests.freshbench.tui.test_history import history_app
from tests.harness import PATIENCE_S, Project, addends, wait_for

SIX = [f"smollm2-135m-instruct-q{bits}_k" for bits in (2, 3, 4, 5, 6, 8)]


def model(request):
    """All miss sum-3 alike, and sum-4 each in its own way. Only q2, and any model told to be terse, misses sum-7."""
    first, second = addends(request)
    careless = "q2" in request.model or "Be terse" in str(request.body)
    wrong = {3: "77", 4: f"no idea, says {request.model[-4:]}", 7: "seven" * careless}.get(first)
    return Reply(wrong or str(first + second))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Newest first: six targets, a run under a system text, and the result file of one without."""
    with closing(Project(tmp_path_factory.mktemp("grid"))) as project, Simulator(model) as server:
        common = ["run", project.sums(12), "--base-url", server.url, "--delay", 0, "--no-stream", "--json"]
        shutil.rmtree(project.folder / "results/runs" / project(*common, "--model", "before").data["run_id"])
        project(*common, "--model", "after", "--system", "Be terse", "--repetitions", 2)
        project(*common, *(f"--model={name}" for name in SIX))
        yield lambda script: drive(history_app("history"), script, project, server.url)


def ids(screen):
    return [word for line in screen.splitlines()[3:-6] for word in line.split() if word.startswith("sum-")]


def test_six_targets_are_filtered_sorted_and_opened_at_80_columns(stored):
    async def script(app, pilot):
        await until(app, "3 runs")
        await pilot.press("x")
        await until(app, "12 questions", "q2_k", "q8_k", "!  sum-3  What is 3", gone=["!  sum-4"])
        await pilot.press("o")
        await until(app, "most failed", "[✗]")
        assert ids(await until(app, "Reply   77"))[:4] == ["sum-3", "sum-4", "sum-7", "sum-1"]
        await pilot.press("v")
        assert ids(await until(app, "3 of 12")) == ["sum-3", "sum-4", "sum-7"]
        await pilot.press("slash", *"no idea", "enter")
        assert ids(await until(app, "1 of 12", gone=["sum-3"])) == ["sum-4"]
        await pilot.press("right", "right", "enter")
        screen = await until(app, "Question 1 of 1", *(f"says {name[-4:]}" for name in SIX))
        assert any(SIX[2] in line and SIX[3] in line for line in screen.splitlines())
        await pilot.press("escape", "escape", "v")
        assert ids(await until(app, "disagreements", "1 of 12", "sum-7", gone=["sum-3"])) == ["sum-7"]
        await pilot.press("v")
        await until(app, "suspect expected", "sum-3", gone=["sum-7"])
        await pilot.press("e")
        await until(app, "answer: check the expected one", '"expected"')

    stored(script)


def test_counts_and_the_suspect_note_are_whole_at_80_columns(project, tmp_path):
    log = store(tmp_path / "a", {"a": "x" * 10 + "+" * 10, "b" * 60: "x" * 20}, repetitions=10)

    async def script(app, pilot):
        await until(app, "Targets")
        await pilot.press("x")
        await until(app, "[✗ 0/10]", " ✓ 10/10 ")
        await pilot.press("right")
        await until(app, "bbb…bbb", "fail  Suspect: check the expected answer (e)")

    drive(lambda: FreshBenchApp(log), script, project, "http://127.0.0.1:1")


def test_history_is_searched_and_a_flip_opens_both_prompts_and_replies(stored):
    async def script(app, pilot):
        await until(app, "3 runs")
        await pilot.press("slash", *"canon")
        await until(app, "0 found")
        await pilot.press("escape", "l", "slash", *"q3_k")
        await until(app, "1 found", "95% interval", "…ruct-q3_k", gone=["before", "after"])
        await pilot.press("escape", "h")
        await until(app, "Started", "before", "-q3_k", "-q8_k")
        await pilot.press("slash", *"sums AFTER")
        await until(app, "1 found", gone=["smollm2", "before"])
        await pilot.press("enter", "space", "escape")
        await until(app, "1 selected", "smollm2", gone=["found"])
        await pilot.press("end", "space", "c")
        await until(app, "Score (credit)")
        await pilot.press("x")
        assert ids(await until(app, "1 of 12", "✗ 0/2")) == ["sum-7"]
        await pilot.press("enter")
        screen = await until(app, "Be terse", "seven", "#2; 0 of 2")
        assert any("before  pass" in line and "after" in line for line in screen.splitlines())
        await pilot.press("r")
        await until(app, "#1; 0 of 2")

    stored(script)


def test_the_grid_follows_a_live_run_whose_findings_name_the_margin(project, monkeypatch):
    monkeypatch.setattr("freshbench.tui.grid.screen._AGAIN_S", 0.05)
    go_on = threading.Event()

    def held(request):
        go_on.wait(PATIENCE_S)
        return model(request)

    async def script(app, pilot):
        await until(app, "Targets")
        await pilot.press("x")
        await until(app, "4 questions", "[·]")
        go_on.set()
        await until(app, "[✓]", "!  sum-3")
        await pilot.press("escape", "f")
        await until(app, "Summary", "95% interval")
        await pilot.press("end")
        await until(app, "5 points")

    with Simulator(held) as server:
        started = project.start_run(server.url, project.sums(4), "--model", "other", "--margin", 5)
        wait_for(lambda: server.requests)
        (file,) = project.folder.glob("results/runs/*/data.mdb")
        drive(lambda: FreshBenchApp(LogReader(file.parent)), script, project, server.url)
        assert started.finish().code == 0
