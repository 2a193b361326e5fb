"""A spreadsheet in an old encoding, with odd ids and columns of its own, through every command."""

import csv
import io
import json
import shlex
from xml.etree import ElementTree

from freshbench.simulator import Reply, Simulator

ODD = "=../<b>[red]Dvořák's\x1b[2J $(x)"
SHEET = f"id,question,answer,Customer\n{ODD},Who?,Janáček,zanzibar\nplain,Who else?,Dvořák,\n"


def test_an_old_sheet_goes_through_every_command(project):
    sheet = project.write("benchmarks/private/s.csv", SHEET.encode("cp1250"))
    named = ("--encoding", "windows-1250")
    assert "--encoding" in project("validate", sheet).out
    assert project("validate", sheet, *named).code == 0
    assert "must name an encoding" in project("validate", sheet, "--encoding", "base64").err
    assert project("list", "--json", *named).data["suites"][0]["questions"] == 2
    assert project("bridge", "lm-eval", sheet, *named, "-o", "tasks").code == 0
    assert json.loads((project.folder / "tasks/freshbench_s.jsonl").read_text().splitlines()[0])["id"] == ODD
    config = project.write("c.yaml", f"suites: {sheet}\nencoding: cp1250\n")
    with Simulator(lambda _: Reply("Dvořák")) as server:
        ran = project.run(server.url, "--config", config)
        assert ran.score["passed"] == 1
        run = ran.data["run_id"]
        # The run remembers the encoding, and a file that is saved again as UTF-8 is the same suite.
        for saved in ("cp1250", "utf-8"):
            project.write(sheet, SHEET.encode(saved))
            assert project("run", sheet, "--resume", run, "--base-url", server.url, "--model", "m").code == 0
    project.write(sheet, SHEET.replace("Janáček", "Dvořák").encode("cp1250"))
    assert project("regrade", run, sheet, "--json").score["passed"] == 2
    project.write(sheet, SHEET.replace("Janáček", "Dvořák").encode("cp852"))
    assert project("regrade", run, sheet, "--encoding", "cp852", "--json").score["passed"] == 2

    def export(form, *more):
        return project("export", run, "--format", form, *more).out

    assert not any("zanzibar" in export(form) for form in ("json", "jsonl", "csv"))
    assert not any("zanzibar" in path.read_text() for path in project.folder.glob("results/*.json"))
    row = json.loads(export("jsonl", "--include-private").splitlines()[0])
    assert (row["question_id"], row["metadata"]) == (ODD, {"Customer": "zanzibar"})
    escaped = ODD.replace("\x1b", "\\x1b")
    row = next(csv.DictReader(io.StringIO(export("csv", "--include-private"))))
    assert (row["question_id"], row["metadata"]) == (f"'{escaped}", '{"Customer":"zanzibar"}')
    assert ElementTree.fromstring(export("junit")).find(".//testcase").get("name") == escaped
    shown = project("inspect", run, "--case", ODD, "--expected").out
    assert escaped in shown
    assert "zanzibar" in shown
    assert shlex.quote(escaped) in project("show", run, env={"COLUMNS": "200"}).out
    assert project("report", run, "latest", "--include-private", "-o", "r.html").code == 0
    page = (project.folder / "r.html").read_text()
    assert "<b>[red]" not in page
    assert "\x1b" not in page
