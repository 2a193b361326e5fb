import re
import shutil

from freshbench.report.page import page
from freshbench.simulator import Simulator
from tests.freshbench.analysis.test_grid import store
from tests.freshbench.report.test_report import browse, words  # noqa: F401
from tests.freshbench.report.test_report import store as store_with_text
from tests.harness import adder

ANSWERS = {"one": "++x+x?", "two": "+xx+yx"}


def test_a_row_opens_every_targets_reply_and_suspects_are_marked(tmp_path):
    text = words(page([store(tmp_path / "a", ANSWERS)]))
    assert "q2 all suspect ✕ ✕ Prompt Prompt 2 fail one Reply 4: x fail two Reply 5: x" in text
    assert "q4 all ✕ ✕" in text and "1 suspect question." in text
    assert "q5 all ? ✕ Prompt Prompt 5 unresolved one HTTP 500 fail two Reply 11: x" in text
    assert "Here are" not in text and "leaves out" not in text


def test_a_private_grid_has_only_verdicts(tmp_path):
    text = words(page([store(tmp_path / "a", ANSWERS, kind="private")]))
    assert "Question 3 all, private suspect ✕ ✕" in text and not re.search(r"Prompt|Reply|q\d", text)


def test_a_question_without_an_id_goes_by_its_prompt_unless_that_is_private(tmp_path):
    logs = [store(tmp_path / kind, {"m": "x"}, ["-0123456789abcdef"], kind=kind) for kind in ("open", "private")]
    assert "Question m Prompt -0123456789abcdef all" in words(page(logs[:1]))
    assert "0123456789abcdef" not in page(logs[1:])


def test_result_files_that_share_a_run_id_are_all_ranked(project):
    with Simulator(adder) as server:
        ended = project.run(server.url, project.sums(5), "--model", "other")
    files = [
        shutil.move(one["result_file"], project.folder / f"{n}.json") for n, one in enumerate(ended.data["targets"])
    ]
    shutil.rmtree(project.folder / "results")
    assert project("report", *files, files[0], "-o", "r.html", "--json").data["run_ids"] == [ended.data["run_id"]]
    text = words((project.folder / "r.html").read_text())
    assert "5 questions · 2 targets" in text and "other against m" in text.replace("m against other", "other against m")
    assert "Question 5 all, private suspect ✕ ✕" in text


def test_a_large_grid_keeps_its_failures_and_says_what_it_leaves_out(tmp_path):
    markup = page([store_with_text(tmp_path / "a", {"m": "+" * 1200 + "-"}, text="<" * 5000)])
    text = words(markup)
    assert "Here are 1,000 of 1,201 questions" in text and "it leaves out the replies to" in text
    assert "q1200 last ✕ Prompt" in text and len(markup.encode()) < 1_000_000


def test_the_menus_sort_and_filter_by_style_alone(tmp_path, browse):  # noqa: F811
    markup = re.sub('<meta http-equiv="Content-Security-Policy"[^>]*>', "", page([store(tmp_path / "a", ANSWERS)]))
    assert "<script" not in markup
    probe = """<script>
    const seen = [], top_ = row => row.getBoundingClientRect().top;
    for (const choice of ["by-fails", "by-split", "by-t0", "only-lost", "only-suspect"]) {
      document.querySelector("option." + choice).selected = true;
      const rows = [...document.querySelectorAll(".row")].filter(row => row.offsetHeight);
      seen.push(rows.sort((a, b) => top_(a) - top_(b)).map(row => row.querySelector("bdi").textContent[1]).join(""));
    }
    document.title = seen.join(" ");
    </script>"""
    assert "<title>245103 102345 240135 24 2</title>" in browse(markup.replace("</body>", probe))
