"""What the scorecard asks: a fixed sample of the same size from each of six areas."""

from typing import NamedTuple

from msgspec import structs

from protocol.errors import FreshBenchError
from protocol.questions import Selection

SCORECARD = "scorecard"
FRESH_AREA = f"{SCORECARD}/fresh"
# Raise it when any of its questions or verdicts change, as they do with the version of anything in it.
VERSION = "3"
PER_AREA = 60


class Member(NamedTuple):
    area: str
    benchmark: str
    runs_code: bool = False
    needs_tools: bool = False


MEMBERS = (
    Member("Knowledge", "mmlu_pro"),
    Member("Maths", "math500"),
    Member("Code", "humaneval_plus", runs_code=True),
    Member("Instructions", "ifeval"),
    Member("Tools", "bfcl", needs_tools=True),
    Member("Fresh", FRESH_AREA),
)
BENCHMARKS = [member.benchmark for member in MEMBERS]


def sample_of(selection: Selection) -> Selection:
    """Only its size and its seed may be chosen, which the scorecard's title then shows."""
    given = {
        "--tag": selection.tags,
        "--category": selection.categories,
        "--id": selection.ids,
        "--shots": selection.shots,
        "--context-tokens": selection.context_tokens,
    }
    if flag := next((flag for flag, value in given.items() if value), None):
        message = f"The scorecard's questions are fixed, so that scorecards compare. Leave out {flag}, or run one of"
        raise FreshBenchError(f"{message} its benchmarks: {', '.join(BENCHMARKS)}.", code="usage")
    return structs.replace(selection, limit=min(selection.limit or PER_AREA, PER_AREA), seed=selection.seed or 0)
