"""Data files pinned by their content. No row is given out before its file's hash, schema and row count are verified."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import msgspec

from protocol.errors import FreshBenchError
from suites.parsing.nodes import MAX_FILE_MB, Invalid
from suites.tables.cells import folded
from suites.tables.reading import read_table


class Unavailable(Exception):
    """Why a data file cannot be used, as a clause."""


def unavailable(title: str, cause: object, advice: str) -> FreshBenchError:
    return FreshBenchError(f"{title} is UNAVAILABLE: {cause}. {advice}", code="unavailable")


def is_web_page(content: bytes) -> bool:
    return content[:100].lstrip().lower().startswith((b"<!doctype", b"<html"))


@dataclass(frozen=True)
class Pin:
    """A file of rows: .parquet, or .jsonl, .json, .csv or .tsv, which may also end in .gz."""

    url: str
    _: KW_ONLY
    sha256: str
    # 0 where it is not known.
    size_bytes: int
    rows: int
    # The fields that every row has, with their types, such as {"choices": list[str]}.
    schema: Mapping[str, Any]
    # Which of a benchmark's several files this is, such as a language or a year.
    part: str = ""
    # Of a .json file that is one object: the key of its list of rows. Without one, each line is a row.
    rows_key: str = ""
    # Of a .csv or .tsv file that has no header: the names of its columns.
    header: Sequence[str] = ()

    @property
    def most_bytes(self) -> int:
        return self.size_bytes or MAX_FILE_MB * 10**6

    @property
    def file_name(self) -> str:
        return self.url.partition("?")[0].rpartition("/")[2]

    def path(self, cache: Path) -> Path:
        return cache / "benchmarks" / f"{self.sha256[:16]}-{self.file_name}"

    def verify(self, content: bytes, origin: object) -> list[dict[str, Any]]:
        """The rows of `content`, which came from `origin`."""
        self._check_hash(content, origin)
        try:
            rows = self._decode(content)
            for field, kind in self.schema.items():
                msgspec.convert([row[field] for row in rows], list[kind])  # type: ignore[valid-type]
        except KeyError as error:
            raise Unavailable(f"{origin} does not fit its schema: a row lacks the field {error}") from None
        except Invalid as invalid:
            raise Unavailable(f"{origin} does not fit its schema ({invalid.problems[0].advice})") from None
        except (ValueError, OSError) as error:
            raise Unavailable(f"{origin} does not fit its schema ({error})") from None
        if len(rows) != self.rows:
            raise Unavailable(f"{origin} has {len(rows):,} rows, not {self.rows:,}")
        return rows

    def read(self, cache: Path) -> list[dict[str, Any]]:
        return self.verify(self._content(cache), self.path(cache))

    def check(self, cache: Path) -> None:
        """By the hash alone, which is enough where the pin is known to describe its file rightly."""
        self._check_hash(self._content(cache), self.path(cache))

    def _content(self, cache: Path) -> bytes:
        path = self.path(cache)
        try:
            with path.open("rb") as file:
                return file.read(self.most_bytes + 1)
        except FileNotFoundError:
            raise Unavailable(f"{self.file_name} has not been downloaded") from None
        except OSError as error:
            raise Unavailable(f"{path} cannot be read ({error.strerror})") from None

    def _check_hash(self, content: bytes, origin: object) -> None:
        if (found := hashlib.sha256(content).hexdigest()) != self.sha256:
            raise Unavailable(f"{origin} {self._mismatch(content, found)}")

    def _mismatch(self, content: bytes, found: str) -> str:
        if is_web_page(content):
            return "is an HTML page, not the data"
        if len(content) < self.size_bytes:
            return f"is cut short, at {len(content):,} of {self.size_bytes:,} bytes"
        if len(content) > self.size_bytes > 0:
            return f"is longer than the pinned {self.size_bytes:,} bytes"
        return f"has the SHA-256 {found[:16]}…, not the pinned {self.sha256[:16]}…"

    def _decode(self, content: bytes) -> list[dict[str, Any]]:
        if self.file_name.endswith(".parquet"):
            from arro3.io import read_parquet

            return [row for batch in read_parquet(io.BytesIO(content)) for row in batch.to_struct_array().to_pylist()]
        if self.file_name.endswith(".gz"):
            import gzip

            content = gzip.decompress(content)
        if (extension := Path(self.file_name.removesuffix(".gz")).suffix) in (".csv", ".tsv"):
            return self._delimited(content, extension)
        # Not as a table's cells: to a test of code 1.0 is not 1, and Infinity is a number.
        if self.rows_key:
            rows = msgspec.convert(json.loads(content), dict[str, Any])[self.rows_key]
        else:
            rows = [json.loads(line) for line in content.splitlines() if line.strip()]
        return msgspec.convert(rows, list[dict[str, Any]])

    def _delimited(self, content: bytes, extension: str) -> list[dict[str, Any]]:
        if self.header:
            content = ("\t" if extension == ".tsv" else ",").join(self.header).encode() + b"\n" + content
        wanted = set(map(folded, self.header or self.schema))
        table = read_table(io.BufferedReader(io.BytesIO(content)), extension, wanted.issubset, None, "utf-8")
        rows = []
        for row, _ in table.rows:
            if isinstance(row, Invalid):
                raise row
            rows.append(row)
        return rows
