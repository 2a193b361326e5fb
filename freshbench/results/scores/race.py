"""Who left a race when, and what that saved."""

from msgspec import Struct

from actors.store.totals import TargetTotals, Totals
from freshbench.base.wording import dollars, plural
from freshbench.results.scores.figures import cost_of_case
from protocol.plan import Plan

# The label of a target that has fewer questions than the others, since it left their race.
DROPPED = "DROPPED"


class Departure(Struct, frozen=True):
    target: str
    after_questions: int
    worse_than: str
    cases_saved: int
    # At the mean cost of its answers, where that is known.
    saved_usd: float | None


class RaceSummary(Struct, frozen=True):
    # In the order in which they left.
    left: list[Departure]
    remaining: list[str]
    # It ended as those were shown to be within the margin of each other.
    equivalent: bool
    # Those of the whole run without a race, and how many of them will never be asked.
    cases: int
    cases_saved: int
    saved_usd: float | None


def is_dropped(plan: Plan, totals: Totals, number: int) -> bool:
    own, last = totals.head.ending(number), totals.head.decided
    return own is not None and own.questions < (last.questions if last else plan.question_count)


def _saved_usd(own: TargetTotals, cases: int) -> float | None:
    return None if (cost := cost_of_case(own)) is None else cost * cases


def race_of(plan: Plan, totals: Totals) -> RaceSummary | None:
    if plan.order_seed is None:
        return None
    head, names = totals.head, [target.name for target in plan.targets]
    # Answers that were reused, or asked for ahead of the test, were paid for, so they are no saving.
    saved = {
        number: plan.cases_per_target - max(own.answered_cases, ending.questions * plan.repetitions)
        for number, own in enumerate(totals.targets)
        if (ending := head.ending(number))
    }
    costs = {number: _saved_usd(totals.targets[number], cases) for number, cases in saved.items()}
    gone = {left.target for left in head.left}
    return RaceSummary(
        left=[
            Departure(
                names[one.target], one.ending.questions, names[one.worse_than], saved[one.target], costs[one.target]
            )
            for one in head.left
        ],
        remaining=[name for number, name in enumerate(names) if number not in gone],
        equivalent=bool(head.decided and head.decided.equivalent),
        cases=plan.cases_per_target * len(names),
        cases_saved=sum(saved.values()),
        saved_usd=sum(filter(None, costs.values())) if costs and None not in costs.values() else None,
    )


def race_lines(race: RaceSummary | None) -> list[str]:
    if not race:
        return []
    lines = [
        f"{one.target} left after {plural(one.after_questions, 'question')}, worse than {one.worse_than}: "
        f"{plural(one.cases_saved, 'case')} not asked."
        for one in race.left
    ]
    if race.equivalent:
        lines.append(f"The race ended with {', '.join(race.remaining)} equivalent.")
    if race.cases_saved:
        money = f", about {dollars(race.saved_usd)}" if race.saved_usd else ""
        lines.append(
            f"It saved {race.cases_saved:,} of {race.cases:,} cases ({race.cases_saved / race.cases:.0%}){money}."
        )
    return lines
