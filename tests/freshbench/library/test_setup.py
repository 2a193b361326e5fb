import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from freshbench.base.settings import Settings
from freshbench.library.project import set_up
from freshbench.simulator import Reply, Simulator
from protocol.errors import FreshBenchError

KEY = "sk-planted-0123456789abcdef"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("FRESHBENCH_", "GIT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return tmp_path


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout.splitlines()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("root", "files"),
    [
        (".", {}),
        (".", {".gitignore": b"*.log"}),
        (".", {".gitignore": b"\xef\xbb\xbf/.env\r\n*.log\r\n"}),
        (".", {".gitignore": b"/.env\n/benchmarks/private/\n/results/\n!.env\n!*/\n!*.yaml\n"}),
        (".", {"benchmarks/.gitignore": b"!private/\n", "benchmarks/private/.gitignore": b"*\n!*.yaml\n"}),
        (".", {"results/.gitignore": b"!*\n"}),
        ("a b/[c]", {".gitignore": b"!.env\n!**/private/**\n"}),
    ],
)
@pytest.mark.parametrize("repository_first", [True, False])
def test_git_really_ignores_what_is_private(here, root, files, repository_first):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)
    if repository_first:
        git("init")
    assert set_up(Path(root)).checked_with_git == repository_first
    for name in (".env", "benchmarks/private/x.yaml", "results/x.json", "public.txt"):
        Path(root, name).touch()
    git("init")
    git("add", ".")
    assert {Path(name).name for name in git("ls-files")} == {".gitignore", "public.txt"}
    assert all(Path(name).read_bytes().startswith(data) for name, data in files.items())
    before, again = contents(here), set_up(Path(root))
    assert (contents(here), again.created, again.updated, again.tracked) == (before, [], [], [])


def test_an_ignore_file_that_git_cannot_read_is_refused(here):
    Path(".gitignore").write_text("*.log\n", encoding="utf-16")
    with pytest.raises(FreshBenchError, match="UTF-16"):
        set_up(here)


def test_files_that_git_holds_already_are_named(project):
    project.write(".env", f"FRESHBENCH_API_KEY={KEY}")
    project.sums(1, "benchmarks/private/own.yaml")
    git("-C", project.folder, "init")
    git("-C", project.folder, "add", ".")
    ended = project("init", "--json")
    assert (ended.code, ended.data["tracked"]) == (1, [".env", "benchmarks/private/own.yaml"])
    assert "git rm" in ended.error["message"]
    assert not (project.folder / "benchmarks/private/starter.yaml").exists()


def test_the_starter_suite_runs_as_it_is(project):
    assert project("init").code == 0
    answers = iter(["75 melons are left.", "It calls at Tilby.", '```json\n{"lamps": 4, "chairs": 11}\n```'])
    with Simulator(lambda request: Reply(next(answers))) as server:
        ended = project.run(server.url, "--private-only")
    assert (ended.score["passed"], ended.score["selected"], ended.err.count("Skipped")) == (3, 3, 0)


def test_a_broken_suite_hides_no_other(project):
    project.write("benchmarks/private/a.yaml", "questions: [")
    project.sums(2, "benchmarks/private/b.yaml")
    project.write("benchmarks/private/c.txt", "")
    ended = project("list", "--json")
    broken, sums, examples = ended.data["suites"]
    assert "a.yaml" in broken["problem"]
    assert (sums["kind"], sums["questions"], examples["kind"]) == ("private", 2, "example")
    assert "c.txt" in ended.err
    assert all(text in project("list").out for text in ("BROKEN", sums["fingerprint"], examples["fingerprint"]))


