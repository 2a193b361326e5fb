"""Installs the tools that FreshBench is timed against, and gives the command by which each asks the same questions.

Each has an environment of its own in the user's cache. Its files are written to the current folder beforehand, so that
only the tool is timed.
"""

import json
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from platformdirs import user_cache_path

_COMMIT_OF_0_2_0 = "bfcae7721c3ed372c13f32a691d7819b16d9c698"
_PACKAGES = {
    "aiperf": ["aiperf==0.13.0"],
    "freshbench-0.2.0": [f"git+{Path(__file__).absolute().parents[2].as_uri()}@{_COMMIT_OF_0_2_0}"],
    "freshbench": ["freshbench==0.1.0"],
    "inspect": ["inspect-ai==0.3.299", "openai"],
    "lm_eval": ["lm-eval[api]==0.4.13"],
}
_INSPECT_TASK = """
from inspect_ai import Task, dataset, scorer, task

@task
def sums():
    return Task(dataset.json_dataset({path!r}), scorer=scorer.match(numeric=True))
"""
_INSPECT_TICKETS = """
from inspect_ai import Task, dataset, scorer, solver, task

@task
def tickets():
    rows = dataset.csv_dataset("tickets.csv", dataset.FieldSpec(input="text", target="label"))
    steps = [solver.prompt_template("Billing, shipping or other? {prompt}"), solver.generate()]
    return Task(rows, solver=steps, scorer=scorer.includes())
"""
# One token a byte, so that nothing is downloaded.
_BYTE_TOKENIZER = """
import sys
from tokenizers import ByteLevelBPETokenizer
from transformers import PreTrainedTokenizerFast

tokenizer = ByteLevelBPETokenizer()
tokenizer.train_from_iterator([""], vocab_size=257, special_tokens=["<end>"], show_progress=False)
tokenizer.save("bytes.json")
PreTrainedTokenizerFast(tokenizer_file="bytes.json", eos_token="<end>").save_pretrained(sys.argv[1])
"""
_PROMPTFOO = "promptfoo@0.126.0"
# No peer may reach for the network, and each insists on a key.
_QUIET = ("env", "HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "OPENAI_API_KEY=unused", "MOCK_API_KEY=unused")


def sums(count: int) -> Iterator[tuple[str, str, int]]:
    """The id, the prompt and the answer of each."""
    for left in range(1, count + 1):
        right = left * 37 % 1000
        yield f"sum-{left}", f"What is {left} + {right}?", left + right


def _installed(name: str, program: str | None = None) -> Path:
    home = user_cache_path("freshbench-benchmark") / name
    if not (path := home / "bin" / (program or name)).exists():
        subprocess.run(["uv", "venv", "-q", "--clear", "--no-project", "--python", "3.11", home], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", home]
        subprocess.run([*install, *_PACKAGES[name]], check=True)
    return path


def last_release() -> str:
    """The program of FreshBench 0.2.0, from this clone's history."""
    return str(_installed("freshbench-0.2.0", "freshbench"))


def _table(count: int) -> str:
    path = Path(f"table-{count}.jsonl").absolute()
    path.write_text("".join(json.dumps({"input": text, "target": str(total)}) + "\n" for _, text, total in sums(count)))
    return str(path)


def old_freshbench(url: str, count: int, streams: int) -> list[object]:
    questions = [
        {
            "id": name,
            "category": "sums",
            "messages": [{"role": "user", "content": text}],
            "grader": {"type": "numeric", "expected": total},
        }
        for name, text, total in sums(count)
    ]
    suite = Path(f"old-{count}.yaml")
    suite.write_text(json.dumps({"schema_version": "1", "name": "Sums", "questions": questions}))
    flags = ["--base-url", url, "--model", "mock", "--concurrency", streams, "--delay", 0, "--output", "old.json"]
    return [_installed("freshbench"), "run", suite, *flags]


def inspect(url: str, count: int, streams: int) -> list[object]:
    Path("sums.py").write_text(_INSPECT_TASK.format(path=_table(count)))
    return _inspect_eval("sums.py", url, streams)


def inspect_tickets(url: str, streams: int) -> list[object]:
    Path("tickets.py").write_text(_INSPECT_TICKETS)
    return _inspect_eval("tickets.py", url, streams)


def _inspect_eval(task: str, url: str, streams: int) -> list[object]:
    flags = ["--model", "openai-api/mock/mock", "--model-base-url", url, "--max-connections", streams]
    return [*_QUIET, _installed("inspect"), "eval", task, *flags, "--display", "plain"]


def promptfoo_tickets(url: str, streams: int) -> list[object]:
    """It needs Node.js 22.22 or newer."""
    home = user_cache_path("freshbench-benchmark") / "promptfoo"
    if not (program := home / "node_modules/.bin/promptfoo").exists():
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", home, _PROMPTFOO], check=True)
    config = {
        "prompts": ["Billing, shipping or other? {{ text }}"],
        "providers": [{"id": "openai:chat:mock", "config": {"apiBaseUrl": url, "showThinking": False}}],
        "defaultTest": {"assert": [{"type": "icontains", "value": "{{ label }}"}]},
        "tests": "file://tickets.csv",
    }
    Path("promptfooconfig.json").write_text(json.dumps(config))
    settings = ["DISABLE_TELEMETRY=1", "DISABLE_UPDATE=1", "FAILED_TEST_EXIT_CODE=0", "CONFIG_DIR=promptfoo"]
    flags = ["--no-cache", "--no-table", "--max-concurrency", streams]
    return [*_QUIET, *(f"PROMPTFOO_{each}" for each in settings), program, "eval", *flags]


def aiperf(url: str, count: int, streams: int, prompt_tokens: int, reply_tokens: int) -> list[object]:
    """It writes its figures to aiperf/. As `freshbench speed` does, it warms up and starts its streams one by one."""
    # Offline, it takes a tokenizer only from the hub's cache.
    program, cached, revision = _installed("aiperf"), Path("hub/hub/models--local--bytes"), "0" * 40
    if not cached.exists():
        make = [*_QUIET, str(program.with_name("python")), "-c", _BYTE_TOKENIZER, f"{cached}/snapshots/{revision}"]
        subprocess.run(make, check=True, capture_output=True)
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text(revision)
    where = ["--url", url.removesuffix("/v1"), "--model", "mock", "--endpoint-type", "chat", "--streaming"]
    load = ["--concurrency", streams, "--request-count", count, "--warmup-request-count", streams]
    load += ["--concurrency-ramp-duration", 0.5]
    tokens = ["--tokenizer", "local/bytes", "--use-server-token-count", "--isl", prompt_tokens, "--osl", reply_tokens]
    alone = ["--no-gpu-telemetry", "--no-server-metrics", "--ui", "none", "--artifact-dir", "aiperf"]
    return [*_QUIET, f"HF_HOME={Path('hub').absolute()}", program, "profile", *where, *load, *tokens, *alone]


def lm_eval(url: str, count: int, streams: int) -> list[object]:
    return [*lm_eval_task(url, "sums", _table(count), streams, {}), "--tasks", "sums"]


def lm_eval_task(url: str, name: str, table: str, streams: int, more: Mapping[str, object]) -> list[object]:
    """Writes the task, and gives the command but for its `--tasks`."""
    task = {
        "task": name,
        "output_type": "generate_until",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": table},
        "test_split": "train",
        "doc_to_text": "input",
        "doc_to_target": "target",
        "metric_list": [{"metric": "exact_match"}],
        **more,
    }
    Path("tasks").mkdir(exist_ok=True)
    Path(f"tasks/{name}.yaml").write_text(json.dumps(task))
    model = f"model=mock,base_url={url}/chat/completions,num_concurrent={streams},tokenizer_backend=None"
    flags = ["--model", "local-chat-completions", "--model_args", model, "--apply_chat_template", "--log_samples"]
    places = ["--include_path", "tasks", "--output_path", "lm-eval"]
    return [*_QUIET, f"HF_HOME={Path('hub').absolute()}", _installed("lm_eval"), *flags, *places]
