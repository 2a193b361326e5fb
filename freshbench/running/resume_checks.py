"""What a stored run goes on with. Whatever would mix other questions or settings into it is refused by name."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from actors.store.reader import LogReader
from freshbench.analysis.gates import unknown_category
from freshbench.base.settings import Settings
from freshbench.options.fidelity import resumed_fidelity
from freshbench.options.speed import refuse_levels, resumed_speed
from freshbench.options.table import OPTIONS, RunRequest
from freshbench.results.history import History
from freshbench.running.costs import check_budget
from freshbench.running.observer import RunObserver
from freshbench.running.reuse.sameness import is_program
from freshbench.running.scorers import check_unchanged
from freshbench.targets.functions import unbound
from freshbench.targets.resolving import consented, resumed_targets
from freshbench.targets.weights import still_marked
from protocol.errors import FreshBenchError
from protocol.plan import Budget, Credentials, Plan, Target
from protocol.questions import Selection
from protocol.records import Opened
from suites.catalogue.scorecard import sample_of
from suites.catalogue.sources import read_suites
from suites.wording import WordingCheck


def checked_opening(
    log: LogReader,
    request: RunRequest,
    settings: Settings,
    observer: RunObserver,
    asking: Sequence[tuple[Target, Credentials]],
) -> tuple[Opened, Sequence[Credentials]]:
    plan = log.plan
    if plan.fidelity:
        request = resumed_fidelity(request, plan)
    if plan.speed:
        request = resumed_speed(request, plan)
    refuse_levels(request)
    _check_resumable_merge(log)
    check_unchanged(log, plan.suites, History(settings), "resume_refused")
    _check_resumable(plan)
    _check_same_questions(log, request, settings.cache_folder)
    if fault := unknown_category(request.min_accuracy, (plan.shard or plan).suites):
        raise fault
    if plan.outside_answers:
        # Only grading can be left.
        _confirm_sandbox(plan)
        return Opened(plan.targets, resumed=True, offline=True), ()
    own = History(settings).chose_targets_of(log)
    past = zip(plan.targets, log.totals().targets, strict=True)
    stored = [unbound(target) if totals.stopped and not totals.answers else target for target, totals in past]
    copied = [(stored.pop(0), Credentials())] if plan.fidelity and plan.fidelity.reference_run else []
    asking = asking or [*copied, *resumed_targets(stored, request.targets, settings, own=own)]
    targets = list(consented([target for target, _ in asking], plan.suites, request.allow_remote))
    targets = list(map(still_marked, targets))
    _check_new_wordings(log, targets)
    check_budget(budget := budget_of(plan, request), targets)
    if any(target.harness for target in targets):
        from freshbench.targets.harnesses.preparation import resumed

        targets = resumed(targets, settings.cache_folder, observer.preparing, own=own)
    _confirm_sandbox(plan)
    opened = Opened(tuple(targets), resumed=True, new_key=any(one.api_key for one in request.targets), budget=budget)
    return opened, [credentials for _, credentials in asking]


def budget_of(plan: Plan, request: RunRequest) -> Budget:
    given = {name: value for name, value in structs.asdict(request.budget).items() if value is not None}
    return structs.replace(plan.budget, **given)


def _confirm_sandbox(plan: Plan) -> None:
    if plan.sandbox:
        from actors.sandbox.choice import confirm

        confirm(plan.sandbox, plan.run_id)


def _check_new_wordings(log: LogReader, targets: Sequence[Target]) -> None:
    """A run that was made from a result file learns its targets' texts only now."""
    if new := [
        now.wording for before, now in zip(log.plan.targets, targets, strict=True) if now.wording != before.wording
    ]:
        check = WordingCheck(new)
        for question in log.questions():
            check(question)


def _check_resumable_merge(log: LogReader) -> None:
    """A regrade of a merged run is a run like any other, once it has all its questions."""
    plan = log.plan
    if plan.merged and not (plan.regraded_from and all(question.prompt for question in log.questions())):
        raise FreshBenchError(
            f"Run {plan.run_id} was merged from shards, and asks nothing itself. Run each missing or unfinished shard "
            f"with its own command, then `freshbench merge {plan.regraded_from or plan.run_id} SHARD...`.",
            code="resume_refused",
        )


