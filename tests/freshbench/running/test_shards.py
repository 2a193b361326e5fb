"""Shards, merging, and runs whose results folder is shared between machines."""

import shutil
import threading
from pathlib import Path

import pytest

from actors.store import mounts, scratch
from actors.store.publisher import Publisher
from actors.store.reader import LogReader
from freshbench.options.shard import choose_shard
from freshbench.results.result_import import import_result_file
from freshbench.simulator import Raw, Reply, Simulator
from protocol.errors import FreshBenchError
from tests.harness import addends, adder, wait_for

TIMES = ("_ms", "_per_second", "client_bound", "server_shared_with")


def array(task, first, last, step, count, job=7):
    names = {"ID": task, "MIN": first, "MAX": last, "STEP": step, "COUNT": count}
    return {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in names.items()} | {"SLURM_ARRAY_JOB_ID": str(job)}


def conclusions(ended):
    usage = [
        {name: value for name, value in each["usage"].items() if not name.endswith(TIMES)}
        for each in ended.data["targets"]
    ]
    return ended.code, ended.data["labels"], ended.data["scores"], usage, ended.data["pairs"]


@pytest.mark.parametrize(
    ("text", "environment", "expected"),
    [
        ("2/4", {}, (2, 4)),
        ("auto", array(0, 0, 3, 1, 4), (1, 4)),
        ("auto/3", array(20, 10, 30, 10, 3), (2, 3)),
        ("auto/4", {"JOB_COMPLETION_INDEX": "0"}, (1, 4)),
        ("auto", {"JOB_COMPLETION_INDEX": "3", "FRESHBENCH_SHARDS": "4"}, (4, 4)),
        ("0/4", {}, "count from 1"),
        ("", {}, "takes K/N"),
        ("auto", {}, "neither"),
        ("auto", {"JOB_COMPLETION_INDEX": "0"}, "auto/N"),
        ("auto", array(2, 1, 4, 1, 3), "not a whole set"),
        ("auto/4", array(2, 2, 3, 1, 2), "not a whole set"),
    ],
)
def test_choosing_a_shard(text, environment, expected):
    if isinstance(expected, str):
        with pytest.raises(FreshBenchError, match=expected):
            choose_shard(text, environment)
    else:
        choice = choose_shard(text, environment)
        assert (choice.number, choice.count) == expected


def test_merged_shards_equal_the_unsharded_run_and_a_missing_one_is_named(project):
    flags = [project.sums(4), "fresh/paths", "--limit", 4, "--seed", 1, "--repetitions", 2, "--model", "other"]
    with Simulator(lambda request: adder(request) if "+ 1000" in request.prompt else Reply("1")) as simulator:
        whole = project.run(simulator.url, *flags)
        shards = [project.run(simulator.url, *flags, "--shard", f"{number}/3") for number in (1, 2, 3)]
        assert len(simulator.requests) == 2 * 32
    assert [sum(score["cases"] for score in shard.data["scores"]) for shard in shards] == [12, 12, 8]
    assert shards[0].data["scores"][0]["label"] == "Sums (shard 1/3) [2/4]"
    first, second, third = (shard.data["run_id"] for shard in shards)

    merged = project("merge", "results", "--json", "-o", "merged/")
    assert conclusions(merged) == conclusions(whole)
    assert len(list(project.folder.glob("merged/*.json"))) == 2

    def verdicts(ended):
        rows = project("export", ended.data["run_id"], "--format", "jsonl").lines
        return [(row["target"], row["question_id"], row["repetition"], row["verdict"]) for row in rows]

    assert verdicts(merged) == verdicts(whole)
    assert project("compare", merged.data["run_id"], whole.data["run_id"], "--json").error is None
    partial = project("merge", first, third, "--json")
    assert (partial.code, partial.data["shard_gaps"]["missing"]) == (2, [2]), partial
    assert "PARTIAL" in partial.data["labels"]
    assert [target["overall"]["unresolved"] for target in partial.data["targets"]] == [6, 6]
    shown = " ".join(project("show").out.split())
    assert "There are missing shards: 2/3" in shown
    assert f"freshbench merge {partial.data['run_id']} SHARD..." in shown
    assert "freshbench resume" not in shown
    assert project("compare", partial.data["run_id"], whole.data["run_id"], "--common", "--json").error is None
    assert "freshbench merge" in project("resume", partial.data["run_id"], "--json").error["message"]
    completed = project("merge", partial.data["run_id"], second, "--json")
    assert conclusions(completed) == conclusions(whole)
    assert project("merge", "results", "--min-accuracy", "0.99").code == 3


def test_what_does_not_belong_together_is_refused_by_name(project):
    suite = project.sums(2)
    with Simulator(adder) as simulator:

        def shard(*flags, **how):
            return project.run(simulator.url, suite, *flags, **how)

        def refusal(*runs):
            return project("merge", *(run.data["run_id"] for run in runs), "--json").error["message"]

        first = shard("--shard", "auto", env=array(1, 1, 3, 1, 3))
        assert "temperature of m: 0.0 and 0.5" in refusal(first, shard("--shard", "2/3", "--temperature", 0.5))
        assert "1/3 is given twice" in refusal(first, shard("--shard", "1/3"))
        assert "part of job 7" in shard("--shard", "auto", env=array(2, 2, 3, 1, 2, job=8)).error["message"]
        assert "--seed" in shard("fresh/paths", "--shard", "1/2").error["message"]
        assert "--shard" in shard("--shard", "1/2", "--until-decided").error["message"]

        empty, second = shard("--shard", "3/3"), shard("--shard", "2/3")
        assert (empty.code, empty.data["status"]) == (0, "empty")
        merged = project("merge", first.data["run_id"], second.data["run_id"], "--json")
        assert (merged.code, merged.score["passed"]) == (0, 2), merged
        project.write(suite, (project.folder / suite).read_text().replace("1002", "7"))
        assert "fingerprint of Sums" in refusal(first, shard("--shard", "2/3"))


