"""What a provider needs back of a reply, beyond what its Response holds: `Response.as_sent`, written and read."""

from collections.abc import Callable
from typing import Any

from msgspec import DecodeError, Struct, json, structs

from actors.wire.values import well_formed
from protocol.answers import Response

# An object with this one key stands for a text that the Response holds, so that none is stored twice.
_HELD = "$held"
_SEALS = ("signature", "encrypted_content", "data")


class AsSent(Struct, omit_defaults=True, gc=False):
    # One for each tool call, None where the server gave none.
    ids: list[str | None] = []
    # Only where they differ from the Response's: the text with its marks, and the reasoning that came apart from it.
    text: str | None = None
    reasoning: str | None = None
    # Chat Completions: where the reasoning came, and Gemini's signatures for the message and for each call.
    reasoning_field: str | None = None
    extra_content: Any = None
    call_extras: list[Any] = []
    # In order: OpenRouter's `reasoning_details`, Anthropic's content blocks, or the output items of Responses.
    details: list[Any] = []
    blocks: list[Any] = []
    items: list[Any] = []


_decode = json.Decoder(AsSent).decode


def extend(part: dict[str, Any], name: str, piece: Any) -> None:
    """Add a piece from a stream to one of the part's texts."""
    if isinstance(piece, str):
        # Taken out first, so that Python can grow it in place.
        text = part.pop(name, None)
        text = text if isinstance(text, str) else ""
        text += piece
        part[name] = text


def packed(sent: AsSent, response: Response, mask: Callable[[str], str]) -> str:
    """With keys masked. What is signed is left out if it holds one, as its provider would refuse it changed."""

    def masked(value: Any) -> Any:
        return _with_texts(value, lambda text: mask(well_formed(text)), keys=True)

    def whole(value: Any) -> Any:
        return value if masked(value) == value else None

    def parts(given: list[Any]) -> list[Any]:
        if not given:
            return given
        # A stream may split a surrogate pair.
        given = _with_texts(given, well_formed)
        clean = masked(given)
        sealed = [any(map(part.get, _SEALS)) for part in given]
        # A provider checks a reply's signed parts as one sequence.
        if any(is_sealed and ours != theirs for is_sealed, ours, theirs in zip(sealed, clean, given, strict=True)):
            clean = [part for part, is_sealed in zip(clean, sealed, strict=True) if not is_sealed]
            clean = [{name: value for name, value in part.items() if name != "id"} for part in clean]
        held = {text: {_HELD: place} for place, text in enumerate(_held(response)) if text}
        return list(_with_texts(clean, lambda text: held.get(text, text)))

    text, reasoning = masked(sent.text), masked(sent.reasoning)
    stored = AsSent(
        ids=list(map(whole, sent.ids)),
        text=None if text == response.content else text,
        reasoning=None if reasoning == (response.reasoning_content or "") else reasoning,
        reasoning_field=sent.reasoning_field,
        extra_content=whole(sent.extra_content),
        call_extras=list(map(whole, sent.call_extras)) if any(sent.call_extras) else [],
        details=parts(sent.details),
        blocks=parts(sent.blocks),
        items=parts(sent.items),
    )
    return json.encode(stored).decode()


def unpacked(response: Response) -> AsSent:
    """With `text` and `reasoning` filled in. A reply that has no `as_sent` is its visible text and its calls."""
    try:
        sent = _decode(response.as_sent or "")
    except (DecodeError, RecursionError):
        written = [call.arguments for call in response.tool_calls if not call.name]
        return AsSent(text="\n".join(filter(None, (response.content, *written))), reasoning="")
    held = _held(response)
    if sent.details or sent.blocks or sent.items:
        lists = {name: _restored(getattr(sent, name), held) for name in ("details", "blocks", "items")}
        sent = structs.replace(sent, **lists)
    sent.text = held[0] if sent.text is None else sent.text
    sent.reasoning = held[1] if sent.reasoning is None else sent.reasoning
    return sent


def _held(response: Response) -> tuple[str, str]:
    return response.content, response.reasoning_content or ""


def _with_texts(value: Any, change: Callable[[str], Any], *, keys: bool = False) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_with_texts(each, change, keys=keys) for each in value]
    if isinstance(value, dict):
        return {change(name) if keys else name: _with_texts(each, change, keys=keys) for name, each in value.items()}
    return value


def _restored(value: Any, held: tuple[str, str]) -> Any:
    if isinstance(value, list):
        return [_restored(each, held) for each in value]
    if not isinstance(value, dict):
        return value
    return held[bool(value[_HELD])] if _HELD in value else {name: _restored(each, held) for name, each in value.items()}
