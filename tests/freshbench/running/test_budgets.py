"""Budgets where the server counts nothing, and `--dry-run` against the real run."""

import json

import pytest

from freshbench.simulator import Raw, Simulator
from protocol.tokens import rough_prompt_tokens
from tests.harness import adder

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 1_333_336}}


def no_usage(request):
    message = {"role": "assistant", "content": adder(request).content}
    return Raw(200, json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}))


@pytest.mark.parametrize("budget", [["--max-total-tokens", 60], ["--max-cost", 0.06, "--price", "1000,1000"]])
def test_a_budget_spans_resumes_when_the_server_reports_no_usage(project, budget):
    with Simulator(no_usage) as simulator:
        ended = project.run(simulator.url, project.sums(20), *budget)
        (target,), asked = ended.data["targets"], len(simulator.requests)
        assert (ended.code, "budget spent" in target["stopped"]["cause"], 2 < asked < 6) == (2, True, True)
        assert "goes by an estimate" in target["notes"][0]
        assert (project("resume").code, len(simulator.requests)) == (2, asked)
        assert project("resume", budget[0], 10_000).code == 0


def test_max_cost_says_what_it_cannot_count(project):
    with Simulator(adder) as simulator:
        alone = project.run(simulator.url, project.sums(1), "--max-cost", 1)
        assert "--max-cost cannot count" in alone.data["targets"][0]["notes"][0]

        common = {"base_url": simulator.url, "delay": 0}
        targets = [{"model": "paid", "price": {"input": 1, "output": 1}, **common}, {"model": "own", **common}]
        project.write("bench.yaml", json.dumps({"targets": targets, "max_cost": 1}))
        paid, own = project("run", "sums.yaml", "--config", "bench.yaml", "--json").data["targets"]
        assert (paid["notes"], "--max-cost leaves this target out" in own["notes"][0]) == ([], True)


def test_a_price_given_at_resume_covers_the_answers_before_it(project):
    with Simulator(adder) as simulator:
        project.run(simulator.url, project.sums(20), "--max-cost", 0.002, "--concurrency", 8)
        assert (project("resume").code, len(simulator.requests)) == (2, 2)
        assert (project("resume", "--price", "0,1000").code, len(simulator.requests)) == (2, 2)


def test_an_image_counts_the_same_whatever_its_bytes(project):
    messages = [{"role": "user", "content": [{"type": "text", "text": "What is 1 + 1000?"}, IMAGE]}]
    common = {"category": "all", "messages": messages, "grader": {"type": "numeric", "expected": 1001}}
    suite = {"schema_version": "1", "name": "Images", "questions": [{"id": id_, **common} for id_ in "ab"]}
    project.write("images.yaml", json.dumps(suite))
    answer = {"choices": [{"message": {"content": "1001"}, "finish_reason": "stop"}]}
    with Simulator(lambda _: Raw(200, json.dumps(answer))) as simulator:
        (target,) = project.run(simulator.url, "images.yaml", "--dry-run").data["targets"]
        assert 3200 < target["prompt_tokens"] < 3300
        ended = project.run(simulator.url, "images.yaml", "--max-total-tokens", 4000, "--tpm", 200_000, "--patience", 9)
    assert (ended.code, ended.score["passed"]) == (0, 2)


def test_text_that_looks_like_an_image_is_counted_as_text():
    prompt = json.dumps({"messages": [{"role": "user", "content": json.dumps(IMAGE)}], "tools": [{"name": "file"}]})
    assert rough_prompt_tokens(prompt) > 333_000


def test_a_dry_run_refuses_what_the_real_run_refuses(project):
    sums = project.sums(2)
    code = project.suite({"f": ("Write f.", {"type": "python_tests", "tests": "assert f() == 1"})}, "code.yaml")
    with Simulator(adder) as simulator:
        for words, *flags in [
            ("two targets", sums, "--until-decided"),
            ("--shard", sums, "--model", "n", "--until-decided", "--shard", "1/2"),
            ("--price", sums, "--provider", "openai", "--api-key", "mock-key", "--max-cost", 1),
            ("already exists", sums, "--output", sums),
            ("--seed", "fresh/paths", "--shard", "1/2"),
            ("FRESHBENCH_SANDBOX", code),
        ]:
            dry, real = (
                project.run(simulator.url, *flags, *more, env={"FRESHBENCH_SANDBOX": "none"})
                for more in (["--dry-run"], [])
            )
            assert (dry.code, dry.error) == (real.code, real.error)
            assert words in dry.error["message"]
    assert not simulator.requests
