"""Draws from a generator the questions that a selection asks for, one at a time and no two alike."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator

from protocol.questions import Selection
from suites.benchmarks.base import Case
from suites.catalogue.case_images import put_images, without_images
from suites.generators.base import DEFAULT_LIMIT, LEVELS, Generator, level_of
from suites.parsing.nodes import refusal
from suites.tables.cells import cell

# After so many in a row, a generator is taken to have no more of what is wanted.
_MOST_UNWANTED = 150
_MOST_REPEATS = 1_000


class DrawnCases:
    """Gives some cases that the filters will turn away too, so that they can tell what there is to choose from."""

    def __init__(self, generator: Generator, selection: Selection) -> None:
        self._generator = generator
        self._selection = selection
        self._limit = selection.limit or len(selection.ids) or DEFAULT_LIMIT
        self._last_number = 0
        self._passed_over = False

    @property
    def available(self) -> int:
        """The size of the suite that the drawn cases are a part of: all of it, unless filters passed some over."""
        if not (self._selection.tags or self._selection.ids):
            return max(self._limit, self._last_number) if self._passed_over else self._limit
        rounds = -(-self._last_number // len(LEVELS))
        return rounds * len(LEVELS) if self._selection.tags else max(self._last_number, DEFAULT_LIMIT)

    def __iter__(self) -> Iterator[Case]:
        seen: set[bytes] = set()
        taken = unwanted = repeats = 0
        for number in self._numbers():
            case = self._generator.case(number)
            # As a cell, an image's bytes are named by their hash.
            fields = put_images(case, without_images(case), cell)
            sent = [fields.get(name) for name in ("system", "prompt", "images", "tools", "follow_ups")]
            asked = hashlib.blake2b(repr(sent).encode(), digest_size=16).digest()
            if asked in seen:
                if (repeats := repeats + 1) == _MOST_REPEATS:
                    raise refusal(f"it repeats itself after {taken:,} questions. Give a --limit of no more.")
                continue
            seen.add(asked)
            repeats = 0
            yield case
            if self._wants(case):
                taken, unwanted, self._last_number = taken + 1, 0, number
            else:
                unwanted, self._passed_over = unwanted + 1, True
            if taken == self._limit or unwanted == _MOST_UNWANTED:
                return

    def _numbers(self) -> Iterable[int]:
        selection, one_round = self._selection, range(1, len(LEVELS) + 1)
        categories = self._generator.categories()
        if selection.categories and not any(category in selection.categories for category in categories):
            return range(1, max(len(LEVELS), len(categories)) + 1)
        if selection.ids:
            own = re.compile(re.escape(self._generator.id_prefix) + "([1-9][0-9]{0,9})")
            return sorted({int(found[1]) for found in map(own.fullmatch, selection.ids) if found}) or one_round
        if selection.tags and all(tag in LEVELS for tag in selection.tags):
            return (number for number in itertools.count(1) if level_of(number) in selection.tags)
        return itertools.count(1)

    def _wants(self, case: Case) -> bool:
        tags, categories = self._selection.tags, self._selection.categories
        return (not tags or any(tag in tags for tag in case.tags)) and (not categories or case.category in categories)
