"""Opens a result file whose run is not at hand: one of FreshBench 0.1.0's, or one of ours from another machine.

The file becomes a run in a temporary folder, so every command that reads runs reads it too. It holds no questions,
only their hashes. It is mapped and decoded an item at a time, so that its replies are never all in memory.
"""

import atexit
import codecs
import mmap
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, repeat
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct, json, structs

from actors.providers import PROVIDERS
from actors.store.reader import LogReader
from actors.store.scratch import make_temporary_folder
from actors.store.writer import LogWriter
from freshbench.results.conversations import Message, turns_in
from freshbench.results.derive import AnswerSource, append_all, derive
from freshbench.results.result_file import UNKNOWN_QUESTION
from freshbench.results.rows import TryUsage
from freshbench.results.scores.classes import Classes
from freshbench.results.summary import AGENT_ASSISTED
from freshbench.targets.routes import split_url
from protocol import records
from protocol.answers import Failure, FailureKind, Judgement, Response
from protocol.errors import FreshBenchError
from protocol.images import PART_TYPE
from protocol.plan import AGENT, OUTSIDE, Harness, Pace, Plan, Sampling, Target, Wording
from protocol.questions import Average, Likeness, Question, Selection, SuiteInfo
from protocol.scorecard import Scorecard

_PLAIN_DETAIL = re.compile(r"text differed|no accepted answer matched|response was not (a number|valid JSON)")
# The notes of 0.2.0 that follow from the figures, and so are made anew.
_COMPUTED_NOTES = ("At temperature 0", "Questions from one template", "Timings are ")
_Count = Annotated[int, Meta(ge=1, le=10**7)]
_Seconds = Annotated[float, Meta(ge=0, le=10**9)]


class _FileSuite(Struct):
    name: str
    fingerprint: str
    question_count: _Count
    available: int | None = None
    kind: str = "private"
    macro: bool = False
    averages: dict[str, Average] = {}
    provenance: dict[str, str] = {}
    tasks: bool = False
    quotable: bool = True
    answers_hash: str = ""


class _FileQuestion(Struct):
    id: str
    category: str
    suite: str
    cluster: str | None
    prompt_hash: str
    question_hash: str
    likeness: Likeness | None = None
    columns_hash: str | None = None
    converses: bool = False


class _FileCase(Struct, gc=False):
    question_id: str
    category: str
    suite: str | None = None
    repetition: int = 0


class _FileResult(_FileCase, kw_only=True):
    grade: Judgement | None
    response: dict[str, Any] | None
    error: str | None = None
    attempts: Annotated[int, Meta(ge=0, le=10**5)] = 1
    retry_errors: list[str] = []
    retry_usage: list[TryUsage] = []
    retry_kinds: list[FailureKind] = []
    transcript: list[Message] | None = None
    # Where there is a prompt, the errors quote the server or the grader, each after one of the causes.
    prompt: Raw = Raw()
    causes: list[str] | None = None


class _TextPart(Struct, tag_field="type", tag="text"):
    text: str


class _ImagePart(Struct, tag_field="type", tag=PART_TYPE):
    """In the order in which a worker looks for its fields, whatever the file's."""

    sha256: str
    format: str
    width: int
    height: int


class _FileMessage(Struct, omit_defaults=True):
    """What the model was told. Where its text was left out, a hash stands for it."""

    role: Literal["tool", "user"]
    content: str | list[_TextPart | _ImagePart] | None
    hash: str | None = None


class _FileUsage(Struct):
    retries: int = 0
    waited_s: _Seconds = 0.0


class _Units(Struct):
    suite: str
    units: int
    classes: Classes | None = None


