"""Reads many questions that differ in little but their prompts and answers, as the rows of a table do."""

from typing import Any, NamedTuple

from protocol.questions import Question
from suites.graders import GRADERS
from suites.parsing.nodes import JSON_NULL, DerivedId, Invalid, MetadataText, Plain, Problem
from suites.schema.fields import is_null, to_json
from suites.schema.grader_options import read_grader, read_spelling, with_answer
from suites.schema.likely_mistakes import cannot_fail
from suites.schema.questions import id_of_prompt, read_question

# A question, and its fields as the fingerprint takes them.
Read = tuple[Question, dict[str, Any]]

_SHARED = ("category", "tags", "cluster", "system", "grader")
_KEYS = frozenset((*_SHARED, "id", "prompt", "expected", "metadata"))
_ANSWERED_BY_EXPECTED = frozenset(kind for kind in GRADERS if GRADERS[kind].__struct_fields__[:1] == ("expected",))
_MOST_KEPT = 256
_LONGEST_KEPT = 200


class _Model(NamedTuple):
    """A sound question that was read in full."""

    question: Question
    fields: dict[str, Any]
    opening: list[dict[str, Any]]
    grader: dict[str, Any]
    # By expected answer.
    graders: dict[Any, tuple[dict[str, Any], str]]
    # Holds the nodes that its key knows by their identity.
    shared: list[Any]


class _Options(tuple[tuple[str, type, str], ...]):
    """A grader without its answer. Each value has its type, since 1 and "1" are equal as nodes."""


_BY_VALUE = str, _Options


def _answer_apart(node: dict[str, Any]) -> dict[str, Any]:
    """With the `expected` of a grader that has only plain options beside that grader, which means the same."""
    grader = node.get("grader")
    if type(grader) is not dict or "expected" in node or "expected" not in grader:
        return node
    if type(kind := grader.get("type")) is not str or kind not in _ANSWERED_BY_EXPECTED:
        return node
    options = []
    for name, value in grader.items():
        if not isinstance(value, str) or value is JSON_NULL:
            return node
        if name != "expected":
            options.append((name, type(value), value))
    return node | {"grader": _Options(options), "expected": grader["expected"]}


class AlikeQuestions:
    """Gives what `read_question` gives, and leaves it all that is new, unusual or faulty. One serves a suite."""

    def __init__(self, defaults: dict[str, Any], *, strict: bool, resumed: bool) -> None:
        self._defaults, self._strict, self._resumed = defaults, strict, resumed
        self._models: dict[tuple[Any, ...], _Model] = {}

    def read(self, node: Any, problems: list[Problem]) -> Read | None:
        key = None
        if type(node) is dict and not self._strict and type(node.get("prompt")) is str and _KEYS.issuperset(node):
            split = _answer_apart(node)
            key = tuple([each if type(each) in _BY_VALUE else id(each) for each in map(split.get, _SHARED)])
            if (model := self._models.get(key)) and (alike := self._like(model, split)):
                return alike
        read = read_question(node, self._defaults, problems, strict=self._strict, resumed=self._resumed)
        if key and read and not problems and len(self._models) < _MOST_KEPT and key not in self._models:
            written = split.get("grader")
            # Unless its answer stands beside its grader, another question's would be a second one.
            if not is_null(written) and "expected" in split:
                if type(written) is _Options:
                    written = {name: value for name, _, value in written}
                grader = {} if written is None else read_spelling(written)
                shared = list(map(split.get, _SHARED))
                self._models[key] = _Model(*read, read[1]["messages"][:-1], grader, {}, shared)
        return read

    def _like(self, model: _Model, node: dict[str, Any]) -> Read | None:
        name, expected, metadata = node.get("id"), node.get("expected"), node.get("metadata")
        if (
            (type(expected) is not str and (type(expected) is not Plain or is_null(expected)))
            or (metadata is not None and type(metadata) is not MetadataText)
            or (name is not None and ((type(name) is not str and type(name) is not DerivedId) or not name.strip()))
        ):
            return None
        # Unquoted, 1 and true may mean something else.
        key = expected if type(expected) is str else (expected,)
        if not (graded := model.graders.get(key)):
            try:
                graded = with_answer(model.fields["grader"], expected) or read_grader(
                    model.grader, expected, self._defaults["grader"]
                )
            except Invalid:
                return None
            if not self._resumed and any(cannot_fail({"grader": graded[0], "tool_choice": None}, graded[1])):
                return None
            if len(model.graders) < _MOST_KEPT and len(expected) < _LONGEST_KEPT:
                model.graders[key] = graded
        first, fields = model.question, model.fields.copy()
        fields["messages"] = messages = [*model.opening, {"role": "user", "content": node["prompt"]}]
        prompt = to_json({"messages": messages})
        fields["id"] = name = id_of_prompt(prompt) if name is None else str(name)
        fields["grader"], grader = graded
        row = str(metadata) if metadata else ""
        return Question(name, first.category, prompt, grader, first.tags, first.cluster, None, row, bool(row)), fields
