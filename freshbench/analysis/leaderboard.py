"""Ranks targets, only ever against others that were asked the same questions the same number of times.

A score counts each case without a verdict as wrong when it is ranked, so leaving cases out never gains a place.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from freshbench.results.scores.areas import INCOMPLETE
from freshbench.results.scores.figures import Figures, Usage
from freshbench.results.scores.published import NON_CANONICAL
from freshbench.results.scores.served_models import MIXED
from freshbench.results.summary import AGENT_ASSISTED, SuiteScore, Summary, TargetSummary
from protocol.plan import Plan


class Standing(Struct, frozen=True):
    # Equal scores share a rank.
    rank: int
    target: str
    run_id: str
    imported_from: str | None
    started_at: datetime
    figures: Figures
    usage: Usage
    # PARTIAL or "running", where some cases have no verdict, INCOMPLETE, "reused" and MIXED, beside the board's.
    labels: list[str]

    @property
    def complete(self) -> bool:
        return self.figures.complete

    @property
    def span(self) -> tuple[float, float]:
        """The 95% interval of a complete score; the bounds of any other."""
        return (self.figures.interval if self.complete else self.figures.bounds) or (0.0, 1.0)


def name_of(run: Plan | Summary | Standing) -> str:
    """What the command line knows the run by. Result files may share an id."""
    return run.imported_from or run.run_id


class BoardKey(NamedTuple):
    """What targets must have in common to be ranked together."""

    fingerprint: str
    questions: int
    repetitions: int
    labels: tuple[str, ...]


class Board(Struct, frozen=True):
    # Their labels, such as GSM8K [30/1319].
    suites: list[str]
    fingerprint: str
    questions: int
    repetitions: int
    labels: list[str]
    standings: list[Standing]

    @property
    def key(self) -> BoardKey:
        return BoardKey(self.fingerprint, self.questions, self.repetitions, tuple(self.labels))


class _Candidate(NamedTuple):
    summary: Summary
    target: TargetSummary
    suites: Sequence[SuiteScore]
    figures: Figures

    @property
    def merit(self) -> tuple[int, bool]:
        return self.figures.passed, self.figures.complete

    @property
    def key(self) -> BoardKey:
        questions = sum(suite.selected for suite in self.suites)
        # A result file of 0.1.0 joins its suites' fingerprints in the same way.
        fingerprint = "+".join(sorted(part for suite in self.suites for part in suite.fingerprint.split("+")))
        labels = {
            "SYNTHETIC": "SYNTHETIC" in self.summary.labels,
            AGENT_ASSISTED: AGENT_ASSISTED in self.target.labels,
            NON_CANONICAL: not all(suite.canonical for suite in self.suites),
        }
        applying = tuple(label for label, applies in labels.items() if applies)
        return BoardKey(fingerprint, questions, self.figures.cases // questions, applying)


def _entries(summary: Summary) -> Iterator[_Candidate]:
    for target in summary.targets:
        suites = summary.scores_of(target.target)
        if len(suites) > 1:
            yield _Candidate(summary, target, suites, target.overall)
        for suite in suites:
            yield _Candidate(summary, target, [suite], suite)


def _standings(entries: Iterable[_Candidate]) -> Iterator[Standing]:
    ranks: dict[tuple[int, bool], int] = {}
    for place, entry in enumerate(sorted(entries, key=lambda entry: entry.merit, reverse=True), 1):
        summary, target, suites, figures = entry
        short = ["PARTIAL"] if figures.unresolved else ["running"] if figures.pending else []
        short += [INCOMPLETE] * (INCOMPLETE in target.labels and len(suites) == len(summary.suite_labels))
        short += ["reused"] * bool(target.reused)
        yield Standing(
            rank=ranks.setdefault(entry.merit, place),
            target=target.target,
            run_id=summary.run_id,
            imported_from=summary.imported_from,
            started_at=summary.started_at,
            figures=figures,
            usage=target.usage,
            labels=[*short, MIXED] if MIXED in target.labels else short,
        )


def boards(summaries: Iterable[Summary]) -> list[Board]:
    """One for each suite, and one for each set of suites that were run together. The latest to be run comes first."""
    ranked: dict[BoardKey, list[_Candidate]] = defaultdict(list)
    for summary in sorted(summaries, key=lambda summary: summary.started_at, reverse=True):
        for entry in _entries(summary):
            if entry.figures.resolved and not (summary.fidelity or summary.speed):
                ranked[entry.key].append(entry)
    return [
        Board(
            suites=[suite.label for suite in entries[0].suites],
            fingerprint=key.fingerprint,
            questions=key.questions,
            repetitions=key.repetitions,
            labels=list(key.labels),
            standings=list(_standings(entries)),
        )
        for key, entries in ranked.items()
    ]
