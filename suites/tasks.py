"""Terminal tasks in Harbor's format, read as questions. Nothing in a task is run here."""

import hashlib
import os
from pathlib import Path


def fingerprint(folder: Path) -> str:
    """The SHA-256 of the names and contents of a task's files, wherever the folder lies."""
    digest = hashlib.sha256()
    for path in sorted(each for each in Path(folder).rglob("*") if each.is_file()):
        with path.open("rb") as file:
            digest.update(os.fsencode(path.relative_to(folder)) + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
