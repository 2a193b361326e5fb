"""What a generator is: a benchmark that makes as many questions as are asked for, each with a computed answer."""

from typing import ClassVar, Literal

from suites.benchmarks.base import Benchmark, Case
from suites.generators.dice import Dice

Level = Literal["easy", "hard", "extreme"]
LEVELS: tuple[Level, ...] = ("easy", "hard", "extreme")


class Generator(Benchmark):
    """Give a subclass a `name`, a `category`, a `summary` and a `make` method."""

    category: ClassVar[str] = "general"
    # One line, for `freshbench list`.
    summary: ClassVar[str] = ""
    private = False

    def make(self, dice: Dice, level: Level) -> Case:
        """One question, which depends on nothing but the dice and the level. Its id, category and level are added."""
        raise NotImplementedError
