import json
import random

import pytest

from protocol.answers import Response, ToolCall
from protocol.questions import Question, Selection
from suites.fuzz import Fuzzer
from suites.graders import grade, needs_sandbox
from suites.graders.base import Context
from suites.loading.files import Loader


@pytest.fixture
def load(tmp_path):
    def load(text, name="suite.yaml", limit=None, **how):
        questions = []
        (tmp_path / name).write_text(text)
        return Loader(Selection(limit=limit), questions.append, **how).load(tmp_path / name), questions

    return load


@pytest.fixture
def grader(load):
    def grader(spelling):
        tool = "{type: function, function: {name: f, description: d, parameters: {type: object}}}"
        checked, questions = load(f"- {{prompt: p, tools: [{tool}], grader: {spelling}}}")
        return " ".join(problem.advice for problem in checked.problems) or questions[0].grader

    return grader


def answered(reply, *accepted, asked="What is the capital of Peru?", **fields):
    question = Question("", "", json.dumps({"messages": [{"role": "user", "content": asked}]}), "")
    return grade(json.dumps({"type": "answer", "expected": accepted}), Response(reply, **fields), Context(question))


RIGHT = [
    ("Lima", "lima|**Lima**.|The capital is Lima.|Lima, Peru|Not Cusco but Lima.|I think it's Lima"),
    ("Lima", 'Although Cusco was once the capital, it is now Lima.|{"answer": "Lima", "not": "Cusco"}'),
    ("Lima", "The country is Peru. Its capital is Lima.|Sure! The capital is Lima.|Cusco. Wait, it's Lima."),
    ("Lima", "Cusco or Lima? Let me think.\nAnswer: Lima|Peru is in South America. Lima is its capital."),
    ("Lima", "I think that Lima is the capital.|Thanks. It's Lima."),
    ("Ottawa", "Ottawa, Ontario|Ottawa, Ontario, Canada|Ottawa, of course, yes|Yes, Ottawa, Ontario|Ottawa, Ottawa"),
    ("Anfield", "Anfield, Liverpool, Merseyside, England|Anfield, Liverpool, U.K.|Anfield, Liverpool, 1892"),
    ("Georgia", "Atlanta, Georgia|Georgia, USA|Tbilisi, Georgia|Georgia, Europe"),
    ("Lima", "Lima, Lima Province, Peru|Lima, obviously|Answer: Lima, Peru"),
    ("Texas", "It is Texas, after Alaska and Ohio."),
    ("Lima", "Cusco, Lima, Puno. Of these, Lima is the capital."),
    ("1996", "February 27, 1996"),
    ("H2O", "It is H₂O."),
    ("Bogotá", "It is Bogota."),
    ("the Beatles", "It was sung by Beatles."),
    ("7", "There are seven continents.|7.0"),
    ("1 October 2006", "It opened on October 1st, 2006."),
    ("no", "No, it is not.|No it is not"),
    ("东京", "首都是东京。"),
    ("Jupiter", "Jupiter is the largest planet, followed by Saturn."),
    ("Paris", "I don't know for sure, but I think it's Paris.|Paris. I don't know its size."),
    ("Paris", "I don't know the mayor. The capital is Paris."),
    ("May", "may|The event is in May.|it is in may|May has 31 days.|It may rain, as it is May.|On 5 May|Answer: may"),
    ("US", "us|The US won.|the us won|Let us see: the US.|It is the U.S.|US troops did."),
    ("may", "You may go."),
    ("Elvis", 'He sang "I Can\'t Help Falling in Love" as Elvis.'),
    ("30 days", "You can return items within 30 days, or exchange them in store.|In 30 days, or you can get credit."),
    ("30 days", "Return it within 30 days or contact our team."),
]
WRONG = [
    ("Lima", "Lima or Cusco|Cusco or Lima|Lima/Cusco|Lima, Cusco, or Puno|It might be Lima.|Lima?|Limassol"),
    ("Lima", "Not Lima|It isn't Lima.|I don't think it is Lima.|Lima is not the capital.|Neither Cusco nor Lima"),
    ("Lima", "The capital is Cusco, though Lima is larger|The capital is Cusco. Lima is larger."),
    ("Lima", "Cusco is the capital, but Lima is larger.|Cusco is older than Lima.|Lima is large.\nAnswer: Cusco"),
    ("Lima", "Lima. Actually, it's Cusco.|Lima is large. So the capital is Cusco.|The capital is Cusco, not Lima."),
    ("Lima", "While Lima is larger, the capital is Cusco.|Lima is larger, but the capital is Cusco."),
    ("Lima", "Lima and Cusco|Lima\nCusco|Cusco, near Lima|It is Lima. Or Cusco.|It was Lima, but now it is Cusco."),
    ("C", "C++"),
    ("Sudan", "South Sudan"),
    ("7", "17|7.5|7 million|7 + 7 = 15|7:30|-7|7-9|more than 7|between 7 and 9"),
    ("1", "It is one of the largest."),
    ("no", "I have no idea."),
    ("Jupiter", "Saturn is the largest planet, followed by Jupiter.|Saturn leads, just ahead of Jupiter."),
    (
        "Paris",
        "I'm sorry, I don't know. Try a Paris guidebook.|I can't answer that, but ask someone in Paris.",
    ),
    ("Paris", "I have no idea. Paris has libraries that would know."),
    ("May", "It may be June.|May I suggest June?|June, though I may be wrong.|It is June, come what may."),
    ("US", "Let us see: Canada.|Canada, they tell us."),
    ("WHO", "It was UNICEF who did it.|Who knows."),
    ("He", "He said that it is neon."),
    ("30 days", "30 days or 60 days|30 days, or maybe a year|30 days or a year|In 30 days, or return it in 60 days."),
    ("Cyrus", "Cyrus or Alexander the Great|Cyrus, or possibly the Medes|Cyrus, or you could say Darius"),
    ("7", "7, 8|Answer: 7, 8|6, 7, 8"),
    ("Lima", "Lima, Cusco, Puno|Answer: Cusco, Lima, Puno|The capital is Lima, Cusco and Puno.|lima, cusco, puno"),
    ("Chile", "Chile, Bolivia|It is Italy, Chile.|Chile, Bolivia, Brazil"),
    ("Mars", "Mars, Venus"),
    ("30 days", "30 days, 60 days"),
    ("Henry VIII", "Henry VII, Henry VIII"),
]


