"""A run's figures, from its committed totals. Every screen, file and JSON object shows these same ones."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct, structs

from actors.store.lock import is_live
from actors.store.reader import LogReader
from actors.store.totals import MOST_NAMES, Head, Tally, TargetTotals, Totals, cases_of_target
from freshbench.base.wording import dollars, first_few, milliseconds, plural
from freshbench.results.choice import Choice
from freshbench.results.missing_shards import ShardGaps, gaps_of
from freshbench.results.scores.areas import INCOMPLETE, AreaStanding, is_incomplete, standings_of
from freshbench.results.scores.classes import Classes, classes_of
from freshbench.results.scores.figures import (
    Conversations,
    Figures,
    RepeatFigures,
    Usage,
    conversations_of,
    figures_of,
    repeats_of,
    usage_of,
)
from freshbench.results.scores.low_scores import LowScore, low_scores
from freshbench.results.scores.measures import Measure, macro_average, measures_of
from freshbench.results.scores.published import NON_CANONICAL
from freshbench.results.scores.race import DROPPED, RaceSummary, is_dropped, race_of
from freshbench.results.scores.served_models import MIXED, ServedScore, is_mixed, served_scores
from freshbench.results.scores.slices import Slices
from freshbench.statistics.pairing import TargetPair
from freshbench.targets.legend import legend_of
from protocol.plan import AGENT, Plan, Target
from protocol.questions import SuiteInfo
from protocol.records import RunOutcome, Stopped
from protocol.scorecard import Scorecard

Status = RunOutcome | Literal["running", "interrupted"]
AGENT_ASSISTED = "agent-assisted"
_FEW_UNITS = 20
_NO_SCORE: dict[str, Any] = dict.fromkeys(("accuracy", "interval", "bounds", "partial_score"))


class CategoryScore(Figures, frozen=True, kw_only=True):
    category: str


class SuiteScore(Figures, frozen=True, kw_only=True):
    target: str
    suite: str
    label: str
    fingerprint: str
    selected: int
    available: int
    # A published benchmark on its real, pinned data. No other score is comparable with published ones.
    canonical: bool
    provenance: dict[str, str]
    # What made its questions, if they are fresh.
    fresh_seed: int | None
    # The mean over the categories that have a score, where the benchmark reports one.
    macro_accuracy: float | None
    # The figures that stand beside the score.
    measures: list[Measure]
    # Where lost replies or answers in prose explain the score, or it is below chance.
    low: list[LowScore]
    repeats: RepeatFigures | None
    categories: list[CategoryScore]
    # Of its `label` questions.
    classes: Classes | None = None


class TargetSummary(Struct, frozen=True):
    target: str
    model: str
    base_url: str
    labels: list[str]
    overall: Figures
    repeats: RepeatFigures | None
    # The seconds left at the recent pace, while the run is live and there is a pace to go by.
    eta_s: float | None
    usage: Usage
    # The number of replies from each.
    replicas: dict[str, int]
    served_models: dict[str, int]
    # Empty unless it is MIXED.
    served_scores: list[ServedScore]
    temperature_dropped: bool
    notes: list[str]
    stopped: Stopped | None
    last_failure: str | None
    # The commonest reason why a reply could not be read.
    unparsed_reason: str | None
    result_file: str | None
    # Of a scorecard.
    areas: list[AreaStanding] = []
    # By suite. They hold times, and a score holds only what any rerun of the same replies would give.
    conversations: dict[str, Conversations] = {}
    # The replies that `--reuse` took from other runs.
    reused: int = 0


class Summary(Struct, frozen=True):
    run_id: str
    status: Status
    # Such as SYNTHETIC and PARTIAL: to be shown wherever the run is.
    labels: list[str]
    message: str | None
    started_at: datetime
    elapsed_s: float
    scores: list[SuiteScore]
    targets: list[TargetSummary]
    restarts: dict[str, int]
    regraded_from: str | None
    imported_from: str | None
    # Only for a run that `merge` made, which cannot be resumed.
    shard_gaps: ShardGaps | None
    repetitions: int
    # The number of questions after which `--until-decided` ended, once all of them have verdicts.
    decided_after: int | None
    # Filled in by `verdicts.with_pairs`, since they take a pass over the cases.
    pairs: list[TargetPair] = []
    # Its replies were made elsewhere, and `grade` read them.
    outside_answers: bool = False
    # Only where a column was asked for.
    by: Slices | None = None
    scorecard: Scorecard | None = None
    # It measures how far its targets are from the first. It has no score, and its cases are `measured`.
    fidelity: bool = False
    # It measures its targets under load, and its accuracy is only a check on that.
    speed: bool = False
    # With a margin. It is filled in with the pairs.
    choice: Choice | None = None
    race: RaceSummary | None = None
    # Which variant is which, in lines for a person.
    legend: list[str] = []

    @property
    def resolved(self) -> int:
        return sum(target.overall.resolved for target in self.targets)

    @property
    def unresolved(self) -> int:
        return sum(target.overall.unresolved for target in self.targets)

    @property
    def resumable(self) -> bool:
        """It has ended with cases that can be asked again: it is neither simulated nor merged from shards."""
        ended_short = self.unresolved > 0 and self.status != "running"
        if self.outside_answers and self.status == "partial":
            return False
        return ended_short and "SYNTHETIC" not in self.labels and not self.shard_gaps

    @property
    def suite_labels(self) -> list[str]:
        return [score.label for score in self.scores_of(self.alike[0].target)]

    @property
    def alike(self) -> list[TargetSummary]:
        """The targets whose scores may stand side by side: all but those that left a race before its end."""
        return [target for target in self.targets if DROPPED not in target.labels]

    @property
    def subset(self) -> bool:
        return any(score.selected < score.available for score in self.scores_of(self.alike[0].target))

    def listed_score(self, target: TargetSummary) -> float | None:
        """A speed run's overall figure takes in its warm-ups. Only those of its levels mean anything."""
        return None if self.speed else target.overall.accuracy

    def scores_of(self, target: str) -> list[SuiteScore]:
        return [score for score in self.scores if score.target == target]


