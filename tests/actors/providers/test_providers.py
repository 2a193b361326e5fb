import asyncio
import json

import pytest

from actors.providers import PROVIDERS
from actors.worker.http.client import Client
from protocol.answers import Response, ToolCall
from protocol.messages import Ask
from protocol.plan import Credentials, Price, Sampling, Target
from tests.providers import (
    MESSAGE,
    MESSAGE_EVENTS,
    OLLAMA_CHUNKS,
    OLLAMA_REPLY,
    anthropic_error,
    anthropic_model,
    completion,
    events,
    json_lines,
    openai_error,
    scripted,
)

QUESTION = {"messages": [{"role": "user", "content": "At what temperature does a seed sprout?"}]}
SCHEMA = {"type": "object", "properties": {"at": {"type": "string"}}}
CALLS = [{"id": id_, "type": "function", "function": {"name": "tide", "arguments": '{"at": "x"}'}} for id_ in "ab"]
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CONVERSATION = {
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Look."}, PICTURE]},
        {"role": "assistant", "content": None, "tool_calls": CALLS},
        *({"role": "tool", "tool_call_id": id_, "content": "noon"} for id_ in "ab"),
    ],
    "tools": [{"type": "function", "function": {"name": "tide", "description": "Tides.", "parameters": SCHEMA}}],
}
UPSTREAM = {"upstream_inference_cost": 2, "upstream_inference_prompt_cost": 1, "upstream_inference_completions_cost": 1}
TIDE = ToolCall("tide", '{"at": "Brest"}')


def talk(provider, answer, act, key="key", **target):
    async def run(url):
        client = Client(Target("t", "m", url, provider=provider, **target), Credentials(key))
        try:
            return await act(client)
        finally:
            await client.close()

    with scripted(answer) as server:
        return asyncio.run(run(server.url)), server.requests


def ask(provider, reply, prompt=QUESTION, stream=False, omit=False, lookup=(404, b""), **target):
    """The outcome, and the last request."""
    order = Ask(0, 0, json.dumps(prompt), stream, omit_temperature=omit)
    outcome, requests = talk(provider, lambda sent: reply if sent.body else lookup, lambda it: it.ask(order), **target)
    return outcome, next((sent for sent in reversed(requests) if sent.body), None)


@pytest.mark.parametrize(
    ("provider", "given", "address"),
    [
        ("ollama", "box", "http://box:11434/v1"),
        ("ollama", "0.0.0.0:9", "http://localhost:9/v1"),
        ("ollama", "::1", "http://[::1]:11434/v1"),
        ("ollama", "https://box/", "https://box/v1"),
        ("anthropic", "https://box/a", "https://box/a/v1"),
        ("anthropic", "https://box/v1/?k=1", "https://box/v1?k=1"),
        ("openai", None, "https://api.openai.com/v1"),
    ],
)
def test_addresses(provider, given, address):
    assert PROVIDERS[provider].address(given) == address


def test_openai_gets_its_own_name_for_the_cap_and_no_temperature_when_told():
    openai = PROVIDERS["openai"]
    api = openai.api(Target("t", "m", openai.address(None), sampling=Sampling(max_tokens=9)))
    body = api.body(Ask(0, 0, json.dumps(QUESTION), False, omit_temperature=True))
    assert json.loads(body) == {"model": "m", "max_completion_tokens": 9, **QUESTION}


def test_another_host_gets_the_older_name_for_the_cap_until_it_asks_for_the_newer():
    refusal = 400, openai_error("'max_tokens' is not supported. Use 'max_completion_tokens' instead.", "max_tokens")

    async def three(client):
        order = Ask(0, 0, json.dumps(QUESTION), False)
        return [*await asyncio.gather(client.ask(order), client.ask(order)), await client.ask(order)]

    def answer(sent):
        return refusal if "max_tokens" in sent.body else completion()

    responses, requests = talk("openai", answer, three, sampling=Sampling(max_tokens=9))
    assert [response.content for response in responses] == ["Paris"] * 3
    assert (requests[0].body["max_tokens"], requests[-1].body["max_completion_tokens"]) == (9, 9)
    assert len(requests) <= 5


def test_cost_is_the_providers_figure_then_the_price_then_unknown():
    price = Price(1e6, 2e6, cached_input=0)
    assert ask("openrouter", completion(cost=0.5), price=price)[0].cost_usd == 0.5
    own_key = completion(cost=0.5, is_byok=True, cost_details=UPSTREAM)
    assert ask("openrouter", own_key)[0].cost_usd == 2.5
    assert ask("openai", completion(prompt_tokens_details={"cached_tokens": 4}), price=price)[0].cost_usd == 16
    assert ask("openai", completion() | {"usage": None}, price=price)[0].cost_usd is None
    assert ask("openai", completion())[0].cost_usd is None


