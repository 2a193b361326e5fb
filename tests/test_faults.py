"""Faults of the machine. Each gets a clear message and loses nothing stored; `finish` refuses any traceback."""

import json
import os
import resource
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

import psutil
import pytest

from freshbench.simulator import Reply, Simulator
from tests.harness import Started, addends, adder, wait_for


@pytest.fixture
def model():
    with Simulator(adder) as simulator:
        yield simulator


def room_for(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def files_in(project, pattern="results/**/*"):
    return sorted(path.name for path in project.folder.glob(pattern) if path.is_file())


@pytest.mark.parametrize("size", [0, 10, 20_000])
def test_a_disk_that_is_full_from_the_start_leaves_no_run(project, model, size):
    ended = project.run(model.url, project.sums(3), env={"TMPDIR": str(project.folder)}, **room_for(size))
    assert (ended.code, "disk space" in ended.error["message"]) == (1, True), ended
    assert not [*model.requests, *project.folder.glob("results/runs/*"), *project.folder.glob("freshbench-*")]
    assert project.run(model.url, "sums.yaml").code == 0
    assert (project.folder / "results/.gitignore").read_text() == "*\n"


def test_the_lock_file_has_no_hole_that_a_full_disk_could_not_fill(project, model):
    project.run(model.url, project.sums(1))
    lock = next(project.folder.glob("results/runs/*/lock.mdb")).stat()
    assert sys.platform != "linux" or lock.st_blocks * 512 >= lock.st_size


def test_a_disk_that_fills_at_the_result_file_keeps_the_run(project):
    # Each of these takes one byte in the store, and six in JSON.
    with Simulator(lambda request: adder(request, reasoning="\x01" * 100_000, count_reasoning=True)) as model:
        ended = project.run(model.url, project.sums(5), **room_for(2 << 20))
        assert (ended.code, "result file could not be written" in ended.error["message"]) == (1, True), ended
        assert not files_in(project, "results/.*.tmp")
        assert (project("resume", "--json").score["passed"], len(model.requests)) == (4, 5)
    (path,) = project.folder.glob("results/*.json")
    assert len(json.loads(path.read_text())["results"]) == 5


@contextmanager
def read_only(project):
    """Gives a way to run commands that may write nothing in the project, even for root."""
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []

    def call(*arguments):
        command = [*unprivileged, sys.executable, "-m", "freshbench", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return Started(subprocess.Popen(command, cwd=project.folder, env=project.env, text=True, **pipes)).finish()

    subprocess.run(["chmod", "-R", "a-w", project.folder], check=True)
    try:
        yield call
    finally:
        subprocess.run(["chmod", "-R", "u+w", project.folder], check=True)


def test_a_read_only_folder_refuses_a_run_before_it_asks(project, model):
    suite = project.sums(3)
    with read_only(project) as call:
        ended = call("run", suite, "--base-url", model.url, "--model", "m")
    assert (ended.code, "results: Permission denied" in ended.err, model.requests) == (1, True, [])


@pytest.mark.parametrize("has_lock_file", [True, False])
def test_a_run_in_a_read_only_folder_can_be_read(project, model, has_lock_file):
    project.run(model.url, project.sums(5))
    if not has_lock_file:
        next(project.folder.glob("results/runs/*/lock.mdb")).unlink()
    with read_only(project) as call:
        assert call("show", "--json").score["passed"] == 4
        assert len(call("export", "--format", "jsonl").lines) == 5
        assert call("resume", "latest", "--json").score["passed"] == 4
        assert "Permission denied" in call("regrade", "latest").err


DAMAGE = {
    "emptied": lambda whole: b"",
    "halved": lambda whole: whole[: len(whole) // 2],
    "noise": lambda whole: Random(0).randbytes(len(whole)),
    "zeroed pages": lambda whole: whole[:8192].ljust(len(whole), b"\0"),
    "garbled plan": lambda whole: whole.replace(b"\xa6suites", b"\xc1suites"),
    "garbled totals": lambda whole: whole.replace(b"\xa8requests", b"\xc1requests"),
}


def test_a_damaged_store_is_named_and_left_as_it_is(project, model):
    run_id = project.run(model.url, project.sums(5)).data["run_id"]
    runs = project.folder / "results/runs"
    whole = (runs / run_id / "data.mdb").read_bytes()
    for name, damage in DAMAGE.items():
        project.write(f"results/runs/{name}/data.mdb", damage(whole))
    listed = project("runs", "--json")
    assert [run["run_id"] for run in listed.data["runs"]] == [run_id]
    assert "is damaged" in project("show", "latest").err
    for name, damage in DAMAGE.items():
        assert f"{runs / name} is damaged" in listed.err
        assert "is damaged" in project("resume", name, "--json").error["message"]
        assert (runs / name / "data.mdb").read_bytes() == damage(whole)


def test_a_garbled_answer_is_named(project, model):
    project.run(model.url, project.sums(5))
    (store,) = project.folder.glob("results/runs/*/data.mdb")
    store.write_bytes(store.read_bytes().replace(b"\xa41003", b"\xa41008"))
    assert "is damaged" in project("export").err


def test_of_two_resumes_at_once_one_asks(project):
    gate = threading.Event()
    with Simulator(lambda request: adder(request, gate=gate if addends(request)[0] > 3 else None)) as model:
        first = project.start_run(model.url, project.sums(10), forked=True)
        wait_for(lambda: len(model.requests) == 4)
        first.process.kill()
        first.finish()
        resumes = [project.start("resume", "latest", "--json", forked=True) for _ in range(2)]
        loser = wait_for(lambda: next((one for one in resumes if one.process.poll() is not None), None))
        assert "already running" in loser.finish().error["message"]
        gate.set()
        resumes.remove(loser)
        assert (resumes[0].finish().score["passed"], len(model.requests)) == (8, 11)


def test_two_runs_in_the_same_second_keep_their_own_files(project, model):
    project.write("clock/sitecustomize.py", "import time; time.time = lambda: 1_800_000_000.0")
    suite, env = project.sums(5), {"PYTHONPATH": str(project.folder / "clock")}
    started = [project.start_run(model.url, suite, env=env) for _ in range(2)]
    ids = {one.finish().data["run_id"] for one in started}
    files = [json.loads(path.read_text()) for path in project.folder.glob("results/*.json")]
    assert sorted((file["run_id"], len(file["results"])) for file in files) == [(one, 5) for one in sorted(ids)]
    assert len(ids) == 2


@pytest.mark.parametrize("jump_s", [-86_400 * 400, 86_400 * 400])
def test_a_clock_jump_changes_no_verdict_and_turns_no_time_back(project, jump_s):
    mark = project.folder / "jumped"
    clock = f"import os, time; real = time.time; time.time = lambda: real() + {jump_s} * os.path.exists('{mark}')"
    project.write("clock/sitecustomize.py", clock)

    def respond(request):
        if addends(request)[0] == 5:
            mark.touch()
        return adder(request)

    with Simulator(respond) as model:
        ended = project.run(model.url, project.sums(10), env={"PYTHONPATH": str(project.folder / "clock")})
    assert (ended.code, ended.score["passed"], len(model.requests)) == (0, 8, 10)
    assert 0 < ended.data["elapsed_s"] < max(jump_s, 0) + 3600


@contextmanager
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as stream:
        yield stream


@pytest.mark.parametrize("mode", [[], ["--json"], ["--events", "jsonl"]])
def test_a_closed_pipe_does_not_stop_a_run(project, model, mode):
    flags = ["--base-url", model.url, "--model", "m", "--delay", 0, *mode]
    with closed_pipe() as pipe:
        ended = project("run", project.sums(5), *flags, stdout=pipe)
    assert "Error" not in ended.err
    (path,) = project.folder.glob("results/*.json")
    assert json.loads(path.read_text())["status"] == "complete"


def test_a_closed_pipe_ends_a_reading_command_quietly(project, model):
    project.run(model.url, project.sums(50))
    for command in (["export"], ["show"], ["show", "--json"]):
        with closed_pipe() as pipe:
            ended = project(*command, stdout=pipe)
        assert (ended.code, ended.err) == (1, "")


def test_a_run_whose_messages_nobody_reads_carries_on(project, model):
    with closed_pipe() as pipe:
        project.start_run(model.url, project.sums(5), stdout=pipe, stderr=pipe).process.wait()
    assert project("show", "--json").score["passed"] == 4


class Endless(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        event = b"data: %s\n\n" % json.dumps({"choices": [{"delta": {"content": "a" * 100_000}}]}).encode()
        try:
            for _ in range(5000):
                self.wfile.write(event)
        except ConnectionError:
            self.server.hung_up.set()


def test_an_endless_reply_is_cut_off(project):
    with ThreadingHTTPServer(("127.0.0.1", 0), Endless) as server:
        server.hung_up = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        ended = project.run(f"http://127.0.0.1:{server.server_port}/v1", project.sums(1))
        server.shutdown()
    assert server.hung_up.wait(10)
    assert "64 MB" in ended.error["message"]


def test_an_enormous_reply_is_kept_up_to_the_limit_and_costs_only_its_own_case_beyond(project):
    replies = {1: Reply("1001", "a" * (20 << 20), count_reasoning=True), 2: Reply("a" * (65 << 20)), 3: Reply("1003")}
    with Simulator(lambda request: replies[addends(request)[0]]) as model:
        assert project.run(model.url, project.sums(3), "--no-stream").code == 2
        assert len(model.requests) == 3
    cases = project.cases()
    assert [case["verdict"] for case in cases.values()] == ["pass", "unresolved", "pass"]
    assert "64 MB" in cases["sum-2"]["reason"]
    assert len(cases["sum-1"]["response"]["reasoning_content"]) == 20 << 20


CRASHING = """\
import ctypes, resource
from freshbench import Benchmark, Case
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

class Crashing(Benchmark):
    name = "crashing"

    def cases(self):
        return [Case(f"{n} + 1000?", n + 1000, id=f"s{n}") for n in (1, 2, 3)]

    def score(self, case, reply):
        return ctypes.string_at(0) if case.id == "s2" else int(reply) == case.expected
"""


def test_a_plugin_that_crashes_costs_one_verdict_and_no_answer(project, model):
    assert project.run(model.url, project.write("crashing.py", CRASHING)).code == 2
    cases = project.cases()
    assert [case["verdict"] for case in cases.values()] == ["pass", "unresolved", "pass"]
    assert "ended its process" in cases["s2"]["reason"]
    assert cases["s2"]["response"]["content"] == "1002"


def test_the_next_run_clears_what_a_kill_in_start_up_left(project, model):
    env = {"TMPDIR": str(project.folder)}
    run = project.start_run(model.url, project.sums(50_000), env=env)
    wait_for(lambda: files_in(project, "results/runs/*/data.mdb"))
    sockets = json.loads(next(project.folder.glob("results/runs/*/live.json")).read_text())["socket_folder"]
    children = psutil.Process(run.pid).children()
    run.process.kill()
    for child in children:
        child.kill()
    run.finish()
    run_id = project.run(model.url, project.sums(1), env=env).data["run_id"]
    assert [path.name for path in project.folder.glob("results/runs/*")] == [run_id]
    assert not (project.folder / sockets).exists()
