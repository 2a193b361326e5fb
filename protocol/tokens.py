"""How many tokens a request uses, where no server has said. Estimates, budgets and rate limits all go by this."""

from math import ceil
from typing import Any

from msgspec import json

from protocol.answers import Response, Turn
from protocol.images import PART_TYPE, Image, images_in
from protocol.likelihoods import is_raw, read_raw

CHARACTERS_PER_TOKEN = 4
# Providers charge an image by its pixels, and scale a large one down. These are Anthropic's, the finest of them.
PATCH_PIXELS, _MOST_PATCHES = 28, 4784
# Where the pixels are not known: about a megapixel.
ATTACHMENT_TOKENS = 1600
_ATTACHMENTS = ('"image"', '"image_url"', '"input_audio"', '"file"')


def rough_prompt_tokens(prompt: str) -> int:
    size, attachments = len(prompt), []
    if is_raw(prompt):
        raw = read_raw(prompt)
        # The text is sent again with each ending.
        size += len(raw.text) * len(raw.endings)
    if any(kind in prompt for kind in _ATTACHMENTS):
        contents = (message.get("content") for message in json.decode(prompt).get("messages", ()))
        parts = (part for content in contents if isinstance(content, list) for part in content)
        attachments = [part for part in parts if part.get("type") != "text"]
        size -= sum(len(json.encode(part).decode()) for part in attachments)
    return size // CHARACTERS_PER_TOKEN + 1 + sum(map(_attachment_tokens, attachments))


def _attachment_tokens(part: dict[str, Any]) -> int:
    return image_tokens(Image.of_part(part)) if part.get("type") == PART_TYPE else ATTACHMENT_TOKENS


def image_tokens(image: Image) -> int:
    return min(ceil(image.width / PATCH_PIXELS) * ceil(image.height / PATCH_PIXELS), _MOST_PATCHES)


def written_tokens(response: Response) -> int:
    """Some servers say 0 for what they have not counted."""
    if response.completion_tokens:
        return response.completion_tokens
    texts = (response.content, response.reasoning_content or "", *(call.arguments for call in response.tool_calls))
    return sum(len(text) // CHARACTERS_PER_TOKEN + 1 for text in texts if text)


def rough_turn_tokens(turn: Turn) -> int:
    """What it adds to each later request of its conversation."""
    told = len(turn.messages) // CHARACTERS_PER_TOKEN + sum(map(image_tokens, images_in(turn.messages)))
    return written_tokens(turn.response) + told


def rough_request_tokens(prompt: str, history: tuple[Turn, ...]) -> int:
    if not history:
        return rough_prompt_tokens(prompt)
    if counted := history[-1].response.prompt_tokens:
        return counted + rough_turn_tokens(history[-1])
    return rough_prompt_tokens(prompt) + sum(map(rough_turn_tokens, history))
