"""Reads the pages of an LMDB 0.9 file, and checks each one before it is used.

LMDB trusts its pages: one changed bit in a header aborts the process, or hides records. Checking a whole file would
make a large run slow to open, so readers walk the trees here and pay only for the pages that they need.
"""

import os
import struct
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from io import FileIO
from operator import lt
from typing import NamedTuple

# The page's number, its kind, and the bounds of its free space or the length of its overflow.
_HEADER, _OVERFLOW_HEADER = struct.Struct("=Q2xHHH"), struct.Struct("=Q2xHI")
# A value's size and flags, which in a branch are the child's number instead, and the key's size.
_NODE = struct.Struct("=IHH")
# The same with its key, where the flags and the key's size come to `_NUMBERED`.
_NUMBERED_NODE = struct.Struct("=II8s")
_NUMBERED = int.from_bytes(struct.pack("=HH", 0, 8), sys.byteorder)
_META = struct.Struct("=Q2xH4xII16x48s48sQQ")
_ROOT = struct.Struct("=IHH24xQQ")
_BRANCH, _LEAF, _OVERFLOW, _META_KIND = 1, 2, 4, 8
_BIG_VALUE, _TABLE_VALUE = 1, 2
_MAGIC, _VERSION, _INTEGER_KEYS, _NO_PAGE = 0xBEEFC0DE, 1, 8, 2**64 - 1
_PAGE_SIZES = (4096, 8192, 16384, 32768)
_DEEPEST = 32


class DamageError(Exception):
    """The file is not as LMDB wrote it."""


class _Root(NamedTuple):
    # Only the tree of free pages records this.
    page_size: int
    flags: int
    depth: int
    entries: int
    page: int


class _Commit(NamedTuple):
    number: int
    last_page: int
    free: _Root
    tables: _Root


class _Link(NamedTuple):
    page: int
    size: int


def _read_metas(file: FileIO) -> tuple[bytes, bytes]:
    first = os.pread(file.fileno(), _META.size, 0)
    return first, os.pread(file.fileno(), _META.size, int.from_bytes(first[40:44], sys.byteorder))


def _commit(slot: int, meta: bytes, file_size: int) -> _Commit:
    if len(meta) < _META.size:
        raise DamageError("its data.mdb has been cut short")
    *marks, free, tables, last_page, number = _META.unpack(meta)
    commit = _Commit(number, last_page, _Root(*_ROOT.unpack(free)), _Root(*_ROOT.unpack(tables)))
    sound = marks == [slot, _META_KIND, _MAGIC, _VERSION] and commit.free.page_size in _PAGE_SIZES
    if not sound or (commit.free.flags, commit.tables.flags) != (_INTEGER_KEYS, 0) or (number and number % 2 != slot):
        raise DamageError(f"the header of page {slot} is garbled")
    if file_size < (last_page + 1) * commit.free.page_size:
        raise DamageError("its data.mdb has been cut short")
    return commit


def last_commits(file: FileIO) -> tuple[_Commit, _Commit]:
    """The two that the file keeps, older first. Until these are known to be sound, LMDB must not open it."""
    metas = _read_metas(file)
    # A writer may be replacing one.
    while metas != (again := _read_metas(file)):
        metas = again
    size = os.fstat(file.fileno()).st_size
    older, newer = sorted(_commit(slot, meta, size) for slot, meta in enumerate(metas))
    if older.number != max(newer.number - 1, 0) or older.free.page_size != newer.free.page_size:
        raise DamageError("its first two pages disagree")
    return older, newer


def _starts(page: bytes, number: int, kind: int) -> tuple[list[int], int]:
    """Where each record begins, and where the first of them must."""
    stored_number, stored_kind, lower, upper = _HEADER.unpack_from(page)
    if stored_number != number or stored_kind != kind or lower % 2 or not _HEADER.size < lower <= upper < len(page):
        raise DamageError(f"the header of page {number} is garbled")
    return memoryview(page)[_HEADER.size : lower].cast("H").tolist(), upper


def _appended(page: bytes, starts: list[int], upper: int, values: list[bytes | _Link] | None) -> list[bytes] | None:
    """The keys of a sound leaf of the usual sort: numbered records, each whole and right below the one before.

    Most of a run is such leaves, and one pass proves them. Any other page is for `_parse` to judge.
    """
    keys, end, last, node = [], len(page), b"", _NUMBERED_NODE.unpack_from
    try:
        for start in starts:
            size, shape, name = node(page, start)
            if shape != _NUMBERED or (start + size + 17) & -2 != end or name <= last:
                return None
            keys.append(last := name)
            end = start
            if values is not None:
                values.append(page[start + 16 : start + 16 + size])
    except struct.error:
        return None
    return keys if end == upper else None


