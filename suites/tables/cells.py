"""A cell's value, whichever library read it: text, an int, a Decimal, a bool, a list, a dict, or None if empty."""

import datetime
import io
import math
import os
import re
import uuid
from decimal import Decimal
from typing import Any, Self

import msgspec

from protocol.images import format_of, hash_of
from suites.parsing.nodes import JSON_NULL, Plain, refusal

Row = dict[str, Any]

# Past this, a float that has no decimals is not thereby a whole number.
_EXACT_FLOATS = 2**53


class EmbeddedImage(str):
    """A cell that holds bytes, which only `images` can use. As text it is a short name, made from their hash."""

    NAME = re.compile(r"bytes-[0-9a-f]{16}\.[a-z]+")
    data: bytes

    @classmethod
    def of(cls, data: bytes, kind: str) -> Self:
        image = cls(f"bytes-{hash_of(data)[:16]}.{kind}")
        image.data = data
        return image


def text_of_image(value: Any) -> str:
    if not isinstance(value, EmbeddedImage):
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return str(value)


def embedded_images(value: Any) -> list[EmbeddedImage]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [image for item in items for image in embedded_images(item)]
    return [value] if type(value) is EmbeddedImage else []


_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=text_of_image)


def folded(heading: str) -> str:
    """What headings have in common that differ only in letter case, spaces and hyphens."""
    # Files joined end to end keep their byte order marks.
    return "_".join(heading.lstrip("\ufeff").lower().replace("-", " ").split())


def cell(value: Any) -> Any:
    """A whole number has no decimals, a date is in ISO form, and NaN is empty."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        return int(value) if value.is_integer() and abs(value) <= _EXACT_FLOATS else Decimal(str(value))
    if isinstance(value, Decimal):
        return value if value.is_finite() else cell(float(value))
    if isinstance(value, dict):
        return {str(key): cell(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [cell(item) for item in value]
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta | uuid.UUID):
        return str(value)
    if isinstance(value, bytes):
        if kind := format_of(value):
            return EmbeddedImage.of(value, kind)
        try:
            return value.decode()
        except UnicodeDecodeError:
            return EmbeddedImage.of(value, "bin")
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    # Pillow's images.
    if hasattr(value, "getbands"):
        (value.convert("RGB") if value.mode in ("CMYK", "YCbCr") else value).save(saved := io.BytesIO(), "png")
        return cell(saved.getvalue())
    # NumPy's numbers and arrays.
    if hasattr(value, "tolist"):
        return cell(value.tolist())
    raise refusal(f"has a cell of the type {type(value).__name__}. Make it text, a number, a date, a list or a dict.")


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal) and abs(value.adjusted()) < 100:
        return f"{value:f}"
    return "" if value is None else cell_json(value)


def node_of(value: Any) -> Any:
    """A cell as the node that the same JSON gives."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return [node_of(item) for item in value]
    if isinstance(value, dict):
        return {key: node_of(item) for key, item in value.items()}
    return JSON_NULL if value is None else Plain(cell_text(value))


def cell_json(value: Any) -> str:
    return _encoder.encode(value).decode()
