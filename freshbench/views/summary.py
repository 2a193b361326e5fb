"""One run's summary, and the list of runs."""

import shlex
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType, group
from rich.table import Table
from rich.text import Text

from freshbench.base.wording import dollars, duration, milliseconds, percent, percent_range, plural, rate
from freshbench.results.phrases import (
    INFLATED,
    cache_effect,
    first_token,
    low_score_lines,
    mean_conversation,
    mixed_models,
    not_comparable,
    prompt_rate,
    status_in_words,
    stream_rate,
)
from freshbench.results.scores.figures import Figures, RepeatFigures, Usage
from freshbench.results.scores.race import DROPPED, race_lines
from freshbench.results.scores.served_models import MIXED
from freshbench.results.summary import AGENT_ASSISTED, SuiteScore, Summary, TargetSummary
from freshbench.views.classes import ClassesView
from freshbench.views.kinds.scorecard import scorecard_view
from freshbench.views.pairs import pairs_view
from freshbench.views.slices import slices_view
from freshbench.views.terminal import LongTable, facts, labels, plain, short_path, table
from protocol.answers import OTHER_COUNTS, SHOWN_COUNTS

_SCORER = "Scorer"
_STATUS_STYLES = {"completed": "green", "running": "cyan", "aborted": "red", "failed": "red"}


def status_word(summary: Summary) -> Text:
    return plain(status_in_words(summary), _STATUS_STYLES.get(summary.status, "yellow"))


def _add_figures(scores: Table, name: str, figures: Figures, style: str = "") -> None:
    scores.add_row(
        plain(name),
        percent(figures.accuracy),
        plain(percent_range(figures.interval), "not bold dim"),
        percent(figures.partial_score),
        *(plain(f"{count:,}", "" if count else "dim") for count in (figures.passed, figures.failed)),
        plain(f"{figures.unresolved:,}", "yellow" if figures.unresolved else "dim"),
        *[percent(figures.scorer_score)] * (scores.columns[-1].header == plain(_SCORER)),
        style=style,
    )


def _scores(target: TargetSummary, suites: Sequence[SuiteScore]) -> Table:
    # Unless a scorer gave a pass less than 1, its numbers are the credit.
    scorer = [f">{_SCORER}"] * any(suite.scorer_score not in (None, suite.partial_score) for suite in suites)
    scores = table("", ">Score", ">95% interval", ">Credit", ">Pass", ">Fail", ">Unresolved", *scorer)
    for suite in (suite for suite in suites if suite.selected):
        _add_figures(scores, suite.label, suite, "bold")
        for measure in suite.measures:
            scores.add_row(plain(f"  {measure.label}"), percent(measure.accuracy), style="bold")
        if len(suite.categories) > 1:
            for category in suite.categories:
                _add_figures(scores, f"  {category.category}", category)
    if len(suites) > 1:
        _add_figures(scores, "Overall", target.overall, "bold")
    return scores


def _speed(usage: Usage) -> str:
    whole = "whole turn" if usage.conversations or usage.continued_replies else "whole answer"
    times = [
        f"{name} {median} (p95 {milliseconds(p95)})"
        for name, median, p95 in (
            ("first token", first_token(usage), usage.time_to_first_token_p95_ms),
            (whole, milliseconds(usage.latency_ms), usage.latency_p95_ms),
        )
        if p95
    ]
    rates = {
        "a stream": rate(usage.tokens_per_second),
        "in all": rate(usage.total_tokens_per_second),
        "prompt": prompt_rate(usage),
    }
    known = ", ".join(f"{figure} {name}" for name, figure in rates.items() if figure != "-")
    return "\n".join(filter(None, (", ".join(times), known and f"tokens/s: {known}")))


def _conversations(target: TargetSummary, *, named: bool) -> str:
    return "\n".join(f"{suite}: " * named + mean_conversation(means) for suite, means in target.conversations.items())


def _tokens(usage: Usage) -> str:
    if usage.completion_tokens is None:
        return ""
    about = "~" if usage.token_split_estimated else ""
    cached = f" ({usage.cached_prompt_tokens:,} cached)" if usage.cached_prompt_tokens else ""
    split = f" ({about}{usage.reasoning_tokens:,} reasoning, {about}{usage.output_tokens:,} visible)"
    failed = f"; {usage.failed_try_tokens:,} of these in failed tries" if usage.failed_try_tokens else ""
    generated = f"{usage.completion_tokens:,} generated{split if usage.reasoning_tokens else ''}"
    others = "".join(f", {count:,} {SHOWN_COUNTS[name]}" for name in OTHER_COUNTS if (count := getattr(usage, name)))
    return f"{usage.prompt_tokens:,} prompt{cached}, {generated}{others}{failed}"


