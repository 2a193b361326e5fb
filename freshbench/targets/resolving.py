"""Turns what the user asked for into targets, which are stored, and credentials, which never are."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from msgspec import structs

from actors.providers import PROVIDERS
from freshbench.base.settings import Settings
from freshbench.base.wording import CONSENT_ADVICE
from freshbench.options.table import OPTIONS, TargetOptions
from freshbench.targets.agents import is_agent, is_function, reroute_agent, route_agent, spared
from freshbench.targets.extra_body import with_extra_body
from freshbench.targets.harnesses.options import check_options, under_harness
from freshbench.targets.headers import with_headers
from freshbench.targets.identity import identity_of, wording_of
from freshbench.targets.naming import named_apart
from freshbench.targets.programs import refuse_unused, with_users_environment
from freshbench.targets.routes import reroute, route
from freshbench.targets.weights import weights_mark
from protocol.addresses import origin
from protocol.environment import withhold
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Credentials, Pace, Sampling, SamplingOptions, Target, Wording
from protocol.questions import SuiteInfo

# Spares a model on the user's own machine when they have said nothing about pace.
_GENTLE = Pace(delay_s=2.5, delay_share=0.1)
AUTO_CEILING = 256
FUNCTION_TIMEOUT_S = 600.0


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def _sampling(base: Sampling, options: TargetOptions) -> Sampling:
    given = _given(**{name: getattr(options, name) for name in SamplingOptions.__struct_fields__})
    return structs.replace(base, **given)


def _pace(base: Pace, options: TargetOptions) -> Pace:
    if options.concurrency is not None:
        auto = options.concurrency == "auto"
        most = AUTO_CEILING if options.concurrency == "auto" else options.concurrency
        delay_s = 0.0 if most > 1 and base.delay_s == _GENTLE.delay_s else base.delay_s
        base = structs.replace(base, concurrency=most, auto=auto, delay_s=delay_s)
    if options.delay is not None or not base.delay_s:
        base = structs.replace(base, delay_share=None)
    changes = _given(
        requests_per_minute=options.requests_per_minute,
        tokens_per_minute=options.tokens_per_minute,
        delay_s=options.delay,
        retries=options.retries,
        retry_backoff_s=options.retry_backoff,
        patience_s=options.patience,
        timeout_s=options.timeout,
        stall_timeout_s=options.stall_timeout,
        stream=options.stream,
    )
    return structs.replace(base, **changes)


def new_target(options: TargetOptions, settings: Settings, served: str | None = None) -> tuple[Target, Credentials]:
    """`served` is the model that the server named. Whatever its prefix, it never picks a host."""
    if is_agent(options, settings):
        target, credentials = route_agent(options, settings)
        pace = Pace(stream=False, timeout_s=FUNCTION_TIMEOUT_S if target.function else None)
        return structs.replace(target, pace=_pace(pace, options), price=options.price), credentials
    target, credentials = route(options, settings)
    if served:
        # llama-server names a model by its file, whose folder has no place in a report.
        name = PurePosixPath(served).name if served.endswith(".gguf") else served
        target = structs.replace(target, name=options.name or name, model=served)
    hosted = PROVIDERS[target.provider].hosted
    target = structs.replace(
        target,
        sampling=_sampling(Sampling(), options),
        pace=_pace(Pace(AUTO_CEILING, auto=True) if hosted else _GENTLE, options),
        price=options.price,
        weights=weights_mark(target),
        temperature_given=options.temperature is not None or "temperature" in (options.extra_body or ()),
    )
    if options.harness:
        if target.provider == "responses":
            message = f"The harness {options.harness} makes its own requests, and would ignore --provider responses."
            raise FreshBenchError(f"{message} Leave that out.", code="usage")
        target = under_harness(target, options.harness, named=bool(options.name))
        target = structs.replace(target, pace=_pace(target.pace, options))
        check_options(target, credentials, structs.asdict(options))
    target, credentials = with_extra_body(target, credentials, options.extra_body, settings)
    return with_headers(target, credentials, options.headers, settings)


def new_targets(
    options: Sequence[TargetOptions],
    settings: Settings,
    served: Callable[[TargetOptions], str | None] = lambda _: None,
) -> list[tuple[Target, Credentials]]:
    given, options = options, spared(options, [is_function(one, settings) for one in options])
    # A function is asked once, however many temperatures the models beside it have.
    options = [one for place, one in enumerate(options) if one == given[place] or one not in options[:place]]
    made = [new_target(one, settings, served(one)) for one in options]
    targets = [
        structs.replace(target, wording=wording_of(one.system, one.prompt))
        for target, one in zip(named_apart([target for target, _ in made], options), options, strict=True)
    ]
    refuse_unused(options, targets)
    return _keyed(
        [(target, credentials) for target, (_, credentials) in zip(targets, made, strict=True)], options, settings
    )


def _keyed(
    made: list[tuple[Target, Credentials]], options: Sequence[TargetOptions], settings: Settings
) -> list[tuple[Target, Credentials]]:
    given = {
        (origin(target.base_url), one.api_key) for (target, _), one in zip(made, options, strict=True) if one.api_key
    }
    if len(given) > len({key for _, key in given}):
        message = "--api-key would go to several hosts. Put each key in its provider's variable, or a key_variable."
        raise FreshBenchError(message, code="usage")
    withhold([target for target, _ in made], [credentials for _, credentials in made])
    keys = [structs.replace(credentials, extra_body=None) for _, credentials in made]
    return [
        (structs.replace(target, key_number=keys.index(key)), with_users_environment(target, credentials, settings))
        for (target, credentials), key in zip(made, keys, strict=True)
    ]


def _refusal(change: str) -> FreshBenchError:
    message = f"One run cannot mix answers made with different settings: {change}."
    return FreshBenchError(f"{message} Resume without that, or start a new run.", code="resume_refused")


def _wording(stored: Wording | None, options: TargetOptions) -> Wording | None:
    if not (given := wording_of(options.system, options.prompt)):
        return stored
    return structs.replace(stored or given, **_given(**structs.asdict(given)))


def _is_variant(stored: Target, options: TargetOptions) -> bool:
    given = structs.replace(
        stored, sampling=_sampling(stored.sampling, options), wording=_wording(stored.wording, options)
    )
    return identity_of(given) == identity_of(stored)


def _resumed_target(
    stored: Target, options: TargetOptions, settings: Settings, own: bool
) -> tuple[Target, Credentials]:
    if not own and stored.body_template and options.extra_body is None:
        message = "This run's extra body reads the environment. Give it with --extra-body."
        raise FreshBenchError(message, code="resume_refused")
    sampling = _sampling(with_extra_body(stored, Credentials(), options.extra_body, settings)[0].sampling, options)
    before = identity_of(stored)
    stored = structs.replace(stored, wording=_wording(stored.wording, options))
    after = identity_of(structs.replace(stored, provider=options.provider or stored.provider, sampling=sampling))
    after["harness"] = options.harness or before["harness"]
    if changed := [name for name in before if before[name] != after[name] and not OPTIONS[name].resumable]:
        raise _refusal("; ".join(f"{OPTIONS[name].flag} was {before[name]}, now {after[name]}" for name in changed))
    if withheld := stored.wording and stored.wording.withheld:
        message = f"The text of --{withheld[0]} was not in the result file that this run was made from."
        raise FreshBenchError(f"{message} Give the same --{withheld[0]} again.", code="resume_refused")
    find = reroute_agent if stored.provider == AGENT else reroute
    target, credentials = find(stored, options, settings, own=own)
    target = structs.replace(target, pace=_pace(stored.pace, options), price=options.price or stored.price)
    if target.harness:
        check_options(target, credentials, structs.asdict(options))
    if not own and any("${" in (value or "") for _, value in stored.headers) and not options.headers:
        raise FreshBenchError(
            "This run's headers read the environment. Give them with --header.", code="resume_refused"
        )
    target, credentials = with_extra_body(target, credentials, options.extra_body, settings)
    return with_headers(target, credentials, options.headers, settings)


def _is_called(target: Target, options: TargetOptions) -> bool:
    names = (None, target.name, target.name.removesuffix(target.variant))
    spellings = (*names, target.model, f"{target.provider}/{target.model}")
    return options.name in names and (options.model in spellings or bool(options.name and target.server))


def _options_for(target: Target, options: Sequence[TargetOptions]) -> TargetOptions:
    called = [one for one in options if _is_called(target, one)] or [TargetOptions()]
    return next((one for one in called if _is_variant(target, one)), called[0])


def resumed_targets(
    stored: Sequence[Target], options: Sequence[TargetOptions], settings: Settings, *, own: bool
) -> list[tuple[Target, Credentials]]:
    """Pace, key and address may change. Anything that changes what a model answers is refused by name.

    Options that name a model apply to that target alone.
    """
    withhold(stored)
    refuse_unused(options, stored)
    options = spared(options, [bool(one.model) and is_function(one, settings) for one in options])
    for one in options:
        called = [target for target in stored if _is_called(target, one)]
        if not called:
            raise _refusal(f"--model was {', '.join(target.name for target in stored)}, now {one.model or one.name}")
        if one.base_urls and len({target.urls for target in called}) > 1:
            raise FreshBenchError("This run has several addresses. Say whose changes with --model.", code="usage")
        if not any(_is_variant(target, one) for target in called):
            # This names the setting that differs.
            _resumed_target(called[0], one, settings, own)
    chosen = [_options_for(target, options) for target in stored]
    chosen = spared(chosen, [target.function is not None for target in stored])
    made = [_resumed_target(target, one, settings, own) for target, one in zip(stored, chosen, strict=True)]
    return _keyed(made, chosen, settings)


def consented(targets: Sequence[Target], suites: Sequence[SuiteInfo], allowed: bool) -> tuple[Target, ...]:
    """A slip in a model's name must not be enough to publish private questions."""
    hosts = dict.fromkeys(origin(target.base_url) for target in targets if target.needs_consent)
    private = [suite.name for suite in suites if suite.private]
    if hosts and private and not allowed:
        message = f"This would send the private questions of {', '.join(private)} to {' and '.join(hosts)}."
        raise FreshBenchError(message + CONSENT_ADVICE, code="remote_not_allowed")
    return tuple(structs.replace(target, needs_consent=False) if allowed else target for target in targets)
