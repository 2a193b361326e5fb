"""What all graders share: their interface, and the one form in which text is compared."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, NamedTuple

from msgspec import Raw, Struct

from protocol.answers import CUT_BEFORE_ANSWER, Judgement, Response, Turn
from protocol.probabilities import Position, Written
from protocol.questions import Question

if TYPE_CHECKING:
    from suites.graders.internal.scorer import Scorer
    from suites.graders.python_tests import Ending, Program

# Options that hold JSON stay text until `read_json` reads them, so that numbers never pass through a float.
JsonValue = Annotated[Raw, "any JSON value"]
JsonObject = Annotated[Raw, "a JSON object"]
Schema = Annotated[Raw, "a JSON Schema"]
Texts = Annotated[tuple[str, ...], "one text, or several"]
Letter = Annotated[str, "a letter from A to Z"]

BACKSPACE = r"holds a backspace, which is what \b means in double quotes. Use single quotes, or in JSON write \\b."

MALFORMED = Judgement(False, 0.0, "the server could not parse what the model wrote")

_EXCERPT_CHARACTERS = 200
_LONGEST_REMARK = 2000
_NO_QUESTION = Question("", "", '{"messages":[]}', "")


class BadOption(Exception):
    """An option that cannot be meant as it stands. `advice` does not quote its value."""

    def __init__(self, option: str, advice: str) -> None:
        super().__init__(f"{option} {advice}")
        self.option = option
        self.advice = advice


class NoVerdict(Exception):
    """`cause` is in our own words. `detail` is in a scorer's, which may quote the question."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.cause, self.detail = cause, as_remark(detail)


class Context:
    """All that a grader can ask for besides the reply. Only in a grader's process can it run code."""

    def __init__(self, question: Question = _NO_QUESTION, classes: tuple[str, ...] = ()) -> None:
        self._question, self._classes = question, classes

    def question(self) -> Question:
        """It may have to be read from the store, so ask only when it is needed."""
        return self._question

    def classes(self) -> tuple[str, ...]:
        """Those of the question's suite."""
        return self._classes

    def positions(self, turn: int = 0) -> tuple[Position, ...]:
        """The token probabilities of one of the case's replies, if it has any."""
        return ()

    def is_reference(self) -> bool:
        """Whether the case is of the run's first target."""
        return False

    def reference(self) -> Written | None:
        """That target's first reply to the same question."""
        return None

    def run_program(self, program: "Program") -> "Ending":
        raise NoVerdict("there is no sandbox to run the code in")

    def run_scorer(self, scorer: "Scorer", response: Response) -> Judgement:
        raise NoVerdict("a scorer is run only within a run")


class Trial(NamedTuple):
    """The replies that `validate --fuzz` tries. A wrong one comes with its kind, a word such as `hedge`."""

    # None where the grader holds no answer, and none could be derived.
    right: Response | None
    wrong: list[tuple[str, Response]]
    # The conversation that each of them would end.
    history: tuple[Turn, ...] = ()

    @classmethod
    def of_texts(cls, right: str | None, wrong: Iterable[tuple[str, str]]) -> "Trial":
        return cls(None if right is None else Response(right), [(kind, Response(text)) for kind, text in wrong])


class Grader(Struct, frozen=True, tag_field="type", forbid_unknown_fields=True):
    """Give a subclass a `tag`, its options as fields, the main one first, and `grade`. All else is optional."""

    # Raised with any change to a verdict or a partial score, so that no run mixes the old with the new.
    version: ClassVar[int] = 1
    in_suite_files: ClassVar[bool] = True
    needs_tools: ClassVar[bool] = False
    needs_sandbox: ClassVar[bool] = False
    # It plays the tools and the user: see `converse`.
    converses: ClassVar[bool] = False
    # What `validate --fuzz` suggests when a wrong reply passes.
    tightening: ClassVar[str] = "Ask for the answer alone, and grade the whole reply."

    def grade(self, response: Response, context: Context) -> Judgement:
        raise NotImplementedError

    def converse(self, history: Sequence[Turn], response: Response, context: Context) -> Judgement | str:
        """The verdict, or the `Turn.messages` that answer this reply. It depends on nothing but its arguments."""
        raise NotImplementedError

    def wrong_call(self, response: Response, context: Context) -> int | None:
        """The place of the first tool call after which nothing that the model did could have passed, if any."""
        return None

    def likely_turns(self) -> int:
        """How many replies a case takes, for an estimate of its cost."""
        return 1

    def is_last_turn(self, history: Sequence[Turn]) -> bool:
        """Whether the conversation ends with the reply that follows these turns. It decides only what is cached."""
        return False

    def without_checks(self) -> "Grader":
        """One that says the same in a conversation, and judges no reply on the way: it runs no pattern and no code."""
        return self

    def expectations(self) -> list[str]:
        """What a conversation must come to, in lines for a person, where the grader's own text would not tell."""
        return []

    def unread(self, judgement: Judgement, context: Context) -> Judgement:
        """Completes the judgement of a reply that has no answer to read."""
        return judgement

    def check(self) -> None:
        """Raises BadOption for a fault that the types of the options cannot express. Runs when a suite loads."""

    def cannot_fail(self) -> BadOption | None:
        """Why every reply would pass. A new run refuses such a grader, since its score would look like a success."""
        return None

    def likely_mistake(self) -> BadOption | None:
        """What `validate` reports and a run lets pass."""
        return None

    def trial(self, context: Context) -> Trial:
        """No reply is called wrong that the author allowed by a tolerance, an alternative or an optional field."""
        return Trial(None, [])

    def parts(self) -> Iterator["Grader"]:
        """Itself, and any graders that it holds."""
        yield self

    def passes(self, text: str) -> bool:
        """For checks of the grader itself, where there is no question."""
        return self.grade(Response(text), Context()).passed


def as_remark(text: object) -> str:
    """Words from a user's own code, fit to be stored."""
    return str(text)[:_LONGEST_REMARK].encode(errors="replace").decode()


def normalize(text: str) -> str:
    """One Unicode form (NFC) and one line ending."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def excerpt(answer: str) -> str:
    """An answer cut to size for `Judgement.extracted`; the whole reply is stored anyway."""
    return answer if len(answer) <= _EXCERPT_CHARACTERS else answer[:_EXCERPT_CHARACTERS] + "…"


def unparsed(response: Response, detail: str = "no answer could be read") -> Judgement:
    """The score of a reply from which no answer could be read."""
    return Judgement(False, 0.0, detail if response.content.strip() else "the reply is empty", unparsed=True)


def unfinished(response: Response) -> Judgement:
    """The score of a truncated reply under a grader that searches, and might find a thought the model would drop."""
    return Judgement(False, 0.0, CUT_BEFORE_ANSWER.detail, unparsed=not response.content.strip())
