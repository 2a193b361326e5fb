"""Flags, config keys, Python keywords and the TUI's form make the same request, because they share one table."""

import runpy
from pathlib import Path

import pytest

from freshbench.base.settings import Settings
from freshbench.cli.commands.run import run
from freshbench.options.request import read_keywords, run_request
from freshbench.options.table import OPTIONS, RUN_OPTIONS, RunRequest, TargetOptions
from freshbench.simulator import Simulator
from freshbench.targets.resolving import new_target, resumed_targets
from freshbench.tui.launch.fields import form_request
from protocol.errors import FreshBenchError
from tests.freshbench.test_python_api import python
from tests.harness import ROOT, adder

# A valid value of each kind, as text that is also YAML.
SAMPLES = {
    "wording": "Briefly, {{ prompt }}",
    **dict.fromkeys(("count", "number", "dollars", "count or auto"), "1"),
    **dict.fromkeys(("text", "texts", "path"), "word"),
    "encoding": "latin1",
    "choice": "paper",
    "object": '{"a": [1, true]}',
    "headers": "X-Team=a",
    "price": "0.15,0.6",
    "shares": "algebra=60%",
}
SPELLINGS = [
    (option, flag)
    for option in RUN_OPTIONS
    if option.name != "config"
    for spelling in option.spellings
    for flag in spelling.split("/")
    if flag.startswith("--")
]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sample(option):
    named = {"base_urls": "http://127.0.0.1:2/v1", "harness": "terminus-2", "provider": "responses"}
    return named.get(option.name) or SAMPLES.get(option.kind)


def by_flags(*words):
    given = run.make_context("run", list(words)).params
    return run_request(given.pop("suites"), given)


def by_keywords(**keywords):
    return run_request([], read_keywords("run", RUN_OPTIONS, keywords))


def by_config(text):
    Path("c.yaml").write_text(text)
    return run_request([], {"config": "c.yaml"})


def value_in(request, option):
    return getattr(request.targets[0] if option.per_target else request, option.name)


@pytest.mark.parametrize(("option", "flag"), SPELLINGS, ids=[flag for _, flag in SPELLINGS])
def test_every_flag_is_a_keyword_and_a_key(option, flag):
    key, text = flag[2:].replace("-", "_"), sample(option)
    request = by_flags(flag, text) if text else by_flags(flag)
    assert value_in(request, option) != value_in(RunRequest(), option)
    assert by_keywords(**{key: text or True}) == request
    if option.label:
        assert form_request([], {option.flag[2:]: text or "yes"}) == request
    line = f"{key}: {text or 'true'}"
    if option.secret:
        with pytest.raises(FreshBenchError, match="may not be written in a file"):
            by_config(line)
    else:
        config = f"targets:\n- name: n\n  {line}" if option.own else line
        assert value_in(by_config(config), option) == value_in(request, option)


def test_flags_beat_a_config_and_headers_add_to_its_own():
    Path("c.yaml").write_text("rpm: 5\nallow_remote: true\nheaders: {A: '1'}\ntargets: [a, {model: b, delay: 1}]")
    request = by_keywords(config="c.yaml", model=["b", "c"], header="B: 2", allow_remote=False)
    shared = {"requests_per_minute": 5, "headers": {"A": "1", "B": "2"}}
    assert request.targets == [TargetOptions(model="b", delay=1, **shared), TargetOptions(model="c", **shared)]
    assert not request.allow_remote


def test_two_names_of_one_option():
    assert by_keywords(tag="a", tags=["b"]).tags == ("a", "b")
    with pytest.raises(FreshBenchError, match="line 2: `rpm` is another name for `requests_per_minute`"):
        by_config("requests_per_minute: 1\nrpm: 2")


def test_an_empty_text_is_an_unset_variable_in_a_flag_and_a_slip_in_a_config():
    assert by_flags("--api-key", "").targets == [TargetOptions(api_key="")]
    with pytest.raises(FreshBenchError, match="`tags` is empty"):
        by_config("tags: [a, '']")


@pytest.mark.parametrize("option", [each for each in RUN_OPTIONS if each.per_target], ids=lambda each: each.name)
def test_resume_lets_a_target_change_just_as_the_table_says(option):
    stored, _ = new_target(TargetOptions(model="m", base_urls=("http://127.0.0.1:1/v1",)), Settings())
    text = sample(option)
    changed = (by_flags(option.flag, text) if text else by_flags(option.flag)).targets
    if option.resumable:
        assert len(resumed_targets([stored], changed, Settings(), own=True)) == 1
    else:
        with pytest.raises(FreshBenchError, match=f"{option.flag} was"):
            resumed_targets([stored], changed, Settings(), own=True)


def test_the_reference_pages_are_current():
    pages = runpy.run_path(ROOT / "scripts/reference.py")["pages"]()
    assert all(option.help in pages["options.md"] for option in OPTIONS.values())
    for name, page in pages.items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == page, "Run: uv run scripts/reference.py"


def test_python_estimates_and_runs_a_config_without_the_command_line(project):
    project.write(
        "c.yaml", f"suites: {project.sums(3)}\ninclude_private: true\nrpm: 100000\noutput: out.json\ndelay: 0"
    )
    code = """
        import sys, freshbench
        print(freshbench.run(config="c.yaml").status, {"click", "freshbench.cli"} & {*sys.modules})
        print(freshbench.run(config="c.yaml", dry_run=True, output="other.json").requests)
    """
    with Simulator(adder) as server:
        assert python(project, code, server.url) == "completed set()\n3\n"
    assert len(server.requests) == 3
    assert '"prompt"' in (project.folder / "out.json").read_text()
