"""The pairs of a report, whose scores have already put the targets in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import comb

from actors.store.reader import LogReader
from freshbench.analysis.leaderboard import name_of
from freshbench.analysis.matching import match
from freshbench.analysis.participants import (
    MOST_PAIRED_IN_FULL,
    margin_of,
    pair_of,
    participants_of,
    shared_questions,
    twos_of,
)
from freshbench.results.result_file import lacks_hashes
from freshbench.statistics.pairing import TargetPair, judge


def ranked_pairs(logs: Sequence[LogReader], ranking: Mapping[tuple[str, str], str]) -> list[TargetPair]:
    """Each with the better placed on the right. `ranking` names targets by `name_of` their run, and their own name."""
    by_id = any(map(lacks_hashes, logs))
    found = {(name_of(each.summary), each.own.target): each for each in participants_of(logs, match(logs))}
    shared_questions(list(found.values()), by_id, common=False)
    ranked = [replace(found[key], name=name) for key, name in ranking.items()]
    twos = twos_of(ranked)
    # The scores chose the leader, so its pairs are corrected as if all the others had been tested too.
    pairs = [pair_of(worse, better, margin_of(logs)) for better, worse in twos]
    return judge(pairs, untested=comb(len(ranked), 2) - len(twos))


def pairs_across_edit(
    earlier: Sequence[LogReader], later: Sequence[LogReader], names: Mapping[tuple[str, str], str]
) -> tuple[int, list[TargetPair]]:
    """How many questions were reworded, and each earlier target against each later one. `names` is as `ranking` is."""
    matching = match(logs := [*earlier, *later])
    if not (reworded := matching.reworded.get(len(earlier))):
        return 0, []
    found = ((each, names.get((name_of(each.summary), each.own.target))) for each in participants_of(logs, matching))
    named = [replace(each, name=name) for each, name in found if name]
    ones, others = ([each for each in named if each.log in side] for side in (set(earlier), set(later)))
    margin = margin_of(logs)
    if len(named) <= MOST_PAIRED_IN_FULL:
        return reworded, judge([pair_of(one, other, margin) for one in ones for other in others])
    leader = max(ones, key=lambda each: each.own.overall.passed)
    return reworded, judge([pair_of(leader, other, margin) for other in others], untested=(len(ones) - 1) * len(others))
