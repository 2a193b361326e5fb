"""The commands that work from stored answers and ask nothing: `grade`, `replay`, `regrade` and `merge`."""

from typing import Any

import click

from freshbench.base.settings import Settings
from freshbench.cli.flags import command, flags, run_argument, suites_argument
from freshbench.cli.observer import TerminalObserver
from freshbench.cli.output import Output
from freshbench.options.request import grade_request, reading_of
from freshbench.options.table import GRADE_OPTIONS
from freshbench.results.history import History
from freshbench.results.lookup import find_run
from freshbench.running import regrade as regrading
from freshbench.running.preparing import prepare
from freshbench.running.shards.merge import Merge, find_shards
from freshbench.views.replay import replay_view
from protocol.questions import READING
from suites.catalogue.discovery import choose_suites


@command(events=True)
@suites_argument(required=True)
@flags(*GRADE_OPTIONS)
def grade(output: Output, /, suites: tuple[str, ...], **given: Any) -> int:
    """Grade a table of replies against each SUITE, as a new run. Nothing is asked.

    The table has the columns `id` and `reply`, or is the SUITE itself. A question with no reply is unresolved.
    """
    from freshbench.running.grading_answers import grade_answers

    request = grade_request(suites, given)
    observer = TerminalObserver(output, request.min_accuracy)
    return observer.conclude(grade_answers(prepare(request, observer), observer))


@command()
@run_argument
@click.option("--case", "question_id", metavar="ID", help="Only this question: its id or a unique prefix.")
@click.option("--offline", is_flag=True, expose_value=False, help="Has no effect: a replay never uses the network.")
def replay(output: Output, name: str, question_id: str | None) -> None:
    """Grade the stored answers of RUN with today's graders, and show what would change. Nothing is asked or kept."""
    history = History(Settings())
    result = regrading.replay(find_run(history, name), question_id, history)
    output.report(result, lambda: replay_view(result))


@command(events=True)
@click.argument("name", metavar="RUN")
@suites_argument()
@flags(*READING, "min_accuracy", "output")
def regrade(output: Output, /, name: str, suites: tuple[str, ...], **given: Any) -> int:
    """Grade the stored answers of RUN by each corrected SUITE, as a new run. Nothing is asked.

    A question whose prompt is new or has changed stays unresolved; `resume` then asks just those.
    """
    history, observer = History(Settings()), TerminalObserver(output, given["min_accuracy"])
    paths = choose_suites(suites, None, output.ask_for_examples, note=output.note) if suites else []
    return observer.conclude(
        regrading.regrade(find_run(history, name), paths, history, observer, given["output"], reading_of(given))
    )


@command()
@click.argument("names", nargs=-1, required=True, metavar="RUN...")
@flags("min_accuracy", "output")
def merge(output: Output, /, names: tuple[str, ...], **given: Any) -> int:
    """Put shards together as one run, equal to the unsharded one. Nothing is asked.

    A RUN is a shard's id or path, a folder of shards, or an earlier merge. A missing shard makes the run PARTIAL.
    """
    history = History(Settings())
    merging = Merge(find_shards(history, names))
    observer = TerminalObserver(output, given["min_accuracy"])
    return observer.conclude(merging.carry_out(history, observer, given["output"]))
