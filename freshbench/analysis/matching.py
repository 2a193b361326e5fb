"""Says which questions of several runs are the same question: equal ones, and those whose prompt alone was edited.

Each rule needs the same grader and expected answer. Where one cannot tell an edit from other data, it pairs nothing.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

from actors.store.reader import LogReader
from freshbench.results.result_file import UNKNOWN_QUESTION, lacks_hashes
from freshbench.targets.identity import columns_hash
from protocol.questions import Likeness, Question
from suites.identity import answers_hashes, fingerprints, is_drawn, likeness, prompt_hash, question_hash

# Of the questions under an edited system text, this share must be found again. Otherwise it is another document.
_LEAST_FOUND = 0.75
# Of the ids in common, this share may name another text and another answer. Otherwise they only number the rows.
_MOST_STRANGERS = 0.1

_Pairs = Iterator[tuple[int, int]]


class _Known(NamedTuple):
    id: str
    suite: int
    prompt: bytes
    # Only its hash. None in a result file.
    grader: int | None
    seed: int | None
    likeness: Likeness


def _counted(values: Iterable[Hashable]) -> list[Hashable]:
    """What stands twice in a run pairs first with first, second with second."""
    seen, keys = dict[Hashable, int](), list[Hashable]()
    for value in values:
        seen[value] = count = seen.get(value, 0) + 1
        keys.append(value and (value, count))
    return keys


class _Run:
    def __init__(self, log: LogReader) -> None:
        self._log, self.suites = log, log.plan.suites
        self.hashes, self.names = list[bytes](), list[tuple[str, str, str | None]]()
        for question in log.questions():
            self.hashes.append(question_hash(question))
            self.names.append((question.id, question.category, question.cluster))
        wordings = (target.wording for target in log.plan.targets)
        self.templates = {each.columns: each for each in wordings if each and each.prompt_hash}
        # Of the cells that its targets' templates add to each question.
        self.cells = [self._cells(one) for one in log.questions()] if self.templates else [""] * len(self.hashes)
        # One text over several documents is several questions.
        uses = Counter(digest for digest, _ in set(zip(self.hashes, self.cells, strict=True)))
        self.exact = _counted(
            (digest, cells) if uses[digest] > 1 else digest
            for digest, cells in zip(self.hashes, self.cells, strict=True)
        )

    def _cells(self, question: Question) -> str:
        return " ".join(sorted({columns_hash(question, wording) for wording in self.templates.values()}))

    def differs(self, number: int, other: "_Run", twin: int) -> bool:
        comparable = self.templates.keys() == other.templates.keys()
        return self.hashes[number] != other.hashes[twin] or (comparable and self.cells[number] != other.cells[twin])

    @cached_property
    def questions(self) -> list[_Known]:
        questions = self._log.questions()
        return [
            _Known(
                one.id,
                place,
                prompt_hash(one),
                hash(one.grader) if one.grader else None,
                suite.fresh_seed if is_drawn(one, suite) else None,
                likeness(one, suite),
            )
            for place, suite in enumerate(self.suites)
            for one in islice(questions, suite.selected)
        ]

    @cached_property
    def answers(self) -> list[str]:
        return answers_hashes(self._log.questions(), self.suites)

    @cached_property
    def rows(self) -> list[Hashable]:
        return _counted(one.likeness.row for one in self.questions)

    @cached_property
    def asked_cells(self) -> list[Hashable]:
        """They do not name a question where a target's template tells their rows apart by other cells."""
        keys = [one.likeness.asked_cells for one in self.questions]
        uses = Counter(key for key, _ in set(zip(keys, self.cells, strict=True)))
        return _counted(key if uses[key] == 1 else None for key in keys)

    @cached_property
    def systems(self) -> Counter[str | None]:
        return Counter(one.likeness.system for one in self.questions)

    @cached_property
    def without_system(self) -> list[Hashable]:
        """A system text that one question alone has is part of that question."""
        keys = [
            None
            if one.likeness.system and self.systems[one.likeness.system] < 2
            else (one.likeness.without_system or digest.hex(), one.seed)
            for one, digest in zip(self.questions, self.hashes, strict=True)
        ]
        uses = Counter(keys)
        return [key if uses[key] == 1 else None for key in keys]

    @cached_property
    def ids(self) -> list[Hashable]:
        return [one.id if one.likeness.named else None for one in self.questions]

    @cached_property
    def _handles(self) -> frozenset[int]:
        """The hash of all that a rule could find one of its questions by."""
        keys = chain(self.exact, self.rows, self.asked_cells, self.without_system, self.ids)
        return frozenset(map(hash, filter(None, keys)))

    def may_pair(self, other: "_Run") -> bool:
        return not self._handles.isdisjoint(other._handles)


_RUNS = WeakKeyDictionary[LogReader, _Run]()


def _equal(ones: Sequence[Hashable], others: Sequence[Hashable]) -> _Pairs:
    places = {key: number for number, key in enumerate(ones) if key}
    return ((places[key], number) for number, key in enumerate(others) if key in places)


