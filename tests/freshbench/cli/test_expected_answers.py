"""A private expected answer also stands in its row's cells, and may stand in what a scorer says."""

from contextlib import closing
from xml.etree import ElementTree

import pytest

from actors.store.reader import LogReader
from freshbench.simulator import Reply, Simulator
from freshbench.tui.cases.question import question_page
from freshbench.views.terminal import console
from tests.harness import Project

SCORER = """
from freshbench import Benchmark, Case, Score

class Own(Benchmark):
    name = "own"

    def cases(self):
        return [Case("Tanzania?", "zanzibar")]

    def score(self, case, reply):
        return Score(False, 0, f"wanted {case.expected}")
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    with closing(Project(tmp_path_factory.mktemp("expected"))) as project, Simulator(lambda _: Reply("no")) as server:
        table = project.write("my mmlu.csv", "id,country,capital\nq,Tanzania,zanzibar\n")
        of_table = project.run(server.url, table, "--prompt", "{{ country }}?", "--expected", "{{ capital }}")
        scored = project.run(server.url, project.write("own.py", SCORER))
        yield project, {"table": of_table.data["run_id"], "scorer": scored.data["run_id"]}


@pytest.mark.parametrize("kind", ["table", "scorer"])
def test_it_is_shown_only_on_request(runs, kind):
    project, run = runs[0], runs[1][kind]
    case = next(iter(project.cases(run)))
    for flags in [], ["--json"]:
        shown = project("inspect", run, "--case", case, *flags).out
        assert "Tanzania" in shown and "zanzibar" not in shown
    assert project("inspect", run, "--case", case, "--expected").out.count("zanzibar") == 2

    project("report", run, "-o", "r.html", "--force", "--include-private")
    page = (project.folder / "r.html").read_text()
    assert "Tanzania" in page and "zanzibar" not in page

    log, terminal = LogReader(project.folder / "results/runs" / run), console()
    for expected in False, True:
        with terminal.capture() as capture:
            terminal.print(question_page(log, 0, expected, 80))
        assert ("zanzibar" in capture.get()) == expected


def test_junit_says_in_plain_words_where_a_score_could_pass_for_a_published_one(runs):
    project, ids = runs
    table, scorer = (ElementTree.fromstring(project("export", run, "--format", "junit").out) for run in ids.values())
    assert table[0].get("name").startswith("my mmlu. Not comparable with published scores")
    assert "canonical" not in scorer[0].get("name")
