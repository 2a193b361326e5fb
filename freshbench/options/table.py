"""The table of options. Flags, config keys, Python keywords, the TUI's form and docs/options.md all come from it.

An option is one annotated field: here, or for sampling in `protocol.plan.SamplingOptions`, which a run stores as it is.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from msgspec import Struct, field, structs

from freshbench.options.shard import ShardChoice, choose_shard
from protocol.option import Option
from protocol.plan import Budget, MinAccuracy, Price, SamplingOptions, Server
from protocol.questions import MAX_CONTEXT_TOKENS, Selection

SECTIONS = ("Target", "Questions", "Pace", "Sampling", "Run")

# How much of each reply fidelity measures, unless --max-tokens is given.
FIDELITY_TOKENS = 16
# The defaults of a speed run.
SPEED_CONCURRENCY, SPEED_CONTEXT, SPEED_TOKENS = (1, 4, 16), 1000, 128

_S = TypeVar("_S", bound=Struct)
_target = partial(Option, section="Target", own=True)
_in_config = partial(_target, flags=None)
_program = partial(Option, section="Target", kind="path")
_questions = partial(Option, section="Questions")
_pace = partial(Option, section="Pace", resumable=True)
_rate = partial(_pace, default="no limit", above_zero=True)
_seconds = partial(_pace, metavar="SECONDS")
_wording = partial(Option, default="the question's own", metavar="TEXT|@FILE", kind="wording", multiplies=True)
_run = partial(Option, section="Run")

_PREFIXES = "openai/, anthropic/, gemini/, openrouter/, ollama/, gguf/, hf/, agent/ or python/"


class Lent(Struct, frozen=True):
    """A function that stays in the caller's Python: the socket at which it answers, and the hash of its code."""

    address: str
    hash: str
    takes_one_text: bool = False


class TargetOptions(SamplingOptions, frozen=True, kw_only=True):
    """What the user said of one target. None means that they did not say."""

    model: Annotated[
        str | None,
        _target(
            f"A model's name, perhaps after {_PREFIXES}.",
            "FRESHBENCH_MODEL, or what the server serves",
            flags="--model -m",
            label="Models",
            multiplies=True,
        ),
    ] = None
    harness: Annotated[
        str | None,
        _target("Let the model work as an agent: terminus-2 or opencode.", "none", label="Harness", own=False),
    ] = None
    base_urls: Annotated[
        tuple[str, ...] | None,
        _target(
            "Such as http://localhost:8080/v1; several are replicas. A model's name is sent to it as it is.",
            "FRESHBENCH_BASE_URL",
            "URL",
            flags="--base-url",
            label="Endpoint",
            resumable=True,
        ),
    ] = None
    provider: Annotated[
        str | None,
        _target(
            "The API to use, such as responses, if the model's name has no prefix.", "as the model needs", label="API"
        ),
    ] = None
    api_key: Annotated[
        str | None, _target("Safer in the environment.", "FRESHBENCH_API_KEY", "KEY", resumable=True, secret=True)
    ] = None
    price: Annotated[
        Price | None,
        _target("Dollars for a million tokens; then cache reads, and writes.", metavar="IN,OUT", resumable=True),
    ] = None
    name: Annotated[
        str | None, _in_config("What results call the target. Either of name and model is the default of the other.")
    ] = None
    key_variable: Annotated[
        str | None, _in_config("The environment variable that holds the key.", kind="variable", resumable=True)
    ] = None
    command: Annotated[tuple[str, ...] | None, _in_config("A program to ask, not a server.", kind="command")] = None
    serve: Annotated[tuple[str, ...] | None, _in_config("A command that starts the server.", kind="command")] = None
    ready_timeout: Annotated[
        float | None, _in_config("Seconds that the server may take to be ready.", "600", above_zero=True)
    ] = None

    system: Annotated[str | None, _wording("The system text, in place of a question's own.", label="System")] = None
    prompt: Annotated[
        str | None, _wording("A template over {{ prompt }}, the question, and its row's columns.", label="Prompt")
    ] = None
    python: Annotated[
        str | None,
        _program("The interpreter or virtual environment for a function.", "FreshBench's", "PATH", label="Python"),
    ] = None
    cwd: Annotated[
        str | None, _program("Where a function or command runs.", "its file's folder; an empty one", "FOLDER")
    ] = None
    env: Annotated[
        dict[str, str] | None,
        _program(
            "Set this for a function or command. ${VARIABLE} is read from the environment.",
            metavar="NAME=VALUE",
            kind="headers",
        ),
    ] = None
    lent: Lent | None = None

    extra_body: Annotated[dict[str, Any] | None, Option("More fields for each request.", metavar="JSON")] = None
    headers: Annotated[
        dict[str, str] | None,
        Option(
            "Send this too. ${VARIABLE} is read from the environment.",
            metavar="'NAME: VALUE'",
            flags="--header --extra-header",
            resumable=True,
        ),
    ] = None

    concurrency: Annotated[
        int | Literal["auto"] | None,
        _pace("Most requests at once to a replica.", "1; auto if hosted", "N|auto", label="Concurrency", least=1),
    ] = None
    delay: Annotated[
        float | None,
        _seconds(
            "Seconds of rest after each answer.", "a tenth of its time, at most 2.5; 0 if concurrent", label="Cooldown"
        ),
    ] = None
    requests_per_minute: Annotated[
        float | None, _rate("Most requests a minute.", flags="--requests-per-minute --rpm", label="Requests/min")
    ] = None
    tokens_per_minute: Annotated[float | None, _rate("Most tokens a minute.", flags="--tokens-per-minute --tpm")] = None
    retries: Annotated[int | None, _pace("More tries for a case that fails while the endpoint is up.", "2")] = None
    retry_backoff: Annotated[float | None, _seconds("Wait before the first retry; it doubles.", "1")] = None
    patience: Annotated[
        float | None, _seconds("Longest wait through an outage or rate limit with no answer.", "600")
    ] = None
    timeout: Annotated[
        float | None,
        _seconds("Most model time for a case, all turns.", "no limit; 600 for a function", above_zero=True),
    ] = None
    stall_timeout: Annotated[float | None, _seconds("Longest silence in a request.", "1800", above_zero=True)] = None
    stream: Annotated[
        bool | None,
        _pace("Stream replies, which times the first token and detects stalls.", "on", flags="--stream/--no-stream"),
    ] = None

    # Until `variants.combinations` has made a target of each: the values of the options in VARYING, as typed.
    alternatives: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    # By option, the name of the file that held its value.
    files: dict[str, str] = field(default_factory=dict)

    @property
    def server(self) -> Server | None:
        timeout = [self.ready_timeout] if self.ready_timeout else []
        return Server(self.serve, str(Path.cwd()), *timeout) if self.serve else None


