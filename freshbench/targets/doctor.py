"""Finds out what an endpoint can do, through the client that runs use.

Every request is bounded in tokens and time. A check holds no key and no text of a reply.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from difflib import get_close_matches
from typing import Literal
from urllib.parse import urljoin

from msgspec import Struct, structs

from actors.providers import PROVIDERS
from actors.worker.http.client import Client
from freshbench.base.settings import Settings
from freshbench.base.wording import duration, plural
from protocol.answers import Failure, Response
from protocol.messages import Ask
from protocol.plan import Credentials, Target

_CHAT_TOKENS = 32
# Leaves a reasoning model some room to think before it calls.
_TOOL_TOKENS = 512
_NAMES_SHOWN = 3

_GREETING = json.dumps({"messages": [{"role": "user", "content": "Reply with the word ready."}]})
_TOOL = {
    "name": "get_tide",
    "description": "Get the time of the next high tide in a harbour.",
    "parameters": {"type": "object", "properties": {"harbour": {"type": "string"}}, "required": ["harbour"]},
}
_TOOL_PROMPT = json.dumps(
    {
        "messages": [{"role": "user", "content": "Call get_tide for the harbour of Brest."}],
        "tools": [{"type": "function", "function": _TOOL}],
    }
)


class Check(Struct, frozen=True):
    name: str
    status: Literal["PASS", "WARN", "FAIL", "UNVERIFIED"]
    detail: str


def unverified(settings: Settings, chosen: Target | None) -> list[Check]:
    """The providers that are set up, and that of the chosen model. A request may cost money, so none is made."""
    models = dict.fromkeys(settings.configured_providers(), "MODEL")
    if chosen:
        models[chosen.provider] = chosen.model
    return [
        Check(name, "UNVERIFIED", f"{_set_up(name, settings)} Try it: freshbench doctor --probe --model {name}/{model}")
        for name, model in models.items()
    ]


def _set_up(name: str, settings: Settings) -> str:
    variables = filter(settings.is_set, (PROVIDERS[name].key_variable, PROVIDERS[name].url_variable))
    return f"Set up by {' and '.join(variables) or 'flags'}, and not contacted."


async def probe(target: Target, credentials: Credentials, timeout_s: float) -> Check:
    """Exactly one request, and so without the temperature, which some models refuse."""
    target = structs.replace(target, pace=structs.replace(target.pace, timeout_s=timeout_s))
    async with _client(target, credentials, _CHAT_TOKENS) as client:
        outcome = await client.ask_once(Ask(0, 0, _GREETING, stream=False, omit_temperature=True))
    if isinstance(outcome, Failure):
        return Check("probe", "FAIL", _advice(outcome, target))
    return Check("probe", "PASS", f"{target.name} answered in {_time(outcome.latency_ms)}.")


async def examine(target: Target, credentials: Credentials, timeout_s: float) -> AsyncIterator[Check]:
    """Gives each check as it is made. Only `chat` can fail, and then it is the last."""
    target = structs.replace(target, pace=structs.replace(target.pace, timeout_s=timeout_s))
    async with _client(target, credentials, _CHAT_TOKENS) as client:
        yield _models(await client.list_models(), target.model)
        whole = await _ask(client, _GREETING, stream=False)
        if isinstance(whole, Failure):
            yield Check("chat", "FAIL", await _likely_cause(whole, target, credentials))
            return
        yield Check("chat", "PASS", f"Answered in {_time(whole.latency_ms)}.")
        # After the chat, since a server that loads models on demand has no tokenizer until then.
        yield await _tokenizer(client, timeout_s)
        streamed = await _ask(client, _GREETING, stream=True)
    yield _streaming(streamed)
    # Runs stream where they can, so the stream's figures are those that they will get.
    reply = streamed if isinstance(streamed, Response) else whole
    yield _usage(reply, whole)
    yield _reasoning(reply)
    yield _timings(reply)
    async with _client(target, credentials, _TOOL_TOKENS) as client:
        yield _tool_calls(await _ask(client, _TOOL_PROMPT, stream=reply.streamed))


@asynccontextmanager
async def _client(target: Target, credentials: Credentials, max_tokens: int) -> AsyncIterator[Client]:
    sampling = structs.replace(target.sampling, max_tokens=max_tokens)
    client = Client(structs.replace(target, sampling=sampling), credentials)
    try:
        yield client
    finally:
        await client.close()


async def _ask(client: Client, prompt: str, *, stream: bool) -> Response | Failure:
    order = Ask(case=0, target=0, prompt=prompt, stream=stream)
    outcome = await client.ask(order)
    if isinstance(outcome, Failure) and outcome.refuses_temperature:
        return await client.ask(structs.replace(order, omit_temperature=True))
    return outcome


def _time(milliseconds: float | None) -> str:
    return duration((milliseconds or 0) / 1000)


def _why(failure: Failure) -> str:
    """The server's words are given only for an error status, where they cannot be a reply, and never as a page."""
    quotable = failure.cause.startswith("HTTP") and failure.detail[:1] not in ("", "<")
    said = f', "{" ".join(failure.detail.split())[:200]}"' if quotable else ""
    return f"{failure.cause}{said}"


async def _likely_cause(failure: Failure, target: Target, credentials: Credentials) -> str:
    wrong_path = failure.kind in ("not_found", "foreign") or failure.cause in ("HTTP 405", "HTTP 501")
    if wrong_path and (others := _other_urls(target.base_url)):
        return await _try_other_urls(others, failure, target, credentials)
    return _advice(failure, target)


