"""A speed run's findings in words, the same in the terminal and in the report."""

from collections import Counter
from collections.abc import Iterator, Sequence

from freshbench.analysis.speed import LevelSpeed, Saturation, SpeedPair, SpeedResult, gap_before_saturation, sound
from freshbench.base.wording import percent, plural
from freshbench.results.phrases import overflow_advice
from freshbench.statistics.intervals import wilson_interval

MEANING = (
    "Load is the mean number of requests that the server had in hand. "
    "The One column is a single stream's rate after its first token; Prompt includes any wait in the server's queue."
)
# Lengths that differ by more than this share are not alike.
_ALIKE = 0.1


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value / 1000:,.0f}k" if value >= 100_000 else f"{value:,.0f}" if value >= 99.95 else f"{value:.1f}"


def change(before: float | None, after: float | None) -> str:
    return f"{after / before - 1:+.0%}" if before and after is not None else ""


def saturation_in_words(result: SpeedResult, of: Saturation) -> str:
    curve = result.curve(of)
    points = sound(curve)
    if of.concurrency:
        total = figure(dict(points)[of.concurrency])
        return f"Past {plural(of.concurrency, 'stream')} ({total} tokens a second), more load only adds waiting."
    if gap := gap_before_saturation(curve):
        return (
            f"The load was not held at {plural(gap, 'stream')}, and more may only add waiting from there. Run it again."
        )
    if len(points) < 2:
        return "It takes two reliably timed levels of --concurrency to tell where more load only adds waiting."
    advice = " Try a higher --concurrency." * (points[-1][0] == curve[-1].concurrency)
    return f"Throughput still grows at {plural(points[-1][0], 'stream')}.{advice}"


def _differ(one: float | None, other: float | None) -> bool:
    return bool(one and other and abs(one / other - 1) > _ALIKE)


def _client_note(level: LevelSpeed) -> str:
    short = level.load is not None and not level.held
    late = f"read replies late, by {figure(level.client_lag_ms)} ms (p95 {figure(level.client_lag_p95_ms)} ms)"
    causes = [f"kept only {figure(level.load)} requests going"] * short + [late] * level.lagged
    cure = "Free some cores" + ", or lift any --rpm" * short
    told = f"FreshBench was the limit, not the server: it {' and '.join(causes)}."
    return f"{told} The server may be faster than shown. {cure}."


def _level_notes(level: LevelSpeed, *, running: bool) -> Iterator[str]:
    if level.client_bound:
        yield _client_note(level)
    if level.throttled:
        yield "The server's rate limit allowed fewer requests at once."
    if level.failures:
        causes = ", ".join(f"{count:,} x {cause}" for cause, count in Counter(level.failures).most_common(3))
        short = level.load is not None and not (level.held or level.client_bound)
        yield f"Tries failed ({causes}){', so the load was not held' * short}."
        yield from overflow_advice(level.failures, speed=True)
    if not level.requests and level.answers and not running:
        yield "The load was never steady for long enough, so nothing is timed. Run it again, or raise -n."


def _is_below(low: tuple[int, int], high: tuple[int, int]) -> bool:
    """Whether the 95% intervals of two counts of passed and graded lie apart."""
    ends = [wilson_interval(passed / graded, graded) for passed, graded in (low, high) if graded]
    return len(ends) == 2 and ends[0][1] < ends[1][0]


def _counts(level: LevelSpeed) -> tuple[int, int]:
    return sum(passed for passed, _ in level.by_depth.values()), level.graded


def by_depth(curve: Sequence[LevelSpeed]) -> dict[int, tuple[int, int]]:
    return {
        depth: (sum(one.by_depth[depth][0] for one in curve), sum(one.by_depth[depth][1] for one in curve))
        for depth in curve[0].by_depth
    }


def depths_in_words(curve: Sequence[LevelSpeed]) -> str:
    counts = ", ".join(f"{passed}/{graded} at {depth}%" for depth, (passed, graded) in by_depth(curve).items())
    return f"Right, by the fact's depth: {counts}." if any(level.graded for level in curve) else ""


def notes(result: SpeedResult, of: Saturation) -> Iterator[str]:
    curve, wanted = result.curve(of), result.max_tokens[of.target]
    for level in curve:
        for note in _level_notes(level, running=result.status == "running"):
            yield f"At {plural(level.concurrency, 'stream')}: {note}"
    if worse := next((level for level in curve if _is_below(_counts(level), _counts(curve[0]))), None):
        fall = f"from {percent(curve[0].accuracy)} to {percent(worse.accuracy)}"
        yield f"Accuracy falls under load: {fall} at {plural(worse.concurrency, 'stream')}."
    depths = by_depth(curve)
    if lost := [f"{depth}%" for depth, own in depths.items() if any(_is_below(own, one) for one in depths.values())]:
        yield f"It loses facts that lie {', '.join(lost)} of the way into the prompt."
    if cut := sum(level.only_reasoning for level in curve):
        yield f"{plural(cut, 'reply', 'replies')} ended while reasoning: timed, not graded. Raise --max-tokens."
    timed = [level for level in curve if level.requests]
    if off := next((one.prompt_tokens for one in timed if _differ(one.prompt_tokens, of.context_tokens)), None):
        yield f"The server counted {off:,.0f} tokens a prompt."
    if any(level.prompt_tokens is None for level in timed):
        yield "The server counts no tokens, so lengths and rates are estimates."
    if off := next((one.reply_tokens for one in timed if _differ(one.reply_tokens, wanted)), None):
        yield f"Replies had {off:,.0f} tokens, not {wanted:,}: this server does not let their length be set."


def pair_notes(pair: SpeedPair) -> Iterator[str]:
    if any(one.before.client_bound or one.after.client_bound for one in pair.levels):
        yield "* FreshBench was the limit, not the server, so that change may be FreshBench's own."
    both = (level for one in pair.levels for level in (one.before, one.after))
    if short := sorted({one.concurrency for one in both if one.requests and not (one.held or one.client_bound)}):
        streams = ", ".join(f"{count:,}" for count in short)
        yield f"Failures or a rate limit thinned the load at concurrency {streams}: it was not held on both sides."
    for name, noun in (("reply_tokens", "Replies"), ("prompt_tokens", "Prompts")):
        lengths = ((getattr(one.before, name), getattr(one.after, name)) for one in pair.levels)
        if unlike := next((each for each in lengths if _differ(*each)), None):
            yield f"{noun} had {unlike[0]:,.0f} tokens before and {unlike[1]:,.0f} after, so the work was not alike."
    if pair.unmatched:
        yield f"Left out: {plural(pair.unmatched, 'level')} that only one of them has."
