"""Repetitions, paired findings, the regression gate and early stopping, through the command line."""

import json

import pytest

from freshbench.simulator import Reply, Simulator, error
from freshbench.statistics.intervals import wilson_interval
from tests.harness import addends, adder


def by_name(request):
    """ "weak" also gets every third sum wrong, and "down" does not answer those."""
    if addends(request)[0] % 3 == 0 and request.model != "m":
        return Reply("0") if request.model == "weak" else error(400, "prompt is too long")
    return adder(request)


def test_repetitions_give_pass_at_k_and_flips_and_count_each_question_once(project):
    def moody(request):
        return Reply("0") if addends(request)[0] == 2 and request.body["seed"] == 8 else adder(request)

    with Simulator(moody) as simulator:
        ended = project.run(
            simulator.url, project.sums(20), "--repetitions", 4, "--sampling-seed", 7, "--concurrency", 4
        )
    repeats = ended.score["repeats"]
    assert (ended.score["passed"], ended.score["units"], repeats["flipped"]) == (63, 20, 1)
    assert (repeats["pass_at_k"]["4"], repeats["pass_all_k"]["4"]) == pytest.approx((0.8, 0.75))
    assert ended.score["interval"] == pytest.approx(wilson_interval(63 / 80, 20), abs=0.02)
    shown = project("show").out
    assert all(part in shown for part in ("sum-2 (3/4)", "pass^4", "At temperature 0"))


def test_a_templates_questions_count_as_one(project):
    lines = [
        {"prompt": f"{left} + {right}", "expected": left + right, "cluster": f"t{left}"}
        for left in range(1, 7)
        for right in range(10)
    ]
    with Simulator(adder) as simulator:
        ended = project.run(simulator.url, project.write("s.jsonl", "\n".join(map(json.dumps, lines))))
    assert ended.score["interval"] == pytest.approx(wilson_interval(5 / 6, 6))
    assert "count as one" in ended.data["targets"][0]["notes"][0]


def test_findings_are_in_plain_words_and_the_gate_is_not_fooled_by_an_outage(project):
    with Simulator(by_name) as simulator:
        ended = project.run(simulator.url, project.sums(45), "--model", "weak", "--model", "down", "--concurrency", 4)
        assert [pair["finding"] for pair in ended.data["pairs"]] == ["worse", "cannot tell", "cannot tell"]
        shown = project("show").out
        assert "weak is worse than m" in shown
        assert "cannot tell: it would take about" in shown
        compared = project("compare", "latest", "--fail-on-regression", "--json")
        assert [pair["words"] for pair in compared.data["pairs"]] == [pair["words"] for pair in ended.data["pairs"]]
        assert (compared.code, [pair["right"] for pair in compared.data["regressions"]]) == (3, ["weak", "down"])
        base = project.run(simulator.url, "sums.yaml", "--concurrency", 4).data["run_id"]
    assert project("compare", base, base, "--fail-on-regression").code == 0


def test_the_gate_holds_each_target_to_its_own_baseline(project):
    def run(weak):
        with Simulator(lambda request: Reply("0") if request.model in weak else adder(request)) as simulator:
            return project.run(simulator.url, project.sums(12), "--model", "n", "--concurrency", 4).data["run_id"]

    before, same, fallen = run("m"), run("m"), run("mn")
    assert project("compare", before, same, "--fail-on-regression").code == 0
    assert project("compare", before, fallen, "--fail-on-regression").code == 3


def test_until_decided_stops_early_and_is_labelled_a_subset(project):
    with Simulator(by_name) as simulator:
        assert project.run(simulator.url, project.sums(600), "--until-decided").error["code"] == "usage"
        ended = project.run(simulator.url, "sums.yaml", "--model", "weak", "--until-decided", "--concurrency", 4)
    asked = ended.data["decided_after"]
    assert (ended.code, ended.data["pairs"][0]["finding"]) == (0, "worse")
    assert len(simulator.requests) <= 2 * (asked + 17) < 300
    assert {(score["label"], score["passed"] + score["failed"]) for score in ended.data["scores"]} == {
        (f"Sums [{asked}/600]", asked)
    }
    assert max(addends(request)[0] for request in simulator.requests) > 400
    assert len(project("export", "--format", "jsonl").lines) == 2 * asked
    assert project("compare", "latest", "--json").data["pairs"][0]["p_value"] == ended.data["pairs"][0]["p_value"]
    replayed = project("replay", "--json").data
    assert (len(replayed["cases"]), replayed["changed"]) == (2 * asked, 0)
    regraded = project("regrade", "latest", "--json")
    assert (regraded.code, regraded.data["scores"], regraded.data["pairs"]) == (
        0,
        ended.data["scores"],
        ended.data["pairs"],
    )
