"""The short ways that commands take on large inputs give what the long ways do."""

import io
import json
from pathlib import Path

import pytest
from rich.cells import cell_len
from rich.console import Console

from actors.store.lock import Address, publish_address, read_address
from actors.store.reader import LogReader
from freshbench.simulator import Reply, Simulator
from freshbench.statistics.intervals import holm
from freshbench.tui.cases.search import CaseFilter, Search
from freshbench.tui.cases.texts import Texts
from freshbench.views.streaming import Listing, LongText
from freshbench.views.terminal import LongTable, plain
from protocol.records import Finished, Graded
from tests.harness import adder

YES, NO = ({"type": "exact", "expected": word} for word in ("yes", "no"))


def log_of(project, run):
    return LogReader(project.folder / "results/runs" / run)


def graded_anew(project, run):
    """What is copied bears the time at which the run was made."""
    log = log_of(project, run)
    later = (entry.record for _, entry in log.entries() if entry.at > log.plan.created_at)
    return {log.question(record.case).id for record in later if isinstance(record, Graded)}


def test_resume_clears_up_after_a_supervisor_that_was_killed_on_its_way_out(project):
    with Simulator(adder) as model:
        folder = log_of(project, project.run(model.url, project.sums(2)).data["run_id"]).folder
    publish_address(folder, Address(2**22 + 1, str(project.folder / "freshbench-0123456789")))
    assert project("resume", "latest").code == 0
    assert read_address(folder) is None


def test_regrade_grades_what_changed_and_resume_leaves_a_finished_run_alone(project):
    def label(name):
        return {"type": "label", "expected": name}

    same = {"same": ("1", YES), "cut": ("cut", YES)}
    labels = {"l1": ("3", label("yes")), "l2": ("4", label("no"))}
    with Simulator(lambda asked: Reply("yes", finish_reason="length" if asked.prompt == "cut" else "stop")) as model:
        suites = project.suite({**same, "fixed": ("2", NO)}), project.suite(labels, "labels.yaml", "Labels")
        run = project.run(model.url, *suites).data["run_id"]
    project.suite({**same, "fixed": ("2", YES)})
    regraded = project("regrade", run, suites[0], "--json").data
    assert graded_anew(project, regraded["run_id"]) == {"fixed", "cut"}
    whole = project("regrade", regraded["run_id"], "--json").data
    assert len(graded_anew(project, whole["run_id"])) == 5
    assert project.cases(whole["run_id"]) == project.cases(regraded["run_id"])
    # A new class may change how any reply of its suite reads.
    project.suite({**labels, "l2": ("4", label("maybe"))}, "labels.yaml", "Labels")
    assert graded_anew(project, project("regrade", run, suites[1], "--json").data["run_id"]) == {"l1", "l2", "cut"}

    def endings():
        return sum(isinstance(entry.record, Finished) for _, entry in log_of(project, run).entries())

    resumed = project("resume", run, "--json").data
    assert resumed == project("show", run, "--json").data and endings() == 1
    file = Path(resumed["targets"][0]["result_file"])
    file.write_bytes(file.read_bytes()[:200])
    project("resume", run)
    assert len(json.loads(file.read_bytes())["results"]) == 5


def test_many_targets_and_many_cases(project):
    with Simulator(adder) as model:
        models = [flag for number in range(32) for flag in ("--model", f"m{number}")]
        project.run(model.url, project.sums(8), *models, "--repetitions", "2", "--concurrency", "4")
    compared = project("compare", "latest", "--json").data
    assert [pair["left"] for pair in compared["pairs"]] == [compared["sides"][0]["name"]] * 32
    project("report", "latest", "-o", "page.html")
    assert (project.folder / "page.html").read_text().count("cannot tell") == 32
    data = project("inspect", "--json").data
    assert len(data["cases"]) == 33 * 16 == len(project("inspect").out.splitlines()) - 3

    log = log_of(project, data["run_id"])
    texts, cases = Texts(log.plan), list(log.all_cases())
    for wanted in CaseFilter("SUM-3"), CaseFilter(cases[-1].response.content, "pass", target=2), CaseFilter("expected"):
        search, found = Search(log, texts, wanted, frozenset()), {}
        while not search.caught_up:
            found |= search.step()
        assert sorted(found) == [
            case.number
            for case in cases
            if wanted.target in (None, case.place.target)
            and wanted.text.lower() in f"{case.question.id} {case.question.prompt} {case.response.content}"
        ]


def test_pairs_left_out_still_count_in_the_correction():
    assert holm([0.001, 0.02], untested=8) == holm([0.001, 0.02, *[1.0] * 8])[:2]


def lines(view, width):
    return "".join(view.pieces(Console(file=io.StringIO()), width)).splitlines()


@pytest.mark.parametrize("width", [20, 80])
def test_a_long_text_is_folded_whole_and_stays_text(width):
    text = "  indented words " * 9 + "\n\n" + "x" * 200 + "\ta\x1b[2J " + "漢字 é" * 50 + "\n   \nend"
    shown = lines(LongText(text, "", 2), width)
    assert max(map(cell_len, shown)) <= width and "" in shown and shown[0].startswith("    indented")
    assert "".join("".join(shown).split()) == "".join(text.replace("\x1b", r"\x1b").split())


def test_a_listing_looks_like_a_table_and_folds_to_fit():
    headings, rows = ("Name", ">Time", "Why"), [[("漢字", ""), ("5", "red"), ("a b " * 9 + "\x1b", "")]] * 2
    table, terminal = LongTable(*headings), Console(file=io.StringIO(), width=80)
    for row in rows:
        table.add_row(*(plain(*cell) for cell in row))
    terminal.print(table)
    assert lines(Listing(headings, rows), 80) == [line.rstrip() for line in terminal.file.getvalue().splitlines()]
    narrow = lines(Listing(headings, rows), 30)
    assert max(map(cell_len, narrow)) <= 30 and "".join(narrow[2:]).count("b") == 2 * 10
