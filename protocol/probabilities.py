"""Token probabilities: as a server gave them for one reply, and lined up with a reference's.

Tokens are told by their bytes, since not every server gives ids and a token may be part of a character.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, json, msgpack

# The most that OpenAI, vLLM and Ollama give.
TOP_TOKENS = 20


class Position(Struct, frozen=True, array_like=True, gc=False):
    """One token of a reply. Logarithms are natural."""

    # Empty for the end of the reply, and for any special token that the server does not spell.
    token: bytes
    logprob: float
    # The likeliest tokens, likeliest first. Each is finite, and tokens with the same bytes are summed.
    # A token that is not here is unknown, not impossible.
    top: dict[bytes, float]


_decode = msgpack.Decoder(tuple[Position, ...]).decode


def pack(positions: Sequence[Position]) -> bytes:
    return msgpack.encode(positions) if positions else b""


def unpack(packed: bytes | None) -> tuple[Position, ...]:
    return _decode(packed) if packed else ()


class Written(NamedTuple):
    """A reply's positions, with the server's own counts."""

    positions: tuple[Position, ...]
    prompt_tokens: int | None
    completion_tokens: int | None


class Prefill(Struct, frozen=True, tag_field="role", tag="prefill"):
    """As a turn's only message, it has the question asked anew, with the reply begun for the model."""

    content: str = ""
    # How many of the reference's positions that text is.
    positions: int = 0
    max_tokens: int | None = None

    def as_messages(self) -> str:
        return json.encode([self]).decode()

    @classmethod
    def of(cls, messages: str) -> "Prefill | None":
        return json.decode(messages, type=tuple[Prefill])[0] if messages.startswith('[{"role":"prefill"') else None


Method = Literal[
    "held",  # wherever the target parted from the reference's text, it was made to go on from that text
    "until_parting",  # the server does not continue a given reply, so positions end with the first that differs
    "greedy_text",  # one of the two gave no usable probabilities, so there are only texts
]


class Pair(Struct, frozen=True, gc=False):
    """What the reference and a target made of the same context."""

    # Its place in `AlignedPrompt.reference_tokens`. Those before it are the context.
    index: int
    reference: Position
    target: Position


class AlignedPrompt(Struct, frozen=True):
    """One question that both have answered. The texts and tokens are as private as it is."""

    # For `LogReader.question`, and its suite's place in the plan.
    question: int
    suite: int
    id: str
    category: str
    # In order. Empty under "greedy_text", and where either gave none for this question.
    pairs: tuple[Pair, ...]
    reference_tokens: tuple[bytes, ...]
    # What each wrote when left alone, as far as both were allowed to: reasoning, reply and calls.
    reference_text: str
    target_text: str
    # For the same messages, with no reply begun.
    reference_prompt_tokens: int | None
    target_prompt_tokens: int | None
    # The texts part where one side has no more positions, so no pair shows it.
    parts_unseen: bool = False


class AlignedTarget(Struct, frozen=True):
    # Its place in the plan's targets.
    target: int
    name: str
    method: Method
    prompts: tuple[AlignedPrompt, ...]
    # A sentence on why the method is not "held".
    reason: str = ""
    # Of the replies that it wrote when left alone.
    tokens_per_second: float | None = None
    # It refused temperature 0, so its text is no greedy one.
    sampled: bool = False


class Alignment(Struct, frozen=True):
    """What `freshbench.results.alignment.aligned(log)` gives for a fidelity run, finished or not."""

    # The reference, which is the plan's first target, asked a second time and treated as any other target.
    floor: AlignedTarget
    targets: tuple[AlignedTarget, ...]
