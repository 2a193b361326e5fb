"""What a front end is told and asked while a run is prepared and carried out."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from actors.store.reader import LogReader
from freshbench.results.summary import Summary
from protocol.records import Opened


class RunObserver:
    """Whoever watches a run. This one shows nothing."""

    # The module of the process that shows the progress.
    display: str | None = None

    def preparing(self, line: str) -> None:
        """Called with news of slow work that must come first, such as setting up a harness."""

    def wants_examples(self) -> bool | None:
        """Whether the public examples join the private suites. None where nobody can be asked."""
        return None

    def downloads(self) -> AbstractContextManager[Callable[[str, int, int], None]]:
        """Lasts as long as they do, and gives what to call with a title, the bytes so far and their total."""
        return nullcontext(lambda title, done, size: None)

    def opened(self, log: LogReader, socket_folder: str, opened: Opened) -> None:
        """Called before the first request."""

    def begun(self) -> None:
        """Called once the actors are at work, when a moment's preparation for the end holds up nothing."""

    def ended(self, summary: Summary, socket_folder: str) -> None:
        """Called once the result files are written."""
