"""Conversations against fakes that, like the providers, answer 400 unless each earlier turn comes back as it went."""

import json

import pytest
from msgspec import structs
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

from actors.providers.history import NO_REPLY, GrowingPrompt, restore_text, with_history
from actors.wire.reply import ServerFigures
from actors.worker.http.audit import prompt_fate
from protocol.answers import Failure, Response, ToolCall, Turn
from protocol.messages import Ask
from protocol.plan import Price, Sampling
from suites.replies.separation import separated
from tests.actors.providers.test_providers import talk
from tests.providers import (
    MESSAGE,
    OLLAMA_CHUNKS,
    OLLAMA_REPLY,
    RESPONSE,
    chunks,
    completion,
    events,
    json_lines,
    openai_error,
    response,
    response_events,
    said,
    scripted,
)

KEY = "sk-0123456789abcdefghij"
QUESTION = {
    "messages": [{"role": "user", "content": "When?"}],
    "tools": [{"type": "function", "function": {"name": "tide"}}],
}
ARGUMENTS = '{"at": "Brest"}'
MORE = {"role": "user", "content": "And then?"}
both = pytest.mark.parametrize("stream", [False, True])


def told(reply):
    results = [{"role": "tool", "content": f"result {place}"} for place in range(len(reply.tool_calls))]
    return json.dumps(results or [MORE])


def converse(provider, answer, stream=False, question=QUESTION, turns=2, edit=lambda reply: reply, **target):
    """The outcome of each turn, and the bodies of the requests."""

    async def act(client):
        history = ()
        for _ in range(turns):
            reply = await client.ask(Ask(0, 0, json.dumps(question), stream, history=history))
            if isinstance(reply, Failure):
                return [*(turn.response for turn in history), reply]
            history += (Turn(edit(reply), told(reply)),)
        return [turn.response for turn in history]

    outcomes, requests = talk(provider, lambda sent: answer(sent) if sent.body else (404, b""), act, KEY, **target)
    return outcomes, [sent.body for sent in requests if sent.body]


def strict(reply, *later, member="messages"):
    """Gives `reply` to the question, and to the question followed by exactly `later`."""
    return lambda sent: reply if sent.body[member][1:] in ([], list(later)) else (400, openai_error("Changed history."))


def answered(outcomes):
    assert [type(outcome) for outcome in outcomes] == [Response] * len(outcomes), outcomes[-1]


def call(id_, **more):
    return {"id": id_, "type": "function", "function": {"name": "tide", "arguments": ARGUMENTS}, **more}


def results(*ids):
    return [{"role": "tool", "content": f"result {place}", "tool_call_id": id_} for place, id_ in enumerate(ids)]


