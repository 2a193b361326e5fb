"""Compares targets question by question. A pair is of one question, which both sides resolved."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise
from math import comb
from typing import NamedTuple

from msgspec import Struct, structs

from actors.store.reader import LogReader
from freshbench.analysis.conditions import Edit, conditions, edits_between
from freshbench.analysis.copies import independent, origins
from freshbench.analysis.matching import Matching, match, names_of
from freshbench.analysis.mismatch import different_questions
from freshbench.base.wording import plural
from freshbench.results.choice import Choice, Contender, choose
from freshbench.results.phrases import missing_areas, mixed_models, timing_caveats
from freshbench.results.result_file import lacks_hashes, questions_that_count
from freshbench.results.scores.figures import Usage
from freshbench.results.scores.race import DROPPED
from freshbench.results.scores.served_models import MIXED
from freshbench.results.summary import Summary, TargetSummary, summarise
from freshbench.results.verdicts import Tries, Verdicts, span
from freshbench.statistics.pairing import TargetPair, judge, measure, with_margin
from freshbench.statistics.regression import Matchup, QuestionChange, Regression, find_regressions
from protocol.errors import FreshBenchError
from suites.identity import fingerprints

# With more targets than this, each is paired with only one: the number of all pairs grows as the square.
MOST_PAIRED_IN_FULL = 32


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


class Coverage(Struct, frozen=True):
    """How many of its baseline's questions a later side selected."""

    left: str
    right: str
    selected: int
    baseline_questions: int
    # Of those selected.
    baseline_resolved: int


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


class _Labels(NamedTuple):
    """Where a question stands in its run."""

    number: int
    id: str
    category: str
    suite: str
    template: str | None


@dataclass
class _Participant:
    log: LogReader
    summary: Summary
    verdicts: Verdicts
    number: int
    questions: dict[Hashable, _Labels]
    # Their numbers, without those past the point where `--until-decided` stopped.
    selected: Container[int]
    name: str = ""

    @property
    def own(self) -> TargetSummary:
        return self.summary.targets[self.number]

    @cached_property
    def origins(self) -> dict[int, dict[str, int]]:
        return origins(self.log, self.number)

    @property
    def tries(self) -> list[Tries]:
        return self.verdicts.tries[self.number]

    @property
    def contender(self) -> Contender:
        return Contender(self.own.usage, self.log.totals().targets[self.number])


def _participants(log: LogReader, keys: Sequence[Hashable]) -> list[_Participant]:
    summary, verdicts, questions = summarise(log), Verdicts(log), {}
    for number, (key, (name, category, cluster)) in enumerate(zip(keys, names_of(log), strict=True)):
        if key:
            suite = log.plan.suites[log.groups.suite_of(number)].name
            questions[key] = _Labels(number, name, category, suite, cluster)
    return [
        _Participant(log, summary, verdicts, number, questions, set(questions_that_count(log, number)))
        for number in range(len(summary.targets))
    ]


def distinct_names(targets: Sequence[tuple[str, str]]) -> list[str]:
    """From each target's name and its run's id. Names that clash get that id, and if need be their place."""
    uses, names = Counter(name for name, _ in targets), []
    for place, (target, run_id) in enumerate(targets, 1):
        name = target if uses[target] == 1 else f"{target} ({run_id})"
        names.append(f"{name} #{place}" if name in names else name)
    return names


def _shared(entrants: Sequence[_Participant], by_id: bool, common: bool) -> set[Hashable] | None:
    """The questions to compare, or None for all of them."""
    if by_id:
        if len({fingerprints(entrant.log.plan.suites) for entrant in entrants}) == 1:
            return None
        message = "These runs' suites differ, and an older result file holds no hashes to find shared questions by."
        raise FreshBenchError(
            f"{message} `freshbench regrade FILE SUITE` makes a run that can be compared.", code="different_questions"
        )
    shared = set.intersection(*(set(entrant.questions) for entrant in entrants))
    if all(len(entrant.questions) == len(shared) for entrant in entrants):
        return None
    if shared and common:
        return shared
    sizes = {entrant.name: len(entrant.questions) for entrant in entrants}
    raise different_questions([entrant.log.plan for entrant in entrants], sizes, len(shared))


def _mean(questions: Sequence[Tries]) -> Mean:
    done = [tries for tries in questions if tries.resolved]
    if not done:
        return Mean(0, None, None)
    accuracy = sum(tries.score for tries in done) / len(done)
    return Mean(len(done), accuracy, sum(tries.partial / tries.resolved for tries in done) / len(done))


def _unread(entrant: _Participant) -> tuple[int, int]:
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


def _side(entrant: _Participant) -> Side:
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


def _tries(left: _Participant, one: int, right: _Participant, other: int) -> tuple[Tries, Tries]:
    """Each side's at its own question of that number, without the copies that `--reuse` made."""
    tries = left.tries[one], right.tries[other]
    if left.log is right.log or not (left.own.reused or right.own.reused):
        return tries
    return independent(tries[0], left.origins.get(one, {}), tries[1], right.origins.get(other, {}))


