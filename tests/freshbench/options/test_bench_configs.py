"""Runs the shipped configs as they are, but for their addresses."""

import json
import os
import re
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from freshbench.simulator import Raw, Reply, Simulator
from tests.harness import ROOT, adder

LLAMA_SERVER = """
import os, signal, sys
from freshbench.simulator import Simulator
from freshbench.simulator.distributions import KnownModel

flags = dict(zip(sys.argv, sys.argv[1:]))
model = KnownModel(float(open(flags["--model"]).read()))
with open("started", "a") as started:
    print(os.getpid(), file=started)
with Simulator(model, port=int(flags["--port"])):
    signal.pause()
"""


class Messages(BaseHTTPRequestHandler):
    """The simulator does not speak Anthropic's API."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        events = [
            {"type": "message_start", "message": {"type": "message", "content": [], "usage": {"input_tokens": 10}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "42"}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
            {"type": "message_stop"},
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events).encode())


@contextmanager
def messages_api():
    with ThreadingHTTPServer(("127.0.0.1", 0), Messages) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def with_cost(_):
    chunk = {
        "choices": [{"index": 0, "delta": {"content": "42"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 2, "cost": 0.001},
    }
    return Raw(200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", "text/event-stream")


def run(project, name, *flags, simulators=(), env=None):
    urls = iter(simulator.url for simulator in simulators)
    config = re.sub(r"https?://\S+", lambda _: next(urls), (ROOT / "bench-configs" / name).read_text())
    return project("run", "--config", project.write(name, config), *flags, "--json", env=env)


def passes(ended):
    return {score["target"]: score["passed"] for score in ended.data["scores"]}


def test_the_quantisation_sweep_serves_each_file_and_leaves_no_server(project):
    for quantisation, noise in {"F16": "0", "Q8_0": "0.01", "Q4_K_M": "1"}.items():
        project.write(f"models/model-{quantisation}.gguf", noise)
    server = project.folder / project.write("bin/llama-server", f"#!{sys.executable}{LLAMA_SERVER}")
    server.chmod(0o755)
    ended = run(
        project, "quantisation-sweep.yaml", "--limit", 10, env={"PATH": f"{server.parent}:{os.environ['PATH']}"}
    )
    assert ended.code == 0, ended
    found = {one["target"]: (one["finding"], one["file_bytes"]) for one in ended.data["targets"]}
    assert found == {"q8": ("same", 4), "q4": ("differs", 1), "q4-small-cache": ("differs", 1)}
    started = (project.folder / "started").read_text().split()
    assert [psutil.pid_exists(int(pid)) for pid in started] == [False] * 4


def test_hosted_and_local_each_get_their_own_key_and_price(project):
    with ExitStack() as stack:
        local, openai = (stack.enter_context(Simulator(lambda _: Reply("42"))) for _ in range(2))
        openrouter = stack.enter_context(Simulator(with_cost))
        anthropic = stack.enter_context(messages_api())
        env = {}
        for name, url in {"OPENAI": openai.url, "ANTHROPIC": anthropic, "OPENROUTER": openrouter.url}.items():
            env |= {f"{name}_BASE_URL": url, f"{name}_API_KEY": f"key-of-{name}"}
        ended = run(project, "hosted-vs-local.yaml", simulators=[local], env=env)
    assert ended.code == 0, ended
    keys = [{request.headers.get("Authorization") for request in each.requests} for each in (local, openai, openrouter)]
    assert keys == [{None}, {"Bearer key-of-OPENAI"}, {"Bearer key-of-OPENROUTER"}]
    costs = [target["usage"]["cost_usd"] for target in ended.data["targets"]]
    assert costs[1] > 0
    assert costs[2:] == pytest.approx([24 * (10 * 1 + 2 * 5) / 1e6, 24 * 0.001])


def test_the_replica_pool_shares_one_targets_questions(project):
    with ExitStack() as stack:
        pool = [stack.enter_context(Simulator(lambda request: adder(request, first_token_s=0.1))) for _ in range(3)]
        ended = run(project, "replica-pool.yaml", project.sums(30), simulators=pool)
    assert (ended.code, ended.score["passed"]) == (0, 24), ended
    assert all(replica.requests for replica in pool)
    assert sum(len(replica.requests) for replica in pool) == 30


@pytest.mark.parametrize(("model", "code"), [(adder, 0), (lambda _: Reply("1001"), 3)])
def test_the_ci_gate_fails_only_a_low_score(project, model, code):
    project.sums(5, "benchmarks/private/sums.yaml")
    with Simulator(model) as simulator:
        ended = run(project, "ci-gate.yaml", env={"FRESHBENCH_BASE_URL": simulator.url, "FRESHBENCH_MODEL": "m"})
    assert ended.code == code, ended
    assert len(list(project.folder.glob("reports/*.json"))) == 1
