import asyncio
import json
import os
import shlex
import sys
import threading
from contextlib import asynccontextmanager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from textual.widgets import Input

from actors.store.lock import is_live
from freshbench.base.saved_keys import read_keys
from freshbench.simulator import Reply, Simulator
from freshbench.tui.app import FreshBenchApp
from freshbench.tui.launch import LaunchScreen
from freshbench.tui.launch.fields import config_suites, problem, run_arguments
from freshbench.tui.launch.suite_list import SuiteList
from tests.freshbench.tui.browsing import holds, running, shown
from tests.harness import PATIENCE_S, wait_for


@pytest.fixture
def server(project, monkeypatch):
    with Simulator(lambda _: Reply("1001"), models=["alpha", "beta[/INST]"]) as server:
        elsewhere = dict.fromkeys(("OPENROUTER_BASE_URL", "HF_ENDPOINT"), server.url)
        monkeypatch.setattr(os, "environ", {**project.env, **elsewhere, "HOME": str(project.folder)})
        monkeypatch.chdir(project.folder)
        yield server


async def until(pilot, condition):
    await holds(pilot.app, (lambda: condition in shown(pilot.app)) if isinstance(condition, str) else condition)


@asynccontextmanager
async def launched():
    async with running(FreshBenchApp()) as pilot:
        await until(pilot, " ticked")
        await until(pilot, "Public benchmarks")
        yield pilot


async def fill(pilot, **values):
    for flag, value in values.items():
        pilot.app.screen.query_one(f"#{flag.replace('_', '-')}", Input).value = value
    await pilot.settle()


def command(app):
    return shlex.split(str(app.screen.query_one("#command").content))


