"""Refuses the targets that can be seen to take no images without asking them."""

import ast
from collections.abc import Sequence
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

from freshbench.options.table import TargetOptions
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Function, Target


def check_take_images(targets: Sequence[Target], said: Sequence[TargetOptions], question: str) -> None:
    lent = {one.model for one in said if one.lent and one.lent.takes_one_text}
    for target in targets:
        if target.function:
            blind, cure = target.model in lent or _takes_one_text(target.function), "Give it a `messages` parameter."
        else:
            blind, cure = target.provider == AGENT or bool(target.harness), "Leave out either."
        if blind:
            message = f"{target.name} takes only text, and the question '{question}' has images."
            raise FreshBenchError(f"{message} {cure}", code="usage")


def _takes_one_text(function: Function) -> bool:
    """The file is not run, so only a plain definition tells. Any other function refuses such a question itself."""
    from actors.worker.functions.host import takes_one_text

    try:
        module = ast.parse(Path(function.file).read_bytes() if function.file else "")
    except (OSError, SyntaxError, ValueError):
        return False
    named = [node for node in ast.walk(module) if function.name in (getattr(node, "name", ""), getattr(node, "id", ""))]
    match named:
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
