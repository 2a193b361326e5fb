"""The one pass over a run's verdicts, for all that its totals cannot say: pairs, flips, comparisons and reports."""

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

from msgspec import structs

from actors.early_stopping.race import Duel
from actors.early_stopping.stopper import Stopper, reweighed
from actors.store.reader import LogReader
from freshbench.results.choice import Contender, choose
from freshbench.results.summary import Summary
from freshbench.statistics.equivalence import Span
from freshbench.statistics.pairing import Paired, judge, measure, with_margin


class Tries(NamedTuple):
    """How one target did on one question. Its repetitions are averaged before anything else is."""

    resolved: int = 0
    passed: int = 0
    partial: float = 0.0
    # Which repetitions those are, a bit for each.
    resolved_bits: int = 0
    passed_bits: int = 0

    @property
    def failed(self) -> int:
        return self.resolved - self.passed

    @property
    def score(self) -> float:
        return self.passed / self.resolved

    def last(self, *, passed: bool) -> int:
        """The last repetition that passed, or that failed."""
        return (self.passed_bits if passed else self.resolved_bits ^ self.passed_bits).bit_length() - 1


def span(left: Tries, right: Tries, repetitions: tuple[int, int], cluster: Hashable) -> Span:
    """The least and the most by which the right may lead, once every repetition has its verdict."""
    ones, others = repetitions
    low = right.passed / others - (ones - left.failed) / ones
    return Span(low, (others - right.failed) / others - left.passed / ones, cluster)


# Most questions end in one of a few ways. They then share an object, and each costs only a pointer.
@lru_cache(maxsize=4096)
def _with_verdict(tries: Tries, repetition: int, passed: bool, partial: float) -> Tries:
    return Tries(
        tries.resolved + 1,
        tries.passed + passed,
        tries.partial + partial,
        tries.resolved_bits | 1 << repetition,
        tries.passed_bits | passed << repetition,
    )


class Verdicts:
    def __init__(self, log: LogReader) -> None:
        self._log, plan = log, log.plan
        # By target, and then by question.
        self.tries = [[Tries()] * plan.question_count for _ in plan.targets]
        # The template of each question that has one, and a verdict.
        self.clusters: dict[int, Hashable] = {}
        # By target and question, the repetitions that were given up on.
        self.unresolved = Counter[tuple[int, int]]()
        for case, index in log.indexes():
            if index.state == "unresolved":
                question, _, target = plan.place(case)
                self.unresolved[target, question] += 1
            elif index.resolved:
                question, repetition, target = plan.place(case)
                own = self.tries[target]
                own[question] = _with_verdict(own[question], repetition, index.state == "pass", index.partial_score)
                if index.cluster:
                    self.clusters[question] = log.groups.suite_of(question), index.cluster

    @cached_property
    def stopper(self) -> Stopper | None:
        """The test of an `--until-decided` run, over the verdicts that it holds now."""
        return None if self._log.plan.order_seed is None else reweighed(self._log.plan, self._log.indexes())

    @cached_property
    def every_cluster(self) -> list[Hashable]:
        """By question, also for those without a verdict."""
        suite_of = self._log.groups.suite_of
        numbered = enumerate(self._log.questions())
        return [(suite_of(number), one.cluster) if one.cluster else None for number, one in numbered]

    def duel(self, left: int, right: int) -> Duel | None:
        return self.stopper.duel(left, right) if self.stopper else None

    def paired(self, questions: Iterable[tuple[int, Tries, Tries]]) -> list[Paired]:
        """Those that both sides resolved, from this run's numbers for them and each side's tries."""
        return [
            Paired(left.score, right.score, self.clusters.get(number))
            for number, left, right in questions
            if left.resolved and right.resolved
        ]


def with_pairs(log: LogReader, summary: Summary) -> Summary:
    """The summary of a run with several targets, with each compared with each."""
    plan = log.plan
    if len(plan.targets) < 2 or not summary.resolved:
        return summary
    verdicts, pairs = Verdicts(log), []
    if (stopper := verdicts.stopper) and (stopper.unresolved or not stopper.over):
        # The log of 0.2.0 may hold a decision that its verdicts do not bear out.
        summary = structs.replace(summary, decided_after=None)
    for (first, left), (second, right) in combinations(enumerate(plan.targets), 2):
        ones, others, duel = verdicts.tries[first], verdicts.tries[second], verdicts.duel(first, second)
        questions = verdicts.paired(zip(range(plan.question_count), ones, others, strict=True))
        pair = measure(left.name, right.name, questions, repetitions := (plan.repetitions, plan.repetitions), duel)
        if plan.margin and not duel:
            asked = range(plan.question_count)
            spans = (span(ones[each], others[each], repetitions, verdicts.every_cluster[each]) for each in asked)
            pair = with_margin(pair, spans, plan.margin, stopped=False)
        pairs.append(pair)
    pairs, totals = judge(pairs), log.totals().targets
    contenders = {one.target: Contender(one.usage, own) for one, own in zip(summary.targets, totals, strict=True)}
    return structs.replace(summary, pairs=pairs, choice=choose(pairs, contenders, plan.margin))


def flipping(log: LogReader, summary: Summary) -> dict[str, list[str]]:
    """For each target, the questions that both passed and failed, such as "sum-7 (2/5)"."""
    if not any(target.repeats and target.repeats.flipped for target in summary.targets):
        return {}
    return {
        target.target: [
            f"{log.question(number).id} ({tries.passed}/{tries.resolved})"
            for number, tries in enumerate(own)
            if tries.passed and tries.failed
        ]
        for target, own in zip(summary.targets, Verdicts(log).tries, strict=True)
    }
