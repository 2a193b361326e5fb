"""`--margin`, and what `compare` says beside the scores, through the command line and Python."""

import json

import pytest

import freshbench
from freshbench.simulator import Reply, Simulator, error
from tests.harness import addends, adder


def by_name(request):
    """Of every twenty sums, "weak" gets ten wrong and "down" leaves four unanswered."""
    place = addends(request)[0] % 20
    if request.model == "weak" and place < 10:
        return Reply("0", finish_reason="length" if place == 0 else "stop")
    return error(400, "prompt is too long") if request.model == "down" and 1 <= place <= 4 else adder(request)


def test_a_margin_finds_the_cheapest_of_the_equals_and_is_not_fooled_by_an_outage(project):
    with Simulator(by_name) as simulator:
        prices = {"dear": 9, "cheap": 2, "weak": 1, "down": 1}
        targets = [
            {"model": name, "base_url": simulator.url, "price": f"{each},{each}"} for name, each in prices.items()
        ]
        config = project.write("c.yaml", json.dumps({"targets": targets, "margin": 15, "concurrency": 4}))
        ended = project("run", project.sums(40), "--config", config, "--json")
    findings = {(pair["left"], pair["right"]): pair["finding"] for pair in ended.data["pairs"]}
    assert [findings["dear", name] for name in ("cheap", "weak", "down")] == ["equivalent", "worse", "cannot tell"]
    choice = ended.data["choice"]
    assert (choice["as_good_as_best"], choice["cheapest"]) == (["dear", "cheap"], "cheap")
    assert choice["fastest"] in ("dear", "cheap")
    assert project("compare", "latest", "--json").data["choice"] == choice
    project("report", "latest", "-o", project.write("r.html", ""), "--force")
    page = (project.folder / "r.html").read_text()
    for told in page, project("show").out, project("compare", "latest", "--markdown").out:
        assert "equivalent: within 15 points" in told
        assert "Cheapest: cheap" in told
    narrow = project("compare", "latest", "--margin", 1, "--json").data
    assert (narrow["pairs"][0]["finding"], narrow["choice"]["as_good_as_best"]) == ("cannot tell", [])
    assert [side["truncated"] for side in narrow["sides"]] == [0, 0, 2, 0]
    files = [project.folder / ended.data["targets"][number]["result_file"] for number in (0, 3)]
    assert freshbench.compare(*files, margin=50).pairs[0].finding == "equivalent"
    with pytest.raises(freshbench.FreshBenchError, match="above 0"):
        freshbench.compare(*files, margin=0)


def test_only_the_shared_questions_count_as_truncated(project):
    with Simulator(by_name) as simulator:
        arguments = simulator.url, project.sums(40), "--model", "weak", "--concurrency", 4
        runs = [project.run(*arguments, "--limit", limit).data["run_id"] for limit in (40, 25)]
    assert [side["truncated"] for side in project("compare", *runs, "--common", "--json").data["sides"]] == [0, 1, 0, 1]
    assert "Truncated replies" in project("compare", runs[0]).out


def test_runs_with_different_seeds_are_told_which_seed_to_use(project):
    with Simulator(lambda _: Reply("0")) as simulator:
        runs = [project.run(simulator.url, "fresh", "--limit", 2, "--seed", seed).data["run_id"] for seed in (4, 5)]
    told = project("compare", *runs, "--json").error["message"]
    assert "--seed 4" in told
    assert "edited" not in told


def test_a_dry_run_says_what_its_questions_can_show(project):
    arguments = "run", project.sums(164), "-m", "m", "--base-url", "http://127.0.0.1:9/v1", "--dry-run", "--margin"
    assert project(*arguments, 5, "--json").data["reach"]["gap"] == 9.8
    assert "probably out of reach" in project(*arguments, 5).out
    assert "within reach" in project(*arguments, 15).out
