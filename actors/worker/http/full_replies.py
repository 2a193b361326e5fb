"""Asks a server to write up to the token limit whatever the model says, and does without where it refuses."""

from typing import Any

from msgspec import json, structs

from actors.worker.askers import Asker
from actors.worker.http.client import Client
from protocol.answers import Failure, Response
from protocol.messages import Ask, Glimpse
from protocol.plan import Credentials, Target


class FullReplies(Asker):
    def __init__(self, target: Target, credentials: Credentials) -> None:
        own = json.decode(credentials.extra_body or target.sampling.extra_body or "{}")
        ways: list[dict[str, Any]] = [
            {"ignore_eos": True, "min_tokens": target.sampling.max_tokens},
            {"ignore_eos": True},
            {},
        ]
        # The user's own members win. The first way that brings an answer is kept to.
        self._clients = [
            Client(target, structs.replace(credentials, extra_body=json.encode(way | own).decode())) for way in ways
        ]

    async def ask(self, order: Ask) -> Response | Failure:
        for client in self._clients:
            outcome = await client.ask(order)
            if isinstance(outcome, Response):
                self._clients = [client]
            if isinstance(outcome, Response) or outcome.kind not in ("rejected", "fatal"):
                break
        return outcome

    def glimpse(self) -> Glimpse | None:
        return self._clients[0].glimpse()