def _advice(failure: Failure, target: Target) -> str:
    if failure.cause == "connection timed out" and target.base_url.startswith("https:"):
        # llama.cpp meets a TLS handshake with silence. Trying http:// ourselves would send the key in the clear.
        return f"{failure.advice} If it speaks plain HTTP, begin --base-url with http://."
    if failure.advice:
        return failure.advice
    if failure.kind == "throttled":
        cure = "The server is limiting requests. Try again later."
    elif failure.kind == "unavailable":
        cure = "The server may still be loading the model, or a proxy cannot reach it. Try again shortly."
    elif failure.cause.startswith("timed out"):
        cure = "The model may still be loading, or the server is busy. Try again with a longer --timeout."
    elif failure.cause == "connection lost" and target.base_url.startswith("http:"):
        cure = "If the server speaks TLS, begin --base-url with https://. Otherwise see its log."
    else:
        cure = "Check --model, and see the server's log."
    return f"The chat request to {target.base_url} failed ({_why(failure)}). {cure}"


def _other_urls(base_url: str) -> list[str]:
    """Where the API may be instead. They are on the same host and port, so the key goes nowhere new."""
    guesses = [f"{base_url.removesuffix('/v1')}/v1", urljoin(base_url, "/v1")]
    return [url for url in dict.fromkeys(guesses) if url != base_url]


async def _try_other_urls(urls: list[str], failure: Failure, target: Target, credentials: Credentials) -> str:
    missing = f"There is no chat API at {target.base_url} ({failure.cause})"
    for url in urls:
        async with _client(structs.replace(target, base_url=url), credentials, _CHAT_TOKENS) as client:
            outcome = await _ask(client, _GREETING, stream=False)
        fault = "The URL lacks /v1" if url == f"{target.base_url}/v1" else "The path is wrong"
        if isinstance(outcome, Response):
            return f"{missing}. {fault}: the model answers with --base-url {url}"
        if outcome.kind not in ("not_found", "foreign") and outcome.cause != failure.cause:
            return f"{missing}. Try --base-url {url}, which answers differently ({outcome.cause})."
    return f"{missing}, nor at {' or '.join(urls)}. Another program may have that port: check --base-url."


def _models(listed: Collection[str] | Failure, model: str) -> Check:
    if isinstance(listed, Failure):
        return Check("models", "WARN", f"No model list ({listed.cause}).")
    count = f"{plural(len(listed), 'model')} listed"
    # Ollama lists a model with the tag that it assumes when none is given.
    if model in listed or f"{model}:latest" in listed:
        return Check("models", "PASS", f"{count}, including '{model}'.")
    nearest = get_close_matches(model, [name[:200] for name in listed], _NAMES_SHOWN, cutoff=0)
    offer = f" Nearest: {', '.join(nearest)}." if nearest else ""
    return Check("models", "WARN", f"{count}, but not '{model}'.{offer}")


async def _tokenizer(client: Client, timeout_s: float) -> Check:
    with suppress(TimeoutError):
        if await asyncio.wait_for(client.count_tokens("Count these words."), timeout_s):
            return Check("tokenizer", "PASS", "The server counts tokens on request.")
    return Check("tokenizer", "WARN", "No /tokenize. Reasoning tokens are estimated unless the server counts them.")


def _streaming(outcome: Response | Failure) -> Check:
    if isinstance(outcome, Failure):
        return Check("streaming", "WARN", f"The stream failed ({_why(outcome)}). Run with --no-stream.")
    if not outcome.streamed:
        return Check("streaming", "WARN", "The reply came in one piece, so there is no time to first token.")
    if outcome.time_to_first_token_ms is None:
        return Check("streaming", "WARN", "The stream held no token.")
    chunks = plural(outcome.stream_chunk_count or 0, "chunk")
    return Check("streaming", "PASS", f"First token after {_time(outcome.time_to_first_token_ms)}, {chunks}.")


def _usage(reply: Response, whole: Response) -> Check:
    if reply.prompt_tokens is not None and reply.completion_tokens is not None:
        return Check("usage", "PASS", f"{reply.prompt_tokens} prompt and {reply.completion_tokens} generated tokens.")
    if whole.prompt_tokens is not None and whole.completion_tokens is not None:
        return Check("usage", "WARN", "Token counts come only with --no-stream.")
    return Check("usage", "WARN", "Token counts are missing, so speeds may be unknown.")


def _reasoning(reply: Response) -> Check:
    if reply.reasoning_content:
        return Check("reasoning", "PASS", "Reasoning is kept apart from the answer.")
    if reply.reasoning_tokens:
        return Check("reasoning", "PASS", "Reasoning is counted, though its text is hidden.")
    return Check("reasoning", "WARN", "None came, as is normal for a model that does not reason.")


def _timings(reply: Response) -> Check:
    if reply.throughput_source == "server":
        return Check("timings", "PASS", f"{reply.tokens_per_second:,.1f} tokens a second by the server's clock.")
    if reply.generation_latency_ms is not None:
        return Check("timings", "PASS", "The server gives its own, though this reply was too short for a rate.")
    return Check("timings", "WARN", "The server gives none, so speed is measured end to end.")


def _tool_calls(outcome: Response | Failure) -> Check:
    if isinstance(outcome, Failure):
        return Check("tool calls", "WARN", f"The request with a tool failed ({_why(outcome)}).")
    if any(call.name == _TOOL["name"] and _is_object(call.arguments) for call in outcome.tool_calls):
        return Check("tool calls", "PASS", "The model called the tool that it was offered.")
    if outcome.truncated:
        return Check("tool calls", "WARN", f"No call came within {_TOOL_TOKENS} tokens.")
    if outcome.tool_calls:
        return Check("tool calls", "WARN", "The call had another name, or arguments that are not a JSON object.")
    return Check("tool calls", "WARN", "The model answered in text. It, or its chat template, may not know tools.")


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