def suite_label(suite: SuiteInfo) -> str:
    """A subset always shows both counts."""
    return suite.name if suite.selected == suite.available else f"{suite.name} [{suite.selected}/{suite.available}]"


def labels_of(
    plan: Plan, target: Target | None = None, *, partial: bool = False, mixed: bool = False, incomplete: bool = False
) -> list[str]:
    """A target's, or else the whole run's."""
    targets = [target] if target else plan.targets
    assisted = any(each.harness or each.provider == AGENT for each in targets)
    canonical = all(suite.canonical for suite in plan.suites) and not plan.outside_answers
    incomplete = incomplete or bool(plan.scorecard and plan.scorecard.gaps)
    labels = {"SYNTHETIC": plan.synthetic, "PARTIAL": partial, INCOMPLETE: incomplete, MIXED: mixed}
    labels[NON_CANONICAL] = not canonical and not plan.measures
    labels[AGENT_ASSISTED] = assisted and not all(suite.tasks for suite in plan.suites)
    return [label for label, applies in labels.items() if applies]


def suites_of(plan: Plan, head: Head, target: int) -> Sequence[SuiteInfo]:
    """Once a race has stopped asking a target, its suites are the subset that it had by then."""
    decided = head.ending(target)
    if not decided or decided.questions == plan.question_count:
        return plan.suites
    mark = f"/{plan.order_seed}/{decided.questions}"
    return [
        structs.replace(suite, categories=categories, fingerprint=suite.fingerprint + mark)
        for suite, categories in zip(plan.suites, decided.categories, strict=True)
    ]


def reasoning_note(figures: Figures) -> str | None:
    """A model may stop short now and then by itself. From one reply in ten, the server is the likelier cause."""
    if not figures.is_common(figures.reasoning_only):
        return None
    return (
        f"{figures.reasoning_only:,} of {figures.resolved:,} replies failed with all their text in the reasoning "
        "field, which is never graded. The server's reasoning parser probably does not fit this model. "
        "For llama.cpp, set --reasoning-format none. For vLLM or SGLang, change or drop --reasoning-parser. "
        "For Ollama, turn `think` off with FreshBench's --reasoning-effort none."
    )


