"""AIME: both papers of each year, with a whole number below 1,000 for each answer.

2026 is kept as published, though another project reports that its problem 25 should have the answer 340.
"""

from collections.abc import Sequence
from typing import ClassVar

from suites.benchmarks.base import Benchmark, Case
from suites.benchmarks.math500 import PROMPT
from suites.data.pins import Pin
from suites.tables.hub import HUGGING_FACE


def _year(year: int, path: str, sha256: str, size_bytes: int) -> Pin:
    url, schema = f"{HUGGING_FACE}/datasets/{path}", {"problem": str, "answer": int | str}
    return Pin(url, sha256=sha256, size_bytes=size_bytes, rows=30, schema=schema, part=str(year))


class Aime(Benchmark):
    name = "aime"
    title = "AIME"
    licence = "© MAA"
    credit = "Mathematical Association of America"
    private = False
    grader = "math"
    data: ClassVar[Sequence[Pin]] = (
        _year(
            2024,
            "HuggingFaceH4/aime_2024/resolve/2fe88a2f1091d5048c0f36abc874fb997b3dd99a/data/train-00000-of-00001.parquet",
            "26139847601a5037c237d5928b195e7260ca8074cf4f264b794af42847f79ccf",
            81_670,
        ),
        _year(
            2025,
            "math-ai/aime25/resolve/563bb8404243c5f09de6ec262f2db674fe5bce9b/test.jsonl",
            "b4e273c02d3e7fe1b74b59eae768fc8230bfb0f79539890cb56f4361caac0331",
            15_813,
        ),
        _year(
            2026,
            "math-ai/aime26/resolve/79037aebdb6580008fb960d17cb21fd3099083e3/aime2026.jsonl",
            "52822957957a3f577d1e9706c36a66a8108a3f99b6aff424cfb72dff0094a9ee",
            0,
        ),
    )
    template = Case(PROMPT, "{{answer}}", id="aime-{{part}}-{{row_number}}", category="{{part}}")


# Model cards give one year, which needs only its own file and is then no subset.
class Aime2024(Aime):
    name, title, data = "aime_2024", "AIME 2024", Aime.data[:1]


class Aime2025(Aime):
    name, title, data = "aime_2025", "AIME 2025", Aime.data[1:2]


class Aime2026(Aime):
    name, title, data = "aime_2026", "AIME 2026", Aime.data[2:]
