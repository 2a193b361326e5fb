"""The commands for those who write suites: `validate` and `schema`."""

import json
from typing import TYPE_CHECKING, Any

import click

from freshbench.base.settings import Settings
from freshbench.base.wording import plural, printable
from freshbench.cli.flags import command, flags, suites_argument
from freshbench.cli.output import EXIT_ERROR, Output
from freshbench.options.request import reading_of
from protocol.errors import FreshBenchError
from protocol.questions import READING
from suites.catalogue.discovery import choose_suites
from suites.catalogue.sources import check_suites
from suites.loading.files import Checked
from suites.schema.json_schema import suite_schema

if TYPE_CHECKING:
    from rich.console import RenderableType

    from suites.fuzz import Fuzzer


@command()
@suites_argument()
@click.option("--fuzz", is_flag=True, help="Also report graders that accept wrong answers.")
@flags("include_examples", *READING)
def validate(output: Output, suites: tuple[str, ...], fuzz: bool, include_examples: bool | None, **given: Any) -> int:
    """Report every problem of each SUITE, and the fingerprints of the valid ones. No request is made.

    A SUITE is a file or a folder. With none, the suites in benchmarks/private/ are checked, or else the examples.
    """
    fuzzer = None
    if fuzz:
        from suites.fuzz import Fuzzer

        fuzzer = Fuzzer()
    names = choose_suites(suites, include_examples, output.ask_for_examples, note=output.note)
    files = check_suites(names, Settings().cache_folder, fuzzer.inspect if fuzzer else None, reading_of(given))
    findings = [each.describe(str(file.path)) for file in files if fuzzer for each in fuzzer.findings(file.path)]
    problems = [problem.describe(str(file.path)) for file in files for problem in file.problems]
    error = None
    if problems:
        faulty = plural(sum(not file.info for file in files), "suite")
        error = FreshBenchError(f"Found {plural(len(problems), 'problem')} in {faulty}.", code="invalid_suite")
    elif findings:
        error = FreshBenchError(f"Found {plural(len(findings), 'hole')} in the graders.", code="invalid_suite")
    if output.mode == "text":
        # One to a line and never folded, for grep and for editors.
        for problem in problems + findings:
            click.echo(printable(problem))
        if fuzzer:
            tried = f"Fuzzed {plural(fuzzer.fuzzed, 'question')}; skipped {fuzzer.skipped:,}"
            click.echo(f"{tried} with no right answer to start from. Wrong replies tried: {fuzzer.wrong_replies:,}.")
    sound = [file for file in files if file.info]
    for note in (note for file in files if file.info for note in file.info.notes):
        output.note(note)
    data: dict[str, object] = {"suites": [_fields(file) for file in files]}
    if fuzzer:
        data["fuzz"] = _fuzz_fields(fuzzer, files)
    output.report(data, (lambda: _view(sound)) if sound else None, error)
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


def _fuzz_fields(fuzzer: "Fuzzer", files: list[Checked]) -> dict[str, object]:
    return {
        "fuzzed": fuzzer.fuzzed,
        "skipped": fuzzer.skipped,
        "wrong_replies": fuzzer.wrong_replies,
        "findings": [
            {"path": printable(str(file.path)), **finding._asdict(), "suggestion": finding.suggestion}
            for file in files
            for finding in fuzzer.findings(file.path)
        ],
    }


def _view(files: list[Checked]) -> "RenderableType":
    from freshbench.views.terminal import plain, short_path, table

    view = table("Valid suite", ">Questions", ">Fingerprint", "File")
    for path, info, _ in files:
        if info:
            view.add_row(*map(plain, (info.name, f"{info.available:,}", info.fingerprint, short_path(path))))
    return view


@command()
def schema(output: Output) -> None:
    """Print the JSON Schema of a suite file, which gives editors completion."""
    if output.mode == "json":
        output.report(suite_schema(), None)
    else:
        click.echo(json.dumps(suite_schema(), indent=2))
