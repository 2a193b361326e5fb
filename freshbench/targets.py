"""Turns what the user asked for into targets, which are stored, and credentials, which never are."""

from typing import Any, Literal
from urllib.parse import urlsplit, urlunsplit

from msgspec import Struct, json, structs

from freshbench.headers import with_headers
from freshbench.settings import Settings
from protocol.errors import FreshBenchError
from protocol.plan import Credentials, Pace, Price, Sampling, Server, Target

# Spares a model on the user's own machine when they have said nothing about pace.
GENTLE_DELAY_S = 2.5
_OUR_FIELDS = {"model", "messages", "tools", "tool_choice", "stream"}


class TargetOptions(Struct, frozen=True, kw_only=True):
    """Named as the flags are. None means that the user did not say."""

    name: str | None = None
    model: str | None = None
    provider: str | None = None
    # Several are replicas.
    base_urls: tuple[str, ...] | None = None
    api_key: str | None = None
    key_variable: str | None = None
    server: Server | None = None
    price: Price | None = None

    temperature: float | None = None
    max_tokens: int | None = None
    top_p: float | None = None
    sampling_seed: int | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] | None = None
    headers: dict[str, str] | None = None

    concurrency: int | Literal["auto"] | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    delay: float | None = None
    retries: int | None = None
    retry_backoff: float | None = None
    patience: float | None = None
    timeout: float | None = None
    stall_timeout: float | None = None
    stream: bool | None = None


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def _sampling(base: Sampling, options: TargetOptions) -> Sampling:
    changes = _given(**{name: getattr(options, name) for name in Sampling.__struct_fields__})
    if options.extra_body is not None:
        if taken := _OUR_FIELDS & options.extra_body.keys():
            raise FreshBenchError(f"--extra-body may not set `{min(taken)}`, which FreshBench sets.", code="usage")
        changes["extra_body"] = json.encode(options.extra_body).decode()
    return structs.replace(base, **changes)


def _pace(base: Pace, options: TargetOptions) -> Pace:
    if (options.concurrency or 1) > 1 and base.delay_s == GENTLE_DELAY_S:
        base = structs.replace(base, delay_s=0.0)
    changes = _given(
        concurrency=options.concurrency,
        delay_s=options.delay,
        retries=options.retries,
        retry_backoff_s=options.retry_backoff,
        patience_s=options.patience,
        timeout_s=options.timeout,
        stall_timeout_s=options.stall_timeout,
        stream=options.stream,
    )
    return structs.replace(base, **changes)


def split_url(url: str, key: str | None) -> tuple[str, Credentials]:
    """The base URL without the parts that can hold a secret, and those parts."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        # The URL is not repeated: where it cannot be parsed, a password in it cannot be found.
        message = "The base URL must look like http://HOST:PORT/v1 or https://HOST/v1. Check --base-url"
        raise FreshBenchError(f"{message} or FRESHBENCH_BASE_URL.", code="usage")
    userinfo, _, host = parts.netloc.rpartition("@")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return urlunsplit((parts.scheme, host, path, "", "")), Credentials(key, userinfo, parts.query)


def new_target(options: TargetOptions, settings: Settings) -> tuple[Target, Credentials]:
    model = options.model or settings["FRESHBENCH_MODEL"]
    key = options.api_key or settings.get("FRESHBENCH_API_KEY")
    base_url, credentials = split_url((options.base_urls or [""])[0] or settings["FRESHBENCH_BASE_URL"], key)
    sampling, pace = _sampling(Sampling(), options), _pace(Pace(delay_s=GENTLE_DELAY_S), options)
    return with_headers(Target(model, model, base_url, sampling, pace), credentials, options.headers, settings)


def resumed_target(stored: Target, options: TargetOptions, settings: Settings) -> tuple[Target, Credentials]:
    """Pace, key and address may change. Anything that changes what the model answers is refused by name."""
    before = {"model": stored.model, **structs.asdict(stored.sampling)}
    after = {"model": options.model or stored.model, **structs.asdict(_sampling(stored.sampling, options))}
    if changed := [name for name in before if before[name] != after[name]]:
        changes = "; ".join(f"--{name.replace('_', '-')} was {before[name]}, now {after[name]}" for name in changed)
        message = f"One run cannot mix answers made with different settings: {changes}."
        raise FreshBenchError(f"{message} Resume without that flag, or start a new run.", code="resume_refused")
    key = options.api_key or settings.get(stored.key_variable)
    base_url, credentials = split_url((options.base_urls or [""])[0] or _with_secrets(stored.base_url, settings), key)
    target = structs.replace(stored, base_url=base_url, pace=_pace(stored.pace, options))
    return with_headers(target, credentials, options.headers, settings)


def _with_secrets(base_url: str, settings: Settings) -> str:
    """The configured URL where it is this one plus the credentials that were not stored."""
    configured = settings["FRESHBENCH_BASE_URL"]
    try:
        return configured if split_url(configured, None)[0] == base_url else base_url
    except FreshBenchError:
        return base_url
