"""A row's messages and tool calls as plain text, the same in the terminal and in a report."""

from typing import Any

from msgspec import Raw

from protocol.images import PART_TYPE, Image


def message_text(message: dict[str, Any]) -> str:
    """A part that is not text is shown as its type."""
    content = message.get("content") or ""
    lines = [content] if isinstance(content, str) else list(map(_part, content))
    lines += [call_text(call["function"]) for call in message.get("tool_calls", ())]
    return "\n".join(filter(None, lines))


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
