"""What a run sets out to do. The plan is stored with the run, so nothing in it may be a key."""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

from msgspec import Struct, structs

from protocol.body_secrets import without_secrets
from protocol.option import Option
from protocol.order import Order, by_cluster, cluster_of, interleaved
from protocol.questions import Selection, SuiteInfo
from protocol.scorecard import Scorecard
from protocol.sweep import Sweep

# The provider of a target that is a program and not an endpoint, and the scheme of its base URL.
AGENT = "agent"
# Likewise, of a target whose replies were made elsewhere and only graded here. It can be asked nothing.
OUTSIDE = "answers"
# Before the name of a model that is a Python function.
FUNCTION_PREFIX = "python/"
# The providers that name an API and no host. They are at FRESHBENCH_BASE_URL, and are no prefix of a model's name.
OWN_SERVER = ("compatible", "responses")
# Anything shorter may be a placeholder such as "none", which an honest answer can contain.
LONG_SECRET = 16


class SamplingOptions(Struct, frozen=True):
    """Settings that change what the model answers. A field here is at once an option and part of a stored run."""

    temperature: Annotated[
        float | None, Option("How freely tokens are drawn.", "0", label="Temperature", most=2, multiplies=True)
    ] = None
    max_tokens: Annotated[
        int | None, Option("Cut each reply at this many tokens.", "no limit", label="Max tokens", least=1)
    ] = None
    top_p: Annotated[
        float | None, Option("Draw from this share of the likeliest tokens.", "the server's", label="Top p", most=1)
    ] = None
    sampling_seed: Annotated[int | None, Option("The model's own seed; each repetition adds 1.")] = None
    reasoning_effort: Annotated[
        str | None, Option("Such as low, medium or high.", "the model's", "LEVEL", label="Reasoning", multiplies=True)
    ] = None


class Sampling(SamplingOptions, frozen=True):
    """As a run has them, for all its life."""

    temperature: float | None = 0.0
    # A JSON object whose members are added to each request, and win over ours. It holds no secret.
    extra_body: str | None = None

    def __post_init__(self) -> None:
        # Decoding comes here too, so a key in an older store or result file goes no further.
        if self.extra_body:
            structs.force_setattr(self, "extra_body", without_secrets(self.extra_body))


class SentSampling(Sampling, frozen=True):
    """With the secrets of `extra_body` put back, for making requests. It is never stored."""

    def __post_init__(self) -> None:
        """Masks nothing."""


class Wording(Struct, frozen=True):
    """How a target's questions are put to it. The texts are private: only their hashes may be shared."""

    system: str | None = None
    # A template over the question's own text and its metadata.
    prompt: str | None = None
    system_hash: str | None = None
    prompt_hash: str | None = None
    # A hash of the name of each column that the template reads, or None if it may read any.
    columns: tuple[str, ...] | None = None

    @property
    def withheld(self) -> list[str]:
        """The options whose text is not known, since it came through a result file."""
        return [name for name in ("system", "prompt") if getattr(self, f"{name}_hash") and not getattr(self, name)]


class Pace(Struct, frozen=True):
    """Settings that change only how long a run takes. `resume` may replace them."""

    # The most requests at once to each replica.
    concurrency: int = 1
    # Begin with a few, and find how many the endpoint takes.
    auto: bool = False
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    delay_s: float = 0.0
    retries: int = 2
    retry_backoff_s: float = 1.0
    patience_s: float = 600.0
    timeout_s: float | None = None
    stall_timeout_s: float = 1800.0
    stream: bool = True
    # False where a try is too costly to repeat unasked: whatever goes wrong, only `resume` asks a case again.
    rerun: bool = True
    # If set, the cooldown is this share of the last answer's time, and `delay_s` is its most.
    delay_share: float | None = None

    def cooldown_s(self, answer_s: float) -> float:
        return self.delay_s if self.delay_share is None else min(self.delay_s, self.delay_share * answer_s)


class Price(Struct, frozen=True):
    """US dollars for a million tokens."""

    input: float
    output: float
    # For prompt tokens that were read from a cache; by default the same as `input`.
    cached_input: float | None = None
    # For prompt tokens that were written to one; by default a quarter more than `input`.
    cache_write: float | None = None

    def of(self, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0, written_tokens: int = 0) -> float:
        """The cached and the written tokens are among the prompt's."""
        cached = min(cached_tokens, prompt_tokens)
        written = min(written_tokens, prompt_tokens - cached)
        return (
            (prompt_tokens - cached - written) * self.input
            + cached * (self.input if self.cached_input is None else self.cached_input)
            + written * (self.input * 1.25 if self.cache_write is None else self.cache_write)
            + completion_tokens * self.output
        ) / 1e6


class Server(Struct, frozen=True):
    """A server that the run starts when its target's position comes, and stops afterwards."""

    # Run without a shell. "{port}" stands for the port of the target's base URL.
    command: tuple[str, ...]
    folder: str
    ready_timeout_s: float = 600.0


DOCKER = "docker"


