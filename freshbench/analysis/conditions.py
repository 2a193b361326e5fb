"""What differs between the sides of a comparison, beside the models: their settings and their prompts."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from actors.store.reader import LogReader
from freshbench.base.wording import plural
from freshbench.results.summary import Summary
from freshbench.targets.identity import WHO_ANSWERS, identity_of
from protocol.plan import Plan


class Edit(Struct, frozen=True):
    """The prompt was edited between two runs, whose questions still pair."""

    left_run: str
    right_run: str
    # How many of the paired questions are worded otherwise.
    questions: int
    # Such as --system, where the runs' targets had other texts.
    options: list[str]

    def __str__(self) -> str:
        where = [*self.options, *[f"the wording of {plural(self.questions, 'question')}"] * bool(self.questions)]
        told = f"The prompt was edited between runs {self.left_run} and {self.right_run}: {' and '.join(where)}."
        return f"{told} They are paired by row."


def conditions(plan: Plan, number: int, summary: Summary) -> dict[str, Any]:
    """All but the questions that might explain a gap between this target and another."""
    target = plan.targets[number]
    return {
        **{name: value for name, value in identity_of(target).items() if name not in WHO_ANSWERS},
        **({"temperature": None} if summary.targets[number].temperature_dropped else {}),
        "harness": target.harness and f"{target.harness.name} {target.harness.agent_version}",
        "repetitions": plan.repetitions,
        "concurrency": "auto" if target.pace.auto else target.pace.concurrency,
        "stream": target.pace.stream,
        "header": [name for name, _ in target.headers],
        "shots": plan.selection.shots,
        "protocol": plan.selection.protocol,
        "graders": plan.graders,
    }


def _texts(log: LogReader, option: str) -> set[str | None]:
    return {identity_of(target)[option] for target in log.plan.targets}


def edits_between(logs: Sequence[LogReader], reworded: Mapping[int, int]) -> list[Edit]:
    """Of each run against the first."""
    edits = []
    for later, log in enumerate(logs[1:], 1):
        options = [f"--{name}" for name in ("system", "prompt") if _texts(logs[0], name) != _texts(log, name)]
        if (count := reworded.get(later, 0)) or options:
            edits.append(Edit(logs[0].plan.run_id, log.plan.run_id, count, options))
    return edits
