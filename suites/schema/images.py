"""A question's `images`, once the loader has found them, and where they go in its messages."""

from typing import Annotated, Any, NamedTuple

from protocol.images import Image
from protocol.questions import ImageSource
from suites.parsing.nodes import refusal


class FoundImage(NamedTuple):
    image: Image
    source: ImageSource
    size: int


class FoundImages(list[FoundImage]):
    """No file gives one."""

    __slots__ = ()


def _read_images(node: Any) -> FoundImages:
    if type(node) is not FoundImages:
        raise refusal("belongs to a question or a follow-up. Move it there.")
    return node


Images = Annotated[str | tuple[str, ...], _read_images]


def after_images(content: str | list[Any], images: FoundImages) -> list[Any]:
    """They go before a message's text, where models read them best."""
    if isinstance(content, str):
        content = [{"type": "text", "text": content}] if content else []
    return [*(found.image.part for found in images), *content]


def with_images(messages: list[dict[str, Any]], images: FoundImages) -> list[dict[str, Any]] | None:
    """They go in the last user message. None if there is no such."""
    place = next((place for place in reversed(range(len(messages))) if messages[place]["role"] == "user"), None)
    if place is None:
        return None
    message = messages[place] | {"content": after_images(messages[place]["content"], images)}
    return [*messages[:place], message, *messages[place + 1 :]]
