"""Finds the answers that two targets have in common through `--reuse`. A copy is no second sample."""

from actors.store.reader import LogReader
from freshbench.results.verdicts import Tries
from protocol.answers import origin_of


def origins(log: LogReader, target: int) -> dict[int, dict[str, int]]:
    """By question, where each of its answers was first stored, with the bit of its repetition."""
    found: dict[int, dict[str, int]] = {}
    for case in log.asked_cases_of(target):
        if case.score and (first := case.history[0].response if case.history else case.response):
            origin = origin_of(first, log.plan.run_id, case.number)
            found.setdefault(case.place.question, {})[origin] = 1 << case.place.repetition
    return found


def _without(tries: Tries, bits: int) -> Tries:
    resolved, passed = tries.resolved_bits & ~bits, tries.passed_bits & ~bits
    partial = tries.partial * resolved.bit_count() / tries.resolved
    return Tries(resolved.bit_count(), passed.bit_count(), partial, resolved, passed)


def independent(one: Tries, its: dict[str, int], other: Tries, others: dict[str, int]) -> tuple[Tries, Tries]:
    """An answer that both hold counts only for the side with fewer."""
    if not (shared := its.keys() & others.keys()):
        return one, other
    if one.resolved > other.resolved:
        return _without(one, sum(its[origin] for origin in shared)), other
    return one, _without(other, sum(others[origin] for origin in shared))
