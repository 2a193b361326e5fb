"""BFCL v4: the single-turn categories whose functions are Python's, offered as native tools.

Repeated questions are kept, as are four that offer no function and four that no reply can pass.

Unlike in the reference checker: where no call is right, a broken call, a call written as text and a cut reply fail.
Right parallel calls pass in any order, even if one suits two that are expected. Arithmetic is never evaluated. `0` is
not `false` inside an object. Text in another case passes deep inside a value, and for an argument declared as another
type.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, ClassVar

from protocol.questions import Average
from suites.benchmarks.base import Benchmark, Case
from suites.data.pins import Pin
from suites.graders.tool_calls import ANY_CALL

_FOLDER = (
    "https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8"
    "/berkeley-function-call-leaderboard/bfcl_eval/data"
)
# By category: rows, bytes and SHA-256.
_QUESTION_FILES = {
    "simple_python": (400, 283_274, "82dd63ba502eb2520c6b5d1d9a5c4b590e03ff261565175561f6228a367d1991"),
    "multiple": (200, 316_583, "aef168155ebd74b7ac2401198b201343bc7d16d7a3d7e0d4e6d8ee82c6969b2a"),
    "parallel": (200, 171_896, "19f51a82eff42e5d62541aa500115a056eb78f437c2ba1f10415fd7c8e5dda84"),
    "parallel_multiple": (200, 347_080, "8863ea8433239f55c5f016154cf0830853c89f693c6ea270396a2fa121960579"),
    "irrelevance": (240, 159_940, "2b6ed4c2e992cdcf5f1678a701851f944bef7550ee026ed1ddb89efed5be01a6"),
    "live_simple": (258, 260_140, "1af2ac87dca47556db7b7e37e51e28b459a38b594e3c7b3c792b4903598ca0c4"),
    "live_multiple": (1_053, 3_891_277, "fd8ccfad4d911420d0e3341dbe2fff77d1d341da934248b9bb2bda24ab3a10c8"),
    "live_parallel": (16, 15_649, "6c26e9fdc3350cf596e6d1ea9c179cbff834761bccf562f4141ed29a839ca421"),
    "live_parallel_multiple": (24, 82_332, "21d4b9319c1faac431e22757b367ea28917fe467364c3a4b17f16ec06d4f6e79"),
    "live_irrelevance": (884, 2_209_534, "6559fda2beaceb609a2cd2e504c65b4a56cb448e1ef88fddfd199e163d163349"),
    "live_relevance": (16, 47_327, "e03f9e241657a137cba48a89ee12f47bf3fcb7e4f6274263e9c699a0c974203a"),
}
_ANSWER_FILES = {
    "simple_python": (400, 63_627, "90cd5bc653690ee8e459b5b3f3fc9458606f7f3fcbf795bb51b7dc581f8c86dc"),
    "multiple": (200, 32_254, "244e00ce9395df948bcafc7bee64e8f9c87ef70887587d83cae45b13699f3047"),
    "parallel": (200, 66_005, "8a6aa19c1adddc6a5a2f7e40f9dbf30cc7e95815e7b830c90589ab318229e0f0"),
    "parallel_multiple": (200, 74_602, "5ebf24f458c1f16300c05505d83d6f0a1b68b79be273a033febd0d4f840507e3"),
    "live_simple": (258, 46_972, "fec9cfa9744a936f9126981e85a2023da1e63e273eafebc81923a1162fad70ce"),
    "live_multiple": (1_053, 199_668, "97e90d59c5bd76c55a2920ce93e5566e9046307d3f558578f085f9d3a56c3084"),
    "live_parallel": (16, 4_972, "8a9f189ff0e832ebbbbdade1fd95a7dbcc67406e9177df3f0aad76f59ab00350"),
    "live_parallel_multiple": (24, 7_420, "f5b5f360556c5feb51db46fb9f56ee4b304f4b45b161599bbb14161c98a2873f"),
}
_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
# Among an argument's accepted values, this says that it may be left out.
_LEFT_OUT = ""


def _pins(folder: str, files: dict[str, tuple[int, int, str]], schema: dict[str, Any]) -> dict[str, Pin]:
    return {
        part: Pin(f"{folder}/BFCL_v4_{part}.json", sha256=sha256, size_bytes=size, rows=rows, schema=schema, part=part)
        for part, (rows, size, sha256) in files.items()
    }


QUESTIONS = _pins(
    _FOLDER, _QUESTION_FILES, {"id": str, "question": tuple[list[dict[str, str]]], "function": list[dict[str, Any]]}
)
ANSWERS = _pins(
    f"{_FOLDER}/possible_answer", _ANSWER_FILES, {"id": str, "ground_truth": list[dict[str, dict[str, list[Any]]]]}
)


class Bfcl(Benchmark):
    name = "bfcl"
    title = "BFCL"
    licence = "Apache-2.0"
    credit = "Patil et al. 2025, UC Berkeley"
    private = False
    grader: ClassVar[Mapping[str, Any]] = {"type": "tool_calls", "ordered": False, "bfcl_rules": True}
    data = (*QUESTIONS.values(), *ANSWERS.values())
    question_count = sum(pin.rows for pin in QUESTIONS.values())
    averages: ClassVar[Mapping[str, Average]] = {
        "non-live (Java and JavaScript left out)": Average(
            ("simple_python", "multiple", "parallel", "parallel_multiple")
        ),
        "live": Average(("live_simple", "live_multiple", "live_parallel", "live_parallel_multiple"), by_case=True),
        "irrelevance detection": Average(("irrelevance", "live_irrelevance")),
        "relevance detection": Average(("live_relevance",)),
    }

    def cases(self) -> Iterator[Case]:
        answers = {row["id"]: row["ground_truth"] for pin in ANSWERS.values() for row in self.rows(pin)}
        for category, pin in QUESTIONS.items():
            for row in self.rows(pin):
                expected: Any = ANY_CALL if category == "live_relevance" else []
                if category in ANSWERS:
                    offered = {function["name"]: function["parameters"] for function in row["function"]}
                    calls = (item for call in answers[row["id"]] for item in call.items())
                    expected = [_expected_call(name, accepted, offered[name]) for name, accepted in calls]
                tools = list(map(_tool, row["function"]))
                yield Case(row["question"][0], expected, id=row["id"], category=category, tools=tools)


def _tool_name(name: str) -> str:
    """APIs refuse a dot in it."""
    return name.replace(".", "_")


def _argument_name(name: str) -> str:
    """One has a letter beyond ASCII, which Anthropic's API refuses."""
    return name.replace("ñ", "ni")


