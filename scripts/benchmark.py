"""Measures FreshBench beside its peers in one sitting, and prints each figure against its target. Linux only.

    uv run python scripts/benchmark.py [--runs N] [ROW...]

The endpoint, a bare client and the peers' commands are in yardsticks/. Contenders alternate, figures are medians, and a
run counts only if the endpoint's own books show every question answered. It exits with 1 on a miss.
"""

import argparse
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from yardsticks import peers as others
from yardsticks import width
from yardsticks.measuring import (
    FRESHBENCH,
    PACED,
    Command,
    Figure,
    await_requests,
    books,
    closed_books,
    cost,
    endpoint,
    floor,
    medians,
    ours,
    painted_s,
    started,
    sums,
    wall_s,
)
from yardsticks.speed import speed


def race(runs: int, url: str, count: int, commands: Mapping[str, Command]) -> list[float]:
    """Also prints CPU time, which other work on the machine disturbs far less."""

    def lap(name: str) -> float:
        taken = cost(commands[name])
        closed_books(url, count)
        print(f"    {name} used {taken.cpu_s:.1f} s of CPU", flush=True)
        return taken.wall_s

    return medians(runs, {name: partial(lap, name) for name in commands})


def latest() -> Any:
    return json.loads(subprocess.check_output([FRESHBENCH, "show", "--json"]))["data"]


def throughput(runs: int) -> Iterator[Figure]:
    with endpoint() as url:
        work = url, 10_000, 64
        commands = {"ours": ours(*work), "lm-eval": others.lm_eval(*work), "floor": floor(*work)}
        own, lm_eval, least = race(runs, url, 10_000, commands)
    yield Figure(f"10,000 sums in {own:.2f} s, {own / least:.2f}x the floor", "1.3x", own <= 1.3 * least)
    text = f"that is {lm_eval / own:.1f}x faster than lm-eval, and the floor {lm_eval / least:.1f}x"
    yield Figure(text, "8x", lm_eval >= 8 * own)


def peers(runs: int) -> Iterator[Figure]:
    with endpoint() as url:
        work = url, 2000, 64
        commands = {"ours": ours(*work), "Inspect": others.inspect(*work), "0.1.0": others.old_freshbench(*work)}
        own, inspect, old = race(runs, url, 2000, commands)
    yield Figure(f"2,000 sums in {own:.2f} s: {inspect / own:.1f}x faster than Inspect", "20x", inspect >= 20 * own)
    yield Figure(f"{old / own:.1f}x faster than FreshBench 0.1.0", "15x", old >= 15 * own)


def function(runs: int) -> Iterator[Figure]:
    """The rate is that of the whole command, its start and its result file included."""
    count = 20_000
    Path("app.py").write_text(
        "import re\n\ndef answer(prompt):\n    return str(sum(map(int, re.findall(r'\\d+', prompt))))\n"
    )

    def lap(flags: Command) -> float:
        taken = cost([FRESHBENCH, "run", sums(count), "--model", "python/app.py:answer", *flags])
        if latest()["scores"][0]["passed"] != count:
            sys.exit("The function's answers were not all stored and passed.")
        print(f"    used {taken.cpu_s / count * 1e6:.0f} us of CPU a case", flush=True)
        return taken.wall_s

    ways = {"by default": (), "with --concurrency 32": ("--concurrency", 32)}
    for way, taken in zip(ways, medians(runs, {way: partial(lap, flags) for way, flags in ways.items()}), strict=True):
        yield Figure(f"a function is asked {count / taken:,.0f} times a second {way}", "2,000", count / taken >= 2000)


def ticket_export(count: int) -> Path:
    topics = ("billing", "shipping", "other")
    rows = (f"T-{n},Order {n} has a problem with {topics[n % 3]},{topics[n % 3]}\n" for n in range(count))
    (path := Path("tickets.csv")).write_text("ticket,text,label\n" + "".join(rows))
    return path


def classify(url: str, table: Path) -> Command:
    flags = ["--prompt", "Billing, shipping or other? {{ text }}", "--expected", "{{ label }}", "--grader", "label"]
    return [FRESHBENCH, "run", table, *flags, "--base-url", url, "--model", "mock", "--concurrency", 16]


