"""Each target's result file, in the layout of FreshBench 0.1.0 with our fields added.

A run claims its files before the first request and replaces no file but its own.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b
from itertools import count, tee
from pathlib import Path
from typing import Any

from msgspec import UNSET, json

from actors.store.reader import LogReader, StoredCase
from actors.store.totals import first_questions
from freshbench.base.files import json_with_lists, write_private
from freshbench.results.conversations import add_hashes
from freshbench.results.manifest import shared_selection, target_settings
from freshbench.results.rows import Row, rows
from freshbench.results.spreading import spread
from freshbench.results.summary import Summary, suites_of
from freshbench.targets.identity import columns_hash
from protocol.errors import FreshBenchError
from protocol.plan import Plan, Target, Wording
from protocol.questions import Question
from suites.identity import answers_hashes, likeness, prompt_hash, question_hash

# Files of 0.2.0 and 0.1.0 list only the cases that were asked, so of the others not even the id is known.
UNKNOWN_QUESTION = Question("(not asked)", "(not asked)", "", "")
_OWNER = re.compile(rb'\{\s*"schema_version": ?"1",\s*"run_id": ?"(\w+)"')
_LONGEST_NAME = 120


def lacks_hashes(log: LogReader) -> bool:
    """Whether it is a result file of 0.2.0 or 0.1.0, whose questions are known only by id and suite fingerprint."""
    return bool(log.plan.imported_from) and not log.question(0).hashes


def owner_of(path: Path) -> str | None:
    """The id of the run that wrote the file."""
    with path.open("rb") as stream:
        found = _OWNER.match(stream.read(256))
    return found[1].decode() if found else None


def _placeholder(run_id: str) -> bytes:
    return json.encode({"schema_version": "1", "run_id": run_id, "status": "incomplete", "results": []})


def _claim(path: Path, run_id: str) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return path.is_file() and owner_of(path) == run_id
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(_placeholder(run_id))
    except OSError:
        # An empty file is nobody's, and would be in the way of the next try.
        path.unlink()
        raise
    return True


def give_up_claims(folder: Path, run_id: str) -> None:
    """Removes the files that the run claimed and never wrote."""
    placeholder = _placeholder(run_id)
    for path in folder.glob("*.json"):
        if path.stat().st_size == len(placeholder) and path.read_bytes() == placeholder:
            path.unlink()


def _in_the_way(path: Path) -> FreshBenchError:
    message = f"{path} already exists, and a run replaces no file but its own. Remove it, or choose another"
    return FreshBenchError(f"{message} --output.", code="output_exists")


def claim_named(path: Path, run_id: str) -> Path:
    if not _claim(path, run_id):
        raise _in_the_way(path)
    return path


def _names_file(plan: Plan, output: str) -> bool:
    """`output` is the file's own name or, as it must be for several targets, a folder."""
    place = Path(output)
    if len(plan.targets) == 1 and not (place.is_dir() or output.endswith("/")):
        return True
    if place.is_file() or (place.suffix == ".json" and not place.is_dir()):
        raise FreshBenchError("With several targets, --output names a folder: each gets its own file.", code="usage")
    return False


