"""A question's `images`, once the loader has found them, and where they go in its messages."""

from typing import Annotated, Any, NamedTuple

from protocol.images import Image
from protocol.questions import ImageSource
from suites.parsing.nodes import refusal


class FoundImage(NamedTuple):
    image: Image
    source: ImageSource


class FoundImages(list[FoundImage]):
    """No file gives one."""

    __slots__ = ()


def _read_images(node: Any) -> FoundImages:
    if type(node) is not FoundImages:
        raise refusal("belongs to a question. Move it there.")
    return node


Images = Annotated[str | tuple[str, ...], _read_images]


def with_images(messages: list[dict[str, Any]], images: FoundImages) -> list[dict[str, Any]] | None:
    """They go before the text of the last user message, where models read them best. None if there is no such."""
    place = next((place for place in reversed(range(len(messages))) if messages[place]["role"] == "user"), None)
    if place is None:
        return None
    content = messages[place]["content"]
    if isinstance(content, str):
        content = [{"type": "text", "text": content}] if content else []
    message = messages[place] | {"content": [*(found.image.part for found in images), *content]}
    return [*messages[:place], message, *messages[place + 1 :]]