def tickets(runs: int) -> Iterator[Figure]:
    with endpoint() as url:
        commands = {
            "ours": classify(url, ticket_export(500)),
            "promptfoo": others.promptfoo_tickets(url, 16),
            "Inspect": others.inspect_tickets(url, 16),
        }
        own, promptfoo, inspect = race(runs, url, 500, commands)
    text = f"500 tickets in {own:.2f} s; promptfoo takes {promptfoo:.1f} s and Inspect {inspect:.1f} s"
    yield Figure(text, "2x the faster", min(promptfoo, inspect) >= 2 * own)


def table(runs: int) -> Iterator[Figure]:
    def first_request_s() -> float:
        books(url, "reset")
        began = time.perf_counter()
        with started(classify(url, path)) as run:
            await_requests(run, url, 1, 0.01)
            return time.perf_counter() - began

    with endpoint() as url:
        path = ticket_export(100_000)
        (taken,) = medians(runs, {"first request": first_request_s})
    yield Figure(f"a CSV file of 100,000 rows sends its first request after {taken:.2f} s", "2 s", taken <= 2)


def busy(runs: int) -> Iterator[Figure]:
    def busy_s(command: Command) -> float:
        cost(command)
        return float(closed_books(url, 2048)["busy_seconds"])

    with endpoint(*PACED) as url:
        work = url, 2048, 256
        own, least = medians(runs, {"ours": partial(busy_s, ours(*work)), "floor": partial(busy_s, floor(*work))})
    yield Figure(f"the server is busy for {own:.2f} s, {own / least:.2f}x the floor", "1.1x", own <= 1.1 * least)


def timing(runs: int) -> Iterator[Figure]:
    def first_token_ms() -> float:
        wall_s(url, 2048, ours(url, 2048, 64))
        # The summary's own median is rounded to 1%.
        results = json.loads(Path(latest()["targets"][0]["result_file"]).read_bytes())["results"]
        return float(median(result["response"]["time_to_first_token_ms"] for result in results))

    with endpoint(*PACED) as url:
        (reported,) = medians(runs, {"first token": first_token_ms})
    yield Figure(f"first token reported at {reported:.1f} ms", "200 within 10", abs(reported - 200) <= 10)
    noted = latest()["targets"][0]["usage"]["client_bound"]
    yield Figure(f"client_bound is {noted}", "False", not noted)
    with endpoint(*PACED) as url:
        wall_s(url, 8192, ours(url, 8192, 1024))
    usage = latest()["targets"][0]["usage"]
    reported, noted = usage["time_to_first_token_ms"], usage["client_bound"]
    text = f"at 1,024 streams it is reported at {reported:.0f} ms, and client_bound is {noted}"
    yield Figure(text, "200 within 3%, or said", noted or abs(reported - 200) <= 6)


def streams(runs: int) -> Iterator[Figure]:
    def at_once() -> float:
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (1024, hard))
        cost([FRESHBENCH, "run", sums(128), "--config", "targets.yaml", "--concurrency", 64], preexec_fn=limit)
        return sum(closed_books(url, 128)["peak_in_flight"] for url in urls)

    with ExitStack() as stack:
        urls = [stack.enter_context(endpoint("--ttft", 2)) for _ in range(16)]
        targets = [{"name": f"mock-{number}", "model": "mock", "base_url": url} for number, url in enumerate(urls)]
        Path("targets.yaml").write_text(json.dumps({"targets": targets}))
        (peak,) = medians(runs, {"streams": at_once})
    yield Figure(f"16 targets completed at {peak:,.0f} streams, from a limit of 1,024 files", "1,024", peak == 1024)


def start(runs: int) -> Iterator[Figure]:
    with endpoint() as url:
        contenders: dict[str, Callable[[], float]] = {
            "ours": partial(wall_s, url, 1, ours(url, 1, 1)),
            "0.1.0": partial(wall_s, url, 1, others.old_freshbench(url, 1, 1)),
            "--help": lambda: cost([FRESHBENCH, "--help"]).wall_s,
        }
        own, old, helped = medians(runs, contenders)
    yield Figure(f"one question in {own:.2f} s, {own / old:.2f}x FreshBench 0.1.0's", "2x", own <= 2 * old)
    yield Figure(f"--help in {helped:.3f} s, {helped / old:.2f}x that tool's run", "0.4x", helped <= 0.4 * old)


