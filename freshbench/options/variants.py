"""Makes a target of each combination of the options that may repeat, and reads those that name a file."""

from collections.abc import Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from msgspec import structs

from freshbench.options.table import OPTIONS, VARYING, TargetOptions
from freshbench.options.values import at_home, names_file, read_value
from protocol.errors import FreshBenchError
from suites.parsing.encodings import decode
from suites.parsing.nodes import Invalid, refusal

MAX_TARGETS = 1000
MAX_TEXT_MB = 4


def anchored(value: Any, folder: Path) -> Any:
    """A config names files from its own folder."""
    return f"@{folder / at_home(value[1:])}" if names_file(value) else value


def _file_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_MB * 10**6 + 1)
    except OSError as error:
        advice = "For a text that begins with @, write @@."
        raise refusal(f"cannot be read ({error.strerror}). Check the path. {advice}") from None
    if len(data) > MAX_TEXT_MB * 10**6:
        raise refusal(f"is past the limit of {MAX_TEXT_MB} MB. Name a shorter one.")
    if not (text := decode(data).replace("\r\n", "\n").removesuffix("\n")).strip():
        raise refusal("is empty. Write the text in it.")
    return text


def _meant(name: str, value: Any) -> tuple[Any, str]:
    """The value, and the name of any file that held it."""
    if not names_file(value):
        return value.removeprefix("@") if isinstance(value, str) else value, ""
    path = Path(at_home(value[1:]))
    try:
        return read_value(OPTIONS[name], _file_text(path)), path.stem
    except Invalid as invalid:
        message = f"The file {path} of {OPTIONS[name].flag}: {invalid.problems[0].advice}"
        raise FreshBenchError(message, code="usage") from None


def combinations(targets: Sequence[TargetOptions]) -> list[TargetOptions]:
    """Each target's variants together, with the last of `VARYING` changing fastest."""
    count = sum(prod(map(len, target.alternatives.values())) for target in targets)
    if count > MAX_TARGETS:
        message = (
            f"These options make {count:,} targets, and a run takes at most {MAX_TARGETS:,}. Repeat fewer of them."
        )
        raise FreshBenchError(message, code="usage")
    # Once each, since a file may be a pipe.
    typed = {(name, value) for target in targets for name, values in target.alternatives.items() for value in values}
    meant = {pair: _meant(*pair) for pair in typed}
    made = []
    for target in targets:
        names = [name for name in VARYING if name in target.alternatives]
        for values in product(*map(target.alternatives.__getitem__, names)):
            chosen = {name: meant[name, value] for name, value in zip(names, values, strict=True)}
            files = {name: file for name, (_, file) in chosen.items() if file}
            given = {name: None if value == "" else value for name, (value, _) in chosen.items()}
            made.append(structs.replace(target, alternatives={}, files=files, **given))
    return made
