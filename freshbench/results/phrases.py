"""A run's figures in words, the same in every view."""

from collections.abc import Iterable

from freshbench.base.wording import milliseconds, percent, plural
from freshbench.results.scores.areas import INCOMPLETE
from freshbench.results.scores.figures import Conversations, Figures
from freshbench.results.scores.served_models import ServedScore
from freshbench.results.summary import SuiteScore, Summary, TargetSummary


def status_in_words(summary: Summary) -> str:
    # The label beside it says PARTIAL.
    return "ended" if summary.status == "partial" else summary.status


def counts(figures: Figures) -> str:
    unresolved = f", {figures.unresolved} unresolved" if figures.unresolved else ""
    # Only a fidelity run has verdicts and no score.
    if figures.resolved and figures.accuracy is None:
        return f"{figures.resolved} measured{unresolved}"
    return f"{figures.passed} passed, {figures.failed} failed{unresolved}"


def conversation_tokens(means: Conversations) -> str:
    counts = {"prompt": means.prompt_tokens, "generated": means.completion_tokens}
    return " + ".join(f"{count:,.0f} {kind}" for kind, count in counts.items() if count)


def mean_conversation(means: Conversations) -> str:
    tokens, time = conversation_tokens(means), means.latency_ms
    parts = f"{means.turns:,.1f} turns", tokens and f"{tokens} tokens", milliseconds(time) if time else ""
    return f"{', '.join(filter(None, parts))} (mean of {plural(means.cases, 'conversation')})"


def served_score(score: ServedScore) -> str:
    name = score.model or "no model named"
    return f"{name}: {percent(score.accuracy)} ({score.passed:,}/{score.passed + score.failed:,})"


def mixed_models(target: TargetSummary, between: str = "; ") -> str:
    return between.join(map(served_score, target.served_scores))


def low_score_lines(scores: Iterable[SuiteScore]) -> list[str]:
    return [f"{score.suite} {low.message}" for score in scores for low in score.low]


def missing_areas(target: TargetSummary) -> list[str]:
    """Those of a scorecard that is INCOMPLETE."""
    if INCOMPLETE not in target.labels:
        return []
    return [
        f"{each.area} ({each.benchmark}) {f'is UNAVAILABLE: {each.reason}' if each.reason else 'has no verdict'}."
        for each in target.areas
        if each.status != "scored"
    ]


def progress_line(target: TargetSummary) -> str:
    figures = target.overall
    return f"{target.target}: {figures.cases - figures.pending}/{figures.cases}, {counts(figures)}"
