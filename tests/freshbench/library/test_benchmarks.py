"""The rules of public benchmarks, on a tiny pinned one that is dropped among the built-in ones."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from freshbench.base.settings import Settings
from freshbench.library.download import Downloader
from freshbench.simulator import Reply, Simulator
from freshbench.simulator.script import error
from protocol.errors import FreshBenchError
from tests.fork_server import LATE_SITE
from tests.harness import addends

DATA = "".join(json.dumps({"left": left, "kind": "abc"[left % 3]}) + "\n" for left in range(1, 13)).encode()
URL_PATH = "/datasets/tiny/resolve/1/tiny.jsonl"
SOURCE = f"""
from suites.benchmarks.base import Benchmark, Case
from suites.data.pins import Pin
from suites.tables.hub import HUGGING_FACE

PIN = Pin(
    HUGGING_FACE + "{URL_PATH}",
    sha256="{hashlib.sha256(DATA).hexdigest()}", size_bytes={len(DATA)}, rows=12, schema=dict(left=int, kind=str),
)

class Tiny(Benchmark):
    name, title, licence, credit, private, grader, data = "tiny", "Tiny", "CC0", "Nobody", False, "numeric", (PIN,)

    def cases(self):
        for row in self.rows(PIN):
            yield Case(f"Add {{row['left']}} to 7", row["left"] + 7, id=f"tiny-{{row['left']}}", category=row["kind"])

class Unpinned(Benchmark):
    name, private = "unpinned", False

    def cases(self):
        yield Case("Add 100 to 1", 101)
