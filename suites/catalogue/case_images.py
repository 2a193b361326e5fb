"""The images of a Case. JSON cannot hold them, so they are taken out before it is written, and put back after."""

from collections.abc import Callable, Mapping
from typing import Any

from suites.benchmarks.base import Case


def without_images(case: Case) -> dict[str, Any]:
    """Its fields."""
    fields = {name: value for name, value in vars(case).items() if name != "images"}
    if isinstance(case.follow_ups, list | tuple):
        fields["follow_ups"] = [
            {name: each[name] for name in each if name != "images"} if isinstance(each, Mapping) else each
            for each in case.follow_ups
        ]
    return fields


def put_images(case: Case, fields: dict[str, Any], form: Callable[[Any], Any]) -> dict[str, Any]:
    """Into `fields`, each in its place and as `form` gives it."""
    if case.images:
        fields["images"] = form(case.images)
    for place, each in enumerate(case.follow_ups if isinstance(case.follow_ups, list | tuple) else ()):
        if isinstance(each, Mapping) and each.get("images"):
            fields["follow_ups"][place]["images"] = form(each["images"])
    return fields
