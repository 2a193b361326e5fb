"""The note on inflated timings, from recorded lag alone."""

import pytest

from actors.store.writer import LogWriter
from protocol.answers import Response
from protocol.plan import Plan, Target
from protocol.questions import Question, SuiteInfo
from protocol.records import Answered, Entry, Opened


@pytest.mark.parametrize(
    ("lags_ms", "first_token_ms", "noted"),
    [
        ([40.0] * 60, 200.0, True),
        ([5.0] * 60, 200.0, False),
        ([0.5] * 60, 1.0, False),
        ([0.0] * 58 + [90.0] * 2, 200.0, False),
        ([0.0] * 40 + [40.0] * 20, 100.0, True),
        ([40.0] * 3, 200.0, False),
        ([None] * 60, 200.0, False),
    ],
)
def test_the_summary_says_when_our_own_lag_is_a_material_share(project, tmp_path, lags_ms, first_token_ms, noted):
    (folder := tmp_path / "lagged").mkdir()
    targets, count = (Target(name="m", model="m", base_url="http://127.0.0.1:9/v1"),), len(lags_ms)
    with LogWriter(folder) as writer:
        for number in range(count):
            writer.add_question(Question(f"q{number}", "general", "{}", "{}"))
        writer.freeze(Plan((SuiteInfo("s", "0", "private", {"general": count}, count, {}),), targets, "a0000000"))
        responses = [Response("1", time_to_first_token_ms=first_token_ms, client_lag_ms=lag) for lag in lags_ms]
        records = [Opened(targets, resumed=False), *(Answered(*answer) for answer in enumerate(responses))]
        writer.append(0, [Entry(1.0, record) for record in records])
    notes = project("show", folder, "--json").data["targets"][0]["notes"]
    assert [", p95 40 ms)" in note for note in notes] == [True] * noted
    assert ("Timings are inflated" in project("show", folder).out) == noted
