import json

import pytest

from protocol.answers import UNPARSED_CLASS, Judgement, Response, ToolCall, Turn
from protocol.errors import FreshBenchError
from protocol.questions import Selection
from suites.graders import converse, grade, is_conversation, needs_sandbox
from suites.graders.base import Context, NoVerdict
from tests.suites.reading import read_suite

FIELDS = {"id": {"type": "integer"}, "unit": {"type": "string", "default": "eur"}}
PARAMETERS = {"type": "object", "properties": FIELDS, "required": ["id"]}


def tool(name, **more):
    return {"function": {"name": name, "description": "D.", "parameters": PARAMETERS}, **more}


def calls(*made, **more):
    written = (ToolCall(name, each if isinstance(each, str) else json.dumps(each)) for name, each in made)
    return Response(tool_calls=tuple(written), **more)


ORDER = tool("order", results=[{"when": {"id": 1, "unit": "eur"}, "returns": {"total": 40}}])
LOOK = calls(("order", {"id": 1}))
REFUND = calls(("refund", {"id": 1}))
REFUNDED = {"type": "tool_calls", "expected": [{"name": name, "arguments": {"id": 1}} for name in ("order", "refund")]}
NO_REFUND = {"not": {"type": "tool_calls", "allow_additional": True, "expected": REFUNDED["expected"][1:]}}


@pytest.fixture
def load(tmp_path):
    def loaded(**fields):
        (path := tmp_path / "s.jsonl").write_text(json.dumps({"prompt": "Hi", **fields}))
        questions = []
        suite = read_suite(path, Selection(), questions.append)
        return Context(questions[0], suite.classes)

    return loaded


def play(context, *replies):
    """What the model was told after each reply, and the verdict that the last one must bring."""
    history = []
    for reply in replies:
        reply = Response(reply) if isinstance(reply, str) else reply
        outcome = converse(context.question().grader, history, reply, context)
        if isinstance(outcome, Judgement):
            assert len(history) == len(replies) - 1, outcome
            return [message["content"] for turn in history for message in json.loads(turn.messages)], outcome
        history.append(Turn(reply, outcome))
    raise AssertionError("the conversation goes on")


def test_the_model_is_shown_neither_results_nor_follow_ups(load):
    plain = load(tools=[tool("order")], expected="40").question()
    talking = load(tools=[ORDER], expected="40", follow_ups=["More?"]).question()
    assert talking.prompt == plain.prompt
    assert (is_conversation(plain.grader), is_conversation(talking.grader)) == (False, True)
    assert load(tools=[tool("order")], expected="40", max_turns=3, follow_ups=[]).question() == plain
    with pytest.raises(NoVerdict):
        grade(talking.grader, Response("40"))


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("order", {"id": 1}), '{"total":40}'),
        (("order", '{"id": 1.0, "unit": "eur", "other": 2}'), '{"total":40}'),
        (("order", {"id": 1, "unit": "usd"}), '{"error":"Nothing was found for these arguments."}'),
        (("order", ""), '{"error":"Invalid arguments: id is required."}'),
        (("order", {"id": "1"}), '{"error":"Invalid arguments: id must satisfy {\\"type\\":\\"integer\\"}."}'),
        (("orders", {}), '{"error":"There is no tool named orders."}'),
        (("text", {"id": 1}), 'say "hi"'),
        (("void", {"id": 1}), "null"),
        (("cell", {"id": 7}), "seven"),
        (("cell", {"id": 8}), "other"),
    ],
)
def test_each_call_gets_its_result(load, call, told):
    cell = tool("cell", results=[{"when": {"id": "7"}, "returns": "seven"}, {"returns": "other"}])
    context = load(tools=[ORDER, tool("text", returns='say "hi"'), tool("void", returns=None), cell], expected="40")
    results, verdict = play(context, calls(call, ("order", {"id": 1})), "40")
    assert (results, verdict.passed, verdict.wrong_turn) == ([told, '{"total":40}'], True, None)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (calls(("order", '{"id": 1')), "not a JSON object"),
        (calls(("order", "[1]")), "not a JSON object"),
        (calls(("order", r'{"id": 1, "unit": "\ud800"}')), "not a JSON object"),
        (calls(("", "<tool_call>")), "tool parser"),
        (calls(("order", {"id": 1}), truncated=True), "token limit"),
        (Response("40", truncated=True), "token limit"),
        (Response(malformed=True), "could not parse"),
    ],
)
def test_a_reply_that_cannot_go_back_fails_the_case(load, reply, reason):
    _, verdict = play(load(tools=[ORDER], expected="40", follow_ups=["More?"]), LOOK, reply)
    assert (verdict.passed, verdict.partial_score, verdict.wrong_turn) == (False, 0, 2)
    assert reason in verdict.detail


def test_turns_run_out_only_if_the_conversation_would_go_on(load):
    assert play(load(tools=[ORDER], expected="40"), *[LOOK] * 9, "40")[1].passed
    _, verdict = play(load(tools=[ORDER], expected="40"), *[LOOK] * 10)
    assert (verdict.detail, verdict.wrong_turn) == ("the conversation ran out of turns", 10)
    _, verdict = play(load(tools=[ORDER], expected="40", follow_ups=["More?"], max_turns=2), LOOK, "40")
    assert (verdict.detail, verdict.partial_score) == ("the conversation ran out of turns", 0.5)


