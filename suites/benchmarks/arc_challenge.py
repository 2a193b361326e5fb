"""ARC-Challenge: school science questions with three to five options, which the data labels by letter or by digit.

This is the test split. Shots are the first validation rows. Unlike in the paper, a tie earns no part marks.
"""

from collections.abc import Iterator
from typing import Any, TypedDict

from protocol.questions import Question
from suites.benchmarks.base import Benchmark, Case
from suites.benchmarks.multiple_choice import Item, by_ending, choice_case
from suites.data.pins import Pin
from suites.tables.hub import HUGGING_FACE


class _Choices(TypedDict):
    text: list[str]
    label: list[str]


_FOLDER = f"{HUGGING_FACE}/datasets/allenai/ai2_arc/resolve/210d026faf9955653af8916fad021475a3f00453/ARC-Challenge"
_SCHEMA = {"question": str, "choices": _Choices, "answerKey": str}
TEST = Pin(
    f"{_FOLDER}/test-00000-of-00001.parquet",
    sha256="62f03257e737aed263f55c6abf87c7bb0028a44a6bdd2a26eb1279eb42c1d1e9",
    size_bytes=203_808,
    rows=1172,
    schema=_SCHEMA,
)
VALIDATION = Pin(
    f"{_FOLDER}/validation-00000-of-00001.parquet",
    sha256="395a5c88d1580d69855fbaee9450270578df1ad5af6259771cd0a42c20e99f05",
    size_bytes=55_743,
    rows=299,
    schema=_SCHEMA,
)
_TASK = "Answer this multiple-choice science question."


class ArcChallenge(Benchmark):
    name = "arc_challenge"
    title = "ARC-Challenge"
    licence = "CC BY-SA 4.0"
    credit = "Clark et al. 2018, AI2"
    private = False
    grader = "choice"
    data = (TEST,)
    max_shots = 25
    shot_data = (VALIDATION,)
    paper = "endings"

    def cases(self) -> Iterator[Case]:
        examples = [_item(row) for row in self.rows(VALIDATION)[: self.shots]] if self.shots else []
        for number, row in enumerate(self.rows(TEST)):
            yield choice_case(_TASK, _item(row), id=f"arc_challenge-{number}", category="science", examples=examples)

    def paper_questions(self) -> Iterator[Question]:
        examples = [_raw_item(row) for row in self.rows(VALIDATION)[: self.shots]] if self.shots else []
        for number, row in enumerate(self.rows(TEST)):
            yield by_ending(_raw_item(row), id=f"arc_challenge-{number}", category="science", examples=examples)


def _raw_item(row: dict[str, Any]) -> Item:
    return _item(row)._replace(question=f"Question: {row['question']}\nAnswer:")


def _item(row: dict[str, Any]) -> Item:
    return Item(row["question"], row["choices"]["text"], row["choices"]["label"].index(row["answerKey"]))
