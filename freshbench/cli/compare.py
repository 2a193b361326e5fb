"""`compare`."""

import click

from freshbench import comparison
from freshbench.cli.output import Output, json_option
from freshbench.history import History
from freshbench.lookup import find_run
from freshbench.settings import Settings
from freshbench.views.comparison import comparison_view


@click.command()
@click.argument("names", metavar="RUN...", nargs=-1, required=True)
@click.option("--common", is_flag=True, help="Compare only the questions that all the runs share.")
@json_option
@click.pass_obj
def compare(output: Output, names: tuple[str, ...], common: bool) -> None:
    """Compare two or more runs, or the targets of one: categories, speed, and which questions flipped.

    A difference is the later one named minus the earlier.
    """
    history = History(Settings())
    result = comparison.compare([find_run(history, name) for name in names], common=common)
    output.report(result, lambda: comparison_view(result))
