"""Runs and reads from Python, with the same options, checks and errors as on the command line.

A run's supervisor is a process of its own, so the caller's threads, event loop, signals and streams are left alone.
"""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import json, structs

from actors.store.reader import LogReader
from freshbench.analysis import comparison
from freshbench.analysis import speed as speeds
from freshbench.analysis.fidelity import FidelityResult, measure
from freshbench.analysis.gates import accuracy_gate, fidelity_gate, regression_gate, run_error
from freshbench.base.settings import Settings
from freshbench.base.wording import percent, printable
from freshbench.options.request import fidelity_request, grade_request, read_keywords, run_request, speed_request
from freshbench.options.table import (
    FIDELITY_OPTIONS,
    GRADE_OPTIONS,
    MAX_DROP,
    OPTIONS,
    RESUME_OPTIONS,
    RUN_OPTIONS,
    SPEED_OPTIONS,
    RunRequest,
)
from freshbench.results.history import History
from freshbench.results.lookup import find_run
from freshbench.results.manifest import manifest_of
from freshbench.results.phrases import counts, not_comparable, progress_line
from freshbench.results.rows import rows
from freshbench.results.scores.published import for_people
from freshbench.results.scores.slices import Slice
from freshbench.results.slicing import slices_of
from freshbench.results.summary import Status, SuiteScore, TargetSummary, summarise
from freshbench.results.verdicts import with_pairs
from freshbench.running.detach import attend, cancel, detach
from freshbench.running.in_memory import as_names, marked
from freshbench.running.lending import Loan
from freshbench.running.observer import RunObserver
from freshbench.running.preparing import prepare, resuming
from protocol.errors import FreshBenchError, for_users

Name = str | os.PathLike[str]
Model = str | Callable[..., Any]
# Names, Cases or dicts, or a DataFrame.
Data = Iterable[Any]
_PROGRESS_EVERY_S = 2.0


class Run:
    """A stored run, as it stands whenever it is looked at. Reading one runs no benchmark's code."""

    def __init__(self, log: LogReader) -> None:
        self._log = log

    @property
    def id(self) -> str:
        return self._log.plan.run_id

    @property
    def status(self) -> Status:
        return summarise(self._log).status

    @property
    def labels(self) -> list[str]:
        """Such as PARTIAL and non-canonical. Show them wherever you show a score."""
        return summarise(self._log).labels

    @property
    def scores(self) -> list[SuiteScore]:
        """One for each target and suite."""
        return summarise(self._log).scores

    @property
    def targets(self) -> list[TargetSummary]:
        """Each model's overall figures, speed and cost."""
        return summarise(self._log).targets

    def cases(self, *, include_private: bool = False) -> Iterator[dict[str, Any]]:
        """The rows of `export --format jsonl`, read as they are asked for."""
        for row in rows(self._log, summarise(self._log), self._log.all_cases(), include_private=include_private):
            yield json.decode(json.encode(row))

    def manifest(self, *, include_private: bool = False) -> dict[str, Any]:
        """The settings, as `export` gives them."""
        manifest = manifest_of(self._log.plan, summarise(self._log), include_private=include_private)
        return json.decode(json.encode(manifest), type=dict[str, Any])

    def by(self, column: str, *, include_private: bool = False) -> list[Slice]:
        """The scores of `show --by`: one for each target and each value of the column."""
        return slices_of(self._log, column, include_private=include_private).slices

    def fidelity(self, *, include_private: bool = False) -> FidelityResult:
        """The fields of `fidelity --json`."""
        if not self._log.plan.fidelity:
            raise FreshBenchError(f"Run {self.id} measured no fidelity.", code="usage")
        return measure(self._log, include_private=include_private)

    def speed(self) -> speeds.SpeedResult:
        """The fields of `speed --json`."""
        if not self._log.plan.speed:
            raise FreshBenchError(f"Run {self.id} is not a speed run. `targets` has its timings.", code="usage")
        return speeds.measure(self._log)

    def cancel(self) -> None:
        """Stops the run, which keeps its answers and can be resumed."""
        cancel(self._log)

    def __repr__(self) -> str:
        summary = summarise(self._log)
        lines = [
            f"  {score.target} on {score.label}: {percent(score.accuracy)} ({counts(score)})"
            for score in summary.scores
        ]
        return printable(
            "\n".join(
                [
                    f"Run {self.id}: {', '.join([summary.status, *for_people(summary.labels)])}",
                    *filter(None, [*lines, not_comparable(summary.scores)]),
                ]
            )
        )

    def _repr_html_(self) -> str:
        from freshbench.views.documents import as_html
        from freshbench.views.sharing import without_places
        from freshbench.views.summary import summary_view

        if self._log.plan.measures:
            from freshbench.views.findings import findings

            return as_html(findings(self._log, summarise(self._log)).view())
        return as_html(summary_view(without_places(with_pairs(self._log, summarise(self._log)))))


