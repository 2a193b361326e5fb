"""The targets of the runs that are compared, and two of them as a pair, over the questions that both resolved."""

from collections import Counter
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from actors.store.reader import LogReader
from freshbench.analysis.copies import independent, origins
from freshbench.analysis.matching import Matching, names_of
from freshbench.analysis.mismatch import different_questions
from freshbench.results.choice import Contender
from freshbench.results.result_file import questions_that_count
from freshbench.results.summary import Summary, TargetSummary, summarise
from freshbench.results.verdicts import Tries, Verdicts, span
from freshbench.statistics.pairing import TargetPair, measure, with_margin
from protocol.errors import FreshBenchError
from suites.identity import fingerprints

# With more targets than this, each is paired with only one: the number of all pairs grows as the square.
MOST_PAIRED_IN_FULL = 32


class Labels(NamedTuple):
    """Where a question stands in its run."""

    number: int
    id: str
    category: str
    suite: str
    template: str | None


@dataclass
class Participant:
    log: LogReader
    summary: Summary
    verdicts: Verdicts
    number: int
    questions: dict[Hashable, Labels]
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


def _of_run(log: LogReader, keys: Sequence[Hashable]) -> list[Participant]:
    summary, verdicts, questions = summarise(log), Verdicts(log), {}
    for number, (key, (name, category, cluster)) in enumerate(zip(keys, names_of(log), strict=True)):
        if key:
            suite = log.plan.suites[log.groups.suite_of(number)].name
            questions[key] = Labels(number, name, category, suite, cluster)
    return [
        Participant(log, summary, verdicts, number, questions, set(questions_that_count(log, number)))
        for number in range(len(summary.targets))
    ]


def participants_of(logs: Sequence[LogReader], matching: Matching) -> list[Participant]:
    return [entrant for log, keys in zip(logs, matching.keys, strict=True) for entrant in _of_run(log, keys)]


def distinct_names(targets: Sequence[tuple[str, str]]) -> list[str]:
    """From each target's name and its run's id. Names that clash get that id, and if need be their place."""
    uses, names = Counter(name for name, _ in targets), []
    for place, (target, run_id) in enumerate(targets, 1):
        name = target if uses[target] == 1 else f"{target} ({run_id})"
        names.append(f"{name} #{place}" if name in names else name)
    return names


def shared_questions(entrants: Sequence[Participant], by_id: bool, common: bool) -> set[Hashable] | None:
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


def twos_of(entrants: Sequence[Participant]) -> list[tuple[Participant, Participant]]:
    if len(entrants) > MOST_PAIRED_IN_FULL:
        return [(entrants[0], other) for other in entrants[1:]]
    return list(combinations(entrants, 2))


def margin_of(logs: Sequence[LogReader]) -> float | None:
    """The one that the runs were made with. Where they had several, the narrowest."""
    return min((log.plan.margin for log in logs if log.plan.margin), default=None)


def tries_of(left: Participant, one: int, right: Participant, other: int) -> tuple[Tries, Tries]:
    """Each side's at its own question of that number, without the copies that `--reuse` made."""
    tries = left.tries[one], right.tries[other]
    if left.log is right.log or not (left.own.reused or right.own.reused):
        return tries
    return independent(tries[0], left.origins.get(one, {}), tries[1], right.origins.get(other, {}))


def both_resolved(left: Participant, right: Participant) -> Iterator[tuple[Labels, Tries, Tries]]:
    for key, question in left.questions.items():
        if twin := right.questions.get(key):
            one, other = tries_of(left, question.number, right, twin.number)
            if one.resolved and other.resolved:
                yield question, one, other


def pair_of(left: Participant, right: Participant, margin: float | None = None) -> TargetPair:
    questions = left.verdicts.paired(
        (question.number, one, other) for question, one, other in both_resolved(left, right)
    )
    duel = left.verdicts.duel(left.number, right.number) if left.log is right.log else None
    repetitions = left.log.plan.repetitions, right.log.plan.repetitions
    if duel and margin not in (None, duel.margin):
        duel = duel._replace(equivalent=False)
    pair = measure(left.name, right.name, questions, repetitions, duel)
    if margin is None or (duel and margin == duel.margin):
        return pair
    spans = (
        span(*tries_of(left, one.number, right, twin.number), repetitions, one.template and (one.suite, one.template))
        for key, one in left.questions.items()
        if (twin := right.questions.get(key)) and one.number in left.selected and twin.number in right.selected
    )
    return with_margin(pair, spans, margin, stopped=any(each.log.plan.order_seed is not None for each in (left, right)))
