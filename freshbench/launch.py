"""Starts and resumes runs. The calling process becomes the run's supervisor until it ends."""

import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import Struct, structs

from actors.store.publisher import Publisher
from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from actors.supervisor import Display, Supervisor
from freshbench import __version__
from freshbench.comparison import with_pairs
from freshbench.costs import check_budget
from freshbench.exposure import watch
from freshbench.history import History
from freshbench.result_file import claim, claim_named, write_result_file
from freshbench.scorers import check_unchanged
from freshbench.settings import Settings
from freshbench.shards.choice import ShardChoice
from freshbench.shards.dealing import Dealer, check_resumable_merge, moved
from freshbench.summary import Summary, summarise
from freshbench.targets import TargetOptions, new_targets, resumed_targets
from protocol.addresses import origin
from protocol.errors import FreshBenchError
from protocol.plan import Budget, Credentials, Plan, Sandbox, Target
from protocol.questions import Question, Selection, SuiteInfo
from protocol.records import Finished, Opened, Record, Saved
from suites.graders import needs_sandbox
from suites.identity import graders_fingerprint
from suites.sources import benchmarks_among, check_harness, check_method, fresh_seed_of, read_suites


class RunOptions(Struct, frozen=True, kw_only=True):
    suites: Sequence[str] = ()
    selection: Selection = Selection()
    protocol: str = "chat"
    targets: Sequence[TargetOptions] = (TargetOptions(),)
    # What a config file gives all its targets, and so also one that --model adds.
    defaults: TargetOptions = TargetOptions()
    budget: Budget = Budget()
    repetitions: int | None = None
    until_decided: bool = False
    servers_at_once: int = 1
    allow_remote: bool = False
    # Text, because a final slash says that it is a folder.
    output: str | None = None
    include_private: bool = False
    synthetic: bool = False
    min_accuracy: float | None = None
    shard: ShardChoice | None = None


class Audience:
    """Whoever watches a run. This one shows nothing."""

    display: Display | None = None

    def preparing(self, line: str) -> None:
        """Called with news of the slow work that a harness needs first."""

    def opened(self, log: LogReader, socket_folder: str, opened: Opened) -> None:
        """Called before the first request."""

    def ended(self, summary: Summary, socket_folder: str) -> None:
        """Called once the result files are written."""


class _QuestionWriter(LogWriter):
    """Notices questions that run code, wherever they come from."""

    runs_code = False

    def add_question(self, question: Question) -> None:
        self.runs_code = self.runs_code or needs_sandbox(question.grader)
        super().add_question(question)


def _new_sandbox() -> Sandbox:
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
        plan = structs.replace(plan, sandbox=_new_sandbox() if self.writer.runs_code else None)
        plan = structs.replace(plan, shard=None) if plan.regraded_from else plan
        targets = []
        for target in plan.targets:
            name = ""
            if self._results:
                self.claimed.append(claim(plan, target, self._output or str(self._results)))
                name = str(self.claimed[-1]) if self._output else self.claimed[-1].name
            targets.append(structs.replace(target, result_file=name))
        self.plan = structs.replace(plan, targets=tuple(targets))
        self.writer.freeze(self.plan)
        return self.plan


