"""Anthropic's Messages API. Questions are stored in Chat Completions form, and translated here."""

import json
import re
from itertools import islice
from typing import Any
from urllib.parse import quote

from actors.providers.base import (
    Api,
    Provider,
    UnsendableError,
    call_arguments,
    content_parts,
    inline_data,
    with_version,
)
from actors.providers.cache_marks import ANTHROPIC_MARK, mark_on
from actors.providers.chat_completions import ENDINGS
from actors.providers.history import NO_REPLY, Message
from actors.wire.as_sent import AsSent, extend
from actors.wire.reply import ReplyBuilder
from actors.wire.values import count, field, items, label, measure, parse
from protocol.answers import Failure
from protocol.messages import Ask
from protocol.plan import Target

# Later versions refuse a temperature even for the models that take one.
_VERSION = "2023-06-01"
# Sent where the models API gave no maximum. The refusal names it, so no guess of ours ever cuts a reply.
_ABOVE_ANY_MAXIMUM = 1_000_000
_MAXIMUM = re.compile(r"max_tokens: \d+ > (\d{1,9})\b")
_TOOL_CHOICES = {"auto": "auto", "none": "none", "required": "any"}


class Messages(Api):
    path = "/messages"
    first_page = "limit=1000"
    takes_marks = True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._capped_by_user = bool(target.sampling.max_tokens or self.extra.get("max_tokens"))
        self._maximum = _ABOVE_ANY_MAXIMUM

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": _VERSION} | ({"x-api-key": key} if key else {})

    def lookup_url(self) -> str | None:
        model = quote(self.target.model, safe="", errors="replace")
        return None if self._capped_by_user else f"{self.target.base_url.rstrip('/')}/models/{model}"

    def learn(self, document: Any) -> None:
        self._set_maximum(count(field(document, "max_tokens")) or self._maximum)

    def _set_maximum(self, tokens: int) -> None:
        self._maximum = tokens
        self._opening.cache_clear()

    def objection(self, order: Ask) -> Failure | None:
        if self.target.sampling.sampling_seed is not None:
            return self.cannot("Anthropic's API has no seed. Leave out --sampling-seed for this model.")
        return None

    def adapt(self, failure: Failure) -> bool:
        if self._capped_by_user or not (named := _MAXIMUM.match(failure.detail)):
            return False
        self._set_maximum(int(named[1]))
        return True

    def reconsider(self, failure: Failure, order: Ask) -> Failure:
        guessed = not self._capped_by_user and self._maximum == _ABOVE_ANY_MAXIMUM
        if guessed and failure.kind == "rejected" and "max_tokens" in failure.detail:
            advice = f"{self.target.base_url} does not say how long a reply may be. Give --max-tokens."
            return Failure("fatal", "token limit unknown", failure.detail, advice)
        return failure

    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        sampling = self.target.sampling
        fields: dict[str, Any] = {
            "model": self.target.model,
            "max_tokens": sampling.max_tokens or self._maximum,
            "temperature": temperature,
            "top_p": sampling.top_p,
            "stream": stream,
        }
        if sampling.reasoning_effort == "none":
            fields["thinking"] = {"type": "disabled"}
        elif sampling.reasoning_effort:
            fields["output_config"] = {"effort": sampling.reasoning_effort}
            if "thinking" not in self.extra:
                fields["thinking"] = {"type": "adaptive", "display": "summarized"}
        return fields

    def question(self, prompt: str) -> bytes:
        asked = json.loads(prompt)
        system: list[dict[str, Any]] = []
        turns: list[dict[str, Any]] = []
        for message in asked["messages"]:
            role, blocks = "assistant" if message["role"] == "assistant" else "user", _blocks(message)
            if message["role"] == "system":
                system += blocks
            elif turns and turns[-1]["role"] == role:
                # The results of parallel calls must come in one turn.
                turns[-1]["content"] += blocks
            else:
                turns.append({"role": role, "content": blocks})
        request = {
            "messages": turns,
            "system": system,
            "tools": [_tool(tool["function"]) | mark_on(tool, ANTHROPIC_MARK) for tool in asked.get("tools", ())],
            "tool_choice": _tool_choice(asked.get("tool_choice")),
        }
        return json.dumps({name: value for name, value in request.items() if value or name == "messages"}).encode()

    def restore(self, message: Message, sent: AsSent) -> None:
        super().restore(message, sent)
        if not sent.blocks:
            return
        calls = iter(_tool_uses(message))
        blocks = []
        for block in sent.blocks:
            if block["type"] == "tool_use":
                blocks += [block | call for call in islice(calls, 1)]
            elif "partial_json" in block:
                # A tool that the server ran itself.
                written = block.pop("partial_json")
                blocks.append(block | {"input": json.loads(written or "{}")})
            elif block["type"] != "text" or block.get("text", "").strip():
                blocks.append(block)
        # A message may neither be empty nor end in thinking.
        if not blocks or blocks[-1]["type"] in ("thinking", "redacted_thinking"):
            blocks.append({"type": "text", "text": NO_REPLY})
        message["blocks"] = blocks

    def read(self, data: bytes, reply: ReplyBuilder, now: float) -> None:
        event = parse(data)
        match field(event, "type"):
            case "message":
                _read_message(event, reply, now)
                reply.whole = True
            case "message_start":
                _read_message(event.get("message"), reply, now)
            case "content_block_start":
                _read_block(count(event.get("index")), event.get("content_block"), reply, now)
                if reply.sent is not None:
                    _keep_block(event.get("content_block"), reply.sent.blocks)
                    reply.spend(len(data))
            case "content_block_delta":
                _read_block(count(event.get("index")), event.get("delta"), reply, now)
                if reply.sent is not None:
                    _keep_delta(event.get("delta"), reply.sent.blocks, reply)
            case "message_delta":
                _read_end(event.get("delta"), event.get("usage"), reply)
            case "message_stop":
                reply.closed = True
            case _ if field(event, "error"):
                reply.error = event
            case str():
                # Pings, ends of blocks, and whatever the API adds later.
                return
            case _:
                raise ValueError("not an event of the Messages API")
        reply.chunk_count += 1


