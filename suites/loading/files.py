"""Reads suite files. A suite is data: reading one runs no code and opens no connection.

Every problem is reported at once, by file, line and question, and no message quotes a prompt or an expected answer.
"""

import contextlib
import functools
import gc
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from protocol.errors import FreshBenchError
from protocol.questions import Question, Selection, SuiteInfo
from suites.graders import is_conversation
from suites.identity import prompt_hash
from suites.loading.documents import SuiteFiles
from suites.loading.ids import ClaimedIds
from suites.loading.images import ImageFinder
from suites.loading.repeats import RepeatedQuestions
from suites.loading.sampling import sample, sample_pairs
from suites.loading.selection import Filters
from suites.parsing.fingerprint import Fingerprint
from suites.parsing.nodes import DerivedId, Document, Invalid, Problem, ScorerCase, refusal
from suites.schema.alike import AlikeQuestions, Read
from suites.schema.classes import SuiteClasses
from suites.schema.fields import is_null, to_json
from suites.schema.questions import KEYS, read_header, with_our_keys
from suites.tables.hub import names_hub_file

# In lower case; a file's own may be in any.
SUITE_EXTENSIONS = (".yaml", ".yml", ".jsonl", ".csv", ".tsv")
MAX_PROBLEMS = 100
MAX_STRICT_PROBLEMS = 10_000

_SIMPLE_ID = re.compile(r"[a-z0-9][a-z0-9._-]*")
_PLAIN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/-]*")

# Is shown each question that has no problem of its own, with its file and line.
Inspector = Callable[[Path, int | None, Question], None]


class Checked(NamedTuple):
    """`info` is None where there are problems."""

    path: Path
    info: SuiteInfo | None
    problems: list[Problem]


def sound(files: list[Checked]) -> list[SuiteInfo]:
    if lines := [problem.describe(str(file.path)) for file in files for problem in file.problems]:
        raise FreshBenchError("\n".join(lines), code="invalid_suite")
    return [file.info for file in files if file.info]


def as_text(name: str) -> str:
    """A file's name need not be valid Unicode, and a suite's must be."""
    return os.fsencode(name).decode(errors="replace")


