"""HTTP/1.1 to one host, for requests to models and for downloads. It follows no redirect and keeps no cookie."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar

from yarl import URL

from actors.connection.errors import ConnectionLostError, NetworkError, NotHttpError, UnreachableError
from actors.connection.link import Incoming, Link
from actors.connection.route import Route, locate, named_proxy, proxy_for
from actors.wire.failures import Diagnoser
from protocol.answers import Failure, StreamFault

__all__ = [
    "DOWNLOAD_SILENCE_S",
    "Connection",
    "Incoming",
    "NetworkError",
    "UnreachableError",
    "before_post",
    "locate",
    "proxy_for",
]

CONNECT_TIMEOUT_S = 5.0
DOWNLOAD_SILENCE_S = 30.0
# Under the 5 s after which llama.cpp and uvicorn hang up, so that no request meets a closing connection.
_KEEP_ALIVE_S = 4.0
_SWEEP_EVERY_S = 0.5

# Called once the current task's POST has a connection, before any of it is written. If it raises, nothing is sent.
before_post: ContextVar[Callable[[], None] | None] = ContextVar("before_post", default=None)


class Connection:
    """It opens as many links as there are requests: the scheduler limits those."""

    def __init__(self, url: URL, headers: dict[str, str], *, download: bool = False) -> None:
        """Raises ValueError or OSError if the environment names a proxy or certificates that cannot be used.

        A `download` waits longer for a connection, and only so long for headers. Models have their own timer.
        """
        self._silence_s = DOWNLOAD_SILENCE_S if download else None
        proxy = named_proxy(url) if download else proxy_for(url)
        self._route = Route(url, locate(proxy, "") if proxy else None)
        self._headers = {"Accept-Encoding": "identity", "User-Agent": "freshbench"}
        self._headers |= headers if download else {"Content-Type": "application/json", **headers}
        self._post_heads: dict[URL, bytes] = {}
        # With the time at which each goes stale, soonest first.
        self._idle: deque[tuple[float, Link]] = deque()
        self._sweeper: asyncio.TimerHandle | None = None

    async def post(self, url: URL, body: bytes) -> Incoming:
        """Returns as soon as the request is on its way. The caller reads the reply and closes it."""
        if (head := self._post_heads.get(url)) is None:
            head = self._post_heads[url] = self._route.head("POST", url, self._headers)
        link = self._idle_link() or await self._open()
        if notify := before_post.get():
            try:
                notify()
            except BaseException:
                link.transport.abort()
                raise
        return link.send(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))

    async def get(self, url: URL) -> Incoming:
        """Returns once the headers have come. Unlike a question, it is safe to send again after a hang-up."""
        request = self._route.head("GET", url, self._headers) + b"\r\n"
        with suppress(ConnectionLostError):
            return await self._begun((self._idle_link() or await self._open()).send(request))
        return await self._begun((await self._open()).send(request))

    async def _begun(self, incoming: Incoming) -> Incoming:
        try:
            await incoming.begin(self._silence_s)
        except BaseException:
            incoming.close()
            raise
        return incoming

    async def _open(self) -> Link:
        return await self._route.open(self._keep, self._silence_s or CONNECT_TIMEOUT_S)

    def _idle_link(self) -> Link | None:
        while self._idle:
            stale_at, link = self._idle.pop()
            if time.monotonic() < stale_at and not link.transport.is_closing():
                return link
            link.transport.abort()
        return None

    def _keep(self, link: Link) -> None:
        self._idle.append((time.monotonic() + _KEEP_ALIVE_S, link))
        self._sweeper = self._sweeper or link.loop.call_later(_SWEEP_EVERY_S, self._sweep)

    def _sweep(self) -> None:
        while self._idle and self._idle[0][0] <= time.monotonic():
            self._idle.popleft()[1].transport.abort()
        self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_EVERY_S, self._sweep) if self._idle else None

    async def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        while self._idle:
            self._idle.pop()[1].transport.abort()
        # The loop closes their sockets.
        await asyncio.sleep(0)

    def diagnose(self, error: Exception, diagnoser: Diagnoser, fault: StreamFault | None) -> Failure:
        if isinstance(error, UnreachableError):
            cause, cure = error.cause, error.cure
            if self._route.proxy:
                cure += " The request went through the proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY; see NO_PROXY."
            return diagnoser.failure("unreachable", cause, str(error), diagnoser.advice.unreachable(cause, cure))
        if isinstance(error, NotHttpError):
            return diagnoser.foreign("not an HTTP reply", str(error))
        return diagnoser.failure("transient", "connection lost", f"{type(error).__name__}: {error}", fault=fault)
