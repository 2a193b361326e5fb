"""How large a target's weights are, where the run starts its server and the command names their file."""

import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from protocol.plan import Target

_MODEL_FLAGS = ("-m", "--model")
_FIRST_PART = re.compile(r"-00001-of-(\d{5})\.gguf$")


def file_bytes(target: Target) -> int | None:
    """A model that is split into parts counts whole."""
    if not target.server:
        return None
    words = [part for word in target.server.command for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    # A draft model or a projector is a GGUF file too, so the one behind the model's flag goes first.
    flagged = [word for flag, word in pairwise(words) if flag in _MODEL_FLAGS]
    if not (name := next((word for word in (*flagged, *words) if word.endswith(".gguf")), None)):
        return None
    names = [name]
    if split := _FIRST_PART.search(name):
        names = [f"{name[: split.start()]}-{part:05}-of-{split[1]}.gguf" for part in range(1, int(split[1]) + 1)]
    with suppress(OSError):
        return sum(Path(target.server.folder, each).stat().st_size for each in names)
    return None