class Loader:
    """Loads the suites of one run in turn, keeping nothing of a question but a hash of its id."""

    def __init__(
        self,
        selection: Selection,
        emit: Callable[[Question], None],
        *,
        strict: bool = False,
        resumed: bool = False,
        fresh_seed: int = 0,
        inspect: Inspector | None = None,
        cache: Path = Path(),
    ) -> None:
        self.filters = Filters(selection)
        self.fresh_seed = fresh_seed
        self._limit = selection.limit
        self._in_memory = selection.in_memory
        self.files = SuiteFiles(selection, cache)
        self._emit = emit
        self._inspect = inspect
        self._strict = strict
        # A run that has begun is finished with the graders it has, however lax.
        self._resumed = resumed
        self._most_problems = MAX_STRICT_PROBLEMS if strict else MAX_PROBLEMS
        self._ids = ClaimedIds()
        self._paths: list[Path] = []

    def load(self, path: Path) -> Checked:
        with contextlib.ExitStack() as held:
            held.enter_context(_collector_paused())
            return self.load_document(path, functools.partial(self.files.read, path, held))

    def load_document(
        self,
        path: Path,
        read: Callable[[list[Problem]], Document],
        seed: int | None = None,
        paired: bool = False,
        images: ImageFinder | None = None,
    ) -> Checked:
        """With a seed the limit takes a sample, and without one the first questions."""
        self._paths.append(path)
        self._images = images or self._images_beside(path)
        problems: list[Problem] = []
        self._data_file: str | None = None
        try:
            with contextlib.ExitStack() as files:
                self._repeats = RepeatedQuestions(self._emit, files)
                document = read(problems)
                self._data_file = document.data_file
                info = self._take(document, as_text(path.stem), seed, paired, problems)
        except Invalid as invalid:
            problems += [each._replace(file=each.file or self._data_file) for each in invalid.problems]
        if not problems:
            return Checked(path, info, [])
        shown = sorted(problems[: self._most_problems], key=lambda problem: problem.line or 0)
        if len(problems) > self._most_problems:
            shown.append(Problem(f"checking stopped after {self._most_problems:,} problems. Mend these first."))
        return Checked(path, None, shown)

    def _images_beside(self, path: Path) -> ImageFinder:
        if str(path) == self._in_memory:
            return ImageFinder(Path(), confined=False, saved=path.parent)
        return ImageFinder(None if names_hub_file(path) else path.parent)

    def _take(
        self, document: Document, stem: str, seed: int | None, paired: bool, problems: list[Problem]
    ) -> SuiteInfo:
        header = read_header(document.header, problems)
        name = stem if header["name"] is None else header["name"]
        fingerprint = Fingerprint(name, header["description"])
        categories: Counter[str] = Counter()
        classes = SuiteClasses()
        candidates: list[Read] = []

        def select(question: Question, fields: dict[str, Any]) -> None:
            categories[question.category] += 1
            if document.folds_ids and question.id != (lower := question.id.lower()) and _SIMPLE_ID.fullmatch(lower):
                fields = fields | {"id": lower}
            fingerprint.add(fields, len(question.prompt) + len(question.grader))
            self._repeats.add(question)

        available = admitted = 0
        templates: dict[str, str] = {}
        for read in self._read_all(document, header["defaults"], templates, problems):
            available += 1
            if len(problems) > self._most_problems:
                break
            if read:
                classes.add(read[0])
            if read and not problems and self.filters.admit(read[0]):
                admitted += 1
                if self._limit and seed is not None:
                    candidates.append(read)
                elif not self._limit or admitted <= self._limit:
                    select(*read)
        if self._limit and seed is not None:
            take = sample_pairs if paired else sample
            for place in take([question for question, _ in candidates], self._limit, seed):
                select(*candidates[place])
        if not available and not problems:
            raise refusal("the file is empty of questions. Add at least one.")
        if not problems:
            self._repeats.release()
        provenance = {"seed": str(self.fresh_seed), "templates": to_json(templates)} if templates else {}
        label = fingerprint.label()
        info = SuiteInfo(name, label, document.kind, dict(categories), available, provenance, classes=classes.names)
        if rows := document.rows:
            return structs.replace(info, asked_columns=rows.asked_columns, totals_row=rows.totals_row)
        return info

    def _read_all(
        self, document: Document, defaults: dict[str, Any], templates: dict[str, str], problems: list[Problem]
    ) -> Iterator[Read | None]:
        """Fills `templates` with the hash of each, by id."""
        reader = AlikeQuestions(defaults, strict=self._strict, resumed=self._resumed)
        for number, (node, line) in enumerate(document.questions, 1):
            if isinstance(node, dict) and not KEYS.issuperset(node):
                node = with_our_keys(node, is_row=document.is_table)
            if not isinstance(node, dict) or "variables" not in node:
                yield self._check(node, line, number, reader, problems)
                continue
            from suites.templates.expansion import Template  # A plain suite needs no evaluator.

            try:
                template = Template(node, defaults["system"])
                templates[template.id] = template.hash
                before = len(problems)
                for instance in template.instances(self.fresh_seed, trial=self._strict):
                    yield self._check(instance, line, number, reader, problems)
                    # The other instances would only repeat the fault.
                    if len(problems) > before:
                        break
            except Invalid as invalid:
                _report(invalid.problems, line, _called(_written_id(node), number), problems)
                yield None

    def _check(
        self, node: Any, line: int | None, number: int, reader: AlikeQuestions, problems: list[Problem]
    ) -> Read | None:
        found: list[Problem] = []
        read: Read | None = None
        written = None
        if type(node) is Invalid:
            found += node.problems
        elif type(node) is Question:
            written = node.id
            read = node, {"id": node.id, "category": node.category, "asked": prompt_hash(node).hex()}
        else:
            if isinstance(node, dict) and ("images" in node or "follow_ups" in node):
                node = self._images.with_found(node)
            read = reader.read(node, found)
            written = _written_id(node)
        if read and type(node) is ScorerCase:
            if is_conversation(read[0].grader):
                found.append(Problem("is a conversation, and `score` sees only one reply. Give the case a `grader`."))
            read = structs.replace(read[0], grader=node.grader), {**read[1], "grader": node.grader}
        name = read[0].id if read else written
        earlier = self._ids.claim(name, len(self._paths), line or 0) if name else None
        if read and not written:
            self._repeats.waiting = True
            if earlier and earlier[0] == len(self._paths):
                twin = self._repeats.again(read[0])
                read = twin, {**read[1], "id": twin.id, "cluster": twin.cluster}
                earlier = self._ids.claim(name := twin.id, len(self._paths), line or 0)
        if earlier:
            found.append(self._repeated(*earlier, has_id=bool(written)))
        if found:
            _report(found, line, _called(name, number), problems, self._data_file)
        elif read and self._inspect:
            self._inspect(self._paths[-1], line, read[0])
        return read

    def _repeated(self, file: int, line: int, *, has_id: bool) -> Problem:
        place = f"on line {line}" if line else "in an earlier case"
        if file != len(self._paths):
            place = f"by another suite, {self._paths[file - 1]}" + (f", {place}" if line else "")
        if has_id:
            return Problem(f"is already used {place}. Rename either.", path=("id",))
        return Problem(f"is already asked {place}. Remove either, or give this one an `id`.")


def _written_id(node: Any) -> str | None:
    if not isinstance(node, dict) or "id" not in node:
        return None
    if type(written := node["id"]) is DerivedId:
        return None
    if type(written) is str:
        return written if written.strip() else None
    return str(written) if isinstance(written, str) and written.strip() and not is_null(written) else None


def _called(name: str | None, number: int) -> str:
    """An id that reads like a sentence may be a prompt in the wrong column, which no message may quote."""
    return name if name and _PLAIN_ID.fullmatch(name) else f"number {number}"


def _report(
    found: Iterable[Problem], line: int | None, question: str, problems: list[Problem], file: str | None = None
) -> None:
    for problem in found:
        advice = problem.advice if problem.path else f"the question {problem.advice}"
        problems.append(Problem(advice, line if file else problem.line or line, problem.path, question, file))


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A tree of nodes has no cycles, and the garbage collector would walk it again and again as it grows."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
