"""Makes targets of Python functions. It reads their files, and runs none."""

import ast
import os
import shutil
import sys
from collections.abc import Sequence
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

from msgspec import structs

from freshbench.options.table import TargetOptions
from freshbench.targets.routes import TRUST_ADVICE
from protocol.errors import FreshBenchError
from protocol.plan import FUNCTION_PREFIX, Function, Target


def function_of(model: str, said: TargetOptions) -> Function:
    if said.lent:
        return Function(model.removeprefix(FUNCTION_PREFIX), said.lent.hash)
    typed, colon, name = model.removeprefix(FUNCTION_PREFIX).rpartition(":")
    if not (colon and typed.endswith(".py") and all(part.isidentifier() for part in name.split("."))):
        message = f"'{model}' does not name a function. Write it as python/FILE.py:FUNCTION, like python/app.py:answer."
        raise FreshBenchError(message, code="usage")
    places = [Path(typed).expanduser(), *([Path(said.cwd, typed)] if said.cwd else [])]
    if not (file := next((place.resolve() for place in places if os.path.isfile(place)), None)):  # noqa: PTH113
        raise FreshBenchError(f"There is no file {places[0].absolute()}, which {model} names.", code="usage")
    # A module of a package is imported as one, so that its relative imports work.
    root, module = file.parent, file.stem.replace(".", "_")
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, module = root.parent, f"{root.name}.{module}"
    folders = tuple(dict.fromkeys(map(str, (root, Path(said.cwd or "").resolve()))))
    python = _interpreter(said.python) if said.python else sys.executable
    return _hashed(Function(name, "", str(file), module, folders, python), said)


def _interpreter(named: str) -> str:
    """Its links are not followed, since a virtual environment's Python is known by where its link lies."""
    found = shutil.which(Path(named, "bin", "python")) or shutil.which(named)
    if not found:
        message = f"--python {named} is not found or not executable. Name an interpreter or a virtual environment."
        raise FreshBenchError(message, code="usage")
    return os.path.abspath(found)  # noqa: PTH100


def unbound(target: Target) -> Target:
    """For a target that stopped with no answer. Its function may be mended, since there is nothing to mix with."""
    return structs.replace(target, function=target.function and structs.replace(target.function, hash=""))


def resumed_function(stored: Target, said: TargetOptions, *, own: bool) -> Function:
    function = stored.function
    assert function
    if not function.file and not said.lent:
        raise _refusal(f"{stored.name} was a function in your own Python. Give it again: resume(RUN, model=FUNCTION).")
    if function.file and not own:
        raise _refusal(f"This run asks a Python file of its own choosing. {TRUST_ADVICE}")
    if function.file and not os.path.isfile(function.file):  # noqa: PTH113
        raise _refusal(f"{function.file}, which {stored.name} names, is gone. Put it back, or start a new run.")
    python = _interpreter(said.python) if function.file and said.python else function.python
    today = _hashed(structs.replace(function, python=python), said)
    if function.hash and today.hash != function.hash:
        raise _refusal(
            f"One run cannot mix two programs, and {stored.name} or code that it uses has changed since the run began. "
            "Undo the edit, or start a new run."
        )
    if function.hash and python != function.python:
        raise _refusal(f"One run cannot mix two Pythons: --python was {function.python}. Resume without that.")
    return today


def _hashed(function: Function, said: TargetOptions) -> Function:
    from actors.worker.functions.sources import source_hash

    return structs.replace(function, hash=said.lent.hash if said.lent else source_hash(function))


def takes_only_text(target: Target, said: Sequence[TargetOptions]) -> bool:
    """Whether it can be seen that its function takes one text, and no messages."""
    lent = any(one.model == target.model and one.lent and one.lent.takes_one_text for one in said)
    return lent or bool(target.function and _takes_one_text(target.function))


def _takes_one_text(function: Function) -> bool:
    """The file is not run, so only a plain definition tells. Any other function refuses such a question itself."""
    from actors.worker.functions.host import takes_one_text

    try:
        module = ast.parse(Path(function.file).read_bytes() if function.file else "")
    except (OSError, SyntaxError, ValueError):
        return False
    named = [node for node in ast.walk(module) if function.name in (getattr(node, "name", ""), getattr(node, "id", ""))]
    match [node for node in named if not isinstance(getattr(node, "ctx", None), ast.Load)]:
        case [ast.FunctionDef(decorator_list=[], args=written) | ast.AsyncFunctionDef(decorator_list=[], args=written)]:
            stand_in: Any = lambda: None  # noqa: E731
            every = (*written.posonlyargs, *written.args, *written.kwonlyargs)
            stand_in.__signature__ = Signature(list(map(_parameter, every)))
            return not written.vararg and takes_one_text(stand_in)
    return False


def _parameter(written: ast.arg) -> Parameter:
    # Any other name may be an alias of a list.
    annotation = "str" if not written.annotation or ast.unparse(written.annotation) == "str" else "list"
    return Parameter(written.arg, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _refusal(message: str) -> FreshBenchError:
    return FreshBenchError(message, code="resume_refused")
