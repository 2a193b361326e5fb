"""A process that imports the actors once, while the command line does its own imports, and then forks each of them.

Imports are most of what starting an actor costs. The nursery begins before anyone knows which variables hold keys, so
it gets only those that are read as Python starts, and each fork gets its whole environment later. When the nursery
ends, the supervisor inherits the forks as children of its own, which only Linux allows.

It is only a head start. Where there is none, or it fails, and after any death, an actor is a new interpreter.
"""

import atexit
import gc
import marshal
import os
import re
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

_READ_EARLY = re.compile(
    r"PYTHON[A-Z0-9]+|PATH|HOME|TZ|LANG|LC_[A-Z]+|LOCPATH|LD_LIBRARY_PATH|GLIBC_TUNABLES|MALLOC_ARENA_MAX"
    r"|SSL_CERT_(FILE|DIR)|SSLKEYLOGFILE|OPENSSL_(CONF|MODULES|FIPS|FORCE_FIPS_MODE)"
)
# These bring in code that may read any variable as Python starts.
_FOREIGN_CODE = ("PYTHONPATH", "LD_PRELOAD")
_ACTORS = ("actors.child", "actors.scheduler.main", "actors.store.main", "actors.grader", "actors.worker.main")
# A worker would import this only with its first request in hand.
_LIKELY = "actors.worker.http.client"
_LONGEST_REQUEST = 1 << 17
_PATIENCE_S = 30
_PR_SET_CHILD_SUBREAPER = 36
# The display shares the terminal's signals, and must sit them out from its first instruction.
DISPLAY_BLOCKS = {signal.SIGINT, signal.SIGHUP}


class Fork:
    """As much of `subprocess.Popen` as the supervisor uses."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.returncode: int | None = None

    def send_signal(self, number: int) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def wait(self) -> None:
        if self.returncode is None:
            try:
                self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            except ChildProcessError:
                # Whoever started us ignores SIGCHLD, so no status is kept. `subprocess` says the same.
                self.returncode = 0


class Nursery:
    _waiting: "Nursery | None" = None

    def __init__(self, modules: Sequence[str]) -> None:
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._requests.settimeout(_PATIENCE_S)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *modules],
                stdin=theirs.fileno(),
                env={name: value for name, value in os.environ.items() if _READ_EARLY.fullmatch(name)},
                process_group=0,
            )

    @classmethod
    def open(cls, *displays: str) -> None:
        """For the next run of this process, if it comes to one."""
        if sys.platform == "linux" and not any(map(os.environ.get, _FOREIGN_CODE)):
            with suppress(OSError):
                cls._waiting = cls([*_ACTORS, _LIKELY, *displays])
                atexit.register(cls._waiting.close)

    @classmethod
    def take(cls) -> "Nursery | None":
        taken, cls._waiting = cls._waiting, None
        return taken

    def close(self) -> None:
        self._requests.close()
        self._process.kill()
        self._process.wait()

    @contextmanager
    def forking(self) -> Iterator[None]:
        """After this the nursery is gone, and its forks are our children."""
        try:
            if not _inherit_orphans(True):
                self.close()
            yield
        finally:
            self.close()
            _inherit_orphans(False)

    def fork(self, module: str, environment: Mapping[str, str], descriptors: Sequence[int]) -> Fork | None:
        """`descriptors` are the lifeline and, for all but the display, the log and the lock."""
        request = marshal.dumps((module, dict(environment), os.getpgrp()))
        with suppress(OSError):
            if len(request) <= _LONGEST_REQUEST:
                socket.send_fds(self._requests, [request], descriptors)
                if pid := self._requests.recv(32):
                    return Fork(int(pid))
        self.close()
        return None


def _inherit_orphans(wanted: bool) -> bool:
    try:
        from ctypes import CDLL, c_ulong

        return not CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(c_ulong, (wanted, 0, 0, 0)))
    except (ImportError, OSError, AttributeError):
        return False


def _become(request: bytes, descriptors: Sequence[int]) -> None:
    module, environment, terminal_group = marshal.loads(request)
    os.dup2(descriptors[0], 0)
    os.close(descriptors[0])
    if is_display := len(descriptors) == 1:
        signal.pthread_sigmask(signal.SIG_BLOCK, DISPLAY_BLOCKS)
    else:
        os.dup2(descriptors[1], 1)
        os.dup2(descriptors[1], 2)
        os.close(descriptors[1])
    os.setpgid(0, terminal_group if is_display else 0)
    os.environ.clear()
    os.environ.update(environment)
    gc.enable()
    import_module("actors.child").live(import_module(module).main)


def _serve(modules: Sequence[str]) -> tuple[bytes, list[int]]:
    """Returns only in a fork."""
    gc.disable()
    # A fork meets the same fault again, and has a log to tell it to.
    with suppress(Exception):
        for module in modules:
            import_module(module)
        # It finds the room for a title by way of the environment, which a fork replaces.
        import_module("setproctitle").getproctitle()
    gc.freeze()
    requests = socket.socket(fileno=0)
    with suppress(OSError):
        while (received := socket.recv_fds(requests, _LONGEST_REQUEST, 3))[0]:
            request, descriptors, *_ = received
            if not (pid := os.fork()):
                requests.detach()
                return request, descriptors
            for descriptor in descriptors:
                os.close(descriptor)
            requests.send(b"%d" % pid)
    os._exit(0)


if __name__ == "__main__":
    _become(*_serve(sys.argv[1:]))
