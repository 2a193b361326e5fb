"""Finds the stored answers to a new run's requests, and has `derive` copy them. They are graded anew."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from actors.store.reader import LogReader, StoredCase
from actors.store.writer import LogWriter
from freshbench.base.settings import Settings
from freshbench.base.wording import first_few, plural
from freshbench.options.table import RunRequest
from freshbench.results.conversations import replies_of
from freshbench.results.derive import AnswerSource, derive, stored
from freshbench.results.history import History
from freshbench.results.lookup import find_run
from freshbench.results.result_file import lacks_hashes
from freshbench.running.observer import RunObserver
from freshbench.running.reuse.sameness import differences, is_host, is_program
from freshbench.running.withheld_turns import restored
from freshbench.targets.identity import request_hash
from protocol.answers import Response, origin_of
from protocol.errors import FreshBenchError
from protocol.plan import Place, Plan, Target, Wording
from protocol.questions import Question
from protocol.records import Answered, Continued, Record
from suites.catalogue.sources import fresh_seed_of
from suites.graders import is_conversation
from suites.identity import question_hash

# A target's wording, and whether the source knows its texts: the two decide how a request is hashed.
_Hashing = tuple[Wording | None, bool]


def _source(history: History, name: str) -> LogReader:
    plan = (log := find_run(history, name)).plan
    if plan.measures:
        problem = f"measures {plan.measures}, and asked in a way of its own"
    elif plan.synthetic:
        problem = "is SYNTHETIC: no model gave its answers"
    elif lacks_hashes(log):
        problem = f"holds no hashes of its prompts. `freshbench regrade {name} SUITE` makes a run that does"
    else:
        return log
    raise FreshBenchError(f"--reuse cannot take answers from {name}, which {problem}.", code="usage")


def sources_of(request: RunRequest, settings: Settings) -> list[LogReader]:
    if request.reuse and (request.speed or request.fidelity):
        raise FreshBenchError("Speed and fidelity are measured afresh. Leave out `reuse`.", code="usage")
    return [_source(History(settings), name) for name in request.reuse]


def _replies(case: StoredCase) -> list[Response]:
    """Up to the first whose text a result file left out."""
    return list(takewhile(lambda reply: not reply.text_withheld, replies_of(case.history, case.response)))


class _Offer(NamedTuple):
    source: int
    case: int
    # Of each reply. They are equal for the copies of one answer.
    origins: tuple[str, ...]
    # It was asked as a conversation's, and so is stored with all that its provider wants back.
    can_go_on: bool
    # Its `question_hash`, if it has a verdict. Under the same one, its conversation goes as it did and is over.
    ended_as: bytes | None
    id: str
    request: bytes
    repetition: int
    # The name of the target that answered, and the new ones for which it may stand.
    name: str
    takers: tuple[int, ...]


def _furthest(offers: Sequence[_Offer]) -> list[_Offer]:
    """Of two copies of a conversation, one may have gone further.

    Length decides nothing else: a conversation ends at its first wrong reply, so the longer of two is the better.
    """
    outrun = {offer.origins[:end] for offer in offers for end in range(1, len(offer.origins))}
    return [offer for offer in offers if offer.origins not in outrun]


class Reuse:
    """Is shown each question of the new run, and then its plan."""

    def __init__(self, sources: Sequence[LogReader], targets: Sequence[Target], protocol: str) -> None:
        self.sources, self._targets = sources, targets
        # By source and its target, the new targets that are the same.
        self._takers: dict[tuple[int, int], list[int]] = defaultdict(list)
        self._closest: dict[int, list[str]] = {}
        self._requests: dict[_Hashing, list[bytes]] = {}
        for place, log in enumerate(sources):
            for old, totals in enumerate(log.totals().targets):
                dropped = any(note.topic == "temperature_dropped" for note in totals.notes)
                for new, target in enumerate(targets):
                    was = log.plan.targets[old], log.plan.selection.protocol
                    found = differences(*was, target, protocol, no_temperature=dropped)
                    if not (found or is_program(target)):
                        self._takers[place, old].append(new)
                        self._requests[self._hashing(place, new)] = []
                    found += ["the host"] * (not any(is_host(url, target) for url in was[0].urls))
                    self._closest[new] = min(self._closest.get(new, found), found, key=len)
        self._ids: list[str] = []
        # A result file may have left out what the model was told in these, and only then is one held.
        self._conversations: dict[int, Question | None] = {}
        self._conversation_hashes: dict[int, bytes] = {}
        self._from_file = any(log.plan.imported_from for log in sources)
        # Not by new case, since a race's cases are numbered only once its clusters are stored.
        self._taken: dict[Place, _Offer] = {}

    @property
    def fresh_seed(self) -> int | None:
        """Questions that are drawn anew would have no stored answers."""
        seeds = (fresh_seed_of((log.plan.shard or log.plan).suites) for log in self.sources)
        return next((seed for seed in seeds if seed is not None), None)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(str(Path(log.plan.imported_from or log.folder).absolute()) for log in self.sources)

    def _hashing(self, source: int, target: int) -> _Hashing:
        plan = self.sources[source].plan
        known = not (plan.imported_from or any(one.wording and one.wording.withheld for one in plan.targets))
        return self._targets[target].wording, known

    def note(self, question: Question) -> None:
        if is_conversation(question.grader):
            self._conversations[len(self._ids)] = question if self._from_file else None
            self._conversation_hashes[len(self._ids)] = question_hash(question)
        self._ids.append(question.id)
        for (wording, known), requests in self._requests.items():
            requests.append(request_hash(question, wording, texts_known=known))

    def _offers(self) -> Iterator[_Offer]:
        for (place, old), takers in self._takers.items():
            log, (wording, known) = self.sources[place], self._hashing(place, takers[0])
            plan, target = log.plan, log.plan.targets[old]
            # What 0.2.0 derived does not say where its answers came from, so another source may hold them too.
            needs_origin = len(self.sources) > 1 and bool(plan.regraded_from or plan.merged)
            asked = [
                (one.id, request_hash(one, wording, texts_known=known), question_hash(one) if one.converses else None)
                for one in log.questions()
            ]
            for case in log.cases(number for number, _ in log.indexes() if number % len(plan.targets) == old):
                if not (replies := _replies(case)) or (needs_origin and not replies[0].origin):
                    continue
                urls = {reply.replica or target.base_url for reply in replies}
                here = tuple(new for new in takers if all(is_host(url, self._targets[new]) for url in urls))
                origins = tuple(origin_of(reply, plan.run_id, case.number) for reply in replies)
                name, request, conversation = asked[case.place.question]
                repetition, can_go_on = case.place.repetition, replies[0].as_sent is not None
                held = place, case.number, origins, can_go_on, conversation if case.score else None
                yield _Offer(*held, name, request, repetition, target.name, here)

    def match(self, plan: Plan) -> None:
        """Gives no answer to two cases. Among equal requests it goes to its own question and target, if it can."""
        offers = _furthest([offer for offer in self._offers() if offer.repetition < plan.repetitions])
        used: set[str] = set()
        # Another shard may hold the question whose answer it is.
        for by_id, by_name in ((True, True), (True, False), *[(False, False)] * (not plan.shard)):
            questions: dict[tuple[_Hashing, bytes, str], list[int]] = defaultdict(list)
            for hashing, requests in self._requests.items():
                for number, request in enumerate(requests):
                    questions[hashing, request, self._ids[number] * by_id].append(number)
            untried: dict[object, Iterator[int]] = {}
            for offer in offers:
                for new in offer.takers:
                    if offer.origins[0] in used or (by_name and offer.name != plan.targets[new].name):
                        continue
                    key = self._hashing(offer.source, new), offer.request, offer.id * by_id
                    alike = key, new, offer.repetition, offer.can_go_on
                    for number in untried.setdefault(alike, iter(questions.get(key, ()))):
                        place, converses = Place(number, offer.repetition, new), number in self._conversations
                        if place not in self._taken and (offer.can_go_on or not converses):
                            self._taken[place] = offer if converses else offer._replace(origins=offer.origins[:1])
                            used.add(offer.origins[0])
                            break
            offers = [offer for offer in offers if offer.origins[0] not in used]

    def taken(self) -> Iterator[tuple[Place, int, bool]]:
        """Each new case that has stored replies, how many are sure to hold, and whether those are all that it needs."""
        for place, offer in self._taken.items():
            whole = self._conversation_hashes.get(place.question) in (None, offer.ended_as)
            yield place, len(offer.origins) if whole else 1, whole

    def may_ask(self, plan: Plan, target: int) -> bool:
        return sum(whole for place, _, whole in self.taken() if place.target == target) < plan.cases_per_target

    def in_words(self) -> list[str]:
        counts, unsure = Counter[int](), Counter[int]()
        for place, replies, whole in self.taken():
            counts[place.target] += replies
            unsure[place.target] += not whole
        runs = first_few(list(dict.fromkeys(log.plan.run_id for log in self.sources)), 3)
        lines = []
        for number, target in enumerate(self._targets):
            if counts[number]:
                count = "at least " * bool(unsure[number]) + plural(counts[number], "answer")
                lines.append(f"{target.name} reuses {count} from {runs}.")
                continue
            why = "no answer to these requests is stored there"
            if is_program(target):
                why = "it is a program, which can change unseen"
            elif found := self._closest[number]:
                why = f"it differs in {first_few(found, 3)}"
            lines.append(f"{target.name} reuses nothing from {runs}: {why}.")
        return lines

    def _records(self, place: int, plan: Plan, cases: dict[int, int]) -> Iterator[Record]:
        log, width = self.sources[place], len(plan.targets)
        for case in log.cases(sorted(cases)):
            new = cases[case.number]
            url = log.plan.targets[case.place.target].base_url
            for turn, reply in enumerate(_replies(case)[: len(self._taken[plan.place(new)].origins)]):
                if turn:
                    yield Continued(case.number, case.history[turn - 1].messages, turn - 1)
                replica = (reply.replica or url) if plan.targets[new % width].replicas else None
                yield Answered(case.number, structs.replace(reply, reused=True, replica=replica), turn)

    def _answers(self, place: int, plan: Plan) -> Iterator[AnswerSource]:
        log, width = self.sources[place], len(plan.targets)
        cases = {offer.case: plan.case_at(new) for new, offer in self._taken.items() if offer.source == place}
        records = self._records(place, plan, cases)
        if log.plan.imported_from:
            records = restored(records, lambda old: self._conversations.get(plan.place(cases[old]).question))
        source = stored(log, cases.get)._replace(elapsed_s=0.0, waited_s={})
        yield source._replace(records=records)
        # The new requests must go without the temperature too.
        totals = log.totals().targets
        for old, new in sorted({(old % len(totals), new % width) for old, new in cases.items()}):
            notes = [note for note in totals[old].notes if note.topic == "temperature_dropped"]
            yield source._replace(records=notes, new_target={old: new})

    def copy(self, writer: LogWriter, plan: Plan) -> None:
        sources = [source for place in range(len(self.sources)) for source in self._answers(place, plan)]
        derive(writer, plan, sources, verdicts=False)


def copy_again(log: LogReader, live: Path, observer: RunObserver) -> None:
    """For a run that was killed before it was opened for asking, and so may hold only part of its copy."""
    plan = log.plan
    if not plan.reused_from or plan.regraded_from or plan.merged or log.totals().head.opened:
        return
    history = History(Settings())
    try:
        reuse = Reuse([_source(history, path) for path in plan.reused_from], plan.targets, plan.selection.protocol)
    except FreshBenchError as error:
        observer.preparing(f"What was not yet copied for --reuse is asked instead. {error}")
        return
    for question in log.questions():
        reuse.note(question)
    reuse.match(plan)
    with LogWriter(live) as writer:
        writer.rewrite(plan.graders, lambda *_: None)
        reuse.copy(writer, plan)
