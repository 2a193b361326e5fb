"""Cases, dicts and data frames as a table on disk, which a run reads like any other and then needs no more."""

import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import structs

from freshbench.options.table import RunRequest
from protocol.errors import FreshBenchError
from suites.benchmarks.base import Case
from suites.parsing.nodes import Invalid, refusal

# What is suggested for a table with no template.
_COMMAND = re.compile(r"(?<=\n  )freshbench .*? (--prompt .*)")
# The files that stand for rows in memory just now.
_written: set[str] = set()


def _frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    """Of polars or pandas, without importing either."""
    from suites.tables.records import as_typed

    if not hasattr(frame, "iter_rows") and any(frame.index.names):
        frame = frame.reset_index(drop=all(name in frame.columns for name in frame.index.names))
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names):
        raise refusal("has two columns with the same name. Rename one.")
    singles = [name for name, kind in zip(names, frame.dtypes, strict=True) if str(kind).lower() == "float32"]
    if hasattr(frame, "iter_rows"):
        rows = frame.iter_rows()
    else:
        rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    for cells in rows:
        row = dict(zip(names, cells, strict=True))
        yield row | {name: row[name] and as_typed(row[name]) for name in singles}


def _lines(data: Any, folder: Path) -> Iterator[str]:
    """Images that the rows hold are saved in `folder`."""
    from suites.catalogue.case_images import put_images
    from suites.catalogue.cases import written_case
    from suites.graders.values.json_values import write_json
    from suites.tables.cells import cell, cell_json, embedded_images

    def saved(value: Any) -> Any:
        for image in embedded_images(value := cell(value)):
            (folder / image).write_bytes(image.data)
        return value

    for row in _frame_rows(data) if hasattr(data, "dtypes") and hasattr(data, "columns") else data:
        if isinstance(row, Case):
            yield write_json(put_images(row, written_case(row), lambda images: json.loads(cell_json(saved(images)))))
        elif isinstance(row, Mapping):
            yield cell_json(saved(dict(row)))
        else:
            raise refusal(f"is a {type(row).__name__}. Give only Cases and dicts, or only the names of suites.")


def _write(data: Any, path: Path) -> None:
    done = 0
    with path.open("w", encoding="utf-8") as file:
        try:
            for line in _lines(data, path.parent):
                file.write(f"{line}\n")
                done += 1
        except (Invalid, TypeError, ValueError, RecursionError) as error:
            advice = error.problems[0].advice if isinstance(error, Invalid) else f"cannot be written as JSON ({error})."
            raise FreshBenchError(f"Row {done + 1} of the {path.stem} {advice}", code="usage") from None
    if not done:
        raise FreshBenchError(f"There is no row in the {path.stem}. Give at least one.", code="usage")


def _as_keywords(command: re.Match[str]) -> str:
    words = shlex.split(command[1])
    return ", ".join(f"{flag[2:]}={value!r}" for flag, value in zip(words[::2], words[1::2], strict=True))


@contextmanager
def as_names(given: Any, name: str) -> Iterator[list[str]]:
    """The paths that `given` holds, or else that of a private file with its rows. Results call that `name`."""
    if given is None:
        yield []
        return
    items = [given] if isinstance(given, str | os.PathLike) else given
    if isinstance(items, Iterator):
        items = list(items)
    if isinstance(items, list | tuple) and items and all(isinstance(each, str | os.PathLike) for each in items):
        yield list(map(str, items))
        return
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        message = "Give a path or a name, a list of those, a list of Cases or of dicts, or a DataFrame."
        raise FreshBenchError(f"{message} A Benchmark goes in a .py file.", code="usage")
    with tempfile.TemporaryDirectory(prefix="freshbench-") as folder:
        _write(items, path := Path(folder, f"{name}.jsonl"))
        _written.add(str(path))
        try:
            yield [str(path)]
        except FreshBenchError as error:
            told = _COMMAND.sub(_as_keywords, str(error))
            error.args = (told.replace(f"{path}, line", f"{name}, row").replace(str(path), name),)
            raise
        finally:
            _written.discard(str(path))


def marked(request: RunRequest) -> RunRequest:
    """Says which suite holds the caller's own rows, whose images are found from the working folder."""
    return structs.replace(request, in_memory=next((name for name in request.suites if name in _written), None))
