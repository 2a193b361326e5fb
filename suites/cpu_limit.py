"""Ends grading that takes too long, such as a pattern that backtracks. It is a signal, so for the main thread only."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NoReturn

CASE_LIMIT_S = 5.0


class OutOfTime(BaseException):
    """Not an Exception, so that no grader catches it by accident."""


def _expire(*_: object) -> NoReturn:
    raise OutOfTime


@cache
def _listen() -> None:
    signal.signal(signal.SIGPROF, _expire)


def too_slow(seconds: float = CASE_LIMIT_S) -> str:
    return f"needed more than {seconds:g} s of CPU time"


@contextmanager
def cpu_limit(seconds: float = CASE_LIMIT_S) -> Iterator[None]:
    _listen()
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
