"""`compare`."""

import click

from freshbench import comparison
from freshbench.cli.output import EXIT_GATE, Output, json_option
from freshbench.gates import regression_gate
from freshbench.history import History
from freshbench.lookup import find_run
from freshbench.settings import Settings
from freshbench.views.comparison import comparison_view


@click.command()
@click.argument("names", metavar="RUN...", nargs=-1, required=True)
@click.option("--common", is_flag=True, help="Compare only the questions that all the runs share.")
@click.option("--fail-on-regression", is_flag=True, help="Exit 3 if a later one is shown to be worse than the first.")
@json_option
@click.pass_obj
def compare(output: Output, names: tuple[str, ...], common: bool, fail_on_regression: bool) -> int:
    """Compare two or more runs, or the targets of one: categories, speed, and which questions flipped.

    A difference is the later one named minus the earlier.
    """
    history = History(Settings())
    result = comparison.compare([find_run(history, name) for name in names], common=common)
    gate = regression_gate(result.regressions) if fail_on_regression else None
    output.report(result, lambda: comparison_view(result), gate)
    return EXIT_GATE if gate else 0
