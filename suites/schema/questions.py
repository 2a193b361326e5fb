"""What a suite and a question may hold, and the one form that every spelling of a question comes to."""

import copy
import functools
import hashlib
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Struct, structs

from protocol.questions import Question
from suites.graders import GRADERS
from suites.graders.base import JsonValue
from suites.identity import told
from suites.parsing.encodings import known_encoding
from suites.parsing.nodes import JSON_NULL, Invalid, Mapping, MetadataText, Problem, line_of, refusal
from suites.schema.conversation import Content, Message, Tool, prompt_text
from suites.schema.fields import is_null, json_value, meant_key, one_slip_from, read_text, record, to_json, within
from suites.schema.grader_options import (
    COLUMN_OPTIONS,
    OPTIONS,
    WrittenAnswer,
    WrittenGrader,
    answer_option,
    check_defaults,
    leaves,
    read_grader,
)
from suites.schema.images import Images, after_images, with_images
from suites.schema.later_turns import FollowUp, MaxTurns, conversation_options, take_results
from suites.schema.likely_mistakes import cannot_fail, likely_mistakes, result_mistakes

DEFAULT_CATEGORY = "general"
# Taken for our keys, in any letter case.
OTHER_KEYS = {"question": "prompt", "answer": "expected", "image": "images"}


def read_id(node: Any) -> str:
    if not (text := read_text(node)).strip():
        raise refusal("is empty. Give it a text, or leave it out.")
    return text


def _read_metadata(node: Any) -> str:
    if type(node) is MetadataText:
        return str(node)
    if not isinstance(node, dict):
        raise refusal("must be a mapping, such as {source: helpdesk}.")
    return to_json(json_value(node)) if node else ""


def _unread(node: Any) -> Any:
    return node


Id = Annotated[str, read_id]
Metadata = Annotated[str, _read_metadata]


class WrittenQuestion(Struct):
    id: Id | None = None
    category: str | None = None
    tags: tuple[str, ...] | None = None
    cluster: str | None = None
    system: Content | None = None
    prompt: Content | None = None
    messages: tuple[Message, ...] | None = None
    images: Images | None = None
    tools: tuple[Tool, ...] | None = None
    tool_choice: JsonValue | None = None
    grader: WrittenGrader | None = None
    expected: WrittenAnswer = None
    follow_ups: tuple[FollowUp, ...] | None = None
    max_turns: MaxTurns | None = None
    metadata: Metadata | None = None


class Range(Struct):
    min: Decimal
    max: Decimal
    step: Decimal = Decimal(1)


class Templating(Struct):
    """The keys that make a question a template."""

    variables: Annotated[Any, _unread] = None
    constraints: tuple[str, ...] = ()
    count: Annotated[Any, _unread] = None


class SuiteDefaults(Struct):
    system: Content | None = None
    category: str | None = None
    grader: WrittenGrader | None = None


class SuiteHeader(Struct):
    schema_version: Literal["1"] = "1"
    name: str | None = None
    description: str | None = None
    defaults: Annotated[SuiteDefaults, _unread] | None = None


def _read_mapping(node: Any) -> Any:
    if not isinstance(node, dict):
        raise refusal('must be the fields of one question, such as {prompt: "{{ text }}", expected: "{{ label }}"}.')
    return node


class SuiteData(Struct):
    """The keys that take the place of `questions` in a suite that is made from a table."""

    data: str
    question: Annotated[dict[str, Any], _read_mapping] | None = None
    sheet: str | None = None
    encoding: Annotated[str, lambda node: known_encoding(read_text(node))] | None = None


_written = record(WrittenQuestion)
KEYS = frozenset(_written.readers)
# Taken for metadata, these would quietly change what is asked or how it is graded.
_NOT_METADATA = ("system_prompt", "grader_type", "defaults", "questions")
_ANSWER_OPTIONS = {answer_option(kind) for kind in GRADERS}


def read_header(node: dict[str, Any], problems: list[Problem]) -> dict[str, Any]:
    """Keeps what is sound, so that the questions are still checked after a fault here."""
    found: list[Problem] = []
    header = record(SuiteHeader).read_sound_fields(node, found)
    in_defaults: list[Problem] = []
    in_grader: list[Problem] = []
    written = header["defaults"] or {}
    defaults = header["defaults"] = record(SuiteDefaults).read_sound_fields(written, in_defaults)
    defaults["grader"] = check_defaults(defaults["grader"] or {}, in_grader)
    found += within(node, "defaults", (*in_defaults, *within(written, "grader", tuple(in_grader))))
    problems += [each if each.path else each._replace(advice=f"the suite {each.advice}") for each in found]
    return header


