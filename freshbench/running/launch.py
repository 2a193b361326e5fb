"""Carries a run out, new or stored, and saves its result files. The calling process is its supervisor meanwhile."""

import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import structs

from actors.early_stopping.stopper import overrun
from actors.store.images import ImageStore
from actors.store.publisher import Publisher
from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from actors.supervisor import Supervisor
from freshbench import __version__
from freshbench.base.settings import Settings
from freshbench.library.exposure import watch
from freshbench.results.derive import Addresses
from freshbench.results.result_file import claim, claim_named, write_result_file
from freshbench.results.summary import Summary, summarise
from freshbench.results.verdicts import with_pairs
from freshbench.running.observer import RunObserver
from protocol.errors import FreshBenchError
from protocol.plan import Credentials, Plan, Sandbox, Target
from protocol.questions import Question
from protocol.records import Answered, Continued, Decided, Finished, Graded, Left, Opened, Record, Saved
from suites.graders import graders_fingerprint, is_conversation, needs_sandbox
from suites.replies.separation import separated


class _QuestionWriter(LogWriter):
    """Notices questions that run code or converse, wherever they come from, and stores their images."""

    runs_code = False

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._images = ImageStore(folder)

    def freeze(self, plan: Plan) -> None:
        self._images.sync()
        super().freeze(plan)

    def add_question(self, question: Question) -> None:
        self.runs_code = self.runs_code or needs_sandbox(question.grader)
        if question.image_sources:
            question = self._images.add(question)
        super().add_question(
            structs.replace(question, converses=True) if is_conversation(question.grader) else question
        )


def new_sandbox() -> Sandbox:
    from actors.sandbox.choice import choose

    return choose(Settings().get("FRESHBENCH_SANDBOX"))


class Draft:
    """A run that is being written. It exists once it is frozen, and leaves nothing behind if that fails."""

    def __init__(self, writer: _QuestionWriter, run_id: str, results: Path | None, output: str | None) -> None:
        self.writer, self.run_id = writer, run_id
        self._results, self._output = results, output
        self.claimed: list[Path] = []

    def freeze(self, plan: Plan) -> Plan:
        """Stamps the plan as this run's, and claims its result files."""
        plan = structs.replace(
            plan, run_id=self.run_id, created_at=time.time(), version=__version__, graders=graders_fingerprint()
        )
        plan = structs.replace(plan, sandbox=new_sandbox() if self.writer.runs_code else None)
        targets = []
        for target in plan.targets:
            name = ""
            if self._results:
                self.claimed.append(claim(plan, target, self._output or str(self._results)))
                name = str(self.claimed[-1]) if self._output else self.claimed[-1].name
            targets.append(structs.replace(target, result_file=name))
        self.plan = self.writer.with_clusters(structs.replace(plan, targets=tuple(targets)))
        self.writer.freeze(self.plan)
        return self.plan


def launch(
    folder: Path,
    write: Callable[[Draft], object],
    observer: RunObserver,
    *,
    results: Path | None,
    output: str | None = None,
    asking: Sequence[tuple[Target, Credentials]] = (),
) -> Summary:
    """Writes a new run and carries it out. With no target to ask, it only grades the answers written into it."""
    publisher = Publisher(folder)
    with ExitStack() as stack:
        draft = None
        try:
            supervisor = stack.enter_context(Supervisor(publisher.live, observer.display))
            publisher.take_up()
            supervisor.start([target for target, _ in asking])
            with _QuestionWriter(publisher.live) as writer:
                write(draft := Draft(writer, folder.name, results, output))
        except BaseException:
            # Nothing was asked, so there is nothing to keep.
            shutil.rmtree(folder, ignore_errors=True)
            publisher.discard()
            for path in draft.claimed if draft else ():
                path.unlink()
            raise
        opened = Opened(draft.plan.targets, resumed=False, offline=not asking, budget=draft.plan.budget)
        return _carry_out(supervisor, publisher, opened, [credentials for _, credentials in asking], observer)


def relaunch(
    log: LogReader, opened: Opened, credentials: Sequence[Credentials], observer: RunObserver, *, output: str | None
) -> Summary:
    """Carries a stored run on. Its result files stay where they were, unless `output` names another place."""
    publisher = Publisher(log.folder)
    with Supervisor(publisher.live, observer.display) as supervisor:
        publisher.take_up()
        if _is_complete(log) and not overrun(log.plan, log.indexes(), log.totals().head):
            # Nothing is asked, so the run keeps the addresses and the pace that gave its answers.
            opened, credentials = structs.replace(opened, targets=log.plan.targets, offline=True), ()
        if log.plan.reused_from:
            from freshbench.running.reuse.copying import copy_again

            copy_again(log, publisher.live, observer)
        targets = list(opened.targets)
        supervisor.start([] if opened.offline else targets)
        if not opened.offline or not _is_complete(log):
            _bring_up_to_date(log, targets, publisher.live, observer)
        for number, target in enumerate(targets):
            if output:
                targets[number] = structs.replace(target, result_file=str(claim(log.plan, target, output)))
            elif own := log.result_file(target):
                claim_named(own, log.plan.run_id)
        return _carry_out(supervisor, publisher, structs.replace(opened, targets=tuple(targets)), credentials, observer)


