"""OpenAI's Responses API, at any server. Questions are stored in Chat Completions form, and translated here."""

import json
from itertools import islice
from typing import Any

from actors.providers.base import Provider, UnsendableError
from actors.providers.cache_marks import OPENAI_MARK, mark_on
from actors.providers.chat_completions import OpenAiStyle, read_call
from actors.providers.compatible import PROVIDER as COMPATIBLE
from actors.providers.history import NO_REPLY, Message
from actors.wire.as_sent import AsSent
from actors.wire.positions import read_positions
from actors.wire.reply import ReplyBuilder, ReplyEnding, ServerFigures
from actors.wire.values import count, field, items, label, measure, parse
from protocol.answers import Failure
from protocol.messages import Ask

# By the reason why a response is incomplete, or else its status.
_ENDINGS: dict[str, ReplyEnding] = {
    "completed": "complete",
    **dict.fromkeys(("incomplete", "max_output_tokens", "max_tokens", "reasoning_deadline_exceeded"), "truncated"),
    "content_filter": "filtered",
}


class Responses(OpenAiStyle):
    path = "/responses"
    _encrypts = True

    def adapt(self, failure: Failure) -> bool:
        said = failure.detail.lower()
        if "encrypted content is not supported" in said or ("include" in said and "encrypted_content" in said):
            self._encrypts = False
            return True
        return False

    def body(self, order: Ask) -> bytes:
        body = super().body(order)
        if order.history is None or self.target.top_tokens or not self._encrypts or "include" in self.extra:
            return body
        # Nothing is stored at the server, so reasoning can go back in no other way.
        return body[:-1] + b',"include":["reasoning.encrypted_content"]}'

    def restore(self, message: Message, sent: AsSent) -> None:
        super().restore(message, sent)
        if not sent.items:
            return
        calls = iter(_function_calls(message))
        output = []
        for item in sent.items:
            if item.get("type") == "function_call":
                output += [item | call for call in islice(calls, 1)]
            elif item.get("type") not in ("message", "reasoning") or _has_substance(item):
                output.append(item)
        while output and output[-1].get("type") == "reasoning":
            output.pop()
        # By their ids the server would miss the items that are left out.
        if len(output) < len(sent.items):
            output = [_without(item, "id") if item.get("type") != "reasoning" else item for item in output]
        message["items"] = output or [{"type": "message", "role": "assistant", "content": NO_REPLY}]

    def objection(self, order: Ask) -> Failure | None:
        if self.target.sampling.sampling_seed is not None:
            return self.cannot(
                "This model is asked by the Responses API, which has no seed. Leave out --sampling-seed."
            )
        return super().objection(order)

    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        sampling = self.target.sampling
        return {
            "model": self.target.model,
            # Otherwise OpenAI keeps the question and its answer for a month.
            "store": False,
            "stream": stream,
            "temperature": temperature,
            "top_p": sampling.top_p,
            "max_output_tokens": sampling.max_tokens,
            "reasoning": {"effort": sampling.reasoning_effort} if sampling.reasoning_effort else None,
        }

    def probing_fields(self, order: Ask) -> dict[str, Any]:
        asked = {"include": ["message.output_text.logprobs"], "top_logprobs": order.top_tokens}
        return asked if order.top_tokens else {}

    def question(self, prompt: str) -> bytes:
        asked = self.with_choice_held(json.loads(prompt))
        request = {
            "input": [item for message in asked["messages"] for item in _input_items(message)],
            # Left out, `strict` means true here and false in Chat Completions.
            "tools": [{"type": "function", "strict": False} | tool["function"] for tool in asked.get("tools", ())],
            "tool_choice": _tool_choice(asked.get("tool_choice")),
        }
        return json.dumps({name: value for name, value in request.items() if value or name == "input"}).encode()

    def read(self, data: bytes, reply: ReplyBuilder, now: float) -> None:
        # Gateways add it. Only the last event says that the response is whole.
        if data.strip() == b"[DONE]":
            return
        event = parse(data)
        match event:
            case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": str(text)}:
                (reply.add_reasoning if reply.in_commentary else reply.add_text)(text, now)
            case {
                "type": "response.reasoning_text.delta" | "response.reasoning_summary_text.delta",
                "delta": str(text),
            }:
                reply.add_reasoning(text, now)
            case {"type": "response.function_call_arguments.delta", "delta": str(arguments)}:
                reply.add_call(count(event.get("output_index")), None, "", arguments, now)
            case {"type": "response.output_item.added", "item": dict(item)}:
                reply.in_commentary = item.get("phase") == "commentary"
                reply.has_commentary |= reply.in_commentary
                if item.get("type") == "function_call":
                    read_call(count(event.get("output_index")), label(item.get("call_id")), item, reply, now)
            case {"type": "response.output_item.done", "item": dict(item)}:
                reply.keep_item(item, len(data))
            case {"type": "response.completed" | "response.incomplete" | "response.failed", "response": dict(whole)}:
                self._read_whole({"status": event["type"].removeprefix("response.")} | whole, reply, now)
            case {"object": "response"} | {"output": list()}:
                self._read_whole(event, reply, now)
            case _ if field(event, "error") or field(event, "type") == "error" or field(event, "object") == "error":
                reply.error = event
            case {"type": str(kind)} if kind.startswith("response.") or reply.begun:
                pass
            case _:
                raise ValueError("not an event of the Responses API")
        reply.begun = reply.identified = True
        reply.chunk_count += 1

    def _read_whole(self, response: dict[str, Any], reply: ReplyBuilder, now: float) -> None:
        reply.closed = True
        reply.served_model = label(response.get("model"))
        reply.usage = _usage(response.get("usage"))
        if response.get("error"):
            reply.error = {"error": response["error"]}
            return
        # The finished items are the authority: only they are sure to say which message is commentary.
        if output := items(response.get("output")) or reply.items:
            _read_output(output, reply, reply.progress_at if reply.has_tokens else now)
        reason = label(field(response, "incomplete_details", "reason")) or label(response.get("status")) or "unknown"
        cap = count(self.extra.get("max_output_tokens")) or self.target.sampling.max_tokens
        # llama.cpp has no `incomplete_details`, and calls a reply that it cut completed.
        reached_cap = cap and (reply.usage.completion_tokens or 0) >= cap
        if reason == "completed" and "incomplete_details" not in response and reached_cap:
            reason = "max_output_tokens"
        reply.finish(reason, _ENDINGS.get(reason, "failed"))


