"""Questions without an id that one file asks more than once. They are one cluster, named after the first."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Callable
from typing import IO

from msgspec import msgpack, structs

from protocol.questions import Question

# Few enough to stay in the processor's cache.
_BATCH_CHARACTERS = 16_000


class RepeatedQuestions:
    """Only the end of a file shows whether a question comes again, so until then its questions wait, on disk."""

    def __init__(self, emit: Callable[[Question], None], files: contextlib.ExitStack) -> None:
        self._emit, self._files = emit, files
        self._repeats: Counter[str] = Counter()
        self._batch: list[Question] = []
        self._characters = 0
        self._spool: IO[bytes] | None = None
        self._sizes: list[int] = []
        # Set at the first question without an id. None before it can be repeated.
        self.waiting = False

    def again(self, question: Question) -> Question:
        self._repeats[question.id] += 1
        name = f"{question.id}-{self._repeats[question.id] + 1}"
        return structs.replace(question, id=name, cluster=question.cluster or question.id)

    def add(self, question: Question) -> None:
        if not self.waiting:
            self._emit(question)
            return
        self._batch.append(question)
        self._characters += len(question.prompt) + len(question.grader) + len(question.metadata)
        self._characters += sum(len(source.data) for source in question.image_sources)
        if self._characters > _BATCH_CHARACTERS:
            self._spool = self._spool or self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            self._sizes.append(self._spool.write(msgpack.encode(self._batch)))
            self._batch, self._characters = [], 0

    def release(self) -> None:
        if self._spool:
            self._spool.seek(0)
            for size in self._sizes:
                self._release(msgpack.decode(self._spool.read(size), type=list[Question]))
        self._release(self._batch)

    def _release(self, questions: list[Question]) -> None:
        for question in questions:
            first = question.id in self._repeats and not question.cluster
            self._emit(structs.replace(question, cluster=question.id) if first else question)
