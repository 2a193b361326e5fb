"""Ollama, by its own chat API: only there can it be told not to cut a prompt that overflows the context."""

import json
import re
from typing import Any

from actors.providers.base import (
    Api,
    Provider,
    UnsendableError,
    call_arguments,
    content_parts,
    inline_data,
    with_version,
)
from actors.providers.chat_completions import ENDINGS, read_call
from actors.providers.families import always_reasons
from actors.providers.figures import rate
from actors.providers.history import Message
from actors.wire.as_sent import AsSent
from actors.wire.positions import read_positions
from actors.wire.reply import ReplyBuilder, ServerFigures
from actors.wire.values import count, field, items, label, measure, parse
from protocol.answers import Failure
from protocol.messages import Ask

_PORT = 11434
# Older versions ignore `truncate`. A build from source calls itself 0.0.0.
_OLDEST = (0, 12, 6)
# It ignores any other field without a word.
_FIELDS = {"options", "think", "format", "keep_alive", "truncate", "shift", "logprobs", "top_logprobs"}


class OllamaChat(Api):
    path = "/api/chat"
    json_lines = True
    tokenizes = False
    _version = (0, 0, 0)

    def _root(self) -> str:
        return self.target.base_url.rstrip("/").removesuffix("/v1")

    def url(self) -> str:
        return self._root() + self.path

    def models_url(self) -> str:
        return f"{self._root()}/v1/models"

    def lookup_url(self) -> str:
        return f"{self._root()}/api/version"

    def learn(self, document: Any) -> None:
        if found := re.match(r"(\d+)\.(\d+)\.(\d+)", label(field(document, "version")) or ""):
            self._version = (int(found[1]), int(found[2]), int(found[3]))

    def objection(self, order: Ask) -> Failure | None:
        if (0, 0, 0) < self._version < _OLDEST:
            return self.cannot("This Ollama cuts long prompts without saying so. Update it to 0.12.6 or later.")
        if unknown := self.extra.keys() - _FIELDS:
            example = """--extra-body '{"options": {"top_k": 20}}'"""
            return self.cannot(
                f"Ollama would ignore `{min(unknown)}`. A model's settings go under `options`: {example}"
            )
        no_thinking = self.extra.get("think", self.target.sampling.reasoning_effort != "none") is False
        if no_thinking and always_reasons(self.target.model):
            return self.cannot(f"{self.target.model} reasons even when told not to. Give --reasoning-effort low.")
        return None

    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        sampling = self.target.sampling
        options = {"temperature": temperature, "top_p": sampling.top_p, "seed": seed}
        return {
            "model": self.target.model,
            "stream": stream,
            "truncate": False,
            "shift": False,
            "think": False if sampling.reasoning_effort == "none" else sampling.reasoning_effort,
            "options": options | {"num_predict": sampling.max_tokens},
        }

    @property
    def may_continue(self) -> bool:
        return True

    def probing_fields(self, order: Ask) -> dict[str, Any]:
        fields: dict[str, Any] = {"logprobs": True, "top_logprobs": order.top_tokens} if order.top_tokens else {}
        if order.prefill and order.prefill.max_tokens:
            fields["options"] = {"num_predict": order.prefill.max_tokens}
        return fields

    def question(self, prompt: str) -> bytes:
        asked = json.loads(prompt)
        if asked.pop("tool_choice", "auto") != "auto":
            raise UnsendableError("a tool_choice")
        calls = (call for message in asked["messages"] for call in message.get("tool_calls", ()))
        names = {call["id"]: call["function"]["name"] for call in calls}
        return json.dumps(asked | {"messages": [_message(message, names) for message in asked["messages"]]}).encode()

    def restore(self, message: Message, sent: AsSent) -> None:
        super().restore(message, sent)
        message["thinking"] = sent.reasoning

    def read(self, data: bytes, reply: ReplyBuilder, now: float) -> None:
        chunk = parse(data)
        if field(chunk, "error"):
            reply.error = chunk
            return
        if not isinstance(field(chunk, "done"), bool):
            raise ValueError("not a chunk of Ollama's")
        reply.begun = reply.identified = reply.stops_at_repeats = True
        reply.chunk_count += 1
        reply.served_model = label(chunk.get("model")) or reply.served_model
        if isinstance(thought := field(chunk, "message", "thinking"), str):
            reply.add_reasoning(thought, now)
        if isinstance(text := field(chunk, "message", "content"), str):
            reply.add_text(text, now)
        if entries := chunk.get("logprobs"):
            reply.add_positions(read_positions(entries))
        # Each call comes whole.
        for call in items(field(chunk, "message", "tool_calls")):
            read_call(reply.call_count, label(field(call, "id")), field(call, "function"), reply, now)
        if chunk["done"]:
            reason = label(chunk.get("done_reason")) or "unknown"
            reply.finish(reason, ENDINGS.get(reason, "failed"))
            reply.usage, reply.closed = _usage(chunk), True


def _message(message: dict[str, Any], tool_names: dict[str, str]) -> dict[str, Any]:
    texts, images = [], []
    for part in content_parts(message):
        if part["type"] == "text":
            texts.append(part["text"])
        elif image := inline_data(str(field(part, "image_url", "url"))):
            images.append(image[1])
        else:
            raise UnsendableError("audio, a file or an image that is not inline")
    optional = {
        "images": images,
        "thinking": message.get("thinking"),
        "tool_calls": [
            {"id": call["id"], "function": {"name": call["function"]["name"], "arguments": call_arguments(call)}}
            for call in message.get("tool_calls", ())
        ],
        "tool_call_id": message.get("tool_call_id"),
        "tool_name": tool_names.get(message.get("tool_call_id", "")),
    }
    return {"role": message["role"], "content": "\n".join(texts)} | {k: v for k, v in optional.items() if v}


def _usage(chunk: dict[str, Any]) -> ServerFigures:
    prompt, generated = count(chunk.get("prompt_eval_count")), count(chunk.get("eval_count"))
    generation_ms = _milliseconds(chunk.get("eval_duration"))
    return ServerFigures(
        prompt_tokens=prompt,
        completion_tokens=generated,
        prompt_latency_ms=_milliseconds(chunk.get("prompt_eval_duration")),
        generation_latency_ms=generation_ms,
        tokens_per_second=rate(generated, generation_ms),
    )


def _milliseconds(nanoseconds: Any) -> float | None:
    return measure(nanoseconds / 1e6) if type(nanoseconds) is int and nanoseconds < 2**63 else None


def _complete(address: str) -> str:
    """As Ollama reads OLLAMA_HOST: its own port is implied only where the scheme is left out too."""
    if "://" not in address:
        host, slash, path = address.partition("/")
        if host.count(":") > 1 and "[" not in host and "@" not in host:
            host = f"[{host}]"
        port = "" if re.search(r":\d+$", host) else f":{_PORT}"
        address = f"http://{'127.0.0.1' if host.startswith(':') else ''}{host}{port}{slash}{path}"
    # The same variable tells the server to listen everywhere.
    return with_version(re.sub(r"(?<=://)(0\.0\.0\.0|\[::\])(?=[:/]|$)", "localhost", address))


PROVIDER = Provider(
    "ollama",
    OllamaChat,
    f"http://localhost:{_PORT}/v1",
    "OLLAMA_HOST",
    "OLLAMA_API_KEY",
    hosted=False,
    complete=_complete,
)
