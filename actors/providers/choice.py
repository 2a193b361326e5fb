"""Which API a question goes to: its provider's usual one, or Responses where the model can take it nowhere else.

The choice rests on the question and the model alone, so it is the same in every worker and after every `resume`.
"""

from actors.providers import PROVIDERS
from actors.providers.base import Api, has_member
from actors.providers.families import Need, responses_needed
from actors.providers.responses import Responses
from actors.wire.failures import RESPONSES_FOR_TOOLS, RESPONSES_ONLY
from protocol.answers import Failure
from protocol.messages import Ask
from protocol.plan import Target


class ApiChoice:
    def __init__(self, target: Target) -> None:
        self.usual = PROVIDERS[target.provider].api(target)
        self._responses = Responses(target) if target.provider in ("compatible", "openai") else None
        self.apis: list[Api] = list(filter(None, (self.usual, self._responses)))
        self._guessed: Need = responses_needed(target) if target.provider == "openai" else "none"
        self._told: Need = "none"

    def api(self, order: Ask) -> Api:
        needs = (self._guessed, self._told)
        if self._responses and ("all" in needs or ("with tools" in needs and has_member(order.prompt, "tools"))):
            return self._responses
        return self.usual

    def adapt(self, api: Api, failure: Failure, order: Ask) -> bool:
        """Learn from a refusal by `api`. True if the request would now be another, and is worth sending again."""
        if failure.cause.endswith(RESPONSES_ONLY):
            self._told = "all"
        elif failure.cause.endswith(RESPONSES_FOR_TOOLS) and self._told == "none":
            self._told = "with tools"
        elif api is self._responses and failure.kind == "not_found":
            # A gateway may offer every model by Chat Completions alone.
            self._guessed = "none"
        return self.api(order) is not api or api.drop_marks(failure) or api.adapt(failure)
