"""The long beginnings that prompts share, which a server's cache need read only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import json

from protocol.tokens import ATTACHMENT_TOKENS, CHARACTERS_PER_TOKEN

# A beginning has at least so many characters, and so many more than the one that it lies within.
LONG = 1024
# Such as a system text, a document after it, and a whole question that is repeated.
_MOST_NESTED = 3
# A text is parted at the end of a line if there is one so near, and otherwise at a space.
_NEAR = 256
TOOLS = -1


class Mark(NamedTuple):
    """Where a beginning ends: after a part of a message, or after the `TOOLS`."""

    message: int
    part: int
    # Of that part's text. 0 stands for all of it.
    characters: int
    # Roughly, in all before it.
    tokens: int


class Beginning(NamedTuple):
    # The first question that has it.
    question: int
    characters: int
    mark: Mark | None


Nested = tuple[Beginning, ...]


class _Piece(NamedTuple):
    text: str
    # None where no mark can stand.
    place: tuple[int, int] | None = None
    divisible: bool = False


def may_be_long(text: str) -> bool:
    """Half is enough, since a question and a target's wording add up."""
    return len(text) >= LONG // 2 or '"image' in text


def _pieces(prompt: str) -> Iterator[_Piece]:
    """In the order in which a server reads them. Each ends in a NUL, so that none passes for the start of another."""
    asked: dict[str, Any] = json.decode(prompt)
    if tools := asked.get("tools"):
        yield _Piece(f"{json.encode([tools, asked.get('tool_choice')]).decode()}\0", (TOOLS, 0))
    for number, message in enumerate(asked.get("messages", ())):
        content = message.pop("content", None) or ()
        yield _Piece(f"{json.encode(message).decode()}\0")
        for index, part in enumerate([{"text": content}] if isinstance(content, str) else content):
            # The Responses API takes no mark on an assistant's words.
            place = None if message["role"] == "assistant" else (number, index)
            if (text := part.get("text")) is None:
                yield _Piece(f"{json.encode(part).decode():{ATTACHMENT_TOKENS * CHARACTERS_PER_TOKEN}}\0", place)
            else:
                yield _Piece(f"{text}\0", place if text.strip() else None, divisible=True)


def _mark(prompt: str, shared: int) -> Mark | None:
    mark, start = None, 0
    for text, place, divisible in _pieces(prompt):
        if start + len(text) > shared:
            common = text[: shared - start]
            cut = common.rfind("\n", max(0, len(common) - _NEAR)) + 1 or common.rfind(" ")
            if place and divisible and cut >= _NEAR and common[:cut].strip():
                return Mark(*place, cut, (start + cut) // CHARACTERS_PER_TOKEN)
            break
        start += len(text)
        if place:
            mark = Mark(*place, 0, start // CHARACTERS_PER_TOKEN)
    return mark


def _common(one: str, other: str) -> str:
    if other.startswith(one):
        return one
    low, high = 0, len(one)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if other.startswith(one[low:middle], low) else (low, middle - 1)
    return one[:low]


def shared_beginnings(times: Mapping[int, int], prompt_of: Callable[[int], str]) -> dict[int, Nested]:
    """By question, shortest first, given how many times each will be asked. Those that share none are left out.

    Each prompt is read at most twice for each depth, and only two are held at once.
    """
    found: dict[int, Nested] = {}

    def text_of(question: int) -> str:
        prompt = prompt_of(question)
        return "".join(piece.text for piece in _pieces(prompt)) if may_be_long(prompt) else ""

    def divide(questions: Iterable[int], within: Nested) -> None:
        start = within[-1].characters if within else 0
        alike: defaultdict[int, list[int]] = defaultdict(list)
        for question in questions:
            if len(following := text_of(question)[start : start + LONG]) == LONG:
                alike[hash(following)].append(question)
        for first, *others in alike.values():
            if not others and times[first] == 1:
                continue
            common = text_of(first)
            longest = len(common)
            for text in map(text_of, others):
                common, longest = _common(common, text), max(longest, len(text))
            nested = (*within, Beginning(first, len(common), _mark(prompt_of(first), len(common))))
            found.update(dict.fromkeys((first, *others), nested))
            if len(nested) < _MOST_NESTED and longest >= len(common) + LONG:
                divide((first, *others), nested)

    divide(sorted(times), ())
    return found
