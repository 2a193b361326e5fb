"""The images of the questions that a page shows. Each is embedded once, however often it is shown."""

import io
from base64 import b64encode
from typing import NamedTuple

from actors.store.images import DamagedImageError, ImageStore
from actors.store.reader import LogReader
from protocol.images import Image

_LONGEST_SIDE = 1024


class Picture(NamedTuple):
    id: str
    name: str
    # Empty if the stored image is damaged.
    url: str = ""
    width: int = 0
    height: int = 0


class Gallery:
    def __init__(self) -> None:
        self.pictures: dict[str, Picture] = {}

    def show(self, log: LogReader, images: list[Image]) -> list[Picture]:
        """Give it only those of a question that the page may show."""
        for image in images:
            if image.sha256 not in self.pictures:
                self.pictures[image.sha256] = _picture(image, ImageStore(log.folder))
        return [self.pictures[image.sha256] for image in images]


def _picture(image: Image, store: ImageStore) -> Picture:
    """A smaller copy, which also leaves out where and when a photograph was taken."""
    import PIL.Image
    import PIL.ImageOps

    missing = Picture(f"image-{image.sha256[:16]}", image.short_name)
    try:
        with PIL.Image.open(io.BytesIO(store.read(image)), formats=[image.format]) as whole:
            whole.draft(None, (_LONGEST_SIDE, _LONGEST_SIDE))
            small = PIL.ImageOps.exif_transpose(whole).convert("RGBA")
    except (DamagedImageError, OSError, KeyError, ValueError):
        return missing
    small.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    small.info.clear()
    small.save(written := io.BytesIO(), "webp")
    url = f"data:image/webp;base64,{b64encode(written.getvalue()).decode()}"
    return missing._replace(url=url, width=small.width, height=small.height)
