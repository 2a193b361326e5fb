"""Starts a run, or finishes the one that the same shard's job began."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import structs

from actors.store.reader import LogReader
from freshbench.analysis.gates import unknown_category
from freshbench.base.settings import Settings
from freshbench.options.table import RunRequest
from freshbench.results.history import History
from freshbench.results.summary import Summary
from freshbench.running.costs import PromptTokens, check_budget, estimate
from freshbench.running.kinds.fidelity import as_fidelity, copy_reference, held, planned_after, probed, stored_reference
from freshbench.running.kinds.speed import loaded, planned_sweep
from freshbench.running.launch import Draft, launch
from freshbench.running.observer import RunObserver
from freshbench.running.preparing import fetch_missing
from freshbench.running.resuming import resume_run
from freshbench.running.reuse.copying import Reuse, sources_of
from freshbench.running.reuse.hints import EarlierRuns
from freshbench.running.shards.dealing import Dealer, moved
from freshbench.targets import paper
from freshbench.targets.conversations import ConversationCheck
from freshbench.targets.resolving import consented, new_targets
from freshbench.targets.served import ServedModels
from freshbench.targets.vision import check_take_images
from protocol.errors import FreshBenchError
from protocol.plan import Credentials, MinAccuracy, Plan, Target
from protocol.questions import Question
from protocol.scorecard import Scorecard
from suites.catalogue.discovery import is_scorecard
from suites.catalogue.sources import (
    benchmarks_among,
    check_harness,
    check_method,
    fresh_seed_of,
    from_anywhere,
    read_suites,
)
from suites.identity import images_of
from suites.wording import WordingCheck


def start(
    request: RunRequest, settings: Settings, observer: RunObserver, made: Sequence[tuple[Target, Credentials]] = ()
) -> Summary:
    """Targets that are already `made` stand in for the request's."""
    history = History(settings)
    reference = stored_reference(request, settings)
    shard, asking = request.shard_choice, checked_targets(request, settings, reference, made)
    reuse = reuse_of(request, [target for target, _ in asking], settings)
    if not reuse:
        _check_servers(request, asking)
    request, card = settle(request, settings, observer)
    dealer = Dealer(shard, request.suites, request.selection, settings.cache_folder) if shard else None
    if dealer and (earlier := dealer.earlier_run(history, [target for target, _ in asking], request.repetitions or 1)):
        again = structs.replace(request, suites=[], output=None, shard=None)
        return resume_run(earlier, again, settings, observer, moved(earlier.plan, asking))

    def write(draft: Draft) -> None:
        kept: list[Question] = []
        tokens = PromptTokens([target for target, _ in asking], each=bool(reuse))

        cache, earlier = settings.cache_folder, earlier_runs(history, request, [target for target, _ in asking])

        def keep(question: Question) -> None:
            draft.writer.add_question(question)
            earlier.note(question)
            if card:
                tokens.add(question)
            if any(target.harness for target, _ in asking):
                kept.append(question)

        plan = planned(request, [target for target, _ in asking], cache, keep, dealer, card, reference, reuse)
        if reuse:
            _check_servers(request, [each for number, each in enumerate(asking) if reuse.may_ask(plan, number)])
            observer.preparing("\n".join(reuse.in_words()))
        elif hint := earlier.hint(plan):
            observer.preparing(hint)
        if card:
            observer.preparing(
                "\n".join([estimate(plan, tokens, plan.targets, settings, reuse).in_words(), *card.gaps])
            )
        if any(target.harness for target in plan.targets):
            from freshbench.targets.harnesses.preparation import prepared

            plan = structs.replace(plan, targets=prepared(plan.targets, kept, cache, observer.preparing))
        plan = draft.freeze(plan)
        earlier.remember(plan)
        if reuse:
            reuse.copy(draft.writer, plan)
        if reference:
            copy_reference(reference, draft.writer, plan)

    # A result file holds scores.
    results = None if request.fidelity or request.speed else history.folder
    return launch(history.new_run(), write, observer, results=results, output=request.output, asking=asking)


def earlier_runs(history: History, request: RunRequest, targets: Sequence[Target]) -> EarlierRuns:
    can_reuse = not (request.fidelity or request.speed or request.synthetic)
    return EarlierRuns(history, targets if can_reuse else (), request.protocol)


