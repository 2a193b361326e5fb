"""The way to one host: its addresses, a proxy, TLS, and how a request to it begins."""

import asyncio
import os
import re
import socket
import ssl
import string
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from aiohappyeyeballs import start_connection
from yarl import URL

from actors.connection.errors import ConnectionLostError, UnreachableError
from actors.connection.link import Link
from actors.wire.redaction import basic_token
from protocol.addresses import is_loopback

_AS_TYPED = string.punctuation.translate(str.maketrans("", "", '"#<>'))
_ADDRESSES_LAST_S = 10.0
# How long one of a host's addresses is tried alone.
_HEAD_START_S = 0.25
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+\n[^\x00-\x08\x0a-\x1f\x7f]*", re.ASCII)
_NO_PROXY = "no connection to the proxy", "Check that the proxy is running."


def locate(address: str, query: str) -> URL:
    """Raises ValueError unless this is an HTTP URL. The query may be signed, so its escapes stay as they are."""
    url = URL(address)
    if not _is_http(url) or not (address + query).isprintable():
        raise ValueError("not an HTTP URL")
    return URL(f"{url}?{quote(query, _AS_TYPED)}", encoded=True) if query else url


def _is_http(url: URL) -> bool:
    return url.scheme in ("http", "https") and bool(url.host and url.port)


def named_proxy(url: URL) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def proxy_for(url: URL) -> str | None:
    """The proxy that the environment names for a model. One on this machine is never reached through a proxy."""
    return None if is_loopback(url.host or "") else named_proxy(url)


def _tls_context() -> ssl.SSLContext:
    import certifi

    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if folder and not file:
        return ssl.create_default_context(capath=folder)
    return ssl.create_default_context(cafile=file or certifi.where())


def _login(name: str, url: URL | None) -> dict[str, str]:
    if not (url and (url.raw_user or url.raw_password)):
        return {}
    userinfo = f"{url.raw_user or ''}:{url.raw_password or ''}"
    return {name: f"Basic {basic_token(userinfo)}"}


def _head(method: str, target: str, headers: dict[str, str]) -> bytes:
    """Without the blank line. Of names that differ only in case, the last counts."""
    lines = [f"{method} {quote(target, string.punctuation)} HTTP/1.1"]
    for name, value in {name.lower(): (name, value) for name, value in headers.items()}.values():
        if not _HEADER.fullmatch(f"{name}\n{value}"):
            raise ValueError("a header holds a line break or a control character")
        # How a body is framed is not the caller's to say.
        if name.lower() not in ("content-length", "transfer-encoding"):
            lines.append(f"{name}: {value}")
    return "".join(f"{line}\r\n" for line in lines).encode()


class Route:
    def __init__(self, url: URL, proxy: URL | None) -> None:
        """Raises OSError if the environment names certificates that cannot be used."""
        self.proxy = proxy
        self._url = url
        self._first_hop = proxy or url
        self._tunnelled = bool(proxy) and url.scheme == "https"
        # Loading certificates takes as long as hundreds of requests.
        self._tls = _tls_context() if "https" in (url.scheme, self._first_hop.scheme) else None
        self._lookup: asyncio.Future[Any] | None = None
        self._looked_up_at = 0.0

    def head(self, method: str, url: URL, headers: dict[str, str]) -> bytes:
        """A request up to its blank line. Raises ValueError for one that cannot be sent this way."""
        ours = self._url
        if not _is_http(url) or (url.scheme, url.raw_host, url.port) != (ours.scheme, ours.raw_host, ours.port):
            raise ValueError("not an HTTP URL of this host")
        host, target = url.host_port_subcomponent or "", url.raw_path_qs
        headers = {"Host": host} | _login("Authorization", url) | headers
        # Under TLS the proxy's login goes with the CONNECT alone, and so never reaches the endpoint.
        if self.proxy and not self._tunnelled:
            target = f"{url.scheme}://{host}{target}"
            headers |= _login("Proxy-Authorization", self.proxy)
        return _head(method, target, headers)

    async def open(self, keep: Callable[[Link], None], timeout_s: float) -> Link:
        try:
            async with asyncio.timeout(timeout_s):
                link = await self._dial(keep)
                return await self._tunnel(link, keep) if self._tunnelled else link
        except (OSError, UnicodeError, ConnectionLostError) as error:
            raise UnreachableError(*self._explain(error), error) from None

    def _explain(self, error: Exception) -> tuple[str, str]:
        """The cause and its cure."""
        match error:
            case ssl.SSLCertVerificationError():
                return "TLS certificate not trusted", "For a private authority, name its certificate in SSL_CERT_FILE."
            case ssl.SSLError():
                return "TLS handshake failed", "If the server speaks plain HTTP, begin --base-url with http://."
            case TimeoutError():
                return "connection timed out", "Check that the server is running and that no firewall is in the way."
            case _ if self.proxy:
                return _NO_PROXY
            case socket.gaierror() | UnicodeError():
                return "host name not found", "Check the spelling of --base-url, and your network."
        cause = "connection refused" if isinstance(error, ConnectionRefusedError) else "no connection"
        return cause, "Start the server, or give its address with --base-url."

    async def _addresses(self) -> Any:
        """One look-up serves all the streams that open together."""
        lookup, hop = self._lookup, self._first_hop
        expired = time.monotonic() - self._looked_up_at > _ADDRESSES_LAST_S
        if lookup is None or (lookup.done() and (lookup.cancelled() or lookup.exception() or expired)):
            found = asyncio.get_running_loop().getaddrinfo(hop.raw_host, hop.port, type=socket.SOCK_STREAM)
            self._lookup = lookup = asyncio.ensure_future(found)
            self._looked_up_at = time.monotonic()
            # Its error is no news if all who waited for it have gone.
            lookup.add_done_callback(lambda done: done.cancelled() or done.exception())
        return lookup.result() if lookup.done() else await asyncio.shield(lookup)

    async def _dial(self, keep: Callable[[Link], None]) -> Link:
        hop, link = self._first_hop, Link(keep)
        sock = await start_connection(await self._addresses(), happy_eyeballs_delay=_HEAD_START_S, interleave=1)
        tls, name = (self._tls, _server_name(hop)) if hop.scheme == "https" else (None, None)
        await link.loop.create_connection(lambda: link, sock=sock, ssl=tls, server_hostname=name)
        return link

    async def _tunnel(self, outer: Link, keep: Callable[[Link], None]) -> Link:
        assert self._tls
        target = f"{self._url.host_subcomponent}:{self._url.port}"
        headers = {"Host": target, "User-Agent": "freshbench"} | _login("Proxy-Authorization", self.proxy)
        try:
            answer = outer.send(_head("CONNECT", target, headers) + b"\r\n")
            await answer.begin()
            if not answer.is_success:
                cure = "Check the proxy's login and rules."
                raise UnreachableError(f"the proxy answered HTTP {answer.status_code}", cure)
            inner = Link(keep)
            # Closing this closes whatever is laid over it.
            inner.connection_made(outer.transport)
            secured = await outer.loop.start_tls(
                outer.transport, inner, self._tls, server_hostname=_server_name(self._url)
            )
            if secured is None:
                raise ConnectionLostError("the tunnel closed")
        except BaseException:
            outer.transport.abort()
            raise
        inner.connection_made(secured)
        return inner


def _server_name(url: URL) -> str:
    return (url.raw_host or "").rstrip(".")
