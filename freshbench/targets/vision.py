"""Refuses the targets that can be seen to take no images without asking them."""

from collections.abc import Sequence

from freshbench.options.table import TargetOptions
from freshbench.targets.functions import takes_only_text
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Target


def check_take_images(targets: Sequence[Target], said: Sequence[TargetOptions], question: str) -> None:
    for target in targets:
        if target.function:
            blind, cure = takes_only_text(target, said), "Give it a `messages` parameter."
        else:
            blind, cure = target.provider == AGENT or bool(target.harness), "Leave out either."
        if blind:
            message = f"{target.name} takes only text, and the question '{question}' has images."
            raise FreshBenchError(f"{message} {cure}", code="usage")
