"""A row's messages, tool calls and turns as plain text, the same in the terminal and in a report."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec import UNSET, Raw, json

from freshbench.base.wording import milliseconds, plural
from freshbench.results.conversations import Message, turns_in
from freshbench.results.rows import Row
from protocol.images import PART_TYPE, Image

REASONING, WENT_WRONG = "Reasoning", "✗ went wrong here"


def message_text(message: dict[str, Any]) -> str:
    """A part that is not text is shown as its type."""
    content = message.get("content") or ""
    lines = [content] if isinstance(content, str) else list(map(_part, content))
    lines += [call_text(call["function"]) for call in message.get("tool_calls", ())]
    return "\n".join(filter(None, lines))


def last_message(row: Row) -> str:
    """Of its prompt, as those before it are mostly the same for every question. Empty where that is withheld."""
    return "" if row.prompt is UNSET else message_text(json.decode(row.prompt)["messages"][-1])


def _part(part: dict[str, Any]) -> str:
    if part.get("type") == PART_TYPE:
        return f"(image {Image.of_part(part).short_name})"
    return str(part["text"]) if part.get("type") == "text" else f"({part.get('type')})"


def call_text(call: dict[str, Any]) -> str:
    arguments = call["arguments"]
    return f"{call['name']} {bytes(arguments).decode() if isinstance(arguments, Raw) else arguments}"


def reply_text(response: dict[str, Any]) -> str:
    """A row's visible reply, and then its tool calls."""
    return "\n".join(filter(None, [response.get("content"), *map(call_text, response.get("tool_calls", ()))]))


class ShownTurn(NamedTuple):
    title: str
    # Its tokens and time.
    figures: str
    wrong: bool
    # Each a label and a text: the reply, and then what the model was told.
    lines: list[tuple[str, str]]


def _or_why_not(text: str | None) -> str:
    return "(left out)" if text is None else text or "(empty)"


def _lines(reply: Message, told: list[Message]) -> Iterator[tuple[str, str]]:
    if reasoning := reply.get("reasoning_content"):
        yield REASONING, reasoning
    if reply["content"] or not reply["tool_calls"]:
        yield "Reply", _or_why_not(reply["content"])
    for call, result in zip_longest(reply["tool_calls"], (one for one in told if one["role"] == "tool")):
        if call:
            yield "Call", call_text(call)
        if result:
            yield "Result", _or_why_not(result["content"])
    for one in told:
        if one["role"] == "prefill":
            yield "Then", _asked_again(one["content"])
        elif one["role"] != "tool":
            yield "User", _or_why_not(one["content"] and message_text(one))


def _asked_again(begun: str | None) -> str:
    """Fidelity holds no conversation: each of its requests is the question anew."""
    return (
        "asked again" if begun == "" else f"asked again, with the reply begun as the reference's: {_or_why_not(begun)}"
    )


def _figures(reply: Message) -> Iterator[str]:
    if tokens := reply.get("completion_tokens"):
        yield plural(tokens, "token")
    if time := reply.get("latency_ms"):
        yield milliseconds(time)
    if reply["truncated"]:
        yield "cut by the token limit"


def shown_turns(row: Row) -> list[ShownTurn]:
    """The one description of a transcript that every view draws. Empty unless it is a conversation."""
    return [
        ShownTurn(f"Turn {number}", ", ".join(_figures(reply)), number == row.wrong_turn, list(_lines(reply, told)))
        for number, (reply, told) in enumerate(turns_in(row.transcript or ()), 1)
    ]
