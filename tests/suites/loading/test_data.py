"""Any table as a suite: by flags, by a suite file, or in our own columns."""

import json
import shlex
import tracemalloc
from itertools import product

import pytest

from protocol.errors import FreshBenchError
from protocol.questions import Selection
from suites.catalogue.discovery import suites_below
from suites.catalogue.sources import read_suites
from suites.graders import GRADERS
from suites.parsing.nodes import JSON_NULL, MetadataText, Plain
from suites.schema.alike import AlikeQuestions
from suites.schema.fields import to_json
from suites.schema.questions import read_question
from tests.suites.tables.saving import FORMATS, save, save_sheets

TICKETS = [
    {"Ticket ID": "T-1", "text": "Refund {{ 1 + 1 }}", "label": "billing", "team": "north"},
    {"Ticket ID": "T-2", "text": "Late", "label": "shipping", "team": None},
    {"Ticket ID": "T-3", "text": "Late", "label": "other", "team": "south"},
]
FLAGS = {"prompt": "Classify: {{ text }}", "expected": "{{ label }}"}
SUITE = """\
data: {}
question:
  id: "{{{{ ticket_id }}}}"
  prompt: "Classify: {{{{ text }}}}"
  expected: "{{{{ label }}}}"
  grader: label
"""


def read(path, **selection):
    questions = []
    [read.info] = read_suites([path], Selection(**selection), questions.append)
    return questions


def asked(question):
    return json.loads(question.prompt)["messages"][-1]["content"]


def expected(question):
    return json.loads(question.grader)["expected"]


@pytest.mark.parametrize("extension", FORMATS)
def test_flags_and_a_suite_file_make_the_same_questions(tmp_path, extension):
    path = save(tmp_path / f"t.{extension}", TICKETS)
    questions = read(path, **FLAGS, grader="label", fields={"id": "{{ row['Ticket ID'] }}"})
    assert [(each.id, asked(each), expected(each), json.loads(each.metadata)) for each in questions] == [
        (row["Ticket ID"], f"Classify: {row['text']}", row["label"], row) for row in TICKETS
    ]
    (suite := tmp_path / "suite.yaml").write_text(SUITE.format(path.name))
    assert read(suite) == questions
    assert read.info.classes == ("billing", "shipping", "other")
    assert suites_below(tmp_path) == [suite]


@pytest.mark.parametrize("extension", FORMATS)
def test_our_own_columns_need_no_template(tmp_path, extension):
    rows = [{"id": "Sum-A", "question": "2 + 2?", "answer": "4", "grader": "numeric", "system": "Add.", "team": "x"}]
    path = save(tmp_path / f"t.{extension}", rows)
    [question] = read(path)
    assert (question.id, expected(question), json.loads(question.metadata)) == ("Sum-A", 4, {"team": "x"})
    assert read(path, prompt="Be brief. {{ prompt }}") == [question]
    [changed] = read(path, grader="exact", prompt="{{ team }}: {{ prompt }}")
    assert (changed.prompt, expected(changed), json.loads(changed.metadata)) == (question.prompt, "4", rows[0])


def test_an_ids_letter_case_leaves_a_csvs_fingerprint_alone(tmp_path):
    labels = set()
    for name in ("Sum-A", "sum-a"):
        assert read(save(tmp_path / "t.csv", [{"id": name, "prompt": "a", "expected": "b"}]))[0].id == name
        labels.add(read.info.fingerprint)
    assert len(labels) == 1


@pytest.mark.parametrize("extension", FORMATS)
def test_a_refusal_names_the_columns_or_the_row(tmp_path, extension):
    path = save(tmp_path / f"t.{extension}", TICKETS)
    with pytest.raises(FreshBenchError, match=r"columns are `Ticket ID`(, `(text|label|team)`){3}") as caught:
        read(path)
    *_, prompt, _, answer, _, field = shlex.split(str(caught.value).splitlines()[-1])
    copied = read(path, prompt=prompt, expected=answer, fields=dict([field.split("=")]))[1]
    assert (copied.id, asked(copied), expected(copied)) == ("T-2", "Late", "shipping")
    with pytest.raises(FreshBenchError, match=r"`lable`, which the table does not have. Did you mean `label`"):
        read(path, **FLAGS | {"expected": "{{ lable }}"})
    place = {"xlsx": "row 3", "parquet": "row 2", "jsonl": "line 2", "json": "line 8"}.get(extension, "line 3")
    (suite := tmp_path / "suite.yaml").write_text(SUITE.format(path.name) + "  category: '{{ team }}'")
    with pytest.raises(FreshBenchError, match=rf"t.{extension}, {place}, question T-2: `category`.*`team`.* empty"):
        read(suite)


def test_a_row_keeps_its_id_when_the_prompt_is_edited(tmp_path):
    path = save(tmp_path / "t.csv", [*TICKETS, TICKETS[0]])
    before, after = (read(path, **FLAGS | {"prompt": prompt}) for prompt in ("{{ text }}", "Hm. {{ text }}"))
    assert [each.id for each in before] == [each.id for each in after]
    assert [each.cluster for each in before] == [before[0].id, None, None, before[0].id]


