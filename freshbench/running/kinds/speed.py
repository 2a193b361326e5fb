"""What makes a run a speed run: how its targets are asked, and its plan."""

import secrets
from collections.abc import Callable, Sequence

from msgspec import structs

from freshbench.options.speed import sweep_of
from freshbench.options.table import SPEED_TOKENS, RunRequest
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Credentials, Plan, Target
from protocol.questions import Question, Selection
from suites.catalogue.speed_prompts import write_questions

_SEEDS = 10**9


def loaded(asking: Sequence[tuple[Target, Credentials]], request: RunRequest) -> list[tuple[Target, Credentials]]:
    """The targets as a speed run asks them: in streams, with no rest, and for replies of one length."""
    most, made = max(level.concurrency for level in sweep_of(request).levels), []
    for target, credentials in asking:
        if target.provider == AGENT or target.harness:
            message = f"Speed is measured through a server's API, and {target.name} is a program. Name its model."
            raise FreshBenchError(message, code="usage")
        if target.wording:
            message = "A speed run writes its own prompts, whose beginnings differ. Leave out `system` and `prompt`."
            raise FreshBenchError(message, code="usage")
        target = structs.replace(
            target,
            pace=structs.replace(target.pace, concurrency=most, auto=False, delay_s=0.0, delay_share=None, stream=True),
            sampling=structs.replace(target.sampling, max_tokens=target.sampling.max_tokens or SPEED_TOKENS),
            full_replies=target.provider == "compatible",
        )
        made.append((target, credentials))
    return made


def planned_sweep(request: RunRequest, targets: Sequence[Target], keep: Callable[[Question], None]) -> Plan:
    sweep, seed = sweep_of(request), secrets.randbelow(_SEEDS) if request.seed is None else request.seed
    return Plan(
        (write_questions(sweep, seed, keep),),
        tuple(targets),
        selection=Selection(seed=request.seed, fresh_seed=seed),
        budget=request.budget,
        speed=sweep,
    )
