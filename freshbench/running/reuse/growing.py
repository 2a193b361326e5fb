"""`resume` with a larger `--limit` or `--repetitions`: a new run like the old one, which reuses its answers."""

import shlex
from collections.abc import Sequence

from msgspec import structs

from actors.store.lock import already_running, is_live
from actors.store.reader import LogReader
from freshbench.base.settings import Settings
from freshbench.options.table import OPTIONS, RunRequest, TargetOptions
from freshbench.results.history import History, grew_from
from freshbench.results.summary import Summary
from freshbench.running.observer import RunObserver
from freshbench.running.preparing import fetch_missing
from freshbench.running.resume_checks import budget_of, other_questions, sizes_of, way_to_more
from freshbench.running.resuming import resume_run
from freshbench.running.reuse.sameness import is_host, is_program
from freshbench.running.starting import start
from freshbench.targets.resolving import resumed_targets
from freshbench.targets.weights import weights_mark
from protocol.errors import FreshBenchError
from protocol.plan import Credentials, Plan, Target
from suites.catalogue.scorecard import SCORECARD
from suites.catalogue.sources import gone_among


def grow(log: LogReader, request: RunRequest, settings: Settings, observer: RunObserver) -> Summary:
    """The same command given again finds the run that it made, so that no answer is paid for twice."""
    plan, history = log.plan, History(settings)
    if is_live(log.folder):
        raise already_running(plan.run_id)
    larger = _larger(plan, request)
    grown = [other for other in history.logs() if grew_from(other.plan, log)]
    for other in grown:
        if (other.plan.selection.limit, other.plan.repetitions) == (larger.limit, larger.repetitions):
            observer.preparing(f"Run {other.plan.run_id} is already the larger run of {plan.run_id}.")
            return resume_run(other, request, settings, observer)
    asking = _asking(log, request, settings)
    suites = _unchanged_suites(log, request, settings, observer)
    observer.preparing(f"Run {plan.run_id} stays as it is: a new run with {sizes_of(request)} reuses its answers.")
    sources = tuple(str(each.folder) for each in (log, *reversed(grown)))
    larger = structs.replace(larger, suites=[SCORECARD] if plan.scorecard else suites, reuse=sources)
    return start(larger, settings, observer, asking)


def _larger(plan: Plan, request: RunRequest) -> RunRequest:
    """The request that began the run, but for its suites and its targets, with what this one changes."""
    selection = structs.replace(plan.selection, **request.selection.reading)
    chosen = {name: value for name, value in structs.asdict(selection).items() if name in OPTIONS}
    chosen |= {"limit": request.limit or selection.limit, "in_memory": request.in_memory}
    if plan.scorecard:
        chosen["limit"] = min(chosen["limit"], plan.scorecard.whole_area)
    return RunRequest(
        # It makes the questions of a table.
        targets=[TargetOptions(prompt=chosen.pop("prompt"))],
        **chosen,
        **structs.asdict(budget_of(plan, request)),
        repetitions=request.repetitions or plan.repetitions,
        until_decided=plan.order_seed is not None,
        margin=plan.margin,
        servers_at_once=plan.servers_at_once,
        include_private=plan.include_private,
        min_accuracy=request.min_accuracy or plan.gate,
        allow_remote=request.allow_remote,
        output=request.output,
    )


def _refusal(plan: Plan, problem: str, advice: str) -> FreshBenchError:
    return FreshBenchError(f"Run {plan.run_id} cannot be made larger: {problem}.{advice}", code="resume_refused")


def _asking(log: LogReader, request: RunRequest, settings: Settings) -> Sequence[tuple[Target, Credentials]]:
    """Refuses where a target would be asked everything again, which nobody expects of `resume`."""
    plan = log.plan
    again = way_to_more(plan, request) or f" Repeat its `freshbench run` command with `{sizes_of(request)}`."
    if plan.shard or plan.merged:
        raise _refusal(plan, "it was run in shards", again)
    if program := next(filter(is_program, plan.targets), None):
        raise _refusal(plan, f"{program.name} is a program, whose answers are never reused", again)
    asking = resumed_targets(plan.targets, request.targets, settings, own=History(settings).chose_targets_of(log))
    for before, (target, _) in zip(plan.targets, asking, strict=True):
        if weights_mark(target) != before.weights:
            raise _refusal(plan, f"the model file of {target.name} has changed", again)
        if not all(is_host(url, target) for url in before.urls):
            raise _refusal(plan, f"the answers of {target.name} came from another address", again)
    return asking


def _unchanged_suites(log: LogReader, request: RunRequest, settings: Settings, observer: RunObserver) -> list[str]:
    plan, held = log.plan, History(settings).holds(log)
    name = plan.run_id if held else shlex.quote(str(log.folder))
    advice = f" Name its suites: `freshbench run SUITE --resume {name} {sizes_of(request)}`."
    # A run from elsewhere could name any file, and one of Python is run.
    if not (request.suites or held):
        problem = "it is outside your results folder, so the files that it names are not read"
    elif not (suites := request.suites or list(plan.read_from)):
        problem = "it names no file for its questions"
        advice += f" In Python, give `freshbench.run` the same data and `resume={name!r}`."
    elif gone := gone_among(suites):
        problem = f"{gone[0]} is gone"
    else:
        as_it_was = structs.replace(request, suites=suites, limit=plan.selection.limit, repetitions=None)
        fetch_missing(as_it_was, settings, observer)
        if change := other_questions(log, as_it_was, settings.cache_folder):
            raise _refusal(plan, change, way_to_more(plan, request))
        return suites
    raise _refusal(plan, problem, advice)
