"""Which models each provider and endpoint offers, and at what price.

One source's trouble never hides another's models. The cache holds ids, prices and sizes, and no key.
"""

import asyncio
import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from msgspec import DecodeError, Struct, json, structs

from actors.providers import PROVIDERS
from actors.wire.values import count, field, measure
from freshbench.base.coroutines import run_to_end
from freshbench.base.files import write_private
from freshbench.base.settings import Settings
from freshbench.options.table import TargetOptions
from freshbench.targets.resolving import new_target
from freshbench.targets.routes import split_url
from protocol.answers import Failure
from protocol.errors import FreshBenchError
from protocol.plan import OWN_SERVER, Credentials, Price, Target

FRESH_S = 24 * 3600
_LISTING_TIMEOUT_S = 20.0
_GLANCE_TIMEOUT_S = 2.0


class Model(Struct, frozen=True):
    # As --model takes it.
    id: str
    price: Price | None = None
    context_tokens: int | None = None

    @property
    def free(self) -> bool:
        return self.price is not None and self.price.input == self.price.output == 0


class Catalogue(Struct, frozen=True):
    provider: str
    base_url: str | None
    # "stale" is the cached list, standing in for a live one that failed.
    status: Literal["live", "cached", "stale", "failed"]
    models: list[Model] = []
    fetched_at: float | None = None
    problem: str | None = None

    def matching(self, text: str = "", *, free: bool = False) -> "Catalogue":
        words = text.casefold().split()
        named = (model for model in self.models if all(word in model.id.casefold() for word in words))
        return structs.replace(self, models=[model for model in named if model.free or not free])


class _Saved(Struct):
    fetched_at: float
    # By the provider's own ids.
    models: list[Model]


async def catalogues(
    settings: Settings, providers: Sequence[str] = (), base_url: str | None = None, *, refresh: bool = False
) -> list[Catalogue]:
    """Of the providers named, or the one at `base_url`, or else of all that are set up or need no setting up."""
    configured = settings.configured_providers()
    if settings.is_set("FRESHBENCH_BASE_URL"):
        configured.insert(0, "compatible")
    named = providers or (["compatible"] if base_url else [])
    names = dict.fromkeys(named or [*configured, "openrouter", "ollama"])
    found = await asyncio.gather(*(_catalogue(name, base_url, settings, refresh) for name in names))
    # Most people have no Ollama, and need not be told.
    return [
        one for one in found if named or (one.provider, one.status) != ("ollama", "failed") or "ollama" in configured
    ]


def known_price(provider: str, model: str, settings: Settings) -> Price | None:
    """From the cache, however old. It makes no request."""
    saved = _load(_cache_file(provider, _usual_address(provider, settings)[0], settings))
    return next((listed.price for listed in saved.models if listed.id == model), None) if saved else None


def glance(target: Target, credentials: Credentials) -> list[str]:
    """The models that a server lists, or none if it does not answer in a moment."""
    listed = run_to_end(_fetch(target, credentials, _GLANCE_TIMEOUT_S))
    return [] if isinstance(listed, Failure) else sorted(listed)


def _usual_address(name: str, settings: Settings) -> tuple[str, Credentials]:
    provider = PROVIDERS[name]
    return split_url(provider.address(settings.get(provider.url_variable)), None)


def _source(name: str, base_url: str | None, settings: Settings) -> tuple[Target, Credentials]:
    if name == "openrouter" and not base_url and not settings.get(PROVIDERS[name].key_variable):
        # Its list is public, though its models are not.
        url, credentials = _usual_address(name, settings)
        return Target(name, name, url, provider=name), credentials
    return new_target(TargetOptions(provider=name, model=name, base_urls=(base_url,) if base_url else None), settings)


async def _catalogue(name: str, base_url: str | None, settings: Settings, refresh: bool) -> Catalogue:
    try:
        target, credentials = _source(name, base_url, settings)
    except FreshBenchError as error:
        return Catalogue(name, None, "failed", problem=str(error))
    path = _cache_file(name, target.base_url, settings)
    saved, problem = _load(path), None
    status: Literal["live", "cached", "stale"]
    # What the user's own server offers changes by the minute, and costs nothing to ask.
    if saved and not refresh and PROVIDERS[name].hosted and 0 <= time.time() - saved.fetched_at < FRESH_S:
        status = "cached"
    elif isinstance(listed := await _fetch(target, credentials, _LISTING_TIMEOUT_S), Failure):
        status, problem = "stale", _problem(listed, target)
    else:
        status, saved = "live", _Saved(time.time(), [_model(name, *entry) for entry in sorted(listed.items())])
        # A cache that cannot be written only makes the next listing slower.
        with suppress(OSError):
            write_private(path, [json.encode(saved)])
    if saved is None:
        return Catalogue(name, target.base_url, "failed", problem=problem)
    # Beside --base-url, a name is sent as it is.
    prefix = "" if base_url or name in OWN_SERVER else f"{name}/"
    models = [structs.replace(model, id=prefix + model.id) for model in saved.models]
    return Catalogue(name, target.base_url, status, models, saved.fetched_at, problem)


async def _fetch(target: Target, credentials: Credentials, timeout_s: float) -> dict[str, Any] | Failure:
    from actors.worker.http.client import Client

    client = Client(target, credentials)
    try:
        return await asyncio.wait_for(client.list_models(), timeout_s)
    except TimeoutError:
        return Failure("transient", "timeout")
    finally:
        await client.close()


def _problem(failure: Failure, target: Target) -> str:
    about_key = failure.cause in ("HTTP 401", "HTTP 403") and target.key_variable
    cure = f" Check {target.key_variable}." if about_key else ""
    return f"No list from {target.base_url} ({failure.cause}).{cure}"


def _model(provider: str, name: str, entry: Any) -> Model:
    sizes = (count(field(entry, key)) for key in ("context_length", "max_input_tokens", "max_model_len"))
    name = name.removeprefix("models/") if provider == "gemini" else name
    # Other gateways have a `pricing` too, in other units.
    price = _price(field(entry, "pricing")) if provider == "openrouter" else None
    return Model(name, price, next(filter(None, sizes), None))


def _price(pricing: Any) -> Price | None:
    prompt, completion = _per_million(field(pricing, "prompt")), _per_million(field(pricing, "completion"))
    if prompt is None or completion is None:
        return None
    # What is charged by the request or the image is not free, and has no price by the token.
    if not prompt and not completion and any(_per_million(pricing[name]) for name in pricing.keys() - {"discount"}):
        return None
    return Price(prompt, completion, *(_per_million(pricing.get(f"input_cache_{use}")) for use in ("read", "write")))


def _per_million(dollars_a_token: Any) -> float | None:
    """A router, whose price depends on the model that it picks, gives -1."""
    try:
        return measure(round(float(dollars_a_token) * 1e6, 9))
    except (TypeError, ValueError, OverflowError):
        return None


def _cache_file(provider: str, base_url: str, settings: Settings) -> Path:
    digest = hashlib.sha256(base_url.encode(errors="replace")).hexdigest()[:16]
    return settings.cache_folder / "models" / f"{provider}-{digest}.json"


def _load(path: Path) -> _Saved | None:
    try:
        return json.decode(path.read_bytes(), type=_Saved)
    except (OSError, DecodeError, UnicodeError):
        return None
