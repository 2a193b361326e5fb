"""How a run that is not for scores ends its findings: what is unresolved, the cost, and how to go on."""

from collections.abc import Iterator

from rich.text import Text

from freshbench.base.wording import dollars
from freshbench.results.summary import Summary
from freshbench.views.summary import next_step
from freshbench.views.terminal import plain


def troubles(summary: Summary) -> Iterator[Text]:
    for target in summary.targets:
        if unresolved := target.overall.unresolved:
            cause = target.stopped.advice if target.stopped else target.last_failure or ""
            yield plain(f"{target.target}: {unresolved:,} of {target.overall.cases:,} unresolved. {cause}", "yellow")
    if any(costs := [target.usage.known_cost_usd for target in summary.targets]):
        whole = all(target.usage.cost_usd is not None for target in summary.targets)
        yield plain(f"Cost: {'' if whole else 'at least '}{dollars(sum(filter(None, costs)))}")
    if summary.resumable:
        yield next_step(summary)
