"""A reply as it builds up, in terms that every provider shares. It is handed the time, in seconds since the request."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct, structs

from actors.wire.as_sent import AsSent, packed
from actors.wire.sse import TooLongError
from actors.wire.values import well_formed
from protocol.answers import Response, ToolCall, is_true_rate
from protocol.probabilities import Position, pack
from protocol.tokens import CHARACTERS_PER_TOKEN
from suites.replies.separation import separate

# Of text in one reply, and of bytes in one event or unstreamed body. Only an endless reply comes near it.
MAX_REPLY_SIZE = 64 * 2**20
# What a tool call counts towards the limit even if it is empty.
_CALL_SIZE = 256
# Likewise, each token that has a probability.
_TOKEN_SIZE = 16
# Ollama gives up on a reply after this many equal tokens.
_REPEATS = 30
_LONGEST_TOKEN = 64

ReplyEnding = Literal["complete", "truncated", "filtered", "malformed", "failed"]


class ServerFigures(Struct, gc=False):
    """The server's own figures, under the names that they have in a Response."""

    prompt_tokens: int | None = None
    cached_prompt_tokens: int | None = None
    cache_write_tokens: int | None = None
    # Reasoning included.
    completion_tokens: int | None = None
    reasoning_tokens: int | None = None
    prompt_latency_ms: float | None = None
    prompt_tokens_per_second: float | None = None
    generation_latency_ms: float | None = None
    tokens_per_second: float | None = None
    cost_usd: float | None = None


class _Call(Struct):
    id: str | None
    name: list[str] = []
    arguments: list[str] = []
    extra: Any = None


