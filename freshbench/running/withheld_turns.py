"""Puts back the tool results and follow-ups that a result file left out, from the suite that it is regraded with."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import json, structs

from freshbench.results.conversations import told_hash
from protocol.answers import Response, Turn
from protocol.questions import Question
from protocol.records import Answered, Continued, Record
from suites.graders import load_grader
from suites.graders.base import Context, NoVerdict


def _told_again(question: Question, history: list[Turn], reply: Response, stored: str) -> str | None:
    """None unless the suite still says what the model was told."""
    messages = json.decode(stored)
    if all(message["content"] is not None for message in messages):
        return stored
    if reply.text_withheld:
        return None
    try:
        told = load_grader(question.grader).without_checks().converse(history, reply, Context(question))
    except NoVerdict:
        return None
    if not isinstance(told, str):
        return None
    then, now = ([told_hash(one, question.prompt) for one in each] for each in (messages, json.decode(told)))
    return told if then == now else None


def restored(records: Iterable[Record], question_of: Callable[[int], Question | None]) -> Iterator[Record]:
    """A file's records come case by case. What stays left out differs from what any grader says, and so is void."""
    history: list[Turn] | None = None
    reply = Response()
    for record in records:
        if isinstance(record, Answered):
            reply, history = record.response, history if record.turn else []
        elif isinstance(record, Continued) and history is not None and (question := question_of(record.case)):
            if told := _told_again(question, history, reply, record.messages):
                history.append(Turn(reply, told))
                yield structs.replace(record, messages=told)
                continue
            history = None
        yield record
