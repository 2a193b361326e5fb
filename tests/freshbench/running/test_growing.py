"""`resume` with a larger limit or more repetitions, and of a run that has nothing left to do."""

import json
import shlex

from actors.store.reader import LogReader
from freshbench.simulator import Reply, Simulator
from tests.freshbench.test_python_api import python
from tests.harness import adder


def test_a_larger_run_asks_only_what_is_new_and_leaves_the_old_one(project):
    rows = [json.dumps({"sum": f"{n} + 1", "is": n + 1, "kind": f"k{n % 2}"}) for n in range(20)]
    table = project.write("t.jsonl", "\n".join(rows))
    flags = (
        "--prompt",
        "What is {{ sum }}?",
        "--expected",
        "{{ row['is'] }}",
        "--field",
        "category={{ kind }}",
        "--category",
        "k1",
        "--temperature",
        0.5,
    )
    with Simulator(adder) as server:
        first = project.run(server.url, table, *flags, "-n", 3)
        assert first.code == 0, first
        old = first.data["run_id"]
        before = LogReader(project.folder / "results/runs" / old).totals()
        grown = project("resume", "--limit", 5, "--json")
        assert f"Run {old} stays as it is" in grown.err and grown.data["run_id"] != old
        assert (grown.score["cases"], grown.data["targets"][0]["reused"], len(server.requests)) == (5, 3, 5)
        assert {request.body["temperature"] for request in server.requests} == {0.5}
        assert LogReader(project.folder / "results/runs" / old).totals() == before

        # As after a kill, the same command finds the run that it made.
        assert project("resume", old, "--limit", 5, "--json").data["run_id"] == grown.data["run_id"]
        code = f"import freshbench; print(freshbench.resume({old!r}, limit=6, repetitions=2).scores[0].resolved)"
        assert (python(project, code, server.url).strip(), len(server.requests)) == ("12", 12)

        def refusal(*more):
            ended = project("resume", old, "--limit", 8, *more, "--json")
            assert (ended.code, ended.error["code"]) == (1, "resume_refused")
            return ended.error["message"]

        assert "another address" in refusal("--base-url", server.url + "2")
        project.write("t.jsonl", "\n".join(rows[2:]))
        assert "has changed" in (said := refusal()) and f"`--limit 8 --reuse {old}`" in said
        (project.folder / "t.jsonl").unlink()
        assert "t.jsonl is gone" in (said := refusal()) and f"run SUITE --resume {old} --limit 8" in said
        (project.folder / "moved").mkdir()
        moved = project("run", project.write("moved/t.jsonl", "\n".join(rows)), "--resume", old, "-n", 8, "--json")
        assert (moved.score["cases"], len(server.requests)) == (8, 14)


def test_fresh_questions_and_a_race_keep_their_settings_and_a_program_is_refused(project):
    with Simulator(lambda _: Reply("1")) as server:
        first = project.run(server.url, "fresh/paths", "-n", 2, "-m", "n", "--until-decided", "--margin", 5).data
        grown = project("resume", "-n", 3, "--json").data
    assert [target["reused"] for target in grown["targets"]] == [2, 2] and len(server.requests) == 6
    assert (grown["race"]["cases"], grown["pairs"][0]["margin"]) == (6, first["pairs"][0]["margin"])
    project.write("app.py", "def answer(prompt):\n    return '1'\n")
    project("run", project.sums(2), "-n", 1, "-m", "python/app.py:answer")
    assert "is a program" in project("resume", "-n", 2).err


def test_a_generator_grows_past_its_default_number(project):
    with Simulator(lambda _: Reply("1")) as server:
        seed = project.run(server.url, "fresh/arithmetic").score["fresh_seed"]
        assert (project("resume", "-n", 32, "--json").score["cases"], len(server.requests)) == (32, 32)
    assert "--limit was 32, now 5" in project("resume", "-n", 5).err
    assert f"--seed was {seed}, now {seed + 1}" in project("resume", "latest", "--seed", seed + 1).err


def test_a_run_that_was_given_up_is_not_taken_for_the_one_that_is_meant(project):
    def stopped(*flags):
        return project.run(server.url, suite, *flags, "--max-total-tokens", 1, "--concurrency", 1).data["run_id"]

    suite = project.sums(9)
    with Simulator(adder) as server:
        half = stopped("-n", 4)
        assert project("resume", "-n", 5, "--max-total-tokens", 9999).code == 0
        assert "no unfinished run" in project("resume").err and len(server.requests) == 5
        assert project("resume", half, "--max-total-tokens", 9999).code == 0

        stopped()
        project.run(server.url, suite, "-n", 2, model="other")
        grown = project("resume", "-n", 3, "--json").score
        assert (grown["target"], grown["cases"]) == ("other", 3)


def test_the_command_that_a_run_from_elsewhere_is_refused_with_works(project):
    suite = project.sums(4)
    with Simulator(adder) as server:
        name = project.run(server.url, suite, "-n", 2).data["run_id"]
        (project.folder / "results").rename(project.folder / "their results")
        said = project("resume", f"their results/runs/{name}", "-n", 3, "--json").error["message"]
        assert "outside your results folder" in said
        words = [suite if word == "SUITE" else word for word in shlex.split(said.split("`")[1])[1:]]
        assert (project(*words, "--json").score["cases"], len(server.requests)) == (3, 3)


def test_data_in_memory_is_given_again_to_resume_or_grow(project):
    code = """
import freshbench
data = [freshbench.Case(f"What is {n} + 1?", n + 1) for n in range(9)]
first = freshbench.run(data, "m", limit=2)
print(freshbench.run(data, "m", limit=2, resume=first.id).id == first.id)
grown = freshbench.run(data, limit=4, resume=first.id)
print(grown.scores[0].cases)
try:
    freshbench.resume(grown, limit=6)
except freshbench.FreshBenchError as error:
    print(f"the same data and `resume='{grown.id}'`" in str(error))
"""
    with Simulator(adder) as server:
        assert (python(project, code, server.url).split(), len(server.requests)) == (["True", "4", "True"], 4)


def test_a_finished_run_is_shown_without_what_carries_a_run_out(project):
    with Simulator(adder) as server:
        name = project.run(server.url, project.sums(1)).data["run_id"]
    shown = project("resume", name, forked=False, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert shown.code == 0 and "running.resuming" in shown.err and "running.resume_checks" not in shown.err
    assert "cannot mix" in project("resume", name, "--temperature", 1).err
