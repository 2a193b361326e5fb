"""`tui` and `attach`. Leaving either, however it is done, leaves the run alone."""

import gc
import time
from collections.abc import Iterator

import click

from actors.store.lock import is_live
from actors.store.reader import LogReader
from freshbench.base.settings import Settings
from freshbench.cli.flags import command
from freshbench.cli.output import EXIT_CANCELLED, EXIT_ERROR, Output
from freshbench.results.history import History
from freshbench.results.summary import summarise
from freshbench.results.verdicts import with_pairs
from protocol.errors import FreshBenchError


def _say_it_goes_on(output: Output, log: LogReader) -> None:
    name = log.plan.run_id if History(Settings()).holds(log) else log.folder
    output.note(f"Run {log.plan.run_id} goes on.")
    output.note(f"Come back with `freshbench attach {name}`; stop it with `freshbench cancel {name}`.")


def open_tui(output: Output, log: LogReader | None = None) -> int:
    """Afterwards, says which runs go on, and prints the summary of `log` if it has ended."""
    # What imports make lives for good. Walking it would delay the first frame, and later a key now and then.
    gc.disable()
    from freshbench.tui.app import FreshBenchApp

    gc.freeze()
    gc.enable()
    app = FreshBenchApp(log)
    app.run()
    if log and (summary := summarise(log)).status != "running":
        from freshbench.cli.commands.read import report_findings
        from freshbench.views.summary import summary_view

        if log.plan.measures:
            report_findings(output, log, summary)
        else:
            output.report(summary, lambda: summary_view(summary))
    for watched in app.watched.values():
        if watched.folder.exists() and summarise(watched).status == "running":
            _say_it_goes_on(output, watched)
    return EXIT_ERROR if app.return_code else 0


def _while_live(log: LogReader) -> Iterator[None]:
    while is_live(log.folder):
        yield
        time.sleep(0.1)


def _follow(output: Output, log: LogReader) -> int:
    from freshbench.cli.observer import TerminalObserver
    from freshbench.progress.lines import narrate, print_progress

    if is_live(log.folder):
        try:
            print_progress(log)
            narrate(log, log.totals().head.sequence, _while_live(log))
        except KeyboardInterrupt:
            _say_it_goes_on(output, log)
            output.fail(FreshBenchError("Stopped watching.", code="cancelled"))
            return EXIT_CANCELLED
    return TerminalObserver.watching(output, log).conclude(with_pairs(log, summarise(log)))


@click.command()
@click.pass_context
def tui(context: click.Context) -> int:
    """Start, watch and compare runs in the full-screen interface. Without a terminal, print the help."""
    if context.obj.interactive:
        return open_tui(context.obj)
    click.echo(context.find_root().get_help())
    return 0


@command()
@click.argument("name", metavar="[RUN]", required=False)
def attach(output: Output, name: str | None) -> int:
    """Watch RUN, by default the newest that is running, or else the newest. Leaving does not stop it.

    Without a terminal, follow it in plain lines, and end with the summary and exit code that `run` gives.
    """
    history = History(Settings())
    live = None if name else next((log for log in history.logs() if is_live(log.folder)), None)
    log = live or history.find(name or "latest")
    return open_tui(output, log) if output.interactive else _follow(output, log)
