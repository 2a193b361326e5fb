"""The questions of a speed run: five codes at five depths of a long text, one of which is asked for.

A question is stored with marks in place of its beginning and its filler. They are filled for each request, so that the
length suits the server's own tokenizer, and so that not even a second try finds its beginning in a cache.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from itertools import product
from random import Random

from msgspec import json

from protocol.questions import Question, SuiteInfo
from protocol.sweep import Sweep, level_at
from suites.dice import Dice

VERSION = 1
DEPTHS = (10, 30, 50, 70, 90)
SENTENCE_WORDS = 8

_BEGINNING, _FILLER = "[a new number]", "[filler]"
_GATES = ("red", "blue", "green", "white", "black", "north", "south", "east", "west", "iron", "stone", "garden")
_WORDS = (
    ("The old", "The young", "A quiet", "A tall", "One kind", "That busy", "Our new", "Their last"),
    ("farmer", "teacher", "doctor", "driver", "writer", "child", "friend", "guest"),
    ("walked to", "looked at", "waited by", "spoke of", "came from", "sat near", "went past", "thought about"),
    ("the small", "the wide", "the empty", "the dark", "the far", "the cold", "the long", "the busy"),
    ("river.", "market.", "field.", "road.", "house.", "school.", "bridge.", "hill."),
)


def depth_of(question: int) -> int:
    return DEPTHS[question % len(DEPTHS)]


def _question(seed: int, number: int, tags: tuple[str, ...]) -> Question:
    # The scheduler imports this module, and has no use for the graders.
    from suites.graders.internal.first_code import FirstCode

    dice, asked = Dice(seed, "speed", number), number % len(DEPTHS)
    gates, codes = dice.sample(_GATES, len(DEPTHS)), dice.sample(range(2100, 10_000), len(DEPTHS))
    facts = (f"{_FILLER}The {gate} gate's code is {code}. {_FILLER}" for gate, code in zip(gates, codes, strict=True))
    ask = f"What is the {gates[asked]} gate's code? Give the code first, then tell a long story."
    prompt = {"messages": [{"role": "user", "content": f"{_BEGINNING}\n{''.join(facts)}\n\n{ask}"}]}
    texts = (json.encode(part).decode() for part in (prompt, FirstCode(str(codes[asked]))))
    return Question(f"speed-{seed}-{number + 1}", f"depth_{depth_of(number)}", next(texts), next(texts), tags)


def write_questions(sweep: Sweep, seed: int, keep: Callable[[Question], None]) -> SuiteInfo:
    ends, categories = sweep.ends(), Counter[str]()
    for number in range(ends[-1]):
        level = sweep.levels[level_at(ends, number)]
        question = _question(seed, number, (f"concurrency_{level.concurrency}", f"context_{level.context_tokens}"))
        categories[question.category] += 1
        keep(question)
    fingerprint = blake2b(json.encode([VERSION, seed, sweep]), digest_size=16).hexdigest()
    provenance = {"generator": "speed", "version": str(VERSION), "seed": str(seed)}
    return SuiteInfo("speed", fingerprint, "generated", dict(categories), ends[-1], provenance)


@cache
def _sentences() -> list[str]:
    return [" ".join(words) + " " for words in product(*_WORDS)]


def filled(prompt: str, sentences: int, random: Random) -> str:
    """With a beginning of its own, and so many sentences of filler in all. No word needs escaping in JSON."""
    first, *rest = prompt.replace(_BEGINNING, str(random.randrange(10**9, 10**10)), 1).split(_FILLER)
    parts = [first]
    for place, text in enumerate(rest):
        share = sentences * (place + 1) // len(rest) - sentences * place // len(rest)
        parts += [*random.choices(_sentences(), k=share), text]
    return "".join(parts)