class _ResultFile(Struct):
    freshbench_version: str
    started_at: datetime
    completed_at: datetime
    config: dict[str, Any]
    suites: Annotated[list[_FileSuite], Meta(min_length=1)]
    results: list[Raw]
    # 0.1.0 wrote none of these.
    run_id: str | None = None
    target: str | None = None
    graders: str | None = None
    labels: list[str] = []
    repetitions: Annotated[int, Meta(ge=1, le=10**4)] = 1
    scores: list[_Units] = []
    usage: _FileUsage = msgspec.field(default_factory=_FileUsage)
    notes: list[str] = []
    # Nor did 0.2.0 write these.
    questions: list[Raw] = []
    selection: Selection | None = None
    elapsed_s: _Seconds | None = None
    decided: records.Decided | None = None
    logged_notes: list[dict[str, str]] | None = None
    scorecard: Scorecard | None = None


_decode_asked, _decode_result = json.Decoder(_FileCase).decode, json.Decoder(_FileResult).decode
_decode_question = json.Decoder(_FileQuestion).decode


def _response(fields: dict[str, Any]) -> Response:
    calls = [
        {**call, "arguments": given if isinstance(given := call["arguments"], str) else json.encode(given).decode()}
        for call in fields.get("tool_calls") or ()
    ]
    source = fields.get("token_split_source")
    known = {
        **{name: value for name, value in fields.items() if value is not None},
        "tool_calls": calls,
        "probabilities": None,
        "truncated": fields.get("truncated", fields.get("finish_reason") == "length"),
        "token_split_source": source if source in (None, "tokenizer", "estimated") else "server",
    }
    return msgspec.convert(known, Response)


def _target(file: _ResultFile, path: Path) -> Target:
    config = file.config
    extra_body = json.encode(config["extra_body"]).decode() if config.get("extra_body") else None
    sampling = msgspec.convert({**config, "extra_body": extra_body}, Sampling)
    pace = msgspec.convert({**config, "delay_s": config.get("request_delay", 0)}, Pace)
    model, url, provider = str(config["model"]), str(config["base_url"]), config.get("provider")
    harness = msgspec.convert({**config["harness"], "python": ""}, Harness) if config.get("harness") else None
    target = Target(file.target or model, model, url, sampling, pace, result_file=str(path.absolute()), harness=harness)
    target = structs.replace(target, wording=msgspec.convert(config.get("wording"), Wording | None))
    if provider in (AGENT, OUTSIDE):
        return structs.replace(target, provider=provider, key_variable="")
    # 0.1.0 stored the URL with any credentials in it.
    url, _ = split_url(url, None)
    return structs.replace(target, base_url=url, provider=provider if provider in PROVIDERS else target.provider)


def _suites(file: _ResultFile) -> list[_FileSuite]:
    if file.run_id:
        # 0.2.0 does not mark terminal tasks, but a harness's target lacks the label only if all its suites are those.
        tasks = not file.questions and "harness" in file.config and AGENT_ASSISTED not in file.labels
        return [structs.replace(suite, tasks=suite.tasks or tasks) for suite in file.suites]
    # 0.1.0 does not say which suite a result belongs to.
    names, fingerprints = zip(*((suite.name, suite.fingerprint) for suite in file.suites), strict=True)
    return [_FileSuite(" + ".join(names), "+".join(fingerprints), sum(suite.question_count for suite in file.suites))]


def _questions(file: _ResultFile) -> Iterator[tuple[str, Question]]:
    """Each with the name of its suite."""
    for one in map(_decode_question, file.questions):
        hashes = bytes.fromhex(one.prompt_hash), bytes.fromhex(one.question_hash)
        known = Question(one.id, one.category, "", "", cluster=one.cluster, hashes=hashes, converses=one.converses)
        yield one.suite, structs.replace(known, likeness=one.likeness, columns_hash=one.columns_hash)
    if file.questions:
        return
    suites = _suites(file)
    found: dict[str, dict[str, str]] = {suite.name: {} for suite in suites}
    for asked in map(_decode_asked, file.results):
        found[asked.suite or suites[0].name][asked.question_id] = asked.category
    for suite in suites:
        yield from ((suite.name, Question(*question, "", "")) for question in found[suite.name].items())
        yield from repeat((suite.name, UNKNOWN_QUESTION), suite.question_count - len(found[suite.name]))


