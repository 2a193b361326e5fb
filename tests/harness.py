"""Drives the real command line, in real processes, from a folder of the test's own."""

import io
import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from freshbench.simulator import Reply
from tests import fork_server

ROOT = Path(__file__).parents[1]
PATIENCE_S = 60


def wait_for(condition, what="the condition", seconds=PATIENCE_S):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def addends(request):
    return tuple(map(int, re.findall(r"\d+", request.prompt)))


def adder(request, **how):
    """A model that adds, and is wrong where the first number is a multiple of five."""
    left, right = addends(request)
    return Reply(str(left + right + (left % 5 == 0)), **how)


def is_running(process):
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def outside_server(*command):
    """Starts one of the reference servers, which print their base URL."""
    with subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def books(url):
    with urllib.request.urlopen(url.removesuffix("/v1") + "/stats") as reply:
        return json.load(reply)


def as_text(output):
    return io.TextIOWrapper(io.BytesIO(output), "utf-8").read() if isinstance(output, bytes) else output


def title(process):
    return " ".join(process.cmdline()).split()


class Started:
    """A command that is still running."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def actors(self):
        """By the names that `ps` shows."""
        supervisor, found = psutil.Process(self.pid), {}
        # The actors of a fork are the server's children, among those of other runs.
        forked = supervisor.ppid() == fork_server.server_pid()
        for child in (supervisor.parent() if forked else supervisor).children():
            with suppress(psutil.Error):
                words = title(child)
                ours = not forked or (child != supervisor and words[2:] == title(supervisor)[2:])
                if words[:1] == ["freshbench"] and ours and is_running(child):
                    found[words[1]] = child
        return found

    def actor(self, name):
        return wait_for(lambda: self.actors().get(name), name)

    def finish(self):
        out, err = self.process.communicate(timeout=2 * PATIENCE_S)
        out, err = map(as_text, (out, err))
        assert "Traceback" not in err, err[-1500:]
        return Ended(self.process.returncode, out, err)


class Ended:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    def __repr__(self):
        return f"exit {self.code}\n{self.out[-3000:]}\n{self.err[-3000:]}"

    @property
    def data(self):
        return json.loads(self.out)["data"]

    @property
    def error(self):
        return json.loads(self.out)["error"]

    @property
    def score(self):
        (score,) = self.data["scores"]
        return score

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.started = []
        unwanted = re.compile(
            r"FRESHBENCH_|.*_API_KEY$|.*_BASE_URL$|OLLAMA_HOST|HF_ENDPOINT|.*_PROXY$|FORCE_COLOR|COLUMNS|CI$|GITHUB_",
            re.IGNORECASE,
        )
        self.env = {name: value for name, value in os.environ.items() if not unwanted.match(name)}
        self.env["XDG_CONFIG_HOME"] = str(self.folder / ".config")
        self.env["FRESHBENCH_CACHE"] = str(self.folder / ".cache")
        # So that `doctor` asks no engine of the machine's.
        self.env["DOCKER_HOST"] = f"unix://{self.folder}/docker.sock"
        self.env["FRESHBENCH_DATA"] = str(self.folder / ".data")

    def start(self, *arguments, env=None, forked=False, **popen):
        """Starts a new interpreter, as a user does. A `forked` command costs far less: see `fork_server`."""
        named = "--base-url" in arguments or "FRESHBENCH_BASE_URL" in {**self.env, **(env or {})}
        if arguments[:1] in [("run",), ("speed",), ("fidelity",)] and not named and not (self.folder / ".env").exists():
            # Or else the default address would be asked for its models.
            env = {"FRESHBENCH_MODEL": self.env.get("FRESHBENCH_MODEL", "local-model"), **(env or {})}
        if forked:
            fork_server.start_server()
        else:
            popen["encoding"] = "utf-8"
        process = (fork_server.Popen if forked else subprocess.Popen)(
            [sys.executable, "-m", "freshbench", *map(str, arguments)],
            cwd=self.folder,
            env={**self.env, **(env or {})},
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen},
        )
        self.started.append(process)
        return Started(process)

    def __call__(self, *arguments, forked=True, **how):
        return self.start(*arguments, forked=forked, **how).finish()

    def start_run(self, url, *arguments, model="m", **how):
        """`run --json` at full speed against one model."""
        fast = ["--base-url", url, "--model", model, "--delay", "0", "--retry-backoff", "0.01", "--json"]
        return self.start("run", *fast, *arguments, **how)

    def run(self, url, *arguments, forked=True, **how):
        return self.start_run(url, *arguments, forked=forked, **how).finish()

    def cases(self, run="latest"):
        return {row["question_id"]: row for row in self("export", run, "--format", "jsonl").lines}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def suite(self, questions, name="suite.yaml", title="Suite"):
        """`questions` maps an id to a prompt and a grader."""
        listed = [
            {"id": id_, "category": "all", "messages": [{"role": "user", "content": prompt}], "grader": grader}
            for id_, (prompt, grader) in questions.items()
        ]
        return self.write(name, json.dumps({"schema_version": "1", "name": title, "questions": listed}))

    def sums(self, count, name="sums.yaml"):
        questions = {
            f"sum-{left}": (f"What is {left} + 1000?", {"type": "numeric", "expected": left + 1000})
            for left in range(1, count + 1)
        }
        return self.suite(questions, name, "Sums")

    def close(self):
        for process in self.started:
            with process:
                process.kill()
