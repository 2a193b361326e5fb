"""Text as a row of words, so that `Not_Spam`, `not spam` and `NotSpam` are one phrase, and `spammer` is not `spam`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

STOPS = ",.:;!?\n"

# Scripts that put no spaces between words are read a character at a time.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(
    rf"(?P<number>(?:(?<![\w-])-)?\d++(?:,\d{{3}}(?!\d))*+(?:\.\d++)?)|(?:[^\W\d_¹²³⁰⁴-⁹{_UNSPACED}]|[\u0900-\u0963])++"
    r"""|(?<=\w)-(?![\w-])|(?<=\d)/(?=\d)|\n|[^\s_\-–—/\\|()\[\]{}*"'`‘’“”«»]"""
)


class Mention(NamedTuple):
    key: str
    start: int
    end: int


def lowered(text: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold()).replace("−", "-")


def words(text: str) -> list[Mention]:
    """Those of a text in lower case. A number is fenced, so that `1 2` does not join into `12`."""
    return list(map(Mention, _keys(text), *zip(*_spans(text), strict=True))) if _keys(text) else []


# A grader goes over one reply several times.
@lru_cache(maxsize=4)
def _matches(text: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(text))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    return map(re.Match.span, _matches(text))


@lru_cache(maxsize=4)
def _keys(text: str) -> list[str]:
    return [word[0] if not word.lastindex and word[0] != "&" else _key(word) for word in _matches(text)]


def _key(word: re.Match[str]) -> str:
    if not word["number"]:
        return "and" if word[0] == "&" else word[0]
    number = word[0].replace(",", "")
    return f" {number.rstrip('0').rstrip('.') if '.' in number else number} "


def key_of(text: str) -> str:
    """Equal for two spellings of one phrase, and empty for mere punctuation."""
    return "".join(_keys(lowered(text))).strip(STOPS)


class Phrases:
    def __init__(self, keys: Iterable[str], across: Iterable[str] = ()) -> None:
        """A phrase may have any of `across` between its words."""
        self._across = frozenset(across)
        self.keys = frozenset(keys) - {""}
        self._beginnings = {key[:end] for key in self.keys for end in range(1, len(key) + 1)}

    def find(self, text: str) -> list[Mention]:
        """Where they stand in a text in lower case. Of two that overlap, the first and then the longer counts."""
        if self._beginnings.isdisjoint(_keys(text)):
            return []
        found, row, free = [], [word for word in words(text) if word.key not in self._across], 0
        for first, word in enumerate(row):
            if first < free or word.key not in self._beginnings:
                continue
            key, place, longest = word.key, first, None
            while key in self._beginnings:
                if key in self.keys:
                    longest, free = Mention(key, word.start, row[place].end), place + 1
                if (place := place + 1) == len(row):
                    break
                key += row[place].key
            if longest:
                found.append(longest)
        return found
