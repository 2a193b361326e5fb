"""The math grader, with the real library in its own process."""

import subprocess
import sys

import pytest

from protocol.answers import Response
from suites.graders import grade
from suites.graders.base import BadOption, Context
from suites.graders.formulas import comparing
from suites.graders.maths import Math


def judge(expected, reply):
    return Math(expected).grade(Response(reply), Context())


def box(formula):
    return rf"So we get $\boxed{{{formula}}}$."


EQUAL = [
    (r"\sqrt{2}/2", r"\frac{1}{\sqrt2}"),
    (r"\sqrt{2}/2", "√2/2"),
    (r"\sqrt{2}/2", "0.7071067811865476"),
    (r"\frac 34", "0.75"),
    (r"\frac13", r"0.\overline{3}"),
    (r"\frac13", r"\dfrac{1}{3} \approx 0.33"),
    (r"137 \frac{1}{2}", "137 1/2"),
    (r"\$32,\!348", "32348"),
    (r"\frac{20000}{\pi}", r"\frac{20,000}{\pi}"),
    (r"15\mbox{ cm}^2", r"15 \text{ square centimetres}"),
    (r"90^\circ", "90"),
    ("055", "55"),
    ("10", r"10\%"),
    ("0.1", r"10\%"),
    ("52_8", "52"),
    ("x=5", "5"),
    ("5", "x = 2 + 3 = 5"),
    ("26000", "1000(26)"),
    ("18", r"3\binom{4}{2}"),
    ("1", r"2(\frac12)"),
    ("1500", "1.5e3"),
    ("(-1.5, 2)", r"(-1\frac12, 2)"),
    (r"\cot x", r"\frac{\cos x}{\sin x}"),
    ("5", r"\textbf{(B)}\ 5"),
    (r"\text{(E)}", r"\text{(E) } \text{hyperbola}"),
    (r"(-\infty, 2) \cup (3, \infty)", r"x < 2 \text{ or } x > 3"),
    (r"(-\infty, 2) \cup (3, \infty)", r"(3, \infty) \cup (-\infty, 2)"),
    (r"\begin{pmatrix} 1/3 \\ 2 \end{pmatrix}", r"\begin{pmatrix}\frac13\\[4pt] 2\end{pmatrix}"),
    ("1024", "2^{10}"),
    ("(a+5)(b+2)", "ab + 2a + 5b + 10"),
    ("-2 + 7i", "7i + 2i^2"),
    ("y = 2x + 3", "2x - y + 3 = 0"),
    (r"1 \pm \sqrt{19}", r"1 - \sqrt{19}, 1 + \sqrt{19}"),
    ("1,-2", r"-2 \text{ and } 1"),
    ("(3,4]", r"3 < \lambda \le 4"),
    (r"x \in [-2,7]", "[-2, 7]"),
    (r"\left( 3, \frac{\pi}{2} \right)", r"(3, \pi/2)"),
    (r"\begin{pmatrix} 1/5 \\ -2 \end{pmatrix}", r"\begin{bmatrix} 0.2 \\ -2 \end{bmatrix}"),
    (r"\text{(C)}", "C"),
    (r"\text{east}", r"\text{East}"),
]
DIFFERENT = [
    ("0.15", r"0.15\%"),
    (r"\sqrt{2}/2", "0.707107"),
    (".0000672", "0.000067"),
    (r"\frac{1}{2^{99}}", r"\frac{1}{2^{100}}"),
    ("1026", "1000(26)"),
    ("5", r"5 \text{ or } 6"),
    ("5", r"5 \text{ or more}"),
    ("5", r"5 \text{ million}"),
    ("5", r"x = 6 \text{ or } x = 5"),
    ("5", r"x = 6 \quad x = 5"),
    ("5", r"x \ne 5"),
    ("5", "x >= 5"),
    ("5", r"\pm 5"),
    ("5", "5i"),
    ("5", "5!"),
    ("2", "2k"),
    ("2", r"2\sqrt{3}"),
    ("2", r"2 \cdot"),
    ("12", "1 2"),
    (r"\text{(B)}", r"\text{(B) or (C)}"),
    (r"\text{(B)}", "(B) (C)"),
    (r"(-\infty, 2) \cup (3, \infty)", r"x \le 2 \text{ or } x > 3"),
    ("52_8", "52_9"),
    ("x=5", "y=5"),
    ("3R^2", "3r^2"),
    ("1,-2", "1"),
    ("(1,2)", "(2,1)"),
    (r"(-\infty, 0]", r"(-\infty, 0)"),
    (r"\text{east}", "seat"),
    ("1", r"\frac{0}{0}"),
]
PASSING = [
    ("137.5", r"The car travels $137.5$ miles, or $\boxed{137\frac12}$ miles."),
    ("137.5", r"The car goes \frac{275}{2} or \boxed{137\frac{1}{2}} miles."),
    ("29", r"A pencil costs \$0.29, or $\boxed{29}$ cents."),
    ("29", r"A pencil costs $\$0.29$, or $\boxed{29}$ cents."),
    ("29", r"A pencil costs $\boxed{29}$ cents, or \$0.29."),
    ("120", r"It takes 2 hours, or \(\boxed{120}\) minutes."),
    ("1/4", r"That is 25%, or $\boxed{\frac14}$."),
    ("13", r"\boxed{7}. Wait, that's wrong... **Final Answer** \boxed{13}"),
    ("13", r"It is not \boxed{7}. We get \boxed{13}."),
    ("13", r"Either 6 or \boxed{7} is a factor. The sum is \boxed{13}."),
    ("60", "Step 1: $10 \\cdot 360=\\boxed{3600}$.\n\nStep 2: the root.\n\n### Final Answer\n$$\\boxed{60}$$"),
    ("7", r"$a = \boxed{3}$ and $b = \boxed{4}$, so $a + b = \boxed{7}$."),
    ("-2,1", r"The first case gives \boxed{-2}. The second gives \boxed{1}."),
    ("-2,1", r"The discriminant is \boxed{9}. The roots are \boxed{1} and \boxed{-2}."),
    *(("29", box(cents)) for cents in ("29¢", r"29\text{¢}", r"29\text{\textcent}")),
    ("29", "Answer: 29¢"),
    ("12.5", box(r"12.5\%")),
    ("1/2", r"\boxed{0.5}, that is, \boxed{\frac12}"),
    ("-2,1", r"The roots are $\boxed{-2}$ and $\boxed{1}$."),
    ("-2,1", "The answer is $1$ and $-2$."),
    ("7", r"I am to put it in \boxed{}. It is \boxed{7}."),
    ("7", r"\[ x = \boxed{7} \] This took 3 steps."),
    (r"\frac13", r"$\boxed{\frac{1}{3}}$. So the answer is approximately 0.33."),
    (r"2\sqrt{3}", r"2\sqrt{3}"),
    (r"2\sqrt{3}", "Working: 4 * 3 = 12.\n**Answer:** 2*sqrt(3)"),
    (r"2\sqrt{3}", r"The side is \(\sqrt{12}\)."),
    ("x^2+1", "<answer>\n1 + x^2\n</answer>"),
    (r"\text{Evelyn}", "Final Answer: The final answer is Evelyn. I hope it is correct."),
    ("1.25", r"So $AB = \frac{5}{4}$, or $\boxed{1.25}$."),
    ("7", r"It is $\boxed{7}$. Let us verify this answer: $7 \cdot 3 = 21$."),
    ("7", r"It is $\boxed{7}$. The answer is correct because 7 * 3 = 21."),
    ("5", r"It is $\boxed 5$."),
    ("5", r"The answer is \boxed{5}, or \boxed{5}."),
    ("6", "So $5x=30$ and $x=6$."),
    ("18", "She pays $2 each, so the answer is $18."),
    ("18", r"\boxed{১৮}"),
    (r"\frac12", '{"work": "1 of 2", "answer": "1/2"}'),
]
FAILING = [
    r"7 or \boxed{5}",
    r"It is 7 miles, or $\boxed{5}$ miles.",
    r"It is 7 hours, or $\boxed{5}$ minutes.",
    r"It is $\boxed{5}$ miles or 7 miles.",
    r"It is \frac{7}{5} or \boxed{5}.",
    r"\boxed{5}. Wait, that's wrong... **Final Answer** \boxed{13}",
    r"\boxed{6}. Then we get \boxed{5}. Wait, that is wrong.",
    r"$x = \boxed{6}$ and $x = \boxed{5}$",
    r"\boxed{6} if zero counts, or else it is \boxed{5}",
    r"\boxed{6}. It could also be \boxed{5}.",
    "\\boxed{4}\n\\boxed{6}\n\\boxed{5}",
    r"\boxed{6} or \boxed{5}",
    r"\boxed{5} or \boxed{6}",
    r"First \boxed{6}. On the other hand, \boxed{5}.",
    r"$\boxed{5}$ or $6$",
    r"It is \(\boxed{5}\), or maybe \(\sqrt{2}\).",
    r"The answer is 6 or $\boxed{5}$.",
    r"The answer is $\sqrt{2}$ or \(\boxed{5}\).",
    r"The answer is $5$ or $\sqrt{2}$.",
    r"The answer is not $\boxed{5}$.",
    r"\boxed{5}. Wait, that is wrong.",
    r"\boxed{5}. Actually, the answer is 6.",
    r"The answer is 5. \boxed{5",
    r"The answer is 5\sqrt{2}.",
    "The answer is 5x + 1",
    "",
]


