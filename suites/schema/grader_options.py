"""A question's grader from any of its spellings: a mapping, a type with `expected` beside it, or the defaults."""

import functools
import re
from decimal import Decimal
from typing import Annotated, Any

from suites.graders import COMBINATIONS, GRADERS, load_grader
from suites.graders.base import BadOption, Grader
from suites.graders.combinations import MOST_LEVELS, MOST_PARTS
from suites.parsing.amounts import plain_number
from suites.parsing.nodes import JSON_NULL, Invalid, Problem, line_of, refusal
from suites.schema.fields import read_choice, read_type, record, to_json, unknown_key, within

DEFAULT_TYPE = "exact"
TYPES = (DEFAULT_TYPE, *(kind for kind in GRADERS if kind != DEFAULT_TYPE))
# Each option, with the types of grader that have it.
OPTIONS = {
    option: [kind for kind in GRADERS if option in GRADERS[kind].__struct_fields__]
    for grader in GRADERS.values()
    for option in grader.__struct_fields__
}

# Data sets have columns of these names, so such a column is an option only in a row whose grader has it.
COMMON_HEADINGS = frozenset(("labels", "subset"))
COLUMN_OPTIONS = [option for option in OPTIONS if option not in COMMON_HEADINGS]

# Any other option is left out while at its default, so adding one changes no question's text or fingerprint.
_ALWAYS_WRITTEN = {"case_sensitive", "strip", "flags", "tolerance", "ordered", "allow_additional"}
_ANSWERED_BY_NUMBER = {kind for kind, grader in GRADERS.items() if grader.__annotations__.get("expected") is Decimal}
_DRESSED = re.compile(r"[^-+.0-9eE]")


@functools.cache
def answer_option(kind: str) -> str:
    """What a question's own `expected` stands for: `pattern` under regex, for one."""
    return GRADERS[kind].__struct_fields__[0]


@functools.cache
def _unwritten_defaults(kind: str) -> list[tuple[str, Any]]:
    return [item for item in record(GRADERS[kind]).defaults.items() if item[0] not in _ALWAYS_WRITTEN]


def read_spelling(node: Any, level: int = 1) -> dict[str, Any]:
    """The grader as a mapping whose type, if it has one, is known. Its options are still nodes."""
    if isinstance(node, list):
        return _combination("all", node, level)
    if isinstance(node, dict):
        if node.get("type") in COMBINATIONS and node.keys() == {"type", "of"}:
            return _combination(str(node["type"]), node["of"], level)
        if kind := next((kind for kind in COMBINATIONS if kind in node or node.get("type") == kind), None):
            if list(node) != [kind]:
                raise refusal(f"must hold `{kind}` alone, as in {{{kind}: [GRADER, ...]}}. Put options in its graders.")
            return _combination(kind, node[kind], level)
    if isinstance(node, str):
        return {"type": read_choice(TYPES, node)}
    if not isinstance(node, dict):
        raise refusal("must be a type or a mapping, such as {type: exact, expected: Oslo}.")
    read_type(TYPES, node, DEFAULT_TYPE)
    return node


WrittenGrader = Annotated[Grader, read_spelling]
# Its type depends on the grader.
WrittenAnswer = Annotated[Any, lambda node: node]


def _combination(kind: str, inner: Any, level: int) -> dict[str, Any]:
    inner = inner if isinstance(inner, list) else [inner]
    if level > MOST_LEVELS:
        raise refusal(f"is past the limit of {MOST_LEVELS} levels of lists, `any` and `not`. Flatten it.")
    if not 0 < len(inner) <= MOST_PARTS:
        raise refusal(f"must list from 1 to {MOST_PARTS} graders.")
    return {"type": kind, "of": [read_spelling(each, level + 1) for each in inner]}


def leaves(grader: dict[str, Any]) -> list[dict[str, Any]]:
    """The graders that a combination comes down to, or else the grader itself."""
    return [leaf for each in grader["of"] for leaf in leaves(each)] if grader.get("type") in COMBINATIONS else [grader]


def check_defaults(grader: dict[str, Any], problems: list[Problem]) -> dict[str, Any]:
    """The sound part of a suite's default grader, so that a fault in it is reported once."""
    if grader.get("type") in COMBINATIONS:
        return grader
    sound = {}
    for option, value in grader.items():
        try:
            if option == "expected":
                raise refusal("belongs to each question. Move it there.")
            if option in OPTIONS:
                record(GRADERS[OPTIONS[option][0]]).readers[option](value)
            elif option != "type":
                problems.append(Problem(unknown_key(option, value, ["type", *OPTIONS]), line_of(grader, option)))
            sound[option] = value
        except Invalid as invalid:
            problems += within(grader, option, invalid.problems)
    return sound


