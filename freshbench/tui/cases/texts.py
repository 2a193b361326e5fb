"""What can be searched in a run, read from the store once, so that each further letter typed costs only a scan."""

import os
import tempfile
import time
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from msgspec import json

from actors.store.layout import Snapshot
from protocol.answers import Response
from protocol.errors import FreshBenchError
from protocol.plan import Plan
from protocol.questions import Question
from protocol.records import Answered, Continued, Rewound
from suites.wording import worded

_BLOCK_BYTES = 4 << 20


def prompt_texts(question: Question) -> Iterator[str]:
    return _texts(json.decode(question.prompt)["messages"] if question.prompt else [])


def _texts(messages: list[dict[str, Any]]) -> Iterator[str]:
    for message in messages:
        content = message.get("content") or ()
        yield from [content] if isinstance(content, str) else (part["text"] for part in content if "text" in part)


def last_prompt_text(question: Question) -> str:
    return ["", *prompt_texts(question)][-1]


def reply_texts(response: Response) -> list[str]:
    return [response.content, *(call.text for call in response.tool_calls)]


def told_texts(messages: str) -> list[str]:
    return list(_texts(json.decode(messages)))


def folded(text: str) -> bytes:
    return text.casefold().encode(errors="surrogatepass")


class _Block(NamedTuple):
    offset: int
    # Of each piece: where it ends, and the first case that it belongs to.
    ends: "array[int]"
    cases: "array[int]"
    # A question's piece belongs to each repetition.
    repetitions: int


class Texts:
    """They are kept in a file that has no name. Call the methods within a snapshot, which admits one thread."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.blocks: list[_Block] = []
        # These cases have texts here that no longer count.
        self.rewound: set[int] = set()
        self._questions = self._size = 0
        self.sequence = 0

    @cached_property
    def _file(self) -> int:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lasts as long as this object
        weakref.finalize(self, file.close)
        return file.fileno()

    def share_read(self, entries: int) -> float:
        return (self._questions + self.sequence) / (self._plan.question_count + max(entries, self.sequence))

    def read_on(self, snapshot: Snapshot, deadline: float) -> bool:
        """Returns whether there was anything left to read."""
        plan, size = self._plan, 0
        cases, pieces = array("I"), list[bytes]()
        of_questions = self._questions < plan.question_count
        done = 0
        for found in self._of_questions(snapshot) if of_questions else self._of_entries(snapshot):
            done += 1
            for case, texts in found:
                cases.append(case)
                pieces.append(piece := folded("\0".join(texts) + "\0"))
                size += len(piece)
            if size > _BLOCK_BYTES or (not done % 32 and time.monotonic() > deadline):
                break
        if pieces:
            self._write(b"".join(pieces))
            ends = array("I", accumulate(map(len, pieces)))
            self.blocks.append(_Block(self._size, ends, cases, plan.repetitions if of_questions else 1))
            self._size += size
        if of_questions:
            self._questions += done
        else:
            self.sequence += done
        return bool(done)

    def _write(self, content: bytes) -> None:
        try:
            written = 0
            while written < len(content):
                written += os.pwrite(self._file, content[written:], self._size + written)
        except OSError as error:
            message = f"A search needs room in the temporary folder ({error.strerror}). Free some, or set TMPDIR."
            raise FreshBenchError(message, code="store") from error

    def _of_questions(self, snapshot: Snapshot) -> Iterator[list[tuple[int, list[str]]]]:
        plan = self._plan
        wordings = [target.wording for target in plan.targets]
        for number, (question, _) in enumerate(snapshot.questions(self._questions), self._questions):
            yield [
                (case, [question.id, *prompt_texts(worded(question, wording))])
                for case, wording in zip(plan.cases_of(number), wordings, strict=False)
            ]

    def _of_entries(self, snapshot: Snapshot) -> Iterator[list[tuple[int, list[str]]]]:
        for entry in snapshot.entries(self.sequence):
            if type(record := entry.record) is Answered:
                yield [(record.case, reply_texts(record.response))]
            elif type(record) is Continued:
                yield [(record.case, told_texts(record.messages))]
            else:
                if type(record) is Rewound:
                    self.rewound.add(record.case)
                yield []

    def find(self, block: _Block, text: bytes) -> Iterator[int]:
        """The cases that have the folded text in this block."""
        content, start, width = os.pread(self._file, block.ends[-1], block.offset), 0, len(self._plan.targets)
        while (at := content.find(text, start)) >= 0:
            piece = bisect_right(block.ends, at)
            case, start = block.cases[piece], block.ends[piece]
            yield from range(case, case + block.repetitions * width, width)
