"""The rules that every conversation follows, whoever plays its tools.

What the model is told is in our own words and never a library's, since stored conversations are replayed against it.
"""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import Raw, json, structs

from protocol.answers import CUT_BEFORE_ANSWER, Judgement, Response, ToolCall
from suites.graders.base import MALFORMED, excerpt, normalize
from suites.graders.values.json_values import NotJson, read_json, write_json
from suites.replies.separation import cut_while_thinking

NOT_ONE_REPLY = "a conversation cannot be graded from one reply: ask it with `freshbench run`"
CALL_AS_TEXT = "a tool call came as text; turn on the server's tool parser"


class CheckedCall(NamedTuple):
    name: str
    # As `read_json` gives them, so every number is a Decimal.
    arguments: dict[str, Any]
    # The result of a call that no tool would take, or else empty.
    error: str


def unplayable(response: Response, turn: int) -> Judgement | None:
    """The fail of a reply that can neither be graded nor answered. `turn` is its number, from 1."""
    if response.malformed:
        return at_turn(MALFORMED, turn)
    if response.truncated and (response.tool_calls or cut_while_thinking(response)):
        return at_turn(CUT_BEFORE_ANSWER, turn)
    for call in response.tool_calls:
        if not call.name:
            return Judgement(False, 0.0, CALL_AS_TEXT, unparsed=True, wrong_turn=turn)
        # Some servers refuse a history that holds such a call.
        if _arguments(call) is None:
            return Judgement(False, 0.0, "the arguments of a call are not a JSON object", wrong_turn=turn)
    return None


def out_of_turns(turn: int) -> Judgement:
    """The fail of a conversation that would go on after its last allowed reply."""
    return Judgement(False, 0.0, "the conversation ran out of turns", wrong_turn=turn)


def at_turn(judgement: Judgement, turn: int) -> Judgement:
    return judgement if judgement.passed else structs.replace(judgement, wrong_turn=turn)


def checked_call(call: ToolCall, schemas: Mapping[str, str]) -> CheckedCall:
    """Of a reply that is not `unplayable`. `schemas` holds the JSON text of each tool's parameters, by its name."""
    name, arguments = normalize(call.name), _arguments(call) or {}
    if name not in schemas:
        return CheckedCall(name, arguments, error_result(f"There is no tool named {excerpt(name)}."))
    return CheckedCall(name, arguments, _refusal(schemas[name], call.arguments))


def error_result(message: str) -> str:
    return write_json({"error": message})


def tool_messages(results: Iterable[str]) -> str:
    """`Turn.messages`, from the result of each call."""
    return write_json([{"role": "tool", "content": result} for result in results])


def user_message(content: str | Raw) -> str:
    """`Turn.messages`, from the user's next words."""
    return write_json([{"role": "user", "content": content}])


def is_from_user(messages: str) -> bool:
    return messages.startswith('[{"role":"user"')


def _arguments(call: ToolCall) -> dict[str, Any] | None:
    # Some gateways send a call without arguments as "", which is not the model's doing.
    try:
        arguments = read_json(call.arguments.strip() or "{}")
        if "\\u" in call.arguments:
            # Half of a surrogate pair cannot be sent back.
            json.encode(arguments)
    except (NotJson, UnicodeError):
        return None
    return arguments if isinstance(arguments, dict) else None


@functools.lru_cache(maxsize=256)
def _refusal(schema: str, arguments: str) -> str:
    from suites.graders.values.schemas import first_breach  # jsonschema is slow to import

    try:
        breach = first_breach(schema, read_json(arguments.strip() or "{}"))
    except NotJson:
        return error_result("Invalid arguments: they are nested too deeply.")
    if breach is None:
        return ""
    path = list(map(str, breach.absolute_path))
    if breach.validator == "required":
        missing = next(name for name in breach.validator_value if name not in breach.instance)
        fault = f"{'.'.join([*path, missing])} is required"
    else:
        rule = write_json({breach.validator: breach.validator_value}) if breach.validator else "the schema"
        fault = f"{excerpt('.'.join(path)) or 'they'} must satisfy {excerpt(rule)}"
    return error_result(f"Invalid arguments: {fault}.")
