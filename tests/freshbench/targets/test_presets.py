import sys

import pytest

from freshbench.targets import presets
from freshbench.targets.presets import preset
from protocol.errors import FreshBenchError


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The current folder, the home folder and all of PATH, with a model file and a llama-server in it."""
    (tmp_path / "my model.gguf").touch()
    (tmp_path / "llama-server").touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


def option(server, name):
    return server.command[server.command.index(name) + 1]


@pytest.mark.parametrize("model", ["m", "gguf", "openai/gpt", "hf.co/some/model", "ollama/hf/model"])
def test_other_names_are_no_presets(model):
    assert preset(model) is None


@pytest.mark.parametrize("folder", ["", "./", "~/", "{home}/"])
def test_gguf_takes_any_kind_of_path(home, folder):
    name, server = preset(f"gguf/{folder.format(home=home)}my model.gguf")
    assert name == option(server, "--alias") == "my model"
    assert option(server, "--model") == str(home / "my model.gguf")
    assert (option(server, "--host"), option(server, "--port")) == ("127.0.0.1", "{port}")
    assert "--jinja" in server.command


@pytest.mark.parametrize("path", ["", "missing.gguf", "~no-such-user/m.gguf", "x" * 5000])
def test_gguf_needs_a_file(home, path):
    with pytest.raises(FreshBenchError, match="no model file"):
        preset(f"gguf/{path}")


def test_a_folder_named_gguf_is_told_from_the_prefix(home, monkeypatch):
    monkeypatch.chdir(home)
    (home / "gguf").mkdir()
    (home / "gguf" / "q4.gguf").touch()
    with pytest.raises(FreshBenchError, match=r"name it as gguf/gguf/q4\.gguf"):
        preset("gguf/q4.gguf")


def test_gguf_needs_llama_server(home):
    (home / "llama-server").unlink()
    with pytest.raises(FreshBenchError, match=r"install llama\.cpp"):
        preset("gguf/my model.gguf")


def test_hf_runs_in_our_own_environment(monkeypatch):
    monkeypatch.setattr(presets, "find_spec", lambda _: True)
    name, server = preset("hf/owner/model")
    assert name == option(server, "serve") == "owner/model"
    assert (server.command[0], option(server, "--host")) == (sys.executable, "127.0.0.1")


def test_hf_needs_the_whole_extra(monkeypatch):
    monkeypatch.setattr(presets, "find_spec", lambda name: name == "transformers")
    with pytest.raises(FreshBenchError, match=r"\.\[local\]"):
        preset("hf/owner/model")


@pytest.mark.parametrize("model", ["hf/", "hf/--trust-remote-code"])
def test_hf_needs_a_repository(model):
    with pytest.raises(FreshBenchError, match="followed by"):
        preset(model)
