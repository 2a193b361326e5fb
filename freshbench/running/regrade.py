"""Grades stored answers again, through the same grader pool and with no request. The old run is never changed."""

import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, compress
from pathlib import Path

from msgspec import Struct, structs

from actors.store.images import ImageStore
from actors.store.reader import LogReader, StoredCase
from actors.store.totals import cases_of_target
from freshbench import __version__
from freshbench.base.settings import Settings
from freshbench.results.derive import AnswerSource, derive, stored
from freshbench.results.history import History
from freshbench.results.result_file import lacks_hashes, questions_that_count
from freshbench.results.rows import Row, Verdict, question_named, rows
from freshbench.results.summary import Summary, summarise
from freshbench.running.launch import Draft, launch
from freshbench.running.observer import RunObserver
from freshbench.running.scorers import as_of_today, check_unchanged, scored_by
from freshbench.running.withheld_turns import restored
from freshbench.targets.identity import request_hash
from freshbench.targets.routes import unchosen
from protocol.errors import FreshBenchError
from protocol.plan import Plan
from protocol.questions import Question, Selection, SuiteInfo
from protocol.records import Answered, Continued, Record
from suites.catalogue.discovery import is_scorecard
from suites.catalogue.sources import fresh_seed_of, from_anywhere, read_suites, task_suites_among
from suites.graders import graders_fingerprint, is_conversation, needs_sandbox
from suites.identity import fingerprints
from suites.tables.reading import TABLE_EXTENSIONS
from suites.wording import WordingCheck


class _Matching:
    """Gives each new question the old one that made the same requests, best also with its id, and none twice."""

    def __init__(self, log: LogReader) -> None:
        self._log, self._by_id_alone = log, lacks_hashes(log)
        self._wordings = list(dict.fromkeys(target.wording for target in log.plan.targets))
        self._check_wording = WordingCheck(self._wordings)
        self._old: list[tuple[str, bytes]] = []
        # Of all that a grader reads in each question.
        self._old_marks, self._new_marks = list[int | None](), list[int | None]()
        self._conversed, self._converses = list[bool](), list[bool]()
        for question in log.questions():
            self._old.append(self._key(question))
            self._conversed.append(question.converses)
            self._old_marks.append(_mark(question))
        self._new: list[tuple[str, bytes]] = []

    def _key(self, question: Question) -> tuple[str, bytes]:
        if self._by_id_alone:
            # Such a file has a spreadsheet's ids in lower case.
            return question.id.lower(), b""
        known = not self._log.plan.imported_from
        requests = (request_hash(question, wording, texts_known=known) for wording in self._wordings)
        return question.id, b"".join(requests)

    def note(self, question: Question) -> None:
        self._check_wording(question)
        self._new.append(self._key(question))
        self._new_marks.append(_mark(question))
        self._converses.append(is_conversation(question.grader))

    def become_conversations(self, numbers: Sequence[int | None]) -> set[int]:
        """By their new numbers. A lone reply is stored without the ids and signatures that its provider wants back."""
        lone = {new for new, conversed in zip(numbers, self._conversed, strict=True) if not conversed}
        return {new for new, converses in enumerate(self._converses) if converses and new in lone}

    def graded_alike(self, numbers: Sequence[int | None], suites: Sequence[SuiteInfo]) -> list[bool]:
        """Of each old question: whether the new run, which has these suites, would judge a reply to it the same."""
        before, after = ([one for one in each for _ in range(one.selected)] for each in (self._log.plan.suites, suites))
        return [
            new is not None
            and mark is not None
            and (new >= len(self._new) or mark == self._new_marks[new])
            and (after[new].classes, after[new].scorer, suite.scorer) == (suite.classes, None, None)
            for new, mark, suite in zip(numbers, self._old_marks, before, strict=True)
        ]

    def kept(self, named: Sequence[SuiteInfo]) -> list[tuple[SuiteInfo, range]]:
        """The old suites for which none of the named ones stands in."""
        old_names, names = ({suite.name for suite in each} for each in (self._log.plan.suites, named))
        ids, kept = {name for name, _ in self._new}, []
        renamed = [[self._new[n] for n in numbers] for suite, numbers in _spans(named) if suite.name not in old_names]
        for suite, numbers in () if self._by_id_alone else _spans(self._log.plan.suites):
            if suite.name in names:
                continue
            own = dict(self._old[number] for number in numbers)
            if own.keys() <= ids or any(_is_version_of(new, own) for new in renamed):
                continue
            if taken := own.keys() & ids:
                raise _refusal(f"The id '{min(taken)}' is also in the run's suite {suite.name}. Name that suite too.")
            kept.append((suite, numbers))
        return kept

    def new_numbers(self, kept: Iterable[range]) -> list[int | None]:
        """Of each old question. The kept ones come after the new."""
        found: list[int | None] = [None] * len(self._old)
        for new, old in enumerate(chain(*kept), len(self._new)):
            found[old] = new
        exact, rest = {question: new for new, question in enumerate(self._new)}, defaultdict[bytes, deque[int]](deque)
        for old, question in enumerate(self._old):
            if found[old] is None:
                found[old] = exact.pop(question, None)
        for (_, prompt), new in () if self._by_id_alone else exact.items():
            rest[prompt].append(new)
        for old, (_, prompt) in enumerate(self._old):
            if found[old] is None and (twins := rest.get(prompt)):
                found[old] = twins.popleft()
        return found


