"""Runs benchmarks' own scorers, each in a process apart from the grader's.

Whatever a scorer does, be it to hang, print or exit, costs only the verdict of the case at hand. No code is run but
that whose hash the question holds. This keeps accidents in, and is no sandbox.
"""

import os
import signal
import sys
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, convert, to_builtins

from protocol.answers import Judgement, Response
from protocol.children.jobs import JobProcess, NoAnswer
from protocol.children.pipe import Pipe
from protocol.environment import child_environment
from protocol.errors import FreshBenchError
from protocol.questions import ScorerSource, SuiteInfo
from suites.benchmarks.base import Benchmark, Case
from suites.graders.base import NoVerdict
from suites.graders.internal.scorer import ReplyText, Scorer, verdict

# Together they stay within the time that a grader has for one case.
_LOAD_LIMIT_S = 50.0
_LONGEST_LIMIT_S = 60.0


class _Outcome(Struct):
    """The first, which answers the loading of the scorer, has only its time limit."""

    score: Judgement | None = None
    cause: str = ""
    detail: str = ""
    limit_s: float = 0.0


class _LoadedScorer:
    def __init__(self, source: ScorerSource) -> None:
        self.process = JobProcess([sys.executable, "-P"], __file__, child_environment(ours=True))
        self._limit_s = _LOAD_LIMIT_S
        try:
            self._limit_s = self.ask(source).limit_s
        except NoVerdict:
            self.process.close()
            raise

    def ask(self, job: object) -> _Outcome:
        try:
            outcome = self.process.ask(job, _Outcome, self._limit_s)
        except NoAnswer as silence:
            if silence.timed_out:
                raise NoVerdict(f"the scorer needed more than {self._limit_s:g} s") from None
            raise NoVerdict(f"the scorer ended its process (exit status {silence.status})") from None
        if outcome.cause:
            raise NoVerdict(outcome.cause, outcome.detail)
        return outcome


class Scorers:
    """Those of one run. Each is loaded when first needed, and again after it has died."""

    def __init__(self, suites: Iterable[SuiteInfo]) -> None:
        self._sources = {(each.benchmark, each.hash): each for suite in suites if (each := suite.scorer)}
        self._loaded: dict[ScorerSource, _LoadedScorer] = {}

    def grade(self, scorer: Scorer, response: Response) -> Judgement:
        if not (source := self._sources.get((scorer.benchmark, scorer.source_hash))):
            raise NoVerdict("the run does not say where its scorer is")
        if source not in self._loaded or self._loaded[source].process.status() is not None:
            self._loaded[source] = _LoadedScorer(source)
        score = self._loaded[source].ask((scorer.case, ReplyText.parts_of(response))).score
        assert score
        return score


def _load(source: ScorerSource) -> Benchmark:
    from suites.catalogue.plugins import load_scorer

    try:
        return load_scorer(source)(seed=source.seed, shots=source.shots, cache=Path(source.cache))
    except FreshBenchError as error:
        raise NoVerdict("the scorer could not be loaded", str(error)) from None


def _failure(error: BaseException, source: ScorerSource) -> _Outcome:
    from suites.catalogue.plugins import line_in

    if not isinstance(error, NoVerdict):
        where = f" on line {line}" if (line := line_in(source.path, error)) else ""
        error = NoVerdict(f"the scorer raised {type(error).__name__}{where}", str(error))
    return _Outcome(cause=error.cause, detail=error.detail)


def serve(pipe: Pipe) -> None:
    """In the scorer's process."""
    # A scorer may print as much as it likes.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    jobs = pipe.jobs()
    source = convert(next(jobs), ScorerSource)
    try:
        benchmark = _load(source)
        limit_s = min(max(float(benchmark.score_timeout_s), 0.0), _LONGEST_LIMIT_S)
    except BaseException as error:
        pipe.answer(to_builtins(_failure(error, source)))
        return
    pipe.answer(to_builtins(_Outcome(limit_s=limit_s)))
    for case, reply in jobs:
        # Ends a scorer that outlives its grader in code that lets no other thread run, such as a pattern match.
        signal.alarm(int(limit_s) + 2)
        try:
            outcome = _Outcome(verdict(benchmark.score(Case(**case), ReplyText(*reply))))
        except BaseException as error:
            outcome = _failure(error, source)
        signal.alarm(0)
        pipe.answer(to_builtins(outcome))
