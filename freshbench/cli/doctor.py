"""`doctor`."""

import asyncio

import click

from freshbench.cli.options import Amount, endpoint_options
from freshbench.cli.output import EXIT_ERROR, Output, json_option
from freshbench.doctor import Check, examine
from freshbench.settings import Settings
from freshbench.targets import TargetOptions, new_target
from freshbench.views.setup import checks_view
from protocol.errors import FreshBenchError


@click.command()
@endpoint_options
@click.option(
    "--timeout",
    type=Amount(min=0, min_open=True),
    default=30,
    metavar="SECONDS",
    help="Longest request.  [default: 30]",
)
@json_option
@click.pass_obj
def doctor(output: Output, model: str | None, base_urls: tuple[str, ...], api_key: str | None, timeout: float) -> int:
    """Check what an endpoint can do, with a few short requests.

    A missing optional feature is a warning. Only a failed chat request is a failure.
    """
    settings = Settings()
    target, credentials = new_target(TargetOptions(model=model, base_urls=base_urls, api_key=api_key), settings)
    for note in settings.notes():
        output.note(note)
    output.note(f"Checking {target.model} at {target.base_url}")

    async def collect() -> list[Check]:
        return [check async for check in examine(target, credentials, timeout)]

    checks = asyncio.run(collect())
    error = next((FreshBenchError(c.detail, code="doctor_failed") for c in checks if c.status == "FAIL"), None)
    data = {"model": target.model, "base_url": target.base_url, "checks": checks}
    output.report(data, lambda: checks_view(checks), error)
    return EXIT_ERROR if error else 0
