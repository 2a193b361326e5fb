import dataclasses
import hashlib
import io
import json
import re
from collections import Counter

import pytest
from arro3.io import infer_json_schema, read_json, write_parquet

from protocol.questions import Question, Selection
from suites.benchmarks.hellaswag import VALIDATION, HellaSwag
from suites.catalogue.registry import registry
from suites.catalogue.sources import read_suites
from suites.data.pins import Pin, Unavailable
from suites.identity import question_hash
from suites.loading.sampling import sample


def pinned(pin, content, **changes):
    return dataclasses.replace(pin, sha256=hashlib.sha256(content).hexdigest(), size_bytes=len(content), **changes)


def store(pin, cache, content):
    pin.path(cache).parent.mkdir(exist_ok=True)
    pin.path(cache).write_bytes(content)


@pytest.fixture(scope="module")
def read(shared, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    for name in ("gsm8k", "mmlu", "arc_challenge", "humaneval"):
        for pin in registry().benchmarks[name].pins(name != "gsm8k"):
            store(pin, cache, (shared / "data" / name.replace("_", "-") / pin.file_name).read_bytes())

    def read(name, **selection):
        questions = []
        (info,) = read_suites([name], Selection(**selection), questions.append, cache)
        return info, questions

    return read


def expected(question):
    return json.loads(question.grader)["expected"]


def messages(question):
    return [message["content"] for message in json.loads(question.prompt)["messages"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'{"n": 1}\n', "1 rows, not 2"), (b'{"n": 1}\n{"n": "2"}', "schema"), (b'{"n": 1}\n{}', "lacks the field 'n'")],
)
def test_the_right_hash_is_not_enough(content, cause):
    pin = pinned(Pin("x.jsonl", sha256="", size_bytes=0, rows=2, schema={"n": int}), content)
    with pytest.raises(Unavailable, match=cause):
        pin.verify(content, "x")


def test_samples_are_nested_and_give_each_category_its_share():
    questions = [Question(f"q{n}", "a" if n < 60 else "b" if n < 90 else "c", "", "") for n in range(100)]
    for seed in range(5):
        samples = [set(sample(questions, limit, seed)) for limit in range(102)]
        assert all(samples[limit] <= samples[limit + 1] and len(samples[limit]) == limit for limit in range(101))
        assert Counter(questions[place].category for place in samples[20]) == {"a": 12, "b": 6, "c": 2}
    # Runs on other machines and in other years rely on this very choice.
    assert sample(questions, 5, 0) == [16, 26, 48, 71, 74]


def test_gsm8k_reads_commas_and_signs(read):
    info, questions = read("gsm8k")
    assert (info.kind, info.selected) == ("public", 1319)
    assert sum(expected(question) < 0 for question in questions) == 2
    assert expected(questions[146]) == 2125
    assert not any("####" in question.prompt for question in questions)


def test_mmlu_keeps_every_row_and_takes_shots_from_the_subject(read):
    info, questions = read("mmlu")
    assert (info.selected, len(info.categories), info.macro) == (14_042, 57, True)
    assert sum(". None\n" in messages(question)[0] for question in questions) == 10
    info, (question,) = read("mmlu", shots=2, ids=("mmlu-0",))
    assert (info.available, info.provenance["shots"], info.provenance["data_sha256"].count("+")) == (14_042, "2", 1)
    assert len(messages(question)) == 5
    assert "Z_3" in messages(question)[0]
    assert (messages(question)[1], expected(question)) == ("Answer: B", "B")


def test_arc_letters_every_kind_of_label(read):
    _, questions = read("arc_challenge", shots=1)
    endings = Counter(messages(question)[2].rpartition("one of ")[2] for question in questions)
    assert endings == {"A, B, C, D.": 1165, "A, B, C.": 4, "A, B, C, D, E.": 3}
    assert expected(questions[0]) == "C"


def test_humaneval_shows_no_tests(read):
    _, questions = read("humaneval")
    assert len(questions) == 164
    assert all("def check(" in each.grader and "def check(" not in each.prompt for each in questions)


def test_hellaswag_reads_the_sample_in_the_schema_of_its_pin(shared, tmp_path, monkeypatch):
    (path,) = (shared / "data/hellaswag").glob("*.jsonl")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    steps = {"ctx_a": "[header] How to nap [title] Lie down. [step] Shut your eyes", "ctx_b": ""}
    rows.append(rows[0] | steps | {"endings": ["[substeps] Rest. [title] Wake"] * 4, "source_id": "wikihow~1"})
    lines = "\n".join(json.dumps(row | {"label": str(row["label"])}) for row in rows).encode()
    table = read_json(io.BytesIO(lines), infer_json_schema(io.BytesIO(lines)))
    write_parquet(table, file := tmp_path / "sample.parquet", compression="snappy")
    content = file.read_bytes()
    with pytest.raises(Unavailable):
        VALIDATION.verify(content, "the sample")
    store(pin := pinned(VALIDATION, content, rows=len(rows)), tmp_path, content)
    monkeypatch.setattr(HellaSwag, "data", (pin,))
    questions = []
    (info,) = read_suites(["hellaswag"], Selection(), questions.append, tmp_path)
    assert info.categories == {"activitynet": 913, "wikihow": 1}
    assert [expected(question) for question in questions] == ["ABCD"[row["label"]] for row in rows]
    assert "your body. A few women\n\nA. go down" in messages(questions[0])[0]
    assert "How to nap. Lie down. Shut your eyes\n\nA. Rest. Wake\n" in messages(questions[-1])[0]


def test_the_paper_protocol_takes_the_same_sample_and_pairs_with_no_chat_question(read):
    (chat, by_chat), (paper, by_paper) = (
        read("arc_challenge", limit=9, shots=1, protocol=each) for each in ("chat", "paper")
    )
    assert [(one.id, expected(one)) for one in by_chat] == [(one.id, expected(one)) for one in by_paper]
    assert not set(map(question_hash, by_chat)) & set(map(question_hash, by_paper))
    assert (chat.name, paper.name) == ("ARC-Challenge", "ARC-Challenge (paper)")
    assert chat.fingerprint != paper.fingerprint
    assert re.fullmatch(r"Question: .+\nAnswer: .+\n\nQuestion: .+\nAnswer:", *messages(by_paper[0]))
