"""Model names that bring their own server. Each listens on loopback only."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from protocol.errors import FreshBenchError
from protocol.plan import Server

_LOOPBACK = ("--host", "127.0.0.1", "--port", "{port}")
# What `transformers serve` imports. Transformers alone is often there without the rest.
_LOCAL_EXTRA = ("transformers", "torch", "fastapi", "uvicorn", "openai")
# The first start includes the download of the weights.
_DOWNLOAD_TIMEOUT_S = 3600.0


def preset(model: str) -> tuple[str, Server] | None:
    """The model name to send and the server that answers to it, or None if the name is not a preset's."""
    if model.startswith("gguf/"):
        return _gguf(model.removeprefix("gguf/"))
    if model.startswith("hf/"):
        return _hf(model.removeprefix("hf/"))
    return None


def _gguf(typed: str) -> tuple[str, Server]:
    # Not resolved: the parts of a split model are found by their names, which links in a hub's cache would lose.
    path = Path(os.path.expanduser(typed)).absolute()  # noqa: PTH111 - Path's own raises for an unknown user
    if not os.path.isfile(path):  # noqa: PTH113 - Path's own raises for a name that is too long
        cure = (
            f"The first gguf/ is a prefix, not a folder, so name it as gguf/gguf/{typed}."
            if os.path.isfile(f"gguf/{typed}")  # noqa: PTH113
            else "Download a .gguf file, for example from Hugging Face, and name it as "
            "gguf/relative/path.gguf, gguf/~/path.gguf or gguf//absolute/path.gguf."
        )
        raise FreshBenchError(f"There is no model file at {path}. {cure}", code="usage")
    if not shutil.which("llama-server"):
        raise FreshBenchError(
            "gguf/ needs llama-server, which is not on PATH. It is part of llama.cpp: `brew install llama.cpp`, or see "
            "https://github.com/ggml-org/llama.cpp.",
            code="usage",
        )
    command = ("llama-server", "--model", str(path), "--alias", path.stem, "--jinja", *_LOOPBACK)
    return path.stem, Server(command, str(Path.cwd()))


def _hf(repository: str) -> tuple[str, Server]:
    if not repository or repository.startswith("-"):
        message = "hf/ must be followed by a Hugging Face repository, as in hf/HuggingFaceTB/SmolLM2-135M-Instruct."
        raise FreshBenchError(message, code="usage")
    if not all(map(find_spec, _LOCAL_EXTRA)):
        raise FreshBenchError(
            "hf/ needs FreshBench's `local` extra, which brings Transformers and PyTorch (several GB). In the clone, "
            "run `uv tool install '.[local]'` or `pip install '.[local]'`, or put `--extra local` after "
            "`uv run`.",
            code="usage",
        )
    # By module, since a tool's own environment is not on PATH.
    command = (sys.executable, "-P", "-m", "transformers.cli.transformers", "serve", repository, *_LOOPBACK)
    return repository, Server(command, str(Path.cwd()), _DOWNLOAD_TIMEOUT_S)
