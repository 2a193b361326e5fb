import json
import re
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.answers import Response
from suites.graders import grade
from suites.replies.separation import separate
from tests.harness import ROOT

NUMBER = {"type": "numeric", "expected": 7, "extract": True}
LETTER = {"type": "choice", "expected": "A"}

# A reply, then what is read from it. ⏎ is a line break, and ✂ the token limit.
NUMBERS = r"""
**Final answer:** $2,400 → 2400
So we get \boxed{\frac{3}{4}}. → 3/4
{"answer": "48 m^2", "steps": 3} → 48
Answer: 5 * 3 = 15 → 15
Answer: 2 1/2 cups → 5/2
The answer is twenty-one. → 21
Answer: $1.5 million → 1500000.0
#### 11⏎Question: How many limes?⏎#### 15 → 11
She reads **210** pages, 30 a day. → 210
240 / 60 = 4⏎It takes 4 hours to dig 30 holes. → 4
Each gets 16.⏎Check: 16 x 5 = 80 → 16
Answer: 16⏎Check: 16 x✂ → 16
一共是3万5000元。 → 35000
Answer: 6⏎If Ann came too, the answer would be 7. → 6
Answer: Ann has 16 figs. She eats 7.⏎So she has 9. → 9
The answer is 42! → 42
Answer: 5! → unparsed
Answer: 2 pi → unparsed
Answer: 2 hours and 30 minutes → unparsed
It takes 20-24 days. → unparsed
It's not 20. → unparsed
Answer: 3:30 → unparsed
Answer: 16✂ → unparsed
She has 16 left, and then✂ → unparsed
Answer: 1.2e3 → 1200
The answer is $6.02 \times 10^{3}$ atoms. → 6020
Answer: 2½ → 5/2
Answer: -2 1/2 → -5/2
\boxed{2\frac{1}{2}} → 5/2
\boxed{-\dfrac{1}{2}} → -1/2
\boxed{\text{\$18}} → 18
\boxed{18 \text{ dollars}} → 18
\boxed{x = 5} → 5
\boxed{45^\circ} → 45
\boxed{45^{\circ}} → 45
\boxed{2\sqrt{3}} → unparsed
\boxed{\frac{\pi}{2}} → unparsed
\boxed{2^{10}} → unparsed
\boxed{4\pi} → unparsed
\boxed{5} or \boxed{6} → unparsed
$\boxed{5}$ or $\boxed{6}$ → unparsed
The final answer is:⏎\[⏎\boxed{72}⏎\] → 72
**Answer:**⏎$$⏎72⏎$$ → 72
<answer>42</answer> I used 3 steps. → 42
{"final_answer": -3.5, "confidence": 0.9} → -3.5
{"answer": 12, "steps": 3} → 12
{'answer': '12', 'steps': 3} → 12
{"reasoning": "2 + 2 = 4", "answer": null} → unparsed
{"answer": 12, "why": "One might say the answer is 3."} → 12
Twelve → 12
One. → 1
There are twelve eggs left. → 12
Answer: one hundred and five → 105
Answer: two thousand three hundred → 2300
Answer: three quarters → 3/4
Answer: two-thirds → 2/3
Answer: two and a half → 5/2
Answer: negative five → -5
Answer: twelve (3 x 4) → 12
Answer: 3 dozen → 3
That is a hard one. → unparsed
I cannot answer question 3. → unparsed
Answer: $40k → 40000
Answer: 40 km → 40
Answer: 5 m/s^2 → 5
Answer: 1 250 000 → 1250000
Answer: €12.50 → 12.5
Answer: USD 12 → 12
Answer: Rs. 500 → 500
Answer: approx. 3.14 → 3.14
Answer: ~40 → 40
Answer: *42* → 42
Answer: _42_ → 42
Answer: 1,5 → unparsed
Answer: 1/0 → unparsed
Answer: 2031-03-09 → unparsed
Answer: 2:00 PM → 2
She arrives at 3:45 pm. → unparsed
The answer is between 20 and 24. → unparsed
Answer: 20 to 24 → unparsed
Answer: 20–24 → unparsed
Answer: $20 or $24 → unparsed
Answer: 20 apples or 24 apples → unparsed
Answer: 20, 24 → unparsed
Answer: 20 (or maybe 24) → unparsed
It is either 20 or 24. → unparsed
Answer: 1/2 or 0.5 → 1/2
Answer: 0.25 or 25% → 0.25
Answer: 2 hours or 120 minutes → 2
Answer: 20 + 4 → unparsed
Answer: 20 apples + 4 apples = 24 apples → 24
Answer: (3 + 4) * 2 = 14 → 14
Answer: 3*4 = 12 → 12
Answer: 1/3 ≈ 0.33 → 0.33
The answer is 16 because 16 x 5 = 80. → 16
The answer is 16 (80 / 5). → 16
The answer is 16, not 18. → 16
The answer is not 18. → unparsed
The answer is 16. If the answer is 15, the sum fails. → 16
Final answer: 16⏎A common wrong answer is 15. → 16
The answer to part 2 is 16. → 16
Answer: After 3 days, Tom has 12 apples. → 12
Answer: Tom starts with 3 bags.⏎3 x 4 = 12⏎So he has 12 apples. → 12
Answer: 3 x 4 = 12 apples.⏎12 - 2 = 10 are left. → 10
**Answer:** Tom has 12 apples.⏎⏎Explanation: he had 3 x 4 = 12, and 12 / 2 = 6 are red. → 12
Answer: 5⏎Sorry, I misread. Answer: 6 → 6
The answer is 5. Actually, it should be 6. → 6
The answer is 5.⏎Wait, I forgot the driver. 5 + 1 = 6. So there are 6 people. → 6
The answer is 5.⏎Wait, let me check: 5 x 4 = 20. Yes. → 5
Question: What is 3 + 4?⏎Answer: 7 → 7
Lia has 7 + 4 = 11 shells.⏎⏎Question: How many limes?⏎Answer: 15 → 11
#### 1. Count⏎There are 3 x 4 = 12 eggs. → 12
42⏎⏎This is 6 times 7. → 42
He has 12 left after 3 days. → 12
He has 12 left (15 - 3). → 12
He has 15-3=12 left. → 12
The area is 48 m². → 48
The total is 42.⏎Let me know if you need 1 more example! → 42
It is 42. Would you like 2 more examples? → 42
Since a box holds 24, they need 1 box. → 1
\boxed{12}✂ → 12
\boxed{12✂ → unparsed
Answer: 12.✂ → unparsed
Answer: 12 or✂ → unparsed
Answer: 12⏎No, the answer is✂ → unparsed
The answer is 12, because each of the four boxes holds✂ → 12
12✂ → unparsed
"""
LETTERS = r"""
c → C
C) Copper → C
A whale nurses its young, so the answer is (d). → D
Answer: A) Hepatitis B → A
The correct option is **C**. → C
A is too small. B is correct. → B
Answer: B⏎Correction: C → C
La respuesta es la B. → B
The lightest gas is D. Hydrogen. → D
I doubt that A is correct. → unparsed
Answer: B or C → unparsed
A. Oak⏎B. Pine⏎C. Fern → unparsed
(b) → B
a → A
**B** → B
B. → B
[B] → B
Option C → C
Option C: copper → C
b) copper → B
**C. Copper**⏎⏎It conducts best. → C
C⏎⏎A is wrong, as is B. → C
answer: b → B
The answer is a. → A
The answer is a magnet. → unparsed
The answer is A because it floats. → A
The answer is I. → I
Answer: I think it is copper. → unparsed
Answer: I think it is C. → C
Answer: E. coli → unparsed
Answer: N/A → unparsed
Answer: K → unparsed
Answer: e.g. copper → unparsed
The answer is option (C). → C
The answer is 25 m/s (C). → C
The correct answer is:⏎⏎**B) Pine** → B
Correct option: D → D
The best choice would be B. → B
Action: Answer("B") → B
<answer>B</answer> → B
\boxed{\textbf{(C) } 12} → C
#### C → C
I would choose B. → B
I'll go with option D. → D
Option B is the correct answer. → B
B is correct. A is not correct. → B
Neither A nor B is correct. → unparsed
A is correct. B is correct. → unparsed
A. Oak - incorrect⏎B. Pine - correct⏎C. Fern - incorrect → B
A. Oak⏎B. Pine⏎C. Fern⏎⏎B. Pine → B
Answer:⏎A. Oak⏎B. Pine⏎C. Fern → unparsed
Answer: A⏎⏎B. Pine is a conifer. → A
Copper conducts best, so it's C. → C
Copper conducts best.⏎⏎C → C
That matches option C. → C
It is not option C. → unparsed
The metal is **C**, copper. → C
Oranges hold vitamin C. → unparsed
Answer: B, C → unparsed
Answer: B and C → unparsed
Answer: B/C → unparsed
Answer: (B) or (C) → unparsed
Answer: B) oak or C) pine → unparsed
Answer: B. Or maybe C. → unparsed
Answer: B or C is possible → unparsed
Answer: B, and C is a trap. → B
Answer: D) A and B → D
Answer: A. Actually, it's C. → C
Answer: B⏎Why the other answers are wrong:⏎A. Too small.⏎C. Too late. → B
Answer: B✂ → unparsed
Answer: B⏎Because✂ → B
The answer is (B).✂ → unparsed
A. Oak is✂ → unparsed
B. Because A is wrong → B
B) Pine, since (A) is incorrect. → B
A. The others are wrong. → A
B. It cannot be A. → B
B. Pine - incorrect → unparsed
B. This is wrong. → unparsed
B. Pine⏎No, it cannot be B. → unparsed
A. Oak is wrong⏎B. Pine is wrong → unparsed
"""


