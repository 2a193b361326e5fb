"""HumanEval+ and MBPP+: functions that must return what the canonical solution does, on many more inputs.

EvalPlus 0.3.1 gives each call 1 s by the clock, or four times the canonical time, and compares in the reply's process,
where an object that equals anything passes. Here all calls share a limit of CPU time, and plain values are compared in
another process. Floats are tolerated at any depth and integers never, where EvalPlus lets integers be near once a task
has returned a float. A match goes by truth, where EvalPlus takes `0` or an empty text for one. One of the 112 inputs of
MBPP task 255 is left out, for its memory.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

from suites.benchmarks.base import Benchmark, Case
from suites.benchmarks.humaneval import completion_prompt
from suites.data.pins import Pin

_SCHEMA = {"task_id": str, "prompt": str, "entry_point": str, "canonical_solution": str, "base_input": list}
HUMANEVAL = Pin(
    "https://raw.githubusercontent.com/evalplus/humanevalplus_release/200defce9e3429d28ca215b6dd061c0f7f31c18b"
    "/HumanEvalPlus.jsonl.gz",
    sha256="272720b90ac375502c8ed23cd791c2a93dfb22a911641a494da74a426c09f101",
    size_bytes=925_932,
    rows=164,
    schema=_SCHEMA | {"plus_input": list, "atol": float},
)
MBPP = Pin(
    "https://raw.githubusercontent.com/evalplus/mbppplus_release/dadf43da556a00f7bacd71cb154f2932757d9144"
    "/MbppPlus.jsonl.gz",
    sha256="af43697e8791c4c149bdfd6b489d8b5412507551ac20e28a439f650b8225db63",
    size_bytes=336_032,
    rows=378,
    schema=_SCHEMA | {"plus_input": list | dict, "atol": float},
)
_MBPP_TASK = "Reply with the whole function in one code block. It must have the name that this test uses:"

# Tasks with more than one right result: any root, a height that is not the slant's, and digits aligned on the right.
_ALSO_RIGHT = {
    "HumanEval/32": "def also_right(x, xs): return abs(poly(xs, x)) <= 1e-4",
    "Mbpp/581": "def also_right(area, b, h): return area == round(b * b + b * (b * b + 4 * h * h) ** 0.5)",
    "Mbpp/558": """def also_right(total, a, b):
    places = [10**power for power in range(len(str(max(a, b))))]
    return total == sum(abs(a // place % 10 - b // place % 10) for place in places)""",
}
# Their texts ask for no order, or only whether a pattern matches.
_COMPARE_AS = dict.fromkeys((2, 7, 111, 140, 232, 249, 579, 769), "set") | dict.fromkeys((737, 787, 794), "truth")
# JSON has no tuples. For each argument, the depths at which its lists stand for them; the last serves for any further.
_TUPLES = {
    ("0",): (2, 116, 132, 222, 261, 273, 394, 421, 424, 429, 470, 560, 579, 596, 616, 630, 726, 740, 744, 809),
    ("1",): (63, 64, 70, 75, 94, 120, 237, 272, 299, 409, 413, 473, 614, 722, 753, 780),
    ("0", ""): (250, 405, 446, 720, 763, 808),
    ("", "0"): (106, 750),
    ("01",): (259, 278, 445),
    ("0123456789",): (580, 615, 791),
}
_DEPTHS = {task: depths for depths, tasks in _TUPLES.items() for task in tasks}
# Nor has it complex numbers.
_NUMBERS: dict[int, tuple[Callable[[Any], object], ...]] = {124: (float, complex), 252: (complex,)}


class _EvalPlus(Benchmark):
    licence = "Apache-2.0"
    credit = "Liu et al. 2023, EvalPlus"
    private = False
    grader = "python_reference"

    def _case(self, row: dict[str, Any], prompt: str, reference: str, **options: str) -> Case:
        grader = {
            "reference_code": f"{reference}\n{_ALSO_RIGHT.get(row['task_id'], '')}",
            "entry_point": row["entry_point"],
            "tolerance": row["atol"] or None,
        }
        return Case(prompt, id=f"{self.name}-{_number(row)}", category="code", grader=grader | options)


class HumanEvalPlus(_EvalPlus):
    name = "humaneval_plus"
    title = "HumanEval+"
    data = (HUMANEVAL,)

    def cases(self) -> Iterator[Case]:
        for row in self.rows(HUMANEVAL):
            prompt, inputs = row["prompt"], _as_json(row["base_input"] + row["plus_input"])
            reference = prompt + row["canonical_solution"]
            yield self._case(row, completion_prompt(prompt), reference, test_inputs=inputs, prelude=prompt)


class MbppPlus(_EvalPlus):
    name = "mbpp_plus"
    title = "MBPP+"
    data = (MBPP,)

    def cases(self) -> Iterator[Case]:
        for row in self.rows(MBPP):
            task, _, test = row["prompt"].strip().strip('"').strip().partition("\nassert ")
            prompt = f"{task.strip()}\n\n{_MBPP_TASK}\n\n```python\nassert {test}\n```"
            inputs, compare_as = _mbpp_inputs(row), _COMPARE_AS.get(_number(row), "value")
            yield self._case(row, prompt, row["canonical_solution"], test_inputs=inputs, compare_as=compare_as)


def _number(row: dict[str, Any]) -> int:
    return int(row["task_id"].partition("/")[2])


def _as_json(inputs: list[Any]) -> str:
    return json.dumps(inputs, separators=(",", ":"))


def _mbpp_inputs(row: dict[str, Any]) -> str:
    task, inputs = _number(row), [*row["base_input"], *row["plus_input"]]
    if task == 255:
        # The result for this one input takes more memory than the sandbox has.
        return _as_json([(colours, size) for colours, size in inputs if (len(colours), size) != (5, 77)])
    if kinds := _NUMBERS.get(task):
        return repr([[kind(one) for kind, one in zip(kinds, call, strict=True)] for call in inputs])
    if depths := _DEPTHS.get(task):
        last = len(depths) - 1
        return repr([[_tupled(one, depths[min(place, last)]) for place, one in enumerate(call)] for call in inputs])
    return _as_json(inputs)


def _tupled(value: Any, depths: str, depth: int = 0) -> Any:
    if isinstance(value, dict):
        return {key: _tupled(item, depths, depth + 1) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = [_tupled(item, depths, depth + 1) for item in value]
    return tuple(items) if str(depth) in depths else items
