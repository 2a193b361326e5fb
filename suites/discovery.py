"""Finds the suite files that a command line means."""

from collections.abc import Callable, Sequence
from pathlib import Path

from protocol.errors import FreshBenchError
from suites.examples import EXAMPLES

PRIVATE_FOLDER = Path("benchmarks/private")
EXAMPLES_FOLDER = Path("benchmarks/examples")
_EXTENSIONS = (".yaml", ".yml")


def _below(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in _EXTENSIONS and path.is_file())


def _named(name: str) -> list[Path]:
    path = Path(name).expanduser()
    if name == "examples" and not path.exists():
        return [EXAMPLES]
    if not path.is_dir():
        return [path]
    if found := _below(path):
        return found
    raise FreshBenchError(f"{path} holds no suite file ({', '.join(_EXTENSIONS)}).", code="invalid_suite")


def choose_suites(names: Sequence[str], examples: bool | None, ask: Callable[[], bool | None]) -> list[Path]:
    """`examples` says whether they join private suites. Where it does not, `ask` may; it gives None if it cannot."""
    if names:
        return [path for name in names for path in _named(name)]
    private, public = _below(PRIVATE_FOLDER), _below(EXAMPLES_FOLDER) or [EXAMPLES]
    if not private:
        if examples is False:
            raise FreshBenchError(f"--private-only was given, but {PRIVATE_FOLDER}/ holds no suite.", code="usage")
        return public
    if examples is None and (examples := ask()) is None:
        message = "There are both private suites and examples. Add --private-only or --include-examples, or name the"
        raise FreshBenchError(f"{message} suites.", code="usage")
    return private + public if examples else private
