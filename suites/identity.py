"""Exact names for questions. Runs are matched by these, never by labels.

A question is a row and its answer, however it is worded. A request is what was sent.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from typing import Any

from msgspec import Raw, Struct, json

from protocol.images import Image, has_images, images_in
from protocol.questions import Likeness, Question, SuiteInfo

# How the grader's text starts where a suite gives follow-ups or results.
SUITE_CONVERSATION = '{"type":"conversation"'


class _FollowUp(Struct):
    prompt: str | list[Any]


class _Later(Struct):
    """Of the `Conversation` grader, which is not imported so that readers of a run are spared the graders."""

    follow_ups: tuple[_FollowUp, ...] = ()
    results: Raw = Raw()


def asked(question: Question) -> str:
    """The prompt, except that a terminal task is the same wherever its folder lies."""
    if '"task"' in question.prompt and (task := json.decode(question.prompt, type=dict[str, Raw]).get("task")):
        return f"task {json.decode(task)['sha256']}"
    return question.prompt


def told(prompt: str, grader: str) -> str:
    """All that the model may be told: the prompt, and a conversation's follow-ups and results, but no answer."""
    if not grader.startswith(SUITE_CONVERSATION):
        return prompt
    later = json.decode(grader, type=_Later)
    texts = (each.prompt if isinstance(each.prompt, str) else _text(each.prompt) for each in later.follow_ups)
    return "\0".join([prompt, bytes(later.results).decode(), *texts])


def _text(parts: list[Any]) -> str:
    return json.encode(parts).decode()


def follow_up_images(grader: str) -> list[list[Image]]:
    """Those of each follow-up, or nothing where none has any."""
    if not (grader.startswith(SUITE_CONVERSATION) and has_images(grader)):
        return []
    contents = (each.prompt for each in json.decode(grader, type=_Later).follow_ups)
    return [[] if isinstance(content, str) else images_in(_text(content)) for content in contents]


def images_of(question: Question) -> list[Image]:
    """The prompt's and then the follow-ups', which is the order of `Question.image_sources`."""
    return sum(follow_up_images(question.grader), images_in(question.prompt))


def prompt_hash(question: Question) -> bytes:
    """Equal where the model was asked the same, so its answer can be used again."""
    if question.hashes:
        return question.hashes[0]
    return blake2b(asked(question).encode(), digest_size=16).digest()


def question_hash(question: Question) -> bytes:
    """Equal where it was also graded the same, so verdicts can be compared."""
    if question.hashes:
        return question.hashes[1]
    return blake2b(f"{asked(question)}\0{question.grader}".encode(), digest_size=16).digest()


def _hash(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(), digest_size=16).hexdigest()


@lru_cache(maxsize=8)
def _template_ids(templates: str) -> frozenset[str]:
    return frozenset(json.decode(templates))


def is_drawn(question: Question, suite: SuiteInfo) -> bool:
    """Whether a seed made it, so that its id is only its place in the draw."""
    templates = _template_ids(suite.provenance.get("templates", "{}"))
    return "generator" in suite.provenance or question.id.rpartition("-")[0] in templates


def _is_named(question: Question, suite: SuiteInfo) -> bool:
    """A benchmark's ids may only count its cases. An id that nobody wrote is a hash, and so names no other."""
    return not ("benchmark" in suite.provenance or is_drawn(question, suite))


def likeness(question: Question, suite: SuiteInfo) -> Likeness:
    if not question.prompt:
        return question.likeness or Likeness()
    prompt, system, rest = question.prompt, None, None
    if '"system"' in prompt:
        first = json.decode(json.decode(prompt, type=dict[str, Raw])["messages"], type=list[Raw])[0]
        if json.decode(first)["role"] == "system":
            # Cut out of the text, so that the rest has the `question_hash` of a question that never had one.
            before, text, after = prompt.partition(bytes(first).decode())
            system, rest = _hash(text), _hash(before + after.lstrip(", "), question.grader)
    own = _image_hashes(question) if question.is_row else prompt
    row = _hash(own, question.metadata, question.grader) if question.metadata else None
    return Likeness(row, system, rest, _is_named(question, suite), _asked_cells(question, suite))


def _asked_cells(question: Question, suite: SuiteInfo) -> str | None:
    if not suite.asked_columns or not question.is_row:
        return None
    row = json.decode(question.metadata, type=dict[str, Raw])
    # A row of JSON may spell a key otherwise than the first did.
    if not all(column in row for column in suite.asked_columns):
        return None
    cells = {column: row[column] for column in suite.asked_columns}
    return _hash(json.encode(cells, order="sorted").decode() + _image_hashes(question), question.grader)


def _image_hashes(question: Question) -> str:
    """A row may name its images only by their paths."""
    return "".join(image.sha256 for image in images_in(question.prompt))


def answers_hashes(questions: Iterator[Question], suites: Iterable[SuiteInfo]) -> list[str]:
    """One for each suite, in whatever order its questions are. One for each question would give a label away."""
    found = []
    for suite in suites:
        total = sum(int(_hash(one.id, one.grader), 16) for one in islice(questions, suite.selected))
        found.append(suite.answers_hash or _hash(str(total)))
    return found


def fingerprints(suites: Iterable[SuiteInfo]) -> frozenset[str]:
    """All that a file without hashes says of its questions. Suites that it does not tell apart are joined by "+"."""
    return frozenset(part for suite in suites for part in suite.fingerprint.split("+"))
