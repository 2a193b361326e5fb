"""What a bare score would hide: a change of model, answers in the reasoning, broken replies, and failed tries."""

import asyncio
import csv
import io
import json
import lzma
import shutil
from pathlib import Path

import pytest
from msgspec import structs

from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from freshbench.results.derive import append_all
from freshbench.tui.app import FreshBenchApp
from protocol import records
from protocol.answers import Failure, Response
from protocol.model_names import by_model
from tests.freshbench.tui.browsing import running, shown
from tests.freshbench.tui.test_live import inside, latest  # noqa: F401
from tests.harness import ROOT
from tests.providers import completion, scripted

# Written by 0.2.0 from `swapping`, and stopped by its budget after six of the eight sums.
OLD_MIXED = ROOT / "tests/fixtures/format-1-mixed/data.mdb.xz"
SCORES = [
    {"model": "/srv/secret/big.gguf", "passed": 4, "failed": 0, "accuracy": 1},
    {"model": "small", "passed": 1, "failed": 3, "accuracy": 0.25},
]


def first_number(request):
    return int(request.body["messages"][-1]["content"].split()[2])


def reply(model, finish_reason="stop", **message):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", **message}}
    return completion() | {"model": model, "choices": [choice]}


def chat(answer):
    return scripted(lambda request: answer(request) if request.path.endswith("completions") else (404, {}))


def swapping(request):
    number = first_number(request)
    if request.body["model"] == "steady":
        return reply(["/a/Big-8B.gguf", "/b/Big-8B.gguf", None][number % 3], content=str(1000 + number))
    return reply("/srv/secret/big.gguf" if number < 5 else "small", content=str(1000 + number * (number < 6)))


def words(ended):
    return " ".join(ended.out.split())


def on_screen(wanted):
    async def look():
        app = FreshBenchApp(latest())
        async with running(app, (160, 50)) as pilot, asyncio.timeout(60):
            while wanted not in (text := " ".join(shown(app).split())):
                await pilot.pause(0.02)
            return text

    return asyncio.run(look())


def test_a_change_of_model_is_labelled_wherever_the_score_is(project):
    with chat(swapping) as server:
        ran = project.run(server.url, project.sums(8), "--no-stream", "-m", "steady")
    mixed, steady = ran.data["targets"]
    assert (ran.code, ran.data["labels"], mixed["served_scores"]) == (0, ["MIXED", "non-canonical"], SCORES)
    assert (steady["labels"], steady["served_scores"], steady["notes"]) == (["non-canonical"], [], [])
    assert "small: 25.0% (1/4)" in words(project("show"))
    assert project("runs").out.count("MIXED") == 1
    assert "m is MIXED" in words(project("compare", "latest"))
    assert "MIXED" in project("export", "--format", "junit").out
    rows = project("export", "--format", "jsonl").lines
    assert {row["target"] for row in rows if "MIXED" in row["labels"]} == {"m"}
    project("report", "latest", "-o", "report.html")
    page = (project.folder / "report.html").read_text()
    assert '<bdi>m</bdi> <span class="label mixed">' in page and "big.gguf: 100.0% (4/4)" in page
    assert "secret" not in page
    assert "MIXED 62.5%" in on_screen("small: 25.0% (1/4)")

    assert project("regrade", "latest", "--json").data["targets"][0]["served_scores"] == SCORES
    saved = json.loads(Path(mixed["result_file"]).read_text())
    assert ("MIXED" in saved["labels"], saved["served_scores"]) == (True, SCORES)
    shutil.rmtree(project.folder / "results/runs")
    (imported,) = project("show", mixed["result_file"], "--json").data["targets"]
    assert ("MIXED" in imported["labels"], imported["served_scores"]) == (True, SCORES)


def test_shards_of_different_models_merge_as_mixed(project):
    shards = []
    for shard, model in (("1/2", "big"), ("2/2", "small")):
        with chat(lambda _, model=model: reply(model, content="1001")) as server:
            shards.append(project.run(server.url, project.sums(4), "--no-stream", "--shard", shard).data)
    assert "MIXED" not in shards[0]["labels"] + shards[1]["labels"]
    (merged,) = project("merge", *(shard["run_id"] for shard in shards), "--json").data["targets"]
    assert "MIXED" in merged["labels"]
    assert [(one["model"], one["passed"] + one["failed"]) for one in merged["served_scores"]] == [
        ("big", 2),
        ("small", 2),
    ]


def test_a_run_whose_totals_hold_no_verdicts_by_model_gets_them_from_its_log(project):
    folder = (
        project.folder / project.write("results/runs/old/data.mdb", lzma.decompress(OLD_MIXED.read_bytes()))
    ).parent
    assert not LogReader(folder).totals().targets[0].passed_by_model
    assert "MIXED" in project("runs").out
    (target,) = project("show", "--json").data["targets"]
    assert [(one["passed"], one["failed"]) for one in target["served_scores"]] == [(4, 0), (1, 1)]
    with chat(swapping) as server:
        resumed = project("resume", "old", "--base-url", server.url, "--max-total-tokens", 999, "--json")
    assert resumed.code == 0, resumed
    assert resumed.data["targets"][0]["served_scores"] == SCORES


