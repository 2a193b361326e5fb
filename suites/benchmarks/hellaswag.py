"""HellaSwag: which of four endings continues a passage. The test split has no labels, so this is the validation one."""

import re
from collections.abc import Iterator
from typing import Literal

from protocol.questions import Question
from suites.benchmarks.base import Benchmark, Case
from suites.benchmarks.multiple_choice import Item, by_ending, choice_case
from suites.data.pins import Pin
from suites.tables.hub import HUGGING_FACE

VALIDATION = Pin(
    f"{HUGGING_FACE}/datasets/Rowan/hellaswag/resolve/218ec52e09a7e7462a5400043bb9a69a41d06b76"
    "/data/validation-00000-of-00001.parquet",
    sha256="899813071e1e95efafec90f856e1987d2150fa4d020fc005df6962c259f660cd",
    size_bytes=6_315_951,
    rows=10_042,
    schema={
        "activity_label": str,
        "ctx_a": str,
        "ctx_b": str,
        "endings": tuple[str, str, str, str],
        "source_id": str,
        "label": Literal["0", "1", "2", "3"],
    },
)
_TASK = "Choose the most likely continuation of this passage."
# The marks of a wikiHow article's structure, with any full stop before them.
_MARK = re.compile(r"([.!?:]?)\s*(?:\[(?:header|title|step|substeps)\]\s*)+")


class HellaSwag(Benchmark):
    name = "hellaswag"
    title = "HellaSwag"
    licence = "MIT"
    credit = "Zellers et al. 2019"
    private = False
    grader = "choice"
    data = (VALIDATION,)
    paper = "endings"

    def cases(self) -> Iterator[Case]:
        # The data's own `ind` repeats, so the id is the row's number.
        for number, row in enumerate(self.rows(*self.data)):
            opening = row["ctx_b"][:1].upper() + row["ctx_b"][1:]
            passage = f"{row['activity_label']}: {_prose(row['ctx_a'])} {opening}"
            item = Item(passage, [_prose(ending) for ending in row["endings"]], int(row["label"]))
            yield choice_case(_TASK, item, id=f"hellaswag-{number}", category=row["source_id"].partition("~")[0])

    def paper_questions(self) -> Iterator[Question]:
        for number, row in enumerate(self.rows(*self.data)):
            passage = _as_published(f"{row['activity_label']}: {row['ctx_a']} {row['ctx_b'].capitalize()}")
            item = Item(passage, [_as_published(ending) for ending in row["endings"]], int(row["label"]))
            yield by_ending(item, id=f"hellaswag-{number}", category=row["source_id"].partition("~")[0])


def _as_published(text: str) -> str:
    """Rougher than `_prose`: it leaves doubled full stops, and published likelihoods are of that text."""
    return re.sub(r" \[title\]|(\[.*?\])", lambda mark: "" if mark[1] else ". ", text.strip()).replace("  ", " ")


def _prose(text: str) -> str:
    return _MARK.sub(lambda mark: f"{mark[1] or '.'} " if mark.start() else "", text.strip()).strip()
