"""Works out a run's scores for each value of one column of its rows."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from msgspec import Raw, json

from actors.store.reader import LogReader
from actors.store.totals import first_questions
from freshbench.results.scores.race import is_dropped
from freshbench.results.scores.slices import Slice, Slices
from freshbench.results.verdicts import Verdicts
from freshbench.statistics.intervals import score_interval
from protocol.errors import FreshBenchError
from suites.tables.cells import folded

MAX_VALUES = 1000
_MOST_LISTED = 40

_cells = json.Decoder(dict[str, Raw])


def slices_of(log: LogReader, column: str, *, include_private: bool) -> Slices:
    groups, shown = _groups(log, column)
    verdicts, slices = Verdicts(log), []
    names: dict[str | None, str | None] = {value: value for value in groups}
    secret = [] if include_private else [value for value in groups if value is not None and value not in shown]
    names |= {value: f"private value {number}" for number, value in enumerate(secret, 1)}
    totals = log.totals()
    ending = totals.head.decided
    asked = set(first_questions(log.plan, ending.questions)) if ending else range(log.plan.question_count)
    for place, (target, tries) in enumerate(zip(log.plan.targets, verdicts.tries, strict=True)):
        if is_dropped(log.plan, totals, place):
            continue
        for value, every in sorted(groups.items(), key=lambda group: -len(group[1])):
            numbers = [number for number in every if number in asked]
            passes, resolves = Counter[Hashable](), Counter[Hashable]()
            for number in numbers:
                if tries[number].resolved:
                    unit = verdicts.clusters.get(number, number)
                    passes[unit] += tries[number].passed
                    resolves[unit] += tries[number].resolved
            slices.append(_slice(target.name, names[value], len(numbers) * log.plan.repetitions, passes, resolves))
    return Slices(column, bool(secret), slices)


def _slice(target: str, value: str | None, cases: int, passes: Counter[Hashable], resolves: Counter[Hashable]) -> Slice:
    passed, resolved = passes.total(), resolves.total()
    if not resolved:
        return Slice(target, value, cases, 0, 0, cases, None, None)
    squares = sum((passes[unit] * resolved - passed * count) ** 2 for unit, count in resolves.items()) / resolved**2
    interval = score_interval(passed, resolved, len(resolves), squares)
    return Slice(target, value, cases, passed, resolved - passed, cases - resolved, passed / resolved, interval)


def _groups(log: LogReader, column: str) -> tuple[dict[str | None, list[int]], set[str | None]]:
    """The numbers of the questions by their value, and the values that are no secret."""
    groups: defaultdict[str | None, list[int]] = defaultdict(list)
    shown: set[str | None] = set()
    # Each column that has been met, with whether it is the one.
    columns: dict[str, bool] = {}
    by_category = folded(column) == "category"
    for number, question in enumerate(log.questions()):
        row = _cells.decode(question.metadata) if question.metadata else {}
        if not row.keys() <= columns.keys():
            columns |= {name: folded(name) == folded(column) for name in row}
        name = column if column in row else next((each for each in row if columns[each]), None)
        value = _text(row[name]) if name is not None else question.category if by_category else None
        groups[value].append(number)
        if name is None or not log.plan.suites[log.groups.suite_of(number)].withheld:
            shown.add(value)
        if len(groups) > MAX_VALUES:
            message = f"The column `{column}` has over {MAX_VALUES:,} different values. Slice by one that has fewer."
            raise FreshBenchError(message, code="usage")
    if not by_category and not any(columns.values()):
        known = ", ".join(f"`{name}`" for name in list(columns | {"category": True})[:_MOST_LISTED])
        source = " A result file holds no rows, so name the run itself." if log.plan.imported_from else ""
        raise FreshBenchError(f"Run {log.plan.run_id} has no column `{column}`. It has {known}.{source}", code="usage")
    return groups, shown


def _text(cell: Raw) -> str | None:
    text = bytes(cell).decode()
    return None if text == "null" else json.decode(text, type=str).strip() or None if text[0] == '"' else text
