"""Makes one event of many that arrived together and differ only in a token's text, as most of a stream's do."""

import re
from collections.abc import Callable, Iterator
from io import BytesIO
from operator import itemgetter
from typing import NamedTuple

from msgspec import json

# Fewer events are read sooner than they are fused.
FEWEST_FUSED = 5
# Each try may search the whole read, and some servers make every chunk different.
_MOST_TRIES = 4
_TRIAL = b"a text that stands in for a token"
_END = b"\n\n"

_decode_text = json.Decoder(str).decode


class TokenShape(NamedTuple):
    """How an API sends a token."""

    # Its first group is what stands between the quotes of the text.
    text: re.Pattern[bytes]
    # Whether an event adds this text to the reply, and says nothing else that counts more for being said again.
    only_adds: Callable[[bytes, str], bool]


def fused(data: bytes, shape: TokenShape) -> Iterator[tuple[bytes, int]]:
    """Pieces of a stream that say what `data` does, each with the number of events that its last one took in."""
    given = 0
    # A read may begin in mid-event.
    place = data.find(_END) + 2
    for _ in range(_MOST_TRIES):
        if not (found := shape.text.search(data, place)):
            break
        start, end = data.rfind(_END, 0, found.start()) + 2, data.find(_END, found.end()) + 2
        if min(start, end) < 2 or len(data) - start < FEWEST_FUSED * (end - start):
            break
        before, after = data[start : found.start(1)], data[found.end(1) : end]
        # The last of the run is left as it is, since nothing has shown how it ends.
        last = data.rfind(after + before, end) + len(after)
        place = end
        if last - start >= (FEWEST_FUSED - 1) * (end - start) and (texts := _texts(data[start:last], before, after)):
            if not _only_adds(before, after, shape):
                break
            yield b"".join((data[given:start], before, *texts, after)), len(texts) - 1
            given, place = last, last + len(before)
    yield data[given:], 0


def _texts(run: bytes, before: bytes, after: bytes) -> list[bytes] | None:
    """What stands between `before` and `after` in each event, if the run is nothing else and each is a whole string."""
    # It finds the ends of lines several times as fast as `split`.
    texts = list(map(itemgetter(slice(len(before), 1 - len(after))), BytesIO(run).readlines()[::2]))
    inner = (after + before).join(texts)
    if len(inner) != len(run) - len(before) - len(after) or not run.startswith(inner, len(before)):
        return None
    try:
        # A space can finish no escape and no character, so this fails unless each text is one whole string.
        _decode_text(b'"%b"' % b" ".join(texts))
    except ValueError:
        return None
    return texts


def _only_adds(before: bytes, after: bytes, shape: TokenShape) -> bool:
    """Whether it is one line of data in which the token varies, and not some other text."""
    event = before + _TRIAL + after[:-2]
    if not event.startswith(b"data: ") or b"\n" in event or b"\r" in event:
        return False
    try:
        return shape.only_adds(event[6:], _TRIAL.decode())
    except (ValueError, RecursionError):
        return False
