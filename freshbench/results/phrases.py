"""A run's figures in words, the same in every view."""

from collections.abc import Iterable

from freshbench.base.wording import first_few, milliseconds, percent, plural, rate
from freshbench.results.scores.areas import INCOMPLETE
from freshbench.results.scores.figures import Conversations, Figures, Usage
from freshbench.results.scores.published import caveat, sounds_published
from freshbench.results.scores.served_models import ServedScore
from freshbench.results.summary import SuiteScore, Summary, TargetSummary

_TELLING_CACHED_SHARE = 0.1
INFLATED = "* slowed by a shared server or by FreshBench itself"


def status_in_words(summary: Summary) -> str:
    # The label beside it says PARTIAL.
    return "ended" if summary.status == "partial" else summary.status


def counts(figures: Figures, *, measuring: bool = False) -> str:
    unresolved = f", {figures.unresolved} unresolved" if figures.unresolved else ""
    if not figures.resolved:
        return unresolved.removeprefix(", ") or "no result yet"
    # A fidelity run has no score, and in a speed run "failed" would be taken for the requests.
    if measuring or figures.accuracy is None:
        return f"{figures.resolved} measured{unresolved}"
    return f"{figures.passed} passed, {figures.failed} failed{unresolved}"


def overflow_advice(causes: Iterable[str], *, speed: bool) -> list[str]:
    less = "a lower --context-tokens" if speed else "shorter prompts or a lower --max-tokens"
    advice = f"Give each of the server's slots a longer context, or start a new run with {less}."
    return [advice] * any("context overflow" in cause for cause in causes)


def conversation_tokens(means: Conversations) -> str:
    counts = {"prompt": means.prompt_tokens, "generated": means.completion_tokens}
    return " + ".join(f"{count:,.0f} {kind}" for kind, count in counts.items() if count)


def mean_conversation(means: Conversations) -> str:
    tokens, time = conversation_tokens(means), means.latency_ms
    parts = f"{means.turns:,.1f} turns", tokens and f"{tokens} tokens", milliseconds(time) if time else ""
    return f"{', '.join(filter(None, parts))} (mean of {plural(means.cases, 'conversation')})"


def first_token(usage: Usage) -> str:
    return milliseconds(usage.time_to_first_token_ms) + " cached" * usage.first_token_cached


def prompt_rate(usage: Usage) -> str:
    return "≥" * usage.prompt_rate_is_floor + rate(usage.prompt_tokens_per_second)


def stream_rate(usage: Usage) -> str:
    """For a table, with `INFLATED` below it."""
    return rate(usage.tokens_per_second) + "*" * bool(usage.tokens_per_second and usage.timings_inflated)


def cache_effect(usage: Usage, between: str = "; ") -> str:
    """Empty where a cache made little difference."""
    parts = []
    if usage.cached_prompt_share >= _TELLING_CACHED_SHARE:
        parts.append(f"{percent(usage.cached_prompt_share)} of prompt tokens were cached")
    if usage.first_token_cached:
        parts.append("the first-token time is that of cached prompts")
    elif usage.cached_replies:
        prompts = plural(usage.cached_replies, "cached or repeated prompt")
        parts.append(f"first token {milliseconds(usage.cached_time_to_first_token_ms)} for {prompts}, kept apart")
    return between.join(parts)


def timing_caveats(usage: Usage) -> str:
    """All that sets a target's timings apart from another's, for wherever the two are compared."""
    shared = usage.server_shared_with and f"its server was also answering {first_few(usage.server_shared_with, 3)}"
    bound = usage.client_bound and "FreshBench itself ran behind, which inflates them"
    return "; ".join(part for part in (cache_effect(usage), shared, bound) if part and isinstance(part, str))


def served_score(score: ServedScore) -> str:
    name = score.model or "no model named"
    return f"{name}: {percent(score.accuracy)} ({score.passed:,}/{score.passed + score.failed:,})"


def mixed_models(target: TargetSummary, between: str = "; ") -> str:
    return between.join(map(served_score, target.served_scores))


def low_score_lines(scores: Iterable[SuiteScore]) -> list[str]:
    return [f"{score.suite} {low.message}" for score in scores for low in score.low]


def not_comparable(scores: Iterable[SuiteScore]) -> str:
    """Empty unless a score could be taken for a published one."""
    own = (score for score in scores if not score.canonical)
    return caveat(score.suite for score in own if "benchmark" in score.provenance or sounds_published(score.suite))


def missing_areas(target: TargetSummary) -> list[str]:
    """Those of a scorecard that is INCOMPLETE."""
    if INCOMPLETE not in target.labels:
        return []
    return [
        f"{each.area} ({each.benchmark}) {f'is UNAVAILABLE: {each.reason}' if each.reason else 'has no verdict'}."
        for each in target.areas
        if each.status != "scored"
    ]


def progress_line(target: TargetSummary, *, measuring: bool = False) -> str:
    figures = target.overall
    return f"{target.target}: {figures.cases - figures.pending}/{figures.cases}, {counts(figures, measuring=measuring)}"
