"""`compare` and `report`, and `results`, which has the names that FreshBench 0.1.0 gave three of our commands."""

from pathlib import Path

import click

from freshbench.analysis import comparison
from freshbench.analysis.gates import regression_gate
from freshbench.analysis.leaderboard import name_of
from freshbench.base.files import refuse_to_replace, write_private
from freshbench.base.settings import Settings
from freshbench.cli.commands.read import show
from freshbench.cli.commands.runs import runs
from freshbench.cli.flags import command, flags, force_option
from freshbench.cli.output import EXIT_ERROR, EXIT_GATE, Output, markdown_option
from freshbench.options.table import MAX_DROP, OPTIONS
from freshbench.results.history import History
from freshbench.results.lookup import find_run
from freshbench.views.comparison import comparison_view
from freshbench.views.terminal import plain


@command()
@click.argument("names", metavar="RUN...", nargs=-1, required=True)
@click.option("--common", is_flag=True, help="Compare only the questions that all the runs share.")
@click.option("--fail-on-regression", is_flag=True, help="Exit 3 if a later one fell, overall or in a category.")
@flags(MAX_DROP, OPTIONS["margin"])
@markdown_option
def compare(
    output: Output,
    names: tuple[str, ...],
    common: bool,
    fail_on_regression: bool,
    max_drop: float | None,
    margin: float | None,
) -> int:
    """Compare two or more runs, or the targets of one: categories, speed, and which questions flipped.

    A difference is the later one named minus the earlier.
    """
    history = History(Settings())
    logs, gated = [find_run(history, name) for name in names], fail_on_regression or max_drop is not None
    if any(log.plan.speed for log in logs):
        from freshbench.analysis.speed import compare_speed
        from freshbench.views.kinds.speed import speed_comparison_view

        changes = compare_speed(logs, gated=gated, margin=margin)
        output.report(changes, lambda: speed_comparison_view(changes))
        return 0
    result = comparison.compare(logs, common=common, max_drop=max_drop, margin=margin)
    gate = regression_gate(result) if gated else None
    output.report(result, lambda: comparison_view(result), gate, gated=gated)
    return 0 if not gate else EXIT_GATE if gate.code == "gate_failed" else EXIT_ERROR


@command()
@click.argument("names", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--output", "-o", "path", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The page to write."
)
@force_option
@click.option("--include-private", is_flag=True, help="Also show the questions, replies and classes of private suites.")
def report(output: Output, names: tuple[str, ...], path: Path, force: bool, include_private: bool) -> None:
    """Write one HTML page about the runs, which loads nothing and is safe to share."""
    from freshbench.report.page import page

    refuse_to_replace(path, force)
    history = History(Settings())
    found = (find_run(history, name) for name in names)
    logs = list({name_of(log.plan): log for log in found}.values())
    write_private(path, [page(logs, include_private=include_private).encode()])
    run_ids = list(dict.fromkeys(log.plan.run_id for log in logs))
    output.report({"run_ids": run_ids, "path": str(path)}, lambda: plain(f"Wrote {path}"))


@click.group(commands={"list": runs, "show": show, "compare": compare})
@click.pass_context
def results(context: click.Context) -> None:
    """The same as `runs`, `show` and `compare`."""
    context.ensure_object(Output).command = f"results {context.invoked_subcommand}"
