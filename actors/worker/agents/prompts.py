"""Turns a question into the text that a program reads. A lone user message goes as it is."""

import json

from actors.providers.base import UnsendableError, is_text, text_of

# What a CLI may take for a flag, a slash command, a file to include or a shell escape, at the very start.
_SIGILS = ("-", "/", "@", "!")


def messages_of(prompt: str) -> list[tuple[str, str]]:
    """The role and text of each message. Raises UnsendableError for what text cannot carry."""
    question = json.loads(prompt)
    messages = question["messages"]
    if question.get("tools") or any(message["role"] == "tool" or message.get("tool_calls") for message in messages):
        raise UnsendableError("a question with tools")
    if not all(map(is_text, messages)):
        raise UnsendableError("a question with images or other media")
    return [(message["role"], text_of(message)) for message in messages]


def split_system(messages: list[tuple[str, str]]) -> tuple[str, list[tuple[str, str]]]:
    """The system prompt that opens the conversation, and the rest, which is never empty."""
    first = next((place for place, (role, _) in enumerate(messages) if role != "system"), 0)
    return "\n\n".join(text for _, text in messages[:first]), messages[first:]


def as_text(messages: list[tuple[str, str]], *, guarded: bool) -> str:
    """With `guarded`, the text never begins with a sigil."""
    (role, text), *others = messages
    if role == "user" and not others and not (guarded and text.lstrip().lstrip("\ufeff").startswith(_SIGILS)):
        return text
    return "\n\n".join(f"{role.capitalize()}:\n{text}" for role, text in messages)
