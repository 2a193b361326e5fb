"""The rows that time the other commands, on large inputs."""

import json
import os
import pty
import subprocess
import sys
import termios
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from yardsticks import peers
from yardsticks import realistic as prose
from yardsticks.measuring import (
    FRESHBENCH,
    Command,
    Figure,
    closed_books,
    cost,
    endpoint,
    medians,
    painted_s,
    started,
)

_CASES = 30_000


def _asked(program: str, url: str, suite: Path, *flags: object) -> Command:
    return [program, "run", suite, "--base-url", url, "--model", "mock", "--concurrency", 64, *flags]


def _wall_s(*arguments: object) -> float:
    return cost([FRESHBENCH, *arguments]).wall_s


def _peak_mb(*arguments: object) -> float:
    """The kernel starts a child's peak at its parent's size, so a small process is put between."""
    probe = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", probe, FRESHBENCH, *map(str, arguments)])) * 1024 / 1e6


def _run_id(program: str = FRESHBENCH) -> str:
    return str(json.loads(subprocess.check_output([program, "show", "--json"]))["data"]["run_id"])


def _run_and_regrade(program: str, url: str) -> tuple[str, float, float]:
    """The run's id, and the CPU time of each."""
    asked = cost(_asked(program, url, Path("first/tickets.jsonl"))).cpu_s
    closed_books(url, _CASES)
    run = _run_id(program)
    return run, asked, cost([program, "regrade", run, "second/tickets.jsonl"]).cpu_s


def _search_s(run: str) -> float:
    """Only the last question has this text, which is pasted 0.7 s after `/`, as if it had been typed meanwhile."""
    terminal, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with started([FRESHBENCH, "attach", run], env=os.environ | {"TERM": "xterm-256color"}, **ends) as process:
        painted_s(terminal, b"", "%")
        painted_s(terminal, b"i", "Verdict")
        painted_s(terminal, b"/", "")
        pasted = b"\x1b[200~ticket %d\x1b[201~" % (_CASES - 1)
        taken = painted_s(terminal, pasted, f"1 of {_CASES:,} cases  ·  esc")
        process.kill()
    os.close(terminal)
    os.close(theirs)
    return taken


def realistic(runs: int) -> Iterator[Figure]:
    """The run and its regrade are made once, and the other commands read that run."""
    for folder, corrected in ("first", None), ("second", 7):
        Path(folder).mkdir()
        prose.suite(Path(folder, "tickets.jsonl"), _CASES, corrected)
    with endpoint("--tokens", 0, "--replies", prose.replies(Path("replies.json"))) as url:
        cost(_asked(FRESHBENCH, url, Path("first/tickets.jsonl"), "--limit", _CASES // 10))
        closed_books(url, _CASES // 10)
        small = _run_id()
        run, *ours = _run_and_regrade(FRESHBENCH, url)
        _, *released = _run_and_regrade(peers.last_release(), url)
    names = f"{_CASES:,} realistic cases", "`regrade` with one answer corrected"
    for name, now, before in zip(names, ours, released, strict=True):
        text = f"{name}: {now:.1f} s of CPU, {now / before:.2f}x FreshBench 0.2.0's {before:.1f} s"
        yield Figure(text, "0.33x", now <= before / 3)
    commands = {name: partial(_wall_s, name, run) for name in ("show", "resume")}
    shown, resumed, searched = medians(runs, commands | {"search": partial(_search_s, run)})
    text = f"`resume` of the finished run in {resumed:.2f} s, {resumed / shown:.2f}x `show`"
    yield Figure(text, "as `show`, within 1.25x", resumed <= 1.25 * shown)
    yield Figure(f"a search in the TUI ends after {searched:.2f} s", "0.3 s", searched <= 0.3)
    for flags in (), ("--json",):
        few, many = (_peak_mb("inspect", name, *flags) for name in (small, run))
        text = f"`{' '.join(('inspect', *flags))}` lists it in {many:.0f} MB, and a tenth of it in {few:.0f} MB"
        yield Figure(text, "flat, within 1.25x", many <= 1.25 * few)


def long_reply(runs: int) -> Iterator[Figure]:
    texts = json.loads(prose.replies(Path("replies.json")).read_text())
    reply = ("\n\n".join(texts) * 40)[: 20 * 10**6]
    question = {"id": "long", "prompt": "Write.", "grader": {"type": "contains_all", "expected": ["parcel"]}}
    Path("long.jsonl").write_text(json.dumps(question))
    Path("reply.txt").write_text(reply)
    Path("app.py").write_text("def answer(prompt):\n    return open('reply.txt').read()\n")
    cost([FRESHBENCH, "run", "long.jsonl", "--model", "python/app.py:answer"])
    (taken,) = medians(runs, {"inspect": partial(_wall_s, "inspect", "--case", "long")})
    yield Figure(f"`inspect` shows a reply of 20 MB in {taken:.2f} s", "1 s", taken <= 1)


def many_runs(runs: int) -> Iterator[Figure]:
    """Five runs of 200 questions that differ in their answers, and copies of them under other ids."""
    suite, files = prose.suite(Path("tickets.jsonl"), 200), []
    for seed in range(5):
        with endpoint("--tokens", 0, "--replies", prose.replies(Path("replies.json"), seed)) as url:
            cost(_asked(FRESHBENCH, url, suite))
        files.append(Path("results/runs", _run_id()))
    names = [_copy(files[number % 5], number) for number in range(199)]
    for command in ("compare",), ("report", "-o", "report.html", "--force"):
        half, whole = medians(runs, {f"{n} runs": partial(_wall_s, *command, *names[:n]) for n in (100, 199)})
        yield Figure(f"`{command[0]}` of 199 runs in {whole:.2f} s", "3 s", whole <= 3)
        yield Figure(f"that is {whole / half:.2f}x its time for 100", "linear, 2x", whole <= 2.2 * half)
    size = Path("report.html").stat().st_size / 1e6
    yield Figure(f"the report has {size:.2f} MB", "2 MB", size <= 2)


def _copy(folder: Path, number: int) -> str:
    """A run under another id. The id is in the store, so only our own code can change it."""
    from msgspec import structs

    from actors.store.reader import LogReader
    from actors.store.writer import LogWriter
    from freshbench.results.derive import append_all

    log, name = LogReader(folder), f"a{number:07x}"
    (copy := folder.with_name(name)).mkdir()
    with LogWriter(copy) as writer:
        for question in log.questions():
            writer.add_question(question)
        writer.freeze(structs.replace(log.plan, run_id=name))
        append_all(writer, log.whole_records(), log.plan.created_at)
    return name


def generate(runs: int) -> Iterator[Figure]:
    command = ("generate", "fresh/arithmetic", "--limit", 20_000, "--seed", 1, "--force", "-o")
    ways = {name: partial(_wall_s, *command, name) for name in ("fresh.yaml", "fresh.jsonl")}
    as_yaml, as_lines = medians(runs, ways)
    text = f"20,000 questions are written as YAML in {as_yaml:.2f} s, {as_yaml / as_lines:.2f}x as JSON Lines"
    yield Figure(text, "as JSON Lines, within 1.25x", as_yaml <= 1.25 * as_lines)


ROWS = (realistic, long_reply, many_runs, generate)
