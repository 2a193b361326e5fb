"""MMLU: four-option questions in 57 subjects. Rows that repeat another are kept, as published figures count them.

This is the test split, where 105 rows are repeats. In the four that list the right option twice, only the keyed letter
passes. Shots are the subject's first dev rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

from protocol.questions import Question
from suites.benchmarks.base import Benchmark, Case
from suites.benchmarks.multiple_choice import Item, by_letter, choice_case
from suites.data.pins import Pin
from suites.tables.hub import HUGGING_FACE

_FOLDER = f"{HUGGING_FACE}/datasets/cais/mmlu/resolve/c30699e8356da336a370243923dbaf21066bb9fe/all"
_SCHEMA = {"question": str, "subject": str, "choices": tuple[str, str, str, str], "answer": Literal[0, 1, 2, 3]}
TEST = Pin(
    f"{_FOLDER}/test-00000-of-00001.parquet",
    sha256="74a41822ce7d3def56e1682f958469c04642a5336a5ce912fa375fdb90fb25d7",
    size_bytes=3_504_718,
    rows=14_042,
    schema=_SCHEMA,
)
DEV = Pin(
    f"{_FOLDER}/dev-00000-of-00001.parquet",
    sha256="2b19bde1ed8ca6b482fb283abc90e8e0d9d228947029c0b91795d64b28b3bc3f",
    size_bytes=76_504,
    rows=285,
    schema=_SCHEMA,
)


class Mmlu(Benchmark):
    name = "mmlu"
    title = "MMLU"
    licence = "MIT"
    credit = "Hendrycks et al. 2021"
    private = False
    grader = "choice"
    macro = True
    data = (TEST,)
    max_shots = 5
    shot_data = (DEV,)
    paper = "letters"
    paper_shots = 5

    def cases(self) -> Iterator[Case]:
        for name, subject, item, examples in self._items():
            task = f"Answer this multiple-choice question about {subject.replace('_', ' ')}."
            yield choice_case(task, item, id=name, category=subject, examples=examples)

    def paper_questions(self) -> Iterator[Question]:
        for name, subject, item, examples in self._items():
            heading = f"The following are multiple choice questions (with answers) about {subject.replace('_', ' ')}."
            yield by_letter(heading, item, id=name, category=subject, examples=examples)

    def _items(self) -> Iterator[tuple[str, str, Item, list[Item]]]:
        by_subject: defaultdict[str, list[Item]] = defaultdict(list)
        for row in self.rows(DEV) if self.shots else ():
            by_subject[row["subject"]].append(_item(row))
        for number, row in enumerate(self.rows(TEST)):
            yield f"mmlu-{number}", row["subject"], _item(row), by_subject[row["subject"]][: self.shots]


def _item(row: dict[str, Any]) -> Item:
    return Item(row["question"], row["choices"], row["answer"])