@pytest.mark.parametrize(("table", "passes"), [(RIGHT, True), (WRONG, False)])
def test_answer(table, passes):
    cases = [(reply, answer) for answer, replies in table for reply in replies.split("|")]
    assert [case for case in cases if answered(*case).passed != passes] == []


def test_the_question_tells_a_runner_up_or_a_list_from_an_answer():
    assert answered("Jupiter is the largest, followed by Saturn.", "Saturn", asked="Which is second largest?").passed
    assert answered("I Don't Know Why came from Jones.", "Jones", asked="Who sang I don't know why?").passed
    offers = ["Cusco or Lima?", "Of Cusco and Lima, which?", "Lima, Cusco or Puno?", "Choose one: Cusco, Puno, Lima"]
    for asked in (
        *offers,
        "Which?\n- Cusco\n- Puno\n- Lima",
        "Which? A) Lima B) Puno C) Cusco",
        "Which are? Lima/Cusco",
    ):
        for reply in ("Lima, Cusco", "Cusco, Lima.", "Answer: Lima, Cusco", "The capital is Lima, Cusco."):
            assert not answered(reply, "Lima", asked=asked).passed, (asked, reply)
    assert answered("Chile, Bolivia", "Chile", asked="Which countries border Peru?").passed
    passage = "He flew to Lima, Peru, in May. Where did he land?"
    for asked in ("Which is in Peru: Lima or Quito?", "Lima, Peru or Quito, Ecuador?", passage):
        assert answered("Lima, Peru", "Lima", asked=asked).passed


def test_answer_takes_a_list_gives_token_f1_and_distrusts_a_cut():
    assert answered("Mumbai, or Bombay", "Mumbai", "Bombay").passed
    assert answered("The Conrad Hilton.", "Wilhelm Conrad Röntgen").partial_score == pytest.approx(0.4)
    assert not answered("Lima", "Lima", truncated=True).passed
    assert answered("Answer: Lima\nIt lies on", "Lima", truncated=True).passed


