"""The commands that open the pages on gates, fidelity and speed run as they are written."""

import sys

from freshbench.simulator import Reply, Simulator
from tests.harness import ROOT
from tests.test_docs import invocations, shell_blocks

# Its model is as noisy as the file's name suggests.
LLAMA_SERVER = """
import signal, sys
from freshbench.simulator import Simulator
from freshbench.simulator.distributions import KnownModel

def option(name):
    return sys.argv[sys.argv.index(name) + 1]

noise = {"F16": 0, "Q8_0": 0, "Q4_K_M": 1.0, "Q4_0": 2.0}[option("--alias")]
with Simulator(KnownModel(noise), port=int(option("--port"))):
    signal.pause()
"""


def commands(page, url=""):
    return invocations(line.replace("http://localhost:8080/v1", url) for line in shell_blocks(page)[0])


def test_an_unchanged_model_passes_the_regression_gate_and_misses_the_accuracy_gate(project):
    with Simulator(lambda request: Reply("Answer: 4")) as server:
        env = {"FRESHBENCH_BASE_URL": server.url}
        ends = [project(*words, *["--delay", 0] * (words[0] == "run"), env=env) for words in commands("docs/gate.md")]
    assert [end.code for end in ends] == [0, 0, 0, 3, 0], ends
    assert (project.folder / "freshbench.xml").read_text().count("<testcase ") == len(server.requests) / 2


def test_quantisations_are_measured_and_the_reference_is_used_again(project):
    for name in ("F16", "Q8_0", "Q4_K_M", "Q4_0"):
        project.write(f"{name}.gguf", name)
    server = project.folder / project.write("bin/llama-server", f"#!{sys.executable}{LLAMA_SERVER}")
    server.chmod(0o755)
    env = {"PATH": f"{server.parent}:{project.env['PATH']}", "PYTHONPATH": str(ROOT)}
    first, report, later = commands("docs/fidelity.md")

    def findings(words):
        ended = project(*words, "--max-tokens", 4, "--json", env=env)
        return [target["finding"] for target in ended.data["targets"]]

    assert findings(first) == ["same", "differs"]
    assert project(*report).code == 0
    assert "Q4_K_M" in (project.folder / "fidelity.html").read_text(encoding="utf-8")
    (project.folder / "F16.gguf").unlink()
    assert findings(later) == ["differs"]


def test_a_server_is_measured_at_every_level(project):
    with Simulator(lambda request: Reply("1234 1234 1234")) as server:
        speed, report = commands("docs/speed.md", server.url)
        levels = project(*speed, "--json").data["levels"]
    assert [(level["context_tokens"], level["concurrency"]) for level in levels] == [
        (context, streams) for context in (1000, 8000) for streams in (1, 4, 16)
    ]
    assert project(*report).code == 0
    assert "<svg" in (project.folder / "speed.html").read_text(encoding="utf-8")
