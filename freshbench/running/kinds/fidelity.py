"""What makes a run a fidelity run: how its targets are asked, and a reference that is copied from a stored one."""

from collections.abc import Callable, Sequence

from msgspec import json, structs

from actors.store.images import ImageStore
from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from freshbench.base.settings import Settings
from freshbench.options.table import FIDELITY_TOKENS, RunRequest, TargetOptions
from freshbench.results.derive import derive, stored
from freshbench.results.history import History
from freshbench.results.lookup import find_run
from freshbench.targets.resolving import consented
from freshbench.targets.weights import file_bytes
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Credentials, Fidelity, Plan, Target
from protocol.probabilities import TOP_TOKENS
from protocol.questions import Question
from suites.graders.internal.fidelity import HeldToReference
from suites.wording import WordingCheck

# Each parting takes a request, and each request is planned from all those before it.
_MOST_TOKENS = 256
_GRADER = json.encode(HeldToReference()).decode()

Asking = Sequence[tuple[Target, Credentials]]


def _usage(message: str) -> FreshBenchError:
    return FreshBenchError(message, code="usage")


def stored_reference(request: RunRequest, settings: Settings) -> LogReader | None:
    if not (request.fidelity and request.reference):
        return None
    log = find_run(History(settings), request.reference)
    plan = log.plan
    if not plan.fidelity:
        raise _usage(
            f"Run {plan.run_id} holds no token probabilities. Make a reference with `freshbench fidelity -m M`."
        )
    done = sum(index.resolved for case, index in log.indexes() if plan.place(case).target == 0)
    if not done or done < plan.cases_per_target:
        told = (
            f"{plan.targets[0].name} has finished {done:,} of {plan.cases_per_target:,} questions in run {plan.run_id}"
        )
        raise _usage(f"{told}. Resume that run first.")
    return log


def probed(asking: Asking, options: Sequence[TargetOptions], source: LogReader | None) -> Asking:
    """The targets as fidelity asks them, with a stored reference before them."""
    for target, _ in asking:
        if target.provider == AGENT or target.harness:
            raise _usage(
                f"Fidelity asks a model through its API, and {target.name} is a program. Name its model instead."
            )
        if target.sampling.temperature:
            raise _usage("Fidelity follows the likeliest text, at temperature 0. Leave out --temperature.")
    first = source.plan.targets[0] if source else asking[0][0]
    tokens = first.sampling.max_tokens or FIDELITY_TOKENS
    if tokens > _MOST_TOKENS:
        raise _usage(f"Fidelity measures the start of each reply. Give --max-tokens {_MOST_TOKENS} or less, or none.")
    made = []
    for (target, credentials), said in zip(asking, options, strict=True):
        if target.sampling.max_tokens not in (None, tokens):
            raise _usage(
                f"The reference writes {tokens} tokens, and so must {target.name}. Leave out its --max-tokens."
            )
        target = structs.replace(
            target,
            top_tokens=TOP_TOKENS,
            sampling=structs.replace(target.sampling, max_tokens=tokens),
            # In a stream llama.cpp drops the probabilities of tokens that it holds back, and refuses them with tools.
            pace=structs.replace(target.pace, stream=False, delay_s=said.delay or 0.0, delay_share=None),
            wording=target.wording or (first.wording if source else None),
        )
        made.append((target, credentials))
    return [(_copied(source, [target.name for target, _ in made]), Credentials()), *made] if source else made


def _copied(source: LogReader, taken: Sequence[str]) -> Target:
    """It is asked nothing, so it keeps nothing that could start a program or read a key."""
    old = source.plan.targets[0]
    name = f"{old.name} ({source.plan.run_id})" if old.name in taken else old.name
    target = Target(name, old.model, old.base_url, old.sampling, provider=old.provider, key_variable="", key_number=-1)
    return structs.replace(target, wording=old.wording, top_tokens=old.top_tokens)


def held(question: Question) -> Question:
    """Of a conversation, that leaves the first turn."""
    return structs.replace(question, grader=_GRADER)


def as_fidelity(plan: Plan, request: RunRequest) -> Plan:
    sizes = {target.name: size for target in plan.targets if (size := file_bytes(target))}
    suites = tuple(structs.replace(suite, scorer=None, classes=(), averages={}, macro=False) for suite in plan.suites)
    return structs.replace(plan, suites=suites, fidelity=Fidelity(request.max_kl, file_bytes=sizes))


def planned_after(
    source: LogReader, request: RunRequest, targets: Sequence[Target], keep: Callable[[Question], None]
) -> Plan:
    """With the stored run's questions, each of which is given to `keep`."""
    old, images = source.plan, ImageStore(source.folder)
    check_wording = WordingCheck(target.wording for target in targets)
    for question in source.questions():
        check_wording(question)
        keep(images.lend(question))
    plan = Plan(
        old.suites,
        consented(targets, old.suites, request.allow_remote),
        selection=old.selection,
        budget=request.budget,
        servers_at_once=request.servers_at_once,
        include_private=request.include_private,
    )
    plan = as_fidelity(plan, request)
    assert plan.fidelity and old.fidelity
    own = {targets[0].name: size} if (size := old.fidelity.file_bytes.get(old.targets[0].name)) else {}
    return structs.replace(
        plan, fidelity=Fidelity(request.max_kl, old.run_id, file_bytes=own | plan.fidelity.file_bytes)
    )


def copy_reference(source: LogReader, writer: LogWriter, plan: Plan) -> None:
    def new_case(case: int) -> int | None:
        return plan.case(0, source.plan.position(case)) if source.plan.place(case).target == 0 else None

    derive(writer, plan, [stored(source, new_case, {0: 0})._replace(elapsed_s=0.0, waited_s={})], verdicts=True)