def _mark(question: Question) -> int | None:
    """None where a verdict also depends on what the sandbox has installed."""
    return None if needs_sandbox(question.grader) else hash((question.prompt, question.grader, question.metadata))


def _has_todays_verdicts(log: LogReader, history: History) -> bool:
    """A run from elsewhere is not taken at its word, and `--until-decided` makes its test anew."""
    plan = log.plan
    same_code = (plan.version, plan.graders) == (__version__, graders_fingerprint())
    return same_code and history.holds(log) and not plan.imported_from and plan.order_seed is None


def _is_version_of(new: Sequence[tuple[str, bytes]], old: dict[str, bytes]) -> bool:
    """A suite under a new name is known by an id, or by most of its prompts."""
    prompts = set(old.values())
    shared = sum(prompt in prompts for _, prompt in new)
    return any(name in old for name, _ in new) or 2 * shared > min(len(new), len(old))


def _spans(suites: Iterable[SuiteInfo]) -> Iterator[tuple[SuiteInfo, range]]:
    start = 0
    for suite in suites:
        yield suite, range(start, start := start + suite.selected)


def _freeze(draft: Draft, plan: Plan, **changes: object) -> Plan:
    return draft.freeze(structs.replace(plan, regraded_from=plan.run_id, imported_from=None, shard=None, **changes))


def _answers(log: LogReader, plan: Plan, new_number: Callable[[int], int | None]) -> AnswerSource:
    old, width = log.plan, len(plan.cases_of(0))

    # A case's records mostly come close together.
    @lru_cache(maxsize=1024)
    def new_case(case: int) -> int | None:
        question = new_number(old.place(case).question)
        return None if question is None else plan.cases_of(question)[case % width]

    return stored(log, new_case)


def _refusal(message: str) -> FreshBenchError:
    return FreshBenchError(message, code="regrade_refused")


def _needs_scores(log: LogReader) -> None:
    if kind := log.plan.measures:
        raise _refusal(f"Run {log.plan.run_id} measures {kind}, and has no scores. `freshbench show` works it out.")


def _needs_questions(log: LogReader) -> None:
    _needs_scores(log)
    if path := log.plan.imported_from:
        raise _refusal(f"{path} holds answers but no questions. Give its suite: `freshbench regrade {path} SUITE`.")


def _refuse_tasks(names: Sequence[str]) -> None:
    if names:
        message = f"{names[0]} holds terminal tasks, and a terminal task cannot be regraded: its verifier judged"
        raise _refusal(f"{message} a container that is gone. Run it again instead.")


