"""The simulator's HTTP server. It listens on 127.0.0.1 alone, and prints and logs nothing."""

import asyncio
import json
import logging
import socket
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler

from freshbench.simulator.completion import Completion, Json, tokens
from freshbench.simulator.script import Raw, Reply, Request, error, message_text

_HOST = "127.0.0.1"
_MAX_BODY_BYTES = 256 * 2**20
_GATE_POLL_S = 0.005

# Outside the logging hierarchy, so that nobody's handlers hear of clients that vanish.
_SILENT = logging.Logger("freshbench.simulator")
_SILENT.disabled = True


class Simulator:
    """A Chat Completions endpoint that answers with whatever `respond` returns.

    `respond` runs on the server's thread, one call at a time, so it needs no lock and must not block: a `Reply` can
    wait. If it raises, the client gets a 500 and leaving the `with` block raises the first such exception.
    `models` is only what /v1/models lists; any model may be asked.
    """

    def __init__(
        self,
        respond: Callable[[Request], Reply | Raw],
        *,
        port: int = 0,
        key: str | None = None,
        tokenizer: bool = False,
        models: Sequence[str] = ("simulated",),
    ) -> None:
        self.port = port
        # Every well-formed chat request in order of arrival, those with a wrong key included.
        self.requests: list[Request] = []
        # When /tokenize was called, by time.monotonic(), whether or not there is a tokenizer.
        self.tokenized: list[float] = []
        self.peak_in_flight = 0
        self._respond = respond
        self._key = key
        self._tokenizer = tokenizer
        self._models = models
        self._in_flight = 0
        self._attempts: Counter[tuple[str, str]] = Counter()
        self._fault: Exception | None = None
        self._running: tuple[threading.Thread, Future[None]] | None = None

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}/v1"

    @property
    def books(self) -> Counter[tuple[str, str, int]]:
        """How many requests came for each model, question and turn."""
        return Counter((request.model, request.question, request.turn) for request in self.requests)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.stop()
        if self._fault:
            raise self._fault

    def start(self) -> None:
        """Accept connections, on the same port as before if there was one."""
        if self._running:
            return
        listener = socket.create_server((_HOST, self.port), backlog=socket.SOMAXCONN)
        self.port = listener.getsockname()[1]
        stopping: Future[None] = Future()
        thread = threading.Thread(target=asyncio.run, args=[self._serve(listener, stopping)], daemon=True)
        thread.start()
        self._running = thread, stopping

    def stop(self) -> None:
        """Drop every connection and refuse new ones, as a server that died would."""
        if not self._running:
            return
        (thread, stopping), self._running = self._running, None
        stopping.set_result(None)
        thread.join()

    async def _serve(self, listener: socket.socket, stopping: Future[None]) -> None:
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
        app = web.Application(client_max_size=_MAX_BODY_BYTES, middlewares=[_refuse_malformed])
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_get("/v1/models", self._list_models)
        app.router.add_post("/tokenize", self._tokenize)
        runner = web.AppRunner(app, access_log=None, logger=_SILENT, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        site = web.SockSite(runner, listener, backlog=socket.SOMAXCONN)
        await site.start()
        await asyncio.wrap_future(stopping)
        await site.stop()
        assert runner.server
        for connection in runner.server.connections:
            if connection.transport:
                connection.transport.abort()
        await runner.cleanup()

    def _refusal(self, http: web.Request) -> Raw | None:
        if self._key is None or http.headers.get("Authorization") == f"Bearer {self._key}":
            return None
        return error(401, "Incorrect API key provided.", code="invalid_api_key")

    async def _list_models(self, http: web.Request) -> web.Response:
        data = [{"id": model, "object": "model", "created": 0, "owned_by": "simulator"} for model in self._models]
        return _as_is(self._refusal(http) or Raw(200, json.dumps({"object": "list", "data": data})))

    async def _tokenize(self, http: web.Request) -> web.Response:
        self.tokenized.append(time.monotonic())
        if not self._tokenizer:
            return _as_is(error(404, "There is no tokenizer here."))
        ids = [zlib.crc32(token.encode()) % 50_000 for token in tokens((await http.json())["content"])]
        return _as_is(self._refusal(http) or Raw(200, json.dumps({"tokens": ids})))

    async def _chat(self, http: web.Request) -> web.StreamResponse:
        request = self._record(http, await http.json())
        self._in_flight += 1
        try:
            reply = self._refusal(http) or _unanswered_call(request) or self._ask(request)
            if isinstance(reply, Raw):
                return _as_is(reply)
            while reply.gate and not reply.gate.is_set():
                await asyncio.sleep(_GATE_POLL_S)
            send = _send_stream if request.stream else _send_whole
            return await send(http, reply, Completion(request, reply))
        finally:
            self._in_flight -= 1

    def _record(self, http: web.Request, body: Json) -> Request:
        asked = body["model"], json.dumps(body["messages"], sort_keys=True)
        self._attempts[asked] += 1
        request = Request(
            body=body,
            headers=http.headers,
            path=http.path,
            model=body["model"],
            prompt=message_text(body["messages"][-1]),
            stream=bool(body.get("stream")),
            at=time.monotonic(),
            attempt=self._attempts[asked],
            in_flight=self._in_flight + 1,
        )
        self.peak_in_flight = max(self.peak_in_flight, request.in_flight)
        self.requests.append(request)
        return request

    def _ask(self, request: Request) -> Reply | Raw:
        try:
            return self._respond(request)
        except Exception as fault:
            self._fault = self._fault or fault
            return error(500, "The simulated model raised an exception.")


@web.middleware
async def _refuse_malformed(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (ValueError, LookupError) as fault:
        return _as_is(error(400, f"Malformed request: {fault!r}"))


def _unanswered_call(request: Request) -> Raw | None:
    """As at a real API, each tool call must be followed at once by one result with its id."""
    waiting: list[str] = []
    for message in request.body["messages"]:
        if message["role"] == "tool" and message.get("tool_call_id") in waiting:
            waiting.remove(message["tool_call_id"])
        elif waiting or message["role"] == "tool":
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
    else:
        if not waiting:
            return None
    return error(400, "Each tool call must be followed by one tool message with its id.")


def _as_is(raw: Raw) -> web.Response:
    body = raw.body.encode() if isinstance(raw.body, str) else raw.body
    return web.Response(status=raw.status, body=body, headers={"Content-Type": raw.content_type, **raw.headers})


async def _send_whole(http: web.Request, reply: Reply, completion: Completion) -> web.StreamResponse:
    await _pause(reply.first_token_s + completion.generation_s)
    body = json.dumps(completion.whole()).encode()
    response = web.StreamResponse(headers={"Content-Type": "application/json", "Content-Length": str(len(body))})
    await response.prepare(http)
    await response.write(body[: len(body) // 2] if reply.cut else body)
    if reply.cut:
        _hang_up(http)
    return response


async def _send_stream(http: web.Request, reply: Reply, completion: Completion) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(http)
    await response.write(_event(completion.chunk({"role": "assistant", "content": ""})))
    await _pause(reply.first_token_s)
    deltas = completion.deltas[: (len(completion.deltas) + 1) // 2] if reply.cut else completion.deltas
    for position, delta in enumerate(deltas):
        await _pause(reply.gap_s if position else 0)
        await response.write(_event(completion.chunk(delta)))
    if reply.cut:
        _hang_up(http)
    else:
        await response.write_eof(b"".join(map(_event, completion.closing_chunks())) + b"data: [DONE]\n\n")
    return response


def _event(chunk: Json) -> bytes:
    return f"data: {json.dumps(chunk)}\n\n".encode()


def _hang_up(http: web.Request) -> None:
    if http.transport:
        http.transport.close()


async def _pause(seconds: float) -> None:
    # Even sleep(0) costs a turn of the loop for every token.
    if seconds:
        await asyncio.sleep(seconds)
