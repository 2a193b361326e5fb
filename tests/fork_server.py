"""Starts FreshBench's processes as forks of an interpreter that has already imported it.

Imports are most of what a short command costs. A fork is still a process of its own, with the arguments, folder,
environment and streams that it was asked to have, and it starts its actors the same way. Whatever a fork cannot give,
such as a resource limit or another locale, is started by `subprocess` as usual.

A fork's parent is the server, and it shares the server's hash seed and imports. So tests of the process tree, of
signals and of what gets imported start a new interpreter: see `Project.start`.
"""

import atexit
import fcntl
import gc
import json
import os
import pkgutil
import re
import runpy
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
from contextlib import ExitStack, suppress
from importlib import import_module

PACKAGES = ["freshbench", "actors", "suites", "protocol"]
# Programs, and what is heavy and seldom needed: a larger server is slower to fork.
NOT_PRELOADED = re.compile(r"__main__|\.tui|\.harbor\.driver|\.first_process")
LIBRARIES = ["aiohttp", "httpx", "jinja2.sandbox", "jsonschema", "rich.console", "rich.table", "yaml"]
FORKED_MODULES = re.compile(r"freshbench(\..*)?|actors")
FORKED_OPTIONS = {"stdin", "stdout", "stderr", "cwd", "env", "pass_fds", "process_group", "start_new_session"}
# These are read as the interpreter starts or a library is imported.
READ_EARLY = re.compile(r"PYTHON|LANG|LC_|LD_|SSL_|TZ$")
# Set beside a PYTHONPATH that holds only a `sitecustomize`, if that works just as well after our imports.
LATE_SITE = "SITECUSTOMIZE_MAY_RUN_LATE"
LONGEST_REQUEST = 1 << 16
# A process writes its title over its arguments.
ROOM_FOR_A_TITLE = " " * 200
NUMBER = struct.Struct("i")

_Popen = subprocess.Popen
_server = None
_process = None
_read_early = None


def read_early(env):
    return {name: value for name, value in env.items() if READ_EARLY.match(name)}


def suits_a_fork(env):
    late = {"PYTHONPATH": None} if LATE_SITE in env else {}
    return read_early(env) | late == _read_early | late


def start_server():
    """Once for each process. Elsewhere than on Linux, system libraries do not survive a fork."""
    global _server, _process, _read_early
    if _server or sys.platform != "linux":
        return
    _server, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    _read_early = read_early(os.environ)
    with theirs:
        command = [sys.executable, "-P", __file__, str(_server.fileno()), str(os.getpid()), ROOM_FOR_A_TITLE]
        _process = _Popen(command, stdin=theirs, env=_read_early, pass_fds=[_server.fileno()], process_group=0)
    atexit.register(_server.close)
    atexit.register(_process.wait)
    atexit.register(_process.kill)


def server_pid():
    return _process and _process.pid


class Popen(_Popen):
    """Gives a `Fork` where one will do."""

    def __new__(cls, args, *more, **how):
        match args:
            case [sys.executable, "-P", "-m", module, *words] | [sys.executable, "-m", module, *words]:
                env = dict(os.environ if how.get("env") is None else how["env"])
                if (
                    _server
                    and not more
                    and FORKED_MODULES.fullmatch(module)
                    and how.keys() <= FORKED_OPTIONS
                    and suits_a_fork(env)
                    and len(json.dumps([words, env], default=os.fspath)) < LONGEST_REQUEST // 2
                ):
                    return Fork(module, words, **how | {"env": env})
        return super().__new__(cls)


