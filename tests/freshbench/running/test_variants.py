"""System texts, prompt templates and sampling settings as targets."""

import json
from pathlib import Path

import pytest

from freshbench.base.settings import Settings
from freshbench.options.request import read_keywords, run_request
from freshbench.options.table import RUN_OPTIONS
from freshbench.simulator import Reply, Simulator
from freshbench.targets.identity import wording_of
from freshbench.targets.resolving import new_targets, resumed_targets
from freshbench.tui.launch.fields import form_request
from protocol.errors import FreshBenchError
from protocol.questions import Question
from suites.wording import WordingCheck, worded

URL = "http://127.0.0.1:2/v1"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def options(**keywords):
    return run_request([], read_keywords("run", RUN_OPTIONS, {"base_url": URL, **keywords})).targets


def targets(**keywords):
    return [target for target, _ in new_targets(options(**keywords), Settings())]


def test_each_combination_is_a_target_named_by_what_differs(folder):
    Path("terse one.txt").write_text("Be terse.\r\n")
    made = targets(model="m", temperature=[0.7, 0], system=["@@you", "@terse one.txt", None], reasoning_effort="low")
    assert [target.name for target in made] == [
        f"m+system-{system}+temp-{temperature}" for system in ("1", "terse-one", "default") for temperature in (0.7, 0)
    ]
    assert [target.wording and target.wording.system for target in made[::2]] == ["@you", "Be terse.", None]
    assert [target.name for target in targets(model=["a", "b", "a"], system="One.")] == ["a", "b", "a #2"]
    assert options(system=Path("terse one.txt"))[0].system == "Be terse."
    typed = form_request([], {"base-url": URL, "system": "a, b || c", "temperature": "0, 0.5"})
    assert typed.targets == options(system=["a, b", "c"], temperature=[0, 0.5])


def test_a_config_lists_variants_for_all_or_for_one_and_flags_replace_them(folder):
    (folder / "in").mkdir()
    Path("in/own.md").write_text("Mine.")
    Path("in/c.yaml").write_text("temperature: [0, 1]\ntargets:\n- a\n- {name: n, model: b, system: ['@own.md', x]}")
    made = targets(config="in/c.yaml")
    assert [target.name for target in made[:4]] == [
        "a+temp-0",
        "a+temp-1",
        "n+system-own+temp-0",
        "n+system-own+temp-1",
    ]
    assert [target.name for target in targets(config="in/c.yaml", temperature=2)] == ["a", "n+system-own", "n+system-2"]
    resumed = resumed_targets(made, options(config="in/c.yaml"), Settings(), own=True)
    assert [target for target, _ in resumed] == made
    Path("in/own.md").write_text("Edited.")
    with pytest.raises(FreshBenchError, match=r"--system was text \w+, now text"):
        resumed_targets(made, options(config="in/c.yaml"), Settings(), own=True)


@pytest.mark.parametrize(
    ("keywords", "told"),
    [
        ({"prompt": "Say hello."}, "ignores the question"),
        ({"prompt": "{{ 1 + 1 }}"}, "ignores the question"),
        ({"prompt": "{{ prompt"}, "--prompt"),
        ({"system": "@nobody"}, "write @@"),
        ({"system": list(map(str, range(40))), "prompt": list(map(str, range(40)))}, "1,600 targets"),
    ],
)
def test_refusals(folder, keywords, told):
    with pytest.raises(FreshBenchError, match=told):
        targets(model="m", **keywords)


def test_only_the_system_text_and_the_last_user_text_change():
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    turns = [{"role": "user", "content": "One"}, {"role": "assistant", "content": "Two"}]
    last = {"role": "user", "content": [{"type": "text", "text": "{{ price }}"}, image]}
    messages = json.dumps([{"role": "system", "content": "Old"}, *turns, last])
    question = Question("a", "c", f'{{"messages":{messages},"tools":[1.10]}}', "{}", metadata='{"price":2.5}')
    sent = worded(question, wording_of("New", "{{ prompt }} is {{ price }}")).prompt
    last["content"][0]["text"] = "{{ price }} is 2.5"
    assert json.loads(sent)["messages"] == [{"role": "system", "content": "New"}, *turns, last]
    assert "[1.10]" in sent


@pytest.mark.parametrize("is_row", [False, True])
def test_a_template_over_other_columns_alone_ignores_the_question(is_row):
    def check(template):
        tried = WordingCheck([wording_of(None, template)])
        for n in "12":
            prompt, row = {"messages": [{"role": "user", "content": n}]}, {"question": n, "hint": "same"}
            tried(Question(n, "c", json.dumps(prompt), n, metadata=json.dumps(row), is_row=is_row))

    check("{{ hint }} {{ prompt }}")
    with pytest.raises(FreshBenchError, match="ignores the question"):
        check("{{ hint }}")


