import json

from freshbench.simulator import Simulator
from tests.harness import adder


def test_an_export_has_the_settings_and_nothing_private(project):
    hidden = ("--api-key", "sk-planted-0123456789abcdef", "--system", "planted text", "--header", "X-Team: planted")
    body = ("--extra-body", '{"api_key": "planted-0123456789abcdef", "min_p": 0.1}')
    with Simulator(adder) as server:
        ended = project.run(server.url, project.sums(3), "-n", 2, "--max-tokens", 9, *hidden, *body)
    exported = project("export").out
    manifest = json.loads(exported)["manifest"]
    (target,), (suite,) = manifest["targets"], manifest["suites"]
    assert (target["model"], target["max_tokens"], target["extra_body"]["min_p"]) == ("m", 9, 0.1)
    assert (suite["fingerprint"], manifest["selection"]["limit"]) == (ended.score["fingerprint"], 2)
    assert target["wording"]["system_hash"] and "planted" not in exported
    assert project("export", "--json").data["manifest"] == manifest
    private = project("export", "--include-private").out
    assert "planted text" in private and "planted-0" not in private
