"""Holds each later target against its baseline, for `--fail-on-regression`."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from actors.store.reader import LogReader
from freshbench.analysis.participants import Participant, pair_of, tries_of
from freshbench.results.result_file import lacks_hashes
from freshbench.results.verdicts import Tries
from freshbench.statistics.pairing import judge
from freshbench.statistics.regression import Matchup, QuestionChange, Regression, find_regressions


class Coverage(Struct, frozen=True):
    """How many of its baseline's questions a later side selected."""

    left: str
    right: str
    selected: int
    baseline_questions: int
    # Of those selected.
    baseline_resolved: int


def _baseline(entrant: Participant, entrants: Sequence[Participant]) -> Participant | None:
    """The first run's target of the same name, or its only one. Within a single run, its first target."""
    first = [other for other in entrants if other.log is entrants[0].log]
    if len(first) in (1, len(entrants)):
        return first[0]
    return next((other for other in first if other.own.target == entrant.own.target), None)


def _change(before: Tries, after: Tries, repetitions: int, copies: int) -> int:
    """Passes gained over equally many repetitions. `copies` has a bit for each later one that is left out."""
    ones, others = before.resolved_bits, ((1 << repetitions) - 1) & ~copies
    both = ones & others
    change = (after.passed_bits & both).bit_count() - (before.passed_bits & both).bit_count()
    # A repetition whose own counterpart is left out is held against a spare one.
    for one, other in zip(_bits(ones & ~both), _bits(others & ~both), strict=False):
        change += bool(after.passed_bits & other) - bool(before.passed_bits & one)
    return change


def _bits(bits: int) -> Iterator[int]:
    return (1 << place for place in range(bits.bit_length()) if bits >> place & 1)


def _matchup(base: Participant, later: Participant) -> tuple[Matchup, Coverage]:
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
            own = tries_of(base, number, later, twin.number) if twin else (before, after)
            change = _change(*own, repetitions, copies=after.resolved_bits & ~own[1].resolved_bits)
            scores = before.score, after.passed / repetitions
            changes.append(QuestionChange(name, suite, category, template, *scores, change))
    matchup = Matchup(base.name, later.name, changes, (base.log.plan.repetitions, repetitions))
    return matchup, Coverage(base.name, later.name, selected, asked, len(changes))


def stopped_early(log: LogReader) -> bool:
    head = log.totals().head
    return bool(head.decided or head.left)


def against_baselines(
    entrants: Sequence[Participant], max_drop: float | None
) -> tuple[list[Regression], list[Coverage]]:
    matchups, coverage, stopped = [], [], []
    for entrant in entrants:
        if (base := _baseline(entrant, entrants)) is None:
            matchups.append(Matchup(f"Run {entrants[0].summary.run_id}", entrant.name, ()))
        elif base is not entrant and entrant.log is base.log and stopped_early(base.log) and max_drop is None:
            # No ordinary test holds for a run that stopped on liking what it saw.
            stopped.append(pair_of(base, entrant))
        elif base is not entrant:
            matchup, covered = _matchup(base, entrant)
            matchups.append(matchup)
            coverage.append(covered)
    decided = [Regression(**structs.asdict(pair), rule="test") for pair in judge(stopped) if pair.finding == "worse"]
    return [*find_regressions(matchups, max_drop), *decided], coverage
