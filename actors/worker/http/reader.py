"""Turns the body of a successful HTTP reply into a response or a failure. It does no I/O and is handed the time.

What the body is decides how it is read, not its content type or what was asked for. It is an answer only if the
server said that it had finished.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from actors.providers import Api
from actors.wire.failures import Diagnoser, broken_output, error_document
from actors.wire.fusing import fused
from actors.wire.reply import MAX_REPLY_SIZE, ReplyBuilder
from actors.wire.sse import UNFRAMED, Event, EventSplitter
from protocol.answers import Failure, Response, StreamFault
from protocol.messages import Ask

# A read of one or two events, as a paced stream gives, has nothing to fuse.
_FEW_BYTES = 512


class ReplyReader:
    """Times are in seconds since the request. `feed` and `close` raise TooLongError past the size limit."""

    def __init__(
        self, api: Api, diagnoser: Diagnoser, order: Ask, limit: int = MAX_REPLY_SIZE, *, visible: str = ""
    ) -> None:
        """`visible` is the prompt without the marks and reasoning of earlier replies, where it has any."""
        self.reply = ReplyBuilder(limit, goes_back=order.history is not None)
        self._visible = visible or order.prompt
        self._api = api
        self._diagnoser = diagnoser
        self._order = order
        self._splitter = EventSplitter(limit, json_lines=api.json_lines)
        self._streamed = False
        self._read_at = 0.0
        self._unreadable: bytes | None = None
        self._unframed = b""
        self._cut_short = False

    @property
    def settled(self) -> bool:
        """Nothing that may still come can change the outcome."""
        return self.reply.closed or self.reply.error is not None or self._unreadable is not None

    def feed(self, data: bytes, now: float) -> None:
        if self.settled:
            return
        self._read_at, shape = now, self._api.token_shape
        for piece, taken_in in fused(data, shape) if shape and len(data) > _FEW_BYTES else ((data, 0),):
            self._read(self._splitter.feed(piece), now)
            if self.settled:
                return
            self.reply.chunk_count += taken_in

    def close(self) -> None:
        unreadable = self._unreadable
        self._read(self._splitter.close(), self._read_at)
        # An unreadable last event was cut short, which is another matter than nonsense in mid-stream.
        self._cut_short = self._unreadable is not unreadable
        self._unreadable = unreadable
        if not self.reply.identified:
            self.reply.drop_loading_banner()

    def _read(self, events: list[Event], now: float) -> None:
        for count, (name, data) in enumerate(events, 1):
            if name == UNFRAMED:
                self._unframed = data
            elif self.settled:
                continue
            else:
                self._streamed = self._order.stream or not self._api.json_lines
            if name == b"error":
                self.reply.error = error_document(data) or ""
            else:
                try:
                    self._api.read(data, self.reply, now)
                except (ValueError, RecursionError):
                    if name in (b"", b"message") and data.strip():
                        self._read_lines(data, now)
            if self.settled:
                # Whether more came in the same read is chance, and must not decide the outcome.
                self._splitter.stop_after(count)

    def _read_lines(self, data: bytes, now: float) -> None:
        """Some servers leave out the blank line between events, which makes them one."""
        try:
            for line in filter(None, data.split(b"\n")):
                self._api.read(line, self.reply, now)
        except (ValueError, RecursionError):
            # Skipping it could drop a piece of the answer, unless that is complete.
            if self.reply.ending is None and not self.reply.closed:
                self._unreadable = data

    def refusal(
        self, status: int, headers: Mapping[str, str], body: bytes, now: float, unix_time: float
    ) -> Response | Failure:
        """Call instead of all the others where the status is not a success."""
        self._read_at = now
        # It may say what the try used.
        with suppress(ValueError, RecursionError):
            self._api.read(body, self.reply, now)
        return self._error(status, headers, error_document(body), unix_time)

    def _error(self, status: int, headers: Mapping[str, str], document: Any, unix_time: float) -> Response | Failure:
        if reason := broken_output(self._order, status, document):
            return self._malformed(reason)
        return self._diagnoser.refusal(self._order, status, headers, document, unix_time)

    def _malformed(self, reason: str) -> Response:
        self.reply.finish_reason, self.reply.ending = reason, "malformed"
        return self._response()

    def _response(self) -> Response:
        return self.reply.response(self._read_at, self._streamed, self._diagnoser.redactor.reply, self._visible)

    def outcome(
        self, headers: Mapping[str, str], unix_time: float, broken: Failure | None = None
    ) -> Response | Failure:
        """Call after `close`. `broken` is why the body did not come to its end, if it did not."""
        reply, diagnoser = self.reply, self._diagnoser
        interrupted: StreamFault | None = "interrupted" if self._order.stream else None
        if reply.ending == "malformed":
            return self._response()
        if reply.error is not None:
            return self._error(200, headers, reply.error, unix_time)
        if self._unreadable is not None:
            detail, advice = self._unreadable.decode(errors="replace"), diagnoser.advice.foreign()
            if reply.begun:
                return diagnoser.failure("transient", "unreadable event in the stream", detail, fault=interrupted)
            return diagnoser.failure("foreign", "unreadable event in the stream", detail, advice, interrupted)
        if reply.ending == "filtered":
            return diagnoser.failure("rejected", "content filter", f"finish reason: {reply.finish_reason}")
        if reply.ending == "failed":
            return diagnoser.failure("transient", "generation did not finish", f"finish reason: {reply.finish_reason}")
        if reply.stops_at_repeats and not (reply.ending or broken or self._cut_short) and reply.ends_in_repeats():
            return self._malformed("token repeat limit")
        finished = reply.ending or reply.closed or (reply.whole and not self._streamed)
        if finished and (reply.begun or (reply.ending and self._streamed) or reply.ending == "truncated"):
            return self._response()
        if broken:
            return broken
        if reply.closed:
            return diagnoser.failure("transient", "stream ended without a reply")
        if self._streamed or (not self._unframed and "event-stream" in headers.get("content-type", "")):
            return diagnoser.failure("transient", "stream ended early", fault=interrupted)
        cause = "an HTML page instead of a reply" if self._unframed.lstrip().startswith(b"<") else "not a model's reply"
        return diagnoser.foreign(cause, self._unframed.decode(errors="replace"))
