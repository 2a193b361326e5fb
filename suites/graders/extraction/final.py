"""Finds a reply's final answer.

The last answer that the reply states counts. Only a finished reply that states none is read by how it ends. This
module knows where answers stand; a `Kind` knows what one looks like.
"""

import re
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from protocol.answers import Judgement, Response
from suites.graders.base import normalize, unfinished, unparsed
from suites.graders.extraction.labels import Label, find_labels
from suites.graders.extraction.languages import ENGLISH, Language, any_of, joining
from suites.graders.extraction.markup import in_one_form, plain
from suites.graders.extraction.stance import Stance, past_denial, stance

T = TypeVar("T")


class Found(NamedTuple, Generic[T]):
    # None for a hedge, or for an answer of another kind. Either withdraws what was stated before.
    value: T | None
    end: int


class Clause(NamedTuple):
    """The words after a label."""

    text: str
    # What follows, up to the next label.
    rest: str = ""
    # The end of what precedes, with the label.
    before: str = ""
    language: Language = ENGLISH
    # The whole reply, with its markup.
    reply: str = ""


class Kind(NamedTuple, Generic[T]):
    # Matches a line of plain text that is an answer and nothing else.
    alone: re.Pattern[str]
    stated: Callable[[Clause], Found[T] | None]
    # The answer of a reply that states none. The reply still has its markup.
    implied: Callable[[str], T | None]
    # Settles what only the whole reply can tell, before it is cut into parts.
    prepared: Callable[[str], str] = str


SPECIES = "coli|elegans|difficile|subtilis|albicans|melanogaster"
_OR = joining("either")
_CLAUSE = re.compile(
    rf"""(?:\n1\. (?=\S)|[\s:"'、]|[^\w\n{{}}<]{{1,4}}\n)*+(?P<clause>.*?)(?P<close>\n|[.!?]\s(?![Oo]r\b|{SPECIES})"""
    rf"""|[}}]|(?<! )"(?!,? ?(?:{_OR}|{joining("both")}|/) ?")|</|<\||\Z)"""
)
_ALTERNATIVE = re.compile(rf"[}}$ ]{_OR} ?\$?\Z")
_NEXT_QUESTION = re.compile(r"\n(?=[#* \[]{0,8}(?:Question|Q|Problem|User|Human)\**+[:\]])")
_ANSWERED = re.compile(r"\d ?[-+*x×/] ?\$?\d[^\n]{0,80}=|\A\(?[A-J][.)] ")
_RETRACTION = re.compile(
    r"\b(?:wait|actually|sorry|oops|hmm|no(?=,))\b[^\n]{0,40}?"
    r"\b(?P<withdraws>i (?:forgot|misread|miscounted|made an?|was wrong)|that(?:'s| is) (?:wrong|incorrect|not right))"
    r"|\b(?:let(?: me|'s) (?:reconsider|rethink|redo|recalculate)|on (?:reflection|second thoughts?)|scratch that)\b"
    r"|\b(?:(?:wait|actually), (?:no|i think)\b|i made (?:a mistake|an error))"
    r"|\b(?:wait|actually|no), (?:it's|it is|the answer is) (?=not (?P<denied>\S{1,20}))"
    rf"|(?<![^\W\d] )(?<!\w){any_of('corrects')} ?:"
)
_CONFIRMATION = re.compile(r"\b(?:unchanged|confirm|checks out|(?:yes|holds|stands|(?:that|it)(?:'s| is) right)[.!])")
# "Not A but C" offers C only if little more is said of it. "Not A, but C is tempting" does not.
_SAYS_NO_MORE = re.compile(rf"\S*+(?: \S++)??(?: ?\Z|(?<=[,;:)])| \(| {any_of('because')})")
# With this many characters after it, an answer did not lose a digit, a scale or an "or" to the token limit.
_CLEAR_OF_CUT = 24
_LOOK_BACK = 300