class ReplyBuilder:
    def __init__(self, limit: int = MAX_REPLY_SIZE, *, goes_back: bool = False) -> None:
        # Only in a conversation, where the API fills it as it reads.
        self.sent = AsSent() if goes_back else None
        self.usage = ServerFigures()
        self.positions: list[Position] = []
        # By the API's own names, for one that spreads over several events the counts that make up one figure.
        self.counts: dict[str, int] = {}
        self.served_model: str | None = None
        self.system_fingerprint: str | None = None
        self.finish_reason: str | None = None
        self.ending: ReplyEnding | None = None
        # The model's message has begun, though it may stay empty.
        self.begun = False
        # The message came in one piece.
        self.whole = False
        # The API's end marker came.
        self.closed = False
        # A chunk has named its completion or its model.
        self.identified = False
        # The document in which the server reported an error.
        self.error: Any = None
        # The server is one that ends a looping reply without a word.
        self.stops_at_repeats = False
        # For an API whose reply is a list of items: those that are finished, and whether the current one, or any,
        # is an aside to the user and not the answer.
        self.items: list[Any] = []
        self.in_commentary = self.has_commentary = False
        self.chunk_count = 0
        # When the latest token came.
        self.progress_at = 0.0
        self._room = limit
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[_Call] = []
        self._calls_by_index: dict[int, _Call] = {}
        self._calls_by_id: dict[tuple[int | None, str], _Call] = {}
        self._first_token_at: float | None = None
        self._longest_stall: float | None = None

    @property
    def has_tokens(self) -> bool:
        return self._first_token_at is not None

    @property
    def call_count(self) -> int:
        return len(self._calls)

    def has_call(self, index: int | None) -> bool:
        return index in self._calls_by_index

    def add_text(self, text: str, now: float) -> None:
        self._text.append(text)
        self._note_token(len(text), now)

    def add_reasoning(self, text: str, now: float) -> None:
        self._reasoning.append(text)
        self._note_token(len(text), now)

    def add_call(self, index: int | None, call_id: str | None, name: str, arguments: str, now: float) -> None:
        """Add a tool call or a fragment of one. Servers omit or repeat indexes, ids and names."""
        call = self._continued_call(index, call_id, name, arguments)
        if call is None:
            if not (call_id or name or arguments):
                return
            call = _Call(call_id)
            self._calls.append(call)
            self._room -= _CALL_SIZE
        if index is not None:
            self._calls_by_index[index] = call
        if call_id:
            self._calls_by_id[index, call_id] = call
        if name and call.name != [name]:
            call.name.append(name)
        if arguments:
            # Gateways pass on the empty object that Anthropic opens a call with.
            if call.arguments == ["{}"] and arguments.startswith("{"):
                call.arguments.clear()
            call.arguments.append(arguments)
        self._note_token(len(name) + len(arguments), now)

    def _continued_call(self, index: int | None, call_id: str | None, name: str, arguments: str) -> _Call | None:
        call = self._calls_by_id.get((index, call_id)) if call_id else None
        if call is None:
            call = self._calls_by_index.get(index) if index is not None else self._calls[-1] if self._calls else None
            if call and name and call.name and call_id and call.id:
                return None
        if call is None or not (name and call.name):
            return call
        # A name comes again: either it is repeated on every fragment, or this is the next call.
        if not call.arguments:
            return call if index is not None or call.name == [name] else None
        looks_whole = call.arguments[-1].rstrip().endswith("}") and arguments.lstrip()[:1] in ("{", "")
        if call.name != [name] or (looks_whole and (arguments or not call_id)):
            return None
        return call

    def add_call_extra(self, index: int | None, extra: Any) -> None:
        """For the call of the latest fragment."""
        if self._calls:
            (self._calls[-1] if index is None else self._calls_by_index.get(index, self._calls[-1])).extra = extra

    def add_positions(self, positions: list[Position]) -> None:
        self.positions += positions
        self.spend(sum(_TOKEN_SIZE + len(token) for each in positions for token in (each.token, *each.top)))

    def _probabilities(self, mask: Callable[[str], str]) -> bytes | None:
        """A key that is spelt over several tokens cannot be masked in them."""
        spelt = b"".join(position.token for position in self.positions).decode(errors="replace")
        return pack(self.positions) if mask(spelt) == spelt else None

    def keep_item(self, item: Any, size: int) -> None:
        self.items.append(item)
        self.spend(size)

    def forget(self, *, reasoning: bool) -> None:
        """Drop what the fragments said, and keep their times, since the whole is about to be given."""
        self._text, self._calls, self._calls_by_index, self._calls_by_id = [], [], {}, {}
        if reasoning:
            self._reasoning = []

    def ends_in_repeats(self) -> bool:
        """Whether the last tokens are equal but for blank space, which is how Ollama compares them."""
        tail = _tail(self._text, 2 * _REPEATS * _LONGEST_TOKEN) or _tail(self._reasoning, 2 * _REPEATS * _LONGEST_TOKEN)
        if len(tail) - len(tail.rstrip()) >= _REPEATS:
            return True
        bare = "".join(tail.split())
        return bool(bare) and any(bare.endswith(bare[-size:] * _REPEATS) for size in range(1, _LONGEST_TOKEN + 1))

    def finish(self, reason: str, ending: ReplyEnding) -> None:
        # A later "stop" does not undo a cut or a failure.
        if self.ending in (None, "complete"):
            self.finish_reason, self.ending = reason, ending

    def drop_loading_banner(self) -> None:
        """Forget what came so far if it is the text that a proxy shows, as reasoning, while it loads the model."""
        if not self._text and not self._calls and "loading model" in "".join(self._reasoning).lower():
            self._reasoning.clear()
            self._first_token_at = self._longest_stall = None
            self.chunk_count = 0
            self.begun = False

    def spend(self, size: int) -> None:
        """Count what is kept towards the limit on a reply's size."""
        self._room -= size
        if self._room < 0:
            raise TooLongError

    def _note_token(self, size: int, now: float) -> None:
        self.spend(size)
        if not size:
            return
        if self._first_token_at is None:
            self._first_token_at = now
        elif self._longest_stall is None or now - self.progress_at > self._longest_stall:
            self._longest_stall = now - self.progress_at
        self.progress_at = now

    def tail(self, size: int) -> tuple[str, bool]:
        """The last characters so far, and whether they are reasoning."""
        arguments = self._calls[-1].arguments if self._calls else []
        visible = _tail(arguments, size) or _tail(self._text, size)
        return (visible, False) if visible.strip() else (_tail(self._reasoning, size), True)

    def response(self, latency_s: float, streamed: bool, mask: Callable[[str], str], prompt: str) -> Response:
        inline, content, calls_as_text, opened_by_template = separate(mask(well_formed("".join(self._text))), prompt)
        apart = mask(well_formed("".join(self._reasoning)))
        reasoning = "\n".join(filter(str.strip, (apart, inline)))
        calls = (*(_finished(call, mask) for call in self._calls), *calls_as_text) if self._calls else calls_as_text
        usage = self.usage
        total = usage.completion_tokens
        visible_size = len(content) + (sum(len(call.name) + len(call.arguments) for call in calls) if calls else 0)
        reasoning_tokens, split_source = _reasoning_share(usage, len(reasoning), visible_size)
        rate, rate_source = _throughput(usage, latency_s)
        figures: dict[str, Any] = structs.asdict(usage)
        figures.update(reasoning_tokens=reasoning_tokens, tokens_per_second=rate)
        response = Response(
            **figures,
            content=content,
            reasoning_content=reasoning or None,
            tool_calls=calls,
            finish_reason=self.finish_reason and mask(self.finish_reason),
            truncated=self.ending == "truncated",
            opened_by_template=opened_by_template,
            malformed=self.ending == "malformed",
            output_tokens=None if total is None else total - reasoning_tokens,
            token_split_source=split_source,
            throughput_source=rate_source,
            time_to_first_token_ms=_milliseconds(self._first_token_at) if streamed else None,
            max_inter_token_stall_ms=_milliseconds(self._longest_stall) if streamed else None,
            latency_ms=_milliseconds(latency_s),
            streamed=streamed,
            stream_chunk_count=self.chunk_count if streamed else None,
            system_fingerprint=self.system_fingerprint and mask(self.system_fingerprint),
            served_model=self.served_model and mask(self.served_model),
            probabilities=self._probabilities(mask) if self.positions else None,
        )
        if self.sent is None:
            return response
        ids = {id(call): call_id for (_, call_id), call in reversed(self._calls_by_id.items())}
        sent = structs.replace(
            self.sent,
            ids=[ids.get(id(call)) for call in self._calls],
            call_extras=[call.extra for call in self._calls],
            text="".join(self._text),
            reasoning=apart,
        )
        return structs.replace(response, as_sent=packed(sent, response, mask))


