"""Calls the user's function, one job for each question.

Its text is given to any Python from 3.9, so it imports only the standard library. The first job describes the function,
and the first answer says whether it loaded. An answer with a `cause` is a failure, whose `detail` may be private.
"""

from __future__ import annotations

import asyncio
import contextvars
import faulthandler
import fcntl
import functools
import importlib.machinery
import importlib.util
import inspect
import json
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from protocol.children.pipe import Pipe

_BY_NAME = ("messages", "system", "tools", "tool_choice")
_A_LIST = re.compile(r"\W*(class '|typing\.|collections\.abc\.)?(list|List|Sequence|Iterable)\b")
_OUR_PACKAGES = ("protocol", "suites", "actors")
_LONGEST_REPLY = 64 << 20
_TIDYING_S = 1.0
_REPLY_ADVICE = "A function must return text, or a message with `content` or `tool_calls`."


class UnfitError(Exception):
    """The function and the question or reply do not go together. It holds a cause and advice, both our own words."""


class _Terminated(SystemExit):
    """Tells the end of the run from a `sys.exit` of the function's."""


class _Parameters:
    """Which parts of a question the function asks for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            every = list(inspect.signature(function).parameters.values())
        except ValueError:
            every = [inspect.Parameter("prompt", inspect.Parameter.POSITIONAL_ONLY)]
        self._given: list[tuple[str, inspect.Parameter]] = []
        has_question = any(each.name == "messages" for each in every)
        for each in every:
            needed = each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            if each.name in _BY_NAME:
                self._given.append((each.name, each))
            elif not has_question and each.kind != each.VAR_KEYWORD:
                has_question = True
                self._given.append(("messages" if _A_LIST.match(str(each.annotation)) else "text", each))
            elif needed:
                cause = f"needs `{each.name}`, which no question has"
                raise UnfitError(cause, "Give that a default. It is passed one text, or `messages`.")
        if not has_question:
            raise UnfitError("has no parameter for the question", "Give it `prompt` or `messages`.")
        self.parts = {part for part, _ in self._given}

    def arguments(self, question: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        messages = question["messages"]
        opening = next((place for place, each in enumerate(messages) if each["role"] != "system"), 0)
        if opening and "system" in self.parts:
            question["system"] = "\n\n".join(map(_text_asked, messages[:opening]))
            question["messages"] = messages = messages[opening:]
        if "text" in self.parts:
            if messages[0]["role"] == "system":
                advice = "To be given a system text, the function needs a parameter named `system` or `messages`."
                raise UnfitError("takes no system text", advice)
            if len(messages) > 1 or messages[0]["role"] != "user":
                advice = "To be given several messages, the function needs a parameter named `messages`."
                raise UnfitError("takes one text, not a conversation", advice)
            question["text"] = _text_asked(messages[0])
        positional, named = [], {}
        for part, each in self._given:
            absent = {"system": "", "tools": []}.get(part) if each.default is each.empty else each.default
            if each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) or each is self._leading:
                positional.append(question.get(part, absent))
            elif part in question or each.default is each.empty:
                named[each.name] = question.get(part, absent)
        return positional, named

    @functools.cached_property
    def _leading(self) -> inspect.Parameter | None:
        """A lone parameter is passed by place, since a decorator's own may have another name."""
        (_, first), *others = self._given
        return first if not others and first.kind != first.KEYWORD_ONLY and first.name not in _BY_NAME else None


def takes_one_text(function: Callable[..., Any]) -> bool:
    try:
        return "text" in _Parameters(function).parts
    except UnfitError:
        # Loading it says why.
        return False


def _member(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def _text_in(content: Any) -> str | None:
    if isinstance(content, list):
        parts = [part if isinstance(part, str) else _member(part, "text") for part in content]
        return "\n".join(parts) if all(isinstance(part, str) for part in parts) else None
    return content if isinstance(content, str) else None


def _text_asked(message: dict[str, Any]) -> str:
    if (text := _text_in(message.get("content"))) is None:
        raise UnfitError("takes text, not images", "To be given media, the function needs `messages`.")
    return text


def _tool_call(call: Any) -> dict[str, str]:
    call = _member(call, "function") or call
    name, arguments = _member(call, "name"), _member(call, "arguments") or _member(call, "args") or {}
    if not isinstance(name, str):
        raise UnfitError("returned a tool call with no name", "A tool call needs `name` and `arguments`.")
    return {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}


def _reply(returned: Any) -> dict[str, Any]:
    if isinstance(returned, str):
        reply: dict[str, Any] = {"content": returned}
    else:
        content, calls = _member(returned, "content"), _member(returned, "tool_calls") or []
        text = "" if calls and content is None else _text_in(content)
        if text is None or _member(returned, "role") not in (None, "assistant") or not isinstance(calls, (list, tuple)):
            kind = "None" if returned is None else type(returned).__name__
            raise UnfitError(f"returned {kind}, which is not a reply", _REPLY_ADVICE)
        reply = {"content": text, "tool_calls": list(map(_tool_call, calls))}
        if _member(returned, "finish_reason") == "length":
            reply["truncated"] = True
    if len(reply["content"]) > _LONGEST_REPLY:
        raise UnfitError(f"returned more than {_LONGEST_REPLY >> 20} MB", "")
    return reply


def failure(error: BaseException) -> dict[str, Any]:
    """The environment goes with it, so that keys which the program loaded for itself can be masked."""
    if isinstance(error, _Terminated):
        raise error
    if isinstance(error, UnfitError):
        return {"cause": error.args[0], "advice": error.args[1]}
    told = traceback.TracebackException.from_exception(error)
    ours = (failure.__code__.co_filename, "<frozen importlib")
    told.stack[:] = [frame for frame in told.stack if not frame.filename.startswith(ours)]
    places = [(frame.filename, frame.lineno) for frame in told.stack]
    places += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
    return {
        "cause": f"raised {type(error).__name__}",
        "detail": "".join(told.format()),
        "places": places,
        "said": f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else told}",
        "environment": dict(os.environ),
    }