def _tool(function: dict[str, Any]) -> dict[str, Any]:
    converted = {"name": _tool_name(function["name"]), "parameters": _json_schema(function["parameters"])}
    return {"type": "function", "function": function | converted}


def _json_schema(schema: dict[str, Any]) -> dict[str, Any]:
    converted = schema | {"type": _JSON_TYPES.get(schema["type"], schema["type"])}
    if "items" in schema:
        converted["items"] = _json_schema(schema["items"])
    if "properties" in schema:
        converted["properties"] = {_argument_name(key): _json_schema(one) for key, one in schema["properties"].items()}
    if "required" in schema:
        converted["required"] = list(map(_argument_name, schema["required"]))
    return converted


def _expected_call(name: str, accepted: dict[str, list[Any]], parameters: dict[str, Any]) -> dict[str, Any]:
    """Where the answer and the function disagree, a call must satisfy both."""
    declared, required = parameters["properties"], parameters["required"]
    any_of: dict[str, list[Any]] = {_argument_name(key): [] for key in required}
    optional = []
    for key, values in accepted.items():
        if key in declared or _LEFT_OUT not in values:
            any_of[_argument_name(key)] = _values(values, declared[key]) if key in declared else []
            if _LEFT_OUT in values and key not in required:
                optional.append(_argument_name(key))
    # What can only be left out is no argument of the call.
    any_of = {key: values for key, values in any_of.items() if values or key not in optional}
    return {"name": _tool_name(name), "any_of": any_of, "optional": [key for key in optional if key in any_of]}


def _values(accepted: list[Any], schema: dict[str, Any]) -> list[Any]:
    """Every value that the leaderboard accepts for an argument, but for its spelling."""
    values = [value for each in accepted if each != _LEFT_OUT for value in _spelt_out(each)]
    kind, item_kind = schema["type"], schema.get("items", {}).get("type")
    if kind == "float":
        values = [float(value) if type(value) is int else value for value in values]
    if item_kind == "float":
        whole = [value for value in values if isinstance(value, list) and any(type(item) is int for item in value)]
        values += [list(map(float, value)) for value in whole]
    if _LEFT_OUT in accepted:
        # An empty text or list is as good as none.
        if kind in ("string", "any") or any(isinstance(value, str) for value in values):
            values.append("")
        if kind in ("array", "tuple"):
            values.append([])
    return values


def _spelt_out(value: Any) -> list[Any]:
    """An object, alone or in a list, has accepted values for each of its keys in turn."""
    if isinstance(value, list):
        return list(map(list, product(*map(_spelt_out, value))))
    if not isinstance(value, dict):
        return [value]
    choices = [[{key: one} for one in values] + [{}] * (_LEFT_OUT in values) for key, values in value.items()]
    return [{key: one for choice in chosen for key, one in choice.items()} for chosen in product(*choices)]
