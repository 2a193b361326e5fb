"""`freshbench fidelity` against simulated models whose distributions are known."""

import json
import math
import re
import shutil
import threading
from dataclasses import replace
from random import Random

import pytest

import freshbench
from actors.store.reader import LogReader
from freshbench.simulator import Simulator, error
from freshbench.simulator.distributions import KnownModel
from freshbench.tui.cases.search import verdicts_in
from tests.harness import wait_for
from tests.providers import scripted

QUESTIONS, TOKENS = 10, 8
REFERENCE, NOISY = KnownModel(), KnownModel(1.0)


def after_temperature(request):
    reply = REFERENCE(request)
    return replace(
        reply, distributions=[dict.fromkeys(one, -9999.0) | {next(iter(one)): 0.0} for one in reply.distributions]
    )


def refusing(test, message, model=REFERENCE):
    return lambda request: error(400, message) if test(request) else model(request)


MODELS = {
    "ref": REFERENCE,
    "copy": REFERENCE,
    "noisy": NOISY,
    "restarts": KnownModel(1.0, continues=False),
    "no-prefill": refusing(lambda request: request.turn > 1, "The conversation must end with a user message.", NOISY),
    "few": refusing(lambda request: request.body["top_logprobs"] > 5, "top_logprobs must be at most 5."),
    "refuses": refusing(lambda request: request.body.get("logprobs"), "logprobs is not supported."),
    "silent": lambda request: replace(NOISY(request), distributions=()),
    "tempered": after_temperature,
}


def serve(request):
    return MODELS[request.model](request)


def true_divergence():
    """Along the reference's text."""
    nats = []
    for left in range(1, QUESTIONS + 1):
        text = ""
        for _ in range(TOKENS):
            ours, theirs = (model.distribution(f"What is {left} + 1000?", text) for model in (REFERENCE, NOISY))
            nats.append(sum(math.exp(ours[word]) * (ours[word] - theirs[word]) for word in ours))
            text += next(iter(ours))
    return sum(nats) / len(nats)


def flags(simulator, *models):
    named = [word for model in models for word in ("-m", model)]
    return ["--base-url", simulator.url, *named, "--max-tokens", TOKENS, "--concurrency", 4, "--json"]


def by_name(ended):
    return {target["target"]: target for target in ended.data["targets"]}


def test_each_kind_of_server_gets_the_method_that_it_allows(project):
    with Simulator(serve) as simulator:
        ended = project("fidelity", project.sums(QUESTIONS), *flags(simulator, *MODELS))
    assert ended.code == 0, ended
    found = by_name(ended)
    assert {name: one["method"] for name, one in found.items()} == {
        **dict.fromkeys(("copy", "noisy", "few"), "held"),
        **dict.fromkeys(("restarts", "no-prefill"), "until_parting"),
        **dict.fromkeys(("refuses", "silent", "tempered"), "greedy_text"),
    }
    assert (found["copy"]["finding"], found["copy"]["kl"], ended.data["floor"]["kl"]) == ("same", 0, 0)
    assert (found["noisy"]["finding"], found["noisy"]["positions"]) == ("differs", QUESTIONS * TOKENS)
    assert found["noisy"]["kl"] == pytest.approx(true_divergence(), rel=1e-3)
    assert 0 < found["restarts"]["positions"] == found["no-prefill"]["positions"] < QUESTIONS * TOKENS
    assert [found[name]["kl"] for name in ("refuses", "silent", "tempered")] == [None] * 3
    assert "after temperature" in found["tempered"]["method_reason"]

    # The reference comes first, and its second pass only after the whole of its first.
    # The four requests that are in flight together may arrive in any order.
    assert {request.model for request in simulator.requests[: 2 * QUESTIONS - 3]} == {"ref"}
    passes = [request.attempt for request in simulator.requests if request.model == "ref"]
    assert (sorted(passes), set(passes[: QUESTIONS - 3])) == ([1] * QUESTIONS + [2] * QUESTIONS, {1})
    assert not list(project.folder.glob("results/*.json"))
    assert project("show", "--json").data == ended.data
    assert "%" not in project("runs").out
    assert project("regrade", "latest", "--json").code == 1
    exported = project("export", "--format", "jsonl")
    assert "probabilities" not in exported.out
    assert {(row["verdict"], row["partial_score"]) for row in exported.lines} == {("measured", None)}
    refused = project("export", "--format", "junit")
    assert (refused.code, "--max-kl" in refused.err) == (1, True)


