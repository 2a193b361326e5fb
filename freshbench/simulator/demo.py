"""A pretend model for the example questions. What it says depends only on its name, its skill and the question."""

import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from freshbench.simulator.completion import Completion
from freshbench.simulator.script import Reply, Request
from protocol.answers import ToolCall
from suites.examples import EXAMPLES

_REPLIES = Path(__file__).with_name("demo_replies.yaml")

# The chance of a right answer is the skill to this power: 95%, 80% and 41% at a skill of 0.8.
_DIFFICULTY = {"easy": 0.25, "hard": 1, "extreme": 4}


class _Answer(msgspec.Struct, forbid_unknown_fields=True):
    content: str = ""
    reasoning: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None


def demo_model(skill: float = 0.8, *, time_scale: float = 1) -> Callable[[Request], Reply]:
    """A `respond` function for a Simulator: never right at a skill of 0, always right at 1.

    An answer starts after 0.05 to 0.15 s and is complete after 0.3 to 0.6 s, both multiplied by `time_scale`.
    """
    if not 0 <= skill <= 1:
        raise ValueError(f"skill must be from 0 to 1, not {skill}")
    answers = msgspec.yaml.decode(_REPLIES.read_bytes(), type=dict[str, dict[str, _Answer]])
    suite = msgspec.yaml.decode(EXAMPLES.read_bytes())
    questions = {question["messages"][-1]["content"]: question for question in suite["questions"]}

    def respond(request: Request) -> Reply:
        dice = random.Random(f"{request.model}\n{request.prompt}")
        if question := questions.get(request.prompt):
            right = dice.random() < skill ** _DIFFICULTY[question["tags"][0]]
            answer = answers[question["id"]]["right" if right else "wrong"]
        else:
            answer = _Answer("I am a pretend model, and know only the example questions.")
        reply = Reply(**msgspec.structs.asdict(answer), timings=True, count_reasoning=True)
        first_s, total_s = dice.uniform(0.05, 0.15) * time_scale, dice.uniform(0.3, 0.6) * time_scale
        gaps = max(len(Completion(request, reply).deltas) - 1, 1)
        return replace(reply, first_token_s=first_s, gap_s=(total_s - first_s) / gaps)

    return respond