def chat(message, stream=False):
    if not stream:
        return completion() | {"choices": [{"message": message, "finish_reason": "stop"}]}
    deltas = []
    for detail in message.get("reasoning_details", ()):
        pieces = [{"text": text} for text in detail.get("text", "")]
        deltas += [{"reasoning_details": [detail | piece | {"signature": None}]} for piece in pieces]
        deltas.append({"reasoning_details": [{k: v for k, v in detail.items() if k != "text"}]})
    for name in ("reasoning", "reasoning_content", "content"):
        deltas += [{name: [piece] if isinstance(piece, dict) else piece} for piece in message.get(name) or ""]
    for index, one in enumerate(message.get("tool_calls", ())):
        deltas.append({"tool_calls": [one | {"index": index, "function": {"name": "tide"}}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": ARGUMENTS}}]})
    choices = [{"delta": delta} for delta in deltas]
    choices.append({"delta": {"extra_content": message.get("extra_content")}, "finish_reason": "stop"})
    return chunks(*({"id": "c", "choices": [choice]} for choice in choices), "[DONE]")


SIGNED = {"google": {"thought_signature": "c2ln/+=="}}
DETAILS = [
    {"type": "reasoning.text", "text": "Hm.", "signature": "one", "index": 0, "format": "anthropic-claude-v1"},
    {"type": "reasoning.text", "text": "So.", "signature": "two", "index": 1, "format": "anthropic-claude-v1"},
    {"type": "reasoning.encrypted", "data": "opaque", "index": 2},
]
PARTS = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Noon."}]


@both
@pytest.mark.parametrize(
    ("provider", "message"),
    [
        ("compatible", {"content": "Wait.", "reasoning_content": " Hm.\n", "tool_calls": [call("a"), call("b")]}),
        ("compatible", {"content": "Noon.", "reasoning": "Hm."}),
        ("compatible", {"content": "<think>\nHm.\n</think>\n\nNoon."}),
        ("compatible", {"content": PARTS}),
        ("compatible", {"content": "", "tool_calls": [call("a", extra_content=SIGNED)]}),
        ("openrouter", {"content": "", "reasoning_details": DETAILS, "tool_calls": [call("a")]}),
        ("gemini", {"content": "", "tool_calls": [call("a", extra_content=SIGNED), call("b")]}),
        ("gemini", {"content": "Noon.", "extra_content": SIGNED}),
    ],
)
def test_chat_completions(provider, message, stream):
    message = {"role": "assistant", **message}
    after = results(*(one["id"] for one in message.get("tool_calls", ()))) or [MORE]
    answered(converse(provider, strict(chat(message, stream), message, *after), stream)[0])


@both
@pytest.mark.parametrize("given", [None, "", "call_0", "call00002"])
def test_ids_that_are_missing_or_repeated_are_invented_once(given, stream):
    reply = chat({"tool_calls": [call(given), call(given)]}, stream)
    _, bodies = converse("compatible", lambda _: reply, stream, turns=4)
    messages = bodies[-1]["messages"]
    ids = [one["id"] for message in messages for one in message.get("tool_calls", ())]
    assert len(set(filter(None, ids))) == 6
    assert ids == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert all(messages[: len(body["messages"])] == body["messages"] for body in bodies)
    for message in messages:
        TypeAdapter(ChatCompletionMessageParam).validate_python(message)


def test_reasoning_is_left_out_for_a_server_that_refuses_it():
    def answer(sent):
        if any("reasoning" in message for message in sent.body["messages"]):
            return 400, openai_error("'messages.1' : property 'reasoning' is unsupported")
        return chat({"content": "Noon.", "reasoning": "Hm."})

    outcomes, bodies = converse("compatible", answer, turns=3)
    answered(outcomes)
    assert len(bodies) == 4


THOUGHT = {"type": "thinking", "thinking": "Hm, \U0001f30a.\n", "signature": "c2ln/+=="}
USE = {"type": "tool_use", "id": "t1", "name": "tide", "input": {"at": "Brest"}}
BLOCKS = [
    THOUGHT,
    {"type": "redacted_thinking", "data": "opaque"},
    {"type": "text", "text": "Wait."},
    USE,
    THOUGHT | {"thinking": "", "signature": "omitted"},
    USE | {"id": "t2", "input": {}},
]


def message(blocks, stream=False):
    if not stream:
        return MESSAGE | {"content": blocks}
    found = [{"type": "message_start", "message": MESSAGE | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        kind, deltas = block["type"], []
        if kind in ("text", "thinking"):
            deltas = [{"type": f"{kind}_delta", kind: piece} for piece in block[kind]]
            deltas += [{"type": "signature_delta", "signature": block["signature"]}] if kind == "thinking" else []
            block = {"type": kind, kind: ""}
        elif "input" in block:
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in json.dumps(block["input"])]
            block = block | {"input": {}}
        found.append({"type": "content_block_start", "index": index, "content_block": block})
        found += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
    return events([*found, {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}, {"type": "message_stop"}])


def anthropic(blocks, stream=False):
    given = [
        {"type": "tool_result", "tool_use_id": id_, "content": [{"type": "text", "text": f"result {place}"}]}
        for place, id_ in enumerate(("t1", "t2"))
    ]
    return strict(message(blocks, stream), {"role": "assistant", "content": blocks}, {"role": "user", "content": given})


@both
def test_anthropic(stream):
    searched = [USE | {"type": "server_tool_use", "id": "s1"}, *BLOCKS]
    outcomes, _ = converse("anthropic", anthropic(searched, stream), stream, price=Price(1, 2))
    answered(outcomes)
    assert outcomes[0].cost_usd == outcomes[1].cost_usd > 0
    assert not any(text in outcomes[0].as_sent for text in ("Hm,", "Wait.")), "stored twice"


def test_the_fake_refuses_a_changed_signature():
    def edit(reply):
        return structs.replace(reply, as_sent=reply.as_sent.replace("c2ln", "c2lm"))

    assert converse("anthropic", anthropic(BLOCKS), edit=edit)[0][-1].cause == "HTTP 400"


OUTPUT = [RESPONSE["output"][0] | {"encrypted_content": "gAAA"}, *RESPONSE["output"][1:]]
OUTPUTS = [{"type": "function_call_output", "call_id": id_, "output": f"result {n}"} for n, id_ in enumerate("ab")]


@both
def test_responses(stream):
    found = response_events(response(*OUTPUT))
    # Only the item's own end has the encrypted reasoning.
    found[-1]["response"] = RESPONSE
    reply = events(found) if stream else response(*OUTPUT)
    outcomes, bodies = converse("responses", strict(reply, *OUTPUT, *OUTPUTS, member="input"), stream)
    answered(outcomes)
    assert all(body["include"] == ["reasoning.encrypted_content"] and not body["store"] for body in bodies)
    for item in bodies[1]["input"]:
        TypeAdapter(ResponseInputItemParam).validate_python(item)


def test_responses_sends_no_id_of_an_item_that_the_server_did_not_keep():
    def answer(sent):
        refusal = openai_error("Encrypted content is not supported with this model.", "include")
        return (400, refusal) if "include" in sent.body else RESPONSE

    outcomes, bodies = converse("responses", answer)
    answered(outcomes)
    bare = [{name: value for name, value in item.items() if name != "id"} for item in OUTPUT[1:]]
    assert bodies[-1]["input"][1:] == [*bare, *OUTPUTS]


def test_a_conversation_goes_over_to_responses_midway():
    calls = [{"type": "function_call", "call_id": id_, "name": "tide", "arguments": ARGUMENTS} for id_ in "ab"]

    def answer(sent):
        if "input" in sent.body:
            return strict(response(said("Noon.")), *calls, *OUTPUTS, member="input")(sent)
        if sent.body["messages"][1:]:
            return 400, openai_error("To use function tools, use /v1/responses or set reasoning_effort to 'none'.")
        return chat({"reasoning": "Hm.", "tool_calls": [call("a", extra_content=SIGNED), call("b")]})

    assert converse("compatible", answer)[0][-1].content == "Noon."


@both
def test_ollama(stream):
    ids = ("call00001", "call00002")
    calls = [{"id": id_, "function": {"name": "tide", "arguments": {"at": "Brest"}}} for id_ in ids]
    back = {"role": "assistant", "content": "Paris", "thinking": "Hm.", "tool_calls": calls}
    after = [result | {"tool_name": "tide"} for result in results(*ids)]
    answered(converse("ollama", strict(json_lines(OLLAMA_CHUNKS) if stream else OLLAMA_REPLY, back, *after), stream)[0])


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("compatible", chat({"content": " "})),
        ("anthropic", message([])),
        ("anthropic", message([THOUGHT, {"type": "text", "text": "\n"}])),
        ("responses", response(OUTPUT[0], said(""))),
        ("ollama", OLLAMA_REPLY | {"message": {"content": ""}}),
    ],
)
def test_an_empty_reply_goes_back_as_a_placeholder(provider, reply):
    body = converse(provider, lambda _: reply)[1][1]
    _, back, _ = body.get("messages") or body["input"]
    assert back["content"] in (
        NO_REPLY,
        [{"type": "text", "text": NO_REPLY}],
        [THOUGHT, {"type": "text", "text": NO_REPLY}],
    )


REPLIES = {
    "compatible": chat({"content": "Wait.", "reasoning": "Hm.", "tool_calls": [call("a"), call("b")]}),
    "anthropic": message(BLOCKS),
    "responses": response(*OUTPUT),
    "ollama": OLLAMA_REPLY,
}


@pytest.mark.parametrize("provider", REPLIES)
def test_a_turn_from_a_result_file_goes_back_as_its_text_and_calls(provider):
    outcomes, bodies = converse(
        provider, lambda _: REPLIES[provider], edit=lambda it: structs.replace(it, as_sent=None)
    )
    sent = json.dumps(bodies[1])
    assert (sent.count("call00001"), sent.count("call00002")) == (2, 2)
    assert outcomes[0].content in sent
    assert "Hm" not in sent


@pytest.mark.parametrize("provider", REPLIES)
def test_a_plain_case_keeps_nothing(provider):
    order = Ask(0, 0, json.dumps(QUESTION), False)
    assert talk(provider, lambda _: REPLIES[provider], lambda client: client.ask(order))[0].as_sent is None


@pytest.mark.parametrize("provider", ["compatible", "anthropic", "responses"])
def test_a_forced_call_is_for_the_first_turn_only(provider):
    def answer(sent):
        empty = {"compatible": completion(), "anthropic": message([]), "responses": response(said("Noon."))}
        return REPLIES[provider] if "tool_choice" in sent.body else empty[provider]

    outcomes, _ = converse(provider, answer, question=QUESTION | {"tool_choice": "required"})
    assert [(len(outcome.tool_calls), outcome.caveat) for outcome in outcomes] == [(2, None), (0, None)]


@both
def test_no_key_is_kept_and_nothing_signed_goes_back_changed(stream):
    leaky = [THOUGHT | {"thinking": f"It is {KEY}."}, BLOCKS[1], {"type": "text", "text": KEY}, USE]
    outcomes, bodies = converse("anthropic", lambda _: message(leaky, stream), stream)
    assert bodies[1]["messages"][1]["content"] == [{"type": "text", "text": "***"}, USE]
    more, bodies = converse("anthropic", lambda _: message([THOUGHT, *leaky[2:]], stream), stream)
    assert bodies[1]["messages"][1]["content"][0] == THOUGHT
    everywhere = {"content": f"<think>{KEY}</think>.", "reasoning": KEY, "extra_content": {KEY: 1}}
    everywhere |= {"reasoning_details": [DETAILS[0] | {"text": KEY}], "tool_calls": [call(KEY, extra_content=[KEY])]}
    outcomes += more + converse("openrouter", lambda _: chat(everywhere, stream), stream)[0]
    answered(outcomes)
    assert KEY not in repr(outcomes)


def test_a_mark_in_an_earlier_reply_does_not_change_how_the_next_is_read():
    outcomes, _ = converse("compatible", lambda _: chat({"content": "Noon.<|im_end|>"}))
    assert [outcome.content for outcome in outcomes] == ["Noon.", "Noon."]


def test_a_wrapper_that_a_follow_up_asks_for_stays_also_in_a_regrade():
    history = (Turn(Response("Noon."), json.dumps([MORE | {"content": "Begin with <|begin_of_box|>."}])),)
    order = Ask(0, 0, json.dumps(QUESTION), False, history=history)
    boxed = "<|begin_of_box|>Noon<|end_of_box|>"
    reply, _ = talk("compatible", lambda _: chat({"content": boxed}), lambda it: it.ask(order))
    assert separated(reply, order.prompt).content == boxed


def test_every_call_gets_a_result_and_one_left_as_text_gets_no_id():
    reply = Response("Wait.", tool_calls=(ToolCall("tide", ARGUMENTS), ToolCall("", "tide()")))
    messages = json.loads(with_history(json.dumps(QUESTION), [Turn(reply, json.dumps([MORE]))]))["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "user"]
    assert [one["id"] for one in messages[1]["tool_calls"]] == [messages[2]["tool_call_id"]]


@pytest.mark.parametrize(
    ("thought", "result", "earlier", "fate"),
    [(0, 9000, 300, "cut"), (9000, 10, 300, "read"), (0, 9000, 8000, "doubtful")],
)
def test_a_cut_is_judged_by_all_that_the_model_was_to_see(thought, result, earlier, fate):
    as_sent = json.dumps({"text": f"[THINK]{'word ' * thought}[/THINK]Noon."})
    more = json.dumps([MORE | {"content": "word " * result}])
    history = [Turn(Response("Noon.", prompt_tokens=earlier, as_sent=as_sent), more)]
    prompt = GrowingPrompt(json.dumps(QUESTION)).grow(history).plain()
    assert prompt_fate(prompt, ServerFigures(prompt_tokens=2048), Sampling(), history) == fate
    order = Ask(0, 0, json.dumps(QUESTION), False, history=tuple(history))
    reply = completion(prompt_tokens=2048, total_tokens=2053)
    outcome, _ = talk("compatible", lambda _: reply, lambda client: client.ask(order))
    assert isinstance(outcome, Failure) == (fate == "cut")


def test_signatures_outlast_the_store_and_a_resume(project):
    tool = {"function": {"name": "tide", "description": "Tides.", "parameters": {"type": "object"}}, "returns": "noon"}
    grader = {"type": "exact", "expected": "Noon"}
    question = {"id": "q", "category": "all", "prompt": "When?", "tools": [tool], "grader": grader}
    suite = project.write("s.yaml", json.dumps({"schema_version": "1", "name": "S", "questions": [question]}))
    later = iter([(401, openai_error("Bad key.")), message([{"type": "text", "text": "Noon"}], True)])

    def answer(sent):
        if not sent.body["messages"][1:]:
            return message(BLOCKS, True)
        return next(later) if sent.body["messages"][1]["content"] == BLOCKS else (400, openai_error("Changed."))

    with scripted(answer) as server:
        assert project.run(server.url, suite, "--provider", "anthropic", "--max-tokens", "99").code == 1
        assert project("resume", "--json").code == 0
    assert [len(sent.body["messages"]) for sent in server.requests if "messages" in sent.path] == [1, 3, 3]
    assert project.cases()["q"]["verdict"] == "pass"


def test_a_prompt_that_grows_is_the_one_written_whole():
    replies = [Response("", tool_calls=(ToolCall("tide", ARGUMENTS),) * count) for count in (1, 0, 2, 1)]
    history, prompt = tuple(Turn(reply, told(reply)) for reply in replies), json.dumps(QUESTION)
    growing = GrowingPrompt(prompt, restore_text)
    for length in 1, 3, 3, 4:
        assert growing.leads_to(prompt, history[:length], restore_text)
        anew = GrowingPrompt(prompt, restore_text).grow(history[:length])
        growing.grow(history[:length])
        assert (growing.whole(), growing.plain()) == (anew.whole(), anew.plain())
    assert not growing.leads_to(prompt, history[:2], restore_text)
    assert not growing.leads_to(prompt, history[::-1], restore_text)
    assert not growing.leads_to(prompt, history, lambda message, sent: None)
