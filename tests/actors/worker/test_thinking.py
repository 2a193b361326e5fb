import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.worker.thinking import split_thinking


@pytest.mark.parametrize(
    ("text", "reasoning", "visible"),
    [
        ("\n<think>a</think>\n\nB ", "a", "B "),
        ("<thought>a</thought>B", "a", "B"),
        ("<think>a, so B", "a, so B", ""),
        ("a\n</think>\nB", "a", "B"),
        ("a</think>b</think>C", "a\nb", "C"),
        ("<think></think>\nB", "", "B"),
        ("<think>a</think><think>b</think>C", "a\nb", "C"),
        ("B<think>or C?</think>", "or C?", "B"),
        ("B\n<think>or C", "or C", "B\n"),
    ],
)
def test_reasoning_is_taken_out(text, reasoning, visible):
    assert split_thinking(text) == (reasoning, visible)


@pytest.mark.parametrize(
    "text", ["Use a <think> tag.", "End with `</think>`.", '{"a": "<think>b</think>"}', "<a><thought>b</thought></a>"]
)
def test_a_tag_that_is_only_mentioned_stays(text):
    assert split_thinking(text) == ("", text)


@given(st.text().filter(lambda text: "<" not in text))
def test_text_without_tags_is_untouched(text):
    assert split_thinking(text) == ("", text)
