"""What goes to a pull request, a job summary, a JUnit file or a notebook."""

import html
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from freshbench.simulator import Reply, Simulator
from freshbench.views.documents import as_html, as_markdown
from freshbench.views.terminal import plain, table
from tests.harness import ROOT, Project, adder

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
BITS = [*"\\`*_[]()<>&|~#$!@:-+=.1a ", "<b>", "&amp;", "http://a.b", "1. ", "![x](y)", "---", "```", "**", "a_b"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(BITS), min_size=1, max_size=8).map("".join).filter(lambda text: text == text.strip()))
def test_text_stays_text(text):
    cells = table("Head")
    cells.add_row(plain(text))
    for view, tag in ((plain(text), "p"), (cells, "td")):
        for page in MARKDOWN.render(as_markdown(view)), as_html(view):
            (inside,) = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", page)
            inside = re.sub("</?code>", "", inside)
            assert "<" not in inside and html.unescape(inside) == text


def test_nothing_mentions_links_or_commands():
    assert (
        as_markdown(plain("@team #12 www.a.b :smile: pass@3 $1")) == "`@team` `#12` `www.a.b` `:smile:` pass@3 \\$1\n\n"
    )
    assert as_markdown(plain("::error a\n##[error]b")) == "\\::error a\n\n\\#\\#\\[error\\]b\n\n"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The manual's workflow, whose shell steps are run after a model has got worse."""
    manual = (ROOT / "docs/gate.md").read_text(encoding="utf-8")
    steps = yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])["jobs"]["evaluate"]["steps"]
    with closing(Project(tmp_path_factory.mktemp("job"))) as project:
        with Simulator(adder) as good:
            project.run(good.url, project.sums(4, "evals/suite.yaml"), "-o", "evals/baseline.json", model="my-model")
        project.env["FRESHBENCH_RESULTS"] = "elsewhere"
        summary, path = project.folder / "summary.md", f"{Path(sys.executable).parent}:{project.env['PATH']}"
        with Simulator(lambda request: Reply(f"<b>ECHO</b> | {request.prompt}")) as bad:
            env = {**project.env, "PATH": path, "GITHUB_STEP_SUMMARY": str(summary), "FRESHBENCH_BASE_URL": bad.url}
            project.codes = []
            for step in steps[3:]:
                if "if" in step or not any(project.codes):
                    ended = subprocess.run(["bash", "-ec", step["run"]], cwd=project.folder, env=env, check=False)
                    project.codes.append(ended.returncode)
        project.summary = summary.read_text(encoding="utf-8")
        yield project


def test_the_manual_s_workflow_fails_and_still_writes_its_summary(job):
    assert job.codes == [0, 3, 0]
    assert job.summary.startswith("**❌ The gate failed**\n") and "lost 4 of 4 questions" in job.summary
    assert MARKDOWN.render(job.summary).count("<table>") == 3
    for private in ("ECHO", "+ 1000", "127.0.0.1", "new.json"):
        assert private not in job.summary


def test_the_other_outcomes_of_a_gate(job):
    assert job("compare", "new.json", "evals/baseline.json", "--max-drop", 1, "--markdown").out.startswith("**✅")
    assert "gate" not in job("compare", "new.json", "evals/baseline.json", "--markdown").out
    missing = job("compare", "absent.json", "new.json", "--fail-on-regression", "--markdown")
    assert missing.code == 1 and "No verdict" in missing.out and "absent.json" in missing.out


def test_replies_go_out_only_where_their_questions_may(job):
    assert "&lt;b&gt;ECHO&lt;/b&gt; | What is 1" in MARKDOWN.render(job("show", "--markdown", "--include-private").out)
    assert "ECHO" not in job("export", "--format", "junit").out
    failure = ElementTree.fromstring(job("export", "--format", "junit", "--include-private").out).find(".//failure")
    assert failure.text == f"{failure.get('message')}\n\nReply:\n<b>ECHO</b> | What is 1 + 1000?"
    job("scenario", "truncated", env=(own := {"FRESHBENCH_RESULTS": "public"}))
    assert "Reply:" in job("export", "--format", "junit", env=own).out
    assert "| Why | Reply |" in job("show", "--markdown", env=own).out
