import json

from suites.json_schema import suite_schema


def test_validate_reports_every_file_at_once(project):
    (project.folder / "good.csv").write_text("id,prompt,expected\na,b,c")
    (project.folder / "bad.yaml").write_text("questions:\n- {id: a, prompt: b, expected: c}\n- {id: d, promt: e}")
    (project.folder / "bad.jsonl").write_text('{"id": "f", "prompt": "g", "grader": "one_of", "expected": []}')
    names = ("good.csv", "bad.yaml", "bad.jsonl")
    ended = project("validate", *names, "--json")
    good, *bad = ended.data["suites"]
    assert (ended.code, ended.error["code"], good["valid"]) == (1, "invalid_suite", True)
    assert [{(each["line"], each["question"]) for each in file["problems"]} for file in bad] == [
        {(2, "a"), (3, "d")},
        {(1, "f")},
    ]
    ended = project("validate", *names)
    assert ended.code == 1
    assert good["fingerprint"] in ended.out
    assert "bad.yaml, line 3, question d: the question has an unknown key. Did you mean `prompt`?" in ended.out


def test_validate_passes_the_examples(project):
    ended = project("validate")
    assert ended.code == 0
    assert "FreshBench Examples" in ended.out


def test_schema_prints_the_schema(project):
    assert json.loads(project("schema").out) == suite_schema()
