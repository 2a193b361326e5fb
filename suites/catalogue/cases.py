"""Turns a benchmark's cases into the nodes of a suite file, so that one path checks them both."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import msgspec
from msgspec import ValidationError, convert, structs, to_builtins

from protocol.errors import FreshBenchError
from protocol.questions import Average, ScorerSource, Selection
from suites.benchmarks.base import Benchmark, Case
from suites.catalogue.case_images import put_images, without_images
from suites.catalogue.drawing import DrawnCases
from suites.catalogue.plugins import argument_of, file_of, running, scorer_of
from suites.catalogue.registry import is_built_in
from suites.data.pins import Unavailable, unavailable
from suites.data.repository import Repository
from suites.generators.base import Generator
from suites.graders.internal.scorer import Scorer
from suites.graders.values.json_values import write_json
from suites.loading.files import Checked, Loader
from suites.loading.images import ImageFinder
from suites.loading.tasks import load_tasks
from suites.parsing.json_nodes import read_json_node
from suites.parsing.nodes import Document, Invalid, ScorerCase, SuiteKind, refusal
from suites.tables.cells import cell, node_of

# So that they change no other question's hash.
_ONLY_IF_SET = ("metadata", "follow_ups", "max_turns")


def title_of(benchmark: type[Benchmark]) -> str:
    return benchmark.title or benchmark.name


def kind_of(benchmark: type[Benchmark]) -> SuiteKind:
    """Nothing that an author writes makes a benchmark of their own canonical."""
    if benchmark.private:
        return "private"
    if issubclass(benchmark, Generator):
        return "generated"
    pinned = benchmark.data or benchmark.repository
    return "public" if pinned and is_built_in(benchmark) and not benchmark.paired else "open"


def has_paper_protocol(benchmark: type[Benchmark]) -> bool:
    """A user's subclass would inherit questions that are not its own."""
    return benchmark.paper is not None and is_built_in(benchmark)


def load_benchmark(loader: Loader, benchmark: type[Benchmark], selection: Selection, cache: Path) -> Checked:
    if benchmark.repository:
        return _load_repository(loader, benchmark, benchmark.repository, selection.seed or 0, cache)
    generated = issubclass(benchmark, Generator)
    seed, shots = loader.fresh_seed if generated else selection.seed or 0, benchmark.shots_in(selection)
    by_paper = selection.protocol == "paper" and has_paper_protocol(benchmark)
    drawing: DrawnCases | None = None
    scorer = scorer_of(benchmark, seed=seed, shots=shots, cache=cache)

    def document(_: object) -> Document:
        nonlocal drawing
        header = _node({"name": title_of(benchmark) + " (paper)" * by_paper, "defaults": {"grader": benchmark.grader}})
        with running(file_of(benchmark)):
            made = benchmark(seed=seed, shots=shots, cache=cache, context_tokens=selection.context_tokens)
            if by_paper:
                return Document(header, zip(list(made.paper_questions()), repeat(None)), kind=kind_of(benchmark))
            if isinstance(made, Generator):
                drawing = DrawnCases(made, selection)
            cases = _guarded(drawing, file_of(benchmark)) if drawing else list(made.cases())
        return Document(header, _nodes(cases, scorer), kind=kind_of(benchmark))

    # A drawing stops at the limit by itself, and there is no sample to take.
    sample_seed = None if generated else seed
    images = ImageFinder(Path(file_of(benchmark)).parent, confined=False)
    try:
        checked = loader.load_document(Path(argument_of(benchmark)), document, sample_seed, benchmark.paired, images)
    except Unavailable as cause:
        raise _to_download(benchmark, cause) from None
    if not checked.info:
        return checked
    protocol = "paper" if by_paper else "chat"
    provenance = {"benchmark": benchmark.name, "protocol": protocol, "prompt_version": str(benchmark.version)}
    if pins := benchmark.pins(shots):
        provenance["data_sha256"] = "+".join(pin.sha256 for pin in pins)
    provenance |= {"seed": str(seed), "shots": str(shots)}
    if generated:
        provenance["generator"] = provenance.pop("benchmark")
    if selection.context_tokens and not benchmark.data:
        provenance["context_tokens"] = str(selection.context_tokens)
    if scorer:
        provenance["scorer_hash"] = scorer.hash
    info = structs.replace(checked.info, provenance=provenance, macro=bool(benchmark.macro), scorer=scorer)
    info = structs.replace(info, averages=_averages(benchmark))
    info = structs.replace(info, quotable=bool(benchmark.quotable))
    return checked._replace(info=structs.replace(info, available=drawing.available) if drawing else info)


def _averages(benchmark: type[Benchmark]) -> dict[str, Average]:
    """In the form that a store gives back, so that a stored suite equals today's."""
    try:
        return convert(to_builtins(benchmark.averages), dict[str, Average])
    except (TypeError, ValidationError) as error:
        advice = 'Write them as {"name": Average(("category", "another"))}.'
        raise FreshBenchError(
            f"The `averages` of {benchmark.name} are faulty ({error}). {advice}", code="usage"
        ) from None


def _load_repository(
    loader: Loader, benchmark: type[Benchmark], repository: Repository, seed: int, cache: Path
) -> Checked:
    try:
        folder = repository.checkout(cache)
    except Unavailable as cause:
        raise _to_download(benchmark, cause) from None
    checked = load_tasks(loader, folder, title=title_of(benchmark), kind=kind_of(benchmark), seed=seed)
    provenance = {"benchmark": benchmark.name, "commit": repository.commit, "seed": str(seed)}
    return checked._replace(info=checked.info and structs.replace(checked.info, provenance=provenance))


def _to_download(benchmark: type[Benchmark], cause: Unavailable) -> FreshBenchError:
    return unavailable(title_of(benchmark), cause, f"`freshbench download {benchmark.name}` fetches it.")


def _guarded(drawing: DrawnCases, path: str) -> Iterator[Case]:
    """Only while a case is being made is a fault the generator's."""
    cases = iter(drawing)
    while True:
        with running(path):
            case = next(cases, None)
        if case is None:
            return
        yield case


def _nodes(cases: Iterable[Case], scorer: ScorerSource | None) -> Iterator[tuple[Any, None]]:
    for case in cases:
        try:
            node = put_images(case, _node(written_case(case)), lambda images: node_of(cell(images)))
            yield _scored(node, case, scorer) if scorer and case.grader is None else node, None
        except Invalid as invalid:
            yield invalid, None


def _scored(node: dict[str, Any], case: Case, scorer: ScorerSource) -> ScorerCase:
    """The rest of the case is checked under a grader that finds no fault with it."""
    scored = ScorerCase(node, grader="exact", expected="scored")
    fields = msgspec.Raw(write_json(_fields(case)))
    scored.grader = write_json(Scorer(scorer.benchmark, scorer.hash, fields))
    return scored


def _fields(case: Case) -> dict[str, Any]:
    return {name: value for name, value in without_images(case).items() if value or name not in _ONLY_IF_SET}


def written_case(case: object) -> dict[str, Any]:
    if not isinstance(case, Case):
        raise refusal(f"is a {type(case).__name__}. Have `cases` yield Case(prompt, expected).")
    fields = {name: value for name, value in _fields(case).items() if value is not None}
    if not isinstance(case.prompt, str):
        fields["messages"] = fields.pop("prompt", [])
    return fields


def _node(value: object) -> Any:
    try:
        return read_json_node(write_json(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise refusal(f"holds a value that JSON cannot ({error}). Use text, numbers, lists and dicts.") from None
