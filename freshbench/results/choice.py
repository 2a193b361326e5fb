"""With a margin: the targets that are as good as the best, and the cheapest and the fastest of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from actors.store.totals import TargetTotals
from freshbench.base.wording import dollars, in_points, milliseconds
from freshbench.results.scores.figures import Usage, cost_of_case
from freshbench.statistics.pairing import TargetPair, as_good_as_best

# With this share of its prompt tokens cached, a target's times are in part the cache's.
_CACHED_SHARE = 0.1


class Contender(NamedTuple):
    usage: Usage
    totals: TargetTotals

    @property
    def cost_per_thousand(self) -> float | None:
        """Of cases, since in a race some targets are asked more than others."""
        return None if (cost := cost_of_case(self.totals)) is None else round(cost * 1000, 9)

    @property
    def latency_ms(self) -> float | None:
        usage = self.usage
        if usage.first_token_cached or usage.cached_prompt_share >= _CACHED_SHARE:
            return None
        return usage.conversations.latency_ms if usage.conversations else usage.latency_ms


class Choice(Struct, frozen=True):
    # In points.
    margin: float
    as_good_as_best: list[str]
    cheapest: str | None
    fastest: str | None
    # Of those that are as good, where it is known.
    cost_per_thousand_usd: dict[str, float]
    latency_ms: dict[str, float]
    # A shared server, or FreshBench's own lag, slowed one of those that were timed.
    timings_inflated: bool

    def lines(self) -> Iterator[str]:
        within = f"within {in_points(self.margin)} of the best"
        if not self.as_good_as_best:
            yield f"No target is shown to be {within}: any of them may yet be further behind another."
            return
        yield f"Shown to be {within}: {', '.join(self.as_good_as_best)}."
        if len(self.as_good_as_best) == 1:
            return

        def without(figures: Mapping[str, float], lack: str) -> str:
            names = [name for name in self.as_good_as_best if name not in figures]
            return f" Left out, with {lack}: {', '.join(names)}." if names else ""

        if self.cheapest:
            cost = f"{dollars(self.cost_per_thousand_usd[self.cheapest])} for 1,000 cases"
            yield f"Cheapest: {self.cheapest}, at {cost}.{without(self.cost_per_thousand_usd, 'no known cost')}"
        else:
            yield "Cheapest: unknown. --price gives a target its price."
        if self.fastest:
            time = f"{milliseconds(self.latency_ms[self.fastest])} a case"
            caveat = " A shared server or a busy machine slowed these timings." * self.timings_inflated
            yield f"Fastest: {self.fastest}, at {time}.{without(self.latency_ms, 'no uncached timing')}{caveat}"
        else:
            yield "Fastest: unknown, as cached and reused answers give no timing."


def choose(pairs: Sequence[TargetPair], contenders: Mapping[str, Contender], margin: float | None) -> Choice | None:
    """None without a margin, or unless every target is paired with every other."""
    if margin is None or 2 * len(pairs) < len(contenders) * (len(contenders) - 1):
        return None
    good = as_good_as_best(list(contenders), pairs)
    costs = {name: cost for name in good if (cost := contenders[name].cost_per_thousand) is not None}
    times = {name: time for name in good if (time := contenders[name].latency_ms) is not None}
    cheapest, fastest = (min(each, key=each.__getitem__, default=None) for each in (costs, times))
    inflated = any(contenders[name].usage.timings_inflated for name in times)
    return Choice(margin, good, cheapest, fastest, costs, times, inflated)
