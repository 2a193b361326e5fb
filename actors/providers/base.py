"""What describes a provider, and what its API must be able to do."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

from actors.providers.cache_marks import marker_of
from actors.providers.history import Message, restore_text
from actors.wire.as_sent import AsSent
from actors.wire.fusing import TokenShape
from actors.wire.reply import ReplyBuilder
from protocol.answers import Failure, Response
from protocol.messages import Ask
from protocol.plan import Target


class UnsendableError(Exception):
    """The question holds something that this API cannot carry. The message names its kind and quotes nothing."""


class Api:
    """What differs between APIs. Framing, timing, limits and the meaning of errors are shared."""

    # Appended to the base URL.
    path: ClassVar[str]
    # A stream is one JSON document a line, instead of server-sent events.
    json_lines: ClassVar[bool] = False
    # Where there is one, tokens that arrive together are read as one.
    token_shape: ClassVar[TokenShape | None] = None
    # A server of this kind may have /tokenize.
    tokenizes: ClassVar[bool] = True
    # The query for the first page of the list of models.
    first_page: ClassVar[str] = ""
    # Its messages can carry the marks of a prompt cache.
    takes_marks: ClassVar[bool] = False

    def __init__(self, target: Target) -> None:
        self.target = target
        self.extra: dict[str, Any] = json.loads(target.sampling.extra_body or "{}")
        self._opening = cache(self._encode_fields)
        self._marker = marker_of(target, self.extra) if self.takes_marks else None
        self._marks_refused = False

    @property
    def may_continue(self) -> bool:
        """Whether it is worth trying to have a final assistant message continued."""
        return False

    def url(self) -> str:
        return self.target.base_url.rstrip("/") + self.path

    def models_url(self) -> str:
        return self.target.base_url.rstrip("/") + "/models"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def lookup_url(self) -> str | None:
        """What must be fetched, and given to `learn`, before the first question that needs it."""
        return None

    def needs_lookup(self, order: Ask) -> bool:
        return True

    def learn(self, document: Any) -> None:
        """Not called if the server would not give the document."""

    def objection(self, order: Ask) -> Failure | None:
        """Why this target cannot be asked as the user meant, if it cannot."""
        return None

    @staticmethod
    def cannot(advice: str, *, temperature: bool = False) -> Failure:
        return Failure("fatal", "settings cannot be honoured", advice=advice, refuses_temperature=temperature)

    def adapt(self, failure: Failure) -> bool:
        """Learn from a refusal. True if the request would now be another, and is worth sending again."""
        return False

    def drop_marks(self, failure: Failure) -> bool:
        """As `adapt`, for a gateway that knows nothing of cache marks."""
        if failure.kind not in ("rejected", "fatal") or not (self._marker and self._marker.is_refused(failure.detail)):
            return False
        self._marks_refused = True
        self._opening.cache_clear()
        return True

    def reconsider(self, failure: Failure, order: Ask) -> Failure:
        """What a failure means with this provider, where that is not what it means with all."""
        return failure

    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        """All of a request but the question. Members that are None are left out."""
        raise NotImplementedError

    def probing_fields(self, order: Ask) -> dict[str, Any]:
        """What `Ask.top_tokens` and `Ask.prefill` add to `fields` or change in them."""
        return {}

    def question(self, prompt: str) -> bytes:
        """The JSON object that holds the messages and tools. Raises UnsendableError."""
        return prompt.encode()

    def restore(self, message: Message, sent: AsSent) -> None:
        """Add to an earlier reply what this API needs back, in a form that `question` takes."""
        restore_text(message, sent)

    def read(self, data: bytes, reply: ReplyBuilder, now: float) -> None:
        """Add one event, or a whole body, to the reply. Raises ValueError if it is not of this API."""
        raise NotImplementedError

    def completed(self, response: Response, reply: ReplyBuilder, order: Ask) -> Response | Failure:
        """Add what only the reply and its question together can tell."""
        return response

    def body(self, order: Ask) -> bytes:
        if self.target.top_tokens:
            probing = self.probing_fields(order)
            opening = self._encode_fields(order.stream, order.repetition, order.omit_temperature, probing)
        else:
            opening = self._opening(order.stream, order.repetition, order.omit_temperature)
        marker = None if self._marks_refused or self.target.top_tokens else self._marker
        # Both are JSON objects already, so their members are spliced.
        return b"%b,%b" % (opening, self.question(marker.marked(order) if marker else order.prompt).lstrip()[1:])

    def _encode_fields(
        self, stream: bool, repetition: int, omit_temperature: bool, more: dict[str, Any] | None = None
    ) -> bytes:
        sampling = self.target.sampling
        seed = None if sampling.sampling_seed is None else sampling.sampling_seed + repetition
        fields = self.fields(stream, None if omit_temperature else sampling.temperature, seed)
        if self._marker and not self._marks_refused:
            fields |= self._marker.fields
        return json.dumps(_merged(_merged(fields, more) if more else fields, self.extra))[:-1].encode()


def has_member(prompt: str, name: str) -> bool:
    """Whether an object in the prompt has this key, without parsing it: within a string the quotes are escaped."""
    return f'"{name}":' in prompt


def content_parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    """A message's content may be missing, a text or a list of parts."""
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def is_text(message: dict[str, Any]) -> bool:
    return all(part.get("type") == "text" for part in content_parts(message))


def text_of(message: dict[str, Any]) -> str:
    return "\n".join(part["text"] for part in content_parts(message))


def inline_data(url: str) -> tuple[str, str] | None:
    """The media type and the base64 text of a data URL."""
    found = re.match(r"data:([^;,]+)(?:;[^;,]+)*;base64,", url)
    return (found[1], url[found.end() :]) if found else None


def call_arguments(call: dict[str, Any]) -> dict[str, Any]:
    """Of a tool call in a question's history."""
    with suppress(ValueError):
        if isinstance(arguments := json.loads(call["function"]["arguments"] or "{}"), dict):
            return arguments
    raise UnsendableError("tool arguments that are not a JSON object")


def _merged(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    """Theirs wins member by member, so that adding to one of our objects does not undo the rest of it."""
    merged = {name: value for name, value in (ours | theirs).items() if value is not None}
    for name, value in merged.items():
        if isinstance(value, dict) and isinstance(ours.get(name), dict):
            merged[name] = _merged(ours[name], theirs.get(name, {}))
    return merged


@dataclass(frozen=True)
class Provider:
    name: str
    api: type[Api]
    # The default address, and the variable that replaces it.
    base_url: str
    url_variable: str
    key_variable: str
    hosted: bool = True
    # Each reply says what it cost.
    reports_cost: bool = False
    # Makes a base URL of an address as the provider's own tools take it.
    complete: Callable[[str], str] = str

    def is_own_host(self, base_url: str) -> bool:
        return self.hosted and base_url == self.base_url

    def address(self, override: str | None) -> str:
        """The base URL, given the value of `url_variable`. A login or query in that is kept."""
        return self.complete(override.strip()) if override else self.base_url


def with_version(url: str) -> str:
    address, mark, query = url.partition("?")
    return f"{address.rstrip('/').removesuffix('/v1')}/v1{mark}{query}"
