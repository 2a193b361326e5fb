"""A benchmark such as GPQA may be sent to any provider, but neither it nor a reply is shared unasked."""

import shutil
from pathlib import Path

from freshbench.simulator import Reply, Simulator

BENCHMARK = """
from freshbench import Benchmark, Case

class Kept(Benchmark):
    name = "kept"
    private = False
    quotable = False
    grader = "choice"

    def cases(self):
        return [Case(f"HUSH {n}?", "A", id=f"q{n}") for n in range(2)]
"""


def quoting(request):
    return Reply(f"{request.prompt}\nAnswer: {'A' if request.model == 'm' else 'B'}", reasoning=request.prompt)


def test_nothing_that_is_shared_quotes_it_and_its_file_is_not_regraded_as_wrong(project):
    suite = project.write("kept.py", BENCHMARK)
    with Simulator(quoting) as simulator:
        ran = project.run(simulator.url, suite, "--model", "other")
    assert [score["passed"] for score in ran.data["scores"]] == [2, 0]
    file = project.folder / project.write("copy.json", Path(ran.data["targets"][0]["result_file"]).read_bytes())
    assert project("report", "latest", "-o", "page.html").code == 0
    shared = [project("export", "latest", "--format", form) for form in ("jsonl", "csv", "junit")]
    shared += [project("show", "latest", "--markdown"), project("inspect", "latest", "--json")]
    for text in (ran.out, file.read_text(), (project.folder / "page.html").read_text(), *(one.out for one in shared)):
        assert "kept" in text
        assert "HUSH" not in text
    assert [row["extracted"] for row in shared[0].lines] == [None] * 4
    asked_for = project("export", "latest", "--format", "jsonl", "--include-private").lines[0]
    assert asked_for["extracted"] == "A"
    assert asked_for["response"]["content"] == "HUSH 0?\nAnswer: A"
    assert project("inspect", "latest", "--case", "q0").out.count("HUSH") >= 3

    shutil.rmtree(project.folder / "results")
    assert project("show", file, "--json").score["passed"] == 2
    regraded = project("regrade", file, suite, "--json")
    assert (regraded.score["passed"], regraded.score["failed"]) == (0, 0), regraded
    assert "does not hold the reply" in project.cases()["q0"]["reason"]
