"""Parts a reply's text into reasoning, answer and a tool call left as text, in time linear in its length.

A mark that the reply only mentions, in quotes or in a code block, stays. Text without marks comes back untouched.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from msgspec import json, structs

from protocol.answers import Response, ToolCall
from suites.replies import marks

_QUOTES = ("`", '"', "'")
_PAIRS = {mark: pair for pair in marks.THINKING for mark in (pair.opening, pair.closing)}
# Whatever is not in here has no mark, which spares most replies every other search.
_SIGNS = (
    "<",
    "[",
    "◁",
    "{",
    "tool_code",
    "assistant",
    " to=",
    *(pair.opening for pair in marks.THINKING if pair.only_first),
)


class Parts(NamedTuple):
    reasoning: str
    answer: str
    # Nameless, since no server's user could have carried them out.
    calls: tuple[ToolCall, ...] = ()
    # The reasoning was closed by a mark that nothing in the reply had opened: the chat template had.
    opened_by_template: bool = False


def separate(text: str, prompt: str = "{}") -> Parts:
    """`prompt` is that of the question, which may offer tools or speak of a mark."""
    if not any(sign in text for sign in _SIGNS):
        return Parts("", text)
    channels = _channels(text)
    thoughts, answer, opened_by_template = _thinking("\n".join(channels["answer"]))
    answer, run_on = _until_end(_without_opening(answer), prompt)
    answer = _unwrapped(answer, marks.WRAPPERS + (marks.WRAPPERS_AFTER_THINKING if thoughts else ()), prompt)
    answer, call = _until_call(answer, prompt)
    return Parts(
        "\n".join(filter(None, map(str.strip, (*channels["reasoning"], *thoughts, run_on)))),
        answer,
        tuple(ToolCall("", written.strip()) for written in (*channels["call"], call) if written),
        opened_by_template,
    )


def separated(response: Response, prompt: str) -> Response:
    """For an answer that was stored when fewer marks were known."""
    # A reply in a conversation was read against later messages too, and goes back to its provider as it is.
    if response.as_sent is not None:
        return response
    parts = separate(response.content, prompt)
    if parts.answer == response.content:
        return response
    reasoning = "\n".join(filter(None, (response.reasoning_content, parts.reasoning)))
    return structs.replace(
        response,
        content=parts.answer,
        reasoning_content=reasoning or None,
        tool_calls=response.tool_calls + parts.calls,
        opened_by_template=response.opened_by_template or parts.opened_by_template,
    )


def cut_while_thinking(response: Response) -> bool:
    """Whether the token limit came before any answer, as far as the reply alone can show."""
    if not response.truncated or response.tool_calls:
        return False
    if response.reasoning_content:
        return not response.content.strip()
    return re.search(marks.MUSING, response.content, re.MULTILINE) is not None


@cache
def _any_of(literals: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(literals, key=len, reverse=True))))


@cache
def _headers() -> re.Pattern[str]:
    return re.compile("|".join(f"({pattern})" for pattern, _ in marks.HEADERS), re.DOTALL)


def _unmentioned(pattern: re.Pattern[str], text: str) -> Iterable[re.Match[str]]:
    fences, counted_to, last_fence = 0, 0, text.rfind("```")
    for found in pattern.finditer(text):
        fences += text.count("```", counted_to, found.start())
        counted_to = found.start()
        # A fence that is never closed must not hide the marks after it.
        if (fences % 2 == 0 or found.start() > last_fence) and not _is_quoted(text, found):
            yield found


def _is_quoted(text: str, mark: re.Match[str]) -> bool:
    before, after = text[max(0, mark.start() - 1) : mark.start()], text[mark.end() : mark.end() + 1]
    return before in _QUOTES and after == before


def _channels(text: str) -> dict[marks.Channel, list[str]]:
    found: dict[marks.Channel, list[str]] = {"reasoning": [], "answer": [], "call": []}
    signed = any(sign in text for sign in marks.HEADER_SIGNS)
    headers = [header for header in _headers().finditer(text) if not _is_quoted(text, header)] if signed else []
    before = text[: headers[0].start()] if headers else text
    if not headers or _is_about_marks(before):
        return found | {"answer": [text]}
    # The template may have written the first header itself.
    found["reasoning"].append(_ended(before))
    for header, stop in zip(headers, [*(later.start() for later in headers[1:]), len(text)], strict=True):
        assert header.lastindex
        channel = marks.HEADERS[header.lastindex - 1][1]
        body = text[header.start() if channel == "call" else header.end() : stop]
        found[channel].append(_ended(body))
    return found


def _is_about_marks(before: str) -> bool:
    """Whether the first header, which follows this text, is in a code block or a code span."""
    return before.rpartition("\n")[2].count("`") % 2 == 1 or before.count("```") % 2 == 1


def _ended(message: str) -> str:
    """Without the marks that end it."""
    stop = len(message.rstrip())
    while mark := next((end for end in marks.ENDS if message.endswith(end, 0, stop)), None):
        stop -= len(mark)
    return message[:stop] if message[stop:].strip() else message


def _thinking(text: str) -> tuple[list[str], str, bool]:
    """The thoughts between pairs of marks, the rest, and whether the first thought had no opening mark."""
    thoughts: list[str] = []
    visible: list[str] = []
    mentioned: set[marks.Pair] = set()
    unopened = False
    # Text before `taken` has been given to one of the two.
    position = taken = 0
    pattern = _any_of(tuple(_PAIRS))
    while mark := pattern.search(text, position):
        pair, position = _PAIRS[mark[0]], mark.end()
        if pair in mentioned:
            continue
        if mark[0] == pair.closing:
            if visible or _is_quoted(text, mark):
                continue
            unopened |= not thoughts
            thoughts.append(text[taken : mark.start()])
        else:
            first = not visible and not mentioned and not text[taken : mark.start()].strip()
            before, end = text[max(0, mark.start() - 1) : mark.start()], text.find(pair.closing, position)
            is_prose = pair.opening[0].isalpha() and end < 0
            if is_prose or (not first and (pair.only_first or before in _QUOTES or (end < 0 and before != "\n"))):
                mentioned.add(pair)
                continue
            if not first:
                visible.append(text[taken : mark.start()])
            thoughts.append(text[position:end] if end >= 0 else text[position:])
            position = end + len(pair.closing) if end >= 0 else len(text)
        while position < len(text) and text[position].isspace():
            position += 1
        taken = position
    return thoughts, "".join(visible) + text[taken:], unopened


def _without_opening(answer: str) -> str:
    opening = _any_of(marks.ANSWER_OPENINGS).match(answer.lstrip())
    return opening.string[opening.end() :] if opening else answer


def _unwrapped(answer: str, wrappers: Iterable[marks.Pair], prompt: str) -> str:
    whole = answer.strip()
    for opening, closing, _ in wrappers:
        if whole.startswith(opening) and opening not in prompt:
            inside, closed, after = whole.removeprefix(opening).partition(closing)
            if closed and not after:
                return inside.strip("\n")
    return answer


def _until_end(text: str, prompt: str) -> tuple[str, str]:
    """The answer, and what a model that was not stopped at its end mark went on to write."""
    ends = _any_of(marks.ENDS)
    # `</s>` also ends struck-out text, and a question may be about a mark.
    ordinary = {"</s>"} if "<s>" in text else set()
    for mark in _unmentioned(ends, text):
        if mark[0] in ordinary or mark[0] in prompt:
            ordinary.add(mark[0])
        elif not _is_in_a_sentence(text, mark):
            return text[: mark.start()], ends.sub("", text[mark.end() :])
    return text, ""


def _is_in_a_sentence(text: str, mark: re.Match[str]) -> bool:
    """A real end mark is last on its line, or touches the text on one side and is not followed by punctuation."""
    following = text[mark.end() : mark.end() + 2].lstrip(" ")[:1]
    spaced = text[max(0, mark.start() - 1) : mark.start()] == " " == text[mark.end() : mark.end() + 1]
    return following not in ("", "\n", "<", "[") and (spaced or not following.isalnum())


def _until_call(text: str, prompt: str) -> tuple[str, str]:
    if not text or '"tools"' not in prompt:
        return text, ""
    offered = {tool["function"]["name"] for tool in json.decode(prompt).get("tools") or ()}
    if offered and (mark := next(iter(_unmentioned(_any_of(marks.CALLS), text)), None)):
        return text[: mark.start()].rstrip(), text[mark.start() :]
    start = line.start() if (line := re.search(r"(?m)^ ?[`{\[]", text)) else 0
    bare = text[start:].strip().removeprefix("```json").strip("`").strip()
    for pattern in marks.UNMARKED_CALLS:
        if (call := re.fullmatch(pattern, bare, re.DOTALL)) and call["name"] in offered:
            return text[:start].rstrip(), bare
    return text, ""
