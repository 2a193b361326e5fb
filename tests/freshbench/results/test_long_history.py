import shutil

from freshbench.simulator import Simulator
from tests.harness import adder


def test_runs_that_are_summarised_on_several_cores_are_listed_as_one_is(project):
    with Simulator(adder) as simulator:
        project.run(simulator.url, project.sums(5), "--repetitions", 2)
    (alone,) = project("runs", "--json").data["runs"]
    (folder,) = project.folder.glob("results/runs/*/")
    for number in range(520):
        shutil.copytree(folder, copy := folder.with_name(f"a{number:07x}"))
        if number % 40 == 0:
            (copy / "data.mdb").write_bytes(b"")
    listed = project("runs", "--json", forked=False)
    assert listed.data["runs"] == [alone] * 508
    assert listed.err.count("is damaged") == 13
