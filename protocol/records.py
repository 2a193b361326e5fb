"""The facts that make up a run's log. Class and field names are the stored format: add to them, never rename."""

from typing import Literal

from msgspec import Struct

from protocol.answers import Failure, Judgement, Response
from protocol.plan import Budget, Target

RunOutcome = Literal["completed", "partial", "cancelled", "aborted", "failed"]


StopCode = Literal["unreachable", "refused", "patience", "budget", "server", "rival"]


class Tagged(Struct, frozen=True, tag=True, omit_defaults=True, gc=False):
    """The base of every record and message."""


class Opened(Tagged, frozen=True):
    """`run` or `resume` began, with these settings."""

    targets: tuple[Target, ...]
    resumed: bool
    # Stored answers are graded, and nothing is asked.
    offline: bool = False
    # The user gave a key, so a wait that was asked of the old one may not apply.
    new_key: bool = False
    budget: Budget = Budget()


class Asked(Tagged, frozen=True):
    case: int


class Skipped(Tagged, frozen=True):
    """Nothing is held for this case yet, though a later one follows."""

    case: int


class Answered(Tagged, frozen=True):
    case: int
    response: Response
    # How many replies came before it in its conversation.
    turn: int = 0


class Continued(Tagged, frozen=True):
    """The case's latest reply did not end its conversation, and the model is told `Turn.messages`."""

    case: int
    messages: str
    # That of the reply.
    turn: int = 0
    # Another grader wrote it, so it holds only once the run's own has said the same.
    unchecked: bool = False


class Rewound(Tagged, frozen=True):
    """The run's grader answers this reply otherwise than was stored. It is the latest again, and the rest are void."""

    case: int
    turn: int


class Failed(Tagged, frozen=True):
    """A request brought no answer to keep."""

    case: int
    failure: Failure
    # The case has its answer, and was asked only to see whether the endpoint is up. No `Asked` came before.
    witness: bool = False
    # For budgets alone: roughly what a discarded reply used beyond the figures that the server gave.
    guessed_tokens: int = 0


class RetryScheduled(Tagged, frozen=True):
    case: int
    wait_s: float
    cause: str


class Graded(Tagged, frozen=True):
    case: int
    score: Judgement


class Unresolved(Tagged, frozen=True):
    """No verdict this time. A stored answer is kept, and `resume` takes the case up again."""

    case: int
    cause: str
    # As private as the question.
    detail: str = ""


class Counted(Tagged, frozen=True):
    """The server's tokenizer counted the reasoning of a stored answer; None where it has no tokenizer."""

    case: int
    reasoning_tokens: int | None
    turn: int = 0


class Paused(Tagged, frozen=True):
    target: int
    wait_s: float
    cause: str
    throttled: bool


GREW = "answers came without a 429"


class Throttled(Tagged, frozen=True):
    """The number of requests allowed at once changed."""

    target: int
    concurrency: int
    cause: str


class Stopped(Tagged, frozen=True):
    """Nothing more is asked of this target until `resume`."""

    target: int
    code: StopCode
    cause: str
    advice: str


class Serving(Tagged, frozen=True):
    """The server that the run started for this target is ready."""

    target: int


class Noted(Tagged, frozen=True):
    """Something that a reader of the scores should know, in a whole sentence."""

    target: int
    topic: Literal["temperature_dropped", "model_changed", "replica_down", "replica_back", "caveat", "file_lacks"]
    message: str


class Decided(Tagged, frozen=True):
    """The first `questions` in the run's order ended its race. The run is those, and no others."""

    questions: int
    p_value: float
    # For each suite, how many of them are in each category.
    categories: tuple[dict[str, int], ...]
    # Their cases without a verdict. The winner holds however those go, but `resume` may find that fewer questions do.
    unresolved: int = 0
    # Several targets were left, and were shown to be within the margin of each other.
    equivalent: bool = False


class Left(Tagged, frozen=True):
    """A target was shown to be worse than another, and left the race. It has the questions of `ending` alone."""

    target: int
    worse_than: int
    ending: Decided


class Restarted(Tagged, frozen=True):
    actor: str


class Finished(Tagged, frozen=True):
    outcome: RunOutcome
    message: str = ""


class Saved(Tagged, frozen=True):
    """The result files are up to date."""


Record = (
    Opened
    | Asked
    | Skipped
    | Answered
    | Continued
    | Rewound
    | Failed
    | RetryScheduled
    | Graded
    | Unresolved
    | Counted
    | Paused
    | Throttled
    | Stopped
    | Serving
    | Noted
    | Left
    | Decided
    | Restarted
    | Finished
    | Saved
)

# After one of these, a speed run's level warms up again.
BREAKS_LOAD = Opened | Paused | Restarted


class Entry(Struct, frozen=True, gc=False):
    # Unix seconds, by the clock of the process that wrote the entry.
    at: float
    record: Record
