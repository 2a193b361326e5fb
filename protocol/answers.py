"""What comes of asking a question: a response and its score, or a failure."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, cast

from msgspec import Struct, defstruct

_AnyStruct = TypeVar("_AnyStruct", bound=Struct)
# The first token comes with the reading of the prompt, and the last may only say that the reply is over.
FEWEST_TIMED_TOKENS = 3
# Beyond any model: a count was divided by a clock's smallest step.
ABSURD_TOKENS_PER_SECOND = 100_000


def is_true_rate(tokens_per_second: float, tokens: int | None) -> bool:
    return tokens_per_second < ABSURD_TOKENS_PER_SECOND and (tokens is None or tokens >= FEWEST_TIMED_TOKENS)


class Tokens(NamedTuple):
    """Marks a field of `Response` as a count that is totalled for each target and is part of its usage."""

    # With a word for it, people are shown it too, and a CSV file has a column for it.
    word: str = ""


class ToolCall(Struct, frozen=True, gc=False):
    name: str
    # As the model wrote them, which need not be valid JSON.
    arguments: str

    @property
    def text(self) -> str:
        return f"{self.name} {self.arguments}"


class Evidence(Struct, frozen=True, gc=False):
    """What happened in a harness's trial: bounded, without keys, and as private as the question is."""

    verifier: str
    trajectory: str


class Response(Struct, frozen=True, omit_defaults=True, gc=False):
    """A finished reply with its telemetry. The field names are those of the result file; None means unknown.

    This is the one description of an answer: each field here is stored, exported and imported with no more said.
    """

    # The visible reply. Reasoning is never in here, wherever the server put it.
    content: str = ""
    reasoning_content: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None
    # Cut by a token limit, so `content` may be unfinished reasoning.
    truncated: bool = False
    # The server gave up on what the model wrote, such as a broken tool call. It fails under any grader.
    malformed: bool = False
    # A sentence of our own, where the reply shows that the request was not carried out as it was made.
    caveat: str | None = None
    # The reasoning had a closing mark and no opening one, so the chat template opens it.
    opened_by_template: bool = False

    prompt_tokens: Annotated[int | None, Tokens("prompt")] = None
    # Those of the prompt's tokens that were read from a cache, and those written to one.
    cached_prompt_tokens: Annotated[int | None, Tokens()] = None
    cache_write_tokens: Annotated[int | None, Tokens()] = None
    # Reasoning plus visible tokens.
    completion_tokens: Annotated[int | None, Tokens("generated")] = None
    reasoning_tokens: Annotated[int | None, Tokens("reasoning")] = None
    output_tokens: int | None = None
    token_split_source: Literal["server", "tokenizer", "estimated"] | None = None

    # These three are from llama.cpp's own timings.
    prompt_latency_ms: float | None = None
    prompt_tokens_per_second: float | None = None
    generation_latency_ms: float | None = None
    tokens_per_second: float | None = None
    throughput_source: Literal["server", "end_to_end"] | None = None
    # These three are as we measured them.
    time_to_first_token_ms: float | None = None
    max_inter_token_stall_ms: float | None = None
    latency_ms: float | None = None
    # At most so much of the time to the first token, or else to the whole reply, was spent waiting on ourselves.
    client_lag_ms: float | None = None
    # By the Unix clock.
    ended_at: float | None = None

    streamed: bool = False
    stream_chunk_count: int | None = None
    stream_fallback_reason: str | None = None
    system_fingerprint: str | None = None
    served_model: str | None = None
    # The base URL that answered, where the target has several or now has another.
    replica: str | None = None
    # "RUN/CASE" of the run that first stored it, in a run derived from that one. Copies of one answer are equal in it.
    origin: str | None = None
    # Taken by `--reuse`, so another run paid and waited for it.
    reused: bool = False
    # The provider's own figure, or else the tokens at the target's price.
    cost_usd: float | None = None
    # What a terminal task's own verifier gave.
    reward: float | None = None
    evidence: Evidence | None = None
    # By the paper protocol, the log probability of each option. None for one that is less likely than all those known.
    likelihoods: tuple[float | None, ...] | None = None
    # Its text was left out of the file that it came through, so it cannot be graded again.
    text_withheld: bool = False
    # In a conversation: JSON of what the provider needs back besides the fields above, such as ids and signatures.
    as_sent: str | None = None
    # Packed positions, on their way to the store. That keeps them apart and leaves this empty: see
    # `LogReader.positions`. They alone are never exported.
    probabilities: bytes | None = None

    @property
    def template_opens_reasoning(self) -> bool | None:
        """None where the reply ended too soon to show it."""
        return True if self.opened_by_template else None if self.truncated or self.malformed else False

    @property
    def model_time_ms(self) -> float | None:
        """Without the wait in a server's queue, where its own clock tells that apart, or any wait on ourselves."""
        if self.prompt_latency_ms is not None and self.generation_latency_ms is not None:
            return self.prompt_latency_ms + self.generation_latency_ms
        return self.latency_ms and max(0.0, self.latency_ms - (self.client_lag_ms or 0))

    @property
    def reasoning_only(self) -> bool:
        """It ended of its own accord, with all its text in the reasoning."""
        if self.truncated or self.malformed or self.tool_calls or not self.reasoning_content:
            return False
        return not self.content.strip() and not self.reasoning_content.isspace()


def origin_of(reply: Response, run_id: str, case: int) -> str:
    """Where a reply of this run and case was first stored. It is equal for all its copies."""
    return reply.origin or f"{run_id}/{case}"


