"""Deals a run's questions to its shards in turn, and says exactly when two runs are shards of the same whole."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path

from msgspec import msgpack, structs

from actors.store.reader import LogReader
from actors.store.totals import Groups
from freshbench.options.shard import ShardChoice
from freshbench.results.history import History
from freshbench.targets.identity import identity_of
from protocol.errors import FreshBenchError
from protocol.plan import Credentials, Plan, Shard, Target
from protocol.questions import READING, Question, Selection, SuiteInfo
from suites.catalogue.sources import fresh_seed_of, read_suites
from suites.identity import question_hash


class Dealer:
    """Reads the suites twice, holding no question: once to know the whole, and once to deal from it."""

    def __init__(self, choice: ShardChoice, names: Sequence[str], selection: Selection, cache: Path) -> None:
        self._choice, self._names, self._selection, self._cache = choice, names, selection, cache
        suites, digest = self._read(lambda _: None)
        if selection.seed is None and fresh_seed_of(suites) is not None:
            message = "Each shard would draw its own fresh questions. Give every shard the same --seed."
            raise FreshBenchError(message, code="usage")
        self.shard = Shard(choice.number, choice.count, suites, digest, choice.job, choice.array)
        if choice.number > (questions := sum(suite.selected for suite in suites)):
            message = (
                f"Shard {self.shard} has nothing to ask: the run's questions fill only {questions:,} of the shards."
            )
            raise FreshBenchError(f"{message} `merge` does not wait for it.", code="empty_shard")

    def _read(self, emit: Callable[[Question], None]) -> tuple[tuple[SuiteInfo, ...], str]:
        digest = blake2b(digest_size=16)

        def note(question: Question) -> None:
            labels = question.id, question.category, question.tags, question.cluster
            # A --prompt may send the metadata.
            digest.update(msgpack.encode(labels) + question_hash(question) + question.metadata.encode())
            emit(question)

        return read_suites(self._names, self._selection, note, self._cache), digest.hexdigest()

    def deal(self, add: Callable[[Question], None]) -> tuple[SuiteInfo, ...]:
        """The shard's suites, named and fingerprinted so that none can pass for the whole."""
        shard, seen = self.shard, 0
        groups = Groups(Plan(shard.suites, ()))
        # The last is for any surplus, should the suites have grown.
        categories = [Counter[str]() for _ in range(len(shard.suites) + 1)]

        def take(question: Question) -> None:
            nonlocal seen
            if seen % shard.count == shard.number - 1:
                categories[groups.suite_of(seen)][question.category] += 1
                add(question)
            seen += 1

        if self._read(take)[1] != shard.questions:
            message = "The questions differed between two readings, so shards would not agree on them."
            raise FreshBenchError(f"{message} Leave the suites unchanged, and seed any randomness.", code="usage")
        return tuple(
            structs.replace(
                suite,
                name=f"{suite.name} (shard {shard})",
                fingerprint=f"{suite.fingerprint}/{shard.questions[:8]}/{shard}",
                categories=dict(own),
                provenance={**suite.provenance, "shard": str(shard)},
            )
            for suite, own in zip(shard.suites, categories, strict=False)
            if own
        )

    def earlier_run(self, history: History, targets: Sequence[Target], repetitions: int) -> LogReader | None:
        """The run that this same job began for this shard."""
        selection = structs.replace(self._selection, fresh_seed=fresh_seed_of(self.shard.suites), in_memory=None)
        wanted = dict(traits(Plan((), tuple(targets), selection=selection, repetitions=repetitions), self.shard))
        alike = [
            (log, shard)
            for log in history.logs()
            if (shard := log.plan.shard) and dict(traits(log.plan, shard)) == wanted
        ]
        for log, shard in alike:
            if (shard.number, shard.count, shard.job) == (self.shard.number, self.shard.count, self.shard.job):
                return log
        for _, shard in alike:
            self._check_not_part_of(shard)
        return None

    def _check_not_part_of(self, earlier: Shard) -> None:
        """Slurm describes tasks 2-3 of 1-4, submitted again, just as it does a new array of two."""
        if self._choice.inferred and self.shard.array and earlier.array:
            now, before = (set(range(low, high + 1, step)) for low, high, step in (self.shard.array, earlier.array))
            if now < before:
                raise FreshBenchError(
                    f"This array looks like part of job {earlier.job}, which dealt these questions to {earlier.count} "
                    f"shards. Give each task its --shard K/{earlier.count}, or --shard auto/{len(now)} to deal afresh.",
                    code="usage",
                )


def moved(plan: Plan, asking: Sequence[tuple[Target, Credentials]]) -> list[tuple[Target, Credentials]]:
    """A requeued job's targets: today's addresses, pace and keys, with the run's own files and harnesses."""
    return [
        (structs.replace(target, result_file=stored.result_file, harness=stored.harness), credentials)
        for stored, (target, credentials) in zip(plan.targets, asking, strict=True)
    ]


def traits(plan: Plan, whole: Shard) -> Iterator[tuple[str, object]]:
    """All that decides what is asked of whom, by the names that a user knows. Addresses and pace do not."""
    yield "the suites", [suite.name for suite in whole.suites]
    for name, value in structs.asdict(plan.selection).items():
        if name not in READING:
            yield f"the selection's {name}", value
    for suite in whole.suites:
        yield f"the fingerprint of {suite.name}", suite.fingerprint
        yield f"the number of questions from {suite.name}", suite.selected
    yield "the hash of the questions", whole.questions
    yield "--repetitions", plan.repetitions
    yield "the targets", [target.name for target in plan.targets]
    for target in plan.targets:
        yield from ((f"the {name} of {target.name}", value) for name, value in identity_of(target).items())
