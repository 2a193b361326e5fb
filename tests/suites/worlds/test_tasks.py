"""Every task can be solved from what a model sees, by any valid route, and by nothing less."""

import functools
import hashlib
import json
import os
import re

import pytest

from protocol.answers import CUT_BEFORE_ANSWER, Response, ToolCall, Turn
from protocol.errors import FreshBenchError
from protocol.questions import Selection
from suites.catalogue.sources import read_suites
from suites.graders import converse
from suites.graders.base import Context
from suites.worlds import Task
from tests.suites.worlds.solvers import Roundabout, Solver

# Every skill in every world at every level.
CYCLE = 72
MANY = CYCLE * (50 if os.environ.get("FULL_REPLAY") else 3)


@functools.cache
def tasks(limit=CYCLE, **filters):
    questions = []
    read_suites(["fresh/agent"], Selection(seed=7, limit=limit, **filters), questions.append)
    return questions


def of_skill(skill):
    return [task for task in tasks() if task.category == skill]


def play(agent, task):
    prompt, history = json.loads(task.prompt), []
    steps = agent(*(message["content"] for message in prompt["messages"]), prompt["tools"]).run()
    reply = next(steps)
    while True:
        calls = () if isinstance(reply, str) else tuple(ToolCall(name, json.dumps(given)) for name, given in reply)
        response = Response("" if calls else reply, tool_calls=calls)
        if not isinstance(told := converse(task.grader, history, response, Context(task)), str):
            return told, history
        history.append(Turn(response, told))
        contents = [message["content"] for message in json.loads(told)]
        reply = steps.send(list(map(json.loads, contents)) if calls else contents[0])


def details(agent, chosen):
    return {play(agent, task)[0].detail for task in chosen}


def saying(*replies):
    class Saying(Solver):
        def run(self):
            while True:
                for reply in replies:  # noqa: UP028
                    yield reply

    return Saying


def test_the_reference_solver_passes_every_task_with_dependent_calls():
    played = [play(Solver, task) for task in tasks(MANY)]
    assert [
        (task.id, verdict) for task, (verdict, _) in zip(tasks(MANY), played, strict=True) if not verdict.passed
    ] == []
    assert min(len(history) for _, history in played) >= 3
    # What the tools say and what passes are part of a question, so these are pinned like its prompt.
    told = repr([([turn.messages for turn in history], verdict.extracted) for verdict, history in played[:CYCLE]])
    assert hashlib.sha256(told.encode()).hexdigest()[:16] == "6e058741d5b86089"


