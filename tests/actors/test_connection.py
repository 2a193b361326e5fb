"""The HTTP client against real sockets, on both of the event loops that it runs on."""

import asyncio
import gzip
import socket
import ssl
import subprocess
import zlib
from contextlib import asynccontextmanager, suppress

import pytest
import uvloop

from actors.connection import Connection, UnreachableError, before_post, locate
from actors.connection.errors import BrokenBodyError, ConnectionLostError, NotHttpError

OK = b"HTTP/1.1 200 OK\r\n"
YES = OK + b"Content-Length: 3\r\n\r\nyes"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(params=[uvloop.run, asyncio.run], ids=["uvloop", "asyncio"])
def run(request, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return lambda coroutine: request.param(asyncio.wait_for(coroutine, 30))


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """The file to trust, and a server's context."""
    folder = tmp_path_factory.mktemp("tls")
    names = "subjectAltName=DNS:model.invalid,IP:127.0.0.1"
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out cert"
    )
    subprocess.run([*command.split(), "-addext", names], cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "cert", folder / "key")
    return str(folder / "cert"), context


@asynccontextmanager
async def listening(handle, tls=None):
    async def guarded(reader, writer):
        with suppress(OSError, EOFError, RuntimeError, asyncio.CancelledError):
            await handle(reader, writer)
        writer.close()

    server = await asyncio.start_server(guarded, "127.0.0.1", 0, ssl=tls)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()


def answering(reply, heads=None, *, hang_up=False):
    async def handle(reader, writer):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            if heads is not None:
                heads.append((writer, head))
            await reader.readexactly(2 * head.startswith(b"POST"))
            writer.write(reply)
            await writer.drain()
            if hang_up:
                return

    return handle


async def post(address, headers=None, times=1):
    url = locate(address, "")
    connection, pieces = Connection(url, headers or {}), []
    try:
        for _ in range(times):
            incoming = await connection.post(url, b"{}")
            try:
                await incoming.follow(pieces.append)
            finally:
                incoming.close()
    finally:
        await connection.close()
    return b"".join(pieces)


async def served(reply, *, hang_up=False, **asking):
    async with listening(answering(reply, hang_up=hang_up)) as port:
        return await post(f"http://127.0.0.1:{port}/", **asking)


def encoded(name, body):
    return OK + b"Content-Encoding: %b\r\nContent-Length: %d\r\n\r\n%b" % (name, len(body), body)


SOUND = {
    "interim replies": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nContent-Encoding: gzip\r\n\r\n" + YES,
    "bare line feeds": YES.replace(b"\r", b""),
    "an offer to upgrade": YES.replace(OK, OK + b"Upgrade: h2\r\nConnection: Upgrade\r\n"),
    "a trailer": CHUNKED + b"1 \r\ny\r\n2;x=1\r\nes\r\n0\r\nContent-Encoding: gzip\r\n\r\n",
    "a second reply": YES + YES.replace(b"yes", b"no!"),
    "rubbish after the end": YES + b"rubbish",
    "two gzip members": encoded(b"gzip", gzip.compress(b"y") + gzip.compress(b"es")),
    "deflate": encoded(b"deflate", zlib.compress(b"yes")),
    "bare deflate": encoded(b"deflate", zlib.compress(b"yes", wbits=-15)),
}
BROKEN = {
    "nothing": (b"", ConnectionLostError),
    "half a head": (OK, ConnectionLostError),
    "a short body": (YES[:-1], ConnectionLostError),
    "no last chunk": (CHUNKED + b"1\r\ny\r\n", ConnectionLostError),
    "a bad chunk": (CHUNKED + b"1\r\ny\r\nzz\r\n", BrokenBodyError),
    "bad gzip": (encoded(b"gzip", b"\x1fnot gzip"), BrokenBodyError),
    "an endless header": (OK + b"X: " + b"a" * 2**20, NotHttpError),
    "endless interim replies": (b"HTTP/1.1 100 Continue\r\n\r\n" * 40_000, NotHttpError),
    "an endless trailer": (CHUNKED + b"0\r\nX: " + b"a" * 2**20, BrokenBodyError),
    "another protocol": (b"HTTP/1.1 101 Switching\r\nUpgrade: h2\r\nConnection: Upgrade\r\n\r\n", NotHttpError),
}


@pytest.mark.parametrize("name", SOUND)
def test_odd_but_sound_replies(run, name):
    assert run(served(SOUND[name], times=2)) == b"yesyes"


def test_a_body_may_end_at_the_close(run):
    assert run(served(b"HTTP/1.0 200 OK\r\n\r\nyes", hang_up=True, times=2)) == b"yesyes"


@pytest.mark.parametrize("name", BROKEN)
def test_broken_replies(run, name):
    reply, error = BROKEN[name]
    with pytest.raises(error):
        run(served(reply, hang_up=True))


@pytest.mark.parametrize("headers", [{"X": "a\r\nY: b"}, {"X": "a\nb"}, {"X: a\r\nY": "b"}, {"X\nY": "b"}, {"": "a"}])
def test_a_header_cannot_add_another(run, headers):
    with pytest.raises(ValueError, match="header"):
        run(served(YES, headers=headers))


