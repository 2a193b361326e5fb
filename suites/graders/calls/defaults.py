"""An argument at the default that its tool declares means the same as one left out."""

import functools
from typing import Any

import msgspec
from msgspec import Raw, Struct

from protocol.questions import MAX_DEPTH
from suites.graders.base import normalize
from suites.graders.values.json_values import equal, read_json, referred


class _Function(Struct):
    name: str
    parameters: Raw = Raw(b"{}")


class _Tool(Struct):
    function: _Function


class _Prompt(Struct):
    tools: tuple[_Tool, ...] = ()


class ToolDefaults:
    """Those of one tool."""

    def __init__(self, parameters: Any) -> None:
        self._root = parameters

    def aligned(self, actual: Any, expected: Any) -> Any:
        """`actual`, giving or leaving out each default as `expected` does."""
        return self._aligned(actual, expected, [self._root], MAX_DEPTH)

    def _aligned(self, actual: Any, expected: Any, schemas: list[Any], levels: int) -> Any:
        if not levels or type(actual) is not type(expected) or not isinstance(actual, dict | list):
            return actual
        parts = self._parts(schemas, actual)
        if isinstance(actual, list):
            shared = [
                self._aligned(item, other, [_of_item(part, place) for part in parts], levels - 1)
                for place, (item, other) in enumerate(zip(actual, expected, strict=False))
            ]
            return shared + actual[len(shared) :]
        result = dict(actual)
        for key in actual | expected:
            inner = [part.get("properties", {}).get(key) for part in parts]
            if key in actual and key in expected:
                inner = [one or part.get("additionalProperties") for one, part in zip(inner, parts, strict=True)]
                result[key] = self._aligned(actual[key], expected[key], inner, levels - 1)
            elif key in actual:
                if self._is_default(actual[key], inner, levels - 1):
                    del result[key]
            # A call that lacks a required argument is refused by its tool, whatever the default.
            elif not any(key in part.get("required", ()) for part in parts) and self._is_default(
                expected[key], inner, levels - 1
            ):
                result[key] = expected[key]
        return result

    def _is_default(self, value: Any, schemas: list[Any], levels: int) -> bool:
        # A default beside a `$ref` overrides the one behind it.
        declared = [one["default"] for one in schemas if isinstance(one, dict) and "default" in one]
        declared = declared or [part["default"] for part in self._parts(schemas, value) if "default" in part]
        return bool(declared) and all(equal(value, self._aligned(one, value, schemas, levels)) for one in declared)

    def _parts(self, schemas: list[Any], value: Any) -> list[dict[str, Any]]:
        """The schemas with all that they refer to or combine, less the alternatives that the value rules out."""
        found: dict[int, dict[str, Any]] = {}
        waiting = list(schemas)
        while waiting:
            if isinstance(part := waiting.pop(), dict) and id(part) not in found and _may_describe(part, value):
                found[id(part)] = part
                waiting += [one for keyword in ("allOf", "anyOf", "oneOf") for one in part.get(keyword, ())]
                waiting.append(referred(self._root, part.get("$ref", "")))
        return list(found.values())


def _may_describe(schema: dict[str, Any], value: Any) -> bool:
    """Alternatives are told apart by a property that is a constant."""
    return not isinstance(value, dict) or all(
        equal(rule["const"], value[key])
        for key, rule in schema.get("properties", {}).items()
        if key in value and isinstance(rule, dict) and "const" in rule
    )


def _of_item(schema: dict[str, Any], place: int) -> Any:
    first = schema.get("prefixItems", schema.get("items"))
    return first[place] if isinstance(first, list) and place < len(first) else schema.get("items")


def declared_defaults(prompt: str) -> dict[str, ToolDefaults]:
    """By the tool's name, from `Question.prompt`."""
    if '"default"' not in prompt:
        return {}
    return {name: _defaults(parameters) for name, parameters in declared_parameters(prompt).items()}


def declared_parameters(prompt: str) -> dict[str, str]:
    """The JSON Schema of each tool, by its name."""
    functions = [tool.function for tool in msgspec.json.decode(prompt, type=_Prompt).tools]
    return {normalize(function.name): bytes(function.parameters).decode() for function in functions}


@functools.lru_cache(maxsize=256)
def _defaults(parameters: str) -> ToolDefaults:
    return ToolDefaults(read_json(parameters))