def _finished(call: _Call, mask: Callable[[str], str]) -> ToolCall:
    return ToolCall(mask(well_formed("".join(call.name))), mask(well_formed("".join(call.arguments))).strip() or "{}")


def _tail(parts: list[str], size: int) -> str:
    text = ""
    for part in reversed(parts):
        if len(text := part[-size:] + text) >= size:
            break
    return text[-size:]


def _reasoning_share(
    usage: ServerFigures, reasoning_size: int, visible_size: int
) -> tuple[int, Literal["server", "estimated"]]:
    total = usage.completion_tokens
    # A count of 0 beside reasoning text is a server's default, not a count.
    if usage.reasoning_tokens and (total is None or usage.reasoning_tokens <= total):
        return usage.reasoning_tokens, "server"
    if not reasoning_size:
        return 0, "server"
    if total is None:
        return max(1, reasoning_size // CHARACTERS_PER_TOKEN), "estimated"
    share = max(1, round(total * reasoning_size / (reasoning_size + visible_size)))
    return min(share, max(0, total - bool(visible_size))), "estimated"


def _throughput(usage: ServerFigures, latency_s: float) -> tuple[float | None, Literal["server", "end_to_end"] | None]:
    tokens = usage.completion_tokens
    if usage.tokens_per_second and is_true_rate(usage.tokens_per_second, tokens):
        return usage.tokens_per_second, "server"
    if tokens and latency_s > 0 and is_true_rate(tokens / latency_s, tokens):
        return tokens / latency_s, "end_to_end"
    return None, None


def _milliseconds(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds * 1_000_000) / 1000
