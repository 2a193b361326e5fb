import asyncio

from freshbench.tui.launch.fields import form_request, problem, run_arguments
from tests.freshbench.tui.test_launch_screen import command, fill, launched, server, until  # noqa: F401


def test_the_form_takes_a_race_several_reused_runs_and_several_fields():
    values = {"until-decided": "Yes", "reuse": "a1, b2", "field": "id={{ n }} || category={{ c }}", "margin": "2"}
    request = form_request(["t.csv"], values)
    assert (request.until_decided, request.reuse, request.margin) == (True, ("a1", "b2"), 2)
    assert request.fields == {"id": "{{ n }}", "category": "{{ c }}"}
    assert run_arguments([], values)[:6] == ["run", "--until-decided", "--reuse", "a1", "--reuse", "b2"]
    assert run_arguments([], {"until-decided": "no"}) == ["run"]
    assert run_arguments([], {"max-kl": "0.1"}) == ["fidelity", "--max-kl", "0.1"]
    assert problem("until-decided", "perhaps") == "type yes or no."


def test_it_grades_outside_answers_and_rechecks_the_harnesses(project, server):  # noqa: F811
    project.write("sums.csv", "id,prompt,expected\na,1+1,2\nb,2+2,4\n")
    project.write("replies.csv", "id,said\na,2\nb,5\n")

    async def drive():
        async with launched() as pilot:
            await pilot.press("t")
            await until(pilot, "terminus-2")
            await pilot.press("escape")
            await fill(pilot, file="sums.csv", answers="replies.csv", reply_column="said", base_url=server.url)
            await until(pilot, lambda: "examples" not in command(pilot.app))
            assert command(pilot.app)[1:] == ["grade", "sums.csv", "--answers", "replies.csv", "--reply-column", "said"]
            await pilot.press("r")
            await until(pilot, "50.0%")
            await until(pilot, "completed")

    asyncio.run(drive())
    assert not server.requests


def test_a_hint_that_does_not_fit_says_so(server):  # noqa: F811
    async def drive():
        async with launched() as pilot:
            await until(pilot, lambda: pilot.app.screen.query_one("#delay").placeholder.endswith("…"))

    asyncio.run(drive())
