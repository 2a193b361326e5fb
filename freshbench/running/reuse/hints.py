"""Tells a new run of an earlier one that it could have reused, without a look at all the stored runs.

The results folder has a small file for each target, with its latest runs and a few marks of their questions.
"""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from msgspec import DecodeError, Struct, json

from actors.store.reader import LogReader
from freshbench.base.files import write_private
from freshbench.results.history import History
from freshbench.running.reuse.sameness import is_program, traits
from protocol.errors import FreshBenchError
from protocol.plan import Plan, Target
from protocol.questions import Question
from suites.identity import prompt_hash

_RUNS_KEPT = 20
_PROMPTS_KEPT = 8


class _Earlier(Struct):
    run_id: str
    target: int
    # The hashes of its first prompts.
    prompts: list[bytes]
    # The fingerprints of the suites that it asked whole.
    suites: list[str]


def _read(path: Path) -> list[_Earlier]:
    try:
        return json.decode(path.read_bytes(), type=list[_Earlier])
    except (OSError, DecodeError):
        return []


class EarlierRuns:
    def __init__(self, history: History, targets: Sequence[Target], protocol: str) -> None:
        self._history, self._files = history, dict[int, Path]()
        for number, target in enumerate(targets):
            if not is_program(target):
                key = None if target.server else target.base_url, traits(target, protocol)
                self._files[number] = history.folder / ".asked" / blake2b(json.encode(key), digest_size=16).hexdigest()
        self._earlier = {path: _read(path) for path in self._files.values()}
        self._sought = {prompt for runs in self._earlier.values() for run in runs for prompt in run.prompts}
        self._first, self._found = list[bytes](), set[bytes]()

    def note(self, question: Question) -> None:
        if len(self._first) < _PROMPTS_KEPT:
            self._first.append(prompt_hash(question))
        if len(self._found) < len(self._sought) and (prompt := prompt_hash(question)) in self._sought:
            self._found.add(prompt)

    def hint(self, plan: Plan) -> str | None:
        suites = {suite.fingerprint for suite in plan.suites}
        for number, path in self._files.items():
            for run in self._earlier[path]:
                if self._found.intersection(run.prompts) or suites.intersection(run.suites):
                    with suppress(FreshBenchError):
                        log = LogReader(self._history.folder / "runs" / run.run_id)
                        if log.first_totals.targets[run.target].answers:
                            asked = f"Run {run.run_id} has already asked {plan.targets[number].name} some of this"
                            return f"{asked}: --reuse {run.run_id} would take its answers."
        return None

    def remember(self, plan: Plan) -> None:
        whole = [suite.fingerprint for suite in plan.suites if suite.selected == suite.available]
        for number, path in self._files.items():
            runs = [_Earlier(plan.run_id, number, self._first, whole), *self._earlier[path]]
            with suppress(OSError):
                if not path.parent.exists():
                    path.parent.mkdir(0o700, exist_ok=True)
                    write_private(path.with_name(".gitignore"), [b"*\n"])
                write_private(path, [json.encode(runs[:_RUNS_KEPT])])
