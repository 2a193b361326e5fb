"""When a score says more of how the model was asked and read than of what it knows, and what to change."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Literal

from msgspec import Struct

from actors.store.totals import BILLION, Tally
from freshbench.base.wording import percent, plural
from freshbench.results.scores.figures import Figures
from freshbench.statistics.intervals import wilson_interval
from protocol.plan import OUTSIDE, Target

# With fewer replies left than this, their score tells little.
_FEW = 20
# With fewer fails than this, a score of nothing needs no explanation.
_FEWEST_FAILS = 5
_CURES_FOR_PROSE = {
    "text": "`exact` and `one_of` allow no other word or punctuation: "
    "put `grader: answer` under `defaults:` or on each question, or use --grader answer for a table.",
    "case": "Only the capitals differ: remove `case_sensitive: true`.",
    "json": "It is the same JSON, fenced or spaced differently: use `grader: json`, or --grader json for a table.",
    "number": "`numeric` takes only the bare number: add `extract: true`, "
    "or use --grader '{type: numeric, extract: true}' for a table.",
}


class LowScore(Struct, frozen=True):
    kind: Literal["cut", "unparsed", "in_prose", "below_chance", "none_right"]
    # Sentences that follow the suite's name. They quote no question, reply or address.
    message: str


def explains(passed: int, wrong: int, lost: int) -> bool:
    """Whether the replies that were lost, by being cut or unparsed, are why a score is low."""
    read, resolved = passed + wrong, passed + wrong + lost
    if lost < wrong or lost * 10 < max(resolved, 1):
        return False
    if read < _FEW and lost >= 4 * read:
        return True
    gains_ten_points = 10 * passed * lost >= read * resolved
    return gains_ten_points and wilson_interval(passed / read, read)[1] >= 0.5


def prose_explains(passed: int, failed: int, in_prose: int) -> bool:
    """Whether the fails that hold the expected answer among other words are why a score is low."""
    return 10 * in_prose >= max(passed + failed, 1) and (2 * in_prose >= failed or in_prose > passed)


def _cure_for_cut(target: Target, reasoned: bool) -> str:
    if target.provider == OUTSIDE:
        return "Make the answers again with a higher token limit."
    if limit := target.sampling.max_tokens:
        return f"Raise --max-tokens from {limit:,}{', or lower --reasoning-effort' * reasoned}."
    return "The limit was the server's own: give a higher --max-tokens, or give the server a larger context."


def _cure_for_unparsed(figures: Figures, unparsed: int, reason: str) -> str:
    if 2 * figures.reasoning_only > unparsed:
        return "Their text is all in the reasoning field: change the server's reasoning parser, or --reasoning-effort."
    if 2 * figures.malformed > unparsed:
        return "The server could not parse them: check its chat template and tool parser with `freshbench doctor`."
    if reason == "the reply is empty":
        return "Mostly, the reply is empty: check the chat template with `freshbench doctor`, and any stop sequence."
    if "tool" in reason:
        return f"Mostly, {reason}. Check the server's chat template and tool parser with `freshbench doctor`."
    cure = "Read some with `freshbench show`, and state the form of the answer with --system or --prompt."
    return f"Mostly, {reason}. {cure}" if reason else cure


def _lost(figures: Figures, tallies: Collection[Tally], target: Target, reasoned: bool) -> Iterator[LowScore]:
    reasons = sum((Counter(tally.unread) for tally in tallies), Counter[str]())
    cut, unparsed = sum(tally.failed_cut for tally in tallies), reasons.total()
    if not explains(figures.passed, figures.failed - cut - unparsed, cut + unparsed):
        return
    read = figures.resolved - cut - unparsed
    counts = {"cut by the token limit": cut, "unparsed": unparsed}
    lost = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    told = [f"scores {percent(figures.accuracy)} with {lost} among {figures.resolved:,} replies"]
    # Where no tool was called, the rest are the questions that want none, and their score says nothing.
    telling = read and not any("tool" in reason for reason in reasons)
    others = "the other one scores" if read == 1 else f"the other {read:,} score"
    told[0] += f"; {others} {percent(figures.passed / read)}." if telling else "."
    # The lesser cause gets its cure too, unless it is rare.
    if cut >= unparsed or figures.is_common(cut):
        told.append(_cure_for_cut(target, reasoned))
    if unparsed > cut or figures.is_common(unparsed):
        told.append(_cure_for_unparsed(figures, unparsed, max(sorted(reasons), key=reasons.__getitem__)))
    yield LowScore("cut" if cut >= unparsed else "unparsed", " ".join(told))


def _in_prose(figures: Figures, counts: Counter[str]) -> LowScore:
    count = counts.total()
    told = f"scores {percent(figures.accuracy)}, but in {count:,} of its {plural(figures.failed, 'failure')}"
    cures = [_CURES_FOR_PROSE[kind] for kind in sorted(counts) if 10 * counts[kind] >= count]
    return LowScore("in_prose", " ".join([f"{told} the reply holds the expected answer.", *cures]))


def low_scores(
    figures: Figures, tallies: Collection[Tally], target: Target, *, reasoned: bool, own: bool
) -> list[LowScore]:
    """Of one target in one suite. `reasoned` says that the target spent tokens on reasoning.

    `own` says that the suite is the user's, whose expected answers they can correct.
    """
    if not figures.interval:
        return []
    found = list(_lost(figures, tallies, target, reasoned))
    in_prose = sum((Counter(tally.in_prose) for tally in tallies), Counter[str]())
    if prose_explains(figures.passed, figures.failed, in_prose.total()):
        # A number in prose is unparsed too, and one line is enough for it.
        if 2 * in_prose["number"] >= figures.unparsed:
            found = [each for each in found if each.kind != "unparsed"]
        found.append(_in_prose(figures, in_prose))
    chance = sum(tally.chance for tally in tallies) / BILLION / figures.resolved
    # The interval allows for repetitions and templates, which a count of cases would not.
    if figures.interval[1] < chance:
        cure = "Read some replies with `freshbench show`, and check the chat template and the expected letters."
        if any(each.kind != "in_prose" for each in found):
            cure = "A reply with no letter counts as wrong: fix those first."
        elif 2 * sum(tally.failed_cut for tally in tallies) > figures.failed:
            cure = _cure_for_cut(target, reasoned)
        told = f"scores {percent(figures.accuracy)}, below chance: guessing would score {percent(chance)}."
        found.append(LowScore("below_chance", f"{told} {cure}"))
    if own and not (found or chance or figures.passed) and figures.failed >= _FEWEST_FAILS:
        cure = "Read some with `freshbench show`. In a table, --prompt or --expected may need another column."
        found.append(LowScore("none_right", f"has no right answer among {figures.failed:,} replies. {cure}"))
    return found
