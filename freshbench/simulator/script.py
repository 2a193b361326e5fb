"""What a simulated model is given, and what it may give back."""

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from protocol.answers import ToolCall


def message_text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    # Names match in any case.
    headers: Mapping[str, str]
    path: str
    model: str
    # The text of the last message.
    prompt: str
    stream: bool
    # When it arrived, by time.monotonic().
    at: float
    # How many times this model has been sent these messages, from 1.
    attempt: int
    # Requests being served when it arrived, itself included.
    in_flight: int

    @property
    def turn(self) -> int:
        """Which of the model's replies this asks for, from 1. Those that a question itself holds count too."""
        return 1 + sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def question(self) -> str:
        """The text of the first user message, which is the same in every turn of a conversation."""
        return next((message_text(message) for message in self.body["messages"] if message["role"] == "user"), "")

    @property
    def results(self) -> list[str]:
        """What the tools have returned so far, oldest first."""
        return [message_text(message) for message in self.body["messages"] if message["role"] == "tool"]


@dataclass(frozen=True)
class Reply:
    """A model's answer, streamed or whole as the request asks. One word is one token."""

    content: str = ""
    reasoning: str | None = None
    tool_calls: Sequence[ToolCall] = ()
    # By default "stop" or "tool_calls". Running into the request's token limit always gives "length".
    finish_reason: str | None = None
    _: KW_ONLY
    first_token_s: float = 0
    # The pause between tokens. An unstreamed reply takes as long as its stream would.
    gap_s: float = 0
    # Drop the connection half way through the answer.
    cut: bool = False
    # Nothing is sent until this is set, which holds a request in flight.
    gate: threading.Event | None = None
    # Add llama.cpp's "timings" block.
    timings: bool = False
    # Say in the usage how many tokens were reasoning, as OpenAI does.
    count_reasoning: bool = False
    # For each token of the content, log probabilities by token, likeliest first. They are sent if they are asked for.
    distributions: Sequence[Mapping[str, float]] = ()
    # So many more prompt tokens are counted, as for a chat template's marks.
    template_tokens: int = 0


@dataclass(frozen=True)
class Raw:
    """An HTTP response that is sent as it is, whatever the request asked for."""

    status: int
    body: bytes | str = b""
    content_type: str = "application/json"
    headers: Mapping[str, str] = field(default_factory=dict)


def error(status: int, message: str, *, code: str | None = None, retry_after: float | str | None = None) -> Raw:
    """An error in OpenAI's shape. `retry_after` is a number of seconds, or the header's text."""
    kind = "server_error" if status >= 500 else "invalid_request_error"
    body = {"error": {"message": message, "type": kind, "param": None, "code": code}}
    return Raw(status, json.dumps(body), headers={} if retry_after is None else {"Retry-After": str(retry_after)})
