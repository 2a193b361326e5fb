"""Times five-shot MMLU on your llama-server: as FreshBench orders it, shuffled, and by lm-eval.

    llama-server --model MODEL.gguf --parallel 1 --cache-ram 0 --metrics --port 8080
    uv run scripts/time_prompt_cache.py http://127.0.0.1:8080/v1 --pid PID

All three send the same messages. FreshBench is given them shuffled, and lm-eval by subject. The data must be at hand:
`freshbench download mmlu`.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from random import Random
from typing import Any
from urllib.request import Request, urlopen

import psutil
from yardsticks.peers import lm_eval_task

from freshbench.base.settings import Settings
from protocol.questions import Question, Selection
from suites.catalogue.sources import read_suites


def sample(subjects: int, each: int) -> list[Question]:
    """The first questions of the subjects whose prompts are shortest, shuffled."""
    by_subject: defaultdict[str, list[Question]] = defaultdict(list)
    read_suites(["mmlu"], Selection(shots=5), lambda one: by_subject[one.category].append(one), Settings().cache_folder)
    firsts = sorted((all_[:each] for all_ in by_subject.values()), key=lambda some: sum(len(q.prompt) for q in some))
    questions = [question for some in firsts[:subjects] for question in some]
    Random(0).shuffle(questions)
    return questions


def ask(url: str, messages: list[Any]) -> None:
    body = json.dumps({"model": "m", "messages": messages, "max_tokens": 1, "temperature": 0}).encode()
    with urlopen(Request(f"{url}/chat/completions", body, {"Content-Type": "application/json"})) as reply:
        reply.read()


def books(url: str, pid: int | None) -> tuple[float, float, float]:
    with urlopen(f"{url.removesuffix('/v1')}/metrics") as reply:
        tokens = re.findall(r"^llamacpp:prompt_tokens_total (\S+)", reply.read().decode(), re.MULTILINE)[0]
    return time.monotonic(), sum(psutil.Process(pid).cpu_times()[:2]) if pid else 0.0, float(tokens)


def freshbench(url: str, questions: list[Question]) -> list[object]:
    listed = [
        {"id": one.id, "category": one.category, "grader": json.loads(one.grader)} | json.loads(one.prompt)
        for one in questions
    ]
    Path("five-shot.yaml").write_text(json.dumps({"schema_version": "1", "name": "Five-shot", "questions": listed}))
    flags = ["--base-url", url, "--model", "m", "--max-tokens", 1, "--concurrency", 1, "--delay", 0]
    return [sys.executable, "-m", "freshbench", "run", "five-shot.yaml", *flags]


def lm_eval(url: str, questions: list[Question]) -> list[object]:
    """A task for each subject, as its own MMLU has, with the examples as turns."""
    names = set()
    for one in questions:
        *shots, last = (message["content"] for message in json.loads(one.prompt)["messages"])
        with Path(f"{one.category}.jsonl").open("a") as rows:
            print(json.dumps({"input": last, "target": "A"}), file=rows)
        examples = [{"input": asked, "target": said} for asked, said in zip(shots[::2], shots[1::2], strict=True)]
        more = {"num_fewshot": 5, "fewshot_config": {"sampler": "first_n", "samples": examples}}
        names.add(one.category)
        more |= {"generation_kwargs": {"max_gen_toks": 1, "until": []}}
        command = lm_eval_task(url, one.category, str(Path(f"{one.category}.jsonl").absolute()), 1, more)
    return [*command, "--fewshot_as_multiturn", "--tasks", ",".join(sorted(names))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("--pid", type=int, help="the server's, for its CPU time")
    parser.add_argument("--subjects", type=int, default=4)
    parser.add_argument("--each", type=int, default=10, help="questions of each subject")
    parser.add_argument("--sides", nargs="+", default=["freshbench", "shuffled", "lm-eval"])
    given = parser.parse_args()
    url, questions = given.url.rstrip("/"), sample(given.subjects, given.each)
    for side in given.sides:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            command = [] if side == "shuffled" else (freshbench if side == "freshbench" else lm_eval)(url, questions)
            ask(url, [{"role": "user", "content": "This empties the slot."}])
            before = books(url, given.pid)
            if command:
                if (ended := subprocess.run(list(map(str, command)), capture_output=True, text=True)).returncode:
                    print(f"{side} exited with {ended.returncode}: {(ended.stdout + ended.stderr)[-1500:]}")
            else:
                for question in questions:
                    ask(url, json.loads(question.prompt)["messages"])
            wall, cpu, tokens = (after - first for first, after in zip(before, books(url, given.pid), strict=True))
            print(f"{side}: {wall:.1f} s, server CPU {cpu:.1f} s, {tokens:,.0f} prompt tokens processed", flush=True)


if __name__ == "__main__":
    main()
