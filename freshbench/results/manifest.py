"""A run's settings as they may be shared: with no key or header, and private texts only as hashes."""

from pathlib import Path
from typing import Any

from msgspec import json, structs

from freshbench.results.summary import Summary, TargetSummary
from protocol.plan import DOCKER, Harness, Plan, Target, Wording
from protocol.questions import Selection

Manifest = dict[str, Any]


def _harness(harness: Harness) -> dict[str, Any]:
    """Without the paths of this machine."""
    fields = {name: value for name, value in structs.asdict(harness).items() if name != "python"}
    tasks = {Path(folder).name: sha256 for folder, sha256 in harness.tasks.items()}
    return {**fields, "environment": Path(harness.environment).name, "tasks": tasks}


def _wording(wording: Wording | None, include_private: bool) -> dict[str, Wording]:
    if not wording:
        return {}
    return {"wording": wording if include_private else structs.replace(wording, system=None, prompt=None)}


def shared_selection(plan: Plan) -> Selection:
    """A table's templates are as private as its questions."""
    return structs.replace(plan.selection.without_reading(), encoding=plan.selection.encoding)


def target_settings(target: Target, own: TargetSummary, include_private: bool) -> dict[str, Any]:
    pace = target.pace
    return {
        "base_url": target.base_url,
        "model": target.model,
        **structs.asdict(target.sampling),
        **({"temperature": None, "temperature_dropped": True} if own.temperature_dropped else {}),
        **_wording(target.wording, include_private),
        "provider": target.provider,
        **({"harness": _harness(target.harness)} if target.harness else {}),
        "extra_body": json.decode(target.sampling.extra_body or "null"),
        "concurrency": pace.concurrency,
        "request_delay": pace.delay_s,
        **({"delay_share": pace.delay_share} if pace.delay_share else {}),
        "retries": pace.retries,
        "retry_backoff": pace.retry_backoff_s,
        "stream": pace.stream,
        "timeout": pace.timeout_s,
    }


def manifest_of(plan: Plan, summary: Summary, *, include_private: bool = False) -> Manifest:
    box = plan.sandbox
    return {
        "freshbench_version": plan.version,
        "graders": plan.graders,
        "sandbox": box and {"kind": box.kind, "image": box.python if box.kind == DOCKER else None},
        "suites": [
            {name: getattr(suite, name) for name in ("name", "fingerprint", "selected", "available", "provenance")}
            for suite in plan.suites
        ],
        "selection": shared_selection(plan),
        "repetitions": plan.repetitions,
        "budget": plan.budget,
        "targets": [
            {
                "name": target.name,
                **target_settings(target, own, include_private),
                **({"function_hash": target.function.hash} if target.function else {}),
            }
            for target, own in zip(plan.targets, summary.targets, strict=True)
        ],
    }
