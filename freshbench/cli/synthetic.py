"""Real runs against the simulated endpoint."""

from contextlib import ExitStack

import click

from freshbench.cli.audience import TerminalAudience
from freshbench.cli.output import Output, events_option, json_option
from freshbench.launch import RunOptions, start_run
from freshbench.settings import Settings
from freshbench.simulator import Simulator
from freshbench.simulator.demo import demo_model
from freshbench.simulator.scenarios import SCENARIOS, Respond, rate_limited
from freshbench.targets import TargetOptions
from protocol.questions import Selection
from suites.examples import EXAMPLES


def _simulate(output: Output, selection: Selection, models: dict[str, tuple[Respond, int]]) -> int:
    """Each model gets an endpoint of its own, and is asked at the concurrency that comes with it."""
    audience = TerminalAudience(output)
    with ExitStack() as simulators:
        targets = [
            TargetOptions(
                model=name,
                base_urls=(simulators.enter_context(Simulator(respond, tokenizer=True)).url,),
                api_key=f"simulated-key-of-{name}",
                concurrency=concurrency,
                delay=0,
            )
            for name, (respond, concurrency) in models.items()
        ]
        options = RunOptions(suites=[str(EXAMPLES)], selection=selection, targets=targets, synthetic=True)
        summary = start_run(options, Settings(), audience)
    return audience.conclude(summary)


@click.command()
@json_option
@events_option
@click.pass_obj
def demo(output: Output) -> int:
    """Run the example questions through the real pipeline against three simulated models, one of them rate limited.

    It needs no server or key. The scores say nothing of any real model, and are labelled SYNTHETIC.
    """
    models: dict[str, tuple[Respond, int]] = {
        "synthetic-1b": (demo_model(0.45, time_scale=0.4), 2),
        "synthetic-7b": (demo_model(0.8), 4),
        "synthetic-hosted": (rate_limited(demo_model(0.95, time_scale=0.7), slots=4), 8),
    }
    return _simulate(output, Selection(), models)


@click.command(epilog="\n\n".join(f"{name}: {each.about}" for name, each in SCENARIOS.items()))
@click.argument("name", type=click.Choice(list(SCENARIOS)))
@json_option
@events_option
@click.pass_obj
def scenario(output: Output, name: str) -> int:
    """Run a few example questions through the real pipeline against a scripted endpoint.

    The output and exit code are those of a real run that met the same, labelled SYNTHETIC. It needs no server or key.
    """
    about, script, concurrency = SCENARIOS[name]
    output.note(f"SYNTHETIC scenario: {about}")
    model = script(demo_model(1, time_scale=0.5))
    return _simulate(output, Selection(tags=("easy",)), {f"synthetic-{name}": (model, concurrency)})
