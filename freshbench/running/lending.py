"""Lends the caller's own functions to a run, whose workers call back over a socket that only this user can open.

A pickled copy would lose the function's side effects, and cannot hold a client, a lock or a model on a GPU.
"""

import asyncio
import json
import os
import re
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from actors.worker.functions.host import Calls, UnfitError, failure, start_thread, takes_one_text
from freshbench.options.table import Lent, RunRequest
from freshbench.running.code_hash import code_hash
from protocol.children.pipe import as_answer
from protocol.errors import FreshBenchError
from protocol.plan import FUNCTION_PREFIX

# A socket's path may have about 100 bytes.
_LONGEST_TEMPORARY_PATH = 64
_STUCK_AFTER_S = 1.0
# One for all runs, since an async client may be bound to the loop that first used it.
_loops: list[asyncio.AbstractEventLoop] = []


class Loan:
    """`names` is `model` with a name in place of each function."""

    def __init__(self, model: Any) -> None:
        self._functions: dict[str, Callable[..., Any]] = {}
        listed = isinstance(model, list | tuple)
        self.names = [self._name(each) for each in model] if listed else self._name(model)

    def _name(self, model: Any) -> Any:
        if not callable(model):
            return model
        inner = model.func if isinstance(model, partial) else model
        name = first = FUNCTION_PREFIX + re.sub(r"\W", "", getattr(inner, "__name__", type(inner).__name__))
        count = 1
        while name in self._functions:
            name = f"{first}-{(count := count + 1)}"
        self._functions[name] = model
        return name

    @contextmanager
    def serving(self, request: RunRequest) -> Iterator[RunRequest]:
        """Gives the request with the address of each function, which answers there meanwhile."""
        if not self._functions:
            yield request
            return
        if request.detach:
            message = "A function answers from this Python, so its run cannot be detached."
            raise FreshBenchError(f"{message} Put it in a file, and name it as python/FILE.py:FUNCTION.", code="usage")
        with ExitStack() as undo:
            parent = None if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_PATH else "/tmp"
            folder = undo.enter_context(tempfile.TemporaryDirectory(prefix="freshbench-lent-", dir=parent))
            lent: dict[str | None, Lent] = {}
            for number, (name, function) in enumerate(self._functions.items()):
                address = str(Path(folder, str(number)))
                lent[name] = Lent(address, code_hash(function), takes_one_text(function))
                undo.enter_context(_listening(address, function))
            targets = [structs.replace(target, lent=lent.get(target.model)) for target in request.targets]
            yield structs.replace(request, targets=targets)


@contextmanager
def _listening(address: str, function: Callable[..., Any]) -> Iterator[None]:
    closing = threading.Event()

    def accept() -> None:
        with listener:
            while not closing.is_set():
                start_thread(_serve, listener.accept()[0], function)

    listener = socket.create_server(address, family=socket.AF_UNIX)
    start_thread(accept)
    try:
        yield
    finally:
        closing.set()
        with socket.socket(socket.AF_UNIX) as waker, suppress(OSError):
            waker.connect(address)


def _running_loop() -> asyncio.AbstractEventLoop:
    """The caller's own loop, if they have one, is blocked in `run`. Ours is replaced if a call has blocked it."""
    alive = threading.Event()
    if _loops:
        _loops[-1].call_soon_threadsafe(alive.set)
    if not (_loops and alive.wait(_STUCK_AFTER_S)):
        _loops.append(asyncio.new_event_loop())
        start_thread(_loops[-1].run_forever)
    return _loops[-1]


def _serve(channel: socket.socket, function: Callable[..., Any]) -> None:
    def answer(value: object) -> None:
        # A worker that has given a call up no longer listens.
        with suppress(OSError):
            channel.sendall(as_answer(value), getattr(socket, "MSG_NOSIGNAL", 0))

    def jobs() -> Iterator[Any]:
        with suppress(OSError, ValueError), channel.makefile("rb") as lines:
            yield from map(json.loads, lines)

    with channel:
        received = jobs()
        if first := next(received, None):
            try:
                calls = Calls(function, first[1], _running_loop(), answer)
            except UnfitError as error:
                answer(failure(error))
            else:
                calls.take(received, may_block=False)
