import asyncio
import json
import threading

from actors.worker.http.client import Client
from freshbench.simulator import Reply, Simulator
from protocol.answers import Response, Turn
from protocol.messages import Ask
from protocol.plan import Credentials, Pace, Target
from tests.harness import PATIENCE_S

SUITE = {
    "name": "Talk",
    "questions": [{"id": "a", "prompt": "One?", "follow_ups": [{"prompt": "Two?", "expected": "ok"}]}],
}


def test_only_the_models_own_time_is_counted():
    queued = Response(latency_ms=9000, prompt_latency_ms=500, generation_latency_ms=1500)
    replies = queued, Response(latency_ms=1250, client_lag_ms=250), Response()
    history = tuple(Turn(reply, "[]").without_telemetry() for reply in replies)
    assert Ask(0, 0, "", True, history=history).spent_s == 3


def test_a_case_past_its_time_is_unresolved_and_resumes_where_it_was(project):
    gate = threading.Event()

    def slow(request):
        return Reply("ok", gate=gate if request.prompt == "Two?" else None)

    suite = project.write("talk.yaml", json.dumps(SUITE))
    with Simulator(slow) as server:
        cut = project.run(server.url, suite, "--timeout", 1, "--retries", 0, "--patience", 0)
        assert (cut.score["failed"], cut.score["unresolved"]) == (0, 1), cut
        assert "timed out after 1 s" in project.cases()["a"]["retry_errors"]
        gate.set()
        server.requests.clear()
        # The stored reply alone took longer than this.
        used_up = project("resume", "--timeout", 1e-9, "--json")
        assert (used_up.score["failed"], used_up.score["unresolved"], server.requests) == (0, 1, []), used_up
        assert "longer one" in used_up.out
        assert project("resume", "--timeout", 60, "--json").score["passed"] == 1
    assert [request.prompt for request in server.requests] == ["Two?"]


def test_a_later_turn_has_only_the_time_that_is_left():
    async def ask(url):
        client = Client(Target("m", "m", url, pace=Pace(timeout_s=3600)), Credentials())
        history = (Turn(Response("ok", latency_ms=3_599_900, as_sent="{}"), '[{"role": "user", "content": "Two?"}]'),)
        try:
            order = Ask(0, 0, '{"messages": [{"role": "user", "content": "One?"}]}', True, history=history)
            return await asyncio.wait_for(client.ask(order), PATIENCE_S)
        finally:
            await client.close()

    with Simulator(lambda _: Reply(gate=threading.Event())) as server:
        assert asyncio.run(ask(server.url)).cause == "timed out after 3600 s"