def _parse(page: bytes, number: int, kind: int, integer_keys: bool) -> tuple[list[bytes], list[bytes | _Link]]:
    starts, upper = _starts(page, number, kind)
    values: list[bytes | _Link] = []
    if kind == _LEAF and not integer_keys and (numbered := _appended(page, starts, upper, values)):
        return numbered, values
    if max(starts) > len(page) - _NODE.size:
        raise DamageError(f"page {number} points past its end")
    keys, ends, node = [], [upper], _NODE.unpack_from
    values = []
    leaf = kind == _LEAF
    for start in starts:
        size, flags, key_size = node(page, start)
        middle = start + 8 + key_size
        keys.append(page[start + 8 : middle])
        if leaf and (not flags or (flags == _TABLE_VALUE and size == _ROOT.size)):
            values.append(page[middle : middle + size])
        elif leaf and flags == _BIG_VALUE:
            values.append(_Link(int.from_bytes(page[middle : middle + 8], sys.byteorder), size))
            size = 8
        elif not leaf:
            values.append(_Link(flags << 32 | size, 0))
            size = 0
        else:
            raise DamageError(f"a record on page {number} is of no known kind")
        ends.append((middle + size + 1) & -2)
    # LMDB leaves no gaps between records, so one that a header hides or invents shows here.
    if sorted(ends) != [*sorted(starts), len(page)]:
        raise DamageError(f"the records on page {number} do not match its header")
    if integer_keys and sys.byteorder == "little":
        keys = [name[::-1] for name in keys]
    # A branch's first key means nothing.
    keys = keys[1:] if kind == _BRANCH else keys
    if not keys or not all(map(lt, keys, keys[1:])):
        raise DamageError(f"the records on page {number} are out of order")
    return keys, values


# Every batch passes through the same upper pages.
_parse_branch = lru_cache(maxsize=64)(_parse)


class _Page(NamedTuple):
    """A page in its place in a tree, where its keys lie from `low` up to `high`. Leaves have a height of one."""

    keys: list[bytes]
    values: list[bytes | _Link]
    height: int
    low: bytes
    high: bytes | None
    children: dict[int, "_Page"]


