"""Finds the images that a question names, and refuses those that a provider would."""

import copy
import io
import os
import re
import warnings
from base64 import b64decode
from pathlib import Path
from typing import Any

from protocol.images import Image, format_of, hash_of
from protocol.questions import ImageSource
from suites.parsing.nodes import Invalid, refusal
from suites.schema.fields import is_null
from suites.schema.images import FoundImage, FoundImages
from suites.tables.cells import EmbeddedImage

# The least that any of the large providers takes.
MAX_MB = 20
MAX_SIDE = 8000
MAX_IMAGES = 100

_DATA_URL = re.compile(r"data:image/[\w.+-]+;base64,")
_URL = re.compile(r"[A-Za-z][\w+.-]+://")
_UNSUPPORTED = "is no PNG, JPEG, WebP or GIF image. Convert it to one of those."
_TOO_MANY_PIXELS = f"is past the limit of {MAX_SIDE:,} pixels a side. Scale it down."
_PLAIN_PATH = re.compile(r"[\w ./@+~()-]{1,200}\.\w{2,5}")


class ImageFinder:
    """One serves a suite. Paths count from `folder`, and only those from the user's own code may lead out of it.

    Without a folder, every image must be embedded. `saved` is where rows in memory have left theirs.
    """

    def __init__(self, folder: Path | None, *, confined: bool = True, saved: Path | None = None) -> None:
        self._folder, self._confined, self._saved = folder, confined, saved
        self._files: dict[str, FoundImage] = {}

    def with_found(self, question: dict[str, Any]) -> dict[str, Any]:
        """With what is found in place of its `images` and its follow-ups'. The last request holds them all."""
        so_far: list[FoundImage] = []

        def found(node: dict[str, Any]) -> dict[str, Any]:
            if "images" in node:
                node = copy.copy(node)
                node["images"] = self._find(node["images"], so_far)
            return node

        question = found(question)
        if isinstance(later := question.get("follow_ups"), list):
            question, later = copy.copy(question), copy.copy(later)
            later[:] = (found(each) if isinstance(each, dict) else each for each in later)
            question["follow_ups"] = later
        return question

    def _find(self, node: Any, so_far: list[FoundImage]) -> FoundImages | Invalid:
        if type(node) is Invalid:
            return node
        try:
            if len(so_far) + len(entries := _entries(node)) > MAX_IMAGES:
                raise refusal(f"are past the limit of {MAX_IMAGES} for one question. Leave some out.")
            found, room = FoundImages(), MAX_MB * 10**6 - sum(image.size for image in so_far)
            for entry in entries:
                found.append(image := self._named(entry))
                if (room := room - image.size) < 0:
                    raise refusal(f"are past the limit of {MAX_MB} MB for one question. Scale them down.")
        except Invalid as invalid:
            return invalid
        so_far += found
        return found

    def _named(self, entry: str) -> FoundImage:
        try:
            if isinstance(entry, EmbeddedImage):
                return _checked(entry.data)
            if start := _DATA_URL.match(entry):
                return _checked(_decoded(entry[start.end() :]))
            if entry not in self._files:
                path = self._path(entry)
                self._files[entry] = _checked(_read(path), path)
            return self._files[entry]
        except Invalid as invalid:
            # Anything else may be a prompt in the wrong column, which no message may quote.
            which = f"names {entry}, which" if _PLAIN_PATH.fullmatch(entry) else "has one that"
            raise refusal(f"{which} {invalid.problems[0].advice}") from None

    def _path(self, name: str) -> Path:
        if _URL.match(name):
            raise refusal("is an address. Download the file, or have the provider fetch it with an `image_url` part.")
        if self._folder is None:
            raise refusal("is a path, and this table has no folder. Use a table with the images embedded.")
        if "\0" in name:
            raise refusal("is no path. Correct it.")
        if self._saved and EmbeddedImage.NAME.fullmatch(name):
            return self._saved / name
        path = Path(os.path.realpath(self._folder / name))
        if self._confined and not path.is_relative_to(os.path.realpath(self._folder)):
            raise refusal("is not in the suite's own folder or below it. Move the file, or the suite.")
        return path


def _entries(node: Any) -> list[str]:
    if isinstance(node, list):
        return [entry for item in node for entry in _entries(item)]
    if isinstance(node, dict):
        # As Hugging Face stores an image.
        if not node or not node.keys() <= {"bytes", "path"}:
            raise refusal("must be a list of paths, such as [receipt.png].")
        if not (entries := _entries(node.get("bytes")) or _entries(node.get("path"))):
            raise refusal(f"has one that {_UNSUPPORTED}")
        return entries
    return [] if node is None or is_null(node) or not node.strip() else [node]


def _decoded(text: str) -> bytes:
    try:
        return b64decode(text, validate=True)
    except ValueError:
        raise refusal("is not valid base64. Encode it again.") from None


def _read(path: Path) -> bytes:
    try:
        # Opening a pipe would wait for ever.
        if path.exists() and not path.is_file():
            raise refusal("is not a file. Name an image.")
        with path.open("rb") as file:
            return file.read(MAX_MB * 10**6 + 1)
    except OSError as error:
        raise refusal(f"cannot be read ({error.strerror}). Check the path and its permissions.") from None


def _checked(data: bytes, path: Path | None = None) -> FoundImage:
    if len(data) > MAX_MB * 10**6:
        raise refusal(f"is past the limit of {MAX_MB} MB. Scale it down.")
    if not (kind := format_of(data)):
        raise refusal(_UNSUPPORTED)
    image = Image(hash_of(data), kind, *_size(data, kind))
    return FoundImage(image, ImageSource(os.fsencode(path)) if path else ImageSource(data=data), len(data))


def _size(data: bytes, kind: str) -> tuple[int, int]:
    """It goes through all the data, in the quickest way that its format has."""
    import PIL.Image

    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(io.BytesIO(data), formats=[kind]) as picture:
            if max(size := picture.size) > MAX_SIDE:
                raise refusal(_TOO_MANY_PIXELS)
            # A camera's JPEG may have a depth map or a preview as its second frame.
            if kind != "jpeg" and getattr(picture, "is_animated", False):
                raise refusal("is animated. Save one frame of it.")
            if kind == "png":
                picture.verify()
            else:
                picture.draft(None, (1, 1))
                picture.load()
    except Invalid:
        raise
    except PIL.Image.DecompressionBombError:
        raise refusal(_TOO_MANY_PIXELS) from None
    except Exception:  # Pillow's readers raise many kinds.
        raise refusal("is damaged or cut short. Save it again.") from None
    return size
