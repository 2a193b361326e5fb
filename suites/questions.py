"""Checks the questions of a suite one at a time, whatever file format they came in, and hands on the selected ones."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Struct

from protocol.questions import Question, Selection
from suites.fields import is_null, read_choice, read_text, reader, refusal, to_json, within
from suites.fingerprint import Fingerprint
from suites.graders import GRADERS, load_grader
from suites.graders.base import BadOption, JsonValue, Schema
from suites.nodes import Invalid, Problem, line_of

_ID = re.compile(r"[a-z0-9][a-z0-9._-]*")
_GRADER_TYPES = tuple(GRADERS)


def _read_id(node: Any) -> str:
    if not _ID.fullmatch(text := read_text(node)):
        raise refusal("must start with a lower-case letter or a digit, and hold only those, `.`, `_` and `-`.")
    return text


def _read_content(node: Any) -> str:
    if node and is_null(node):
        raise refusal("is null. Give the message a text; to send that very word, put it in quotes.")
    return read_text(node)


def _read_grader(node: Any) -> dict[str, Any]:
    if not isinstance(node, dict):
        raise refusal("must be a mapping, such as {type: exact, expected: Oslo}.")
    try:
        kind = read_choice(_GRADER_TYPES, node.get("type"))
    except Invalid as invalid:
        raise Invalid(*within(node, "type", invalid.problems)) from None
    options: dict[str, Any] = reader(GRADERS[kind])(node)
    try:
        load_grader(to_json(options)).check()
    except BadOption as bad:
        raise Invalid(Problem(bad.advice, line_of(node, bad.option), (bad.option,))) from None
    return options


class _Message(Struct):
    role: Literal["system", "user", "assistant"]
    content: Annotated[str, _read_content]


class _Function(Struct):
    name: str
    description: str
    parameters: Schema
    strict: bool | None = None


class _Tool(Struct, kw_only=True):
    type: Literal["function"] = "function"
    function: _Function


class _Question(Struct):
    id: Annotated[str, _read_id]
    category: str
    messages: tuple[_Message, ...]
    grader: Annotated[Any, _read_grader]
    tags: tuple[str, ...] = ()
    tools: tuple[_Tool, ...] = ()
    tool_choice: JsonValue | None = None


class Intake:
    """Takes one suite's questions in order, keeping only their ids. Nothing is emitted once there is a problem."""

    def __init__(
        self,
        fingerprint: Fingerprint,
        selection: Selection,
        emit: Callable[[Question], None],
        earlier_ids: set[str],
        problems: list[Problem],
    ) -> None:
        self.categories: Counter[str] = Counter()
        self.available = 0
        self.id_lines: dict[str, int | None] = {}
        self._fingerprint = fingerprint
        self._limit = selection.limit
        self._emit = emit
        self._earlier_ids = earlier_ids
        self._problems = problems

    def add(self, node: Any, line: int | None) -> None:
        """`line` stands in where the node does not know its own."""
        self.available += 1
        line = line_of(node, "id") or line
        name = node.get("id") if isinstance(node, dict) else None
        if isinstance(name, str) and _ID.fullmatch(name):
            problems = self._claim(str(name), line)
        else:
            name, problems = f"number {self.available}", []
        try:
            fields = _read_question(node)
        except Invalid as invalid:
            problems += invalid.problems
        for problem in problems:
            advice = problem.advice if problem.path else f"the question {problem.advice}"
            self._problems.append(Problem(advice, problem.line or line, problem.path, name))
        if not self._problems and (self._limit is None or self.available <= self._limit):
            self._fingerprint.add(fields)
            self.categories[fields["category"]] += 1
            prompt, grader = to_json(_prompt(fields, node)), to_json(fields["grader"])
            self._emit(Question(fields["id"], fields["category"], prompt, grader, tuple(fields["tags"])))

    def _claim(self, name: str, line: int | None) -> list[Problem]:
        if name in self.id_lines:
            return [Problem(f"is already used on line {self.id_lines[name]}. Rename either.", path=("id",))]
        self.id_lines[name] = line
        if name in self._earlier_ids:
            return [Problem("is already used by another suite of this run. Rename either.", path=("id",))]
        return []


def _read_question(node: Any) -> dict[str, Any]:
    fields: dict[str, Any] = reader(_Question)(node)
    if not fields["messages"]:
        raise Invalid(Problem("is empty. Add a message with role user.", line_of(node, "messages"), ("messages",)))
    if GRADERS[fields["grader"]["type"]].needs_tools and not fields["tools"]:
        advice = "checks tool calls, but the question offers no tool. Add `tools`."
        raise Invalid(Problem(advice, line_of(node, "grader"), ("grader",)))
    return fields


def _prompt(fields: dict[str, Any], node: dict[str, Any]) -> dict[str, Any]:
    prompt = {"messages": fields["messages"]}
    if fields["tools"]:
        # Chat templates print a tool as it is sent, so the order of its keys is part of what the model reads.
        prompt["tools"] = [
            _as_written(tool | {"function": _as_written(tool["function"], written["function"])}, written)
            for tool, written in zip(fields["tools"], node["tools"], strict=True)
        ]
    if fields["tool_choice"] is not None:
        prompt["tool_choice"] = fields["tool_choice"]
    return prompt


def _as_written(record: dict[str, Any], node: dict[str, Any]) -> dict[str, Any]:
    """The record with its defaults first and then the author's keys in the author's order, less what is unset."""
    keys = [*(key for key in record if key not in node), *map(str, node)]
    return {key: record[key] for key in keys if record[key] is not None}
