"""Writes a file that is private to its owner, and that takes its place whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

DRAFT_SUFFIX = ".tmp"
_BUFFER_BYTES = 1 << 18


@contextmanager
def replacing(path: Path, prefix: str, *, synced: bool) -> Iterator[BinaryIO]:
    """A kill leaves a draft beside `path`, whose name begins with `prefix`."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=prefix, suffix=DRAFT_SUFFIX)
    try:
        with os.fdopen(descriptor, "wb", _BUFFER_BYTES) as stream:
            yield stream
            if synced:
                stream.flush()
                os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
