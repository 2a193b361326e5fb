"""Runs that outlive the command that started them, and stopping a run from outside.

A detached run has a supervisor of its own, in its own session. It gets its options through a pipe, so no key is in
its arguments, and answers with one line: the run's id, or why there is no run.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, json
from setproctitle import setproctitle

from actors.store.lock import is_live, read_address
from actors.store.reader import LogReader
from freshbench.history import History
from freshbench.launch import Audience, RunOptions, resume_run, start_run
from freshbench.settings import Settings
from protocol.errors import FreshBenchError
from protocol.records import Opened

_CLEAN_STOP_S = 30.0


class _Request(Struct):
    options: RunOptions
    resumed: str | None


class _Reply(Struct):
    folder: str = ""
    code: str = "run_failed"
    message: str = "The detached run ended before it began."


def detach(options: RunOptions, resumed: LogReader | None = None) -> LogReader:
    """Returns as soon as the run exists."""
    command = [sys.executable, "-P", "-m", __name__]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, start_new_session=True)
    assert process.stdin and process.stdout
    try:
        with process.stdin:
            process.stdin.write(json.encode(_Request(options, str(resumed.folder) if resumed else None)))
        with process.stdout:
            reply = json.decode(process.stdout.readline() or b"{}", type=_Reply)
    except BaseException:
        process.terminate()
        raise
    # Whoever stays on, such as the TUI, collects the exit status and so leaves no zombie.
    threading.Thread(target=process.wait, daemon=True).start()
    if not reply.folder:
        raise FreshBenchError(reply.message, code=reply.code)
    return LogReader(Path(reply.folder))


def cancel(log: LogReader, *, wait: bool = True) -> None:
    address = read_address(log.folder)
    if not address or not is_live(log.folder):
        raise FreshBenchError(f"Run {log.plan.run_id} is not running.", code="run_not_live")
    if address.host != os.uname().nodename:
        raise FreshBenchError(f"Run {log.plan.run_id} is running on {address.host}. Cancel it there.", code="usage")
    with suppress(ProcessLookupError):
        os.kill(address.supervisor_pid, signal.SIGTERM)
        # In case of a Ctrl-Z.
        os.kill(address.supervisor_pid, signal.SIGCONT)
    deadline = time.monotonic() + _CLEAN_STOP_S
    while wait and is_live(log.folder) and time.monotonic() < deadline:
        time.sleep(0.05)


def _answer(reply: _Reply) -> None:
    with suppress(BrokenPipeError):
        os.write(1, json.encode(reply) + b"\n")


class _Starter(Audience):
    def opened(self, log: LogReader, socket_folder: str, opened: Opened) -> None:
        setproctitle(f"freshbench supervisor {log.plan.run_id}")
        _answer(_Reply(str(log.folder)))


def _supervise() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    request, settings = json.decode(sys.stdin.buffer.read(), type=_Request), Settings()
    try:
        if request.resumed:
            resume_run(History(settings).find(request.resumed), request.options, settings, _Starter())
        else:
            start_run(request.options, settings, _Starter())
    except FreshBenchError as error:
        _answer(_Reply(code=error.code, message=str(error)))
    except OSError as error:
        _answer(_Reply(code="io", message=str(error)))


if __name__ == "__main__":
    _supervise()
