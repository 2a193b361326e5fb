"""Writes suites as a folder of lm-eval tasks. A question that cannot be asked or graded there is refused."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import json

from freshbench.base.files import needs_force, write_private
from protocol.errors import FreshBenchError
from protocol.questions import Question, SuiteInfo
from suites.graders import is_conversation, load_grader, needs_sandbox
from suites.graders.internal.scorer import Scorer

# Runs every task of the folder.
TAG = "freshbench"
# lm-eval's own is 256, and a model that it runs itself needs one.
MAX_TOKENS = 16_384

_MARKER = "bridge.json"
_HOOKS = "freshbench_hooks"
_IDS_SHOWN = 10
_TASK = """\
task: {task}
tag: {tag}
class: !function {hooks}.Task
test_split: test
output_type: generate_until
doc_to_text: !function {hooks}.text
doc_to_target: !function {hooks}.target
process_results: !function {hooks}.metrics
generation_kwargs: {{until: [], max_gen_toks: {max_tokens}, do_sample: false, temperature: 0}}
filter_list:
  - name: freshbench
    filter:
      - function: custom
        filter_fn: !function {hooks}.score
metric_list:
  - {{metric: acc, aggregation: mean, higher_is_better: true}}
  - {{metric: partial_score, aggregation: mean, higher_is_better: true}}
metadata: {{version: "{fingerprint}", questions: {task}.jsonl}}
"""


def check_folder(folder: Path, force: bool) -> None:
    """The folder is made private and ignored as a whole, so it must hold nobody else's files."""
    if not folder.is_dir() or not any(folder.iterdir()):
        return
    if not (folder / _MARKER).is_file():
        raise FreshBenchError(f"{folder} holds other files. Choose a new or empty folder.", code="output_exists")
    if not force:
        raise needs_force(folder)


def write_tasks(folder: Path, suites: Sequence[SuiteInfo], questions: Sequence[Question], max_tokens: int) -> list[str]:
    """One task a suite. Returns their names."""
    _check_questions(questions)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    write_private(folder / ".gitignore", [b"*\n"])
    write_private(folder / _MARKER, [json.encode({"python": sys.executable})])
    for stale in [*folder.glob(f"{TAG}_*.yaml"), *folder.glob(f"{TAG}_*.jsonl")]:
        stale.unlink()
    write_private(folder / f"{_HOOKS}.py", [Path(__file__).with_name("lm_eval_hooks.py.txt").read_bytes()])
    tasks: list[str] = []
    waiting = iter(questions)
    for suite in suites:
        tasks.append(task := _task_name(suite, tasks))
        write_private(folder / f"{task}.jsonl", (_line(each, suite) for each in islice(waiting, suite.selected)))
        text = _TASK.format(
            task=task, tag=TAG, hooks=_HOOKS, max_tokens=max_tokens or "null", fingerprint=suite.fingerprint
        )
        write_private(folder / f"{task}.yaml", [text.encode()])
    return tasks


def _task_name(suite: SuiteInfo, taken: Sequence[str]) -> str:
    words = re.findall("[a-z0-9]+", suite.name.lower()[:100]) or [suite.fingerprint]
    name = "_".join([TAG, *words])
    return f"{name}_{suite.fingerprint}" if name in taken else name


def _line(question: Question, suite: SuiteInfo) -> bytes:
    messages = [{"role": each["role"], "content": _text(each)} for each in json.decode(question.prompt)["messages"]]
    fields = {"id": question.id, "category": question.category, "messages": messages, "grader": question.grader}
    return json.encode({**fields, "classes": suite.classes} if suite.classes else fields) + b"\n"


def _text(message: dict[str, Any]) -> str | None:
    """None unless the message is one piece of text. Servers differ in how they join several."""
    match message["content"]:
        case str(text) | [{"type": "text", "text": str(text)}]:
            return text
    return None


def _obstacle(question: Question) -> str | None:
    if is_conversation(question.grader):
        return "follow-ups, or tools that answer"
    prompt = json.decode(question.prompt)
    messages = prompt["messages"]
    if "tools" in prompt or any("tool_calls" in each or each["role"] == "tool" for each in messages):
        return "tools"
    if any(_text(each) is None for each in messages):
        return "images, or other messages in parts"
    if any("name" in each for each in messages):
        return "named speakers"
    if needs_sandbox(question.grader):
        return "code that needs the sandbox"
    return "a Python scorer" if isinstance(load_grader(question.grader), Scorer) else None


def _check_questions(questions: Sequence[Question]) -> None:
    refused: defaultdict[str, list[str]] = defaultdict(list)
    for question in questions:
        if obstacle := _obstacle(question):
            refused[obstacle].append(question.id)
    if refused:
        lines = [
            f"  {obstacle}: {', '.join(ids[:_IDS_SHOWN])}"
            + (f" and {len(ids) - _IDS_SHOWN:,} more" if ids[_IDS_SHOWN:] else "")
            for obstacle, ids in refused.items()
        ]
        advice = "Choose others with --category, --tag or --id, or ask these with `freshbench run`."
        raise FreshBenchError("\n".join(["lm-eval cannot run questions with:", *lines, advice]), code="usage")
