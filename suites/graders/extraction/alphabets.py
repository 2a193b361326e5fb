"""Rewrites a reply's Cyrillic, Greek and Arabic option letters as Latin ones.

A letter that marks one of the question's options means that place. Any other may mean its place in its own alphabet, or
the Latin letter that it looks or sounds like: the Cyrillic В is the third, and looks like the second.
"""

import re
from functools import cache, lru_cache
from string import ascii_uppercase

from suites.graders.base import normalize
from suites.graders.extraction.languages import any_of
from suites.graders.extraction.offered import Offer

# What each may mean. Its place in its own alphabet comes first.
_CYRILLIC = {"А": "A", "Б": "B", "В": "CB", "Г": "DG", "Д": "ED", "Е": "FE", "С": "C"}
_GREEK = {"Α": "A", "Β": "B", "Γ": "CG", "Δ": "D", "Ε": "E"}
_ARABIC = dict(zip(("أ", "ا", "الف", "ب", "ج", "د", "ه"), "AAABCDE", strict=True))
# The Latin B is in doubt only where the options are marked in Cyrillic.
_MEANINGS = _CYRILLIC | _GREEK | _ARABIC | {"B": "BC"}
# So many options are assumed of a question that does not show them.
_LIKELY_MOST = 6
# A unit follows a number, and an initial stands beside another.
_LETTER = re.compile(
    r"(?:(?P<and>\bو)(?=[بجد])|(?<![\w'°/.^])|(?<=\b_)|(?<=\b__)|(?<=\b\w/))(?<!\d )(?<!\w-)"
    r"(?P<letter>الف|[BΑ-ωЀ-џء-يپ])ـ?(?![^\W_]|['(]|-\w\w| ?=|\. ?[А-Яа-я]\.)(?<!\b[А-Яа-я]\. .)"
)
_ANY_LETTER = re.compile(r"[Α-ωЀ-џء-يپ]\b(?<![^\W_و].)|[ـف]\b|_")
_GREEK_WORD = re.compile("[ά-ώ]{3}")
# These are words too, as are letters in lower case.
_WORDS = "АВСИКΗو"
_CLOSES = re.compile(r"""[*_]{0,3}(?:[.,;:!?)\]}/"»”،؟]| ?(?:\n|\Z)| [-–—] | \()|[*_]{2}""")
_IN_A_SENTENCE = re.compile(r"[^\W\d_],? \Z")
_OPTION_TEXT = re.compile(r"[*_]{0,3}[.):][*_ ]*+([^\n*]{1,200})")


@cache
def _joined() -> re.Pattern[str]:
    return re.compile(rf" (?:{any_of('either')}|{any_of('both')}) \(?\w\b")


def in_latin(reply: str, offer: Offer, unknown: str) -> str:
    """`unknown` stands for a letter that may mean two options, which must still hedge or replace another."""
    has_cyrillic_options = offer.letters[1:2] == ("Б",)
    if not has_cyrillic_options and (reply.isascii() or not _ANY_LETTER.search(reply)):
        return reply
    reply = normalize(reply)
    found = [each for each in _letters(reply, offer) if has_cyrillic_options or each["letter"] != "B"]
    if not found:
        return reply
    # What the question holds without marking an option by it is its matter: a point, a vitamin, a symbol.
    matter = {each["letter"].upper() for each in _letters(offer.text, offer)} - set(offer.letters)
    used = {each["letter"].upper() for each in found} - matter
    pieces, end = [], 0
    for each in found:
        if each["letter"].upper() in used and (meanings := _meanings(each, offer, used)):
            pieces += [reply[end : each.start()], "و " * bool(each["and"]), meanings if len(meanings) == 1 else unknown]
            end = each.end()
    return "".join(pieces) + reply[end:]


def _letters(text: str, offer: Offer) -> list[re.Match[str]]:
    """Those that stand as letters, and not as words or symbols."""
    is_greek = "Γ" in offer.letters or bool(_GREEK_WORD.search(text))
    return [each for each in _LETTER.finditer(text) if _stands_as_letter(each, is_greek)]


def _stands_as_letter(found: re.Match[str], is_greek: bool) -> bool:
    letter, text, (start, end) = found["letter"], found.string, found.span()
    if not letter.islower() and letter not in _WORDS:
        return True
    if "α" <= letter <= "ω" and not is_greek:
        return False
    if letter.isupper() and _IN_A_SENTENCE.search(text, max(0, start - 3), start):
        return True
    return bool(_CLOSES.match(text, end) or _joined().match(text, end))


@lru_cache(maxsize=1)  # Each of a reply's letters may ask.
def _lines(question: str) -> frozenset[str]:
    return frozenset(line.strip(" .(").casefold() for line in question.splitlines())


def _meanings(found: re.Match[str], offer: Offer, used: set[str]) -> str:
    letter = found["letter"].upper()
    if letter in offer.letters:
        return ascii_uppercase[offer.letters.index(letter)]
    offered = ascii_uppercase[: len(offer.letters) or _LIKELY_MOST]
    meanings = "".join(each for each in _MEANINGS.get(letter, "") if each in offered)
    if len(meanings) < 2:
        return meanings or _MEANINGS.get(letter, "")[:1]
    if words := _OPTION_TEXT.match(found.string, found.end()):
        said = words[1].strip(" .").casefold()
        lines = _lines(offer.text)
        marks = dict(zip(ascii_uppercase, map(str.casefold, offer.letters), strict=False))
        quoted = [each for each in meanings if any(f"{marks.get(each)}{sign} {said}" in lines for sign in ".):")]
        if len(quoted) == 1:
            return quoted[0]
    # A reply that uses Б counts in its own alphabet, and one that uses С copies shapes.
    if letter != "B" and ("Б" in used) != ("С" in used):
        return meanings[0] if "Б" in used else meanings[1]
    return meanings
