"""Scripts for the simulated endpoint. Each supplies the trouble; what follows from it is the real run's doing."""

import itertools
import json
import os
import signal
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from freshbench.simulator.script import Raw, Reply, Request, error
from protocol.answers import ToolCall
from suites.examples import EXAMPLES

PretendModel = Callable[[Request], Reply]
Respond = Callable[[Request], Reply | Raw]

RETRY_AFTER_S = 1


class Scenario(NamedTuple):
    about: str
    # Puts the trouble in front of a model that has none.
    script: Callable[[PretendModel], Respond]
    concurrency: int
    # Those of its questions that are tagged "easy" are asked.
    suite: Path = EXAMPLES


def rate_limited(model: PretendModel, slots: int = 2) -> Respond:
    def respond(request: Request) -> Reply | Raw:
        if request.in_flight > slots:
            return error(429, "Too many requests at once.", code="rate_limit_exceeded", retry_after=RETRY_AFTER_S)
        return model(request)

    return respond


def _refusing(_: PretendModel) -> Respond:
    return lambda _: error(401, "Incorrect API key provided.", code="invalid_api_key")


def _truncating(model: PretendModel) -> Respond:
    arrivals = itertools.count(1)

    def respond(request: Request) -> Reply:
        arrival, reply = next(arrivals), model(request)
        if arrival == 2:
            return Reply(reasoning="Let me take this one step at a", finish_reason="length", first_token_s=0.2)
        return replace(reply, cut=arrival == 3)

    return respond


def _cancelling(model: PretendModel) -> Respond:
    arrivals = itertools.count(1)

    def respond(request: Request) -> Reply:
        if next(arrivals) == 4:
            os.kill(os.getpid(), signal.SIGINT)
        return model(request)

    return respond


def _conversing(_: PretendModel) -> Respond:
    def respond(request: Request) -> Reply | Raw:
        if request.turn == 2 and request.attempt == 1:
            return error(503, "The model is loading.")
        if not request.results or "parcel" in request.question:
            return Reply(tool_calls=[ToolCall("last_order", "{}")], first_token_s=0.1)
        order = json.loads(request.results[-1])
        return Reply(str(order["id" if "number" in request.prompt else "total"]), first_token_s=0.1)

    return respond


SCENARIOS = {
    "success": Scenario("every request is answered, and the run completes.", lambda model: model, 2),
    "rate-limit": Scenario(
        "the endpoint takes two requests at once and gives the rest a 429. The run waits, slows down and completes.",
        rate_limited,
        6,
    ),
    "authentication": Scenario(
        "the endpoint refuses the key with a 401. The run stops without retrying, and has no score.", _refusing, 1
    ),
    "truncated": Scenario(
        "one reply runs into the token limit, and fails. Another loses its connection half way, and is asked again.",
        _truncating,
        2,
    ),
    "conversation": Scenario(
        "each second turn gets a 503, and only that turn is asked again. One case passes, and one runs out of turns.",
        _conversing,
        2,
        Path(__file__).with_name("conversations.yaml"),
    ),
    "cancel": Scenario(
        "the run gets SIGINT, as from Ctrl-C, during its fourth request. It keeps all four answers.", _cancelling, 1
    ),
}
