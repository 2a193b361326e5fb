"""Starts and resumes runs. The calling process becomes the run's supervisor until it ends."""

import shutil
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct, field, structs

from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from actors.supervisor import Display, Supervisor
from freshbench import __version__
from freshbench.history import History
from freshbench.result_file import claim_in, claim_named, write_result_file
from freshbench.settings import Settings
from freshbench.summary import Summary, summarise
from freshbench.targets import TargetOptions, new_target, resumed_target
from protocol.errors import FreshBenchError
from protocol.plan import Credentials, Plan, Target
from protocol.questions import Selection
from protocol.records import Finished, Opened
from suites.files import read_suite


class RunOptions(Struct, frozen=True, kw_only=True):
    suites: Sequence[Path] = ()
    selection: Selection = Selection()
    target: TargetOptions = field(default_factory=TargetOptions)
    output: Path | None = None
    include_private: bool = False
    synthetic: bool = False


class Audience:
    """Whoever watches a run. This one shows nothing."""

    display: Display | None = None

    def opened(self, log: LogReader, socket_folder: str, *, resumed: bool) -> None:
        """Called before the first request."""

    def ended(self, summary: Summary, socket_folder: str) -> None:
        """Called once the result files are written."""


def start_run(options: RunOptions, settings: Settings, audience: Audience) -> Summary:
    target, credentials = new_target(options.target, settings)
    history = History(settings)
    folder = history.new_run()
    with Supervisor(folder, audience.display) as supervisor:
        claimed: list[Path] = []
        try:
            supervisor.start(target.pace.concurrency)
            with LogWriter(folder) as writer:
                ids: set[str] = set()
                suites = tuple(read_suite(path, options.selection, writer.add_question, ids) for path in options.suites)
                now = time.time()
                claimed.append(_claim_result_file(history, options.output, target, folder.name, now))
                name = str(claimed[0]) if options.output else claimed[0].name
                plan = Plan(
                    run_id=folder.name,
                    created_at=now,
                    version=__version__,
                    suites=suites,
                    targets=(structs.replace(target, result_file=name),),
                    selection=options.selection,
                    synthetic=options.synthetic,
                    include_private=options.include_private,
                )
                writer.freeze(plan)
        except BaseException:
            # Nothing was asked, so there is nothing to keep.
            shutil.rmtree(folder, ignore_errors=True)
            for path in claimed:
                path.unlink()
            raise
        return _carry_out(supervisor, folder, plan.targets, [credentials], audience, resumed=False)


def _claim_result_file(history: History, output: Path | None, target: Target, run_id: str, now: float) -> Path:
    if output is None or output.is_dir():
        return claim_in((output or history.folder).absolute(), target.name, run_id, now)
    return claim_named(output.absolute(), run_id)


def resume_run(log: LogReader, options: RunOptions, settings: Settings, audience: Audience) -> Summary:
    plan = log.plan
    if plan.synthetic:
        message = f"Run {plan.run_id} is SYNTHETIC, and its simulated endpoint is gone. Start another instead."
        raise FreshBenchError(message, code="resume_refused")
    _check_same_questions(plan, options)
    target, credentials = resumed_target(plan.targets[0], options.target, settings)
    with Supervisor(log.folder, audience.display) as supervisor:
        supervisor.start(target.pace.concurrency)
        if options.output:
            path = _claim_result_file(History(settings), options.output, target, plan.run_id, plan.created_at)
            target = structs.replace(target, result_file=str(path))
        elif own := log.result_file(target):
            claim_named(own, plan.run_id)
        return _carry_out(supervisor, log.folder, [target], [credentials], audience, resumed=True)


def _check_same_questions(plan: Plan, options: RunOptions) -> None:
    """A run holds its questions, so suites need not be named again. Those that are must not have changed."""
    problem = None
    if options.selection not in (Selection(), plan.selection):
        problem = f"--limit was {plan.selection.limit}, now {options.selection.limit}"
    elif options.suites:
        stored = {suite.fingerprint: suite.name for suite in plan.suites}
        for path in options.suites:
            if not stored.pop(read_suite(path, plan.selection, lambda _: None).fingerprint, None):
                problem = f"{path} has changed, or was not part of the run"
                break
    if problem:
        message = f"One run cannot mix different questions: {problem}. The run holds its own, so"
        raise FreshBenchError(f"{message} `freshbench resume {plan.run_id}` finishes it.", code="resume_refused")


def _carry_out(
    supervisor: Supervisor,
    folder: Path,
    targets: Sequence[Target],
    credentials: Sequence[Credentials],
    audience: Audience,
    *,
    resumed: bool,
) -> Summary:
    with _signals_cancel(supervisor):
        with LogWriter(folder) as writer:
            writer.record(Opened(tuple(targets), resumed))
        log = LogReader(folder)
        audience.opened(log, supervisor.socket_folder, resumed=resumed)
        ending = Finished("cancelled")
        try:
            supervisor.run(targets, credentials)
        except FreshBenchError as error:
            ending = Finished("failed", str(error))
        if not log.totals().head.finished:
            # Where not even this can be written, the run is left as interrupted.
            with suppress(FreshBenchError), LogWriter(folder) as writer:
                writer.record(ending)
        supervisor.dismiss_display()
    summary = summarise(log, ended=True)
    try:
        if not supervisor.abandoned:
            _write_result_files(log, summary)
    except (OSError, FreshBenchError) as error:
        advice = f"The run itself is stored: `freshbench resume {folder.name} --output FILE` writes the file."
        ending = Finished("failed", ending.message or f"The result file could not be written ({error}). {advice}")
    summary = summarise(log, ended=True)
    if ending.outcome == "failed":
        summary = structs.replace(summary, status="failed", message=ending.message)
    audience.ended(summary, supervisor.socket_folder)
    return summary


def _write_result_files(log: LogReader, summary: Summary) -> None:
    for number, (target, own) in enumerate(zip(log.plan.targets, summary.targets, strict=True)):
        if path := log.result_file(target):
            if own.stopped and own.stopped.code != "patience" and not own.overall.resolved:
                # A wrong address or key leaves no empty file in the way of the next try.
                claim_named(path, summary.run_id).unlink()
            else:
                write_result_file(log, summary, number, path)


@contextmanager
def _signals_cancel(supervisor: Supervisor) -> Iterator[None]:
    # SIGHUP stays ignored under nohup.
    numbers = [
        signal.SIGINT,
        signal.SIGTERM,
        *([signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []),
    ]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    previous = {number: signal.signal(number, lambda *_: supervisor.cancel()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
