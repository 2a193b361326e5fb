"""Expands a template into ordinary questions, which depend only on it and the seed, and which all differ.

No combination of values is drawn twice. So a small template is searched to its end, and whether it can give its count
does not depend on the seed.
"""

import ast
import copy
import functools
import hashlib
import keyword
import math
import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from suites.dice import Dice
from suites.parsing.nodes import SPLIT_NUMBER, Invalid, Plain, Problem, SplitNumbers, line_of, refusal
from suites.schema.fields import is_null, read_text, record, to_json
from suites.schema.questions import Range, Templating, read_id
from suites.templates.expressions import NUMBER, Evaluator, WrittenNumber, bounded, exact, parse, split, written

MAX_COUNT = 10_000
MAX_VARIABLES = 100
MAX_TRIES = 20_000
MAX_CPU_S = 10
MAX_CHARACTERS = 64_000_000
# How many instances `validate` tries beyond the count, to meet the faults that few values have.
TRIAL_INSTANCES = 200

_SENT = ("system", "prompt", "messages", "tools", "tool_choice")
_SHOWN = (*_SENT, "images")
# A follow-up has a part of each kind.
_GRADED = ("grader", "expected", "follow_ups", "max_turns")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")

# Gives a part of the question for the values that are drawn at the time.
_Fill = Callable[[], Any]


class _Drawn(NamedTuple):
    size: int
    value_at: Callable[[int], Any]


class _Values(dict[str, Any]):
    """A derived value is worked out when it is first needed, so that a constraint can guard it."""

    def __init__(self) -> None:
        self.derived: dict[str, _Fill] = {}

    def __missing__(self, name: str) -> Any:
        value = self[name] = self.derived[name]()
        return value


class _Place(NamedTuple):
    path: tuple[str, ...] = ()
    line: int | None = None

    def under(self, node: Any, key: str) -> "_Place":
        return _Place((*self.path, key), line_of(node, key) or self.line)

    def claim(self, invalid: Invalid) -> list[Problem]:
        """Those of a derived value have their own place already."""
        return [each if each.path else each._replace(line=self.line, path=self.path) for each in invalid.problems]


