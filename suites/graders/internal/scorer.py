"""The graders that no suite file can ask for: a benchmark's own `score` method, and a terminal task's own tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from msgspec import DecodeError, Raw, json

from protocol.answers import Judgement, Response
from suites.graders.base import Context, Grader, NoVerdict, as_remark


class Scorer(Grader, frozen=True, tag="scorer"):
    """It names its code only by a hash. `catalogue.scoring` runs the code."""

    in_suite_files: ClassVar[bool] = False

    benchmark: str
    source_hash: str
    # The fields of the `Case`, so that scoring needs no second call of `cases`.
    case: Raw

    def grade(self, response: Response, context: Context) -> Judgement:
        return context.run_scorer(self, response)


class Verifier(Grader, frozen=True, tag="verifier"):
    """The task's own tests have judged it already."""

    in_suite_files: ClassVar[bool] = False

    def grade(self, response: Response, context: Context) -> Judgement:
        if (reward := response.reward) is None:
            raise NoVerdict("the task's verifier gave no reward")
        return Judgement(reward >= 1, min(1.0, max(0.0, reward)), f"the task's verifier gave a reward of {reward:g}")


class ReplyText(str):
    """The visible text of a reply, as a scorer gets it."""

    # Each has a "name" and "arguments", which stay text where the model wrote no valid JSON.
    tool_calls: list[dict[str, Any]]
    # Cut by the token limit.
    truncated: bool

    def __new__(cls, text: str = "", tool_calls: Sequence[dict[str, Any]] = (), truncated: bool = False) -> Self:
        reply = super().__new__(cls, text)
        reply.tool_calls, reply.truncated = list(tool_calls), truncated
        return reply

    @staticmethod
    def parts_of(response: Response) -> tuple[str, list[dict[str, Any]], bool]:
        calls = [{"name": call.name, "arguments": _decoded(call.arguments)} for call in response.tool_calls]
        return response.content, calls, response.truncated


def _decoded(arguments: str) -> Any:
    try:
        return json.decode(arguments)
    except (DecodeError, RecursionError):
        return arguments


@dataclass(frozen=True)
class Score:
    """What `Benchmark.score` returns where a bool or a number is not enough."""

    passed: bool
    # From 0 to 1, and by default 1 for a pass and 0 for a fail. It is a fail's credit; a pass always has 1.
    partial_score: float | None = None
    # Why. It is shown only where the question may be.
    detail: str = ""


def _share(value: Any) -> float:
    # Not isinstance, so that NumPy's booleans, fractions and decimals do too.
    if not hasattr(value, "__float__") or isinstance(value, str):
        raise NoVerdict(f"the scorer gave a {type(value).__name__}, not a bool, a number or a Score")
    if not 0 <= (share := float(value)) <= 1:
        raise NoVerdict("the scorer gave a number that is not from 0 to 1")
    return share


def verdict(returned: object) -> Judgement:
    """A number passes only at 1."""
    if isinstance(returned, Score):
        passed, remark = _share(returned.passed) == 1, as_remark(returned.detail)
        share = _share(passed if returned.partial_score is None else returned.partial_score)
    else:
        share = _share(returned)
        passed, remark = share == 1, ""
    detail = f"the scorer {'passed' if passed else 'failed'} it"
    return Judgement(passed, 1.0 if passed else share, detail, remark=remark, scorer_score=share)
