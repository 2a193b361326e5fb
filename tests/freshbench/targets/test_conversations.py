"""Which targets carry a conversation on, through the real command line."""

import json
import sys

import pytest

import freshbench
from freshbench.targets.conversations import ConversationCheck
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Harness, Target
from protocol.questions import Question

TOOL = {"function": {"name": "stock", "description": "Stock.", "parameters": {"type": "object"}}, "returns": "7"}
FOLLOW_UP = {"prompt": "Again?", "grader": {"type": "exact", "expected": "still 7"}}
APP = """
import functools

def talker(messages, tools):
    if messages[-1]["role"] == "tool":
        assert messages[-1]["tool_call_id"] == messages[-2]["tool_calls"][0]["id"]
        return messages[-1]["content"]
    return "still " + messages[-2]["content"] if messages[1:] else {"tool_calls": [{"name": "stock"}]}

def one(prompt: str):
    raise SystemExit

hidden = functools.partial(one)
"""


def suite(project, **more):
    question = {"id": "q", "category": "all", "prompt": "How many?", "grader": {"type": "exact", "expected": "7"}}
    questions = [question | {"follow_ups": [FOLLOW_UP]} | more]
    return project.write("s.yaml", json.dumps({"schema_version": "1", "name": "S", "questions": questions}))


def test_a_function_gets_the_messages_or_is_refused(project):
    project.write("app.py", APP)
    arguments = ["run", suite(project, tools=[TOOL]), "--json"]
    refused = project(*arguments, "-m", "python/app.py:one")
    assert "`messages`" in refused.error["message"]
    assert not list(project.folder.glob("results/runs/*/"))
    project(*arguments, "-m", "python/app.py:talker", "-m", "python/app.py:hidden")
    talker, hidden = project("export", "latest", "--format", "jsonl").lines
    assert talker["verdict"] == "pass"
    assert "takes one text, not a conversation" in json.dumps(hidden)


def test_a_lent_function_of_one_text_is_refused(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    with pytest.raises(FreshBenchError, match="takes one text"):
        freshbench.run(suite(project), model=lambda prompt: "7")


def test_a_command_gets_follow_ups_as_a_transcript_and_is_refused_tools(project):
    script = "import sys; print('still 7' if 'Assistant:\\n7\\n\\nUser:\\nAgain?' in sys.stdin.read() else 7)"
    config = project.write(
        "c.yaml", json.dumps({"targets": [{"name": "c", "command": [sys.executable, "-c", script]}]})
    )
    assert project("run", suite(project), "--config", config, "--delay", "0", "--json").code == 0
    assert project.cases()["q"]["verdict"] == "pass"
    refused = project("run", suite(project, tools=[TOOL]), "--config", config, "--dry-run", "--json")
    assert "cannot be offered tools" in refused.error["message"]


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        (Target("a", "claude", "agent://claude", provider=AGENT), "agent CLI"),
        (Target("h", "m", "http://127.0.0.1:9/v1", harness=Harness("terminus-2", "1", "1")), "harness"),
    ],
)
def test_agents_and_harnesses_are_refused(target, reason):
    check = ConversationCheck([target], [])
    check(Question("plain", "all", "{}", '{"type":"exact"}'))
    with pytest.raises(FreshBenchError, match=reason):
        check(Question("q", "all", "{}", '{"type":"conversation"}'))


def test_the_scenario(project):
    assert project("scenario", "conversation", "--json").code == 0
    assert {name: case["verdict"] for name, case in project.cases().items()} == {"last-order": "pass", "parcel": "fail"}
