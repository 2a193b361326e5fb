"""The Chat Completions API, with the ways in which compatible servers depart from it."""

import json
import os
import re
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from actors.providers.base import Api, content_parts, has_member
from actors.providers.families import ignores_sampling, wants_signatures
from actors.providers.figures import read_timings, read_usage
from actors.providers.history import Message
from actors.wire.as_sent import AsSent, extend
from actors.wire.fusing import TokenShape
from actors.wire.positions import read_positions
from actors.wire.reply import ReplyBuilder, ReplyEnding
from actors.wire.values import count, field, items, label, parse
from protocol.answers import Failure
from protocol.messages import Ask
from protocol.plan import Target

OPENAI_URL = "https://api.openai.com/v1"
_LLAMA_CPP = {"llamacpp", "llama-swap"}
_NEWER_CAP = "max_completion_tokens"
# What Google accepts for a call that no Gemini made.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
# Marks the `extra_content` that this server sent, which goes back to it whatever the model is called.
_OWN_EXTRA = "own_extra_content"
_REFUSES_REASONING = re.compile(
    r"""['"`.]reasoning(_content|_details)?['"`].{0,20}(is unsupported|not (permitted|allowed|supported))"""
    r"""|(extra_forbidden|Extra inputs are not permitted).{0,120}\breasoning(_content|_details)?\b"""
    r"""|[Uu]nknown (field|parameter|name).{0,30}\breasoning_(content|details)\b"""
)

ENDINGS: dict[str, ReplyEnding] = {
    **dict.fromkeys(("stop", "tool_calls", "function_call", "eos", "eos_token"), "complete"),
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use"), "complete"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "truncated"),
    "repetition": "truncated",
    **dict.fromkeys(("content_filter", "safety", "recitation", "prohibited_content", "blocklist"), "filtered"),
    # Anthropic's classifier. A model that declines in its own words ends as usual.
    "refusal": "filtered",
    **dict.fromkeys(("function_call_filter", "malformed_function_call", "unexpected_tool_call"), "malformed"),
}


# Whatever is not the answer itself is typed Any, so that an odd value there cannot cost the answer.
class _Message(Struct, gc=False):
    content: str | list[Any] | None = None
    refusal: Any = None
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: Any = None
    tool_calls: list[dict[str, Any]] | None = None
    function_call: dict[str, Any] | None = None
    extra_content: Any = None


class _Choice(Struct, gc=False):
    delta: _Message | None = None
    message: _Message | None = None
    finish_reason: str | None = None
    native_finish_reason: Any = None
    logprobs: Any = None
    error: Any = None


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    id: Any = None
    object: Any = None
    model: Any = None
    system_fingerprint: Any = None
    usage: Any = None
    timings: Any = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


def _only_adds(data: bytes, text: str) -> bool:
    chunk = _decode(data)
    if chunk.usage or chunk.timings or chunk.error or not chunk.choices:
        return False
    choice = chunk.choices[0]
    deltas = _Message(content=text), _Message(reasoning_content=text), _Message(reasoning=text)
    return choice.delta in deltas and choice == _Choice(choice.delta)


class OpenAiStyle(Api):
    """What Chat Completions and Responses share: the same servers and gateways speak both."""

    takes_marks = True
    _named_choice_holds = True
    # As the list of models names them, which tells the server's make.
    _owners: frozenset[str | None] = frozenset()

    def lookup_url(self) -> str | None:
        return self.models_url()

    def needs_lookup(self, order: Ask) -> bool:
        if self.target.base_url.startswith(OPENAI_URL):
            return False
        if self.target.top_tokens:
            return True
        return has_member(order.prompt, "tool_choice") and isinstance(json.loads(order.prompt).get("tool_choice"), dict)

    def learn(self, document: Any) -> None:
        self._owners = frozenset(label(field(model, "owned_by")) for model in items(field(document, "data")))
        self._named_choice_holds = not self._owners & _LLAMA_CPP

    def with_choice_held(self, asked: dict[str, Any]) -> dict[str, Any]:
        """llama.cpp takes a named tool for "auto", so it is offered that tool alone, and required to call."""
        name = field(asked, "tool_choice", "function", "name")
        named = [tool for tool in asked.get("tools", ()) if tool["function"]["name"] == name]
        return asked if self._named_choice_holds or not named else asked | {"tools": named, "tool_choice": "required"}

    def objection(self, order: Ask) -> Failure | None:
        if not self._ignores_sampling:
            return None
        sampling, model = self.target.sampling, self.target.model
        ours = {"top_p": sampling.top_p, "temperature": None if order.omit_temperature else sampling.temperature}
        for name in ("top_k", "top_p", "temperature"):
            value = (ours | self.extra).get(name)
            # A temperature of 1 is the one that it always has.
            if value is not None and (name, value) != ("temperature", 1):
                flag = f"`{name}` in --extra-body" if name in self.extra else f"--{name.replace('_', '-')}"
                return self.cannot(f"{model} would ignore {flag}. Leave it out.", temperature=name == "temperature")
        return None

    @cached_property
    def _ignores_sampling(self) -> bool:
        return ignores_sampling(self.target.model)


