"""Tells in one pass which of many patterns a text holds. Python's own search takes ten times as long or more."""

from collections.abc import Iterable

import re2


class Sieve:
    def __init__(self, patterns: Iterable[str]) -> None:
        """In RE2's syntax. They match bytes, so a class must hold only ASCII."""
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        self._set = re2.Set.SearchSet(options)
        for pattern in patterns:
            self._set.Add(pattern.encode())
        self._set.Compile()

    def found(self, text: str) -> list[int]:
        """Their places, in order."""
        return sorted(self._set.Match(text.encode(errors="replace")) or ())
