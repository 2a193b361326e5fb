"""The manual's conversation, through real processes."""

import json
import re
from pathlib import Path

from freshbench.simulator import Reply, Simulator, error
from protocol.answers import ToolCall
from tests.freshbench.test_python_api import python

PAGE = Path(__file__).parents[3] / "docs/conversations.md"
SUITE = re.search(r"```yaml\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1]


def clerk(request):
    if request.model == "looping" or not request.results:
        return Reply("", tool_calls=(ToolCall("order", '{"id": 881}'),))
    order = json.loads(request.results[-1])
    if request.prompt == "Is it paid?":
        return Reply("Yes." if order["paid"] and request.model == "good" else "No.")
    return Reply(f"It cost {order['total']}.")


def test_a_conversation_runs_and_an_edited_grader_regrades_it(project):
    project.write("shop.yaml", SUITE)
    with Simulator(clerk) as server:
        ended = project.run(server.url, "shop.yaml", "-m", "wrong", "-m", "looping", model="good")
        assert ended.code == 0, ended
        assert "40" not in json.dumps(server.requests[0].body["tools"])
        assert [sum(model == name for model, _, _ in server.books) for name in ("good", "wrong", "looping")] == [
            4,
            4,
            30,
        ]

    def verdicts():
        cases = project("export", "latest", "--format", "jsonl").lines
        return {case["target"]: (case["verdict"], case["partial_score"]) for case in cases}

    assert verdicts() == {"good": ("pass", 1), "wrong": ("fail", 0.5), "looping": ("fail", 0)}
    shared = project("export", "latest", "--format", "jsonl").out
    assert "Are you sure" not in shared and "paid" not in shared
    project.write("shop.yaml", SUITE.replace('expected: "yes"', 'expected: "no"'))
    assert project("regrade", "latest", "shop.yaml").code == 0
    assert verdicts() == {"good": ("fail", 0.5), "wrong": ("pass", 1), "looping": ("fail", 0)}


def test_times_are_those_of_turns_before_any_conversation_has_ended(project):
    project.write("shop.yaml", SUITE)
    with Simulator(lambda request: error(400, "No.") if request.results else clerk(request)) as server:
        project.run(server.url, "shop.yaml")
    assert "whole turn" in project("show").out


def test_cases_and_dicts_in_memory_converse(project):
    code = """
        import freshbench

        function = {"name": "order", "description": "D.", "parameters": {"type": "object"}}
        tools = [{"function": function, "returns": {"total": 40, "paid": True}}]
        asked = dict(prompt="Cost?", tools=tools, follow_ups=[{"prompt": "Is it paid?", "expected": "Yes."}])
        rows = [freshbench.Case(**asked, id="a"), {**asked, "id": "b", "max_turns": 2}]
        print([case["verdict"] for case in freshbench.run(rows, "good", delay=0).cases()])
    """
    with Simulator(clerk) as server:
        assert python(project, code, server.url) == "['pass', 'fail']\n"


def test_what_takes_one_reply_refuses_a_conversation(project):
    project.write("shop.yaml", SUITE)
    project.write("answers.csv", "id,reply\nrefund,40\n")
    scored = """from freshbench import Benchmark, Case

class Scored(Benchmark):
    name = "scored"

    def cases(self):
        return [Case("Hi", follow_ups=["Sure?"])]

    def score(self, case, reply):
        return True
"""
    project.write("scored.py", scored)
    for command, said in (
        (("grade", "shop.yaml", "--answers", "answers.csv"), "'refund' is a conversation"),
        (("bridge", "lm-eval", "shop.yaml", "-o", "tasks"), "follow-ups, or tools that answer: refund"),
        (("validate", "scored.py"), "`score` sees only one reply"),
    ):
        ended = project(*command)
        assert ended.code != 0 and said in " ".join((ended.out + ended.err).split()), ended
