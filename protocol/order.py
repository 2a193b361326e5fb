"""The orders in which a run may ask its questions, other than as they stand. By hashes, so that no Python differs."""

import struct
from collections.abc import Hashable, Iterable
from functools import lru_cache
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple


class Order(NamedTuple):
    # The question at each place, and the place of each question.
    questions: list[int]
    places: list[int]


@lru_cache(maxsize=4)
def interleaved(sizes: tuple[int, ...], seed: int) -> Order:
    """One question of each group, then another of each. Each group is shuffled, so any beginning is a fair sample."""
    from hashlib import blake2b

    def draw(question: int) -> bytes:
        return blake2b(b"%d %d" % (seed, question), digest_size=8).digest()

    groups = [sorted(range(start, end), key=draw) for start, end in pairwise(accumulate(sizes, initial=0))]
    questions = [question for row in zip_longest(*groups) for question in row if question is not None]
    return Order(questions, sorted(range(len(questions)), key=questions.__getitem__))


_NUMBER = struct.Struct(">I")


def packed_clusters(names: Iterable[Hashable]) -> bytes:
    """For each question, the number of the first that has its cluster's name. None names no cluster."""
    first: dict[Hashable, int] = {}
    numbers = (number if name is None else first.setdefault(name, number) for number, name in enumerate(names))
    return b"".join(map(_NUMBER.pack, numbers))


def cluster_of(clusters: bytes, question: int) -> int:
    return int(_NUMBER.unpack_from(clusters, question * _NUMBER.size)[0])


@lru_cache(maxsize=4)
def by_cluster(clusters: bytes, seed: int) -> Order:
    """Whole clusters, shuffled. Each has the place of its first question, so a large one is no likelier to be early."""
    count = len(clusters) // _NUMBER.size
    places = interleaved((count,), seed).places
    questions = sorted(range(count), key=lambda question: places[cluster_of(clusters, question)])
    return Order(questions, sorted(range(count), key=questions.__getitem__))
