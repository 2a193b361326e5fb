"""JSON Schema with exact numbers and asserted formats. Nothing is ever fetched. Slow to import: do so late."""

import contextlib
import difflib
import functools
import graphlib
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal

import jsonschema
import referencing.jsonschema
from msgspec import UNSET, DecodeError, Struct, UnsetType
from msgspec.json import decode
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable

from suites.graders.patterns.search import Engine, decide
from suites.graders.values.decimals import is_multiple
from suites.graders.values.json_values import NotJson, read_json

_LATEST = jsonschema.Draft202012Validator
_OLDER = (
    jsonschema.Draft4Validator,
    jsonschema.Draft6Validator,
    jsonschema.Draft7Validator,
    jsonschema.Draft201909Validator,
)
RULES = {keyword for draft in (_LATEST, *_OLDER) for keyword in draft.VALIDATORS}
_KEYWORDS = RULES | {"$id", "$schema", "$defs", "$anchor", "definitions", "title", "description", "examples"}
# By their letters alone. `if` and `not` are too short to tell a slip from another word, such as `note`.
_SPELLINGS = {rule.lower().strip("$"): rule for rule in RULES - {"if", "not"} | {"minContains", "maxContains"}}
# What other schema languages call them.
_SPELLINGS |= {"min": "minimum", "max": "maximum", "regex": "pattern", "choices": "enum", "fields": "properties"}
_SPELLINGS |= {"props": "properties", "requiredfields": "required", "requiredproperties": "required"}
_SPELLINGS |= {"minlen": "minLength", "maxlen": "maxLength", "unique": "uniqueItems", "constant": "const"}
_NO_SLIPS = _KEYWORDS | {"then", "else", "minContains", "maxContains", "default", "example", "contentSchema"}
_TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
_BEYOND_ASCII = re.compile(r"[\xa0-\ud7ff\ue000-\U0010ffff]")


class _BadSchema(Exception):
    """The message says what to do, and quotes nothing of the schema but standard keywords."""


class _Everyday(Struct, forbid_unknown_fields=True):
    """The keywords of most tools. Whatever fits this is a valid schema, at a hundredth of the metaschema's cost."""

    type: Literal["null", "boolean", "integer", "number", "string", "array", "object"] = "object"
    description: str = ""
    default: Any = None
    enum: tuple[Any, ...] = ()
    required: tuple[str, ...] = ()
    properties: "dict[str, _Everyday]" = {}
    items: "_Everyday | UnsetType" = UNSET

    def __post_init__(self) -> None:
        if len(set(self.required)) < len(self.required):
            raise ValueError("a name is required twice")


class _Formats(jsonschema.FormatChecker):
    def check(self, instance: object, format: str) -> None:
        if format in ("iri", "iri-reference") and isinstance(instance, str):
            # An IRI is a URI that may hold other scripts. jsonschema's own check is a very slow Earley parser.
            instance, format = _BEYOND_ASCII.sub("%20", instance), format.replace("iri", "uri")
        try:
            _LATEST.FORMAT_CHECKER.check(instance, format)
        except (ArithmeticError, ValueError) as error:
            # Some checks let these escape: `regex` on a{99999999999}, `duration` on a huge exponent.
            raise jsonschema.exceptions.FormatError(format) from error


@functools.lru_cache(maxsize=1024)
def schema_fault(schema: str) -> str | None:
    """Why this JSON text cannot be used as a schema, if it cannot."""
    with contextlib.suppress(DecodeError, RecursionError):
        decode(schema, type=_Everyday)
        return None
    try:
        # The metaschema's own validator knows integers only as int.
        contents = json.loads(schema, parse_int=lambda digits: int(Decimal(digits)))
        draft = _draft(contents)
        _check_keywords(draft, contents)
        for _, referred in _parts(draft, contents):
            for target in referred:
                _check_keywords(draft, target)
        _check_loops(draft, contents)
    except _BadSchema as fault:
        return str(fault)
    except (RecursionError, OverflowError, ValueError):
        return "cannot be checked. Simplify its nesting, numbers, patterns and `$id`s."
    return None


def ignored_rule(schema: str) -> str | None:
    """Says where a usable schema holds what was meant as a rule, and is ignored. Other unknown keys are annotations."""
    contents = json.loads(schema, parse_int=Decimal)
    effect = "so the grader cannot fail a reply that breaks it."
    for part, _ in _parts(_draft(contents), contents):
        for key in [key for key in part if key not in _NO_SLIPS and not key.startswith("x-")]:
            if (meant := _closest(re.sub(r"[\W_]", "", key), _SPELLINGS)) and meant not in part:
                return f"has an unknown keyword, {effect} Did you mean `{meant}`?"
            if part.get("type") == "object" and isinstance(part[key], dict) and part[key].get("type") in _TYPES:
                return f"describes a property outside `properties`, {effect} Move it there."
        formats = {name: name for name in _LATEST.FORMAT_CHECKER.checkers}
        if part.get("format") not in (None, *formats) and (meant := _closest(part["format"], formats)):
            return f"has an unknown `format`, {effect} Did you mean `{meant}`?"
    return None


def _closest(word: str, spellings: dict[str, str]) -> str | None:
    return next((spellings[near] for near in difflib.get_close_matches(word.lower(), spellings, 1, 0.8)), None)


def broken_rule(schema: str, value: Any) -> str | None:
    """The keyword of the first rule that a value from `read_json` breaks, if any."""
    error = first_breach(schema, value)
    return None if error is None else str(error.validator or "false")


