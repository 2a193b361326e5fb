"""Reading, comparing, exporting and regrading stored runs."""

import csv
import io
import json
import shutil
from xml.etree import ElementTree

import lmdb
import pytest
from msgspec import msgpack

from actors.store.layout import row
from freshbench.simulator import Reply, Simulator, error
from tests.harness import addends, adder

YES = {"type": "exact", "expected": "yes"}


def run_id(ended):
    return ended.data["run_id"]


def test_show_lists_failures_and_inspect_tells_a_case_in_full(project):
    def model(request):
        flaky = addends(request)[0] == 5 and request.attempt == 1
        return error(500, "out of memory") if flaky else adder(request, reasoning="carry the \x1b[31mone")

    with Simulator(model) as simulator:
        project.run(simulator.url, project.sums(10))
    shown = project("results", "show", "latest").out
    assert [name in shown for name in ("sum-5 ", "sum-10 ", "sum-4 ")] == [True, True, False]
    told = project("inspect", "latest", "--case", "sum-5").out
    for part in ("What is 5 + 1000?", "carry the \\x1b[31mone", "1006", "fail", "1. HTTP 500: out of memory"):
        assert part in told
    assert "1005" not in told
    assert "1005" in project("inspect", "--case", "sum/5", "--expected").out
    assert "Did you mean sum-5?" in project("inspect", "--case", "sum5").err


def test_the_summary_says_what_would_read_unparsed_replies(project):
    with Simulator(lambda request: Reply(f"The answer is {sum(addends(request))}.")) as simulator:
        project.run(simulator.url, project.sums(3))
    assert "extract: true" in project("show").out


def test_compare_pairs_questions_and_names_what_differs(project):
    def other(request):
        left, right = addends(request)
        return error(400, "prompt is too long") if left == 1 else Reply(str(left + right + (left == 2)))

    with Simulator(lambda request: (adder if request.model == "m" else other)(request)) as simulator:
        left = run_id(project.run(simulator.url, project.sums(30)))
        right = run_id(project.run(simulator.url, "sums.yaml", "--temperature", 1, model="n"))
        fewer = run_id(project.run(simulator.url, "sums.yaml", "-n", 10))
    data = project("compare", left, right, "--json").data
    (pair,) = data["pairs"]
    assert (pair["left_only_ids"], pair["left_only"], pair["right_only"]) == (["sum-2"], 1, 6)
    assert (pair["difference"], pair["p_value"]) == pytest.approx((5 / 29, 0.125))
    assert pair["interval"][0] < pair["difference"] < pair["interval"][1]
    shown = project("results", "compare", left, right).out
    assert all(part in shown for part in ("--temperature differs", "n is PARTIAL", "sum-15", "First token"))

    refused = project("compare", left, right, fewer, "--json")
    assert (refused.code, refused.error["code"]) == (1, "different_questions")
    data = project("compare", left, right, fewer, "--common", "--json").data
    assert (data["questions"], [pair["right_only"] for pair in data["pairs"]]) == (10, [2, 0, 1])


def test_regrade_applies_corrections_without_a_request_and_leaves_history_alone(project):
    before = {"kept": ("one", YES), "mended": ("two", {"type": "exact", "expected": "no"}), "reworded": ("three", YES)}
    with Simulator(lambda _: Reply("yes")) as simulator:
        other = project.suite({"other": ("five", YES)}, "other.yaml", "Other")
        old = project.run(simulator.url, project.suite(before), other)
        project.suite({"renamed": ("one", YES), "mended": ("two", YES), "reworded": ("four", YES)})
        new = project("regrade", run_id(old), "suite.yaml", "--json")
        assert (new.code, new.data["regraded_from"], len(simulator.requests)) == (2, run_id(old), 4)
        verdicts = {name: case["verdict"] for name, case in project.cases(run_id(new)).items()}
        assert verdicts == {"renamed": "pass", "mended": "pass", "reworded": "unresolved", "other": "pass"}
        assert project("show", run_id(old), "--json").data == old.data
        assert project("resume").code == 0
        assert [request.prompt for request in simulator.requests[4:]] == ["four"]


