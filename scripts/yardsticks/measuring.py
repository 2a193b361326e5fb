"""What the rows of the benchmark share: the endpoint, the commands, and ways to time them."""

import json
import os
import resource
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from urllib.request import ProxyHandler, build_opener

from yardsticks import peers as others

YARDSTICKS = Path(__file__).absolute().parent
FRESHBENCH = str(Path(sys.executable).with_name("freshbench"))
PACED = ("--ttft", "0.2", "--gap", "0.01")

Command = Sequence[object]


class Figure(NamedTuple):
    text: str
    target: str
    met: bool


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float


@contextmanager
def started(command: Command, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet | options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def endpoint(*flags: object) -> Iterator[str]:
    with started([sys.executable, YARDSTICKS / "endpoint.py", *flags], stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield process.stdout.readline().decode().strip()


def books(url: str, page: str = "stats") -> Any:
    with build_opener(ProxyHandler({})).open(url.removesuffix("v1") + page) as reply:
        return json.load(reply)


def await_requests(run: "subprocess.Popen[bytes]", url: str, count: int, every_s: float) -> None:
    while books(url)["requests"] < count:
        if run.poll() is not None:
            sys.exit(f"{run.args!r} ended before the endpoint saw {count:,} requests.")
        time.sleep(every_s)


def sums(count: int) -> Path:
    if not (path := Path(f"sums-{count}.jsonl")).exists():
        with path.open("w") as file:
            for name, prompt, total in others.sums(count):
                grader = {"type": "numeric", "expected": total}
                print(json.dumps({"id": name, "prompt": prompt, "grader": grader}), file=file)
    return path


def ours(url: str, count: int, streams: int) -> Command:
    return [FRESHBENCH, "run", sums(count), "--base-url", url, "--model", "mock", "--concurrency", streams]


def floor(url: str, count: int, streams: int) -> Command:
    return [sys.executable, YARDSTICKS / "bare_client.py", url, count, streams]


def cost(command: Command, **options: Any) -> Cost:
    """Of the whole process and its children, from start to exit."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    ended = subprocess.run(list(map(str, command)), capture_output=True, check=False, **options)
    wall_s, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    if ended.returncode:
        sys.exit(f"{command} failed:\n{ended.stderr.decode(errors='replace')[-2000:]}")
    return Cost(wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def closed_books(url: str, count: int) -> Any:
    seen = books(url, "reset")
    if seen["distinct"] != count:
        sys.exit(f"The endpoint answered {seen['distinct']:,} questions, not {count:,}.")
    return seen


def wall_s(url: str, count: int, command: Command) -> float:
    taken = cost(command).wall_s
    closed_books(url, count)
    return taken


def medians(runs: int, contenders: Mapping[str, Callable[[], float]]) -> list[float]:
    rounds = [[measure() for measure in contenders.values()] for _ in range(runs)]
    for name, values in zip(contenders, zip(*rounds, strict=True), strict=True):
        print(f"    {name}: {', '.join(f'{value:.3f}' for value in values)}", flush=True)
    return [median(values) for values in zip(*rounds, strict=True)]


def painted_s(terminal: int, keys: bytes, text: str) -> float:
    """From pressing the keys until the terminal is sent the text."""
    began, seen = time.perf_counter(), b""
    os.write(terminal, keys)
    while text.encode() not in seen:
        if time.perf_counter() > began + 10:
            sys.exit(f"The TUI never showed {text!r}.")
        if select.select([terminal], [], [], 1)[0]:
            seen += os.read(terminal, 1 << 16)
    taken = time.perf_counter() - began
    # A person looks before the next key.
    while time.perf_counter() < began + taken + 0.7:
        if select.select([terminal], [], [], 0.05)[0]:
            os.read(terminal, 1 << 16)
    return taken
