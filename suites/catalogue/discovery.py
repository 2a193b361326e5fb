"""Finds the suites that a command line means. Each is found once, and whatever is passed over is named."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from protocol.errors import FreshBenchError
from suites.catalogue.scorecard import BENCHMARKS, FRESH_AREA, SCORECARD
from suites.examples import EXAMPLES
from suites.loading.documents import data_of
from suites.loading.files import SUITE_EXTENSIONS
from suites.loading.tasks import tasks_in
from suites.schema.fields import did_you_mean
from suites.tables.reading import TABLE_EXTENSIONS

if TYPE_CHECKING:
    from suites.benchmarks.base import Benchmark

PRIVATE_FOLDER = Path("benchmarks/private")
EXAMPLES_FOLDER = Path("benchmarks/examples")
# Stands for every built-in generator whose questions take one reply.
FRESH = "fresh"
# What `fidelity` asks by default. They have no answers, so no list of benchmarks offers them.
FIDELITY_PROMPTS = "fidelity_prompts"

Note = Callable[[str], None]

# Left by Git, editors and file managers. Some have a suite's extension: ~$x.csv, ._x.yaml, .#x.yaml.
_LITTER = re.compile(
    r"\.git(ignore|keep|attributes|modules)?|\.(DS_Store|directory|editorconfig|idea|vscode|ipynb_checkpoints)"
    r"|Thumbs\.db|desktop\.ini|__MACOSX|(~\$|\._|\.#|\.~lock\.).*|.*(~|\.sw[op]|:Zone\.Identifier)|#.*#",
    re.IGNORECASE,
)
_BENCHMARK_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
_KINDS = ", ".join(SUITE_EXTENSIONS)


def _ignore(text: str) -> None:
    """For callers with nobody to tell."""


def suites_below(folder: Path, note: Note = _ignore) -> list[Path]:
    """In order of their paths. A folder that does not exist holds none, and one of terminal tasks is itself a suite."""
    found = []
    entered: set[str] = set()
    above = Path(os.path.realpath(folder)).parents
    waiting = [folder] if os.path.lexists(folder) else []
    while waiting:
        path = waiting.pop()
        try:
            if path.is_dir():
                real = os.path.realpath(path)
                if real in entered or Path(real) in above:
                    note(f"Skipped {path}: it leads back to a folder that is already being searched.")
                elif path != folder and path.name.startswith("."):
                    note(f"Skipped {path}: it is a hidden folder.")
                else:
                    entered.add(real)
                    if tasks := tasks_in(path):
                        found.append(path)
                    inside = set() if path in tasks else set(path.iterdir()).difference(tasks)
                    waiting += sorted((each for each in inside if not _LITTER.fullmatch(each.name)), reverse=True)
            elif not path.exists():
                note(f"Skipped {path}: it is a link to something that does not exist.")
            elif path.suffix.lower() in SUITE_EXTENSIONS and path.is_file():
                found.append(path)
            elif path.suffix.lower() == ".py":
                note(f"Skipped {path}: a Python file is run only when you name it.")
            elif path.suffix.lower() in TABLE_EXTENSIONS and path.suffix.lower() not in SUITE_EXTENSIONS:
                note(f"Skipped {path}: a {path.suffix.lower()} file is read only when you name it.")
            else:
                note(f"Skipped {path}: it is not a suite file ({_KINDS}).")
        except OSError as error:
            note(f"Skipped {path}: it cannot be read ({error.strerror}).")
    if any(path.suffix.lower() in TABLE_EXTENSIONS for path in found):
        # A table that a suite names as its data is part of that suite.
        data = {os.path.abspath(path.parent / name) for path in found if (name := data_of(path))}  # noqa: PTH100
        found = [path for path in found if os.path.abspath(path) not in data]  # noqa: PTH100
    return _once_each(found)


def _once_each(paths: Iterable[Path]) -> list[Path]:
    by_file: dict[object, Path] = {}
    for path in paths:
        try:
            status = path.stat()
            by_file.setdefault((status.st_dev, status.st_ino), path)
        except OSError:
            # Reading it will say what is wrong.
            by_file.setdefault(path, path)
    return list(by_file.values())


def _public(note: Note) -> list[Path]:
    return suites_below(EXAMPLES_FOLDER, note) or [EXAMPLES]


def benchmark_named(name: str) -> "type[Benchmark] | None":
    """In any case, and with `-` for `_`. The name of a suite file imports no benchmark."""
    if not _may_name_benchmark(name):
        return None
    if folded(name) == FRESH_AREA:
        from suites.catalogue.fresh_area import FreshArea

        return FreshArea
    if folded(name) == FIDELITY_PROMPTS:
        from suites.catalogue.fidelity_prompts import FidelityPrompts

        return FidelityPrompts
    from suites.catalogue.registry import registry

    benchmarks, broken = registry()
    for known, benchmark in benchmarks.items():
        if folded(known) == folded(name):
            return benchmark
    if folded(name) in broken and not os.path.lexists(name):
        message = f"{name} is UNAVAILABLE: its module cannot be loaded ({broken[folded(name)]}). Mend or remove it."
        raise FreshBenchError(message, code="unavailable")
    from suites.catalogue.plugins import installed, load_installed

    return next((load_installed(point) for known, point in installed().items() if folded(known) == folded(name)), None)


def benchmarks_named(name: str) -> "list[type[Benchmark]]":
    """One at most, but for `scorecard` and `fresh`. The latter needs every generator, or its score would differ."""
    names = BENCHMARKS if is_scorecard([name]) else [name]
    if folded(name) in (FRESH, f"{FRESH}/"):
        from suites.catalogue.registry import registry

        apart = [known for known, each in registry().benchmarks.items() if not getattr(each, "in_fresh", True)]
        names = [known for each in registry() for known in each if known.startswith(f"{FRESH}/") and known not in apart]
    return [benchmark for each in names if (benchmark := benchmark_named(each))]


def is_scorecard(names: Iterable[str | Path]) -> bool:
    return any(folded(str(name)) == SCORECARD for name in names)


def _may_name_benchmark(name: str) -> bool:
    return bool(_BENCHMARK_NAME.fullmatch(name)) and not name.lower().endswith(
        (*SUITE_EXTENSIONS, *TABLE_EXTENSIONS, ".py")
    )


def folded(name: str) -> str:
    return name.lower().replace("-", "_")


def _refuse_unknown(name: str) -> NoReturn:
    from suites.catalogue.plugins import installed
    from suites.catalogue.registry import registry

    files = [name + extension for extension in SUITE_EXTENSIONS if os.path.lexists(name + extension)]
    known = [*files, *registry().benchmarks, *installed(), FRESH, SCORECARD, "examples"]
    # A model card's "GPQA" is too short to look like gpqa_diamond.
    begun = [each for each in known if folded(each).startswith(folded(name))]
    hint = f" Did you mean `{begun[0]}`?" if begun else did_you_mean(name, known)
    message = f"{name} is no file, folder or benchmark.{hint} `freshbench list` shows what can be run."
    raise FreshBenchError(message, code="invalid_suite")


def _named(name: str, note: Note) -> list[Path]:
    if not name:
        # Path("") is the current folder, and an empty name is far more often a shell variable that was not set.
        raise FreshBenchError("A suite's name is empty. Give a file or a folder.", code="usage")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - pathlib raises on a file called ~x.yaml.
    if path in (Path("examples"), EXAMPLES_FOLDER / EXAMPLES.name) and not os.path.lexists(path):
        return [EXAMPLES]
    if benchmarks := [SCORECARD] if is_scorecard([name]) else [each.name for each in benchmarks_named(name)]:
        if not (path.is_dir() and suites_below(path)):
            return list(map(Path, benchmarks))
        note(f"{name} is both a folder of suites and a benchmark. The folder is used; rename it to run the benchmark.")
    elif _may_name_benchmark(name) and not os.path.lexists(path):
        _refuse_unknown(name)
    if not path.is_dir():
        return [_unambiguous(path)]
    if found := suites_below(path, note):
        return list(map(_unambiguous, found))
    raise FreshBenchError(f"{path} holds no suite file ({_KINDS}).", code="invalid_suite")


def _unambiguous(path: Path) -> Path:
    """Path drops the ./ that tells a file or a folder from the benchmark of the same name."""
    return path.absolute() if is_scorecard([path]) or benchmark_named(str(path)) else path


def all_suites(note: Note = _ignore) -> list[Path]:
    """The private suites, then the examples."""
    return _once_each(suites_below(PRIVATE_FOLDER, note) + _public(note))


def choose_suites(
    names: Sequence[str], examples: bool | None, ask: Callable[[], bool | None], *, note: Note = _ignore
) -> list[Path]:
    """`examples` says whether they join private suites. Where it does not, `ask` may; it gives None if it cannot.

    A benchmark is given as a path that is just its name.
    """
    if names:
        named = _once_each(path for name in names for path in _named(name, note))
        if len(named) > 1 and is_scorecard(named):
            message = "The scorecard is a run of its own, so that scorecards compare. Run the other suites apart."
            raise FreshBenchError(message, code="usage")
        return named
    private = suites_below(PRIVATE_FOLDER, note)
    if not private:
        if examples is False:
            message = f"--private-only was given, but {PRIVATE_FOLDER}/ holds no suite."
            raise FreshBenchError(f"{message} `freshbench init` writes one to start from.", code="usage")
        return _public(note)
    if examples is None and (examples := ask()) is None:
        message = "There are both private suites and examples. Add --private-only or --include-examples, or name the"
        raise FreshBenchError(f"{message} suites.", code="usage")
    return _once_each(private + _public(note)) if examples else private
