"""One question with every target's answer to it, side by side where they fit."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import json, structs
from rich.console import Group, RenderableType, group
from rich.table import Table
from rich.text import Text

from actors.store.reader import LogReader, StoredCase
from freshbench.analysis.leaderboard import name_of
from freshbench.results.rows import Row, rows
from freshbench.results.summary import summarise
from freshbench.tui.cases.search import targets_at_work
from freshbench.views.cases import answer_view, question_title, question_view, transcript_view, verdict
from freshbench.views.terminal import plain
from protocol.answers import Response, Turn

_NARROWEST_ANSWER = 36
# Of any one text. Laying out more takes longer than anybody waits for a key.
_MOST_CHARACTERS = 40_000
# The earlier turns of a conversation share that, but none of their texts gets less than this.
_LEAST_OF_A_TURN = 4_000


def _shortened(value: Any, hint: str, most: int = _MOST_CHARACTERS) -> Any:
    """Both ends of a long text are kept: the answer is usually at the last."""
    if isinstance(value, dict):
        return {name: _shortened(member, hint, most) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_shortened(member, hint, most) for member in value]
    if isinstance(value, str) and len(value) > most:
        end = most // 2
        return f"{value[:end]}\n\n… {len(value) - 2 * end:,} characters left out. {hint} …\n\n{value[-end:]}"
    return value


def _short_reply(response: Response, hint: str, most: int) -> Response:
    return structs.replace(
        response,
        content=_shortened(response.content, hint, most),
        reasoning_content=_shortened(response.reasoning_content, hint, most),
        tool_calls=tuple(
            structs.replace(call, arguments=_shortened(call.arguments, hint, most)) for call in response.tool_calls
        ),
    )


def _short_turn(turn: Turn, hint: str, most: int) -> Turn:
    told = json.encode(_shortened(json.decode(turn.messages), hint, most)).decode()
    return Turn(_short_reply(turn.response, hint, most), told)


def _readable(case: StoredCase, hint: str) -> StoredCase:
    question, response, score = case.question, case.response, case.score
    if len(question.prompt) > _MOST_CHARACTERS:
        question = structs.replace(
            question, prompt=json.encode(_shortened(json.decode(question.prompt), hint)).decode()
        )
    if len(question.metadata) > _MOST_CHARACTERS:
        question = structs.replace(question, metadata=json.encode(_shortened(question.metadata, hint)).decode())
    if response:
        response = _short_reply(response, hint, _MOST_CHARACTERS)
    most = max(_LEAST_OF_A_TURN, _MOST_CHARACTERS // max(1, len(case.history)))
    history = tuple(_short_turn(turn, hint, most) for turn in case.history)
    if score:
        remark = _shortened(score.remark, hint)
        score = structs.replace(score, extracted=_shortened(score.extracted, hint), remark=remark)
    return structs.replace(case, question=question, response=response, score=score, history=history)


class Shown(NamedTuple):
    """One of the answers on a page. They may come from several runs."""

    name: str
    log: LogReader
    case: int
    note: str = ""


class _Answer(NamedTuple):
    shown: Shown
    row: Row
    # Where it has no verdict and is not unresolved either: pending or unasked.
    waits: str
    said: str


def said(case: StoredCase) -> str:
    """The last reply, or why there is none."""
    if response := case.response or (case.history[-1].response if case.history and case.score else None):
        return response.content or " ".join(call.text for call in response.tool_calls)
    return case.unresolved.cause if case.unresolved else ""


def one_line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


def _read(every: Sequence[Shown], expected: bool) -> Iterator[_Answer]:
    for log, of_log in groupby(every, lambda shown: shown.log):
        summary = summarise(log)
        for shown in of_log:
            (case,) = log.cases([shown.case])
            hint = f"`freshbench inspect {shlex.join([name_of(summary), '--case', case.question.id])}` prints them."
            (row,) = rows(log, summary, [_readable(case, hint)], include_private=True, expected=expected)
            waits = "pending" if case.place.target in targets_at_work(summary) else "" if case.attempts else "unasked"
            waits = "" if case.score or case.unresolved else waits
            gist = " ".join(said(case)[:_LEAST_OF_A_TURN].split())
            yield _Answer(shown, row, waits, gist)


def _verdict(answer: _Answer) -> Text:
    where = f" in turn {answer.row.wrong_turn} of {answer.row.turns}" if answer.row.wrong_turn else ""
    return plain(answer.waits, "dim") if answer.waits else Text.assemble(verdict(answer.row.verdict), where)


@group()
def _answer(answer: _Answer, *, with_question: bool) -> Iterator[RenderableType]:
    shown, row = answer.shown, answer.row
    yield Text("  ").join(filter(None, [plain(shown.name, "bold cyan"), _verdict(answer), plain(shown.note, "dim")]))
    if with_question:
        yield question_view(row)
    yield Group(plain(row.reason, "dim"), transcript_view(row)) if answer.waits else answer_view(row)


def _overview(answers: Sequence[_Answer], width: int) -> Table:
    """A line for each, as not all are in view at once."""
    lines = Table.grid(padding=(0, 2), expand=True)
    lines.add_column(max_width=width // 2, overflow="fold")
    lines.add_column(no_wrap=True)
    lines.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
    for answer in answers:
        lines.add_row(plain(answer.shown.name, "cyan"), _verdict(answer), plain(answer.said))
    return lines


@group()
def replies_page(
    every: Sequence[Shown], chosen: int, expected: bool, width: int, more: str = ""
) -> Iterator[RenderableType]:
    """The chosen answer is on the first line of answers. Prompts that differ stand each above its answer."""
    across = max(1, min(len(every), width // _NARROWEST_ANSWER))
    answers, first = list(_read(every, expected)), chosen // across * across
    row = answers[chosen].row
    alike = all(answer.row.prompt == row.prompt for answer in answers)
    yield question_title(row, more)
    if alike:
        yield question_view(row)
    if len(answers) > across:
        yield Group("", _overview(answers, width))
    views = [_answer(answer, with_question=not alike) for answer in answers[first:] + answers[:first]]
    for start in range(0, len(views), across):
        line = Table.grid(padding=(0, 3), expand=True)
        for _ in range(across):
            line.add_column(ratio=1, overflow="fold")
        line.add_row(*views[start : start + across])
        yield plain("─" * width, "dim")
        yield line


def question_page(log: LogReader, number: int, expected: bool, width: int) -> RenderableType:
    plan, place = log.plan, log.plan.place(number)
    every = [Shown(one.name, log, plan.case(target, plan.position(number))) for target, one in enumerate(plan.targets)]
    repetition = f", repetition {place.repetition + 1} of {plan.repetitions}" if plan.repetitions > 1 else ""
    return replies_page(every, place.target, expected, width, repetition)