class ChatCompletions(OpenAiStyle):
    path = "/chat/completions"
    # `content`, `reasoning_content` or `reasoning`. A pattern that opens with fixed text is found sooner.
    token_shape = TokenShape(re.compile(rb'":(?<=content":|asoning":) ?"((?:[^"\\]++|\\.)++)"'), _only_adds)

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        # OpenAI's reasoning models refuse the older name. Ollama ignores the newer one, and then has no limit.
        self._cap = _NEWER_CAP if target.base_url.startswith(OPENAI_URL) else "max_tokens"
        self._signs_calls = target.provider == "gemini" or wants_signatures(target.model)
        self._takes_reasoning = True

    def adapt(self, failure: Failure) -> bool:
        said = failure.detail
        if failure.kind == "rejected" and "thought_signature" in said:
            self._signs_calls = True
            return True
        if failure.kind == "fatal" and "max_tokens" in said and (_NEWER_CAP in said or "Unsupported parameter" in said):
            self._cap = _NEWER_CAP
            self._opening.cache_clear()
            return True
        # Some servers refuse in a request the very field that they reply with.
        if failure.kind in ("rejected", "fatal") and "messages" in said and _REFUSES_REASONING.search(said):
            self._takes_reasoning = False
            return True
        return False

    def restore(self, message: Message, sent: AsSent) -> None:
        super().restore(message, sent)
        if sent.extra_content:
            message["extra_content"] = sent.extra_content
        calls = zip(message.get("tool_calls", ()), sent.call_extras, strict=False) if sent.call_extras else ()
        for call, extra in calls:
            if extra:
                call[_OWN_EXTRA] = extra
        if not self._takes_reasoning:
            return
        if sent.details:
            message["reasoning_details"] = sent.details
        if sent.reasoning and sent.reasoning_field in ("reasoning", "reasoning_content"):
            message[sent.reasoning_field] = sent.reasoning
        elif sent.reasoning and sent.reasoning_field == "content":
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": sent.reasoning}]}
            message["content"] = [thought, *(part for part in content_parts(message) if part["text"])]

    def question(self, prompt: str) -> bytes:
        signing = has_member(prompt, "tool_calls" if self._signs_calls else "extra_content")
        signing = signing or has_member(prompt, _OWN_EXTRA)
        if self._named_choice_holds and not signing:
            return prompt.encode()
        asked = self.with_choice_held(json.loads(prompt))
        for message in asked["messages"]:
            for place, call in enumerate(message.get("tool_calls", ())):
                if _OWN_EXTRA in call:
                    call["extra_content"] = call.pop(_OWN_EXTRA)
                elif not self._signs_calls:
                    call.pop("extra_content", None)
                # Of parallel calls, only the first has a signature.
                elif place == 0:
                    call.setdefault("extra_content", _NO_SIGNATURE)
        return json.dumps(asked).encode()

    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        sampling = self.target.sampling
        return {
            "model": self.target.model,
            "temperature": temperature,
            self._cap: sampling.max_tokens,
            "top_p": sampling.top_p,
            "seed": seed,
            "reasoning_effort": sampling.reasoning_effort,
            **({"stream": True, "stream_options": {"include_usage": True}} if stream else {}),
        }

    @property
    def may_continue(self) -> bool:
        return not self.target.base_url.startswith(OPENAI_URL)

    def probing_fields(self, order: Ask) -> dict[str, Any]:
        fields: dict[str, Any] = {"logprobs": True, "top_logprobs": order.top_tokens} if order.top_tokens else {}
        prefill = order.prefill if order.prefill and order.prefill.content else None
        if prefill:
            fields[self._cap] = prefill.max_tokens
        # What an earlier request left in a cache would decide how a prompt is batched, and so its last digits.
        # A prefill goes on from the cache of its own reply, as the tokens that it stands for would have.
        if self._owners & _LLAMA_CPP:
            fields["cache_prompt"] = bool(prefill)
        elif self._owners & {"vllm", "sglang"}:
            fields["cache_salt"] = os.urandom(16).hex()
            if prefill:
                fields |= {"continue_final_message": True, "add_generation_prompt": False}
        return fields

    def read(self, data: bytes, reply: ReplyBuilder, now: float) -> None:
        if data.strip() == b"[DONE]":
            reply.closed = True
            return
        try:
            chunk = _decode(data)
        except (ValueError, RecursionError):
            document = parse(data)
            if isinstance(document, list) and document and field(document[0], "error"):
                document = document[0]
            chunk = msgspec.convert(document, _Chunk)
        if chunk.timings:
            read_timings(chunk.timings, reply.usage)
        if chunk.usage:
            read_usage(chunk.usage, reply.usage)
        if chunk.error or chunk.object == "error":
            reply.error = {"error": chunk.error} if chunk.error else parse(data)
            return
        if not reply.identified and (chunk.id or chunk.model):
            reply.identified = True
            reply.drop_loading_banner()
        reply.chunk_count += 1
        if chunk.model != reply.served_model:
            reply.served_model = label(chunk.model) or reply.served_model
        if chunk.system_fingerprint != reply.system_fingerprint:
            reply.system_fingerprint = label(chunk.system_fingerprint) or reply.system_fingerprint
            reply.stops_at_repeats = reply.system_fingerprint == "fp_ollama"
        if chunk.choices:
            _read_choice(chunk.choices[0], reply, now)


