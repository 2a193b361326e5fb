"""Whose fault it was, through the command line: streams that end early, and questions that break the server."""

import json

from freshbench.simulator import Reply, Simulator
from freshbench.simulator.script import Raw, error
from tests.harness import addends, adder


def unmarked(request, text):
    """A reply with no finish reason, which used 100 tokens."""
    choice = {"index": 0, "delta" if request.stream else "message": {"content": text}}
    body = json.dumps({"id": "c", "choices": [choice], "usage": {"prompt_tokens": 60, "completion_tokens": 40}})
    return Raw(200, f"data: {body}\n\ndata: [DONE]\n\n", "text/event-stream") if request.stream else Raw(200, body)


def usage(ended):
    return ended.data["targets"][0]["usage"]


def test_streams_that_end_early_are_asked_again_and_paid_for(project):
    def respond(request):
        return unmarked(request, "10") if request.stream and addends(request)[0] in (1, 2, 9, 13) else adder(request)

    with Simulator(respond) as model:
        ended = project.run(model.url, project.sums(20), "--max-total-tokens", 150)
        assert (ended.code, len(model.requests)) == (2, 3), ended
        assert (project("resume", "--json").code, len(model.requests)) == (2, 3)
        ended = project("resume", "--json", "--max-total-tokens", 10_000)
    assert (ended.code, ended.score["passed"], len(model.requests)) == (0, 16, 25), ended
    assert usage(ended)["completion_tokens"] == 20 + 5 * 40


def test_a_server_that_never_gives_a_finish_reason_costs_one_more_request(project):
    with Simulator(lambda request: unmarked(request, adder(request).content)) as model:
        ended = project.run(model.url, project.sums(20), "--concurrency", 1)
    assert (ended.code, ended.score["passed"], len(model.requests)) == (0, 16, 21), ended


def test_questions_that_break_the_server_are_no_outage_in_a_run_or_its_resume(project):
    bad = {1, 2, 3, 17, 18, 19, 20}

    def respond(request):
        if addends(request)[0] in bad:
            return error(500, "Broken.")
        return adder(request) if request.attempt == 1 else Reply("wrong")

    with Simulator(respond) as model:
        first = project.run(model.url, project.sums(20), "--patience", 1)
        before = project.cases()
        resumed = project("resume", "--events", "jsonl")
        shown = project("show", "--json")
    assert (first.code, first.score["passed"], first.score["unresolved"], resumed.code) == (2, 10, 7, 2), first
    assert not [event for event in resumed.lines if {"run.waiting", "target.stopped"} & {*map(str, event.values())}]
    for name, case in project.cases().items():
        assert (case["verdict"], case["response"]) == (before[name]["verdict"], before[name]["response"])
    answered = sum(addends(request)[0] not in bad for request in model.requests)
    assert usage(shown)["completion_tokens"] == answered > usage(first)["completion_tokens"]


def test_a_gateway_that_loses_its_server_for_a_while_stops_neither_of_two_models(project):
    def respond(request):
        return Raw(404, "404 page not found", "text/plain") if 3 < len(model.requests) < 30 else adder(request)

    with Simulator(respond) as model:
        ended = project.run(model.url, project.sums(10), "--model", "n", "--concurrency", 1, "--retry-backoff", 0.01)
    assert (ended.code, [score["passed"] for score in ended.data["scores"]]) == (0, [8, 8]), ended
    assert {request.model for request in model.requests[3:29]} == {"m", "n"}
