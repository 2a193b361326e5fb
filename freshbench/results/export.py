"""All the cases of a run, in the formats that other tools read. Each is written as a stream."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import UNSET, json, structs

from freshbench.base.files import json_with_lists
from freshbench.base.wording import printable, repeated, without_middle
from freshbench.results.manifest import Manifest
from freshbench.results.phrases import not_comparable
from freshbench.results.rows import Row
from freshbench.results.scores.published import for_people
from freshbench.results.summary import Summary
from freshbench.results.transcript import reply_text
from protocol.answers import OTHER_COUNTS

_CSV_CASE = (
    "target",
    "suite",
    "suite_label",
    "question_id",
    "category",
    "repetition",
    "verdict",
    "reason",
    "partial_score",
    "extracted",
    "attempts",
)
_CSV_RESPONSE = (
    "content",
    "reasoning_content",
    "finish_reason",
    "prompt_tokens",
    "completion_tokens",
    "reasoning_tokens",
    "time_to_first_token_ms",
    "tokens_per_second",
    "latency_ms",
    "cost_usd",
)
# After the others, since a script may read columns by their place.
_CSV_LAST = ("malformed", "served_model")
_LONGEST_JUNIT_REPLY = 10_000
_FORMULA = re.compile(r"\t|\s*[=+\-@＝＋－＠]")
_NOT_XML = re.compile("[\ufffe\uffff]")
_XML_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def _json(summary: Summary, rows: Iterable[Row], manifest: Manifest) -> Iterator[bytes]:
    return json_with_lists({"schema_version": 1, **structs.asdict(summary), "manifest": manifest}, cases=rows)


def _jsonl(summary: Summary, rows: Iterable[Row], manifest: Manifest) -> Iterator[bytes]:
    return (json.encode(row) + b"\n" for row in rows)


def _cell(value: object) -> object:
    """A spreadsheet runs a cell that begins like a formula, even after blank space, unless an apostrophe leads."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _csv(summary: Summary, rows: Iterable[Row], manifest: Manifest) -> Iterator[bytes]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    # Without the mark, Excel reads UTF-8 as a legacy code page.
    buffer.write("\ufeff")
    middle = "tool_calls", "labels", "prompt", "grader"
    ending = *_CSV_LAST, "metadata", "scorer_score", *OTHER_COUNTS, "turns", "wrong_turn", "transcript"
    writer.writerow(["run_id", *_CSV_CASE, *_CSV_RESPONSE, *middle, *ending])
    for row in rows:
        response = row.response or {}
        calls = json.encode(response["tool_calls"]).decode() if response.get("tool_calls") else None
        parts = row.prompt, row.grader, row.metadata
        *question, metadata = (None if part is UNSET else bytes(part).decode() for part in parts)
        cells = [*(getattr(row, name) for name in _CSV_CASE), *map(response.get, _CSV_RESPONSE)]
        last = *map(response.get, _CSV_LAST), metadata, row.scorer_score, *map(response.get, OTHER_COUNTS)
        turns = row.turns, row.wrong_turn, json.encode(row.transcript).decode() if row.transcript else None
        writer.writerow(map(_cell, [summary.run_id, *cells, calls, " ".join(row.labels), *question, *last, *turns]))
        yield buffer.getvalue().encode()
        buffer.seek(0)
        buffer.truncate()


def _escaped(value: object) -> str:
    from xml.sax.saxutils import escape  # It loads an HTTP client, which `runs` and `show` would pay for.

    # XML cannot hold most control characters, not even escaped.
    return escape(_NOT_XML.sub("", printable(str(value))), _XML_ENTITIES)


def _tag(name: str, /, **attributes: object) -> str:
    values = (f' {key}="{_escaped(value)}"' for key, value in attributes.items())
    return f"<{name}{''.join(values)}>"


def _with_reply(row: Row) -> str:
    if row.withheld or not row.response:
        return row.reason
    return f"{row.reason}\n\nReply:\n{without_middle(reply_text(row.response), _LONGEST_JUNIT_REPLY)}"


def _junit(summary: Summary, rows: Iterable[Row], manifest: Manifest) -> Iterator[bytes]:
    """This ends up in CI logs, so it holds a reply only where it could hold the question."""
    figures = [target.overall for target in summary.targets]
    totals: dict[str, Any] = {
        "tests": sum(one.cases for one in figures),
        "failures": sum(one.failed for one in figures),
        "errors": sum(one.cases - one.resolved for one in figures),
        "time": summary.elapsed_s,
    }
    name = " ".join([", ".join(dict.fromkeys(summary.suite_labels)), *for_people(summary.labels)])
    name = ". ".join(filter(None, [name, not_comparable(summary.scores)]))
    opening = _tag("testsuites", name=f"FreshBench {summary.run_id}", **totals) + _tag("testsuite", name=name, **totals)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{opening}\n'.encode()
    for row in rows:
        seconds = ((row.response or {}).get("latency_ms") or 0) / 1000
        title = repeated(row.question_id, row.repetition)
        case = _tag("testcase", classname=f"{row.target}.{row.suite}.{row.category}", name=title, time=f"{seconds:.3f}")
        problem = {"fail": "failure", "unresolved": "error"}.get(row.verdict)
        # GitLab shows the text, and others the message.
        told = f"{_tag(problem, message=row.reason)}{_escaped(_with_reply(row))}</{problem}>" if problem else ""
        yield f"{case}{told}</testcase>\n".encode()
    yield b"</testsuite></testsuites>\n"


FORMATS: dict[str, Callable[[Summary, Iterable[Row], Manifest], Iterator[bytes]]] = {
    "json": _json,
    "jsonl": _jsonl,
    "csv": _csv,
    "junit": _junit,
}
