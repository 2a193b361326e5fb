"""The levels of a speed request, and the options that it refuses."""

from msgspec import structs

from freshbench.options.table import (
    FOR_SPEED,
    LEVELS,
    OPTIONS,
    SPEED_CONCURRENCY,
    SPEED_CONTEXT,
    RunRequest,
)
from protocol.errors import FreshBenchError
from protocol.plan import Plan
from protocol.sweep import Level, Sweep

# Without -n, a level measures so many requests for each stream, and no fewer than so many in all.
_ROUNDS, _LEAST_REQUESTS = 4, 20
_PASSED_OVER = ("output", "include_examples", "resume", "speed", "context_tokens", "servers_at_once", "allow_remote")


def _usage(message: str) -> FreshBenchError:
    return FreshBenchError(message, code="usage")


def refuse_levels(request: RunRequest) -> None:
    """Of a request that is for another kind of run."""
    for option in LEVELS.values():
        if getattr(request, option.name):
            raise _usage(f"Several values of {option.flag} are for `freshbench speed`. Use that, or give one.")


def for_speed(request: RunRequest) -> RunRequest:
    """A config may be shared with `run`, so its suites and what it says of result files are passed over."""
    unset = RunRequest()
    for name, option in OPTIONS.items():
        unused = not (option.per_target or name in FOR_SPEED or name in _PASSED_OVER)
        if unused and getattr(request, name) != getattr(unset, name):
            raise _usage(f"`{next(iter(option.keys))}` has no place in a speed run. Leave it out.")
    return structs.replace(request, suites=[], output=None)


def sweep_of(request: RunRequest) -> Sweep:
    said = [target.concurrency for target in request.targets if isinstance(target.concurrency, int)]
    contexts = request.context_levels or [request.context_tokens or SPEED_CONTEXT]
    return Sweep(
        tuple(
            Level(streams, context, request.limit or max(_LEAST_REQUESTS, _ROUNDS * streams))
            for context in sorted(set(contexts))
            for streams in sorted(set(request.concurrency_levels or said or SPEED_CONCURRENCY))
        )
    )


def resumed_speed(request: RunRequest, plan: Plan) -> RunRequest:
    """The config that began the run may be given again, but the load is what is measured, so it may not change."""
    assert plan.speed
    request, levels = for_speed(request), plan.speed.levels
    asked = sweep_of(request).levels
    given = {
        "concurrency": request.concurrency_levels or any(target.concurrency for target in request.targets),
        "context_tokens": request.context_levels or request.context_tokens,
        "requests": request.limit,
    }
    for name in filter(given.get, given):
        if {getattr(level, name) for level in asked} != {getattr(level, name) for level in levels}:
            message = f"Speed run {plan.run_id} keeps its levels. Resume without that, or run `freshbench speed` again."
            raise FreshBenchError(message, code="resume_refused")
    targets = [structs.replace(target, concurrency=None, delay=None, stream=None) for target in request.targets]
    return structs.replace(
        request, targets=targets, limit=None, context_tokens=None, concurrency_levels=(), context_levels=()
    )
