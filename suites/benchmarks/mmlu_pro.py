"""MMLU-Pro: harder questions in 14 subjects, with up to ten options each.

This is the test split. Shots are the subject's validation rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

from suites.benchmarks.base import Benchmark, Case
from suites.benchmarks.multiple_choice import Item, choice_case
from suites.data.pins import Pin
from suites.tables.hub import HUGGING_FACE

_FOLDER = f"{HUGGING_FACE}/datasets/TIGER-Lab/MMLU-Pro/resolve/b189ec765aa7ed75c8acfea42df31fdae71f97be/data"
_SCHEMA = {"question_id": int, "question": str, "options": list[str], "answer": str, "category": str}
TEST = Pin(
    f"{_FOLDER}/test-00000-of-00001.parquet",
    sha256="0e24a191921c2f453518a537a8b2117bd137e7714d4ef1565e9ba06c1ecb9ad8",
    size_bytes=4_144_185,
    rows=12_032,
    schema=_SCHEMA,
)
VALIDATION = Pin(
    f"{_FOLDER}/validation-00000-of-00001.parquet",
    sha256="139423c23722e480c807ac4a191409a710cfce4eba744c1d641cf88e730e2078",
    size_bytes=42_857,
    rows=70,
    schema={**_SCHEMA, "cot_content": str},
)


class MmluPro(Benchmark):
    name = "mmlu_pro"
    title = "MMLU-Pro"
    licence = "MIT"
    credit = "Wang et al. 2024, TIGER-Lab"
    private = False
    grader = "choice"
    data = (TEST,)
    max_shots = 5
    shot_data = (VALIDATION,)

    def cases(self) -> Iterator[Case]:
        by_subject: defaultdict[str, list[Item]] = defaultdict(list)
        for row in self.rows(*self.shot_data) if self.shots else ():
            by_subject[row["category"]].append(_item(row)._replace(working=row["cot_content"].removeprefix("A: ")))
        for row in self.rows(*self.data):
            subject = row["category"]
            about = "" if subject == "other" else f" about {subject}"
            task = f"Answer this multiple-choice question{about}. Think step by step."
            name, examples = f"mmlu_pro-{row['question_id']}", by_subject[subject][: self.shots]
            yield choice_case(task, _item(row), id=name, category=subject.replace(" ", "_"), examples=examples)


def _item(row: dict[str, Any]) -> Item:
    # The authors score by the letter, and in question 3983 `answer_index` differs from it.
    options, answer = list(row["options"]), ascii_uppercase.index(row["answer"])
    # They pad a short list of options to ten.
    while options[-1] == "N/A" and len(options) > answer + 1:
        options.pop()
    return Item(row["question"], options, answer)