def launch(
    folder: Path,
    write: Callable[[Draft], object],
    audience: Audience,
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
            supervisor = stack.enter_context(Supervisor(publisher.live, audience.display))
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
        return _carry_out(supervisor, publisher, opened, [credentials for _, credentials in asking], audience)


def start_run(options: RunOptions, settings: Settings, audience: Audience) -> Summary:
    asking = new_targets(options.targets, settings)
    if options.until_decided and options.shard:
        raise FreshBenchError("--until-decided needs every answer in one run. Leave out --shard.", code="usage")
    if options.until_decided:
        _check_duel([target for target, _ in asking], options.servers_at_once)
    check_budget(options.budget, [target for target, _ in asking])
    check_method(options.suites, options.selection.shots, options.protocol)
    check_harness(options.suites, [target.harness for target, _ in asking])
    if benchmarks := benchmarks_among(options.suites):
        from freshbench.download import Downloader

        Downloader(settings).fetch_missing(benchmarks, options.selection.shots)

    history = History(settings)
    dealer = Dealer(options.shard, options.suites, options.selection, settings.cache_folder) if options.shard else None
    if dealer and (log := dealer.earlier_run(history, [target for target, _ in asking], options.repetitions or 1)):
        again = structs.replace(options, suites=(), output=None, shard=None)
        return resume_run(log, again, settings, audience, moved(log.plan, asking))

    def write(draft: Draft) -> None:
        kept: list[Question] = []

        def add(question: Question) -> None:
            draft.writer.add_question(question)
            if any(target.harness for target, _ in asking):
                kept.append(question)

        cache = settings.cache_folder
        suites = dealer.deal(add) if dealer else read_suites(options.suites, options.selection, add, cache)
        whole = dealer.shard.suites if dealer else suites
        plan = Plan(
            suites=suites,
            targets=_consented([target for target, _ in asking], whole, options.allow_remote),
            budget=options.budget,
            servers_at_once=options.servers_at_once,
            repetitions=options.repetitions or 1,
            order_seed=(options.selection.seed or 0) if options.until_decided else None,
            selection=structs.replace(options.selection, fresh_seed=fresh_seed_of(whole)),
            synthetic=options.synthetic,
            include_private=options.include_private,
            min_accuracy=options.min_accuracy,
            shard=dealer.shard if dealer else None,
        )
        if any(target.harness for target in plan.targets):
            from freshbench.harnesses import prepared

            plan = structs.replace(plan, targets=prepared(plan.targets, kept, cache, audience.preparing))
        draft.freeze(plan)

    return launch(history.new_run(), write, audience, results=history.folder, output=options.output, asking=asking)


def resume_run(
    log: LogReader,
    options: RunOptions,
    settings: Settings,
    audience: Audience,
    asking: Sequence[tuple[Target, Credentials]] = (),
) -> Summary:
    plan = log.plan
    check_resumable_merge(log)
    check_unchanged(log, plan.suites, History(settings), "resume_refused")
    _check_resumable(plan)
    check_method((), None, options.protocol)
    _check_same_questions(plan, options, settings.cache_folder)
    asking = asking or resumed_targets(plan.targets, options.targets, settings, own=History(settings).holds(log))
    targets = list(_consented([target for target, _ in asking], plan.suites, options.allow_remote))
    given = {name: value for name, value in structs.asdict(options.budget).items() if value is not None}
    budget = structs.replace(plan.budget, **given)
    check_budget(budget, targets)
    if any(target.harness for target in targets):
        from freshbench.harnesses import resumed

        targets = resumed(targets, settings.cache_folder, audience.preparing, own=History(settings).holds(log))
    if plan.sandbox:
        from actors.sandbox.choice import confirm

        confirm(plan.sandbox, plan.run_id)
    publisher = Publisher(log.folder)
    with Supervisor(publisher.live, audience.display) as supervisor:
        publisher.take_up()
        supervisor.start(targets)
        for number, target in enumerate(targets):
            if options.output:
                targets[number] = structs.replace(target, result_file=str(claim(plan, target, options.output)))
            elif own := log.result_file(target):
                claim_named(own, plan.run_id)
        opened = Opened(
            tuple(targets), resumed=True, new_key=any(one.api_key for one in options.targets), budget=budget
        )
        return _carry_out(supervisor, publisher, opened, [credentials for _, credentials in asking], audience)


def _check_duel(targets: Sequence[Target], servers_at_once: int) -> None:
    if len(targets) != 2:
        raise FreshBenchError("--until-decided compares two targets. Give --model twice.", code="usage")
    if sum(target.server is not None for target in targets) > servers_at_once:
        message = "--until-decided asks both targets together. Set servers_at_once: 2 in a config file."
        raise FreshBenchError(message, code="usage")


def _consented(targets: Sequence[Target], suites: Sequence[SuiteInfo], allowed: bool) -> tuple[Target, ...]:
    """A slip in a model's name must not be enough to publish private questions."""
    hosts = dict.fromkeys(origin(target.base_url) for target in targets if target.needs_consent)
    private = [suite.name for suite in suites if suite.private]
    if hosts and private and not allowed:
        message = f"This would send the private questions of {', '.join(private)} to {' and '.join(hosts)}."
        raise FreshBenchError(f"{message} Add --allow-remote to agree.", code="remote_not_allowed")
    return tuple(structs.replace(target, needs_consent=False) if allowed else target for target in targets)


def _check_resumable(plan: Plan) -> None:
    if plan.synthetic:
        problem = f"Run {plan.run_id} is SYNTHETIC, and its simulated endpoint is gone. Start another instead."
    elif plan.imported_from:
        problem = (
            f"{plan.imported_from} holds answers but no questions. `freshbench regrade {plan.imported_from} SUITE` "
            "makes a run of the two, which can then be resumed."
        )
    elif plan.graders != graders_fingerprint():
        problem = (
            f"The graders have changed since run {plan.run_id} began, and one run cannot mix two. "
            f"`freshbench regrade {plan.run_id}` grades its answers again as a new run, which can then be resumed."
        )
    else:
        return
    raise FreshBenchError(problem, code="resume_refused")


def _check_same_questions(plan: Plan, options: RunOptions, cache: Path) -> None:
    """A run holds its questions, so suites need not be named again. Those that are must not have changed."""
    problem = None
    given = structs.replace(plan.selection, fresh_seed=None)
    # A seed that was drawn for the run may be named too.
    if options.selection not in (
        Selection(),
        given,
        structs.replace(given, seed=plan.selection.fresh_seed or given.seed),
    ):
        before, after = structs.asdict(given), structs.asdict(options.selection)
        name = next(name for name in before if before[name] != after[name])
        was, now = ("not set" if each[name] in (None, ()) else each[name] for each in (before, after))
        problem = f"the selection's {name} was {was}, now {now}"
    elif options.repetitions not in (None, plan.repetitions):
        problem = f"--repetitions was {plan.repetitions}, now {options.repetitions}"
    elif options.shard and f"{options.shard.number}/{options.shard.count}" != str(plan.shard):
        problem = f"--shard was {plan.shard or 'not set'}"
    elif options.until_decided and plan.order_seed is None:
        problem = "the run did not begin with --until-decided"
    elif options.suites:
        stored = {suite.name: suite.fingerprint for suite in (plan.shard or plan).suites}
        named = {
            suite.name: suite.fingerprint
            for suite in read_suites(options.suites, plan.selection, lambda _: None, cache)
        }
        for name in stored | named:
            if stored.get(name) != named.get(name):
                change = "is new" if name not in stored else "has changed" if name in named else "is left out"
                problem = f"the suite '{name}' {change}"
    if problem:
        message = f"One run cannot mix different questions: {problem}. The run holds its own, so"
        raise FreshBenchError(f"{message} `freshbench resume {plan.run_id}` finishes it.", code="resume_refused")


def _carry_out(
    supervisor: Supervisor, publisher: Publisher, opened: Opened, credentials: Sequence[Credentials], audience: Audience
) -> Summary:
    folder = publisher.live
    with _handling(supervisor.cancel, supervisor.suspend):
        _record(folder, opened)
        log = LogReader(publisher.folder)
        if sandbox := log.plan.sandbox:
            supervisor.use_sandbox(sandbox)
        audience.opened(log, supervisor.socket_folder, opened)
        ending = Finished("cancelled")
        try:
            if not opened.offline:
                watch(log, opened.targets, supervisor.socket_folder)
            with publisher.publishing(supervisor.cancel):
                supervisor.run(opened.targets, credentials)
        except (OSError, FreshBenchError) as error:
            ending = Finished("failed", str(error))
        if not log.totals().head.finished:
            # Where not even this can be written, the run is left as interrupted.
            with suppress(FreshBenchError):
                _record(folder, ending)
        supervisor.dismiss_display()
        try:
            publisher.check()
            _save(supervisor, log, folder)
        except (OSError, FreshBenchError) as error:
            advice = f"The run itself is stored: `freshbench resume {folder.name} --output FILE` writes the file."
            ending = Finished("failed", ending.message or f"The result file could not be written ({error}). {advice}")
        summary = summarise(log, ended=True)
        if not supervisor.abandoned:
            summary = with_pairs(log, summary)
        publisher.finish(keep_logs=summary.status != "completed")
    if ending.outcome == "failed":
        summary = structs.replace(summary, status="failed", message=ending.message)
    audience.ended(summary, supervisor.socket_folder)
    return summary


def _record(folder: Path, record: Record) -> None:
    with LogWriter(folder) as writer:
        writer.record(record)


def _save(supervisor: Supervisor, log: LogReader, live: Path) -> None:
    """A large result file takes a while, and only a second Ctrl-C gives it up."""

    def cancel() -> None:
        supervisor.cancel()
        if supervisor.abandoned:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt), _handling(cancel, supervisor.suspend):
        if not supervisor.abandoned:
            _write_result_files(log, summarise(log, ended=True))
            _record(live, Saved())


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