class Tree:
    """One table, as of one commit."""

    def __init__(self, file: FileIO, commit: _Commit, root: _Root, free: frozenset[int] = frozenset()) -> None:
        self._file, self._commit, self._root, self._free = file, commit, root, free
        self._page_size = commit.free.page_size
        self._top: _Page | None = None
        self._seen: dict[bytes, bytes | _Link] = {}
        self._seen_leaves: set[bytes] = set()
        if len({root.page == _NO_PAGE, not root.depth, not root.entries}) > 1 or root.depth > _DEEPEST:
            raise DamageError("the header of a table is garbled")

    def _read(self, number: int, size: int) -> bytes:
        # A free page looks sound, and holds an earlier state of the run.
        if not 2 <= number <= self._commit.last_page - (size - 1) // self._page_size or number in self._free:
            raise DamageError(f"it points to page {number}, which is not in use")
        content = os.pread(self._file.fileno(), size, number * self._page_size)
        if len(content) < size:
            raise DamageError("its data.mdb has been cut short")
        return content

    def _page(self, number: int, height: int, low: bytes, high: bytes | None) -> _Page:
        parse, kind = (_parse, _LEAF) if height == 1 else (_parse_branch, _BRANCH)
        keys, values = parse(self._read(number, self._page_size), number, kind, self._root.flags == _INTEGER_KEYS)
        miscounted = self._root.depth == 1 and len(keys) != self._root.entries
        if miscounted or keys[0] < low or (high is not None and keys[-1] >= high):
            raise DamageError(f"page {number} is out of place")
        return _Page(keys, values, height, low, high, {})

    def _child(self, page: _Page, at: int) -> _Page:
        link = page.values[at]
        assert isinstance(link, _Link)
        low, high = page.keys[at - 1] if at else page.low, page.keys[at] if at < len(page.keys) else page.high
        return self._page(link.page, page.height - 1, low, high)

    def _leaf(self, name: bytes, *, before: bool = False, keep: bool = True) -> _Page:
        """The leaf on which `name` belongs, or on which the keys just before it do."""
        page = self._top = self._top or self._page(self._root.page, self._root.depth, b"", None)
        while page.height > 1:
            at = (bisect_left if before else bisect_right)(page.keys, name)
            if (child := page.children.get(at)) is None:
                child = self._child(page, at)
                if keep or child.height > 1:
                    page.children[at] = child
            page = child
        return page

    def _value(self, value: bytes | _Link) -> bytes:
        if isinstance(value, bytes):
            return value
        content = self._read(value.page, _HEADER.size + value.size)
        number, kind, pages = _OVERFLOW_HEADER.unpack_from(content)
        # A value that shrank within one commit keeps its pages.
        spare = range(number - (-len(content) // self._page_size), number + pages)
        sound = (number, kind) == (value.page, _OVERFLOW) and spare.start <= spare.stop <= self._commit.last_page + 1
        if not sound or (spare and not self._free.isdisjoint(spare)):
            raise DamageError(f"the header of page {value.page} is garbled")
        return content[_HEADER.size :]

    def get(self, name: bytes) -> bytes | None:
        if (value := self._seen.get(name)) is None and self._root.entries:
            page = self._leaf(name)
            if page.low not in self._seen_leaves:
                self._seen_leaves.add(page.low)
                self._seen.update(zip(page.keys, page.values, strict=True))
                value = self._seen.get(name)
        return self._value(value) if isinstance(value, _Link) else value

    def before(self, name: bytes) -> tuple[bytes, bytes] | None:
        while name and self._root.entries:
            page = self._leaf(name, before=True)
            if at := bisect_left(page.keys, name):
                return page.keys[at - 1], self._value(page.values[at - 1])
            name = page.low
        return None

    def since(self, name: bytes) -> Iterator[tuple[bytes, bytes]]:
        start = name if self._root.entries else None
        while start is not None:
            page = self._leaf(start, keep=False)
            at = bisect_left(page.keys, start)
            for found, value in zip(page.keys[at:], page.values[at:], strict=True):
                yield found, value if isinstance(value, bytes) else self._value(value)
            start = page.high

    def check(self) -> None:
        root = self._root
        if root.entries and self._count(self._page(root.page, root.depth, b"", None)) != root.entries:
            raise DamageError("a table has lost or gained records")

    def _count(self, page: _Page) -> int:
        """Of the records on and below it, each of which is checked."""
        if page.height == 1:
            for value in page.values:
                self._value(value)
            return len(page.keys)
        count, bounds = 0, [page.low, *page.keys, page.high]
        for at, link in enumerate(page.values):
            assert isinstance(link, _Link)
            if page.height == 2:
                content, low, high = self._read(link.page, self._page_size), bounds[at], bounds[at + 1]
                keys = _appended(content, *_starts(content, link.page, _LEAF), None)
                if keys and keys[0] >= (low or b"") and (high is None or keys[-1] < high):
                    count += len(keys)
                    continue
            count += self._count(self._child(page, at))
        return count


@lru_cache(maxsize=2)
def _free_pages(lists: tuple[bytes, ...], last_page: int) -> frozenset[int]:
    pages: list[int] = []
    for stored in lists:
        if not stored or len(stored) % 8 or (numbers := memoryview(stored).cast("Q"))[0] >= len(numbers):
            raise DamageError("its list of free pages is garbled")
        pages += numbers[1 : 1 + numbers[0]]
    if len(free := frozenset(pages)) < len(pages) or (pages and not 2 <= min(pages) <= max(pages) <= last_page):
        raise DamageError("its list of free pages is garbled")
    return free


def read_tables(file: FileIO, pinned: int | None = None) -> tuple[int, dict[str, Tree]]:
    """A commit's number and tables. Beside a writer, a transaction must pin a commit, and so all later ones."""
    commits = last_commits(file)
    for commit in commits:
        # Each commit lists the pages that it freed under its own number. A garbled number would undo the last one.
        listed = Tree(file, commit, commit.free).before(b"\xff" * 9)
        if (listed[0] if listed else None) != (commit.number.to_bytes(8) if commit.number > 1 else None):
            raise DamageError("its first two pages do not match its last commits")
    # One that is newer than the pinned one may not be synced yet.
    commit = commits[1] if pinned in (None, commits[1].number) else commits[0]
    free = _free_pages(tuple(value for _, value in Tree(file, commit, commit.free).since(b"")), commit.last_page)
    roots = {}
    for name, stored in Tree(file, commit, commit.tables, free).since(b""):
        if len(stored) != _ROOT.size or (root := _Root(*_ROOT.unpack(stored))).flags:
            raise DamageError("the header of a table is garbled")
        roots[name.decode()] = root
    used = [root.page for root in (commit.free, commit.tables, *roots.values()) if root.entries]
    if len(set(used)) < len(used):
        raise DamageError("two tables share a page")
    return commit.number, {name: Tree(file, commit, root, free) for name, root in roots.items()}