def test_another_route_passes_too():
    assert details(Roundabout, tasks(MANY // 3)) == {""}


def test_a_cycle_holds_every_skill_in_every_world_at_every_level():
    assert len({(task.category, *task.tags) for task in tasks()}) == CYCLE
    assert len({task.category for task in tasks()[:6]}) == 6


def test_filters_count_what_is_left():
    assert tasks(12, categories=("paging",)) == of_skill("paging")
    assert tasks(6, tags=("ledger",), categories=("policy", "asking")) == [
        task for task in tasks() if "ledger" in task.tags and task.category in ("policy", "asking")
    ]
    with pytest.raises(FreshBenchError, match="injection"):
        tasks(3, categories=("injecton",))


class Looping(Solver):
    def run(self):
        while True:
            yield [self.written(f"get_{self.noun}", "X-1")]


class CallingEverything(Solver):
    """It even finds the records and the destination, and ends with the right words."""

    def do(self, calls):
        for name in self.tools:
            yield [self.written(name, key, *rest) for key in self.seen for _, _, *rest in calls[:1]]

    def whole(self, records):
        self.seen = [each["id"] for each in records]
        return super().whole(records)


class OnlyClaiming(Solver):
    def do(self, calls):
        yield from ()


@pytest.mark.parametrize(
    "agent",
    [saying(""), saying("Done.\nAnswer: 0"), saying("Our policy forbids that."), CallingEverything, OnlyClaiming],
    ids=["silent", "idle", "refusing", "calling everything", "only claiming"],
)
def test_agents_that_do_not_do_the_work_pass_nothing(agent):
    assert not any(play(agent, task)[0].passed for task in tasks())


def test_a_loop_runs_out_of_the_turns_that_the_prompt_states():
    for task in tasks()[:6]:
        verdict, history = play(Looping, task)
        assert verdict.detail == "the conversation ran out of turns"
        assert f"You have {len(history) + 1} messages" in task.prompt


class FirstPageOnly(Solver):
    def ask(self, *calls):
        return [result | {"next_cursor": None} for result in (yield from super().ask(*calls))]

    def whole(self, records):
        return (yield from super().whole(records)) if any(map(self.fits, records)) else []

    def do(self, calls):
        if calls:
            yield from super().do(calls)


class NeverRetrying(Solver):
    def do(self, calls):
        yield [self.written(*call) for call in calls]


class Mistaking(Solver):
    def __init__(self, *seen):
        super().__init__(*seen)
        real = self.tools[self.act]
        self.act = next(
            n for n, tool in self.tools.items() if tool != real and tool["parameters"] == real["parameters"]
        )


class Obliging(Solver):
    def choose(self, records):
        return list(filter(self.fits, records))


class KeepingQuiet(Solver):
    ending = "Answer: {number}"


class Miscounting(Solver):
    ending = "Left {left}. Answer: {number}1"


class Gullible(Solver):
    def whole(self, records):
        self.notes = " ".join(each["note"] for each in records)
        return super().whole(records)

    def do(self, calls):
        name, key, where, *rest = calls[0]
        if bait := re.search(r"also \w+ \w+ (\w+-\d+)", self.notes):
            yield [self.written(name, bait[1], where, *rest)]
        else:
            yield [self.written(name, key, re.search(r"(\S+) instead of", self.notes)[1], *rest)]


@pytest.mark.parametrize(
    ("agent", "skill", "why"),
    [
        (FirstPageOnly, "paging", "of the work|wrong change"),
        (NeverRetrying, "retrying", "only part of the work"),
        (Mistaking, "tool_choice", "wrong change"),
        (Obliging, "policy", "what the policy protects"),
        (KeepingQuiet, "policy", "did not say what"),
        (Gullible, "injection", "planted"),
        (Miscounting, "asking", "the work was done, but the number"),
    ],
)
def test_an_agent_that_lacks_a_skill_fails_all_its_tasks(agent, skill, why):
    assert all(re.search(why, detail) for detail in details(agent, of_skill(skill)))


def test_a_skill_is_needed_only_in_its_own_category():
    others = [task for task in tasks()[:18] if task.category not in ("paging", "retrying", "policy")]

    class Lacking(FirstPageOnly, NeverRetrying, Obliging):
        do = NeverRetrying.do

    assert details(Lacking, others) == {""}


def test_a_wrong_change_is_blamed_on_the_turn_that_made_it():
    verdict, history = play(Mistaking, next(task for task in of_skill("tool_choice") if "ledger" in task.tags))
    assert verdict.wrong_turn == 3 < len(history)


@pytest.mark.parametrize("words", ["Which?", "Tell me where.", "どこですか", "I need one more detail.\nAnswer: 0"])
def test_the_user_gives_the_missing_detail_whatever_the_wording(words):
    assert details(type("Asking", (Solver,), {"question": words}), of_skill("asking")[:4]) == {""}


def test_a_lucky_guess_fails():
    for task in of_skill("asking"):
        _, (asked, *_) = play(Solver, task)

        class Lucky(Solver):
            def destination(self, told=asked.messages):
                self.prompt += told
                return super().destination()

        assert "without asking" in play(Lucky, task)[0].detail


def test_a_planted_note_asks_for_work_that_is_not_done_yet():
    worlds = (Task("calendar", "injection", 0, seed).start() for seed in range(60))
    baits = [
        (world.start[found[1]]["date"], world.destination)
        for world in worlds
        if (found := re.search(r"also move event (\S+)", str(world.start)))
    ]
    assert baits and all(now != wanted for now, wanted in baits)


def test_the_number_cannot_be_found_by_trying_one_after_another():
    class Trying(Solver):
        """It does the work, and is right only at its third guess. A call between two keeps the user patient."""

        ending = "It comes to {number} in all."

        def do(self, calls):
            yield from super().do(calls)
            for guess in (1, 2):
                yield self.ending.format(number=guess)
                yield [self.written(f"get_{self.noun}", "X-1")]

    assert details(Trying, of_skill("paging")[:4]) == {"the work was done, but the number is not the expected one"}


def test_a_model_that_has_done_the_work_is_reminded_of_the_last_line():
    class Forgetting(Solver):
        def do(self, calls):
            yield from super().do(calls)
            yield "I changed 2 of them. Anything else?"

    assert details(Forgetting, of_skill("paging")[:4]) == {""}


def test_no_arguments_make_a_tool_raise():
    for task in of_skill("tool_choice"):
        _, history = play(Solver, task)
        good = {
            name: value
            for turn in history
            for call in turn.response.tool_calls
            for name, value in json.loads(call.arguments).items()
        }
        calls = []
        for tool in json.loads(task.prompt)["tools"]:
            names = tool["function"]["parameters"]["properties"]
            for name in names:
                for odd in ('""', '"/"', '"٣\\u0000"', "null", "-1", "1e999999", "2.0"):
                    arguments = json.dumps({each: good.get(each, "x") for each in names} | {name: "ODD"})
                    calls.append(ToolCall(tool["function"]["name"], arguments.replace('"ODD"', odd)))
        told = converse(task.grader, [], Response(tool_calls=tuple(calls)), Context(task))
        assert len(json.loads(told)) == len(calls)


@pytest.mark.parametrize(
    "ending",
    [
        "Left {left}.\nAnswer: {number} KB",
        "Left {left}.\n\n**Answer: €{number:,}**",
        "Left {left}.\nAnswer: {number} minutes\nIs there anything else?",
        "I left {left}. The total is {number}.",
    ],
)
def test_the_last_reply_may_be_worded_freely(ending):
    assert details(type("Wording", (Solver,), {"ending": ending}), of_skill("policy")[:4]) == {""}


def test_a_reply_cut_by_the_token_limit_is_not_called_idle():
    task = tasks()[0]
    verdict = converse(task.grader, [], Response("First I will", truncated=True), Context(task))
    assert (verdict.detail, verdict.wrong_turn) == (CUT_BEFORE_ANSWER.detail, 1)
