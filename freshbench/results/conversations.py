"""A conversation as it leaves the store and comes back: its transcript, and the sums over its turns."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from statistics import median
from typing import Any

from msgspec import json, structs

from protocol.answers import TOKEN_COUNTS, Response, Turn

# Has `role` and `content`, which is null where it is withheld. A reply also has its `turn`, the known fields of a
# response, and `as_sent`, which its provider needs back.
Message = dict[str, Any]
_SUMMED = (
    *TOKEN_COUNTS,
    "output_tokens",
    "prompt_latency_ms",
    "generation_latency_ms",
    "latency_ms",
    "stream_chunk_count",
)
_OVER_TURNS: dict[str, Callable[[list[Any]], Any]] = {
    **dict.fromkeys(_SUMMED, sum),
    **dict.fromkeys(("prompt_tokens_per_second", "tokens_per_second", "time_to_first_token_ms"), median),
    "max_inter_token_stall_ms": max,
}


def replies_of(history: Sequence[Turn], latest: Response | None) -> list[Response]:
    return [*(turn.response for turn in history), *([latest] if latest else ())]


def summed(replies: Sequence[Response]) -> Response:
    """The last reply, with the figures of them all."""
    figures = {
        name: combine(known)
        for name, combine in _OVER_TURNS.items()
        if (known := [value for reply in replies if (value := getattr(reply, name)) is not None])
    }
    costs = [reply.cost_usd for reply in replies if reply.cost_usd is not None]
    figures["cost_usd"] = round(sum(costs), 12) if len(costs) == len(replies) else None
    if any(reply.token_split_source == "estimated" for reply in replies):
        figures["token_split_source"] = "estimated"
    return structs.replace(replies[-1], **figures)


def transcript_of(
    history: Sequence[Turn], latest: Response | None, shown: Callable[[Response], Message], *, reveal: bool
) -> list[Message]:
    """All that followed the prompt. `shown` gives a reply's fields, and `reveal` is for what the model was told."""
    transcript: list[Message] = []
    for number, reply in enumerate(replies_of(history, latest), 1):
        fields = shown(reply)
        fields["as_sent"] = None if fields["text_withheld"] else reply.as_sent
        known = {name: value for name, value in fields.items() if value is not None or name == "content"}
        transcript.append({"role": "assistant", "turn": number, **known})
        calls = iter(fields["tool_calls"])
        for told in json.decode(history[number - 1].messages) if number <= len(history) else ():
            call = next(calls, None) if told["role"] == "tool" else None
            named = {"name": call["name"]} if call else {}
            transcript.append({"role": told["role"], **named, "content": told["content"] if reveal else None})
    return transcript


def told_hash(message: Message, prompt: str) -> str:
    """Stands for a tool's result or a follow-up. Guesses at it can be tested only by someone who has the prompt."""
    kept: str | None = message.get("hash")
    return kept or blake2b(json.encode([prompt, message["role"], message["content"]]), digest_size=16).hexdigest()


def add_hashes(transcript: list[Message], history: Sequence[Turn], prompt: str) -> None:
    """To the messages whose text is left out, so that `regrade` can tell whether a suite still says the same."""
    told = (message for turn in history for message in json.decode(turn.messages))
    for message, whole in zip((one for one in transcript if one["role"] != "assistant"), told, strict=True):
        if message["content"] is None:
            message["hash"] = told_hash(whole, prompt)


def turns_in(transcript: Sequence[Message]) -> Iterator[tuple[Message, list[Message]]]:
    """Each reply, and what the model was then told."""
    starts = [place for place, message in enumerate(transcript) if message["role"] == "assistant"]
    for start, end in zip(starts, [*starts[1:], len(transcript)], strict=False):
        yield transcript[start], list(transcript[start + 1 : end])
