"""Real runs of the example questions against simulated endpoints, which last as long as the run does."""

from contextlib import ExitStack
from pathlib import Path

from freshbench.options.table import RunRequest, TargetOptions
from freshbench.results.summary import Summary
from freshbench.running.executing import execute
from freshbench.running.observer import RunObserver
from freshbench.simulator import Simulator
from freshbench.simulator.demo import demo_model
from freshbench.simulator.scenarios import Respond, rate_limited
from suites.examples import EXAMPLES

# Stretches the demo to about twelve seconds, for someone who watches it.
_WATCHED_TIME_SCALE = 4.0


def simulate(
    observer: RunObserver, tags: tuple[str, ...], models: dict[str, tuple[Respond, int]], suite: Path = EXAMPLES
) -> Summary:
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
        request = RunRequest(suites=[str(suite)], tags=tags, targets=targets, synthetic=True)
        return execute(request, observer)


def run_demo(observer: RunObserver, *, watched: bool) -> Summary:
    scale = _WATCHED_TIME_SCALE if watched else 1
    models: dict[str, tuple[Respond, int]] = {
        "synthetic-1b": (demo_model(0.45, time_scale=0.4 * scale), 2),
        "synthetic-7b": (demo_model(0.8, time_scale=scale), 4),
        "synthetic-hosted": (rate_limited(demo_model(0.95, time_scale=0.7 * scale), slots=4), 8),
    }
    return simulate(observer, (), models)
