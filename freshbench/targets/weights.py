"""A target's weights, where the run starts its server and the command names them: their size, and any change."""

import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path

from msgspec import structs

from protocol.plan import Server, Target

_MODEL_FLAGS = ("-m", "--model")
_FIRST_PART = re.compile(r"-00001-of-(\d{5})\.gguf$")
_WEIGHTS = (".gguf", ".safetensors", ".bin", ".pt", ".pth", ".onnx", ".llamafile", ".jinja")


def _words(server: Server) -> list[str]:
    return [part for word in server.command for part in (word.split("=", 1) if word[:2] == "--" else [word])]


def _parts(name: str) -> list[str]:
    if split := _FIRST_PART.search(name):
        return [f"{name[: split.start()]}-{part:05}-of-{split[1]}.gguf" for part in range(1, int(split[1]) + 1)]
    return [name]


def _model_files(server: Server) -> Iterator[Path]:
    # A shell's script is one word, with the names inside it.
    words = _words(server)
    words += [part.strip("'\"") for word in words if " " in word for part in word.replace("=", " ").split()]
    for flag, word in pairwise(["", *words]):
        with suppress(OSError, ValueError):
            if word and (folder := Path(server.folder, word)).is_dir():
                if any(path.suffix in _WEIGHTS for path in folder.iterdir()):
                    yield from sorted(path for path in folder.iterdir() if path.suffix in (*_WEIGHTS, ".json"))
            elif flag in _MODEL_FLAGS or word.endswith(_WEIGHTS):
                yield from (Path(server.folder, part) for part in _parts(word))


def weights_mark(target: Target) -> str:
    """From sizes and times, as reading the files would take minutes. Empty where the command names none."""
    marks = []
    for path in _model_files(target.server) if target.server else ():
        with suppress(OSError):
            marks.append((str(path.resolve()), (found := path.stat()).st_size, found.st_mtime_ns))
    return blake2b(repr(marks).encode(), digest_size=8).hexdigest() if marks else ""


def still_marked(target: Target) -> Target:
    """A run that goes on with another file holds the answers of no one file."""
    return target if target.weights in ("", weights_mark(target)) else structs.replace(target, weights="changed")


def file_bytes(target: Target) -> int | None:
    """A model that is split into parts counts whole."""
    if not target.server:
        return None
    words = _words(target.server)
    # A draft model or a projector is a GGUF file too, so the one behind the model's flag goes first.
    flagged = [word for flag, word in pairwise(words) if flag in _MODEL_FLAGS]
    if not (name := next((word for word in (*flagged, *words) if word.endswith(".gguf")), None)):
        return None
    with suppress(OSError):
        return sum(Path(target.server.folder, each).stat().st_size for each in _parts(name))
    return None
