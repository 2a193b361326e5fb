"""A suite like a user's own: prompts of 2 kB, replies of about 120 words of prose, and graders that 0.2.0 has too."""

import json
import random
from pathlib import Path
from typing import Any

_DISTINCT = 7 * 143
_VOCABULARY = (
    "the customer order invoice was sent to a warehouse and we should check whether it arrived before the refund "
    "because their account shows payment for each item in that month so this report gives details of delivery"
)
_WORDS = _VOCABULARY.split()
_CITIES = ("Lima", "Oslo", "Nairobi", "Hanoi", "Quito")


def _prose(dice: random.Random, sentences: int) -> str:
    def sentence(place: int) -> str:
        words = dice.choices(_WORDS, k=dice.randint(9, 17))
        if place % 3 == 1:
            left, right = dice.randint(2, 99), dice.randint(2, 99)
            words.insert(5, f"{left} + {right} = {left + right}")
        return " ".join(words).capitalize() + (".\n\n" if place % 4 == 3 else ". ")

    return "".join(map(sentence, range(sentences))).strip()


def _ending(number: int) -> tuple[str, dict[str, Any]]:
    """How a right reply ends, and its grader."""
    city, letter = _CITIES[number % 5], "ABCD"[number % 4]
    endings: list[tuple[str, dict[str, Any]]] = [
        (f"So the total is **{number}** dollars.", {"type": "numeric", "expected": number, "extract": True}),
        (f"The answer is ({letter}).", {"type": "choice", "expected": letter}),
        (f"That leaves {number} parcels in {city}.", {"type": "numeric", "expected": number, "extract": True}),
        (f"Therefore option **{letter}** fits best.", {"type": "choice", "expected": letter}),
        (f"It left {city} as parcel {number}.", {"type": "contains_all", "expected": [city, f"parcel {number}"]}),
        (f"Your reference is RF-{number:04}.", {"type": "regex", "pattern": r"\bRF-\d{4}\b"}),
        (f"Answer: {number}", {"type": "numeric", "expected": number, "extract": True}),
    ]
    return endings[number % 7]


def replies(path: Path, seed: int = 0) -> Path:
    """For the endpoint's --replies. One in five stops short of its answer."""
    dice = random.Random(seed)
    texts = [f"{_prose(dice, 8)}\n\n{_ending(number)[0] * (dice.random() > 0.2)}" for number in range(_DISTINCT)]
    path.write_text(json.dumps([text.strip() for text in texts]))
    return path


def suite(path: Path, count: int, corrected: int | None = None) -> Path:
    """The question numbered `corrected` expects another answer."""
    dice = random.Random(1)
    documents = [_prose(dice, 26) for _ in range(500)]
    with path.open("w") as file:
        for number in range(count):
            grader = _ending(number % _DISTINCT + 7 * (number == corrected))[1]
            prompt = f"Ticket {number}\n\n{dice.choice(documents)}\n\nThink it through, then give your answer."
            question = {"id": f"ticket-{number}", "category": grader["type"], "prompt": prompt, "grader": grader}
            print(json.dumps(question), file=file)
    return path