def test_nothing_is_sent_if_before_post_raises(run):
    async def ask():
        before_post.set(lambda: 1 / 0)
        async with listening(answering(YES, heads)) as port:
            with pytest.raises(ZeroDivisionError):
                await post(f"http://127.0.0.1:{port}/")
            before_post.set(None)
            await post(f"http://127.0.0.1:{port}/second")

    heads = []
    run(ask())
    assert [head.split()[1] for _, head in heads] == [b"/second"]


@pytest.mark.parametrize("goodbye", [b"", b"HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n"])
def test_a_link_that_the_server_gave_up_is_not_used(run, goodbye):
    async def ask():
        async with listening(handle) as port:
            url = locate(f"http://127.0.0.1:{port}/", "")
            connection = Connection(url, {})
            first = await (await connection.post(url, b"{}")).read(9)
            writer = heads[0][0]
            writer.write(goodbye) if goodbye else writer.write_eof()
            await dropped.wait()
            return first, await (await connection.post(url, b"{}")).read(9), await connection.close()

    async def handle(reader, writer):
        try:
            await answering(YES, heads)(reader, writer)
        finally:
            dropped.set()

    heads, dropped = [], asyncio.Event()
    assert run(ask()) == (b"yes", b"yes", None)


def test_a_body_comes_no_faster_than_it_is_taken_and_inflates_no_further_than_is_read(run):
    async def fetch(reply, take):
        async with listening(answering(reply)) as port:
            url = locate(f"http://127.0.0.1:{port}/", "")
            connection = Connection(url, {}, download=True)
            taken = await take(incoming := await connection.get(url))
            incoming.close()
            await connection.close()
            return taken

    async def slowly(incoming):
        return [await asyncio.sleep(0.005, len(piece)) async for piece in incoming.pieces()]

    sizes = run(fetch(encoded(b"gzip", bytes(2**24)), slowly))
    assert sum(sizes) == 2**24
    assert max(sizes) < 2**21
    bomb = encoded(b"gzip", gzip.compress(bytes(2**22)) * 10_000)
    assert run(fetch(bomb, lambda incoming: incoming.read(5))) == bytes(5)


def test_a_host_is_tried_at_each_of_its_addresses(run, monkeypatch):
    async def ask():
        async def addresses(_, host, port, **__):
            found = places if host == "localhost" else [(host, port)]
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", place) for place in found]

        async with listening(answering(YES)) as port:
            with socket.socket() as unlistening:
                unlistening.bind(("127.0.0.1", 0))
                places = [unlistening.getsockname(), ("127.0.0.1", port)]
                monkeypatch.setattr(type(asyncio.get_running_loop()), "getaddrinfo", addresses)
                return await post(f"http://localhost:{port}/")

    assert run(ask()) == b"yes"


def test_tls_trusts_only_what_it_is_told_to(run, certificate, monkeypatch):
    async def ask(host):
        async with listening(answering(YES), certificate[1]) as port:
            return await post(f"https://{host}:{port}/", times=2)

    with pytest.raises(UnreachableError) as untrusted:
        run(ask("127.0.0.1"))
    monkeypatch.setenv("SSL_CERT_FILE", certificate[0])
    assert run(ask("127.0.0.1")) == b"yesyes"
    with pytest.raises(UnreachableError) as misnamed:
        run(ask("localhost"))
    assert untrusted.value.cause == misnamed.value.cause == "TLS certificate not trusted"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_tunnel_keeps_the_key_from_the_proxy_and_its_login_from_the_host(run, certificate, monkeypatch, scheme):
    async def pipe(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)

    async def ask():
        async def tunnel(reader, writer):
            connects.append(await reader.readuntil(b"\r\n\r\n"))
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", host)
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            try:
                await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))
            finally:
                far_writer.close()

        tls = certificate[1]
        async with (
            listening(answering(YES, heads), tls) as host,
            listening(tunnel, tls if scheme == "https" else None) as port,
        ):
            monkeypatch.setenv("https_proxy", f"{scheme}://a:b%40@127.0.0.1:{port}")
            return await post("https://model.invalid/v1", {"Authorization": "Bearer key"}, times=2)

    connects, heads = [], []
    monkeypatch.setenv("SSL_CERT_FILE", certificate[0])
    assert run(ask()) == b"yesyes"
    [connect], head = connects, heads[0][1]
    assert connect.startswith(b"CONNECT model.invalid:443 HTTP/1.1\r\n")
    assert b"Proxy-Authorization: Basic YTpiQA==\r\n" in connect
    assert head.startswith(b"POST /v1 HTTP/1.1\r\nHost: model.invalid\r\n")
    assert (b"Bearer key" in head, b"Bearer" in connect, b"Proxy" in head) == (True, False, False)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"HTTP/1.1 407 Login\r\n\r\n", "the proxy answered HTTP 407"),
        (b"", "no connection to the proxy"),
        (OK, "connection timed out"),
    ],
)
def test_a_proxy_that_gives_no_tunnel(run, monkeypatch, reply, cause):
    async def ask():
        async with listening(answering(reply, hang_up=not reply)) as port:
            monkeypatch.setenv("https_proxy", f"127.0.0.1:{port}")
            await post("https://model.invalid/")

    if reply == OK:
        monkeypatch.setattr("actors.connection.CONNECT_TIMEOUT_S", 0.05)
    with pytest.raises(UnreachableError) as raised:
        run(ask())
    assert raised.value.cause == cause