class Harness(Struct, frozen=True):
    """An agent that Harbor runs around the model, with all else that decides its trials. Fixed for a run's life."""

    name: str
    agent_version: str
    harbor_version: str
    # The interpreter of Harbor's own environment, and a fingerprint of the packages there.
    python: str = ""
    packages: str = ""
    # DOCKER, or "FILE.py:Class" for another Harbor environment, with that file's hash.
    environment: str = DOCKER
    environment_sha256: str = ""
    # The fingerprint of each task by its folder, and the id of each image by fingerprint, or by "text".
    tasks: dict[str, str] = {}
    images: dict[str, str] = {}


class Function(Struct, frozen=True):
    """A Python function that answers in a model's place. One with no file is lent by the Python that began the run."""

    name: str
    # Of its code, with the code of the user's own that it uses.
    hash: str
    file: str = ""
    # The name that the file is imported under, the folders that its imports are looked for in, and the interpreter.
    module: str = ""
    folders: tuple[str, ...] = ()
    python: str = ""


class Budget(Struct, frozen=True):
    """For the whole run, every `resume` included."""

    max_cost: float | None = None
    max_total_tokens: int | None = None


class Target(Struct, frozen=True):
    """One model, with where and how it is asked."""

    name: str
    model: str
    base_url: str
    sampling: Sampling = Sampling()
    pace: Pace = Pace()
    provider: str = "compatible"
    # Further base URLs that serve the same model.
    replicas: tuple[str, ...] = ()
    server: Server | None = None
    # For an agent that is not built in. Run without a shell, once for each question.
    command: tuple[str, ...] = ()
    price: Price | None = None
    # The user chose the temperature, so it may not be dropped for a model that refuses it.
    temperature_given: bool = False
    # The environment variable that the key is read from, or "" where no variable's key may go to this URL.
    key_variable: str = "FRESHBENCH_API_KEY"
    # The key was read from that variable, and so may be again.
    key_from_variable: bool = False
    # Equal for targets that have the same key. Those that also have the same host share a limit.
    key_number: int = 0
    # A model's prefix or a foreign file chose this host, and the user has not said that private questions may go there.
    needs_consent: bool = False
    # As typed, with any ${VARIABLE} unexpanded. A secret value is left out, as None.
    headers: tuple[tuple[str, str | None], ...] = ()
    # Absolute, or relative to the results folder.
    result_file: str = ""
    harness: Harness | None = None
    # The extra body as typed, if it reads a ${VARIABLE}. A secret that is written out in it is left out.
    body_template: str | None = None
    function: Function | None = None
    # Of a command or a function. The variables are kept as `headers` are.
    cwd: str = ""
    env: tuple[tuple[str, str | None], ...] = ()
    # None where each question is asked as it stands.
    wording: Wording | None = None
    # The end of its name that tells it from the other variants of one target.
    variant: str = ""
    # The server is asked for the probabilities of so many tokens at each position.
    top_tokens: int | None = None
    # The server is asked to write up to the token limit.
    full_replies: bool = False
    # Of a server that the run starts: a mark that changes whenever a model file that its command names does.
    weights: str = ""
    # The paper protocol will need the probabilities of a prompt from it.
    needs_echo: bool = False

    @property
    def urls(self) -> tuple[str, ...]:
        return (self.base_url, *self.replicas)


class Credentials(Struct, frozen=True):
    """What a target needs and nobody may see. It travels to the workers through a pipe and is never stored."""

    key: str | None = None
    # Both were cut out of the base URL as the user gave it, and are still percent-encoded.
    userinfo: str = ""
    query: str = ""
    # Every extra header, ready to send, and which of their values are secrets.
    headers: tuple[tuple[str, str], ...] = ()
    secrets: tuple[str, ...] = ()
    # The socket at which a lent function answers.
    lender: str = ""
    # An agent's own key variables and a command's `env`, with their values. For a function, its whole environment.
    environment: tuple[tuple[str, str], ...] = ()
    # The extra body, ready to send.
    extra_body: str | None = None

    def private_values(self) -> list[str]:
        """Each secret, whole and in the parts that a server may quote."""
        values = [(self.key or "").strip(), self.userinfo, self.query, *self.userinfo.split(":", 1)]
        values += [part for secret in self.secrets for part in (secret, secret.rpartition(" ")[2])]
        values += [pair.split("=", 1)[-1] for pair in self.query.split("&")]
        return list(filter(None, values))

    def __repr__(self) -> str:
        return "Credentials(...)"


class Sandbox(Struct, frozen=True):
    """Where the code in replies runs. It is fixed for the life of a run, since a verdict depends on the Python."""

    kind: Literal["bubblewrap", "docker"]
    # The path of the interpreter, or the id of the image.
    python: str


class Shard(Struct, frozen=True):
    """A share of a larger run, whose questions are dealt in turn to shards 1 to `count`."""

    number: int
    count: int
    # Those of the whole run, and a hash of every question that it selects.
    suites: tuple[SuiteInfo, ...]
    questions: str
    # The scheduler's job, and the first, last and step of its Slurm array.
    job: str = ""
    array: tuple[int, int, int] | None = None

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


