"""The keeper's real process, with the test as its supervisor and scheduler."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress

import psutil
import pytest
from msgspec import json

from protocol.messages import Briefing, Hello, Release, Released, Serve
from protocol.plan import Server, Target
from protocol.records import Serving
from protocol.sockets import Hub
from tests.actors.keeper.records import events, stand_in, survivors
from tests.harness import is_running, wait_for


class Keeper:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.generation = folder, stack, 0

    def start(self, *commands, timeout_s=60.0, **target):
        with ExitStack() as held:
            ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in commands]
        self.ports = ports
        self.targets = tuple(
            Target("t", "m", f"http://127.0.0.1:{port}/v1", server=Server(line, str(self.folder), timeout_s), **target)
            for port, line in zip(ports, commands, strict=True)
        )
        self.spawn()

    def spawn(self):
        sockets = self.stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True))
        self.hub, self.heard = Hub(sockets), []
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen([sys.executable, "-m", "actors", "actors.keeper.main"], stdin=theirs)
        self.stack.enter_context(self.process)
        self.stack.enter_context(ours)
        ours.sendall(json.encode(Briefing("keeper", str(self.folder), sockets, self.generation, self.targets)) + b"\n")
        assert self.next() == Hello("keeper", "keeper", self.generation)
        self.generation += 1

    def send(self, *orders):
        self.hub.send([("keeper", order) for order in orders])

    def poll(self):
        self.heard += [report for _, report in self.hub.receive(0)]
        return self.heard

    def next(self):
        return wait_for(self.poll, "a report").pop(0)

    def order(self, order):
        self.send(order)
        return self.next()


@pytest.fixture
def keeper(tmp_path):
    with ExitStack() as stack:
        yield Keeper(tmp_path, stack)
    wait_for(lambda: not survivors(tmp_path), "the servers to end")


@pytest.mark.parametrize("quirks", [(), ("no-health",)])
def test_a_server_is_serving_only_once_it_has_loaded(keeper, tmp_path, quirks):
    (tmp_path / "loading").touch()
    keeper.start(stand_in("a", *quirks))
    keeper.send(Serve(0))
    wait_for(lambda: len(events(tmp_path, "loading")) > 3)
    assert not keeper.poll()
    (tmp_path / "loading").unlink()
    assert keeper.next() == Serving(0)
    log = tmp_path / "server-1.log"
    assert (log.read_text(), log.stat().st_mode & 0o777) == ("some output\n", 0o600)


def test_released_means_that_every_descendant_is_gone(keeper, tmp_path):
    keeper.start(stand_in("a", "children", "stubborn"))
    assert keeper.order(Serve(0)) == Serving(0)
    assert len(survivors(tmp_path)) == 3
    assert keeper.order(Release(0)) == Released(0)
    assert not survivors(tmp_path)
    assert len(events(tmp_path, "terminated")) == 1
    assert not psutil.Process(keeper.process.pid).children()


def test_release_is_answered_for_a_server_that_is_not_up_or_still_loading(keeper, tmp_path):
    (tmp_path / "loading").touch()
    keeper.start(stand_in())
    assert keeper.order(Release(0)) == Released(0)
    keeper.send(Serve(0))
    wait_for(lambda: events(tmp_path, "loading"))
    assert keeper.order(Release(0)) == Released(0)
    assert not survivors(tmp_path)


def test_servers_are_independent(keeper, tmp_path):
    keeper.start(stand_in("a"), stand_in("b; $HOME"))
    keeper.send(Serve(0), Serve(1), Serve(1))
    assert {keeper.next(), keeper.next()} == {Serving(0), Serving(1)}
    assert keeper.order(Release(1)) == Released(1)
    assert [event["name"] for event in events(tmp_path, "terminated")] == ["b; $HOME"]
    assert len(survivors(tmp_path)) == 1


def test_a_taken_port_starts_nothing(keeper, tmp_path):
    keeper.start(stand_in())
    with socket.create_server(("127.0.0.1", keeper.ports[0])):
        stopped = keeper.order(Serve(0))
    assert (stopped.code, stopped.cause) == ("server", f"port {keeper.ports[0]} is taken")
    assert not events(tmp_path, "started")


def test_a_missing_program_is_named(keeper):
    keeper.start(("no-such-server", "{port}"))
    assert "no-such-server" in keeper.order(Serve(0)).advice
    assert keeper.order(Release(0)) == Released(0)
    assert not psutil.Process(keeper.process.pid).children()


def test_a_server_that_exits_while_loading_is_quoted_from_this_start_only(keeper, tmp_path):
    (tmp_path / "broken").touch()
    (tmp_path / "server-1.log").write_text("a question from before the resume\n")
    keeper.start(stand_in())
    stopped = keeper.order(Serve(0))
    assert stopped.cause == "the server exited with status 1"
    assert stopped.advice.endswith("server-1.log, and ends:\n  some output\n  [31mout of memory\n")
    assert not survivors(tmp_path)


def test_a_server_that_goes_into_the_background_is_stopped(keeper, tmp_path):
    keeper.start(("sh", "-c", "sleep 120 & echo $! > pid"))
    assert "background" in keeper.order(Serve(0)).cause
    with suppress(psutil.NoSuchProcess):
        assert not is_running(psutil.Process(int((tmp_path / "pid").read_text())))


def test_a_server_that_is_not_ready_in_time_is_stopped(keeper, tmp_path):
    (tmp_path / "loading").touch()
    keeper.start(stand_in(), timeout_s=0.5)
    assert keeper.order(Serve(0)).cause == "the server was not ready in time"
    assert not survivors(tmp_path)


def test_a_server_that_dies_is_started_again_three_times(keeper, tmp_path):
    keeper.start(stand_in())
    keeper.send(Serve(0))
    for _ in range(4):
        assert keeper.next() == Serving(0)
        (server,) = survivors(tmp_path)
        server.kill()
    stopped = keeper.next()
    assert stopped.cause == "the server keeps dying"
    assert "server-1.log" in stopped.advice
    assert "some output" not in stopped.advice


def test_a_failed_restart_is_not_quoted(keeper, tmp_path):
    keeper.start(stand_in())
    assert keeper.order(Serve(0)) == Serving(0)
    (tmp_path / "broken").touch()
    survivors(tmp_path)[0].kill()
    assert keeper.next().advice.endswith("server-1.log.")


def test_a_server_does_not_go_on_without_its_watchdog(keeper, tmp_path):
    keeper.start(stand_in())
    assert keeper.order(Serve(0)) == Serving(0)
    before = survivors(tmp_path)
    (watchdog,) = set(psutil.Process(keeper.process.pid).children()) - set(before)
    watchdog.kill()
    assert keeper.next() == Serving(0)
    assert not set(before) & set(survivors(tmp_path))


def test_a_new_keeper_waits_for_the_old_server_to_die(keeper, tmp_path):
    keeper.start(stand_in("a", "stubborn"))
    assert keeper.order(Serve(0)) == Serving(0)
    before = survivors(tmp_path)
    keeper.process.kill()
    keeper.spawn()
    assert keeper.order(Serve(0)) == Serving(0)
    assert not set(before) & set(survivors(tmp_path))
    keeper.process.kill()
    survivors(tmp_path)[0].kill()


def test_a_server_is_given_no_secret(keeper, tmp_path, monkeypatch):
    secret = {"MY_KEY", "MY_TOKEN", "FRESHBENCH_BASE_URL"}
    for name in [*secret, "MY_GPU"]:
        monkeypatch.setitem(os.environ, name, "x")
    keeper.start(stand_in(), key_variable="MY_KEY", headers=(("X-Token", "Bearer ${MY_TOKEN}"),))
    assert keeper.order(Serve(0)) == Serving(0)
    (start,) = events(tmp_path, "started")
    assert {*secret, "MY_GPU"} & set(start["environment"]) == {"MY_GPU"}
