"""Makes the items of a long JSON list on several cores. It is for the times when nothing else of ours is busy."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from typing import BinaryIO, NoReturn

from msgspec import Raw, json, msgpack

from actors.cores import usable_cores

_BATCH = 256
# A fork costs about as much as a few hundred items.
_LEAST_ITEMS_EACH = 1024
_MOST_PROCESSES = 8
# A fork holds a batch whole, so it leaves larger ones to be streamed.
_LARGEST_BATCH_BYTES = 8 << 20

Make = Callable[[list[int]], Iterable[object]]


def spread(make: Make, numbers: Iterable[int], count: int, least_each: int = _LEAST_ITEMS_EACH) -> Iterator[object]:
    """What `make` gives for about `count` numbers, in order, and in part as JSON already. It must change nothing.

    Forks take batches in rotation. Whatever one does not deliver is made here, where an error can be raised.
    """
    rest = iter(numbers)
    batches = iter(lambda: list(islice(rest, _BATCH)), [])
    # Another thread may hold a lock, and elsewhere than on Linux system libraries do not survive a fork.
    may_fork = count >= 2 * least_each and sys.platform == "linux" and threading.active_count() == 1
    processes = min(usable_cores(), count // least_each, _MOST_PROCESSES) if may_fork else 1
    with ExitStack() as forks:
        pipes: list[BinaryIO | None] = [None] * processes
        with suppress(OSError):
            for place in range(1, processes):
                pipes[place] = _fork(make, islice(batches, place, None, processes), forks)
        for batch, pipe in zip(batches, cycle(pipes)):
            made = _receive(pipe) if pipe else None
            yield from make(batch) if made is None else map(Raw, made)


def _fork(make: Make, batches: Iterable[list[int]], forks: ExitStack) -> BinaryIO:
    read, write = os.pipe()
    pipe = forks.enter_context(os.fdopen(read, "rb"))
    with os.fdopen(write, "wb") as stream:
        if not (pid := os.fork()):
            _deliver(make, batches, pipe, stream)
    forks.callback(_end, pid)
    return pipe


def _deliver(make: Make, batches: Iterable[list[int]], far_end: BinaryIO, stream: BinaryIO) -> NoReturn:
    """Should the parent die, the next write fails."""
    try:
        far_end.close()
        for batch in batches:
            items, room = [], _LARGEST_BATCH_BYTES
            for item in map(json.encode, make(batch)):
                items.append(item)
                if (room := room - len(item)) < 0:
                    os._exit(0)
            frame = msgpack.encode(items)
            stream.writelines((len(frame).to_bytes(4), frame))
            stream.flush()
    finally:
        os._exit(0)


def _receive(pipe: BinaryIO) -> list[bytes] | None:
    size = int.from_bytes(pipe.read(4))
    return msgpack.decode(frame, type=list[bytes]) if size and len(frame := pipe.read(size)) == size else None


def _end(pid: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