@pytest.mark.parametrize(
    ("grader", "cell", "meant"),
    [
        ("numeric", "€1,250.50", 1250.5),
        ("{type: numeric, tolerance: 1}", "7", 7),
        ("one_of", "a|b", ["a", "b"]),
        ("json", '{"a": 1}', {"a": 1}),
        ("exact", "010", "010"),
    ],
)
@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_a_cell_is_read_as_its_grader_needs(tmp_path, extension, grader, cell, meant):
    path = save(tmp_path / f"t.{extension}", [{"text": "a", "label": cell}])
    assert expected(read(path, **FLAGS, grader=grader)[0]) == meant


def test_a_suite_names_its_sheet_and_a_flag_beats_it(tmp_path):
    header = ["ticket id", "text", "label"]
    save_sheets(tmp_path / "t.xlsx", May=[["May"], header, [1.0, "a", "x"]], June=[header, [2.0, "b", "y"]])
    (suite := tmp_path / "suite.yaml").write_text(SUITE.format("t.xlsx").replace("label\n", "exact\n") + "sheet: May")
    assert [read(suite)[0].id, read(suite, sheet="June")[0].id] == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *((SUITE.format(name), "own folder or below") for name in ("../t.csv", "link.csv")),
        (SUITE.format("absent.csv"), "absent.csv: the file cannot be read"),
        (SUITE.format("hf://datasets/a/b/t.csv"), "freshbench download hf://datasets/a/b/t.csv"),
        (SUITE.format("hf://datasets/a/b/../t.csv"), "must name one file"),
        (SUITE.format("t.csv") + "questions: [{prompt: a, expected: b}]", "takes the place of"),
        (SUITE.format("t.csv") + "  promt: a", "suite.yaml, line 7.*Did you mean `prompt`"),
        (SUITE.format("t.csv") + "  system: '{{ a'", "suite.yaml, line 7.*not closed"),
    ],
    ids=range(8),
)
def test_a_suite_files_data_is_checked(tmp_path, text, words):
    (folder := tmp_path / "suites").mkdir()
    (folder / "link.csv").symlink_to(save(tmp_path / "t.csv", TICKETS))
    (suite := folder / "suite.yaml").write_text(text)
    with pytest.raises(FreshBenchError, match=words):
        read(suite)


def test_a_tables_flags_are_not_ignored_for_another_suite(tmp_path):
    (suite := tmp_path / "suite.yaml").write_text("- {prompt: a, expected: b}")
    with pytest.raises(FreshBenchError, match="are for tables"):
        read(suite, grader="label")


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_rows_are_not_kept(tmp_path, extension):
    path = save(tmp_path / f"t.{extension}", [{"text": f"{n}{'x' * 10_000}", "label": "a"} for n in range(1500)])
    read(save(tmp_path / f"first.{extension}", TICKETS), **FLAGS)
    tracemalloc.start()
    try:
        assert read_suites([path], Selection(**FLAGS), lambda _: None)[0].available == 1500
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("grader", [None, "numeric", "regex", "json", "label", "contains_all", "length"])
@pytest.mark.parametrize("system", [None, "Be brief."])
def test_the_short_way_for_alike_rows_gives_what_the_long_way_does(grader, system):
    defaults = {"system": system, "category": None, "grader": {"case_sensitive": "no"}}
    reader = AlikeQuestions(defaults, strict=False, resumed=False)
    answers = ["1", "2", Plain("2"), "2.50", "$3", "(", ".*", "", " ", "x", Plain("null"), Plain("true"), "1"]
    for number, answer in enumerate(answers):
        node = {"prompt": f'Say "{number}"', "expected": answer} | ({"grader": grader} if grader else {})
        node |= [{}, {"id": f"A{number}"}, {"metadata": MetadataText('{"a":1}')}][number % 3]
        short, long = [], []
        made = reader.read(node, short), read_question(node, defaults, long, strict=False)
        assert (to_json(made[0]), short) == (to_json(made[1]), long)


@pytest.mark.parametrize("kind", sorted(GRADERS))
def test_the_short_way_takes_an_answer_inside_its_grader_as_the_long_way_does(kind):
    defaults = {"system": None, "category": None, "grader": {"case_sensitive": "no"}}
    reader = AlikeQuestions(defaults, strict=False, resumed=False)
    answers = [
        "1",
        "2",
        Plain("2"),
        "2.50",
        "$3",
        "(",
        "",
        " ",
        "x",
        "B",
        Plain("null"),
        JSON_NULL,
        Plain("true"),
        ["a"],
    ]
    options = [{}, {"tolerance": Plain("010")}, {"tolerance": "010"}, {"tolerance": "-1"}, {"strip": JSON_NULL}]
    for answer, more, beside in product(answers, options, [{}, {"expected": "1"}]):
        node = {"prompt": "Say it", "grader": {"type": kind, "expected": answer, **more}, **beside}
        short, long = [], []
        made = reader.read(node, short), read_question(node, defaults, long, strict=False)
        assert (to_json(made[0]), short) == (to_json(made[1]), long)


@pytest.mark.parametrize("extension", ["json", "jsonl"])
def test_nan_is_an_empty_cell(tmp_path, extension):
    path = save(tmp_path / f"t.{extension}", [row | {"team": float("nan")} for row in TICKETS])
    assert [json.loads(each.metadata)["team"] for each in read(path, **FLAGS)] == [None] * 3
