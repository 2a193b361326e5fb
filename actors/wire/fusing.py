"""Makes one event of many that arrived together and differ only in a token's text, as most of a stream's do."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec import json

from actors.wire.sse import Event

# Fewer events are read sooner than they are fused.
FEWEST_FUSED = 5
_TRIAL = "a text that stands in for a token"

_decode_texts = json.Decoder(list[str]).decode


class TokenShape(NamedTuple):
    """How an API sends a token."""

    # Its first group is what stands between the quotes of the text.
    text: re.Pattern[bytes]
    # Whether an event adds this text to the reply, and says nothing else that counts more for being said again.
    only_adds: Callable[[bytes, str], bool]


def fuse(events: list[Event], start: int, shape: TokenShape) -> tuple[int, bytes | None]:
    """How many events from `start` on look like the one before it, and one that says what they do, if there is one."""
    name, model = events[start - 1]
    if not (found := shape.text.search(model)):
        return 0, None
    before, after = model[: found.start(1)], model[found.end(1) :]
    frame_size, texts = len(before) + len(after), []
    for place in range(start, len(events)):
        other, data = events[place]
        text = data.removeprefix(before).removesuffix(after)
        if len(data) - len(text) != frame_size or other != name:
            break
        texts.append(text)
    if not texts:
        return 0, None
    try:
        # No string may hold a line break, so this count shows that each text is one whole string.
        whole = len(_decode_texts(b'["%b"]' % b'",\n"'.join((found[1], *texts)))) == 1 + len(texts)
        # The trial shows that it is the token that varies, and not some other text.
        if whole and shape.only_adds(before + _TRIAL.encode() + after, _TRIAL):
            return len(texts), b"".join((before, *texts, after))
    except (ValueError, RecursionError):
        pass
    return len(texts), None
