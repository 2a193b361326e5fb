"""Asks for token probabilities and for a given reply to be continued, of a server that may refuse either."""

import re
from collections.abc import Awaitable, Callable

from msgspec import structs

from actors.providers.base import has_member
from actors.providers.choice import ApiChoice
from actors.providers.history import with_prefill
from protocol.answers import Failure, Response
from protocol.messages import Ask
from protocol.probabilities import Prefill

# Several hosts allow no more.
_FEW_TOKENS = 5
_PROBABILITIES = re.compile(r"log[ _]?prob|can handle the requested parameters", re.IGNORECASE)
_PREFILL = re.compile(r"prefill|continue_final_message|(last|final) (message|role)|must alternate", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"not support|unsupported|incompatible|must ", re.IGNORECASE)
_NOT_CONTINUED = Response(finish_reason="prefill refused", prompt_tokens=0, completion_tokens=0, as_sent="{}")


def _refuses(failure: Failure, what: re.Pattern[str]) -> bool:
    """Some servers refuse with a 500. A passing fault is no refusal, since it would change what is measured."""
    lasting = failure.kind in ("rejected", "fatal") or (
        failure.kind == "transient" and _UNSUPPORTED.search(failure.detail)
    )
    return bool(lasting and what.search(failure.detail))


class Prober:
    def __init__(self, top_tokens: int, choice: ApiChoice, ask: Callable[[Ask], Awaitable[Response | Failure]]) -> None:
        self._choice, self._ask = choice, ask
        # By whether the question offers tools, with which alone a server may refuse.
        self._top_tokens = dict.fromkeys((False, True), top_tokens)

    async def ask(self, order: Ask) -> Response | Failure:
        if order.history and (prefill := Prefill.of(order.history[-1].messages)):
            order = structs.replace(order, prompt=with_prefill(order.prompt, prefill), history=(), prefill=prefill)
        continues, tools = bool(order.prefill and order.prefill.content), has_member(order.prompt, "tools")
        if continues and not self._choice.api(order).may_continue:
            return _NOT_CONTINUED
        while True:
            sent = self._top_tokens[tools]
            outcome = await self._ask(structs.replace(order, top_tokens=sent))
            if isinstance(outcome, Response):
                return outcome
            # The same question was answered without the prefill.
            if continues and (outcome.kind == "rejected" or _refuses(outcome, _PREFILL)):
                return _NOT_CONTINUED
            if not (sent and _refuses(outcome, _PROBABILITIES)):
                return outcome
            self._top_tokens[tools] = min(self._top_tokens[tools], _FEW_TOKENS if sent > _FEW_TOKENS else 0)
