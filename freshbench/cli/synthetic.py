"""Real runs against the simulated endpoint."""

import click

from freshbench.cli.audience import TerminalAudience
from freshbench.cli.output import Output, events_option, json_option
from freshbench.launch import RunOptions, start_run
from freshbench.settings import Settings
from freshbench.simulator import Simulator
from freshbench.simulator.demo import demo_model
from freshbench.targets import TargetOptions
from suites.examples import EXAMPLES


@click.command()
@json_option
@events_option
@click.pass_obj
def demo(output: Output) -> int:
    """Run the example questions through the real pipeline against a simulated model.

    It needs no server or key. The scores say nothing of any real model, and are labelled SYNTHETIC.
    """
    audience = TerminalAudience(output)
    with Simulator(demo_model(), tokenizer=True) as simulator:
        target = TargetOptions(model="synthetic-7b", base_urls=(simulator.url,), api_key="simulated-key", concurrency=4)
        summary = start_run(RunOptions(suites=[EXAMPLES], targets=[target], synthetic=True), Settings(), audience)
    return audience.conclude(summary)