def anonymous_mb(pid: int) -> float:
    """Of a process and its descendants."""
    with suppress(OSError):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        own = sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) * 1024 / 1e6
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(anonymous_mb(int(child)) for child in children)
    return 0.0


def scale(runs: int) -> Iterator[Figure]:
    """The two large runs are made once."""

    def watched(count: int) -> tuple[float, float]:
        command, peak = ours(url, count, 64), 0.0
        began = time.perf_counter()
        with started(command, stderr=None) as process:
            while process.poll() is None:
                peak = max(peak, anonymous_mb(process.pid))
                time.sleep(0.1)
        taken = time.perf_counter() - began
        if process.returncode:
            sys.exit(f"{command} failed.")
        closed_books(url, count)
        shutil.rmtree("results")
        return taken / count, peak

    with endpoint() as url:
        base = race(runs, url, 10_000, {"10,000": ours(url, 10_000, 64)})[0] / 10_000
        peaks = []
        for count in (100_000, 1_000_000):
            each, peak = watched(count)
            peaks.append(peak)
            text = f"{count:,} questions: {each * 1e6:.0f} us a case, {each / base:.2f}x that of 10,000"
            yield Figure(text, "1.2x", each <= 1.2 * base)
            yield Figure(f"{count:,} questions: {peak:.0f} MB of anonymous memory", "400 MB", peak < 400)
    yield Figure(f"memory grows {peaks[1] / peaks[0]:.2f}x between the two", "1.5x", peaks[1] <= 1.5 * peaks[0])


def reasoning(runs: int) -> Iterator[Figure]:
    lengths, count = (0, 12_500, 50_000), 32
    with ExitStack() as stack:
        urls = {f"{tokens} tokens": stack.enter_context(endpoint("--tokens", tokens)) for tokens in lengths}
        contenders = {name: partial(lambda url: cost(ours(url, count, 4)).cpu_s, url) for name, url in urls.items()}
        idle, *loaded = medians(runs, contenders)
    short, long = ((cpu_s - idle) / count / tokens * 1e6 for cpu_s, tokens in zip(loaded, lengths[1:], strict=True))
    text = f"{long:.2f} us of CPU a token at 50,000 tokens, {long / short:.2f}x that at 12,500"
    yield Figure(text, "linear, within 1.25x", long <= 1.25 * short)


