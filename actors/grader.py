"""A grader's process. No reply and no pattern can hold it for long, and a grader that breaks gives no verdict."""

import signal
import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from actors.child import Lifeline
from protocol.answers import Score
from protocol.messages import Briefing, Grade, Report
from protocol.records import Graded, Unresolved
from suites.graders import load_grader
from suites.graders.python_tests import PythonTests
from suites.graders.scorer import NoVerdict, Scorer

if TYPE_CHECKING:
    from suites.scoring import Scorers

# Past the first, an exception is raised into the grader. Past the second the process dies, which needs no help
# from the interpreter and so also ends code that never returns to it.
CPU_LIMIT_S = 5.0
WALL_LIMIT_S = 120.0
_REPORT_EVERY_S = 0.02


class _OutOfTime(BaseException):
    """Not an Exception, so that no grader catches it by accident."""


def _out_of_time(*_: object) -> NoReturn:
    raise _OutOfTime


@cache
def _scorers(run_folder: str) -> "Scorers":
    from actors.store.reader import LogReader
    from suites.scoring import Scorers

    return Scorers(LogReader(Path(run_folder)).plan.suites)


def _score(order: Grade, briefing: Briefing) -> Score:
    if isinstance(grader := load_grader(order.grader), Scorer):
        return _scorers(briefing.run_folder).grade(grader, order.response)
    if isinstance(grader, PythonTests):
        from actors.sandbox.execution import execute

        assert briefing.sandbox, "a run with such questions has one"
        program = grader.program(order.response)
        return program if isinstance(program, Score) else program.score(execute(briefing.sandbox, program))
    return grader.grade(order.response)


def _verdict(order: Grade, briefing: Briefing) -> Graded | Unresolved:
    try:
        signal.setitimer(signal.ITIMER_REAL, WALL_LIMIT_S)
        signal.setitimer(signal.ITIMER_PROF, CPU_LIMIT_S)
        try:
            return Graded(order.case, _score(order, briefing))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except _OutOfTime:
        return Unresolved(order.case, f"the grader needed more than {CPU_LIMIT_S:g} s of CPU time")
    except NoVerdict as error:
        return Unresolved(order.case, error.cause, error.detail)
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
            verdicts.append(_verdict(order, lifeline.briefing))
            if time.monotonic() > due:
                spoke.send(verdicts)
                verdicts, due = [], 0.0
        signal.setitimer(signal.ITIMER_REAL, 0)
        if verdicts:
            spoke.send(verdicts)
