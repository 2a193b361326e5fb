"""What the run is doing: its state, its limits, its actors, and the answers being written."""

import time

from freshbench.base.wording import duration, percent, plural
from freshbench.results.phrases import low_score_lines, missing_areas, mixed_models, not_comparable, status_in_words
from freshbench.results.scores.published import for_people
from freshbench.results.scores.served_models import MIXED
from freshbench.tui.live.drawing import (
    GAP,
    Line,
    Tone,
    clock,
    columns,
    count,
    fit,
    joined,
    length,
    name,
    page,
    say,
    wrapped,
)
from freshbench.tui.live.follower import Moment
from freshbench.tui.live.panel import Frame
from freshbench.tui.live.scores import headings, target_names
from protocol.messages import Glimpse

_STATES: dict[str, tuple[str, Tone]] = {
    "running": ("●", "accent"),
    "completed": ("✓", "good"),
    "aborted": ("✗", "bad"),
    "failed": ("✗", "bad"),
}
_LEAST_GLIMPSE_LINES = 3


def title(moment: Moment, frame: Frame) -> list[Line]:
    """The suites move to further lines rather than lose a subset's counts."""
    summary = moment.summary
    quiet_s = max(0.0, time.time() - moment.totals.head.last_at) if moment.running else 0
    mark, tone = _STATES.get(summary.status, ("■", "warning"))
    state = say(f"{mark} {status_in_words(summary)}", tone)
    left = joined([say(summary.run_id, "strong"), state, say(clock(summary.elapsed_s + quiet_s), "muted")])
    labels = joined([say(label, "label" if label.isupper() else "muted") for label in for_people(summary.labels)], 1)
    suites = ", ".join(summary.suite_labels)
    if len(suites) > 2 * frame.width:
        suites = plural(len(summary.suite_labels), "suite") + (" [subset]" if summary.subset else "")
    caveat = not_comparable(summary.scores)
    below = wrapped(caveat, frame.width) if caveat else []
    room = frame.width - length(labels)
    if length(whole := joined([left, say(suites)])) + GAP <= room:
        return [fit(whole, room) + labels, *below]
    return [fit(left, room) + labels, *wrapped(suites, frame.width), *below]


def _why(moment: Moment, number: int) -> Line:
    target, gauge = moment.summary.targets[number], moment.gauge(number)
    pause = moment.totals.targets[number].pause
    cause = pause.cause if pause else target.last_failure
    if target.stopped:
        return say(f"stopped: {target.stopped.cause}", "bad")
    if gauge and target.overall.pending:
        if not gauge.served:
            return say("awaits its server", "muted")
        if gauge.wait_s:
            return say(f"{clock(gauge.wait_s)} {cause}", "warning")
        pace = moment.totals.head.targets[number].pace
        if not gauge.in_flight and (pace.delay_s or pace.requests_per_minute or pace.tokens_per_minute):
            return say("cooling down" if pace.delay_s else "keeping to its rate", "muted")
    return say(cause or "", "muted")


def limits(moment: Moment, frame: Frame) -> list[Line]:
    rows = [headings("Limit", "In flight", "429s", "Retries", "Waited")]
    for number, target in enumerate(moment.summary.targets):
        gauge, usage = moment.gauge(number), target.usage
        rows.append(
            [
                count(gauge.concurrency if gauge else None),
                count(gauge.in_flight if gauge else None),
                count(usage.rate_limited, "warning"),
                count(usage.retries),
                say(duration(usage.waited_s)) if usage.waited_s else count(0),
            ]
        )
    reasons = [say("Why", "muted"), *(_why(moment, number) for number in range(len(moment.summary.targets)))]
    parts = zip(target_names(moment, frame, "Rate limits"), columns(rows), reasons, strict=True)
    return [fit(joined(row), frame.width) for row in parts]