@contextmanager
def mirror(content, held, variable="HF_ENDPOINT"):
    """Sends half of `content`, and the rest once `held` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content[: len(content) // 2])
            if held.wait(PATIENCE_S):
                self.request.sendall(content[len(content) // 2 :])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        os.environ[variable] = f"http://127.0.0.1:{http.server_port}"
        try:
            yield
        finally:
            held.set()
            http.shutdown()


def test_it_runs_the_command_that_it_shows(project, server):
    project.sums(4, "benchmarks/private/my sums.yaml")
    project.write("benchmarks/private/broken.yaml", "name: [/INST]")

    async def drive():
        async with launched() as pilot:
            app = pilot.app
            await until(pilot, "broken.yaml, line 1")
            assert "BROKEN" in shown(app)
            await pilot.press("ctrl+a")
            assert {"examples", "gsm8k"} < set(command(app))
            assert not any("broken" in word for word in command(app))
            await pilot.press("ctrl+d", "r")
            assert command(app) == ["freshbench", "run"]
            await pilot.press("down", "space")

            await fill(pilot, base_url=server.url, delay="0", limit="many")
            await pilot.press("m")
            await until(pilot, "beta[/INST]")
            await pilot.press("b", "e", "enter", "x", "enter", "escape")
            await until(pilot, lambda: isinstance(app.screen, LaunchScreen) and "x" in command(app))
            await pilot.press("r")
            await until(pilot, lambda: app.focused.id == "limit")
            await until(pilot, "✗ 'many' is not a valid")
            await pilot.press("2")
            assert command(app) == [
                *("freshbench", "run", "benchmarks/private/my sums.yaml", "--model", "beta[/INST]", "--model", "x"),
                *("--base-url", server.url, "--limit", "2", "--delay", "0"),
            ]
            assert server.requests == []
            await pilot.press("ctrl+r", "ctrl+r")
            await until(pilot, lambda: app.watched)
            return list(app.history.logs())

    (log,) = asyncio.run(drive())
    wait_for(lambda: not is_live(log.folder))
    assert sorted(request.model for request in server.requests) == ["beta[/INST]"] * 2 + ["x"] * 2


def test_it_runs_a_function(project, server):
    project.sums(2, "benchmarks/private/sums.yaml")
    project.write("app.py", "def answer(prompt): return '1001'")

    async def drive():
        async with launched() as pilot:
            await fill(pilot, model="python/app.py:answer", python=sys.executable)
            await pilot.press("ctrl+r")
            await until(pilot, "50.0%")

    asyncio.run(drive())


def test_a_newcomer_is_guided_saves_a_key_and_checks_an_endpoint(server):
    async def drive():
        async with launched() as pilot:
            app = pilot.app
            await until(pilot, "freshbench demo")
            await until(pilot, lambda: command(app) == ["freshbench", "run", "examples"])
            await pilot.press("k")
            await until(pilot, "not set")
            await pilot.press("down", *"zq7")
            assert "zq7" not in shown(app)
            await pilot.press("enter")
            await until(pilot, "Saved OPENAI_API_KEY")
            assert read_keys() == {"OPENAI_API_KEY": "zq7"}
            assert not any(field.value for field in app.screen.query(Input))
            await pilot.press("ctrl+x")
            await until(pilot, "No OPENAI_API_KEY is saved")
            assert read_keys() == {}

            await pilot.press("escape")
            await fill(pilot, base_url=server.url, model="alpha")
            await pilot.press("o")
            await until(pilot, "PASS  chat")

    asyncio.run(drive())


def test_a_config_downloads_what_it_needs_and_cancelling_starts_nothing(project, server):
    os.environ["FRESHBENCH_BASE_URL"] = server.url.replace("//", "//me:hunter2@")
    project.write("c.yaml", "suites: [ARC-Challenge]")

    async def drive():
        async with launched() as pilot:
            await until(pilot, "http://***@")
            await fill(pilot, config="c.yaml")
            await until(pilot, lambda: command(pilot.app) == ["freshbench", "run", "--config", "c.yaml"])
            await pilot.press("r")
            await until(pilot, "ARC-Challenge: 0.05 of")
            await pilot.press("escape")
            await until(pilot, lambda: not any(worker.is_running for worker in pilot.app.workers))
            assert isinstance(pilot.app.screen, LaunchScreen)
            assert not list(pilot.app.history.logs())

    with mirror(bytes(100_000), threading.Event()):
        asyncio.run(drive())
    assert not list(project.folder.rglob("*.parquet"))


def test_the_catalogue_shows_prices_and_finds_what_is_free(server):
    os.environ["OLLAMA_HOST"] = server.url
    models = [
        {"id": "a/paid", "context_length": 8192, "pricing": {"prompt": "0.00000015", "completion": "0.0000006"}},
        {"id": "a/gratis", "pricing": {"prompt": "0", "completion": "0"}},
    ]
    held = threading.Event()
    held.set()

    async def drive():
        async with launched() as pilot:
            await pilot.press("u")
            await until(pilot, "8,192     0.15      0.6")
            await pilot.press(*"free", "enter", "escape")
            await until(pilot, "--model openrouter/a/gratis")

    with mirror(json.dumps({"data": models}).encode(), held, "OPENROUTER_BASE_URL"):
        asyncio.run(drive())


def test_a_download_makes_a_benchmark_ready(server, shared):
    (data,) = (path for path in (shared / "data").rglob("*test*.parquet") if "arc" in str(path.relative_to(shared)))
    held = threading.Event()
    held.set()

    async def drive():
        async with launched() as pilot:
            suites = pilot.app.screen.query_one(SuiteList)
            suites.highlighted = suites.get_option_index("arc_challenge")
            await pilot.press("d")
            await until(pilot, lambda: suites.current.status == "ready")

    with mirror(data.read_bytes(), held):
        asyncio.run(drive())


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("base-url", "http://me:hunter2@host/v1"),
        ("base-url", "http://host/v1?key=hunter2"),
        ("base-url", "localhost:8080"),
        ("model", "https://me:hunter2@host"),
        ("config", "nowhere.yaml"),
        ("temperature", "nan"),
        ("concurrency", "0"),
        ("limit", "1.5"),
    ],
)
def test_an_invalid_value_has_a_reason_and_stays_out_of_the_command(flag, value):
    assert "hunter2" not in problem(flag, value)
    assert run_arguments(["examples"], {flag: value}) == ["run", "examples"]


@pytest.mark.parametrize(("text", "names"), [("suites: gsm8k", ["gsm8k"]), ("", []), ("suites: [", []), ("- a", [])])
def test_a_glance_at_a_config_never_fails(tmp_path, text, names):
    (path := tmp_path / "c.yaml").write_text(text)
    assert config_suites(str(path)) == names


def test_the_harness_is_chosen_apart_from_the_model_and_tasks_need_one(server):
    os.environ["GIT_ALLOW_PROTOCOL"] = "file"

    async def drive():
        async with launched() as pilot:
            app = pilot.app
            await pilot.press("ctrl+a")
            assert "terminal_bench" not in command(app)
            app.screen.query_one(SuiteList).tick(["terminal_bench"])
            await fill(pilot, model="alpha", base_url=server.url)
            await pilot.press("r")
            await until(pilot, lambda: app.focused.id == "harness")
            await pilot.press(*"terminus")
            await until(pilot, "✗ choose terminus-2")
            await pilot.press(*"-2")
            assert command(app) == [
                *("freshbench", "run", "terminal_bench", "--model", "alpha"),
                *("--harness", "terminus-2", "--base-url", server.url),
            ]

    asyncio.run(drive())
    assert server.requests == []


def test_naming_an_encoding_lets_an_old_sheet_be_ticked(project, server):
    project.write("benchmarks/private/old.csv", "prompt,expected\nWho?,Dvořák".encode("cp1250"))

    async def drive():
        async with launched() as pilot:
            await until(pilot, "BROKEN")
            await fill(pilot, encoding="cp1250")
            await until(pilot, lambda: "BROKEN" not in shown(pilot.app))
            pilot.app.screen.query_one(SuiteList).tick_usual()
            await pilot.settle()
            assert command(pilot.app)[2:] == ["benchmarks/private/old.csv", "--encoding", "cp1250"]

    asyncio.run(drive())


def test_a_table_is_run_from_the_form(project, server):
    project.write("t.csv", "a,total\n1,1001\n")

    async def drive():
        async with launched() as pilot:
            await fill(
                pilot, file="t.csv", model="alpha", base_url=server.url, prompt="{{ a }}?", expected="{{ total }}"
            )
            await until(pilot, lambda: command(pilot.app)[2:4] == ["t.csv", "--model"])
            await pilot.press("r")
            await until(pilot, "100.0%")

    asyncio.run(drive())


def test_f_measures_fidelity_on_the_built_in_prompts(project, server):
    async def drive():
        async with launched() as pilot:
            await fill(pilot, base_url=server.url, model="alpha, beta", limit="2")
            await pilot.press("ctrl+d", "f")
            await until(pilot, "completed")

    asyncio.run(drive())
    (target,) = project("show", "--json").data["targets"]
    assert (target["target"], target["method"], target["prompts"]) == ("beta", "greedy_text", 2)


def test_v_measures_speed_at_the_levels_that_the_form_lists(project, server):
    async def drive():
        async with launched() as pilot:
            await fill(pilot, base_url=server.url, model="alpha", limit="2", concurrency="1,2", context_tokens="200")
            await pilot.press("v")
            await until(pilot, "200 tokens in, 128 out")

    asyncio.run(drive())
    levels = project("show", "--json").data["levels"]
    assert [(level["concurrency"], level["requests"]) for level in levels] == [(1, 2), (2, 2)]