class AnswersFile(Struct, frozen=True):
    """What `grade` reads in place of asking a model."""

    path: str
    id_column: str | None = None
    reply_column: str | None = None
    sheet: str | None = None
    model: str | None = None


class RunRequest(Struct, frozen=True, kw_only=True):
    """All that a user asks of a run, whichever way they said it."""

    suites: list[str] = []
    targets: list[TargetOptions] = field(default_factory=lambda: [TargetOptions()])
    # What a config file gives all its targets, and so also one that --model adds.
    defaults: TargetOptions = TargetOptions()
    synthetic: bool = False
    # Whether `protocol` was named, since `resume` must tell its default from a choice.
    protocol_given: bool = False
    # The file among `suites` that stands for rows in memory.
    in_memory: str | None = None
    answers: AnswersFile | None = None
    # For a speed run, where --concurrency and --context-tokens take lists.
    concurrency_levels: tuple[int, ...] = ()
    context_levels: tuple[int, ...] = ()

    config: Annotated[
        str | None,
        _target(
            "Suites and targets from a file. Other options override it.",
            "none",
            "FILE",
            label="Bench-config",
            kind="path",
            own=False,
            resumable=True,
        ),
    ] = None

    limit: Annotated[
        int | None,
        _questions(
            "How many questions of each suite.", "all", flags="--limit --questions -n", label="Per suite", least=1
        ),
    ] = None
    tags: Annotated[tuple[str, ...], _questions("Only questions with this tag.", metavar="TAG", flags="--tag")] = ()
    categories: Annotated[tuple[str, ...], _questions("Only this category.", flags="--category")] = ()
    ids: Annotated[tuple[str, ...], _questions("Only this question.", metavar="ID", flags="--id")] = ()
    seed: Annotated[
        int | None,
        _questions("Chooses fresh questions, and a benchmark's sample.", "random; 0 for a sample", label="Seed"),
    ] = None
    shots: Annotated[
        int | None,
        _questions("Worked examples before each question of a benchmark.", "0, or the paper's", label="Shots"),
    ] = None
    context_tokens: Annotated[
        int | None,
        _questions("Length of the context in fresh/retrieval.", label="Context", least=1, most=MAX_CONTEXT_TOKENS),
    ] = None
    protocol: Annotated[Literal["chat", "paper"], _questions("How a benchmark is asked.", "chat", label="Protocol")] = (
        "chat"
    )
    encoding: Annotated[
        str | None,
        _questions(
            "The encoding of the suite files, such as cp1252.", "UTF-8 or UTF-16", label="Encoding", kind="encoding"
        ),
    ] = None
    sheet: Annotated[
        str | None, _questions("The sheet of a workbook.", "the one that has the columns", label="Sheet")
    ] = None
    expected: Annotated[
        str | None,
        _questions("The right answer for a row of a table.", "its `expected` column", "TEMPLATE", label="Expected"),
    ] = None
    grader: Annotated[
        str | None, _questions("For a table's rows: a type, or YAML with options.", "exact", "TYPE", label="Grader")
    ] = None
    fields: Annotated[
        dict[str, str] | None,
        _questions(
            "Another field of a row's question, such as id or category.",
            metavar="KEY=TEMPLATE",
            flags="--field",
            label="Field",
            kind="headers",
        ),
    ] = None

    max_cost: Annotated[
        float | None, _rate("Stop, resumably, at this cost.", metavar="DOLLARS", label="Max cost", kind="dollars")
    ] = None
    max_total_tokens: Annotated[
        int | None, _pace("Stop, resumably, at this many tokens.", "no limit", least=1, most=2**62)
    ] = None

    include_examples: Annotated[
        bool | None,
        _run(
            "With no suite named: whether the examples join the private ones.",
            flags="--include-examples/--private-only",
        ),
    ] = None
    repetitions: Annotated[
        int | None, _run("Ask each question N times.", "1", label="Repetitions", least=1, most=10_000)
    ] = None
    until_decided: Annotated[
        bool, _run("Stop asking each target once it is shown to be worse than another.", label="Race")
    ] = False
    margin: Annotated[
        float | None,
        _run(
            "Call two targets equivalent once shown to be this close.",
            metavar="POINTS",
            label="Margin",
            above_zero=True,
            most=100,
        ),
    ] = None
    shard: Annotated[str | None, _run("Take one share of the questions, for merge.", metavar="K/N|auto")] = None
    servers_at_once: Annotated[
        int, _run("How many servers that the run starts may be up together.", "1", flags=None, least=1)
    ] = 1
    allow_remote: Annotated[bool, _run("Let private questions go to a provider.", resumable=True)] = False
    include_private: Annotated[bool, _run("Also write the prompts and expected answers of private suites.")] = False
    min_accuracy: Annotated[
        MinAccuracy | None,
        _run(
            "Exit 3 if a target scores less, counting its unresolved cases as wrong.",
            metavar="[CATEGORY=]SHARE",
            resumable=True,
        ),
    ] = None
    fidelity: Annotated[bool, _run("Do what `freshbench fidelity` does, and score nothing.", flags=None)] = False
    speed: Annotated[bool, _run("Do what `freshbench speed` does.", flags=None)] = False
    reference: Annotated[
        str | None,
        _run("For fidelity: a stored run whose reference is used again.", "the first target", "RUN", label="Reference"),
    ] = None
    max_kl: Annotated[
        float | None,
        _run(
            "For fidelity: exit 3 unless each target is shown to diverge less.",
            metavar="NATS",
            label="Max KL",
            above_zero=True,
        ),
    ] = None
    # Text, because a final slash says that it is a folder.
    output: Annotated[
        str | None, _run("The result file, or a folder for them.", flags="--output -o", kind="path", resumable=True)
    ] = None
    reuse: Annotated[
        tuple[str, ...],
        _run("Take this run's stored answers wherever the request is the same.", "none", "RUN", label="Reuse"),
    ] = ()
    resume: Annotated[str | None, _run("Finish this run or result file instead.", metavar="RUN")] = None
    dry_run: Annotated[bool, _run("Show the requests, hosts and likely cost, and ask no question.")] = False
    detach: Annotated[bool, _run("Give the run's id and leave it running.", resumable=True)] = False

    def _part(self, part: type[_S]) -> _S:
        return part(
            **{name: getattr(self, name) for name in part.__struct_fields__ if name in OPTIONS and hasattr(self, name)}
        )

    @property
    def selection(self) -> Selection:
        """The first prompt makes the questions of a table that has none of its own."""
        prompt = next((target.prompt for target in self.targets if target.prompt), None)
        return structs.replace(self._part(Selection), prompt=prompt, in_memory=self.in_memory)

    @property
    def budget(self) -> Budget:
        return self._part(Budget)

    @property
    def shard_choice(self) -> ShardChoice | None:
        return None if self.shard is None else choose_shard(self.shard, os.environ)


