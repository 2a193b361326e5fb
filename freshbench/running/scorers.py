"""Decides whether the scorers that a stored run names may be run again. Nothing here runs one."""

from collections.abc import Iterable

from msgspec import json, structs

from actors.store.reader import LogReader
from freshbench.results.history import History
from protocol.errors import FreshBenchError
from protocol.questions import Question, SuiteInfo
from suites.graders import load_grader
from suites.graders.internal.scorer import Scorer


def as_of_today(log: LogReader, suite: SuiteInfo, history: History, code: str) -> SuiteInfo:
    """The suite with its scorer's present hash. A run from elsewhere could name any file, so its word is not taken."""
    if not suite.scorer:
        return suite
    from suites.catalogue.plugins import hash_today

    if not history.holds(log):
        problem = f"Run {log.plan.run_id} is not in {history.folder}, so the scorer that it names is not run."
        again = f"freshbench regrade {log.folder} FILE.py"
    elif today := hash_today(suite.scorer):
        return structs.replace(suite, scorer=structs.replace(suite.scorer, hash=today))
    else:
        problem = f"The scorer of {suite.name} can no longer be read at {suite.scorer.path}."
        again = f"freshbench regrade {log.plan.run_id} FILE.py"
    raise FreshBenchError(
        f"{problem} Name the benchmark yourself: `{again}` makes a new run of its answers.", code=code
    )


def check_unchanged(log: LogReader, suites: Iterable[SuiteInfo], history: History, code: str) -> None:
    for suite in suites:
        if suite.scorer and as_of_today(log, suite, history, code) != suite:
            raise FreshBenchError(
                f"The scorer of {suite.name} has changed since run {log.plan.run_id} began, and one run cannot mix "
                f"two. `freshbench regrade {log.plan.run_id} {suite.scorer.argument}` grades its answers again as a "
                "new run, which can then be resumed.",
                code=code,
            )


def scored_by(suite: SuiteInfo, question: Question) -> Question:
    """The question under the suite's version of the scorer."""
    if suite.scorer and isinstance(grader := load_grader(question.grader), Scorer):
        grader = structs.replace(grader, source_hash=suite.scorer.hash)
        return structs.replace(question, grader=json.encode(grader).decode())
    return question
