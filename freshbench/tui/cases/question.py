"""One question with every target's answer to it, side by side where they fit."""

import shlex
from collections.abc import Iterator
from typing import Any

from msgspec import UNSET, json, structs
from rich.console import Group, RenderableType, group
from rich.table import Table
from rich.text import Text

from actors.store.reader import LogReader, StoredCase
from freshbench.results.rows import Row, rows
from freshbench.results.summary import summarise
from freshbench.tui.cases.search import targets_at_work
from freshbench.views.cases import answer_view, question_title, question_view, transcript_view, verdict
from freshbench.views.terminal import plain
from protocol.answers import Response, Turn

_NARROWEST_ANSWER = 44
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


def _readable(case: StoredCase, expected: bool, hint: str) -> StoredCase:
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
        # A benchmark's own scorer may well quote the expected answer.
        remark = _shortened(score.remark, hint) if expected else ""
        score = structs.replace(score, extracted=_shortened(score.extracted, hint), remark=remark)
    return structs.replace(case, question=question, response=response, score=score, history=history)


def _answer(row: Row, pending: bool) -> RenderableType:
    if pending:
        title = Text.assemble(plain(row.target, "bold cyan"), "  ", ("pending", "dim"))
        return Group(title, plain(row.reason, "dim"), transcript_view(row))
    where = f" in turn {row.wrong_turn} of {row.turns}" if row.wrong_turn else ""
    return Group(Text.assemble(plain(row.target, "bold cyan"), "  ", verdict(row.verdict), where), answer_view(row))


@group()
def question_page(log: LogReader, number: int, expected: bool, width: int) -> Iterator[RenderableType]:
    """The answer of case `number` is among those on the first line of answers."""
    plan, summary = log.plan, summarise(log)
    across = max(1, min(len(plan.targets), width // _NARROWEST_ANSWER))
    numbers = [plan.case(target, plan.position(number)) for target in range(len(plan.targets))]
    first = numbers.index(number) // across * across
    cases = list(log.cases(numbers[first:] + numbers[:first]))
    hint = f"`freshbench inspect {plan.run_id} --case {shlex.quote(cases[0].question.id)}` prints them."
    answers = list(rows(log, summary, (_readable(case, expected, hint) for case in cases), include_private=True))

    row = answers[0]
    repetition = f", repetition {row.repetition + 1} of {plan.repetitions}" if plan.repetitions > 1 else ""
    yield question_title(row, repetition)
    yield question_view(row if expected else structs.replace(row, grader=UNSET))

    at_work = targets_at_work(summary)
    views = [
        _answer(row, case.place.target in at_work and not (case.score or case.unresolved))
        for case, row in zip(cases, answers, strict=True)
    ]
    for start in range(0, len(views), across):
        line = Table.grid(padding=(0, 3), expand=True)
        for _ in range(across):
            line.add_column(ratio=1, overflow="fold")
        line.add_row(*views[start : start + across])
        yield plain("─" * width, "dim")
        yield line
