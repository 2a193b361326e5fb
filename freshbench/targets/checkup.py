"""Decides what `doctor` contacts: a server of the user's own, and a hosted provider only when told to probe it."""

import asyncio
from collections.abc import Callable

from msgspec import Struct, structs

from actors.providers import PROVIDERS
from freshbench.base.settings import Settings
from freshbench.options.table import TargetOptions
from freshbench.targets.doctor import Check, examine, probe, unverified
from freshbench.targets.harnesses.docker import engine_problem
from freshbench.targets.resolving import new_target
from freshbench.targets.served import ServedModels
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Credentials, Target

_TIMEOUT_S = 30.0


class Checkup(Struct, frozen=True):
    model: str | None
    base_url: str | None
    checks: list[Check]


def docker_check() -> Check:
    if problem := engine_problem():
        return Check("docker", "WARN", f"Only harnesses require it. {problem}")
    return Check("docker", "PASS", "The engine answers, and has Compose.")


def check_up(
    said: TargetOptions,
    settings: Settings,
    note: Callable[[str], None],
    *,
    probing: bool = False,
    offline: bool = False,
) -> Checkup:
    if probing and offline:
        raise FreshBenchError("--probe makes a request. Leave out it or --offline.", code="usage")
    if probing and not (said.model or settings.is_set("FRESHBENCH_MODEL")):
        raise FreshBenchError("--probe needs a model: add --model, such as openai/MODEL.", code="usage")
    named = said.model or said.base_urls or said.api_key or said.provider
    chosen = named or any(map(settings.is_set, ("FRESHBENCH_BASE_URL", "FRESHBENCH_MODEL")))
    target = None
    if chosen or not settings.configured_providers():
        target, credentials = new_target(said, settings)
        if target.server:
            raise FreshBenchError(f"Only a run starts the server of {target.name}. Try `run --limit 1`.", code="usage")
        if target.provider == AGENT and probing:
            raise FreshBenchError(f"Only a run starts {target.name}. Try `run --limit 1`.", code="usage")

    if target is None:
        note("No endpoint is set. To check a server of your own, give --base-url.")
        checks = unverified(settings, None)
    elif target.provider == AGENT:
        checks = unverified(settings, None)
    elif PROVIDERS[target.provider].hosted and not probing:
        checks = unverified(settings, target)
    elif offline:
        key = "a key" if credentials.key else "no key"
        model = f"{target.model} at " if said.model or settings.is_set("FRESHBENCH_MODEL") else ""
        detail = f"{model}{target.base_url}, with {key}, is not contacted."
        checks = [Check("endpoint", "UNVERIFIED", detail), *unverified(settings, None)]
    else:
        try:
            if served := ServedModels(settings)(said):
                target, credentials = new_target(structs.replace(said, model=served), settings)
        except FreshBenchError as several:
            # A run would stop here, but the server can still be checked.
            note(str(several))
        note(f"Checking {target.model} at {target.base_url}")
        checks = asyncio.run(_contact(target, credentials, said.timeout or _TIMEOUT_S, probing))
        checks += [check for check in unverified(settings, None) if check.name != target.provider]
    return Checkup(target.model if target else None, target.base_url if target else None, checks)


async def _contact(target: Target, credentials: Credentials, timeout_s: float, probing: bool) -> list[Check]:
    if probing:
        return [await probe(target, credentials, timeout_s)]
    return [check async for check in examine(target, credentials, timeout_s)]