def rewrite_plan(project, run, **changes):
    environment = lmdb.open(str(project.folder / "results/runs" / run), max_dbs=8, map_size=1 << 30)
    with environment, environment.begin(write=True, db=environment.open_db(b"meta")) as transaction:
        transaction.put(*row(b"plan", msgpack.decode(transaction.get(b"plan")[:-4]) | changes))


def test_replay_shows_old_and_new_verdicts_and_keeps_nothing(project):
    with Simulator(adder) as simulator:
        run = run_id(project.run(simulator.url, project.sums(5)))
    data = project("replay", run, "--offline", "--json").data
    assert (data["grader_changed"], data["changed"], len(data["cases"])) == (False, 0, 5)

    rewrite_plan(project, run, graders="older")
    (case,) = project("replay", run, "--case", "sum-5", "--json").data["cases"]
    assert (case["old_verdict"], case["new_verdict"]) == ("fail", "fail")
    assert "graders have changed" in project("replay").out
    # A complete run keeps the verdicts that it ended with.
    assert project("resume", run).code == 0
    assert "graders have changed" in project("replay").out
    assert len(project("runs", "--json").data["runs"]) == 1


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--temperature", 1], "--temperature"),
        (["--model", "x"], "--model"),
        (["-n", 1], "limit"),
        ([], "'Sums' has changed"),
    ],
)
def test_resume_refuses_a_change_by_name(project, flags, named):
    with Simulator(lambda _: error(401, "no")) as simulator:
        project.run(simulator.url, project.sums(2))
        refused = project("run", "--resume", "latest", *(flags or [project.sums(3)]), "--json")
    assert (refused.code, refused.error["code"], len(simulator.requests)) == (1, "resume_refused", 1)
    assert named in refused.error["message"]


def test_sampling_flags_and_headers_reach_the_server_and_survive_resume(project):
    flags = ["--top-p", 0.9, "--sampling-seed", 7, "--reasoning-effort", "low", "--extra-body", '{"top_k": 20}']
    headers = ["--header", "X-Team: blue", "--header", "X-Key: ${TEAM_KEY}", "--header", "Cookie: hunter2-cookie"]
    with Simulator(lambda request: error(402, "pay") if request.attempt == 1 else adder(request)) as simulator:
        project.run(simulator.url, project.sums(1), *flags, *headers, env={"TEAM_KEY": "hunter2-first"})
        assert "--header 'Cookie" in project("resume", env={"TEAM_KEY": "x"}).err
        assert project("resume", "--header", "cookie: again", env={"TEAM_KEY": "hunter2-second"}).code == 0
    first, second = simulator.requests
    assert first.body == second.body
    assert [first.body[name] for name in ("top_p", "seed", "reasoning_effort", "top_k")] == [0.9, 7, "low", 20]
    assert [second.headers[name] for name in ("x-team", "x-key", "cookie")] == ["blue", "hunter2-second", "again"]
    assert not any(b"hunter2" in path.read_bytes() for path in project.folder.glob("results/**/*") if path.is_file())


@pytest.mark.parametrize(("least", "code"), [("0.6", 2), ("61%", 3), ("80", 1)])
def test_a_partial_run_passes_the_gate_only_on_its_lower_bound(project, least, code):
    with Simulator(lambda request: error(400, "no") if addends(request)[0] < 3 else adder(request)) as simulator:
        assert project.run(simulator.url, project.sums(10), "--min-accuracy", least).code == code