def _repeats(repeats: RepeatFigures | None) -> str:
    if not repeats:
        return ""
    k = max(repeats.pass_at_k)
    return (
        f"pass@{k} {percent(repeats.pass_at_k[k])} (any try), pass^{k} {percent(repeats.pass_all_k[k])} (every try); "
        f"{repeats.flipped:,} of {plural(repeats.questions, 'question')} flip"
    )


def _cost(usage: Usage) -> str:
    if usage.cost_usd is None and usage.known_cost_usd is not None:
        return f"at least {dollars(usage.known_cost_usd)}; that of some requests is unknown"
    if usage.cost_usd is None:
        return ""
    saved = usage.cache_saved_usd or 0
    caching = f"; caching {'saved' if saved > 0 else 'added'} {dollars(abs(saved))}" if saved else ""
    return dollars(usage.cost_usd) + caching


def _trouble(usage: Usage) -> str:
    if not usage.retries:
        return ""
    return f"{usage.retries:,} of {usage.requests:,} requests, {usage.rate_limited:,} rate limited" + (
        f", {duration(usage.waited_s)} paused" if usage.waited_s else ""
    )


def _partial(target: TargetSummary) -> str:
    figures = target.overall
    if not figures.unresolved:
        return ""
    cause = f" (last failure: {target.last_failure})" if target.last_failure else ""
    count = f"{figures.unresolved:,} of {figures.cases:,} unresolved{cause}."
    if not figures.bounds:
        return f"{count} There is no score."
    if target.areas:
        return f"{count} They are left out of the scores."
    lowest, highest = map(percent, figures.bounds)
    return f"{count} They are left out of the score, which is {lowest} if all are wrong and {highest} if all are right."


def _mixed(target: TargetSummary) -> str:
    scores = mixed_models(target, "\n")
    return scores and f"More than one model answered, each its own share of the questions:\n{scores}"


def _replies(figures: Figures) -> str:
    rare = {"malformed": figures.malformed, "with only reasoning": figures.reasoning_only}
    counts = {"unparsed": figures.unparsed, "truncated": figures.truncated} | {k: n for k, n in rare.items() if n}
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items())


def _facts(target: TargetSummary, scores: Sequence[SuiteScore]) -> Table:
    figures = target.overall
    explained = all(any(low.kind in ("cut", "unparsed") for low in score.low) for score in scores if score.unparsed)
    lines: dict[str, str | Text] = {
        "PARTIAL": _partial(target),
        DROPPED: "It left the race, so this score is over fewer questions than others'." * (DROPPED in target.labels),
        MIXED: _mixed(target),
        "Stopped": target.stopped.advice if target.stopped else "",
        "Low score": plain("\n".join(low_score_lines(scores)), "yellow"),
        "Replies": _replies(figures) if figures.resolved else "",
        "Unparsed": f"mostly because {target.unparsed_reason}"
        * (figures.is_common(figures.unparsed) and not explained),
        "Repeats": _repeats(target.repeats),
        "Each case": _conversations(target, named=len(scores) > 1),
        "Speed": _speed(target.usage),
        "Cache": cache_effect(target.usage, "\n"),
        "Tokens": _tokens(target.usage),
        "Cost": _cost(target.usage),
        "Replicas": ", ".join(f"{count:,} from {url}" for url, count in target.replicas.items()),
        "Note": "\n".join(target.notes),
        "Retried": _trouble(target.usage),
        "Saved": short_path(target.result_file) if target.result_file else "",
    }
    return facts(lines)


def _standings(summary: Summary) -> Table:
    targets = summary.alike
    title = "All targets" if len(targets) == len(summary.targets) else "Finalists"
    priced = any(target.usage.cost_usd is not None for target in targets)
    standings = table(title, ">Score", ">95% interval", ">First token", ">Tokens/s", *[">Cost"] * priced, "")
    for target in sorted(
        targets, key=lambda one: -1 if one.overall.accuracy is None else one.overall.accuracy, reverse=True
    ):
        figures, usage = target.overall, target.usage
        standings.add_row(
            plain(target.target, "bold cyan"),
            plain(percent(figures.accuracy), "bold"),
            plain(percent_range(figures.interval), "dim"),
            first_token(usage) + "*" * bool(usage.time_to_first_token_ms and usage.timings_inflated),
            stream_rate(usage),
            *[dollars(usage.cost_usd)] * priced,
            labels([label for label in target.labels if label in ("PARTIAL", MIXED, AGENT_ASSISTED)]),
        )
    return standings