def _suite(project, hint="easy"):
    questions = [
        {"id": f"q{n}", "prompt": f"Say {n}", "expected": str(n), "metadata": {"hint": hint if n == 0 else "none"}}
        for n in range(8)
    ]
    return project.write("suite.json", json.dumps({"questions": questions}))


def _obedient(request):
    obeys = request.body["messages"][0]["content"] == "SECRET obey"
    return Reply(request.prompt.split()[-1] if obeys else "no")


def test_variants_from_the_request_to_a_regrade(project):
    suite = _suite(project)
    wording = "--system", "SECRET refuse", "--system", "SECRET obey", "--prompt", "SECRET {{ hint }}: {{ prompt }}"
    with Simulator(_obedient) as server:
        faulty = project.run(server.url, suite, "--prompt", "{{ prompt }} {{ nothing }}")
        assert "'q0'" in faulty.error["message"]
        assert not server.requests
        estimates = project.run(server.url, suite, "--system", "", "--system", "x" * 400, "--dry-run").data["targets"]
        assert estimates[1]["prompt_tokens"] - estimates[0]["prompt_tokens"] >= 800
        ran = project.run(server.url, suite, *wording, "-o", "out/").data
        assert [(pair["right"], pair["finding"]) for pair in ran["pairs"]] == [("m+system-2", "better")]
        sent = [request.body["messages"] for request in server.requests]
        assert sorted(map(str, sent)) == sorted(str(case["prompt"]["messages"]) for case in _exported(project))
        files = sorted((project.folder / "out").iterdir())
        assert "SECRET" not in json.dumps(ran) + "".join(file.read_text() for file in files)

        # Only the metadata changes, but the template sends it.
        _suite(project, "hard")
        copy = project.write("copy.json", files[1].read_text().replace(ran["run_id"], "elsewhere"))
        for source, targets in ((ran["run_id"], 2), (copy, 1)):
            project("regrade", source, suite, "--json")
            assert [case["question_id"] for case in _exported(project) if case["verdict"] == "unresolved"] == [
                "q0"
            ] * targets
        address = "--base-url", server.url, "--json"
        assert "same --system" in project("resume", *address).error["message"]
        assert project("resume", *address, *wording[2:]).score["passed"] == 8
        assert [request.prompt for request in server.requests[16:]] == ["SECRET hard: Say 0"]


def _exported(project):
    return map(json.loads, project("export", "--format", "jsonl", "--include-private").out.splitlines())


def test_a_wording_stays_private_beside_an_open_suite_and_reaches_a_program(project):
    project.write("echo.py", "import sys; print(sys.stdin.read().count('SECRET'))")
    project.write(
        "c.yaml", "targets: [{name: p, command: python3 echo.py, system: SECRET, prompt: 'SECRET {{ prompt }}'}]"
    )
    assert project("run", "fresh/arithmetic", "-n", "1", "--config", "c.yaml", "--json").code == 0
    (case,) = project.cases().values()
    assert case["response"]["content"].strip() == "2"
    assert "grader" in case
    assert "SECRET" not in json.dumps(case)
    assert "SECRET" in project("inspect", "--case", case["question_id"]).out


def test_a_legend_tells_numbered_variants_apart_and_quotes_them_only_where_prompts_may_be(project):
    texts = [f"{'Mind this. ' * 30}SECRET <{word}> {'And this. ' * 30}" for word in ("one", "two")]
    with Simulator(lambda _: Reply("1")) as server:
        ran = project.run(server.url, project.sums(1), "--system", "", "--system", texts[0], "--system", texts[1])

    def report(*flags):
        assert project("report", "latest", "-o", "r.html", "--force", *flags).code == 0
        return (project.folder / "r.html").read_text()

    for shared in (ran.out, project("show", "--markdown").out, project("compare", "latest").out, report()):
        assert "system-N is the Nth --system given" in shared.replace("\\", "") and "SECRET" not in shared
    lines = project("show", "--include-private", "--json").data["legend"]
    assert [(line[:8], line.split("<")[1][:3]) for line in lines] == [("system-2", "one"), ("system-3", "two")]
    assert "SECRET <two>" in project("show", "--include-private").out
    assert "system-3: …" in (page := report("--include-private")) and "SECRET &lt;two&gt;" in page
