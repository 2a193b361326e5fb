"""Appends the turns of a conversation to its question, in Chat Completions form.

What is sent for a turn depends on nothing after it, so each request begins as the last one did. Caches and signatures
rest on that.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from msgspec import Raw, Struct, json

from actors.wire.as_sent import AsSent, unpacked
from protocol.answers import Response, Turn
from protocol.probabilities import Prefill

Message = dict[str, Any]
# Adds to an assistant's message what one API needs back.
Restore = Callable[[Message, AsSent], None]

# Most APIs refuse an assistant's message with nothing in it, and a call with no result.
NO_REPLY = "(no reply)"
_NO_RESULT = "The call was not carried out."


class _Earlier(Struct):
    tool_call_id: str | None = None


_members = json.Decoder(dict[str, Raw]).decode
_messages = json.Decoder(list[Raw]).decode
_earlier = json.Decoder(list[_Earlier]).decode


def with_history(prompt: str, history: Sequence[Turn], restore: Restore | None = None) -> str:
    """Without `restore`, each reply is its visible text and its calls."""
    if not history:
        return prompt
    asked = _unforced(prompt)
    taken = {message.tool_call_id for message in _earlier(asked["messages"])}
    messages: list[Any] = _messages(asked["messages"])
    for turn in history:
        sent = unpacked(turn.response)
        ids = _call_ids(turn.response, sent, taken)
        message = _assistant(turn.response, ids)
        if restore:
            restore(message, sent)
        messages.append(message)
        messages += _told(json.decode(turn.messages), ids)
    return json.encode(asked | {"messages": messages}).decode()


def with_prefill(prompt: str, prefill: Prefill) -> str:
    if not prefill.content:
        return prompt
    asked = _members(prompt)
    messages = [*_messages(asked["messages"]), {"role": "assistant", "content": prefill.content}]
    return json.encode(asked | {"messages": messages}).decode()


def plain_history(prompt: str, history: Sequence[Turn]) -> str:
    """Only what every chat template shows the model: no calls, reasoning or marks. It is never sent."""
    asked = _unforced(prompt)
    messages: list[Any] = _messages(asked["messages"])
    for turn in history:
        if not turn.response.tool_calls:
            messages.append({"role": "assistant", "content": turn.response.content})
        messages += _messages(turn.messages)
    return json.encode(asked | {"messages": messages}).decode()


def _unforced(prompt: str) -> dict[str, Any]:
    """A model that is always made to call a tool could never answer."""
    asked = _members(prompt)
    if "tool_choice" in asked and json.decode(asked["tool_choice"]) not in ("auto", "none"):
        del asked["tool_choice"]
    return asked


def restore_text(message: Message, sent: AsSent) -> None:
    """With any reasoning that came inside it."""
    if sent.text and not sent.text.isspace():
        message["content"] = sent.text


def _call_ids(response: Response, sent: AsSent, taken: set[str | None]) -> list[str | None]:
    """None for a call that was only written in the text. `taken` gains the ids given out."""
    ids: list[str | None] = []
    for place, call in enumerate(response.tool_calls):
        given = sent.ids[place] if place < len(sent.ids) else None
        if not given or given in taken:
            # Nine letters and digits, which is all that Mistral takes.
            given = next(made for number in count(len(taken)) if (made := f"call{number:05}") not in taken)
        taken.add(given)
        ids.append(given if call.name else None)
    return ids


def _assistant(response: Response, ids: list[str | None]) -> Message:
    calls = [
        {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for place, call in enumerate(response.tool_calls)
        if (call_id := ids[place])
    ]
    text = response.content if response.content.strip() else ""
    # Some chat templates fail on a null content.
    if calls:
        return {"role": "assistant", "content": text, "tool_calls": calls}
    return {"role": "assistant", "content": text or NO_REPLY}


def _told(messages: list[Message], ids: list[str | None]) -> list[Message]:
    if len(messages) == len(ids) == 1 and ids[0] and messages[0]["role"] == "tool":
        # The usual turn, and every request passes over all before it.
        messages[0]["tool_call_id"] = ids[0]
        return messages
    given = (message for message in messages if message["role"] == "tool")
    results, others = [], []
    for call_id in ids:
        result = next(given, None)
        if call_id:
            results.append((result or {"role": "tool", "content": _NO_RESULT}) | {"tool_call_id": call_id})
        elif result:
            others.append({"role": "user", "content": result["content"]})
    return results + others + [message for message in messages if message["role"] != "tool"]