class Fork:
    """As much of `subprocess.Popen` as FreshBench and the harness use."""

    def __init__(self, module, words, stdin=None, stdout=None, stderr=None, cwd=".", pass_fds=(), **how):
        self.returncode, self.stdin, self.stdout, self.stderr = None, None, None, None
        self._waiting = threading.Lock()
        os.umask(umask := os.umask(0o077))
        request = how | {
            "argv": [module, *words],
            "cwd": os.path.realpath(cwd),
            "umask": umask,
            "blocked": list(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
            "numbers": [0, 1, 2, *pass_fds],
        }
        self._news, news = socket.socketpair()
        with news, ExitStack() as theirs:
            streams = [self._stream(number, given, theirs) for number, given in enumerate([stdin, stdout, stderr])]
            message = json.dumps(request, default=os.fspath).encode()
            socket.send_fds(_server, [message], [news.fileno(), *streams, *pass_fds])
        self.pid = self._hear()

    def _stream(self, number, given, theirs):
        if given == subprocess.PIPE:
            read, write = os.pipe()
            near, far = (read, write) if number else (write, read)
            setattr(self, ("stdin", "stdout", "stderr")[number], os.fdopen(near, "rb" if number else "wb"))
        elif given == subprocess.DEVNULL:
            far = os.open(os.devnull, os.O_RDWR)
        else:
            return number if given is None else given if isinstance(given, int) else given.fileno()
        theirs.callback(os.close, far)
        return far

    def _hear(self):
        news = self._news.recv(NUMBER.size, socket.MSG_WAITALL)
        assert news, "the fork server died"
        return NUMBER.unpack(news)[0]

    def wait(self, timeout=None):
        with self._waiting:
            if self.returncode is None:
                if not select.select([self._news], [], [], timeout)[0]:
                    raise subprocess.TimeoutExpired(f"process {self.pid}", timeout)
                self.returncode = self._hear()
                self._news.close()
        return self.returncode

    def poll(self):
        if not self._waiting.locked():
            with suppress(subprocess.TimeoutExpired):
                self.wait(0)
        return self.returncode

    def _feed(self, data):
        with suppress(BrokenPipeError), self.stdin:
            self.stdin.write(data or b"")

    def communicate(self, input=None, timeout=None):
        if self.stdin and not self.stdin.closed:
            threading.Thread(target=self._feed, args=(input,), daemon=True).start()
        pipes = [self.stdout, self.stderr]
        heard = {pipe: bytearray() for pipe in pipes if pipe}
        while still_open := [pipe for pipe in heard if not pipe.closed]:
            if not (ready := select.select(still_open, [], [], timeout)[0]):
                raise subprocess.TimeoutExpired(f"process {self.pid}", timeout)
            for pipe in ready:
                heard[pipe] += (more := pipe.read1())
                if not more:
                    pipe.close()
        self.wait(timeout)
        return tuple(pipe and bytes(heard[pipe]) for pipe in pipes)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pipe in filter(None, [self.stdout, self.stderr, self.stdin]):
            with suppress(BrokenPipeError):
                pipe.close()
        self.wait()


def preload(package):
    for found in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        if not NOT_PRELOADED.search(found.name):
            (preload if found.ispkg else import_module)(found.name)


def serve(owner):
    """Returns only in a fork, with its request and descriptors. A client hears the fork's id, then its exit status."""
    requests, clients = socket.socket(fileno=0), {}
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)

    def tell(pid, number):
        with suppress(ConnectionError):
            os.write(clients[pid], NUMBER.pack(number))

    while os.getppid() == owner:
        ready = select.select([requests, woken], [], [], 1)[0]
        if woken in ready:
            woken.recv(1 << 12)
            while clients and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                tell(ended[0], os.waitstatus_to_exitcode(ended[1]))
                os.close(clients.pop(ended[0]))
        if requests not in ready:
            continue
        message, descriptors, *_ = socket.recv_fds(requests, LONGEST_REQUEST, 16)
        client, *given = descriptors
        if not (pid := os.fork()):
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            woken.close(), waker.close(), requests.detach()
            for descriptor in [client, *clients.values()]:
                os.close(descriptor)
            return json.loads(message), given
        for descriptor in given:
            os.close(descriptor)
        clients[pid] = client
        tell(pid, pid)
    sys.exit()


def become(request, given):
    """Does to a fork what `Popen` and a starting interpreter would."""
    if request.get("start_new_session"):
        os.setsid()
    elif request.get("process_group") is not None:
        os.setpgid(0, request["process_group"])
    # Out of the way first, as one may have arrived under the number that another is to get.
    spare = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, max(request["numbers"]) + 1) for descriptor in given]
    for descriptor in given:
        os.close(descriptor)
    for descriptor, number in zip(spare, request["numbers"], strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        old, mode, buffering = getattr(sys, name), "w" if number else "r", 1 if name == "stderr" else -1
        new = os.fdopen(number, mode, buffering, old.encoding, old.errors, "\n", closefd=False)
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    signal.pthread_sigmask(signal.SIG_SETMASK, request["blocked"])
    sys.argv = request["argv"]
    subprocess.Popen = Popen
    # This server has done the imports that a nursery would.
    import_module("actors.nursery").Nursery.open = lambda *displays: None


def main():
    global _server, _read_early
    status = 1

    # Taking every module apart would cost more than most commands do. Being registered first, this runs last.
    @atexit.register
    def leave():
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    gc.disable()
    for package in PACKAGES:
        preload(package)
    for library in LIBRARIES:
        import_module(library)
    # It finds the room for a title by way of the environment, which a fork replaces.
    import_module("setproctitle").getproctitle()
    gc.freeze()
    gc.enable()
    # Forks ask for forks through the same socket as the tests do. Its number is one that no fork is given.
    shared, owner = map(int, sys.argv[1:3])
    _server = socket.socket(fileno=fcntl.fcntl(shared, fcntl.F_DUPFD_CLOEXEC, 200))
    os.close(shared)
    become(*serve(owner))
    _read_early = read_early(os.environ)
    if LATE_SITE in os.environ:
        runpy.run_path(f"{os.environ['PYTHONPATH']}/sitecustomize.py")
    module = sys.argv[0]
    if not hasattr(sys.modules.get(module), "__path__"):
        sys.modules.pop(module, None)
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as exit_:
        status = exit_.code or 0
    except BaseException:
        traceback.print_exc()


if __name__ == "__main__":
    main()