def _has_substance(item: dict[str, Any]) -> bool:
    return bool(item.get("encrypted_content") or _text(item.get("content")).strip())


def _without(item: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in item.items() if value is not None and name not in names}


def _function_calls(message: dict[str, Any]) -> list[dict[str, Any]]:
    calls = message.get("tool_calls", ())
    return [{"type": "function_call", "call_id": call["id"]} | call["function"] for call in calls]


def _input_items(message: dict[str, Any]) -> list[dict[str, Any]]:
    if "items" in message:
        return list(message["items"])
    role, content = message["role"], message.get("content") or ""
    if not isinstance(content, str):
        parts = [_input_part(part) | mark_on(part, OPENAI_MARK) for part in content]
        only_text = all(part["type"] == "input_text" for part in parts)
        if role == "assistant" and not only_text:
            raise UnsendableError("an image or a file from the assistant")
        content = "\n".join(part["text"] for part in parts) if role == "assistant" else parts
    if role == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}]
    calls = _function_calls(message)
    return calls if calls and not content else [{"type": "message", "role": role, "content": content}, *calls]


def _input_part(part: dict[str, Any]) -> dict[str, Any]:
    match part:
        case {"type": "text", "text": text}:
            return {"type": "input_text", "text": text}
        case {"type": "image_url", "image_url": {"url": str(url)} as image}:
            return {"type": "input_image", "image_url": url, "detail": image.get("detail", "auto")}
        case {"type": "file", "file": dict(file)}:
            return file | {"type": "input_file"}
    raise UnsendableError("audio, or an image without a URL")


def _tool_choice(choice: Any) -> Any:
    if choice is None or isinstance(choice, str):
        return choice
    if name := field(choice, "function", "name"):
        return {"type": "function", "name": name}
    raise UnsendableError("this tool_choice")


def _read_output(output: list[Any], reply: ReplyBuilder, now: float) -> None:
    thoughts, texts, calls = [], [], []
    for item in output:
        match field(item, "type"):
            case "reasoning":
                thoughts.append(_text(item.get("content"), "\n\n") or _text(item.get("summary"), "\n\n"))
            case "message" if item.get("phase") == "commentary":
                reply.has_commentary = True
                thoughts.append(_text(item.get("content")))
            case "message":
                texts.append(_text(item.get("content")))
                for part in items(item.get("content")):
                    reply.add_positions(read_positions(field(part, "logprobs")))
            case "function_call":
                calls.append(item)
    reply.forget(reasoning=any(thoughts))
    reply.add_reasoning("\n\n".join(filter(None, thoughts)), now)
    reply.add_text("\n\n".join(filter(None, texts)), now)
    for index, call in enumerate(calls):
        read_call(index, label(call.get("call_id")), call, reply, now)
    if reply.sent is not None:
        # Some servers give encrypted reasoning only where its item ends.
        ended = {label(item.get("id")): item for item in reply.items if item.get("encrypted_content")}
        for item in filter(lambda item: isinstance(item, dict), output):
            held = ("call_id", "name", "arguments") if item.get("type") == "function_call" else ()
            known = ended.get(label(item.get("id")), {}) if item.get("type") == "reasoning" else {}
            reply.sent.items.append(_without(known) | _without(item, *held))


def _text(parts: Any, separator: str = "") -> str:
    if isinstance(parts, str):
        return parts
    texts = (field(part, "text") or field(part, "refusal") for part in items(parts))
    return separator.join(text for text in texts if isinstance(text, str))


def _usage(figures: Any) -> ServerFigures:
    return ServerFigures(
        prompt_tokens=count(field(figures, "input_tokens")),
        cached_prompt_tokens=count(field(figures, "input_tokens_details", "cached_tokens")),
        cache_write_tokens=count(field(figures, "input_tokens_details", "cache_write_tokens")),
        completion_tokens=count(field(figures, "output_tokens")),
        reasoning_tokens=count(field(figures, "output_tokens_details", "reasoning_tokens")),
        cost_usd=measure(field(figures, "cost")),
    )


# It names an API and no company, so it has the address and the key of the user's own server.
PROVIDER = Provider(
    "responses", Responses, COMPATIBLE.base_url, COMPATIBLE.url_variable, COMPATIBLE.key_variable, hosted=False
)