def _apart(text: str, result: _FileResult) -> tuple[str, str]:
    """An error's cause, which is shown everywhere, and the words that are as private as the question."""
    if result.suite is None:
        # 0.1.0 stored the server's own words, which can hold the key. Only the status is kept.
        status = re.search(r"\b[45]\d\d\b", text[:40])
        return f"HTTP {status[0]}" if status else "the request failed", ""
    # 0.2.0 lists no causes.
    causes = [text.partition(": ")[0]] if result.causes is None and result.prompt else result.causes or []
    cause = max((one for one in causes if f"{text}: ".startswith(f"{one}: ")), key=len, default=text)
    return cause, text[len(cause) + 2 :]


def _score(score: Judgement | None, ours: bool) -> Judgement | None:
    """0.1.0 quotes expected answers in some explanations. Those that quote nothing are plain words."""
    if score and score.detail.startswith("the scorer "):
        detail, _, remark = score.detail.partition(": ")
        return structs.replace(score, detail=detail, remark=remark)
    if ours or score is None:
        return score
    detail = score.detail if _PLAIN_DETAIL.fullmatch(score.detail) else ""
    return msgspec.structs.replace(score, detail=detail, unparsed=detail.startswith("response was not"))


def _replies(case: int, result: _FileResult) -> Iterator[records.Answered | records.Continued]:
    if not result.transcript and (result.response or result.grade):
        yield records.Answered(case, _response(result.response or {}))
    turns = list(turns_in(result.transcript or ()))
    for number, (reply, told) in enumerate(turns):
        if bool(told) != (number + 1 < len(turns)) and (result.grade or not told):
            raise ValueError(f"the transcript of {result.question_id} is out of order")
        yield records.Answered(case, _response(reply), number)
        if told:
            yield records.Continued(case, json.encode(msgspec.convert(told, list[_FileMessage])).decode(), number)
    if result.transcript and not turns:
        raise ValueError(f"the transcript of {result.question_id} has no reply")


def _tries(case: int, result: _FileResult) -> Iterator[records.Record]:
    ours, replies = result.suite is not None, list(_replies(case, result))
    answered = (len(replies) + 1) // 2
    yield from repeat(records.Asked(case), result.attempts)
    kinds, usage = iter(result.retry_kinds), chain(result.retry_usage, repeat(TryUsage()))
    for number, (text, used) in enumerate(zip(result.retry_errors, usage, strict=False)):
        cause, detail = _apart(text, result)
        kind: FailureKind = next(kinds, "throttled" if cause.startswith("HTTP 429") else "transient")
        witness = ours and number >= result.attempts - answered
        yield records.Failed(case, Failure(kind, cause, detail, **structs.asdict(used)), witness)
    yield from replies
    if score := _score(result.grade, ours):
        yield records.Graded(case, score)
    else:
        yield records.Unresolved(case, *_apart(result.error or "no answer came", result))


def _notes(file: _ResultFile, path: Path, graded: Counter[str | None]) -> Iterator[records.Noted]:
    if file.logged_notes is not None:
        yield from (msgspec.convert({**note, "target": 0}, records.Noted) for note in file.logged_notes)
        return
    for note in file.notes:
        if not note.startswith(_COMPUTED_NOTES):
            yield records.Noted(0, "temperature_dropped" if "default temperature" in note else "caveat", note)
    if any(score.units < graded[score.suite] for score in file.scores):
        message = f"FreshBench {file.freshbench_version} did not write which questions share a template, so the"
        advice = f"`freshbench regrade {path} SUITE` gives the right ones."
        yield records.Noted(
            0, "file_lacks", f"{message} intervals and tests made from this file are too sure. {advice}"
        )


def _mistaken(file: _ResultFile) -> dict[tuple[str | None, str], Iterator[str]]:
    """By suite and class, the classes that were taken for it.

    A file does not say which of them a private question expects. Dealt out in any order, they give its matrix.
    """
    found = dict[tuple[str | None, str], Counter[str]]()
    for score in file.scores:
        for expected, row in score.classes.confusion.items() if score.classes else ():
            for got in row.keys() - {expected}:
                found.setdefault((score.suite, got), Counter())[expected] = row[got]
    return {name: counts.elements() for name, counts in found.items()}