def regrade(
    log: LogReader,
    paths: Sequence[Path],
    history: History,
    observer: RunObserver,
    output: str | None,
    reading: Selection | None = None,
) -> Summary:
    """Each file stands in for the run's suite of the same name or questions. Its other suites stay as they were."""
    _needs_scores(log)
    if log.plan.scorecard and is_scorecard(paths):
        paths = list(map(Path, log.plan.scorecard.benchmarks))
    _refuse_tasks(task_suites_among(paths))
    given = reading.reading if reading else {}
    if not paths:
        if given.keys() - {"encoding"}:
            raise _refusal("These options say how a table is read. Name the table after the run.")
        _needs_questions(log)
    # Tasks beside text suites keep their rewards.
    if all(suite.tasks for suite in log.plan.suites):
        _refuse_tasks([suite.name for suite in log.plan.suites])

    def write(draft: Draft) -> None:
        matching = _Matching(log)
        # A result file may have left out what the model was told in these.
        conversations: list[Question | None] = []

        def add(question: Question) -> None:
            matching.note(question)
            if log.plan.imported_from:
                conversations.append(question if is_conversation(question.grader) else None)
            draft.writer.add_question(question)

        selection = log.plan.selection
        # A suite file says for itself how its rows become questions.
        if paths and not any(Path(path).suffix.lower() in TABLE_EXTENSIONS for path in paths):
            selection = structs.replace(selection.without_reading(), encoding=selection.encoding)
        selection = structs.replace(selection, **given)
        if lacks_hashes(log):
            selection = structs.replace(selection, fresh_seed=fresh_seed_of(log.plan.suites))
        named = read_suites(paths, selection, add, Settings().cache_folder) if paths else ()
        if lacks_hashes(log) and all(suite.selected == suite.available for suite in named):
            # The limit was only inferred, and would keep out any question that is added later.
            selection = structs.replace(selection, limit=None)
        kept = matching.kept(named)
        if log.plan.imported_from:
            _check_file(log, named, [suite.name for suite, _ in kept])
        check_unchanged(log, [suite for suite, _ in kept], history, "regrade_refused")
        numbers = matching.new_numbers(span for _, span in kept)
        unanswered = set(range(count := sum(suite.selected for suite in named))).difference(numbers)
        if paths and len(unanswered) == count:
            raise _refusal(f"None of these prompts was asked in run {log.plan.run_id}, so there is no answer to grade.")
        grown = matching.become_conversations(numbers)
        numbers = [None if new in grown else new for new in numbers]
        images = ImageStore(log.folder)
        for number in chain(*(span for _, span in kept)):
            draft.writer.add_question(images.lend(log.question(number)))
        suites, foreign = (*named, *(suite for suite, _ in kept)), not history.chose_targets_of(log)
        # With other suites among them, its overall figures would no longer be a scorecard's.
        same = {suite.name for suite in suites} == {suite.name for suite in log.plan.suites}
        card = log.plan.scorecard if same else None
        # A run from elsewhere could name any file.
        before = log.plan.read_from if history.holds(log) else ()
        changes = {"suites": suites, "selection": selection, "foreign_targets": foreign, "scorecard": card}
        if foreign:
            changes["targets"] = tuple(map(unchosen, log.plan.targets))
        plan = _freeze(draft, log.plan, **changes, read_from=before if kept else from_anywhere(paths))

        def why_missing(case: int) -> str | None:
            if (question := plan.place(case).question) in grown:
                return "the question has become a conversation, which its stored answer cannot begin"
            return "the prompt is new or has changed, so no answer is stored" if question in unanswered else None

        def conversation_of(old: int) -> Question | None:
            number = numbers[log.plan.place(old).question]
            return None if number is None else conversations[number]

        source = _answers(log, plan, numbers.__getitem__)
        # With no suite named, grading anew is all that can be wanted.
        if paths and _has_todays_verdicts(log, history):
            alike, width = matching.graded_alike(numbers, suites), len(plan.cases_of(0))
            # In the order of the cases.
            alike = [alike[log.plan.place(case).question] for case in range(0, len(alike) * width, width)]
            source = source._replace(graded_alike=lambda case: alike[case // width])
        if any(conversations):
            source = source._replace(records=restored(source.records, conversation_of))
        derive(draft.writer, plan, [source], verdicts=False, why_missing=why_missing)

    return launch(history.new_run(), write, observer, results=history.folder, output=output)


def _check_file(log: LogReader, named: Sequence[SuiteInfo], left_out: Sequence[str]) -> None:
    path = log.plan.imported_from
    if left_out:
        raise _refusal(f"{path} holds no questions, so name all its suites. Missing: {', '.join(left_out)}.")
    if lacks_hashes(log) and fingerprints(named) != fingerprints(log.plan.suites):
        raise _refusal(
            f"{path} is from an older FreshBench and holds no hashes of its prompts, so only suites with its own "
            "fingerprints are known to have been asked. Regrade with those first, and then regrade the new run with "
            "the corrected ones. If it had a filter, a shard, --until-decided or questions that are no longer made, "
            "no suite has them: regrade its folder in results/runs, or run it again."
        )


class Replayed(Struct, frozen=True):
    target: str
    question_id: str
    repetition: int
    old_verdict: Verdict
    new_verdict: Verdict
    old_partial_score: float | None
    new_partial_score: float | None
    reason: str
    changed: bool


class Replay(Struct, frozen=True):
    run_id: str
    labels: list[str]
    grader_changed: bool
    recorded_graders: str
    current_graders: str
    changed: int
    cases: list[Replayed]
    # The suites whose own scorers have been edited.
    scorers_changed: list[str]


def _replayed(old: Row, new: Row) -> Replayed:
    before, after = (old.verdict, old.partial_score), (new.verdict, new.partial_score)
    return Replayed(
        old.target,
        old.question_id,
        old.repetition,
        old.verdict,
        new.verdict,
        old.partial_score,
        new.partial_score,
        new.reason,
        before != after,
    )


def _said_in(case: StoredCase) -> Iterator[Record]:
    for number, turn in enumerate(case.history):
        yield Answered(case.number, turn.response, number)
        yield Continued(case.number, turn.messages, number)
    if case.response:
        yield Answered(case.number, case.response, len(case.history))


def replay(log: LogReader, question_id: str | None, history: History) -> Replay:
    """A regrade that is compared with the original and thrown away."""
    _needs_questions(log)
    plan = log.plan
    numbers = questions_that_count(log) if question_id is None else [question_named(log, question_id)]
    places = dict.fromkeys(map(log.groups.suite_of, numbers))
    _refuse_tasks([plan.suites[place].name for place in places if plan.suites[place].tasks])
    today = {place: as_of_today(log, plan.suites[place], history, "regrade_refused") for place in places}

    def write(draft: Draft) -> None:
        categories: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for number in numbers:
            place = log.groups.suite_of(number)
            draft.writer.add_question(question := scored_by(today[place], log.question(number)))
            categories[place][question.category] += 1
        suites = [structs.replace(today[suite], categories=dict(found)) for suite, found in categories.items()]
        new = _freeze(draft, plan, suites=tuple(suites), order_seed=None, scorecard=None)
        source = _answers(log, new, {old: place for place, old in enumerate(numbers)}.get)
        if question_id is not None:
            # The index finds these without a pass over the log.
            cases = log.cases(plan.cases_of(numbers[0]))
            source = source._replace(records=chain.from_iterable(map(_said_in, cases)))
        derive(draft.writer, new, [source], verdicts=False)

    with tempfile.TemporaryDirectory(prefix="freshbench-") as scratch:
        regraded = launch(Path(scratch), write, RunObserver(), results=None)
        if regraded.status in ("cancelled", "failed"):
            raise FreshBenchError(regraded.message or "Cancelled.", code=regraded.status)
        summary, again = summarise(log), LogReader(Path(scratch))
        before = rows(log, summary, log.cases(case for number in numbers for case in plan.cases_of(number)))
        pairs = zip(before, rows(again, regraded, again.all_cases()), strict=True)
        # What a target answered after it had left a race has no verdict to compare.
        ends = [cases_of_target(plan, log.totals().head, target) for target in range(len(plan.targets))]
        counts = (plan.position(case) < ends[case % len(ends)] for number in numbers for case in plan.cases_of(number))
        cases = [_replayed(old, new) for old, new in compress(pairs, counts) if old.response or new.response]
    current = graders_fingerprint()
    changed = sum(case.changed for case in cases)
    edited = [suite.name for place, suite in today.items() if suite != plan.suites[place]]
    differs = plan.graders != current or bool(edited)
    return Replay(plan.run_id, summary.labels, differs, plan.graders, current, changed, cases, edited)