def _notes(plan: Plan, target: Target, overall: Figures, temperature_dropped: bool) -> Iterator[str]:
    if note := reasoning_note(overall):
        yield note
    if plan.repetitions > 1 and target.sampling.temperature == 0 and not temperature_dropped:
        yield "At temperature 0 repetitions mostly give the same answer again, and add little. Try --temperature 0.7."
    if overall.units < _FEW_UNITS and overall.units * plan.repetitions < overall.resolved:
        yield f"Questions from one template count as one, so the interval rests on only {overall.units} and is rough."


def _reuse_notes(usage: Usage) -> Iterator[str]:
    if usage.reused_answers:
        paid = [f"{usage.reused_tokens:,} tokens"] * bool(usage.reused_tokens)
        paid += [dollars(usage.reused_cost_usd)] * (usage.reused_cost_usd is not None)
        paid += [f"median {milliseconds(usage.reused_latency_ms)}"] * bool(usage.reused_latency_ms)
        then = f" ({', '.join(paid)})" if paid else ""
        count = plural(usage.reused_answers, "answer")
        yield f"{count} reused{then}, and left out of this run's tokens, cost and times."


def _timing_notes(usage: Usage) -> Iterator[str]:
    if usage.client_bound:
        yield (
            "Timings are inflated: FreshBench itself ran behind the endpoint "
            f"(median {usage.client_lag_ms:,.0f} ms, p95 {usage.client_lag_p95_ms:,.0f} ms). "
            "Scores are unaffected. For true timings, lower --concurrency or free some CPU."
        )
    if usage.server_shared_with:
        yield (
            f"Timings are those of a shared server, which was also answering {first_few(usage.server_shared_with, 3)}. "
            "For this target's own, run it alone."
        )


def _answers_by_url(target: Target, totals: TargetTotals) -> dict[str, int]:
    """Empty where there has only been one. An answer that names none came from the base URL."""
    counts = {url: 0 for url in target.urls if target.replicas} | totals.replicas
    if 0 < len(totals.replicas) < MOST_NAMES and (unnamed := totals.answers - sum(counts.values())):
        counts[target.base_url] = counts.get(target.base_url, 0) + unnamed
    return counts


def _target(
    log: LogReader, totals: Totals, number: int, running: bool, quick: bool
) -> tuple[TargetSummary, list[SuiteScore]]:
    plan, own = log.plan, totals.targets[number]
    target = plan.targets[number]
    dropped = is_dropped(plan, totals, number)
    running = running and not own.stopped and not dropped

    def counted(tallies: Iterable[Tally], cases: int) -> dict[str, Any]:
        found = figures_of(tallies, cases, running)
        return found | _NO_SCORE | {"passed": 0, "measured": found["passed"]} if plan.fidelity else found

    scores: list[SuiteScore] = []
    by_suite: dict[str, list[Tally]] = {}
    every: list[Tally] = []
    for place, suite in enumerate(suites := suites_of(plan, totals.head, number)):
        tallies = {
            category: totals.tallies.get(log.groups.tally(number, place, category)) or Tally()
            for category in suite.categories
        }
        every += tallies.values()
        by_suite[suite.name] = list(tallies.values())
        categories = [
            CategoryScore(category=category, **counted([tallies[category]], count * plan.repetitions))
            for category, count in suite.categories.items()
        ]
        figures = counted(tallies.values(), suite.selected * plan.repetitions)
        scores.append(
            SuiteScore(
                target=target.name,
                suite=suite.name,
                label=suite_label(suite),
                fingerprint=suite.fingerprint,
                selected=suite.selected,
                available=suite.available,
                canonical=suite.canonical and not plan.outside_answers,
                provenance=suite.provenance,
                fresh_seed=suite.fresh_seed,
                macro_accuracy=macro.accuracy if (macro := macro_average(suite, tallies)) else None,
                measures=measures_of(suite, tallies),
                categories=categories,
                classes=classes_of(totals.confusion.get((number, place))),
                repeats=repeats_of([own.passes.get(place, {})], plan.repetitions),
                # Replies that are measured are cut on purpose.
                low=[]
                if plan.measures
                else low_scores(
                    Figures(**figures),
                    tallies.values(),
                    target,
                    reasoned=own.reasoning_tokens > 0,
                    own=suite.private,
                ),
                **figures,
            )
        )
    overall = Figures(**counted(every, cases_of_target(plan, totals.head, number)))
    temperature_dropped = any(note.topic == "temperature_dropped" for note in own.notes)
    pace = own.flow.verdicts_per_second(totals.head.elapsed_s) if own.flow.opened == totals.head.opened else None
    path, mixed = log.result_file(target), is_mixed(own)
    areas = standings_of(plan.scorecard, suites, by_suite, own.notes) if plan.scorecard else []
    incomplete = is_incomplete(areas, running=running)
    usage = usage_of(plan, totals.targets, number)
    summary = TargetSummary(
        target=target.name,
        model=target.model,
        base_url=target.base_url,
        labels=labels_of(plan, target, partial=overall.unresolved > 0, mixed=mixed, incomplete=incomplete)
        + [DROPPED] * dropped,
        areas=areas,
        overall=overall,
        # One level's pace says nothing of the next one's.
        eta_s=round(overall.pending / pace, 1) if pace and overall.pending and not plan.speed else None,
        usage=usage,
        reused=own.reused.answers,
        conversations={
            suites[place].name: means
            for place, sums in sorted(own.conversations.items())
            if (means := conversations_of([sums]))
        },
        replicas=_answers_by_url(target, own),
        served_models=own.served_models,
        served_scores=served_scores(log, number, own, overall.resolved, quick=quick) if mixed else [],
        temperature_dropped=temperature_dropped,
        repeats=repeats_of(own.passes.values(), plan.repetitions),
        notes=[
            *(note.message for note in own.notes if mixed or note.topic != "model_changed"),
            *_notes(plan, target, overall, temperature_dropped),
            *_reuse_notes(usage),
            *_timing_notes(usage),
        ],
        stopped=own.stopped,
        last_failure=own.last_failure or None,
        unparsed_reason=max(own.unparsed, key=lambda reason: (own.unparsed[reason], reason), default=None),
        result_file=str(path) if path and path.is_file() else None,
    )
    return summary, scores


