"""Refuses, before a run, a conversation that one of its targets cannot carry on."""

from collections.abc import Sequence

from msgspec import json

from freshbench.options.table import TargetOptions
from freshbench.targets.functions import takes_only_text
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Target
from protocol.questions import Question
from suites.graders import is_conversation


class ConversationCheck:
    def __init__(self, targets: Sequence[Target], options: Sequence[TargetOptions]) -> None:
        self._targets = targets
        self._options = options
        # Whether the conversations that every target can carry had tools.
        self._passed: set[bool] = set()

    def __call__(self, question: Question) -> None:
        if not is_conversation(question.grader) or True in self._passed:
            return
        if (has_tools := bool(json.decode(question.prompt).get("tools"))) in self._passed:
            return
        for target in self._targets:
            if reason := self._obstacle(target, has_tools=has_tools):
                message = f"The question '{question.id}' is a conversation, which {target.name} cannot carry on"
                raise FreshBenchError(f"{message}: {reason}, or leave out the question.", code="usage")
        self._passed.add(has_tools)

    def _obstacle(self, target: Target, *, has_tools: bool) -> str | None:
        if target.harness:
            return "a harness takes one written instruction. Leave out --harness"
        if target.function:
            refused = takes_only_text(target, self._options)
            return "the function takes one text. Give it a parameter named `messages`" if refused else None
        if target.command:
            return "a command reads text, and cannot be offered tools. Use a Python function" if has_tools else None
        if target.provider == AGENT:
            return "an agent CLI takes one prompt. Ask its model through the provider's API"
        return None
