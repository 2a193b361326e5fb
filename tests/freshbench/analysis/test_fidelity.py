"""Findings, the gate and the words, from aligned positions that are made up here."""

import math
import random

import pytest
from msgspec import structs

from freshbench.analysis.fidelity import FidelityResult, Yardstick
from freshbench.analysis.fidelity_words import finding_in_words, mismatch_in_words, nats, smallest_same
from freshbench.analysis.gates import fidelity_gate
from freshbench.report.fidelity import tradeoff
from freshbench.targets.weights import file_bytes
from protocol.plan import Server, Target
from protocol.probabilities import AlignedPrompt, AlignedTarget, Pair, Position


def position(shift, listed):
    chance = 1 / (1 + math.exp(-0.4 - shift))
    return Position(b"a", 0, {b"a": math.log(chance * listed), b"\xe4": math.log((1 - chance) * listed)})


def served(noise, prompts=40, *, name="target", listed=1.0, extra_tokens=lambda number: 0, only_in=None):
    """Its KL is about an eighth of the noise squared."""
    rng, made = random.Random(name), []
    for number in range(prompts):
        category = ("prose", "code")[number % 2]
        own = noise if only_in in (None, category) else 0
        pairs = tuple(Pair(at, position(0, listed), position(rng.gauss(0, own), listed)) for at in range(16))
        tokens = 30 + extra_tokens(number)
        made.append(AlignedPrompt(number, 0, f"q{number}", category, pairs, (b"secret ",) * 16, "a", "a", 30, tokens))
    return AlignedTarget(1, name, "held", tuple(made), tokens_per_second=50)


def texts(changed):
    made = (AlignedPrompt(n, 0, f"q{n}", "prose", (), (), "a", "ab"[n < changed], None, None) for n in range(40))
    return AlignedTarget(1, "target", "greedy_text", tuple(made))


def result_of(floor, *targets, max_kl=0.01, units=None, withheld=(), sizes=None):
    yardstick = Yardstick(floor, max_kl, units or {}, set(withheld))
    return FidelityResult(
        run_id="r",
        status="completed",
        labels=[],
        reference="reference",
        reference_run=None,
        reference_tokens_per_second=40,
        reference_file_bytes=1000,
        questions=40,
        margin=max_kl,
        max_kl=max_kl,
        floor=yardstick.floor,
        targets=[yardstick.judge(target, (sizes or {}).get(target.name)) for target in targets],
    )


QUIET, NOISY = served(0, name="floor"), served(0.8, name="floor")


@pytest.mark.parametrize(
    ("floor", "target", "finding", "code", "words"),
    [
        (QUIET, served(0), "same", None, "within the margin of 0.01."),
        (QUIET, served(0.1), "same", None, "though beyond the reference's own noise"),
        (QUIET, served(0.8), "differs", "gate_failed", "above the margin"),
        (QUIET, served(0.28), "cannot_tell", "cannot_tell", "its interval holds the margin"),
        (NOISY, served(0.8), "cannot_tell", "gate_failed", "or beyond the reference's own noise"),
        (served(0, 0), served(0.8), "cannot_tell", "gate_failed", "noise is unknown"),
        (QUIET, served(0, 7), "cannot_tell", "cannot_tell", "needs 8"),
        (QUIET, served(0.8, 2), "cannot_tell", "cannot_tell", "needs 8"),
        (QUIET, served(0.8, 30), "differs", "gate_failed", "above the margin"),
        (QUIET, served(0, 39), "same", "cannot_tell", "within the margin"),
        (QUIET, served(0, 0), "cannot_tell", "cannot_tell", "No prompt"),
        (QUIET, served(0, listed=0.2), "cannot_tell", "cannot_tell", "only 20.0%"),
        (texts(0), texts(0), "cannot_tell", "cannot_tell", "Only log probabilities"),
        (texts(0), texts(12), "differs", "gate_failed", "70.0% of 40"),
        (texts(11), texts(12), "cannot_tell", "cannot_tell", "shows no difference"),
    ],
)
def test_a_finding_needs_evidence_and_only_same_passes_the_gate(floor, target, finding, code, words):
    result = result_of(floor, target)
    (judged,), gate = result.targets, fidelity_gate(result)
    assert (judged.finding, gate and gate.code) == (finding, code)
    assert words in finding_in_words(judged, result)
    assert (judged.kl is None) == (target.method == "greedy_text" or not target.prompts)