def published_answers(project):
    """As a machine with no working copy sees them."""
    return sum(
        LogReader(path.parent).totals().targets[0].answers for path in project.folder.glob("results/runs/*/data.mdb")
    )


@pytest.mark.parametrize("lost", [True, False], ids=["the node is lost", "the first copy lives on"])
def test_a_shard_goes_on_from_its_snapshot_on_another_node(project, lost):
    release = threading.Event()

    def stalling(request):
        if addends(request)[0] > 5:
            release.wait(60)
        return adder(request)

    def start(simulator, node):
        env = {"FRESHBENCH_SCRATCH": str(project.folder / node), "FRESHBENCH_BASE_URL": simulator.url}
        return project.start("run", "sums.yaml", "--shard", "1/2", "--delay", 0, "--json", env=env, forked=True)

    project.sums(12)
    with Simulator(stalling) as old, Simulator(adder) as new:
        try:
            first = start(old, "node-a")
            wait_for(lambda: published_answers(project) == 3, "a snapshot")
            if lost:
                first.process.kill()
                first.finish()
                shutil.rmtree(project.folder / "node-a")
                assert project("merge", "results", "--json", env={"FRESHBENCH_RESULTS": "early"}).data["shard_gaps"][
                    "unfinished"
                ] == [1]
            else:
                assert start(old, "node-a").finish().error["code"] == "run_is_live"
            second = start(new, "node-b").finish()
        finally:
            release.set()
        assert lost or first.finish().error["code"] == "superseded"
        again = start(new, "node-c").finish()
        assert [addends(request)[0] for request in new.requests] == [7, 9, 11]
    assert (second.code, second.score["passed"], second.score["failed"]) == (0, 5, 1), second
    assert (again.code, again.data["run_id"], again.score) == (0, second.data["run_id"], second.score)
    assert project("show", "--json").data["status"] == "completed"
    assert not [*project.folder.glob("results/**/lock.mdb"), *project.folder.glob("node-*/**/data.mdb")]


def test_the_mount_table_tells_network_file_systems():
    table = mounts.parse_linux(
        "/dev/a / ext4 rw 0 0\nauto /my\\040home autofs rw 0 0\nh:/x /my\\040home nfs4 rw 0 0\n"
        "/dev/b /my\\040home/disk xfs rw 0 0\nm /l lustre rw 0 0\nb /bucket fuse.gcsfuse rw 0 0\n"
    ) | mounts.parse_bsd("//me@host/x on /Volumes/x (smbfs, nodev)\n")
    assert all(mounts.is_network(Path(path), table) for path in ("/my home/r", "/l", "/bucket/r", "/Volumes/x/r"))
    assert not any(mounts.is_network(Path(path), table) for path in ("/my home/disk/r", "/local", "/"))


def test_a_run_on_a_network_file_system_is_live_elsewhere_by_default(tmp_path, monkeypatch):
    folder = tmp_path / "nfs" / "run"
    folder.mkdir(parents=True)
    monkeypatch.delenv(scratch.VARIABLE, raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(scratch, "on_network", lambda path: path.is_relative_to(folder.parent))
    assert not Publisher(folder).live.is_relative_to(folder.parent)
    monkeypatch.setenv(scratch.VARIABLE, str(folder.parent))
    with pytest.raises(FreshBenchError, match="on a network file system"):
        Publisher(folder)


def test_a_result_file_is_imported_on_local_scratch(project, monkeypatch):
    with Simulator(adder) as simulator:
        project.run(simulator.url, project.sums(1), "-o", "alone.json")
    monkeypatch.setenv(scratch.VARIABLE, str(project.folder / "node"))
    log = import_result_file(project.folder / "alone.json")
    assert (log.folder.parent, log.totals().targets[0].answers) == (project.folder / "node", 1)


def test_retries_are_merged_and_a_detached_shard_can_be_cancelled_from_its_scratch(project):
    suite, env = project.sums(4), {"FRESHBENCH_SCRATCH": "node"}
    failures = [Raw(500, "busy", "text/plain")]
    with Simulator(lambda request: failures.pop() if failures else adder(request)) as simulator:
        assert project.run(simulator.url, suite, "--shard", "2/2", env=env).code == 0
        detached = project.run(simulator.url, suite, "--shard", "1/2", "--delay", 60, "--detach", env=env)
        assert detached.data["status"] == "running", detached
        assert project("cancel", "--json", env=env).data["status"] == "cancelled"
        assert project("resume", "--delay", 0, "--json").score["passed"] == 2
    merged = project("merge", "results", "--json")
    assert (merged.score["passed"], merged.data["targets"][0]["usage"]["retries"]) == (4, 1)
    assert project("regrade", "latest", "--json").score == merged.score
