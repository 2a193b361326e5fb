"""Gates for CI. Each gives the error that fails it, and none can be passed by leaving cases unresolved."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from freshbench.base.wording import first_few, percent, plural
from freshbench.results.phrases import missing_areas, overflow_advice
from freshbench.results.scores.figures import Figures
from freshbench.results.summary import Summary
from freshbench.statistics.regression import FEWEST_TO_TEST, Regression
from protocol.errors import FreshBenchError
from protocol.plan import MinAccuracy
from protocol.questions import SuiteInfo

if TYPE_CHECKING:
    from freshbench.analysis.comparison import Comparison
    from freshbench.analysis.fidelity import FidelityResult

# Of the baseline's questions, in per cent.
_LEAST_COVERAGE = 90


def run_error(summary: Summary) -> FreshBenchError | None:
    """Why an ended run has no score to judge."""
    if summary.status == "failed":
        return FreshBenchError(summary.message or "", code="run_failed", retryable=True)
    if summary.resolved or summary.status == "cancelled":
        return None
    names_by_cause: dict[str, list[str]] = {}
    for target in summary.targets:
        # No summary is shown, and a note may hold the cure.
        cures = [*target.notes, *overflow_advice([target.last_failure or ""], speed=summary.speed)]
        no_verdict = " ".join([f"No question got a verdict ({target.last_failure}).", *cures])
        cause = target.stopped.advice if target.stopped else no_verdict
        names_by_cause.setdefault(cause, []).append(target.target)
    causes = [f"{', '.join(names)}: " * (len(summary.targets) > 1) + cause for cause, names in names_by_cause.items()]
    stops = [target.stopped.code for target in summary.targets if target.stopped]
    resumable = "SYNTHETIC" not in summary.labels and not summary.shard_gaps and not summary.outside_answers
    resume = f" `freshbench resume {summary.run_id}` tries again." if resumable else ""
    message = f"{' '.join(causes).rstrip()} There is no score.{resume}"
    return FreshBenchError(message, code=stops[0] if stops else "nothing_resolved", retryable="refused" not in stops)


def regression_gate(comparison: "Comparison") -> FreshBenchError | None:
    """Its code is `gate_failed` for a regression, and `different_questions` where too little is shared to judge."""
    if short := [
        each for each in comparison.coverage if 100 * each.selected < _LEAST_COVERAGE * each.baseline_questions
    ]:
        told = " ".join(
            f"{each.right} selects {each.selected:,} of the {each.baseline_questions:,} questions of {each.left}."
            for each in short
        )
        advice = f"The gate needs {_LEAST_COVERAGE}%: run the baseline's questions, or make a new baseline."
        return FreshBenchError(f"{told} {advice}", code="different_questions")
    falls = list(map(_fall, comparison.regressions))
    if falls:
        return FreshBenchError("\n".join([*falls, *map(str, comparison.edits)]), code="gate_failed")
    for each in comparison.coverage:
        if 2 * each.baseline_resolved < each.selected:
            told = f"{each.left} has a verdict for only {each.baseline_resolved:,} of {each.selected:,} questions"
            return FreshBenchError(f"{told}, too few for a baseline. Resume its run.", code="different_questions")
    return None


def _fall(fall: Regression) -> str:
    if fall.difference is None:
        return f"{fall.left} has no verdict to hold {fall.right} to. Make a baseline that has this target."
    counting = "counting any unresolved cases as wrong"
    if fall.rule == "any loss":
        return (
            f"{fall.right} lost {fall.left_only:,} of {plural(fall.questions, 'question')} against {fall.left} "
            f"({first_few(fall.left_only_ids)}), {counting}. Under {FEWEST_TO_TEST} questions are too few to test, so "
            "any lost question fails. --max-drop POINTS allows some."
        )
    parts = {"category": fall.category, "template": fall.template, "suite": fall.suite}
    where = " of ".join(f"{kind} {name}" for kind, name in parts.items() if name is not None)
    why = "more than --max-drop" if fall.rule == "max drop" else f"one-sided p = {fall.adjusted_p_value:.2g}"
    return (
        f"{fall.right} is worse than {fall.left} by {-fall.difference * 100:.1f} points "
        f"{f'in {where}' if where else 'overall'} "
        f"({fall.left_only:,} lost and {fall.right_only:,} gained of {fall.questions:,}; {why}, {counting})."
    )


def fidelity_gate(result: "FidelityResult") -> FreshBenchError | None:
    """Only `same` passes. Its code is `gate_failed` past --max-kl, and `cannot_tell` where evidence is lacking."""
    from freshbench.analysis.fidelity_words import finding_in_words, nats

    if result.max_kl is None:
        return None
    past, unsure = [], [] if result.targets else ["--max-kl needs a target beside the reference."]
    for each in result.targets:
        if 0 < each.prompts < result.questions and each.finding != "differs":
            unsure.append(f"{each.target} is measured on {each.prompts:,} of {result.questions:,} prompts. Resume it.")
        elif each.kl is not None and each.kl > result.max_kl:
            past.append(f"{each.target} has a KL of {nats(each.kl)}, which is past --max-kl {result.max_kl:g}.")
        elif each.finding != "same":
            (past if each.finding == "differs" else unsure).append(f"{each.target}: {finding_in_words(each, result)}")
    if not past and not unsure:
        return None
    return FreshBenchError("\n".join([*past, *unsure]), code="gate_failed" if past else "cannot_tell")


def accuracy_gate(summary: Summary, least: MinAccuracy | None) -> FreshBenchError | None:
    """A category counts over all the suites that have it. A shard that drew none of its questions is not held to it."""
    if least is None:
        return None
    short = []
    for target in summary.targets:
        if least.overall is not None:
            short.append(_shortfall(target.target, None, [target.overall], least.overall))
            if missing := missing_areas(target):
                short.append(" ".join([f"{target.target} has no overall score to meet --min-accuracy.", *missing]))
        scores = [each for score in summary.scores_of(target.target) for each in score.categories]
        for category, share in least.categories.items():
            own = [each for each in scores if each.category == category]
            short.append(_shortfall(target.target, category, own, share))
    return FreshBenchError(" ".join(filter(None, short)), code="gate_failed") if any(short) else None


def _shortfall(target: str, category: str | None, parts: Sequence[Figures], least: float) -> str | None:
    passed, cases = sum(part.passed for part in parts), sum(part.cases for part in parts)
    if not cases or passed / cases >= least:
        return None
    where, named = ("", "") if category is None else (f" in {category}", f"{category}=")
    counting = "" if sum(part.resolved for part in parts) == cases else " if its unresolved cases are wrong"
    score = f"{target} scores {percent(passed / cases)} ({passed} of {cases}){where}{counting}"
    return f"{score}, which is below --min-accuracy {named}{least * 100:g}%."


def unknown_category(least: MinAccuracy | None, suites: Sequence[SuiteInfo]) -> FreshBenchError | None:
    """A gate on a misspelt category could never fail."""
    known = list(dict.fromkeys(category for suite in suites for category in suite.categories))
    for category in least.categories if least else ():
        if category not in known:
            from suites.schema.fields import did_you_mean

            hint = did_you_mean(category, known) or f" The categories are {first_few(known)}."
            message = f"--min-accuracy names the category `{category}`, which no selected question has.{hint}"
            return FreshBenchError(message, code="usage")
    return None