def reuse_of(request: RunRequest, targets: Sequence[Target], settings: Settings) -> Reuse | None:
    return Reuse(sources, targets, request.protocol) if (sources := sources_of(request, settings)) else None


def _check_servers(request: RunRequest, asking: Sequence[tuple[Target, Credentials]]) -> None:
    if request.protocol == "paper":
        paper.check_servers(asking)


def settle(
    request: RunRequest, settings: Settings, observer: RunObserver | None
) -> tuple[RunRequest, Scorecard | None]:
    """Fetches what a new run needs, given an observer. A scorecard becomes those of its benchmarks that it can ask."""
    if is_scorecard(request.suites):
        from freshbench.running.kinds.scorecard import settled

        return settled(request, settings, observer)
    if observer:
        fetch_missing(request, settings, observer)
    return request, None


def checked_targets(
    request: RunRequest,
    settings: Settings,
    reference: LogReader | None = None,
    made: Sequence[tuple[Target, Credentials]] = (),
) -> Sequence[tuple[Target, Credentials]]:
    """Refuses what can be told without the questions. `--dry-run` shares this and `planned`, so refusals go there."""
    # A scorecard refuses --shots in its own words.
    check_method(request.suites, None if is_scorecard(request.suites) else request.shots, request.protocol)
    # Shards must agree on a name, even while the server is down for one of them.
    served = (lambda _: None) if request.shard else ServedModels(settings)
    asking = made or new_targets(request.targets, settings, served)
    if request.protocol == "paper":
        endings = any(each.paper == "endings" for each in benchmarks_among(request.suites))
        asking = paper.weighed(asking, endings=endings)
    if request.until_decided and request.shard:
        raise FreshBenchError("--until-decided needs every answer in one run. Leave out --shard.", code="usage")
    if request.until_decided and len(asking) < 2:
        message = "--until-decided needs two targets or more. Repeat --model, or a variant's option."
        raise FreshBenchError(message, code="usage")
    check_budget(request.budget, [target for target, _ in asking])
    check_harness(request.suites, [target.harness for target, _ in asking])
    if request.speed:
        return loaded(asking, request)
    return probed(asking, request.targets, reference) if request.fidelity else asking


def planned(
    request: RunRequest,
    targets: Sequence[Target],
    cache: Path,
    keep: Callable[[Question], None],
    dealer: Dealer | None,
    scorecard: Scorecard | None,
    reference: LogReader | None = None,
    reuse: Reuse | None = None,
) -> Plan:
    """Reads the suites, and gives each question to `keep`."""
    if reference:
        return planned_after(reference, request, targets, keep)
    if request.speed:
        return planned_sweep(request, targets, keep)
    check_wording = WordingCheck(target.wording for target in targets)
    check_conversation = ConversationCheck(targets, request.targets)
    seen_images = False

    def add(question: Question) -> None:
        nonlocal seen_images
        check_wording(question)
        check_conversation(question)
        if not seen_images and (seen_images := bool(images_of(question))):
            check_take_images(targets, request.targets, question.id)
        keep(held(question) if request.fidelity else question)
        if reuse:
            reuse.note(question)

    selection = request.selection
    if reuse and request.seed is None:
        selection = structs.replace(selection, fresh_seed=reuse.fresh_seed)
    suites = dealer.deal(add) if dealer else read_suites(request.suites, selection, add, cache)
    whole = dealer.shard.suites if dealer else suites
    least = request.min_accuracy or MinAccuracy()
    if fault := unknown_category(least, whole):
        raise fault
    plan = Plan(
        suites=suites,
        targets=consented(targets, whole, request.allow_remote),
        budget=request.budget,
        servers_at_once=request.servers_at_once,
        repetitions=request.repetitions or 1,
        order_seed=(request.seed or 0) if request.until_decided else None,
        margin=request.margin,
        selection=structs.replace(request.selection, fresh_seed=fresh_seed_of(whole), in_memory=None),
        synthetic=request.synthetic,
        include_private=request.include_private,
        min_accuracy=least.overall,
        min_category_accuracy=least.categories,
        shard=dealer.shard if dealer else None,
        scorecard=scorecard,
        reused_from=reuse.paths if reuse else (),
        read_from=() if request.in_memory else from_anywhere(request.suites),
    )
    if reuse:
        reuse.match(plan)
    return as_fidelity(plan, request) if request.fidelity else plan
