"""A target that answers each order with one trial, on a copy of the task and the image that the plan names."""

import asyncio
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from msgspec import json, structs

from actors.connection import before_post
from actors.providers import PROVIDERS
from actors.providers.families import price_of
from actors.wire.redaction import Redactor
from actors.worker.askers import Asker
from actors.worker.billing import billed, cost_of
from actors.worker.harbor import evidence, text_task
from actors.worker.harbor.outcome import TrialReport, failure_of
from actors.worker.harbor.workspace import Workspace
from protocol.answers import Failure, Response
from protocol.messages import Ask
from protocol.plan import Credentials, Target
from suites.loading.tasks import fingerprint

_MAX_TAIL = 1500


class Trials(Asker):
    def __init__(self, target: Target, credentials: Credentials) -> None:
        assert target.harness
        self._target, self._harness, self._credentials = target, target.harness, credentials
        self._redactor = Redactor(credentials)
        self._threads = ThreadPoolExecutor(target.pace.concurrency)

    async def ask(self, order: Ask) -> Response | Failure:
        try:
            if record_exposure := before_post.get():
                record_exposure()
            return await asyncio.wrap_future(self._threads.submit(self._attempt, json.decode(order.prompt)))
        except OSError as error:
            return Failure("transient", "the trial could not be set up", self._redactor.detail(str(error)))

    def _attempt(self, prompt: dict[str, Any]) -> Response | Failure:
        began, task = time.monotonic(), prompt.get("task")
        with Workspace(self._target, self._credentials) as workspace:
            copy = workspace.folder / "task"
            if task:
                shutil.copytree(task["path"], copy, symlinks=True)
                if fingerprint(Path(task["path"])) != task["sha256"]:
                    return Failure("rejected", "the task has changed since the run began")
            else:
                text_task.write(copy, prompt["messages"], self._target)
            outcome = workspace.drive(
                [copy], image=self._harness.images.get(task["sha256"] if task else text_task.TEXT)
            )
            if outcome is None:
                return Failure("transient", "Harbor crashed", self._tail(evidence.read(workspace.log)))
            found = evidence.gather(workspace.trial_folder, self._redactor)
            fault = evidence.opencode_fault(workspace.trial_folder) if self._harness.name == "opencode" else None
            used = self._used(outcome)
            if failure := failure_of(outcome, found.verifier, fault):
                told = (self._redactor.detail(outcome.message), self._tail(found.verifier))
                return billed(structs.replace(failure, detail="\n".join(filter(None, told))), used, None)
            answer = "" if task else evidence.read(workspace.trial_folder / "verifier" / text_task.ANSWER)
        return structs.replace(
            used,
            content=self._redactor.reply(answer),
            finish_reason=", ".join(outcome.exceptions) or "stop",
            latency_ms=round((time.monotonic() - began) * 1000),
            reward=outcome.reward if task else None,
            evidence=found,
        )

    def _tail(self, text: str) -> str:
        return self._redactor.detail(self._redactor.everywhere(text)[-_MAX_TAIL:])

    def _used(self, outcome: TrialReport) -> Response:
        """Only the tokens and the cost. Agents write 0 for what they do not know."""
        used = Response(
            prompt_tokens=outcome.prompt_tokens or None,
            cached_prompt_tokens=outcome.cached_prompt_tokens or None,
            completion_tokens=outcome.completion_tokens or None,
        )
        target, cost = self._target, cost_of(used, price_of(self._target))
        # Harbor prices a model by its name, whoever serves it.
        if cost is None and PROVIDERS[target.provider].is_own_host(target.base_url):
            cost = outcome.cost_usd or None
        return structs.replace(used, cost_usd=cost)
