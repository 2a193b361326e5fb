"""The fold of the log into its totals and its index by case, which are committed with the entries they count.

It does no I/O and reads no clock. Sums that reach a score are integers, so the order of entries cannot change one.
"""

from hashlib import blake2b

from actors.store.flow import Flow
from actors.store.timing import add_flight, add_times
from actors.store.totals import (
    BILLION,
    MOST_NAMES,
    CaseIndex,
    ConversationTotals,
    Groups,
    Lookups,
    Tally,
    TargetTotals,
    Totals,
    TurnIndex,
    stored_response,
)
from protocol import records
from protocol.answers import TOKEN_COUNTS, Response, Turn
from protocol.plan import Plan
from protocol.records import Entry
from protocol.tokens import rough_prompt_tokens, rough_turn_tokens, written_tokens
from suites.wording import as_asked

_ROUTINE = frozenset((records.Asked, records.Skipped, records.Answered, records.Continued, records.Graded))


def _count(counts: dict[str, int], name: str | None, times: int = 1) -> None:
    if name and (name in counts or len(counts) < MOST_NAMES):
        counts[name] = counts.get(name, 0) + times
        if counts[name] <= 0:
            del counts[name]


class Ledger:
    """Folds one batch of entries into `totals`, and notes what the batch changed."""

    def __init__(self, plan: Plan, groups: Groups, totals: Totals, lookups: Lookups) -> None:
        self._plan, self._groups, self._totals, self._lookups = plan, groups, totals, lookups
        self._cases_per_target = plan.cases_per_target
        self.cases: dict[int, CaseIndex] = {}
        self.targets: set[int] = set()
        self.tallies: set[int] = set()
        self.confusion_rows: set[tuple[int, int, str]] = set()
        # The passed and resolved cases of each question that is repeated, and of each template.
        self.units: dict[bytes, tuple[int, int]] = {}

    def apply(self, entry: Entry) -> None:
        head, record = self._totals.head, entry.record
        if type(record) not in _ROUTINE:
            head.news_end = head.sequence + 1
        if not isinstance(record, records.Opened):
            head.elapsed_s += max(0.0, entry.at - head.last_at)
        match record:
            case records.Asked():
                index = self._reopen(self._case(record.case))
                index.attempts, index.asked = index.attempts + 1, head.sequence
                target = self._target_of(record.case)
                target.requests += 1
                if target.flow.opened != head.opened:
                    target.flow = Flow(head.opened, head.elapsed_s)
            case records.Skipped():
                self._case(record.case)
            case records.Answered():
                self._answered(record)
            case records.Graded():
                self._graded(record)
            case records.Continued():
                self._continued(record)
            case records.Failed():
                self._failed(record)
            case records.RetryScheduled():
                self._target_of(record.case).retries += 1
            case records.Unresolved():
                index = self._reopen(self._case(record.case))
                index.state, index.verdict = "unresolved", head.sequence
                self._tally(index).unresolved += 1
                last = self._lookups.entry(index.failures[-1]).record if index.failures else None
                if isinstance(last, records.Failed) and last.failure.kind == "rejected":
                    self._tally(index).refusal = last.failure.cause
                self._target_of(record.case).last_failure = record.cause
                head.progress += 1
            case records.Counted():
                self._counted(record)
            case records.Rewound():
                self._rewound(record)
            case records.Paused():
                target, until = self._target(record.target), entry.at + record.wait_s
                target.waited_s += max(0.0, until - max(entry.at, target.paused_until))
                target.paused_until, target.pause = max(until, target.paused_until), record
                if record.throttled and until > target.throttled_until:
                    target.throttled_until, target.throttle = until, record
            case records.Stopped():
                self._target(record.target).stopped = record
            case records.Noted():
                notes = self._target(record.target).notes
                if record not in notes and len(notes) < MOST_NAMES:
                    notes.append(record)
            case records.Left():
                head.left += (record,)
            case records.Decided():
                head.decided = record
            case records.Restarted():
                head.restarts[record.actor] = head.restarts.get(record.actor, 0) + 1
            case records.Opened():
                self._opened(record)
            case records.Finished():
                head.finished = record
            case records.Saved():
                head.saved = True
        head.last_at = entry.at
        head.sequence += 1

    def _opened(self, record: records.Opened) -> None:
        head = self._totals.head
        for number, (before, after) in enumerate(zip(head.targets or record.targets, record.targets, strict=True)):
            target = self._target(number)
            target.reached, target.answered, target.stopped = False, False, None
            if record.new_key or before.urls != after.urls:
                target.throttled_until = 0.0
        head.opened, head.targets, head.offline = head.sequence, record.targets, record.offline
        head.budget, head.finished, head.saved = record.budget, None, False

    def _failed(self, record: records.Failed) -> None:
        self._case(record.case).failures += (self._totals.head.sequence,)
        target, failure = self._target_of(record.case), record.failure
        target.reached |= failure.kind != "unreachable"
        target.throttles += failure.kind == "throttled"
        target.requests += record.witness
        if not record.witness:
            target.last_failure = failure.cause
        target.failed_tries.guessed_tokens += record.guessed_tokens
        target.metered += failure.completion_tokens is not None
        for sums in (target, target.failed_tries):
            sums.prompt_tokens += failure.prompt_tokens or 0
            sums.completion_tokens += failure.completion_tokens or 0
            sums.cost += round((failure.cost_usd or 0) * BILLION)
        if failure.cost_usd is not None:
            target.failed_tries.priced += 1
        elif failure.prompt_tokens or failure.completion_tokens:
            target.failed_tries.unpriced += 1

    def _answered(self, record: records.Answered) -> None:
        index, target, response = self._case(record.case), self._target_of(record.case), record.response
        if index.unchecked is not None and index.answer is not None:
            self._close_turn(record.case, index, index.unchecked)
        index.answer = self._totals.head.sequence
        index.truncated = response.truncated
        index.estimated = response.token_split_source == "estimated" and not response.reused
        self._totals.head.progress += 1
        target.reached = target.answered = True
        self._add_answer(record.case, index, response, 1)
        if response.reused:
            return
        took_s = (response.latency_ms or 0) / 1000
        target.flow.add_tokens(self._totals.head.elapsed_s, response.completion_tokens or 0, took_s)
        add_flight(self._totals.targets, record.case % len(self._plan.targets), response)

    def _add_answer(self, case: int, index: CaseIndex, response: Response, times: int) -> None:
        """With -1 times, it takes the case's latest answer out of the totals."""
        target = self._target_of(case)
        target.answers += times
        target.opened_by_template += times * (response.template_opens_reasoning is True)
        target.not_opened_by_template += times * (response.template_opens_reasoning is False)
        _count(target.replicas, response.replica, times)
        _count(target.served_models, response.served_model, times)
        if response.reused:
            reused = target.reused
            reused.answers += times
            reused.tokens += times * ((response.prompt_tokens or 0) + (response.completion_tokens or 0))
            reused.priced += times * (response.cost_usd is not None)
            reused.cost += times * round((response.cost_usd or 0) * BILLION)
            reused.latency_ms.add(response.latency_ms, times)
            return
        target.estimated += times * index.estimated
        target.metered += times * (response.completion_tokens is not None)
        for name in TOKEN_COUNTS:
            if tokens := getattr(response, name):
                setattr(target, name, getattr(target, name) + times * tokens)
        target.priced += times * (response.cost_usd is not None)
        target.cost += times * round((response.cost_usd or 0) * BILLION)
        read, written = response.prompt_tokens or self._guess_read(case, index), written_tokens(response)
        said = (response.prompt_tokens or 0) + (response.completion_tokens or 0)
        target.guessed_tokens += times * (read + written - said)
        if response.cost_usd is None:
            target.unpriced_prompt_tokens += times * read
            target.unpriced_completion_tokens += times * written
        add_times(target, response, self._plan.position(case) % self._plan.repetitions > 0, times)

    def _guess_read(self, case: int, index: CaseIndex) -> int:
        question = self._lookups.question(self._plan.place(case).question)
        return rough_prompt_tokens(as_asked(question, self._plan, case).prompt) + sum(one.tokens for one in index.turns)

    def _response(self, index: CaseIndex | TurnIndex) -> Response:
        response = stored_response(self._lookups, index)
        assert response, "only a reply is continued from"
        return response

    def _continued(self, record: records.Continued) -> None:
        index, head = self._reopen(self._case(record.case)), self._totals.head
        index.unchecked = head.sequence if record.unchecked else None
        if not record.unchecked:
            self._close_turn(record.case, index, head.sequence)
        head.progress += 1

    def _close_turn(self, case: int, index: CaseIndex, continued: int) -> None:
        record = self._lookups.entry(continued).record
        assert index.answer is not None and isinstance(record, records.Continued)
        tokens = rough_turn_tokens(Turn(self._response(index), record.messages))
        index.turns += (TurnIndex(index.answer, continued, tokens, index.estimated, index.counted_reasoning_tokens),)
        index.answer, index.truncated, index.estimated, index.counted_reasoning_tokens = None, False, False, None
        self._target_of(case).continued += 1

    def _rewound(self, record: records.Rewound) -> None:
        """The void replies leave the totals, as the answer to an edited prompt does."""
        index, target = self._reopen(self._case(record.case)), self._target_of(record.case)
        while len(index.turns) > record.turn:
            self._add_answer(record.case, index, self._response(index), -1)
            last, index.turns = index.turns[-1], index.turns[:-1]
            index.answer, index.estimated = last.answer, last.estimated
            index.counted_reasoning_tokens = last.counted_reasoning_tokens
            target.continued -= 1
            if index.attempts:
                index.attempts, target.requests = index.attempts - 1, target.requests - 1
        index.truncated = self._response(index).truncated
        self._totals.head.progress += 1

    def _graded(self, record: records.Graded) -> None:
        index, score = self._reopen(self._case(record.case)), record.score
        index.state, index.verdict = score.verdict, self._totals.head.sequence
        self._totals.head.progress += 1
        target, response = self._target_of(record.case), stored_response(self._lookups, index) or Response()
        target.flow.add_verdict(self._totals.head.elapsed_s)
        index.partial_score = score.partial_score
        tally = self._tally(index)
        tally.passed += score.passed
        tally.failed += not score.passed
        tally.unparsed += score.unparsed
        if score.unparsed:
            _count(target.unparsed, score.detail)
        tally.truncated += index.truncated
        tally.malformed += response.malformed
        if not score.passed and index.truncated:
            tally.failed_cut += 1
        elif score.unparsed or response.malformed:
            _count(tally.unread, score.detail or "no answer could be read")
        if score.in_prose and not score.passed and not index.truncated:
            _count(tally.in_prose, score.in_prose)
        if score.options > 0:
            tally.chance += BILLION // score.options
        tally.reasoning_only += not score.passed and response.reasoning_only
        model = response.served_model if response.served_model in target.served_models else None
        by_model = target.passed_by_model if score.passed else target.failed_by_model
        by_model[model or ""] = by_model.get(model or "", 0) + 1
        tally.partial += round(score.partial_score * BILLION)
        if score.scorer_score is not None:
            tally.scored += 1
            tally.scorer_sum += round(score.scorer_score * BILLION)
        for name, (met, count) in score.measures.items():
            if name in tally.measures or len(tally.measures) < MOST_NAMES:
                before = tally.measures.get(name, (0, 0))
                tally.measures[name] = before[0] + met, before[1] + count
        self._weigh(record.case, index, tally, score.passed)
        if index.converses or index.turns:
            self._sum_conversation(record.case, index, response)
        if score.classes:
            self._classify(record.case, *score.classes)

    def _sum_conversation(self, case: int, index: CaseIndex, last: Response) -> None:
        suite = self._groups.suite_of(self._plan.place(case).question)
        sums = self._target_of(case).conversations.setdefault(suite, ConversationTotals())
        sums.cases += 1
        replies = (*map(self._response, index.turns), last)
        untimed = any(response.reused for response in replies)
        sums.untimed += untimed
        for response in replies:
            sums.turns += 1
            sums.prompt_tokens += response.prompt_tokens or 0
            sums.completion_tokens += response.completion_tokens or 0
            sums.latency_ms += 0.0 if untimed else response.latency_ms or 0.0

    def _classify(self, case: int, expected: str, got: str) -> None:
        question, _, target = self._plan.place(case)
        suite = self._groups.suite_of(question)
        counts = self._totals.confusion.setdefault((target, suite), {}).setdefault(expected, {})
        counts[got] = counts.get(got, 0) + 1
        self.confusion_rows.add((target, suite, expected))

    def _weigh(self, case: int, index: CaseIndex, tally: Tally, passed: bool) -> None:
        plan, before = self._plan, (0, 0)
        if plan.repetitions > 1:
            question, _, number = plan.place(case)
            before = self._add_to_unit(b"q" + question.to_bytes(8) + number.to_bytes(4), passed)
            if before[1] + 1 == plan.repetitions:
                passes = self._target(number).passes.setdefault(self._groups.suite_of(question), {})
                passes[before[0] + passed] = passes.get(before[0] + passed, 0) + 1
        if index.cluster:
            before = self._add_to_unit(b"c" + index.tally.to_bytes(8) + index.cluster, passed)
        had_passed, had_resolved = before
        tally.units += not had_resolved
        tally.passed_squared += (had_passed + passed) ** 2 - had_passed**2
        tally.passed_by_resolved += (had_passed + passed) * (had_resolved + 1) - had_passed * had_resolved
        tally.resolved_squared += 2 * had_resolved + 1

    def _add_to_unit(self, name: bytes, passed: bool) -> tuple[int, int]:
        """Returns the unit as it was."""
        before = self.units.get(name) or self._lookups.unit(name) or (0, 0)
        self.units[name] = before[0] + passed, before[1] + 1
        return before

    def _counted(self, record: records.Counted) -> None:
        case = self._case(record.case)
        index = case.turns[record.turn] if record.turn < len(case.turns) else case
        response = stored_response(self._lookups, index)
        if record.reasoning_tokens is not None and response and index.estimated:
            target = self._target_of(record.case)
            target.estimated -= 1
            target.reasoning_tokens += record.reasoning_tokens - (response.reasoning_tokens or 0)
            index.estimated, index.counted_reasoning_tokens = False, record.reasoning_tokens
            self._totals.head.progress += 1

    def _reopen(self, index: CaseIndex) -> CaseIndex:
        assert not index.resolved, "a case has one verdict"
        if index.state == "unresolved":
            tally = self._tally(index)
            tally.unresolved -= 1
            tally.refusal = tally.refusal if tally.unresolved else ""
            index.state, index.verdict = "open", None
        return index

    def _case(self, case: int) -> CaseIndex:
        index = self.cases.get(case)
        if index is None:
            position, number = divmod(case, len(self._plan.targets))
            target = self._totals.targets[number]
            # The totals know which cases are fresh, and to be sure that the store lacks one takes three look-ups.
            fresh = target.taken_from_front <= position < self._cases_per_target - target.taken_from_back
            index = self.cases[case] = (None if fresh else self._lookups.index(case)) or self._first_mention(case)
        return index

    def _first_mention(self, case: int) -> CaseIndex:
        question, _, number = self._plan.place(case)
        target, position = self._target(number), self._plan.position(case)
        if position == target.taken_from_front:
            target.taken_from_front += 1
        else:
            target.taken_from_back += 1
            assert position == self._cases_per_target - target.taken_from_back, "fresh cases come from either end"
        asked = self._lookups.question(question)
        cluster = blake2b(asked.cluster.encode(), digest_size=8).digest() if asked.cluster else None
        tally = self._groups.tally(number, self._groups.suite_of(question), asked.category)
        return CaseIndex(tally, cluster=cluster, converses=asked.converses)

    def _target(self, number: int) -> TargetTotals:
        self.targets.add(number)
        return self._totals.targets[number]

    def _target_of(self, case: int) -> TargetTotals:
        return self._target(case % len(self._plan.targets))

    def _tally(self, index: CaseIndex) -> Tally:
        self.tallies.add(index.tally)
        return self._totals.tallies.get(index.tally) or self._totals.tallies.setdefault(index.tally, Tally())