def run_title(summary: Summary) -> Text:
    title = Text.assemble(("Run ", "dim"), (summary.run_id, "bold"), "  ", status_word(summary))
    return Text("  ").join([title, plain(duration(summary.elapsed_s), "dim"), labels(summary.labels)])


@group()
def summary_view(summary: Summary, *details: RenderableType) -> Iterator[RenderableType]:
    yield run_title(summary)
    if caveat := not_comparable(summary.scores):
        yield plain(caveat, "dim")
    if summary.regraded_from:
        yield plain(f"The answers are those of run {summary.regraded_from}, graded again.", "dim")
    if card := summary.scorecard:
        yield ""
        yield scorecard_view(summary, card)
    for seed in () if card else {score.fresh_seed for score in summary.scores} - {None}:
        yield plain(f"Fresh questions from seed {seed}: --seed {seed} asks the same again.", "dim")
    for target in summary.targets:
        yield ""
        yield Text.assemble(plain(target.target, "bold cyan"), plain(f"  {target.base_url}", "dim"))
        if target.overall.resolved and not card:
            yield _scores(target, summary.scores_of(target.target))
            yield ""
            yield ClassesView(summary.scores_of(target.target))
        yield _facts(target, summary.scores_of(target.target))
    if summary.by:
        yield ""
        yield slices_view(summary.by)
    if len(summary.targets) > 1 and summary.resolved:
        yield from () if card else ("", _standings(summary))
        if not card and any(target.usage.timings_inflated for target in summary.targets):
            yield plain(INFLATED, "dim")
        yield pairs_view(summary)
        if lines := race_lines(summary.race):
            yield plain("\n" + "\n".join(lines))
    if summary.legend:
        yield plain("\n" + "\n".join(summary.legend))
    if summary.restarts:
        restarts = ", ".join(f"{name} ({plural(count, 'time')})" for name, count in summary.restarts.items())
        yield plain(f"\nRestarted along the way: {restarts}.", "dim")
    yield from details
    if summary.resumable or (summary.shard_gaps and summary.unresolved and summary.status != "running"):
        yield next_step(summary)
    elif (
        not details
        and summary.status == "completed"
        and any(score.provenance.get("benchmark") == "gsm8k_twins" for score in summary.scores)
    ):
        yield plain(f"\nFor the gap between originals and twins: freshbench memorisation {summary.run_id}")


@group()
def ending_view(summary: Summary) -> Iterator[RenderableType]:
    """What a run leaves on the terminal."""
    yield summary_view(summary)
    if any(target.overall.failed for target in summary.targets):
        yield plain(f"\nRead the failures with: freshbench show {summary.run_id}", "dim")


def next_step(summary: Summary) -> Text:
    if summary.outside_answers:
        return plain(f"\nFinish the grading with: freshbench resume {summary.run_id}")
    if summary.shard_gaps:
        if gaps := str(summary.shard_gaps):
            again = f"freshbench merge {summary.run_id} SHARD..."
            return plain(f"\nThere are {gaps}. Run each with its own command, then: {again}", "yellow")
        return plain(f"\nGrade what is unresolved again with: freshbench regrade {summary.run_id}")
    file = summary.imported_from
    command = f"run SUITE --resume {shlex.quote(file)}" if file else f"resume {summary.run_id}"
    return plain(f"\nAsk what is unresolved again with: freshbench {command}")


def runs_view(summaries: Sequence[Summary]) -> RenderableType:
    if not summaries:
        return plain("No runs yet. Try `freshbench demo`.")
    runs = LongTable("Run", ">Started", "Target", "Suites", ">Score", "Status")
    for summary in summaries:
        for place, target in enumerate(summary.targets):
            status = Text(" ").join([status_word(summary), labels(target.labels)])
            runs.add_row(
                "" if place else summary.run_id,
                plain("" if place else f"{summary.started_at.astimezone():%m-%d %H:%M}", "dim"),
                plain(target.target),
                plain(", ".join(score.label for score in summary.scores_of(target.target))),
                percent(summary.listed_score(target)),
                status,
            )
    caveat = not_comparable(score for summary in summaries for score in summary.scores)
    return Group(runs, plain(caveat, "dim")) if caveat else runs
