import hashlib
import json
import os
from datetime import datetime

SUITE = """
name: Mine
questions:
  - {id: one, prompt: SECRET one, expected: x}
  - {id: two, prompt: SECRET two, expected: x}
  - {id: any, count: 3, variables: {n: {min: 1, max: 1000000}}, prompt: "SECRET {{ n }}", expected: x}
"""
PATH = "benchmarks/private/mine.yaml"


def listed(project, *options):
    return project("list", "--json", *options).data["suites"][0]


def test_list_folds_the_record_by_host_and_skips_a_line_that_was_cut_short(project):
    os.utime(project.folder / project.write(PATH, SUITE), (0, 86400))
    prompt = b'{"messages":[{"role":"user","content":"SECRET one"}]}'
    line = {"hash": hashlib.sha256(prompt).hexdigest()[:32], "host": "far.invalid"}
    early, late = "2020-01-01T12:00:00Z", "2021-01-01T12:00:00Z"
    project.write(".data/exposure/a.jsonl", json.dumps(line | {"model": "[b]", "at": late}) + '\n{"hash": "')
    project.write(".data/exposure/b.jsonl", json.dumps(line | {"model": "a", "at": early}) + "\n")
    suite = listed(project, "--exposure")
    hosts = [{"host": "far.invalid", "models": ["[b]", "a"], "questions": 1, "first": early, "last": late}]
    questions = [{"id": "one", "template": False, "hosts": hosts}]
    assert suite["exposure"] == {"exposed": 1, "of": 3, "first_sent": early, "hosts": hosts, "questions": questions}
    assert datetime.fromisoformat(suite["changed"]).timestamp() == 86400
    assert suite["fingerprint"] == listed(project)["fingerprint"]
    assert "1 of 3" in project("list").out
    assert "[b], a" in project("list", "--exposure").out
    project.write(PATH, SUITE.replace("SECRET one", "reworded"))
    assert listed(project)["exposure"]["exposed"] == 0
