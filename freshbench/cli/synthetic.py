"""Real runs against the simulated endpoint."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from actors.store.reader import LogReader
from freshbench.cli.audience import TerminalAudience
from freshbench.cli.output import Output, events_option, json_option
from freshbench.cli.watch import open_tui
from freshbench.launch import Audience
from freshbench.run_options import RunOptions
from freshbench.settings import Settings
from freshbench.simulator import Simulator
from freshbench.simulator.demo import demo_model
from freshbench.simulator.scenarios import SCENARIOS, Respond, rate_limited
from freshbench.starting import start_run
from freshbench.summary import Summary
from freshbench.targets import TargetOptions
from protocol.errors import FreshBenchError
from protocol.questions import Selection
from protocol.records import Opened
from suites.examples import EXAMPLES

# Stretches the demo to about twelve seconds, for someone who watches it.
_WATCHED_TIME_SCALE = 4.0


class _Announcer(Audience):
    def opened(self, log: LogReader, socket_folder: str, opened: Opened) -> None:
        click.echo(log.folder)


def start_demo() -> LogReader:
    """Starts the slow demo with its simulators in a session of its own, and returns once the run exists."""
    command = [sys.executable, "-P", "-m", "freshbench", "demo", "--backstage"]
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, start_new_session=True
    )
    assert process.stdout
    if folder := process.stdout.readline().removesuffix("\n"):
        return LogReader(Path(folder))
    raise FreshBenchError(process.communicate()[1].strip().removeprefix("Error: "), code="run_failed")


def _simulate(audience: Audience, selection: Selection, models: dict[str, tuple[Respond, int]]) -> Summary:
    """Each model gets an endpoint of its own, and is asked at the concurrency that comes with it."""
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
        return start_run(options, Settings(), audience)


@click.command()
@click.option("--backstage", is_flag=True, hidden=True)
@json_option
@events_option
@click.pass_obj
def demo(output: Output, backstage: bool) -> int:
    """Run the example questions through the real pipeline against three simulated models, one of them rate limited.

    It needs no server or key. The scores say nothing of any real model, and are labelled SYNTHETIC.
    """
    if output.interactive:
        return open_tui(output, start_demo())
    scale = _WATCHED_TIME_SCALE if backstage else 1
    models: dict[str, tuple[Respond, int]] = {
        "synthetic-1b": (demo_model(0.45, time_scale=0.4 * scale), 2),
        "synthetic-7b": (demo_model(0.8, time_scale=scale), 4),
        "synthetic-hosted": (rate_limited(demo_model(0.95, time_scale=0.7 * scale), slots=4), 8),
    }
    if backstage:
        _simulate(_Announcer(), Selection(), models)
        return 0
    audience = TerminalAudience(output)
    return audience.conclude(_simulate(audience, Selection(), models))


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
    audience, models = TerminalAudience(output), {f"synthetic-{name}": (model, concurrency)}
    return audience.conclude(_simulate(audience, Selection(tags=("easy",)), models))