def _records(
    file: _ResultFile, path: Path, plan: Plan, numbers: dict[tuple[str | None, str], int]
) -> Iterator[records.Record]:
    retries, last_graded, graded = file.usage.retries, -1, Counter[str | None]()
    seen: set[int] = set()
    mistaken = _mistaken(file)
    for result in map(_decode_result, file.results):
        question = numbers[result.suite, result.question_id]
        case = plan.cases_of(question).start + result.repetition
        if not 0 <= result.repetition < file.repetitions or case in seen:
            raise ValueError(f"it has too many results for {result.question_id}")
        seen.add(case)
        if result.grade and result.grade.classes and not result.grade.classes[0]:
            got = result.grade.classes[1]
            if (expected := next(mistaken[result.suite, got], None)) is None:
                raise ValueError("its confusion matrix is not that of its results")
            result.grade = structs.replace(result.grade, classes=(expected, got))
        yield from _tries(case, result)
        # The file has only the number of retries, and each followed a failed try.
        for text in result.retry_errors[: max(retries, 0)]:
            retries -= 1
            yield records.RetryScheduled(case, 0.0, _apart(text, result)[0])
        if result.grade and question != last_graded:
            graded[result.suite], last_graded = graded[result.suite] + 1, question
    yield from _notes(file, path, graded)


def _write(file: _ResultFile, path: Path, writer: LogWriter) -> None:
    suites, numbers = _suites(file), dict[tuple[str | None, str], int]()
    categories = {suite.name: Counter[str]() for suite in suites}
    for number, (name, question) in enumerate(_questions(file)):
        writer.add_question(question)
        categories[name][question.category] += 1
        numbers[name if file.run_id else None, question.id] = number
    if any(categories[suite.name].total() != suite.question_count for suite in suites):
        raise ValueError("it does not hold as many questions as it says")
    infos = (
        {**structs.asdict(one), "categories": categories[one.name], "available": one.available or one.question_count}
        for one in suites
    )
    plan = Plan(
        run_id=file.run_id or path.name,
        created_at=file.started_at.timestamp(),
        version=file.freshbench_version,
        suites=tuple(msgspec.convert(info, SuiteInfo) for info in infos),
        targets=(_target(file, path),),
        # An older file does not say what the limit was, but no suite in it is longer.
        selection=file.selection or Selection(limit=max(suite.question_count for suite in file.suites)),
        repetitions=file.repetitions,
        synthetic="SYNTHETIC" in file.labels,
        graders=file.graders or f"FreshBench {file.freshbench_version}",
        imported_from=str(path),
        scorecard=file.scorecard,
    )
    writer.freeze(plan)
    elapsed_s = file.completed_at.timestamp() - plan.created_at if file.elapsed_s is None else file.elapsed_s
    facts = _records(file, path, plan, numbers)
    source = AnswerSource(plan.run_id, facts, lambda case: case, {0: 0}, {0: file.usage.waited_s}, max(elapsed_s, 0.0))
    # The file holds only the questions that decided it.
    ending = [structs.replace(file.decided, questions=plan.question_count)] if file.decided else []
    complete = derive(writer, plan, [source], verdicts=True) == plan.cases_per_target
    append_all(writer, [*ending, records.Finished("completed" if complete else "partial")], plan.created_at)


def _read(path: Path) -> _ResultFile:
    with path.open("rb") as stream:
        content = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    return json.decode(content[3:] if bytes(content[:3]) == codecs.BOM_UTF8 else content, type=_ResultFile)


def import_result_file(path: Path) -> LogReader:
    folder = make_temporary_folder()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    try:
        file = _read(path)
        with LogWriter(folder) as writer:
            _write(file, path, writer)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        message = f"{path} is not a whole FreshBench result file ({error}), and its run is not at hand."
        raise FreshBenchError(
            f"{message} `freshbench runs` lists what can be opened.", code="invalid_result"
        ) from error
    return LogReader(folder)
