"""What the processes say to each other. Orders are imperative; the facts sent back are the log's own records."""

from typing import Literal

from msgspec import Struct

from protocol.answers import Response, Turn
from protocol.beginnings import Mark
from protocol.plan import Credentials, Sandbox, Target
from protocol.probabilities import Prefill
from protocol.records import (
    Answered,
    Continued,
    Counted,
    Entry,
    Failed,
    Graded,
    Rewound,
    Serving,
    Stopped,
    Tagged,
    Unresolved,
)

Role = Literal["scheduler", "worker", "grader", "store", "keeper", "display"]


class Briefing(Struct, frozen=True):
    """The first thing that a child reads from the supervisor. Only workers are given credentials."""

    name: str
    run_folder: str
    socket_folder: str
    # How many processes held this name before, since `run` or `resume` began.
    generation: int = 0
    targets: tuple[Target, ...] = ()
    credentials: tuple[Credentials, ...] = ()
    sandbox: Sandbox | None = None


class Hello(Tagged, frozen=True):
    """A second Hello under one name means that its first holder died with all that it held."""

    role: Role
    name: str
    generation: int = 0


class Ask(Tagged, frozen=True):
    case: int
    target: int
    prompt: str
    stream: bool
    repetition: int = 0
    # Which of the target's `urls`.
    replica: int = 0
    omit_temperature: bool = False
    # The case has its answer. This one only shows that the endpoint is up.
    witness: bool = False
    # The turns so far, in a conversation. None where the question takes one reply.
    history: tuple[Turn, ...] | None = None
    # The ends of the beginnings that it shares with other requests.
    marks: tuple[Mark, ...] = ()
    # No turn will follow, so a cache entry of the whole conversation would go unread.
    last_turn: bool = False
    # The worker sets these: how many likeliest tokens to ask for, and what it has made the end of the prompt.
    top_tokens: int = 0
    prefill: Prefill | None = None
    # Only on a socket: those that `SentTurns` left out of `history`.
    turns_sent_before: int = 0

    @property
    def spent_s(self) -> float:
        """Of the case's `timeout`. Only stored replies count, so no failed try, wait or crash uses any of it."""
        return sum(turn.response.model_time_ms or 0 for turn in self.history) / 1000 if self.history else 0.0


class Count(Tagged, frozen=True):
    """Count the reasoning tokens of a stored answer with the server's tokenizer."""

    case: int
    target: int
    response: Response
    replica: int = 0
    turn: int = 0


class Grade(Tagged, frozen=True):
    case: int
    grader: str
    response: Response
    # The turns before this reply.
    history: tuple[Turn, ...] = ()
    # Another grader answered those turns, so they are played again first.
    unchecked: bool = False
    # As in `Ask`.
    turns_sent_before: int = 0


class Serve(Tagged, frozen=True):
    """Start the target's server and keep it up. The answer is `Serving` or `Stopped`, which may also follow later."""

    target: int


class Release(Tagged, frozen=True):
    """Stop the target's server. The answer is `Released`, once all its processes are gone."""

    target: int


class Released(Tagged, frozen=True):
    target: int


class Append(Tagged, frozen=True):
    """`sequence` numbers the first entry, which makes sending a batch twice harmless."""

    sequence: int
    entries: list[Entry]


class Committed(Tagged, frozen=True):
    """Every entry before `sequence` is on disk."""

    sequence: int


class Gauge(Struct, frozen=True):
    in_flight: int
    concurrency: int
    wait_s: float
    # False while the target waits for a server that the run starts.
    served: bool = True


class Glimpse(Struct, frozen=True):
    """The end of a reply that is still being written, with no key in it."""

    target: int
    case: int
    elapsed_s: float
    text: str
    # The visible reply has not begun.
    reasoning: bool


class Progress(Tagged, frozen=True):
    """A worker's oldest slow request to each target. It is for watchers alone: never stored, and free to be lost."""

    glimpses: tuple[Glimpse, ...]


class Tick(Tagged, frozen=True):
    """Wakes readers of the log, and carries what is true only of this moment: one gauge for each target."""

    sequence: int
    gauges: tuple[Gauge, ...]
    # At most one for each target.
    glimpses: tuple[Glimpse, ...] = ()
    # The names of the actors that have joined this scheduler.
    actors: tuple[str, ...] = ()


Order = Ask | Count | Grade | Serve | Release | Append
Report = (
    Hello
    | Answered
    | Failed
    | Counted
    | Graded
    | Continued
    | Rewound
    | Unresolved
    | Serving
    | Stopped
    | Released
    | Committed
    | Progress
)
