"""Starts a run's processes, replaces each one that dies or freezes, and leaves none behind.

It keeps no state of the run: whatever is started in a dead child's place finds its place in the log.
"""

import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from msgspec import json

from actors.child import LAST_WORD, STOP
from actors.cores import usable_cores
from actors.keeper import log_of
from actors.nursery import DISPLAY_BLOCKS, Fork, Nursery
from actors.store.lock import SOCKET_PREFIX, Address, publish_address, read_address, take_lock
from actors.store.reader import LogReader
from actors.store.renames import FollowedFolder
from protocol.children.process_tree import FUNCTIONS_LOCK, await_end
from protocol.environment import SERVER_TOKENS, child_environment
from protocol.errors import FreshBenchError
from protocol.messages import Briefing
from protocol.plan import Credentials, Sandbox, Target

ACTOR_LOG = "actors.log"
_MOST_RESTARTS_WITHOUT_PROGRESS = 5
# Counted in the supervisor's own waking seconds, so that a suspended laptop or a Ctrl-Z condemns nobody.
_FROZEN_AFTER_S = 10
# A child sends no pulse while it is still importing, which can be slow on a cold or crowded machine.
_STARTING_GRACE_S = 20
_STREAMS_PER_WORKER = 64
# A socket's path may have about 100 bytes.
_LONGEST_TEMPORARY_PATH = 64


@dataclass
class _Child:
    name: str
    generation: int
    process: subprocess.Popen[bytes] | Fork
    lifeline: socket.socket
    silent_s: int = -_STARTING_GRACE_S
    heard: bytes = b""
    briefed: bool = False


