import json
from collections import Counter

import pytest

from actors.providers.anthropic import Messages
from actors.providers.chat_completions import ChatCompletions
from actors.providers.families import least_cached_tokens
from actors.providers.openrouter import OpenRouter
from actors.providers.responses import Responses
from protocol.answers import Failure, Response, Turn
from protocol.beginnings import shared_beginnings
from protocol.messages import Ask
from protocol.plan import Target
from suites.graders import load_grader
from suites.worlds import WORLDS, Task
from tests.providers import scripted

LONG = "A line of the text.\n" * 400


class Provider:
    """Caches up to a mark, from the moment that it replies, and keeps books. A character is a quarter of a token."""

    def __init__(self):
        self.books, self.entries, self.texts = Counter(), {}, []

    def __call__(self, request):
        if not request.body:
            return 404, {}
        text, marked = "", []
        for message in request.body["messages"]:
            content = message["content"]
            for part in [{"text": content}] if isinstance(content, str) else content:
                text += part["text"]
                if "cache_control" in part or "prompt_cache_breakpoint" in part:
                    marked.append(text)
        if "chat" in request.path and request.body.get("prompt_cache_options") != {"mode": "explicit"}:
            marked.append(text)
        hit = max((one for one in marked if one in self.entries), key=len, default="")
        self.entries |= {one: 0 for one in marked if one not in self.entries} | ({hit: 1} if hit else {})
        whole, read = len(text) // 4, len(hit) // 4
        written = len(marked[-1]) // 4 - read if marked else 0
        self.books.update(whole=whole, read=read, written=written, writes=written > 0)
        self.texts.append(text)
        if "chat" in request.path:
            details = {"cached_tokens": read, "cache_write_tokens": written}
            usage = {"prompt_tokens": whole, "completion_tokens": 1, "prompt_tokens_details": details}
            return {"choices": [{"message": {"content": "yes"}, "finish_reason": "stop"}], "usage": usage}
        usage = {"input_tokens": whole - read - written, "output_tokens": 1}
        usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        content = [{"type": "text", "text": "yes"}]
        return {"type": "message", "content": content, "stop_reason": "end_turn", "usage": usage}


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-5-5", "openai/gpt-5.6"])
def test_each_shared_document_is_written_once_and_the_bill_is_the_servers(project, model):
    texts = [f"Document {number % 3}\n{LONG}Question {number}?" for number in range(15)] + [f"Lone\n{LONG}Well?"]
    suite = project.suite({f"q{n}": (text, {"type": "exact", "expected": "yes"}) for n, text in enumerate(texts)})
    with scripted(provider := Provider()) as server:
        env = {f"{name}_BASE_URL": server.url for name in ("OPENAI", "ANTHROPIC")}
        env |= {f"{name}_API_KEY": "unused" for name in ("OPENAI", "ANTHROPIC")}
        flags = ["--model", model, "--price", "10,0", "--concurrency", 8, "--no-stream", "--allow-remote", "--json"]
        ended = project("run", suite, *flags, env=env)
    assert ended.code == 0, ended
    books, usage = provider.books, ended.data["targets"][0]["usage"]
    assert sorted(provider.texts) == sorted(texts)
    assert books["writes"] == 3 and list(provider.entries.values()) == [1, 1, 1]
    bill = (books["whole"] - 0.9 * books["read"] + 0.25 * books["written"]) / 1e5
    assert usage["cost_usd"] == pytest.approx(bill)
    assert usage["cache_saved_usd"] == pytest.approx(books["whole"] / 1e5 - bill)
    assert "caching saved $0.2" in project("show", "latest").out
    assert list(project.cases()) == [f"q{number}" for number in range(16)]


def sent(api, model, provider, asked, history=None):
    prompt = json.dumps(asked)
    marks = tuple(one.mark for one in shared_beginnings({0: 2}, lambda _: prompt).get(0, ()))
    target = Target("t", model, "http://127.0.0.1/v1", provider=provider)
    return json.loads(api(target).body(Ask(0, 0, prompt, False, history=history, marks=marks)))


ASKED = {"messages": [{"role": "user", "content": LONG}]}


