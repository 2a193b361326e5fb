"""Which worker or grader holds which case, and so which cases a death has orphaned."""

# A case that was present at this many deaths may be their cause, so it runs with no other beside it.
ALONE_AFTER_DEATHS = 2
_FIRST_WORKER = "worker-1"


class Crew:
    def __init__(self, capacity: int | None = None) -> None:
        self._capacity = capacity
        self._held: dict[str, set[int]] = {}
        self._alone: set[str] = set()
        # Gets no new work, because a case waits to have a member to itself.
        self._draining: str | None = None
        self._drain_wanted = False

    def join(self, name: str) -> list[int]:
        """Returns the cases that an earlier holder of the name died with."""
        orphans = sorted(self._held.get(name, ()))
        self._held[name] = set()
        self._alone.discard(name)
        return orphans

    def free_member(self, *, alone: bool = False, first: bool = False) -> str | None:
        """With `first`, only the first worker will do."""
        names = self._held.keys() & {_FIRST_WORKER} if first else self._held
        name, least = None, 0
        for member in names:
            if member not in self._alone and (alone or member != self._draining):
                load = len(self._held[member])
                if name is None or load < least:
                    name, least = member, load
        if name is None:
            return None
        if alone and least:
            self._draining, self._drain_wanted = self._draining or name, True
            return None
        return None if least == self._capacity else name

    def hand(self, name: str, case: int, *, alone: bool = False) -> None:
        self._held[name].add(case)
        if alone:
            self._alone.add(name)
            self._draining = None

    def take_back(self, name: str, case: int) -> bool:
        """False where the member does not hold the case, which makes its report stale or a duplicate."""
        held = self._held.get(name)
        if not held or case not in held:
            return False
        held.remove(case)
        self._alone.discard(name)
        return True

    def end_round(self) -> bool:
        """Frees a member that was kept idle for a case that no longer asks for it. Returns whether there was one."""
        freed = self._draining is not None and not self._drain_wanted
        if freed:
            self._draining = None
        self._drain_wanted = False
        return freed
