"""`--dry-run`: makes the plan that a run would, with the same refusals, and stores nothing and asks no question."""

from itertools import islice

from msgspec import structs

from freshbench.base.settings import Settings
from freshbench.options.table import RunRequest
from freshbench.results.history import History
from freshbench.results.result_file import check_output
from freshbench.running.costs import Estimate, PromptTokens, estimate
from freshbench.running.kinds.fidelity import stored_reference
from freshbench.running.launch import new_sandbox
from freshbench.running.shards.dealing import Dealer
from freshbench.running.starting import checked_targets, earlier_runs, planned, reuse_of, settle
from freshbench.statistics.equivalence import reach_of
from protocol.errors import FreshBenchError
from protocol.plan import Plan
from protocol.questions import Question
from suites.graders import needs_sandbox


def dry_run(request: RunRequest) -> Estimate:
    """For all shards together. Consent is not asked for, since this is how one sees what to consent to."""
    settings, shard = Settings(), request.shard_choice
    reference = stored_reference(request, settings)
    targets, cache = [target for target, _ in checked_targets(request, settings, reference)], settings.cache_folder
    reuse = reuse_of(request, targets, settings)
    request, card = settle(request, settings, None)
    if shard:
        try:
            Dealer(shard, request.suites, request.selection, cache)
        except FreshBenchError as error:
            if error.code != "empty_shard":
                raise
    has_harness = any(target.harness for target in targets)
    prompt_tokens, runs_code, kept = PromptTokens(targets, each=bool(reuse)), False, []
    clusters: list[str | None] = []
    earlier = earlier_runs(History(settings), request, targets)

    def measure(question: Question) -> None:
        nonlocal runs_code
        prompt_tokens.add(question)
        earlier.note(question)
        clusters.append(question.cluster)
        runs_code = runs_code or needs_sandbox(question.grader)
        if has_harness:
            kept.append(question)

    plan = planned(structs.replace(request, allow_remote=True), targets, cache, measure, None, card, reference, reuse)
    if has_harness:
        from freshbench.targets.harnesses.preparation import check_preparable

        check_preparable(kept, cache)
    if runs_code:
        new_sandbox()
    # A shard that is run again goes on with its own file.
    if request.output and not request.shard:
        check_output(plan, request.output)
    cost = estimate(plan, prompt_tokens, targets[1:] if reference else targets, settings, reuse)
    if plan.measures:
        return cost
    if not (reuse or shard) and (hint := earlier.hint(plan)):
        cost = structs.replace(cost, reuse_notes=[hint])
    reach = reach_of(_units(plan, clusters), len(targets), plan.margin, race=request.until_decided)
    return structs.replace(cost, reach=reach)


def _units(plan: Plan, clusters: list[str | None]) -> int:
    """Each suite's templates are its own."""
    rest = iter(clusters)
    named = {(suite.name, cluster) for suite in plan.suites for cluster in islice(rest, suite.selected) if cluster}
    return len(named) + sum(not cluster for cluster in clusters)
