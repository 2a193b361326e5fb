"""What a question sends: messages, their parts and tools, in Chat Completions form."""

import re
from typing import Annotated, Any, Literal

from msgspec import Struct

from suites.graders.base import JsonObject, JsonValue, Schema
from suites.parsing.nodes import Invalid, Problem, line_of, refusal
from suites.schema.fields import is_null, read_text, read_type, reader, record, to_json

# Any scheme, since a server may have its own. A single letter is a drive.
_IMAGE_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:")


class _Text(Struct, tag_field="type", tag="text"):
    text: str


class _Image(Struct, tag_field="type", tag="image_url"):
    image_url: JsonObject


class _Audio(Struct, tag_field="type", tag="input_audio"):
    input_audio: JsonObject


class _File(Struct, tag_field="type", tag="file"):
    file: JsonObject


_PARTS = {str(part.__struct_config__.tag): part for part in (_Text, _Image, _Audio, _File)}


def _read_part(node: Any) -> dict[str, Any]:
    if not isinstance(node, dict):
        raise refusal("must be text, or parts such as {type: text, text: Hi}. Quote text that starts with a bracket.")
    part = record(kind := _PARTS[read_type(tuple(_PARTS), node)]).read(node)
    if kind is _Image and isinstance(url := node["image_url"].get("url"), str) and not _IMAGE_URL.match(url):
        advice = "must begin with https:, http: or data:. Name a file in `images` instead."
        raise Invalid(Problem(advice, line_of(node["image_url"], "url"), ("image_url", "url")))
    return part


_Parts = tuple[Annotated[_Text | _Image | _Audio | _File, _read_part], ...]


def _read_content(node: Any) -> Any:
    if type(node) is str:
        return node
    if node and isinstance(node, list):
        return reader(_Parts)(node)
    if node and is_null(node):
        raise refusal("is null. Give the message a text; to send that very word, put it in quotes.")
    return read_text(node)


def _read_arguments(node: Any) -> str:
    return to_json(reader(JsonObject)(node)) if isinstance(node, dict) else read_text(node)


Content = Annotated[str | _Parts, _read_content]


class _CalledFunction(Struct):
    name: str
    arguments: Annotated[str | JsonObject, _read_arguments]


class _Call(Struct, kw_only=True):
    id: str
    type: Literal["function"] = "function"
    function: _CalledFunction
    # Where Gemini keeps a call's thought signature.
    extra_content: JsonObject | None = None


class _Message(Struct):
    role: Literal["system", "user", "assistant", "tool"]
    content: Content | None = None
    name: str | None = None
    tool_calls: tuple[_Call, ...] | None = None
    tool_call_id: str | None = None


def _read_message(node: Any) -> dict[str, Any]:
    fields = record(_Message).read(node)
    role, content = fields["role"], fields["content"]
    message = {"role": role, "content": content}
    if len(node) == 2 and content is not None and role != "tool":
        return message
    faults = {}
    if content is None and not fields["tool_calls"]:
        faults["content"] = "is null or missing. Give the message a text; to send the word null, put it in quotes."
    if fields["tool_calls"] and role != "assistant":
        faults["tool_calls"] = "belongs in a message with role assistant. Move it there."
    if role == "tool" and not fields["tool_call_id"]:
        faults["tool_call_id"] = "is missing. Give the `id` of the call that this message answers."
    if role != "tool" and fields["tool_call_id"]:
        faults["tool_call_id"] = "belongs in a message with role tool. Move it there."
    if faults:
        raise Invalid(*(Problem(advice, line_of(node, key), (key,)) for key, advice in faults.items()))
    if calls := fields["tool_calls"]:
        fields["tool_calls"] = [{key: value for key, value in call.items() if value is not None} for call in calls]
    return message | {key: value for key, value in fields.items() if value}


Message = Annotated[_Message, _read_message]


class _Function(Struct):
    name: str
    description: str
    parameters: Schema
    strict: bool | None = None


class _Result(Struct, kw_only=True, omit_defaults=True):
    when: JsonObject | None = None
    returns: JsonValue


class _Tool(Struct, kw_only=True):
    type: Literal["function"] = "function"
    function: _Function
    returns: JsonValue | None = None
    results: tuple[_Result, ...] | None = None


def _read_tool(node: Any) -> dict[str, Any]:
    """Only a tool that answers has `results`, and `returns` becomes the one result of every call."""
    tool = record(_Tool).read(node)
    returns, results = tool.pop("returns"), tool.pop("results")
    if results is None:
        return tool | {"results": [{"returns": returns}]} if "returns" in node else tool
    if returns is not None or not results:
        advice = "is empty. Add {when: ARGUMENTS, returns: RESULT}, or remove it."
        both = "cannot join `returns`. For all other calls, end the list with a result that has no `when`."
        raise Invalid(Problem(both if results else advice, line_of(node, "results"), ("results",)))
    for result in results:
        if "when" in result and not (result["when"] and result["when"].value):
            del result["when"]
    return tool | {"results": results}


Tool = Annotated[_Tool, _read_tool]


def prompt_text(fields: dict[str, Any], node: dict[str, Any]) -> str:
    """`Question.prompt`, from the fields of a question and the node that they were read from."""
    prompt = {"messages": fields["messages"]}
    if fields["tools"]:
        # Chat templates print a tool as it is sent, so the order of its keys is part of what the model reads.
        prompt["tools"] = [
            _as_written(tool | {"function": _as_written(tool["function"], written["function"])}, written)
            for tool, written in zip(fields["tools"], node["tools"], strict=True)
        ]
    if fields["tool_choice"] is not None:
        prompt["tool_choice"] = fields["tool_choice"]
    return to_json(prompt)


def _as_written(fields: dict[str, Any], node: dict[str, Any]) -> dict[str, Any]:
    """The fields with their defaults first and then the author's keys in the author's order, less what is unset."""
    keys = [*(key for key in fields if key not in node), *map(str, node)]
    return {key: fields[key] for key in keys if fields.get(key) is not None}