@pytest.mark.parametrize(
    ("api", "model", "provider", "mark"),
    [
        (Responses, "gpt-6", "openai", "prompt_cache_breakpoint"),
        (OpenRouter, "openai/gpt-5.6", "openrouter", "prompt_cache_breakpoint"),
        (OpenRouter, "anthropic/claude-sonnet-4.6", "openrouter", "cache_control"),
        (OpenRouter, "anthropic/claude-haiku-4.5", "openrouter", None),
        (ChatCompletions, "gpt-5.5", "openai", None),
        (ChatCompletions, "gpt-6", "compatible", None),
    ],
)
def test_only_those_that_want_a_mark_get_one(api, model, provider, mark):
    body = json.dumps(sent(api, model, provider, ASKED))
    assert body.count(mark) == 1 if mark else "cache" not in body


def test_a_conversation_marks_the_end_of_this_request_and_of_the_last():
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    turn = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": "7"}]
    prompt = json.dumps({"messages": ASKED["messages"] + turn * 3})
    api = Messages(Target("t", "claude-opus-5", "http://127.0.0.1/v1", provider="anthropic"))
    messages = json.loads(api.body(Ask(0, 0, prompt, False, history=("earlier turns",))))["messages"]
    assert [number for number, one in enumerate(messages) if "cache_control" in one["content"][-1]] == [4, 6]


def test_shared_tools_are_marked_where_nothing_else_is_shared():
    tools = [{"type": "function", "function": {"name": "f", "description": LONG}}]
    prompts = [json.dumps({"messages": [{"role": "user", "content": text}], "tools": tools}) for text in "ab"]
    (beginning,) = shared_beginnings({0: 1, 1: 1}, prompts.__getitem__)[1]
    api = Messages(Target("t", "claude-opus-5", "http://127.0.0.1/v1", provider="anthropic"))
    body = json.loads(api.body(Ask(0, 0, prompts[1], False, marks=(beginning.mark,))))
    assert "cache_control" in body["tools"][0] and "cache_control" not in str(body["messages"])


def test_a_gateway_that_refuses_marks_is_asked_without():
    api = ChatCompletions(Target("t", "gpt-5.6", "http://127.0.0.1/v1", provider="openai"))
    order = Ask(0, 0, json.dumps(ASKED), False, history=())
    assert b"prompt_cache_options" in api.body(order) and b"prompt_cache_breakpoint" in api.body(order)
    assert api.drop_marks(Failure("rejected", "HTTP 400", "Unknown parameter: 'prompt_cache_options'"))
    assert b"cache" not in api.body(order)


def test_the_least_that_a_model_caches():
    models = ["claude-sonnet-5-5", "claude-sonnet-5", "claude-opus-4-7", "claude-opus-4-5-20251101", "gpt-6"]
    assert list(map(least_cached_tokens, models)) == [512, 1024, 2048, 4096, 1024]


def test_no_entry_is_written_at_a_turn_that_is_known_to_be_the_last(project):
    yes = {"type": "exact", "expected": "yes"}
    question = {"id": "a", "prompt": LONG, "grader": yes, "follow_ups": [{"prompt": text} for text in "12"]}
    with scripted(provider := Provider()) as server:
        env = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "unused"}

        def run(*flags):
            suite = project.write("talk.yaml", json.dumps({"name": "Talk", "questions": [question]}))
            ended = project(
                "run", suite, "-m", "anthropic/claude-opus-5", "--no-stream", "--allow-remote", *flags, env=env
            )
            assert ended.code == 0, ended

        run()
        assert (len(provider.texts), list(provider.entries.values())) == (3, [1, 1])
        # The turns before it were not asked, so they left nothing to read.
        question["follow_ups"][-1]["prompt"], provider.entries = "3", {}
        run("--reuse", "latest")
        assert (len(provider.texts), provider.entries) == (4, {})


def test_a_tool_that_answers_leaves_the_end_open_until_the_limit():
    talk = load_grader('{"type":"conversation","max_turns":3,"results":{"f":[{"returns":7}]}}')
    world = load_grader(json.dumps({"type": "agent_world", "world_task": str(Task(min(WORLDS), "asking", 0, 1))}))
    turn = Turn(Response(), '[{"role":"tool"}]')
    assert [talk.is_last_turn([turn] * count) for count in range(3)] == [False, False, True]
    assert [world.is_last_turn([turn] * count) for count in (23, 24)] == [False, True]