class Template:
    """Raises Invalid with every problem that shows before any value is drawn."""

    def __init__(self, node: dict[str, Any], default_system: Any) -> None:
        self._node = node
        self._problems: list[Problem] = []
        self._values = _Values()
        self._evaluator = Evaluator(self._values)
        self._drawn: dict[str, _Drawn] = {}
        self._fields: dict[str, Collection[str]] = {}
        self._characters = 0
        self._deadline = time.thread_time() + MAX_CPU_S
        own = record(Templating)
        found: list[Problem] = []
        settings = own.read_sound_fields({key: node[key] for key in node if key in own.readers}, found)
        self._problems += [each._replace(line=line_of(node, each.path[0])) for each in found]
        self._read_identity()
        self._count = self._read_count()
        self._read_variables(node["variables"], self._at("variables"))
        self._constraints = [self._expression(text, self._at("constraints")) for text in settings["constraints"]]
        self._fills = {key: self._compile(node[key], self._at(key)) for key in (*_SHOWN, *_GRADED) if key in node}
        if self._problems:
            raise Invalid(*self._problems)
        self.id = str(node["id"])
        sent = [node.get("system", default_system), *(node.get(key) for key in _SENT[1:]), node["variables"]]
        sent += [node["images"]] if "images" in node else []
        # Like a prompt's hash, it outlasts a new id, a new count and a corrected answer.
        self.hash = hashlib.sha256(to_json([*sent, *_later_prompts(node)]).encode()).hexdigest()[:32]

    def instances(self, seed: int, *, trial: bool) -> Iterator[dict[str, Any]]:
        """A trial goes on drawing after the last instance, only to find faults."""
        combinations = _Shuffle(math.prod(drawn.size for drawn in self._drawn.values()))
        answers: dict[bytes, bytes] = {}
        for number in range(1, self._count + 1):
            if (filled := self._draw(combinations, Dice(seed, self.id, number), answers)) is None:
                raise self._shortage(number - 1, searched=not combinations.left)
            instance = copy.copy(self._node)
            for key in Templating.__struct_fields__:
                instance.pop(key, None)
            instance.update(filled, id=f"{self.id}-{number}", cluster=self.id)
            yield instance
        dice, stop = Dice(seed, self.id, 0), min(time.thread_time() + 1, self._deadline - 1)
        for _ in range(TRIAL_INSTANCES if trial else 0):
            self._characters = 0
            if time.thread_time() > stop or self._draw(combinations, dice, answers, TRIAL_INSTANCES) is None:
                return

    def _draw(
        self, combinations: "_Shuffle", dice: Dice, answers: dict[bytes, bytes], tries: int = MAX_TRIES
    ) -> dict[str, Any] | None:
        for _ in range(min(tries, combinations.left)):
            self._check_time()
            self._values.clear()
            combination = combinations.take(dice)
            for name, drawn in self._drawn.items():
                combination, place = divmod(combination, drawn.size)
                self._values[name] = drawn.value_at(place)
            if not all(map(self._holds, self._constraints)):
                continue
            filled = {key: fill() for key, fill in self._fills.items()}
            sent, answer = _digest(filled, _SHOWN, *_later_prompts(filled)), _digest(filled, _GRADED)
            if sent not in answers:
                answers[sent] = answer
                return filled
            if answers[sent] != answer:
                raise self._fault("variables", "give one prompt two answers. Show every value that the answer needs.")
        return None

    def _holds(self, constraint: _Fill) -> bool:
        if not isinstance(verdict := constraint(), bool):
            raise self._fault("constraints", "has one that is neither true nor false. Compare, as in a % b == 0.")
        return verdict

    def _shortage(self, made: int, *, searched: bool) -> Invalid:
        if not searched:
            key = "constraints" if self._constraints else "count"
            advice = f"left no new question in {MAX_TRIES:,} tries. Loosen it, or derive a value instead of drawing it."
            return self._fault(key, advice)
        if not made:
            return self._fault("constraints", "cannot be met by any values of the variables. Loosen them.")
        return self._fault(
            "count", f"is more than the number of different questions, {made:,}. Lower it, or add values."
        )

    def _check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise self._fault("variables", f"take past the limit of {MAX_CPU_S} s. Lower `count`, or simplify them.")

    def _at(self, key: str) -> _Place:
        return _Place().under(self._node, key)

    def _fault(self, key: str, advice: str) -> Invalid:
        return Invalid(Problem(advice, line_of(self._node, key), (key,)))

    @contextmanager
    def _noting(self, place: _Place) -> Iterator[None]:
        try:
            yield
        except Invalid as invalid:
            self._problems += place.claim(invalid)

    def _read_identity(self) -> None:
        with self._noting(self._at("id")):
            if is_null(name := self._node.get("id", Plain())):
                raise refusal("must name the template. Add it.")
            read_id(name)
        if "cluster" in self._node:
            self._problems += self._fault("cluster", "of a template is its id. Remove it.").problems

    def _read_count(self) -> int:
        count = self._node.get("count", "1")
        if isinstance(count, str) and re.fullmatch("[0-9]{1,9}", count) and 1 <= int(count) <= MAX_COUNT:
            return int(count)
        self._problems += self._fault("count", f"must be a whole number from 1 to {MAX_COUNT:,}.").problems
        return 0

    def _read_variables(self, variables: Any, place: _Place) -> None:
        if not isinstance(variables, dict) or not 1 <= len(variables) <= MAX_VARIABLES:
            advice = f"must map 1 to {MAX_VARIABLES} names to their values, as in n: {{min: 1, max: 9}}."
            raise Invalid(*self._problems, *place.claim(refusal(advice)))
        for name, node in variables.items():
            if not _NAME.fullmatch(name) or keyword.iskeyword(name):
                advice = "has a name that cannot be used. Use letters, digits and `_`, and no word such as `from`."
                self._problems.append(Problem(advice, line_of(variables, name), place.path))
                continue
            own, fields = place.under(variables, str(name)), {}
            with self._noting(own):
                if isinstance(node, list):
                    fields = node[0] if node and isinstance(node[0], dict) else {}
                    self._drawn[name] = _choices(node)
                elif isinstance(node, dict):
                    self._drawn[name] = _range(node, own)
                else:
                    self._values.derived[name] = self._expression(read_text(node), own)
            self._fields[name] = fields.keys()

    def _expression(self, source: str, place: _Place) -> _Fill:
        tree: ast.AST
        with self._noting(place):
            tree = parse(source, self._fields)

        def evaluate() -> Any:
            self._check_time()
            try:
                return self._evaluator.value(tree)
            except Invalid as invalid:
                raise Invalid(*place.claim(invalid)) from None

        return evaluate

    def _compile(self, node: Any, place: _Place) -> _Fill:
        if isinstance(node, dict):
            # Only the line is followed: a deeper key may be part of an expected answer.
            fills = {key: self._compile(node[key], place._replace(line=place.under(node, key).line)) for key in node}
            return functools.partial(_filled_mapping, node, fills)
        if isinstance(node, list):
            items = [self._compile(item, place) for item in node]
            return lambda: type(node)(fill() for fill in items)
        pieces: list[str | _Fill] = []
        with self._noting(place):
            for text, source in split(node):
                pieces += [text] if source is None else [text, self._expression(source, place)]
        pieces = [piece for piece in pieces if piece] if len(pieces) > 1 else [node]
        return functools.partial(self._text, pieces, place)

    def _text(self, pieces: list[str | _Fill], place: _Place) -> Any:
        """Where a placeholder is all of a value, a number stays a number in JSON, and a list a list."""
        try:
            if len(pieces) > 1:
                return "".join(self._counted(each if isinstance(each, str) else written(each())) for each in pieces)
            if isinstance(pieces[0], str):
                return self._counted(pieces[0])
            return self._node_of(pieces[0]())
        except Invalid as invalid:
            raise Invalid(*place.claim(invalid)) from None

    def _node_of(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._node_of(item) for item in value]
        return self._counted(value if isinstance(value, str) else Plain(written(value)))

    def _counted(self, text: str) -> str:
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS:
            raise refusal(f"makes text past the limit of {MAX_CHARACTERS:,} characters in all. Lower `count`.")
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise refusal("has an escape that is half of a surrogate pair. Type the character itself.")
        return text


