"""`scripts/verify`, run on a miniature project that has the real gate."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from scripts import gate
from tests.providers import MESSAGE, completion, openai_error, scripted

SETTINGS = """
[tool.ruff]
line-length = 120
lint.select = ["F"]
[tool.mypy]
files = ["high"]
[tool.importlinter]
root_packages = ["high", "low"]
[[tool.importlinter.contracts]]
name = "One way"
type = "layers"
layers = ["high", "low"]
"""
KEYS = ("OPENAI_API_KEY", "ANTHROPIC_BASE_URL", "OLLAMA_HOST", "HF_TOKEN")
NO_KEYS = 'import os\n\n\ndef test_keys():\n    assert "planted-value" not in os.environ.values()\n'


@pytest.fixture
def verify(project):
    for name in ("high/__init__.py", "low/__init__.py", "tests/__init__.py", "tests/conftest.py"):
        project.write(name, "")
    project.write("pyproject.toml", SETTINGS)
    project.write("tests/test_keys.py", NO_KEYS)
    project.write("scripts/gate.py", Path(gate.__file__).read_text())

    def verify(*arguments, **env):
        command = [sys.executable, "scripts/gate.py", *arguments]
        return subprocess.run(command, cwd=project.folder, env=project.env | env, capture_output=True, text=True)

    return verify


def test_a_scope_runs_its_own_tests_without_keys(project, verify):
    project.write("tests/suites/test_wrong.py", "def test_wrong():\n    assert 1 == 2\n")
    core = verify("core", **dict.fromkeys(KEYS, "planted-value"))
    assert core.returncode == 0, core.stdout + core.stderr
    assert "1 passed" in core.stdout
    full = verify()
    assert full.returncode == 1
    assert "1 failed, 1 passed" in full.stdout


def test_every_static_fault_is_reported(project, verify):
    project.write("high/__init__.py", f"import os\nnumber: int = 'one'  # {gate.PLACEHOLDERS[0]}\n")
    project.write("low/__init__.py", "import high\n")
    ended = verify()
    assert ended.returncode == 1
    for check in ("placeholders", "lint", "format", "types", "layers"):
        assert f"FAILED: {check}" in ended.stdout


@pytest.mark.parametrize(
    ("name", "content", "claim"),
    [
        ("tests/conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n", "sabotaged"),
        ("tests/conftest.py", "def pytest_runtest_call():\n    raise OSError\n", "a sound test passes"),
        ("ruff.toml", '[lint]\nignore = ["F"]\n', "a lint error"),
        ("bin/git", "#!/bin/sh\nexit 1\n", "a planted placeholder"),
    ],
)
def test_the_gate_refuses_when_a_probe_cannot_fail(project, verify, name, content, claim):
    (project.folder / project.write(name, content)).chmod(0o755)
    ended = verify(PATH=f"{project.folder / 'bin'}:{os.environ['PATH']}")
    assert ended.returncode == 1
    assert "cannot be trusted" in ended.stderr
    assert claim in ended.stderr.splitlines()[-1]
    assert "== " not in ended.stdout


def test_every_test_file_is_in_one_scope():
    scoped = sorted(name for scope in ("core", *gate.SCOPES) for name in gate.files_of(scope))
    files = (path for pattern in ("test_*.py", "*_test.py") for path in (gate.ROOT / "tests").rglob(pattern))
    assert scoped == sorted(str(path.relative_to(gate.ROOT)) for path in files)
    for starts in gate.SCOPES.values():
        for start in starts:
            assert any(name.startswith(f"tests/{start}") for name in scoped), start


def live(project, **env):
    with mock.patch.dict(os.environ, project.env | env, clear=True):
        return gate.live(["arc_challenge"], project.folder)


def test_live_has_nothing_to_do_without_keys(project, capfd):
    with scripted(lambda _: (404, b"")) as mirror:
        assert live(project, HF_ENDPOINT=mirror.url)
    assert "Nothing to do" in capfd.readouterr().out
    assert not mirror.requests


def test_live_reports_each_failure(project, capfd):
    with scripted(lambda _: (401, openai_error("Incorrect API key"))) as server:
        keys = {"OPENAI_API_KEY": "wrong-key", "OLLAMA_API_KEY": "other-key"}
        assert not live(project, **keys, OPENAI_BASE_URL=server.url, OLLAMA_HOST=server.url, HF_ENDPOINT=server.url)
    said = capfd.readouterr().out
    for failure in ("openai", "ollama has a key and no model", "downloads"):
        assert f"FAILED: {failure}" in said


def test_live_asks_each_provider_once_and_downloads(project, shared):
    with (
        scripted(lambda request: MESSAGE if request.path.endswith("/messages") else completion()) as server,
        scripted(lambda request: (shared / "data/arc-challenge" / request.path.split("/")[-1]).read_bytes()) as mirror,
    ):
        env = {"HF_ENDPOINT": mirror.url, "VERIFY_ANTHROPIC_MODEL": "chosen"}
        for provider in ("OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER"):
            env |= {f"{provider}_API_KEY": "test-key", f"{provider}_BASE_URL": server.url}
        assert live(project, **env)
    asked = [request.body["model"] for request in server.requests]
    assert asked == ["gpt-4o-mini", "chosen", "gemini-flash-lite-latest", "openai/gpt-4o-mini"]
    assert len(mirror.requests) == 2
