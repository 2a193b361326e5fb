"""Says which text a variant's name stands for, where that is only a number, as in `qwen+system-2`."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from os.path import commonprefix

from freshbench.base.wording import printable, without_middle
from protocol.plan import Plan, Target

_NUMBERED = re.compile(r"\+((system|prompt)-\d+)(?=\+| #|$)")
_LONGEST = 100
# Of what two texts share, so much is shown before the place where they part.
_LEAD_IN = 20


def _excerpt(text: str, in_order: Sequence[str]) -> str:
    """Variants often differ in one sentence of many, so a long one is shown from where it is unlike all the others."""
    if len(text) > _LONGEST:
        place = bisect_left(in_order, text)
        nearest = (other for other in in_order[max(0, place - 1) : place + 2] if other != text)
        shared = max((len(commonprefix([text, other])) for other in nearest), default=0)  # noqa: RUF071 - no paths.
        text = f"…{text[shared - _LEAD_IN :]}" if shared > 2 * _LEAD_IN else text
    return printable(without_middle(" ".join(text.split()), _LONGEST))


def legend(targets: Mapping[str, Target], *, quoted: bool = False) -> list[str]:
    """Of the targets by the names that a reader sees. Unless they are `quoted`, it holds nothing of the texts."""
    found = [
        (name, label, option, getattr(target.wording, option, None))
        for name, target in targets.items()
        for label, option in _NUMBERED.findall(target.name)
    ]
    if not found:
        return []
    if not (quoted and (known := [(name, label, text) for name, label, _, text in found if text])):
        told = [f"{option}-N is the Nth --{option} given" for option in dict.fromkeys(each[2] for each in found)]
        where = "" if quoted else " `freshbench show --include-private` quotes them."
        return [f"In the names, {' and '.join(told)}.{where}"]
    by_label = {label: text for _, label, text in known}
    # Two runs, or two targets of a config, may each have their own system-1.
    if any(by_label[label] != text for _, label, text in known):
        by_label = {f"{label} of {name}": text for name, label, text in known}
    texts = sorted(set(by_label.values()))
    return [f"{label}: {_excerpt(text, texts)}" for label, text in by_label.items()]


def legend_of(plan: Plan, *, quoted: bool = False) -> list[str]:
    return legend({target.name: target for target in plan.targets}, quoted=quoted)
