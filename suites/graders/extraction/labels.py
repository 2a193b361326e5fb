"""Finds the labels after which a reply states an answer."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from suites.graders.extraction.languages import ENGLISH, LANGUAGES, Language, any_of, either, is_spaced, phrases
from suites.graders.extraction.sieve import Sieve


class Label(NamedTuple):
    start: int
    end: int
    language: Language
    is_key: bool


_CORRECTION = (
    r"[^\n\d]{0,40}?\b(?:it's|it is|should be|i meant|make that)"
    r"(?= [-$(]?(?:[\d,.]++|[a-j])\)?(?: \w++)?[.!]?\s*+\Z)"
)
# The labels that have no noun: how each starts, in lower case, and a pattern for the rest.
_MARKS = {
    r"\boxed": r" ?\{",
    r"\fbox": r" ?\{",
    "<answer>": "",
    "[[": r"(?=[a-j]\]\])",
    "going with": r"(?= \(?[a-j]\)?(?: here| then)?(?:[.,!]|$))",
    "<|begin_of_box|>": "",
    "####": r"(?= {0,3}[-$]{0,2}\d| [a-j]$)(?! \d++[.):] \w)",
    **dict.fromkeys(("wait", "actually", "sorry", "oops", "no,", "correction"), _CORRECTION),
}
# What makes a label of the noun in any language.
_POINTERS = (
    r"""(?P<key>["']) ?:""",
    r" ?(?::|[-=]{1,2}>|=|[—―→⇒➡⟶…|]|-{1,2}(?= )|\\[Rr]ightarrow)",
    r"""\((?=["'])""",
    r"\](?<=\[答案\]|\[正解\])",
    r" *+$",
)
# "The answer to part 2 is"
_TOPIC = r"(?: (?:to|for|here|among)\b[^.:\n]{0,60}?)?"


def _rows() -> dict[str, list[tuple[str, str, Language]]]:
    """Every label's start, column and language, under a cue that many of them share."""
    rows = [(start, "", ENGLISH) for start in _MARKS]
    for column in ("answer", "chooses"):
        rows += [(start, column, language) for language in LANGUAGES for start in phrases(column, [language])]
    by_cue: dict[str, list[tuple[str, str, Language]]] = {}
    for row in rows:
        cue = row[0].rpartition(" ")[2] if row[2] is ENGLISH else row[0]
        by_cue.setdefault("answer" if "answer" in cue else cue, []).append(row)
    return by_cue


_BY_CUE = _rows()
_CUES, _ROWS = Sieve(map(re.escape, _BY_CUE)), list(_BY_CUE.values())


@lru_cache(maxsize=1)  # A reply that states no answer is searched again for one that it implies.
def find_labels(lowered: str) -> Sequence[Label]:
    """The labels of a text in lower case, in order and without overlap."""
    found = [
        Label(match.start(), match.end(), language, match.lastgroup == "key")
        for cue in _CUES.found(lowered)
        for start, column, language in _ROWS[cue]
        if start in lowered
        for match in _pattern(start, column, language).finditer(lowered)
    ]
    labels: list[Label] = []
    for label in sorted(found, key=lambda label: (label.start, -label.end)):
        if not labels or label.start >= labels[-1].end:
            labels.append(label)
    return labels


@cache
def _pattern(start: str, column: str, language: Language) -> re.Pattern[str]:
    if column == "answer":
        links = phrases("links", [language])
        link = f"{_TOPIC} ?{either(word for word in links if word != '_')}:?"
        option = any_of("option", [language])
        bare = [rf"(?= (?:{option} )?[-$(]?(?:\d|[a-j]\b))"] if "_" in links else []
        denial = f"(?= ?{any_of('denies', [language])})"
        rest = f"(?: ?{any_of('modifiers', [language])}){{0,3}}(?:{'|'.join([*_POINTERS, link, *bare, denial])})"
    elif column == "chooses":
        rest = rf"(?=:? ?(?:{any_of('option', [language, ENGLISH])} )?\(?\w\b)"
    else:
        rest = _MARKS[start]
    literal = re.escape(start)
    return re.compile(literal + (rf"(?<!\w{literal})" if is_spaced(start[0]) else "") + rest, re.MULTILINE)