def read_grader(written: dict[str, Any], expected: Any, defaults: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The grader's options, and the same as `Question.grader`. A default applies to every type that has the option."""
    if defaults.get("type") in COMBINATIONS:
        written, defaults = written or defaults, {}
    kind = written.get("type") or defaults.get("type") or DEFAULT_TYPE
    if kind in COMBINATIONS:
        if expected is not None and not any(_lacks_answer(leaf, defaults) for leaf in leaves(written)):
            raise Invalid(Problem("is used by none of the graders. Remove it, or one of theirs.", path=("expected",)))
        options = _read_parts(written, expected, defaults)
        try:
            load_grader(combined := to_json(options)).check()
        except BadOption as bad:
            raise refusal(bad.advice) from None
        return options, combined
    fields = record(GRADERS[kind])
    node = {"type": kind, **written}
    if len(node) > 1:
        # A data frame writes null where a row has no value.
        node = {key: value for key, value in node.items() if value is not JSON_NULL or key not in fields.defaults}
    problems: list[Problem] = []
    if expected is not None:
        if answer_option(kind) in written:
            problems.append(Problem("is given in the grader and beside it. Remove either.", path=("expected",)))
        node[answer_option(kind)] = expected
    for option in defaults:
        if option in fields.kinds:
            node.setdefault(option, defaults[option])
    if not fields.keys.issuperset(node):
        for option in [option for option in node if option in OPTIONS and option not in fields.kinds]:
            advice = f"is not an option of {kind}. Remove it, or name the type: {' or '.join(OPTIONS[option])}."
            problems.append(Problem(advice, path=(option,)))
            del node[option]
    # Only the answer is read as a reply would be: a tolerance of 5% is not one of 5.
    if kind in _ANSWERED_BY_NUMBER and isinstance(text := node.get("expected"), str) and not text.isdigit():
        try:
            node["expected"] = plain_number(text) if _DRESSED.search(text) else text
        except Invalid as invalid:
            node["expected"] = invalid
    options = fields.read_sound_fields(node, problems)
    if not problems:
        for option, default in _unwritten_defaults(kind):
            if options[option] == default or (default == () and not options[option]):
                del options[option]
        text = to_json(options)
        try:
            load_grader(text).check()
        except BadOption as bad:
            problems.append(Problem(bad.advice, path=(bad.option,)))
        else:
            return options, text
    unknown = iter([key for key in written if key != "type" and key not in OPTIONS])
    lines = [line_of(written, each.path[0] if each.path else next(unknown, None)) for each in problems]
    raise Invalid(*(each._replace(line=each.line or line) for each, line in zip(problems, lines, strict=True)))


def with_answer(options: dict[str, Any], expected: str) -> tuple[dict[str, Any], str] | None:
    """What `read_grader` gives for another `expected` beside the same grader, if that is a plain and sound one."""
    kind = options["type"]
    fields, option = record(GRADERS[kind]), answer_option(kind)
    if kind in COMBINATIONS or option in fields.defaults or (kind in _ANSWERED_BY_NUMBER and _DRESSED.search(expected)):
        return None
    try:
        options = options | {option: fields.readers[option](expected)}
        text = to_json(options)
        # Any number is a sound answer, and the other options have been checked.
        if kind != "numeric":
            load_grader(text).check()
    except (Invalid, BadOption):
        return None
    return options, text


def _lacks_answer(written: dict[str, Any], defaults: dict[str, Any]) -> bool:
    kind = written.get("type") or defaults.get("type") or DEFAULT_TYPE
    return answer_option(kind) not in written and answer_option(kind) in record(GRADERS[kind]).required


def _read_parts(written: dict[str, Any], expected: Any, defaults: dict[str, Any]) -> dict[str, Any]:
    """The question's own `expected` goes to each part that needs an answer and has none."""
    if written.get("type") in COMBINATIONS:
        return {"type": written["type"], "of": [_read_parts(each, expected, defaults) for each in written["of"]]}
    return read_grader(written, expected if _lacks_answer(written, defaults) else None, defaults)[0]
