"""The wheel and the npm tarball, built and installed as a user would.

They fetch dependencies, so they ask for `shared`, which keeps them out of a plain, offline test run.
"""

import json
import os
import pty
import shutil
import signal
import subprocess
import tarfile
import threading
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest

from freshbench import __version__
from freshbench.simulator import Simulator
from tests.harness import PATIENCE_S, ROOT, Started, adder, wait_for

PACKAGES = ("freshbench", "actors", "suites", "protocol")
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def call(*command, **how):
    ended = subprocess.run(command, capture_output=True, text=True, **how)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def start(project, *command, env=None, **popen):
    how = {"cwd": project.folder, "env": project.env | (env or {}), "text": True, **PIPES, **popen}
    project.started.append(subprocess.Popen(command, **how))
    return Started(project.started[-1])


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def shipped_files(folder):
    paths = (path for package in PACKAGES for path in (folder / package).rglob("*"))
    return {str(path.relative_to(folder)) for path in paths if path.is_file() and "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def clone(shared, tmp_path_factory):
    """A copy of what is built from, with a private file lying about."""
    needs("uv")
    folder = tmp_path_factory.mktemp("clone")
    for name in (*PACKAGES, "npm", "docs", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.tgz"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    (folder / "my-questions.yaml").touch()
    return folder


def test_the_wheel_is_whole_and_runs_among_look_alikes(clone, project, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("wheel")
    # This builds the sdist, and the wheel from that.
    call("uv", "build", "--out-dir", scratch, clone)
    with tarfile.open(scratch / f"freshbench-{__version__}.tar.gz") as sdist:
        assert not [name for name in sdist.getnames() if "my-questions" in name]
    wheel = scratch / f"freshbench-{__version__}-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    assert {name for name in contents if ".dist-info/" not in name} == shipped_files(clone)
    assert f"freshbench-{__version__}.dist-info/licenses/LICENSE" in contents
    for folder in (ROOT, clone, Path.home()):
        assert not [name for name, content in contents.items() if f"{folder}/".encode() in content]

    folders = {"UV_TOOL_DIR": scratch / "tools", "UV_TOOL_BIN_DIR": scratch / "bin"}
    call("uv", "tool", "install", wheel, cwd=scratch, env=os.environ | folders)
    for name in ("protocol.py", "suites/__init__.py", "actors.py"):
        project.write(name, "raise SystemExit('this is not ours')")
    for arguments in (["demo"], ["report", "latest", "-o", "report.html"], ["init"], ["validate", "benchmarks"]):
        ended = start(project, scratch / "bin/freshbench", *arguments).finish()
        assert ended.code == 0, ended


def test_the_npm_package_has_our_version_and_runs_nothing_on_install():
    package = json.loads((ROOT / "npm/package.json").read_text())
    assert package["version"] == __version__
    assert list(package["scripts"]) == ["prepack"]
    assert not [field for field in package if "dependencies" in field.lower()]


@pytest.fixture(scope="module")
def launcher(clone, tmp_path_factory):
    needs("node", "npm")
    scratch = tmp_path_factory.mktemp("npm prefix")
    offline = ("--offline", "--no-update-notifier", "--no-audit", "--cache", scratch / "cache")
    call("npm", "pack", *offline, "--pack-destination", scratch, cwd=clone / "npm")
    call("npm", "install", *offline, "--global", "--prefix", scratch, scratch / f"freshbench-{__version__}.tgz")
    return scratch / "bin/freshbench"


def test_a_first_launch_that_cannot_finish_leaves_nothing(launcher, project):
    environments = project.folder / ".cache/npm"
    missing = start(project, launcher, env={"FRESHBENCH_UV": "./absent"}).finish()
    assert (missing.code, missing.out) == (1, "")
    assert "needs uv" in missing.err

    broken = start(project, launcher, env={"FRESHBENCH_UV": "false"}).finish()
    assert broken.code == 1
    assert "could not prepare" in broken.err
    assert not list(environments.iterdir())

    (project.folder / project.write("slow", "#!/bin/sh\ntouch began\nexec sleep 600\n")).chmod(0o755)
    slow = start(project, launcher, env={"FRESHBENCH_UV": "./slow"})
    wait_for((project.folder / "began").exists)
    slow.process.terminate()
    assert slow.finish().code == 2
    assert not list(environments.iterdir())


def test_the_launcher_prepares_once_and_then_steps_aside(launcher, project):
    project.write("uv.toml", "no-index = true\n")
    environments = project.folder / ".cache/npm"
    for launch in [start(project, launcher, "--version") for _ in range(2)]:
        ended = launch.finish()
        assert (ended.code, ended.out) == (0, f"freshbench {__version__}\n"), ended
    link, environment = sorted(environments.iterdir())
    assert link.readlink() == environment
    pins = (launcher.resolve().parent / "wheel/requirements.txt").read_text()
    assert "://" not in pins
    installed = {f"{one.name}=={one.version}" for one in distributions(path=list(map(str, link.glob("lib/*/site-*"))))}
    assert len(installed) > 30
    assert installed <= {f"{one.name}=={one.version}" for one in distributions()}

    (environment / "bin/python").unlink()
    assert start(project, launcher, "--version").finish().code == 0
    assert link.readlink() != environment

    project.env["FRESHBENCH_UV"] = "./absent"
    suite = project.sums(5, "my 'sums' $HOME *.yaml")
    held = threading.Event()
    with Simulator(lambda request: adder(request, gate=held if request.model == "held" else None)) as server:
        run = (launcher, "run", suite, "--base-url", server.url, "--delay", "0", "--json")
        gated = start(project, *run, "--model", "m", "--min-accuracy", "1").finish()
        assert (gated.code, gated.err.count("Preparing")) == (3, 0), gated

        # Reopening the terminal in a new session makes it the controlling one, so that Ctrl-C signals the group.
        keyboard, terminal = pty.openpty()
        on_terminal = ("sh", "-c", 'exec "$@" <>"$0"', os.ttyname(terminal))
        for number, stop in enumerate(
            [lambda _: os.write(keyboard, b"\x03"), lambda pid: os.kill(pid, signal.SIGTERM)]
        ):
            server.requests.clear()
            result = project.folder / f"{number}.json"
            running = start(project, *on_terminal, *run, "--model", "held", "-o", result, start_new_session=True)
            wait_for(lambda: server.requests)
            # The process that was launched is the supervisor: nothing stands between to repeat a signal.
            assert running.actor("scheduler").ppid() == running.pid
            stop(running.pid)
            ended = running.finish()
            assert (ended.code, ended.data["status"]) == (2, "cancelled"), ended
        held.set()

    # With no arguments the TUI opens only if both input and output are the terminal.
    tui = start(project, launcher, env={"TERM": "xterm"}, stdin=terminal, stdout=terminal, stderr=terminal)
    seen = bytearray()

    def watch():
        while b"\x1b[?1049l" not in seen:
            seen.extend(os.read(keyboard, 1 << 16))

    threading.Thread(target=watch, daemon=True).start()
    wait_for(lambda: b"\x1b[?1049h" in seen and b"Quit" in seen, "the TUI")
    os.write(keyboard, b"\x11")
    assert tui.process.wait(PATIENCE_S) == 0
    os.close(terminal)
    os.close(keyboard)