def test_a_finding_rests_on_what_was_compared(project):
    def ends_early(request):
        """On a third of the prompts. As with OpenAI, the end is not among the tokens."""
        reply = REFERENCE(request)
        early = any(f" {left} " in request.question for left in (1, 2, 3))
        return replace(reply, content=reply.content.split()[0] * (request.turn == 1)) if early else reply

    def pads(request):
        return replace(REFERENCE(request), content=" " + REFERENCE(request).content, distributions=())

    def draws(request):
        refusal = error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return refusal if "temperature" in request.body else MODELS["silent"](request)

    def flat(request):
        reply = NOISY(request)
        return replace(reply, distributions=[dict.fromkeys(one, 0.0) for one in reply.distributions])

    models = {"ref": REFERENCE, "ends": ends_early, "pads": pads, "draws": draws, "flat": flat}
    with Simulator(lambda request: models[request.model](request)) as simulator:
        found = by_name(project("fidelity", project.sums(QUESTIONS), *flags(simulator, *models)))
    assert [found["ends"][name] for name in ("kl", "finding")] == [0, "cannot_tell"]
    assert "On 3 of 10 prompts its reply parts" in " ".join(project("show").out.split())
    assert (found["pads"]["same_text"], found["pads"]["finding"]) == (1, "cannot_tell")
    assert found["draws"]["finding"] == "cannot_tell" and "refused temperature 0" in found["draws"]["method_reason"]
    assert (found["flat"]["kl"], found["flat"]["method"]) == (None, "greedy_text")


def test_a_stored_reference_from_elsewhere_survives_a_kill_and_gates(project):
    gate = threading.Event()

    def stalling(request):
        held = request.model == "noisy" and len(simulator.requests) > 3 * QUESTIONS + 5
        return replace(serve(request), gate=gate if held else None)

    with Simulator(stalling) as simulator:
        run_id = project("fidelity", project.sums(QUESTIONS), *flags(simulator, "ref")).data["run_id"]
        copy = shutil.move(project.folder / "results" / "runs" / run_id, project.folder / "copied")
        arguments = ["fidelity", "--reference", copy, "--max-kl", 0.01, *flags(simulator, "noisy")]
        estimate, asked_before = project(*arguments, "--dry-run").data, len(simulator.requests)
        assert [one["target"] for one in estimate["targets"]] == ["noisy"]
        started = project.start(*arguments, forked=True)
        wait_for(lambda: len(simulator.requests) > 3 * QUESTIONS + 6)
        started.process.kill()
        started.finish()
        gate.set()
        ended = project("resume", "--json")
    assert estimate["requests"] < len(simulator.requests) - asked_before <= estimate["most_requests"]
    assert (ended.code, ended.error["code"], ended.data["reference_run"]) == (3, "gate_failed", run_id), ended
    assert by_name(ended)["noisy"]["kl"] == pytest.approx(true_divergence(), rel=1e-3)
    assert sum(request.model == "ref" for request in simulator.requests) == 2 * QUESTIONS
    log = LogReader(project.folder / "results" / "runs" / ended.data["run_id"])
    assert len(log.positions(0)) == TOKENS and next(log.cases([0])).history[0].response.probabilities == b""


def test_targets_wait_for_a_reference_that_a_budget_stopped_or_that_failed_a_question(project):
    broken = True

    def flaky(request):
        return error(400, "No.") if broken and request.model == "ref" and " 3 " in request.question else serve(request)

    with Simulator(flaky) as simulator:
        arguments = [project.sums(QUESTIONS), *flags(simulator, "ref", "noisy"), "--max-total-tokens", 150]
        project("fidelity", *arguments)
        assert {request.model for request in simulator.requests} == {"ref"}
        partial = project("resume", "--json", "--max-total-tokens", 10**6)
        assert (partial.code, by_name(partial)["noisy"]["prompts"]) == (2, QUESTIONS - 1), partial
        broken = False
        ended = project("resume", "--json")
    assert ended.code == 0, ended
    assert by_name(ended)["noisy"]["kl"] == pytest.approx(true_divergence(), rel=1e-3)


