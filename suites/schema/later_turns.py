"""What makes a question a conversation: its tools' results, its follow-ups and its limit of turns.

They go into the grader's text. So the model never sees them before their time, and an edit to one is a new grader.
"""

from typing import Annotated, Any

from msgspec import Struct

from suites.graders.base import normalize
from suites.parsing.nodes import Problem, line_of, refusal
from suites.schema.fields import read_text, reader, record
from suites.schema.grader_options import WrittenAnswer, WrittenGrader
from suites.schema.images import Images

MOST_TURNS = 200
# The default, for the prompt and for each follow-up.
TURNS_FOR_EACH = 10


def _read_words(node: Any) -> str:
    if not (text := read_text(node)).strip():
        raise refusal("has an empty message. Give it a text, or remove it.")
    return text


class _FollowUp(Struct):
    prompt: Annotated[str, _read_words]
    images: Images | None = None
    grader: WrittenGrader | None = None
    expected: WrittenAnswer = None


def _read_follow_up(node: Any) -> dict[str, Any]:
    if isinstance(node, dict):
        return record(_FollowUp).read(node)
    return {"prompt": _read_words(node), "images": None, "grader": None, "expected": None}


def _read_limit(node: Any) -> int:
    limit: int = reader(int)(node)
    if not 1 <= limit <= MOST_TURNS:
        raise refusal(f"must be from 1 to the limit of {MOST_TURNS}.")
    return limit


FollowUp = Annotated[str | _FollowUp, _read_follow_up]
MaxTurns = Annotated[int, _read_limit]


def take_results(tools: list[dict[str, Any]]) -> dict[str, Any]:
    """By the tool's name. What is left of each tool is what the model is shown."""
    return {normalize(tool["function"]["name"]): tool.pop("results") for tool in tools if "results" in tool}


def conversation_options(
    first: dict[str, Any] | None,
    follow_ups: list[dict[str, Any]],
    results: dict[str, Any],
    limit: int | None,
    node: dict[str, Any],
    problems: list[Problem],
) -> dict[str, Any]:
    """The options of the `Conversation` grader. `first` is the grader of the reply to the prompt."""
    least = len(follow_ups) + 1
    if least > MOST_TURNS:
        advice = f"take past the limit of {MOST_TURNS} turns. Split the conversation."
        problems.append(Problem(advice, line_of(node, "follow_ups"), ("follow_ups",)))
    elif limit and limit < least:
        advice = f"leaves no reply for each follow-up, so the question cannot pass. Raise it to {least} or more."
        problems.append(Problem(advice, line_of(node, "max_turns"), ("max_turns",)))
    options = {"grader": first, "follow_ups": follow_ups, "results": results}
    turns = limit or min(TURNS_FOR_EACH * least, MOST_TURNS)
    return {"type": "conversation", **{key: value for key, value in options.items() if value}, "max_turns": turns}
