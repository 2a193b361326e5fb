"""The raw Completions API, which applies no chat template. It is asked how likely a question's options are."""

import json
from math import fsum
from typing import Any

from msgspec import structs

from actors.providers.chat_completions import ChatCompletions
from actors.wire.positions import read_positions
from actors.wire.reply import ReplyBuilder
from actors.wire.values import count, field, items, parse
from protocol.answers import Failure, Response
from protocol.likelihoods import RawPrompt, likeliest, read_raw
from protocol.messages import Ask
from protocol.plan import Target

NO_PROBABILITIES = Failure("rejected", "the server gives no log probabilities on /completions")
NO_ECHO = Failure("rejected", "the server gives no probabilities of a prompt (`echo` on /completions)")
NOT_LISTED = Failure("rejected", "no option is among the likeliest tokens that the server lists")
TEMPLATED = Failure("rejected", "Ollama applies the chat template on /completions too")


class Completions(ChatCompletions):
    """Its errors and its usage are those of Chat Completions."""

    path = "/completions"

    def objection(self, order: Ask) -> Failure | None:
        return None

    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        return {"model": self.target.model, "temperature": 0}

    def read(self, data: bytes, reply: ReplyBuilder, now: float) -> None:
        super().read(data, reply, now)
        if choices := items(field(parse(data), "choices")):
            reply.keep_item(choices, len(data))
            reply.begun = reply.whole = True
        # The limit on tokens is ours, and cuts nothing. No token is timed either.
        if reply.ending == "truncated":
            reply.finish_reason, reply.ending = None, "complete"
        reply.usage.tokens_per_second = reply.usage.generation_latency_ms = None

    def completed(self, response: Response, reply: ReplyBuilder, order: Ask) -> Response | Failure:
        if reply.system_fingerprint == "fp_ollama":
            return TEMPLATED
        found = self._likelihoods([choice for choices in reply.items for choice in choices], read_raw(order.prompt))
        if isinstance(found, Failure):
            return found
        if (letter := likeliest(found)) is None:
            return NOT_LISTED
        return structs.replace(
            response, content=letter, likelihoods=tuple(found), tokens_per_second=None, throughput_source=None
        )

    def _likelihoods(self, choices: list[Any], prompt: RawPrompt) -> list[float | None] | Failure:
        raise NotImplementedError


class NextToken(Completions):
    """Looks for the options among so many of the likeliest next tokens."""

    def __init__(self, target: Target, top: int) -> None:
        super().__init__(target)
        self._top = top

    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        return super().fields(stream, temperature, seed) | {"max_tokens": 1, "logprobs": self._top}

    def question(self, prompt: str) -> bytes:
        return json.dumps({"prompt": read_raw(prompt).text}).encode()

    def _likelihoods(self, choices: list[Any], prompt: RawPrompt) -> list[float | None] | Failure:
        top = _first_top(field(choices[0], "logprobs")) if choices else {}
        # A list of one is only the token that was drawn.
        return [top.get(option.encode()) for option in prompt.options] if len(top) > 1 else NO_PROBABILITIES


class Echo(Completions):
    """Has the text scored alone and with each option. Its own count of tokens says where an option's begin."""

    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        return super().fields(stream, temperature, seed) | {"max_tokens": 0, "logprobs": 1, "echo": True}

    def question(self, prompt: str) -> bytes:
        return json.dumps({"prompt": _texts(read_raw(prompt))}).encode()

    def _likelihoods(self, choices: list[Any], prompt: RawPrompt) -> list[float | None] | Failure:
        choices = sorted(choices, key=lambda choice: count(field(choice, "index")) or 0)
        # Any other text was cut, or has more written after it. A detokenizer may move the blank space at its ends.
        if [str(field(choice, "text")).strip() for choice in choices] != [text.strip() for text in _texts(prompt)]:
            return NO_ECHO
        alone, *wholes = (items(field(choice, "logprobs", "token_logprobs")) for choice in choices)
        endings = [whole[len(alone) :] for whole in wholes]
        if not alone or not all(ending and all(map(_is_logprob, ending)) for ending in endings):
            return NO_ECHO
        return [fsum(ending) for ending in endings]


def _texts(prompt: RawPrompt) -> list[str]:
    return [prompt.text + option for option in ("", *prompt.options)]


def _is_logprob(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e30


def _first_top(logprobs: Any) -> dict[bytes, float]:
    """llama.cpp answers as it does in a chat. Others give a mapping for each token."""
    entries = field(logprobs, "content") or [
        {"top_logprobs": [{"token": token, "logprob": value} for token, value in top.items()]}
        for top in items(field(logprobs, "top_logprobs"))[:1]
        if isinstance(top, dict)
    ]
    return next((position.top for position in read_positions(entries)), {})
