import pytest

from protocol.answers import Response
from suites.graders import grade

FIVE = '{"type": "numeric", "expected": 5, "extract": true}'


@pytest.mark.parametrize(
    "reply",
    [
        "There is not enough information to answer. Tom has 5 apples",
        "Tom has 5 apples. There isn't enough information to say more.",
        "We don't have sufficient data, but Tom has five apples.",
        "It cannot be determined.\nAll we know is that Tom has 5 apples.",
        "Tom has 2 + 3 = 5 apples. Therefore the total is impossible to determine.",
    ],
)
def test_a_reply_that_declines_gives_no_number(reply):
    assert grade(FIVE, Response(reply)).unparsed


@pytest.mark.parametrize(
    "reply",
    [
        "There is enough information. Tom has 5 apples.",
        "There is not enough information about Ann. Assuming she has none, Tom has 5.",
        "We cannot solve it directly. 2 + 3 = 5. Tom has 5 apples.",
        "So Tom has 5 apples. We cannot determine their colour.",
        "There is not enough information on Ann.\nAnswer: 5",
    ],
)
def test_a_reply_that_answers_all_the_same_is_read(reply):
    assert grade(FIVE, Response(reply)).passed
