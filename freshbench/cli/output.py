"""What a command prints, for people or for scripts, and the exit codes.

With `--json` standard output is one object, and with `--events` only events, whatever goes wrong.
"""

import io
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, Self

import click

from freshbench.base.wording import for_ci_log, printable
from protocol.errors import FreshBenchError

if TYPE_CHECKING:
    from rich.console import RenderableType

EXIT_ERROR = 1
EXIT_CANCELLED = EXIT_PARTIAL = 2
EXIT_GATE = 3

json_option = click.option("--json", is_flag=True, expose_value=False, help="Print one JSON object.")
markdown_option = click.option(
    "--markdown", is_flag=True, expose_value=False, help="Print Markdown, for a pull request or a job summary."
)
events_option = click.option(
    "--events", type=click.Choice(["jsonl"]), expose_value=False, help="Print only events, one a line, as they happen."
)


class Output:
    def __init__(self, mode: Literal["text", "json", "events", "markdown"] = "text") -> None:
        self.mode = mode
        self.command: str | None = None

    @classmethod
    def for_arguments(cls, arguments: Sequence[str]) -> Self:
        """The mode is read before the arguments are parsed, because an error in them must be printed in it too."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        if "--events=jsonl" in arguments or ("--events", "jsonl") in pairwise(arguments):
            return cls("events")
        return cls("json" if "--json" in arguments else "markdown" if "--markdown" in arguments else "text")

    @property
    def interactive(self) -> bool:
        """A person is at a terminal that can show the TUI, which draws on standard error."""
        return self.mode == "text" and all(map(os.isatty, (0, 1, 2))) and os.environ.get("TERM") != "dumb"

    @property
    def display(self) -> str:
        """The module of the process that shows a run's progress."""
        return f"freshbench.progress.{'events' if self.mode == 'events' else 'bars' if os.isatty(2) else 'lines'}"

    @property
    def can_ask(self) -> bool:
        return self.mode == "text" and os.isatty(0) and os.isatty(2)

    def ask_for_examples(self) -> bool | None:
        return click.confirm("Include the public examples too?", err=True) if self.can_ask else None

    def note(self, text: str) -> None:
        try:
            click.echo(for_ci_log(_fitted(printable(text))), err=True)
        except BrokenPipeError:
            # That nobody reads the notes is no reason to stop a run.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())

    @property
    def own_terminal(self) -> bool:
        """What is printed goes to no file, pipe or CI log."""
        return self.mode == "text" and os.isatty(1) and not os.environ.get("CI")

    def report(
        self,
        data: object,
        view: "Callable[[], RenderableType] | None",
        error: FreshBenchError | None = None,
        *,
        gated: bool = False,
    ) -> None:
        """With `gated`, a gate was asked for, and passed unless there is an error."""
        if self.mode == "json":
            envelope = {"schema_version": 1, "command": self.command, "data": data, "error": error and _fields(error)}
            _print_json(envelope)
            return
        if view and self.mode == "text":
            from freshbench.views.terminal import show

            show(view())
        elif self.mode == "markdown":
            from freshbench.views.documents import as_markdown
            from freshbench.views.sharing import outcome_view

            parts = [outcome_view(error) if error or gated else "", view() if view else ""]
            sys.stdout.buffer.write("".join(map(as_markdown, parts)).encode())
        if error:
            self.note(f"Error: {error}")

    def fail(self, error: FreshBenchError) -> None:
        if self.mode == "events":
            from freshbench.results.events import print_event

            print_event("error", None, 1, time.time(), {"error": _fields(error)})
        else:
            self.report(None, None, error)


def _fitted(text: str) -> str:
    """A terminal would break lines inside words. What is there to be copied, indented or in backticks, stays whole."""
    if not (width := os.isatty(2) and os.get_terminal_size(2).columns):
        return text
    from textwrap import fill

    def fit(line: str) -> str:
        if len(line) <= width or line[0].isspace():
            return line
        # `printable` has left no NUL in the text.
        tied = re.sub("`[^`]*`", lambda found: found[0].replace(" ", "\0"), line)
        return fill(tied, width, break_long_words=False, break_on_hyphens=False).replace("\0", " ")

    return "\n".join(map(fit, text.split("\n")))


def _print_json(envelope: dict[str, object]) -> None:
    """An iterator among the data is a list of any length. Nothing is printed until all of it has been read."""
    from msgspec import json

    data = envelope["data"]
    if not (isinstance(data, dict) and any(isinstance(value, Iterator) for value in data.values())):
        sys.stdout.buffer.write(json.encode(envelope) + b"\n")
        return
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as spool:
        spool.writelines(_json_pieces(envelope, json.encode))
        spool.write(b"\n")
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer)


def _json_pieces(value: object, encode: Callable[[object], bytes]) -> Iterator[bytes]:
    if isinstance(value, dict):
        yield b"{"
        for place, (name, member) in enumerate(value.items()):
            yield b"," * bool(place) + encode(name) + b":"
            yield from _json_pieces(member, encode)
        yield b"}"
    elif isinstance(value, Iterator):
        yield b"["
        yield from (b"," * bool(place) + encode(item) for place, item in enumerate(value))
        yield b"]"
    else:
        yield encode(value)


def _fields(error: FreshBenchError) -> dict[str, object]:
    return {"code": error.code, "message": printable(str(error)), "retryable": error.retryable}
