"""The commands for those who write suites: `validate` and `schema`."""

import json
from typing import TYPE_CHECKING

import click

from freshbench.cli.output import EXIT_ERROR, Output, json_option
from freshbench.cli.suite_choice import chosen_suites, examples_option
from freshbench.settings import Settings
from freshbench.wording import plural, printable
from protocol.errors import FreshBenchError
from suites.files import Checked
from suites.json_schema import suite_schema
from suites.sources import check_suites

if TYPE_CHECKING:
    from rich.console import RenderableType


@click.command()
@click.argument("suites", nargs=-1, metavar="[SUITE]...")
@examples_option
@json_option
@click.pass_obj
def validate(output: Output, suites: tuple[str, ...], examples: bool | None) -> int:
    """Report every problem of each SUITE, and the fingerprints of the sound ones. No request is made.

    A SUITE is a file or a folder. With none, the suites in benchmarks/private/ are checked, or else the examples.
    """
    files = check_suites(chosen_suites(output, suites, examples), Settings().cache_folder)
    problems = [problem.describe(str(file.path)) for file in files for problem in file.problems]
    error = None
    if problems:
        faulty = plural(sum(not file.info for file in files), "suite")
        error = FreshBenchError(f"Found {plural(len(problems), 'problem')} in {faulty}.", code="invalid_suite")
    if output.mode == "text":
        # One to a line and never folded, for grep and for editors.
        for problem in problems:
            click.echo(printable(problem))
    sound = [file for file in files if file.info]
    output.report({"suites": [_fields(file) for file in files]}, (lambda: _view(sound)) if sound else None, error)
    return EXIT_ERROR if error else 0


def _fields(file: Checked) -> dict[str, object]:
    return {
        "path": printable(str(file.path)),
        "valid": bool(file.info),
        "name": file.info and file.info.name,
        "fingerprint": file.info and file.info.fingerprint,
        "questions": file.info and file.info.available,
        "problems": [
            {
                "line": problem.line,
                "question": problem.question,
                "field": ".".join(problem.path) or None,
                "message": printable(problem.describe(str(file.path))),
            }
            for problem in file.problems
        ],
    }


def _view(files: list[Checked]) -> "RenderableType":
    from freshbench.views.terminal import plain, short_path, table

    view = table("Valid suite", ">Questions", ">Fingerprint", "File")
    for path, info, _ in files:
        if info:
            view.add_row(*map(plain, (info.name, f"{info.available:,}", info.fingerprint, short_path(path))))
    return view


@click.command()
@json_option
@click.pass_obj
def schema(output: Output) -> None:
    """Print the JSON Schema of a suite file, which gives editors completion."""
    if output.mode == "json":
        output.report(suite_schema(), None)
    else:
        click.echo(json.dumps(suite_schema(), indent=2))
