"""Makes a run of a result file, such as a checkpoint of FreshBench 0.1.0, so that it can be resumed."""

from contextlib import suppress
from pathlib import Path

from actors.store.reader import LogReader
from freshbench.base.settings import Settings
from freshbench.options.table import RunRequest
from freshbench.results.history import History
from freshbench.results.result_file import lacks_hashes
from freshbench.running.observer import RunObserver
from freshbench.running.regrade import regrade
from protocol.errors import FreshBenchError
from protocol.questions import Selection
from suites.catalogue.discovery import all_suites
from suites.catalogue.sources import read_suites
from suites.identity import fingerprints


def adopt(file: LogReader, request: RunRequest, settings: Settings, observer: RunObserver) -> LogReader:
    """The same command given again finds the run that it made, so that no answer is paid for twice."""
    history = History(settings)
    if earlier := next((log for log in history.logs() if _continues(log, file)), None):
        return earlier
    paths = list(map(Path, request.suites)) or _suites_of(file, settings.cache_folder)
    observer.preparing(f"Grading the answers in {file.plan.imported_from}")
    summary = regrade(file, paths, history, RunObserver(), request.output, request.selection)
    if summary.status in ("cancelled", "failed"):
        raise FreshBenchError(summary.message or "Cancelled.", code=summary.status)
    return history.find(summary.run_id)


def _continues(log: LogReader, file: LogReader) -> bool:
    """The id of a file of 0.1.0 is only its name, so the rest is compared too."""
    if log.plan.regraded_from != file.plan.run_id or fingerprints(log.plan.suites) != fingerprints(file.plan.suites):
        return False
    ours, theirs = ([(target.model, target.sampling) for target in each.plan.targets] for each in (log, file))
    return ours == theirs and _answers(file) <= _answers(log)


def _answers(log: LogReader) -> set[int]:
    return {hash((case.response.content, case.response.latency_ms)) for case in log.all_cases() if case.response}


def _suites_of(file: LogReader, cache: Path) -> list[Path]:
    """Those of the project's suites that the file names."""
    names = [suite.name for suite in file.plan.suites]
    # A file of 0.1.0 is read as one suite, with the names joined.
    wanted = {*names, *(names[0].split(" + ") if lacks_hashes(file) else ())}
    found = []
    for path in all_suites():
        # A broken suite that the file does not need must not stand in its way.
        with suppress(FreshBenchError):
            if any(suite.name in wanted for suite in read_suites([path], Selection(), lambda _: None, cache)):
                found.append(path)
    if not found:
        path_given = file.plan.imported_from
        message = f"{path_given} holds no questions, and benchmarks/ has no readable suite named {', '.join(names)}."
        message += f" Name its suites: `freshbench run SUITE --resume {path_given}`."
        raise FreshBenchError(message, code="resume_refused")
    return found
