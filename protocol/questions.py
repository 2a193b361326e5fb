"""Questions as a run stores them, whatever file or generator they came from."""

from typing import Literal

from msgspec import Struct


class Question(Struct, frozen=True, omit_defaults=True, gc=False):
    """`prompt` and `grader` are JSON text, so numbers stay exact and equal text means an equal question."""

    id: str
    category: str
    # An object with "messages", and with "tools" and "tool_choice" where set, in Chat Completions form.
    prompt: str
    # An object with "type" and that grader's options, defaults filled in.
    grader: str
    tags: tuple[str, ...] = ()


class Selection(Struct, frozen=True, omit_defaults=True):
    """Which questions of each suite a run takes."""

    limit: int | None = None
    # A question must match every kind that is given, and any one value of it. The limit applies after these.
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()


class SuiteInfo(Struct, frozen=True):
    """The selected part of a suite, without its questions."""

    name: str
    fingerprint: str
    kind: Literal["private", "example"]
    # Selected questions by category, in order of first appearance.
    categories: dict[str, int]
    # How many questions the whole suite holds.
    available: int

    @property
    def selected(self) -> int:
        return sum(self.categories.values())

    @property
    def private(self) -> bool:
        return self.kind == "private"
