"""How figures and foreign text are written for people, the same in every view."""

import os
import re
from collections.abc import Sequence

# Begins the notes of a run that gets a harness ready. The TUI shows its dialog on seeing it.
PREPARING = "Preparing the harness"
# Begins the note of what a scorecard will cost, which the TUI shows too.
SCORECARD_COST = "The scorecard asks"
# End the refusals that a terminal turns into a question.
CONSENT_ADVICE = " Add --allow-remote to agree."
COMMON_ADVICE = "Add --common to compare just those."
# Controls other than tab and newline, the marks that reorder a line, and bytes that were not text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub Actions obeys a line that begins with ::, and it and Azure Pipelines a ##[ or ##vso[ anywhere.
_RUNNER_COMMAND = re.compile(r"^[^\S\n]*+(?=::)|##(?:vso)?(?=\[)", re.MULTILINE)


def printable(text: str) -> str:
    """Spells out whatever a terminal would obey instead of show."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def for_ci_log(lines: str) -> str:
    """Breaks with a backslash what a CI runner would obey. Give it whole lines, after any folding."""
    return _RUNNER_COMMAND.sub(r"\g<0>\\", lines) if os.environ.get("CI") or os.environ.get("TF_BUILD") else lines


def percent(share: float | None) -> str:
    """Only all and nothing read as 100% and 0%."""
    if share is None:
        return "-"
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def percent_range(ends: tuple[float, float] | None) -> str:
    return f"{percent(ends[0])[:-1]}-{percent(ends[1])}" if ends else "-"


def points(difference: float) -> str:
    return f"{difference * 100:+.1f}"


def in_points(size: float) -> str:
    return f"{size:g} point{'' if size == 1 else 's'}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return (
        f"${amount:,.2f}" if amount >= 1 or amount == 0 else f"${amount:.4f}" if amount >= 0.0001 else "under $0.0001"
    )


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def milliseconds(value: float | None) -> str:
    return duration(value / 1000) if value else "-"


def rate(per_second: float | None) -> str:
    return f"{per_second:,.1f}" if per_second else "-"


def first_few(names: Sequence[str], most: int = 12, *, before_rest: str = " ") -> str:
    rest = f"{before_rest}and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def without_middle(name: str, length: int) -> str:
    """The names of a family, or of the models in a sweep, differ at the end."""
    return name if len(name) <= length else f"{name[: (length - 1) // 2]}…{name[-(length // 2) :]}"


def repeated(name: str, repetition: int) -> str:
    return f"{name} #{repetition + 1}" if repetition else name


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"