def read_question(
    node: Any, defaults: dict[str, Any], problems: list[Problem], *, strict: bool, resumed: bool = False
) -> tuple[Question, dict[str, Any]] | None:
    """The question, and its fields for the fingerprint. `strict` adds likely mistakes to empty `problems`."""
    meant: set[str | None] = set()
    if isinstance(node, dict) and not KEYS.issuperset(node):
        node, meant = _sort_unknown_keys(node, problems)
    written = _written.read_sound_fields(node, problems)
    if not isinstance(node, dict):
        return None
    faulty = meant | {problem.path[0] for problem in problems if problem.path} if problems else ()
    options, grader = None, ""
    follow_ups = written["follow_ups"] or ()
    # Where a later reply is graded, the first need not be.
    optional = ("follow_ups" in faulty or any(map(_is_graded, follow_ups))) and not _is_graded(written)
    if "grader" not in faulty and "expected" not in faulty:
        try:
            options, grader = read_grader(written["grader"] or {}, written["expected"], defaults["grader"])
        except Invalid as invalid:
            problems += [] if optional else [_grader_problem(node, problem) for problem in invalid.problems]
    fields = {
        "id": written["id"],
        "category": _first_given(written["category"], defaults["category"]),
        "tags": written["tags"] or (),
        "messages": [] if "prompt" in faulty or "messages" in faulty else _messages(written, node, defaults, problems),
        "tools": written["tools"] or (),
        "tool_choice": written["tool_choice"],
        "grader": options,
    }
    if (images := written["images"]) and fields["messages"]:
        if not (shown := with_images(fields["messages"], images)):
            problems.append(Problem("go with a user message. Add one.", line_of(node, "images"), ("images",)))
        fields["messages"] = shown or fields["messages"]
    results = take_results(fields["tools"]) if fields["tools"] else {}
    checks = _Checks("tools" not in faulty, strict, resumed, bool(results or follow_ups))
    problems += checks.faults(fields, node)
    mistakes = checks.mistakes(fields, grader, node)
    if checks.converses:
        later = [
            _follow_up(each, each_node, fields, defaults, checks, problems, mistakes)
            for each, each_node in zip(follow_ups, node["follow_ups"] if follow_ups else (), strict=True)
        ]
        fields["grader"] = conversation_options(options, later, results, written["max_turns"], node, problems)
        grader = to_json(fields["grader"])
        if strict and results:
            mistakes += result_mistakes(fields["tools"], results, node["tools"])
    sound = not problems
    problems += mistakes
    if not sound:
        return None
    prompt = prompt_text(fields, node)
    if fields["id"] is None:
        fields["id"] = id_of_prompt(told(prompt, grader))
    if written["cluster"] is not None:
        fields["cluster"] = written["cluster"]
    tags, cluster, metadata = tuple(fields["tags"]), written["cluster"], written["metadata"] or ""
    is_row = type(node.get("metadata")) is MetadataText
    question = Question(fields["id"], fields["category"], prompt, grader, tags, cluster, None, metadata, is_row)
    if sources := [found.source for each in (written, *follow_ups) for found in each["images"] or ()]:
        question = structs.replace(question, image_sources=tuple(sources))
    return question, fields


class _Checks(NamedTuple):
    """Those of one grader, beside the rest of its question."""

    tools_read: bool
    strict: bool
    resumed: bool
    converses: bool

    def faults(self, fields: dict[str, Any], node: Any) -> list[Problem]:
        options = fields["grader"]
        is_part = options and (self.converses or leaves(options) != [options])
        if is_part and any(GRADERS[leaf["type"]].converses for leaf in leaves(options)):
            advice = "plays the whole conversation. Remove other graders, `follow_ups` and the tools' results."
            return [Problem(advice, line_of(node, "grader"), ("grader",))]
        needs_tools = options and any(GRADERS[leaf["type"]].needs_tools for leaf in leaves(options))
        # BFCL also asks whether a model that is offered nothing makes a call up.
        may_offer_none = options and options.get("bfcl_rules") and not options["expected"]
        if needs_tools and not fields["tools"] and self.tools_read and not may_offer_none:
            advice = "checks tool calls, but the question offers no tool. Add `tools`."
            return [Problem(advice, line_of(node, "grader"), ("grader",))]
        return []

    def mistakes(self, fields: dict[str, Any], grader: str, node: Any) -> list[Problem]:
        if self.resumed:
            return []
        found = (
            likely_mistakes(fields, grader, tools_read=self.tools_read, converses=self.converses)
            if self.strict
            else cannot_fail(fields, grader)
        )
        return [each._replace(line=_line_of_path(node, each.path)) for each in found]


def _is_graded(written: dict[str, Any]) -> bool:
    """A data frame writes null where a row has no value."""
    return written["grader"] is not None or not (written["expected"] is None or written["expected"] is JSON_NULL)


