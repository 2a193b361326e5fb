import html
import os
import re
import select
import shutil
import socket
import subprocess
from itertools import pairwise

import pytest

from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from freshbench.report.contests import shareable
from freshbench.report.page import page
from freshbench.results.derive import append_all
from freshbench.simulator import Reply, Simulator, error
from protocol import records
from protocol.answers import Judgement, Response
from protocol.plan import Harness, Plan, Sampling, Target
from protocol.questions import Question, SuiteInfo

PROMPT = '{"messages":[{"role":"user","content":"Prompt %d"}]}'


def store(
    folder, verdicts, *, kind="open", suite="Suite", text="A reply", costs=None, repetitions=1, harness=None, **plan
):
    """`verdicts` maps a target to one of + - ? for each of its cases."""
    folder.mkdir()
    count = len(next(iter(verdicts.values()))) // repetitions
    info = SuiteInfo(suite, suite, kind, {suite: count - 1, "last": 1}, 1000)
    targets = tuple(
        Target(name, name, "http://127.0.0.1:1", Sampling(top_p=n), harness=harness) for n, name in enumerate(verdicts)
    )

    def facts():
        turns = (pair for turn in zip(*verdicts.values(), strict=True) for pair in zip(verdicts, turn, strict=True))
        for case, (name, verdict) in enumerate(turns):
            yield records.Asked(case)
            if verdict == "?":
                yield records.Unresolved(case, "HTTP 500")
                continue
            cost = (costs or {}).get(name)
            yield records.Answered(case, Response(text, latency_ms=100.0 + case, tokens_per_second=50.0, cost_usd=cost))
            yield records.Graded(case, Judgement(verdict == "+", float(verdict == "+")))

    with LogWriter(folder) as writer:
        for number in range(count):
            writer.add_question(Question(f"q{number}", suite if number < count - 1 else "last", PROMPT % number, "{}"))
        writer.freeze(Plan((info,), targets, folder.name, repetitions=repetitions, **plan))
        append_all(writer, facts(), 0)
    return LogReader(folder)


def words(markup):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup, flags=re.DOTALL)).split())


def test_findings_are_told_from_the_side_of_the_better_placed(tmp_path):
    for number, order in enumerate((1, -1)):
        verdicts = dict([("weak", "+" * 10 + "-" * 30), ("strong", "+" * 40)][::order])
        text = words(page([store(tmp_path / str(number), verdicts)]))
        assert "strong ranks first with 100.0%. It is shown to be better than the other target." in text
        assert "strong is better than weak +75.0 points (+" in text
        assert "30 questions got both a pass and a fail" in text
        assert text.count("Prompt Prompt") == 40
        assert "top p" in text and "temperature" not in text


def test_only_runs_of_the_same_questions_are_ranked_together(tmp_path):
    logs = [store(tmp_path / name, {name: "++-"}, suite=suite) for name, suite in zip("abc", "XXY", strict=True)]
    first, second = map(words, re.findall("<article>.*?</article>", page(logs), re.DOTALL))
    assert "X [3/1000] 3 questions · 2 targets" in first and "cannot tell" in first
    assert "Y [3/1000] 3 questions · 1 target" in second and "cannot tell" not in second


def test_every_label_is_shown_and_a_target_without_a_verdict_is_named(tmp_path):
    text = words(page([store(tmp_path / "a", {"whole": "++-", "cut": "+??", "dead": "???"}, synthetic=True)]))
    assert "Suite [3/1000] 3 questions · 2 targets SYNTHETIC PARTIAL" in text
    assert "2 cut PARTIAL 2 without a verdict 100.0% 33.3-100.0% bounds" in text
    assert "not ranked: dead" in text
    assert "not ranked: dead" in words(page([store(tmp_path / "b", {"dead": "??"})]))


def test_one_target_flips_between_repetitions(tmp_path):
    text = words(page([store(tmp_path / "a", {"m": "+++-"}, repetitions=2)]))
    assert "q1 last 1/2 Prompt Prompt 1" in text and "q0 Suite ✓" in text


def test_unknown_cost_is_not_drawn_and_labels_keep_apart(tmp_path):
    names = [f"m{number}" for number in range(16)]
    log = store(tmp_path / "a", dict.fromkeys(names, "++-"), costs={"m0": 0.0, "m1": 0.01})
    markup = page([log])
    speed, cost = re.findall('<svg class="plot".*?</svg>', markup, re.DOTALL)
    assert re.findall(r"<title>(\w+): 66.7% at (\S+)", cost) == [("m0", "0"), ("m1", "10")]
    assert "Cost is unknown for m2 , m3" in words(markup)
    heights = [float(y) for y in re.findall(r'y="([-\d.]+)">m\d', speed)]
    assert len(heights) == 16 and heights[0] >= 0
    assert all(below - above >= 14 for above, below in pairwise(heights))


