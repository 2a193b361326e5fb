"""`run` and `resume`."""

import sys
from pathlib import Path
from typing import Any

import click

from actors.store.reader import LogReader
from freshbench.cli.audience import TerminalAudience
from freshbench.cli.options import endpoint_options, include_private_option, pace_options, sampling_options, together
from freshbench.cli.output import Output, events_option, json_option
from freshbench.history import History
from freshbench.launch import RunOptions, resume_run, start_run
from freshbench.settings import Settings
from freshbench.summary import summarise
from freshbench.targets import TargetOptions
from protocol.errors import FreshBenchError
from protocol.questions import Selection
from suites.discovery import choose_suites

_common_options = together(
    endpoint_options,
    click.option("--limit", "--questions", "-n", type=click.IntRange(1, 2**31), metavar="N", help="Questions a suite."),
    sampling_options,
    pace_options,
    click.option("--output", "-o", "result_file", type=click.Path(path_type=Path), help="Where the result file goes."),
    json_option,
    events_option,
    click.pass_obj,
)


def _options(suites: list[Path], flags: dict[str, Any]) -> RunOptions:
    return RunOptions(
        suites=suites,
        selection=Selection(flags.pop("limit")),
        output=flags.pop("result_file"),
        include_private=flags.pop("include_private", False),
        target=TargetOptions(**flags),
    )


def _ask_about_examples() -> bool | None:
    return click.confirm("Include the public examples too?", err=True) if sys.stdin.isatty() else None


@click.command()
@click.argument("suites", nargs=-1, metavar="[SUITE]...")
@click.option("--include-examples/--private-only", "examples", default=None, help="Which suites to find unaided.")
@click.option("--resume", "resumed", metavar="RUN", help="Finish this run, as `freshbench resume` does.")
@include_private_option
@_common_options
def run(output: Output, suites: tuple[str, ...], examples: bool | None, resumed: str | None, **flags: Any) -> int:
    """Ask a model the questions of each SUITE, and grade its answers.

    A SUITE is a file or a folder. With none, the suites in benchmarks/private/ are used, or else the examples.
    """
    settings, audience = Settings(), TerminalAudience(output)
    paths = choose_suites(suites, examples, _ask_about_examples) if suites or not resumed else []
    if resumed:
        log = History(settings).find(resumed)
        return audience.conclude(resume_run(log, _options(paths, flags), settings, audience))
    return audience.conclude(start_run(_options(paths, flags), settings, audience))


@click.command()
@click.argument("name", metavar="[RUN]", required=False)
@_common_options
def resume(output: Output, name: str | None, **flags: Any) -> int:
    """Finish RUN, by default the newest unfinished one. No stored answer is asked for again.

    It needs no flags. Pace, key and address may change; questions, model and sampling may not.
    """
    settings, audience = Settings(), TerminalAudience(output)
    history = History(settings)
    log = history.find(name) if name else _newest_unfinished(history)
    return audience.conclude(resume_run(log, _options([], flags), settings, audience))


def _newest_unfinished(history: History) -> LogReader:
    for log in history.logs():
        if not log.plan.synthetic and summarise(log).status not in ("completed", "running"):
            return log
    raise FreshBenchError(f"There is no unfinished run in {history.folder} to resume.", code="run_not_found")
