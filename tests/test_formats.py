"""Runs in store formats 2 and 3, which every later FreshBench must read. Never remake them.

Each asked ten sums of a model that is wrong on the fifth and the tenth. One was killed after six.
"""

import lzma

import pytest

from freshbench.simulator import Simulator
from tests.harness import ROOT, addends, adder


def unpack(project, version, name, run):
    packed = (ROOT / f"tests/fixtures/format-{version}/{name}.mdb.xz").read_bytes()
    project.write(f"results/runs/{run}/data.mdb", lzma.decompress(packed))


def verdicts(project):
    return "".join(case["verdict"][0] for case in project.cases().values())


@pytest.mark.parametrize(("version", "run"), [(2, "fd82e66c"), (3, "c2c4fc68")])
def test_a_finished_run_is_shown_exported_and_regraded(project, version, run):
    unpack(project, version, "data", run)
    shown = project("show", "--json")
    assert (shown.data["status"], shown.score["passed"], shown.score["failed"]) == ("completed", 8, 2)
    usage = {"requests": 11, "retries": 1, "prompt_tokens": 50, "reasoning_tokens": 40, "cost_usd": 0.00015}
    assert usage.items() <= shown.data["targets"][0]["usage"].items()
    assert verdicts(project) == "ppppfppppf"
    assert project("regrade", run, "--json").score["passed"] == 8


@pytest.mark.parametrize(("version", "run"), [(2, "e77a3982"), (3, "ad09b228")])
def test_a_killed_run_is_resumed_and_buys_no_answer_twice(project, version, run):
    unpack(project, version, "killed", run)
    assert verdicts(project) == "ppppfpuuuu"
    with Simulator(adder) as simulator:
        assert project("resume", "--base-url", simulator.url).code == 0
    assert sorted(addends(request)[0] for request in simulator.requests) == [7, 8, 9, 10]
    assert verdicts(project) == "ppppfppppf"
