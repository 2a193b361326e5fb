"""What the TUI has a process do for it, because it contacts a server, runs a user's code or writes a store.

The process reads a line that names an errand and its arguments, and writes the result or the error as JSON.
"""

import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from msgspec import json

from freshbench.base.settings import Settings
from protocol.errors import FreshBenchError, for_users


def listing(encoding: str | None) -> object:
    from freshbench.library.exposure import ExposureRecord, record_folder
    from freshbench.library.listing import describe, describe_benchmarks
    from suites.catalogue.discovery import all_suites

    record = ExposureRecord(record_folder(settings := Settings()))
    suites = [describe(path, record, encoding=encoding) for path in all_suites()]
    return {"suites": suites, "benchmarks": describe_benchmarks(settings.cache_folder)}


def checks(model: str, base_url: str) -> object:
    from freshbench.options.table import TargetOptions
    from freshbench.targets.checkup import check_up

    said = TargetOptions(model=model or None, base_urls=(base_url,) if base_url else None)
    return check_up(said, Settings(), lambda _: None).checks


def harnesses() -> object:
    from freshbench.targets.harnesses.preparation import readiness

    return readiness(Settings().cache_folder)


def catalogues(base_url: str, refresh: bool) -> object:
    import asyncio

    from freshbench.targets import models

    return asyncio.run(models.catalogues(Settings(), [], base_url or None, refresh=refresh))


def comparison(names: list[str], common: bool) -> object:
    from freshbench.analysis.comparison import compare
    from freshbench.analysis.speed import compare_speed
    from freshbench.results.history import History
    from freshbench.results.lookup import find_run

    history = History(Settings())
    logs = [find_run(history, name) for name in names]
    return compare_speed(logs) if any(log.plan.speed for log in logs) else compare(logs, common=common)


def imported(file: str, into: str) -> object:
    """A result file's own store goes with the process that made it."""
    import shutil

    from freshbench.results.history import History
    from freshbench.results.lookup import find_run

    return shutil.copytree(find_run(History(Settings()), file).folder, into, dirs_exist_ok=True)


def result_files() -> object:
    from freshbench.results.history import History
    from freshbench.results.lookup import every_run
    from freshbench.results.summary import summarise_as_opened

    return [summarise_as_opened(log) for log in every_run(History(Settings()), []) if log.plan.imported_from]


_ERRANDS: list[Callable[..., object]] = [listing, checks, harnesses, catalogues, comparison, imported, result_files]


def _serve() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    name, arguments = json.decode(sys.stdin.buffer.read(), type=tuple[str, dict[str, Any]])
    with os.fdopen(os.dup(1), "wb") as pipe:
        # Nothing that a user's benchmark prints may pass for the result.
        os.dup2(2, 1)
        try:
            result = {"data": next(each for each in _ERRANDS if each.__name__ == name)(**arguments)}
        except (FreshBenchError, OSError) as error:
            result = {"message": str(for_users(error)), "code": for_users(error).code}
        pipe.write(json.encode(result))


if __name__ == "__main__":
    _serve()
