"""`memorisation`: an ordinary run of originals and twins, with a report of its own."""

import secrets
from typing import TYPE_CHECKING, Any

import click
from msgspec import structs

from actors.store.reader import LogReader
from freshbench.analysis.memorisation import measure, twins_suite
from freshbench.base.settings import Settings
from freshbench.cli.flags import command, flags
from freshbench.cli.observer import TerminalObserver
from freshbench.cli.output import Output
from freshbench.options.request import run_request
from freshbench.options.table import OPTIONS
from freshbench.results.history import History
from freshbench.results.lookup import find_run
from freshbench.results.summary import Summary, summarise
from freshbench.running.executing import execute
from protocol.errors import FreshBenchError
from protocol.records import Opened
from suites.benchmarks.gsm8k_twins import Gsm8kTwins

if TYPE_CHECKING:
    from rich.console import RenderableType

_SEEDS = 2**31


def _data(log: LogReader, summary: Summary) -> dict[str, Any]:
    return {**structs.asdict(summary), "memorisation": measure(log)}


def _view(log: LogReader, summary: Summary) -> "RenderableType":
    from freshbench.views.kinds.memorisation import memorisation_view
    from freshbench.views.summary import summary_view

    return summary_view(summary, memorisation_view(measure(log)))


class _Observer(TerminalObserver):
    def opened(self, log: LogReader, socket_folder: str, opened: Opened) -> None:
        self._log = log
        super().opened(log, socket_folder, opened)

    def data(self, summary: Summary) -> dict[str, Any]:
        return _data(self._log, summary)

    def view(self, summary: Summary) -> "RenderableType":
        return _view(self._log, summary)


@command(events=True)
@click.argument("name", metavar="[RUN]", required=False)
@flags(
    *(option for option in OPTIONS.values() if option.per_target),
    OPTIONS["limit"]._replace(help="Pairs to ask."),
    OPTIONS["seed"]._replace(help="Decides the twins.", default="random"),
    OPTIONS["resume"]._replace(help="Finish this run, and report on it."),
    *("max_cost", "max_total_tokens", "output"),
)
def memorisation(output: Output, /, name: str | None, **given: Any) -> int:
    """Ask GSM8K problems and fresh twins of them, and report whether a model does worse on the twins.

    A twin has the same reasoning, with new names and numbers. With RUN, report on a stored run and ask nothing.
    """
    settings = Settings()
    if name:
        if output.mode == "events" or any(value is not None for value in given.values()):
            message = "With RUN nothing is asked, so only --json applies. Use --model NAME or --resume RUN to ask."
            raise FreshBenchError(message, code="usage")
        log = find_run(History(settings), name)
        summary = summarise(log)
        output.report(_data(log, summary), lambda: _view(log, summary))
        return 0
    request, observer = run_request((), given), _Observer(output)
    if request.resume:
        twins_suite(find_run(History(settings), request.resume))
    else:
        seed = secrets.randbelow(_SEEDS) if request.seed is None else request.seed
        request = structs.replace(request, suites=[Gsm8kTwins.name], seed=seed)
    return observer.conclude(execute(request, observer))
