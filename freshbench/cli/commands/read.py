"""The commands that read a stored run: `show`, `inspect` and `export`."""

import sys
from itertools import islice
from pathlib import Path

import click
from msgspec import structs
from rich.console import RenderableType

from actors.store.reader import LogReader
from freshbench.analysis.gates import accuracy_gate, unknown_category
from freshbench.analysis.leaderboard import name_of
from freshbench.base.files import refuse_to_replace, write_private
from freshbench.base.settings import Settings
from freshbench.cli.flags import command, flags, force_option, run_argument
from freshbench.cli.output import EXIT_GATE, Output, markdown_option
from freshbench.results.export import FORMATS
from freshbench.results.history import History
from freshbench.results.lookup import find_run
from freshbench.results.manifest import manifest_of
from freshbench.results.rows import question_named, rows
from freshbench.results.slicing import slices_of
from freshbench.results.summary import Summary, summarise
from freshbench.results.verdicts import flipping, with_pairs
from freshbench.targets.legend import legend_of
from freshbench.views.cases import case_view, cases_view, failures_view
from freshbench.views.findings import findings
from freshbench.views.pairs import flips_view
from freshbench.views.sharing import shared_failures_view, without_places
from freshbench.views.summary import summary_view
from freshbench.views.terminal import plain
from protocol.errors import FreshBenchError
from protocol.plan import MinAccuracy

_FAILURES_SHOWN = 20


def report_findings(output: Output, log: LogReader, summary: Summary, *, include_private: bool = False) -> None:
    output.report(*findings(log, summary, include_private=include_private or output.own_terminal))


@command()
@run_argument
@click.option("--all", "everything", is_flag=True, help=f"List every failure, not just the first {_FAILURES_SHOWN}.")
@markdown_option
@click.option("--include-private", is_flag=True, help="Show prompts, replies and expected answers in a pipe too.")
@click.option("--by", "column", metavar="COLUMN", help="Also score each value of this column of the rows.")
@flags("min_accuracy")
def show(
    output: Output,
    name: str,
    everything: bool,
    include_private: bool,
    column: str | None,
    min_accuracy: MinAccuracy | None,
) -> int:
    """Show the summary and failures of RUN: an id, a unique prefix of one, a path, or `latest`, the default."""
    log = find_run(History(Settings()), name)
    if fault := unknown_category(min_accuracy, (log.plan.shard or log.plan).suites):
        raise fault
    if kind := log.plan.measures:
        if column is not None or min_accuracy is not None:
            message = f"Run {log.plan.run_id} measures {kind} and has no scores. Leave out --by and --min-accuracy."
            raise FreshBenchError(message, code="usage")
        report_findings(output, log, summarise(log), include_private=include_private)
        return 0
    quoted = include_private or output.own_terminal
    summary = structs.replace(with_pairs(log, summarise(log)), legend=legend_of(log.plan, quoted=quoted))
    if column is not None:
        by = slices_of(log, column, include_private=quoted)
        summary = structs.replace(summary, by=by)

    def view() -> RenderableType:
        if summary.scorecard and output.mode == "markdown" and not everything:
            return summary_view(without_places(summary))
        total = sum(tally.failed + tally.unresolved for tally in log.totals().tallies.values())
        numbers = (case for case, index in log.indexes() if index.state in ("fail", "unresolved"))
        shown = total if everything else min(total, _FAILURES_SHOWN)
        failures = rows(log, summary, log.cases(islice(numbers, shown)), include_private=quoted)
        flips = flips_view(flipping(log, summary), everything)
        if output.mode == "markdown":
            return summary_view(without_places(summary), flips, shared_failures_view(summary, list(failures), total))
        # A run that was named by its path may be unknown here by its id.
        called = name if Path(name).exists() else name_of(summary)
        return summary_view(summary, flips, failures_view(summary, called, failures, total - shown, quoted=quoted))

    gate = accuracy_gate(summary, min_accuracy)
    output.report(summary, view, gate, gated=min_accuracy is not None)
    return EXIT_GATE if gate else 0


@command()
@run_argument
@click.option("--case", "question_id", metavar="ID", help="A question's id or a unique prefix.  [default: list all]")
@click.option("--expected", "--include-private", "expected", is_flag=True, help="Add the expected answer and metadata.")
def inspect(output: Output, name: str, question_id: str | None, expected: bool) -> None:
    """Show one case of RUN in full: prompt, reasoning, reply, extracted answer, scoring and retry history."""
    log = find_run(History(Settings()), name)
    summary = summarise(log)
    data = {"run_id": summary.run_id, "status": summary.status, "labels": summary.labels}
    if question_id is None:
        listed = rows(log, summary, log.all_cases(), include_private=expected)
        output.report(data | {"cases": listed}, lambda: cases_view(summary, listed))
        return
    stored = log.cases(log.plan.cases_of(question_named(log, question_id)))
    cases = list(rows(log, summary, stored, include_private=True, expected=expected))
    output.report(data | {"cases": cases}, lambda: case_view(cases))


@command()
@run_argument
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="[default: by the file's name, else json]")
@click.option("--output", "-o", "path", type=click.Path(dir_okay=False, path_type=Path), help="[default: print it]")
@force_option
@flags("include_private")
def export(
    output: Output, name: str, form: str | None, path: Path | None, force: bool, include_private: bool | None
) -> None:
    """Write out every case of RUN, with its reply and verdict. JSON also has the settings, as `manifest`."""
    log = find_run(History(Settings()), name)
    summary = summarise(log)
    cases = rows(log, summary, log.all_cases(), include_private=bool(include_private))
    manifest = manifest_of(log.plan, summary, include_private=bool(include_private))
    suffix = path.suffix.lower().removeprefix(".") if path else ""
    write = FORMATS[form or (suffix if suffix in FORMATS else "junit" if suffix == "xml" else "json")]
    if summary.fidelity and write is FORMATS["junit"]:
        problem = f"Run {summary.run_id} measures fidelity, so no case of it passes or fails."
        raise FreshBenchError(f"{problem} For a gate, give `freshbench fidelity` --max-kl.", code="usage")
    if path:
        refuse_to_replace(path, force)
        write_private(path, write(summary, cases, manifest))
        output.report({"run_id": summary.run_id, "path": str(path)}, lambda: plain(f"Wrote {path}"))
    elif output.mode == "json":
        output.report({"run_id": summary.run_id, "labels": summary.labels, "manifest": manifest, "cases": cases}, None)
    else:
        sys.stdout.buffer.writelines(write(summary, cases, manifest))
