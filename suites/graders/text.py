"""Graders that compare or search the reply as text."""

import re
import unicodedata
from typing import ClassVar, Literal

from protocol.answers import Judgement, Response
from suites.graders.answer import LONGEST_ANSWER
from suites.graders.base import BadOption, Context, Grader, Trial, excerpt, normalize, unfinished, unparsed
from suites.graders.values import wrong
from suites.graders.values.json_values import NotJson, equal, read_json, unfence

# What makes a text part of a longer word or number. Scripts from Thai on put no spaces between words.
_JOINS_BEFORE = re.compile(r"(?<=[^\W_\u0e00-\uffff])|(?<=\d[.,/:])\d|(?<=-)\d")
_JOINS_AFTER = re.compile(r"[^\W_\u0e00-\uffff]|(?<=\d)[.,/:]\d")
_MOST_LOOKS = 8


class Exact(Grader, frozen=True, tag="exact"):
    expected: str
    case_sensitive: bool = False
    strip: bool = True

    def grade(self, response: Response, context: Context) -> Judgement:
        return self._as_one_of().grade(response, context)

    def likely_mistake(self) -> BadOption | None:
        return self._as_one_of().likely_mistake()

    def trial(self, context: Context) -> Trial:
        return self._as_one_of().trial(context)

    def _as_one_of(self) -> "OneOf":
        return OneOf((self.expected,), self.case_sensitive, self.strip)


class OneOf(Grader, frozen=True, tag="one_of"):
    expected: tuple[str, ...]
    case_sensitive: bool = False
    strip: bool = True

    def grade(self, response: Response, context: Context) -> Judgement:
        answer = self._trimmed(response.content)
        reply = _comparable(answer, self.case_sensitive)
        accepted = [_comparable(self._trimmed(text), self.case_sensitive) for text in self.expected]
        if reply in accepted:
            return Judgement(True, 1.0, extracted=excerpt(answer))
        if not answer.strip():
            return unparsed(response)
        detail = "the reply is not an accepted answer"
        return Judgement(False, 0.0, detail, excerpt(answer), in_prose=self._near_miss(answer, reply, accepted))

    def _near_miss(self, answer: str, reply: str, accepted: list[str]) -> Literal["", "text", "case", "json"]:
        if any(key.startswith(("{", "[")) and _is_same_json(reply, key) for key in accepted):
            return "json"
        if self.case_sensitive and reply.casefold() in map(str.casefold, accepted):
            return "case"
        # A lone letter is looked for as it was written, since `A` is also a word.
        holds = any(
            _holds(answer, text) if len(key) == 1 else _holds(reply, key)
            for text, key in zip(self.expected, accepted, strict=True)
        )
        return "text" if holds else ""

    def likely_mistake(self) -> BadOption | None:
        if not self.expected:
            return BadOption("expected", "is empty, so the grader cannot pass. List the accepted answers.")
        advice = "is blank or holds a blank, so a model that says nothing passes. Give the answer."
        return BadOption("expected", advice) if self.passes("") else None

    def trial(self, context: Context) -> Trial:
        right, accepted = self.expected[0], set(map(wrong.folded, self.expected))
        replies = (*wrong.non_answers(context), *wrong.other_texts(right))
        return Trial.of_texts(right, ((kind, text) for kind, text in replies if wrong.folded(text) not in accepted))

    def _trimmed(self, text: str) -> str:
        return text.strip() if self.strip else text


class ContainsAll(Grader, frozen=True, tag="contains_all"):
    tightening: ClassVar[str] = (
        "It only searches: ask for the answer alone, and use `exact`, `one_of`, `numeric` or `json`."
    )

    expected: tuple[str, ...]
    case_sensitive: bool = False

    def grade(self, response: Response, context: Context) -> Judgement:
        if response.truncated:
            return unfinished(response)
        reply = _comparable(response.content, self.case_sensitive)
        found = sum(_comparable(text, self.case_sensitive) in reply for text in self.expected)
        if found == len(self.expected):
            return Judgement(True, 1.0, components={"required_content": 1.0})
        if not reply.strip():
            return unparsed(response)
        share = found / len(self.expected)
        detail = f"found {found} of {len(self.expected)} required texts"
        return Judgement(False, share, detail, components={"required_content": share})

    def cannot_fail(self) -> BadOption | None:
        advice = "holds no text, so the grader cannot fail. List what the reply must contain."
        return None if "".join(self.expected).strip() else BadOption("expected", advice)

    def likely_mistake(self) -> BadOption | None:
        advice = "holds an empty text, which every reply contains. Remove it."
        return BadOption("expected", advice) if "" in self.expected else None

    def trial(self, context: Context) -> Trial:
        texts, asked, replies = self.expected, wrong.folded(wrong.echo(context)), wrong.non_answers(context)
        for place, text in enumerate(texts[: wrong.MOST_PLACES]):
            # A text that the prompt gives is one to be included, and any words may stand around it.
            if wrong.folded(text) not in asked:
                for kind, other in wrong.other_texts(text):
                    replies.append((kind, "\n".join((*texts[:place], other, *texts[place + 1 :]))))
        return Trial.of_texts("\n".join(texts), replies)


def _is_same_json(reply: str, text: str) -> bool:
    try:
        return equal(read_json(text), read_json(unfence(reply)))
    except NotJson:
        return False


def _holds(reply: str, text: str) -> bool:
    """Whether a short answer stands there as whole words. Every fail pays for this, so it is only a search."""
    if not 0 < len(text) <= LONGEST_ANSWER:
        return False
    start = -1
    for _ in range(_MOST_LOOKS):
        if (start := reply.find(text, start + 1)) < 0:
            break
        if not _JOINS_BEFORE.match(reply, start) and not _JOINS_AFTER.match(reply, start + len(text)):
            return True
    return False


def _comparable(text: str, case_sensitive: bool) -> str:
    # Folding case can undo a normal form, so Unicode's caseless match normalizes on both sides of it.
    return normalize(text if case_sensitive else unicodedata.normalize("NFD", text).casefold())
