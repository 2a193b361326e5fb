"""The paper protocol against servers that answer on /completions as llama.cpp, vLLM and Ollama do."""

import asyncio
import json
import re
import shlex
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from actors.worker.http.client import Client
from protocol.answers import Response
from protocol.likelihoods import raw_prompt
from protocol.messages import Ask
from protocol.plan import Credentials, Target
from suites.catalogue.registry import registry
from suites.graders import grade
from suites.graders.base import NoVerdict
from tests.actors.keeper.records import events, stand_in
from tests.harness import wait_for

LETTERS = [" A", " B", " C", " D"]


def ranked(text):
    """ "Below N" puts N other tokens before the letters. A bare A, which is no option, comes before them too."""
    others = int(found[1]) if (found := re.search(r"Below (\d+)", text)) else 0
    tokens = ["A", *map(str, range(others)), " C", *map(str, range(-30, 0)), " A", " B", " D"]
    return {token: -3 - place / 8 for place, token in enumerate(tokens)}


def llama_cpp(body):
    def choice(index, text):
        top = [{"token": token, "logprob": value} for token, value in ranked(text).items()][: body["logprobs"]]
        logprobs = {"content": [top[0] | {"top_logprobs": top}]}
        return {"index": index, "text": "A", "logprobs": logprobs, "finish_reason": "length"}

    texts = body["prompt"] if isinstance(body["prompt"], list) else [body["prompt"]]
    return 200, {"choices": [choice(*each) for each in enumerate(texts)], "timings": {"predicted_per_second": 1e6}}


def vllm(body):
    """A word is a token. In a prompt each costs 1, but for C."""
    if body["logprobs"] > 20:
        return 400, {"error": {"message": "Requested sample logprobs are greater than max allowed: 20"}}
    if not body.get("echo"):
        top = dict(list(ranked(body["prompt"]).items())[: body["logprobs"]])
        return 200, {"choices": [{"text": "A", "logprobs": {"top_logprobs": [top]}, "finish_reason": "length"}]}
    choices = []
    for index, text in enumerate(body["prompt"]):
        values = [None, *(-0.5 if word == "C" else -1 for word in text.split())]
        choices.append(
            {"index": index, "text": text, "logprobs": {"token_logprobs": values}, "finish_reason": "length"}
        )
    return 200, {"choices": choices[::-1]}


def silent(body):
    return 200, {"choices": [{"text": " C", "logprobs": None, "finish_reason": "length"}]}


def ollama(body):
    return 200, vllm(body)[1] | {"system_fingerprint": "fp_ollama"}


def chat_only(body):
    return 400, {"detail": "No."}


@contextmanager
def serving(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/completions"
            server.asked.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            status, document = answer(body)
            usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 1}} if status == 200 else {}
            data = json.dumps(document | usage).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def ask(answer, text, **options):
    async def once(url):
        client = Client(Target("m", "m", url), Credentials())
        try:
            return await client.ask(Ask(0, 0, raw_prompt(text, **options), stream=True))
        finally:
            await client.close()

    with serving(answer) as server:
        return asyncio.run(once(server.url)), server.asked


@pytest.mark.parametrize("answer", [llama_cpp, vllm])
def test_one_listed_letter_settles_it_and_the_others_stay_unknown(answer):
    response, asked = ask(answer, "Answer:", next_tokens=LETTERS)
    assert asked == [{"model": "m", "temperature": 0, "max_tokens": 1, "logprobs": 20, "prompt": "Answer:"}]
    assert (response.content, response.likelihoods) == ("C", (None, None, -3.125, None))
    assert not response.truncated
    assert response.tokens_per_second is None


@pytest.mark.parametrize(
    ("answer", "text", "tops", "tokens"),
    [
        (llama_cpp, "Below 50", [20, 1000], 20),
        (llama_cpp, "Below 1500", [20, 1000, 300_000], 30),
        (vllm, "Below 50", [20, 1000, 1], 20),
    ],
)
def test_with_no_letter_listed_more_is_asked_for_and_every_request_counts(answer, text, tops, tokens):
    response, asked = ask(answer, text, next_tokens=LETTERS)
    assert [body["logprobs"] for body in asked] == tops
    assert (response.content, response.prompt_tokens) == ("C", tokens)
    assert None not in response.likelihoods


def test_a_letter_that_cannot_be_had_is_not_guessed():
    failure, _ = ask(lambda body: llama_cpp(body | {"logprobs": 20}), "Below 50", next_tokens=LETTERS)
    assert (failure.kind, failure.cause[:18]) == ("rejected", "no option is among")


