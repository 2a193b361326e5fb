"""Says why runs cannot be compared, and what to do about it."""

from collections.abc import Mapping, Sequence

from freshbench.base.wording import COMMON_ADVICE
from protocol.errors import FreshBenchError
from protocol.plan import Plan


def different_questions(plans: Sequence[Plan], sizes: Mapping[str, int], shared: int) -> FreshBenchError:
    counts = ", ".join(f"{name} has {size:,}" for name, size in sizes.items())
    told = f"These runs asked or graded different questions: {counts}, and they share {shared:,}."
    advice = [COMMON_ADVICE, _about_seeds(plans)] if shared else [_about_seeds(plans) or _about_the_rest(plans)]
    return FreshBenchError(" ".join(filter(None, [told, *advice])), code="different_questions")


def _seed(plan: Plan) -> int | None:
    """What chose its questions, if a seed did."""
    if plan.selection.fresh_seed is not None:
        return plan.selection.fresh_seed
    sampled = any(suite.canonical and suite.selected < suite.available for suite in plan.suites)
    return (plan.selection.seed or 0) if sampled and plan.selection.limit else None


def _about_seeds(plans: Sequence[Plan]) -> str | None:
    seeds = list(dict.fromkeys(map(_seed, plans)))
    if len(seeds) < 2 or None in seeds or len({tuple(suite.name for suite in plan.suites) for plan in plans}) > 1:
        return None
    drawn = f"Different seeds chose their questions ({', '.join(map(str, seeds))})."
    return f"{drawn} For the questions of {plans[0].run_id}, run again with --seed {seeds[0]}."


def _about_the_rest(plans: Sequence[Plan]) -> str:
    if len({plan.selection.protocol for plan in plans}) > 1:
        return "Their scores mean different things: make both with the same --protocol."
    return (
        "Only runs of the same questions can be compared. If prompts were edited, make both runs again with an `id` "
        "for each question, or one run with --prompt twice. If only expected answers differ, regrade one run."
    )
