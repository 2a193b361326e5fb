"""Log probabilities and prefills, as each API takes and gives them."""

import asyncio
import json
import math

import pytest

from actors.wire.positions import read_positions
from actors.worker.http.client import Client
from protocol.answers import Response, Turn
from protocol.messages import Ask
from protocol.plan import Credentials, Sampling, Target
from protocol.probabilities import Position, Prefill, unpack
from tests.providers import OLLAMA_REPLY, chunks, json_lines, response, said, scripted

PROMPT = json.dumps({"messages": [{"role": "user", "content": "Capital?"}]})
HALF = {"token": "\ufffd", "bytes": [0xC3], "logprob": -2.0}
ENTRY = {"token": "Paris", "logprob": -0.5, "top_logprobs": [HALF, {"token": "Paris", "logprob": -0.5}]}
POSITION = Position(b"Paris", -0.5, {b"Paris": -0.5, b"\xc3": -2.0})
CHOICE = {"logprobs": {"content": [ENTRY]}, "finish_reason": "stop"}
CHAT = {"choices": [CHOICE | {"message": {"content": "Paris"}}]}
SAID = said("Paris")
SAID["content"][0]["logprobs"] = [ENTRY]


def ask(reply, provider="compatible", prefill=None, owner="", key=None):
    async def once(url):
        target = Target("m", "m", url, Sampling(max_tokens=16), provider=provider, top_tokens=20)
        client = Client(target, Credentials(key))
        history = (Turn(Response("Lyon"), prefill.as_messages()),) if prefill else ()
        try:
            return await client.ask(Ask(0, 0, PROMPT, False, history=history))
        finally:
            await client.close()

    with scripted(lambda request: reply if request.body else {"data": [{"owned_by": owner}]}) as server:
        return asyncio.run(once(server.url)), [request.body for request in server.requests if request.body]


@pytest.mark.parametrize(
    ("provider", "reply", "asked"),
    [
        ("compatible", CHAT, {"logprobs": True}),
        ("compatible", chunks({"choices": [CHOICE | {"delta": {"content": "Paris"}}]}, "[DONE]"), {"logprobs": True}),
        ("ollama", json_lines([OLLAMA_REPLY | {"logprobs": [ENTRY]}]), {"logprobs": True}),
        ("responses", response(SAID), {"include": ["message.output_text.logprobs"]}),
    ],
)
def test_each_api_is_asked_for_them_and_read(provider, reply, asked):
    answer, (body,) = ask(reply, provider)
    assert unpack(answer.probabilities) == (POSITION,)
    assert body | asked | {"top_logprobs": 20} == body


def test_a_prefill_replaces_earlier_turns_and_alone_may_use_the_cache():
    begun = Prefill("It is", 2, 3)
    (afresh,), (llama,) = (ask(CHAT, prefill=one, owner="llamacpp")[1] for one in (Prefill(), begun))
    assert (len(afresh["messages"]), afresh["max_tokens"], afresh["cache_prompt"]) == (1, 16, False)
    assert llama["messages"][1:] == [{"role": "assistant", "content": "It is"}]
    assert (llama["max_tokens"], llama["cache_prompt"]) == (3, True)
    (vllm,) = ask(CHAT, prefill=begun, owner="vllm")[1]
    assert vllm["continue_final_message"] and vllm["cache_salt"] and vllm["add_generation_prompt"] is False
    assert ask(CHAT, prefill=begun)[1][0].keys().isdisjoint({"cache_prompt", "cache_salt", "continue_final_message"})
    assert ask(response(SAID), "responses", begun)[1] == []


def test_an_outage_is_not_taken_for_a_refusal():
    failure, bodies = ask(
        (500, {"error": {"message": "out of memory in logprobs prefill"}}), prefill=Prefill("It", 1, 3)
    )
    assert (failure.kind, len(bodies)) == ("transient", 1)


def test_tokens_that_spell_a_key_are_not_kept():
    key = "sk-0123456789abcdefghij"
    content = [{"token": part, "logprob": -1} for part in (key[:9], key[9:])]
    answer, _ = ask({"choices": [CHAT["choices"][0] | {"logprobs": {"content": content}}]}, key=key)
    assert answer.probabilities is None


def test_odd_entries_keep_their_place_and_make_nothing_up():
    alike = [{"token": "", "bytes": [], "logprob": math.log(0.25)}] * 2
    odd = [{"token": "a", "logprob": value} for value in (-9999, None, math.nan, -math.inf, 3, "x")]
    first, second = read_positions([{"token": "", "logprob": -1, "top_logprobs": alike + odd}, 7])
    assert (first.top, second.top) == ({b"": pytest.approx(math.log(0.5))}, {})


def top_of(*listed):
    return read_positions([{"top_logprobs": [{"token": token, "logprob": value} for token, value in listed]}])[0].top


def test_a_list_that_is_no_distribution_is_dropped_and_a_repeated_entry_counts_once():
    assert top_of(("a", 0), ("b", 0), ("c", 0)) == {}
    assert top_of(("a", -0.5), ("a", -0.5), ("b", -1)) == {b"a": -0.5, b"b": -1}


def test_the_end_of_a_reply_is_one_token_whether_or_not_the_server_spells_it():
    assert top_of(("<|im_end|>", -0.1), ("a", -3)) == top_of(("", -0.1), ("a", -3))


@pytest.mark.parametrize(("statuses", "lookups"), [([429, 502, 429], 4), ([500], 2), ([500] * 9, 2), ([404], 1)])
def test_a_passing_fault_does_not_hide_the_servers_make_for_good(statuses, lookups):
    left = list(statuses)

    async def five(url):
        client = Client(Target("m", "m", url, top_tokens=20), Credentials())
        for _ in range(5):
            await client.ask(Ask(0, 0, PROMPT, False))
        await client.close()

    def answer(request):
        return CHAT if request.body else (left.pop(0), {}) if left else {"data": [{"owned_by": "vllm"}]}

    with scripted(answer) as server:
        asyncio.run(five(server.url))
    assert sum(not request.body for request in server.requests) == lookups
    assert ("cache_salt" in server.requests[-1].body) == (lookups > len(statuses))
