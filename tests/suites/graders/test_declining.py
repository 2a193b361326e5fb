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
        "There is not enough information... Tom has 5 apples",
        "There is not enough information. If you tell me more, I can help. Tom has 5 apples.",
        "There is not enough information. Tom has **5** apples, but Ann's are not given.",
        "There is not enough information. So all we know is that Tom has 5 apples.",
        "There is not enough information to tell if Tom has 5 apples.",
        "The problem does not say how many Ann has, only that Tom has 5.",
        "I don't know. Tom has 5 apples.",
        "This cannot be calculated. Tom has 5 apples.",
        "More information is needed. Tom has 5 apples.",
        "Answer: There is not enough information, we only know Tom has 5 apples.",
        "Tom has 2 + 3 = 5 apples.\nAnswer: cannot be determined",
        "Tom has 2 + 3 = 5 apples. We know nothing of Ann, so the sum cannot be determined.",
        "No hay suficiente información. Tom tiene 5 manzanas.",
        "Es gibt nicht genug Informationen. Tom hat 5 Äpfel.",
        "信息不足，无法确定。汤姆有5个苹果。",
        "Недостаточно информации. У Тома 5 яблок.",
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
        "The problem doesn't say that he ate any. Tom has 5 apples.",
        "Answer: I can't tell for sure, but my guess is 5.",
        "Tom has about 5 apples. I cannot calculate it more precisely.",
        "No hay suficiente información. Si Ana no tiene ninguna, Tom tiene 5.",
    ],
)
def test_a_reply_that_answers_all_the_same_is_read(reply):
    assert grade(FIVE, Response(reply)).passed