def start_thread(work: Callable[..., object], *arguments: object) -> None:
    """A daemon, since it may hang. It has our context variables."""
    threading.Thread(target=contextvars.copy_context().run, args=(work, *arguments), daemon=True).start()


class Calls:
    """An async function is called on `loop`. A plain one is called on the thread of `take`, or on `at_once` others."""

    def __init__(
        self, function: Callable[..., Any], at_once: int, loop: asyncio.AbstractEventLoop, answer: Callable[[Any], None]
    ) -> None:
        self._function, self._at_once, self._loop, self._answer = function, at_once, loop, answer
        self._parameters = _Parameters(function)
        self.is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
        self._lock = threading.Lock()
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._threads = self._open = 0
        self._variables = len(os.environ)
        self._awaited: set[Any] = set()
        parts = self._parameters.parts
        answer({"environment": dict(os.environ), "takes_tools": "tools" in parts, "takes_one_text": "text" in parts})

    def take(self, jobs: Iterable[Any], *, may_block: bool) -> None:
        """When the jobs end, async calls are cancelled and threads are left to end."""
        for job in jobs:
            with self._lock:
                self._open += 1
            if self.is_async:
                self._loop.call_soon_threadsafe(self._call, job)
            elif may_block and self._at_once == 1:
                self._call(job)
            else:
                self._queue.put(job)
                if self._threads < self._open:
                    self._threads += 1
                    start_thread(self._work)
        for _ in range(self._threads):
            self._queue.put(None)
        for future in list(self._awaited):
            future.cancel()

    def _work(self) -> None:
        for job in iter(self._queue.get, None):
            self._call(job)

    def _call(self, job: tuple[int, str]) -> None:
        number, question = job
        began = time.perf_counter()
        try:
            positional, named = self._parameters.arguments(json.loads(question))
            returned = self._function(*positional, **named)
            if not isinstance(returned, str) and inspect.isawaitable(returned):
                self._awaited.add(future := asyncio.run_coroutine_threadsafe(self._await(job, returned), self._loop))
                future.add_done_callback(self._awaited.discard)
                return
            outcome = _reply(returned)
        except BaseException as error:
            outcome = failure(error)
        self._finish(number, outcome, began)

    async def _await(self, job: tuple[int, str], returned: Awaitable[Any]) -> None:
        began = time.perf_counter()
        try:
            outcome = _reply(await returned)
        except BaseException as error:
            outcome = failure(error)
        self._finish(job[0], outcome, began)

    def _finish(self, number: int, outcome: dict[str, Any], began: float) -> None:
        outcome.update(number=number, latency_ms=(time.perf_counter() - began) * 1000)
        with self._lock:
            self._open -= 1
            if self._variables != len(os.environ):
                self._variables, outcome["environment"] = len(os.environ), dict(os.environ)
            self._answer(outcome)


class _OwnFolders:
    """Python prefers any installed package to a folder with no `__init__.py`, and ours have common names."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        own = [str(path) for folder in self._folders if name in _OUR_PACKAGES and (path := Path(folder, name)).is_dir()]
        found = importlib.machinery.PathFinder.find_spec(name) if own else None
        if not found or not found.origin or any(found.origin.startswith(folder) for folder in own):
            return None
        if not found.submodule_search_locations:
            return None
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        # Ours come second, for a program that imports FreshBench and keeps its questions in `suites/`.
        spec.submodule_search_locations = [*own, *found.submodule_search_locations]
        return spec


def _load(file: str, module_name: str, name: str, folders: list[str]) -> Any:
    sys.argv = [file]
    sys.path[:0] = folders
    sys.meta_path.insert(0, _OwnFolders(folders))
    if "." in module_name:
        sys.path.append(str(Path(file).parent))
        found: Any = importlib.import_module(module_name)
    else:
        spec = importlib.util.spec_from_file_location(module_name, file)
        assert spec
        assert spec.loader
        found = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(module_name, found)
        spec.loader.exec_module(found)
    own = [key for key, each in vars(found).items() if inspect.isfunction(each) and each.__module__ == module_name]
    for part in name.split("."):
        found = getattr(found, part, None)
    if not callable(found):
        raise UnfitError("is not a function in that file", f"It defines: {', '.join(own) or 'none'}.")
    return found


def _terminate(*_: object) -> None:
    """Exits as a script does, so that its files are flushed and its `atexit` handlers run."""
    timer = threading.Timer(_TIDYING_S, os._exit, [1])
    timer.daemon = True
    timer.start()
    raise _Terminated


def serve(pipe: Pipe) -> None:
    """In the function's own process. It is loaded on the main thread and called there, unless calls overlap."""
    # The watchdog finds our descendants only while we live.
    pipe.linger_s = 5.0
    jobs = pipe.jobs()
    source, at_once, lock = next(jobs)
    fcntl.flock(os.open(lock, os.O_RDONLY | os.O_CREAT, 0o600), fcntl.LOCK_SH)
    signal.signal(signal.SIGTERM, _terminate)
    # So a crash or a hang says where it was.
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGTERM, chain=True)
    try:
        function = _load(source["file"], source["module"], source["name"], source["folders"])
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
        calls = Calls(function, at_once, loop, pipe.answer)
    except BaseException as error:
        pipe.answer(failure(error))
        return
    take = functools.partial(calls.take, jobs, may_block=True)
    in_background, here = (take, loop.run_forever) if calls.is_async else (loop.run_forever, take)
    start_thread(in_background)
    here()