def actors(moment: Moment, frame: Frame) -> list[Line]:
    restarts = moment.summary.restarts
    joined_now = ("scheduler", *moment.tick.actors) if moment.tick else ()
    roles: dict[str, list[str]] = {}
    for actor in dict.fromkeys([*joined_now, *restarts]):
        roles.setdefault(actor.partition("-")[0], []).append(actor)
    parts = [say("Actors", "strong")]
    if moment.silent:
        parts.append(say("✗ the scheduler is silent", "bad"))
    elif not moment.running:
        parts.append(say("ended", "muted"))
    for role, names in roles.items():
        up, again = sum(actor in joined_now for actor in names), sum(restarts.get(actor, 0) for actor in names)
        state = say("● ", "good") + say(plural(up, role) if up > 1 else role) if up else say(f"○ {role}", "muted")
        parts.append(state + say(f" ↻{again}" if again else "", "warning"))
    total = sum(restarts.values())
    tally = say(plural(total, "restart"), "warning") if total else say("no restarts", "muted")
    return [fit(joined(parts), frame.width - length(tally)) + tally]


def notes(moment: Moment, frame: Frame) -> list[Line]:
    summary = moment.summary
    found: list[tuple[str, Tone]] = [(summary.message, "bad")] if summary.message else []
    whose = {target.target: f"{target.target}: " * (len(summary.targets) > 1) for target in summary.targets}
    found += [(whose[one.target] + one.stopped.advice, "bad") for one in summary.targets if one.stopped]
    mixed = (one for one in summary.targets if MIXED in one.labels)
    found += [(f"{whose[one.target]}{MIXED}: {mixed_models(one)}.", "warning") for one in mixed]
    if summary.resumable:
        found.append((f"Press s to resume: {plural(summary.unresolved, 'case')} unresolved.", "warning"))
    for target in summary.targets:
        warnings = [*missing_areas(target), *low_score_lines(summary.scores_of(target.target))]
        found += [(whose[target.target] + warning, "warning") for warning in warnings]
        figures, texts = target.overall, list(target.notes)
        if figures.unresolved and figures.bounds and not figures.pending:
            lowest, highest = map(percent, figures.bounds)
            texts.append(f"The score is {lowest} if all unresolved are wrong, {highest} if all are right.")
        if figures.is_common(figures.unparsed):
            texts.append(f"{figures.unparsed:,} unparsed, mostly because {target.unparsed_reason}.")
        if figures.is_common(figures.truncated):
            texts.append(f"{figures.truncated:,} cut short by the token limit.")
        if figures.malformed:
            texts.append(f"{figures.malformed:,} malformed: the server could not parse what the model wrote.")
        found += [(whose[target.target] + text, "plain") for text in texts]
    lines = [line for text, tone in found for line in wrapped(text, frame.width, tone)]
    return [say("Notes", "strong"), *lines] if lines else []


def writing(moment: Moment, frame: Frame) -> list[Line]:
    """A place for each target that there is room for. With room for one, it goes to whoever is writing."""
    if not moment.running:
        return []
    tick, heading = moment.tick, say("Now writing", "strong")
    glimpses = {one.target: one for one in tick.glimpses if tick.gauges[one.target].in_flight} if tick else {}
    places = (frame.height - 1) // (_LEAST_GLIMPSE_LINES + 1)
    if places < 2:
        number = frame.chosen if frame.chosen in glimpses else min(glimpses, default=frame.chosen)
        return _answer(moment, number, glimpses.get(number), frame, heading + say("  "))
    numbers = page(len(moment.summary.targets), frame.chosen, places)
    place = frame._replace(height=(frame.height - 1) // len(numbers))
    return [heading, *(line for number in numbers for line in _answer(moment, number, glimpses.get(number), place, []))]


def _answer(moment: Moment, number: int, glimpse: Glimpse | None, frame: Frame, lead: Line) -> list[Line]:
    status, text = [], []
    if glimpse:
        stage = "no text yet" if not glimpse.text else "reasoning" if glimpse.reasoning else "answering"
        status = say(f"{stage}  {clock(glimpse.elapsed_s)}", "muted")
        text = wrapped(glimpse.text.strip(), frame.width - 2, "muted" if glimpse.reasoning else "plain")
    room = frame.width - length(lead) - length(status)
    whose = name(moment.summary.targets[number].target, room, "accent" if glimpse else "faint")
    depth = max(1, frame.height - 1)
    return [lead + whose + status, *(say("  ") + line for line in text[-depth:]), *[say("")] * (depth - len(text))]
