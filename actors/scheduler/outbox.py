"""The entries on their way to the log, one batch at a time."""

import math

from protocol.messages import Append
from protocol.records import Entry


class Outbox:
    def __init__(self, committed: int) -> None:
        self.committed = committed
        self.outstanding: Append | None = None
        self._batch: list[Entry] = []
        self._due = math.inf

    def __bool__(self) -> bool:
        return bool(self._batch or self.outstanding)

    @property
    def wake_at(self) -> float | None:
        return self._due if self._batch else None

    def add(self, entry: Entry, due: float) -> None:
        """It goes by `due`, or sooner with an entry that must."""
        self._batch.append(entry)
        if due < self._due:
            self._due = due

    def next_batch(self, now: float) -> Append | None:
        if self.outstanding or now < self._due:
            return None
        self.outstanding, self._batch, self._due = Append(self.committed, self._batch), [], math.inf
        return self.outstanding

    def confirm(self, sequence: int) -> list[Entry]:
        """The entries that are now on disk. None, if the news is stale."""
        batch = self.outstanding
        if batch is None or sequence != batch.sequence + len(batch.entries):
            return []
        self.committed, self.outstanding = sequence, None
        return batch.entries
