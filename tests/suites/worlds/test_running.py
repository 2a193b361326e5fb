"""`fresh/agent` from the command line, with a solver behind a real socket."""

import json

import pytest

from freshbench.simulator import Reply, Simulator
from protocol.answers import ToolCall
from protocol.errors import FreshBenchError
from protocol.questions import Selection
from suites.catalogue.sources import check_suites, read_suites
from suites.fuzz import Fuzzer
from suites.worlds import SKILLS
from tests.suites.worlds.solvers import Solver, next_reply


class Obliging(Solver):
    def choose(self, records):
        return list(filter(self.fits, records))


def solve(request):
    reply = next_reply(Obliging if request.model == "obliging" else Solver, request.body)
    if isinstance(reply, str):
        return Reply(reply)
    return Reply(tool_calls=[ToolCall(name, json.dumps(arguments)) for name, arguments in reply])


def read(name, **selection):
    questions = []
    read_suites([name], Selection(**selection), questions.append)
    return questions


def test_the_reference_solver_passes_every_try(project):
    with Simulator(solve) as simulator:
        ended = project.run(simulator.url, "fresh/agent", "--limit", 6, "--repetitions", 2)
    assert ended.code == 0, ended
    assert (ended.score["passed"], ended.score["repeats"]["pass_all_k"]["2"]) == (12, 1)


def test_a_generated_file_runs_and_its_categories_name_the_skill_that_failed(project):
    assert project("generate", "fresh/agent", "--limit", 6, "--seed", 7, "-o", "tasks.yaml").code == 0
    assert read(project.folder / "tasks.yaml") == read("fresh/agent", limit=6, seed=7)
    with Simulator(solve) as simulator:
        ended = project.run(simulator.url, "tasks.yaml", model="obliging")
    assert ended.code == 0, ended
    passed = {each["category"]: each["passed"] for each in ended.score["categories"]}
    assert passed == {skill: skill != "policy" for skill in SKILLS}


def test_every_task_is_fuzzed_and_none_has_a_hole():
    fuzzer = Fuzzer()
    (checked,) = check_suites(["fresh/agent"], inspect=fuzzer.inspect)
    assert (fuzzer.findings(checked.path), fuzzer.fuzzed, fuzzer.skipped) == ([], 30, 0)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"grader": {"type": "agent_world", "world_task": "v0/orders/paging/0/1"}}, "generate fresh/agent"),
        ({"grader": {"not": {"type": "agent_world", "world_task": "v1/orders/paging/0/1"}}}, "whole conversation"),
        ({"follow_ups": [{"prompt": "And?"}]}, "whole conversation"),
    ],
)
def test_a_file_that_could_not_be_played_is_refused(tmp_path, change, advice):
    (task,) = read("fresh/agent", limit=1, seed=7)
    question = json.loads(task.prompt) | {"grader": json.loads(task.grader)} | change
    (path := tmp_path / "tasks.json").write_text(json.dumps({"questions": [question]}))
    with pytest.raises(FreshBenchError, match=advice):
        read(path)
