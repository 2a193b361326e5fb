import shutil
from contextlib import closing

import pytest

from freshbench.simulator import Reply, Simulator, error
from freshbench.tui.app import FreshBenchApp
from tests.freshbench.tui.browsing import drive, until
from tests.harness import Project, addends, adder


def history_app(tab):
    class Shell(FreshBenchApp):
        def _show_launch(self):
            self.call_later(self.action_history, tab)

    return Shell


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Newest first: a subset, a PARTIAL run, and a whole one of which only the result file is left."""
    refused = set()

    def model(request):
        if request.model == "[/flaky]" and addends(request)[0] % 5 == 0 and request.prompt not in refused:
            refused.add(request.prompt)
            return error(400, "no")
        return adder(request)

    with closing(Project(tmp_path_factory.mktemp("history"))) as project, Simulator(model) as server:
        common = ["run", project.sums(10), "--base-url", server.url, "--delay", 0, "--no-stream", "--json"]
        shutil.rmtree(project.folder / "results/runs" / project(*common, "--model", "filed").data["run_id"])
        project(*common, "--model", "[/flaky]")
        project(*common, "--model", "brief", "--limit", 4)
        yield lambda tab, script: drive(history_app(tab), script, project, server.url)


def test_history_lists_labels_compares_and_opens(stored):
    async def script(app, pilot):
        await until(app, "3 runs", "Sums [4/10]", "subset", "PARTIAL", "[/flaky]", "filed")
        await pilot.press("space", "down", "space", "c")
        await until(app, "they share 4", "Press enter")
        await pilot.press("enter")
        await until(app, "Sums [4/10]: 4 questions", "Score (credit)")
        await pilot.press("escape", "ctrl+d", "space", "down", "space", "c")
        await until(app, "Sums: 10 questions", "[/flaky] against filed")
        await pilot.press("escape", "enter")
        await until(app, "95% interval", "80.0%")
        await pilot.press("escape", "home", "enter")
        await until(app, "brief", gone=["3 runs"])
        assert [log.plan.targets[0].name for log in app.watched.values()] == ["brief"]

    stored("history", script)


def test_the_leaderboard_keeps_subsets_apart_and_a_partial_run_below_until_it_is_resumed(stored):
    async def script(app, pilot):
        await until(app, "3 runs", "brief", gone=["filed"])
        await pilot.press("right")
        screen = await until(app, "1  filed", "2  [/flaky]", "80.0-100.0%", "PARTIAL", gone=["brief"])
        assert "━●━" in screen.partition("filed")[2].splitlines()[0]
        await pilot.press("down", "s")
        await until(app, gone=["Same questions"])
        await pilot.press("l")
        await until(app, "3 runs")
        await pilot.press("right")
        await until(app, "1  filed", "1  [/flaky]", gone=["PARTIAL", "running"])

    stored("leaderboard", script)


def test_two_speed_runs_are_compared_level_by_level(project):
    async def script(app, pilot):
        await until(app, "2 runs")
        await pilot.press("space", "down", "space", "c")
        await until(app, "Streams", "First ms", "→")

    with Simulator(lambda _: Reply("1234 and so on")) as server:
        for _ in range(2):
            project("speed", "--base-url", server.url, "-m", "m", "--concurrency", 1, "-n", 2)
        drive(history_app("history"), script, project, server.url)
