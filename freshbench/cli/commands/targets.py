"""The commands that tell what can be asked: `doctor`, `models` and `harnesses`."""

import asyncio
from typing import Any

import click
from msgspec import structs
from rich.console import Group, RenderableType

from actors.providers import PROVIDERS
from freshbench.base.settings import Settings
from freshbench.cli.flags import command, flags
from freshbench.cli.output import EXIT_ERROR, Output
from freshbench.options.table import OPTIONS, TargetOptions
from freshbench.targets.agents import installed
from freshbench.targets.harnesses.preparation import Readiness, readiness
from freshbench.views.models import models_view
from freshbench.views.setup import checks_view
from freshbench.views.terminal import plain, table
from protocol.errors import FreshBenchError
from protocol.plan import AGENT


@command()
@flags(OPTIONS["model"]._replace(multiplies=False), "base_urls", "api_key", OPTIONS["timeout"]._replace(default="30"))
@click.option(
    "--provider", type=click.Choice(list(PROVIDERS)), help="The API to use, if the model's name has no prefix."
)
@click.option("--probe", "probing", is_flag=True, help="Make exactly one small request, even to a hosted provider.")
@click.option("--offline", is_flag=True, help="Make no request: report only settings and what is installed.")
def doctor(output: Output, /, probing: bool, offline: bool, **given: Any) -> int:
    """Check what an endpoint can do, with a few short requests.

    A missing optional feature is a warning. Only a failed chat request is a failure. Hosted providers are listed, and
    not contacted without --probe. Agent CLIs are listed, and never run.
    """
    from freshbench.targets.checkup import check_up, docker_check
    from freshbench.targets.doctor import Check

    settings = Settings()
    for note in settings.notes():
        output.note(note)
    found = check_up(TargetOptions(**given), settings, output.note, probing=probing, offline=offline)
    error = next((FreshBenchError(c.detail, code="doctor_failed") for c in found.checks if c.status == "FAIL"), None)
    agents, docker = installed(), docker_check()
    listed = [
        Check(f"{AGENT}/{name}", "UNVERIFIED", f"Installed at {path}, and not run.")
        for name, path in agents.items()
        if path
    ]
    data = {**structs.asdict(found), "agents": agents, "docker": docker}
    output.report(data, lambda: checks_view([*found.checks, docker, *listed]), error)
    return EXIT_ERROR if error else 0


@command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--free", is_flag=True, help="Only models whose price is known to be 0.")
@click.option("--provider", type=click.Choice(list(PROVIDERS)), help="Only this provider's.")
@click.option("--base-url", metavar="URL", help="Only this endpoint's.")
@click.option("--refresh", is_flag=True, help="Fetch again a list that is less than a day old.")
def models(
    output: Output, words: tuple[str, ...], free: bool, provider: str | None, base_url: str | None, refresh: bool
) -> int:
    """List models as --model takes them, with prices where they are published.

    It asks your endpoint, each provider that has a key, OpenRouter and Ollama. TEXT keeps the ids that hold its words.
    """
    from freshbench.targets.models import catalogues

    found = asyncio.run(catalogues(Settings(), [provider] if provider else [], base_url, refresh=refresh))
    found = [catalogue.matching(" ".join(words), free=free) for catalogue in found]
    if all(catalogue.status == "failed" for catalogue in found):
        problems = " ".join(catalogue.problem or "" for catalogue in found)
        output.report({"catalogues": found}, None, FreshBenchError(problems, code="no_catalogue", retryable=True))
        return EXIT_ERROR
    output.report({"catalogues": found}, lambda: models_view(found))
    return 0


def _view(found: list[Readiness]) -> RenderableType:
    listed = table("Harness", "Version", "Harbor", "Trials run in", "Status")
    for one in found:
        status = "UNAVAILABLE" if not one.ready else "ready" if one.prepared else "ready; the first run installs Harbor"
        listed.add_row(*map(plain, (one.name, one.version, one.harbor_version, one.environment, status)))
    return Group(listed, *map(plain, dict.fromkeys(problem for one in found for problem in one.problems)))


@command()
def harnesses(output: Output) -> None:
    """List the agents that `run --harness` takes, and what they still need. Nothing is installed or started."""
    found = readiness(Settings().cache_folder)
    output.report({"harnesses": found}, lambda: _view(found))
