"""The commands that write out the questions that a run would ask: `generate` and `bridge lm-eval`."""

import itertools
import shlex
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from freshbench.base.files import refuse_to_replace, write_private
from freshbench.base.settings import Settings
from freshbench.base.wording import plural, printable
from freshbench.bridge.lm_eval import MAX_TOKENS, TAG, check_folder, write_tasks
from freshbench.cli.flags import command, flags, force_option, suites_argument
from freshbench.cli.observer import TerminalObserver
from freshbench.cli.output import Output
from freshbench.options.request import run_request
from freshbench.options.table import RunRequest
from freshbench.running.preparing import fetch_missing, prepare
from freshbench.views.terminal import plain
from protocol.errors import FreshBenchError
from protocol.questions import Question, SuiteInfo
from suites.catalogue.plugins import has_scorer
from suites.catalogue.sources import (
    benchmarks_among,
    check_by_chat,
    check_method,
    fresh_seed_of,
    read_suites,
    task_suites_among,
)
from suites.loading import writing
from suites.parsing.nodes import MAX_FILE_MB

_YAML = (writing.yaml_header, writing.yaml_question)
_FORMATS = {".yaml": _YAML, ".yml": _YAML, ".jsonl": (writing.jsonl_header, writing.jsonl_question)}
# Left for the header.
_MAX_YAML_BYTES = (MAX_FILE_MB - 1) * 10**6


def _writable(output: Output, suites: Sequence[str], given: dict[str, Any], cannot: str) -> RunRequest:
    request = prepare(run_request(suites, given), TerminalObserver(output))
    check_by_chat(request.protocol)
    check_method(request.suites, request.shots, request.protocol)
    if tasks := task_suites_among(request.suites):
        raise FreshBenchError(f"{tasks[0]} holds terminal tasks, which {cannot}.", code="usage")
    return request


def _read(output: Output, request: RunRequest, keep: Callable[[Question], None]) -> tuple[SuiteInfo, ...]:
    fetch_missing(request, settings := Settings(), TerminalObserver(output), hub_files=False)
    return read_suites(request.suites, request.selection, keep, settings.cache_folder)


@command()
@suites_argument(required=True)
@flags("Questions", "prompt")
@click.option(
    "--output",
    "-o",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .yaml or .jsonl file.  [default: YAML on standard output]",
)
@force_option
def generate(output: Output, /, suites: tuple[str, ...], path: Path | None, force: bool, **given: Any) -> None:
    """Write the questions that `run` would ask of each SUITE as one suite file. No model is asked.

    A SUITE is whatever `run` takes, such as fresh/arithmetic, or fresh for every generator but fresh/agent.
    """
    _check_destination(output, path, force)
    written_as = _FORMATS[path.suffix.lower()] if path else _YAML
    header, entry = written_as
    request = _writable(output, suites, given, "a suite file cannot hold")
    if scored := [benchmark.name for benchmark in benchmarks_among(request.suites) if has_scorer(benchmark)]:
        message = f"{scored[0]} is graded by its own Python code, which a suite file cannot hold. Run it by its name."
        raise FreshBenchError(message, code="usage")

    # No question is sound, and the seed is not known, until all have been read.
    with tempfile.TemporaryFile() as spool:

        def keep(question: Question) -> None:
            spool.write(entry(question).encode())
            if written_as is _YAML and spool.tell() > _MAX_YAML_BYTES:
                message = f"A YAML suite holds {MAX_FILE_MB} MB at most. Write these questions with -o FILE.jsonl."
                raise FreshBenchError(message, code="usage")

        read = _read(output, request, keep)
        seed = fresh_seed_of(read)
        seeded = "" if seed is None else f" with seed {seed}"
        sources = [suite.name for suite in read]
        name = sources[0] if len(read) == 1 else printable(" + ".join(suites))
        spool.seek(0)
        chunks = itertools.chain([header(name, f"Generated from {', '.join(sources)}{seeded}.").encode()], spool)
        if not path:
            sys.stdout.buffer.writelines(chunks)
            return
        try:
            write_private(path, chunks)
        except OSError as error:
            message = f"{path} cannot be written ({error.strerror}). Choose another place."
            raise FreshBenchError(message, code="usage") from None

    count = sum(suite.selected for suite in read)
    data = {"path": printable(str(path)), "suites": sources, "questions": count, "seed": seed}
    output.report(data, lambda: plain(f"Wrote {plural(count, 'question')}{seeded} to {path}."))


def _check_destination(output: Output, path: Path | None, force: bool) -> None:
    if path is None:
        if output.mode == "json":
            raise FreshBenchError("With --json the suite cannot go to standard output. Add -o FILE.", code="usage")
    elif path.suffix.lower() not in _FORMATS:
        raise FreshBenchError(f"The name {path} does not tell the format. End it in .yaml or .jsonl.", code="usage")
    else:
        refuse_to_replace(path, force)


@click.group(no_args_is_help=False)
def bridge() -> None:
    """Have another harness ask your questions, scored by FreshBench's graders."""


@bridge.add_command
@command("lm-eval")
@suites_argument(required=True)
@flags("Questions", "prompt")
@click.option(
    "--output",
    "-o",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="A new or empty folder.",
)
@click.option(
    "--max-tokens",
    type=click.IntRange(0, 2**31),
    default=MAX_TOKENS,
    metavar="N",
    help=f"The longest reply that lm-eval asks for; 0 leaves it to an API server.  [default: {MAX_TOKENS}]",
)
@click.option("--force", is_flag=True, help="Replace the tasks in a folder that this command wrote.")
def lm_eval(
    output: Output, /, suites: tuple[str, ...], folder: Path, max_tokens: int, force: bool, **given: Any
) -> None:
    """Write each SUITE as a task that lm-evaluation-harness runs with --include_path FOLDER. No model is asked."""
    output.command = "bridge lm-eval"
    check_folder(folder, force)
    request = _writable(output, suites, given, "lm-eval cannot run")
    questions: list[Question] = []
    read = _read(output, request, questions.append)
    tasks = write_tasks(folder, read, questions, max_tokens)

    seed = fresh_seed_of(read)
    line = shlex.join(["lm_eval", "--include_path", str(folder), "--tasks", TAG, "--apply_chat_template"])
    seeded = "" if seed is None else f" with seed {seed}"
    said = f"Wrote {plural(len(questions), 'question')}{seeded} to {folder}. Add your model to:\n{line}"
    data = {"path": printable(str(folder)), "tasks": tasks, "questions": len(questions), "seed": seed}
    output.report(data, lambda: plain(said))
