"""`--events jsonl`: the log as a stream for scripts. No event holds a question, an expected answer or a reply."""

import os
import struct
import sys
import time
from pathlib import Path
from typing import Any

from msgspec import json

from actors.store.reader import LogReader
from protocol import records

SCHEMA_VERSION = 1
_POSITION = struct.Struct("qq")


def print_event(kind: str, run_id: str | None, sequence: int, at: float, fields: dict[str, Any]) -> None:
    event = {"schema_version": SCHEMA_VERSION, "type": kind, "run_id": run_id, "sequence": sequence, "at": at}
    sys.stdout.buffer.write(json.encode({**event, **fields}) + b"\n")
    sys.stdout.buffer.flush()


class EventStream:
    """The supervisor prints the first and last event, and the display those between.

    They keep their place in a file beside the sockets, so a display that replaces a dead one leaves no gap.
    """

    def __init__(self, run_id: str, socket_folder: str) -> None:
        self._run_id = run_id
        self._file = os.open(Path(socket_folder, "events"), os.O_RDWR | os.O_CREAT, 0o600)
        self._entry, self._printed = _POSITION.unpack(
            os.pread(self._file, _POSITION.size, 0).ljust(_POSITION.size, b"\0")
        )

    def close(self) -> None:
        os.close(self._file)

    def print(self, kind: str, fields: dict[str, Any], at: float | None = None) -> None:
        self._printed += 1
        print_event(kind, self._run_id, self._printed, at or time.time(), fields)
        os.pwrite(self._file, _POSITION.pack(self._entry, self._printed), 0)

    def catch_up(self, log: LogReader) -> None:
        for sequence, entry in log.entries(self._entry or log.totals().head.opened):
            self._entry = sequence + 1
            if event := _event(log, sequence, entry.record):
                self.print(*event, entry.at)


def _about(log: LogReader, case: int) -> dict[str, Any]:
    question, repetition, target = log.plan.place(case)
    return {
        "target": log.plan.targets[target].name,
        "suite": log.plan.suites[log.groups.suite_of(question)].name,
        "question_id": log.question(question).id,
        "repetition": repetition,
    }


def _is_later_turn(log: LogReader, case: int, asked: int) -> bool:
    if not log.question(log.plan.place(case).question).converses:
        return False
    with log.snapshot() as snapshot:
        index = snapshot.index(case)
    return bool(index and index.turns and index.turns[0].continued < asked)


def _event(log: LogReader, sequence: int, record: records.Record) -> tuple[str, dict[str, Any]] | None:
    targets = log.plan.targets
    match record:
        case records.Asked(case) if not _is_later_turn(log, case, sequence):
            return "case.started", _about(log, case)
        case records.Graded(case, score):
            verdict = {"verdict": score.verdict, "partial_score": score.credit}
            return "case.completed", {**_about(log, case), **verdict, "reason": score.detail}
        case records.Unresolved(case, cause):
            return "case.completed", {
                **_about(log, case),
                "verdict": "unresolved",
                "partial_score": None,
                "reason": cause,
            }
        case records.RetryScheduled(case, wait_s, cause):
            return "retry.scheduled", {**_about(log, case), "wait_s": wait_s, "reason": cause}
        case records.Paused(target, wait_s, cause):
            return "run.waiting", {"target": targets[target].name, "wait_s": wait_s, "reason": cause}
        case records.Throttled(target, concurrency, cause):
            return "concurrency.changed", {"target": targets[target].name, "concurrency": concurrency, "reason": cause}
        case records.Stopped(target, code, cause, advice):
            return "target.stopped", {"target": targets[target].name, "code": code, "reason": cause, "message": advice}
        case records.Serving(target):
            return "server.ready", {"target": targets[target].name}
        case records.Noted(target, topic, message):
            return "target.note", {"target": targets[target].name, "topic": topic, "message": message}
        case records.Left(target, rival, ending):
            names = {"target": targets[target].name, "worse_than": targets[rival].name}
            return "target.left", {**names, "questions": ending.questions, "p_value": ending.p_value}
        case records.Decided(questions, p_value, unresolved=0, equivalent=equivalent):
            return "run.decided", {"questions": questions, "p_value": p_value, "equivalent": equivalent}
        case records.Restarted(actor):
            return "actor.restarted", {"actor": actor}
    return None