class Comparison(comparison.Comparison, frozen=True):
    """The fields of `compare --json`. A notebook shows it as a table."""

    def _repr_html_(self) -> str:
        from freshbench.views.comparison import comparison_view
        from freshbench.views.documents import as_html

        return as_html(comparison_view(self))


class _Notes(RunObserver):
    """Asks nothing, and prints only if the caller wants progress."""

    def __init__(self, wanted: bool) -> None:
        self._wanted, self._due = wanted, 0.0

    def preparing(self, line: str) -> None:
        if self._wanted:
            print(printable(line), file=sys.stderr, flush=True)

    def progress(self, log: LogReader) -> None:
        if self._wanted and time.monotonic() > self._due:
            self._due = time.monotonic() + _PROGRESS_EVERY_S
            for target in summarise(log).targets:
                self.preparing(progress_line(target, measuring=bool(log.plan.measures)))


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise for_users(error) from None


def _log_of(run: Run | Name) -> LogReader:
    return run._log if isinstance(run, Run) else find_run(History(Settings()), str(run))


def _carry_out(request: RunRequest, notes: _Notes) -> Run:
    if request.detach:
        return Run(detach(request, notes))
    log = attend(request, notes, notes.progress)
    summary = summarise(log)
    notes.preparing(repr(Run(log)))
    if error := run_error(summary) or accuracy_gate(summary, request.min_accuracy or log.plan.gate):
        raise error
    if log.plan.fidelity and log.plan.fidelity.max_kl and (error := fidelity_gate(measure(log, summary))):
        raise error
    if summary.unresolved:
        cases = sum(target.overall.cases for target in summary.targets)
        told = f"Run {summary.run_id} is PARTIAL: {summary.unresolved:,} of {cases:,} cases are left out of its scores."
        # Past this function, its caller and that one's decorator.
        warnings.warn(told + f" `freshbench.resume({summary.run_id!r})` asks again." * summary.resumable, stacklevel=4)
    return Run(log)


def _place_of(run: Run) -> str:
    log = _log_of(run)
    return log.plan.imported_from or str(log.folder)


@_own_errors()
def run(
    suites: Name | Data | None = None,
    model: Model | Sequence[Model] | None = None,
    *,
    progress: bool = False,
    **flags: Any,
) -> Run | Any:
    """Does what `freshbench run` does. `flags` are its flags, as in `limit=30` or `base_url="..."`.

    With `dry_run` it gives the estimate instead of a run.
    An interrupt cancels the run, and is raised again once the answers so far are stored.
    """
    loan = Loan(model)
    if isinstance(reuse := flags.get("reuse"), Run | list | tuple):
        runs = [reuse] if isinstance(reuse, Run) else reuse
        flags["reuse"] = [_place_of(each) if isinstance(each, Run) else each for each in runs]
    given, notes = read_keywords("run", RUN_OPTIONS, {"model": loan.names, **flags}), _Notes(progress)
    with (
        as_names(suites, "data") as names,
        loan.serving(prepare(marked(run_request(names, given)), notes)) as request,
    ):
        if request.dry_run:
            from freshbench.running.dry_run import dry_run

            return dry_run(request)
        return _carry_out(request, notes)


