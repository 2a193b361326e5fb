"""Terminal tasks in Harbor's format, read as questions. Nothing in a task is run here.

Only what a question needs is checked. The rest of task.toml is for Harbor to judge.
"""

import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from protocol.questions import Question
from suites.graders.internal.scorer import Verifier
from suites.loading.files import Checked, Loader, as_text
from suites.parsing.nodes import Document, Problem, SuiteKind, refusal
from suites.schema.questions import DEFAULT_CATEGORY

_MAX_TEXT_MB = 1
_GRADER = msgspec.json.encode(Verifier()).decode()
# They come and go as a task is browsed or its tests are tried.
_LITTER = (".DS_Store", "__pycache__", ".pytest_cache")


class _Metadata(Struct):
    category: str = ""
    tags: tuple[str, ...] = ()


class _Environment(Struct):
    docker_image: str = ""


class _Settings(Struct):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    environment: _Environment = msgspec.field(default_factory=_Environment)


class _Broken(Exception):
    """A file, and what is wrong with it."""


def is_task(folder: Path) -> bool:
    """One that has lost its task.toml is still a task, so that it is reported and not passed over."""
    held = {name for name in ("task.toml", "instruction.md", "tests", "environment") if os.path.lexists(folder / name)}
    return "task.toml" in held or ("instruction.md" in held and len(held) > 1)


def tasks_in(folder: Path) -> list[Path]:
    """The folder itself if it is a task, or else the tasks directly inside it."""
    if is_task(folder):
        return [folder]
    inside = folder.iterdir() if os.path.isdir(folder) else ()  # noqa: PTH112 - never raises
    return sorted(each for each in inside if not each.name.startswith(".") and is_task(each))


def fingerprint(folder: Path) -> str:
    """The SHA-256 of the names, contents and executable bits of a task's files, wherever the folder lies."""
    digest = hashlib.sha256()
    for path in sorted(_files(folder, top=True)):
        if path.is_file():
            mark = b"x" if path.stat().st_mode & stat.S_IXUSR else b"-"
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256")
        else:
            mark, content = b"l", hashlib.sha256(os.fsencode(path.readlink()))
        digest.update(os.fsencode(path.relative_to(folder)) + b"\0" + mark + content.digest())
    return digest.hexdigest()


def _files(folder: Path, *, top: bool = False) -> Iterator[Path]:
    """Tasks may share their tests by a link. A link to a folder further down is one inside the container."""
    for path in folder.iterdir():
        if path.name in _LITTER or (top and path.name == ".git"):
            continue
        if path.is_dir() and (top or not path.is_symlink()):
            yield from _files(path)
        elif path.is_file() or path.is_symlink():
            yield path


def load_tasks(
    loader: Loader, folder: Path, *, title: str = "", kind: SuiteKind = "private", seed: int | None = None
) -> Checked:
    """With a seed the limit takes a sample."""

    def questions(problems: list[Problem]) -> Iterator[tuple[Question, None]]:
        for task in tasks:
            try:
                yield _question(task), None
            except _Broken as broken:
                problems.append(Problem(" ".join(map(str, broken.args))))
            except OSError as error:
                problems.append(Problem(f"{error.filename} cannot be read ({error.strerror}). Check its permissions."))

    def document(problems: list[Problem]) -> Document:
        if not tasks:
            raise refusal("the folder holds no task, which is a folder with task.toml and instruction.md.")
        header = {"name": title or as_text(folder.resolve().name)}
        return Document(header, questions(problems), kind=kind)

    tasks = tasks_in(folder)
    checked = loader.load_document(folder, document, seed)
    return checked._replace(info=checked.info and structs.replace(checked.info, tasks=True))


def _question(task: Path) -> Question:
    try:
        settings = msgspec.toml.decode(_text(task / "task.toml"), type=_Settings)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _Broken(task / "task.toml", f"is not valid: {error}.") from None
    if not (instruction := _text(task / "instruction.md")).strip():
        raise _Broken(task / "instruction.md", "is empty. Say there what the agent must do.")
    if not (task / "tests/test.sh").is_file():
        raise _Broken(task / "tests/test.sh", "is missing. It must write a reward to /logs/verifier/reward.txt.")
    if not (settings.environment.docker_image or (task / "environment").is_dir()):
        raise _Broken(task / "environment", "is missing. Put a Dockerfile there, or name a docker_image in task.toml.")
    path = task.resolve()
    if not str(path).isprintable():
        raise _Broken(task, "has a character in its path that cannot be shown. Rename it.")
    prompt = {
        "messages": [{"role": "user", "content": instruction}],
        "task": {"path": str(path), "sha256": fingerprint(task)},
    }
    category, tags = settings.metadata.category or DEFAULT_CATEGORY, settings.metadata.tags
    return Question(path.name, category, msgspec.json.encode(prompt).decode(), _GRADER, tags)


def _text(path: Path) -> str:
    if not path.is_file():
        raise _Broken(path, "is missing. Every task needs one.")
    if path.stat().st_size > _MAX_TEXT_MB * 10**6:
        raise _Broken(path, f"is past the limit of {_MAX_TEXT_MB} MB. Put data in the environment instead.")
    try:
        text = path.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        raise _Broken(path, "is not UTF-8, which is all that Harbor reads. Save it as that.") from None
    if path.suffix == ".toml" and text.startswith("\ufeff"):
        raise _Broken(path, "begins with a byte order mark, which TOML forbids. Save it as UTF-8 without one.")
    return text
