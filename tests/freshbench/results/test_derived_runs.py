"""What `regrade`, `merge` and a result file keep of the runs that they come from."""

import json
import lzma
import shutil
import threading

import pytest

from freshbench.simulator import Raw, Reply, Simulator, error
from tests.harness import ROOT, addends, adder, wait_for

YES = {"type": "exact", "expected": "yes"}
FIXTURES = ROOT / "tests/fixtures/format-1"
TEMPLATES = "name: Templates\nquestions:\n" + "".join(
    f"  - {{id: t{right}, count: 5, variables: {{n: {{min: 1, max: 999}}}}, prompt: '{right} {{{{ n }}}}',"
    " grader: {type: exact, expected: 'yes'}}\n"
    for right in range(4)
)


def verdicts(project):
    return {name: case["verdict"] for name, case in project.cases().items()}


def kept(ended):
    """All of a summary but what names the run."""
    targets = [{**target, "result_file": None} for target in ended.data["targets"]]
    return ended.data["labels"], ended.data["scores"], targets


def half_right(request):
    return Reply("yes" if addends(request)[0] % 2 else "no")


def test_an_answer_is_never_used_twice(project):
    replies = ["no", "yes"]
    with Simulator(lambda _: Reply(replies.pop())) as simulator:
        run = project.run(simulator.url, project.suite({"a": ("same", YES), "b": ("same", YES)})).data["run_id"]
    suite = project.suite({"renamed": ("same", YES), "a": ("same", YES), "third": ("same", YES)})
    assert project("regrade", run, suite, "--json").score["accuracy"] == 0.5
    assert verdicts(project) == {"renamed": "fail", "a": "pass", "third": "unresolved"}
    project("regrade", "latest")
    origins = [case["response"] and case["response"]["origin"] for case in project.cases().values()]
    assert origins == [f"{run}/1", f"{run}/0", None]


def test_a_suite_that_is_not_named_stays(project):
    other = project.suite({"b1": ("two", YES), "b2": ("three", YES)}, "b.yaml", "B")
    with Simulator(lambda _: Reply("yes")) as simulator:
        run = project.run(simulator.url, project.suite({"a1": ("one", YES)}), other).data["run_id"]
    project("regrade", run, project.suite({"a1": ("one", YES), "a2": ("two", YES)}))
    assert verdicts(project) == {"a1": "pass", "a2": "unresolved", "b1": "pass", "b2": "pass"}
    project("regrade", run, project.suite({"c1": ("two", YES), "c2": ("three", YES)}, title="B renamed"))
    assert verdicts(project) == {"c1": "pass", "c2": "pass", "a1": "pass"}
    assert "'b1' is also in" in project("regrade", run, project.suite({"a1": ("one", YES), "b1": ("two", YES)})).err


def test_each_way_keeps_all_that_the_run_said(project):
    troubles = [error(500, "busy"), Raw(429, "slow down", "text/plain", headers={"Retry-After": "0.3"})]

    def model(request):
        if "temperature" in request.body:
            return error(400, "Unsupported parameter: 'temperature' is not supported with this model.")
        return troubles.pop() if troubles else half_right(request)

    suite = project.write("templates.yaml", TEMPLATES)
    with Simulator(model) as simulator:
        shard = project.run(simulator.url, suite, "--seed", 1, "--shard", "1/1")
    merged = project("merge", shard.data["run_id"], "--json", "-o", "merged.json")
    (before,), (after,) = shard.data["targets"], merged.data["targets"]
    assert (after["usage"], after["notes"], after["overall"]) == (before["usage"], before["notes"], before["overall"])
    assert (before["usage"]["retries"], before["usage"]["rate_limited"], before["temperature_dropped"]) == (3, 1, True)
    assert before["usage"]["waited_s"] >= 0.3
    assert merged.score["units"] == 4
    assert kept(project("regrade", "latest", "--json")) == kept(merged)
    shutil.rmtree(project.folder / "results")
    assert kept(project("show", "merged.json", "--json")) == kept(merged)
    assert kept(project("regrade", "merged.json", suite, "--json")) == kept(merged)


def test_a_result_file_pairs_and_regrades_by_hashes(project):
    other = project.suite({"other": ("7 + 7", YES)}, "other.yaml", "Other")
    with Simulator(adder) as simulator:
        project.run(simulator.url, project.sums(5), other, "-o", "base.json")
        shutil.rmtree(project.folder / "results")
        assert "Missing: Other" in project("regrade", "base.json", project.sums(6)).err
        assert project("regrade", "base.json", "sums.yaml", other).code == 2
        assert project("resume").code == 0
        assert [addends(request)[0] for request in simulator.requests[6:]] == [6]
    assert "--common" in project("compare", "base.json", "latest").err
    assert project("compare", "base.json", "latest", "--common", "--json").data["pairs"][0]["questions"] == 6

    file = json.loads((project.folder / "base.json").read_text())
    file["config"]["harness"] = {"name": "terminus-2", "agent_version": "1", "harbor_version": "1"}
    assert "agent-assisted" in project("show", project.write("agent.json", json.dumps(file)), "--json").data["labels"]
    file["results"].append(file["results"][0])
    assert "too many results for sum-1" in project("show", project.write("twice.json", json.dumps(file))).err


