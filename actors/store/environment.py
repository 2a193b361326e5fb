"""Opens a run's LMDB environment, which a process may have open only once at a time."""

import errno
import mmap
import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import lmdb
from msgspec import DecodeError

from actors.store import scratch
from actors.store.layout import DATA_FILE, LOCK_FILE, TABLES, Snapshot, damaged, not_begun, store_error
from actors.store.lock import is_live, is_written_in_place
from actors.store.pages import DamageError, Tree, last_commits, read_tables
from protocol.errors import FreshBenchError

# The map counts against `ulimit -v`, so it is only this much larger than the file.
MAP_ROOM = 64 << 20
_LOCK_BYTES = 8192
_MOST_OPENS, _LONGEST_PAUSE_S = 200, 0.01
_DAMAGE = (
    DamageError,
    lmdb.InvalidError,
    lmdb.CorruptedError,
    lmdb.PageNotFoundError,
    DecodeError,
    UnicodeDecodeError,
)


@contextmanager
def naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise damaged(folder, error) from error


def _may_lock(folder: Path) -> bool:
    return os.access(lock if (lock := folder / LOCK_FILE).exists() else folder, os.W_OK)


def _reserve(lock: Path) -> None:
    """LMDB would map a sparse lock file, and the first write to that on a full disk is a SIGBUS."""
    if sys.platform == "linux" and not (lock.exists() and lock.stat().st_size):
        with os.fdopen(os.open(lock, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as stream:
            os.posix_fallocate(stream.fileno(), 0, _LOCK_BYTES)


def _located(folder: Path, write: bool) -> tuple[Path, bool]:
    """Where the newest state that this machine can see is, and whether LMDB's lock file guards it."""
    if not scratch.is_published(folder):
        # A run that nobody is writing can be read without the lock, as it must be in a read-only folder.
        return folder, write or _may_lock(folder) or is_live(folder)
    if write and (folder / scratch.PUBLISHER_FILE).exists():
        raise store_error(folder, "is a snapshot, which is never written in place", "Use `freshbench resume`.")
    if is_written_in_place(folder):
        problem = "is open on the machine that holds its disk, and cannot be read safely over the network"
        raise store_error(folder, problem, "Use it there or, if it has died, remove its live.json.")
    copy = scratch.working_copy(folder)
    if copy and (copy / DATA_FILE).exists() and (is_live(copy) or scratch.is_current(folder, copy)):
        return copy, True
    return folder, False


def _size(place: Path) -> int:
    return data.stat().st_size if (data := place / DATA_FILE).is_file() else 0


def _open(place: Path, *, write: bool, locked: bool) -> tuple[lmdb.Environment, "lmdb.Transaction[bytes]"]:
    """Returns a reading transaction too, since the file may outgrow the map before the first one begins."""
    if _size(place):
        with (place / DATA_FILE).open("rb", buffering=0) as file:
            last_commits(file)
    if locked:
        _reserve(place / LOCK_FILE)
    opens = 0
    while True:
        try:
            with ExitStack() as undo:
                environment = lmdb.open(
                    str(place),
                    lock=locked,
                    map_size=(_size(place) >> 20 << 20) + MAP_ROOM,
                    max_dbs=len(TABLES) + 1,
                    readonly=not write,
                    create=False,
                    mode=0o600,
                    readahead=False,
                    lib_version=0,
                )
                transaction = undo.enter_context(environment).begin()
                undo.pop_all()
                return environment, transaction
        except lmdb.Error as error:
            # On macOS the locks are named semaphores, which the last process to close removes while another is
            # already opening. The next to open alone makes them anew, so those who failed must not return in step.
            lost_locks = os.strerror(errno.ENOENT) in str(error) and place.is_dir()
            if not (lost_locks or isinstance(error, lmdb.MapResizedError)) or (opens := opens + 1) == _MOST_OPENS:
                raise
            time.sleep(random.uniform(0, _LONGEST_PAUSE_S))


def open_whole(folder: Path, *, write: bool) -> lmdb.Environment:
    place, locked = _located(folder, write)
    with naming_damage(folder):
        environment, transaction = _open(place, write=write, locked=locked)
    transaction.abort()
    return environment


@contextmanager
def _tables(folder: Path, place: Path, locked: bool) -> Iterator[dict[str, Tree]]:
    with naming_damage(folder), ExitStack() as stack:
        pinned = None
        if locked:
            try:
                environment, transaction = _open(place, write=False, locked=True)
            except lmdb.MemoryError:
                # Only a writer makes the transaction necessary, and nothing else needs the map.
                if is_live(folder):
                    raise
            else:
                stack.enter_context(environment)
                pinned = stack.enter_context(transaction).id()
        commit, tables = read_tables(stack.enter_context((place / DATA_FILE).open("rb", buffering=0)), pinned)
        if not tables.keys() >= set(TABLES):
            # The first commits make a table each.
            raise not_begun(folder) if commit < len(TABLES) else damaged(folder, "a table is missing")
        yield tables


@contextmanager
def reading(folder: Path) -> Iterator[Snapshot]:
    place, locked = _located(folder, write=False)
    size = _size(place)
    # A new file is seen to grow by its first two pages.
    if size < 2 * mmap.PAGESIZE and (is_live(folder) or is_written_in_place(folder)):
        raise not_begun(folder)
    if not size:
        raise damaged(folder, "its data.mdb is empty or missing")
    with _tables(folder, place, locked) as tables:
        yield Snapshot(folder, tables)


def check_pages(folder: Path, place: Path) -> None:
    """LMDB itself may touch any page when it writes, so a stored run is checked whole first. Hold its lock."""
    if _size(place):
        with _tables(folder, place, locked=False) as tables:
            for table in tables.values():
                table.check()


def too_large(folder: Path) -> FreshBenchError:
    problem = "needs more address space than this process may have"
    advice = "Everything stored is safe. Raise `ulimit -v` to 1 GB above the size of its data.mdb, and try again."
    return store_error(folder, problem, advice)
