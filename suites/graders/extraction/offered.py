"""The letters with which a multiple-choice question marks its options. Their count gives the chance of a guess."""

import re
from functools import lru_cache
from itertools import takewhile
from string import ascii_uppercase
from typing import NamedTuple

from msgspec import json

# A pattern that opens with fixed text is found sooner, and most letters are never looked for.
_MARKS_OPTION = [re.compile(rf"{letter}(?<![^\W_].)\**[.):\]]") for letter in ascii_uppercase]
_MARKED = re.compile(r"(?<![^\W_])(الف|[^\W\d_])ـ?(?:\**[.):\]]| ?[-–] )")
# Each place holds the letters that may stand there, since typists mix those that look alike.
_ALPHABETS = [
    [set(place.split("/")) for place in alphabet.split()]
    for alphabet in (
        "A/А/Α B/В/Β C/С D E/Е/Ε F G H/Н/Η I/І/Ι J",
        "А/A Б В/B Г Д Е/E Ж З И К",
        "Α/A Β/B Γ Δ Ε/E",
        "أ/ا/الف ب ج د ه و ز ح ط ي",
        "أ/ا ب ت ث ج ح خ د ذ ر",
        "الف/ا/آ ب پ ت ث",
    )
]


class Offer(NamedTuple):
    # The last user message.
    text: str
    # As it writes them, in capitals. There are none if it does not tell.
    letters: tuple[str, ...]


@lru_cache(maxsize=1)  # A grader asks twice.
def offer_in(prompt: str) -> Offer:
    messages = json.decode(prompt)["messages"]
    content = next((message.get("content") for message in reversed(messages) if message["role"] == "user"), None)
    text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())
    count = next((place for place, marks in enumerate(_MARKS_OPTION) if not marks.search(text)), len(_MARKS_OPTION))
    letters = tuple(ascii_uppercase[:count])
    # Beside three Latin letters, those of another alphabet mark statements that the options refer to.
    if count < 3 and not text.isascii():
        marked = {letter.upper() for letter in _MARKED.findall(text) if not letter.isascii() or letter.isupper()}
        runs = (tuple(map(max, takewhile(bool, (place & marked for place in each)))) for each in _ALPHABETS)
        letters = max(letters, *runs, key=len)
    return Offer(text, letters if len(letters) > 1 else ())


def options_offered(prompt: str, expected: str) -> int:
    """By the letters that mark something in the last user message, or 0 if that does not tell.

    A letter too many only lowers the chance, and so never makes a score look worse than a guess.
    """
    count = len(offer_in(prompt).letters)
    return count if expected in ascii_uppercase[:count] else 0
