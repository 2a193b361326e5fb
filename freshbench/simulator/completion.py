"""A reply in Chat Completions form. The whole body and the stream always carry the same answer and counts."""

import re
import time
import uuid
from typing import Any

from freshbench.simulator.script import Reply, Request, message_text

Json = dict[str, Any]

_TOKEN = re.compile(r"\s*\S+|\s+")


def tokens(text: str) -> list[str]:
    """Words with the space before them, which join up to the text again."""
    return _TOKEN.findall(text)


class Completion:
    def __init__(self, request: Request, reply: Reply) -> None:
        self._request = request
        self._reply = reply
        self._envelope = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "created": int(time.time()),
            "model": request.model,
            "system_fingerprint": "simulated",
        }
        deltas = _deltas(reply, request.turn)
        # One for each generated token.
        self.deltas = deltas[: request.body.get("max_completion_tokens", request.body.get("max_tokens"))]
        if len(self.deltas) < len(deltas):
            self._finish_reason = "length"
        else:
            self._finish_reason = reply.finish_reason or ("tool_calls" if reply.tool_calls else "stop")

    @property
    def generation_s(self) -> float:
        return self._reply.gap_s * max(len(self.deltas) - 1, 0)

    def chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return {**self._envelope, "object": "chat.completion.chunk", "choices": [choice]}

    def closing_chunks(self) -> list[Json]:
        chunks = [self.chunk({}, self._finish_reason)]
        chunks[0]["choices"][0].update(self._logprobs())
        if (self._request.body.get("stream_options") or {}).get("include_usage"):
            chunks.append({**self.chunk({}), "choices": [], "usage": self._usage()})
        chunks[-1].update(self._timings())
        return chunks

    def whole(self) -> Json:
        choice = {"index": 0, "message": self._message(), "finish_reason": self._finish_reason} | self._logprobs()
        body = {**self._envelope, "object": "chat.completion", "choices": [choice], "usage": self._usage()}
        return body | self._timings()

    def _logprobs(self) -> Json:
        body = self._request.body
        if not (body.get("logprobs") and self._reply.distributions):
            return {}

        def entry(token: str, logprob: float) -> Json:
            return {"token": token, "bytes": list(token.encode()), "logprob": logprob}

        chosen = (delta["content"] for delta in self.deltas if "content" in delta)
        content = [
            entry(token, known[token])
            | {"top_logprobs": [entry(*one) for one in known.items()][: body["top_logprobs"]]}
            for token, known in zip(chosen, self._reply.distributions, strict=False)
        ]
        return {"logprobs": {"content": content}}

    def _message(self) -> Json:
        message: Json = {"role": "assistant", "content": "".join(delta.get("content", "") for delta in self.deltas)}
        if reasoning := "".join(delta.get("reasoning_content", "") for delta in self.deltas):
            message["reasoning_content"] = reasoning
        calls: list[Json] = []
        for part in (part for delta in self.deltas for part in delta.get("tool_calls", ())):
            if "id" in part:
                calls.append({"id": part["id"], "type": "function", "function": dict(part["function"])})
            else:
                calls[-1]["function"]["arguments"] += part["function"]["arguments"]
        if calls:
            message.update(tool_calls=calls, content=message["content"] or None)
        return message

    def _prompt_tokens(self) -> int:
        words = sum(len(tokens(message_text(message))) for message in self._request.body["messages"])
        return words + self._reply.template_tokens

    def _usage(self) -> Json:
        prompt, generated = self._prompt_tokens(), len(self.deltas)
        usage: Json = {"prompt_tokens": prompt, "completion_tokens": generated, "total_tokens": prompt + generated}
        if self._reply.count_reasoning:
            reasoning = sum("reasoning_content" in delta for delta in self.deltas)
            usage["completion_tokens_details"] = {"reasoning_tokens": reasoning}
        return usage

    def _timings(self) -> Json:
        if not self._reply.timings:
            return {}
        timings: Json = {"cache_n": 0}
        for phase, count, scripted_s in (
            ("prompt", self._prompt_tokens(), self._reply.first_token_s),
            ("predicted", len(self.deltas), self.generation_s),
        ):
            seconds = scripted_s or 0.001  # An instant reply still needs a finite rate.
            timings |= {f"{phase}_n": count, f"{phase}_ms": seconds * 1000, f"{phase}_per_second": count / seconds}
        return {"timings": timings}


def _deltas(reply: Reply, turn: int) -> list[Json]:
    deltas: list[Json] = [{"reasoning_content": token} for token in tokens(reply.reasoning or "")]
    deltas += [{"content": token} for token in tokens(reply.content)]
    for index, call in enumerate(reply.tool_calls):
        opening = {"id": f"call_{turn}_{index}", "type": "function", "function": {"name": call.name, "arguments": ""}}
        parts: list[Json] = [opening, *({"function": {"arguments": token}} for token in tokens(call.arguments))]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    return deltas