def test_config_show_gives_sources_and_no_secret(project):
    project.write(".env", f"FRESHBENCH_MODEL=a\nFRESHBENCH_API_KEY={KEY}\n\n{KEY}\nfreshbench_base_url={KEY}\n")
    env = {"FRESHBENCH_BASE_URL": f"http://me:a/{KEY}@127.0.0.1:1/v1?key={KEY}"}
    env |= {"OPENAI_API_KEY": KEY, "OLLAMA_HOST": f"me:{KEY}@127.0.0.1:1"}
    ended, shown = project("config", "show", "--json", env=env), project("config", "show", env=env)
    assert ended.data["settings"] == {
        "FRESHBENCH_DATA": {"value": project.env["FRESHBENCH_DATA"], "source": "environment"},
        "FRESHBENCH_SANDBOX": {"value": None, "source": "default"},
        "FRESHBENCH_BASE_URL": {"value": "http://***@127.0.0.1:1/v1?***", "source": "environment"},
        "FRESHBENCH_MODEL": {"value": "a", "source": ".env"},
        "FRESHBENCH_API_KEY": {"value": "***", "source": ".env"},
        "FRESHBENCH_RESULTS": {"value": "results", "source": "default"},
        "FRESHBENCH_CACHE": {"value": str(project.folder / ".cache"), "source": "environment"},
        "OPENAI_API_KEY": {"value": "***", "source": "environment"},
        **{
            f"{name}_API_KEY": {"value": None, "source": "default"}
            for name in ("ANTHROPIC", "GEMINI", "OPENROUTER", "OLLAMA")
        },
        "OLLAMA_HOST": {"value": "***@127.0.0.1:1", "source": "environment"},
    }
    assert "line 4 cannot be read" in ended.err
    assert "Did you mean FRESHBENCH_BASE_URL?" in ended.err
    assert "environment" in shown.out
    assert KEY not in ended.out + ended.err + shown.out + shown.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_dotenv_as_editors_save_it(here, encoding, newline):
    Path(".env").write_text('SIZE=7b\n\nexport FRESHBENCH_MODEL = "é-${SIZE}" # mine\n', encoding, newline=newline)
    assert (Settings().lookup("FRESHBENCH_MODEL"), Settings().notes()) == (("é-7b", ".env"), [])


@pytest.mark.parametrize(
    "line",
    [
        f"FRESHBENCH_MODEL: {KEY}",
        f"set FRESHBENCH_MODEL={KEY}",
        f'$env:FRESHBENCH_MODEL="{KEY}"',
        f'FRESHBENCH_MODEL="{KEY}',
        f'FRESHBENCH_MODEL="m\nOTHER={KEY}"',
        f"FRESHBENCH_MODEL=mFRESHBENCH_API_KEY={KEY}",
        f"FRESHBENCH_MODEL=“{KEY}”",
    ],
)
def test_a_malformed_setting_is_refused_by_line(here, line):
    Path(".env").write_text(f"A=1\n\n{line}\n", "utf-8")
    with pytest.raises(FreshBenchError, match="line 3: FRESHBENCH_MODEL") as refusal:
        Settings().masked()
    assert KEY not in str(refusal.value)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bash"), reason="needs bash 4.4 or later")
def test_completion_installs_once_and_works_in_bash(project):
    project.write(".bashrc", "alias mine=true")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"HOME": str(project.folder), "XDG_DATA_HOME": "", "SHELL": "/bin/bash", "PATH": path}
    for _ in range(2):
        assert project("--install-completion", env=env).code == 0
    assert len((project.folder / ".bashrc").read_text().splitlines()) == 2
    script = ". ~/.bashrc; COMP_WORDS=(freshbench doctor --ti); COMP_CWORD=2; _freshbench_completion freshbench; "
    bash = subprocess.run(["bash", "-c", script + "echo $COMPREPLY"], env=project.env | env, capture_output=True)
    assert bash.stdout == b"--timeout\n"
    assert "compdef" in project("--show-completion", "zsh", "--json").data["script"]


def test_utf16_appended_to_utf8_is_refused(here):
    Path(".env").write_bytes(b"FRESHBENCH_MODEL=m\r\n" + f"FRESHBENCH_API_KEY={KEY}\r\n".encode("utf-16-le"))
    with pytest.raises(FreshBenchError, match="Save it as UTF-8"):
        Settings().masked()


def test_a_legacy_encoding_matters_only_in_a_value(here):
    Path(".env").write_text("# café\nFRESHBENCH_RESULTS=out\nFRESHBENCH_MODEL=modèle\n", "cp1252")
    assert Settings()["FRESHBENCH_RESULTS"] == "out"
    with pytest.raises(FreshBenchError, match=r"line 3.*UTF-8"):
        Settings().get("FRESHBENCH_MODEL")
