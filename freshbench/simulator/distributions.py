"""A simulated model whose token probabilities are known, so that its divergence from another is too."""

import math
from dataclasses import dataclass
from random import Random

from freshbench.simulator.completion import tokens
from freshbench.simulator.script import Reply, Request, message_text

_WORDS = tuple(f" w{number}" for number in range(12))
_LENGTH = 64


@dataclass(frozen=True)
class KnownModel:
    """Each context has logits of its own. `noise` is the deviation of what this model adds to them."""

    noise: float = 0.0
    # Whether it goes on from a final assistant message, or answers it as an earlier turn.
    continues: bool = True

    def distribution(self, question: str, begun: str) -> dict[str, float]:
        """Log probabilities by token, likeliest first."""
        shared, own = Random(f"{question}\0{begun}"), Random(f"{question}\0{begun}\0{self.noise}")
        logits = {word if begun else word.strip(): shared.gauss(0, 2) + own.gauss(0, self.noise) for word in _WORDS}
        total = math.log(sum(map(math.exp, logits.values())))
        return {word: logits[word] - total for word in sorted(logits, key=lambda word: -logits[word])}

    def __call__(self, request: Request) -> Reply:
        last = request.body["messages"][-1]
        prefilled = last["role"] == "assistant"
        begun = message_text(last) if prefilled and self.continues else ""
        written, distributions = "", []
        for _ in range(min(request.body.get("max_tokens") or _LENGTH, _LENGTH - len(tokens(begun))) + 1):
            distributions.append(self.distribution(request.question, begun + written))
            written += next(iter(distributions[-1]))
        return Reply(written, distributions=distributions, template_tokens=4 * (prefilled and not self.continues))
