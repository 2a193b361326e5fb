"""Agent tasks: a request, a policy and the tools of a small world, which the grader plays."""

from suites.benchmarks.base import Case
from suites.dice import Dice
from suites.generators.base import LEVELS, Generator
from suites.worlds import SKILLS, VERSION, WORLDS, Task


class Agent(Generator):
    name = "fresh/agent"
    version = VERSION
    category = "one for each skill"
    summary = "Tasks of many turns with tools. The only one that `fresh` leaves out"
    grader = "agent_world"
    in_fresh = False

    def categories(self) -> tuple[str, ...]:
        return SKILLS

    def case(self, number: int) -> Case:
        # Every six tasks hold each skill, and every 72 each skill in each world at each level.
        lap, level = divmod(number - 1, len(LEVELS))
        skill = SKILLS[(lap + 2 * level) % len(SKILLS)]
        name = list(WORLDS)[(lap + lap // 12 + level) % len(WORLDS)]
        task = Task(name, skill, level, Dice(self.seed, self.name, number).between(0, 10**12))
        world = task.start()
        tools = [
            {"function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}}
            for tool in world.tools.values()
        ]
        made = Case(world.prompt(), str(task), system=world.system(), tools=tools, tags=(name,))
        return self.labelled(made, number, skill)
