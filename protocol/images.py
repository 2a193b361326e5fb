"""How a prompt names an image. It holds the hash and the size in pixels, and the bytes lie beside the log."""

import hashlib
import re
from base64 import b64encode
from typing import Any, NamedTuple, Self

PART_TYPE = "image"
# Quotes are escaped in any text, so only a part can match.
PART = re.compile(r'\{"type":"image","sha256":"([0-9a-f]{64})","format":"([a-z]+)","width":(\d+),"height":(\d+)\}')
_SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.S
)


class Image(NamedTuple):
    sha256: str
    format: str
    width: int
    height: int

    @classmethod
    def matched(cls, part: re.Match[str]) -> Self:
        return cls(part[1], part[2], int(part[3]), int(part[4]))

    @classmethod
    def of_part(cls, part: dict[str, Any]) -> Self:
        return cls(*(part[name] for name in cls._fields))

    @property
    def part(self) -> dict[str, Any]:
        return {"type": PART_TYPE, **self._asdict()}

    @property
    def file_name(self) -> str:
        return f"{self.sha256}.{self.format}"

    @property
    def short_name(self) -> str:
        return f"{self.sha256[:8]}.{self.format}, {self.width}×{self.height}"

    def data_url(self, data: bytes) -> str:
        return f"data:image/{self.format};base64,{b64encode(data).decode()}"


def images_in(prompt: str) -> list[Image]:
    return list(map(Image.matched, PART.finditer(prompt))) if has_images(prompt) else []


def has_images(prompt: str) -> bool:
    return '"type":"image"' in prompt and PART.search(prompt) is not None


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def format_of(data: bytes) -> str | None:
    """By its first bytes, if it is one that providers take."""
    found = _SIGNATURES.match(data)
    return found.lastgroup if found else None