def test_any_name_passes_in_a_sentence_and_fails_in_a_hedge_or_denial():
    dice = random.Random(2)
    for _ in range(100):
        name, other = ("".join(dice.choices("bdékrzü", k=6)).title() for _ in range(2))
        assert answered(f"The capital is {name}.", name).passed
        for reply in (f"{name} or {other}", f"Not {name}", f"It is {other}, though {name} is larger", f"{name}ia"):
            assert not answered(reply, name).passed, reply


@pytest.mark.parametrize(
    ("spelling", "passing", "failing"),
    [
        ("{type: answer, expected: Lima|Rimac}", ["By the Rimac."], ["Cusco"]),
        (
            "{type: json, subset: true, expected: {a: {b: 1}, c: [{d: 2}]}}",
            ['{"a": {"b": 1, "x": 0}, "c": [{"d": 2, "x": 0}], "x": 0}'],
            ['{"a": {"b": 1}}', '{"a": {"b": 2}, "c": [{"d": 2}]}', '{"a": {"b": 1}, "c": [{"d": 2}, 3]}', "[]"],
        ),
        ("{type: length, min_words: 2, max_words: 3}", ["it's - well-known", "a b c"], ["a", "a b c d"]),
        ("{type: length, max_characters: 2}", [" e\u0301a\n"], ["abc"]),
        ("{type: length, max_sentences: 1}", ["Dr. J. Smith paid 3.5, e.g. today."], ["Yes. No", "- a\n- b", "好。是"]),
        ("{type: length, max_lines: 2}", ["a\n\nb\n"], ["a\nb\nc"]),
        ("[{type: answer, expected: Lima}, {type: length, max_words: 3}]", ["It is Lima"], ["Cusco", "It is in Lima"]),
        ("{any: [{expected: a}, [{type: regex, pattern: b}, {not: {expected: b}}]]}", ["a", "bb"], ["b", "c"]),
        ("{not: [{expected: a}, {expected: b}]}", ["c"], ["a", "b"]),
    ],
)
def test_spellings_verdicts_and_round_trip(grader, spelling, passing, failing):
    text = grader(spelling)
    assert [reply for reply in [*passing, *failing, "", " "] if grade(text, Response(reply)).passed] == passing
    assert grader(text) == text


def test_the_text_of_a_json_grader_without_subset_is_as_released(grader):
    assert grader("{type: json, expected: {a: 1}, subset: false}") == '{"type":"json","expected":{"a":1}}'


def test_subset_ignores_any_added_field_and_no_changed_one():
    dice = random.Random(3)
    for _ in range(100):
        expected = {key: dice.choice([1, "x", None, [2], {"n": 3}]) for key in dice.sample("abcdef", 3)}
        text = json.dumps({"type": "json", "expected": expected, "subset": True})
        assert grade(text, Response(json.dumps({"z": dice.random(), **expected}))).passed
        assert not grade(text, Response(json.dumps({**expected, dice.choice(list(expected)): 9}))).passed


def test_combinations_follow_logic_and_no_reply_breaks_one():
    dice = random.Random(4)
    leaves = [{"type": "answer", "expected": ["a1"]}, {"type": "label", "expected": "b"}]
    leaves += [{"type": "length", "max_words": 3}, {"type": "length", "min_sentences": 2}]
    rules = {"all": all, "any": any, "not": lambda passes: not any(passes)}

    def made(depth):
        if not depth:
            return dice.choice(leaves)
        return {"type": dice.choice(list(rules)), "of": [made(dice.randrange(depth)) for _ in range(2)]}

    def holds(tree, reply):
        if "of" not in tree:
            return grade(json.dumps(tree), reply).passed
        return rules[tree["type"]]([holds(each, reply) for each in tree["of"]])

    pieces = ["a1", "b", "not", "or", "Answer:", ".", ",", '"', "(", "though", "\0", "-", "İ", "so", "wait,", "x\ny"]
    for _ in range(300):
        tree, reply = made(3), Response(" ".join(dice.choices(pieces, k=dice.randint(1, 7))))
        judgement = grade(json.dumps(tree), reply)
        assert judgement.passed == holds(tree, reply)
        assert judgement.partial_score == 1 if judgement.passed else 0 <= judgement.partial_score <= 1
        assert not any(grade(json.dumps(tree), each).passed for each in (Response(), Response("b", malformed=True)))


