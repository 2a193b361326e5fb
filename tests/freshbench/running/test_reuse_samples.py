"""Which stored answer is taken never depends on how good it is, and a copy is no second sample."""

import json

from freshbench.simulator import Reply, Simulator
from tests.harness import addends, adder

ONE = {"type": "exact", "expected": "1"}


def talk(project, **more):
    question = {"id": "a", "prompt": "One?", "grader": ONE} | more
    return project.write("talk.yaml", json.dumps({"name": "Talk", "questions": [question]}))


def test_a_conversation_is_taken_from_the_first_run_named_and_only_from_a_conversation(project):
    says = ["1"]
    with Simulator(lambda _: Reply(says[-1])) as server:
        plain = project.run(server.url, talk(project)).data["run_id"]
        suite = talk(project, follow_ups=[{"prompt": "Again?", "grader": ONE}])
        # A lone reply is stored without the signatures that a provider wants back.
        passed = project.run(server.url, suite, "--reuse", plain)
        assert (passed.data["targets"][0]["reused"], passed.score["passed"]) == (0, 1)
        says.append("2")
        failed = project.run(server.url, suite).data["run_id"]
        both = project.run(server.url, suite, "--reuse", failed, "--reuse", passed.data["run_id"])
    assert (both.data["targets"][0]["reused"], both.score["passed"], len(server.requests)) == (1, 0, 4)


def test_a_dry_run_counts_on_no_turn_that_an_edit_may_void(project):
    def requests(follow_up):
        suite = talk(project, follow_ups=[{"prompt": follow_up}, {"prompt": "Last?"}])
        (estimate,) = project.run(server.url, suite, "--reuse", "latest", "--dry-run").data["targets"]
        return estimate["requests"], estimate["reused"]

    with Simulator(lambda _: Reply("1")) as server:
        project.run(server.url, talk(project, follow_ups=[{"prompt": "Again?"}, {"prompt": "Last?"}]))
        assert (requests("Again?"), requests("Sure?")) == ((0, 3), (2, 1))


def test_two_shards_do_not_take_one_answer(project):
    with Simulator(lambda _: Reply("1")) as server:
        source = project.run(server.url, project.suite({"a": ("One?", ONE)})).data["run_id"]
        suite = project.suite(dict.fromkeys("ab", ("One?", ONE)))
        shards = [project.run(server.url, suite, "--reuse", source, "--shard", f"{n}/2") for n in (1, 2)]
    assert [shard.data["targets"][0]["reused"] for shard in shards] == [1, 0]


def test_a_copied_repetition_does_not_hide_a_fall_from_the_gate(project):
    model, suite = [adder], project.sums(30)
    with Simulator(lambda request: model[-1](request)) as server:
        source = project.run(server.url, suite).data["run_id"]
        model.append(lambda _: Reply("0"))
        later = project.run(server.url, suite, "--reuse", source, "--repetitions", 2).data["run_id"]
    compared = project("compare", source, later, "--fail-on-regression", "--json")
    assert (compared.data["pairs"][0]["finding"], compared.code) == ("worse", 3)


def by_skill(request):
    every = {"poor": 1, "fair": 3, "new": 2}.get(request.model)
    return Reply("0") if every and addends(request)[0] % every == 0 else adder(request)


def finding(ended):
    left = [(one["target"], one["after_questions"], one["worse_than"]) for one in ended.data["race"]["left"]]
    return ended.code, left, *(ended.data[name] for name in ("decided_after", "pairs", "scores"))


def test_a_race_that_reuses_finds_what_it_would_have_and_asks_only_what_is_new(project):
    rows = ({"prompt": f"{n} + 1", "expected": n + 1, "cluster": f"t{n % 100}"} for n in range(1, 201))
    suite = project.write("s.jsonl", "\n".join(map(json.dumps, rows)))
    three = (suite, "-m", "poor", "-m", "fair", "--concurrency", 2, "--price", "1,1")
    four = (*three, "-m", "new", "--until-decided")
    with Simulator(by_skill) as server:
        calm = project.run(server.url, *four)
        race = project.run(server.url, *three, "--until-decided").data["run_id"]
        whole = project.run(server.url, *three).data["run_id"]
        assert f"--reuse {whole} would" in project.run(server.url, *four, "--dry-run").data["reuse_notes"][0]

        def asked_with(source):
            before = len(server.requests)
            ended = project.run(server.url, *four, "--reuse", source)
            assert finding(ended) == finding(calm) and ended.data["race"]["saved_usd"] > 0
            return [request.model for request in server.requests[before:]]

        # Most of its answers lie past the looks at which their targets leave.
        assert set(asked_with(whole)) == {"new"}
        # More pairs ask for more evidence, so the old targets may need a few more questions.
        asked = asked_with(race)
        assert len(asked) - asked.count("new") < 30
        assert asked_with(calm.data["run_id"]) == []
    assert calm.data["decided_after"] < 150 and len(calm.data["race"]["left"]) == 3
