"""Gets the likelihoods of a question's options by the cheapest request that settles it. Nothing is ever guessed."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import structs

from actors.providers.base import Api
from actors.providers.completions import NO_ECHO, NO_PROBABILITIES, NOT_LISTED, TEMPLATED, Echo, NextToken
from protocol.answers import Failure, Response
from protocol.likelihoods import raw_prompt, read_raw
from protocol.messages import Ask
from protocol.plan import Target
from protocol.probabilities import TOP_TOKENS

# What most servers give, what nearly always holds a letter, and all of any vocabulary.
_TOPS = (TOP_TOKENS, 1000, 300_000)
_TRIAL_TEXT, _TRIAL_OPTIONS = "The first letters are A, B and", (" C", " D")
_LACKS = {failure.cause for failure in (NO_ECHO, NO_PROBABILITIES, TEMPLATED)}
_USED = ("prompt_tokens", "completion_tokens", "cost_usd")

_Outcome = Response | Failure


class Weigher:
    def __init__(self, target: Target, request: Callable[[Api, Ask], Awaitable[_Outcome]]) -> None:
        self._target, self._request = target, request
        self._lists, self._echo = [NextToken(target, top) for top in _TOPS], Echo(target)
        self.apis: list[Api] = [*self._lists, self._echo]
        # Any other server was tried before the run.
        self._untried = target.server is not None
        self._inability: Failure | None = None
        self._trying = asyncio.Lock()

    async def ask(self, order: Ask) -> _Outcome:
        async with self._trying:
            if self._untried:
                self._untried, self._inability = False, await self.inability(endings=self._target.needs_echo)
        if self._inability:
            return self._inability
        order = structs.replace(order, stream=False)
        endings = bool(read_raw(order.prompt).endings)
        outcome = await (self._request(self._echo, order) if endings else self._next_token(order))
        # Only a question of our own tells a server that cannot from one that balks at this text.
        if isinstance(outcome, Failure) and outcome.kind == "rejected":
            return await self.inability(endings=endings) or outcome
        return outcome

    async def _next_token(self, order: Ask) -> _Outcome:
        """One listed option settles it, since those that are not listed are less likely."""
        tries: list[_Outcome] = []
        for api in self._lists:
            tries.append(outcome := await self._request(api, order))
            if not _is(outcome, NOT_LISTED):
                break
        # A longer list was refused, or did not help.
        if isinstance(outcome, Failure) and outcome.kind == "rejected" and len(tries) > 1:
            tries.append(outcome := await self._request(self._echo, order))
            outcome = NOT_LISTED if _is(outcome, NO_ECHO) else outcome
        used: dict[str, Any] = {name: [getattr(each, name) for each in tries] for name in _USED}
        totals: dict[str, Any] = {name: sum(filter(None, each)) for name, each in used.items() if any(each)}
        return structs.replace(outcome, **totals)

    async def inability(self, *, endings: bool) -> Failure | None:
        """Why no such question can be asked here. None also where the server does not say, as when it is down."""
        order = Ask(0, 0, raw_prompt(_TRIAL_TEXT, next_tokens=_TRIAL_OPTIONS), stream=False)
        # The list comes first: a server that knows no `echo` may take 0 tokens for no limit.
        for api in (self._lists[0], self._echo)[: 1 + endings]:
            outcome = await self._request(api, order)
            if isinstance(outcome, Response) or _is(outcome, NOT_LISTED):
                continue
            if outcome.kind not in ("rejected", "not_found"):
                return None
            return self._unable(outcome, echo=api is self._echo)
        return None

    def _unable(self, failure: Failure, *, echo: bool) -> Failure:
        reason = failure.cause
        if reason not in _LACKS:
            reason = f"{(NO_ECHO if echo else NO_PROBABILITIES).cause}: {reason}"
        able = "vLLM, or run mmlu, which needs none" if echo else "llama.cpp or vLLM"
        cure = "Check --base-url, or serve" if failure.kind == "not_found" and not self._target.server else "Serve"
        advice = (
            f"{self._target.name} cannot be asked by the paper protocol at {self._target.base_url}: {reason}. "
            f"{cure} it with {able}. Without --protocol it is asked by chat."
        )
        return Failure("fatal", "no paper protocol", advice=advice)


def _is(outcome: _Outcome, failure: Failure) -> bool:
    """Whatever it cost."""
    return isinstance(outcome, Failure) and outcome.cause == failure.cause