def test_events_and_the_index_call_a_case_measured(project):
    with Simulator(serve) as simulator:
        ended = project("fidelity", project.sums(2), *flags(simulator, "ref")[:-1], "--events", "jsonl")
    done = [(one["verdict"], one["partial_score"]) for one in ended.lines if one["type"] == "case.completed"]
    assert done == [("measured", None)] * 2
    log = LogReader(next(project.folder.glob("results/runs/*")))
    assert {index.state for _, index in log.indexes()} == {"measured"} <= set(verdicts_in(log.plan))
    for command in (("runs", "--json"), ("export", "--format", "json")):
        out = project(*command).out
        assert set(re.findall(r'"passed": ?(\d+)', out)) == {"0"} and re.search('"measured": ?2', out)
    shown = project("inspect", "--case", log.question(0).id).out
    assert "asked again" in shown and "User " not in shown


def test_from_python_with_the_built_in_prompts(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr("os.environ", project.env)
    with Simulator(serve) as simulator:
        result = freshbench.fidelity(model=["ref", "copy"], base_url=simulator.url, max_tokens=2, max_kl=0.01)
    assert (result.questions, [one.finding for one in result.targets]) == (40, ["same"])
    assert freshbench.open_run().fidelity() == result


@pytest.mark.parametrize(
    ("command", "config", "words"),
    [
        ("fidelity", {"temperature": 0.7}, "at temperature 0"),
        ("fidelity", {"max_tokens": 2048}, "256 or less"),
        ("fidelity", {"repetitions": 2}, "--repetitions is for runs that are scored"),
        ("fidelity", {"shard": "1/2"}, "not sharded"),
        ("run", {"max_kl": 0.1}, "are for `freshbench fidelity`"),
    ],
)
def test_what_would_be_ignored_or_measured_wrongly_is_refused(project, command, config, words):
    with Simulator(serve) as simulator:
        path = project.write("config.yaml", json.dumps(config))
        ended = project(command, "--config", path, "--base-url", simulator.url, "-m", "ref", "--json")
    assert words in ended.error["message"] and not simulator.requests


def test_the_flag_for_shards_is_refused_with_another_way(project):
    ended = project("fidelity", "--shard", "1/2", "--base-url", "http://127.0.0.1:9/v1", "-m", "ref", "--json")
    assert (ended.error["code"], "--reference" in ended.error["message"]) == ("usage", True)


def test_odd_probabilities_and_no_usage_break_no_view(project):
    values = [-0.7, -1.5, -3, 0, -1e-9, -150, -9999, None, -math.inf, math.nan, 2, "x", -(10**400)]
    names = [{"token": "a"}, {"token": " b"}, {"bytes": [0xE4]}, {"token": None, "bytes": None}, {"token": "\ud800"}]

    def odd(request):
        if not request.body:
            return 404, {}
        random = Random(json.dumps(request.body))

        def entry():
            return random.choice(names) | {"logprob": random.choice(values[: random.choice((3, 99))])}

        def position():
            return random.choice([None, *[entry() | {"top_logprobs": [entry() for _ in range(4)]}] * 9])

        logprobs = random.choice([None, [], {"content": None}, *[{"content": [position() for _ in range(4)]}] * 9])
        choice = {"message": {"content": random.choice(["", "a b"])}, "logprobs": logprobs, "finish_reason": "length"}
        usage = {"prompt_tokens": random.randint(9, 12), "completion_tokens": random.randint(0, 9)}
        return {"choices": [choice], "usage": None if request.body["model"] == "uncounted" else usage}

    with scripted(odd) as server:
        ended = project("fidelity", project.sums(30), *flags(server, "ref", "other", "uncounted"))
    assert ended.code == 0, ended
    assert all(one["finding"] != "same" and 0 < one["kl"] < 100 for one in ended.data["targets"])
    assert project("show", "--include-private").code == project("report", "latest", "-o", "page.html").code == 0
