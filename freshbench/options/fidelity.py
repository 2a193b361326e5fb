"""The defaults of a fidelity request, and the options that it refuses."""

from msgspec import structs

from freshbench.options.table import NOT_FOR_FIDELITY, OPTIONS, RunRequest
from protocol.errors import FreshBenchError
from protocol.plan import Plan
from protocol.questions import Selection
from suites.catalogue.discovery import FIDELITY_PROMPTS, is_scorecard

_PROMPTS = 40


def _usage(message: str) -> FreshBenchError:
    return FreshBenchError(message, code="usage")


def _refuse_unused(request: RunRequest) -> None:
    """A config may be shared with `run`, so what it says of result files is passed over."""
    if request.shard:
        raise _usage(
            "Fidelity is not sharded. To share the work, give each machine one --reference and its own models."
        )
    unset = RunRequest()
    for name in NOT_FOR_FIDELITY:
        if name in ("output", "include_examples", "resume") or OPTIONS[name].per_target:
            continue
        if getattr(request, name) != getattr(unset, name):
            raise _usage(f"{OPTIONS[name].flag} is for runs that are scored, and fidelity is not. Leave it out.")


def _built_in_selection(request: RunRequest) -> RunRequest:
    return structs.replace(request, limit=request.limit or _PROMPTS, seed=request.seed or 0)


def with_defaults(request: RunRequest) -> RunRequest:
    _refuse_unused(request)
    if is_scorecard(request.suites):
        raise _usage("A scorecard is for scores. Name its benchmarks, or no suite at all.")
    request = structs.replace(request, output=None)
    if request.reference:
        if request.suites or request.selection.without_reading() != Selection():
            raise _usage(
                "A stored reference brings its own questions. Leave out the suites, and what selects from them."
            )
        return request
    if request.suites and request.suites != [FIDELITY_PROMPTS]:
        return request
    return structs.replace(_built_in_selection(request), suites=[FIDELITY_PROMPTS])


def resumed_fidelity(request: RunRequest, plan: Plan) -> RunRequest:
    """A config that began the run is read with the same defaults, and a stream would lose probabilities."""
    _refuse_unused(request)
    if request.selection != Selection() and [suite.name for suite in plan.suites] == [FIDELITY_PROMPTS]:
        request = _built_in_selection(request)
    targets = [structs.replace(target, stream=None) for target in request.targets]
    return structs.replace(request, targets=targets, output=None)
