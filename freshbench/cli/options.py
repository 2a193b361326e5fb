"""Flags that several commands share. None has a default here, so that a flag that was not given can be told apart."""

import math
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]


class Amount(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        amount = super().convert(value, param, ctx)
        if not math.isfinite(amount):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return amount


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _seconds(flag: str, explanation: str, *, above_zero: bool = False) -> Callable[[Command], Command]:
    return click.option(flag, type=Amount(min=0, min_open=above_zero), metavar="SECONDS", help=explanation)


def _count(flag: str, explanation: str, least: int) -> Callable[[Command], Command]:
    return click.option(flag, type=click.IntRange(least, 2**31), metavar="N", help=explanation)


endpoint_options = together(
    click.option("--model", "-m", metavar="NAME", help="The model's name.  [env: FRESHBENCH_MODEL]"),
    click.option("--base-url", metavar="URL", help="Such as http://localhost:8080/v1.  [env: FRESHBENCH_BASE_URL]"),
    click.option("--api-key", metavar="KEY", help="Safer in the environment.  [env: FRESHBENCH_API_KEY]"),
)

sampling_options = together(
    click.option("--temperature", type=Amount(0, 2), help="[default: 0]"),
    _count("--max-tokens", "Cut each reply at this many tokens.  [default: no limit]", 1),
)

pace_options = together(
    _count("--concurrency", "Requests at once.  [default: 1]", 1),
    _seconds("--delay", "Cooldown after each answer.  [default: 2.5, or 0 with --concurrency above 1]"),
    _count("--retries", "More tries after a failure.  [default: 2]", 0),
    _seconds("--retry-backoff", "Wait before the first retry; it doubles.  [default: 1]"),
    _seconds("--patience", "Longest wait through an outage or rate limit with no answer.  [default: 600]"),
    _seconds("--timeout", "Longest request.  [default: no limit]", above_zero=True),
    _seconds("--stall-timeout", "Longest silence within a request.  [default: 1800]", above_zero=True),
    click.option("--stream/--no-stream", default=None, help="[default: stream]"),
)

include_private_option = click.option(
    "--include-private", is_flag=True, help="Also write the prompts and expected answers of private suites."
)
