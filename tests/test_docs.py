"""The manual agrees with the product: its links, commands, flags and variables exist, and its examples run."""

import re
import shlex

import click
import pytest

from freshbench.cli import cli
from freshbench.cli.output import Output
from freshbench.simulator import Reply, Simulator
from tests.freshbench.running.test_scorecard import no_downloads
from tests.harness import ROOT

MANUAL = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
PAGES = {name: (ROOT / name).read_text(encoding="utf-8") for name in [*MANUAL, "CONTRIBUTING.md", "CHANGELOG.md"]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND_LINE = re.compile(r"(?:\$ )?(?:\w+=\S+ )*(?:uv run (?:--extra \w+ )?)?freshbench(?: (.*))?")
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z_-]*")
VARIABLE = re.compile(r"\bFRESHBENCH_[A-Z_]+")

# Flags of other programs that a page names apart from their command.
FOREIGN_FLAGS = {
    "docs/install.md": {"--reinstall"},
    "docs/lm-eval.md": {"--num_fewshot", "--system_instruction", "--log_samples", "--output_path"},
    "docs/performance.md": {"--runs"},
}


def prose(page):
    return FENCE.sub("", PAGES[page])


def spans(page):
    return [" ".join(span.replace("\\|", "|").split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def shell_blocks(page):
    found = FENCE.findall(PAGES[page])
    return [body.replace("\\\n", " ").splitlines() for kind, body in found if kind in ("sh", "console")]


def invocations(lines):
    """The arguments of each line that calls `freshbench`, without optional parts, comments and redirections."""
    calls = filter(None, map(COMMAND_LINE.fullmatch, lines))
    return [shlex.split(re.sub(r" \[.*\]| [>|] .*", "", f" {call[1] or ''}"), comments=True) for call in calls]


def command_tree(command=cli, path=()):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command, obj=Output.for_arguments([]))
        for name in command.list_commands(context):
            yield from command_tree(command.get_command(context, name), (*path, name))


COMMANDS = dict(command_tree())


def flags_of(command):
    options = [param for param in command.params if isinstance(param, click.Option)]
    return {"-h", "--help", *(flag for option in options for flag in (*option.opts, *option.secondary_opts))}


def split_command(words):
    path = max((path for path in COMMANDS if tuple(words[: len(path)]) == path), key=len)
    return COMMANDS[path], words[len(path) :]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    for link in links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = ((ROOT / page).parent / path if path else ROOT / page).resolve()
            assert target.exists(), link
            assert not anchor or anchor in anchors(target.relative_to(ROOT.resolve()).as_posix()), link


def test_every_page_is_in_the_readmes_table():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", PAGES["README.md"].partition("## Doc")[2], re.MULTILINE)
    assert sorted(listed) == MANUAL[1:]


def test_the_manual_stays_short():
    written = [PAGES[page] for page in MANUAL[1:] if "<!-- Written by scripts/reference.py" not in PAGES[page]]
    assert sum(len(text.split()) for text in written) <= 22_600


@pytest.mark.parametrize("page", MANUAL)
def test_shell_examples_parse_with_their_values(page):
    for words in invocations(line for block in shell_blocks(page) for line in block):
        command, rest = split_command(words)
        assert not isinstance(command, click.Group) or all(word in flags_of(command) for word in rest), words
        if not isinstance(command, click.Group):
            command.make_context(command.name, rest, obj=Output.for_arguments([]))


@pytest.mark.parametrize("page", MANUAL)
def test_commands_and_flags_in_the_text_exist(page):
    anywhere = set().union(*map(flags_of, COMMANDS.values()), FOREIGN_FLAGS.get(page, ()))
    for span in spans(page):
        flags = set(FLAG.findall(span))
        # `freshbench NAME RUN` is the title of a process.
        if span.startswith("freshbench ") and span != "freshbench NAME RUN":
            command, rest = split_command(span.split()[1:])
            assert not (isinstance(command, click.Group) and rest) or rest[0].startswith("-"), span
            assert flags <= flags_of(command), span
        elif (span.split()[0],) in COMMANDS:
            assert flags <= flags_of(split_command(span.split())[0]), span
        elif FLAG.match(span):
            assert flags <= anywhere, span


def test_every_command_and_option_is_documented():
    code = [span for page in MANUAL for span in spans(page)]
    code += [line for page in MANUAL for block in shell_blocks(page) for line in block]
    named = {flag for text in code for flag in FLAG.findall(text)}
    for path, command in COMMANDS.items():
        mention = re.compile(rf"(^|freshbench ){' '.join(path)}( |$)")
        assert not path or any(map(mention.search, code)), path
        for option in command.params:
            if isinstance(option, click.Option) and not option.hidden:
                assert named & {*option.opts, *option.secondary_opts}, (path, option.opts)


def test_the_manual_and_the_source_have_the_same_variables():
    packages = ("freshbench", "actors", "suites", "protocol")
    files = [path for name in packages for kind in ("*.py", "*.py.txt") for path in (ROOT / name).rglob(kind)]
    read = {name for path in [*files, ROOT / "npm/launcher.sh"] for name in VARIABLE.findall(path.read_text("utf-8"))}
    documented = {name for page in MANUAL for name in VARIABLE.findall(PAGES[page])}
    # Only the tests read FRESHBENCH_SHARED.
    assert documented - {"FRESHBENCH_SHARED"} == read


@pytest.fixture
def endpoint():
    with Simulator(lambda request: Reply("Answer: 4")) as simulator:
        yield simulator


@pytest.fixture
def follow(project, endpoint):
    """Runs the `freshbench` lines of a page's first example, with the simulator as its server and no cooldown."""

    def follow(page, skip=0, block=0):
        lines = [line.replace("http://localhost:8080/v1", endpoint.url) for line in shell_blocks(page)[block][skip:]]
        lines = [line.removeprefix("uv run ") for line in lines]
        with no_downloads() as mirrors:
            env = {"FRESHBENCH_BASE_URL": endpoint.url, **mirrors}
            return [project(*words, *["--delay", "0"] * (words[0] == "run"), env=env) for words in invocations(lines)]

    return follow


def yaml_blocks(page):
    return [body for kind, body in FENCE.findall(PAGES[page]) if kind == "yaml"]


def test_the_readmes_first_screen_runs(follow, project, endpoint):
    project.write("quiz.yaml", yaml_blocks("README.md")[0])
    demo, run = ends = follow("README.md") + follow("README.md", block=1)
    assert [end.code for end in ends] == [0] * 2, ends
    assert "SYNTHETIC" in demo.out
    assert "quiz" in run.out and len(endpoint.requests) == 3


def test_the_readmes_jobs_run(project, endpoint):
    """Those that need a server of another kind are run with their own pages."""
    project.write("quiz.yaml", yaml_blocks("README.md")[0])
    project.write("tickets.csv", "text,label\nI was charged twice,billing\nIt will not start,other\n")
    jobs = invocations(re.findall(r"^\| \[.*\| `(freshbench .*)` \|$", PAGES["README.md"], re.MULTILINE))
    _, data, prompts, _, _, gate = jobs
    for command, rest in map(split_command, jobs):
        command.make_context(command.name, rest, obj=Output.for_arguments([]))
    runs = [["run", "quiz.yaml", "--output", name] for name in ("baseline.json", "new.json")]
    ends = [project(*words, env={"FRESHBENCH_BASE_URL": endpoint.url}) for words in (data, prompts, *runs, gate)]
    assert [end.code for end in ends] == [0] * 5, ends
    assert len(endpoint.requests) == 2 + 4 * 3


def test_the_tutorial_mends_a_failure_and_pays_once(project):
    page, asked = "docs/tutorial.md", []
    suite, cure = yaml_blocks(page)
    answers = {"France": "The capital of France is Paris.", "planet": "It is Jupiter.", "gas": "They give off oxygen."}

    def serve(request):
        replies = [reply for word, reply in answers.items() if word in request.question]
        asked.extend(replies)
        return Reply(replies[0] if replies else "ready")

    def step(block):
        ends = [project(*words, env={"FRESHBENCH_BASE_URL": server.url}) for words in invocations(block)]
        assert not any(end.code for end in ends), ends
        return ends

    reach, ask, read, regrade, compare = shell_blocks(page)
    with Simulator(serve) as server:
        project.write("quiz.yaml", suite)
        step(reach)
        assert "grader: answer" in step(ask)[-1].out
        assert answers["France"] in step(read)[-1].out
        project.write("quiz.yaml", cure + suite)
        assert "100.0%" in step(regrade)[0].out
        assert "cannot tell" in step(compare)[0].out
    assert len(asked) == 2 * 3


def test_a_gate_fails_the_build_and_leaves_a_junit_file(follow, project):
    run, export = follow("docs/scripts.md")
    assert (run.code, export.code) == (3, 0), (run, export)
    assert (project.folder / "freshbench.xml").read_text().count("<testcase ") == 24


def test_fresh_questions_are_asked_and_written(follow, project, endpoint):
    ends = follow("docs/fresh.md", skip=2)
    assert [end.code for end in ends] == [0, 0], ends
    assert len(endpoint.requests) == 50
    assert (project.folder / "tables-7.jsonl").read_text().count("\n") == 1 + 50


def test_two_prompts_are_compared(follow, project, endpoint):
    project.write("careful.md", "Work step by step.")
    run, report = follow("docs/prompts.md")
    assert (run.code, report.code) == (0, 0), (run, report)
    assert "system-careful" in run.out and "system-careful" in (project.folder / "prompts.html").read_text()
    assert "cannot tell" in run.out and len(endpoint.requests) == 2 * 50


def test_a_table_is_run_sliced_and_exported(follow, project, endpoint):
    project.write("tickets.csv", "id,text,label,team\nT1,Charged twice,billing,north\nT2,It is late,shipping,south\n")
    _, show, _ = ends = follow("docs/data.md")
    assert [end.code for end in ends] == [0] * 3, ends
    assert len(endpoint.requests) == 2
    assert "team" in show.out
    assert "T2" in (project.folder / "results.csv").read_text()


def test_a_new_model_gets_its_scorecard(follow, endpoint):
    ends = follow("docs/scorecard.md")
    assert [end.code for end in ends] == [0] * 4, ends
    # Nothing can be downloaded, which leaves the fresh area.
    assert len(endpoint.requests) == 10 + 60
    assert "Scorecard v" in ends[-1].out and "| Fresh" in ends[-1].out


def test_pocketbenchs_commands_run(follow):
    scenario, inspect, replay = follow("docs/from-pocketbench.md")
    assert scenario.lines[-1]["status"] == "completed"
    assert len(inspect.data["cases"]) == 8
    assert replay.data["changed"] == 0