_KINDS: dict[Any, str] = {
    str: "text",
    tuple[str, ...]: "texts",
    bool: "switch",
    int: "count",
    float: "number",
    int | Literal["auto"]: "count or auto",
    dict[str, Any]: "object",
    dict[str, str]: "headers",
    Price: "price",
    MinAccuracy: "shares",
}


def _options_of(struct: type[Struct]) -> Iterator[Option]:
    kinds = _KINDS | {held | None: kind for held, kind in _KINDS.items()}
    for name, hint in get_type_hints(struct, include_extras=True).items():
        if get_origin(hint) is Annotated:
            held, option = get_args(hint)
            choices = get_args(held) if get_origin(held) is Literal else ()
            kind = option.kind or ("choice" if choices else kinds[held])
            yield option._replace(name=name, kind=kind, choices=choices, per_target=struct is TargetOptions)


_DECLARED = [*_options_of(TargetOptions), *_options_of(RunRequest)]
OPTIONS = {option.name: option for section in SECTIONS for option in _DECLARED if option.section == section}
# Beside the model, these make a target of each value.
VARYING = ("system", "prompt", "temperature", "reasoning_effort")
ONLY_FIDELITY = ("reference", "max_kl")
NOT_FOR_FIDELITY = (
    *("harness", "python", "cwd", "env", "temperature", "stream", "protocol", "include_examples", "repetitions"),
    *("until_decided", "margin", "shard", "min_accuracy", "output", "resume", "reuse"),
)
_FLAGGED = [option for option in OPTIONS.values() if option.spellings]
RUN_OPTIONS = [option for option in _FLAGGED if option.name not in ONLY_FIDELITY]
FIDELITY_OPTIONS = [
    option._replace(default=str(FIDELITY_TOKENS)) if option.name == "max_tokens" else option
    for option in _FLAGGED
    if option.name not in NOT_FOR_FIDELITY
]
_levels = partial(Option, metavar="N,N...", kind="counts")
CONCURRENCY_LEVELS = _levels(
    "Requests at once, at each level.",
    ",".join(map(str, SPEED_CONCURRENCY)),
    flags="--concurrency",
    least=1,
    most=10_000,
    name="concurrency_levels",
)
CONTEXT_LEVELS = _levels(
    "Tokens in a prompt, by the server's count.",
    str(SPEED_CONTEXT),
    flags="--context-tokens",
    least=50,
    most=MAX_CONTEXT_TOKENS,
    name="context_levels",
)
# By the option that takes a single value.
LEVELS = {"concurrency": CONCURRENCY_LEVELS, "context_tokens": CONTEXT_LEVELS}
FOR_SPEED = (
    *("model", "base_urls", "provider", "api_key", "price", "config", "limit", "seed", "requests_per_minute"),
    *("tokens_per_minute", "retries", "retry_backoff", "patience", "timeout", "stall_timeout", "max_cost"),
    *("max_total_tokens", *SamplingOptions.__struct_fields__, "extra_body", "headers", "dry_run", "detach"),
)
_IN_SPEED: dict[str, dict[str, Any]] = {
    "limit": {"help": "Requests to time at each level.", "default": "4 a stream, at least 20"},
    "seed": {"help": "Chooses the questions.", "default": "random"},
    "max_tokens": {"help": "The length of each reply.", "default": str(SPEED_TOKENS)},
}
SPEED_OPTIONS = [*LEVELS.values(), *(OPTIONS[name]._replace(**_IN_SPEED.get(name, {})) for name in FOR_SPEED)]
_NEW_RUNS_ONLY = ("include_examples", "shard", "include_private", "resume", "reuse", "dry_run")
RESUME_OPTIONS = [option for option in RUN_OPTIONS if option.name not in _NEW_RUNS_ONLY]

ANSWERS = Option("A table with the replies.", metavar="FILE", label="Answers", kind="path", name="answers")
# In the order of the fields of `AnswersFile`.
ANSWERS_OPTIONS = [
    ANSWERS,
    Option("The column with each question's id.", "id", label="Id column", kind="text", name="id_column"),
    Option("The column with its reply.", "reply", label="Reply column", kind="text", name="reply_column"),
    Option(
        "The sheet that holds them.",
        "the one with those columns",
        label="Their sheet",
        kind="text",
        name="answers_sheet",
    ),
    Option(
        "What results call the answers.",
        "the file's name",
        flags="--name --model -m",
        label="Their name",
        kind="text",
        name="label",
    ),
]
_ALSO_GRADING = ("prompt", "include_private", "min_accuracy", "output")
GRADE_OPTIONS = [
    *ANSWERS_OPTIONS,
    *(option for option in RUN_OPTIONS if option.section == "Questions" or option.name in _ALSO_GRADING),
]

MAX_DROP = Option(
    "Exit 3 if a later overall score fell by more than this.",
    metavar="POINTS",
    kind="number",
    most=100,
    name="max_drop",
)