def test_not_makes_no_pass_of_what_was_not_judged(grader):
    class Sandbox(Context):
        def run_program(self, program):
            return "time" if "while" in program.code else "assertion"

    assert not grade(grader("{not: {expected: a}}"), Response("b", truncated=True)).passed
    code = grader("{not: {any: [{type: python_tests, tests: assert f()}, {expected: a}]}}")
    assert needs_sandbox(code)
    assert grade(code, Response("def f(): return 0"), Sandbox()).passed
    assert not grade(code, Response("def f():\n while 1: pass"), Sandbox()).passed
    calls = grader("{not: {type: tool_calls, expected: [{name: f, arguments: {}}]}}")
    replies = [Response("No."), *(Response(tool_calls=(ToolCall(*c),)) for c in [("g", "{}"), ("f", "{}"), ("f", "{")])]
    assert [grade(calls, reply).passed for reply in replies] == [True, True, False, False]


@pytest.mark.parametrize(
    ("spelling", "advice"),
    [
        ("[]", "must list"),
        ("{any: [{expected: a}, {not: {expected: a}}]}", "cannot fail"),
        ("{not: [[{expected: a}, {not: {expected: a}}]]}", "cannot fail"),
        ("{any: [{expected: a}, {type: regex, pattern: '.*'}]}", "cannot fail"),
        ("{type: length, min_words: 0}", "cannot fail"),
        ("{type: length, min_words: 3, max_words: 2}", "cannot pass"),
        ("{type: length, max_words: 2.5}", "whole number"),
        ("{type: json, subset: true, expected: {}}", "cannot fail"),
        ("[[[[[{expected: a}]]]]]", "limit of 4"),
        ("{any: [exact], strip: false}", "alone"),
        ("{type: label, expected: a, labels: [b]}", "cannot pass"),
    ],
)
def test_refusals(grader, spelling, advice):
    assert advice in grader(spelling)


def test_expected_and_defaults_reach_the_parts_and_the_fuzzer_finds_only_real_holes(load):
    fuzzer = Fuzzer()
    suite = """
    defaults: {grader: [label, {type: length, max_words: 9}]}
    questions:
      - {prompt: a, expected: Not spam}
      - {prompt: b, expected: spam}
      - {prompt: c, expected: not_spam}
      - {prompt: d, expected: Lima, grader: answer}
      - {prompt: e, expected: 291, grader: [answer, {not: {type: regex, pattern: sorry}}]}
      - {prompt: f, grader: {type: json, subset: true, expected: {a: [1]}}}
      - {prompt: g, id: lax, grader: {any: [{expected: oak}, {type: contains_all, expected: [elm]}]}}
    """
    checked, questions = load(suite, limit=1, strict=True, inspect=fuzzer.inspect)
    assert checked.info.classes == ("Not spam", "spam")
    assert "spam" not in questions[0].grader.replace("Not spam", "")
    assert {finding.question for finding in fuzzer.findings(checked.path)} == {"lax"}
    assert (fuzzer.fuzzed, fuzzer.skipped) == (7, 0)


def test_columns_named_like_the_new_options_are_data_unless_the_row_s_grader_has_them(load):
    rows = [
        "prompt,grader,expected,subset,label,labels,max_words",
        "a,answer,Lima|Rimac,geography,x,y,",
        'b,json,"{""a"": 1}",true,x,,',
        "c,label,cat,,x,cat|dog,",
        "d,length,,,x,,5",
    ]
    checked, questions = load("\n".join(rows), "suite.csv")
    assert not checked.problems
    assert [json.loads(question.grader) for question in questions] == [
        {"type": "answer", "expected": ["Lima", "Rimac"]},
        {"type": "json", "expected": {"a": 1}, "subset": True},
        {"type": "label", "expected": "cat", "labels": ["cat", "dog"]},
        {"type": "length", "max_words": 5},
    ]
    assert json.loads(questions[0].metadata) == {"subset": "geography", "label": "x", "labels": "y"}

    checked, _ = load("data: suite.csv\n", limit=1)
    assert checked.info.classes == ("cat",)
    assert [each.grader for each in load("data: suite.csv\n")[1]] == [each.grader for each in questions]
