"""Stored conversations are regraded, replayed, resumed and merged."""

import json
import re

import pytest

from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from freshbench.simulator import Reply, Simulator
from protocol.answers import ToolCall


def shopper(request):
    """Looks up the price and then the tax, gives their sum, and says whatever it is then asked to."""
    if len(request.results) < 2:
        return Reply(tool_calls=[ToolCall(("price", "tax")[len(request.results)], "{}")])
    said = re.match(r"Say (\w+)", request.prompt)
    return Reply(said[1] if said else str(sum(map(int, request.results))))


def question(name, *, price=10, tax=2, total=12, say="thanks"):
    tools = [
        {"function": {"name": tool, "description": "Gives it.", "parameters": {"type": "object"}}, "returns": value}
        for tool, value in (("price", price), ("tax", tax))
    ]
    return {
        "id": name,
        "prompt": f"What does {name} cost?",
        "tools": tools,
        "grader": {"type": "numeric", "expected": total},
        "follow_ups": [{"prompt": f"Say {say}.", "grader": {"type": "exact", "expected": say}}],
    }


def suite(project, *questions):
    return project.write("shop.yaml", json.dumps({"name": "Shop", "questions": questions}))


def log_of(project, ended):
    return LogReader(project.folder / "results/runs" / ended.data["run_id"])


def verdicts(project):
    return {name: case["verdict"] for name, case in project.cases().items()}


def asked(simulator):
    found = sorted((request.question.split()[2], request.turn) for request in simulator.requests)
    simulator.requests.clear()
    return found


@pytest.fixture
def simulator():
    with Simulator(shopper) as simulator:
        yield simulator


def test_a_regrade_keeps_the_turns_that_still_hold_and_resume_asks_from_there(project, simulator):
    names = ["same", "price", "tax", "follow", "stricter"]
    first = project.run(simulator.url, suite(project, *map(question, names), question("mended", total=13)))
    assert (first.score["passed"], first.score["failed"], len(asked(simulator))) == (5, 1, 23)
    replayed = project("replay", "--json").data
    assert (replayed["changed"], len(replayed["cases"])) == (0, 6)
    assert [case["new_verdict"] for case in project("replay", "--case", "tax", "--json").data["cases"]] == ["pass"]

    edited = suite(
        project,
        question("same"),
        question("price", price=20, total=22),
        question("tax", tax=3, total=13),
        question("follow", say="bye"),
        question("stricter", total=11),
        question("mended"),
    )
    regraded = project("regrade", "latest", edited, "--json")
    cases = project.cases()
    assert [case["verdict"][0] for case in cases.values()] == list("puuufu")
    assert cases["tax"]["reason"].startswith("what follows reply 2 has changed or was never answered")
    log = log_of(project, regraded)
    assert [len(log.history(case)) for case in range(6)] == [3, 1, 2, 3, 2, 3]
    assert (log.totals().targets[0].answers, asked(simulator)) == (4 + 1 + 2 + 3 + 3 + 3, [])

    # A run with open conversations is a source like any other.
    project("regrade", "latest")
    assert [verdict[0] for verdict in verdicts(project).values()] == list("puuufu")

    resumed = project("resume", "--json")
    again = {"follow": [4], "mended": [4], "price": [2, 3, 4], "tax": [3, 4]}
    assert asked(simulator) == [(name, turn) for name, turns in again.items() for turn in turns]
    calm = project.run(simulator.url, edited)
    assert resumed.score == calm.score
    for name in ("requests", "prompt_tokens", "completion_tokens"):
        assert resumed.data["targets"][0]["usage"][name] == calm.data["targets"][0]["usage"][name]


def test_a_reply_that_was_stored_without_its_ids_and_signatures_begins_no_conversation(project, simulator):
    whole = question("grown")
    tools = [{"function": tool["function"]} for tool in whole["tools"]]
    project.run(simulator.url, suite(project, whole | {"tools": tools, "follow_ups": None}, question("kept")))
    project("regrade", "latest", suite(project, whole, question("kept")))
    assert "has become a conversation" in project.cases()["grown"]["reason"]
    simulator.requests.clear()
    assert project("resume", "--json").score["passed"] == 2
    assert "call0000" not in json.dumps(simulator.requests[-1].body)
    assert asked(simulator) == [("grown", turn) for turn in range(1, 5)]


def test_shards_merge_with_a_conversation_that_a_budget_stopped(project, simulator):
    shop = suite(project, *(question(f"q{number}") for number in range(4)))
    one = project.run(simulator.url, shop, "--shard", "1/2")
    two = project.run(simulator.url, shop, "--shard", "2/2", "--max-total-tokens", "1")
    runs = one.data["run_id"], two.data["run_id"]
    assert len(log_of(project, two).history(0)) == 1
    assert project("merge", *runs, "--json").score["unresolved"] == 2

    # As if its graders had been older ones.
    with LogWriter(log_of(project, two).folder) as writer:
        writer.rewrite("older", lambda record, _: record)
    assert project("resume", runs[1], "--max-total-tokens", "100000").code == 0
    merged = project("merge", *runs, "--json")
    assert asked(simulator) == [(f"q{number}", turn) for number in range(4) for turn in range(1, 5)]
    sums = log_of(project, merged).totals().targets[0].conversations[0]
    assert (merged.score["passed"], sums.cases, sums.turns) == (4, 4, 16)


def test_a_dry_run_counts_the_turns(project, simulator):
    estimate = project.run(simulator.url, suite(project, question("one"), question("two")), "--dry-run").data
    assert (estimate["questions"], estimate["requests"], simulator.requests) == (2, 8, [])


def test_a_decided_run_is_regraded_to_the_same_finding(project):
    def model(request):
        return shopper(request) if request.model == "m" or not request.results else Reply("0")

    questions = [question(f"q{number}") for number in range(40)]
    with Simulator(model) as simulator:
        first = project.run(simulator.url, suite(project, *questions), "--model", "weak", "--until-decided")
        decided = log_of(project, first).totals().head.decided
        assert decided.questions < 40
        assert log_of(project, project("regrade", "latest", "--json")).totals().head.decided == decided

        edited = suite(project, *(question(one["id"], tax=3, total=13) for one in questions))
        assert project("regrade", "latest", edited, "--json").data["status"] == "partial"
        resumed = project("resume", "--json")
    assert (resumed.data["status"], log_of(project, resumed).totals().head.decided) == ("completed", decided)
