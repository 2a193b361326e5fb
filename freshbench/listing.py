"""Describes suite files. One that cannot be read is described by its problem."""

from pathlib import Path

from msgspec import Struct

from freshbench.wording import printable
from protocol.errors import FreshBenchError
from protocol.questions import Selection
from suites.files import read_suite


class Listed(Struct, frozen=True):
    path: str
    # Only a file that we ship is anything else, and those can be read.
    kind: str = "private"
    name: str | None = None
    questions: int | None = None
    fingerprint: str | None = None
    problem: str | None = None


def describe(path: Path) -> Listed:
    shown = printable(str(path))
    try:
        suite = read_suite(path, Selection(), lambda _: None)
    except FreshBenchError as error:
        return Listed(shown, problem=printable(str(error)))
    return Listed(shown, suite.kind, suite.name, suite.available, suite.fingerprint)
