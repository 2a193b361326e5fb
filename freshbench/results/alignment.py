"""Lines up the token probabilities of a fidelity run's targets with those of its reference."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from actors.store.reader import LogReader, StoredCase
from freshbench.results.conversations import replies_of
from protocol.answers import Response
from protocol.probabilities import AlignedPrompt, AlignedTarget, Alignment, Method, Written
from suites.graders.internal.fidelity import Course, follow, is_spread, starts_of


class _Reply(NamedTuple):
    """One that nothing was prefilled for."""

    response: Response
    written: Written


class _Followed(NamedTuple):
    case: StoredCase
    reference: _Reply
    own: _Reply
    course: Course


def aligned(log: LogReader) -> Alignment:
    """Only finished cases count, so a run that was stopped gives fewer prompts and no shorter ones."""
    references = {
        case.place.question: _Reply(replies[0], _written(log, case, replies[:1])[0])
        for case in log.asked_cases_of(0)
        if (replies := replies_of(case.history, case.response))
    }
    floor, *targets = (
        _target(log, number, list(_followed(log, number, references))) for number in range(len(log.plan.targets))
    )
    return Alignment(floor, tuple(targets))


def _written(log: LogReader, case: StoredCase, replies: Sequence[Response]) -> list[Written]:
    both = zip(log.positions_of(case.number, range(len(replies))), replies, strict=True)
    return [Written(positions, reply.prompt_tokens, reply.completion_tokens) for positions, reply in both]


def _followed(log: LogReader, target: int, references: dict[int, _Reply]) -> Iterator[_Followed]:
    first = int(target == 0)
    for case in log.asked_cases_of(target):
        if case.score and (reference := references.get(case.place.question)):
            replies = replies_of(case.history, case.response)
            written = _written(log, case, replies)
            course = follow(reference.written, list(zip(starts_of(case.history), written, strict=True))[first:])
            yield _Followed(case, reference, _Reply(replies[first], written[first]), course)


def _unusable(who: str, replies: list[_Reply]) -> str:
    positions = [position for reply in replies for position in reply.written.positions]
    if not any(position.top for position in positions):
        return f"{who} gives no log probabilities."
    if 2 * sum(map(is_spread, positions)) < len(positions):
        return (
            f"{who} gives probabilities after temperature, with all the mass on one token. Have it give raw ones "
            "(vLLM: --logprobs-mode raw_logprobs; SGLang: SGLANG_RETURN_ORIGINAL_LOGPROB=1)."
        )
    return ""


def _method(followed: list[_Followed]) -> tuple[Method, str]:
    if not followed:
        return "greedy_text", "It has finished no question."
    if reason := (
        _unusable("The reference's server", [one.reference for one in followed])
        or _unusable("Its server", [one.own for one in followed])
    ):
        return "greedy_text", reason
    parted = [one for one in followed if any(pair.reference.token != pair.target.token for pair in one.course.pairs)]
    if any(not one.own.written.prompt_tokens for one in parted):
        return "until_parting", "Its server counts no prompt tokens, so nothing would show that it continued a reply."
    continued = sum(bool(one.course.continued) for one in followed)
    if sum(bool(one.course.declined) for one in followed) > continued:
        return "until_parting", "Its server does not continue a given reply."
    if not continued and any(len(one.case.history) > (one.case.place.target == 0) for one in followed):
        return "until_parting", "Its server does not read the reference's text as the same tokens."
    return "held", ""


def _text(response: Response) -> str:
    parts = (response.reasoning_content, response.content, *(call.text for call in response.tool_calls))
    return "\n".join(part.strip() for part in parts if part).rstrip("\ufffd")


def _texts(*replies: Response) -> list[str]:
    """Servers trim a reply, and count up to its limit, each in its own way."""
    texts = list(map(_text, replies))
    end = min((len(text) for text, one in zip(texts, replies, strict=True) if text and one.truncated), default=None)
    return [text[:end] for text in texts]


def _prompt(followed: _Followed, method: Method) -> AlignedPrompt:
    case, reference, own, course = followed
    reference_text, target_text = _texts(reference.response, own.response)
    reference_tokens, tokens = (tuple(one.token for one in each.written.positions) for each in (reference, own))
    shared = min(len(reference_tokens), len(tokens))
    ran_out = reference_tokens[:shared] == tokens[:shared] and (reference_tokens != tokens or not tokens)
    return AlignedPrompt(
        question=case.place.question,
        suite=case.suite,
        id=case.question.id,
        category=case.question.category,
        pairs=tuple(course.pairs[: {"held": None, "until_parting": course.unaided, "greedy_text": 0}[method]]),
        reference_tokens=reference_tokens,
        reference_text=reference_text,
        target_text=target_text,
        reference_prompt_tokens=reference.response.prompt_tokens,
        target_prompt_tokens=own.response.prompt_tokens,
        parts_unseen=ran_out and reference_text != target_text,
    )


def _target(log: LogReader, number: int, followed: list[_Followed]) -> AlignedTarget:
    method, reason = _method(followed)
    sampled = any(note.topic == "temperature_dropped" for note in log.totals().targets[number].notes)
    if sampled and method == "greedy_text":
        reason += " It refused temperature 0, so its text varies by chance."
    speeds = [speed for one in followed if (speed := one.own.response.tokens_per_second)]
    name, prompts = log.plan.targets[number].name, tuple(_prompt(one, method) for one in followed)
    return AlignedTarget(number, name, method, prompts, reason, median(speeds) if speeds else None, sampled)
