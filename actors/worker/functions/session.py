"""One loaded function and the calls that are under way in it, from its loading until a crash or a hang spoils it."""

import asyncio
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct, json

from actors.worker.program import Capture
from protocol.answers import ToolCall
from protocol.children.jobs import AnswerSplitter, JobProcess
from protocol.plan import Function

_HOST = str(Path(__file__).with_name("host.py"))
# The host refuses a long reply itself.
_MOST_BYTES = 1 << 30
_PRINTED_KEPT = 1 << 16
LOADING = -1


class Answer(Struct):
    """What `host.py` says of its loading or of a call, or else what became of that."""

    number: int = LOADING
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    truncated: bool = False
    latency_ms: float = 0.0
    cause: str = ""
    advice: str = ""
    detail: str = ""
    # The lines of a traceback, outermost first, and the exception in one line.
    places: list[tuple[str, int | None]] = []
    said: str = ""
    environment: dict[str, str] | None = None
    takes_tools: bool = False
    takes_one_text: bool = False
    lost: Literal["crash", "hang"] | None = None
    # Another call was under way at some time during this one, and so may be to blame for its loss.
    had_company: bool = False


class Session(asyncio.Protocol):
    def __init__(self) -> None:
        self.spoiled = False
        self.idle = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._splitter = AnswerSplitter(_MOST_BYTES)
        self._waiting: dict[int, tuple[asyncio.Future[Answer], asyncio.TimerHandle]] = {}
        self._calls = 0
        self._last_overlap = LOADING - 1
        self._process: JobProcess | None = None
        self._printed: Capture | None = None
        self._undo = ExitStack()
        self._ending: asyncio.Task[tuple[int | None, str]] | None = None

    async def start(self, function: Function, folder: str, environment: Mapping[str, str]) -> None:
        """Raises OSError, as `connect` does."""
        with ExitStack() as undo:
            self._printed = Capture(_PRINTED_KEPT, undo)
            python = [function.python, "-u"]
            self._process = JobProcess(python, _HOST, environment, folder=folder, printed=self._printed.inlet)
            self._undo = undo.pop_all()
        self._transport, _ = await self._loop.create_unix_connection(lambda: self, sock=self._process.socket.dup())

    async def connect(self, address: str) -> None:
        self._transport, _ = await self._loop.create_unix_connection(lambda: self, address)

    def load(self, job: object, limit_s: float) -> asyncio.Future[Answer]:
        return self._send(LOADING, job, limit_s)

    def call(self, question: str, limit_s: float) -> asyncio.Future[Answer]:
        self._calls += 1
        if self._waiting:
            self._last_overlap = self._calls
        elif self._printed:
            # What was printed about earlier questions is not this one's to show.
            self._printed.data.clear()
        return self._send(self._calls, (self._calls, question), limit_s)

    def _send(self, number: int, job: object, limit_s: float) -> asyncio.Future[Answer]:
        answer: asyncio.Future[Answer] = self._loop.create_future()
        self._waiting[number] = answer, self._loop.call_later(limit_s, self._lose, number, "hang")
        self.idle.clear()
        if self.spoiled or self._transport.is_closing():
            self._lose(number, "crash")
        else:
            self._transport.write(self._process.encode(job) if self._process else json.encode(job) + b"\n")
        return answer

    def data_received(self, data: bytes) -> None:
        if not self._splitter.feed(data):
            self._transport.abort()
        while self._splitter.answers:
            self._settle(json.decode(self._splitter.answers.popleft(), type=Answer))

    def connection_lost(self, exc: Exception | None) -> None:
        self.spoiled = True
        for number in list(self._waiting):
            self._lose(number, "crash")

    def _lose(self, number: int, how: Literal["crash", "hang"]) -> None:
        self.spoiled = True
        self._settle(Answer(number, lost=how, had_company=self._last_overlap >= number))

    def _settle(self, answer: Answer) -> None:
        if waiting := self._waiting.pop(answer.number, None):
            future, timer = waiting
            timer.cancel()
            with suppress(asyncio.InvalidStateError):
                future.set_result(answer)
        if not self._waiting:
            self.idle.set()

    async def end(self) -> tuple[int | None, str]:
        """Once the calls under way are over. Gives its exit status, and the end of what it printed."""
        self._ending = self._ending or asyncio.create_task(self._end())
        return await asyncio.shield(self._ending)

    async def _end(self) -> tuple[int | None, str]:
        self.spoiled = True
        await self.idle.wait()
        self._transport.abort()
        if not (self._process and self._printed):
            return None, ""
        with self._undo:
            await asyncio.to_thread(self._process.close)
            return self._process.status(), self._printed.finish().decode(errors="replace")