def test_a_question_that_any_run_calls_private_stays_so(tmp_path):
    runs = {"a": ("++", "open"), "b": ("+-", "open"), "c": ("++", "private")}
    text = words(page([store(tmp_path / name, {name: marks}, kind=kind) for name, (marks, kind) in runs.items()]))
    assert "Question 2 last, private" in text and "Prompt" not in text and "A reply" not in text


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("openai/meta/llama-3.1:8b", "openai/meta/llama-3.1:8b"),
        ("qwen2.5:1500", "qwen2.5:1500"),
        ("GSM8K [30/1319]", "GSM8K [30/1319]"),
        ("/home/me/my models/tiny.gguf", "tiny.gguf"),
        ("gguf/models/tiny.gguf", "tiny.gguf"),
        ("hf//srv/tuned", "tuned"),
        ("C:\\Users\\me\\tiny", "tiny"),
        ("Sums (/home/me/sums.yaml) [3/9]", "Sums (sums.yaml) [3/9]"),
        ("Sums (team/sums.yaml) [3/9]", "Sums (sums.yaml) [3/9]"),
        ("m at http://gpu.internal/v1", "m at (address)"),
        ("m@10.0.0.7:8000", "m@(address)"),
    ],
)
def test_names_lose_their_folders_and_addresses(name, shown):
    assert shareable(name) == shown


def test_nothing_private_is_on_the_page_unless_asked_for(project):
    def respond(request):
        if "refuse" in request.prompt:
            return error(400, "marker-error")
        return Reply("marker-expected" if request.model == "good" else "marker-wrong", reasoning="marker-reasoning")

    grader = {"type": "exact", "expected": "marker-expected"}
    suite = project.suite({"marker-id": ("marker-prompt", grader), "marker-other": ("marker refuse", grader)})
    secrets = [
        "--api-key",
        "marker-key",
        "--header",
        "X-marker: marker-header",
        "--extra-body",
        '{"user": "marker-body"}',
    ]
    with Simulator(respond) as server:
        one = project.run(server.url, suite, *secrets, model="good")
        two = project.run(server.url, suite, model="/marker-folder/bad.gguf")
    assert one.data and two.data, (one, two)
    one, two = one.data, two.data
    runs = one["run_id"], two["run_id"]

    assert project("report", *runs, "latest", "-o", "r.html", "--json").data == {"run_ids": [*runs], "path": "r.html"}
    markup = (project.folder / "r.html").read_text()
    assert "Question 1" in markup and "bad.gguf" in markup and "extra body" in markup
    assert not re.search(f"marker|127.0.0.1|{server.port}/|{re.escape(str(project.folder))}", markup)

    assert project("report", *runs, "-o", "r.html", "--json").error["code"] == "output_exists"
    assert project("report", *runs, "-o", "r.html", "--force", "--include-private").code == 0
    markup = (project.folder / "r.html").read_text()
    assert set(re.findall(r"marker-(\w+)", markup)) == {"id", "other", "prompt", "expected", "wrong"}
    assert "Contains private questions" in markup

    loose = shutil.copy(one["targets"][0]["result_file"], project.folder / "marker-file.json")
    shutil.rmtree(next(project.folder.glob(f"results/*/*{runs[0]}*")))
    assert project("report", loose, runs[1], "-o", "loose.html").code == 0
    markup = (project.folder / "loose.html").read_text()
    assert "from a result file" in markup and "Question 1" in markup and "marker" not in markup


@pytest.fixture
def browse(tmp_path):
    """The document as a browser has it once the page has loaded."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)

    def load(markup):
        (path := tmp_path / "page.html").write_text(markup)
        command = [chromium, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", path.as_uri()]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout

    return load


def requests_to(listener):
    """What each waiting connection sent."""
    sent = []
    while select.select([listener], [], [], 0)[0]:
        with listener.accept()[0] as connection:
            sent.append(connection.recv(1000))
    return sent


def test_hostile_text_stays_text_in_a_browser(tmp_path, browse):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        run = "document.documentElement.id='ran'"
        name = f'"\'></title></text></svg></style></bdi><img src=x onerror="{run}">\u202e'
        reply = (
            f"</pre></details></style><script>{run}</script><img src={url}><link rel=stylesheet href={url}>"
            f'<iframe src={url}></iframe><a href="javascript:{run}">x</a><svg onload="{run}">{{{{ 7*7 }}}}\u2067<!--'
        )
        markup = page([store(tmp_path / "a", {name: "++-", "plain": "+-+"}, suite=name, text=reply)])
        policy = re.search('<meta http-equiv="Content-Security-Policy"[^>]*>', markup)[0]

        # Each defence must hold without the other.
        escaped = browse(markup.replace(policy, ""))
        assert requests_to(listener) == []
        forbidden = browse(markup.replace("<main>", "<main>" + reply.removesuffix("<!--")))
        # Chromium may connect ahead for a frame, even one that the policy then keeps it from asking for.
        assert not any(requests_to(listener))
    assert '<html lang="en">' in escaped and '<html lang="en">' in forbidden
    assert "<script>" in forbidden and not re.search("<(script|img|link|iframe|a)[ >]", escaped)
    assert reply.replace("\u2067", "\\u2067") in map(html.unescape, re.findall("<pre>(.*?)</pre>", escaped))
    assert name.replace("\u202e", "\\u202e") in map(html.unescape, re.findall("<bdi>(.*?)</bdi>", escaped))
    assert not re.search("[\u202e\u2067]", escaped)
    # Without either, the same text does run, so the checks above can fail.
    assert 'id="ran"' in browse(markup.replace(policy, "").replace("<main>", f"<main><script>{run}</script>"))


def test_different_harnesses_are_settings_that_differ(tmp_path):
    logs = [store(tmp_path / name, {"m": "++-"}, harness=Harness(name, "1.0", "2.0")) for name in ("one", "two")]
    settings = words(page(logs)).partition("Settings that differ")[2]
    assert [part in settings for part in ("harness", "one 1.0", "two 1.0")] == [True, True, True]
