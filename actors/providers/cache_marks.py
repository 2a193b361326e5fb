"""Marks the end of what other requests share, for the providers that cache only what is marked, and charge for it."""

import re
from typing import Any, NamedTuple

from msgspec import Raw, json

from actors.providers.families import charges_unasked_writes, least_cached_tokens
from protocol.beginnings import TOOLS, Mark
from protocol.messages import Ask
from protocol.plan import Target
from protocol.tokens import rough_prompt_tokens

ANTHROPIC_MARK, OPENAI_MARK = "cache_control", "prompt_cache_breakpoint"
_OPTIONS = "prompt_cache_options"
# Within a string the quotes are escaped.
_OWN_MARKS = re.compile(f'"({ANTHROPIC_MARK}|{OPENAI_MARK})":')
_MOST_MARKS = 4


class Marker(NamedTuple):
    name: str
    value: dict[str, str]
    least_tokens: int
    # What each request says besides.
    fields: dict[str, Any]
    marks_tools: bool = False

    def is_refused(self, said: str) -> bool:
        return any(name in said for name in (self.name, *self.fields))

    def marked(self, order: Ask) -> str:
        """The prompt, whose history is already in it. Its texts, put together, are what they were."""
        marks = [mark for mark in order.marks if mark.tokens >= self.least_tokens]
        ends = _ends_to_mark(order)
        if ends and rough_prompt_tokens(order.prompt) < self.least_tokens:
            ends = []
        if not (marks or ends) or _OWN_MARKS.search(order.prompt):
            return order.prompt
        asked = json.Decoder(float_hook=_exact).decode(order.prompt)
        messages = asked["messages"]
        if order.history is not None:
            # A signature may be bound to the messages before it, so every turn must part them alike: nowhere.
            marks = [mark for mark in marks if not mark.characters]
        if ends:
            every = _ends_of_turns(messages)
            marks += (Mark(every[end], -1, 0, 0) for end in ends if -end <= len(every))
        # From the end, so that parting a text moves no mark that is still to come.
        for mark in reversed(marks[-_MOST_MARKS:]):
            if mark.message != TOOLS:
                self._put(messages[mark.message], mark)
            elif self.marks_tools:
                asked["tools"][-1][self.name] = self.value
        return json.encode(asked).decode()

    def _put(self, message: dict[str, Any], mark: Mark) -> None:
        content = message.get("content")
        parts: Any = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if not parts or not (part := parts[mark.part]).get("text", "attachment").strip():
            return
        # A blank part is refused.
        if mark.characters and part["text"][mark.characters :].strip():
            parts.insert(mark.part + 1, part | {"text": part["text"][mark.characters :]})
            part["text"] = part["text"][: mark.characters]
        part[self.name] = self.value
        message["content"] = parts


def mark_on(part: dict[str, Any], name: str) -> dict[str, Any]:
    """For an API that translates the part."""
    return {name: part[name]} if name in part else {}


def _exact(number: str) -> Raw:
    return Raw(number.encode())


def _ends_to_mark(order: Ask) -> list[int]:
    """Counted from the back: that of the request before, which wrote an entry, and its own, which the next reads."""
    if order.history is None:
        return []
    if order.last_turn:
        return [-2] if order.history and not order.history[-1].response.reused else []
    return [-2, -1] if order.history else [-1]


def _ends_of_turns(messages: list[dict[str, Any]]) -> list[int]:
    """The last message of this request and of each before it. OpenAI looks for an entry only where there is a mark."""
    roles = [*(message["role"] for message in messages), "assistant"]
    return [number for number in range(len(messages)) if roles[number] != "assistant" == roles[number + 1]]


def marker_of(target: Target, extra: dict[str, Any]) -> Marker | None:
    """None where no mark is wanted, or the user's extra body sees to caching."""
    provider, model = target.provider, target.model
    if ANTHROPIC_MARK in extra or _OPTIONS in extra:
        return None
    if provider == "anthropic" or (provider == "openrouter" and "claude" in model):
        return Marker(ANTHROPIC_MARK, {"type": "ephemeral"}, least_cached_tokens(model), {}, marks_tools=True)
    if provider in ("openai", "openrouter") and charges_unasked_writes(model):
        explicit = {"mode": "explicit"}
        return Marker(OPENAI_MARK, explicit, least_cached_tokens(model), {_OPTIONS: explicit})
    return None