class _Shuffle:
    """The numbers below `size` in random order, at a cost that grows only with how many are taken."""

    def __init__(self, size: int) -> None:
        self.left = size
        self._moved: dict[int, int] = {}

    def take(self, dice: Dice) -> int:
        self.left -= 1
        place = dice.between(0, self.left)
        taken = self._moved.get(place, place)
        self._moved[place] = self._moved.get(self.left, self.left)
        return taken


def _digest(filled: dict[str, Any], keys: tuple[str, ...], *more: Any) -> bytes:
    return hashlib.sha256(to_json([*map(filled.get, keys), *more]).encode()).digest()


def _later_prompts(node: dict[str, Any]) -> list[Any]:
    follow_ups = node.get("follow_ups", [])
    listed = follow_ups if isinstance(follow_ups, list) else [follow_ups]
    return [_shown_by(each) if isinstance(each, dict) else each for each in listed]


def _shown_by(follow_up: dict[str, Any]) -> Any:
    return [follow_up.get("prompt"), follow_up["images"]] if "images" in follow_up else follow_up.get("prompt")


def _filled_mapping(node: dict[str, Any], fills: dict[str, _Fill]) -> dict[str, Any]:
    """A copy keeps the lines."""
    filled = copy.copy(node)
    filled.update({key: fill() for key, fill in fills.items()})
    return filled


def _range(node: dict[str, Any], place: _Place) -> _Drawn:
    try:
        ends = record(Range).read(node)
    except Invalid as invalid:
        found = [problem._replace(path=(*place.path, *problem.path)) for problem in invalid.problems]
        raise Invalid(*(problem._replace(line=problem.line or place.line) for problem in found)) from None
    low, high, step = (exact(str(ends[key].value)) for key in ("min", "max", "step"))
    if low > high or step <= 0:
        raise refusal("is an empty range. `min` must not be above `max`, and `step` must be above 0.")
    if "step" not in node and (low.denominator, high.denominator) != (1, 1):
        raise refusal("has decimals but no `step`. Add one, such as 0.01.")
    return _Drawn((high - low) // step + 1, lambda number: low + number * step)


def _choices(node: list[Any]) -> _Drawn:
    if not node:
        raise refusal("has nothing to choose from. Add a value.")
    shapes = {frozenset(item) if isinstance(item, dict) else None for item in node}
    if len(shapes) > 1:
        raise refusal("has records whose fields differ. Give all of them the same ones.")
    _check_commas(node)
    values = [
        {str(key): _value(item[key]) for key in item} if isinstance(item, dict) else _value(item) for item in node
    ]
    return _Drawn(len(values), values.__getitem__)


def _check_commas(node: list[Any]) -> None:
    if type(node) is SplitNumbers:
        raise refusal(f"is ambiguous: {SPLIT_NUMBER}")


def _value(node: Any) -> Any:
    if isinstance(node, dict):
        raise refusal("has a record inside a record or a list. Keep to numbers, texts and lists of them.")
    if isinstance(node, list):
        _check_commas(node)
        return bounded([_value(item) for item in node])
    if type(node) is Plain and NUMBER.fullmatch(node):
        number = WrittenNumber(exact(node))
        number.text = str(node)
        return number
    if type(node) is Plain and node in ("true", "false"):
        return node == "true"
    return bounded(read_text(node))
