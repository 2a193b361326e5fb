"""OpenAI, and whatever else OPENAI_BASE_URL names."""

from typing import Any

from actors.worker.providers.base import Provider
from actors.worker.providers.chat_completions import ChatCompletions
from protocol.answers import Failure
from protocol.plan import Target

_URL = "https://api.openai.com/v1"
_NEWER_CAP = "max_completion_tokens"


class OpenAi(ChatCompletions):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        # OpenAI's reasoning models refuse the older name. Ollama ignores the newer one, and then has no limit.
        self._cap = _NEWER_CAP if target.base_url.startswith(_URL) else "max_tokens"

    def adapt(self, failure: Failure) -> bool:
        if "max_tokens" not in failure.detail or _NEWER_CAP not in failure.detail:
            return False
        self._cap = _NEWER_CAP
        self._opening.cache_clear()
        return True

    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        fields = super().fields(stream, temperature, seed)
        fields[self._cap] = fields.pop("max_tokens")
        return fields


PROVIDER = Provider("openai", OpenAi, _URL, "OPENAI_BASE_URL", "OPENAI_API_KEY")
