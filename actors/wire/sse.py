"""Splits a body into server-sent events: the same ones however the bytes arrive, in linear time and capped memory."""

from codecs import BOM_UTF8
from io import BytesIO

# The name of the last event if there were lines of no known field: a plain JSON body, a page, or a bare error.
UNFRAMED = b":unframed"

# Its name, which is usually empty, and its data.
Event = tuple[bytes, bytes]


class TooLongError(Exception):
    """More arrived than a reply may hold."""


class EventSplitter:
    def __init__(self, limit: int, *, json_lines: bool = False) -> None:
        """With `json_lines`, a line that opens a JSON object is an event by itself."""
        self._json_lines = json_lines
        self._limit = limit
        self._partial_line = bytearray()
        self._after_cr = False
        self._first_line = True
        self._name = b""
        self._data = bytearray()
        self._unframed = bytearray()
        # Its size before it grew in the last piece, by how many of that piece's events had come.
        self._unframed_at: dict[int, int] = {}

    def feed(self, data: bytes) -> list[Event]:
        """The events that `data` completes. Raises TooLongError for a line or an event over the limit."""
        self._unframed_at.clear()
        if plain := self._plain_events(data):
            return plain
        events: list[Event] = []
        # A long read begins and ends in mid-event, and is plain in between.
        begin, end = data.find(b"\n\n") + 2, data.rfind(b"\n\n") + 2
        if begin < end:
            self._walk(data[:begin], events)
            events += (plain := self._plain_events(data[begin:end])) or ()
            data = data[end if plain else begin :]
        self._walk(data, events)
        return events

    def _walk(self, data: bytes, events: list[Event]) -> None:
        for line in self._lines(data):
            if not line:
                if self._data:
                    events.append((self._name, bytes(self._data[:-1])))
                    self._data.clear()
                self._name = b""
                continue
            field, _, value = line.partition(b":")
            if self._json_lines and line.startswith(b"{"):
                events.append((b"", line))
            elif field == b"data":
                self._hold(self._data, value.removeprefix(b" "))
            elif field == b"event":
                self._name = value.strip()
            elif field == b"error":
                # Older llama.cpp sends errors in a field of this name.
                self._name = field
                self._hold(self._data, value.removeprefix(b" "))
            elif field.strip() not in (b"", b"id", b"retry"):
                self._unframed_at.setdefault(len(events), len(self._unframed))
                self._hold(self._unframed, line)

    def stop_after(self, count: int) -> None:
        """Forgets all that followed the first `count` events of the last piece, as if it had not yet come."""
        for events, size in self._unframed_at.items():
            if events >= count:
                del self._unframed[size:]
        self._partial_line.clear()
        self._data.clear()

    def _plain_events(self, data: bytes) -> list[Event] | None:
        """What nearly every read is: whole events of one `data: ` line each, which need no walk through their lines."""
        if self._partial_line or self._data or self._name or len(data) > self._limit:
            return None
        if b"\r" in data:
            return None
        events = []
        # It finds the ends of lines several times as fast as `split`.
        lines = BytesIO(data)
        for line in lines:
            if line[:6] != b"data: " or next(lines, None) != b"\n":
                return None
            events.append((b"", line[6:-1]))
        if not events:
            return None
        self._after_cr = self._first_line = False
        return events

    def close(self) -> list[Event]:
        """What is left at the end of the body. Servers forget the last blank line, so an open event counts."""
        events = self.feed(b"\r\n\n") if self._partial_line or self._data else []
        if self._unframed:
            events.append((UNFRAMED, bytes(self._unframed[:-1])))
        return events

    def _lines(self, data: bytes) -> list[bytes]:
        if not data:
            return []
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        # Unlike str's, this method splits at CR and LF only.
        lines = data.splitlines()
        rest = lines.pop() if lines and not data.endswith((b"\n", b"\r")) else b""
        longest_possible = len(self._partial_line) + len(data)
        if lines and self._partial_line:
            lines[0] = bytes(self._partial_line) + lines[0]
            self._partial_line.clear()
        self._partial_line += rest
        if longest_possible > self._limit and max([len(self._partial_line), *map(len, lines)]) > self._limit:
            raise TooLongError
        if lines and self._first_line:
            lines[0] = lines[0].removeprefix(BOM_UTF8)
            self._first_line = False
        return lines

    def _hold(self, held: bytearray, line: bytes) -> None:
        held += line
        held += b"\n"
        if len(held) > self._limit:
            raise TooLongError