def test_the_replica_is_recorded_only_where_there_are_several():
    assert ask("compatible", completion())[0].replica is None
    assert ask("compatible", completion(), replicas=("http://127.0.0.1:1",))[0].replica.endswith("/v1")


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "openrouter", "ollama"])
def test_no_reply_is_sent_to_be_counted(provider):
    thought = Response(reasoning_content="Hm.")
    assert talk(provider, lambda _: {"count": 1}, lambda client: client.count_reasoning(thought)) == (None, [])


def test_openrouter_may_neither_cut_nor_ignore_even_beside_the_users_own_fields():
    extra = json.dumps({"provider": {"order": ["a"]}, "plugins": [{"id": "web"}]})
    _, sent = ask("openrouter", completion(), sampling=Sampling(reasoning_effort="low", extra_body=extra))
    assert sent.body["reasoning"] == {"effort": "low"}
    assert sent.body["provider"] == {"require_parameters": True, "order": ["a"]}
    assert sent.body["plugins"] == [{"id": "web"}, {"id": "context-compression", "enabled": False}]


def test_openrouter_without_a_route_blames_the_temperature_first():
    message = "No endpoints found that can handle the requested parameters."
    failures = [
        ask("openrouter", (404, {"error": {"code": 404, "message": message}}), omit=o)[0] for o in (False, True)
    ]
    assert [(one.kind, one.refuses_temperature) for one in failures] == [("fatal", True), ("fatal", False)]


def test_gemini_counts_its_reasoning_in_the_total_alone():
    response, _ = ask("gemini", completion(total_tokens=40), price=Price(0, 1e6))
    assert (response.reasoning_tokens, response.cost_usd) == (25, 30)


@pytest.mark.parametrize(
    ("provider", "error", "flag"),
    [
        ("openai", openai_error("Only 1 will do.", "temperature", "unsupported_value"), "--temperature"),
        ("compatible", openai_error("Unsupported value: 'temperature' does not support 0"), "--temperature"),
        ("anthropic", anthropic_error("`temperature` is deprecated for this model."), "--temperature"),
        ("anthropic", anthropic_error("`temperature` may only be set to 1 when thinking is enabled"), "--temperature"),
        ("anthropic", anthropic_error("adaptive thinking is not supported on this model"), "--reasoning-effort"),
        ("compatible", openai_error("Unsupported parameter: 'max_tokens' is not supported"), "--max-tokens"),
        ("openai", openai_error("Unrecognized request argument supplied: reasoning_effort"), "--reasoning-effort"),
        ("openai", openai_error("Unsupported parameter: 'top_p'"), "--top-p"),
        ("gemini", [{"error": {"code": 400, "message": 'Unknown name "seed": Cannot find field.'}}], "--sampling-seed"),
        ("ollama", {"error": '"m" does not support thinking'}, "--reasoning-effort"),
    ],
)
def test_a_refused_setting_stops_the_target(provider, error, flag):
    sampling = Sampling(0, 9, 0.5, None if provider == "anthropic" else 1, "low")
    failure, _ = ask(provider, (400, error), sampling=sampling)
    assert (failure.kind, flag in failure.advice) == ("fatal", True)
    assert failure.refuses_temperature == (flag == "--temperature")


@pytest.mark.parametrize(
    "message",
    [
        "'max_tokens' is invalid: this model's maximum context length is 10 tokens",
        "Could not finish the message because max_tokens was reached",
        "Function tools with reasoning_effort are not supported",
        "Bad request: temperature is not supported here",
    ],
)
def test_one_questions_trouble_does_not_stop_the_target(message):
    prompt = {"messages": [{"role": "user", "content": "Say: temperature is not supported here"}]}
    sampling = Sampling(max_tokens=9, reasoning_effort="low")
    assert ask("openai", (400, openai_error(message)), prompt, sampling=sampling)[0].kind == "rejected"


@pytest.mark.parametrize("stream", [False, True])
def test_anthropics_reply(stream):
    response, sent = ask("anthropic", events(MESSAGE_EVENTS) if stream else MESSAGE, stream=stream)
    assert (sent.path, sent.headers["x-api-key"], sent.headers["authorization"]) == ("/v1/messages", "key", None)
    assert (response.content, response.reasoning_content, response.streamed) == ("Paris", "Hm.", stream)
    assert (response.tool_calls, response.served_model) == ((TIDE, ToolCall("tide", "{}")), "m-1")
    assert (response.prompt_tokens, response.cached_prompt_tokens) == (130, 100)
    assert (response.completion_tokens, response.reasoning_tokens) == (30, 12)


