"""Which shared beginnings each replica's cache holds, and so which are worth a mark."""

from collections import Counter
from collections.abc import Mapping

from actors.scheduler.backlog import Job
from protocol.beginnings import Beginning, Mark, Nested

# A beginning is cached once its first reply starts. A reply that outlasts this is taken to have started.
_START_S, _CHARACTERS_A_SECOND = 5.0, 8000


class Warmth:
    def __init__(self, beginnings: Mapping[int, Nested]) -> None:
        """By case, for those that are still to be asked."""
        self.beginnings = beginnings
        self._unasked = set(beginnings)
        self._readers = Counter(one for nested in beginnings.values() for one in nested)
        self._warm: set[tuple[Beginning, int]] = set()
        # By beginning and replica: the case that is bringing it there, and until when others wait for that.
        self._warming: dict[tuple[Beginning, int], tuple[int, float]] = {}

    def is_warming(self, beginning: Beginning, replica: int, now: float) -> bool:
        warming = self._warming.get((beginning, replica))
        return warming is not None and now < warming[1]

    def wake_at(self, now: float) -> float | None:
        return min((until for _, until in self._warming.values() if until > now), default=None)

    def start(self, job: Job, now: float) -> tuple[Mark, ...]:
        """The marks that this request reads from, or that a later one will."""
        nested = self.beginnings.get(job.case, ())
        if job.case in self._unasked:
            self._unasked.remove(job.case)
            self._readers.subtract(nested)
        marks = []
        for beginning in nested:
            if (key := (beginning, job.replica)) not in self._warm:
                is_read = self._readers[beginning] or key in self._warming
                if not is_read or self.is_warming(beginning, job.replica, now):
                    break
                until = now + _START_S + nested[-1].characters / _CHARACTERS_A_SECOND
                self._warming.setdefault(key, (job.case, until))
            if beginning.mark:
                marks.append(beginning.mark)
        return tuple(marks)

    def land(self, job: Job, *, answered: bool) -> None:
        for beginning in self.beginnings.get(job.case, ()):
            if (warming := self._warming.get(key := (beginning, job.replica))) and warming[0] == job.case:
                del self._warming[key]
                if answered:
                    self._warm.add(key)