def _blocks(message: dict[str, Any]) -> list[dict[str, Any]]:
    if "blocks" in message:
        return list(message["blocks"])
    # An empty text block is refused.
    parts = [part for part in content_parts(message) if part.get("text") != ""]
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": list(map(_block, parts))}
        # Only a block at the top may be marked.
        return [result | (mark_on(parts[-1], ANTHROPIC_MARK) if parts else {})]
    return [_block(part) | mark_on(part, ANTHROPIC_MARK) for part in parts] + _tool_uses(message)


def _tool_uses(message: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": call_arguments(call)}
        for call in message.get("tool_calls", ())
    ]


def _block(part: dict[str, Any]) -> dict[str, Any]:
    match part:
        case {"type": "text", "text": text}:
            return {"type": "text", "text": text}
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            return {"type": "image", "source": _source(url) or {"type": "url", "url": url}}
        case {"type": "file", "file": {"file_data": str(url)}} if source := _source(url):
            return {"type": "document", "source": source}
    raise UnsendableError("audio or a file that is not inline")


def _source(url: str) -> dict[str, str] | None:
    inline = inline_data(url)
    return {"type": "base64", "media_type": inline[0], "data": inline[1]} if inline else None


def _tool(function: dict[str, Any]) -> dict[str, Any]:
    kept = {name: function[name] for name in ("name", "description", "strict") if name in function}
    return kept | {"input_schema": {"type": "object"} | function.get("parameters", {})}


def _tool_choice(choice: Any) -> dict[str, str] | None:
    if choice is None:
        return None
    if isinstance(choice, str) and choice in _TOOL_CHOICES:
        return {"type": _TOOL_CHOICES[choice]}
    if name := field(choice, "function", "name"):
        return {"type": "tool", "name": name}
    raise UnsendableError("this tool_choice")


def _read_message(message: Any, reply: ReplyBuilder, now: float) -> None:
    reply.begun = reply.identified = True
    reply.served_model = label(field(message, "model"))
    for index, block in enumerate(items(field(message, "content"))):
        _read_block(index, block, reply, now)
        if reply.sent is not None:
            _keep_block(block, reply.sent.blocks)
    _read_end(message, field(message, "usage"), reply)


def _read_block(index: int | None, block: Any, reply: ReplyBuilder, now: float) -> None:
    """A block or a delta of one. Signatures and redacted thinking hold nothing to read."""
    match block:
        case {"type": "text" | "text_delta", "text": str(text)}:
            reply.add_text(text, now)
        case {"type": "thinking" | "thinking_delta", "thinking": str(text)}:
            reply.add_reasoning(text, now)
        case {"type": "tool_use", "name": str(name)}:
            arguments = json.dumps(block["input"], ensure_ascii=False) if block.get("input") else ""
            reply.add_call(index, label(block.get("id")), name, arguments, now)
        # Tools that the server runs itself stream their input in the same way.
        case {"type": "input_json_delta", "partial_json": str(arguments)} if reply.has_call(index):
            reply.add_call(index, None, "", arguments, now)


def _keep_block(block: Any, blocks: list[Any]) -> None:
    if isinstance(field(block, "type"), str):
        # The Response has these of a call.
        held = ("id", "name", "input") if block["type"] == "tool_use" else ()
        blocks.append({name: value for name, value in block.items() if value is not None and name not in held})


def _keep_delta(delta: Any, blocks: list[Any], reply: ReplyBuilder) -> None:
    """Gateways may send a signature after the next block has begun, or a text with no start of its block."""

    def latest(kind: str) -> Any:
        if not (found := next((block for block in reversed(blocks) if block["type"] == kind), None)):
            blocks.append(found := {"type": kind, kind: ""})
        return found

    match delta:
        case {"type": "text_delta", "text": text}:
            extend(latest("text"), "text", text)
        case {"type": "thinking_delta", "thinking": text}:
            extend(latest("thinking"), "thinking", text)
        case {"type": "signature_delta", "signature": str(signature)}:
            latest("thinking")["signature"] = signature
        case {"type": "input_json_delta", "partial_json": str(text)} if blocks and blocks[-1]["type"] != "tool_use":
            reply.spend(len(text))
            extend(blocks[-1], "partial_json", text)


def _read_end(message: Any, figures: Any, reply: ReplyBuilder) -> None:
    if reason := label(field(message, "stop_reason")):
        reply.finish(reason, ENDINGS.get(reason, "failed"))
    # Counts are cumulative, and any of them may be left out of a later event.
    usage, counts = reply.usage, reply.counts
    for name in ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"):
        if (tokens := count(field(figures, name))) is not None:
            counts[name] = tokens
    usage.cached_prompt_tokens = counts.get("cache_read_input_tokens")
    usage.cache_write_tokens = counts.get("cache_creation_input_tokens")
    if "input_tokens" in counts:
        usage.prompt_tokens = (
            counts["input_tokens"] + (usage.cache_write_tokens or 0) + (usage.cached_prompt_tokens or 0)
        )
    usage.completion_tokens = counts.get("output_tokens")
    usage.reasoning_tokens = count(field(figures, "output_tokens_details", "thinking_tokens"))
    usage.cost_usd = measure(field(figures, "cost"))


PROVIDER = Provider(
    "anthropic",
    Messages,
    "https://api.anthropic.com/v1",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_KEY",
    complete=with_version,
)