def read(grader, reply):
    response = Response(content=reply.removesuffix("✂").replace("⏎", "\n"), truncated=reply.endswith("✂"))
    score = grade(json.dumps(grader), response)
    assert score.unparsed == (score.extracted is None)
    return score.extracted or "unparsed"


def examples(table):
    return [line.split(" → ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("reply", "number"), examples(NUMBERS))
def test_the_final_number_is_read(reply, number):
    found = read(NUMBER, reply)
    assert found == number or ("unparsed" not in (found, number) and Fraction(found) == Fraction(number)), found


@pytest.mark.parametrize(("reply", "letter"), examples(LETTERS))
def test_the_final_letter_is_read(reply, letter):
    assert read(LETTER, reply) == letter


@pytest.mark.parametrize(("heading", "grader"), [("Number", NUMBER), ("Letter", LETTER)])
def test_the_examples_in_the_manual_hold(heading, grader):
    manual = (ROOT / "docs/graders.md").read_text(encoding="utf-8")
    table = manual.split(f"| Reply | {heading} |\n")[1].split("\n\n")[0]
    rows = re.findall(r"^\| `(.+)` \| (.+) \|$", table, re.MULTILINE)
    assert len(rows) == table.count("\n")
    assert [(reply, read(grader, reply)) for reply, _ in rows] == rows


PIECES = [*re.findall(r"\w+|.", NUMBERS + LETTERS), "1e99999999999999999999", "9" * 5000, "٣", "ſix", "İ", "\0"]


@given(st.lists(st.sampled_from(sorted(set(PIECES))), max_size=12).map("".join) | st.text())
def test_any_reply_is_read_the_same_whatever_is_expected(reply):
    assert read(NUMBER, reply) == read(NUMBER | {"expected": 12}, reply)
    assert read(LETTER, reply) == read(LETTER | {"expected": "C"}, reply)


@pytest.mark.parametrize(
    "piece",
    ["1", "11,", " ", "\n", "answer: ", "\\boxed{", "1+1=", "one ", "A. x\n", "(", "Q: ", "答案是", "5! ", "is B, "],
)
def test_a_long_loop_does_not_hide_the_answer_after_it(piece):
    loop = piece * (100_000 // len(piece))
    assert read(NUMBER, loop + "\nAnswer: 8") == "8"
    assert read(LETTER, loop + "\nAnswer: C") == "C"


@pytest.mark.parametrize(
    ("grader", "advice"),
    [({"type": "numeric", "expected": 7}, "`extract: true`"), ({"type": "json", "expected": 7}, "JSON alone")],
)
def test_an_unparsed_reply_says_what_would_read_it(grader, advice):
    score = grade(json.dumps(grader), Response(content="It is 7."))
    assert score.unparsed
    assert advice in score.detail


def oracle(shared, name, grader, wanted=lambda row: True):
    """Each row of a published run, with our verdict on it."""
    for row in map(json.loads, (shared / f"data/oracles/{name}.jsonl").read_bytes().splitlines()):
        if wanted(row):
            options = json.dumps(grader | {"expected": row["expected"].replace(",", "")})
            yield row, grade(options, Response(content=separate(row["output"]).answer)).passed


@pytest.mark.parametrize(
    ("name", "grader", "wanted", "least"),
    [
        ("gsm8k-openai", NUMBER, lambda row: True, 0.998),
        ("mmlu-pro-tiger", LETTER, lambda row: "answer is" in row["output"], 0.99),
        ("arc-jhu", LETTER, lambda row: row["expected"].isalpha(), 0.97),
    ],
)
def test_verdicts_agree_with_published_labels(shared, name, grader, wanted, least):
    agreed = [passed == row["label"] for row, passed in oracle(shared, name, grader, wanted)]
    assert sum(agreed) / len(agreed) >= least


def test_published_totals_are_reproduced(shared):
    right = Counter(row["model"] for row, passed in oracle(shared, "gsm8k-zeroeval", NUMBER) if passed)
    assert sorted(100 * count / 1319 for count in right.values()) == pytest.approx([84.00, 94.24, 96.66], abs=0.5)
