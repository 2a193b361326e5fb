"""Which host a model's name means, and which key may go there.

A provider's key goes only to that provider, and FRESHBENCH_API_KEY only to a base URL that the user set.
"""

import random
import socket
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit, urlunsplit

from msgspec import structs

from actors.providers import PROVIDERS
from freshbench.base.settings import Settings
from freshbench.options.table import TargetOptions
from freshbench.targets.presets import preset
from protocol.addresses import on_this_machine, origin
from protocol.errors import FreshBenchError
from protocol.plan import OUTSIDE, OWN_SERVER, Credentials, Target

OUR_KEY = "FRESHBENCH_API_KEY"
_OLLAMA_PORT = 11434
# Below the range from which the system takes ports for outgoing connections.
_SERVER_PORTS = range(20_000, 32_000)

TRUST_ADVICE = "To let it run that command, move it into your results/runs/, before any regrade."


def split_url(url: str, key: str | None) -> tuple[str, Credentials]:
    """The base URL without the parts that can hold a secret, and those parts."""
    try:
        parts = urlsplit(url.strip())
        # An @ after the host is the end of a password with a bare /, ? or # in it.
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        usable = usable and "@" not in parts.fragment and not (parts.port and "@" in parts.path)
    except ValueError:
        usable = False
    if not usable:
        # The URL is not repeated: where it cannot be parsed, a password in it cannot be found.
        message = "A base URL must look like http://HOST:PORT/v1 or https://HOST/v1. Check --base-url"
        raise FreshBenchError(f"{message} or FRESHBENCH_BASE_URL.", code="usage")
    userinfo, _, host = parts.netloc.rpartition("@")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return urlunsplit((parts.scheme, host, path, "", "")), Credentials(key, userinfo, parts.query)


def _configured_url(settings: Settings) -> str | None:
    url, source = settings.lookup("FRESHBENCH_BASE_URL")
    return None if source == "default" else url


