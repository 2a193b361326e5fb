"""A run in store format 1, which every later FreshBench must read. Never remake it: a new format gets a new fixture.

Two simulated models were asked six sums twice, through retries, a 429, a grader's death, a spent budget and a resume.
`large` is wrong on the fifth. `small` is wrong on the second, the fourth and once on the third, and refused the sixth.
"""

import lzma
from collections import Counter
from typing import get_args

import pytest
from msgspec import msgpack

from actors.store.reader import LogReader
from protocol import records
from tests.harness import ROOT

RUN = "cdbcd1ea"
STORE = ROOT / "tests/fixtures/format-1/data.mdb.xz"
# The kinds of record that this run had no cause to write.
OTHERS = {
    "Skipped": {"case": 1},
    "Serving": {"target": 1},
    "Left": {
        "target": 1,
        "worse_than": 0,
        "ending": {"type": "Decided", "questions": 9, "p_value": 0.04, "categories": [{}]},
    },
    "Decided": {"questions": 9, "p_value": 0.04, "categories": [{"all": 9}]},
}


@pytest.fixture
def stored(project):
    project.write(f"results/runs/{RUN}/data.mdb", lzma.decompress(STORE.read_bytes()))
    return project


def counts(data):
    return {one["target"]: (one["passed"], one["failed"], one["unresolved"]) for one in data["scores"]}


def test_every_kind_of_record_is_read(stored):
    log = LogReader(stored.folder / "results/runs" / RUN)
    kinds = Counter(type(entry.record).__name__ for _, entry in log.entries())
    assert kinds == {
        **{"Asked": 28, "Answered": 22, "Graded": 22, "Counted": 12, "Failed": 6, "RetryScheduled": 4},
        **dict.fromkeys(["Opened", "Stopped", "Finished", "Saved", "Unresolved"], 2),
        **dict.fromkeys(["Noted", "Restarted", "Paused", "Throttled"], 1),
    }
    for kind, fields in OTHERS.items():
        record = msgpack.decode(msgpack.encode({"type": kind, **fields}), type=records.Record)
        assert msgpack.decode(msgpack.encode(record)) == {"type": kind, **fields}
    assert {*kinds, *OTHERS} <= {kind.__name__ for kind in get_args(records.Record)}


def test_it_is_shown(stored):
    data = stored("show", "--json").data
    assert (data["run_id"], data["status"], data["restarts"]) == (RUN, "partial", {"grader-1": 1})
    assert counts(data) == {"large": (10, 2, 0), "small": (5, 5, 2)}
    assert data["scores"][0]["interval"] == pytest.approx([0.436497, 0.969947], abs=1e-6)
    assert data["scores"][1]["repeats"]["pass_at_k"] == {"1": 0.5, "2": 0.6}
    usage = {"requests": 15, "retries": 3, "rate_limited": 1, "reasoning_tokens": 48, "cost_usd": 0.00018}
    assert usage.items() <= data["targets"][0]["usage"].items()
    assert "2 of 12 unresolved" in stored("show").out


def test_it_is_exported(stored):
    rows = stored("export", "--format", "jsonl").lines
    assert "".join(row["verdict"][0] for row in rows[0::2]) == "ppppppppffpp"
    assert "".join(row["verdict"][0] for row in rows[1::2]) == "ppffpfffppuu"
    assert [row["attempts"] for row in rows[0::2]] == [1, 1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1]
    assert (rows[0]["response"]["content"], rows[0]["response"]["reasoning_content"]) == ("1001", "add the two numbers")


def test_it_is_compared(stored):
    (pair,) = stored("compare", RUN, "--json").data["pairs"]
    assert (pair["questions"], pair["difference"], pair["p_value"]) == (5, -0.3, 0.625)
    assert (pair["left_only_ids"], pair["right_only_ids"]) == (["sum-2", "sum-3", "sum-4"], ["sum-5"])


def test_it_is_regraded(stored):
    suite = stored.folder / stored.sums(6)
    suite.write_text(suite.read_text().replace("1005", "1006"))
    assert counts(stored("regrade", RUN, suite, "--json").data) == {"large": (12, 0, 0), "small": (3, 7, 2)}
