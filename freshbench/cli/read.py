"""The commands that read stored runs: `runs`, `show` and `export`."""

import sys
from pathlib import Path

import click

from freshbench.cli.options import include_private_option
from freshbench.cli.output import Output, json_option
from freshbench.export import FORMATS
from freshbench.files import write_private
from freshbench.history import History
from freshbench.rows import rows
from freshbench.settings import Settings
from freshbench.summary import summarise
from freshbench.views.summary import runs_view, summary_view
from freshbench.views.terminal import plain
from protocol.errors import FreshBenchError

run_argument = click.argument("name", metavar="[RUN]", default="latest")


@click.command()
@json_option
@click.pass_obj
def runs(output: Output) -> None:
    """List the stored runs, newest first."""
    unreadable: list[FreshBenchError] = []
    summaries = [summarise(log) for log in History(Settings()).logs(unreadable)]
    for error in unreadable:
        output.note(str(error))
    output.report({"runs": summaries}, lambda: runs_view(summaries))


@click.command()
@run_argument
@json_option
@click.pass_obj
def show(output: Output, name: str) -> None:
    """Show the summary of RUN: an id, a unique prefix of one, a path, or `latest`, which is the default."""
    summary = summarise(History(Settings()).find(name))
    output.report(summary, lambda: summary_view(summary))


@click.command()
@run_argument
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="[default: by the file's name, else json]")
@click.option("--output", "-o", "path", type=click.Path(dir_okay=False, path_type=Path), help="[default: print it]")
@include_private_option
@json_option
@click.pass_obj
def export(output: Output, name: str, form: str | None, path: Path | None, include_private: bool) -> None:
    """Write out every case of RUN, with its reply and verdict."""
    log = History(Settings()).find(name)
    summary = summarise(log)
    cases = rows(log, summary, log.all_cases(), include_private=include_private)
    suffix = path.suffix.lower().removeprefix(".") if path else ""
    write = FORMATS[form or (suffix if suffix in FORMATS else "json")]
    if path:
        write_private(path, write(summary, cases))
        output.report({"run_id": summary.run_id, "path": str(path)}, lambda: plain(f"Wrote {path}"))
    elif output.mode == "json":
        output.report({"run_id": summary.run_id, "labels": summary.labels, "cases": list(cases)}, None)
    else:
        sys.stdout.buffer.writelines(write(summary, cases))
