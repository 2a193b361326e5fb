"""Keeps a run within its budget.

What the requests in flight are likely to use is set aside before another is made, so a run overshoots by about
one answer a target, not by its concurrency. Until a target's first answer shows what one uses, it asks one at a time.
"""

from collections.abc import Sequence

from actors.store.totals import BILLION, TargetTotals
from protocol.addresses import on_this_machine
from protocol.answers import Response
from protocol.plan import OWN_SERVER, Budget, Target
from protocol.tokens import written_tokens

_LEFT_OUT = "--max-cost leaves this target out: it is on this machine, and has no price. Give it one if it costs money."
_NO_COST = "--max-cost cannot count this target: no cost was reported for it, and it has no --price."
_NO_USAGE = (
    "No token counts were reported, so the budget goes by an estimate from the text. "
    "That misses hidden reasoning and whatever an agent adds."
)


class Meter:
    """What one target has used."""

    def __init__(self, budget: Budget, target: Target, past: TargetTotals, *, free: bool) -> None:
        self._budget, self._price = budget, target.price
        self.answers = past.answers - past.reused.answers
        self.tokens = past.prompt_tokens + past.completion_tokens + past.guessed_tokens
        self.tokens += past.failed_tries.guessed_tokens
        self._cost = past.cost / BILLION + self._at_price(past.unpriced_prompt_tokens, past.unpriced_completion_tokens)
        # Of `tokens`, those of discarded replies that the server neither counted nor priced.
        self._guessed = past.failed_tries.guessed_tokens
        self.priced = bool(target.price or past.priced or past.failed_tries.priced)
        self._local = free
        self.in_flight = 0
        self.cost_unknown = False

    @property
    def free(self) -> bool:
        """A model on this machine that has no price costs nothing that a budget is about."""
        return self._local and not self.priced

    def _at_price(self, read: int, written: int) -> float:
        return self._price.of(read, written) if self._price else 0.0

    def add(self, response: Response, prompt_tokens: int) -> str | None:
        """Returns what the user should know, if the budget cannot count this answer exactly."""
        read, written, cost = response.prompt_tokens or prompt_tokens, written_tokens(response), response.cost_usd
        self.answers += 1
        self.tokens += read + written
        self._cost += self._at_price(read, written) if cost is None else cost
        self.priced |= cost is not None
        # An error about broken output seldom says what was used.
        if response.malformed:
            return None
        self.cost_unknown |= cost is None and not self._price
        uncosted = self._budget.max_cost is not None and cost is None
        if uncosted and not self._price:
            return _LEFT_OUT if self.free else _NO_COST
        uncounted = not response.prompt_tokens or response.completion_tokens is None
        return _NO_USAGE if uncosted or (uncounted and self._budget.max_total_tokens is not None) else None

    def waste(self, said: int, guessed: int, cost_usd: float | None) -> None:
        self.tokens += said + guessed
        self._guessed += guessed
        self._cost += cost_usd or 0.0
        self.priced |= cost_usd is not None
        self.cost_unknown |= said > 0 and not self.priced

    @property
    def likely_cost(self) -> float:
        """With the guessed tokens at the price of the others."""
        return self._cost * (1 + self._guessed / max(1, self.tokens - self._guessed))


def tokens_of(response: Response, prompt_tokens: int) -> int:
    """Roughly, where the server does not say."""
    return (response.prompt_tokens or prompt_tokens) + written_tokens(response)


class Spending:
    def __init__(self, budget: Budget, targets: Sequence[Target], totals: Sequence[TargetTotals]) -> None:
        self._budget = budget
        self._limited = budget != Budget()
        local = [
            target.price is None
            and target.provider in (*OWN_SERVER, "ollama")
            and all(map(on_this_machine, target.urls))
            for target in targets
        ]
        self.meters = [
            Meter(budget, target, past, free=free and not all(local))
            for target, past, free in zip(targets, totals, local, strict=True)
        ]

    def _most_cost(self, target: int) -> float | None:
        return None if self.meters[target].free else self._budget.max_cost

    def spent(self, target: int) -> tuple[str, str] | None:
        """Why the target must stop, if it must: the cause, and advice."""
        if not self._limited:
            return None
        most_cost, most_tokens = self._most_cost(target), self._budget.max_total_tokens
        if most_tokens is not None and (tokens := sum(meter.tokens for meter in self.meters)) >= most_tokens:
            return "token budget spent", f"{tokens:,} tokens are used. Resume with a higher --max-total-tokens."
        if (
            most_cost is not None
            and (cost := sum(meter.likely_cost for meter in self.meters)) >= most_cost - 1 / BILLION
        ):
            return "budget spent", f"${cost:.4f} is spent. Resume with a higher --max-cost."
        if most_cost is not None and self.meters[target].cost_unknown:
            return (
                "cost unknown",
                "No cost was reported, so --max-cost cannot be kept. Resume with --price IN,OUT.",
            )
        return None

    def allows(self, target: int) -> bool:
        if not self._limited:
            return True
        most_cost, most_tokens = self._most_cost(target), self._budget.max_total_tokens
        if most_cost is None and most_tokens is None:
            return True
        own = self.meters[target]
        if not own.answers or (most_cost is not None and not own.priced):
            return not own.in_flight
        shares = [(meter, 1 + meter.in_flight / max(1, meter.answers)) for meter in self.meters]
        return (most_tokens is None or sum(meter.tokens * share for meter, share in shares) < most_tokens - 0.5) and (
            most_cost is None or sum(meter.likely_cost * share for meter, share in shares) < most_cost - 1 / BILLION
        )
