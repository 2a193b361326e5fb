"""Keeps a published run's folder up to date from its working copy, and does nothing for any other run.

A snapshot is LMDB's own consistent copy, synced and then renamed into place. Of two live copies the later one
publishes, and the earlier one stops when it notices. Even if they race, the folder holds one whole snapshot.
"""

import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from actors.replacing import replacing
from actors.store import images, scratch
from actors.store.environment import check_pages
from actors.store.layout import DATA_FILE, LOCK_FILE
from actors.store.lock import is_live
from actors.store.reader import LogReader
from actors.store.renames import FollowedFolder
from protocol.errors import FreshBenchError

_FIRST_PERIOD_S, _PERIOD_S = 1.0, 30.0
# A large run spends at most a tenth of its time being copied.
_REST_PER_COPY = 10
# Longer than a reader's batch.
_LINGER_S = 0.5
_TEMPORARY = ".publishing-"
_replacing = partial(replacing, prefix=_TEMPORARY, synced=True)


def _copy(path: Path, folder: Path) -> None:
    with path.open("rb") as source, _replacing(folder / path.name) as stream:
        shutil.copyfileobj(source, stream)


@contextmanager
def _lingering(path: Path) -> Iterator[None]:
    """NFS frees a replaced file at once, which would crash a reader on another node that has it mapped."""
    link = path.with_name(_TEMPORARY + secrets.token_hex(8))
    with suppress(OSError):
        link.hardlink_to(path)
    try:
        yield
    finally:
        if link.exists():
            time.sleep(_LINGER_S)
            link.unlink(missing_ok=True)


class Publisher:
    """`live` is the folder to lock and to write. Call the methods only while holding that lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = FollowedFolder(folder)
        forced = bool(os.environ.get(scratch.VARIABLE)) and not is_live(folder)
        self._apart = forced or scratch.is_published(folder)
        self._copy = scratch.make_working_copy(folder) if self._apart else None
        self._published: int | None = None

    @property
    def folder(self) -> Path:
        return self._folder.path

    @property
    def live(self) -> Path:
        return self._copy or self.folder

    def take_up(self) -> None:
        """Makes `live` ready to be written."""
        if self._apart:
            self._fetch()
        check_pages(self.folder, self.live)

    def _fetch(self) -> None:
        """Starts from the snapshot, unless this node still has the copy that it was taken from."""
        if not (scratch.is_current(self.folder, self.live) and (self.live / DATA_FILE).exists()):
            self._drop_store()
            if (self.folder / DATA_FILE).exists():
                _copy(self.folder / DATA_FILE, self.live)
            token = secrets.token_hex(16).encode()
            for path in (self.live / scratch.TOKEN_FILE, self.folder / scratch.PUBLISHER_FILE):
                with _replacing(path) as stream:
                    stream.write(token)
        for leftover in self.folder.glob(f"{_TEMPORARY}*"):
            leftover.unlink(missing_ok=True)
        # Images never change, so they need no working copy.
        (link := self.live / images.FOLDER).unlink(missing_ok=True)
        link.symlink_to(self.folder.absolute() / images.FOLDER)

    def check(self) -> None:
        if self._apart and not scratch.is_current(self.folder, self.live):
            message = f"Run {self.folder.name} was taken up by another process, which carries it on. This copy stops."
            raise FreshBenchError(message, code="superseded")

    def _publish(self) -> bool:
        """Returns whether there was news."""
        self.check()
        log = LogReader(self.live)
        if (sequence := log.totals().head.sequence) == self._published:
            return False
        with _lingering(self.folder / DATA_FILE), _replacing(self.folder / DATA_FILE) as stream:
            log.copy_to(stream.fileno())
            self.check()
        self._published = sequence
        return True

    @contextmanager
    def publishing(self, superseded: Callable[[], None]) -> Iterator[None]:
        """Meanwhile this process may read the run, but not write it."""
        if not self._apart:
            yield
            return
        done = threading.Event()

        def repeat() -> None:
            period_s, took_s = _FIRST_PERIOD_S, 0.0
            while not done.wait(max(period_s, took_s * _REST_PER_COPY)):
                began = time.monotonic()
                try:
                    period_s = min(period_s * 2, _PERIOD_S) if self._publish() else period_s
                except (OSError, FreshBenchError) as error:
                    # An outage of the shared folder only makes the next snapshot later.
                    if isinstance(error, FreshBenchError) and error.code == "superseded":
                        superseded()
                        return
                took_s = time.monotonic() - began - _LINGER_S

        self._publish()
        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def finish(self, *, keep_logs: bool) -> None:
        """The last snapshot. The working copy is given up only once that is in place."""
        if not self._apart:
            return
        try:
            self._publish()
            for path in self.live.glob("*.log"):
                _copy(path, self.folder)
        except (OSError, FreshBenchError) as error:
            if isinstance(error, FreshBenchError) and error.code == "superseded":
                self.discard()
                raise
            message = f"The run could not be copied to {self.folder} ({error}). It is whole in {self.live}:"
            advice = f"fix that, then use `freshbench resume {self.folder.name}` on this machine."
            raise FreshBenchError(f"{message} {advice}", code="store") from error
        if keep_logs:
            self._drop_store()
        else:
            self.discard()

    def discard(self) -> None:
        if self._apart:
            shutil.rmtree(self.live.parent, ignore_errors=True)

    def _drop_store(self) -> None:
        for name in (scratch.TOKEN_FILE, DATA_FILE, LOCK_FILE):
            (self.live / name).unlink(missing_ok=True)
