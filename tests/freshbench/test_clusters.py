"""Runs the shipped cluster recipes."""

import subprocess
import sys
from pathlib import Path

import yaml

from freshbench.simulator import Reply, Simulator
from tests.harness import adder

ROOT = Path(__file__).parents[2]

LLAMA_SERVER = """
import os, signal, sys, time
from freshbench.simulator import Simulator
from tests.harness import addends, adder

def model(request):
    left = addends(request)[0]
    with open("asked", "a") as asked:
        print(left, file=asked)
    if left == 10 and not os.environ.get("SLURM_RESTART_COUNT"):
        open("stalled", "w").close()
        time.sleep(60)
    return adder(request)

with Simulator(model, port=int(sys.argv[sys.argv.index("--port") + 1])):
    signal.pause()
"""

# Task 2 is killed in mid-question.
DRIVER = """
set -eu
trap 'scancel --quiet $array $merge' EXIT
until_true() { until eval "$1"; do [ $SECONDS -lt 90 ] || exit 9; sleep 0.2; done; }
read -r _ array _ merge _ results < <(bash "$1" sums.yaml --model gguf/m.gguf --delay 0)
until_true '[ -e stalled ]'
scontrol requeuehold "${array}_2"
until_true '[ "$(squeue -h -j "${array}_2" -o %T)" = PENDING ]'
# Slurm would hold a requeued job back for two minutes.
sleep 2
scontrol update JobId="${array}_2" StartTime=now
scontrol release "${array}_2"
until_true '[ -z "$(squeue -h)" ]'
echo "$results"
"""


def test_a_slurm_array_with_a_requeued_task_merges_to_the_unsharded_score(project, shared):
    suite = project.sums(16)
    project.write("m.gguf", "")
    server = project.folder / project.write("bin/llama-server", f"#!{sys.executable}{LLAMA_SERVER}")
    server.chmod(0o755)
    env = project.env | {
        "PATH": f"{server.parent}:{Path(sys.executable).parent}:{project.env['PATH']}:/usr/sbin",
        "PYTHONPATH": str(ROOT),
        "SLURM_TMPDIR": str(project.folder / "node"),
    }
    command = [shared / "tools/with-slurm", "bash", "-c", DRIVER, "driver", ROOT / "bench-configs/slurm.sbatch"]
    slurm = subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True, check=False)
    logs = "\n".join(path.read_text() for path in sorted(project.folder.glob("slurm-*.out")))
    assert slurm.returncode == 0, slurm.stderr + logs
    assert logs.count("Resuming run") == 1, logs
    assert sorted(map(int, (project.folder / "asked").read_text().split())) == sorted([*range(1, 17), 10])
    results = {"FRESHBENCH_RESULTS": slurm.stdout.strip()}
    merged = project("show", "--json", env=results)
    with Simulator(adder) as simulator:
        whole = project.run(simulator.url, suite, model="gguf/m.gguf")
    assert merged.score == whole.score
    assert whole.score["passed"] == 13
    assert not list(project.folder.glob("results/job-*/**/lock.mdb"))


def test_the_kubernetes_command_runs_as_each_index(project):
    job = yaml.safe_load((ROOT / "bench-configs/kubernetes.yaml").read_text())["spec"]
    (container,) = job["template"]["spec"]["containers"]
    env = {each["name"]: each.get("value", "uid") for each in container["env"]}
    env = {name: value.removeprefix("/") for name, value in env.items()}
    with Simulator(lambda _: Reply("1")) as simulator:
        env["FRESHBENCH_BASE_URL"] = simulator.url
        for index in range(job["completions"]):
            ended = project(*container["command"][1:], env=env | {"JOB_COMPLETION_INDEX": str(index)})
            assert ended.code == 0, ended
        assert len({request.prompt for request in simulator.requests}) == len(simulator.requests) == 40
    merged = project("merge", env["FRESHBENCH_RESULTS"], "--json")
    assert (merged.code, merged.score["cases"], merged.score["unresolved"]) == (0, 40, 0), merged
