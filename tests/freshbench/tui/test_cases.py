import threading
from contextlib import closing

import pytest
from textual.app import App
from textual.widgets import Footer

from actors.store.reader import LogReader
from freshbench.simulator import Reply, Simulator
from freshbench.tui.cases import CasesView
from freshbench.tui.cases.table import CaseTable
from tests.freshbench.tui.browsing import drive, until
from tests.harness import Project, addends, adder, wait_for

HOSTILE = "[/INST] [@click=app.quit]x[/] \x1b[2J\x1b]0;title\x07"


class Host(App):
    def __init__(self, log):
        super().__init__()
        self.cases = CasesView(log)

    def compose(self):
        yield self.cases
        yield Footer()

    def on_mount(self):
        self.cases.focus()
        self.set_interval(0.05, self.cases.refresh_cases)


def log_of(project):
    (file,) = project.folder.glob("results/runs/*/data.mdb")
    return LogReader(file.parent)


def model(request):
    if request.prompt == "Say something":
        return Reply(HOSTILE, reasoning=f"thought of {request.model}")
    if request.prompt == "Say a lot":
        return Reply("start-" + "x" * 5_000_000 + "-finish" if request.model == "m" else "little")
    return adder(request)


@pytest.fixture(scope="module")
def browse(tmp_path_factory):
    with closing(Project(tmp_path_factory.mktemp("cases"))) as project, Simulator(model) as server:
        secret = {"type": "exact", "expected": "zanzibar"}
        odd = project.suite({"hostile": ("Say something", secret), "long": ("Say a lot", secret)}, "odd.yaml")
        ended = project.run(server.url, "--model", "other", "--no-stream", odd, project.sums(30))
        assert ended.code == 0, ended
        yield lambda script, **how: drive(lambda: Host(log_of(project)), script, project, server.url, **how)


def test_filters_combine_and_never_search_expected_answers(browse):
    async def script(app, pilot):
        await until(app, "64 cases", "sum-1")
        await pilot.press("v")
        await until(app, "16 of 64", "sum-5", gone=["✓"])
        await pilot.press("t", "down", "enter")
        await until(app, "8 of 64", gone=["other"])
        await pilot.press("slash", *"/inst", "enter")
        await until(app, "1 of 64", "hostile", gone=["sum-5"])
        await pilot.press("escape", "slash", *"zanzi")
        await until(app, "0 of 64", "esc clears")
        await pilot.press("escape", "slash", *"y a l")
        await until(app, "2 of 64", "long")
        await pilot.press("escape", "end")
        await until(app, "sum-30", gone=["of 64"])

    browse(script)


def test_the_inspector_keeps_replies_as_text_and_expected_answers_hidden(browse):
    async def script(app, pilot):
        assert "\x1b" not in await until(app, "[/INST]")
        await pilot.press("enter")
        screen = await until(app, "Case 1 of 64", r"[@click=app.quit]x[/]", r"\x1b[2J", "thought of m")
        assert "zanzibar" not in screen and "\x1b" not in screen
        await pilot.press("e")
        await until(app, "zanzibar")
        await pilot.press("e", "n", "n")
        await until(app, "Say a lot", "start-x", "little", gone=["zanzibar"])
        await pilot.press("end")
        await until(app, "finish")
        await pilot.press("escape")
        await until(app, "▌ ✗ fail        long")

    browse(script)


def test_a_large_terminal_shows_the_targets_side_by_side(browse):
    async def script(app, pilot):
        screen = await until(app, "thought of other")
        assert any("thought of m" in line and "thought of other" in line for line in screen.splitlines())
        await pilot.click(CaseTable, offset=(5, 5))
        await until(app, "Prompt (user)", "Extracted  1001", gone=["thought of"])

    browse(script, size=(160, 48))


def test_a_live_run_fills_the_filter_without_moving_the_cursor(project):
    gate = threading.Event()
    with Simulator(lambda request: adder(request, gate=gate if addends(request)[0] == 5 else None)) as server:
        run = project.start_run(server.url, project.sums(20), "--concurrency", 2, forked=True)
        wait_for(lambda: len(server.requests) == 20)

        async def script(app, pilot):
            await until(app, "· pending")
            await pilot.press("v")
            await until(app, "3 of 20")
            await pilot.press("down")
            await until(app, "▌ ✗ fail        sum-15")
            gate.set()
            await until(app, "4 of 20", "▌ ✗ fail        sum-15", "sum-5")

        drive(lambda: Host(log_of(project)), script, project, server.url)
        assert run.finish().code == 0


def test_what_a_race_did_not_need_is_not_called_unresolved(project):
    with Simulator(lambda request: adder(request) if request.model == "m" else Reply("0")) as server:
        assert project.run(server.url, project.sums(100), "--model", "poor", "--until-decided").code == 0
    unasked = min({f"sum-{n}" for n in range(1, 100)} - set(project.cases()))
    shown = project("inspect", "latest", "--case", unasked).out
    assert shown.count("the race did not need it") == 2 and "unresolved" not in shown

    async def script(app, pilot):
        await until(app, "200 cases")
        await pilot.press("end")
        await until(app, "· unasked", gone=["unresolved"])
        await pilot.press("v", "v")
        await until(app, "0 of 200")

    drive(lambda: Host(log_of(project)), script, project, server.url)
