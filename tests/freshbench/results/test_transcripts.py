"""Conversations as every reader gives them, from one real run."""

import csv
import io
import json
import shutil
from contextlib import closing

import pytest

from freshbench.simulator import Reply, Simulator, error
from protocol.answers import ToolCall
from tests.freshbench.tui.browsing import drive, until
from tests.freshbench.tui.test_cases import Host, log_of
from tests.harness import Project

HOSTILE = "<script>x</script> [bold]\x1b[2J"
TOLD = ["quartz-881", "And its colour?"]


def suite(note="quartz-881", colour="green"):
    tool = {"function": {"name": "last_order", "description": "The newest.", "parameters": {"type": "object"}}}
    shared = {
        "tools": [{**tool, "returns": {"total": 40, "note": f"{note} {HOSTILE}"}}],
        "grader": {"type": "numeric", "expected": 40, "extract": True},
        "follow_ups": [{"prompt": "And its colour?", "grader": {"type": "exact", "expected": colour}}],
    }
    questions = [{"id": name, "prompt": f"Cost, {name}?", **shared} for name in ("right", "wrong", "refused")]
    plain = {"id": "plain", "prompt": "Say hi", "grader": {"type": "exact", "expected": "hi"}}
    return json.dumps({"name": "Orders", "questions": [*questions, plain]})


def model(request):
    if request.question == "Say hi":
        return Reply("hi")
    if request.turn == 1:
        return Reply(reasoning="must look it up", tool_calls=[ToolCall("last_order", "{}")])
    if request.turn == 2:
        return Reply(f"It was 40 {HOSTILE}".replace("2J", "K"))
    if "refused" in request.question:
        return error(400, "no more")
    return Reply("green" if "right" in request.question else "red")


@pytest.fixture(scope="module")
def server():
    with Simulator(model) as server:
        yield server


@pytest.fixture(scope="module")
def talked(tmp_path_factory, server):
    with closing(Project(tmp_path_factory.mktemp("talked"))) as project:
        name = project.write("orders.json", suite())
        project.ended = project.run(server.url, name, "--price", "1,2", "--output", "out.json", "--events", "jsonl")
        assert project.ended.code == 2, project.ended
        yield project


def private_cases(project, run="latest"):
    return {row["question_id"]: row for row in project("export", run, "--format", "jsonl", "--include-private").lines}


def test_an_exported_case_has_its_turns_and_their_sums(talked):
    cases, summary = private_cases(talked), talked("show", "--json").data
    assert {name: (row["verdict"], row["turns"], row["wrong_turn"]) for name, row in cases.items()} == {
        "right": ("pass", 3, None),
        "wrong": ("fail", 3, 3),
        "refused": ("unresolved", 2, None),
        "plain": ("pass", 1, None),
    }
    transcript = cases["wrong"]["transcript"]
    assert [one["role"] for one in transcript] == ["assistant", "tool", "assistant", "user", "assistant"]
    assert transcript[0]["reasoning_content"] == "must look it up" and "quartz-881" in transcript[1]["content"]
    assert cases["refused"]["transcript"][-1] == {"role": "user", "content": "And its colour?"}
    assert cases["plain"]["transcript"] is None and not any("as_sent" in row["response"] for row in cases.values())
    usage = summary["targets"][0]["usage"]
    for name in ("prompt_tokens", "completion_tokens", "cost_usd"):
        assert sum(row["response"][name] for row in cases.values()) == pytest.approx(usage[name])
    means = usage["conversations"]
    assert (means["cases"], means["turns"]) == (2, 3) and summary["targets"][0]["conversations"] == {"Orders": means}
    for name in ("prompt_tokens", "latency_ms"):
        both = [cases[one]["response"][name] for one in ("right", "wrong")]
        assert means[name] == pytest.approx(sum(both) / 2, abs=0.01)
    table = list(csv.DictReader(io.StringIO(talked("export", "--format", "csv", "--include-private").out)))
    assert [row["turns"] for row in table] == ["3", "3", "2", "1"] and json.loads(table[1]["transcript"]) == transcript


def test_events_count_cases(talked):
    kinds = [event["type"] for event in talked.ended.lines]
    assert kinds.count("case.started") == kinds.count("case.completed") == 4


def test_what_the_model_was_told_is_as_private_as_the_prompt(talked):
    talked("report", "latest", "-o", "private.html")
    page, markdown = (talked.folder / "private.html").read_text(), talked("show", "--markdown").out
    with_replies = [
        (talked.folder / "out.json").read_text(),
        talked("export").out,
        talked("export", "--format", "csv").out,
    ]
    without = [page, markdown, talked("export", "--format", "junit").out, talked.ended.out]
    assert not any(told in text for told in TOLD for text in with_replies + without)
    assert all("must look it up" in text for text in with_replies)
    assert not any("must look it up" in text or "It was 40" in text for text in without)
    assert "3.0 turns" in markdown and "1 question got only fails" in page