class Merged(Struct, frozen=True):
    """The shards that a run was put together from. The questions of any others have no prompt."""

    count: int
    questions: str
    held: tuple[int, ...]
    unfinished: tuple[int, ...]


class Place(NamedTuple):
    question: int
    repetition: int
    target: int


class MinAccuracy(Struct, frozen=True):
    """The least share of its cases that each target must pass."""

    overall: float | None = None
    categories: dict[str, float] = {}

    @classmethod
    def of(cls, shares: Iterable[tuple[str | None, float]]) -> "MinAccuracy":
        """From shares by category, with None for the overall one. The last for each counts."""
        given = dict(shares)
        return cls(given.get(None), {category: share for category, share in given.items() if category is not None})


class Fidelity(Struct, frozen=True):
    """The run measures how far each target is from the first, and scores none."""

    # In nats.
    max_kl: float | None = None
    # The run that the first target's replies were copied from. That target is then asked nothing.
    reference_run: str | None = None
    # By target, the size of its weights, where that is known.
    file_bytes: dict[str, int] = {}


class Plan(Struct, frozen=True):
    """A case is one question put once to one target. Cases are numbered question by question."""

    suites: tuple[SuiteInfo, ...]
    targets: tuple[Target, ...]
    run_id: str = ""
    created_at: float = 0.0
    version: str = ""
    selection: Selection = Selection()
    repetitions: int = 1
    # With `--until-decided`, the seed of the order in which the questions are asked.
    order_seed: int | None = None
    # Of such a run, where any questions share a template or cluster: see `packed_clusters`.
    clusters: bytes = b""
    # Answered by the simulated endpoint.
    synthetic: bool = False
    servers_at_once: int = 1
    budget: Budget = Budget()
    # Result files hold prompts and expected answers.
    include_private: bool = False
    # Names the code that gave the verdicts.
    graders: str = ""
    # None where no question runs code.
    sandbox: Sandbox | None = None
    min_accuracy: float | None = None
    # The run whose answers this one grades again.
    regraded_from: str | None = None
    # Read from this result file, which holds no questions.
    imported_from: str | None = None
    # Derived from a run outside the user's results folder, so they may never have chosen its addresses or commands.
    foreign_targets: bool = False
    shard: Shard | None = None
    merged: Merged | None = None
    min_category_accuracy: dict[str, float] = {}
    # Its suites are then asked in rotation, so that wherever it stops they have had equal shares.
    scorecard: Scorecard | None = None
    fidelity: Fidelity | None = None
    speed: Sweep | None = None
    # The store sets it, which spares a run of short prompts the search for beginnings that they share.
    long_prompts: bool = False
    # The folders and result files that `--reuse` named.
    reused_from: tuple[str, ...] = ()
    # In points of 100: targets that are shown to be this close are equivalent.
    margin: float | None = None
    # The files and benchmarks that its suites were read from, where all of them can be read again.
    read_from: tuple[str, ...] = ()

    @property
    def measures(self) -> Literal["fidelity", "speed"] | None:
        """What a run is for, if not for scores."""
        return "fidelity" if self.fidelity else "speed" if self.speed else None

    @property
    def outside_answers(self) -> bool:
        return any(target.provider == OUTSIDE for target in self.targets)

    @property
    def gate(self) -> MinAccuracy:
        return MinAccuracy(self.min_accuracy, self.min_category_accuracy)

    @property
    def question_count(self) -> int:
        return sum(suite.selected for suite in self.suites)

    @property
    def cases_per_target(self) -> int:
        return self.question_count * self.repetitions

    def case(self, target: int, position: int) -> int:
        """The number of the target's `position`-th case."""
        return position * len(self.targets) + target

    def _order(self) -> Order | None:
        if self.order_seed is not None:
            if self.clusters:
                return by_cluster(self.clusters, self.order_seed)
            return interleaved((self.question_count,), self.order_seed)
        if self.scorecard:
            return interleaved(tuple(suite.selected for suite in self.suites), self.scorecard.seed)
        return None

    def is_within_cluster(self, place: int) -> bool:
        """Whether the question at this place in a race's order is of the same cluster as the one before it."""
        if not (self.clusters and place < self.question_count and (order := self._order())):
            return False
        before, own = (cluster_of(self.clusters, question) for question in order.questions[place - 1 : place + 1])
        return before == own

    def cases_of(self, question: int) -> range:
        width = self.repetitions * len(self.targets)
        if order := self._order():
            question = order.places[question]
        return range(question * width, (question + 1) * width)

    def case_at(self, place: Place) -> int:
        return self.cases_of(place.question)[place.repetition * len(self.targets) + place.target]

    def position(self, case: int) -> int:
        return case // len(self.targets)

    def place(self, case: int) -> Place:
        position, target = divmod(case, len(self.targets))
        question, repetition = divmod(position, self.repetitions)
        if order := self._order():
            question = order.questions[question]
        return Place(question, repetition, target)
