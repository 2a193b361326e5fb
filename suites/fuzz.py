"""Tries each question's grader on its right answer and on wrong ones, for `validate --fuzz`.

No code from a reply or a scorer is run, no grader is given more than a moment, and no finding quotes a question or
an answer. The time limit is a signal, so this is for the main thread.
"""

import contextlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from protocol.answers import Response
from protocol.questions import Question
from suites.graders import GRADERS, load_grader
from suites.graders.base import Context, Grader
from suites.graders.cpu_limit import OutOfTime, cpu_limit, too_slow
from suites.graders.internal.conversation import Conversation
from suites.parsing.nodes import Invalid, Problem
from suites.schema.classes import SuiteClasses, has_label

CPU_LIMIT_S = 2.0

_FAULTS = {
    "another_number": "accepts another number",
    "off_by_one": "accepts a number that is off by one",
    "factor_of_ten": "accepts a number that is off by a factor of ten",
    "sign": "accepts the opposite sign",
    "negation": "accepts a reply that denies the answer",
    "longer": "accepts a longer word or number that contains the answer",
    "another_letter": "accepts another letter",
    "another_class": "accepts another class",
    "wrong_length": "accepts a reply of the wrong length",
    "forbidden": "accepts what it forbids",
    "hedge": "accepts a hedge between answers",
    "missing_field": "accepts a reply with a field or argument missing",
    "changed_field": "accepts a reply with a field or argument changed",
    "changed_call": "accepts a call of another tool",
    "echo": "accepts the prompt, echoed back",
    "empty": "accepts an empty reply",
    "right_answer": "fails its own right answer",
    "slow": too_slow(CPU_LIMIT_S),
}
# For any other kind, the grader has its own.
_SUGGESTIONS = {
    "echo": "Reword the prompt so that it does not hold the answer as graded, or grade the whole reply.",
    "empty": "Require at least one character.",
    "right_answer": "Check `expected` and the grader's options.",
    "slow": "Simplify it: in a pattern, look for a repeat inside a repeat.",
    "missing_field": "List the fields under `required`.",
    "changed_field": "Give each part of the schema a `type`.",
}


class Finding(NamedTuple):
    line: int | None
    question: str
    grader: str
    kind: str
    # Whose grader it is, from 1, or 0 for the question's own.
    follow_up: int = 0

    @property
    def suggestion(self) -> str:
        return _SUGGESTIONS.get(self.kind) or GRADERS.get(self.grader, Grader).tightening

    def describe(self, file: str) -> str:
        fault = _FAULTS.get(self.kind, "accepts a wrong reply")
        whose = f" of follow-up {self.follow_up}" if self.follow_up else ""
        advice = f"the `{self.grader}` grader{whose} {fault} ({self.kind}). {self.suggestion}"
        return Problem(advice, self.line, question=self.question).describe(file)


class Fuzzer:
    """Is shown each question as it loads. A template's instances share their findings."""

    def __init__(self) -> None:
        self.fuzzed = 0
        # Those with no right answer to start from.
        self.skipped = 0
        self.wrong_replies = 0
        self._findings: dict[Path, dict[tuple[object, int, str], Finding]] = {}
        # A `label` grader is tried once its suite's classes are known, and once for all the questions that share it.
        self._classes: dict[Path, SuiteClasses] = defaultdict(SuiteClasses)
        self._waiting: dict[Path, dict[str, tuple[int | None, Question]]] = defaultdict(dict)

    def findings(self, path: Path) -> list[Finding]:
        for line, question in self._waiting.pop(path, {}).values():
            self._try(path, line, question)
        return list(self._findings.get(path, {}).values())

    def inspect(self, path: Path, line: int | None, question: Question) -> None:
        if not has_label(question.grader):
            self._try(path, line, question)
            return
        # Too many classes are the loader's to report.
        with contextlib.suppress(Invalid):
            self._classes[path].add(question)
        self.fuzzed += question.grader in self._waiting[path]
        self._waiting[path].setdefault(question.grader, (line, question))

    def _try(self, path: Path, line: int | None, question: Question) -> None:
        grader = load_grader(question.grader)
        classes = self._classes[path].names if has_label(question.grader) else ()
        context, found = Context(question, classes), self._findings.setdefault(path, {})
        source = (line, question.cluster) if line and question.cluster else question.id
        tried = False
        for step, each, seen in grader.graders(context) if isinstance(grader, Conversation) else [(0, grader, context)]:
            if (source, step, "slow") in found:
                continue
            try:
                with cpu_limit(CPU_LIMIT_S):
                    answered, kinds = self._faults(each, seen)
            except OutOfTime:
                answered, kinds = True, ["slow"]
            tried |= answered
            tag = str(each.__struct_config__.tag)
            for kind in kinds:
                found.setdefault((source, step, kind), Finding(line, question.id, tag, kind, step))
        self.fuzzed += tried
        self.skipped += not tried

    def _faults(self, grader: Grader, context: Context) -> tuple[bool, list[str]]:
        right, wrong, history = grader.trial(context)

        def passes(reply: Response) -> bool:
            verdict = grader.converse(history, reply, context) if history else grader.grade(reply, context)
            return not isinstance(verdict, str) and verdict.passed

        kinds = ["right_answer"] if right and not passes(right) else []
        self.wrong_replies += len(wrong)
        return bool(right), kinds + [kind for kind, reply in wrong if passes(reply)]
