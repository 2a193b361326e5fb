"""A grader's process. No reply and no pattern can hold it for long, and a grader that breaks gives no verdict."""

import signal
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import json

from actors.child import Lifeline
from protocol.answers import Judgement, Response, Turn
from protocol.environment import withhold
from protocol.messages import Briefing, Grade, Report
from protocol.probabilities import Position, Written
from protocol.questions import Question
from protocol.records import Continued, Graded, Rewound, Unresolved
from suites.graders import converse
from suites.graders.base import Context, NoVerdict
from suites.graders.cpu_limit import OutOfTime, cpu_limit, too_slow
from suites.graders.internal.scorer import Scorer
from suites.graders.python_tests import Ending, Program

if TYPE_CHECKING:
    from actors.store.reader import LogReader
    from suites.catalogue.scoring import Scorers

# Past this the process dies, which needs no help from the interpreter and so also ends code that never returns to it.
WALL_LIMIT_S = 120.0
_REPORT_EVERY_S = 0.02


class _RunContext(Context):
    """The store, the sandbox and scorers are opened only when a grader asks for them, which most never do."""

    def __init__(self, briefing: Briefing) -> None:
        self._briefing = briefing
        # The one being graded.
        self.case = self._replies = 0
        self._positions: list[tuple[Position, ...]] = []

    def take_up(self, order: Grade) -> None:
        self.case, self._replies, self._positions = order.case, len(order.history) + 1, []

    @cached_property
    def _log(self) -> "LogReader":
        from actors.store.reader import LogReader

        return LogReader(Path(self._briefing.run_folder))

    @cached_property
    def _scorers(self) -> "Scorers":
        from suites.catalogue.scoring import Scorers

        # A regrade asks no target, so the supervisor did not know of them.
        withhold(self._log.plan.targets)
        return Scorers(self._log.plan.suites)

    def question(self) -> Question:
        return self._log.question(self._log.plan.place(self.case).question)

    def classes(self) -> tuple[str, ...]:
        plan = self._log.plan
        return plan.suites[self._log.groups.suite_of(plan.place(self.case).question)].classes

    def positions(self, turn: int = 0) -> tuple[Position, ...]:
        if turn >= len(self._positions):
            self._positions = self._log.positions_of(self.case, range(max(turn + 1, self._replies)))
        return self._positions[turn]

    def is_reference(self) -> bool:
        return self._log.plan.place(self.case).target == 0

    def reference(self) -> Written | None:
        plan = self._log.plan
        case = next(self._log.cases([plan.case(0, plan.position(self.case))]))
        if (reply := case.history[0].response if case.history else case.response) is None:
            return None
        return Written(self._log.positions(case.number), reply.prompt_tokens, reply.completion_tokens)

    def run_program(self, program: Program) -> Ending:
        from actors.sandbox.execution import execute

        assert self._briefing.sandbox, "a run with such questions has one"
        # The sandbox has limits of its own, which allow for a busy machine.
        signal.setitimer(signal.ITIMER_REAL, 0)
        try:
            return execute(self._briefing.sandbox, program)
        finally:
            signal.setitimer(signal.ITIMER_REAL, WALL_LIMIT_S)

    def run_scorer(self, scorer: Scorer, response: Response) -> Judgement:
        return self._scorers.grade(scorer, response)


def _converse(grader: str, history: tuple[Turn, ...], response: Response, context: Context) -> Judgement | str:
    signal.setitimer(signal.ITIMER_REAL, WALL_LIMIT_S)
    with cpu_limit():
        return converse(grader, history, response, context)


def _verdict(order: Grade, context: _RunContext) -> Graded | Continued | Rewound | Unresolved:
    context.take_up(order)
    history = order.history
    try:
        for number, turn in enumerate(history if order.unchecked else ()):
            told = _converse(order.grader, history[:number], turn.response, context)
            if not isinstance(told, str) or json.decode(told) != json.decode(turn.messages):
                return Rewound(order.case, number)
        told = _converse(order.grader, history, order.response, context)
        return Continued(order.case, told, len(history)) if isinstance(told, str) else Graded(order.case, told)
    except OutOfTime:
        return Unresolved(order.case, f"the grader {too_slow()}")
    except NoVerdict as error:
        return Unresolved(order.case, error.cause, error.detail)
    except Exception as error:
        detail = str(error).encode(errors="replace").decode()
        return Unresolved(order.case, f"the grader broke ({type(error).__name__})", detail)


def main(lifeline: Lifeline) -> None:
    spoke = lifeline.join("grader")
    context = _RunContext(lifeline.briefing)
    while True:
        verdicts: list[Report] = []
        due = 0.0
        for order in spoke.receive(60.0):
            assert isinstance(order, Grade)
            due = due or time.monotonic() + _REPORT_EVERY_S
            verdicts.append(_verdict(order, context))
            if time.monotonic() > due:
                spoke.send(verdicts)
                verdicts, due = [], 0.0
        signal.setitimer(signal.ITIMER_REAL, 0)
        if verdicts:
            spoke.send(verdicts)