def test_a_result_file_of_the_release_says_what_it_lacks(project):
    """0.2.0 wrote the fixture, of TEMPLATES with --seed 1 and a model that refused the temperature."""
    old = project.write("old.json", lzma.decompress((FIXTURES / "templates.json.xz").read_bytes()))
    (target,) = project("show", old, "--json").data["targets"]
    assert (target["temperature_dropped"], "too sure" in target["notes"][-1]) == (True, True)
    suite = project.write("templates.yaml", TEMPLATES)
    regraded = project("regrade", old, suite, "--json")
    assert (regraded.score["units"], regraded.score["passed"], "too sure" in regraded.out) == (4, 10, False)
    project.write(suite, TEMPLATES.replace("count: 5", "count: 6"))
    assert "holds no hashes" in project("regrade", old, suite).err
    longer = project("regrade", regraded.data["run_id"], suite, "--json")
    assert (longer.score["passed"], longer.score["unresolved"]) == (10, 4)
    assert "holds no hashes" in project("compare", old, "latest", "--common").err


def test_a_store_of_the_release_is_regraded_with_its_usage_and_notes(project):
    project.write("results/runs/cdbcd1ea/data.mdb", lzma.decompress((FIXTURES / "data.mdb.xz").read_bytes()))
    old, new = (project(command, "cdbcd1ea", "--json").data["targets"] for command in ("show", "regrade"))
    # It gains a prompt speed, and its repetitions are timed apart.
    assert all(one["usage"]["prompt_tokens_per_second"] and one["usage"]["cached_replies"] for one in new)
    for one in (*old, *new):
        gained = ("_ms", "cached_replies", "prompt_tokens_per_second", "prompt_rate_is_floor")
        one["usage"] = {name: value for name, value in one["usage"].items() if not name.endswith(gained)}
    assert [(one["usage"], one["notes"]) for one in new] == [(one["usage"], one["notes"]) for one in old]


def test_answers_stay_with_the_url_that_gave_them(project):
    suite = project.sums(4)
    with Simulator(lambda r: error(400, "no") if addends(r)[0] == 4 else adder(r)) as old, Simulator(adder) as new:
        for shard in ("1/2", "2/2"):
            project.run(old.url, suite, "--shard", shard)
        finished, resumed = (project.run(new.url, suite, "--shard", shard) for shard in ("1/2", "2/2"))
    assert (finished.data["targets"][0]["base_url"], len(new.requests)) == (old.url, 1)
    assert resumed.data["targets"][0]["replicas"] == {old.url: 1, new.url: 1}
    assert project("merge", "results", "--json").data["targets"][0]["replicas"] == {old.url: 3, new.url: 1}


@pytest.mark.parametrize("env", [{}, {"FRESHBENCH_SCRATCH": "scratch"}], ids=["local", "shared folder"])
def test_a_live_run_is_not_resumed_twice_and_outlives_a_rename(project, env):
    release = threading.Event()

    def stalling(request):
        release.wait(60)
        return adder(request)

    with Simulator(stalling) as simulator:
        try:
            started = project.start_run(simulator.url, project.sums(3), env=env)
            wait_for(lambda: simulator.requests, "a request")
            (folder,) = project.folder.glob("results/runs/*")
            folder.rename(folder.with_name("baseline"))
            refused = project("resume", "--json", env=env).error
            started.actor("store").kill()
        finally:
            release.set()
        ended = started.finish()
    assert refused["code"] == "run_is_live"
    assert all(f"freshbench {command} {folder.name}" in refused["message"] for command in ("attach", "cancel"))
    assert (ended.code, ended.score["passed"]) == (0, 3), ended
    assert project("show", folder.name, "--json").data["status"] == "completed"
    assert [run["imported_from"] for run in project("runs", "--json").data["runs"]] == [None]


def test_a_regrade_does_not_make_a_strangers_address_trusted(project):
    with Simulator(lambda request: adder(request) if addends(request)[0] == 1 else error(422, "no")) as simulator:
        run = project.run(simulator.url, project.sums(2), env={"FRESHBENCH_API_KEY": "theirs"}).data["run_id"]
        shutil.move(project.folder / "results/runs" / run, project.folder / "received")
        project("regrade", project.folder / "received")
        project("resume", env={"FRESHBENCH_API_KEY": "mine"})
    assert {request.headers.get("authorization") for request in simulator.requests} == {"Bearer theirs", None}
