"""A case as it leaves the store. This is the one place that decides what of a private question may go with it."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import partial
from itertools import islice
from typing import Any, Literal

from msgspec import UNSET, DecodeError, Raw, Struct, UnsetType, json, structs

from actors.store.reader import LogReader, StoredCase
from actors.store.totals import Head, cases_of_target
from freshbench.results.conversations import Message, replies_of, summed, transcript_of
from freshbench.results.scores.published import NON_CANONICAL
from freshbench.results.scores.served_models import MIXED
from freshbench.results.summary import AGENT_ASSISTED, Summary
from protocol.answers import Failure, Response
from protocol.errors import FreshBenchError
from protocol.plan import Plan

Verdict = Literal["pass", "fail", "unresolved", "measured"]
# The reason of a case that has no verdict and wants none.
SPARED = "not asked: the race did not need it"
_MATCHES_LISTED = 10


class TryUsage(Struct, frozen=True):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None


class Row(Struct, frozen=True):
    target: str
    suite: str
    question_id: str
    category: str
    repetition: int
    verdict: Verdict
    # Quotes neither the question, the expected answer nor the reply.
    reason: str
    partial_score: float | None
    components: dict[str, float]
    extracted: str | None
    unparsed: bool
    attempts: int
    retry_errors: list[str]
    # What each of those tries used.
    retry_usage: list[TryUsage]
    # Of a conversation: its latest reply, with the tokens, time and cost of all its turns.
    response: dict[str, Any] | None
    # Its suite's, such as GSM8K [30/1319], and the run's, since a row may be read on its own.
    suite_label: str
    labels: list[str]
    scorer_score: float | None = None
    # The model's replies, and the one where a conversation went wrong, counted from 1.
    turns: int = 0
    wrong_turn: int | None = None
    # Only of a conversation. What the model was told in it is as private as the prompt.
    transcript: list[Message] | None = None
    # Its question is private, and the user did not ask for it.
    withheld: bool = False
    # Absent for a private suite, unless the user asked for them.
    prompt: Raw | UnsetType = UNSET
    grader: Raw | UnsetType = UNSET
    metadata: Raw | UnsetType = UNSET


def verdict_of(case: StoredCase) -> Verdict:
    return case.score.verdict if case.score else "unresolved"


def is_spared(plan: Plan, head: Head, case: int) -> bool:
    """Whether its target left the race, or the race ended, before it."""
    position, target = divmod(case, len(plan.targets))
    return plan.order_seed is not None and position >= cases_of_target(plan, head, target)


def _arguments(text: str) -> Raw | str:
    """As JSON where the model wrote JSON, with its numbers untouched."""
    try:
        return Raw(json.format(text, indent=-1))
    except (DecodeError, RecursionError):
        return text


def _response(response: Response, reveal: bool, quote: bool) -> dict[str, Any]:
    fields = structs.asdict(response)
    # The first goes only into a transcript, and the second stays in the store.
    del fields["as_sent"], fields["probabilities"]
    fields["evidence"] = structs.asdict(response.evidence) if reveal and response.evidence else None
    fields["tool_calls"] = [
        {"name": call.name, "arguments": _arguments(call.arguments)} for call in response.tool_calls
    ]
    fields["reasoning_characters"] = len(response.reasoning_content) if response.reasoning_content else None
    fields["output_characters"] = len(response.content)
    if response.text_withheld or not quote:
        fields |= {"content": None, "reasoning_content": None, "tool_calls": [], "text_withheld": True}
    return fields


def _told(cause: str, detail: str, reveal: bool) -> str:
    """A server's or a grader's own words may echo the question."""
    return f"{cause}: {detail}" if reveal and detail else cause


def _reason(case: StoredCase, summary: Summary, reveal: bool) -> str:
    if case.score:
        return _told(case.score.detail, case.score.remark, reveal)
    if case.unresolved:
        return _told(case.unresolved.cause, case.unresolved.detail, reveal)
    if stopped := summary.targets[case.place.target].stopped:
        return f"the target stopped: {stopped.cause}"
    step = "graded" if case.response else "finished" if case.history else "answered" if case.attempts else "asked"
    return f"not {step} yet" if summary.status == "running" else f"not {step}: the run was {summary.status}"


def _history(failures: Iterable[Failure], reveal: bool) -> list[str]:
    return [_told(failure.cause, failure.detail, reveal) for failure in failures]


def question_named(log: LogReader, name: str) -> int:
    """By its id, or else by a prefix of no other id.

    PocketBench's spellings work too: gsm8k/146 for gsm8k-146, and synthetic/0 for a scenario's first question.
    """
    spelling, respelt = name.lower().replace("/", "-"), None
    begun: dict[str, int] = {}
    for number, question in enumerate(log.questions()):
        if question.id == name or (log.plan.synthetic and name == f"synthetic/{number}"):
            return number
        if question.id == spelling:
            respelt = number
        if name and question.id.startswith(name):
            begun.setdefault(question.id, number)
    if respelt is not None:
        return respelt
    if len(begun) == 1:
        return begun.popitem()[1]
    if begun:
        more = f" and {len(begun) - _MATCHES_LISTED:,} more" if len(begun) > _MATCHES_LISTED else ""
        listed = ", ".join(islice(begun, _MATCHES_LISTED)) + more
        message = f"'{name}' begins {len(begun):,} ids in run {log.plan.run_id}: {listed}. Give more of the id."
        raise FreshBenchError(message, code="case_not_found")
    close = get_close_matches(name, [question.id for question in islice(log.questions(), 10_000)], 1)
    hint = f"Did you mean {close[0]}?" if close else f"`freshbench inspect {log.plan.run_id}` lists its questions."
    raise FreshBenchError(f"Run {log.plan.run_id} has no question '{name}'. {hint}", code="case_not_found")


def rows(
    log: LogReader,
    summary: Summary,
    cases: Iterable[StoredCase],
    *,
    include_private: bool = False,
    expected: bool = True,
) -> Iterator[Row]:
    """Without `expected` go the grader and what may repeat its answer: a row's cells, and a private scorer's words."""
    plan, head = log.plan, log.totals().head if summary.race else None
    for case in cases:
        suite, question, score = plan.suites[case.suite], case.question, case.score
        reveal = include_private or not suite.withheld
        reveal_answer, reveal_remark = reveal and expected, reveal if expected else not suite.withheld
        target = plan.targets[case.place.target]
        # A target's own wording is private, whatever the suite, and a server may echo it.
        reveal_sent = reveal and (include_private or not target.wording)
        sent = question.prompt if reveal_sent and not (target.wording and target.wording.withheld) else ""
        own = summary.targets[case.place.target].labels
        assisted = AGENT_ASSISTED in own and not suite.tasks
        canonical = summary.scores[case.suite].canonical
        only_if = {NON_CANONICAL: not canonical, AGENT_ASSISTED: assisted, MIXED: MIXED in own}
        response, quote, transcript = case.response, reveal or suite.quotable, None
        if case.history or question.converses:
            shown = partial(_response, reveal=reveal_sent, quote=quote)
            transcript = transcript_of(case.history, response, shown, reveal=reveal)
            response = summed(replies_of(case.history, response)) if case.history else response
        # With a reply and no verdict, the words are those of the grader that broke.
        reveal_reason = reveal_remark if score else reveal_sent and (reveal_remark or not case.response)
        spared = head and not (score or case.attempts) and is_spared(plan, head, case.number)
        yield Row(
            target=target.name,
            suite=suite.name,
            question_id=question.id,
            category=question.category,
            repetition=case.place.repetition,
            verdict=verdict_of(case),
            reason=SPARED if spared else _reason(case, summary, reveal_reason),
            partial_score=score.credit if score else None,
            components=score.components if score else {},
            extracted=score.extracted if score and quote else None,
            unparsed=bool(score and score.unparsed),
            attempts=case.attempts,
            retry_errors=_history(case.failures, reveal_sent),
            retry_usage=[TryUsage(one.prompt_tokens, one.completion_tokens, one.cost_usd) for one in case.failures],
            response=_response(response, reveal_sent, quote) if response else None,
            suite_label=summary.scores[case.suite].label,
            labels=[label for label in summary.labels if only_if.get(label, True)],
            scorer_score=score.scorer_score if score else None,
            turns=len(case.history) + (case.response is not None),
            wrong_turn=score.wrong_turn if score else None,
            transcript=transcript,
            withheld=not reveal,
            prompt=Raw(sent) if sent else UNSET,
            grader=Raw(question.grader) if reveal_answer and question.grader else UNSET,
            metadata=Raw(question.metadata) if reveal_answer and question.metadata else UNSET,
        )
