"""Puts shards together as the run that they were dealt from, a batch at a time and with no request."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import structs

from actors.store.images import ImageStore
from actors.store.layout import DATA_FILE
from actors.store.reader import LogReader
from freshbench.results.derive import AnswerSource, derive, stored
from freshbench.results.history import History, begun
from freshbench.results.lookup import find_run
from freshbench.results.missing_shards import gaps_of
from freshbench.results.summary import Summary, summarise
from freshbench.running.launch import Draft, launch
from freshbench.running.observer import RunObserver
from freshbench.running.scorers import check_unchanged
from freshbench.running.shards.dealing import traits
from protocol.errors import FreshBenchError
from protocol.plan import Merged, Plan, Shard, Target
from protocol.questions import Question, SuiteInfo
from suites.graders import graders_fingerprint

_BATCH = 1024


def _refusal(message: str) -> FreshBenchError:
    return FreshBenchError(message, code="merge_refused")


def find_shards(history: History, names: Sequence[str]) -> list[LogReader]:
    """A folder that is not itself a run stands for the shards in it, or in its runs/."""
    found = []
    for name in names:
        folder = Path(name).absolute()
        if not folder.is_dir() or (folder / DATA_FILE).is_file():
            found.append(find_run(history, name))
            continue
        inside = [*folder.glob(f"*/{DATA_FILE}"), *folder.glob(f"runs/*/{DATA_FILE}")]
        shards = [log for path in sorted(inside) if (log := begun(path.parent)) and log.plan.shard]
        if not shards:
            raise _refusal(f"There is no shard in {folder}. Name the results folder of runs made with --shard.")
        found += shards
    return list({log.folder.resolve(): log for log in found}.values())


class _Source:
    """A shard, or an earlier merge, which stands for the shards that it holds."""

    def __init__(self, log: LogReader) -> None:
        self.log, plan = log, log.plan
        if plan.shard:
            self.whole, self.numbers = plan.shard, [plan.shard.number]
        elif plan.merged and not plan.regraded_from:
            self.whole, self.numbers = (
                Shard(0, plan.merged.count, plan.suites, plan.merged.questions),
                [*plan.merged.held],
            )
        else:
            advice = "Merge first, then regrade." if plan.regraded_from else "Name stored runs made with --shard."
            raise _refusal(f"Run {plan.run_id} is not a shard. {advice}")
        self.summary = summarise(log)

    def traits(self) -> Iterator[tuple[str, object]]:
        plan = self.log.plan
        yield "the number of shards", self.whole.count
        yield from traits(plan, self.whole)
        for target, own in zip(plan.targets, self.summary.targets, strict=True):
            if harness := target.harness:
                versions = harness.agent_version, harness.harbor_version, harness.packages, harness.environment_sha256
                yield f"the version of the harness of {target.name}", versions
            if own.overall.resolved:
                yield f"whether {target.name} refused the temperature", own.temperature_dropped
        if plan.sandbox and plan.shard:
            yield "the sandbox", (plan.sandbox.kind, plan.sandbox.python)

    def has_finished(self, number: int) -> bool:
        merged = self.log.plan.merged
        return (
            number not in merged.unfinished
            if merged
            else not any(target.overall.resolved < target.overall.cases for target in self.summary.targets)
        )

    def question(self, number: int) -> int:
        """Its own number for a question of the whole."""
        return number // self.whole.count if self.log.plan.shard else number

    def in_whole(self, question: int) -> int:
        return question * self.whole.count + self.whole.number - 1 if self.log.plan.shard else question


def _check_alike(sources: Sequence[_Source]) -> None:
    first: dict[str, tuple[object, str]] = {}
    for source in sources:
        run_id = source.log.plan.run_id
        for name, value in source.traits():
            known, other = first.setdefault(name, (value, run_id))
            if known != value:
                one, two = ("not set" if each in (None, ()) else each for each in (known, value))
                message = (
                    f"Runs {other} and {run_id} are not shards of one run. They differ in {name}: {one} and {two}."
                )
                raise _refusal(f"{message} Name only shards that belong together.")


def _by_number(sources: Sequence[_Source]) -> dict[int, _Source]:
    """A shard that is named takes the place of its part in an earlier merge."""
    shards: dict[int, _Source] = {}
    merges: dict[int, _Source] = {}
    for source in sources:
        held = shards if source.log.plan.shard else merges
        for number in source.numbers:
            if (other := held.setdefault(number, source)) is not source:
                runs = f"{other.log.plan.run_id} ({other.summary.status}) and {source.log.plan.run_id}"
                message = (
                    f"Shard {number}/{source.whole.count} is given twice, as runs {runs} ({source.summary.status})."
                )
                raise _refusal(f"{message} Name the runs to merge, with only one of these.")
    return merges | shards


class Merge:
    """Making one checks that the runs belong together."""

    def __init__(self, logs: Sequence[LogReader]) -> None:
        sources = [_Source(log) for log in logs]
        _check_alike(sources)
        self._whole, self._held = sources[0].whole, _by_number(sources)
        self._sources = list(dict.fromkeys(self._held.values()))
        unfinished = sorted(number for number, source in self._held.items() if not source.has_finished(number))
        self._merged = Merged(self._whole.count, self._whole.questions, tuple(sorted(self._held)), tuple(unfinished))
        self._gaps = gaps_of(self._merged, sum(suite.selected for suite in self._whole.suites))

    def carry_out(self, history: History, observer: RunObserver, output: str | None) -> Summary:
        for source in self._sources:
            check_unchanged(source.log, source.log.plan.suites, history, "merge_refused")
        foreign = not all(history.chose_targets_of(source.log) for source in self._sources)
        same_graders = {source.log.plan.graders for source in self._sources} == {graders_fingerprint()}
        if not same_graders:
            observer.preparing("The graders have changed since a shard ran, so every answer is graded again.")

        def write(draft: Draft) -> None:
            start = 0
            for suite in self._whole.suites:
                for question in self._questions(suite, range(start, start := start + suite.selected)):
                    draft.writer.add_question(question)
            plan = draft.freeze(structs.replace(self._plan(), foreign_targets=foreign))
            sources = [self._answers(source, plan) for source in self._sources]
            gaps = str(self._gaps)
            derive(draft.writer, plan, sources, verdicts=same_graders, why_missing=lambda _: gaps)

        return launch(history.new_run(), write, observer, results=history.folder, output=output)

    def _source_of(self, question: int) -> _Source | None:
        return self._held.get(question % self._whole.count + 1)

    def _plan(self) -> Plan:
        whole, first = self._whole, self._sources[0].log.plan
        targets = tuple(map(self._target, range(len(first.targets))))
        return structs.replace(first, suites=whole.suites, targets=targets, shard=None, merged=self._merged)

    def _target(self, number: int) -> Target:
        """Each shard's harness knows only its own tasks."""
        every = [source.log.plan.targets[number] for source in self._sources]
        if not (harnesses := [target.harness for target in every if target.harness]):
            return every[0]
        tasks = {name: value for harness in harnesses for name, value in harness.tasks.items()}
        images = {name: value for harness in harnesses for name, value in harness.images.items()}
        return structs.replace(every[0], harness=structs.replace(harnesses[0], tasks=tasks, images=images))

    def _stored(self, numbers: range) -> Iterator[Question | None]:
        """One snapshot for each source and batch, so that memory does not grow with the number of shards."""
        for start in range(0, len(numbers), _BATCH):
            shares: dict[_Source, list[int]] = {}
            for number in (batch := numbers[start : start + _BATCH]):
                if source := self._source_of(number):
                    shares.setdefault(source, []).append(number)
            found: dict[int, Question] = {}
            for source, share in shares.items():
                images = ImageStore(source.log.folder)
                with source.log.snapshot() as snapshot:
                    found |= {number: images.lend(snapshot.question(source.question(number))) for number in share}
            yield from map(found.get, batch)

    def _questions(self, suite: SuiteInfo, numbers: range) -> Iterator[Question]:
        """Of a missing shard's questions only the count in each category is known, which is all that a score needs."""
        absent = Counter(suite.categories if self._gaps.missing else ())
        if self._gaps.missing:
            absent.subtract(question.category for question in self._stored(numbers) if question)
        categories = absent.elements()
        for number, question in zip(numbers, self._stored(numbers), strict=True):
            yield question or Question(f"(missing question {number + 1})", next(categories), "", "")

    def _answers(self, source: _Source, plan: Plan) -> AnswerSource:
        width = len(plan.cases_of(0))

        def new_case(case: int) -> int | None:
            question = source.in_whole(source.log.plan.place(case).question)
            return plan.cases_of(question)[case % width] if self._source_of(question) is source else None

        return stored(source.log, new_case)
