"""`demo` and `scenario`."""

import click

from freshbench.cli.commands.watch import open_tui
from freshbench.cli.flags import command
from freshbench.cli.observer import TerminalObserver
from freshbench.cli.output import Output
from freshbench.running.kinds.synthetic import run_demo, simulate
from freshbench.simulator.demo import demo_model
from freshbench.simulator.scenarios import SCENARIOS


@command(events=True)
def demo(output: Output) -> int:
    """Run the example questions through the real pipeline against three simulated models, one of them rate limited.

    It needs no server or key. The scores say nothing of any real model, and are labelled SYNTHETIC.
    """
    if output.interactive:
        from freshbench.running.detach import detach_demo

        return open_tui(output, detach_demo())
    observer = TerminalObserver(output)
    return observer.conclude(run_demo(observer, watched=False))


@command(epilog="\n\n".join(f"{name}: {each.about}" for name, each in SCENARIOS.items()), events=True)
@click.argument("name", type=click.Choice(list(SCENARIOS)))
def scenario(output: Output, name: str) -> int:
    """Run a few example questions through the real pipeline against a scripted endpoint.

    The output and exit code are those of a real run that met the same, labelled SYNTHETIC. It needs no server or key.
    """
    about, script, concurrency, suite = SCENARIOS[name]
    output.note(f"SYNTHETIC scenario: {about}")
    model = script(demo_model(1, time_scale=0.5))
    observer, models = TerminalObserver(output), {f"synthetic-{name}": (model, concurrency)}
    return observer.conclude(simulate(observer, ("easy",), models, suite))
