"""OpenRouter, told neither to shorten a prompt nor to ignore a setting that the user chose."""

from typing import Any

from msgspec import structs

from actors.worker.providers.base import Provider
from actors.worker.providers.chat_completions import ChatCompletions
from protocol.answers import Failure

_NO_ROUTE = "can handle the requested parameters"


class OpenRouter(ChatCompletions):
    def fields(self, stream: bool, temperature: float | None, seed: int | None) -> dict[str, Any]:
        fields = super().fields(stream, temperature, seed)
        effort = fields.pop("reasoning_effort")
        return fields | {
            "reasoning": {"effort": effort} if effort else None,
            # Small endpoints drop the middle of a long prompt by default. The switch has an old and a new spelling.
            "transforms": [],
            "plugins": [{"id": "context-compression", "enabled": False}],
            # Also for our own temperature: a run must not record one that was ignored.
            "provider": {"require_parameters": True},
        }

    def reconsider(self, failure: Failure, body: bytes) -> Failure:
        if _NO_ROUTE not in failure.detail:
            return failure
        # It does not say which setting is at fault, so the temperature is the first to be tried without.
        advice = (
            f"No provider behind OpenRouter serves {self.target.model!r} with all the settings given. Leave out "
            "--temperature, --top-p, --sampling-seed, --reasoning-effort or --max-tokens, or choose another --model."
        )
        sent = b'"temperature":' in body.partition(b'"messages"')[0]
        return structs.replace(failure, kind="fatal", cause="settings refused", advice=advice, refuses_temperature=sent)


PROVIDER = Provider(
    "openrouter",
    OpenRouter,
    "https://openrouter.ai/api/v1",
    "OPENROUTER_BASE_URL",
    "OPENROUTER_API_KEY",
    reports_cost=True,
)