def _both(left: _Participant, right: _Participant) -> Iterator[tuple[_Labels, Tries, Tries]]:
    for key, question in left.questions.items():
        if twin := right.questions.get(key):
            one, other = _tries(left, question.number, right, twin.number)
            if one.resolved and other.resolved:
                yield question, one, other


def _pair(left: _Participant, right: _Participant, margin: float | None = None) -> TargetPair:
    questions = left.verdicts.paired((question.number, one, other) for question, one, other in _both(left, right))
    duel = left.verdicts.duel(left.number, right.number) if left.log is right.log else None
    repetitions = left.log.plan.repetitions, right.log.plan.repetitions
    if duel and margin not in (None, duel.margin):
        duel = duel._replace(equivalent=False)
    pair = measure(left.name, right.name, questions, repetitions, duel)
    if margin is None or (duel and margin == duel.margin):
        return pair
    spans = (
        span(*_tries(left, one.number, right, twin.number), repetitions, one.template and (one.suite, one.template))
        for key, one in left.questions.items()
        if (twin := right.questions.get(key)) and one.number in left.selected and twin.number in right.selected
    )
    return with_margin(pair, spans, margin, stopped=any(each.log.plan.order_seed is not None for each in (left, right)))


def margin_of(logs: Sequence[LogReader]) -> float | None:
    """The one that the runs were made with. Where they had several, the narrowest."""
    return min((log.plan.margin for log in logs if log.plan.margin), default=None)


def _flips(pair: TargetPair, left: _Participant, right: _Participant) -> Flips:
    changes = [(question.id, other.score - one.score) for question, one, other in _both(left, right)]
    lost, won = [name for name, change in changes if change < 0], [name for name, change in changes if change > 0]
    return Flips(**structs.asdict(pair), left_only_ids=lost, right_only_ids=won)


def _baseline(entrant: _Participant, entrants: Sequence[_Participant]) -> _Participant | None:
    """The first run's target of the same name, or its only one. Within a single run, its first target."""
    first = [other for other in entrants if other.log is entrants[0].log]
    if len(first) in (1, len(entrants)):
        return first[0]
    return next((other for other in first if other.own.target == entrant.own.target), None)


def _matchup(base: _Participant, later: _Participant) -> tuple[Matchup, Coverage]:
    """The later side's unresolved cases are wrong, so that an outage cannot hide a fall."""
    repetitions, changes, selected, asked = later.log.plan.repetitions, [], 0, 0
    # An older result file has the baseline's fingerprints, but leaves out the questions that its run never reached.
    same_questions = lacks_hashes(later.log)
    for key, (number, name, category, suite, template) in base.questions.items():
        if number not in base.selected:
            continue
        asked += 1
        twin = later.questions.get(key)
        if not (twin.number in later.selected if twin else same_questions):
            continue
        selected += 1
        before, after = base.tries[number], later.tries[twin.number] if twin else Tries()
        if before.resolved:
            both = before.resolved_bits & ((1 << repetitions) - 1)
            change = (after.passed_bits & both).bit_count() - (before.passed_bits & both).bit_count()
            scores = before.score, after.passed / repetitions
            changes.append(QuestionChange(name, suite, category, template, *scores, change))
    matchup = Matchup(base.name, later.name, changes, (base.log.plan.repetitions, repetitions))
    return matchup, Coverage(base.name, later.name, selected, asked, len(changes))


def _stopped_early(log: LogReader) -> bool:
    head = log.totals().head
    return bool(head.decided or head.left)


def _against_baselines(
    entrants: Sequence[_Participant], max_drop: float | None
) -> tuple[list[Regression], list[Coverage]]:
    matchups, coverage, stopped = [], [], []
    for entrant in entrants:
        if (base := _baseline(entrant, entrants)) is None:
            matchups.append(Matchup(f"Run {entrants[0].summary.run_id}", entrant.name, ()))
        elif base is not entrant and entrant.log is base.log and _stopped_early(base.log) and max_drop is None:
            # No ordinary test holds for a run that stopped on liking what it saw.
            stopped.append(_pair(base, entrant))
        elif base is not entrant:
            matchup, covered = _matchup(base, entrant)
            matchups.append(matchup)
            coverage.append(covered)
    decided = [Regression(**structs.asdict(pair), rule="test") for pair in judge(stopped) if pair.finding == "worse"]
    return [*find_regressions(matchups, max_drop), *decided], coverage


def _as_flags(entrant: _Participant) -> dict[str, object]:
    found = conditions(entrant.log.plan, entrant.number, entrant.summary)
    found["header"] = ", ".join(found["header"]) or None
    return {
        "The grader version" if name == "graders" else f"--{name.replace('_', '-')}": value
        for name, value in found.items()
        # How answers from elsewhere were asked for is not known.
        if name == "graders" or not entrant.log.plan.outside_answers
    }


