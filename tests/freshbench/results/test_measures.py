import asyncio
from pathlib import Path

from actors.store.totals import Tally
from freshbench.base.settings import Settings
from freshbench.results.history import History
from freshbench.results.scores.measures import Measure, measures_of
from freshbench.simulator import Reply, Simulator
from freshbench.tui.app import FreshBenchApp
from protocol.questions import Average, SuiteInfo
from tests.freshbench.tui.browsing import running, until

BENCHMARK = """
from freshbench import Average, Benchmark, Case

class Regions(Benchmark):
    name = "regions"
    averages = {"[b]even": Average(["north", "south"]), "weighed": Average(("north", "south", "west"), by_case=True)}

    def cases(self):
        for number, (category, expected) in enumerate([("north", 0), ("south", 1), ("south", 9), ("south", 9)]):
            yield Case(str(number), str(expected), category=category)
"""


def test_counts_are_pooled_and_a_figure_without_verdicts_is_left_out():
    suite = SuiteInfo("s", "", "open", {"a": 1, "b": 3, "c": 1}, 5, macro=True, averages={"none": Average(("c",))})
    tallies = {"a": Tally(1, measures={"parts": (1, 1)}), "b": Tally(0, 3, measures={"parts": (1, 7)}), "c": Tally()}
    assert measures_of(suite, tallies) == [Measure("mean of 2 subjects (macro)", 0.5, 4), Measure("parts", 0.25, 8)]


def test_averages_are_the_same_by_every_way(project, monkeypatch):
    benchmark = project.write("regions.py", BENCHMARK)
    with Simulator(lambda request: Reply(request.prompt)) as server:
        shards = [project.run(server.url, benchmark, "--shard", f"{n}/2") for n in (1, 2)]
    merged = project("merge", *(shard.data["run_id"] for shard in shards), "--json")
    run, measures = merged.data["run_id"], merged.score["measures"]
    assert [tuple(each.values()) for each in measures] == [("[b]even", 2 / 3, 4, []), ("weighed", 0.5, 4, ["west"])]
    assert project("regrade", run, "--json").score["measures"] == measures
    file = Path(merged.data["targets"][0]["result_file"])
    copy = project.write("copy.json", file.read_text().replace(run, "elsewhere"))
    assert project("show", copy, "--json").score["measures"] == measures
    assert "**weighed, without 1 category** | **50.0%**" in project("show", run, "--markdown").out
    project("report", run, "-o", "page.html")
    assert "weighed, without 1 category" in (project.folder / "page.html").read_text()

    monkeypatch.chdir(project.folder)

    async def drive():
        app = FreshBenchApp(History(Settings()).find(run))
        async with running(app):
            await until(app, "[b]even 66.7%")

    asyncio.run(drive())
