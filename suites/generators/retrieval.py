"""Retrieval from a long list of records, among look-alike names, other attributes and outdated entries.

The list is made of trails, each a chain of records with its wrong turns. One is asked about, and the filler is more
trails made the same way, so nothing but the question marks out the right one. Time is linear in length. A list is
never shorter than the one trail, which is up to about 1,000 tokens at the extreme level.
"""

import re
from typing import NamedTuple

from suites.benchmarks.base import Case
from suites.dice import Dice
from suites.generators.base import Generator, Level
from suites.generators.names import NAMES

_TOKENS = {"easy": 500, "hard": 2_000, "extreme": 6_000}
# Text is counted as the least thrifty tokenizers count it, so that a length is not passed. A word, a mark, a line's
# end, a digit and the space before a number are a token each. A rare word is two, and an invented name nearly three.
_PIECE = re.compile(r"[A-Za-z]+| (?=\d)|[^ ]")
_RARE = re.compile("assessor|landlord|locker|payroll")
_NAME = re.compile(r"[A-Z][a-z]{5}\b")
_TENTHS = ((_PIECE, 10), (_RARE, 10), (_NAME, 18))
_TEMPLATE_TOKENS = 40
_LINKS = {"easy": (0, 0), "hard": (1, 2), "extreme": (3, 4)}
# A title, relations between people, and numbers that people have.
_SETTINGS = (
    ("staff register", ("mentor", "deputy", "manager", "assessor"), ("badge number", "locker code", "payroll number")),
    ("town archive", ("landlord", "doctor", "lawyer", "tailor"), ("permit number", "meter number", "vault code")),
    ("academy roll", ("tutor", "coach", "sponsor", "examiner"), ("library number", "door code", "ticket number")),
)
_LAYOUTS = (
    ("The {field} of {who} is {value}.", "{who}'s {field} is {value}.", "{value} is the {field} of {who}."),
    ("person: {who} | {field}: {value}",),
    ("{who} has {value} as their {field}.", "For {who}, the {field} on file is {value}."),
)
_LOOK_ALIKES = {head: [name for name in NAMES if name[:3] == head] for head in dict.fromkeys(n[:3] for n in NAMES)}


class _Trail(NamedTuple):
    records: list[str]
    question: str
    answer: int


def _tenths_of_tokens(line: str) -> int:
    return 10 + sum(weight * len(kind.findall(line)) for kind, weight in _TENTHS)


class Retrieval(Generator):
    name = "fresh/retrieval"
    version = "3"
    category = "grounded_comprehension"
    summary = "Find a fact, or follow a chain of them, in a long list of near misses"

    def make(self, dice: Dice, level: Level) -> Case:
        register = _Register(dice, level)
        records, question, answer = register.trail()
        opening = f"Below are records from the {register.title}. Two names are one person only if they match in full."
        if level == "extreme":
            opening += " Where a person has several records of the same kind, only the latest year's holds."
        closing = f"{question}\n\nEnd your reply with a line of the form `Answer: <number>`."
        tokens = _TOKENS[level] if self.context_tokens is None else self.context_tokens
        room = (tokens - _TEMPLATE_TOKENS) * 10 - sum(map(_tenths_of_tokens, (opening, closing, *records)))
        while room > 0:
            for record in register.trail().records:
                if (room := room - _tenths_of_tokens(record)) >= 0:
                    records.append(record)
        prompt = "\n\n".join((opening, "\n".join(dice.shuffled(records)), closing))
        return Case(prompt, answer, grader={"type": "numeric", "extract": True})


class _Register:
    """Hands out each name and number once, so that no two trails touch."""

    def __init__(self, dice: Dice, level: Level) -> None:
        self._dice, self._level = dice, level
        self.title, self._relations, self._attributes = dice.pick(_SETTINGS)
        self._layout = dice.pick(_LAYOUTS)
        self._used: set[str | int] = set()

    def trail(self) -> _Trail:
        dice = self._dice
        attribute, key, spare = dice.shuffled(self._attributes)
        fields = [*dice.sample(self._relations, dice.between(*_LINKS[self._level])), attribute]
        who = described = self._person()
        records: list[str] = []
        if dice.chance(0.35):
            number = self._number()
            described = f"the person whose {key} is {number}"
            stranger = self._person()
            records += [self._record(who, key, number), self._record(stranger, spare, number)]
            records += self._chain(stranger, fields)
        for index, field in enumerate(fields[:-1]):
            onward = fields[index + 1 :]
            following, other = self._person(), self._person()
            records += self._step(who, fields[index:], following)
            wrong = dice.pick([relation for relation in self._relations if relation != field])
            # Either another relation, or the right one the wrong way round.
            records.append(self._record(who, wrong, other) if dice.chance(0.5) else self._record(other, field, who))
            records += self._chain(other, onward)
            who, described = following, f"the {field} of {described}"
        answer = self._number()
        records += [*self._step(who, [attribute], answer), self._record(who, spare, self._number())]
        return _Trail(records, f"What is the {attribute} of {described}?", answer)

    def _step(self, who: str, fields: list[str], value: str | int) -> list[str]:
        """The true record, a look-alike's, and at the extreme level mostly an outdated one. All lead somewhere."""
        year = self._year()
        records = [self._record(who, fields[0], value, year), *self._chain(self._person(like=who), fields)]
        if self._level == "extreme" and self._dice.chance(0.7):
            records += self._chain(who, fields, year - self._dice.between(1, 9))
        return records

    def _chain(self, who: str, fields: list[str], year: int | None = None) -> list[str]:
        if len(fields) == 1:
            return [self._record(who, fields[0], self._number(), year)]
        following = self._person()
        return [self._record(who, fields[0], following, year), *self._chain(following, fields[1:])]

    def _record(self, who: str, field: str, value: str | int, year: int | None = None) -> str:
        text = self._dice.pick(self._layout).format(who=who, field=field, value=value)
        return f"[year {year or self._year()}] {text}" if self._level == "extreme" else text

    def _year(self) -> int:
        return self._dice.between(410, 490)

    def _person(self, like: str | None = None) -> str:
        pick = self._dice.pick
        if like:
            first, last = like.split()
            name = f"{first} {pick(_LOOK_ALIKES[last[:3]])}"
        else:
            name = f"{pick(NAMES)} {pick(NAMES)}"
        # A third part makes room without end, where drawing again would slow down as the names ran out.
        while name in self._used:
            name += f"-{pick(NAMES)}"
        self._used.add(name)
        return name

    def _number(self) -> int:
        number = self._dice.between(100_000, 999_999)
        while number in self._used:
            number = number * 10 + self._dice.between(0, 9)
        self._used.add(number)
        return number
