"""JSON marks every score that is not a public benchmark's. People are told only where they could take it for one."""

import re
from collections.abc import Iterable

from freshbench.base.wording import first_few

NON_CANONICAL = "non-canonical"
_WELL_KNOWN = re.compile(
    r"mmlu|gsm.?8k|human.?eval|mbpp|gpqa|ifeval|hellaswag|winogrande|truthful.?qa|trivia.?qa|simple.?qa|math.?500|bfcl"
    r"|(swe|terminal|big).?bench|(?<![a-z])(bbh|aime|arc|squad|boolq|piqa|mmmu|mgsm)(?![a-z])",
    re.IGNORECASE,
)
_NOT_COMPARABLE = "Not comparable with published scores"


def for_people(labels: Iterable[str]) -> list[str]:
    return [label for label in labels if label != NON_CANONICAL]


def sounds_published(suite: str) -> bool:
    return bool(_WELL_KNOWN.search(suite))


def caveat(suites: Iterable[str]) -> str:
    """About suites that are known to be no public benchmark as it was published."""
    names = list(dict.fromkeys(suites))
    return f"{_NOT_COMPARABLE}: {first_few(names, 4)} (not run as a built-in public benchmark)." if names else ""


def caveat_by_label(labels: Iterable[str], suites: Iterable[str]) -> str:
    """Where only the label of the whole is at hand."""
    mistakable = NON_CANONICAL in labels and any(map(sounds_published, suites))
    return f"{_NOT_COMPARABLE}: not all of this was run as a built-in public benchmark." * mistakable