def _read_choice(choice: _Choice, reply: ReplyBuilder, now: float) -> None:
    if choice.error:
        reply.error = {"error": choice.error}
    if choice.delta is not None and (reply.begun or choice.message is None or choice.delta != _Message()):
        _read_message(choice.delta, reply, now, whole=False)
        if choice.logprobs:
            reply.add_positions(read_positions(field(choice.logprobs, "content")))
    # Some streams end by repeating as one message what their deltas have said.
    elif choice.message is not None and (reply.whole or not reply.has_tokens):
        _read_message(choice.message, reply, now, whole=True)
        reply.whole = True
        if choice.logprobs:
            reply.positions = []
            reply.add_positions(read_positions(field(choice.logprobs, "content")))
    if choice.finish_reason and (reason := label(choice.finish_reason)):
        # OpenRouter's own few reasons hide these two.
        if (native := label(choice.native_finish_reason)) and _ending(native) in ("malformed", "filtered"):
            reason = native
        reply.finish(reason, _ending(reason))


def _ending(reason: str) -> ReplyEnding:
    """Gemini appends the cause after a colon. An unknown reason is never taken for success."""
    return ENDINGS.get(reason.partition(":")[0].lower(), "failed")


def _read_message(message: _Message, reply: ReplyBuilder, now: float, *, whole: bool) -> None:
    reply.begun = True
    # Servers that fill several of these put the same text in each.
    thought = message.reasoning_content or message.reasoning or message.reasoning_details
    if thought and (text := thought if isinstance(thought, str) else _text_of(thought)):
        reply.add_reasoning(text, now)
    if content := message.content:
        if isinstance(content, str):
            reply.add_text(content, now)
        else:
            _read_parts(content, reply, now)
    if message.refusal and isinstance(message.refusal, str):
        reply.add_text(message.refusal, now)
    if message.tool_calls:
        for position, call in enumerate(message.tool_calls):
            index = position if whole else count(call.get("index"))
            read_call(index, label(call.get("id")), call.get("function"), reply, now)
            if reply.sent is not None and (extra := call.get("extra_content")):
                reply.add_call_extra(index, extra)
    elif message.function_call:
        read_call(0, None, message.function_call, reply, now)
    if reply.sent is not None:
        _keep(message, reply.sent, reply, whole=whole)


def _keep(message: _Message, sent: AsSent, reply: ReplyBuilder, *, whole: bool) -> None:
    if message.reasoning_content or message.reasoning:
        sent.reasoning_field = "reasoning_content" if message.reasoning_content else "reasoning"
    elif isinstance(message.content, list) and any(items(field(part, "thinking")) for part in message.content):
        sent.reasoning_field = "content"
    sent.extra_content = message.extra_content or sent.extra_content
    for detail in items(message.reasoning_details) if message.reasoning_details else ():
        if isinstance(detail, dict):
            reply.spend(len(str(detail)))
            _add_detail(detail, sent.details, streamed=not whole)


def _add_detail(detail: dict[str, Any], details: list[Any], *, streamed: bool) -> None:
    """A stream has a text in pieces, and its signature in the last."""
    last = details[-1] if details and streamed else {}
    name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(detail.get("type")))
    goes_on = last.get("type") == detail.get("type") and detail.get("index") in (None, last.get("index"))
    if not (name and goes_on) or (last.get("signature") and detail.get(name)):
        details.append(detail)
        return
    last.update({key: value for key, value in detail.items() if value and key != name})
    extend(last, name, detail.get(name))


def _read_parts(parts: list[Any], reply: ReplyBuilder, now: float) -> None:
    for part in parts:
        kind = field(part, "type")
        if kind in ("thinking", "reasoning"):
            if text := _text_of(part.get(kind) or part):
                reply.add_reasoning(text, now)
        elif kind in (None, "text", "output_text", "refusal") and (text := _text_of(part)):
            reply.add_text(text, now)


def _text_of(value: Any) -> str:
    """The text of a string, a part or a list of parts."""
    parts = items(value) or [value]
    texts = (field(part, "text") or field(part, "summary") or field(part, "refusal") or part for part in parts)
    return "".join(text for text in texts if isinstance(text, str))


def read_call(index: int | None, call_id: str | None, function: Any, reply: ReplyBuilder, now: float) -> None:
    name, arguments = field(function, "name"), field(function, "arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    reply.add_call(index, call_id, name if isinstance(name, str) else "", arguments, now)
