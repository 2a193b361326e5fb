"""One open socket, and the reply that is arriving on it. llhttp, through httptools, does the parsing."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from actors.connection.errors import BrokenBodyError, ConnectionLostError, NotHttpError

# Of headers, trailers or anything else that comes between two bytes of a body.
_MAX_FRAMING_BYTES = 2**18
# Of a body that nobody is reading yet, and of one piece of an inflated body.
_MAX_HELD_BYTES = 2**20
_COMPRESSIONS = ("gzip", "x-gzip", "deflate")


class _Inflater:
    def __init__(self, first: bytes) -> None:
        # Some servers leave out the header of "deflate".
        headed = first[0] == 0x1F or first[0] & 0x0F == zlib.DEFLATED
        self._format = zlib.MAX_WBITS + 32 if headed else -zlib.MAX_WBITS
        self._stream = zlib.decompressobj(self._format)

    def pieces(self, data: bytes) -> Iterator[bytes]:
        while True:
            if self._stream.eof:
                self._stream = zlib.decompressobj(self._format)
            try:
                piece = self._stream.decompress(data, _MAX_HELD_BYTES)
            except zlib.error as error:
                raise BrokenBodyError(error) from None
            if piece:
                yield piece
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            if not data and len(piece) < _MAX_HELD_BYTES:
                return


class Incoming:
    """The reply to one request. Whoever asked reads it in one of three ways, and closes it."""

    # Until the headers have come.
    status_code = 0
    is_success = False
    # The whole body has come.
    complete = False
    _error: Exception | None = None
    _waiter: asyncio.Future[None] | None = None
    _sink: Callable[[bytes], None] | None = None
    _inflater: _Inflater | None = None
    _held_bytes = 0

    def __init__(self, link: "Link") -> None:
        # By names in lower case.
        self.headers: dict[str, str] = {}
        self._link: Link | None = link
        self._held: list[bytes] = []

    async def begin(self, silence_s: float | None = None) -> None:
        """Returns once the headers have come."""
        async with asyncio.timeout(silence_s):
            while not self.status_code:
                await self._change()

    async def follow(self, sink: Callable[[bytes], None]) -> None:
        """Calls `sink` with each piece of a successful reply at the moment that it arrives, and raises what it raises.

        For any other status it returns with the headers, and the body is still to be read.
        """
        self._sink = sink
        while self._error or not (self.complete if self.is_success else self.status_code):
            if self.status_code and not self.is_success:
                return
            await self._change()

    async def pieces(self, silence_s: float | None = None) -> AsyncIterator[bytes]:
        """The body as it was sent, no faster than it is taken."""
        while self._held or not self.complete:
            if self._held:
                piece, self._held, self._held_bytes = b"".join(self._held), [], 0
                if self._link:
                    self._link.throttle(False)
                yield piece
            else:
                async with asyncio.timeout(silence_s):
                    await self._change()

    async def read(self, limit: int) -> bytes:
        """The body, or its beginning if it is longer than `limit`. It is closed afterwards."""
        body = bytearray()
        try:
            async for sent in self.pieces():
                for piece in self._decoded(sent):
                    body += piece
                    if len(body) > limit:
                        return bytes(body[:limit])
        finally:
            self.close()
        return bytes(body)

    def close(self) -> None:
        """The connection is used again if the body came to its end."""
        if link := self._link:
            self._link = self._sink = self._error = None
            link.release()

    def arrive(self, data: bytes) -> None:
        """The link calls this after each read, with as much of the body as was in it."""
        if self._sink and self.is_success:
            try:
                if "content-encoding" not in self.headers:
                    self._sink(data)
                elif data:
                    for piece in self._decoded(data):
                        self._sink(piece)
            except Exception as error:
                self._error = error
            if not (self.complete or self._error):
                return
            self._sink = None
        elif data and not self._error:
            self._held.append(data)
            self._held_bytes += len(data)
            if self._held_bytes > _MAX_HELD_BYTES and self._link:
                self._link.throttle(True)
        self._wake()

    def fail(self, error: Exception) -> None:
        if not self.complete:
            self._error = self._error or error
            self._wake()

    def _decoded(self, data: bytes) -> Iterator[bytes]:
        if self.headers.get("content-encoding", "").lower() not in _COMPRESSIONS:
            return iter((data,))
        self._inflater = self._inflater or _Inflater(data)
        return self._inflater.pieces(data)

    def _change(self) -> asyncio.Future[None]:
        if self._error:
            raise self._error
        if not self._link:
            raise ConnectionLostError("the reply was closed")
        self._waiter = self._link.loop.create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class Link(asyncio.Protocol):
    """Carries one request at a time. The `on_` methods are the parser's."""

    transport: asyncio.Transport

    def __init__(self, keep: Callable[["Link"], None] | None = None) -> None:
        """`keep` is given the link whenever it is fit for another request."""
        self.loop = asyncio.get_running_loop()
        self._keep = keep
        self._incoming: Incoming | None = None
        self._reusable = self._paused = False
        self._framing_bytes = 0
        self._body: list[bytes] = []
        # A stream has a chunk for each token, and this way no Python runs for one.
        self.on_body = self._body.append
        self._parser = HttpResponseParser(self)
        # Real servers fold headers, end lines with a bare LF and pad chunk sizes.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )

    def send(self, request: bytes) -> Incoming:
        self._incoming, self._reusable, self._framing_bytes = Incoming(self), False, 0
        if self.transport.is_closing():
            self._incoming.fail(ConnectionLostError("the server hung up"))
        else:
            self.transport.write(request)
        return self._incoming

    def release(self) -> None:
        self._incoming = None
        transport = self.transport
        # A server may answer before it has taken the whole request.
        if self._reusable and self._keep and not transport.is_closing() and not transport.get_write_buffer_size():
            if self._paused:
                self.throttle(False)
            self._keep(self)
        else:
            transport.abort()

    def throttle(self, paused: bool) -> None:
        if paused != self._paused and not self.transport.is_closing():
            self._paused = paused
            (self.transport.pause_reading if paused else self.transport.resume_reading)()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        incoming, fault = self._incoming, ""
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade) as error:
            fault = f"{error}: {data[:100]!r}" if incoming and not incoming.status_code else str(error)
        if self._body:
            body, self._framing_bytes = b"".join(self._body), 0
            self._body.clear()
        else:
            body = b""
            self._framing_bytes += len(data)
            if self._framing_bytes > _MAX_FRAMING_BYTES:
                fault = "the headers are too long"
        if incoming:
            incoming.arrive(body)
            if fault:
                incoming.fail(BrokenBodyError(fault) if incoming.status_code else NotHttpError(fault))
        if fault:
            self.transport.abort()

    def connection_lost(self, error: Exception | None) -> None:
        # The parser and the link refer to each other.
        del self._parser
        if not (incoming := self._incoming) or incoming.complete:
            return
        headers = incoming.headers
        framed = "content-length" in headers or "chunked" in headers.get("transfer-encoding", "").lower()
        if incoming.status_code and not framed and not error:
            incoming.complete = True
            incoming.arrive(b"")
        else:
            incoming.fail(ConnectionLostError(error or "the server hung up"))

    def on_message_begin(self) -> None:
        if not self._incoming or self._incoming.complete:
            # It would be taken for the answer to the next question.
            raise NotHttpError("a reply that nobody asked for")

    def on_header(self, raw_name: bytes, raw_value: bytes) -> None:
        if (incoming := self._incoming) and not incoming.status_code:
            headers = incoming.headers
            name, value = raw_name.decode("latin-1").lower(), raw_value.strip().decode("utf-8", "replace")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value

    def on_headers_complete(self) -> None:
        assert self._incoming
        if 100 <= (status := self._parser.get_status_code()) < 200:
            self._incoming.headers.clear()
        else:
            self._incoming.status_code, self._incoming.is_success = status, 200 <= status < 300

    def on_message_complete(self) -> None:
        if (incoming := self._incoming) and incoming.status_code:
            incoming.complete = True
            headers = incoming.headers
            # llama.cpp hangs up after a stream without saying so, which would fail the next request.
            hangs_up = headers.get("server") == "llama.cpp" and "text/event-stream" in headers.get("content-type", "")
            self._reusable = self._parser.should_keep_alive() and not hangs_up
