"""The grader of tool calls. Calls are compared, and the text of the reply is ignored.

For the partial score, calls are paired by position under the defaults, and otherwise for the best total. That is
divided by the number expected or made, whichever is larger; with `allow_additional`, by the number expected.
"""

import json
from bisect import bisect_left
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from msgspec import Raw, Struct

from protocol.answers import Judgement, Response, ToolCall
from suites.graders.base import BadOption, Context, Grader, JsonObject, Trial, normalize, unfinished, unparsed
from suites.graders.calls.playing import CALL_AS_TEXT
from suites.graders.values import wrong
from suites.graders.values.json_values import NotJson, read_json, write_json

if TYPE_CHECKING:
    from suites.graders.calls.matching import MadeCall, WantedCall

ANY_CALL = "any"
_NOT_GIVEN = Raw()


class ExpectedCall(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    arguments: JsonObject = _NOT_GIVEN
    # Further arguments, each with a list of the values that it may have.
    any_of: JsonObject = _NOT_GIVEN
    # The arguments that may be left out.
    optional: tuple[str, ...] = ()

    def accepted(self) -> dict[str, list[Any]]:
        return {key: [value] for key, value in _read(self.arguments).items()} | _read(self.any_of)

    def fault(self, *, bfcl_rules: bool) -> str:
        if not self.any_of and not self.optional:
            return "" if self.arguments else "with no `arguments`. Add them; write {} for none."
        fixed, listed = _read(self.arguments), _read(self.any_of)
        # Some of BFCL's own answers accept no value.
        if not all(isinstance(values, list) and (values or bfcl_rules) for values in listed.values()):
            return "whose `any_of` lacks a list of values for an argument. Write it like {unit: [l, litres]}."
        if fixed.keys() & listed.keys():
            return "with one argument in both `arguments` and `any_of`. Remove either."
        if not set(map(normalize, self.optional)) <= fixed.keys() | listed.keys():
            return "whose `optional` names an argument that has no value. Give it one in `arguments` or `any_of`."
        return ""


ExpectedCalls = tuple[ExpectedCall, ...] | Literal["any"]


class ToolCalls(Grader, frozen=True, tag="tool_calls"):
    version: ClassVar[int] = 2
    needs_tools: ClassVar[bool] = True

    expected: ExpectedCalls
    ordered: bool = True
    allow_additional: bool = False
    bfcl_rules: bool = False

    @property
    def calls(self) -> tuple[ExpectedCall, ...]:
        """Those that are expected by name."""
        return () if isinstance(self.expected, str) else self.expected

    def grade(self, response: Response, context: Context) -> Judgement:
        if not response.tool_calls and self.expected:
            return unparsed(response, "the reply calls no tool")
        if not response.tool_calls and response.truncated:
            # Finding no call is a search too: the model may have been about to make one.
            return unfinished(response)
        expected = self._wanted(context)
        made = [_read_call(call, response.truncated) for call in response.tool_calls]
        if self._passes(expected, made):
            return Judgement(True, 1.0, components={"tool_calls": 1.0})
        if any(not call.name for call in made):
            return Judgement(False, 0.0, CALL_AS_TEXT, unparsed=True, components={"tool_calls": 0.0}, inconclusive=True)
        share = self._share(expected, made) if expected else 0.0
        detail, broken = "the tool calls are not the expected ones", any(call.arguments is None for call in made)
        if self.expected == ANY_CALL:
            detail = "the arguments of a call are not a JSON object"
        return Judgement(False, share, detail, components={"tool_calls": share}, inconclusive=broken)

    def wrong_call(self, response: Response, context: Context) -> int | None:
        if self.allow_additional or self.expected == ANY_CALL:
            return None
        from suites.graders.calls.pairing import best_in_any_order

        expected = self._wanted(context)
        made = [_read_call(call, response.truncated) for call in response.tool_calls[: len(expected) + 1]]
        suits = [[float(call.matches(other)) for call in expected] for other in made]

        def is_spoilt(last: int) -> bool:
            if last >= len(expected):
                return True
            if self.ordered:
                return not all(suits[place][place] for place in range(last + 1))
            return best_in_any_order(suits[: last + 1]) <= last

        first = bisect_left(range(len(made)), True, key=is_spoilt)
        return first if first < len(made) else None

    def check(self) -> None:
        for place, call in enumerate(self.calls, 1):
            if fault := call.fault(bfcl_rules=self.bfcl_rules):
                raise BadOption("expected", f"has a call (number {place}) {fault}")

    def cannot_fail(self) -> BadOption | None:
        advice = "with no expected call means that the grader cannot fail. Remove it."
        return BadOption("allow_additional", advice) if self.allow_additional and not self.expected else None

    def trial(self, context: Context) -> Trial:
        if self.expected == ANY_CALL:
            tools = json.loads(context.question().prompt).get("tools")
            made = ToolCall(tools[0]["function"]["name"] if tools else wrong.OTHER, "{}")
            return Trial(Response(tool_calls=(made,)), [("empty", Response())])
        wanted = self._wanted(context)
        if not all(values for call in wanted for values in call.accepted.values()):
            return Trial(None, [])
        right = [ToolCall(call.name, write_json(call.example)) for call in wanted]
        replies: list[tuple[str, list[ToolCall]]] = [("empty", [])] if right else []
        if not self.allow_additional:
            replies.append(("changed_call", [*right, ToolCall(wrong.OTHER, "{}")]))
        for place, call in enumerate(wanted[: wrong.MOST_PLACES]):
            others = [("changed_call", ToolCall(wrong.OTHER, right[place].arguments))]
            for kind, arguments in islice(wrong.other_json(call.example), wrong.MOST_PLACES):
                # The change may be to another accepted value, or leave out what is optional or at its default.
                if not call.matches(_read_call(other := ToolCall(call.name, write_json(arguments)), truncated=False)):
                    others.append((kind, other))
            replies += [(kind, wrong.replaced(right, (place,), other)) for kind, other in others]
        responses = [(kind, Response(tool_calls=tuple(calls))) for kind, calls in replies]
        return Trial(Response(tool_calls=tuple(right)), responses)

    def _wanted(self, context: Context) -> list["WantedCall"]:
        from suites.graders.calls.defaults import declared_defaults
        from suites.graders.calls.matching import WantedCall

        defaults = declared_defaults(context.question().prompt) if self.calls and not self.bfcl_rules else {}
        return [
            WantedCall(
                name := normalize(call.name),
                call.accepted(),
                frozenset(map(normalize, call.optional)),
                defaults.get(name),
                self.bfcl_rules,
            )
            for call in self.calls
        ]

    def _passes(self, expected: list["WantedCall"], made: list["MadeCall"]) -> bool:
        if self.expected == ANY_CALL:
            return all(call.name and isinstance(call.arguments, dict) for call in made)
        if len(made) != len(expected) and not self.allow_additional:
            return False
        if not self.ordered and any(call.any_of or call.optional or self.bfcl_rules for call in self.calls):
            from suites.graders.calls.pairing import best_in_any_order

            # One call may suit several that are expected, so the first match may be the wrong one.
            return best_in_any_order([[call.matches(other) for other in made] for call in expected]) == len(expected)
        # Equal calls are interchangeable, so taking the first match never spoils a later one.
        left = list(made)
        for call in expected:
            place = next((place for place, other in enumerate(left) if call.matches(other)), None)
            if place is None:
                return False
            del left[0 if self.ordered else place : place + 1]
        return True

    def _share(self, expected: list["WantedCall"], made: list["MadeCall"]) -> float:
        if self.ordered and not self.allow_additional:
            total = sum(call.credit(other) for call, other in zip(expected, made, strict=False))
        else:
            from suites.graders.calls.pairing import best_in_any_order, best_in_order

            pair = best_in_order if self.ordered else best_in_any_order
            total = pair([[call.credit(other) for other in made] for call in expected])
        return total / (len(expected) if self.allow_additional else max(len(expected), len(made)))


def _read(option: Raw) -> dict[str, Any]:
    return read_json(option) if option else {}


def _read_call(call: ToolCall, truncated: bool) -> "MadeCall":
    from suites.graders.calls.matching import MadeCall

    if not call.arguments.strip() and not truncated:
        # Some gateways send a call without arguments as "", which is not the model's doing.
        return MadeCall(normalize(call.name), {})
    try:
        return MadeCall(normalize(call.name), read_json(call.arguments))
    except NotJson:
        return MadeCall(normalize(call.name), None)
