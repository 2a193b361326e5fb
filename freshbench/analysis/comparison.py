"""What `compare` says: each side, each pair with its flipped questions, and what else differs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct, structs

from actors.store.reader import LogReader
from freshbench.analysis.baselines import Coverage, against_baselines, stopped_early
from freshbench.analysis.conditions import Edit, conditions, edits_between
from freshbench.analysis.matching import match
from freshbench.analysis.participants import (
    MOST_PAIRED_IN_FULL,
    Participant,
    both_resolved,
    distinct_names,
    margin_of,
    pair_of,
    participants_of,
    shared_questions,
    twos_of,
)
from freshbench.base.wording import plural
from freshbench.results.choice import Choice, choose
from freshbench.results.phrases import missing_areas, mixed_models, timing_caveats
from freshbench.results.result_file import lacks_hashes
from freshbench.results.scores.figures import Usage
from freshbench.results.scores.race import DROPPED
from freshbench.results.scores.served_models import MIXED
from freshbench.results.verdicts import Tries
from freshbench.statistics.pairing import TargetPair, judge
from freshbench.statistics.regression import Regression
from freshbench.targets.legend import legend
from protocol.errors import FreshBenchError


class Mean(Struct, frozen=True):
    resolved: int
    accuracy: float | None
    partial_score: float | None


class Side(Struct, frozen=True):
    """One target of one run, over the compared questions."""

    name: str
    run_id: str
    target: str
    suites: list[str]
    labels: list[str]
    overall: Mean
    categories: dict[str, Mean]
    usage: Usage
    unparsed: int = 0
    truncated: int = 0


class Flips(TargetPair, frozen=True, kw_only=True):
    left_only_ids: list[str]
    right_only_ids: list[str]


class Comparison(Struct, frozen=True):
    questions: int
    sides: list[Side]
    pairs: list[Flips]
    # What `--fail-on-regression` goes by.
    regressions: list[Regression]
    coverage: list[Coverage]
    # Whatever else differs between the sides, and so might explain a gap.
    notes: list[str]
    edits: list[Edit] = []
    # With a margin.
    choice: Choice | None = None


def _mean(questions: Sequence[Tries]) -> Mean:
    done = [tries for tries in questions if tries.resolved]
    if not done:
        return Mean(0, None, None)
    accuracy = sum(tries.score for tries in done) / len(done)
    return Mean(len(done), accuracy, sum(tries.partial / tries.resolved for tries in done) / len(done))


def _unread(entrant: Participant) -> tuple[int, int]:
    """The unparsed and the truncated replies to the compared questions."""
    log, figures = entrant.log, entrant.own.overall
    if len(entrant.questions) == log.plan.question_count or not (figures.unparsed or figures.truncated):
        return figures.unparsed, figures.truncated
    every = (log.plan.cases_of(question.number) for question in entrant.questions.values())
    unparsed = truncated = 0
    for case in log.cases(case for cases in every for case in cases[entrant.number :: len(log.plan.targets)]):
        if case.score and case.response:
            unparsed, truncated = unparsed + case.score.unparsed, truncated + case.response.truncated
    return unparsed, truncated


def _side(entrant: Participant) -> Side:
    own, tries, categories = entrant.own, entrant.tries, defaultdict(list)
    for question in entrant.questions.values():
        categories[question.category].append(tries[question.number])
    unparsed, truncated = _unread(entrant)
    return Side(
        name=entrant.name,
        run_id=entrant.summary.run_id,
        target=own.target,
        suites=[score.label for score in entrant.summary.scores_of(own.target)],
        labels=own.labels,
        overall=_mean([tries[question.number] for question in entrant.questions.values()]),
        categories={category: _mean(questions) for category, questions in categories.items()},
        usage=own.usage,
        unparsed=unparsed,
        truncated=truncated,
    )


def _flips(pair: TargetPair, left: Participant, right: Participant) -> Flips:
    changes = [(question.id, other.score - one.score) for question, one, other in both_resolved(left, right)]
    lost, won = [name for name, change in changes if change < 0], [name for name, change in changes if change > 0]
    return Flips(**structs.asdict(pair), left_only_ids=lost, right_only_ids=won)


def _as_flags(entrant: Participant) -> dict[str, object]:
    found = conditions(entrant.log.plan, entrant.number, entrant.summary)
    found["header"] = ", ".join(found["header"]) or None
    return {
        "The grader version" if name == "graders" else f"--{name.replace('_', '-')}": value
        for name, value in found.items()
        # How answers from elsewhere were asked for is not known.
        if name == "graders" or not entrant.log.plan.outside_answers
    }


def _notes(entrants: Sequence[Participant]) -> Iterator[str]:
    for entrant in entrants:
        own = entrant.own
        if MIXED in own.labels:
            yield f"{entrant.name} is {MIXED}, as more than one model answered. {mixed_models(own)}."
        if DROPPED in own.labels:
            yield f"{entrant.name} left its race, so its score is over fewer questions. Go by the pairs."
        if caveats := timing_caveats(own.usage):
            yield f"Timings of {entrant.name}: {caveats}."
        if own.reused:
            count = f"{entrant.name} reused {plural(own.reused, 'answer')}."
            yield f"{count} No answer is paired with its own copy, and their cost and times are left out."
        if areas := missing_areas(own):
            yield " ".join([f"The scorecard of {entrant.name} is INCOMPLETE.", *areas])
        if missing := own.overall.cases - own.overall.resolved:
            state = "still running" if entrant.summary.status == "running" else "PARTIAL"
            yield f"{entrant.name} is {state}: {plural(missing, 'case')} without a verdict, left out of its score."
    if any(stopped_early(entrant.log) for entrant in entrants):
        yield "A run that stopped early tends to overstate the gap. Between its own targets, the p-value allows for it."
    yield from legend({entrant.name: entrant.log.plan.targets[entrant.number] for entrant in entrants})
    settings = {entrant.name: _as_flags(entrant) for entrant in entrants}
    for name in max(settings.values(), key=len):
        values = {who: one[name] for who, one in settings.items() if name in one}
        if any(one != other for one, other in pairwise(values.values())):
            told = (f"{'unset' if value is None else value} for {who}" for who, value in values.items())
            yield f"{name} differs: {', '.join(told)}."


def compare(
    logs: Sequence[LogReader], *, common: bool = False, max_drop: float | None = None, margin: float | None = None
) -> Comparison:
    if plan := next((log.plan for log in logs if log.plan.measures), None):
        message = f"Run {plan.run_id} measures {plan.measures} and has no scores to compare."
        message += f" See `freshbench show {plan.run_id}`."
        raise FreshBenchError(message, code="usage")
    by_id, matching = any(map(lacks_hashes, logs)), match(logs)
    entrants, edits = participants_of(logs, matching), edits_between(logs, matching.reworded)
    if len(entrants) < 2:
        raise FreshBenchError("Give two or more runs, or one that has several targets.", code="usage")
    names = distinct_names([(each.own.target, each.summary.run_id) for each in entrants])
    for entrant, name in zip(entrants, names, strict=True):
        entrant.name = name
    notes = [*map(str, edits), *_notes(entrants)]
    shared = shared_questions(entrants, by_id, common)
    regressions, coverage = against_baselines(entrants, max_drop)
    if shared:
        notes.insert(0, f"Only the {plural(len(shared), 'question')} that all share are compared.")
        for entrant in entrants:
            entrant.questions = {key: labels for key, labels in entrant.questions.items() if key in shared}
    count = len(shared) if shared else logs[0].plan.question_count
    twos = twos_of(entrants)
    if len(entrants) > MOST_PAIRED_IN_FULL:
        notes.append(f"With more than {MOST_PAIRED_IN_FULL} targets, each is compared with the first alone.")
    margin = margin or margin_of(logs)
    pairs = judge([pair_of(*two, margin) for two in twos])
    flips = [_flips(pair, *two) for pair, two in zip(pairs, twos, strict=True)]
    choice = choose(pairs, {each.name: each.contender for each in entrants}, margin) if margin else None
    return Comparison(count, list(map(_side, entrants)), flips, regressions, coverage, notes, edits, choice)
