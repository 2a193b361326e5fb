"""OpenAI."""

from typing import Any

from actors.worker.providers.base import Provider
from actors.worker.providers.chat_completions import ChatCompletions


class OpenAi(ChatCompletions):
    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        fields = super().fields(stream, temperature, seed)
        # Reasoning models refuse the older name.
        fields["max_completion_tokens"] = fields.pop("max_tokens")
        return fields


PROVIDER = Provider("openai", OpenAi, "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY")
