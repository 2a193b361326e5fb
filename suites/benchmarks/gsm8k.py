"""GSM8K: school word problems, each with a whole number for its answer.

This is the test split. Shots are the first training rows.
"""

import re
from collections.abc import Iterator

from suites.benchmarks.base import Benchmark, Case, after_shots
from suites.data.pins import Pin

_FOLDER = (
    "https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c"
    "/grade_school_math/data"
)
TEST = Pin(
    f"{_FOLDER}/test.jsonl",
    sha256="3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    size_bytes=749_738,
    rows=1319,
    schema={"question": str, "answer": str},
)
TRAIN = Pin(
    f"{_FOLDER}/train.jsonl",
    sha256="17f347dc51477c50d4efb83959dbb7c56297aba886e5544ee2aaed3024813465",
    size_bytes=4_166_206,
    rows=7473,
    schema=TEST.schema,
)
# A note for the authors' calculator, such as <<48/2=24>>.
_CALCULATION = re.compile("<<[^<>]*>>")


def prompt(question: str) -> str:
    ending = 'End your reply with a line of the form "Answer: N", where N is the final number alone.'
    return f"Solve this problem step by step.\n\n{question.strip()}\n\n{ending}"


def gold(solution: str) -> int:
    return int(solution.rpartition("####")[2].replace(",", ""))


class Gsm8k(Benchmark):
    name = "gsm8k"
    title = "GSM8K"
    licence = "MIT"
    credit = "Cobbe et al. 2021, OpenAI"
    private = False
    grader = {"type": "numeric", "extract": True}  # noqa: RUF012 - the base declares it a ClassVar.
    data = (TEST,)
    max_shots = 8
    shot_data = (TRAIN,)

    def cases(self) -> Iterator[Case]:
        shots = [
            (prompt(row["question"]), _CALCULATION.sub("", row["answer"].rpartition("####")[0]), gold(row["answer"]))
            for row in (self.rows(*self.shot_data)[: self.shots] if self.shots else ())
        ]
        for number, row in enumerate(self.rows(TEST)):
            messages = after_shots(shots, prompt(row["question"]))
            yield Case(messages, gold(row["answer"]), id=f"gsm8k-{number}", category="maths")