@_own_errors()
def fidelity(
    suites: Name | Data | None = None, model: str | Sequence[str] | None = None, *, progress: bool = False, **flags: Any
) -> FidelityResult | Any:
    """Does what `freshbench fidelity` does, and gives the fields of its `--json`. A gate that fails is raised.

    With `dry_run` it gives the estimate, and with `detach` the run.
    """
    given, notes = read_keywords("fidelity", FIDELITY_OPTIONS, {"model": model, **flags}), _Notes(progress)
    with as_names(suites, "data") as names:
        request = prepare(marked(fidelity_request(names, given)), notes)
        if request.dry_run:
            from freshbench.running.dry_run import dry_run

            return dry_run(request)
        made = _carry_out(request, notes)
    return made if request.detach else made.fidelity(include_private=request.include_private)


@_own_errors()
def speed(
    model: str | Sequence[str] | None = None, *, progress: bool = False, **flags: Any
) -> speeds.SpeedResult | Any:
    """Does what `freshbench speed` does, and gives the fields of its `--json`. Levels are lists: `concurrency=[1, 4]`.

    With `dry_run` it gives the estimate, and with `detach` the run.
    """
    given, notes = read_keywords("speed", SPEED_OPTIONS, {"model": model, **flags}), _Notes(progress)
    request = prepare(speed_request((), given), notes)
    if request.dry_run:
        from freshbench.running.dry_run import dry_run

        return dry_run(request)
    made = _carry_out(request, notes)
    return made if request.detach else made.speed()


@_own_errors()
def grade(suites: Name | Data, answers: Name | Data, *, progress: bool = False, **flags: Any) -> Run:
    """Does what `freshbench grade` does. `answers` may be the very object that `suites` is."""
    with as_names(suites, "data") as names, as_names(names if answers is suites else answers, "answers") as tables:
        if not names or len(tables) != 1:
            raise FreshBenchError("Give the suites, and one table of answers.", code="usage")
        given, notes = read_keywords("grade", GRADE_OPTIONS, {"answers": tables[0], **flags}), _Notes(progress)
        graded = _carry_out(prepare(marked(grade_request(names, given)), notes), notes)
    for note in graded.targets[0].notes:
        warnings.warn(note, stacklevel=3)
    return graded


@_own_errors()
def resume(run: Run | Name | None = None, *, progress: bool = False, **flags: Any) -> Run:
    """Finishes a run, by default the newest unfinished one. `flags` are those of `freshbench resume`."""
    loan, notes = Loan(flags.get("model")), _Notes(progress)
    given = read_keywords("resume", RESUME_OPTIONS, flags | {"model": loan.names})
    with loan.serving(run_request([], given)) as request:
        return _carry_out(prepare(resuming(request, None if run is None else str(_log_of(run).folder)), notes), notes)


@_own_errors()
def open_run(name: Name = "latest") -> Run:
    """`name` is an id, a unique prefix of one, or the path of a run's folder or result file."""
    return Run(_log_of(name))


@_own_errors()
def compare(
    *runs: Run | Name,
    common: bool = False,
    fail_on_regression: bool = False,
    max_drop: float | None = None,
    margin: float | None = None,
) -> Comparison | Any:
    """Pairs runs, or the targets of one, question by question. A difference is the later minus the earlier.

    With `fail_on_regression` or `max_drop`, a gate that fails is raised. Speed runs are paired level by level.
    """
    if not runs:
        raise FreshBenchError("Give the runs to compare.", code="usage")
    max_drop = read_keywords("compare", [MAX_DROP], {"max_drop": max_drop}).get("max_drop")
    margin = read_keywords("compare", [OPTIONS["margin"]], {"margin": margin}).get("margin")
    logs, gated = [_log_of(each) for each in runs], fail_on_regression or max_drop is not None
    if any(log.plan.speed for log in logs):
        return speeds.compare_speed(logs, gated=gated, margin=margin)
    result = comparison.compare(logs, common=common, max_drop=max_drop, margin=margin)
    if gated and (error := regression_gate(result)):
        raise error
    return Comparison(**structs.asdict(result))
