"""FreshBench: find out how good a language model really is.

`__all__` is the whole Python API. Each name is imported when first used, so importing this package costs nothing.
"""

import sys
from importlib import import_module

# Importing `typing` for this alone would take longer than all the rest.
TYPE_CHECKING = False

__version__ = "0.3.0"
__all__ = [
    "Average",
    "Benchmark",
    "Case",
    "FreshBenchError",
    "ReplyText",
    "Run",
    "Score",
    "compare",
    "fidelity",
    "grade",
    "open_run",
    "resume",
    "run",
    "speed",
]

_HOMES = {
    "Average": "protocol.questions",
    "Benchmark": "suites.benchmarks.base",
    "Case": "suites.benchmarks.base",
    "ReplyText": "suites.graders.internal.scorer",
    "Score": "suites.graders.internal.scorer",
    "FreshBenchError": "protocol.errors",
}


def _claim_packages() -> None:
    """A notebook has its own folder first on the path, where a `protocol.py` would shadow our package."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec
    from pathlib import Path

    for name in ("protocol", "suites", "actors"):
        spec = PathFinder.find_spec(name, [str(Path(__file__).parent.parent)])
        if spec and spec.loader and getattr(sys.modules.get(name), "__file__", None) != spec.origin:
            for theirs in [loaded for loaded in sys.modules if loaded.startswith(f"{name}.")]:
                del sys.modules[theirs]
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])


if TYPE_CHECKING:
    from freshbench.api import Run, compare, fidelity, grade, open_run, resume, run, speed
    from protocol.errors import FreshBenchError
    from protocol.questions import Average
    from suites.benchmarks.base import Benchmark, Case
    from suites.graders.internal.scorer import ReplyText, Score
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'freshbench' has no attribute '{name}'")
        _claim_packages()
        return getattr(import_module(_HOMES.get(name, "freshbench.api")), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