def _roster(asked: Sequence[Target]) -> dict[str, str]:
    """The name and module of each actor: as many workers and graders as the cores and the load can use."""
    cores = usable_cores()
    streams = sum(target.pace.concurrency * len(target.urls) for target in asked)
    workers = min(cores, -(-streams // _STREAMS_PER_WORKER))
    graders = max(1, min(cores // 4, workers))
    return {
        **{f"worker-{number + 1}": "actors.worker.main" for number in range(workers)},
        "scheduler": "actors.scheduler.main",
        "store": "actors.store.main",
        **{f"grader-{number + 1}": "actors.grader" for number in range(graders)},
        **({"keeper": "actors.keeper.main"} if any(target.server for target in asked) else {}),
    }


def _environment_of(name: str) -> dict[str, str]:
    return child_environment(ours=True, needs=SERVER_TOKENS if name == "keeper" else ())


class Supervisor:
    """Holds the run's lock from entry to exit. Call `start` early, so that the children load while suites do."""

    def __init__(self, folder: Path, display: str | None = None) -> None:
        """`display` is the module of a subscriber that shares our terminal. The run does not depend on it."""
        self._followed, self._display = FollowedFolder(folder.resolve()), display
        self._children: dict[str, _Child] = {}
        self._selector = selectors.DefaultSelector()
        self._roster: dict[str, str] = {}
        self._targets: tuple[Target, ...] = ()
        self._credentials: tuple[Credentials, ...] = ()
        self._sandbox: Sandbox | None = None
        self._nursery = Nursery.take()
        self._cancels = 0
        self._progress, self._vain_restarts = -1, 0

    @property
    def _folder(self) -> Path:
        return self._followed.path

    def __enter__(self) -> Self:
        self._lock = take_lock(self._folder)
        try:
            if stale := read_address(self._folder):
                stale.remove_sockets()
            short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_PATH
            sockets = Path(tempfile.gettempdir() if short else "/tmp", SOCKET_PREFIX + os.urandom(5).hex())
            self.socket_folder = str(sockets)
            # The address comes first, so that no kill leaves a folder that nothing leads to.
            publish_address(self._folder, Address(os.getpid(), self.socket_folder))
            sockets.mkdir(0o700)
            self._stderr = os.open(self._folder / ACTOR_LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        except BaseException:
            os.close(self._lock)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._nursery:
            self._nursery.close()
        self._reap(list(self._children))
        shutil.rmtree(self.socket_folder, ignore_errors=True)
        publish_address(self._folder, None)
        self._selector.close()
        os.close(self._stderr)
        os.close(self._lock)

    def start(self, asked: Sequence[Target]) -> None:
        self._roster = _roster(asked)
        self._spawn_missing()

    def use_sandbox(self, sandbox: Sandbox) -> None:
        """Call between `start` and `run`. Running code is work for every core."""
        self._sandbox = sandbox
        self._roster |= {f"grader-{number + 1}": "actors.grader" for number in range(usable_cores())}
        self._spawn_missing()

    def cancel(self) -> None:
        """Safe in a signal handler. The first call stops the run cleanly, the second at once."""
        self._cancels += 1
        if scheduler := self._children.get("scheduler"):
            with suppress(OSError):
                scheduler.lifeline.send(STOP)
            if self.abandoned:
                scheduler.process.kill()

    def suspend(self) -> None:
        """Ctrl-Z. Requests in flight are finished and timed, and no more are made until we are continued."""
        scheduler = self._children.get("scheduler")
        if scheduler:
            scheduler.process.send_signal(signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        if scheduler:
            scheduler.process.send_signal(signal.SIGCONT)

    @property
    def abandoned(self) -> bool:
        """The user wants out at once."""
        return self._cancels > 1

    def run(self, targets: Sequence[Target], credentials: Sequence[Credentials], begun: Callable[[], None]) -> None:
        """Returns or raises with every actor gone. The log has its end unless this raises or was cancelled twice.

        `begun` is called once the actors are at work, and must be quick.
        """
        self._targets, self._credentials = tuple(targets), tuple(credentials)
        try:
            if self._nursery:
                with self._nursery.forking():
                    for name in self._missing():
                        self._fork(self._nursery, name)
                self._nursery = None
                self._spawn_missing()
            for child in self._children.values():
                self._brief(child)
            begun()
            next_roll_call = time.monotonic() + 1
            while True:
                for child in self._listen(1.0):
                    if self._children.get(child.name) is child and not self._replace(child):
                        return
                if time.monotonic() >= next_roll_call:
                    next_roll_call = time.monotonic() + 1
                    self._roll_call()
        finally:
            self._reap([name for name in self._children if name != "display"])
            # Servers end by themselves once the keeper is gone. Whatever the user starts next needs their memory.
            for number, target in enumerate(targets):
                if target.server and not self.abandoned:
                    await_end(log_of(self._folder, number))
            if not self.abandoned:
                await_end(Path(self.socket_folder, FUNCTIONS_LOCK))

    def dismiss_display(self) -> None:
        """Lets the display show the rest of the log, for as long as it lives and the user does not cancel again."""
        if display := self._children.get("display"):
            with suppress(OSError):
                display.lifeline.send(STOP)
            while display.briefed and not self.abandoned and not self._listen(1.0):
                self._roll_call()
            self._reap(["display"])

    def _missing(self) -> list[str]:
        return [name for name in [*self._roster, *(["display"] if self._display else [])] if name not in self._children]

    def _spawn_missing(self) -> None:
        """A nursery is doing their imports, and is left to that until the run begins."""
        for name in () if self._nursery else self._missing():
            self._spawn(name, 0)

    def _fork(self, nursery: Nursery, name: str) -> None:
        display = self._display if name == "display" else None
        ours, theirs = socket.socketpair()
        with theirs:
            descriptors = [theirs.fileno(), *(() if display else (self._stderr, self._lock))]
            process = nursery.fork(display or self._roster[name], _environment_of(name), descriptors)
        if process:
            self._enrol(_Child(name, 0, process, ours))
        else:
            ours.close()

    def _enrol(self, child: _Child) -> _Child:
        self._children[child.name] = child
        self._selector.register(child.lifeline, selectors.EVENT_READ, child)
        return child

    def _spawn(self, name: str, generation: int) -> _Child:
        display = self._display if name == "display" else None
        ours, theirs = socket.socketpair()
        with theirs, _blocked(DISPLAY_BLOCKS if display else set()):
            process = subprocess.Popen(
                # -P keeps a `suites/` or `protocol.py` in the user's folder from shadowing our packages.
                [sys.executable, "-P", "-m", "actors", display or self._roster[name]],
                stdin=theirs.fileno(),
                stdout=None if display else self._stderr,
                stderr=None if display else self._stderr,
                env=_environment_of(name),
                pass_fds=() if display else (self._lock,),
                # Out of the terminal's group, actors hear of a Ctrl-C from us alone. And should we die, the kernel
                # hangs up on one that is stopped and so cannot see its lifeline close.
                process_group=None if display else 0,
            )
        return self._enrol(_Child(name, generation, process, ours))

    def _brief(self, child: _Child) -> None:
        asks = child.name.startswith("worker")
        targets = self._targets if asks or child.name == "keeper" else ()
        credentials = self._credentials if asks else ()
        briefing = Briefing(
            child.name,
            str(self._folder),
            self.socket_folder,
            child.generation,
            targets,
            credentials,
            sandbox=self._sandbox,
        )
        stop = STOP if self._cancels and child.name == "scheduler" else b""
        child.briefed = True
        # A child that is already dead is noticed by `_listen`.
        with suppress(ConnectionError):
            child.lifeline.sendall(json.encode(briefing) + b"\n" + stop)

    def _listen(self, timeout_s: float) -> list[_Child]:
        """Returns the children whose lifelines have closed."""
        dead = []
        for key, _ in self._selector.select(timeout_s):
            child: _Child = key.data
            try:
                heard = child.lifeline.recv(1 << 16)
            except ConnectionError:
                heard = b""
            child.silent_s = 0
            if child.heard or LAST_WORD in heard:
                child.heard += heard
            if not heard:
                dead.append(child)
        return dead

    def _roll_call(self) -> None:
        for child in self._children.values():
            child.silent_s += 1
            if child.silent_s > _FROZEN_AFTER_S:
                child.process.kill()

    def _replace(self, child: _Child) -> bool:
        """Returns whether the run goes on."""
        self._reap([child.name])
        if child.name == "display":
            # One that ended by itself, say because its output was closed, would only do so again.
            if child.process.returncode in (-signal.SIGKILL, -signal.SIGTERM):
                self._brief(self._spawn(child.name, child.generation + 1))
            return True
        if self.abandoned or (child.name == "scheduler" and child.process.returncode == 0):
            return False
        if child.heard:
            last_word = child.heard.partition(LAST_WORD)[2].decode(errors="replace").replace("\0", "")
            code, _, message = last_word.partition(" ")
            raise FreshBenchError(message, code=code, retryable=True)
        self._count_restart(child)
        others = [name for name in self._roster if name != child.name] if child.name == "scheduler" else []
        self._reap(others)
        for name in others:
            self._brief(self._spawn(name, 0))
        self._brief(self._spawn(child.name, child.generation + 1))
        return True

    def _count_restart(self, child: _Child) -> None:
        progress = LogReader(self._folder).totals().head.progress
        self._vain_restarts = self._vain_restarts + 1 if progress == self._progress else 1
        self._progress = progress
        if self._vain_restarts > _MOST_RESTARTS_WITHOUT_PROGRESS:
            raise FreshBenchError(
                f"The {child.name} process died again after {_MOST_RESTARTS_WITHOUT_PROGRESS} restarts that brought no "
                f"progress (exit status {child.process.returncode}). Everything stored is safe. Look in "
                f"{self._folder / ACTOR_LOG} for the cause, then use `freshbench resume {self._folder.name}`.",
                code="crash_loop",
                retryable=True,
            )

    def _reap(self, names: list[str]) -> None:
        """No actor needs a graceful end: what matters is committed, and the rest is asked again."""
        children = [self._children.pop(name) for name in names]
        for child in children:
            child.process.kill()
        for child in children:
            child.process.wait()
            self._selector.unregister(child.lifeline)
            child.lifeline.close()


@contextmanager
def _blocked(signals: set[signal.Signals]) -> Iterator[None]:
    """A child that is started meanwhile inherits the block."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
