"""A grader's process. No reply and no pattern can hold it for long, and a grader that breaks gives no verdict."""

import signal
import time
from typing import NoReturn

from actors.child import Lifeline
from protocol.messages import Grade, Report
from protocol.records import Graded, Unresolved
from suites.graders import grade

# Past the first, an exception is raised into the grader. Past the second the process dies, which needs no help
# from the interpreter and so also ends code that never returns to it.
CPU_LIMIT_S = 5.0
WALL_LIMIT_S = 120.0
_REPORT_EVERY_S = 0.02


class _OutOfTime(BaseException):
    """Not an Exception, so that no grader catches it by accident."""


def _out_of_time(*_: object) -> NoReturn:
    raise _OutOfTime


def _verdict(order: Grade) -> Graded | Unresolved:
    try:
        signal.setitimer(signal.ITIMER_REAL, WALL_LIMIT_S)
        signal.setitimer(signal.ITIMER_PROF, CPU_LIMIT_S)
        try:
            return Graded(order.case, grade(order.grader, order.response))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except _OutOfTime:
        return Unresolved(order.case, f"the grader needed more than {CPU_LIMIT_S:g} s of CPU time")
    except Exception as error:
        detail = str(error).encode(errors="replace").decode()
        return Unresolved(order.case, f"the grader broke ({type(error).__name__})", detail)


def main(lifeline: Lifeline) -> None:
    signal.signal(signal.SIGPROF, _out_of_time)
    spoke = lifeline.join("grader")
    while True:
        verdicts: list[Report] = []
        due = 0.0
        for order in spoke.receive(60.0):
            assert isinstance(order, Grade)
            due = due or time.monotonic() + _REPORT_EVERY_S
            verdicts.append(_verdict(order))
            if time.monotonic() > due:
                spoke.send(verdicts)
                verdicts, due = [], 0.0
        signal.setitimer(signal.ITIMER_REAL, 0)
        if verdicts:
            spoke.send(verdicts)
