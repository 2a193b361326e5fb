"""What a model's name tells of how it must be asked, whichever host or gateway serves it."""

import re
from typing import Literal

from msgspec import structs

from protocol.plan import Price, Target

# Which questions only the Responses API can take.
Need = Literal["none", "with tools", "all"]

_RESPONSES_ONLY = r"(gpt-\d|o\d).*-(pro|codex|deep-research)\b|codex-|computer-use-"
_LEAST_CACHED = {
    r"opus-4-[56]\b|haiku-4": 4096,
    r"opus-4-7|mythos-preview|claude-3.*haiku": 2048,
    r"opus-4|sonnet-4|sonnet-5(?!-\d\b)|claude-3": 1024,
}


def _version(family: str, model: str) -> tuple[int, int] | None:
    found = re.search(rf"\b{family}-(\d)(?:\.(\d+))?(?!\d)", model.lower())
    return (int(found[1]), int(found[2] or 0)) if found else None


def responses_needed(target: Target) -> Need:
    if re.match(_RESPONSES_ONLY, target.model):
        return "all"
    # Chat Completions takes no tools beside reasoning from GPT-5.4, and reasoning is on by default from 5.6.
    effort, version = target.sampling.reasoning_effort, _version("gpt", target.model) or (0, 0)
    return "with tools" if effort != "none" and version >= ((5, 4) if effort else (5, 6)) else "none"


def charges_unasked_writes(model: str) -> bool:
    """Unless told otherwise, it writes every prompt to its cache, for a fee."""
    return (_version("gpt", model) or (0, 0)) >= (5, 6)


def least_cached_tokens(model: str) -> int:
    known = (tokens for names, tokens in _LEAST_CACHED.items() if re.search(names, model.replace(".", "-")))
    return next(known, 512 if "claude" in model else 1024)


def price_of(target: Target) -> Price | None:
    """With what the model's maker charges for its cache, at most, where the price does not say."""
    if not (price := target.price):
        return None
    model, gpt = target.model, _version("gpt", target.model)
    if price.cache_write is None and (gpt < (5, 6) if gpt else re.search(r"(^|/)o\d\b", model)):
        price = structs.replace(price, cache_write=price.input)
    if price.cached_input is None and ("claude" in model or (gpt or (0, 0)) >= (5, 0)):
        price = structs.replace(price, cached_input=price.input / 10)
    return price


def ignores_sampling(model: str) -> bool:
    """It accepts `temperature`, `top_p` and `top_k`, and does nothing with them."""
    if re.search(r"gemini-(3\.5-flash-lite|flash(-lite)?-latest)", model):
        return True
    return (_version("gemini", model) or (0, 0)) >= (3, 6)


def wants_signatures(model: str) -> bool:
    """It refuses a tool call in the history that has no thought signature."""
    return (_version("gemini", model) or (0, 0)) >= (3, 0)


def always_reasons(model: str) -> bool:
    return "gpt-oss" in model.lower()
