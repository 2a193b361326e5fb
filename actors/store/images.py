"""A run's images. Each lies beside the log once, under its hash, and is checked whenever it is read."""

import io
import os
import re
from collections.abc import Collection
from pathlib import Path

from msgspec import structs

from actors.replacing import replacing
from actors.store.renames import FollowedFolder
from protocol.errors import FreshBenchError
from protocol.images import PART, Image, hash_of
from protocol.questions import ImageSource, Question
from suites.identity import images_of

FOLDER = "images"


class DamagedImageError(FreshBenchError):
    def __init__(self, path: Path, problem: str) -> None:
        advice = "Copy the original to that path, whose name is its SHA-256, or start a new run."
        super().__init__(f"The image {path} {problem}. {advice}", code="store")
        self.name = f"{path.stem[:8]}{path.suffix}"


def _read(path: Path, image: Image) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise DamagedImageError(path, f"cannot be read ({error.strerror})") from None
    if hash_of(data) != image.sha256:
        raise DamagedImageError(path, "is damaged")
    return data


class ImageStore:
    def __init__(self, run_folder: Path) -> None:
        # A working copy only links to the images in the run's own folder.
        self._folder = FollowedFolder((run_folder / FOLDER).resolve().parent)
        self._added: set[str] = set()

    def _path(self, image: Image) -> Path:
        return self._folder.path / FOLDER / image.file_name

    def read(self, image: Image) -> bytes:
        return _read(self._path(image), image)

    def inlined(self, messages: str, as_png: Collection[str]) -> str:
        """In plain Chat Completions form, with a data URL for each image. `as_png` holds the formats to convert."""

        def part(named: re.Match[str]) -> str:
            data = self.read(image := Image.matched(named))
            if image.format in as_png:
                image, data = image._replace(format="png"), _png(data)
            return f'{{"type":"image_url","image_url":{{"url":"{image.data_url(data)}"}}}}'

        return PART.sub(part, messages)

    def lend(self, question: Question) -> Question:
        """One of this run's questions, as another run can add it."""
        sources = tuple(ImageSource(os.fsencode(self._path(image))) for image in images_of(question))
        return structs.replace(question, image_sources=sources) if sources else question

    def add(self, question: Question) -> Question:
        """Stores its images, and gives it as the log holds it."""
        for image, source in zip(images_of(question), question.image_sources, strict=False):
            if image.sha256 not in self._added:
                self._write(self._path(image), source.data or _fetched(Path(os.fsdecode(source.path)), image))
                self._added.add(image.sha256)
        return structs.replace(question, image_sources=())

    def _write(self, path: Path, data: bytes) -> None:
        try:
            path.parent.mkdir(0o700, exist_ok=True)
            with replacing(path, ".", synced=True) as stream:
                stream.write(data)
        except OSError as error:
            message = f"An image could not be stored in {path.parent} ({error.strerror})."
            raise FreshBenchError(f"{message} Free some disk space, and start again.", code="store") from None

    def sync(self) -> None:
        """Makes the names last too. It comes before the plan is committed, so no run exists without its images."""
        for folder in (self._folder.path / FOLDER, self._folder.path) if self._added else ():
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _png(data: bytes) -> bytes:
    """With the very same pixels."""
    import PIL.Image

    with PIL.Image.open(io.BytesIO(data)) as picture:
        picture.save(written := io.BytesIO(), "png", compress_level=3, exif=picture.getexif())
    return written.getvalue()


def _fetched(path: Path, image: Image) -> bytes:
    try:
        return _read(path, image)
    except DamagedImageError:
        if path.name == image.file_name:
            raise
        raise FreshBenchError(f"{path} changed while its suite was read. Start again.", code="usage") from None
