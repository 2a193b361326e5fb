"""A run that 0.2.0 left half done. Never remake the fixture.

It was killed after six of ten sums. The odd ones were answered in harmony channels, which that release failed, and
the fifth is truly wrong.
"""

import json
import lzma

import pytest

from freshbench.simulator import Simulator
from suites.graders import GRADERS, graders_fingerprint
from tests.freshbench.results.test_results import rewrite_plan
from tests.harness import ROOT, addends, adder

RUN = "f3f7bc4c"
STORE = ROOT / "tests/fixtures/format-1/killed.mdb.xz"


@pytest.fixture
def stored(project):
    project.write(f"results/runs/{RUN}/data.mdb", lzma.decompress(STORE.read_bytes()))
    return project


def verdicts(project):
    return "".join(case["verdict"][0] for case in project.cases().values())


@pytest.mark.parametrize("env", [{}, {"FRESHBENCH_SCRATCH": "scratch"}], ids=["local", "shared folder"])
def test_resume_grades_the_stored_answers_again_and_buys_none_twice(stored, env):
    assert verdicts(stored) == "fpfpfpuuuu"
    with Simulator(adder) as simulator:
        ended = stored("resume", "--base-url", simulator.url, env=env)
        again = stored("resume", RUN, env=env)
    assert (ended.code, "graded again" in ended.err, "graded again" in again.err) == (0, True, False), ended
    assert [addends(request)[0] for request in simulator.requests] == [7, 8, 9, 10]
    assert verdicts(stored) == "ppppfppppf"
    assert stored.cases()["sum-1"]["response"]["reasoning_content"] == "Add."
    (run,) = stored("runs", "--json").data["runs"]
    assert (run["run_id"], run["status"]) == (RUN, "completed")


def test_regrade_reads_the_marks_that_the_release_left_in(stored):
    stored("regrade", RUN)
    assert verdicts(stored) == "ppppfpuuuu"


def test_shards_from_before_and_after_an_upgrade_merge_and_are_graded_alike(project):
    with Simulator(adder) as simulator:
        ends = [project.run(simulator.url, project.sums(6), "--shard", share) for share in ("1/2", "2/2")]
    first, second = (end.data["run_id"] for end in ends)
    rewrite_plan(project, second, graders="older")
    merged = project("merge", first, second)
    assert (merged.code, "graded again" in merged.err, verdicts(project)) == (0, True, "ppppfp"), merged


def test_a_result_file_with_a_spreadsheets_ids_in_lower_case_is_still_its_baseline(project):
    suite = project.write("sums.csv", "id,prompt,expected\nSum-A,What is 1 + 2?,3\nSum-B,What is 2 + 2?,4\n")
    with Simulator(adder) as simulator:
        project.run(simulator.url, suite, "--output", "new.json")
    # As 0.2.0 wrote it.
    old = json.loads((project.folder / "new.json").read_text().replace("Sum-A", "sum-a").replace("Sum-B", "sum-b"))
    project.write("old.json", json.dumps(old | {"run_id": "0ddba11a", "questions": []}))
    gate = project("compare", "old.json", "new.json", "--fail-on-regression", "--json")
    assert (gate.code, gate.data["pairs"][0]["questions"]) == (0, 2), gate
    assert project("regrade", "old.json", suite, "--json").score["passed"] == 2


def test_graders_are_named_by_their_versions(monkeypatch):
    before = graders_fingerprint()
    monkeypatch.setattr(GRADERS["exact"], "version", 2)
    assert graders_fingerprint() != before