"""
DAMAGE = {
    "SHA-256": DATA.replace(b"7", b"8"),
    "cut short": DATA[:100],
    "HTML page": b"<!DOCTYPE html><html>Sign in</html>",
    "longer than": DATA * 1000,
}


def add(request):
    return Reply(str(sum(addends(request))))


@pytest.fixture
def mirror():
    """Redirects once, as Hugging Face does. It serves as a proxy too."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            moved = self.path.endswith(URL_PATH)
            self.send_response(302 if moved else server.status)
            self.send_header("Location", "/blob")
            self.send_header("Content-Length", str(0 if moved else server.length or len(server.body)))
            self.end_headers()
            self.wfile.write(b"" if moved else server.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.body, server.status, server.length = [], DATA, 200, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(project, mirror):
    project.write("dropped/tiny.py", SOURCE)
    project.write("dropped/faulty.py", "open('imported', 'w').close()\nraise RuntimeError('no good')")
    folder = str(project.folder / "dropped")
    project.write("site/sitecustomize.py", f"import suites.benchmarks\nsuites.benchmarks.__path__.append({folder!r})")
    project.env |= {"PYTHONPATH": str(project.folder / "site"), LATE_SITE: "1", "HF_ENDPOINT": mirror.url}
    return project


@pytest.fixture
def model():
    with Simulator(add) as simulator:
        yield simulator


def cached(project):
    return list((project.folder / ".cache").glob("benchmarks/*"))


def listed(project):
    return {each["name"]: each for each in project("list", "--json").data["benchmarks"]}


def test_a_run_fetches_once_and_only_pinned_data_is_canonical(project, mirror, model):
    assert project.run(model.url, "tiny", "--dry-run").error["code"] == "unavailable"
    assert not mirror.asked
    ended = project.run(model.url, "tiny", "unpinned", project.sums(2))
    assert "Downloading Tiny" in ended.err
    scores = [(each["label"], each["passed"], each["canonical"]) for each in ended.data["scores"]]
    assert scores == [("Tiny", 12, True), ("unpinned", 1, False), ("Sums", 2, False)]
    provenance = ended.data["scores"][0]["provenance"]
    assert provenance.items() >= {"prompt_version": "1", "seed": "0", "shots": "0"}.items()
    assert provenance["data_sha256"] == hashlib.sha256(DATA).hexdigest()
    assert "not comparable with published" in project("show").out.lower()
    assert project.run(model.url, "TINY").code == 0
    assert "not comparable with published" not in project("show").out.lower()
    assert mirror.asked == [URL_PATH, "/blob"]


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_download_is_unavailable_and_is_not_kept(project, mirror, model, cause):
    mirror.body = DAMAGE[cause]
    project.write("copies/tiny.jsonl", DAMAGE[cause])
    for ended in (project.run(model.url, "tiny"), project("download", "tiny", "--from", "copies", "--json")):
        assert (ended.code, ended.error["code"]) == (1, "unavailable")
        assert "Tiny is UNAVAILABLE" in ended.error["message"]
        assert cause in ended.error["message"]
    assert not model.requests
    assert not cached(project)


def test_a_dropped_connection_and_a_refusal_are_named(project, mirror):
    mirror.body, mirror.length = DATA[:100], len(DATA)
    assert "cut short, at 100 of" in project("download", "tiny").err
    mirror.status = 451
    assert "HTTP 451" in project("download", "tiny").err
    assert not cached(project)


def test_the_cache_is_verified_on_every_use_and_download_mends_it(project, mirror, model):
    assert listed(project)["tiny"]["status"] == "missing"
    project.write("copies/deep/any name", DATA)
    assert project("download", "--from", "copies").code == 0
    assert not mirror.asked
    cached(project)[0].write_bytes(DAMAGE["SHA-256"])
    assert project.run(model.url, "tiny").error["code"] == "unavailable"
    assert listed(project)["tiny"]["status"] == "unavailable"
    (mended,) = project("download", "tiny", "--json").data["benchmarks"]
    assert mended.items() >= {"status": "ready", "size_bytes": len(DATA), "licence": "CC0", "credit": "Nobody"}.items()


def test_a_download_goes_through_the_proxy(project, mirror):
    with Simulator(add) as holds_no_data:
        origin = holds_no_data.url.removesuffix("/v1")
        assert project("download", "tiny", env={"HF_ENDPOINT": origin, "HTTP_PROXY": mirror.url}).code == 0
    assert mirror.asked == [origin + URL_PATH, origin + "/blob"]


def test_a_download_reports_progress_and_can_be_cancelled(project, mirror, monkeypatch):
    monkeypatch.chdir(project.folder)
    for name, value in {"HF_ENDPOINT": mirror.url, "FRESHBENCH_CACHE": ".cache", "no_proxy": "*"}.items():
        monkeypatch.setenv(name, value)
    exec(SOURCE, module := {})
    seen = []
    downloader = Downloader(Settings(), progress=lambda *step: seen.append(step), cancelled=lambda: bool(seen))
    with pytest.raises(FreshBenchError, match="cancelled"):
        downloader.fetch_missing([module["Tiny"]], None)
    assert seen == [("Tiny", len(DATA), len(DATA))]
    assert not cached(project)


def test_a_subset_shows_both_counts_and_follows_its_seed(project, model):
    assert project.run(model.url, "tiny", "--limit", 3).score["label"] == "Tiny [3/12]"
    assert "Tiny [3/12]" in project("show").out
    first = project.cases().keys()
    assert {int(name.removeprefix("tiny-")) % 3 for name in first} == {0, 1, 2}
    project.run(model.url, "--config", project.write("run.yaml", "suites: tiny\nlimit: 3\nseed: 1\nprotocol: chat"))
    other = project.cases().keys()
    assert other != first
    assert project("regrade", "latest", "tiny", "--json").score["passed"] == 3
    assert project.cases().keys() == other


def test_unresolved_cases_make_it_partial_and_are_not_wrong(project):
    with Simulator(lambda request: error(500, "down") if addends(request)[0] == 4 else add(request)) as simulator:
        ended = project.run(simulator.url, "tiny", "--retries", 0)
    assert (ended.code, ended.data["status"]) == (2, "partial")
    assert [ended.score[key] for key in ("passed", "failed", "unresolved", "accuracy")] == [11, 0, 1, 1]
    assert "PARTIAL" in project("show").out
    assert "PARTIAL" in project("runs").out


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("tiny", "--protocol", "paper"), "unavailable", "tiny has no paper protocol"),
        (("tiny", "--shots", 1), "usage", "no pinned split"),
        (("mmlu", "--shots", 6), "usage", "5 at most"),
        (("examples", "--shots", 1), "usage", "is for benchmarks"),
        (("tinny",), "invalid_suite", "Did you mean `tiny`"),
        (("faulty",), "unavailable", "no good"),
    ],
)
def test_refusals_come_before_any_download(project, mirror, model, arguments, code, words):
    refusal = project.run(model.url, *arguments).error
    assert refusal["code"] == code
    assert words in refusal["message"]
    assert not mirror.asked


def test_a_suite_file_imports_no_benchmark_and_a_broken_one_is_listed(project, model):
    assert project.run(model.url, project.sums(1)).code == 0
    assert not (project.folder / "imported").exists()
    assert "no good" in listed(project)["faulty"]["problem"]
    assert (project.folder / "imported").exists()


def test_a_folder_beats_a_benchmark_only_if_it_holds_suites(project, model):
    project.write("tiny/notes.txt", "")
    assert project.run(model.url, "tiny").score["suite"] == "Tiny"
    project.sums(1, "tiny/sums.yaml")
    ended = project.run(model.url, "tiny")
    assert ended.score["suite"] == "Sums"
    assert "both a folder of suites and a benchmark" in ended.err