def conversations(runs: int) -> Iterator[Figure]:
    """Every run has as many replies, so a store that is linear in a conversation's length is as large in each."""
    replies, tool = 8000, {"name": "look_up", "description": "Gives a page.", "parameters": {"type": "object"}}
    stored: dict[int, float] = {}

    def cpu_s(turns: int) -> float:
        path = sums(replies // turns)
        if turns > 1:
            more = {"tools": [{"function": tool, "returns": "word " * 40}], "max_turns": turns}
            lines = [json.dumps(json.loads(line) | more) for line in path.read_text().splitlines()]
            (path := Path("conversations.jsonl")).write_text("\n".join(lines))
        with endpoint("--calls", turns - 1) as url:
            taken = cost([FRESHBENCH, "run", path, "--base-url", url, "--model", "mock", "--concurrency", 64])
            closed_books(url, replies)
        stored[turns] = next(Path("results/runs").glob("*/data.mdb")).stat().st_size / replies
        shutil.rmtree("results")
        return taken.cpu_s

    lengths = (5, 10, 20, 40)
    plain, *talking = medians(runs, {f"{turns} turns": partial(cpu_s, turns) for turns in (1, *lengths)})
    for turns, taken in zip(lengths, talking, strict=True):
        text = f"one of {turns} turns takes {taken / replies * 1e6:.0f} us of CPU, {taken / plain:.2f}x a plain case"
        yield Figure(text, "1.5x", taken <= 1.5 * plain)
    sizes = ", ".join(f"{stored[turns] * turns / 1000:.1f} kB at {turns} turns" for turns in lengths)
    yield Figure(f"a conversation is stored in {sizes}", "linear, within 1.25x", stored[40] <= 1.25 * stored[5])


def copy_run(copies: int) -> None:
    (folder,), (file,) = Path("results/runs").glob("[a-f]*"), Path("results").glob("*.json")
    for number in range(copies):
        name = f"a{number:07x}"
        shutil.copytree(folder, folder.with_name(name))
        file.with_stem(name).write_text(file.read_text().replace(folder.name, name))


def history(runs: int) -> Iterator[Figure]:
    def resumed_s() -> float:
        books(url, "reset")
        began = time.perf_counter()
        with started([FRESHBENCH, "resume"], cwd="large") as run:
            await_requests(run, url, 1, 0.005)
            return time.perf_counter() - began

    with endpoint("--wrong-every", 10_000) as url:
        cost(ours(url, 1, 1))
        copy_run(999)
        Path("results").rename(Path(tempfile.mkdtemp(dir=".")).rename("many") / "results")
        with started(ours(url, 100_000, 64)) as run:
            await_requests(run, url, 90_000, 0.1)
        Path("results").rename(Path(tempfile.mkdtemp(dir=".")).rename("large") / "results")
        contenders = {
            "one question": lambda: cost(ours(url, 1, 1)).wall_s,
            "`runs` with 1,000 runs": lambda: cost([FRESHBENCH, "runs"], cwd="many").wall_s,
            "`show` on 100,000 cases": lambda: cost([FRESHBENCH, "show"], cwd="large").wall_s,
            "the first request of `resume`": resumed_s,
        }
        one, *others = medians(runs, contenders)
    for name, taken in zip(list(contenders)[1:], others, strict=True):
        yield Figure(f"{name} in {taken:.2f} s, {taken / one:.2f}x the one-question run", "2x", taken < 2 * one)


def tui(runs: int) -> Iterator[Figure]:
    steps = {
        "attach paints": (b"", "100.0%", 1.0),
        "the first switch to Cases": (b"i", "Verdict", 0.1),
        "the next case": (b"\x1b[B", "What is 2 +", 0.1),
        "the inspector": (b"i", "Case 2 of", 0.1),
    }

    def visit() -> list[float]:
        terminal, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with started([FRESHBENCH, "attach"], env=os.environ | {"TERM": "xterm-256color"}, **ends) as process:
            times = [painted_s(terminal, keys, text) for keys, text, _ in steps.values()]
            process.kill()
        os.close(terminal)
        os.close(theirs)
        return times

    with endpoint() as url, started(ours(url, 100_000, 64)) as run:
        await_requests(run, url, 2000, 0.1)
        visits = [visit() for _ in range(runs)]
        if run.poll() is not None:
            sys.exit("The run ended before the last visit. Lower --runs.")
    for (name, (_, _, most_s)), times in zip(steps.items(), zip(*visits, strict=True), strict=True):
        text = f"{name} in {median(times) * 1000:.0f} ms (at worst {max(times) * 1000:.0f})"
        yield Figure(text, f"{most_s * 1000:,.0f} ms", median(times) <= most_s)


ROWS = {
    row.__name__: row
    for row in (
        throughput,
        peers,
        tickets,
        table,
        function,
        busy,
        timing,
        speed,
        streams,
        start,
        scale,
        reasoning,
        conversations,
        history,
        tui,
        *width.ROWS,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)} (default: all)")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="repeats of each measurement (default: 3)")
    options = parser.parse_args()
    if options.runs < 1 or not set(options.rows) <= set(ROWS):
        parser.error(f"--runs is 1 or more, and the rows are {', '.join(ROWS)}")
    # The user's settings stay out of it, and we get the bytecode that the peers were installed with.
    for name in [name for name in os.environ if name.startswith("FRESHBENCH_") or name == "PYTHONDONTWRITEBYTECODE"]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    missed = False
    for name in options.rows or ROWS:
        print(f"{name} (load average {os.getloadavg()[0]:.1f})", flush=True)
        with tempfile.TemporaryDirectory(prefix="benchmark-", dir="/tmp") as scratch:
            os.chdir(scratch)
            os.environ["TMPDIR"] = scratch
            for figure in ROWS[name](options.runs):
                print(f"  {'met' if figure.met else 'MISSED':<7}{figure.text}  [target: {figure.target}]", flush=True)
                missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
