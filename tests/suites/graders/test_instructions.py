import json
from pathlib import Path

import pytest

from freshbench.simulator import Reply, Simulator
from freshbench.simulator.script import error
from protocol.answers import Response
from suites.graders import grade, load_grader
from suites.graders.base import Context
from suites.graders.cpu_limit import cpu_limit
from suites.graders.following.options import Instruction

# An instruction, replies that follow it, and replies that do not.
CASES = [
    ({"includes": ["c++", "Oak"]}, ["Oaks in C++"], ["oak in c"]),
    ({"includes_any": ["Yes.", "No."]}, ["Well. No."], ["no."]),
    ({"forbidden_words": ["cat", "c++", "कम"]}, ["A category", "कमी"], ["The CAT's", "in c++ too", "बहुत कम है"]),
    ({"occurrences": {"text": "#", "min": 2, "max": 3}}, ["#a #b"], ["#a", "####"]),
    ({"occurrences": {"text": "e", "max": 0}}, ["Lamb"], ["Ewe"]),
    ({"starts_with": "Say it"}, ["\nsay it. Done"], ["I say it"]),
    ({"ends_with": "Any more?"}, ['"Done. any more?"\n'], ["Any more? No"]),
    ({"postscript": "P.P.S"}, ["Hi\np. p. s. Bye"], ["Hi\nP.S. Bye"]),
    ({"min_words": 3, "max_words": 3}, ["it's so", "यह किताब है"], ["a b", "a b c d"]),
    (
        {"min_sentences": 2, "max_sentences": 2},
        ["Dr. J. Lee paid $3.50. Why?", 'He said "go." **She went.**', "好。走。", "Wait... for it. Now"],
        ["One\n\nmore", "A cat. A dog! A hen.", "..."],
    ),
    ({"min_capital_words": 2, "max_capital_words": 2}, ["DON'T,GO-GO, I'm in"], ["GO", "A B C"]),
    ({"min_placeholders": 2}, ["[a] at [b]"], ["[a] [b\n]"]),
    ({"min_highlights": 2}, ["*a* and **b**"], ["**a** * *"]),
    ({"bullets": 2}, ["**Hi**\n* a\n  - b"], ["- a", "- a\n- b\n- c"]),
    ({"paragraphs": 2}, ["a\n***\nb\n***"], ["a\n\nb", "a *** *** b"]),
    (
        {"first_word": {"word": "Elm", "paragraph": 2, "of": 2}},
        ['a\n\n"Elm, too', "\n\na\n\n\n\nelm"],
        ["a\n\nElms", "a\n\nelm\n\nb", "elm"],
    ),
    ({"sections": {"heading": "Day", "min": 2}}, ["Day 1 a Day 22"], ["Day 1 day 2 Day three"]),
    ({"title": True}, ["a <<B>> c"], ["<< >>", "<<a\n>>"]),
    ({"json": True}, ['```JSON\n{"a": 1}\n```', "[1]"], ['So: {"a": 1}', "NaN", "[1] [2]"]),
    ({"two_responses": True}, ["a\n******\nb"], ["a ****** a", "a ****** b ****** c"]),
    ({"quoted": True}, [' "a"\n'], ['"', '"a" b']),
    ({"no_commas": True}, ["a; b"], ["1,000"]),
    ({"case": "upper"}, ["É 1!"], ["Éa", "12"]),
    (
        {"case": "lower", "language": "en"},
        ["this is what we wanted"],
        ["This is what we wanted", "das wollten wir nicht"],
    ),
    ({"language": "de"}, ["Hello there. " * 9 + "Das haben wir nicht gewollt. " * 99], ["We did not want that.", "26"]),
]
SUITE = """
name: Notes
defaults: {grader: instructions}
questions:
  - {id: a, prompt: "ok", expected: [{no_commas: true}]}
  - {id: b, prompt: "Sure, here\\nok", expected: [{no_commas: true}, {includes: ok}, {max_words: 5}]}
  - {id: c, prompt: "no", expected: [{title: true}, {occurrences: {text: o, max: 1}}]}
"""


def judged(instructions, reply, **response):
    return grade(json.dumps({"type": "instructions", "expected": instructions}), Response(reply, **response))


def test_every_option_has_a_case():
    assert {option for instruction, _, _ in CASES for option in instruction} == set(Instruction.__struct_fields__)


@pytest.mark.parametrize(("instruction", "following", "breaking"), CASES)
def test_each_option(instruction, following, breaking):
    assert [reply for reply in following + breaking if judged([instruction], reply).passed] == following
    grader = load_grader(json.dumps({"type": "instructions", "expected": [instruction]}))
    right, wrong, _ = grader.trial(Context())
    assert right or instruction == {"language": "de"}
    assert not any(grader.grade(reply, Context()).passed for _, reply in wrong)


@pytest.mark.parametrize("response", [{"truncated": True}, {"malformed": True}])
def test_an_unfinished_reply_follows_nothing_and_is_counted(response):
    judgement = judged([{"no_commas": True}, {"max_words": 9}], "So far", **response)
    assert (judgement.passed, list(judgement.measures.values())) == (False, [(0, 2), (0, 2), (0, 1)])


@pytest.mark.parametrize("piece", ["[", "<<", "*", " ", "\n", ".", '."', "a.", "1", "a@", "ा"])
def test_a_long_run_of_one_mark_gets_a_verdict(piece):
    """A pattern that backtracks would take hours."""
    with cpu_limit(30):
        assert not judged([instruction for instruction, _, _ in CASES], f"a{piece * 50_000}a").passed


def test_faulty_options_are_named(project):
    faults = {
        "{max_word: 5}": "Did you mean `max_words`?",
        "{no_commas: false}": "instruction 1 asks for nothing",
        "{min_words: 9, max_words: 5}": "`max_words` below `min_words`",
        "{language: german}": "must be one of af, ar",
        "{includes: []}": "an empty `includes`",
        "{occurrences: {text: a}}": "a `min` above 0",
        "{first_word: {word: a, paragraph: 3, of: 2}}": "from 1 up to `of`",
    }
    rows = (
        f"- {{id: q{n}, prompt: p{n}, grader: instructions, expected: [{each}]}}\n" for n, each in enumerate(faults)
    )
    ended = project("validate", project.write("faulty.yaml", "".join(rows)))
    said = " ".join((ended.out + ended.err).split())
    assert [advice for advice in faults.values() if advice not in said] == []


def test_the_other_three_figures_hold_after_resume_and_regrade_and_from_a_file(project):
    down = {"no"}
    with Simulator(lambda request: error(400, "No.") if request.prompt in down else Reply(request.prompt)) as server:
        first = project.run(server.url, project.write("notes.yaml", SUITE))
        assert [each["count"] for each in first.score["measures"]] == [4, 4, 2]
        down.clear()
        resumed = project("resume", run := first.data["run_id"], "--json")
    measures = resumed.score["measures"]
    assert resumed.score["accuracy"] == 1 / 3
    assert {each["name"]: each["accuracy"] for each in measures} == {
        "by instruction, loose": 5 / 6,
        "by instruction, strict": 4 / 6,
        "by prompt, loose": 2 / 3,
    }
    assert project("regrade", run, "--json").score["measures"] == measures
    file = Path(resumed.data["targets"][0]["result_file"]).read_text()
    assert "max_words" not in file
    assert (
        project("show", project.write("copy.json", file.replace(run, "away")), "--json").score["measures"] == measures
    )
