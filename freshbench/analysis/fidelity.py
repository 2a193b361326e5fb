"""Is each target still the same model as the reference? Each is held against a margin, and against how much the
reference differs from itself."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from actors.store.reader import LogReader
from freshbench.results.alignment import aligned
from freshbench.results.summary import Status, Summary, summarise
from freshbench.statistics.divergence import divergence, divergence_interval
from freshbench.statistics.intervals import ALPHA, Interval, sign_flip_test
from protocol.plan import Fidelity
from protocol.probabilities import AlignedPrompt, AlignedTarget, Method, Pair, Position

# In nats. It lies between what 8-bit and 5-bit weights do to a small model.
DEFAULT_MARGIN = 0.01
# The figure is a lower bound, which is no evidence of `same` where the lists leave out most of the probability.
LEAST_LISTED = 0.5
# Nor is it where, on more than this share of prompts beyond the reference's own, the text parts without probabilities.
_MOST_UNSEEN = 0.1
_PARTINGS = 3
_CONTEXT_TOKENS = 12
# A template adds one of a few fixed counts to a prompt, by whether it has a system text or tools.
_MOST_TEMPLATE_GAPS = 3

Finding = Literal["same", "differs", "cannot_tell"]


class Distance(Struct, frozen=True, kw_only=True):
    """How far something is from the reference. What needs probabilities is None without them."""

    # KL(reference ‖ target) in nats a position, and its 95% interval over prompts.
    kl: float | None
    interval: Interval | None
    same_top_token: float | None
    positions: int
    # The mean share of the probability that both sides' lists hold.
    listed: float | None
    # The prompts that both answered, and the share of them with the same greedy text.
    prompts: int
    same_text: float | None
    # Those whose texts part where one side gave no probabilities, as when it ended early.
    unseen_partings: int


class CategoryDistance(Distance, frozen=True, kw_only=True):
    category: str


class Guess(Struct, frozen=True):
    token: str
    reference: float | None
    target: float | None


class Parting(Struct, frozen=True):
    """A place where a target is far from the reference."""

    id: str
    category: str
    position: int
    kl: float
    # The end of the reply so far, and each side's likeliest token. None and empty where the question is withheld.
    context: str | None
    guesses: list[Guess]


class PromptMismatch(Struct, frozen=True):
    """The same messages came to another count of tokens."""

    cause: Literal["chat_template", "tokenizer"]
    prompts: int
    # The commonest difference, target minus reference.
    tokens: int


class TargetFidelity(Distance, frozen=True, kw_only=True):
    target: str
    finding: Finding
    method: Method
    # Why the method is not "held".
    method_reason: str
    # It is further from the reference than the reference is from itself, whether or not by the margin.
    above_floor: bool
    prompt_mismatch: PromptMismatch | None
    tokens_per_second: float | None
    file_bytes: int | None
    categories: list[CategoryDistance]
    partings: list[Parting]


class FidelityResult(Struct, frozen=True, kw_only=True):
    run_id: str
    status: Status
    labels: list[str]
    reference: str
    reference_run: str | None
    reference_tokens_per_second: float | None
    reference_file_bytes: int | None
    questions: int
    margin: float
    max_kl: float | None
    # The reference against itself.
    floor: Distance
    targets: list[TargetFidelity]


class _Measured(NamedTuple):
    prompt: AlignedPrompt
    # Prompts from one template are one unit.
    unit: Hashable
    nats: float
    listed: float
    same_top: int
    positions: int
    worst: tuple[float, Pair] | None

    @property
    def same_text(self) -> bool:
        return self.prompt.reference_text == self.prompt.target_text


def _likeliest(position: Position) -> bytes:
    return max(position.top, key=position.top.__getitem__)


def _measured(target: AlignedTarget, units: Mapping[int, Hashable]) -> Iterator[_Measured]:
    for prompt in target.prompts:
        found = [(apart, pair) for pair in prompt.pairs if (apart := divergence(pair.reference.top, pair.target.top))]
        yield _Measured(
            prompt,
            unit=units.get(prompt.question, prompt.question),
            nats=sum(apart.nats for apart, _ in found),
            listed=sum(apart.listed for apart, _ in found),
            same_top=sum(_likeliest(pair.reference) == _likeliest(pair.target) for _, pair in found),
            positions=len(found),
            worst=max(((apart.nats, pair) for apart, pair in found), key=lambda each: each[0], default=None),
        )


def _grouped(prompts: Iterable[_Measured]) -> Iterable[list[_Measured]]:
    units = defaultdict(list)
    for each in prompts:
        units[each.unit].append(each)
    return units.values()


def _distance(prompts: Sequence[_Measured]) -> dict[str, Any]:
    """The fields of `Distance`, for it or a subclass."""
    positions = sum(each.positions for each in prompts)
    units = _grouped(each for each in prompts if each.positions)
    sums = [(sum(each.nats for each in unit), sum(each.positions for each in unit)) for unit in units]
    return {
        "kl": sum(each.nats for each in prompts) / positions if positions else None,
        "interval": divergence_interval(sums),
        "same_top_token": sum(each.same_top for each in prompts) / positions if positions else None,
        "positions": positions,
        "listed": sum(each.listed for each in prompts) / positions if positions else None,
        "prompts": len(prompts),
        "same_text": sum(each.same_text for each in prompts) / len(prompts) if prompts else None,
        "unseen_partings": sum(each.prompt.parts_unseen for each in prompts),
    }


def _text_parts_more(prompts: Sequence[_Measured], floor: Sequence[_Measured]) -> bool:
    """Its text leaves the reference's more often than the reference's own does, by more than chance."""
    repeated = {each.prompt.question: each.same_text for each in floor}
    units = _grouped(each for each in prompts if each.prompt.question in repeated)
    excess = [sum(repeated[each.prompt.question] - each.same_text for each in unit) for unit in units]
    return sum(excess) > 0 and sign_flip_test(excess) < ALPHA


def parts_unseen(distance: Distance, floor: Distance) -> bool:
    """Whether its KL misses too much of how it differs."""
    return distance.unseen_partings - floor.unseen_partings > _MOST_UNSEEN * distance.prompts


def _finding(distance: Distance, floor: Distance, above_floor: bool, margin: float) -> Finding:
    if distance.kl is None:
        return "differs" if above_floor else "cannot_tell"
    if not distance.interval:
        return "cannot_tell"
    low, high = distance.interval
    if high <= margin and (distance.listed or 0) >= LEAST_LISTED and not parts_unseen(distance, floor):
        return "same"
    return "differs" if above_floor and low > margin else "cannot_tell"


def _prompt_mismatch(prompts: Sequence[AlignedPrompt]) -> PromptMismatch | None:
    counts = ((prompt.reference_prompt_tokens, prompt.target_prompt_tokens) for prompt in prompts)
    gaps = Counter(ours - theirs for theirs, ours in counts if ours and theirs and ours != theirs)
    if not gaps:
        return None
    cause: Literal["chat_template", "tokenizer"] = "tokenizer" if len(gaps) > _MOST_TEMPLATE_GAPS else "chat_template"
    return PromptMismatch(cause, gaps.total(), gaps.most_common(1)[0][0])


def _spelt(tokens: bytes) -> str:
    return tokens.decode(errors="backslashreplace")


def _parting(prompt: AlignedPrompt, nats: float, pair: Pair, withheld: bool) -> Parting:
    if withheld:
        return Parting(prompt.id, prompt.category, pair.index, nats, None, [])
    sides = (pair.reference, pair.target)
    guesses = [
        Guess(_spelt(token), *(math.exp(min(side.top[token], 0)) if token in side.top else None for side in sides))
        for token in dict.fromkeys(map(_likeliest, sides))
    ]
    context = _spelt(b"".join(prompt.reference_tokens[max(0, pair.index - _CONTEXT_TOKENS) : pair.index]))
    return Parting(
        prompt.id, prompt.category, pair.index, nats, "…" * (pair.index > _CONTEXT_TOKENS) + context, guesses
    )


class Yardstick:
    """What every target of a run is held against."""

    def __init__(self, floor: AlignedTarget, margin: float, units: Mapping[int, Hashable], withheld: set[int]) -> None:
        """`units` is by question, and `withheld` holds the places of the suites that may not be quoted."""
        self._margin, self._units, self._withheld = margin, units, withheld
        self._repeats, self._sampled = list(_measured(floor, units)), floor.sampled
        self.floor = Distance(**_distance(self._repeats))

    def _above_floor(self, distance: Distance, prompts: Sequence[_Measured], *, sampled: bool) -> bool:
        if distance.kl is None:
            return (self._sampled or not sampled) and _text_parts_more(prompts, self._repeats)
        return bool(distance.interval and self.floor.interval and distance.interval[0] > self.floor.interval[1])

    def judge(self, target: AlignedTarget, file_bytes: int | None = None) -> TargetFidelity:
        prompts = list(_measured(target, self._units))
        figures = _distance(prompts)
        above_floor = self._above_floor(distance := Distance(**figures), prompts, sampled=target.sampled)
        categories = defaultdict(list)
        for each in prompts:
            categories[each.prompt.category].append(each)
        places = ((each.prompt, *each.worst) for each in prompts if each.worst and each.worst[0] > self._margin)
        return TargetFidelity(
            **figures,
            target=target.name,
            finding=_finding(distance, self.floor, above_floor, self._margin),
            method=target.method,
            method_reason=target.reason,
            above_floor=above_floor,
            prompt_mismatch=_prompt_mismatch(target.prompts),
            tokens_per_second=target.tokens_per_second,
            file_bytes=file_bytes,
            categories=[CategoryDistance(category=name, **_distance(own)) for name, own in categories.items()],
            partings=[
                _parting(prompt, nats, pair, prompt.suite in self._withheld)
                for prompt, nats, pair in heapq.nlargest(_PARTINGS, places, key=lambda place: place[1])
            ],
        )


def measure(log: LogReader, summary: Summary | None = None, *, include_private: bool = False) -> FidelityResult:
    """Of a fidelity run, finished or not."""
    plan, alignment, summary = log.plan, aligned(log), summary or summarise(log)
    asked = plan.fidelity or Fidelity()
    margin = DEFAULT_MARGIN if asked.max_kl is None else asked.max_kl
    units = {number: question.cluster for number, question in enumerate(log.questions()) if question.cluster}
    withheld = {place for place, suite in enumerate(plan.suites) if suite.withheld and not include_private}
    yardstick, reference = Yardstick(alignment.floor, margin, units, withheld), plan.targets[0].name
    return FidelityResult(
        run_id=plan.run_id,
        status=summary.status,
        labels=summary.labels,
        reference=reference,
        reference_run=asked.reference_run,
        reference_tokens_per_second=alignment.floor.tokens_per_second,
        reference_file_bytes=asked.file_bytes.get(reference),
        questions=plan.question_count,
        margin=margin,
        max_kl=asked.max_kl,
        floor=yardstick.floor,
        targets=[yardstick.judge(target, asked.file_bytes.get(target.name)) for target in alignment.targets],
    )
