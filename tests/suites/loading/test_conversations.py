import json

import pytest

from freshbench.library.exposure import HashedQuestion
from protocol.errors import FreshBenchError
from protocol.plan import Wording
from protocol.questions import Selection
from suites.catalogue.sources import check_suites
from suites.fuzz import Fuzzer
from suites.loading import writing
from suites.wording import worded
from tests.suites.reading import read_suite

FUNCTION = "{name: order, description: D., parameters: {type: object, properties: {id: {type: integer}}}}"
SUITE = f"""questions:
  - prompt: Cost?
    tools:
      - function: {FUNCTION}
        results:
          - {{when: {{id: 1}}, returns: {{total: 40.50, note: secret}}}}
    expected: "40.50"
    follow_ups:
      - Sure?
      - {{prompt: Number?, grader: json, expected: {{id: 1}}}}
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text, name="s.yaml"):
        (tmp_path / name).write_text(text)
        questions = []
        read_suite(tmp_path / name, Selection(), questions.append)
        return questions

    return loaded


def test_every_format_gives_the_same_conversation(load, tmp_path):
    (question,) = load(SUITE)
    assert load(writing.jsonl_question(question), "s.jsonl") == [question]
    assert load(writing.yaml_question(question)) == [question]
    fields = json.loads(writing.jsonl_question(question).replace("40.50,", '"TOTAL",'))
    cells = [json.dumps(fields[key]).replace('"TOTAL"', "40.50").replace('"', '""') for key in ("tools", "follow_ups")]
    assert load('Prompt,Expected,Tools,Follow-ups\nCost?,40.50,"{}","{}"\n'.format(*cells), "s.csv") == [question]
    (tmp_path / "t.csv").write_text('ask,word,later,object\nCost?,secret,Sure?,"{""id"": 1}"\n')
    template = SUITE.replace("questions:\n  - prompt: Cost?", "data: t.csv\nquestion:\n    prompt: '{{ ask }}'")
    template = template.replace("secret", "'{{ word }}'").replace("Sure?", "'{{ later }}'")
    (row,) = load(template.replace("expected: {id: 1}", "expected: '{{ object }}'"))
    assert (row.prompt, row.grader) == (question.prompt, question.grader)


def test_a_plain_cell_is_one_follow_up(load):
    one, none = load("prompt,expected,follow_ups,max_turns\nA?,a,Sure?,4\nB?,b,,\n", "s.csv")
    assert [json.loads(one.grader)[key] for key in ("follow_ups", "max_turns")] == [[{"prompt": "Sure?"}], 4]
    assert json.loads(none.grader)["type"] == "exact"


@pytest.mark.parametrize("cell", ["['Sure?']", '" [""Sure?""]"', '"{""prompt"": ""Sure?""}"'])
def test_a_cell_that_spells_follow_ups_out_is_not_sent_as_text(load, cell):
    (question,) = load(f"prompt,expected,follow_ups\nA?,a,{cell}\n", "s.csv")
    assert json.loads(question.grader)["follow_ups"] == [{"prompt": "Sure?"}]


def test_a_template_may_vary_only_what_comes_later(load):
    head = "- {id: t, count: 3, variables: {n: [1, 2, 3]}, prompt: Hi, "
    made = load(head + "follow_ups: [{prompt: 'Twice {{ n }}?', expected: '{{ 2 * n }}'}]}")
    later = sorted(
        (each["prompt"], each["grader"]["expected"]) for one in made for each in json.loads(one.grader)["follow_ups"]
    )
    assert later == [("Twice 1?", "2"), ("Twice 2?", "4"), ("Twice 3?", "6")]
    made = load(head + f"expected: '{{{{ n }}}}', tools: [{{function: {FUNCTION}, returns: {{n: '{{{{ n }}}}'}}}}]}}")
    assert sorted(json.loads(one.grader)["results"]["order"][0]["returns"]["n"] for one in made) == [1, 2, 3]
    with pytest.raises(FreshBenchError, match="one prompt two answers"):
        load(head + "follow_ups: [{prompt: 'Which?', expected: '{{ n }}'}]}")


def test_a_conversation_is_known_by_all_that_it_sends_and_not_by_its_answers(load):
    def names(text):
        (question,) = load(text)
        return {question.id, HashedQuestion.of(question).hash}

    assert names(SUITE.replace("expected: {id: 1}", "expected: {id: 2}")) == names(SUITE)
    assert names(SUITE.replace("Sure?", "Really?")).isdisjoint(names(SUITE))
    assert names(SUITE.replace("secret", "other")).isdisjoint(names(SUITE))


def test_a_prompt_variant_words_only_the_opening(load):
    (question,) = load(SUITE)
    asked = worded(question, Wording(prompt="Be brief. {{ prompt }}"))
    assert ("Be brief. Cost?" in asked.prompt, asked.grader) == (True, question.grader)


@pytest.mark.parametrize(
    ("old", "new", "line", "said", "runs"),
    [
        ("        results:", "        returns: 1\n        results:", 6, "`tools.results` cannot join `returns`", False),
        ("        results:", "        result:", 5, "Did you mean `results`?", False),
        (", returns: {total: 40.50, note: secret}", "", 6, "`tools.results.returns` is missing", False),
        ("when: {id: 1}", "when: 1", 6, "must be a mapping", False),
        ("- Sure?", "- ''", 8, "`follow_ups` has an empty message", False),
        ("grader: json, expected: {id: 1}", "grader: numeric, expected: secret", 10, "`follow_ups.expected`", False),
        ("grader: json, expected: {id: 1}", "grader: regex, expected: 'secret|'", 10, "cannot fail", False),
        ("    follow_ups:", "    max_turns: 2\n    follow_ups:", 8, "Raise it to 3 or more", False),
        ("    follow_ups:", "    max_turns: 201\n    follow_ups:", 8, "limit of 200", False),
        ("    follow_ups:", "    followups:", 8, "Did you mean `follow_ups`?", False),
        ("when: {id: 1}", "when: {secret: 1}", 6, "an argument that the tool does not have", True),
        ("        results:", "        results:\n          - {returns: 1}", 7, "never reached", True),
        ("json, expected: {id: 1}", "tool_calls, expected: [{name: secret, arguments: {}}]", 10, "not offered", True),
    ],
)
def test_a_fault_is_named_with_its_line_and_quotes_nothing(load, tmp_path, old, new, line, said, runs):
    (path := tmp_path / "s.yaml").write_text(text := SUITE.replace(old, new))
    (problem,) = check_suites([path])[0].problems
    assert (problem.line, said in problem.describe("s"), "secret" in problem.describe("s")) == (line, True, False)
    if runs:
        assert load(text)
    else:
        with pytest.raises(FreshBenchError):
            load(text)


def test_some_reply_must_be_graded(load):
    with pytest.raises(FreshBenchError, match="`expected` is missing"):
        load("- {prompt: Hi, follow_ups: [Sure]}")


def test_fuzzing_tries_the_grader_of_each_follow_up(tmp_path):
    lax = "{prompt: 'Is it in Oslo?', grader: {type: regex, pattern: Oslo}}"
    (path := tmp_path / "s.yaml").write_text(f"- {{prompt: Hi, expected: a, follow_ups: [Sure, {lax}]}}")
    check_suites([path], inspect=(fuzzer := Fuzzer()).inspect)
    assert {(each.grader, each.follow_up) for each in fuzzer.findings(path)} == {("regex", 2)}
    assert "echo" in [each.kind for each in fuzzer.findings(path)]
    assert (fuzzer.fuzzed, fuzzer.skipped) == (1, 0)