def check_output(plan: Plan, output: str) -> None:
    """Refuses what `claim` would for a new run, and writes nothing."""
    place = Path(output).absolute()
    if _names_file(plan, output) and os.path.lexists(place):
        raise _in_the_way(place)
    folder = next(each for each in (place, *place.parents) if each.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise FreshBenchError(f"Nothing can be written in {folder}. Choose another --output.", code="usage")


def claim(plan: Plan, target: Target, output: str) -> Path:
    place = Path(output).absolute()
    if _names_file(plan, output):
        return claim_named(place, plan.run_id)
    slug = re.sub(r"[^A-Za-z0-9._-]+", "-", target.name)[-_LONGEST_NAME:].strip("-.") or "model"
    stem = f"{slug}-{datetime.fromtimestamp(plan.created_at):%Y%m%d-%H%M%S}"
    paths = (place / f"{stem}{f'-{number}' if number > 1 else ''}.json" for number in count(1))
    return next(path for path in paths if not path.exists() and _claim(path, plan.run_id))


def questions_that_count(log: LogReader, target: int | None = None) -> Sequence[int]:
    """All of them, or those before a race stopped asking the target, or with None its last ones."""
    plan, decided = log.plan, log.totals().head.ending(target)
    return sorted(first_questions(plan, decided.questions)) if decided else range(plan.question_count)


def _questions(log: LogReader, wording: Wording | None, numbers: Iterable[int]) -> Iterator[dict[str, Any]]:
    """What pairs questions and groups them, without their text. A benchmark may name a cluster by a passage."""
    plan = log.plan
    for number in numbers:
        question, suite = log.question(number), plan.suites[log.groups.suite_of(number)]
        yield {
            "id": question.id,
            "category": question.category,
            "suite": suite.name,
            "cluster": blake2b(question.cluster.encode(), digest_size=8).hexdigest() if question.cluster else None,
            "prompt_hash": prompt_hash(question).hex(),
            "question_hash": question_hash(question).hex(),
            "likeness": likeness(question, suite),
            **({"columns_hash": columns_hash(question, wording)} if wording and wording.prompt_hash else {}),
            **({"converses": True} if question.converses else {}),
        }


def _result(log: LogReader, case: StoredCase, row: Row) -> dict[str, Any]:
    origin = f"{log.plan.run_id}/{case.number}"
    if row.response:
        row.response["origin"] = row.response["origin"] or origin
    if row.transcript:
        add_hashes(row.transcript, case.history, log.question(case.place.question).prompt)
        for message in row.transcript:
            if message["role"] == "assistant":
                message.setdefault("origin", origin)
    passed = row.verdict == "pass"
    grade: dict[str, Any] = {
        "passed": passed,
        "score": float(passed),
        "partial_score": row.partial_score,
        "scorer_score": row.scorer_score,
        "components": row.components,
        "detail": row.reason,
        "extracted": row.extracted,
        "unparsed": row.unparsed,
    }
    if case.score and case.score.classes:
        # Which class a private question expects is not told, unless the reply gives it away.
        expected, got = case.score.classes
        grade["classes"] = expected if expected == got or row.grader is not UNSET else "", got
    if case.score and case.score.measures:
        grade["measures"] = case.score.measures
    if case.score and case.score.options:
        grade["options"] = case.score.options
    if case.score and case.score.in_prose:
        grade["in_prose"] = case.score.in_prose
    if row.wrong_turn:
        grade["wrong_turn"] = row.wrong_turn
    resolved = row.verdict != "unresolved"
    result = {
        "question_id": row.question_id,
        "category": row.category,
        "suite": row.suite,
        "repetition": row.repetition,
        "verdict": row.verdict,
        "grade": grade if resolved else None,
        "response": row.response,
        "turns": row.turns,
        "transcript": row.transcript,
        "error": None if resolved else row.reason,
        "attempts": row.attempts,
        "retry_errors": row.retry_errors,
        "retry_usage": row.retry_usage,
        "retry_kinds": [failure.kind for failure in case.failures],
    }
    if row.prompt is not UNSET and (case.failures or not resolved):
        # What follows these in the errors is a server's or a grader's own words, which a reader must keep private.
        last = [case.unresolved.cause] if case.unresolved else []
        result["causes"] = sorted({*(failure.cause for failure in case.failures), *last})
    return result | {name: part for name, part in (("prompt", row.prompt), ("grader", row.grader)) if part is not UNSET}


def _results(log: LogReader, summary: Summary, numbers: Iterable[int]) -> Iterator[dict[str, Any]]:
    cases, shown = tee(log.cases(numbers))
    pairs = zip(cases, rows(log, summary, shown, include_private=log.plan.include_private), strict=True)
    return (_result(log, *pair) for pair in pairs)


def write_result_file(log: LogReader, summary: Summary, number: int, path: Path) -> None:
    plan, target, own = log.plan, log.plan.targets[number], summary.targets[number]
    totals = log.totals()
    answers = dict(
        zip((suite.name for suite in plan.suites), answers_hashes(log.questions(), plan.suites), strict=True)
    )
    head = {
        "schema_version": "1",
        "run_id": plan.run_id,
        "freshbench_version": plan.version,
        "graders": plan.graders,
        "sandbox": plan.sandbox,
        "started_at": summary.started_at,
        "completed_at": datetime.fromtimestamp(totals.head.last_at, UTC),
        "elapsed_s": summary.elapsed_s,
        "status": "complete" if own.overall.complete else "incomplete",
        "labels": own.labels,
        "target": target.name,
        "config": target_settings(target, own, plan.include_private),
        "suites": [
            {
                "name": suite.name,
                "fingerprint": suite.fingerprint,
                "question_count": suite.selected,
                "available": suite.available,
                "kind": suite.kind,
                "macro": suite.macro,
                "averages": suite.averages,
                "provenance": suite.provenance,
                "tasks": suite.tasks,
                "quotable": suite.quotable,
                "answers_hash": answers[suite.name],
            }
            for suite in suites_of(plan, totals.head, number)
            if suite.selected
        ],
        "selection": shared_selection(plan),
        "repetitions": plan.repetitions,
        **({"scorecard": plan.scorecard.without_places(), "areas": own.areas} if plan.scorecard else {}),
        "decided": totals.head.ending(number),
        "scores": summary.scores_of(target.name),
        "served_scores": own.served_scores,
        "usage": own.usage,
        "notes": own.notes,
        # The others follow from the figures.
        "logged_notes": [{"topic": note.topic, "message": note.message} for note in totals.targets[number].notes],
    }
    counted, asked = questions_that_count(log, number), totals.targets[number]
    chunks = json_with_lists(
        head,
        questions=spread(partial(_questions, log, target.wording), counted, len(counted)),
        results=spread(
            partial(_results, log, summary), log.asked_of(number), asked.taken_from_front + asked.taken_from_back
        ),
    )
    write_private(claim_named(path, plan.run_id), chunks, sole_writer=plan.run_id)
