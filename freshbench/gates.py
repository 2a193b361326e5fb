"""Gates for CI. Each gives the error that fails it, and none can be passed by leaving cases unresolved."""

from collections.abc import Sequence

from freshbench.pairing import Pair
from freshbench.summary import Summary
from freshbench.wording import percent
from protocol.errors import FreshBenchError


def regression_gate(regressions: Sequence[Pair]) -> FreshBenchError | None:
    told = [
        f"{pair.right} is worse than {pair.left} by {-pair.difference * 100:.1f} points "
        f"(p = {pair.adjusted_p_value:.2g}, counting any unresolved cases as wrong)."
        if pair.difference is not None
        else f"{pair.left} has no verdict to hold {pair.right} to."
        for pair in regressions
    ]
    return FreshBenchError(" ".join(told), code="gate_failed") if told else None


def accuracy_gate(summary: Summary, least: float | None) -> FreshBenchError | None:
    if least is None:
        return None
    short = []
    for target in summary.targets:
        figures = target.overall
        if (lowest := figures.passed / figures.cases) < least:
            counting = "" if figures.resolved == figures.cases else " if its unresolved cases are wrong"
            short.append(f"{target.target} scores {percent(lowest)} ({figures.passed} of {figures.cases}){counting}")
    if not short:
        return None
    return FreshBenchError(f"{'; '.join(short)}, which is below --min-accuracy {least * 100:g}%.", code="gate_failed")