def summarise(log: LogReader, *, ended: bool = False) -> Summary:
    """`ended` is for the supervisor, which still holds the lock when its actors are gone."""
    # Asked first: a run that ends between the two looks must not pass for interrupted.
    live = not ended and is_live(log.folder)
    return summary_of(log, log.totals(), live=live)


def summarise_as_opened(log: LogReader) -> Summary:
    """For a list of runs, each opened a moment ago: one that had ended and was saved needs no second look."""
    if log.first_totals.head.saved:
        return summary_of(log, log.first_totals, live=False, quick=True)
    return summarise(log)


def summary_of(log: LogReader, totals: Totals, *, live: bool, quick: bool = False) -> Summary:
    """With `quick` the log is never read, which leaves out the `served_scores` of a run that 0.2.0 stored."""
    finished, merged = totals.head.finished, None if log.plan.regraded_from else log.plan.merged
    status: Status = "running" if live and not totals.head.saved else finished.outcome if finished else "interrupted"
    parts = [_target(log, totals, number, status == "running", quick) for number in range(len(log.plan.targets))]
    return Summary(
        run_id=log.plan.run_id,
        status=status,
        labels=labels_of(
            log.plan,
            partial=any(target.overall.unresolved for target, _ in parts),
            mixed=any(MIXED in target.labels for target, _ in parts),
            incomplete=any(INCOMPLETE in target.labels for target, _ in parts),
        ),
        message=(finished.message or None) if finished else None,
        started_at=datetime.fromtimestamp(log.plan.created_at, UTC),
        elapsed_s=round(totals.head.elapsed_s, 3),
        scores=[score for _, scores in parts for score in scores],
        targets=[target for target, _ in parts],
        restarts=totals.head.restarts,
        regraded_from=log.plan.regraded_from,
        imported_from=log.plan.imported_from,
        shard_gaps=gaps_of(merged, log.plan.question_count) if merged else None,
        repetitions=log.plan.repetitions,
        outside_answers=log.plan.outside_answers,
        scorecard=log.plan.scorecard,
        fidelity=log.plan.fidelity is not None,
        speed=log.plan.speed is not None,
        race=race_of(log.plan, totals),
        legend=legend_of(log.plan),
        decided_after=decided.questions if (decided := totals.head.decided) and not decided.unresolved else None,
    )