class Turn(Struct, frozen=True, gc=False):
    """A reply in a conversation that went on, and what the model was then told."""

    response: Response
    # A JSON list in Chat Completions form: a `tool` message for each call, in the order of the calls and without an
    # id, or else one `user` message, whose parts may name images as a prompt's do.
    messages: str

    def without_telemetry(self) -> "Turn":
        """As it travels with every later turn, to a worker and to a grader."""
        said = self.response
        bare = Response(
            said.content,
            said.reasoning_content,
            said.tool_calls,
            said.finish_reason,
            truncated=said.truncated,
            malformed=said.malformed,
            prompt_tokens=said.prompt_tokens,
            completion_tokens=said.completion_tokens,
            latency_ms=said.model_time_ms,
            text_withheld=said.text_withheld,
            as_sent=said.as_sent,
            reused=said.reused,
        )
        return Turn(bare, self.messages)


TOKEN_COUNTS: dict[str, Tokens] = {
    name: mark
    for name, kind in Response.__annotations__.items()
    for mark in getattr(kind, "__metadata__", ())
    if isinstance(mark, Tokens)
}
SHOWN_COUNTS = {name: mark.word for name, mark in TOKEN_COUNTS.items() if mark.word}
# The first three have places of their own in the summary and in a CSV file. Any others follow them.
OTHER_COUNTS = [name for name in SHOWN_COUNTS if name not in ("prompt_tokens", "completion_tokens", "reasoning_tokens")]


def with_token_counts(kind: Any, default: int | None) -> Callable[[type[_AnyStruct]], type[_AnyStruct]]:
    """Gives a struct a field for each of the `TOKEN_COUNTS` that it does not name itself."""

    def extend(base: type[_AnyStruct]) -> type[_AnyStruct]:
        fields = [(name, kind, default) for name in TOKEN_COUNTS if name not in base.__struct_fields__]
        return cast("type[_AnyStruct]", defstruct(base.__name__, fields, bases=(base,), module=base.__module__))

    return extend


class Judgement(Struct, frozen=True, omit_defaults=True, gc=False):
    passed: bool
    # From 0 to 1, and always 1 for a pass.
    partial_score: float
    # Why, in words that quote neither the question, the expected answer nor the reply: it is shown everywhere.
    detail: str = ""
    # The answer that the grader read out of the reply.
    extracted: str | None = None
    # No answer could be read from the reply.
    unparsed: bool = False
    components: dict[str, float] = {}
    # The words of a benchmark's own scorer, which may quote the question: as private as the question is.
    remark: str = ""
    # That scorer's own number, from 0 to 1, which a pass keeps too.
    scorer_score: float | None = None
    # Under `label`, the class that was expected, which is as private as the question, and the one that was read.
    classes: tuple[str, str] | None = None
    # A fail that does not show the reply to be otherwise, such as a time limit. `not` makes no pass of it.
    inconclusive: bool = False
    # By name, so many met of so many. Summed over a suite, each is a figure beside its score. No name is private.
    measures: dict[str, tuple[int, int]] = {}
    # How many a multiple-choice question offers, where that is known.
    options: int = 0
    # A fail by a grader of the whole reply, which holds the expected answer: a text or number among other words, or
    # the text in other capitals, or as JSON that is fenced or spaced otherwise.
    in_prose: Literal["", "text", "number", "case", "json"] = ""
    # In a conversation, the model's reply where it went wrong, counted from 1.
    wrong_turn: int | None = None
    # The reply was only measured. It is done with, as a pass is, and nothing may show it as one.
    measured: bool = False

    @property
    def verdict(self) -> Literal["pass", "fail", "measured"]:
        return "measured" if self.measured else "pass" if self.passed else "fail"

    @property
    def credit(self) -> float | None:
        """The partial score, as it is shown."""
        return None if self.measured else self.partial_score


TOOLS_NOT_SHOWN = "The function has no parameter named `tools`, so it was not shown those that the questions offer."
UNPARSED_CLASS = "(unparsed)"
CUT_BEFORE_ANSWER = Judgement(False, 0.0, "the reply was cut by the token limit", unparsed=True)

FailureKind = Literal[
    "transient",  # worth another try: 5xx, a timeout, a dropped connection, an error event, a cut stream
    "unavailable",  # like transient, but the server says that the trouble is its own: 502, 503, 529
    "foreign",  # like transient, but what answered does not speak the API: an HTML page, garbage
    "unreachable",  # no connection was made, so the request cannot be to blame
    "throttled",  # 429, or any refusal that names a wait
    "rejected",  # this request will never be answered: context overflow, a content filter, another 4xx
    "not_found",  # a 404 that names no model: a wrong URL, unless the endpoint has answered before
    "fatal",  # no request will be answered: bad key, unknown or forbidden model, no credit, quota spent
]

StreamFault = Literal[
    "interrupted",  # the stream began and did not finish
    "rejected",  # the server said that it does not stream this request
    "suspected",  # the server refused a streamed request without saying why
]


class Failure(Struct, frozen=True, omit_defaults=True, gc=False):
    """Why a request brought no answer. No field holds a key."""

    kind: FailureKind
    # A short phrase of our own, such as "HTTP 503". It is shown everywhere, so it quotes no server text.
    cause: str
    # The server's own words, which may echo the question: as private as the question is.
    detail: str = ""
    # Whole sentences on what happened and what to do, safe to show anywhere. With "rejected" they become a note.
    advice: str = ""
    retry_after_s: float | None = None
    stream_fault: StreamFault | None = None
    # With "fatal": the request would do without its temperature.
    refuses_temperature: bool = False
    # What the try used all the same, where the server said.
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None
