"""Puts together the code that a reply offers as its solution, without its examples. It is parsed and never run."""

import ast
import copy
import re

from protocol.answers import Response
from suites.graders import python_source as source
from suites.graders.code_blocks import Block, fenced_and_bare
from suites.graders.python_source import DEFINITIONS, FUNCTIONS, IMPORTS, Statements

_PLACEHOLDERS = (ast.Expr, ast.Pass, ast.Raise, ast.Return)


class NotPython(Exception):
    """The reply offers a solution that does not parse."""


def solution(response: Response, prelude: Statements, tests: Statements, entry_point: str | None) -> str:
    """Empty where the reply has no code. Of two definitions of one name the later counts, as in Python."""
    wanted = {entry_point} if entry_point else source.free(tests)
    signature = next((one for one in reversed(prelude) if isinstance(one, FUNCTIONS) and one.name == entry_point), None)
    broken = False
    try:
        for blocks in fenced_and_bare(response.content):
            attempts = [block for block in blocks if wanted.intersection(re.findall(r"\bdef (\w+)", block.text))]
            # A version that the token limit cut short does not replace a whole one.
            if attempts and not attempts[-1].parts and not response.truncated:
                raise NotPython
            parts = _parts(blocks, wanted, signature)
            if any(_defines(part, wanted) for part in parts):
                return source.unparse(_without_examples(parts, wanted))
            broken |= any(not block.parts and re.search(r"(?m)^[ \t]*+(def|return)\b", block.text) for block in blocks)
    except (RecursionError, ValueError):
        raise NotPython from None
    if broken:
        raise NotPython
    return ""


def _defines(statements: Statements, names: set[str]) -> bool:
    return any(source.bound(statement) & names for statement in statements)


def _is_body(statements: Statements) -> bool:
    return any(isinstance(node, ast.Return | ast.Yield) for node in source.outside_definitions(statements))


def _parts(
    blocks: list[Block], wanted: set[str], signature: ast.FunctionDef | ast.AsyncFunctionDef | None
) -> list[Statements]:
    """The statements of each block that can stand in a module. A body gets the signature, if nothing else has it."""
    parsed = [block.parts for block in blocks if block.parts]
    whole = [head + rest for head, rest in parsed if not _is_body(head + rest)]
    written = [
        [one for one in part if not (isinstance(one, FUNCTIONS) and one.name in wanted and source.is_empty(one.body))]
        for part in whole
    ]
    if any(_defines([one for one in part if not isinstance(one, IMPORTS)], wanted) for part in written):
        return written
    if signature is None:
        return whole
    chosen: Statements = []
    chosen_lines: set[str] = set()
    for head, rest in parsed:
        body, beside = (head, rest) if _is_body(head) else (head + rest, [])
        if _is_body(body) or (not chosen and any(isinstance(one, ast.Pass | ast.Raise) for one in body)):
            lines = {line.strip() for line in source.unparse(body).split("\n")}
            # An explanation that quotes some of the lines is no new version.
            if not lines <= chosen_lines:
                function = copy.copy(signature)
                # A prompt may begin the body, say with an import.
                function.body = [one for one in signature.body if not isinstance(one, _PLACEHOLDERS)] + body
                chosen, chosen_lines = [function, *beside], lines
    return [*written, chosen] if chosen else whole


def _without_examples(parts: list[Statements], wanted: set[str]) -> Statements:
    everything = [statement for part in parts for statement in part]
    definitions: Statements = [one for one in everything if isinstance(one, DEFINITIONS)]
    tested = wanted & {name for one in definitions for name in source.bound(one)}
    needed = wanted | source.free(definitions)
    future: Statements = []
    kept: Statements = []
    solved = False
    for part in parts:
        defines = _defines(part, wanted) or any(isinstance(one, DEFINITIONS) for one in part)
        for statement in part:
            if isinstance(statement, DEFINITIONS):
                kept.append(statement)
            elif isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
                future.append(statement)
            elif isinstance(statement, IMPORTS) or (
                (defines or not solved) and not _is_example(statement, tested, needed)
            ):
                kept.append(_forgiven(statement))
        solved |= _defines(part, wanted)
    return future + kept


def _is_example(statement: ast.stmt, tested: set[str], needed: set[str]) -> bool:
    if isinstance(statement, ast.If) and "__name__" in source.mentioned(ast.walk(statement.test)):
        return True
    nodes = source.outside_definitions([statement])
    called = source.mentioned(node.func for node in nodes if isinstance(node, ast.Call))
    return bool(called & tested) and not source.bound(statement) & needed


def _forgiven(statement: ast.stmt) -> ast.stmt:
    """What is left may be set-up or more of an example. If it fails, the tests will show whether that matters."""
    return ast.Try([statement], [ast.ExceptHandler(ast.Name("Exception"), None, [ast.Pass()])], [], [])