def _is_complete(log: LogReader) -> bool:
    finished = log.totals().head.finished
    return finished is not None and finished.outcome == "completed"


def _bring_up_to_date(log: LogReader, targets: Sequence[Target], live: Path, observer: RunObserver) -> None:
    """Stored answers lose the verdicts of other graders, and name their URL if their target has moved.

    An `--until-decided` run loses the verdicts that may lie past its true end.
    """
    unsure = overrun(log.plan, log.indexes(), log.totals().head)
    regrade, addresses = log.plan.graders != graders_fingerprint(), Addresses()
    before = zip(log.plan.targets, log.totals().targets, targets, strict=True)
    if not (regrade or unsure or any(totals.answers and old.base_url != new.base_url for old, totals, new in before)):
        return
    if regrade:
        observer.preparing("The graders have changed since this run began, so its stored answers are graded again.")

    def revise(record: Record, prompt_of: Callable[[int], str]) -> Record | None:
        addresses.follow(record)
        if isinstance(record, Answered):
            response = separated(record.response, prompt_of(record.case)) if regrade else record.response
            replica = addresses.replica(record, targets[record.case % len(targets)])
            return structs.replace(record, response=structs.replace(response, replica=replica))
        if regrade and isinstance(record, Continued):
            return structs.replace(record, unchecked=True)
        return (
            None if (regrade and isinstance(record, Graded | Decided | Left)) or (unsure and unsure(record)) else record
        )

    with LogWriter(live) as writer:
        writer.rewrite(graders_fingerprint(), revise)


def _carry_out(
    supervisor: Supervisor,
    publisher: Publisher,
    opened: Opened,
    credentials: Sequence[Credentials],
    observer: RunObserver,
) -> Summary:
    with _handling(supervisor.cancel, supervisor.suspend):
        _record(publisher.live, opened)
        log = LogReader(publisher.folder)
        if sandbox := log.plan.sandbox:
            supervisor.use_sandbox(sandbox)
        observer.opened(log, supervisor.socket_folder, opened)
        ending = Finished("cancelled")
        try:
            if not opened.offline:
                watch(log, opened.targets, supervisor.socket_folder)
            with publisher.publishing(supervisor.cancel):
                supervisor.run(opened.targets, credentials, observer.begun)
        except (OSError, FreshBenchError) as error:
            ending = Finished("failed", str(error))
        if not log.totals().head.finished:
            # Where not even this can be written, the run is left as interrupted.
            with suppress(FreshBenchError):
                _record(publisher.live, ending)
        supervisor.dismiss_display()
        try:
            publisher.check()
            _save(supervisor, log, publisher)
        except (OSError, FreshBenchError) as error:
            advice = f"The run itself is stored: `freshbench resume {log.plan.run_id} --output FILE` writes the file."
            ending = Finished("failed", ending.message or f"The result file could not be written ({error}). {advice}")
        summary = summarise(log, ended=True)
        if not supervisor.abandoned:
            summary = with_pairs(log, summary)
        publisher.finish(keep_logs=summary.status != "completed")
    if ending.outcome == "failed":
        summary = structs.replace(summary, status="failed", message=ending.message)
    observer.ended(summary, supervisor.socket_folder)
    return summary


def _record(folder: Path, record: Record) -> None:
    with LogWriter(folder) as writer:
        writer.record(record)


def _save(supervisor: Supervisor, log: LogReader, publisher: Publisher) -> None:
    """A large result file takes a while, and only a second Ctrl-C gives it up."""

    def cancel() -> None:
        supervisor.cancel()
        if supervisor.abandoned:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt), _handling(cancel, supervisor.suspend):
        if not supervisor.abandoned:
            _write_result_files(log, summarise(log, ended=True))
            _record(publisher.live, Saved())


def _write_result_files(log: LogReader, summary: Summary) -> None:
    for number, (target, own) in enumerate(zip(log.plan.targets, summary.targets, strict=True)):
        if path := log.result_file(target):
            if own.stopped and own.stopped.code not in ("patience", "budget") and not own.overall.resolved:
                # A wrong address or key leaves no empty file in the way of the next try.
                claim_named(path, summary.run_id).unlink()
            else:
                write_result_file(log, summary, number, path)


@contextmanager
def _handling(cancel: Callable[[], None], suspend: Callable[[], None]) -> Iterator[None]:
    handlers = {signal.SIGINT: cancel, signal.SIGTERM: cancel, signal.SIGHUP: cancel, signal.SIGTSTP: suspend}
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        # As under nohup.
        del handlers[signal.SIGHUP]
    if threading.current_thread() is not threading.main_thread():
        handlers = {}
    previous = {
        number: signal.signal(number, lambda caught, _: handlers[signal.Signals(caught)]()) for number in handlers
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