def _check_resumable(plan: Plan) -> None:
    if plan.synthetic:
        problem = f"Run {plan.run_id} is SYNTHETIC, and its simulated endpoint is gone. Start another instead."
    elif any(target.harness and not target.harness.python for target in plan.targets):
        problem = f"Run {plan.run_id} was made from a result file, which cannot set its harness up. Start another."
    else:
        return
    raise FreshBenchError(problem, code="resume_refused")


def _check_same_questions(log: LogReader, request: RunRequest, cache: Path) -> None:
    if problem := other_questions(log, request, cache):
        message = f"One run cannot mix different questions: {problem}."
        if not ((finished := log.totals().head.finished) and finished.outcome == "completed"):
            message += f" The run holds its own, so `freshbench resume {log.plan.run_id}` finishes it."
        raise FreshBenchError(message + way_to_more(log.plan, request), code="resume_refused")


def other_questions(log: LogReader, request: RunRequest, cache: Path) -> str | None:
    """A run holds its questions, so suites need not be named again. Those that are must not have changed."""
    plan, problem = log.plan, None
    # The fingerprints tell whether the files were read alike.
    given, asked = (
        structs.replace(plan.selection.without_reading(), fresh_seed=None),
        structs.replace(request.selection.without_reading(), in_memory=None),
    )
    if asked.limit and asked == Selection(limit=asked.limit):
        asked = structs.replace(given, limit=asked.limit)
    if plan.scorecard and asked != Selection():
        asked = sample_of(asked)
    selection = structs.replace(plan.selection, **request.selection.reading, in_memory=request.in_memory)
    # With no suite named there is nothing to read, and a prompt is its target's to check.
    changed = [
        name
        for name in ("sheet", "expected", "grader", "fields")
        if getattr(selection, name) != getattr(plan.selection, name)
    ]
    if changed and not request.suites:
        problem = f"{OPTIONS[changed[0]].flag} is not what it was"
    elif request.protocol_given and request.protocol != plan.selection.protocol:
        problem = f"--protocol was {plan.selection.protocol}, now {request.protocol}"
    # A seed that was drawn for the run may be named too.
    elif asked not in (Selection(), given, structs.replace(given, seed=plan.selection.fresh_seed or given.seed)):
        before, after = structs.asdict(given), structs.asdict(asked)
        differing = [name for name in before if before[name] != after[name]]
        before["seed"] = plan.selection.fresh_seed or given.seed
        # A flag that was typed is named before one that was left out.
        name = min(differing, key=lambda name: (before[name] == after[name], after[name] in (None, ())))
        problem = f"{OPTIONS[name].flag} was {_as_typed(before[name])}, now {_as_typed(after[name])}"
    elif request.repetitions not in (None, plan.repetitions):
        problem = f"--repetitions was {plan.repetitions}, now {request.repetitions}"
    elif (shard := request.shard_choice) and f"{shard.number}/{shard.count}" != str(plan.shard):
        problem = f"--shard was {plan.shard or 'not set'}"
    elif request.until_decided and plan.order_seed is None:
        problem = "the run did not begin with --until-decided"
    elif request.margin not in (None, plan.margin):
        problem = f"--margin was {f'{plan.margin:g}' if plan.margin else 'not set'}"
    elif request.suites:
        stored = {suite.name: suite.fingerprint for suite in (plan.shard or plan).suites}
        named = {
            suite.name: suite.fingerprint
            for suite in read_suites(request.suites, selection, lambda _: None, cache, resumed=True)
        }
        for name in stored | named:
            if stored.get(name) != named.get(name):
                change = "is new" if name not in stored else "has changed" if name in named else "is left out"
                problem = f"the suite '{name}' {change}"
    return problem


def _as_typed(value: object) -> str:
    return "not set" if value in (None, ()) else ", ".join(value) if isinstance(value, tuple) else str(value)


def sizes_of(request: RunRequest) -> str:
    sizes = {"--limit": request.limit, "--repetitions": request.repetitions}
    return " ".join(f"{flag} {value}" for flag, value in sizes.items() if value)


def way_to_more(plan: Plan, request: RunRequest) -> str:
    if plan.measures or all(map(is_program, plan.targets)) or (request.protocol_given and not request.limit):
        return ""
    flags = f"{sizes_of(request)} --reuse {plan.run_id}".lstrip()
    return f" To ask only what is new, repeat its `freshbench run` command with `{flags}`."
