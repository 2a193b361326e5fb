"""Likely mistakes in a question that can still be asked and graded. Each grader knows those in its own options.

`validate` reports them all. A run refuses only a grader that cannot fail, since its score would look like a success.
"""

import functools
import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from suites.graders import COMBINATIONS, GRADERS, load_grader
from suites.graders.base import BadOption, Grader, normalize
from suites.graders.combinations import AnyOf, Not
from suites.graders.tool_calls import ANY_CALL, ToolCalls
from suites.parsing.nodes import Problem, line_of
from suites.schema.fields import did_you_mean, to_json

_MODES = ("auto", "none", "required")
_CAN_BE_TOO_LAX = {kind for kind, grader in GRADERS.items() if grader.cannot_fail is not Grader.cannot_fail}
_CAN_BE_TOO_LAX.update(COMBINATIONS)


def cannot_fail(fields: dict[str, Any], grader_text: str) -> Iterator[Problem]:
    """This is on the path of every question that is loaded, so most graders are passed over by their type."""
    if not grader_text or fields["grader"]["type"] not in _CAN_BE_TOO_LAX:
        return
    if slip := _too_lax(grader_text):
        yield Problem(slip.advice, path=_path(slip))
    elif fields["tool_choice"] is not None and to_json(fields["tool_choice"]) == '"none"':
        grader = load_grader(grader_text)
        if isinstance(grader, ToolCalls) and not grader.expected:
            advice = "forbids every call while none is expected, so the grader cannot fail. Use auto."
            yield Problem(advice, path=("tool_choice",))


def _path(fault: BadOption) -> tuple[str, ...]:
    return ("grader", fault.option) if fault.option else ("grader",)


@functools.lru_cache(maxsize=1024)
def _too_lax(grader_text: str) -> BadOption | None:
    return load_grader(grader_text).cannot_fail()


def likely_mistakes(
    fields: dict[str, Any], grader_text: str, *, tools_read: bool, converses: bool
) -> Iterator[Problem]:
    """`grader_text` is empty, and `tools_read` false, where that part has a fault of its own."""
    grader = load_grader(grader_text) if grader_text else None
    yield from (lax := list(cannot_fail(fields, grader_text)))
    if grader and not lax and (mistake := grader.likely_mistake()):
        yield Problem(mistake.advice, path=_path(mistake))
    if tools_read:
        yield from _tool_mistakes(fields, grader, converses)
    if fields["messages"] and fields["messages"][-1] == {"role": "user", "content": ""}:
        yield Problem("ends with an empty message, so it asks nothing. Give it a text.")
    called = set()
    for message in fields["messages"]:
        called |= {call["id"] for call in message.get("tool_calls", ())}
        if message["role"] == "tool" and message["tool_call_id"] not in called:
            advice = "matches no earlier call. Give the `id` of one in an assistant's `tool_calls`."
            yield Problem(advice, path=("messages", "tool_call_id"))


def result_mistakes(tools: list[dict[str, Any]], results: dict[str, Any], nodes: list[Any]) -> Iterator[Problem]:
    """The results that no call would get."""
    for tool, node in zip(tools, nodes, strict=True):
        if not isinstance(node.get("results"), list):
            continue
        known = tool["function"]["parameters"].value.get("properties")
        listed = results[normalize(tool["function"]["name"])]
        whens: list[dict[str, Any]] = [each["when"].value if "when" in each else {} for each in listed]
        seen: set[str] = set()
        for when, written in zip(whens, node["results"], strict=False):
            if known and not when.keys() <= known.keys():
                advice = "names an argument that the tool does not have. Use a name from its `properties`."
                yield Problem(advice, line_of(written, "when"), ("tools", "results", "when"))
            elif not seen.isdisjoint(("{}", to_json(when))):
                advice = "has one that is never reached, as an earlier one takes its calls. Remove it, or move it up."
                yield Problem(advice, line_of(written), ("tools", "results"))
            seen.add(to_json(when))


def _tool_mistakes(fields: dict[str, Any], grader: Grader | None, converses: bool) -> Iterator[Problem]:
    offered = [tool["function"]["name"] for tool in fields["tools"]]
    if len(set(offered)) < len(offered):
        yield Problem("offers two tools of one name. Rename either.", path=("tools",))
    parts = list(grader.parts()) if grader else []
    expected = [call.name for part in parts if isinstance(part, ToolCalls) for call in part.calls]
    for place, name in enumerate(expected, 1):
        if offered and name not in offered:
            advice = f"has a call (number {place}) to a tool that is not offered, so the grader cannot pass."
            # Naming the closest tool would give the expected answer away.
            yield Problem(f"{advice} Use a name from `tools`.", path=("grader", "expected"))
    if fields["tool_choice"] is not None:
        # Under `any` or `not`, a call that is named need not be made. In a conversation, it may come later.
        if converses or any(isinstance(part, AnyOf | Not) for part in parts):
            expected, grader = [], None
        choice = json.loads(to_json(fields["tool_choice"]), parse_int=Decimal)
        if advice := _tool_choice_mistake(choice, offered, expected, grader):
            yield Problem(advice, path=("tool_choice",))


def _tool_choice_mistake(choice: Any, offered: list[str], expected: list[str], grader: Grader | None) -> str:
    match choice:
        case {"type": "function", "function": {"name": str(forced)}}:
            if forced not in offered:
                return "names a tool that is not offered. Use a name from `tools`."
            if set(expected) - {forced}:
                return "forces one tool while another is expected, so the grader cannot pass. Use auto."
        case {"type": "allowed_tools", "allowed_tools": {"mode": "auto" | "required" as mode, "tools": list()}}:
            choice = mode
        case "auto" | "none" | "required":
            pass
        case _:
            hint = did_you_mean(choice, _MODES) if isinstance(choice, str) else ""
            return f"must be {', '.join(_MODES)} or {{type: function, function: {{name: NAME}}}}.{hint}"
    if not offered:
        return "is set, but the question offers no tool. Add `tools`, or remove it."
    calls = expected or (grader and any(isinstance(p, ToolCalls) and p.expected == ANY_CALL for p in grader.parts()))
    if choice == "none" and calls:
        return "forbids the call that is expected, so the grader cannot pass. Use auto."
    if choice not in ("auto", "none") and grader and not calls:
        return "forces a call while none is expected, so the grader cannot pass. Use auto."
    return ""