def test_a_case_passes_when_every_graded_reply_does(load):
    context = load(
        expected="a", follow_ups=["Free", {"prompt": "B?", "expected": "b"}, {"prompt": "C?", "expected": "c"}]
    )
    told, verdict = play(context, "a", "anything", "b", "c")
    assert (told, verdict.passed, verdict.partial_score) == (["Free", "B?", "C?"], True, 1)
    _, verdict = play(context, "a", "anything", "b", "x")
    assert (verdict.passed, verdict.wrong_turn, verdict.partial_score) == (False, 4, pytest.approx(2 / 3))
    _, verdict = play(context, "It is a.")
    assert (verdict.wrong_turn, verdict.partial_score < 1 / 3) == (1, True)
    assert play(load(follow_ups=[{"prompt": "B?", "expected": "b"}]), "anything", "b")[1].passed


def test_graders_see_the_calls_since_the_last_user_message(load):
    none = {"prompt": "Again?", "grader": [{"type": "tool_calls", "expected": []}, {"expected": "yes"}]}
    tools = [ORDER, tool("refund", returns="done")]
    context = load(tools=tools, grader=[REFUNDED, {"expected": "done"}], follow_ups=[none])
    assert play(context, LOOK, REFUND, "done", "yes")[1].passed
    assert play(context, REFUND, "done")[1].wrong_turn == 1
    assert not play(context, LOOK, REFUND, "done", LOOK, "yes")[1].passed
    assert play(load(tools=tools, grader=NO_REFUND), LOOK, "No.")[1].passed
    assert not play(load(tools=tools, grader=NO_REFUND), REFUND, LOOK, "No.")[1].passed


OTHER = calls(("order", {"id": 2}))
ONLY_OTHER = {"type": "tool_calls", "expected": [{"name": "order", "arguments": {"id": 2}}]}


@pytest.mark.parametrize(
    ("grader", "replies", "turn"),
    [
        (REFUNDED, [OTHER, LOOK, REFUND], 1),
        (REFUNDED, [calls(("order", {"id": 1}), ("refund", {"id": 1})), LOOK, LOOK], 2),
        (REFUNDED, [LOOK], 2),
        (REFUNDED | {"ordered": False}, [REFUND, REFUND, LOOK], 2),
        (REFUNDED | {"allow_additional": True}, [OTHER, REFUND], 3),
        ({"type": "tool_calls", "expected": []}, [LOOK, LOOK], 1),
        ([{"expected": "x"}, REFUNDED], [LOOK, OTHER, REFUND], 2),
        ([{"expected": "x"}, REFUNDED], [LOOK, REFUND], 3),
        ({"any": [REFUNDED, ONLY_OTHER]}, [OTHER, LOOK, REFUND], 2),
        ({"any": [REFUNDED, {"expected": "x"}]}, [OTHER], 2),
        (NO_REFUND, [LOOK, REFUND, LOOK, REFUND], 2),
        ([NO_REFUND, {"expected": "x"}], [LOOK], 2),
    ],
)
def test_it_went_wrong_at_the_first_call_that_ruled_out_a_pass(load, grader, replies, turn):
    tools = [ORDER, tool("refund", returns="done")]
    assert play(load(tools=tools, grader=grader), *replies, "done")[1].wrong_turn == turn
    later = load(tools=tools, follow_ups=[{"prompt": "Now", "grader": grader}])
    assert play(later, OTHER, "Hello", *replies, "done")[1].wrong_turn == 2 + turn


def test_results_inside_the_function_are_sent_to_their_place(load):
    with pytest.raises(FreshBenchError, match="has `returns`, which belongs beside `function`"):
        load(tools=[{"function": tool("order")["function"] | {"returns": 1}}], expected="1")


def test_a_tool_without_results_ends_the_conversation_unless_the_user_has_more_to_say(load):
    tools = [ORDER, tool("refund")]
    told, verdict = play(load(tools=tools, grader=REFUNDED), LOOK, REFUND)
    assert (told, verdict.passed) == (['{"total":40}'], True)
    told, verdict = play(load(tools=tools, grader=REFUNDED, follow_ups=["Bye"]), LOOK, REFUND, "Done.", "Bye")
    assert (told, verdict.passed) == (['{"total":40}', "ok", "Bye"], True)


def test_a_case_is_in_the_confusion_matrix_however_far_it_came(load):
    label = {"prompt": "Kind?", "grader": {"type": "label", "expected": "bug", "labels": ["bug", "idea"]}}
    context = load(expected="a", follow_ups=[label, {"prompt": "C?", "expected": "c"}])
    assert context.classes() == ("bug",)
    ways = [("x",), ("a", "idea"), ("a", "bug", "x"), ("a", "bug", "c")]
    assert [play(context, *way)[1].classes[1] for way in ways] == [UNPARSED_CLASS, "idea", "bug", "bug"]


def test_what_inner_graders_need_and_find_carries_through(load):
    code = {"prompt": "Code?", "grader": {"type": "python_tests", "tests": "assert f() == 1"}}
    assert needs_sandbox(load(follow_ups=[code]).question().grader)
    assert play(load(tools=[ORDER], grader="numeric", expected=40), LOOK, "It is 40.")[1].in_prose == "number"
    choice = load(prompt="A) x B) y C) z", tools=[ORDER], grader="choice", expected="B")
    assert play(choice, LOOK, "B")[1].options == 3
