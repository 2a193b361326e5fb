"""Finds what users call a run: a stored one, or a result file, which has to be imported if its run is not at hand."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Raw, json

from actors.store.reader import LogReader
from freshbench.results.history import History, begun
from freshbench.results.result_import import import_result_file
from freshbench.results.spreading import spread
from freshbench.results.summary import Summary, summarise_as_opened
from protocol.errors import FreshBenchError

# Fewer runs are summarised sooner than a process is forked for them.
_LEAST_RUNS_EACH = 256


def _imported(history: History, unreadable: list[FreshBenchError]) -> Iterator[LogReader]:
    for path in history.loose_files():
        try:
            yield import_result_file(path)
        except FreshBenchError as error:
            unreadable.append(error)


def every_run(history: History, unreadable: list[FreshBenchError]) -> list[LogReader]:
    """Newest first."""
    logs = [*history.logs(unreadable), *_imported(history, unreadable)]
    return sorted(logs, key=lambda log: log.plan.created_at, reverse=True)


def every_summary(history: History) -> tuple[list[Summary], list[str]]:
    """Newest first, and what is wrong with the runs that cannot be read."""
    folders, unreadable = history.folders(), list[FreshBenchError]()

    def read(run: Path | LogReader) -> Summary | str | None:
        try:
            log = begun(run) if isinstance(run, Path) else run
            return summarise_as_opened(log) if log else None
        except FreshBenchError as error:
            return str(error)

    made = spread(lambda some: (read(folders[at]) for at in some), range(len(folders)), len(folders), _LEAST_RUNS_EACH)
    decode = json.Decoder(Summary | str | None).decode
    found = [decode(each) if isinstance(each, Raw) else each for each in made]
    found += map(read, _imported(history, unreadable))
    summaries = [each for each in found if isinstance(each, Summary)]
    problems = [*(each for each in found if isinstance(each, str)), *map(str, unreadable)]
    return sorted(summaries, key=lambda summary: summary.started_at, reverse=True), problems


def find_run(history: History, name: str) -> LogReader:
    """`name` is anything that `History.find` takes, or the path of a result file."""
    if name == "latest":
        if log := history.latest() or next(iter(every_run(history, [])), None):
            return log
    elif file := next((file for file in (Path(name), history.folder / name) if file.is_file()), None):
        folder = history.run_of(file)
        return LogReader(folder) if folder else import_result_file(file)
    elif name.endswith(".json") and not Path(name).exists():
        message = f"There is no result file {Path(name).absolute()}. `freshbench run --output FILE` writes one."
        raise FreshBenchError(message, code="run_not_found")
    return history.find(name)