def test_show_quotes_the_turn_that_went_wrong(talked):
    assert "Reply Turn 3 ↵" in " ".join(talked("show", "--include-private").out.split())


def test_inspect_and_the_report_mark_the_turn_that_went_wrong(talked):
    shown = talked("inspect", "--case", "wrong", "--expected").out
    talked("report", "latest", "-o", "whole.html", "--include-private")
    page = (talked.folder / "whole.html").read_text()
    for text in shown, page:
        order = [
            "Turn 1",
            "must look it up",
            "last_order {}",
            "quartz-881",
            "It was 40",
            TOLD[1],
            "Turn 3",
            "went wrong",
        ]
        places = [text.index(part) for part in order]
        assert places == sorted(places) and text.count("went wrong here") == 1 and "\x1b" not in text
    assert "<script>" not in page and 'To follow-up 1: {"type": "exact", "expected": "green"' in shown
    unfinished = talked("inspect", "--case", "refused").out
    assert TOLD[1] in unfinished and "Turn 3" not in unfinished and "green" not in unfinished


def test_the_tui_finds_and_shows_a_transcript(talked, server):
    async def script(app, pilot):
        await until(app, "4 cases", "HTTP 400")
        await pilot.press("slash", *"quartz", "enter")
        await until(app, "3 of 4")
        await pilot.press("down", "enter")
        await until(app, "fail in turn 3 of 3", "must look it up", "last_order {}", "quartz-881")
        await pilot.press("end")
        await until(app, "went wrong here", "red")

    drive(lambda: Host(log_of(talked)), script, talked, server.url)


def test_a_result_file_opens_and_regrades_without_its_run(talked, project, server):
    shutil.copy(talked.folder / "out.json", project.folder)
    before, opened = talked("show", "--json").data, project("show", "out.json", "--json").data
    assert opened["scores"] == before["scores"] and opened["targets"][0]["usage"] == before["targets"][0]["usage"]
    assert "(left out)" in project("inspect", "out.json", "--case", "wrong").out
    assert "Mean conversation" in project("compare", "out.json", log_of(talked).folder).out

    def told(cases):
        return {name: [one["content"] for one in row["transcript"] or ()] for name, row in cases.items()}

    project("regrade", "out.json", project.write("orders.json", suite(colour="red")), "--output", "red.json")
    cases = private_cases(project)
    assert [row["verdict"] for row in cases.values()] == ["fail", "pass", "unresolved", "pass"]
    assert told(cases) == told(private_cases(talked))

    project("regrade", "out.json", project.write("orders.json", suite(note="basalt")))
    edited = private_cases(project)["right"]
    assert (edited["verdict"], edited["turns"]) == ("unresolved", 1) and "basalt" in edited["transcript"][1]["content"]


def test_a_file_with_private_text_keeps_its_transcripts(project, server):
    name = project.write("orders.json", suite())
    project.run(server.url, name, "--include-private", "--output", "out.json")
    before = private_cases(project)
    shutil.rmtree(project.folder / "results")
    for name, row in private_cases(project, "out.json").items():
        kept = [{key: value for key, value in one.items() if key != "origin"} for one in row["transcript"] or ()]
        assert kept == (before[name]["transcript"] or []) and row["wrong_turn"] == before[name]["wrong_turn"]
    file = json.loads((project.folder / "out.json").read_text())
    del file["results"][0]["transcript"][1]
    assert project("show", project.write("broken.json", json.dumps(file)), "--json").error["code"] == "invalid_result"


def test_a_file_is_regraded_by_a_suite_that_ends_sooner(talked, project):
    shorter = json.loads(suite())
    for question in shorter["questions"][:3]:
        del question["follow_ups"]
    shorter["questions"][0]["max_turns"] = 1
    project("regrade", talked.folder / "out.json", project.write("orders.json", json.dumps(shorter)))
    ends = [(row["verdict"], row["turns"]) for row in project.cases().values()]
    assert ends == [("fail", 1), ("pass", 2), ("pass", 2), ("pass", 1)]


def test_an_agent_task_tells_what_was_expected(project):
    with Simulator(lambda _: Reply("Answer: 99999")) as idle:
        project.run(idle.url, "fresh/agent", "--category", "policy", "--limit", "1", "--seed", "1")
    (name,) = project.cases()
    shown = project("inspect", "--case", name, "--expected").out
    assert "these calls would leave" in shown and "Left untouched" in shown and "went wrong here" in shown
