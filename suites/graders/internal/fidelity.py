"""Holds a target to the reference's text, so that both give their probabilities for the same contexts.

A case begins with the bare question. Wherever the reply parts from the reference's, the next request begins the reply
with the reference's tokens up to and including that one. The reference's own case has one more reply before all this,
which is the one that every case follows.
"""

import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from protocol.answers import Judgement, Response, Turn
from protocol.probabilities import Pair, Position, Prefill, Written
from suites.graders.base import Context, Grader, NoVerdict

# A server that ends the given reply and begins another adds at least this many marks of its template.
_NEW_TURN_TOKENS = 3
_MOST_MISSES = 3
_SHORTEST_SPAN = 2
# After a temperature of 0, no second token comes near this.
_NEGLIGIBLE = -60.0

MEASURED = Judgement(True, 1.0, measured=True)


def is_spread(position: Position) -> bool:
    """Whether it shows a distribution, and not one token that has all the mass."""
    return sum(logprob > _NEGLIGIBLE for logprob in position.top.values()) > 1


def _is_one_token(position: Position) -> bool:
    """llama.cpp joins the pieces of a character, and gives the likeliest tokens for the last piece alone."""
    return position.token in position.top


class Course(NamedTuple):
    """How far a target has followed the reference."""

    pairs: list[Pair]
    # So many of them come from its first reply.
    unaided: int
    # The prefills that the server took up, and those that it answered in a new turn or refused.
    continued: int
    declined: int
    following: Prefill | None


def follow(reference: Written, replies: Sequence[tuple[int, Written]]) -> Course:
    """Each reply comes with the number of the reference's positions that it was begun with: none for the first."""
    pairs: list[Pair] = []
    base = replies[0][1].prompt_tokens
    unaided = continued = declined = reached = misses = partings = 0
    for start, reply in replies:
        reached, misses = start + 1, misses + 1
        if start:
            # The prefill was read as the reference wrote it only if it added as many tokens to the prompt.
            added = (reply.prompt_tokens or 0) - (base or 0)
            if not start <= added <= start + _hidden(reference, 0, start):
                if added < 0 or added >= start + _NEW_TURN_TOKENS + _hidden(reference, 0, start):
                    declined, misses = declined + 1, _MOST_MISSES
                continue
            continued += 1
        for index, (ours, theirs) in enumerate(zip(reference.positions[start:], reply.positions, strict=False), start):
            reached, misses = index + 1, 0
            if _is_one_token(ours) and _is_one_token(theirs):
                pairs.append(Pair(index, ours, theirs))
            if ours.token != theirs.token:
                partings += 1
                break
        if not start:
            unaided = len(pairs)
    usable = all(any(map(is_spread, one.positions)) for one in (reference, replies[0][1]))
    goes_on = usable and base and misses < _MOST_MISSES
    # Tokens past the next parting are wasted, so about as many are asked for as have come between two.
    span = max(_SHORTEST_SPAN, math.ceil(reached / partings)) if partings else len(reference.positions)
    return Course(pairs, unaided, continued, declined, _prefill(reference, reached, span) if goes_on else None)


def _hidden(reference: Written, start: int, end: int) -> int:
    """At most so many more tokens than positions lie in this stretch."""
    joined = (position.token for position in reference.positions[start:end] if not _is_one_token(position))
    unlisted = (reference.completion_tokens or 0) - len(reference.positions)
    return max(0, min(unlisted, sum(len(token) - 1 for token in joined if token)))


def _prefill(reference: Written, least: int, span: int) -> Prefill | None:
    """The shortest of at least so many positions whose arrival the count of prompt tokens can confirm."""
    tokens = [position.token for position in reference.positions]
    for count in range(least, len(tokens)):
        try:
            text = b"".join(tokens[:count]).decode()
        except UnicodeDecodeError:
            continue
        # A template that trims the space off a longer token would leave the count as it is.
        first, last = tokens[0], tokens[count - 1]
        if (text[:1].isspace() and not first.isspace()) or (text[-1:].isspace() and not last.isspace()) or not last:
            continue
        end = min(len(tokens), count + span)
        return Prefill(text, count, end - count + _hidden(reference, count, end))
    return None


def starts_of(history: Sequence[Turn]) -> list[int]:
    """For each reply of a case, the latest included, how many positions it was begun with."""
    return [0, *(prefill.positions if (prefill := Prefill.of(turn.messages)) else 0 for turn in history)]


class HeldToReference(Grader, frozen=True, tag="fidelity"):
    """It judges nothing: `freshbench.results.alignment` reads what it had asked."""

    in_suite_files: ClassVar[bool] = False
    converses: ClassVar[bool] = True

    def converse(self, history: Sequence[Turn], response: Response, context: Context) -> Judgement | str:
        own = context.is_reference()
        if own and not history:
            return Prefill().as_messages()
        if (reference := context.reference()) is None:
            raise NoVerdict("the reference has no reply to this")
        responses = enumerate((*(turn.response for turn in history), response))
        written = [
            Written(context.positions(turn), one.prompt_tokens, one.completion_tokens) for turn, one in responses
        ]
        following = follow(reference, list(zip(starts_of(history), written, strict=True))[own:]).following
        return following.as_messages() if following else MEASURED

    def likely_turns(self) -> int:
        return 2
