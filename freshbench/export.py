"""All the cases of a run, in the formats that other tools read. Each is written as a stream."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import json, structs

from freshbench.files import json_with_list
from freshbench.rows import Row
from freshbench.summary import Summary


def _json(summary: Summary, rows: Iterable[Row]) -> Iterator[bytes]:
    return json_with_list({"schema_version": 1, **structs.asdict(summary)}, "cases", rows)


def _jsonl(summary: Summary, rows: Iterable[Row]) -> Iterator[bytes]:
    return (json.encode(row) + b"\n" for row in rows)


FORMATS: dict[str, Callable[[Summary, Iterable[Row]], Iterator[bytes]]] = {"json": _json, "jsonl": _jsonl}