def test_anthropics_request():
    prompt = CONVERSATION | {"tool_choice": "required"}
    _, sent = ask("anthropic", MESSAGE, prompt, omit=True, sampling=Sampling(max_tokens=9, reasoning_effort="high"))
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    uses = [{"type": "tool_use", "id": id_, "name": "tide", "input": {"at": "x"}} for id_ in "ab"]
    results = [{"type": "tool_result", "tool_use_id": i, "content": [{"type": "text", "text": "noon"}]} for i in "ab"]
    assert sent.body == {
        "model": "m",
        "max_tokens": 9,
        "stream": False,
        "output_config": {"effort": "high"},
        "thinking": {"type": "adaptive", "display": "summarized"},
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Look."}, image]},
            {"role": "assistant", "content": uses},
            {"role": "user", "content": results},
        ],
        "tools": [{"name": "tide", "description": "Tides.", "input_schema": SCHEMA}],
        "tool_choice": {"type": "any"},
    }


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (events(MESSAGE_EVENTS[:-2]), "transient"),
        (events([*MESSAGE_EVENTS[:8], anthropic_error("Overloaded", "overloaded_error")]), "unavailable"),
        (MESSAGE | {"stop_reason": "pause_turn"}, "transient"),
        ((429, anthropic_error("Slow down", "rate_limit_error")), "throttled"),
        ((401, anthropic_error("invalid x-api-key", "authentication_error")), "fatal"),
        ((404, anthropic_error("model: m", "not_found_error")), "fatal"),
        ((400, anthropic_error("prompt is too long: 9 tokens > 8 maximum")), "rejected"),
        ((400, anthropic_error("max_tokens is too large")), "fatal"),
        (completion(), "foreign"),
    ],
)
def test_anthropics_failures(reply, kind):
    assert ask("anthropic", reply, stream=True)[0].kind == kind


def test_anthropics_maximum_is_looked_up_once():
    order = Ask(0, 0, json.dumps(QUESTION), False)
    _, (lookup, *asked) = talk(
        "anthropic",
        lambda sent: MESSAGE if sent.body else anthropic_model(),
        lambda client: asyncio.gather(*(client.ask(order) for _ in range(3))),
    )
    assert (lookup.path, [sent.body["max_tokens"] for sent in asked]) == ("/v1/models/m", [64000] * 3)


def test_without_the_models_api_the_refusal_gives_the_maximum():
    def answer(sent):
        if not sent.body:
            return 500, b""
        cap = sent.body["max_tokens"]
        return MESSAGE if cap <= 8192 else (400, anthropic_error(f"max_tokens: {cap} > 8192, which is the maximum"))

    async def twice(client):
        return [(await client.ask(Ask(0, 0, json.dumps(QUESTION), False))).content for _ in range(2)]

    contents, requests = talk("anthropic", answer, twice)
    assert (contents, [sent.body["max_tokens"] for sent in requests[2:] if sent.body]) == (["Paris"] * 2, [8192] * 2)


@pytest.mark.parametrize("stream", [False, True])
def test_ollamas_reply(stream):
    reply = json_lines(OLLAMA_CHUNKS) if stream else OLLAMA_REPLY
    response, sent = ask("ollama", reply, CONVERSATION, stream, sampling=Sampling(max_tokens=9))
    assert (response.content, response.reasoning_content, response.tool_calls) == ("Paris", "Hm.", (TIDE, TIDE))
    assert (response.streamed, response.prompt_tokens, response.tokens_per_second) == (stream, 10, 50)
    assert (sent.path, sent.body["truncate"], sent.body["shift"]) == ("/api/chat", False, False)
    assert sent.body["options"] == {"temperature": 0, "num_predict": 9}
    _, user, assistant, tool, _ = sent.body["messages"]
    assert (user["images"], tool["tool_name"]) == (["AAAA"], "tide")
    assert assistant["tool_calls"][0]["function"]["arguments"] == {"at": "x"}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((400, {"error": "the input length exceeds the context length"}), "context overflow"),
        (json_lines([*OLLAMA_CHUNKS[:2], {"error": "the runner died"}]), "error in the reply"),
        (json_lines(OLLAMA_CHUNKS)[:-9], "stream ended early"),
        ((404, {"error": "model 'm' not found"}), "unknown model"),
    ],
)
def test_ollamas_failures(reply, cause):
    assert ask("ollama", reply, stream=True)[0].cause.endswith(cause)


@pytest.mark.parametrize(
    ("provider", "how", "kind"),
    [
        ("anthropic", {"sampling": Sampling(sampling_seed=1)}, "fatal"),
        ("anthropic", {"prompt": {"messages": [{"role": "user", "content": [{"type": "input_audio"}]}]}}, "rejected"),
        ("ollama", {"lookup": {"version": "0.11.4"}}, "fatal"),
        ("ollama", {"sampling": Sampling(extra_body='{"top_k": 1}')}, "fatal"),
        ("ollama", {"prompt": CONVERSATION | {"tool_choice": "required"}}, "rejected"),
    ],
)
def test_what_would_be_lost_is_not_sent(provider, how, kind):
    failure, sent = ask(provider, {}, **how)
    assert (failure.kind, sent) == (kind, None)
