"""`results`: the names that FreshBench 0.1.0 has for three of our commands."""

import click

from freshbench.cli.compare import compare
from freshbench.cli.output import Output
from freshbench.cli.read import runs, show


@click.group(commands={"list": runs, "show": show, "compare": compare})
@click.pass_context
def results(context: click.Context) -> None:
    """The same as `runs`, `show` and `compare`."""
    context.ensure_object(Output).command = f"results {context.invoked_subcommand}"
