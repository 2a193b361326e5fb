import os
import pty
import re
import shlex
import shutil
import termios
from contextlib import closing, suppress

import pytest

from freshbench.simulator import Reply, Simulator, error
from tests.harness import Project

WRONG = "marker-reply \x1b]0;title\x07\x1b[2J[red]\rover" + " long" * 2000 + " the-end"


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    grader = {"type": "exact", "expected": "marker-expected"}
    ids = ["refused", "capital", "capital-city", "river-long", *(f"sum-{number}" for number in range(30))]
    with (
        closing(Project(tmp_path_factory.mktemp("failures"))) as project,
        Simulator(
            lambda request: error(400, "marker-error") if "refused" in request.prompt else Reply(WRONG)
        ) as server,
    ):
        assert project.run(server.url, project.suite({one: (f"marker-prompt {one}", grader) for one in ids})).data
        yield project


def on_a_terminal(project, *arguments, **env):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    started = project.start(*arguments, stdout=theirs, env={"TERM": "xterm", **env})
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while piece := terminal.read(65536):
            shown += piece
    assert started.process.wait() == 0
    return re.sub(r"\x1b\[[\d;]*m", "", shown.decode()).replace("\r\n", "\n")


def test_a_terminal_gets_each_failure_clipped_and_harmless(failed):
    shown = on_a_terminal(failed, "show")
    assert re.search(r"capital  all\n +Prompt +marker-prompt capital\n +Expected +marker-expected  \(exact\)\n", shown)
    assert shown.count("marker-reply") == shown.count("the-end") == 19 and "14 more with --all" in shown
    assert re.search(r"refused +unresolved", shown)
    assert len(shown) < 15_000 and "[red]" in shown and not re.search("[\x1b\x07\r]", shown)


def test_pipes_and_ci_stay_private_unless_asked(failed):
    for shown in failed("show").out, on_a_terminal(failed, "show", CI="1"), on_a_terminal(failed, "show", "--markdown"):
        assert "capital" in shown and "marker" not in shown
    shown = failed("show", "--include-private", "--all").out
    assert shown.count("marker-prompt") == shown.count("marker-expected") == shown.count("marker-reply") == 33


def test_the_last_line_leads_to_the_failure_from_a_result_file_elsewhere(failed, project):
    (file,) = failed.folder.glob("results/*.json")
    shown = project("show", shutil.copy(file, project.folder / "my run.json")).out
    assert f"freshbench run SUITE --resume '{project.folder}/my run.json'" in shown
    assert "HTTP 400" in project(*shlex.split(re.search("See one with: freshbench (.*)", shown)[1])).out


def test_a_case_is_named_by_a_unique_prefix(failed):
    for name, found in ("riv", "river-long"), ("capital", "capital"), ("capital-", "capital-city"):
        assert failed("inspect", "--case", name, "--json").data["cases"][0]["question_id"] == found
    assert failed("replay", "--case", "riv", "--json").data == failed("replay", "--case", "river-long", "--json").data
    assert ": capital, capital-city. Give more" in failed("replay", "--case", "cap").err
    assert "sum-9 and 20 more" in failed("inspect", "--case", "sum").err


def test_a_run_that_fails_says_why_once_and_where_to_read_on(project):
    with Simulator(lambda _: Reply("")) as server:
        shown = project("run", project.sums(5), "--base-url", server.url).out
        assert "local-model" not in project("doctor", "--offline", "--base-url", server.url).out
    assert shown.count("the reply is empty") == 1
    assert "sum-5" in project(*shown.splitlines()[-1].partition("Read the failures with: freshbench ")[2].split()).out
