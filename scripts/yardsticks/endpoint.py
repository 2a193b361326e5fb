"""A Chat Completions server that adds two numbers, as cheaply as Python can, since it shares the cores with its client.

To anything but a sum it says "billing". With --calls, it first calls the tool `look_up` so many times.
With --replies, it streams one of those word by word, chosen by the number of the "Ticket" that the prompt names.
It prints its base URL. GET /stats says what it has seen, and GET /reset says so and starts again.
"""

import argparse
import asyncio
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from statistics import median

import uvloop

_SUM = re.compile(rb"What is (\d+) \+ (\d+)")
_TICKET = re.compile(rb"Ticket (\d+)")
_STREAMED = re.compile(rb'"stream": ?true')
_LIFETIME_S = 3600
_NAMES = {"id": "chatcmpl-" + "0" * 32, "created": 0, "model": "mock"}


def _event(data: object) -> bytes:
    line = b"data: %b\n\n" % (data if isinstance(data, bytes) else json.dumps(data).encode())
    return b"%x\r\n%b\r\n" % (len(line), line)


def _delta(finish_reason: str | None = None, **delta: object) -> bytes:
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    return _event({**_NAMES, "object": "chat.completion.chunk", "choices": choices})


def _document(data: object, status: bytes = b"200 OK") -> bytes:
    body = json.dumps(data).encode()
    return b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body)


_START = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
_START += _delta(role="assistant", content="")
_THOUGHT = _delta(reasoning_content=" so")
_LOOK_UP = {"name": "look_up", "arguments": '{"page": 1}'}
_CALL = _delta(tool_calls=[{"index": 0, "id": "call_" + "#" * 24, "type": "function", "function": _LOOK_UP}])


@dataclass
class Books:
    requests: int = 0
    answered: set[tuple[bytes, ...]] = field(default_factory=set)
    peak_in_flight: int = 0
    began: float = 0.0
    ended: float = 0.0
    # Of each paced stream: the seconds to its first token, and to its end.
    paces: list[tuple[float, float]] = field(default_factory=list)


class Server:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._books, self._in_flight = options, Books(), 0
        self._serials = count()
        self._replies = json.loads(options.replies.read_text()) if options.replies else []
        self._worded = {
            reply: b"".join(_delta(content=word) for word in re.findall(r"\s*\S+", reply)) for reply in self._replies
        }
        self._usage = {"prompt_tokens": options.prompt_tokens, "completion_tokens": options.tokens + 1}
        self._usage["total_tokens"] = sum(self._usage.values())
        counts = _event({**_NAMES, "object": "chat.completion.chunk", "choices": [], "usage": self._usage})
        self._end = _delta("stop") + counts + _event(b"[DONE]") + b"0\r\n\r\n"

    async def connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # uvloop raises RuntimeError for a write to a client that has gone.
        with suppress(OSError, EOFError, RuntimeError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = head.partition(b"content-length:")[2].partition(b"\r")[0]
                body, path = await reader.readexactly(int(length or 0)), head.split(b" ", 2)[1]
                if path.endswith(b"/chat/completions"):
                    await self._answer(body, writer)
                else:
                    writer.write(self._page(path))
        writer.close()

    def _page(self, path: bytes) -> bytes:
        books = self._books
        if path not in (b"/stats", b"/reset"):
            return _document({"error": {"message": "no such page"}}, b"404 Not Found")
        self._books = Books() if path == b"/reset" else books
        figures = {"requests": books.requests, "distinct": len(books.answered), "peak_in_flight": books.peak_in_flight}
        times = zip(("first_token_seconds", "reply_seconds"), map(median, zip(*books.paces, strict=True)), strict=False)
        return _document(figures | dict(times) | {"busy_seconds": books.ended - books.began})

    async def _answer(self, body: bytes, writer: asyncio.StreamWriter) -> None:
        books, options = self._books, self._options
        question, answer = (body,), "billing"
        if self._replies and (ticket := _TICKET.search(body)):
            question, answer = (ticket[1],), self._replies[int(ticket[1]) % len(self._replies)]
        elif found := _SUM.findall(body):
            left, right = map(int, question := found[-1])
            answer = str(left + right + bool(options.wrong_every and left % options.wrong_every == 0))
        if options.calls and (results := body.count(b'"tool_call_id"')) < options.calls:
            question, answer = (*question, b"%d" % results), ""
        books.requests, books.began = books.requests + 1, books.began or time.monotonic()
        self._in_flight += 1
        books.peak_in_flight = max(books.peak_in_flight, self._in_flight)
        try:
            await (self._stream if _STREAMED.search(body) else self._whole)(answer, writer)
        finally:
            self._in_flight -= 1
        books.answered.add(question)
        books.ended = time.monotonic()

    async def _stream(self, answer: str, writer: asyncio.StreamWriter) -> None:
        options, owed = self._options, self._options.tokens
        writer.write(_START)
        if options.ttft:
            began = time.monotonic()
            await asyncio.sleep(options.ttft)
            first_s = time.monotonic() - began
        while options.gap and owed:
            writer.write(_THOUGHT)
            owed -= 1
            await asyncio.sleep(options.gap)
        said = self._worded.get(answer) or (_delta(content=answer) if answer else self._call())
        if options.ttft:
            self._books.paces.append((first_s, time.monotonic() - began))
        writer.write(_THOUGHT * owed + said + self._end)

    def _call(self) -> bytes:
        return _CALL.replace(b"#" * 24, b"%024d" % next(self._serials))

    async def _whole(self, answer: str, writer: asyncio.StreamWriter) -> None:
        options = self._options
        if takes_s := options.ttft + options.tokens * options.gap:
            await asyncio.sleep(takes_s)
        message = {"role": "assistant", "content": answer, "reasoning_content": " so" * options.tokens}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        writer.write(_document({**_NAMES, "object": "chat.completion", "choices": choices, "usage": self._usage}))


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=32, help="chunks of reasoning before each answer")
    parser.add_argument("--prompt-tokens", type=int, default=12, help="what it says that each prompt has")
    parser.add_argument("--ttft", type=float, default=0, help="seconds to the first of them")
    parser.add_argument("--gap", type=float, default=0, help="seconds from each to the next")
    parser.add_argument("--wrong-every", type=int, default=0, help="err where the first addend is a multiple of this")
    parser.add_argument("--calls", type=int, default=0, help="in streamed replies, before the answer")
    parser.add_argument("--replies", type=Path, help="a JSON list of texts")
    listener = await asyncio.start_server(Server(parser.parse_args()).connected, "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1", flush=True)
    await asyncio.sleep(_LIFETIME_S)


if __name__ == "__main__":
    uvloop.run(main())