def test_a_target_that_lists_little_is_not_the_same_however_much_the_reference_lists():
    even = {bytes([token]): math.log(0.05) for token in range(20)}
    pair = Pair(0, Position(b"\0", 0, even), Position(b"\0", 0, dict(list(even.items())[:2])))
    prompts = tuple(structs.replace(prompt, pairs=(pair,)) for prompt in QUIET.prompts)
    (judged,) = result_of(QUIET, AlignedTarget(1, "few", "held", prompts)).targets
    assert (judged.kl, judged.listed) == pytest.approx((0, 0.1), abs=1e-9)
    assert judged.finding == "cannot_tell"


def test_prompts_from_one_template_count_as_one():
    (judged,) = result_of(QUIET, served(0), units={number: f"t{number % 3}" for number in range(40)}).targets
    assert (judged.interval, judged.finding) == (None, "cannot_tell")


def test_categories_and_partings_say_where_and_quote_nothing_withheld():
    target = served(1, only_in="code")
    (shown,), (hidden,) = (result_of(QUIET, target, withheld=suites).targets for suites in ([], [0]))
    assert {each.category: each.kl > 0.05 for each in shown.categories} == {"prose": False, "code": True}
    assert [each.category for each in shown.partings] == ["code"] * 3
    assert "secret" in repr(shown) and "\\\\xe4" in repr(shown)
    assert "secret" not in repr(hidden) and not any(each.guesses for each in hidden.partings)
    assert [each.kl for each in hidden.partings] == sorted((each.kl for each in shown.partings), reverse=True)


def test_another_template_or_tokenizer_is_named():
    gaps = (lambda number: 0, lambda number: -21, lambda number: number % 9)
    alike, template, tokenizer = result_of(QUIET, *(served(0, extra_tokens=gap) for gap in gaps)).targets
    assert alike.prompt_mismatch is None
    assert "chat template" in mismatch_in_words(template) and "21 tokens shorter" in mismatch_in_words(template)
    assert "tokenizer" in mismatch_in_words(tokenizer)


def test_the_plot_puts_the_smallest_that_is_the_same_below_the_margin():
    targets = [served(noise, name=name) for name, noise in {"q8": 0.05, "q6": 0.1, "q2": 1, "hosted": 0}.items()]
    result = result_of(QUIET, *targets, sizes={"q8": 500, "q6": 400, "q2": 150})
    chart = tradeoff(result, "file_bytes")
    assert smallest_same(result).target == "q6"
    assert [(mark.name, mark.x, mark.y > chart.margin_y) for mark in chart.marks] == [
        ("q2", 0.15, False),
        ("q6", 0.4, True),
        ("q8", 0.5, True),
        ("reference", 1, True),
    ]
    assert tradeoff(result_of(QUIET, texts(0)), "tokens_per_second") is None


def test_a_models_size_is_that_of_all_its_parts(tmp_path):
    for name, size in {"m-00001-of-00002.gguf": 5, "m-00002-of-00002.gguf": 7, "draft.gguf": 1}.items():
        (tmp_path / name).write_bytes(b"x" * size)

    def size(command):
        return file_bytes(Target("t", "m", "", server=Server(tuple(command.split()), str(tmp_path))))

    assert size("llama-server -md draft.gguf --model=m-00001-of-00002.gguf") == 12
    assert [size(f"serve {name}") for name in ("draft.gguf", "gone.gguf", "owner/model")] == [1, None, None]


def test_nats_have_two_figures():
    figures = list(map(nats, [None, 0, 0.000024, 0.00034, 0.00996, 0.234, 12.3]))
    assert figures == [
        "-",
        "0",
        "<0.0001",
        "0.0003",
        "0.010",
        "0.23",
        "12",
    ]