def test_endings_are_scored_by_their_own_tokens_and_by_their_length():
    response, _ = ask(vllm, "It was", endings=[" ox", " exceedingly heavy"])
    assert response.likelihoods == (-1, -2)
    judgement = grade('{"type":"likeliest","expected":"B","lengths":[2,17]}', response)
    assert (judgement.passed, judgement.extracted) == (False, "A")
    assert judgement.measures == {"length-normalised accuracy": (1, 1)}
    with pytest.raises(NoVerdict):
        grade('{"type":"likeliest","expected":"B"}', Response("B"))


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (llama_cpp, "endings", "no probabilities of a prompt"),
        (silent, "next_tokens", "no log probabilities"),
        (ollama, "next_tokens", "applies the chat template"),
        (chat_only, "next_tokens", "HTTP 400"),
    ],
)
def test_a_server_that_cannot_stops_its_target(answer, kind, words):
    failure, _ = ask(answer, "Answer:", **{kind: LETTERS})
    assert failure.kind == "fatal"
    assert words in failure.advice


def test_refusals_leave_no_run_and_download_nothing(project):
    project.env["HF_ENDPOINT"] = "http://127.0.0.1:9"
    with serving(llama_cpp) as server:
        for arguments, words in [
            (("hellaswag",), "no probabilities of a prompt"),
            (("mmlu", "--provider", "ollama"), "asked by chat alone"),
            (("mmlu", "--system", "Be brief."), "--system has no place"),
            (("mmlu", "gsm8k"), "gsm8k has no paper protocol"),
        ]:
            assert words in project.run(server.url, *arguments, "--protocol", "paper").error["message"]
    assert len(server.asked) == 2
    assert not list(project.folder.glob("results/runs/*"))


def lend_data(project, shared):
    project.env["FRESHBENCH_CACHE"] = str(cache := project.folder / "cache")
    for name in ("mmlu", "arc_challenge"):
        for pin in registry().benchmarks[name].pins(1):
            pin.path(cache).parent.mkdir(parents=True, exist_ok=True)
            pin.path(cache).write_bytes((shared / "data" / name.replace("_", "-") / pin.file_name).read_bytes())


def test_a_server_that_the_run_starts_is_refused_alike_before_any_question(project, shared):
    lend_data(project, shared)
    reasons = {"silent": "no log probabilities", "chat-only": "no log probabilities", "lists": "of a prompt"}
    targets = [{"name": name, "model": "m", "serve": shlex.join(stand_in(name, name))} for name in reasons]
    config = project.write("sweep.yaml", json.dumps({"targets": targets, "concurrency": 4}))
    ended = project("run", "mmlu", "arc_challenge", "--protocol", "paper", "-n", 4, "--config", config, "--json")
    assert ended.code == 1, ended
    for target, reason in zip(ended.data["targets"], reasons.values(), strict=True):
        assert re.search(f"cannot be asked by the paper protocol.*{reason}", target["stopped"]["advice"])
        assert target["stopped"]["advice"] in ended.error["message"]
        assert (target["overall"]["passed"], target["overall"]["failed"]) == (0, 0)
    asked = events(project.folder, "raw")
    assert [each["name"] for each in asked] == [*reasons, "lists"]
    assert all("The first letters" in str(each["prompt"]) for each in asked)


def test_a_run_is_killed_resumed_and_regraded(project, shared):
    lend_data(project, shared)
    held = threading.Event()

    def slow(body):
        if len(server.asked) > 5:
            held.wait(60)
        return vllm(body)

    with serving(slow) as server:
        started = project.start_run(server.url, "mmlu", "arc_challenge", "--protocol", "paper", "--limit", 4)
        wait_for(lambda: len(server.asked) > 5)
        started.process.kill()
        started.finish()
        held.set()
        assert "--protocol was paper, now chat" in project("resume", "--protocol", "chat").err
        resumed, asked = project("resume", "--json"), len(server.asked)
        reusing = project.run(server.url, "arc_challenge", "--protocol", "paper", "--limit", 4, "--reuse", "latest")
        assert len(server.asked) == asked and reusing.score == resumed.data["scores"][1]
    assert resumed.code == 0
    mmlu, arc = resumed.data["scores"]
    assert [mmlu["provenance"][name] for name in ("protocol", "shots")] == ["paper", "5"]
    assert [each["name"] for each in arc["measures"]] == ["length-normalised accuracy"]
    text = server.asked[2]["prompt"]
    assert text.startswith("The following are multiple choice questions (with answers) about ")
    assert (text.count("\nAnswer: "), text[-8:]) == (5, "\nAnswer:")
    again = project("regrade", resumed.data["run_id"], "--json").data["scores"]
    assert [(each["passed"], each["measures"]) for each in again] == [
        (each["passed"], each["measures"]) for each in (mmlu, arc)
    ]
