"""Asks a Python function. Whatever it does costs only the question at hand, so no failure here counts as an outage.

A crash takes every call under way with it, and a hang may hold others up. So a call that is lost in either way is made
once more, alone, unless it hung with no other beside it.
"""

import asyncio
from functools import cache
from pathlib import Path

from msgspec import json, structs

from actors.providers.history import with_history
from actors.wire.redaction import Redactor
from actors.worker.askers import Asker, for_order, time_left_s
from actors.worker.functions.session import Answer, Session
from actors.worker.functions.sources import source_hash
from protocol.answers import TOOLS_NOT_SHOWN, Failure, Response, ToolCall
from protocol.children.process_tree import FUNCTIONS_LOCK
from protocol.environment import secrets_in
from protocol.messages import Ask
from protocol.plan import Credentials, Function, Target
from suites.replies.separation import separate

# A short --timeout is meant for a call, and an import may well take longer.
_LEAST_LOADING_S = 60.0
_DETAIL_KEPT = 1900
_SAID_KEPT = 300
_SEE_TRACEBACK = "Where the function failed, `freshbench inspect --case ID` shows its traceback."


@cache
def _slots(function: Function, at_once: int) -> asyncio.Semaphore:
    """A quick function is sent more questions than it takes at once. Its variants share these, as they share it."""
    return asyncio.Semaphore(at_once)


class FunctionAsker(Asker):
    def __init__(self, target: Target, credentials: Credentials, socket_folder: str) -> None:
        assert target.function
        self._target, self._function, self._credentials = target, target.function, credentials
        self._lock_file = str(Path(socket_folder, FUNCTIONS_LOCK))
        self._limit_s = min(target.pace.timeout_s or target.pace.stall_timeout_s, target.pace.stall_timeout_s)
        self._redactor = Redactor(credentials)
        self._session: Session | None = None
        self._unloadable: Failure | None = None
        self._takes_tools = self._takes_one_text = False
        self._slots = _slots(target.function, target.pace.concurrency)
        # Held while the function is loaded, and while a call has it alone.
        self._gate = asyncio.Lock()

    async def ask(self, order: Ask) -> Response | Failure:
        if order.history:
            order = structs.replace(order, prompt=with_history(order.prompt, order.history))
        async with self._slots:
            return await self._ask(order)

    async def _ask(self, order: Ask) -> Response | Failure:
        limit_s = min(time_left_s(self._target.pace, order) or self._limit_s, self._limit_s)
        async with self._gate:
            if isinstance(session := await self._loaded(), Failure):
                return session
            if order.history is not None and self._takes_one_text:
                advice = "To carry a conversation on, the function needs a parameter named `messages`."
                return Failure("rejected", "the function takes one text, not a conversation", advice=advice)
            call = session.call(order.prompt, limit_s)
        answer = await call
        if answer.lost == "crash" or (answer.lost and answer.had_company):
            async with self._gate:
                assert self._session
                await self._session.idle.wait()
                if isinstance(session := await self._loaded(), Failure):
                    return session
                answer = await session.call(order.prompt, limit_s)
        if answer.lost:
            return await self._loss(session, answer, self._limit_s)
        self._learn_secrets(answer)
        if answer.cause:
            advice = answer.advice or _SEE_TRACEBACK * bool(answer.detail)
            return Failure("rejected", f"the function {answer.cause}", self._detail(answer.detail), advice)
        return for_order(self._response(answer, order.prompt), order)

    async def _loaded(self) -> Session | Failure:
        if self._unloadable:
            return self._unloadable
        if self._session and not self._session.spoiled:
            return self._session
        if self._session:
            await self._session.end()
        session = Session()
        if problem := await self._load(session):
            advice = f"{self._target.model} {problem}"
            self._unloadable = Failure("fatal", "the function could not be loaded", advice=advice)
            return self._unloadable
        self._session = session
        return session

    async def _load(self, session: Session) -> str | None:
        """Returns what went wrong. The program has seen no question, so its words may be shown anywhere."""
        function, limit_s = self._function, max(self._limit_s, _LEAST_LOADING_S)
        if function.file and source_hash(function) != function.hash:
            return "was edited during the run, which cannot mix two programs. Undo the edit, or start a new run."
        try:
            if function.file:
                await session.start(function, self._target.cwd, dict(self._credentials.environment))
            else:
                await session.connect(self._credentials.lender)
        except OSError as error:
            return f"could not be started: {error}. Fix that, then resume."
        answer = await session.load((function, self._target.pace.concurrency, self._lock_file), limit_s)
        self._learn_secrets(answer)
        self._takes_tools, self._takes_one_text = answer.takes_tools, answer.takes_one_text
        if answer.lost:
            loss = await self._loss(session, answer, limit_s)
            printed = f" It printed: {loss.detail[-_SAID_KEPT:]}" if loss.detail and answer.lost == "crash" else ""
            return f"did not load in {function.python or 'your Python'}: {loss.cause}.{printed}"
        if answer.cause:
            await session.end()
            return self._import_fault(answer) if answer.said else f"{answer.cause}. {answer.advice}"
        return None

    def _import_fault(self, answer: Answer) -> str:
        own = [each for each in answer.places if each[0].startswith(self._function.folders)]
        own = [each for each in own if "site-packages" not in each[0]]
        where = "{}, line {}: ".format(*own[-1]) if own else ""
        said = self._redactor.detail(answer.said)[:_SAID_KEPT].rstrip(".")
        if said.startswith("ModuleNotFoundError"):
            cure = f"It ran in {self._function.python}: name the Python that has its packages with --python."
        else:
            cure = "Fix that."
        return f"does not import. {where}{said}. {cure}"

    async def _loss(self, session: Session, answer: Answer, limit_s: float) -> Failure:
        status, printed = await session.end()
        if answer.lost == "hang":
            advice = "A function that needs longer for an answer can be given more --timeout."
            return Failure("rejected", f"the function took more than {limit_s:g} s", self._detail(printed), advice)
        how = f"signal {-status}" if status and status < 0 else f"exit status {status}"
        return Failure("rejected", f"the function's process died ({how})", self._detail(printed), _SEE_TRACEBACK)

    def _learn_secrets(self, answer: Answer) -> None:
        known = self._credentials.secrets
        if answer.environment and (new := set(secrets_in(answer.environment)).difference(known)):
            self._credentials = structs.replace(self._credentials, secrets=(*known, *new))
            self._redactor = Redactor(self._credentials)

    def _detail(self, text: str) -> str:
        """Masked before it is cut, so that no key is cut in two. Both ends of a traceback say much."""
        text, half = self._redactor.everywhere(text), _DETAIL_KEPT // 2
        return self._redactor.detail(text if len(text) <= _DETAIL_KEPT else f"{text[:half]}\n…\n{text[-half:]}")

    def _response(self, answer: Answer, prompt: str) -> Response:
        mask = self._redactor.reply
        reasoning, content, written_calls, *_ = separate(mask(answer.content), prompt)
        calls = tuple(ToolCall(mask(call.name), mask(call.arguments)) for call in answer.tool_calls)
        unshown = not self._takes_tools and '"tools"' in prompt and json.decode(prompt).get("tools")
        return Response(
            content,
            reasoning or None,
            calls or written_calls,
            finish_reason="length" if answer.truncated else None,
            truncated=answer.truncated,
            caveat=TOOLS_NOT_SHOWN if unshown else None,
            latency_ms=answer.latency_ms,
        )
