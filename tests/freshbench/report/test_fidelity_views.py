"""One fidelity run on a private suite, in each view."""

from contextlib import closing

import pytest
from msgspec import structs
from rich.console import Console

from actors.store.reader import LogReader
from freshbench.analysis.fidelity import measure
from freshbench.results.summary import summarise
from freshbench.simulator import Simulator
from freshbench.simulator.distributions import KnownModel
from freshbench.tui.app import FreshBenchApp
from freshbench.views.kinds.fidelity import fidelity_view
from tests.freshbench.tui.browsing import drive, until
from tests.harness import Project

ODD = "[red]<b>odd"
MODELS = {"ref": KnownModel(), "copy": KnownModel(), ODD: KnownModel(1.0)}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with (
        closing(Project(tmp_path_factory.mktemp("fidelity"))) as project,
        Simulator(lambda request: MODELS[request.model](request)) as server,
    ):
        named = [word for model in MODELS for word in ("-m", model)]
        ended = project("fidelity", project.sums(10), "--base-url", server.url, *named, "--max-tokens", 6, "--json")
        assert ended.code == 0, ended
        yield project, LogReader(project.folder / "results/runs" / ended.data["run_id"]), server.url


def test_private_replies_reach_no_pipe_or_page_unasked(stored):
    project, _, url = stored

    def outputs(*flags):
        project("report", "latest", "-o", "page.html", "--force", *flags)
        printed = [project("show", *mode, *flags).out for mode in ([], ["--markdown"])]
        return [*printed, (project.folder / "page.html").read_text()]

    for hidden, shown in zip(outputs(), outputs("--include-private"), strict=True):
        assert "private" in hidden and "% →" not in hidden and "% →" in shown
        assert "differs" in hidden and url not in shown
    _, markdown, page = outputs()
    assert "<b>odd" not in markdown + page and "&lt;b&gt;odd" in page
    assert "Leaderboard" not in page
    partings = project("show", "--json").data["targets"][1]["partings"]
    assert [(each["context"], each["guesses"]) for each in partings] == [(None, [])] * 3
    assert project("attach", "latest").out == project("show").out
    assert "no scores" in project("compare", "latest").err


def test_the_terminals_view_fits_80_columns(stored):
    _, log, _ = stored
    console = Console(width=80)
    with console.capture() as capture:
        console.print(fidelity_view(summarise(log), measure(log)))
    row = next(line for line in reversed(capture.get().splitlines()) if line.startswith(ODD))
    assert row.rstrip().endswith("differs") and "…" not in row


def test_the_table_leaves_out_the_folder_that_the_files_share(stored):
    _, log, _ = stored
    result, folder = measure(log), "gguf//home/someone/models/smollm2/"
    targets = [
        structs.replace(one, target=f"{folder}Q{bits}_0.gguf") for bits, one in zip((8, 4), result.targets, strict=True)
    ]
    console = Console(width=80)
    with console.capture() as capture:
        console.print(
            fidelity_view(summarise(log), structs.replace(result, reference=f"{folder}F16.gguf", targets=targets))
        )
    assert any(
        line.startswith("Q4_0.gguf ") and line.rstrip().endswith("differs") for line in capture.get().splitlines()
    )


def test_the_tui_opens_on_the_findings(stored):
    project, log, url = stored

    async def script(app, pilot):
        await until(app, "Fidelity to ref", ODD, "% →")
        await pilot.press("escape")
        assert "100.0%" not in await until(app, "Targets", gone=["Fidelity to ref"])
        await pilot.press("f")
        await until(app, "Fidelity to ref")

    drive(lambda: FreshBenchApp(log), script, project, url)
