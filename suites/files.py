"""Reads a suite file. A suite is data: reading one runs no code and opens no connection.

Every problem is reported at once, by file, line and question, and no message quotes a prompt or an expected answer.
"""

import contextlib
import gc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Struct

from protocol.errors import FreshBenchError
from protocol.questions import Question, Selection, SuiteInfo
from suites.fields import reader, refusal
from suites.fingerprint import Fingerprint
from suites.nodes import Invalid, Problem, line_of
from suites.questions import Intake
from suites.yaml_nodes import read_yaml

MAX_FILE_MB = 64
MAX_PROBLEMS = 100

_EXAMPLES = Path(__file__).parent / "examples"


def _read_questions(node: Any) -> list[Any]:
    if not isinstance(node, list) or not node:
        raise refusal("must be a list of at least one question. Start each with `- id:`.")
    return node


class _Suite(Struct):
    schema_version: Literal["1"]
    name: str
    questions: Annotated[Any, _read_questions]
    description: str | None = None


def read_suite(
    path: Path, selection: Selection, emit: Callable[[Question], None], seen_ids: set[str] | None = None
) -> SuiteInfo:
    """Checks the whole file and calls `emit` with each selected question, in order.

    Questions may have been emitted by the time a later one proves invalid: use none before this returns.
    `seen_ids` holds the ids of the run's earlier suites, and gains all those of this one.
    """
    problems: list[Problem] = []
    earlier_ids = set() if seen_ids is None else seen_ids
    try:
        data = _read_bytes(path)
        with _collector_paused():
            root = read_yaml(data, problems)
            header = _read_header(root, problems)
            fingerprint = Fingerprint(header["name"], header["description"])
            intake = Intake(fingerprint, selection, emit, earlier_ids, problems)
            line = line_of(root, "questions")
            del root
            for node in _drain(header["questions"]):
                intake.add(node, line)
                if len(problems) > MAX_PROBLEMS:
                    break
    except Invalid as invalid:
        problems += invalid.problems
    if problems:
        raise FreshBenchError(_report(path, problems), code="invalid_suite")
    earlier_ids.update(intake.id_lines)
    kind: Literal["example", "private"] = "example" if _is_shipped(data) else "private"
    return SuiteInfo(header["name"], fingerprint.label(), kind, dict(intake.categories), intake.available)


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_MB * 10**6 + 1)
    except OSError as error:
        raise refusal(f"the file cannot be read ({error.strerror}). Check the path and its permissions.") from None
    if len(data) > MAX_FILE_MB * 10**6:
        raise refusal(f"the file is past the limit of {MAX_FILE_MB} MB. Split it into several suites.")
    return data


def _read_header(root: Any, problems: list[Problem]) -> dict[str, Any]:
    """After a fault in the header, gives a blank one, so that the questions are still checked."""
    try:
        header: dict[str, Any] = reader(_Suite)(root)
    except Invalid as invalid:
        problems += [
            each if each.path else each._replace(advice=f"the suite {each.advice}") for each in invalid.problems
        ]
        questions = root.get("questions") if isinstance(root, dict) else None
        return {"name": "", "description": None, "questions": questions if isinstance(questions, list) else []}
    return header


def _drain(nodes: list[Any]) -> Iterator[Any]:
    """Lets go of each node as it is used, so the tree shrinks while the caller's store of questions grows."""
    nodes.reverse()
    while nodes:
        yield nodes.pop()


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """The tree has no cycles, and the garbage collector would walk it again and again as it grows."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _is_shipped(data: bytes) -> bool:
    return any(example.read_bytes() == data for example in _EXAMPLES.glob("*.yaml"))


def _report(path: Path, problems: list[Problem]) -> str:
    shown = sorted(problems[:MAX_PROBLEMS], key=lambda problem: problem.line or 0)
    lines = [problem.describe(str(path)) for problem in shown]
    if len(problems) > MAX_PROBLEMS:
        lines.append(f"Checking stopped after {MAX_PROBLEMS} problems.")
    return "\n".join(lines)
