import json
import shutil

from freshbench.simulator import Reply, Simulator
from freshbench.simulator.script import error
from tests.freshbench.test_python_api import python
from tests.harness import adder


def test_an_old_checkpoint_is_finished_in_one_step_and_nothing_is_asked_twice(project, shared):
    samples = shared / "reference/samples"
    checkpoint = json.loads((samples / "depot-smollm2.partial.json").read_text())
    answers = iter([Reply("x")] * 3)
    with Simulator(lambda request: next(answers, error(401, "no"))) as server:
        checkpoint["config"]["base_url"] = server.url
        command = ("run", "--resume", project.write("results/old.partial.json", json.dumps(checkpoint)), "--json")
        assert "no readable suite named Harbor Depot v1" in project(*command).error["message"]
        project.sums(2, "benchmarks/private/other.yaml")
        shutil.copy(samples / "depot.yaml", project.folder / "benchmarks/private")
        stopped = project(*command)
        assert (stopped.code, stopped.score["unresolved"]) == (2, 11), stopped

        answers = iter([Reply("x")] * 16)
        server.requests.clear()
        ended = project(*command)
    assert (ended.code, ended.data["run_id"], ended.score["unresolved"]) == (0, stopped.data["run_id"], 0), ended
    assert [(request.model, request.body["max_tokens"]) for request in server.requests] == [("smollm2", 48)] * 11
    assert project.cases()["exact-001"]["response"]["content"].startswith("Lamp, lamp")


def test_python_finishes_a_result_file_whose_run_is_gone(project):
    up = False
    with Simulator(lambda request: adder(request) if up or " 3 " not in request.prompt else error(400, "no")) as server:
        assert project.run(server.url, project.sums(3, "benchmarks/private/sums.yaml"), "-o", "kept.json").code == 2
        shutil.rmtree(project.folder / "results")
        up = True
        server.requests.clear()
        code = "import freshbench; r = freshbench.resume('kept.json'); print(r.status, r.manifest()['repetitions'])"
        assert python(project, code, server.url) == "completed 1\n"
    assert [request.prompt for request in server.requests] == ["What is 3 + 1000?"]