def final_answer(response: Response, kind: Kind[T]) -> T | None:
    """The answer that the reply settles on, if it settles on one."""
    reply = kind.prepared(in_one_form(normalize(response.content))).strip()
    # A model that runs on asks itself a new question, and what it answers then is no answer to ours.
    parts = _NEXT_QUESTION.split(reply)
    for place, part in enumerate(parts, 1):
        if found := _last_stated(part, kind, cut=response.truncated and place == len(parts)):
            return found.value
        if place == 1 < len(parts) and _ANSWERED.search(part) and (implied := kind.implied(part)):
            return implied
    return None if response.truncated else kind.implied(reply)


def no_final_answer(response: Response, detail: str) -> Judgement:
    """The score of a reply in which `final_answer` found none."""
    return unparsed(response, unfinished(response).detail if response.truncated else detail)


def takes_back(text: str) -> bool:
    """Whether it has second thoughts about what came before it."""
    return bool(_RETRACTION.search(text.lower()))


def _last_stated(reply: str, kind: Kind[T], cut: bool) -> Found[T] | None:
    text = plain(reply)
    lowered = text.lower()
    labels = find_labels(lowered)
    if keys := [label for label in labels if label.is_key]:
        # In JSON the field is the answer, whatever the other fields say.
        return _read(reply, text, keys[-1], len(text), kind, cut) or Found(None, 0)
    conditional: Found[T] | None = None
    end = len(text)
    for label in reversed(labels):
        # Each label's text stops at the next label, so no character is read twice.
        stop, end = end, label.start
        found = _read(reply, text, label, stop, kind, cut and stop == len(text))
        if found is None:
            continue
        held = stance(lowered, label.start, label.end, label.language)
        if held is Stance.CONDITIONAL:
            conditional = conditional or found
        elif held is Stance.ASSERTED:
            hedged = _ALTERNATIVE.search(lowered[max(0, end - 12) : end])
            return _revised(Found(None, 0) if hedged else found, text[label.end :], kind, cut)
    # An answer alone on the first line needs no label, unless it is one of several such lines.
    first, *others = text.strip().split("\n")
    if kind.alone.fullmatch(first.strip()) and not any(kind.alone.fullmatch(line.strip()) for line in others):
        found = _read(reply, text, Label(0, 0, ENGLISH, is_key=False), len(text), kind, cut)
        return found and _revised(found, text, kind, cut)
    return conditional


def _revised(found: Found[T], after: str, kind: Kind[T], cut: bool) -> Found[T]:
    """The answer, or what replaces it if the text after it takes it back. Idle second thoughts leave it be."""
    lowered = after.lower()
    if not (retractions := list(_RETRACTION.finditer(lowered))):
        return found
    start = retractions[-1].end()
    value = None if cut else kind.implied(after[start:])
    denied = kind.stated(Clause(retractions[-1]["denied"] or ""))
    if cut or any(each["withdraws"] for each in retractions) or (denied and denied.value == found.value):
        return Found(value, 0)
    return found if value is None or _CONFIRMATION.search(lowered, start) else Found(value, 0)


def _read(reply: str, text: str, label: Label, stop: int, kind: Kind[T], at_cut: bool) -> Found[T] | None:
    match = _CLAUSE.match(text, label.end, stop)
    assert match is not None
    start, end = match.span("clause")
    clause = Clause(match["clause"], text[end:stop], text[max(0, start - _LOOK_BACK) : start], label.language, reply)
    if (after := past_denial(clause.text, label.language)) is None:
        found = kind.stated(clause)
    else:
        clause = clause._replace(text=after)
        found = kind.stated(clause)
        found = found if found and _SAYS_NO_MORE.match(clause.text, found.end) else None
    if at_cut and not match["close"] and len(clause.text) - (found.end if found else 0) < _CLEAR_OF_CUT:
        return Found(None, 0)
    return found
