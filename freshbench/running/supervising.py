"""The process that `freshbench.running.detach` hands a request to. It executes that, and so is the supervisor."""

from actors.nursery import Nursery

if __name__ == "__main__":
    # First, so that the actors' imports run beside ours.
    Nursery.open()

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

from msgspec import json

from actors.store.reader import LogReader
from actors.titles import take_title
from freshbench.results.summary import Summary
from freshbench.running.detach import Handover, Notice
from freshbench.running.executing import execute
from freshbench.running.observer import RunObserver
from protocol.errors import FreshBenchError, for_users
from protocol.records import Opened


class _Starter(RunObserver):
    def __init__(self) -> None:
        # Nothing that a user's benchmark writes to standard output may pass for a notice.
        self._pipe = os.dup(1)
        os.dup2(2, 1)

    def answer(self, notice: Notice) -> None:
        with suppress(BrokenPipeError):
            os.write(self._pipe, json.encode(notice) + b"\n")

    def preparing(self, line: str) -> None:
        self.answer(Notice(news=line))

    def downloads(self) -> AbstractContextManager[Callable[[str, int, int], None]]:
        return nullcontext(lambda title, done, size: self.answer(Notice(download=(title, done, size))))

    def opened(self, log: LogReader, socket_folder: str, opened: Opened) -> None:
        take_title("supervisor", log.plan.run_id)
        self._folder = str(log.folder)
        self.answer(Notice(self._folder))

    def ended(self, summary: Summary, socket_folder: str) -> None:
        self.answer(Notice(message=summary.message or "") if summary.status == "failed" else Notice(self._folder))


def _cancel_when_alone() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _supervise() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    handover = json.decode(sys.stdin.buffer.readline(), type=Handover)
    if handover.attended:
        threading.Thread(target=_cancel_when_alone, daemon=True).start()
    starter = _Starter()
    try:
        if handover.request and handover.request.answers:
            from freshbench.running.grading_answers import grade_answers

            grade_answers(handover.request, starter)
        elif handover.request:
            execute(handover.request, starter)
        else:
            from freshbench.running.kinds.synthetic import run_demo

            run_demo(starter, watched=True)
    except (FreshBenchError, OSError) as caught:
        error = for_users(caught)
        starter.answer(Notice(code=error.code, message=str(error)))


if __name__ == "__main__":
    _supervise()
