"""Finds a reply's final answer without knowing the expected one, in time linear in the reply.

The last answer that the reply states counts. Only a finished reply that states none is read by how it ends. This
module knows where answers stand; a `Kind` knows what one looks like.
"""

import re
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from protocol.answers import Response, Score
from suites.graders.base import normalize, unfinished, unparsed
from suites.graders.notation import respell

T = TypeVar("T")


class Found(NamedTuple, Generic[T]):
    # None for a hedge, or for an answer of another kind. Either withdraws what was stated before.
    value: T | None
    end: int


class Kind(NamedTuple, Generic[T]):
    # Matches a line of plain text that is an answer and nothing else.
    alone: re.Pattern[str]
    # The answer in the clause after a label, given the text that follows the clause.
    stated: Callable[[str, str], Found[T] | None]
    # The answer of a reply that states none. The reply still has its markup.
    implied: Callable[[str], T | None]


_LABEL = re.compile(
    r"""
      \\(?:boxed|fbox)\ ?\{ | <answer> | <\|begin_of_box\|>
    | \#\#\#\#(?=\ {0,3}[-$]{0,2}\d|\ [A-J]$)(?!\ \d++[.):]\ \w)
    | \b(?P<supposed>(?:if|whether|suppose|assume|assuming|maybe|perhaps|think\ that)\ (?:the\ )?
                     |(?:wrong|incorrect|tempting|previous|earlier)\ )?
      (?: (?:final[\ _]?|correct[\ _])?answer | (?:correct|best|right|final|closest)\ (?:option|choice|letter|result) )
      (?:\ (?:choice|option|letter))?
      (?: (?P<key>["'])\ ?: | \ ?[:=：] | \((?=["']) | \ *+$ | \ -(?=\ )
        | (?:\ (?:to|for|here|among)\b[^.:\n]{0,60}?)?\ (?:is|(?:would|should|must|will)\ be)\b:? )
    | \b(?:I|I'd|I'll|I\ would|I\ will)\ (?:choose|pick|select|go\ with)\b(?=\ (?:option\ )?\(?\w\b)
    | \b(?:wait|actually|sorry|oops|no,|correction)[^\n\d]{0,40}?\b(?:it's|it\ is|should\ be|I\ meant|make\ that)
      (?=\ [-$(]?(?:[\d,.]++|[A-J])\)?(?:\ \w++)?[.!]?\s*+\Z)
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_CLAUSE = re.compile(r"""[\s:"']*+(?P<clause>.*?)(?P<close>\n|[.!?]\s(?![Oo]r\b|coli)|[}"]|</|<\||\Z)""")
_DENIAL = re.compile(r"(?:\w++ )?(?:not|neither)\b", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"\bor \$?\Z")
_NEXT_QUESTION = re.compile(r"^(?=[#* \[]{0,8}(?:Question|Q|Problem|User|Human)\**+[:\]])", re.MULTILINE)
_ANSWERED = re.compile(r"\d ?[-+*x×/] ?\$?\d[^\n]{0,80}=|\A\(?[A-J][.)] ")
_RETRACTION = re.compile(
    r"\b(?:wait|actually|sorry|oops|hmm)\b[^\n]{0,40}?"
    r"\b(?:I (?:forgot|misread|miscounted|made an?)|that(?:'s| is) wrong)",
    re.IGNORECASE,
)
# With this many characters after it, an answer did not lose a digit, a scale or an "or" to the token limit.
_CLEAR_OF_CUT = 24

_MARKUP = (
    (r"<<[^<>\n]*+>>", ""),  # GSM8K's calculator notes
    (r"^ *+```\w*+$", ""),
    (r"\\(?:text|math)(?:bf|rm|it)?\{([^{}]*+)\}", r"\1"),
    (r"\\(?:text|math)(?:bf|rm|it)?\{([^{}]*+)\}", r"\1"),  # the same, one level further out
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac\{(-?[\d.,]++)\}\{([\d.,]++)\}", r"\1/\2"),
    (r"\^\{([^{}]*+)\}", r"^\1"),
    (r"\\approx|≈", "="),
    (r"\\[ ;]|[~\t]", " "),
    (r"\*\*|__|`|\\[()\[\]]|\\left|\\right|(?<![\w)])\*(?=\S)|(?<=\S)\*(?![\w(.$])", ""),
    (r"(?<!\w)_|_(?![\w{])", ""),
    (r"  +", " "),
)


def final_answer(response: Response, kind: Kind[T]) -> T | None:
    """The answer that the reply settles on, if it settles on one."""
    reply = normalize(response.content).strip()
    # A model that runs on asks itself a new question, and what it answers then is no answer to ours.
    parts = _NEXT_QUESTION.split(reply)
    for place, part in enumerate(parts, 1):
        if found := _last_stated(plain(part), kind, cut=response.truncated and place == len(parts)):
            return found.value
        if place == 1 < len(parts) and _ANSWERED.search(part) and (implied := kind.implied(part)):
            return implied
    return None if response.truncated else kind.implied(reply)


def no_final_answer(response: Response, detail: str) -> Score:
    """The score of a reply in which `final_answer` found none."""
    return unparsed(response, unfinished(response).detail if response.truncated else detail)


def plain(text: str) -> str:
    """The text without the Markdown and LaTeX that only dress it."""
    text = respell(text)
    for pattern, replacement in _MARKUP:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def _last_stated(text: str, kind: Kind[T], cut: bool) -> Found[T] | None:
    # Each label's text stops at the next label, so no character is read twice.
    labels = list(_LABEL.finditer(text))
    if keys := [label for label in labels if label["key"]]:
        # In JSON the field is the answer, whatever the other fields say.
        return _read(text[keys[-1].end() :], kind, cut) or Found(None, 0)
    stop = len(text)
    for label in reversed(labels):
        said, at_cut, stop = text[label.end() : stop], cut and stop == len(text), label.start()
        if label["supposed"]:
            continue
        if found := _read(said, kind, at_cut):
            if retraction := _RETRACTION.search(text, label.end()):
                return Found(None if cut else kind.implied(text[retraction.end() :]), 0)
            return Found(None, 0) if _ALTERNATIVE.search(text[max(0, stop - 5) : stop]) else found
    # An answer alone on the first line needs no label, unless it is one of several such lines.
    first, *others = text.strip().split("\n")
    if kind.alone.fullmatch(first.strip()) and not any(kind.alone.fullmatch(line.strip()) for line in others):
        return _read(text, kind, cut)
    return None


def _read(said: str, kind: Kind[T], at_cut: bool) -> Found[T] | None:
    match = _CLAUSE.match(said)
    assert match is not None
    clause = match["clause"]
    found = None if _DENIAL.match(clause) else kind.stated(clause, said[match.end("clause") :])
    if at_cut and not match["close"] and len(clause) - (found.end if found else 0) < _CLEAR_OF_CUT:
        return Found(None, 0)
    return found