def _free_address() -> str:
    for port in random.sample(_SERVER_PORTS, 100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return f"http://127.0.0.1:{port}/v1"
    raise FreshBenchError("No port is free for a server. Give its target a base_url.", code="usage")


def _at(
    target: Target, urls: Sequence[str], variable: str, given_key: str | None, settings: Settings
) -> tuple[Target, Credentials]:
    key = given_key or (settings.get(variable) if variable else None)
    bare, logins = zip(*(split_url(url, key) for url in urls), strict=True)
    if len(set(logins)) > 1:
        raise FreshBenchError(f"The replicas of {target.name} must share one login.", code="usage")
    first, *others = dict.fromkeys(bare)
    from_variable = bool(key and not given_key)
    changes = {"replicas": tuple(others), "key_variable": variable, "key_from_variable": from_variable}
    return structs.replace(target, base_url=first, **changes), logins[0]


def _need_key(target: Target, credentials: Credentials) -> None:
    if not credentials.key:
        message = f"{target.name} needs a key. Set {target.key_variable} in the environment or in .env."
        raise FreshBenchError(message, code="no_key")


def route(said: TargetOptions, settings: Settings) -> tuple[Target, Credentials]:
    model = said.model or settings["FRESHBENCH_MODEL"]
    target = Target(said.name or model, model, "", provider=said.provider or "compatible", server=said.server)
    if target.provider not in PROVIDERS:
        raise FreshBenchError(f"There is no provider '{target.provider}': use {', '.join(PROVIDERS)}.", code="usage")
    configured = None if said.base_urls or said.provider or said.server else _configured_url(settings)
    as_it_is = said.base_urls or said.provider or said.server or (configured and not said.model)
    prefix, _, rest = model.partition("/")

    if not as_it_is and (served := preset(model)):
        target = structs.replace(target, model=served[0], server=served[1])
    elif not as_it_is and rest and prefix in PROVIDERS.keys() - OWN_SERVER:
        if configured:
            _refuse_if_listed(target, configured, settings)
        target = structs.replace(target, model=rest, provider=prefix, needs_consent=True)

    provider = PROVIDERS[target.provider]
    if target.server:
        urls, variable = said.base_urls or [_free_address()], ""
    elif said.base_urls:
        urls, variable = said.base_urls, OUR_KEY
        if provider.hosted and all(origin(url) == origin(provider.base_url) for url in urls):
            variable = provider.key_variable
    elif target.provider not in OWN_SERVER:
        urls, variable = [provider.address(settings.get(provider.url_variable))], provider.key_variable
    else:
        urls, variable = [settings["FRESHBENCH_BASE_URL"]], OUR_KEY if _configured_url(settings) else ""
    target, credentials = _at(target, urls, said.key_variable or variable, said.api_key, settings)
    if (
        not (said.provider or target.server)
        and target.provider == "compatible"
        and urlsplit(target.base_url).port == _OLLAMA_PORT
    ):
        # Through its compatible API, Ollama cuts a long prompt without a word.
        target = structs.replace(target, provider="ollama")
    if said.key_variable or (provider.hosted and not said.base_urls):
        _need_key(target, credentials)
    return structs.replace(target, needs_consent=target.needs_consent and _is_remote(target)), credentials


def _is_remote(target: Target) -> bool:
    hosted = target.provider in PROVIDERS and PROVIDERS[target.provider].hosted
    return hosted or not all(map(on_this_machine, target.urls))


def unchosen(target: Target) -> Target:
    """For one whose address came from a result file or another's run: nobody here agreed to send it questions."""
    return structs.replace(target, needs_consent=target.provider != OUTSIDE and _is_remote(target))


def _refuse_if_listed(target: Target, configured: str, settings: Settings) -> None:
    from freshbench.targets.models import glance

    local, credentials = _at(target, [configured], OUR_KEY, None, settings)
    if local.model in glance(local, credentials):
        prefix, _, rest = target.model.partition("/")
        raise FreshBenchError(
            f"'{target.model}' could be your server's model of that name, or the provider's. For yours: --base-url "
            f"{local.base_url} --model {target.model}. For the provider's: --provider {prefix} --model {rest}.",
            code="ambiguous_model",
        )


def reroute(stored: Target, said: TargetOptions, settings: Settings, *, own: bool) -> tuple[Target, Credentials]:
    """For `resume`. `own` says that the run is from the user's results folder, and so that they chose its addresses."""
    if stored.server:
        if not own:
            raise FreshBenchError(f"This run starts a server of its own. {TRUST_ADVICE}", code="resume_refused")
        movable = any("{port}" in word for word in stored.server.command)
        return _at(stored, [_free_address()] if movable else stored.urls, stored.key_variable, said.api_key, settings)
    if said.base_urls and tuple(split_url(url, None)[0] for url in said.base_urls) != stored.urls:
        moved = structs.replace(stored, needs_consent=False)
        return _at(moved, said.base_urls, said.key_variable or OUR_KEY, said.api_key, settings)

    provider = PROVIDERS[stored.provider]
    usual = provider.address(settings.get(provider.url_variable)) if stored.provider not in OWN_SERVER else None
    configured = _configured_url(settings)
    if said.base_urls or (configured and (split_url(configured, None)[0],) == stored.urls):
        stored = structs.replace(stored, needs_consent=False)
    # The environment may have moved on to another server since, and its key with it.
    urls: Sequence[str] = said.base_urls or stored.urls
    variable = stored.key_variable if own and (stored.key_from_variable or not configured) else ""
    for url, its_variable in ((usual, provider.key_variable), (configured, OUR_KEY)):
        if url and (split_url(url, None)[0],) == stored.urls:
            urls, variable = said.base_urls or [url], variable or its_variable
    variable = said.key_variable or variable or (OUR_KEY if said.base_urls else "")
    return _at(stored, urls, variable, said.api_key, settings)
