"""`run`, `fidelity`, `speed`, `resume` and `cancel`."""

from typing import Any

import click
from msgspec import structs

from actors.store.lock import is_live
from freshbench.base.settings import Settings
from freshbench.base.wording import CONSENT_ADVICE
from freshbench.cli.flags import command, flags, suites_argument
from freshbench.cli.observer import TerminalObserver
from freshbench.cli.output import Output, markdown_option
from freshbench.options.request import fidelity_request, run_request, speed_request
from freshbench.options.table import FIDELITY_OPTIONS, RESUME_OPTIONS, RUN_OPTIONS, SPEED_OPTIONS, RunRequest
from freshbench.results.history import History
from freshbench.results.lookup import find_run
from freshbench.results.summary import summarise
from freshbench.running.preparing import prepare, resuming
from protocol.errors import FreshBenchError


def _with_consent(output: Output, request: RunRequest) -> int:
    try:
        return _go(output, request)
    except FreshBenchError as error:
        if error.code != "remote_not_allowed" or not output.can_ask:
            raise
        output.note(str(error).removesuffix(CONSENT_ADVICE))
        click.confirm("Send them?", abort=True, err=True)
    return _go(output, structs.replace(request, allow_remote=True))


def _go(output: Output, request: RunRequest) -> int:
    observer = TerminalObserver(output, request.min_accuracy)
    if request.dry_run:
        from freshbench.running.dry_run import dry_run
        from freshbench.views.estimate import estimate_view

        if shard := request.shard_choice:
            output.note(f"This is the estimate for all {shard.count} shards together.")
        estimate = dry_run(request)
        output.report(estimate, lambda: estimate_view(estimate))
    elif request.detach:
        from freshbench.running.detach import detach

        summary = summarise(detach(request, observer))
        name = summary.run_id
        output.report(summary, lambda: name)
        output.note(f"Watch it with `freshbench attach {name}`; stop it with `freshbench cancel {name}`.")
    else:
        from freshbench.running.executing import execute

        return observer.conclude(execute(request, observer))
    return 0


def _carry_out(output: Output, request: RunRequest) -> int:
    if request.detach and output.mode == "events":
        raise FreshBenchError("A detached run prints no events. Leave out --detach or --events.", code="usage")
    try:
        return _with_consent(output, prepare(request, TerminalObserver(output)))
    except FreshBenchError as error:
        if error.code != "empty_shard":
            raise
        # A scheduler would run a failed job again.
        output.note(str(error))
        output.report({"run_id": None, "status": "empty", "scores": []}, None)
        return 0


@command(events=True)
@suites_argument()
@markdown_option
@flags(*RUN_OPTIONS)
def run(output: Output, /, suites: tuple[str, ...], **given: Any) -> int:
    """Ask one or more models the questions of each SUITE, and grade their answers.

    A SUITE is a file, a folder, a benchmark such as gsm8k, or a generator such as fresh/paths; fresh is every
    generator but fresh/agent, and scorecard a fixed sample of six areas (see `freshbench list`). With none, the suites
    in benchmarks/private/ are used, or else the examples.
    """
    return _carry_out(output, run_request(suites, given))


@command(events=True)
@suites_argument()
@markdown_option
@flags(*FIDELITY_OPTIONS)
# Taken so that its refusal can name another way.
@click.option("--shard", hidden=True)
def fidelity(output: Output, /, suites: tuple[str, ...], **given: Any) -> int:
    """Measure how far each model's token probabilities are from those of the first, the reference.

    With no SUITE, 40 built-in prompts are used. A run of one model can be the --reference of later ones.
    """
    return _carry_out(output, fidelity_request(suites, given))


@command(events=True)
@markdown_option
@flags(*SPEED_OPTIONS)
def speed(output: Output, /, **given: Any) -> int:
    """Measure a server at each concurrency and context length: first-token time, tokens a second and accuracy.

    The levels, and several models, are measured one after another.
    """
    return _carry_out(output, speed_request((), given))


@command(events=True)
@click.argument("name", metavar="[RUN]", required=False)
@markdown_option
@flags(*RESUME_OPTIONS)
def resume(output: Output, /, name: str | None, **given: Any) -> int:
    """Finish RUN, by default the newest unfinished one. No stored answer is asked for again.

    It needs no flags. Pace, budget, key and address may change; questions, models and sampling may not. A larger
    --limit or --repetitions starts a new run that reuses the answers of RUN, by default the latest.
    """
    return _carry_out(output, resuming(run_request((), given), name))


@command()
@click.argument("name", metavar="[RUN]", required=False)
def cancel(output: Output, name: str | None) -> None:
    """Stop RUN, by default the one that is running. It keeps its answers and can be resumed."""
    from freshbench.running import detach

    history = History(Settings())
    live = [find_run(history, name)] if name else [log for log in history.logs() if is_live(log.folder)]
    if len(live) != 1:
        ids = ", ".join(log.plan.run_id for log in live)
        message = f"Several runs are running: {ids}. Name one." if live else "No run is running."
        raise FreshBenchError(message, code="usage" if live else "run_not_live")
    detach.cancel(live[0])
    summary = summarise(live[0])
    output.report(summary, lambda: f"Run {summary.run_id} is {summary.status}.")