def _under_another_system(old: _Run, new: _Run) -> _Pairs:
    pairs = list(_equal(old.without_system, new.without_system))
    edits = [(old.questions[one].likeness.system, new.questions[other].likeness.system) for one, other in pairs]
    found = Counter(edits)
    for pair, (before, after) in zip(pairs, edits, strict=True):
        if found[before, after] >= _LEAST_FOUND * min(old.systems[before], new.systems[after]):
            yield pair


def _same_answer(old: _Run, one: _Known, new: _Run, other: _Known) -> bool:
    if one.grader is None or other.grader is None:
        return old.answers[one.suite] == new.answers[other.suite]
    return one.grader == other.grader


def _under_one_id(old: _Run, new: _Run, paired: dict[int, int]) -> _Pairs:
    """An id that its author wrote names a question, unless the other questions show that it names a place."""
    shared = [(one, other, old.questions[one], new.questions[other]) for one, other in _equal(old.ids, new.ids)]
    # By the suite that they are in, on each side.
    tallies: dict[tuple[int, int], Counter[str]] = {}
    graders: dict[tuple[int, int], set[int | None]] = {}
    taken, alike = set(paired.values()), []
    for one, other, before, after in shared:
        tally = tallies.setdefault(suites := (before.suite, after.suite), Counter())
        if paired.get(other) == one or before.prompt == after.prompt:
            tally["confirmed"] += 1
        elif other in paired or one in taken:
            tally["moved"] += 1
        elif _same_answer(old, before, new, after):
            tally["edited"] += 1
            graders.setdefault(suites, set()).add(after.grader or before.grader)
            alike.append((one, other, suites))
        else:
            tally["strangers"] += 1
    for one, other, suites in alike:
        tally = tallies[suites]
        same_name = old.suites[suites[0]].name == new.suites[suites[1]].name
        related = same_name or tally["confirmed"] or len(graders[suites]) > 1
        if related and not tally["moved"] and tally["strangers"] <= _MOST_STRANGERS * tally.total():
            yield one, other


def _pair(old: _Run, new: _Run) -> dict[int, int]:
    """The earlier run's number for each question of the later one that it has."""
    paired: dict[int, int] = {}
    taken: set[int] = set()
    rules: list[Callable[[], _Pairs]] = [
        lambda: _equal(old.exact, new.exact),
        lambda: _equal(old.rows, new.rows),
        lambda: _equal(old.asked_cells, new.asked_cells),
        lambda: _under_another_system(old, new),
        lambda: _under_one_id(old, new, dict(paired)),
    ]
    for rule in rules:
        if len(paired) < min(len(old.exact), len(new.exact)):
            for one, other in rule():
                if one not in taken and other not in paired:
                    paired[other] = one
                    taken.add(one)
    return paired


class Matching(NamedTuple):
    # For each run and question, a key that is equal where two questions pair, or None.
    keys: list[list[Hashable]]
    # By the place of each later run, how many of its pairs with the first differ in the prompt.
    reworded: dict[int, int]


def match(logs: Sequence[LogReader]) -> Matching:
    if any(map(lacks_hashes, logs)):
        # An older result file knows its questions only by its suites' fingerprints and their ids, in lower case.
        suites = [fingerprints(log.plan.suites) for log in logs]
        by_id: list[list[Hashable]] = [
            [None if question == UNKNOWN_QUESTION else (own, question.id.lower()) for question in log.questions()]
            for log, own in zip(logs, suites, strict=True)
        ]
        return Matching(by_id, {})
    runs = list(map(_run_of, logs))
    every: list[list[Hashable]] = []
    for later, new in enumerate(runs):
        keys: dict[int, Hashable] = {}
        for earlier in _related(runs, later):
            used, old = set(keys.values()), every[earlier]
            keys = {other: old[one] for other, one in _pair(runs[earlier], new).items() if old[one] not in used} | keys
            if len(keys) == len(new.exact):
                break
        every.append([keys.get(number) or (later, number) for number in range(len(new.exact))])
    reworded = {
        later: sum(runs[0].differs(one, runs[later], other) for one, other in _equal(every[0], every[later]))
        for later in range(1, len(runs))
    }
    return Matching(every, reworded)


def _related(runs: Sequence[_Run], later: int) -> Iterator[int]:
    """The earlier runs with which it may have a pair. The first mostly has them all, and then no more is worked out."""
    return (earlier for earlier in range(later) if not earlier or runs[earlier].may_pair(runs[later]))


def may_pair(one: LogReader, other: LogReader) -> bool:
    """Far cheaper than `match`, for those who search many runs."""
    return _run_of(one).may_pair(_run_of(other))


def names_of(log: LogReader) -> Sequence[tuple[str, str, str | None]]:
    """Each question's id, category and cluster, from the pass that matching makes anyway."""
    return _run_of(log).names


def _run_of(log: LogReader) -> _Run:
    """A report matches each run several times."""
    if log not in _RUNS:
        _RUNS[log] = _Run(proxy(log))
    return _RUNS[log]