def first_breach(schema: str, value: Any) -> Any:
    """The `ValidationError` of that rule, or None."""

    def first_error(validator: Any) -> Any:
        return next(validator.iter_errors(value), None)

    usual = _validator(schema)
    try:
        if '"pattern' in schema:
            error = decide(lambda: first_error(usual), lambda engine: first_error(_searching_by(engine, schema, value)))
        else:
            error = first_error(usual)
    except RecursionError:
        # Schemas that loop are refused at load, so the depth is the reply's.
        raise NotJson("is nested too deeply to check") from None
    return error


@functools.lru_cache(maxsize=1024)
def _validator(schema: str) -> Any:
    draft, contents = _read(schema)
    return _with_exact_numbers(draft)(contents, registry=Registry(), format_checker=_Formats())


def _read(schema: str) -> tuple[Any, dict[str, Any]]:
    contents = read_json(schema)
    draft = _draft(contents)
    for part, _ in list(_parts(draft, contents)):
        # On meeting `$schema`, jsonschema would switch back to its stock validator, and lose exact numbers.
        part.pop("$schema", None)
    return draft, contents


class _SpelledOut(dict[str, Any]):
    """`patternProperties` with each pattern replaced by the keys that it matches.

    jsonschema searches these with `re` under three keywords, and has no place for another engine.
    """

    def __init__(self, written: dict[str, Any], keys: set[str], engine: Engine) -> None:
        self._written = written
        for number, (text, subschema) in enumerate(written.items()):
            if engine.is_linear(pattern := re.compile(text)):
                matched = [re.escape(key) for key in keys if engine.search(pattern, key) is not None]
                text = rf"(?#{number})\A(?:{'|'.join(matched) if matched else '(?!)'})\Z"
            self[text] = subschema

    def __missing__(self, pattern: str) -> Any:
        """A `$ref` may lead through a pattern as it was written."""
        return self._written[pattern]


def _searching_by(engine: Engine, schema: str, value: Any) -> Any:
    """A validator for this one value."""

    def pattern(validator: object, text: str, instance: object, schema: object) -> Iterator[Exception]:
        if isinstance(instance, str) and engine.search(re.compile(text), instance) is None:
            yield jsonschema.ValidationError("no match")

    draft, contents = _read(schema)
    for part, _ in list(_parts(draft, contents)):
        if "patternProperties" in part:
            part["patternProperties"] = _SpelledOut(part["patternProperties"], set(_keys(value)), engine)
    validator = jsonschema.validators.extend(_with_exact_numbers(draft), {"pattern": pattern})  # type: ignore[no-untyped-call]
    return validator(contents, registry=Registry(), format_checker=_Formats())


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _keys(item)


def _draft(contents: dict[str, Any]) -> Any:
    named = str(contents.get("$schema")).rstrip("#")
    return next((draft for draft in _OLDER if draft.META_SCHEMA["$schema"].rstrip("#") == named), _LATEST)


@functools.cache
def _with_exact_numbers(draft: Any) -> Any:
    def is_integer(checker: object, value: object) -> bool:
        return isinstance(value, Decimal) and value == value.to_integral_value()

    def multiple_of(validator: object, divisor: Decimal, value: object, schema: object) -> Iterator[Exception]:
        if isinstance(value, Decimal) and not is_multiple(value, divisor):
            yield jsonschema.ValidationError("not a multiple")

    types = draft.TYPE_CHECKER.redefine("integer", is_integer)
    return jsonschema.validators.extend(draft, {"multipleOf": multiple_of}, type_checker=types)  # type: ignore[no-untyped-call]


def _check_keywords(draft: Any, contents: object) -> None:
    try:
        draft.check_schema(contents)
    except jsonschema.SchemaError as error:
        keyword = next((step for step in reversed(error.absolute_path) if step in _KEYWORDS), None)
        advice = f"Correct the value of `{keyword}`." if keyword else "Check its keywords and what `$ref` points at."
        raise _BadSchema(f"is not a valid JSON Schema. {advice}") from None


def _parts(draft: Any, root: dict[str, Any]) -> Iterator[tuple[dict[str, Any], list[Any]]]:
    """Each subschema that validation can reach, with the schemas that it refers to."""
    dialect: Specification[Any] = referencing.jsonschema.specification_with(draft.META_SCHEMA["$schema"])
    pending = [(root, Registry().resolver_with_root(dialect.create_resource(root)))]
    seen = set()
    while pending:
        part, resolver = pending.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        try:
            referred = [resolver.lookup(part[keyword]) for keyword in ("$ref", "$dynamicRef") if keyword in part]
        except (Unresolvable, ValueError, TypeError, AttributeError):
            # All but the first come from a pointer that runs into a list, a number or a text.
            raise _BadSchema(
                "has a `$ref` that points at nothing in this schema. Nothing is fetched: "
                "put the definition under `$defs` and refer to it as '#/$defs/NAME'."
            ) from None
        yield part, [target.contents for target in referred]
        pending += [(target.contents, target.resolver) for target in referred]
        children = [child for child in dialect.subresources_of(part) if isinstance(child, dict)]
        pending += [(child, resolver.in_subresource(dialect.create_resource(child))) for child in children]


def _check_loops(draft: Any, root: dict[str, Any]) -> None:
    """Refuses a schema that comes back to itself without having stepped into the value."""
    graph = {}
    for part, referred in _parts(draft, root):
        applied = [*referred, *(part.get(keyword) for keyword in ("not", "if", "then", "else"))]
        applied += [child for keyword in ("allOf", "anyOf", "oneOf") for child in part.get(keyword, ())]
        for keyword in ("dependentSchemas", "dependencies"):
            if isinstance(part.get(keyword), dict):
                applied += part[keyword].values()
        graph[id(part)] = [id(child) for child in applied]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError:
        raise _BadSchema("has a `$ref` that leads back to itself. Recur only under `properties` or `items`.") from None
