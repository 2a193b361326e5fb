"""The row that holds `freshbench speed` and AIPerf against the paced endpoint's own books."""

import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from yardsticks import peers
from yardsticks.measuring import FRESHBENCH, PACED, Figure, books, cost, endpoint

STREAMS, REQUESTS, CONTEXT_TOKENS = 256, 2048, 200
# The endpoint's 32 chunks of reasoning, and its answer.
REPLY_TOKENS = 33
NAMES = ("first token, ms", "one stream's tokens a second", "tokens a second in all")

Figures = tuple[float, float, float]


def _ours(url: str) -> Figures:
    flags = ["--concurrency", STREAMS, "-n", REQUESTS, "--context-tokens", CONTEXT_TOKENS, "--max-tokens", REPLY_TOKENS]
    cost([FRESHBENCH, "speed", "--base-url", url, "--model", "mock", *flags])
    (level,) = json.loads(subprocess.check_output([FRESHBENCH, "show", "--json"]))["data"]["levels"]
    print(f"    ours held a load of {level['load']}; client_bound is {level['client_bound']}", flush=True)
    return level["first_token_ms"]["p50"], level["tokens_per_second"], level["total_tokens_per_second"]


def _aiperf(url: str) -> Figures:
    cost(peers.aiperf(url, REQUESTS, STREAMS, CONTEXT_TOKENS, REPLY_TOKENS))
    found = json.loads(Path("aiperf/profile_export_aiperf.json").read_bytes())
    one, every = found["output_token_throughput_per_user"], found["output_token_throughput"]
    return found["time_to_first_token"]["p50"], one["p50"], every["avg"]


def _with_truth(url: str, tool: Callable[[str], Figures]) -> list[tuple[float, float]]:
    """The truth is how long the endpoint took while that tool ran, and what it would give with every stream busy."""
    reported, seen = tool(url), books(url, "reset")
    first_s, whole_s = seen["first_token_seconds"], seen["reply_seconds"]
    truth = first_s * 1000, (REPLY_TOKENS - 1) / (whole_s - first_s), STREAMS * REPLY_TOKENS / whole_s
    return list(zip(reported, truth, strict=True))


def speed(runs: int) -> Iterator[Figure]:
    with endpoint(*PACED, "--prompt-tokens", CONTEXT_TOKENS) as url:
        rounds = [(_with_truth(url, _ours), _with_truth(url, _aiperf)) for _ in range(runs)]
    for place, name in enumerate(NAMES):
        errors, words = [], []
        for tool, laps in zip(("ours", "AIPerf"), zip(*rounds, strict=True), strict=True):
            pairs = [lap[place] for lap in laps]
            errors.append(median(reported / truth - 1 for reported, truth in pairs))
            reported, truth = map(median, zip(*pairs, strict=True))
            words.append(f"{tool} {reported:,.1f} for {truth:,.1f} ({errors[-1]:+.1%})")
        yield Figure(f"{name} at {STREAMS} streams: {', '.join(words)}", "within 3%", abs(errors[0]) <= 0.03)
