"""What a fidelity run found, in the sentences that the terminal, the report and the gate share."""

from freshbench.analysis.fidelity import LEAST_LISTED, Distance, FidelityResult, Guess, TargetFidelity, parts_unseen
from freshbench.base.wording import percent, plural
from freshbench.statistics.divergence import FEWEST_PROMPTS

# Batching alone moves a model by less than this.
NEGLIGIBLE = 0.0001
METHODS = {
    "held": "Held to the reference's text.",
    "until_parting": "Measured up to the first token that differs, so on fewer positions.",
    "greedy_text": "A weaker test, on greedy text alone. It gives no KL, and never finds `same`.",
}
MEANING = (
    "KL is how far a target's odds for the next token are from the reference's, in nats a token. At 0 they are the "
    "same. At 0.01 the reference's wording is about 1% less likely with each token, and at 0.2 about 18%. It is taken "
    "over the likeliest tokens, so the true figure is a little higher."
)


def nats(value: float | None) -> str:
    """Two figures, in four decimals at most."""
    if value is None:
        return "-"
    if value < NEGLIGIBLE:
        return f"<{NEGLIGIBLE}" if value else "0"
    return f"{value:.{min(4, max(0, 1 - int(f'{value:.1e}'.partition('e')[2])))}f}"


def nats_range(distance: Distance) -> str:
    if not distance.interval:
        return "-"
    low, high = distance.interval
    return nats(high) if high < NEGLIGIBLE else f"{nats(low if low >= NEGLIGIBLE else 0)}-{nats(high)}"


def megabytes(size: int | None) -> str:
    return "-" if size is None else f"{size / 1e6:,.0f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"


def finding_label(target: TargetFidelity) -> str:
    return target.finding.replace("_", " ") + " (text)" * (target.method == "greedy_text" and target.prompts > 0)


def floor_in_words(result: FidelityResult) -> str:
    floor = result.floor
    if not floor.prompts:
        return "The reference has no second replies yet, so how much it differs from itself is unknown."
    repeats = f"repeats its text on {percent(floor.same_text)} of {plural(floor.prompts, 'prompt')}"
    return f"Asked again, the reference {repeats}" + ("." if floor.kl is None else f", at a KL of {nats(floor.kl)}.")


def _by_text(target: TargetFidelity) -> str:
    same = f"Its text is the reference's on {percent(target.same_text)} of {plural(target.prompts, 'prompt')}"
    if target.finding == "differs":
        return f"{same}, less often than the reference's own. Text cannot say how far apart they are."
    return f"{same}, which shows no difference. Only log probabilities can show that it is the same."


def _obstacle(target: TargetFidelity, result: FidelityResult) -> str:
    margin = f"the margin of {result.margin:g}"
    if not target.interval:
        return f"An interval needs {FEWEST_PROMPTS} unrelated prompts with probabilities. Ask more."
    if target.interval[1] <= result.margin and (target.listed or 0) < LEAST_LISTED:
        return f"The server lists only {percent(target.listed)} of the probability, too little to go by."
    if parts_unseen(target, result.floor):
        return (
            f"On {target.unseen_partings:,} of {plural(target.prompts, 'prompt')} its reply parts from the reference's "
            "where there are no probabilities, as when one ends early. KL misses that: `freshbench inspect` shows them."
        )
    if not result.floor.interval:
        return f"It is not shown to be within {margin}, and the reference's own noise is unknown."
    if not target.above_floor:
        return (
            f"It is not shown to be within {margin}, or beyond the reference's own noise. "
            "Raise --limit, or --max-kl if that noise is above it."
        )
    return f"It is beyond the reference's own noise, but its interval holds {margin}. Raise --limit."


def finding_in_words(target: TargetFidelity, result: FidelityResult) -> str:
    if not target.prompts:
        return "No prompt has a reply from both it and the reference."
    if target.kl is None:
        return _by_text(target)
    if target.finding == "cannot_tell":
        return _obstacle(target, result)
    if target.finding == "same":
        noise = ", though beyond the reference's own noise" * (target.above_floor and target.kl >= NEGLIGIBLE)
        return f"Its KL is shown to be within the margin of {result.margin:g}{noise}."
    other = 1 - (target.same_top_token or 0)
    picks = f" It would pick another token about once in {1 / other:,.0f}." if 0 < other <= 0.5 else ""
    return f"Its KL is above the margin of {result.margin:g} and the reference's own noise.{picks}"


def mismatch_in_words(target: TargetFidelity) -> str:
    if not (mismatch := target.prompt_mismatch):
        return ""
    where = f"{mismatch.prompts:,} of {plural(target.prompts, 'prompt')}"
    if mismatch.cause == "tokenizer":
        return (
            f"Another tokenizer, it seems: {where} come to other counts of tokens, by varying amounts. "
            "KL then also counts words that are only split differently."
        )
    gap = f"{plural(abs(mismatch.tokens), 'token')} {'longer' if mismatch.tokens > 0 else 'shorter'}"
    return f"Another chat template, it seems: {where} come out about {gap}. Make them alike before blaming the weights."


def guess_in_words(guess: Guess) -> str:
    """The reference's chance of the token, and then the target's."""
    chances = ("unlisted" if chance is None else percent(chance) for chance in (guess.reference, guess.target))
    return f"{repr(guess.token) if guess.token else '(end)'} {' → '.join(chances)}"


def smallest_same(result: FidelityResult) -> TargetFidelity | None:
    """The answer to "which should I use?", where the files' sizes are known and one is smaller than the reference."""
    limit = result.reference_file_bytes or float("inf")
    same = [each for each in result.targets if each.finding == "same" and each.file_bytes and each.file_bytes < limit]
    return min(same, key=lambda each: each.file_bytes or 0, default=None)
