"""Plays the tools and the user of a `fresh/agent` task, and grades the world's final state and the final reply."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, ClassVar

from msgspec import structs

from protocol.answers import CUT_BEFORE_ANSWER, Judgement, Response, ToolCall, Turn
from suites.graders import numeric
from suites.graders.base import BadOption, Context, Grader, NoVerdict, Trial
from suites.graders.calls import playing
from suites.graders.values.json_values import write_json

if TYPE_CHECKING:
    from suites.worlds.frame import World

# The user answers so many replies in a row that call no tool.
PATIENCE = 2
# Between what parallel calls take and what single ones do.
_LIKELY_TURNS = 10
_UNKNOWN = "is not a task of this version of FreshBench. Write the file again with `freshbench generate fresh/agent`."


class AgentWorld(Grader, frozen=True, tag="agent_world"):
    version: ClassVar[int] = 2
    converses: ClassVar[bool] = True
    needs_tools: ClassVar[bool] = True

    world_task: str

    def check(self) -> None:
        from suites.worlds import Task

        if not Task.read(self.world_task):
            raise BadOption("world_task", _UNKNOWN)

    def _start(self) -> "_Play":
        from suites.worlds import Task

        if not (task := Task.read(self.world_task)):
            raise NoVerdict(f"`world_task` {_UNKNOWN}")
        return _Play(task.start())

    def converse(self, history: Sequence[Turn], response: Response, context: Context) -> Judgement | str:
        play = self._start()
        for turn in history:
            play.go_on(turn.response)
        return play.answer(response)

    def grade(self, response: Response, context: Context) -> Judgement:
        raise NoVerdict(playing.NOT_ONE_REPLY)

    def likely_turns(self) -> int:
        return _LIKELY_TURNS

    def is_last_turn(self, history: Sequence[Turn]) -> bool:
        from suites.worlds import Task
        from suites.worlds.frame import MAX_TURNS

        return (task := Task.read(self.world_task)) is not None and len(history) + 1 >= MAX_TURNS[task.level]

    def expectations(self) -> list[str]:
        world = self._start().world
        calls = [f"  {name} {write_json(arguments)}" for name, arguments in world.plan()]
        asking = ["A question to the user before any change"] if world.skill == "asking" else []
        left = [f"Left untouched, and named to the user: {', '.join(world.withheld)}"] if world.withheld else []
        state = "The state that these calls would leave, by any route:"
        return [*asking, state, *calls, *left, f"Answer: {world.answer}", f"Turns: at most {world.max_turns}"]

    def trial(self, context: Context) -> Trial:
        """Final replies, after the work is done."""
        play = self._start()
        world = play.world
        asking = Response(f"May I start? I would leave: {', '.join(world.withheld)}")
        history = [Turn(asking, play.go_on(asking))]
        for name, arguments in world.plan():
            before, calling = dict(world.records), Response(tool_calls=(ToolCall(name, write_json(arguments)),))
            while world.records == before:
                history.append(Turn(calling, play.go_on(calling)))
        return play.number.trial(context)._replace(history=tuple(history))


class _Play:
    """A conversation so far."""

    def __init__(self, world: "World") -> None:
        self.world = world
        self.number = numeric.Numeric(Decimal(world.answer), extract=True)
        self._schemas = {name: write_json(tool.schema) for name, tool in world.tools.items()}
        self._turn = self._stops = 0
        self._must_ask = world.skill == "asking"
        # Once the work is done it gets one reminder, or it could try one number after another.
        self._reminded = False
        self._said: list[str] = []
        self._breach: Judgement | None = None
        # The turn of a slip that has not been undone.
        self._slipped: int | None = None

    def answer(self, response: Response) -> Judgement | str:
        turn = self._turn + 1
        if failed := playing.unplayable(response, turn):
            return failed
        is_last = turn >= self.world.max_turns
        if not response.tool_calls:
            verdict = self._verdict(response, turn)
            patient = self._stops < PATIENCE and not (self._reminded and self.world.records == self.world.goal)
            if verdict.passed or not patient or self._concludes(response):
                return verdict
        messages = self.go_on(response)
        return self._breach or (playing.out_of_turns(turn) if is_last else messages)

    def go_on(self, response: Response) -> str:
        self._turn += 1
        self._said.append(response.content)
        if response.tool_calls:
            self._stops = 0
            return playing.tool_messages([self._result(call) for call in response.tool_calls])
        self._stops += 1
        self._must_ask = False
        self._reminded |= self.world.records == self.world.goal
        return playing.user_message(self.world.user_reply())

    def _result(self, call: ToolCall) -> str:
        world, checked = self.world, playing.checked_call(call, self._schemas)
        if checked.error:
            return checked.error
        before = dict(world.records)
        result = write_json(world.call(checked.name, checked.arguments))
        if world.records != before:
            breach = "it acted on a guess, without asking for the missing detail" if self._must_ask else world.breach()
            if breach and not self._breach:
                self._breach = Judgement(False, 0.0, breach, wrong_turn=self._turn)
            self._slipped = (self._slipped or self._turn) if world.is_astray() else None
        return result

    def _concludes(self, response: Response) -> bool:
        """Anything else is taken for a question, whatever its words. Some models end even those with the last line."""
        if response.truncated or not (text := response.content.strip()):
            return True
        if self.world.records == self.world.start and (self._must_ask or "?" in text):
            return False
        return bool(re.search(r"(?i)\banswer\W{1,12}\d", text))

    def _verdict(self, response: Response, turn: int) -> Judgement:
        world = self.world
        if self._breach:
            return self._breach
        if self._slipped:
            return Judgement(False, 0.0, "it made a wrong change and left it", wrong_turn=self._slipped)
        if world.records != world.goal:
            if response.truncated:
                return playing.at_turn(CUT_BEFORE_ANSWER, turn)
            done = "none" if world.records == world.start else "only part"
            return Judgement(False, 0.0, f"it did {done} of the work", wrong_turn=turn)
        verdict = self.number.grade(response, Context())
        # By its digits, as models write hyphens in many ways.
        said = "\n".join([*self._said, response.content])
        if verdict.passed and not all(key.partition("-")[2] in said for key in world.withheld):
            verdict = Judgement(False, 0.0, "it did not say what the policy made it leave", verdict.extracted)
        if verdict.passed:
            return verdict
        return structs.replace(verdict, detail=f"the work was done, but {verdict.detail}", wrong_turn=turn)
