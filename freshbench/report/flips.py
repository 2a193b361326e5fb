"""The questions of a contest that a page shows in full. Nothing of a private one leaves here, not even its id."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from typing import NamedTuple

from msgspec import UNSET, json

from actors.store.images import FOLDER as IMAGES
from actors.store.reader import StoredCase
from actors.store.totals import first_questions
from freshbench.analysis.matching import match
from freshbench.report.contests import Contest, Entrant
from freshbench.report.pictures import Gallery, Picture
from freshbench.results.rows import Row, rows
from freshbench.results.transcript import ShownTurn, message_text, reply_text, shown_turns
from freshbench.results.verdicts import Tries, Verdicts
from protocol.images import has_images

FLIPS_SHOWN = 20
_CHARACTERS_SHOWN = 2000
# What matters in a tool's result may stand anywhere in it.
_CHARACTERS_IN_A_TURN = 10_000


class Mark(NamedTuple):
    """How one entrant did on one question, by its own run's number for it."""

    tries: Tries = Tries()
    question: int = 0


@dataclass(frozen=True)
class ShownReply:
    entrant: str
    verdict: str
    reason: str
    text: str
    # Of a conversation, in place of the text.
    turns: list[ShownTurn]


@dataclass(frozen=True)
class Flip:
    title: str
    category: str
    marks: list[Mark]
    prompt: str | None
    # One that passed, if any did, and one that failed; none if the question is private.
    replies: list[ShownReply]
    pictures: Sequence[Picture] = ()


def _marks(contest: Contest) -> list[list[Mark]]:
    table: dict[Hashable, list[Mark]] = defaultdict(lambda: [Mark()] * len(contest.entrants))
    logs = [run.log for run in contest.runs]
    every: Sequence[Sequence[Hashable]] = match(logs).keys if len(logs) > 1 else [range(logs[0].plan.question_count)]
    for run, keys in zip(contest.runs, every, strict=True):
        plan, tries = run.log.plan, Verdicts(run.log).tries
        columns = [(column, tries[one.number]) for column, one in enumerate(contest.entrants) if one.run is run]
        for question in first_questions(plan, plan.question_count):
            for column, own in columns:
                if own[question].resolved:
                    table[keys[question]][column] = Mark(own[question], question)
    return list(table.values())


def _clipped(text: str, most: int = _CHARACTERS_SHOWN) -> str:
    """Keeps both ends, since that is where a question and an answer are."""
    half, cut = most // 2, len(text) - most
    return f"{text[:half]}\n[… {cut:,} characters left out …]\n{text[-half:]}" if cut > 0 else text


def _prompt(row: Row) -> str | None:
    if row.prompt is UNSET:
        return None
    messages = json.decode(row.prompt)["messages"]
    if len(messages) == 1:
        return _clipped(message_text(messages[0]))
    return _clipped("\n\n".join(f"[{message['role']}] {message_text(message)}" for message in messages))


def _reply(entrant: Entrant, row: Row) -> ShownReply:
    turns = [
        one._replace(lines=[(label, _clipped(text, _CHARACTERS_IN_A_TURN)) for label, text in one.lines])
        for one in shown_turns(row)
    ]
    return ShownReply(entrant.name, row.verdict, _clipped(row.reason), _clipped(reply_text(row.response or {})), turns)


def _example(marks: list[tuple[Entrant, Mark]], *, passed: bool) -> tuple[Entrant, StoredCase]:
    entrant, mark = next((one, mark) for one, mark in marks if (mark.tries.passed if passed else mark.tries.failed))
    log = entrant.run.log
    own = log.plan.cases_of(mark.question)[entrant.number :: len(log.plan.targets)]
    return entrant, next(log.cases([own[mark.tries.last(passed=passed)]]))


def _flip(contest: Contest, marks: list[Mark], include_private: bool, gallery: Gallery) -> Flip:
    both = list(zip(contest.entrants, marks, strict=True))
    cases = [_example(both, passed=passed) for passed in ((True, False) if _parted(marks) else (False,))]
    first = cases[0][1]
    # Runs may disagree on whether a suite is private, and then it is.
    asked = [(entrant.run.log, mark.question) for entrant, mark in both if mark.tries.resolved]
    if not include_private and any(log.plan.suites[log.groups.suite_of(number)].withheld for log, number in asked):
        return Flip(f"Question {first.place.question + 1:,}", first.question.category, marks, None, [])
    shown = [
        (one, next(rows(one.run.log, one.run.summary, [case], include_private=include_private))) for one, case in cases
    ]
    prompt = _prompt(shown[0][1]) or _prompt(shown[-1][1])
    pictures = gallery.show(cases[0][0].run.log, first.question.prompt) if prompt else []
    return Flip(first.question.id, first.question.category, marks, prompt, [_reply(*one) for one in shown], pictures)


def _parted(marks: list[Mark]) -> bool:
    return any(mark.tries.passed for mark in marks) and any(mark.tries.failed for mark in marks)


def _interest(marks: list[Mark]) -> tuple[bool, int]:
    """First those that part the two leaders, then the most evenly split."""
    return not _parted(marks[:2]), abs(sum(mark.tries.passed - mark.tries.failed for mark in marks))


def flips(contest: Contest, include_private: bool, gallery: Gallery) -> tuple[int, list[Flip]]:
    """How many there are, and the few that are shown."""
    if len(contest.entrants) == 1 == contest.board.repetitions:
        return 0, []
    mixed = list(filter(_parted, _marks(contest)))
    shown = nsmallest(FLIPS_SHOWN, mixed, _interest)
    return len(mixed), [_flip(contest, marks, include_private, gallery) for marks in shown]


def never_passed(contest: Contest, include_private: bool, gallery: Gallery) -> tuple[int, list[Flip]]:
    """The conversations and image questions that were only failed. Each category's first comes first."""
    talks = any(one.standing.usage.conversations for one in contest.entrants)
    if not talks and not any((run.log.folder / IMAGES).is_dir() for run in contest.runs):
        return 0, []
    seen, found = Counter[str](), []
    for marks in _marks(contest):
        if not any(mark.tries.passed for mark in marks):
            one, mark = next(each for each in zip(contest.entrants, marks, strict=True) if each[1].tries.failed)
            if (question := one.run.log.question(mark.question)).converses or has_images(question.prompt):
                seen[question.category] += 1
                found.append((seen[question.category], marks))
    shown = nsmallest(FLIPS_SHOWN, found, lambda each: each[0])
    return len(found), [_flip(contest, marks, include_private, gallery) for _, marks in shown]
