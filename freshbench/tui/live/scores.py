"""What the run has found so far: each target's figures, its throughput, and verdicts by category."""

from collections.abc import Iterator

from freshbench.base.wording import dollars, duration, percent, percent_range
from freshbench.results.scores.figures import Figures, Usage
from freshbench.results.scores.race import DROPPED, race_lines
from freshbench.results.scores.served_models import MIXED
from freshbench.results.summary import TargetSummary
from freshbench.tui.live.drawing import (
    GAP,
    Line,
    Tone,
    chart,
    clock,
    columns,
    count,
    fit,
    joined,
    length,
    name,
    page,
    say,
    verdict_bar,
    wrapped,
)
from freshbench.tui.live.follower import Moment
from freshbench.tui.live.panel import Frame
from freshbench.views.classes import suite_class_lines

# From this width on, a target takes one line instead of two.
_ONE_LINE = 146
_MOST_CHARTS = 4
_CLASS_TONES: dict[str, Tone] = {"": "plain", "dim": "muted", "green": "good", "red": "bad"}


def target_names(moment: Moment, frame: Frame, title: str) -> list[Line]:
    """A column: the title, then every target, with a mark at the chosen one."""
    names = [target.target for target in moment.summary.targets]
    width = min(max(9, *map(len, names)), max(16, frame.width // 5))
    marked = frame.chosen if len(names) > 1 else None
    return [fit(say(title, "strong"), width + 2)] + [
        say("▸ " if number == marked else "  ", "accent") + name(text, width, "strong" if number == marked else "plain")
        for number, text in enumerate(names)
    ]


def headings(*texts: str) -> list[Line]:
    return [say(text, "muted") for text in texts]


def _eta(target: TargetSummary) -> Line:
    if target.overall.pending:
        return say("-", "faint") if target.eta_s is None else say(clock(target.eta_s))
    if DROPPED in target.labels and not target.overall.unresolved:
        return say("left", "muted")
    return say("PARTIAL", "warning") if target.overall.unresolved else say("done", "muted")


def _standing(target: TargetSummary) -> list[Line]:
    figures = target.overall
    done = figures.cases - figures.pending if figures.pending else figures.resolved
    return [
        say(f"{done:>{len(str(figures.cases))}}") + say(f"/{figures.cases}", "muted"),
        _eta(target),
        say("".join(f"{label} " for label in (MIXED, DROPPED) if label in target.labels), "warning")
        + say(percent(figures.accuracy), "strong"),
        say(percent_range(figures.interval), "muted"),
        say(percent(figures.partial_score)),
    ]


def _spending(usage: Usage, first: str = "") -> list[Line]:
    about = say("~" if usage.token_split_estimated else "", "muted")
    first_token, cost = usage.time_to_first_token_ms, usage.known_cost_usd
    mark = " cached" * usage.first_token_cached + " slowed" * usage.timings_inflated
    at_least = "≥" if usage.cost_usd is None else ""
    return [
        about + count(usage.reasoning_tokens),
        about + count(usage.output_tokens),
        (say(duration(first_token / 1000)) if first_token else count(None))
        + say(first, "muted")
        + say(mark if first_token else "", "warning"),
        count(None) if cost is None else say(at_least + dollars(cost).replace("under ", "<")),
        count(round(usage.tokens_per_second) if usage.tokens_per_second else None),
    ]


def _labelled(usage: Usage) -> list[Line]:
    cells, words = _spending(usage, " first"), (" reasoning", " visible", "", "", " tok/s")
    cost = cells[3] if cells[3] != count(None) else say("- cost", "faint")
    return [cell + say(word, "muted") for cell, word in zip([*cells[:3], cost, cells[4]], words, strict=True)]


def targets(moment: Moment, frame: Frame) -> list[Line]:
    each = moment.summary.targets
    names = target_names(moment, frame, "Targets")
    standings = columns([headings("Done", "ETA", " Score", "95% interval", "Credit"), *map(_standing, each)])
    spending = [_spending(target.usage) for target in each]
    rates = [moment.throughput(number) for number in range(len(each))]
    room = frame.width - length(names[0]) - length(standings[0]) - 2 * GAP

    def first_lines(width: int) -> list[Line]:
        bars = [fit(say("Progress", "muted"), width), *(verdict_bar(target.overall, width) for target in each)]
        return [joined(parts) for parts in zip(names, bars, standings, strict=True)]

    if frame.width >= _ONE_LINE:
        usage = columns([headings("Reasoning", "Visible", "First token", "Cost", "Tok/s"), *spending])
        room = max(2, room - length(usage[0]) - 2 * GAP)
        sparks = [fit(say("Throughput", "muted"), room // 2), *(chart(rate, room // 2)[0] for rate in rates)]
        return [joined(parts) for parts in zip(first_lines(room - room // 2), usage, sparks, strict=True)]
    heading, *firsts = first_lines(max(room, 1))
    lines = [heading]
    labelled = [_labelled(target.usage) for target in each]
    # The counts of tokens give way to the marks of the timings.
    tries = [columns([cells[start:] for cells in labelled]) for start in range(3)]
    seconds = next((one for one in tries if length(one[0]) <= frame.width), tries[-1])
    for first, second, rate in zip(firsts, seconds, rates, strict=True):
        spark = min(length(names[0]) + room, frame.width - length(second) - GAP) - 4
        lines += [
            first,
            fit(say("    ") + chart(rate, spark)[0] if spark > 0 else [], frame.width - length(second)) + second,
        ]
    return lines


def throughput(moment: Moment, frame: Frame) -> list[Line]:
    """The sparklines again, large, for the page of targets that the chosen one is on."""
    numbers = page(len(moment.summary.targets), frame.chosen, _MOST_CHARTS)
    width = (frame.width + 2 * GAP) // len(numbers) - 2 * GAP
    charts = []
    for number in numbers:
        rates = moment.throughput(number)
        peak = say(f"peak {max(rates):,.0f}", "muted") if any(rates) else []
        caption = name(moment.summary.targets[number].target, width - length(peak)) + peak
        charts.append([*chart(rates, width, max(1, frame.height - 2)), caption])
    heading = joined([say("Throughput", "strong"), say("tokens a second over the run, all requests together", "muted")])
    return [heading, *(joined(parts, 2 * GAP) for parts in zip(*charts, strict=True))]


def _rows(moment: Moment, number: int) -> list[tuple[str, Tone, Figures]]:
    suites = moment.summary.scores_of(moment.summary.targets[number].target)
    rows: list[tuple[str, Tone, Figures]] = []
    for suite in suites:
        if len(suites) > 1:
            rows.append((suite.label, "strong", suite))
        if len(suites) == 1 or len(suite.categories) > 1:
            rows += [("  " * (len(suites) > 1) + category.category, "plain", category) for category in suite.categories]
    return rows


def _verdicts(figures: Figures, digits: int) -> Line:
    marks: list[tuple[int, str, Tone]] = [
        (figures.passed + figures.measured, "✓", "good"),
        (figures.failed, "✗", "bad"),
        (figures.unresolved, "?", "warning"),
    ]
    return joined([say(f"{number:>{digits}}{mark}", tone if number else "faint") for number, mark, tone in marks], 1)


def categories(moment: Moment, frame: Frame) -> list[Line]:
    """All targets side by side if they fit, and else the chosen one. Many categories flow into further columns."""
    each, rows = moment.summary.targets, _rows(moment, frame.chosen)
    digits = len(str(max((figures.cases for _, _, figures in rows), default=0)))
    counts = 3 * (digits + 2)
    label = min(max([10, *(len(text) for text, _, _ in rows)]), max(24, frame.width // 2 - counts - 10))
    together = label + len(each) * (GAP + counts + 4) <= frame.width and len(moment.summary.alike) == len(each)
    numbers = range(len(each)) if together else [frame.chosen]
    least = label + len(numbers) * (GAP + counts + 4)
    blocks = max(1, min((frame.width + GAP) // (least + GAP), -(-len(rows) // max(frame.height - 1, 1))))
    cell = ((frame.width + GAP) // blocks - GAP - label) // len(numbers) - GAP
    table = [_rows(moment, number) for number in numbers]
    airy = len(numbers) > 1 and 2 * len(rows) < frame.height
    lines: list[Line] = []
    for row in zip(*table, strict=True):
        lead, cells = name(row[0][0], label, row[0][1]), [figures for _, _, figures in row]
        if airy:
            lines.append(joined([lead, *(fit(_verdicts(figures, digits), cell) for figures in cells)]))
            lines.append(joined([fit([], label), *(verdict_bar(figures, cell) for figures in cells)]))
        else:
            bars = (verdict_bar(figures, cell - counts) + say(" ") + _verdicts(figures, digits) for figures in cells)
            lines.append(joined([lead, *bars]))
    title = fit(say("Categories", "strong"), label)
    if len(numbers) > 1:
        heading = joined([title, *(name(each[number].target, cell, "muted") for number in numbers)])
    else:
        legend = say(f"✓ {'measured' if moment.summary.fidelity else 'pass  ✗ fail'}  ? unresolved", "muted")
        whose = say("Categories", "strong") + say(f"  {each[frame.chosen].target}" * (len(each) > 1), "accent")
        heading = fit(whose, frame.width - length(legend)) + legend
    depth = -(-len(lines) // blocks)
    shown = [joined(lines[row::depth]) for row in range(depth)]
    race = [line for text in race_lines(moment.summary.race) for line in wrapped(text, frame.width, "muted")]
    return [*race, heading, *_measures(moment, frame), *shown, *_classes(moment, frame)]


def _measures(moment: Moment, frame: Frame) -> Iterator[Line]:
    """The figures beside the chosen target's scores, as many to a line as fit."""
    each = moment.summary.targets
    suites = moment.summary.scores_of(each[frame.chosen].target)
    for suite in (suite for suite in suites if suite.measures):
        owners = [each[frame.chosen].target] * (len(each) > 1) + [suite.label] * (len(suites) > 1)
        parts = [say(owner, "accent") for owner in owners]
        for measure in suite.measures:
            part = say(f"{measure.label} ", "muted") + say(percent(measure.accuracy), "strong")
            if parts and length(joined([*parts, part])) > frame.width:
                yield fit(joined(parts), frame.width)
                parts = []
            parts.append(part)
        yield fit(joined(parts), frame.width)


def _classes(moment: Moment, frame: Frame) -> Iterator[Line]:
    """The chosen target's confusion matrices."""
    each = moment.summary.targets
    target = each[frame.chosen].target
    for title, *lines in suite_class_lines(moment.summary.scores_of(target), frame.width):
        yield []
        yield fit(say(title[0][0], "strong") + say(f"  {target}" * (len(each) > 1), "accent"), frame.width)
        for line in lines:
            yield [piece for text, style in line for piece in say(text, _CLASS_TONES[style])]