def _notes(entrants: Sequence[_Participant]) -> Iterator[str]:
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
    if any(_stopped_early(entrant.log) for entrant in entrants):
        yield "A run that stopped early tends to overstate the gap. Between its own targets, the p-value allows for it."
    settings = {entrant.name: _as_flags(entrant) for entrant in entrants}
    for name in max(settings.values(), key=len):
        values = {who: one[name] for who, one in settings.items() if name in one}
        if any(one != other for one, other in pairwise(values.values())):
            told = (f"{'unset' if value is None else value} for {who}" for who, value in values.items())
            yield f"{name} differs: {', '.join(told)}."


def _entrants(logs: Sequence[LogReader], matching: Matching) -> list[_Participant]:
    return [entrant for log, keys in zip(logs, matching.keys, strict=True) for entrant in _participants(log, keys)]


def _twos(entrants: Sequence[_Participant]) -> list[tuple[_Participant, _Participant]]:
    if len(entrants) > MOST_PAIRED_IN_FULL:
        return [(entrants[0], other) for other in entrants[1:]]
    return list(combinations(entrants, 2))


def compare(
    logs: Sequence[LogReader], *, common: bool = False, max_drop: float | None = None, margin: float | None = None
) -> Comparison:
    if plan := next((log.plan for log in logs if log.plan.measures), None):
        message = f"Run {plan.run_id} measures {plan.measures} and has no scores to compare."
        message += f" See `freshbench show {plan.run_id}`."
        raise FreshBenchError(message, code="usage")
    by_id, matching = any(map(lacks_hashes, logs)), match(logs)
    entrants, edits = _entrants(logs, matching), edits_between(logs, matching.reworded)
    if len(entrants) < 2:
        raise FreshBenchError("Give two or more runs, or one that has several targets.", code="usage")
    names = distinct_names([(each.own.target, each.summary.run_id) for each in entrants])
    for entrant, name in zip(entrants, names, strict=True):
        entrant.name = name
    notes = [*map(str, edits), *_notes(entrants)]
    shared = _shared(entrants, by_id, common)
    regressions, coverage = _against_baselines(entrants, max_drop)
    if shared:
        notes.insert(0, f"Only the {plural(len(shared), 'question')} that all share are compared.")
        for entrant in entrants:
            entrant.questions = {key: labels for key, labels in entrant.questions.items() if key in shared}
    count = len(shared) if shared else logs[0].plan.question_count
    twos = _twos(entrants)
    if len(entrants) > MOST_PAIRED_IN_FULL:
        notes.append(f"With more than {MOST_PAIRED_IN_FULL} targets, each is compared with the first alone.")
    margin = margin or margin_of(logs)
    pairs = judge([_pair(*two, margin) for two in twos])
    flips = [_flips(pair, *two) for pair, two in zip(pairs, twos, strict=True)]
    choice = choose(pairs, {each.name: each.contender for each in entrants}, margin) if margin else None
    return Comparison(count, list(map(_side, entrants)), flips, regressions, coverage, notes, edits, choice)


def ranked_pairs(logs: Sequence[LogReader], ranking: Mapping[tuple[str, str], str]) -> list[TargetPair]:
    """Each with the better placed on the right. `ranking` names targets by their run's id and their own name."""
    by_id = any(map(lacks_hashes, logs))
    found = {(each.summary.run_id, each.own.target): each for each in _entrants(logs, match(logs))}
    _shared(list(found.values()), by_id, common=False)
    ranked = [replace(found[key], name=name) for key, name in ranking.items()]
    twos = _twos(ranked)
    # The scores chose the leader, so its pairs are corrected as if all the others had been tested too.
    pairs = [_pair(worse, better, margin_of(logs)) for better, worse in twos]
    return judge(pairs, untested=comb(len(ranked), 2) - len(twos))


def pairs_across_edit(
    earlier: Sequence[LogReader], later: Sequence[LogReader], names: Mapping[tuple[str, str], str]
) -> tuple[int, list[TargetPair]]:
    """How many questions were reworded, and each earlier target against each later one. `names` is as `ranking` is."""
    matching = match(logs := [*earlier, *later])
    if not (reworded := matching.reworded.get(len(earlier))):
        return 0, []
    found = ((each, names.get((each.summary.run_id, each.own.target))) for each in _entrants(logs, matching))
    named = [replace(each, name=name) for each, name in found if name]
    ones, others = ([each for each in named if each.log in side] for side in (set(earlier), set(later)))
    margin = margin_of(logs)
    if len(named) <= MOST_PAIRED_IN_FULL:
        return reworded, judge([_pair(one, other, margin) for one in ones for other in others])
    leader = max(ones, key=lambda each: each.own.overall.passed)
    return reworded, judge([_pair(leader, other, margin) for other in others], untested=(len(ones) - 1) * len(others))
