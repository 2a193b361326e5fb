"""`run` and `resume`."""

from pathlib import Path
from typing import Any

import click

from actors.store.reader import LogReader
from freshbench.cli.audience import TerminalAudience
from freshbench.cli.options import (
    endpoint_options,
    gate_option,
    include_private_option,
    pace_options,
    result_file_option,
    sampling_options,
    selection_options,
    together,
)
from freshbench.cli.output import Output, events_option, json_option
from freshbench.cli.suite_choice import chosen_suites, examples_option
from freshbench.history import History
from freshbench.launch import RunOptions, resume_run, start_run
from freshbench.settings import Settings
from freshbench.summary import summarise
from freshbench.targets import TargetOptions
from protocol.errors import FreshBenchError
from protocol.questions import Selection

_common_options = together(
    endpoint_options,
    selection_options,
    sampling_options,
    pace_options,
    gate_option,
    result_file_option,
    json_option,
    events_option,
    click.pass_obj,
)


def _options(suites: list[Path], flags: dict[str, Any]) -> RunOptions:
    return RunOptions(
        suites=suites,
        selection=Selection(**{name: flags.pop(name) for name in Selection.__struct_fields__}),
        output=flags.pop("result_file"),
        include_private=flags.pop("include_private", False),
        min_accuracy=flags.pop("min_accuracy"),
        targets=[TargetOptions(**flags)],
    )


@click.command()
@click.argument("suites", nargs=-1, metavar="[SUITE]...", type=click.Path(readable=False))
@examples_option
@click.option("--resume", "resumed", metavar="RUN", help="Finish this run, as `freshbench resume` does.")
@include_private_option
@_common_options
def run(output: Output, suites: tuple[str, ...], examples: bool | None, resumed: str | None, **flags: Any) -> int:
    """Ask a model the questions of each SUITE, and grade its answers.

    A SUITE is a file or a folder. With none, the suites in benchmarks/private/ are used, or else the examples.
    """
    options = _options(chosen_suites(output, suites, examples) if suites or not resumed else [], flags)
    settings, audience = Settings(), TerminalAudience(output, options.min_accuracy)
    if resumed:
        return audience.conclude(resume_run(History(settings).find(resumed), options, settings, audience))
    return audience.conclude(start_run(options, settings, audience))


@click.command()
@click.argument("name", metavar="[RUN]", required=False)
@_common_options
def resume(output: Output, name: str | None, **flags: Any) -> int:
    """Finish RUN, by default the newest unfinished one. No stored answer is asked for again.

    It needs no flags. Pace, key and address may change; questions, model and sampling may not.
    """
    settings, audience = Settings(), TerminalAudience(output, flags["min_accuracy"])
    history = History(settings)
    log = history.find(name) if name else _newest_unfinished(history)
    return audience.conclude(resume_run(log, _options([], flags), settings, audience))


def _newest_unfinished(history: History) -> LogReader:
    for log in history.logs():
        status = summarise(log).status
        if not log.plan.synthetic and status != "running" and not (status == "completed" and log.totals().head.saved):
            return log
    raise FreshBenchError(f"There is no unfinished run in {history.folder} to resume.", code="run_not_found")
