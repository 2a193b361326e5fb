"""Option letters of other alphabets. The labels are model-labelled."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.answers import Response
from protocol.questions import Question
from suites.graders import grade
from suites.graders.base import Context
from tests.suites.graders.test_extraction import examples

# By the letters that mark the question's options: a reply, then what is read from it.
REPLIES = {
    "": """
Ответ: Б → B
А → A
Правильный ответ — **Г**. → D
Ответ: С → C
б) → B
Ответ: В → unparsed
Ответ: Д → unparsed
Ответ: Е → unparsed
Ответ: Б или В → unparsed
Ответ: A или В → unparsed
Ответ: А⏎Нет, правильный ответ: В → unparsed
Ответ не Б, а Г. → D
Б. Клён - неверно⏎Ответ: В → C
Ответ: В данном случае нельзя сказать. → unparsed
Ответ: А ведь это вопрос без ответа. → unparsed
Ответ: А. С. Пушкин → unparsed
Ответ: 220 В → unparsed
Ответ: 5 А. → unparsed
В этой цепи 12 В.⏎Ответ: D → D
С одной стороны, и т. д.⏎Ответ: B → B
الإجابة: ب → B
الإجابة الصحيحة هي (أ) → A
ج → C
الجواب هو د لأن الماء يغلي. → D
الإجابة: هـ → E
الإجابة: ب أو ج → unparsed
الإجابة: ب وج → unparsed
الإجابة ليست ب بل د → D
پاسخ: گزینه الف → A
Απάντηση: Γ → C
Η σωστή απάντηση είναι το (δ). → D
Η απάντηση είναι Α ή Β. → unparsed
Answer: Β → B
Answer: β → unparsed
The answer is Δ = 5 → unparsed
答案：（Ｂ） → B
""",
    "A B C D": """
Ответ: В → unparsed
Ответ: В) клён → B
Ответ: В) вяз → C
Ответ: Д → D
Ответ: С → C
Ответ: B → B
الإجابة: ج → C
""",
    "A B C D E F G H": """
Ответ: Г → unparsed
Ответ: Е → unparsed
""",
    "А Б В Г Д": """
Ответ: В → C
в → C
Ответ: вариант В верен. → C
В) вяз → C
Ответ: Д → E
Ответ: В или Г → unparsed
Ответ: B → unparsed
Ответ: B) вяз → C
Answer: D → D
""",
    "а б в г": "Ответ: в) вяз → C",
    "А В С D": "Ответ: В → B",
    "α β γ δ": "γ → C",
    "أ ب ج د هـ و": "الإجابة: (و) → F\nالإجابة: ب و د → unparsed",
    "أ ب ت ث": "الإجابة: ت → C",
    "الف ب پ ت": "پاسخ: ت → D",
}


def judged(reply, asked):
    question = Question("", "", json.dumps({"messages": [{"role": "user", "content": asked}]}), "")
    return grade('{"type": "choice", "expected": "A"}', Response(reply.replace("⏎", "\n")), Context(question))


def asking(letters):
    trees = ["дуб", "клён", "вяз", "бук", "тис", "ель", "ива", "граб"]
    return "Какое дерево?\n" + "\n".join(map("{}) {}".format, letters.split(), trees))


@pytest.mark.parametrize("letters", REPLIES)
def test_a_letter_is_read_only_where_it_can_mean_one_option(letters):
    rows = examples(REPLIES[letters])
    assert [[reply, judged(reply, asking(letters)).extracted or "unparsed"] for reply, _ in rows] == rows
    assert judged("", asking(letters)).options == len(letters.split())


def test_a_letter_that_the_question_speaks_of_is_no_option():
    assert judged("Answer: Δ", "Which sign means change?\nA) Δ\nB) Σ\nC) Ω").unparsed
    statements = "А. Лёд тонет.\nБ. Пар лёгок.\nA) верно А\nB) верно Б\nC) оба"
    assert judged("Ответ: Б", statements).unparsed
    assert judged("Ответ: B, Б", statements).extracted == "B"


def test_a_question_may_ask_for_latin_letters():
    assert judged("B", asking("А Б В Г") + "\nОтветьте буквой A, B, C или D").extracted == "B"


@given(
    st.lists(st.sampled_from([*"АБВГСвBKΓβأبوـ ,.)\n_", "الف", "Ответ: "])).map("".join), st.sampled_from([*REPLIES])
)
def test_no_reply_is_read_as_a_letter_past_the_last(reply, letters):
    assert (judged(reply, asking(letters)).extracted or "A") in "ABCDEFGHIJ"
