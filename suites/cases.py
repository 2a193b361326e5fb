"""Turns a benchmark's cases into the nodes of a suite file, so that one path checks them both."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from protocol.questions import Selection
from suites.benchmarks.base import Benchmark, Case
from suites.files import Checked, Kind, Loader
from suites.json_nodes import read_json_node
from suites.nodes import Document, Invalid, refusal
from suites.pins import Unavailable, unavailable
from suites.registry import is_built_in

_encoder = msgspec.json.Encoder(decimal_format="number")


def title_of(benchmark: type[Benchmark]) -> str:
    return benchmark.title or benchmark.name


def kind_of(benchmark: type[Benchmark]) -> Kind:
    """Nothing that an author writes makes a benchmark of their own canonical."""
    if benchmark.private:
        return "private"
    return "public" if benchmark.data and is_built_in(benchmark) else "open"


def load_benchmark(loader: Loader, benchmark: type[Benchmark], selection: Selection, cache: Path) -> Checked:
    seed, shots = selection.seed or 0, selection.shots or 0

    def document() -> contextlib.AbstractContextManager[tuple[Document, Kind]]:
        header = _node({"name": title_of(benchmark), "defaults": {"grader": benchmark.grader}})
        nodes = _nodes(benchmark(seed=seed, shots=shots, cache=cache))
        return contextlib.nullcontext((Document(header, nodes), kind_of(benchmark)))

    try:
        checked = loader.load_document(Path(benchmark.name), lambda _: document(), seed=seed)
    except Unavailable as cause:
        raise unavailable(title_of(benchmark), cause, f"`freshbench download {benchmark.name}` fetches it.") from None
    if not checked.info:
        return checked
    provenance = {"benchmark": benchmark.name, "protocol": "chat", "prompt_version": str(benchmark.version)}
    if pins := benchmark.pins(shots):
        provenance["data_sha256"] = "+".join(pin.sha256 for pin in pins)
    provenance |= {"seed": str(seed), "shots": str(shots)}
    return checked._replace(info=structs.replace(checked.info, provenance=provenance, macro=benchmark.macro))


def _nodes(benchmark: Benchmark) -> Iterator[tuple[Any, None]]:
    for case in benchmark.cases():
        try:
            yield _node(_written(case)), None
        except Invalid as invalid:
            yield invalid, None


def _written(case: object) -> dict[str, Any]:
    if not isinstance(case, Case):
        raise refusal(f"is a {type(case).__name__}. Have `cases` yield Case(prompt, expected).")
    fields = {name: value for name, value in vars(case).items() if value is not None}
    if not isinstance(case.prompt, str):
        fields["messages"] = fields.pop("prompt", [])
    return fields


def _node(value: object) -> Any:
    try:
        return read_json_node(_encoder.encode(value).decode())
    except (TypeError, ValueError, RecursionError) as error:
        raise refusal(f"holds a value that JSON cannot ({error}). Use text, numbers, lists and dicts.") from None
