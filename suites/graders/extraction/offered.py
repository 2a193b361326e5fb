"""How many options a multiple-choice question offers, which gives the chance of a guess."""

import re
from itertools import takewhile
from string import ascii_uppercase

from msgspec import json

# After the letter. A pattern that opens with fixed text is found sooner, and most letters are never looked for.
_MARKS_OPTION = r"(?<![^\W_].)\**[.):\]]"


def options_offered(prompt: str, expected: str) -> int:
    """By the letters from A on that mark something in the last user message, or 0 if that does not tell.

    A letter too many only lowers the chance, and so never makes a score look worse than a guess.
    """
    messages = json.decode(prompt)["messages"]
    content = next((message.get("content") for message in reversed(messages) if message["role"] == "user"), None)
    text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())
    count = len(list(takewhile(lambda letter: re.search(letter + _MARKS_OPTION, text), ascii_uppercase)))
    return count if count > 1 and expected in ascii_uppercase[:count] else 0
