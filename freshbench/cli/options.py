"""Flags that several commands share. None has a default here, so that a flag that was not given can be told apart."""

import math
import re
from collections.abc import Callable
from typing import Any

import click
from msgspec import json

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


def _json_object(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, Any] | None:
    try:
        return None if text is None else json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"""give a JSON object, such as '{{"top_k": 20}}' ({error}).""") from None


def _headers(_: click.Context, __: click.Parameter, lines: tuple[str, ...]) -> dict[str, str] | None:
    pairs = [re.split("[:=]", line, maxsplit=1) for line in lines]
    if any(len(pair) != 2 for pair in pairs):
        raise click.BadParameter("write a header as 'Name: value'.")
    return {name.strip(): value.strip() for name, value in pairs} or None


def _share(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    share = float(Amount(min=0).convert(text.removesuffix("%"), parameter, context))
    share = round(share / 100, 12) if text.endswith("%") else share
    if share > 1:
        raise click.BadParameter("give a share such as 0.8, or a percentage such as 80%.")
    return share


endpoint_options = together(
    click.option("--model", "-m", metavar="NAME", help="The model's name.  [env: FRESHBENCH_MODEL]"),
    click.option(
        "--base-url",
        "base_urls",
        multiple=True,
        metavar="URL",
        help="Such as http://localhost:8080/v1.  [env: FRESHBENCH_BASE_URL]",
    ),
    click.option("--api-key", metavar="KEY", help="Safer in the environment.  [env: FRESHBENCH_API_KEY]"),
)

sampling_options = together(
    click.option("--temperature", type=Amount(0, 2), help="[default: 0]"),
    _count("--max-tokens", "Cut each reply at this many tokens.  [default: no limit]", 1),
    click.option("--top-p", type=Amount(0, 1), help="[default: the server's]"),
    _count("--sampling-seed", "The model's own seed; each repetition adds 1.", 0),
    click.option("--reasoning-effort", metavar="LEVEL", help="Such as low, medium or high."),
    click.option("--extra-body", metavar="JSON", callback=_json_object, help="More fields for each request."),
    click.option(
        "--header",
        "--extra-header",
        "headers",
        metavar="'NAME: VALUE'",
        multiple=True,
        callback=_headers,
        help="Send this too; may repeat. ${VARIABLE} is read from the environment.",
    ),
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

selection_options = together(
    click.option("--limit", "--questions", "-n", type=click.IntRange(1, 2**31), metavar="N", help="Questions a suite."),
    click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only questions with this tag; may repeat."),
    click.option("--category", "categories", metavar="NAME", multiple=True, help="Only this category; may repeat."),
    click.option("--id", "ids", metavar="ID", multiple=True, help="Only this question; may repeat."),
)

gate_option = click.option(
    "--min-accuracy",
    metavar="SHARE",
    callback=_share,
    help="Exit 3 if a target scores less, counting its unresolved cases as wrong.",
)

result_file_option = click.option(
    "--output", "-o", "result_file", type=click.Path(), help="The result file, or a folder for them."
)

run_argument = click.argument("name", metavar="[RUN]", default="latest")

include_private_option = click.option(
    "--include-private", is_flag=True, help="Also write the prompts and expected answers of private suites."
)
