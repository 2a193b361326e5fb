"""Appends the turns of a conversation to its question, in Chat Completions form.

What is sent for a turn depends on nothing after it, so each request begins as the last one did. Caches and signatures
rest on that.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Self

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


class GrowingPrompt:
    """A question with the turns so far. Each turn is written once, however many requests repeat it."""

    def __init__(self, prompt: str, restore: Restore | None = None) -> None:
        """Without `restore`, each reply is its visible text and its calls."""
        self._prompt, self._restore = prompt, restore
        self._asked = _unforced(prompt)
        self._taken = {message.tool_call_id for message in _earlier(self._asked["messages"])}
        self._whole = _messages(self._asked["messages"])
        self._plain = self._whole.copy()
        self._turns: Sequence[Turn] = ()

    def leads_to(self, prompt: str, history: Sequence[Turn], restore: Restore) -> bool:
        return (prompt, restore) == (self._prompt, self._restore) and history[: len(self._turns)] == self._turns

    def grow(self, history: Sequence[Turn]) -> Self:
        """`history` begins with the turns that were given before."""
        for turn in history[len(self._turns) :]:
            sent = unpacked(turn.response)
            ids = _call_ids(turn.response, sent, self._taken)
            message = _assistant(turn.response, ids)
            if self._restore:
                self._restore(message, sent)
            self._whole += map(Raw, map(json.encode, (message, *_told(json.decode(turn.messages), ids))))
            if not turn.response.tool_calls:
                self._plain.append(Raw(json.encode({"role": "assistant", "content": turn.response.content})))
            self._plain += _messages(turn.messages)
        self._turns = history
        return self

    def whole(self) -> str:
        return json.encode(self._asked | {"messages": self._whole}).decode()

    def plain(self) -> str:
        """Only what every chat template shows the model: no calls, reasoning or marks. It is never sent."""
        return json.encode(self._asked | {"messages": self._plain}).decode()


def with_history(prompt: str, history: Sequence[Turn]) -> str:
    return GrowingPrompt(prompt).grow(history).whole() if history else prompt


def with_prefill(prompt: str, prefill: Prefill) -> str:
    if not prefill.content:
        return prompt
    asked = _members(prompt)
    messages = [*_messages(asked["messages"]), {"role": "assistant", "content": prefill.content}]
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
