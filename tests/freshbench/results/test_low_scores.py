"""A score that lost replies explain, or that is below chance, says so with its cure. No other does."""

import json
import re

import pytest

from freshbench.results.scores.low_scores import explains, prose_explains
from freshbench.simulator import Reply, Simulator
from protocol.answers import Response
from suites.graders import grade
from suites.graders.extraction.offered import options_offered
from tests.freshbench.results.test_what_a_score_hides import on_screen, words
from tests.freshbench.tui.test_live import inside  # noqa: F401


@pytest.mark.parametrize(
    ("passed", "wrong", "lost", "said"),
    [
        (0, 0, 1, True),
        (0, 2, 58, True),
        (40, 10, 50, True),
        (90, 0, 10, True),
        (95, 0, 5, False),
        (10, 60, 30, False),
        (0, 40, 60, False),
        (5, 45, 450, False),
        (0, 2, 2, False),
        (0, 0, 0, False),
    ],
)
def test_lost_replies_explain_only_a_score_that_would_not_be_low_anyway(passed, wrong, lost, said):
    assert explains(passed, wrong, lost) == said


@pytest.mark.parametrize(
    ("content", "expected", "count"),
    [
        ("Which?\nA. x\nB. y\nC. z\nEnd with Answer: X.", "B", 3),
        ("Which? (A) x (B) y", "A", 2),
        ([{"type": "image_url"}, {"type": "text", "text": "**A**: x\n**B**: y\n**C**: z\n**D**: w"}], "D", 4),
        ("Which? A) x B) y", "C", 0),
        ("Is DNA. like RNA? See the picture.", "A", 0),
    ],
)
def test_options_are_counted_in_the_question_itself(content, expected, count):
    example = {"role": "user", "content": "A. 1 B. 2 C. 3 D. 4 E. 5 F. 6"}
    prompt = json.dumps({"messages": [example, {"role": "user", "content": content}]})
    assert options_offered(prompt, expected) == count


@pytest.mark.parametrize(
    ("passed", "failed", "in_prose", "said"),
    [(0, 5, 5, True), (0, 100, 25, True), (80, 20, 10, True), (95, 5, 5, False), (40, 60, 15, False), (0, 0, 0, False)],
)
def test_answers_in_prose_explain_a_score_only_where_they_are_many(passed, failed, in_prose, said):
    assert prose_explains(passed, failed, in_prose) == said


@pytest.mark.parametrize(
    ("grader", "kind", "holding", "others"),
    [
        ({"type": "exact", "expected": "Lima"}, "text", ["It is lima.", "**Lima**", "Limassol? Lima"], ["Limassol"]),
        ({"type": "exact", "expected": "Lima", "case_sensitive": True}, "text", ["Lima."], ["Quito"]),
        ({"type": "exact", "expected": "Lima", "case_sensitive": True}, "case", ["lima"], ["quito"]),
        ({"type": "exact", "expected": '{"a": 1}'}, "json", ['```json\n{"a":1}\n```'], ['{"a": 2}', "{"]),
        ({"type": "exact", "expected": "5"}, "text", ["It is 5."], ["15", "5.5", "-5", "1/5", ""]),
        ({"type": "exact", "expected": "A"}, "text", ["Answer: A"], ["B is a metal"]),
        ({"type": "one_of", "expected": ["Tokyo", "東京"]}, "text", ["首都は東京です。"], ["Kyoto"]),
        ({"type": "numeric", "expected": 1250}, "number", ["It is 1,250 kg."], ["It is 12.", "12", "Who knows"]),
    ],
)
def test_a_fail_that_holds_the_answer_is_marked_and_earns_nothing(grader, kind, holding, others):
    judgements = [grade(json.dumps(grader), Response(reply)) for reply in (*holding, *others)]
    assert [each.in_prose for each in judgements] == [kind] * len(holding) + [""] * len(others)
    assert not any(each.passed or each.partial_score for each in judgements)


def test_answers_in_prose_bring_the_grader_that_reads_them(project):
    graders = {"Text": ("exact", "Lima"), "Number": ("numeric", 4711), "Wrong": ("exact", "Quito")}
    suites = [
        project.suite(
            {f"{name}-{n}": (f"{name} {n}?", {"type": kind, "expected": expected}) for n in range(5)},
            f"{name}.yaml",
            name,
        )
        for name, (kind, expected) in graders.items()
    ]
    with Simulator(lambda request: Reply("It is 4711." if "Number" in request.prompt else "It is Lima.")) as server:
        ended = project.run(server.url, *suites, "-o", "out/r.json")
    low = {score["suite"]: score["low"] for score in ended.data["scores"]}
    (text,), (number,), (wrong,) = (low[name] for name in graders)
    assert wrong["kind"] == "none_right"
    assert text["kind"] == number["kind"] == "in_prose"
    assert "`grader: answer` under `defaults:`" in text["message"] and "`extract: true`" in number["message"]
    assert "Lima" not in text["message"] and "4711" not in number["message"]
    assert "Text scores 0.0%, but in 5 of its 5 failures the reply holds the expected answer." in words(project("show"))
    (project.folder / "results").rename(project.folder / "elsewhere")
    assert {score["suite"]: score["low"] for score in project("show", "out/r.json", "--json").data["scores"]} == low


def model(request):
    kind, number = re.match(r"(\w+) (\d+)", request.prompt).groups()
    third = int(number) % 3
    replies = {
        "cut": "Answer: A" if third == 0 else "hm " * 20,
        "unparsed": "Answer: A" if third == 0 else "Who knows.",
        "weak": "Answer: B" if third else "hm " * 20,
    }
    return Reply(replies.get(kind, "Answer: B"))


@pytest.mark.usefixtures("inside")
def test_the_lines_are_wherever_the_score_is(project):
    # By suite, how many options its questions have. Twelve misses are evidence against a guess of two, not of ten.
    offered = {"cut": 10, "unparsed": 10, "weak": 10, "ten": 10, "two": 2}
    suites = []
    for kind, count in offered.items():
        options = " ".join(f"{letter}) x" for letter in "ABCDEFGHIJ"[:count])
        questions = {f"{kind}-{n}": (f"{kind} {n}: {options}", {"type": "choice", "expected": "A"}) for n in range(12)}
        suites.append(project.suite(questions, f"{kind}.yaml", kind.title()))
    with Simulator(model) as server:
        ended = project.run(server.url, *suites, "--max-tokens", 8, "--concurrency", 4, "-o", "out/r.json")
    low = {score["suite"]: score["low"] for score in ended.data["scores"]}
    assert {suite: [each["kind"] for each in found] for suite, found in low.items()} == {
        "Cut": ["cut"],
        "Unparsed": ["unparsed"],
        "Weak": [],
        "Ten": [],
        "Two": ["below_chance"],
    }
    lines = [
        "Cut scores 33.3% with 8 cut by the token limit among 12 replies; the other 4 score 100.0%.",
        "Raise --max-tokens from 8.",
        "Unparsed scores 33.3% with 8 unparsed",
        "Two scores 0.0%, below chance: guessing would score 50.0%.",
    ]
    project("report", "latest", "-o", "r.html")
    for text in (words(project("show")), project("show", "--markdown").out, (project.folder / "r.html").read_text()):
        assert all(line in text for line in lines), text
    on_screen("Cut scores 33.3%")
    (project.folder / "results").rename(project.folder / "elsewhere")
    assert {score["suite"]: score["low"] for score in project("show", "out/r.json", "--json").data["scores"]} == low
