"""Finds benchmarks by name. A module that is broken takes no other with it."""

import functools
import importlib
import pkgutil
import sys
from contextlib import redirect_stdout
from types import ModuleType
from typing import NamedTuple

import suites.benchmarks
from suites.benchmarks.base import Benchmark


class Registry(NamedTuple):
    benchmarks: dict[str, type[Benchmark]]
    # What is wrong with each module that gave none, by the module's name.
    broken: dict[str, str]


def defined_in(module: ModuleType) -> list[type[Benchmark]]:
    """The named benchmarks that a module defines, without those that it only imports."""
    classes = (each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Benchmark))
    return [each for each in dict.fromkeys(classes) if each.__module__ == module.__name__ and vars(each).get("name")]


def is_built_in(benchmark: type[Benchmark]) -> bool:
    return benchmark.__module__.startswith(f"{suites.benchmarks.__name__}.")


@functools.cache
def registry() -> Registry:
    found = Registry({}, {})
    for module in pkgutil.iter_modules(suites.benchmarks.__path__):
        try:
            # Standard output may be JSON.
            with redirect_stdout(sys.stderr):
                benchmarks = defined_in(importlib.import_module(f"{suites.benchmarks.__name__}.{module.name}"))
        except (Exception, SystemExit) as error:
            found.broken[module.name] = f"{type(error).__name__}: {error}"
            continue
        for benchmark in benchmarks:
            if (first := found.benchmarks.setdefault(benchmark.name, benchmark)) is not benchmark:
                found.broken[module.name] = f"the name {benchmark.name} is taken by {first.__module__}"
    return found
