"""Asks an agent: one process for each order, in an empty folder or its `cwd`, with the question on its stdin."""

import asyncio
import re
import shutil
import tempfile
import time
from pathlib import Path

from msgspec import structs

from actors.connection import before_post
from actors.providers.base import UnsendableError
from actors.providers.families import price_of
from actors.providers.history import with_history
from actors.wire.redaction import Redactor
from actors.wire.reply import MAX_REPLY_SIZE
from actors.wire.values import well_formed
from actors.worker.agents.clis import CLIS, Call, Cli
from actors.worker.agents.complaints import diagnose, logged_out
from actors.worker.agents.prompts import messages_of
from actors.worker.askers import Asker, for_order, time_left_s
from actors.worker.billing import billed, cost_of
from actors.worker.program import Ended, run_program
from protocol.answers import Failure, Response
from protocol.environment import child_environment
from protocol.messages import Ask
from protocol.plan import Credentials, Target
from suites.replies.separation import separate

_LOGIN_CHECK_TIMEOUT_S = 20.0
_LOGGED_OUT = re.compile(rb'"loggedIn": ?false|not logged in', re.IGNORECASE)
_STDERR_READ = 1500


class Agent(Asker):
    def __init__(self, target: Target, credentials: Credentials) -> None:
        self._target = target
        name, _, model = target.model.partition("/")
        self._cli = Cli() if target.command else CLIS[name]
        self._command = target.command or (name,)
        self._name = Path(self._command[0]).name
        # One word, so that no model's name can pass for a flag.
        self._model = [f"--model={model}"] if model and not target.command else []
        self._environment = child_environment() | dict(credentials.environment)
        self._redactor = Redactor(credentials)
        # A key may serve where the CLI's own check sees no login.
        self._checks_login = bool(self._cli.login_check) and not credentials.environment
        self._login: asyncio.Task[Ended] | None = None

    async def ask(self, order: Ask) -> Response | Failure:
        if order.history:
            order = structs.replace(order, prompt=with_history(order.prompt, order.history))
        try:
            if await self._is_logged_out():
                return logged_out(self._name, self._cli.login)
            started = time.monotonic()
            ended = await self._run(order)
            outcome = self._outcome(ended, order, time.monotonic() - started)
            return self._billed(outcome, self._cli.used(ended.stdout)) if isinstance(outcome, Failure) else outcome
        except UnsendableError as error:
            return Failure("rejected", f"{self._name} cannot take {error}")
        except OSError as error:
            advice = f"{self._name} could not be started ({error.strerror}). Check that it is installed, then resume."
            return Failure("fatal", "the agent could not be started", advice=advice)

    async def _is_logged_out(self) -> bool:
        if not self._checks_login:
            return False
        self._login = self._login or asyncio.create_task(self._run(None))
        ended = await asyncio.shield(self._login)
        return ended.status == 1 and bool(_LOGGED_OUT.search(ended.stdout + ended.stderr))

    async def _run(self, order: Ask | None) -> Ended:
        """With no order, it checks the login."""
        with tempfile.TemporaryDirectory(prefix="freshbench-agent-", ignore_cleanup_errors=True) as scratch:
            if order:
                call = self._cli.call(messages_of(order.prompt), Path(scratch))
                arguments = [*call.arguments, *self._model]
                timeout_s = time_left_s(self._target.pace, order) or self._target.pace.stall_timeout_s
            else:
                call, arguments, timeout_s = Call([], ""), list(self._cli.login_check), _LOGIN_CHECK_TIMEOUT_S
            for name, text in call.files.items():
                Path(scratch, name).write_bytes(text.encode())
            Path(scratch, "work").mkdir(0o700)
            folder = Path(self._target.cwd or Path(scratch, "work"))
            # Found from here, as it was before the run, since PATH may name folders relative to this one.
            found = shutil.which(self._command[0], path=self._environment.get("PATH"))
            program = str(Path(found).absolute()) if found else self._command[0]
            if order and (notify := before_post.get()):
                notify()
            return await run_program(
                [program, *self._command[1:], *arguments],
                stdin=call.stdin.encode(),
                environment=self._environment | call.environment | {"PWD": str(folder)},
                folder=str(folder),
                timeout_s=timeout_s,
                max_output=MAX_REPLY_SIZE,
                scratch=scratch,
            )

    def _outcome(self, ended: Ended, order: Ask, elapsed_s: float) -> Response | Failure:
        if ended.status == "overflow":
            return Failure("rejected", f"reply longer than {MAX_REPLY_SIZE >> 20} MB")
        said = self._cli.read(ended.stdout)
        if ended.status == 0 and isinstance(said, Response):
            return for_order(self._completed(said, elapsed_s), order)
        if isinstance(said, Failure):
            return said
        # Masked before it is cut, so that no key is cut in two.
        stderr = self._redactor.reply(ended.stderr.decode(errors="replace"))[-_STDERR_READ:]
        text = said[:_STDERR_READ] if said and isinstance(said, str) else stderr
        failure: Failure | None = Failure("transient", "timeout")
        if ended.status != "timeout":
            failure = diagnose(text, order.prompt, self._name, self._cli.login, time.time())
        if failure is None:
            cause = f"exit status {ended.status}" if ended.status else "no reply in the output"
            advice = f"{self._name} gave no answer ({cause}). `freshbench inspect --case ID` shows what it said."
            # So one that has never answered stops its target, and is not waited for as in an outage.
            failure = Failure("foreign", cause, advice=advice)
        return structs.replace(failure, detail=self._redactor.detail(text))

    def _billed(self, failure: Failure, used: Response) -> Failure:
        """An agent says 0 for a call that never reached its model."""
        failure = billed(failure, used, price_of(self._target))
        figures = ("prompt_tokens", "completion_tokens", "cost_usd")
        return structs.replace(failure, **{name: getattr(failure, name) or None for name in figures})

    def _completed(self, response: Response, elapsed_s: float) -> Response:
        reasoning, content, *_ = separate(self._redactor.reply(well_formed(response.content)))
        completion, thought = response.completion_tokens, response.reasoning_tokens
        cost = cost_of(response, price_of(self._target))
        if completion is not None and thought is not None:
            visible = max(0, completion - thought)
            response = structs.replace(response, output_tokens=visible, token_split_source="server")
        return structs.replace(
            response, content=content, reasoning_content=reasoning or None, cost_usd=cost, latency_ms=elapsed_s * 1000
        )
