"""`runs`, which is apart from the other commands that read so that it is spared their imports."""

from freshbench.base.settings import Settings
from freshbench.cli.flags import command
from freshbench.cli.output import Output
from freshbench.results.history import History
from freshbench.results.lookup import every_summary
from freshbench.views.summary import runs_view


@command()
def runs(output: Output) -> None:
    """List the stored runs, newest first."""
    summaries, problems = every_summary(History(Settings()))
    for problem in problems:
        output.note(problem)
    output.report({"runs": summaries}, lambda: runs_view(summaries))
