"""What a generator is: a benchmark that makes as many questions as are asked for, each with a computed answer.

A question depends only on the seed, the generator and its own number, so a small limit gives a prefix of a large one.
"""

import re
from dataclasses import replace
from typing import ClassVar, Literal

from suites.benchmarks.base import Benchmark, Case
from suites.dice import Dice

Level = Literal["easy", "hard", "extreme"]
LEVELS: tuple[Level, ...] = ("easy", "hard", "extreme")
DEFAULT_LIMIT = 30


def level_of(number: int) -> Level:
    return LEVELS[(number - 1) % len(LEVELS)]


class Generator(Benchmark):
    """Give a subclass a `name`, a `category`, a `summary` and a `make` method."""

    category: ClassVar[str] = "general"
    # One line, for `freshbench list`.
    summary: ClassVar[str] = ""
    private = False
    # Whether `fresh` stands for it too.
    in_fresh: ClassVar[bool] = True

    def make(self, dice: Dice, level: Level) -> Case:
        """One question, which depends on nothing but the dice and the level. Its id, category and level are added."""
        raise NotImplementedError

    def categories(self) -> tuple[str, ...]:
        """Each comes up within as many of the first questions."""
        return (self.category,)

    @property
    def id_prefix(self) -> str:
        """It holds the seed, so that no id stands for two questions."""
        return f"{re.sub('[^a-z0-9]+', '-', self.name.lower()).strip('-')}-{self.seed}-"

    def case(self, number: int) -> Case:
        """Numbers start at 1."""
        return self.labelled(self.make(Dice(self.seed, self.name, number), level_of(number)), number, self.category)

    def labelled(self, made: Case, number: int, category: str) -> Case:
        tags = tuple(dict.fromkeys((level_of(number), *made.tags)))
        return replace(made, id=f"{self.id_prefix}{number}", category=category, tags=tags)

    def cases(self) -> list[Case]:
        return [self.case(number) for number in range(1, DEFAULT_LIMIT + 1)]