def _follow_up(
    written: dict[str, Any],
    node: Any,
    fields: dict[str, Any],
    defaults: dict[str, Any],
    checks: _Checks,
    problems: list[Problem],
    mistakes: list[Problem],
) -> dict[str, Any]:
    """As the `Conversation` grader holds it. Its own grader is read and checked as a question's is."""

    def placed(found: list[Problem]) -> list[Problem]:
        return [each._replace(line=each.line or line_of(node), path=("follow_ups", *each.path)) for each in found]

    prompt = after_images(written["prompt"], written["images"]) if written["images"] else written["prompt"]
    if not _is_graded(written):
        return {"prompt": prompt}
    try:
        options, grader = read_grader(written["grader"] or {}, written["expected"], defaults["grader"])
    except Invalid as invalid:
        problems += placed([_grader_problem(node, problem) for problem in invalid.problems])
        return {}
    own: dict[str, Any] = fields | {"grader": options, "messages": [], "tool_choice": None}
    problems += placed(checks.faults(own, node))
    mistakes += placed([each for each in checks.mistakes(own, grader, node) if each.path[:1] == ("grader",)])
    return {"prompt": prompt, "grader": options}


def id_of_prompt(prompt: str) -> str:
    """It survives new rows, a new order and a corrected answer, as a number would not."""
    return f"q-{hashlib.sha256(prompt.encode()).hexdigest()[:16]}"


def with_our_keys(node: dict[str, Any], *, is_row: bool) -> dict[str, Any]:
    """With `prompt` for `question` and `expected` for `answer`, and the other keys of a table's row as metadata."""
    renamed = copy.copy(node)
    for key in node:
        if (ours := OTHER_KEYS.get(key.lower())) and ours not in renamed:
            renamed[ours] = renamed.pop(key)
            if isinstance(renamed, Mapping):
                renamed.lines = renamed.lines | {ours: renamed.lines.get(key, renamed.line)}
    # Where nothing is asked, one of the other keys was meant to, and is better named as unknown.
    if is_row and "metadata" not in node and ("prompt" in renamed or "messages" in renamed):
        others = {key: renamed.pop(key) for key in node if _is_other(key) and not _names_grader(key, node[key])}
        renamed["metadata"] = {key: value for key, value in others.items() if not is_null(value)}
    return renamed


def _names_grader(key: str, value: Any) -> bool:
    return key.lower() == "type" and isinstance(value, str) and bool(one_slip_from(value.lower(), GRADERS))


@functools.lru_cache(maxsize=1024)
def _is_other(key: str) -> bool:
    ours = (*_written.readers, *OTHER_KEYS, *COLUMN_OPTIONS, *Templating.__struct_fields__, *_NOT_METADATA)
    return not one_slip_from(key.lower(), ours)


def _sort_unknown_keys(node: dict[str, Any], problems: list[Problem]) -> tuple[dict[str, Any], set[str | None]]:
    """The question less any grader's options, and the keys that are absent only because they were misnamed."""
    rest = copy.copy(node)
    meant: set[str | None] = set()
    for key in [key for key in node if key not in _written.readers]:
        if key in OPTIONS:
            advice = f"is an option of {' and '.join(OPTIONS[key])}. Move it into `grader`."
            problems.append(Problem(advice, line_of(node, key), (str(key),)))
            del rest[key]
        elif ours := OTHER_KEYS.get(key.lower()):
            problems.append(Problem(f"is another name for `{ours}`. Remove either.", line_of(node, key), (str(key),)))
            del rest[key]
        elif key in Templating.__struct_fields__:
            problems.append(Problem("belongs to a template. Add `variables`.", line_of(node, key), (str(key),)))
            del rest[key]
            continue
        meant.add("expected" if key in _ANSWER_OPTIONS else meant_key(key, _written.readers))
    return rest, meant - node.keys()


def _first_given(own: str | None, default: str | None) -> str:
    return own if own is not None else default if default is not None else DEFAULT_CATEGORY


def _line_of_path(node: Any, path: tuple[str, ...]) -> int | None:
    line = None
    for key in path:
        if isinstance(node, dict) and key in node:
            line, node = line_of(node, key), node[key]
    return line


def _grader_problem(node: dict[str, Any], problem: Problem) -> Problem:
    """Names the field as the author wrote it: `expected` may stand beside the grader."""
    in_grader = isinstance(node.get("grader"), dict) and bool(node["grader"].keys() - {"type"})
    if problem.path[:1] == ("expected",) and ("expected" in node or not in_grader):
        return problem._replace(line=problem.line or line_of(node, "expected"))
    return within(node, "grader", (problem,))[0]


def _messages(
    written: dict[str, Any], node: dict[str, Any], defaults: dict[str, Any], problems: list[Problem]
) -> list[dict[str, Any]]:
    def fault(key: str, advice: str) -> None:
        problems.append(Problem(advice, line_of(node, key), (key,)))

    messages: list[dict[str, Any]] | None = written["messages"]
    if written["prompt"] is not None:
        if messages is not None:
            fault("prompt", "stands for one user message, so it cannot join `messages`. Remove either.")
        messages = [{"role": "user", "content": written["prompt"]}]
    elif messages is None:
        fault("prompt", "is missing. Add it, or `messages`.")
    elif not messages:
        fault("messages", "is empty. Add a message with role user.")
    system = written["system"] if "system" in node else defaults["system"]
    if not system or not messages:
        return messages or []
    if all(message["role"] != "system" for message in messages):
        return [{"role": "system", "content": system}, *messages]
    if "system" in node:
        fault("system", "is given in `messages` too. Remove either.")
    return messages
