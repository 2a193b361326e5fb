"""How the command line shows a run from its first line to its exit code."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from msgspec import structs

from actors.store.reader import LogReader
from actors.titles import take_title
from freshbench.analysis.gates import accuracy_gate, fidelity_gate, run_error, unknown_category
from freshbench.base.wording import plural
from freshbench.cli.output import EXIT_CANCELLED, EXIT_ERROR, EXIT_GATE, EXIT_PARTIAL, Output
from freshbench.results.events import EventStream
from freshbench.results.summary import Summary, labels_of, suite_label, summarise
from freshbench.running.observer import RunObserver
from protocol.errors import FreshBenchError
from protocol.plan import MinAccuracy, Target
from protocol.records import Opened

if TYPE_CHECKING:
    from rich.console import RenderableType

    from freshbench.analysis.fidelity import FidelityResult
    from freshbench.views.findings import Findings


def _pace(target: Target) -> str:
    pace = target.pace
    limits = {
        "s cooldown": 0 if pace.delay_share else pace.delay_s,
        "requests a minute": pace.requests_per_minute,
        "tokens a minute": pace.tokens_per_minute,
    }
    unit = "trial" if target.harness else "request"
    at_once = (
        "as many requests at a time as it can serve" if pace.auto else f"{plural(pace.concurrency, unit)} at a time"
    )
    return ", ".join([at_once, *(f"{value:,.10g} {unit}" for unit, value in limits.items() if value)])


class TerminalObserver(RunObserver):
    def __init__(self, output: Output, min_accuracy: MinAccuracy | None = None) -> None:
        self._output, self._gate = output, min_accuracy
        self._gate_fault: FreshBenchError | None = None
        self.display = output.display

    @classmethod
    def watching(cls, output: Output, log: LogReader) -> "TerminalObserver":
        """For a run that another process opened."""
        observer = cls(output, log.plan.gate)
        observer._log = log
        return observer

    def preparing(self, line: str) -> None:
        self._output.note(line)

    def wants_examples(self) -> bool | None:
        return self._output.ask_for_examples()

    @contextmanager
    def downloads(self) -> Iterator[Callable[[str, int, int], None]]:
        """A line as each file begins and, on a terminal, a bar."""
        from rich import progress as bars

        from freshbench.views.terminal import console

        terminal = console(stderr=True)
        columns = (bars.BarColumn(), bars.DownloadColumn(), bars.TransferSpeedColumn())
        bar = bars.Progress(*columns, console=terminal, transient=True, disable=not terminal.is_terminal)
        task, current = bar.add_task(""), None

        def advance(title: str, done: int, size: int) -> None:
            nonlocal current
            if not size:
                bar.live.stop()
                self._output.note(f"Fetching {title} with git")
            elif current != (title, size):
                current = (title, size)
                bar.live.stop()
                self._output.note(f"Downloading {title} ({size / 10**6:.2f} MB)")
                bar.reset(task, total=size)
                bar.start()
            bar.update(task, completed=done)

        try:
            yield advance
        finally:
            bar.live.stop()

    def opened(self, log: LogReader, socket_folder: str, opened: Opened) -> None:
        self._log, plan, resumed = log, log.plan, opened.resumed
        self._gate = self._gate or plan.gate
        # `regrade` and `merge` ask nothing, and know their categories only now.
        self._gate_fault = unknown_category(self._gate, (plan.shard or plan).suites)
        take_title("supervisor", plan.run_id)
        suites = [suite_label(suite) for suite in plan.suites]
        if self._output.mode == "events":
            targets = [target.name for target in plan.targets]
            fields = {"targets": targets, "suites": suites, "cases": plan.cases_per_target * len(targets)}
            with closing(EventStream(plan.run_id, socket_folder)) as events, suppress(BrokenPipeError):
                events.print("run.resumed" if resumed else "run.started", {**fields, "labels": labels_of(plan)})
            return
        title = f"{'Resuming' if resumed else 'Starting'} {'SYNTHETIC ' if plan.synthetic else ''}run {plan.run_id}"
        seed = "" if plan.selection.fresh_seed is None else f", seed {plan.selection.fresh_seed}"
        unit = "prompt" if plan.measures else "question"
        self._output.note(f"{title}: {', '.join(suites)}, {plural(plan.question_count, unit)}{seed}")
        for note in (note for suite in plan.suites for note in suite.notes):
            self._output.note(note)
        copied = bool(plan.fidelity and plan.fidelity.reference_run)
        asked = () if opened.offline else plan.targets[copied:]
        for target in asked:
            pace = f": {plural(len(plan.speed.levels), 'level')} of load" if plan.speed else f": {_pace(target)}"
            plain = plan.fidelity and target.pace.concurrency == 1
            self._output.note(f"{target.name} at {', '.join(target.urls)}{'' if plain else pace}")
        if not plan.measures and any(target.pace.delay_share for target in asked):
            self._output.note("--concurrency N is faster.")
        self._output.note("")

    def begun(self) -> None:
        if self._output.mode == "text":
            import_module("freshbench.views.summary")

    def ended(self, summary: Summary, socket_folder: str) -> None:
        if self._output.mode == "events":
            with closing(EventStream(summary.run_id, socket_folder)) as events:
                events.print("run.finished", self.data(summary))

    def data(self, summary: Summary) -> dict[str, Any]:
        """What scripts are told of the ended run."""
        return structs.asdict(self._findings.data if summary.fidelity or summary.speed else summary)

    @cached_property
    def _findings(self) -> "Findings":
        from freshbench.views.findings import findings

        log = self._log
        shown = log.plan.include_private or self._output.own_terminal
        return findings(log, summarise(log, ended=True), include_private=shown)

    def view(self, summary: Summary) -> "RenderableType":
        from freshbench.views.summary import ending_view, summary_view

        if summary.fidelity or summary.speed:
            return self._findings.view()
        if self._output.mode == "markdown":
            from freshbench.views.sharing import without_places

            return summary_view(without_places(summary))
        return ending_view(summary)

    def conclude(self, summary: Summary) -> int:
        """Prints the summary and returns the exit code."""
        error = run_error(summary) or self._gate_fault
        worth_showing = summary.resolved or not error
        gate = None if error else accuracy_gate(summary, self._gate)
        view, gated = (lambda: self.view(summary)) if worth_showing else None, self._gate not in (None, MinAccuracy())
        if summary.fidelity and not error and summary.status != "cancelled":
            result = cast("FidelityResult", self._findings.data)
            gate, gated = fidelity_gate(result), result.max_kl is not None
        self._output.report(self.data(summary), view, error or gate, gated=gated)
        if summary.status == "cancelled":
            return EXIT_CANCELLED
        if gate and gate.code != "gate_failed":
            return EXIT_PARTIAL if summary.unresolved else EXIT_ERROR
        return EXIT_ERROR if error else EXIT_GATE if gate else EXIT_PARTIAL if summary.unresolved else 0
