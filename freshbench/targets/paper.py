"""Refuses, before a run, the targets that cannot be asked by the paper protocol."""

from collections.abc import Sequence

from msgspec import structs

from actors.providers import PROVIDERS
from freshbench.base.coroutines import run_to_end
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Credentials, Target

# A server that takes longer is found out by the run's first question.
_TIMEOUT_S = 30.0


def weighed(asking: Sequence[tuple[Target, Credentials]], *, endings: bool) -> list[tuple[Target, Credentials]]:
    """The targets as the protocol asks them. Refuses what can be told without asking them."""
    for target, _ in asking:
        if kind := _chat_only(target):
            message = f"{target.name} is {kind}, and the paper protocol needs the probabilities of raw text."
            cure = "Give the --base-url of a server such as llama.cpp or vLLM, or leave out --protocol."
            raise FreshBenchError(f"{message} {cure}", code="unavailable")
        sampling, wording = target.sampling, target.wording
        given = {
            "fidelity": target.top_tokens,
            "--system": wording and wording.system_hash,
            "--prompt": wording and wording.prompt_hash,
            "--temperature": sampling.temperature,
            "--top-p": sampling.top_p is not None,
            "--reasoning-effort": sampling.reasoning_effort,
        }
        if flag := next((flag for flag, value in given.items() if value), None):
            message = f"The paper protocol fixes the prompt and draws no reply, so {flag} has no place in it."
            raise FreshBenchError(f"{message} Leave out either.", code="usage")
    return [(structs.replace(target, needs_echo=endings), credentials) for target, credentials in asking]


def _chat_only(target: Target) -> str | None:
    if target.harness or target.function or target.command or target.provider == AGENT:
        return "a program"
    elsewhere = target.provider == "openai" and not PROVIDERS["openai"].is_own_host(target.base_url)
    return None if elsewhere or target.provider == "compatible" else f"asked by chat alone ({target.provider})"


def check_servers(asking: Sequence[tuple[Target, Credentials]]) -> None:
    """Tries each with a text of our own. A server that the run starts is tried by its worker, once it is up."""
    for target, credentials in asking:
        pace = structs.replace(target.pace, timeout_s=_TIMEOUT_S)
        for url in () if target.server else target.urls:
            run_to_end(_check(structs.replace(target, base_url=url, pace=pace), credentials))


async def _check(target: Target, credentials: Credentials) -> None:
    from actors.worker.http.client import Client

    client = Client(target, credentials)
    try:
        if failure := await client.weigher.inability(endings=target.needs_echo):
            raise FreshBenchError(failure.advice, code="unavailable")
    finally:
        await client.close()
