"""What `init`, `list`, `download`, `config show` and `doctor` print."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from freshbench.base.wording import plural
from freshbench.views.exposure import ages_view
from freshbench.views.terminal import plain, table
from suites.examples import EXAMPLES

if TYPE_CHECKING:
    from freshbench.base.settings import Setting
    from freshbench.library.listing import Listed, ListedBenchmark
    from freshbench.library.project import SetUp
    from freshbench.targets.doctor import Check

_DATA_STATUSES = {
    "ready": ("ready", "green"),
    "missing": ("not downloaded", "dim"),
    "unavailable": ("UNAVAILABLE", "bold red"),
}
_STATUS_STYLES = {"PASS": "green", "WARN": "yellow", "FAIL": "bold red", "UNVERIFIED": "dim"}


def set_up_view(done: "SetUp") -> RenderableType:
    lines = [f"Created {path}" for path in done.created] + [f"Added rules to {path}" for path in done.updated]
    lines.append(f"{done.root} {'is' if lines else 'was already'} set up.")
    if not done.tracked:
        ignores = "Git ignores" if done.checked_with_git else "Any Git repository here will ignore"
        lines.append(f"{ignores} .env, the private suites and the results.")
        place = "" if Path(done.root) == Path.cwd() else ", in that folder"
        lines += ["", f"Next{place}: `freshbench doctor`, then `freshbench run --private-only`."]
    return plain("\n".join(lines))


def list_view(suites: "list[Listed]", benchmarks: "list[ListedBenchmark]") -> RenderableType:
    generators = table("Generator", "Category", "Questions")
    generators.columns[0].no_wrap = generators.columns[1].no_wrap = True
    for each in benchmarks:
        if each.kind == "generated":
            generators.add_row(plain(each.name), plain(each.category or ""), plain(each.summary or ""))
    others = [each for each in benchmarks if each.kind != "generated"]
    return Group(_suites_view(suites), *ages_view(suites), "", benchmarks_view(others), "", generators)


def benchmarks_view(benchmarks: "list[ListedBenchmark]", *, problems: bool = True) -> RenderableType:
    rows = table("Benchmark", "Status", ">Questions", ">Size", "Licence", "Credit")
    rows.columns[0].no_wrap = rows.columns[1].no_wrap = True
    for each in benchmarks:
        status = plain(*_DATA_STATUSES[each.status])
        questions = f"{each.questions:,}" if each.questions else "-"
        size = f"{each.size_bytes / 10**6:.2f} MB" if each.size_bytes else "-"
        rows.add_row(plain(each.name), status, questions, size, plain(each.licence), plain(each.credit))
    causes = [plain(each.problem) for each in benchmarks if each.problem and problems]
    return Group(rows, "", *causes) if causes else rows


def _suites_view(suites: "list[Listed]") -> RenderableType:
    rows = table("Suite", "Kind", "Path", ">Questions", "Fingerprint")
    rows.columns[-1].no_wrap = True
    problems = []
    for suite in suites:
        path = plain("examples (built in)" if suite.path == str(EXAMPLES) else suite.path)
        if suite.problem is None:
            rows.add_row(plain(suite.name or ""), suite.kind, path, f"{suite.questions:,}", suite.fingerprint)
            continue
        rows.add_row(plain("BROKEN", "bold red"), suite.kind, path, "-", "-")
        first, *others = suite.problem.splitlines()
        more = f" ({plural(len(others), 'more line')} from `freshbench validate`)" if others else ""
        problems.append(plain(first + more))
    return Group(rows, "", *problems) if problems else rows


def settings_view(settings: "dict[str, Setting]") -> RenderableType:
    rows = table("Setting", "Value", "Source")
    for name, setting in settings.items():
        rows.add_row(name, plain(setting.value) if setting.value else plain("not set", "dim"), setting.source)
    return rows


def checks_view(checks: "list[Check]") -> RenderableType:
    rows = table("Check", "Result", "Detail")
    for check in checks:
        # The cause of a failure follows as the command's error.
        failed = "The other checks need it, and were not made." if check.name == "chat" else "No answer came."
        detail = failed if check.status == "FAIL" else check.detail
        rows.add_row(check.name, plain(check.status, _STATUS_STYLES[check.status]), plain(detail))
    return rows