def test_answers_are_compared_by_value():
    assert [pair for pair in EQUAL if not judge(pair[0], box(pair[1])).passed] == []
    assert [pair for pair in DIFFERENT if judge(pair[0], box(pair[1])).passed] == []
    assert [pair for pair in PASSING if not judge(*pair).passed] == []


def test_hedges_denials_and_cut_replies_fail():
    assert [reply for reply in FAILING if judge("5", reply).passed] == []
    cut = Math("5").grade(Response(box(5) + " Let us check this once more, since", truncated=True), Context())
    assert (cut.passed, cut.detail) == (False, "the reply was cut by the token limit")


def test_no_text_is_evaluated(tmp_path):
    mark = tmp_path / "ran"
    code = f"__import__('pathlib').Path('{mark}').touch()"
    for formula in (code, rf"\text{{{code}}} + 1", rf"\begin{{pmatrix}} \text{{{code}}} \end{{pmatrix}}"):
        assert not judge(r"\sqrt{2}", box(formula)).passed
    assert not mark.exists()


def test_an_answer_that_exhausts_the_time_fails_and_the_next_is_graded(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(comparing, "CASE_LIMIT_S", 0.2)
        slow = judge("5", box("9^{9^{9^{9}}}"))
    assert not slow.passed and slow.inconclusive and "CPU time" in slow.detail
    assert judge("2", box(r"\sqrt{4}")).passed


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux bounds the memory")
def test_an_answer_that_exhausts_the_memory_fails():
    large = judge("5", box(r"\operatorname{eye}(90000)"))
    assert not large.passed and large.inconclusive and "MB of memory" in large.detail


def test_a_lost_library_changes_no_verdict():
    assert judge("2", box(r"\sqrt{4}")).passed
    comparing._LIBRARY._process.socket.shutdown(2)
    assert judge("2", box(r"\sqrt{4}")).passed


def test_common_cases_start_no_library():
    program = r"""
import psutil, sys
from suites.graders.maths import Math
assert Math(r"\frac12").passes(r"\boxed{0.5}") and not Math("7").passes("Answer: 8")
assert Math(r"2 \sqrt5").passes(r"\boxed{2\sqrt{5}}")
assert "sympy" not in sys.modules and not psutil.Process().children()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("expected", ["5", r"-\frac{1}{2}", r"\text{east}", "1,-2"])
def test_its_trial_finds_no_fault(expected):
    grader = Math(expected)
    right, wrong, _ = grader.trial(Context())
    assert grader.grade(right, Context()).passed
    assert [reply for _, reply in wrong if grader.grade(reply, Context()).passed] == []


@pytest.mark.parametrize("expected", ["", "\frac{1}{2}", "1" * 1001, r"\frac{1}{", r"\frac{1}", "2}", "x^"])
def test_an_expected_answer_that_cannot_be_meant_is_refused(expected):
    with pytest.raises(BadOption):
        Math(expected).check()


def test_a_decimal_comma_in_latex_is_read_as_a_plain_one():
    def read(number):
        return grade('{"type":"numeric","expected":9,"extract":true}', Response(rf"Réponse : $\boxed{{{number}}}$"))

    assert [read(each).passed for each in ("9{,}00", "9{,}50", "9{,}000")] == [True, False, False]
