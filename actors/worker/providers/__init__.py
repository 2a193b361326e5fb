"""One module for each API that models are served through. A provider does no I/O and reads no clock."""

from typing import Protocol

from actors.worker.reply import Reply
from protocol.messages import Ask


class Provider(Protocol):
    """What differs between APIs. Framing, timing, limits and the meaning of errors are shared."""

    # Appended to the base URL.
    path: str

    def headers(self, key: str | None) -> dict[str, str]: ...

    def body(self, order: Ask) -> bytes: ...

    def read(self, data: bytes, reply: Reply, now: float) -> None:
        """Add one event, or a whole body, to the reply. Raises ValueError if it is not of this API."""