@pytest.mark.parametrize(
    ("names", "models"),
    [
        (["/a/Qwen3-8B-Q4_K_M.gguf", r"C:\models\qwen3-8b-q4_k_m.gguf", "Qwen3-8B-Q4_K_M"], 1),
        (["Qwen/Qwen3-8B", "/scratch/Qwen3-8B/", "/hub/models--Qwen--Qwen3-8B/snapshots/ab12"], 1),
        (["llama3", "llama3:latest"], 1),
        (["gpt-4o", "gpt-4o-2024-08-06", "openai/gpt-4o"], 1),
        (["gemini-2.5-pro", "models/gemini-2.5-pro"], 1),
        (["sonnet", "haiku + sonnet"], 1),
        (["/a/qwen/model.gguf", "/b/qwen/model.gguf", "./model.gguf"], 1),
        (["/a/qwen/model.gguf", "/a/llama/model.gguf"], 2),
        (["/a/qwen/ggml-model-Q4_K_M.gguf", "/a/llama/ggml-model-Q4_K_M.gguf"], 2),
        (["/runs/sft/checkpoint-500", "/runs/dpo/checkpoint-500"], 2),
        (["m-Q4_K_M.gguf", "m-Q8_0.gguf"], 2),
        (["qwen3:8b", "qwen3:4b"], 2),
        (["gpt-4o", "gpt-4o-mini"], 2),
        (["gpt-4o-2024-05-13", "gpt-4o-2024-08-06"], 2),
        (["Qwen/Qwen3-8B", "someone/Qwen3-8B"], 2),
        (["haiku + opus", "haiku + sonnet", "sonnet"], 2),
    ],
)
def test_spellings_are_told_from_models(names, models):
    assert len(by_model(names)) == models
    assert by_model(reversed(names)) == by_model(names)


def test_answers_in_the_reasoning_fail_and_the_setting_is_named_unless_they_were_cut(project):
    def thinks(request):
        ending = "length" if request.body["model"] == "cut" else "stop"
        return reply("m", ending, content=None, reasoning_content=str(1000 + first_number(request)))

    with chat(thinks) as server:
        whole, cut = project.run(server.url, project.sums(3), "--no-stream", "-m", "cut").data["targets"]
    assert [(one["overall"]["failed"], one["overall"]["reasoning_only"]) for one in (whole, cut)] == [(3, 3), (3, 0)]
    assert cut["notes"] == []
    project("report", "latest", "-o", "report.html")
    page = (project.folder / "report.html").read_text()
    for text in (*whole["notes"], words(project("show")), page, on_screen("--reasoning-format")):
        assert text.count("--reasoning-format none") == text.count("--reasoning-parser") == 1


def test_failed_tries_and_malformed_replies_are_counted_and_travel_with_the_result_file(project):
    with chat(swapping) as server:
        project.run(server.url, project.sums(2), "--no-stream")
    source, folder = latest(), project.folder / "results/runs/tried"
    folder.mkdir()
    answer = Response("1001", prompt_tokens=10, completion_tokens=5, cost_usd=0.25, tokens_per_second=20)
    lost = Failure("transient", "cut", prompt_tokens=10, completion_tokens=100, cost_usd=1)
    with LogWriter(folder) as writer:
        for question in source.questions():
            writer.add_question(question)
        writer.freeze(structs.replace(source.plan, run_id="tried"))
        facts = [records.Opened(source.plan.targets, resumed=False), records.Asked(0), records.Failed(0, lost)]
        for case, malformed in enumerate((False, True)):
            facts += [records.Asked(case), records.Answered(case, structs.replace(answer, malformed=malformed))]
        append_all(writer, facts, source.plan.created_at)
    (target,) = project("regrade", "tried", "--json").data["targets"]
    usage = {"prompt_tokens": 30, "completion_tokens": 110, "output_tokens": 10, "cost_usd": 1.5}
    assert (usage | {"failed_try_tokens": 110, "failed_try_cost_usd": 1}).items() <= target["usage"].items()
    assert target["usage"]["tokens_per_second"] == pytest.approx(20, rel=0.01)
    assert (target["overall"]["passed"], target["overall"]["malformed"]) == (1, 1)

    shutil.rmtree(project.folder / "results/runs")
    file = target["result_file"]
    assert project("show", file, "--json").data["targets"][0]["usage"] == target["usage"]
    assert all(text in words(project("show", file)) for text in ("1 malformed", "110 of these in failed tries"))
    table = csv.DictReader(io.StringIO(project("export", file, "--format", "csv").out))
    assert [row["malformed"] for row in table] == ["False", "True"]
