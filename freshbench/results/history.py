"""The results folder and the runs stored in it. Nothing here writes to a run, so viewers may use it."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from actors.store.layout import DATA_FILE
from actors.store.lock import ADDRESS_FILE, already_running, is_live, read_address
from actors.store.reader import LogReader
from freshbench.base.files import write_private
from freshbench.base.settings import Settings
from freshbench.results.result_file import give_up_claims, owner_of
from protocol.errors import FreshBenchError
from protocol.plan import Plan

_RUN_ID = re.compile("[a-f][0-9a-f]{7}")


def begun(folder: Path) -> LogReader | None:
    """None for a run that has not stored its plan: it may be about to, or have been killed first."""
    try:
        return LogReader(folder)
    except FreshBenchError as error:
        if error.code != "not_begun":
            raise
        return None


def grew_from(plan: Plan, source: LogReader) -> bool:
    """Whether the run is a larger one like `source`, and reuses it."""
    from freshbench.targets.identity import identity_of

    def but_for_size(one: Plan) -> object:
        selection = structs.replace(one.selection, limit=None)
        return selection, one.order_seed, one.margin, one.shard, [identity_of(target) for target in one.targets]

    if plan.regraded_from or plan.merged or plan.reused_from[:1] != (str(source.folder.absolute()),):
        return False
    if plan.question_count < source.plan.question_count or plan.repetitions < source.plan.repetitions:
        return False
    names, before = ({suite.name for suite in one.suites} for one in (plan, source.plan))
    return names == before and but_for_size(plan) == but_for_size(source.plan)


class History:
    def __init__(self, settings: Settings) -> None:
        self.folder = Path(settings["FRESHBENCH_RESULTS"]).expanduser().absolute()
        self._runs = self.folder / "runs"

    def prepare(self) -> None:
        """Runs hold questions, so the folder is private and ignores itself in Git."""
        fresh = not self.folder.exists() or self.folder.name == "results"
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self._runs.mkdir(0o700, exist_ok=True)
        # A folder that the user already had under another name, such as their project's root, is left as it is.
        private = self.folder if fresh else self._runs
        if private.stat().st_uid == os.getuid():
            private.chmod(0o700)
        if not (ignore := private / ".gitignore").exists():
            write_private(ignore, [b"*\n"])

    def new_run(self) -> Path:
        self.prepare()
        for path in list(self._runs.glob(f"*/{ADDRESS_FILE}")):
            with suppress(OSError):
                self._clear_after_kill(path.parent)
        # The first character is a letter, so that no spreadsheet or YAML file takes an id for a number.
        folder = self._runs / (secrets.choice("abcdef") + secrets.token_hex(4)[1:])
        folder.mkdir(0o700)
        return folder

    def _clear_after_kill(self, folder: Path) -> None:
        """A run that was killed before it began, or after it was done, gets no `resume` that would tidy up."""
        address = read_address(folder)
        if not address or address.host != os.uname().nodename or is_live(folder):
            return
        address.remove_sockets()
        with suppress(FreshBenchError):
            if not begun(folder):
                give_up_claims(self.folder, folder.name)
                shutil.rmtree(folder)

    def holds(self, log: LogReader) -> bool:
        return log.folder.resolve().parent == self._runs.resolve()

    def chose_targets_of(self, log: LogReader) -> bool:
        """Whether the run's addresses may be sent the user's keys, and its commands be run, on its word alone."""
        return self.holds(log) and not log.plan.foreign_targets

    def folders(self) -> list[Path]:
        return [path.parent for path in self._runs.glob(f"*/{DATA_FILE}")]

    def logs(self, unreadable: list[FreshBenchError] | None = None) -> Iterator[LogReader]:
        """Newest first."""
        logs = []
        for folder in self.folders():
            try:
                logs.append(LogReader(folder))
            except FreshBenchError as error:
                if unreadable is not None and error.code != "not_begun":
                    unreadable.append(error)
        return iter(sorted(logs, key=lambda log: log.plan.created_at, reverse=True))

    def latest(self) -> LogReader | None:
        """Raises where a run that cannot be read may be the latest, so that an older one is not taken for it."""
        logs = list(self.logs())
        log = logs[0] if logs else None
        for folder in set(self.folders()) - {readable.folder for readable in logs}:
            with suppress(FileNotFoundError):
                if not log or (folder / DATA_FILE).stat().st_mtime > log.plan.created_at:
                    begun(folder)
        return log

    def loose_files(self) -> list[Path]:
        """The result files whose runs are not here."""
        folders = self.folders()
        here = {*(folder.name for folder in folders), *self._renamed(folders).values()}
        return [path for path in self.folder.glob("*.json") if path.is_file() and owner_of(path) not in here]

    def newest_unfinished(self) -> LogReader:
        """One that a larger run took over from is left alone, since its open questions are asked there."""
        unreadable: list[FreshBenchError] = []
        live: list[LogReader] = []
        reusing: list[Plan] = []
        for log in self.logs(unreadable):
            head = log.totals().head
            # No `resume` can fill the gaps in answers that were made elsewhere.
            ends = ("completed", "partial") if log.plan.outside_answers else ("completed",)
            finished = head.saved and head.finished and head.finished.outcome in ends
            if not finished and is_live(log.folder):
                live.append(log)
            elif not (finished or log.plan.synthetic or log.plan.merged or any(grew_from(one, log) for one in reusing)):
                return log
            if log.plan.reused_from:
                reusing.append(log.plan)
        if live:
            raise already_running(live[0].plan.run_id)
        if unreadable:
            raise unreadable[0]
        raise FreshBenchError(f"There is no unfinished run in {self.folder} to resume.", code="run_not_found")

    def _named_folder(self, result_file: Path) -> Path | None:
        owner = owner_of(result_file)
        folders = (runs / owner for runs in (self._runs, result_file.absolute().parent / "runs") if owner)
        return next((folder for folder in folders if (folder / DATA_FILE).is_file()), None)

    def run_of(self, result_file: Path) -> Path | None:
        owner = owner_of(result_file)
        return self._named_folder(result_file) or next(
            (at for at, run in self._renamed(self.folders()).items() if run == owner), None
        )

    def _renamed(self, folders: list[Path]) -> dict[Path, str]:
        """The ids of the runs whose folders have been given names of the user's own."""
        found = {}
        for folder in folders:
            if not _RUN_ID.fullmatch(folder.name):
                with suppress(FreshBenchError):
                    found[folder] = LogReader(folder).plan.run_id
        return found

    def find(self, name: str) -> LogReader:
        """`name` is an id or a folder's name, a unique prefix of one, `latest`, or the path of a run's folder."""
        if name == "latest":
            if log := self.latest():
                return log
        elif (Path(name) / DATA_FILE).is_file():
            return LogReader(Path(name).absolute())
        elif _RUN_ID.fullmatch(name) and (self._runs / name / DATA_FILE).is_file():
            return LogReader(self._runs / name)
        else:
            matches = [folder for folder in self.folders() if name and folder.name.startswith(name)]
            matches = (
                [folder for folder in matches if folder.name == name]
                or matches
                or [log.folder for log in self.logs() if name and log.plan.run_id.startswith(name)]
            )
            if len(matches) == 1:
                return LogReader(matches[0])
            if matches:
                ids = ", ".join(sorted(folder.name for folder in matches)[:8])
                raise FreshBenchError(
                    f"Several run ids begin with '{name}' ({ids}). Give more of the id.", code="usage"
                )
        message = f"There is no run '{name}' in {self.folder}. `freshbench runs` lists the stored runs."
        raise FreshBenchError(message, code="run_not_found")
