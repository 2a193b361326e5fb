"""The grader of a suite's conversation. It answers calls from the suite's results, and sends its follow-ups.

A conversation ends at the first graded reply that fails, so one that has gone on has passed all before.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Raw, Struct, field, json, structs

from protocol.answers import CUT_BEFORE_ANSWER, Judgement, Response, Turn
from protocol.questions import Question
from suites.graders.base import Context, Grader, NoVerdict, normalize
from suites.graders.calls import playing
from suites.graders.calls.defaults import declared_defaults, declared_parameters
from suites.graders.values.json_values import equal, read_json, write_json

if TYPE_CHECKING:
    from suites.graders.python_tests import Ending, Program

_NOT_GIVEN = Raw()
_NO_MATCH = playing.error_result("Nothing was found for these arguments.")
# Providers want a result for every call before the user speaks again.
_RECEIVED = "ok"


class Result(Struct, frozen=True, kw_only=True):
    # The arguments that a call must have. It may have others.
    when: Raw = _NOT_GIVEN
    returns: Raw


class FollowUp(Struct, frozen=True):
    # A message's content: text, or parts where it has images.
    prompt: Raw
    grader: Raw = _NOT_GIVEN


class Conversation(Grader, frozen=True, tag="conversation"):
    # A suite spells it as `follow_ups`, `max_turns` and its tools' results.
    in_suite_files: ClassVar[bool] = False
    converses: ClassVar[bool] = True

    max_turns: int
    # Of the reply to the prompt.
    grader: Raw = _NOT_GIVEN
    follow_ups: tuple[FollowUp, ...] = ()
    # By the tool's name.
    results: dict[str, tuple[Result, ...]] = field(default_factory=dict)

    def grade(self, response: Response, context: Context) -> Judgement:
        raise NoVerdict(playing.NOT_ONE_REPLY)

    def converse(self, history: Sequence[Turn], response: Response, context: Context) -> Judgement | str:
        turn = len(history) + 1
        asked = [place for place, each in enumerate(history, 1) if playing.is_from_user(each.messages)]
        # The prompt is step 0, and each follow-up is one more.
        step, is_last = len(asked), len(asked) >= len(self.follow_ups)
        if failure := playing.unplayable(response, turn):
            return self._verdict(failure, step, context)
        schemas = declared_parameters(context.question().prompt) if response.tool_calls else {}
        unanswered = schemas.keys() - self.results.keys() if is_last else set()
        if response.tool_calls and unanswered.isdisjoint(normalize(call.name) for call in response.tool_calls):
            if turn >= self.max_turns:
                return self._verdict(playing.out_of_turns(turn), step, context)
            calls = (playing.checked_call(call, schemas) for call in response.tool_calls)
            return playing.tool_messages(call.error or self._result(call, context) for call in calls)
        # It would go back to the model as if it were whole.
        if response.truncated and not (is_last and self._text(step)):
            return self._verdict(playing.at_turn(CUT_BEFORE_ANSWER, turn), step, context)
        judgement = self._judge(step, history, asked[-1] if asked else 0, response, context)
        if is_last or not judgement.passed:
            return self._verdict(judgement, step, context, graded=True)
        if turn >= self.max_turns:
            return self._verdict(playing.out_of_turns(turn), step + 1, context)
        return playing.user_message(self.follow_ups[step].prompt)

    def likely_turns(self) -> int:
        """With one round of calls for each of the user's messages."""
        return min(self.max_turns, (1 + len(self.follow_ups)) * (2 if self.results else 1))

    def is_last_turn(self, history: Sequence[Turn]) -> bool:
        """After the last follow-up only a tool with results is answered, or one that the model makes up."""
        step = sum(playing.is_from_user(each.messages) for each in history)
        return len(history) + 1 >= self.max_turns or (step >= len(self.follow_ups) and not self.results)

    def without_checks(self) -> Grader:
        follow_ups = tuple(FollowUp(each.prompt) for each in self.follow_ups)
        return structs.replace(self, grader=_NOT_GIVEN, follow_ups=follow_ups)

    def expectations(self) -> list[str]:
        names = ["To the prompt", *(f"To follow-up {step}" for step in range(1, len(self.follow_ups) + 1))]
        texts = (bytes(self._text(step)).decode() for step in range(len(names)))
        graders = (json.format(text, indent=0) if text else "any reply" for text in texts)
        return [*map(": ".join, zip(names, graders, strict=True)), f"Turns: at most {self.max_turns}"]

    def parts(self) -> Iterator[Grader]:
        yield self
        for step in self._graded_steps():
            yield from self._grader(step).parts()

    def graders(self, context: Context) -> Iterator[tuple[int, Grader, Context]]:
        """Each with the number of its follow-up, or 0, and with what it sees as the question."""
        return ((step, self._grader(step), self._context(step, context)) for step in self._graded_steps())

    def _judge(self, step: int, history: Sequence[Turn], start: int, response: Response, context: Context) -> Judgement:
        """Of the reply together with the calls that led to it, which begin at `history[start]`."""
        if not self._text(step):
            return Judgement(True, 1.0)
        grader, context = self._grader(step), self._context(step, context)
        replies = enumerate((each.response for each in history[start:]), start + 1)
        earlier = [(turn, call) for turn, reply in replies for call in reply.tool_calls]
        if earlier:
            response = structs.replace(response, tool_calls=(*(call for _, call in earlier), *response.tool_calls))
        judgement = grader.grade(response, context)
        place = grader.wrong_call(response, context) if earlier and not judgement.passed else None
        if place is not None and place < len(earlier):
            return playing.at_turn(judgement, earlier[place][0])
        return playing.at_turn(judgement, len(history) + 1)

    def _text(self, step: int) -> Raw:
        """Of that step's grader, or empty."""
        return self.follow_ups[step - 1].grader if step else self.grader

    def _graded_steps(self) -> list[int]:
        return [step for step in range(len(self.follow_ups) + 1) if self._text(step)]

    def _grader(self, step: int) -> Grader:
        from suites.graders import load_grader  # That module imports this one to find it.

        return load_grader(bytes(self._text(step)).decode())

    def _context(self, step: int, context: Context) -> Context:
        return _FollowUpContext(context, self.follow_ups[step - 1].prompt) if step else context

    def _result(self, call: playing.CheckedCall, context: Context) -> str:
        if call.name not in self.results:
            return _RECEIVED
        for result in self.results[call.name]:
            if not result.when or _matches(read_json(result.when), call, context):
                text = bytes(result.returns).decode()
                return json.decode(text, type=str) if text.startswith('"') else text
        return _NO_MATCH

    def _verdict(self, last: Judgement, step: int, context: Context, *, graded: bool = False) -> Judgement:
        """That of the case, which ended at `step`. Unless it was `graded`, no grader has read that step's reply."""
        if not self.follow_ups:
            return last if graded or not self.grader else self._grader(0).unread(last, context)
        steps = self._graded_steps()
        before = sum(each < step for each in steps)
        # What is left to do counts as a step, so that no fail has a full score.
        share = 1.0 if last.passed else (before + last.partial_score) / max(len(steps), before + 1)
        classes = self._classes(last, step, context, graded=graded)
        # The other figures would tell of one reply among several.
        return structs.replace(last, partial_score=share, classes=classes, measures={}, options=0, components={})

    def _classes(self, last: Judgement, step: int, context: Context, *, graded: bool) -> tuple[str, str] | None:
        """A case counts once in the confusion matrix: by its first `label`, however far it came."""
        for each in self._graded_steps():
            has_label = b'"type":"label"' in bytes(self._text(each))
            if has_label and (unread := self._grader(each).unread(Judgement(False, 0.0), context).classes):
                if each < step:
                    return unread[0], unread[0]
                return last.classes if each == step and graded else unread
        return None


class _FollowUpContext(Context):
    """Its question is the follow-up."""

    def __init__(self, whole: Context, prompt: Raw) -> None:
        self._whole, self._prompt = whole, prompt

    def question(self) -> Question:
        question = self._whole.question()
        prompt = json.decode(question.prompt, type=dict[str, Raw])
        prompt["messages"] = Raw(playing.user_message(self._prompt))
        return structs.replace(question, prompt=write_json(prompt))

    def classes(self) -> tuple[str, ...]:
        return self._whole.classes()

    def run_program(self, program: "Program") -> "Ending":
        return self._whole.run_program(program)


def _matches(when: dict[str, Any], call: playing.CheckedCall, context: Context) -> bool:
    given = call.arguments
    if not given.keys() >= when.keys() and (defaults := declared_defaults(context.question().prompt).get(call.name)):
        given = defaults.aligned(given, when)
    return all(key in given and _same(value, given[key]) for key, value in when.items())


def _same(written: Any, given: Any) -> bool:
    """The tool's schema has settled the type, and a table's cell cannot tell 7 from "7"."""
    if isinstance(written, str) == isinstance(given, str):
        return equal(written, given)
    return written == write_json(given) if isinstance(written, str) else bool(write_json(written) == given)
