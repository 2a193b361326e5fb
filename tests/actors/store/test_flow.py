import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.store.flow import MOST_STEPS, Flow


@given(st.lists(st.tuples(st.floats(0, 1e5), st.integers(0, 5000), st.floats(0, 600)), max_size=40))
def test_a_flow_stays_small_and_loses_nothing(answers):
    flow, now = Flow(), 0.0
    for gap, tokens, took in answers:
        now += gap
        flow.add_tokens(now, tokens, took)
        flow.add_verdict(now)
    assert len(flow.tokens) == len(flow.verdicts) <= MOST_STEPS
    assert sum(flow.verdicts) == len(answers)
    assert sum(flow.tokens) == pytest.approx(sum(tokens for _, tokens, _ in answers))


def test_a_slow_model_has_an_even_throughput():
    flow = Flow(began_s=100)
    for end in (160, 220, 280):
        flow.add_tokens(end, 600, 60)
    assert set(map(round, flow.tokens_per_second())) == {10}


def test_the_pace_is_the_recent_one():
    flow = Flow()
    assert flow.verdicts_per_second(5) is None
    for at in [*(number / 10 for number in range(1000)), *range(100, 200)]:
        flow.add_verdict(at)
    assert flow.verdicts_per_second(200) == pytest.approx(1, rel=0.05)
