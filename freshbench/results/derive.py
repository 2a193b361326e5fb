"""Derives a run from answers that are already stored. `regrade`, `replay`, `merge` and result files all come here.

Each source's records are copied under their new case numbers, so whatever a log says of a case goes with it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from msgspec import structs

from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from protocol.answers import origin_of
from protocol.plan import Plan, Target
from protocol.records import (
    Answered,
    Asked,
    Continued,
    Entry,
    Graded,
    Noted,
    Opened,
    Paused,
    Record,
    Skipped,
    Unresolved,
)
from suites.replies.separation import separated
from suites.wording import as_asked

_BATCH = 2048
# An unchecked case has an answer to grade, unless a later one follows.
_OPEN, _UNRESOLVED, _ANSWERED, _UNCHECKED = range(4)


class AnswerSource(NamedTuple):
    """Answers from a stored run, or from anywhere else that can tell of them as a log would."""

    name: str
    records: Iterable[Record]
    # The new number of each of its cases, or None to leave it out. So no answer can be used twice.
    new_case: Callable[[int], int | None]
    # The new number of each of its targets, and the time that each new one spent paused.
    new_target: Mapping[int, int]
    waited_s: Mapping[int, float] = {}
    elapsed_s: float = 0.0
    prompt_of: Callable[[int], str] = lambda _: ""
    # Where answers are left for the graders: whether this case of its own would get the same verdict, and so keeps it.
    graded_alike: Callable[[int], bool] = lambda _: False


def stored(
    log: LogReader, new_case: Callable[[int], int | None], targets: Mapping[int, int] | None = None
) -> AnswerSource:
    """Without `targets`, the new run has the same ones."""
    plan, totals = log.plan, log.totals()
    targets = targets or {number: number for number in range(len(plan.targets))}
    return AnswerSource(
        plan.run_id,
        log.whole_records(),
        new_case,
        targets,
        {new: totals.targets[old].waited_s for old, new in targets.items()},
        totals.head.elapsed_s,
        lambda case: as_asked(log.question(plan.place(case).question), plan, case).prompt,
    )


class Addresses:
    """Follows a log, to say of each answer which URL gave it wherever its target now has another."""

    def __init__(self) -> None:
        self._targets: Sequence[Target] = ()

    def follow(self, record: Record) -> None:
        if isinstance(record, Opened):
            self._targets = record.targets

    def replica(self, answer: Answered, now: Target) -> str | None:
        if answer.response.replica or not self._targets:
            return answer.response.replica
        url = self._targets[answer.case % len(self._targets)].base_url
        return None if url == now.base_url else url


def derive(
    writer: LogWriter,
    plan: Plan,
    sources: Sequence[AnswerSource],
    *,
    verdicts: bool,
    why_missing: Callable[[int], str | None] | None = None,
) -> int:
    """Writes the log of a run whose questions and `plan` are frozen, and returns the number of its verdicts.

    Without `verdicts`, the answers are left for the graders. A case that no source settles is unresolved where
    `why_missing` gives a cause, and otherwise is yet to be asked.
    """
    began = plan.created_at - max((source.elapsed_s for source in sources), default=0.0)
    opened = Opened(plan.targets, resumed=False, offline=True)
    waits = [sum(source.waited_s.get(number, 0.0) for source in sources) for number in range(len(plan.targets))]
    if pauses := [Paused(number, wait, "in an earlier run", False) for number, wait in enumerate(waits) if wait]:
        # Dated so that they are over, and add nothing to the duration.
        append_all(writer, [opened, *pauses], began - max(waits))
    append_all(writer, [opened], began)
    cases = _Cases(plan, verdicts)
    append_all(writer, (record for source in sources for record in cases.copy(source)), plan.created_at)
    if why_missing:
        append_all(writer, cases.missing(why_missing), plan.created_at)
    return cases.graded


class _Cases:
    def __init__(self, plan: Plan, verdicts: bool) -> None:
        self._plan, self._verdicts = plan, verdicts
        # A byte for each case that has been mentioned.
        self._states = bytearray()
        self.graded = 0

    def _reach(self, case: int) -> Iterator[Record]:
        """A log mentions its cases in order."""
        yield from map(Skipped, range(len(self._states), case))
        self._states += bytes(case + 1 - len(self._states))

    def copy(self, source: AnswerSource) -> Iterator[Record]:
        states, addresses = self._states, Addresses()
        # Their verdicts depend on the target's other replies.
        cut: set[int] = set()
        record: Any
        for record in source.records:
            kind = type(record)
            if kind is Skipped:
                continue
            if (old := getattr(record, "case", None)) is None:
                addresses.follow(record)
                if kind is Noted and self._applies(record, source):
                    yield structs.replace(record, target=source.new_target[record.target])
                continue
            if (case := source.new_case(old)) is None:
                continue
            stands = self._verdicts or source.graded_alike(old)
            if kind is Graded and not self._verdicts and (not stands or case in cut):
                continue
            if case >= len(states):
                yield from self._reach(case)
            if states[case] == _ANSWERED or (states[case] == _UNCHECKED and kind is not Answered):
                assert kind is not Answered, "a turn has one answer"
                self.graded += kind is Graded
                if kind is Continued:
                    record = record if stands else structs.replace(record, unchecked=True)
                    states[case] = _UNCHECKED if record.unchecked else _OPEN
                # It was the grader that broke.
                if kind is Unresolved and not self._verdicts:
                    continue
            elif kind is Answered:
                states[case], record = _ANSWERED, self._marked(record, case, source, addresses, stands)
                if record.response.truncated and not self._verdicts:
                    cut.add(case)
            elif kind is Unresolved or kind is Asked:
                states[case] = _UNRESOLVED if kind is Unresolved else _OPEN
            yield record if case == old else structs.replace(record, case=case)

    def _applies(self, note: Noted, source: AnswerSource) -> bool:
        return note.target in source.new_target and (note.topic != "file_lacks" or bool(self._plan.imported_from))

    def _marked(
        self, answer: Answered, case: int, source: AnswerSource, addresses: Addresses, stands: bool
    ) -> Answered:
        targets, response = self._plan.targets, answer.response
        response = structs.replace(
            response if stands else separated(response, source.prompt_of(answer.case)),
            origin=origin_of(response, source.name, answer.case),
            replica=addresses.replica(answer, targets[case % len(targets)]),
        )
        return structs.replace(answer, response=response)

    def missing(self, why: Callable[[int], str | None]) -> Iterator[Record]:
        plan, states = self._plan, self._states
        # What `--until-decided` never reached stays unasked, so that `resume` goes no further than it must.
        for case in range(plan.cases_per_target * len(plan.targets) if plan.order_seed is None else len(states)):
            if (case >= len(states) or states[case] == _OPEN) and (cause := why(case)):
                if case >= len(states):
                    yield from self._reach(case)
                yield Unresolved(case, cause)


def append_all(writer: LogWriter, facts: Iterable[Record], at: float) -> None:
    facts = iter(facts)
    while batch := [Entry(at, fact) for fact in islice(facts, _BATCH)]:
        writer.append(writer.sequence, batch)