def test_csv_cells_stay_text_and_junit_is_well_formed(project):
    replies = ["=1+1", " @SUM(A1)", 'a,"b"\nc', "<&\x07\uffff>"]
    with Simulator(lambda request: Reply(replies[int(request.prompt)])) as simulator:
        project.run(simulator.url, project.suite({f"q{n}": (str(n), YES) for n in range(4)}, title="-<A&B>\x07"))
    rows = list(csv.DictReader(io.StringIO(project("export", "--format", "csv").out)))
    assert [row["content"] for row in rows[:3]] == ["'=1+1", "' @SUM(A1)", 'a,"b"\nc']
    assert rows[0]["suite"].startswith("'-")
    project("export", "-o", "report.xml")
    assert project("export", "-o", "suite.yaml", "--json").error["code"] == "output_exists"
    root = ElementTree.parse(project.folder / "report.xml").getroot()
    assert (root.get("failures"), len(root.findall("*/testcase/failure"))) == ("4", 4)
    assert all(one.text and one.text == one.get("message") for one in root.iter("failure"))
    assert "SUM" not in (project.folder / "report.xml").read_text()


def test_no_prompt_expected_answer_or_key_leaves_the_store(project):
    prompt, expected, key = "promptmarker", "expectedmarker", "sk-keymarker-0123456789"
    graders = [
        {"type": "exact", "expected": expected},
        {"type": "one_of", "expected": [expected]},
        {"type": "contains_all", "expected": [expected]},
        {"type": "regex", "pattern": expected},
        {"type": "numeric", "expected": 987654321},
        {"type": "json", "expected": {expected: expected}},
        {"type": "json_schema", "schema": {"required": [expected]}},
    ]
    questions = {
        f"q{number}": (f"{number} {prompt}", grader) for number, grader in enumerate([*graders, YES, YES, YES])
    }

    def echoing(request):
        echo = f"bad request {json.dumps(request.body)} from {request.headers['authorization']}"
        status = {7: 400, 8: 500, 9: 403}.get(addends(request)[0])
        return error(status, echo) if status else Reply('{"wrong": 1}')

    with Simulator(echoing) as simulator:
        arguments = [simulator.url, project.suite(questions), "--api-key", key]
        outputs = [
            project.run(*arguments, "--events", "jsonl"),
            project.run(*arguments, "--id", "q9"),
            project.run(*arguments),
        ]
    outputs += [project("export", "--format", form) for form in ("json", "jsonl", "csv", "junit")]
    outputs += [project(*command) for command in (["show"], ["runs"], ["inspect"], ["replay", "--json"])]
    files = [*project.folder.glob("results/*.json"), *project.folder.glob("results/runs/*/actors.log")]
    everything = "".join([*(ended.out + ended.err for ended in outputs), *(path.read_text() for path in files)])
    assert "HTTP 403" in everything
    assert [marker for marker in (prompt, expected, "987654321", "keymarker") if marker in everything] == []
    revealed = project("export", "--include-private").out
    assert [marker in revealed for marker in (prompt, expected, "keymarker")] == [True, True, False]


def test_a_result_file_opens_without_its_run(project):
    with Simulator(adder) as simulator:
        ended = project.run(simulator.url, project.sums(9), "-n", 6, "-o", "kept.json")
    shutil.rmtree(project.folder / "results")
    assert project("show", "kept.json", "--json").data["scores"] == ended.data["scores"]
    assert project("show", project.write("other.json", "[1]"), "--json").error["code"] == "invalid_result"


def test_the_result_files_of_the_older_tool_open(project, shared):
    shutil.copytree(shared / "reference/samples", project.folder / "results")
    whole, unfinished = "results/depot-smollm2.json", "results/depot-smollm2.partial.json"
    assert project("results", "show", whole, "--json").score["accuracy"] == 0.125
    assert "PARTIAL" in project("results", "show", unfinished).out
    assert "PARTIAL" in project("results", "compare", unfinished, whole).out
    assert len(project("results", "list", "--json").data["runs"]) == 2
    assert "Name its suites" in project("run", "--resume", unfinished).err

    regraded = project("regrade", whole, "results/depot.yaml", "--json")
    assert (regraded.code, regraded.score["fingerprint"]) == (0, "434981274abfab9e")
    compared = project("compare", whole, "latest", "--json").data
    assert compared["pairs"][0]["questions"] == 16
    assert "grader version differs" in " ".join(compared["notes"])
