from actors.store.reader import LogReader
from actors.store.writer import LogWriter
from freshbench.analysis.grid import grid_of
from freshbench.results.derive import append_all
from protocol import records
from protocol.answers import Judgement, Response
from protocol.plan import Plan, Sampling, Target
from protocol.questions import Question, SuiteInfo

PROMPT = '{"messages":[{"role":"user","content":"Prompt %s"}]}'


def store(folder, answers, ids=None, *, kind="open", repetitions=1):
    """A character for each case: + passes, ? is unresolved, . is not asked, _ is unparsed, any other a wrong answer."""
    folder.mkdir()
    ids = ids or range(len(next(iter(answers.values()))) // repetitions)
    targets = tuple(Target(name, name, "http://127.0.0.1:1", Sampling()) for name in answers)

    def facts():
        for case, answer in enumerate(answer for each in zip(*answers.values(), strict=True) for answer in each):
            if answer != ".":
                yield records.Asked(case)
            if answer == "?":
                yield records.Unresolved(case, "HTTP 500")
            elif answer != ".":
                right = answer == "+"
                yield records.Answered(case, Response(f"Reply {case}: {answer}"))
                yield records.Graded(case, Judgement(right, float(right), "", answer, unparsed=answer == "_"))

    with LogWriter(folder) as writer:
        for name in ids:
            writer.add_question(Question(f"q{name}", "all", PROMPT % name, "{}"))
        suite = SuiteInfo("Suite", "Suite", kind, {"all": len(ids)}, len(ids))
        writer.freeze(Plan((suite,), targets, folder.name, repetitions=repetitions))
        append_all(writer, facts(), 0)
    return LogReader(folder)


def having(grid, flag):
    return [row.id for row in grid.rows if getattr(row, flag)]


def cases(grid, row, column):
    return list(grid.log(column).cases(grid.case_numbers(grid.rows[row], column)))


def test_rows_are_flagged(tmp_path):
    grid = grid_of([store(tmp_path / "a", {"one": "++xxx_x.", "two": "+xXy?_.."})])
    states = ["pass", "fail", "fail", "fail", "unresolved", "fail", "unasked", "unasked"]
    assert [row.cells[1].state for row in grid.rows] == states
    assert having(grid, "disagreeing") == ["q1"]
    assert having(grid, "failed_by_all") == ["q2", "q3", "q5", "q6"]
    assert having(grid, "suspect") == ["q2"]


def test_one_answer_is_known_in_two_spellings_and_declining_is_no_answer(tmp_path):
    one, two = (
        ["Canberra.", "1000.00", "1000", "1.50", "I don't know"],
        ["canberra", "1000", "1", "1.05", "I don't know"],
    )
    assert having(grid_of([store(tmp_path / "a", {"one": one, "two": two})]), "suspect") == ["q0", "q1"]


def test_every_repetition_counts(tmp_path):
    grid = grid_of([store(tmp_path / "a", {"one": "xxxx+xxx", "two": "xxxy++x?"}, repetitions=2)])
    assert having(grid, "suspect") == ["q0", "q3"]
    assert having(grid, "disagreeing") == ["q2"] and grid.rows[2].cells[0].state == "mixed"
    assert [case.score.extracted for case in cases(grid, 1, 1)] == ["x", "y"]


def test_runs_pair_by_question_and_cells_lead_to_their_own_cases(tmp_path):
    logs = [store(tmp_path / "a", {"one": "+xx"}, "abc"), store(tmp_path / "b", {"two": "xy+"}, "cad", kind="private")]
    grid = grid_of(logs)
    assert [(row.id, row.questions, row.private) for row in grid.rows] == [
        ("qa", [0, 1], True),
        ("qb", [1, None], False),
        ("qc", [2, 0], True),
        ("qd", [None, 2], True),
    ]
    assert having(grid, "suspect") == ["qc"]
    assert [case.response.content for case in cases(grid, 0, 1)] == ["Reply 1: y"]
    assert cases(grid, 1, 1) == []


def test_a_target_that_repeats_its_mistake_casts_no_doubt(tmp_path):
    grid = grid_of([store(tmp_path / name, {"m": "x"}) for name in "ab"])
    assert [column.name for column in grid.columns] == ["m (a)", "m (b)"]
    assert having(grid, "failed_by_all") == ["q0"] and not having(grid, "suspect")
