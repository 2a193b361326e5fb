"""The small worlds of `fresh/agent`. A world's state depends on nothing but its task and the calls so far."""

from typing import NamedTuple, get_args

from suites.dice import Dice
from suites.worlds.calendar import Calendar
from suites.worlds.files import Files
from suites.worlds.frame import Skill, World
from suites.worlds.ledger import Ledger
from suites.worlds.orders import Orders

# Raise it with any change to a prompt, a result or a goal.
VERSION = "1"
WORLDS: dict[str, type[World]] = {"orders": Orders, "calendar": Calendar, "files": Files, "ledger": Ledger}
SKILLS: tuple[Skill, ...] = get_args(Skill)


class Task(NamedTuple):
    """All that a world is made from."""

    world: str
    skill: Skill
    # From 0, which is easy, to 2.
    level: int
    seed: int

    def __str__(self) -> str:
        return "/".join(map(str, (f"v{VERSION}", *self)))

    @classmethod
    def read(cls, text: str) -> "Task | None":
        """None for any text but that of a task of this version."""
        match text.split("/"):
            case [version, world, skill, "0" | "1" | "2" as level, seed] if seed.isdecimal() and len(seed) < 20:
                if version == f"v{VERSION}" and world in WORLDS and skill in SKILLS:
                    return cls(world, skill, int(level), int(seed))
        return None

    def start(self) -> World:
        return WORLDS[self.world](Dice(*self), self.skill, self.level)
