"""A race of several targets through real processes, and what each reader makes of it."""

import json

from freshbench.simulator import Reply, Simulator
from tests.harness import addends, adder


def by_skill(request):
    wrong = request.model == "poor" or (request.model == "fair" and addends(request)[0] % 3 == 0)
    return Reply("0") if wrong else adder(request)


def test_each_reader_says_who_left_and_keeps_its_score_apart(project):
    flags = ["--model", "poor", "--model", "fair", "--until-decided", "--concurrency", 2]
    with Simulator(by_skill) as simulator:
        ended = project.run(simulator.url, project.sums(300), *flags)
    race, last = ended.data["race"], ended.data["decided_after"]
    first = race["left"][0]["after_questions"]
    assert (ended.code, ended.data["status"], race["remaining"]) == (0, "completed", ["m"])
    assert [(one["target"], one["worse_than"]) for one in race["left"]] == [("poor", "m"), ("fair", "m")]
    assert 0 <= race["cases_saved"] - (900 - len(simulator.requests)) <= 6
    assert [score["label"] for score in ended.data["scores"]] == [f"Sums [{n}/300]" for n in (last, first, last)]
    assert ["DROPPED" in one["labels"] for one in ended.data["targets"]] == [False, True, False]
    assert "PARTIAL" not in ended.data["labels"]
    assert [pair["finding"] for pair in ended.data["pairs"]][:2] == ["worse", "worse"]

    told, shown = f"poor left after {first} questions, worse than m", project("show", "--by", "category").out
    assert told in shown and "Finalists" in shown
    assert "on questions" in project("compare", "latest").out
    assert len(project("export", "--format", "jsonl").lines) == first + 2 * last
    assert project("report", "latest", "--output", "r.html").code == 0
    assert told in (project.folder / "r.html").read_text()
    replayed = project("replay", "--json").data
    assert (len(replayed["cases"]), replayed["changed"]) == (first + 2 * last, 0)
    from_file = project("show", ended.data["targets"][1]["result_file"], "--json").data
    assert next(score["label"] for score in from_file["scores"] if score["target"] == "poor") == f"Sums [{first}/300]"
    regraded = project("regrade", "latest", "--json")
    assert (regraded.code, regraded.data["scores"], regraded.data["race"]) == (0, ended.data["scores"], race)


def test_clusters_are_asked_whole_and_a_margin_ends_the_race(project):
    rows = ({"prompt": f"{n} + 1", "expected": n + 1, "cluster": f"t{n % 100}"} for n in range(1, 301))
    suite = project.write("s.jsonl", "\n".join(map(json.dumps, rows)))
    with Simulator(by_skill) as simulator:
        ended = project.run(simulator.url, suite, "--model", "n", "--model", "poor", "--until-decided", "--margin", 20)
    pair = ended.data["pairs"][0]
    assert (ended.code, ended.data["race"]["equivalent"], ended.data["race"]["remaining"]) == (0, True, ["m", "n"])
    assert (pair["finding"], pair["questions"]) == ("equivalent", 3 * pair["units"])
    assert pair["questions"] == ended.data["decided_after"] < 300
