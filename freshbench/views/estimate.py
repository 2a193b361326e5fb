"""What `--dry-run` prints."""

import shlex
from collections.abc import Iterator

from rich.console import RenderableType, group

from freshbench.base.wording import dollars, in_points, plural
from freshbench.running.costs import ASSUMED_REPLY_TOKENS, Estimate
from freshbench.statistics.equivalence import ASSUMED_DISAGREEMENT, Reach
from freshbench.statistics.intervals import rounded_up
from freshbench.views.terminal import plain, table
from protocol.tokens import ATTACHMENT_TOKENS, PATCH_PIXELS


def _reach(reach: Reach, questions: int) -> Iterator[RenderableType]:
    noun = "question" if reach.units == questions else "independent question"
    these = plural(reach.units, noun) + ("" if reach.units == questions else " (a template counts as one)")
    if reach.gap is None:
        yield plain(f"\nWith {these}, no gap between two targets can be shown.")
    else:
        assumed = f"two targets that disagree on {max(100 * ASSUMED_DISAGREEMENT, reach.gap):.0f}% of them"
        yield plain(f"\n{these} can show a gap of about {in_points(float(f'{reach.gap:.2g}'))} between {assumed}.")
    if reach.margin and reach.margin_units and reach.fewest_margin_units:
        within = reach.units >= reach.margin_units
        told = f"A margin of {in_points(reach.margin)} is {'within' if within else 'probably out of'} reach:"
        told += f" equal targets need about {plural(rounded_up(reach.margin_units), noun)},"
        yield plain(f"{told} or {reach.fewest_margin_units:,} if they never disagree.", "" if within else "yellow")
    if reach.race:
        yield plain("--until-decided looks after every question, so a close call takes more than this.")


@group()
def estimate_view(estimate: Estimate) -> Iterator[RenderableType]:
    requests = plural(estimate.requests, "request")
    if estimate.most_requests:
        requests = f"about {requests}, and at most {estimate.most_requests:,}"
    elif estimate.reach and estimate.reach.race:
        requests = f"at most {requests}"
    yield plain(f"{', '.join(estimate.suites)}: {requests}. Nothing was asked.\n", "bold")
    targets = table("Target", "Host", ">Requests", ">Tokens in", ">Tokens out", ">Cost")
    for one in estimate.targets:
        where = shlex.join(one.command) if one.command else "\n".join(one.hosts)
        cost = dollars(one.cost_usd) if one.cost_usd is None else f"~{dollars(one.cost_usd)}"
        tokens = (f"~{one.prompt_tokens:,}", f"~{one.completion_tokens:,}")
        targets.add_row(plain(one.target), plain(where), f"{one.requests:,}", *tokens, cost)
    yield targets
    if estimate.most_requests:
        worst = f" At the most, that is ~{dollars(estimate.most_cost_usd)}." if estimate.most_cost_usd else ""
        yield plain(
            "\nThe table is for targets that are close to the reference. Each token at which one parts from it takes "
            f"another request, so a 4-bit quantisation may take three times as many.{worst}"
        )
    yield from map(plain, estimate.reuse_notes)
    if saved := sum(one.saved_usd or 0 for one in estimate.targets):
        yield plain(f"That saves ~{dollars(saved)}.")
    if estimate.reach:
        yield from _reach(estimate.reach, estimate.questions)
    reply = f"a reply as --max-tokens, or else {ASSUMED_REPLY_TOKENS} tokens; a reasoning model may use many more"
    prompt = f"A token is taken as four characters or {PATCH_PIXELS}×{PATCH_PIXELS} pixels of `images`, "
    prompt += f"any other attachment as {ATTACHMENT_TOKENS:,} tokens"
    yield plain(f"\n{prompt}, and {reply}.", "dim")
    for gap in estimate.scorecard.gaps if estimate.scorecard else ():
        yield plain(gap, "yellow")
    if remote := [one.target for one in estimate.targets if one.needs_consent]:
        yield plain(f"Private questions would go to {', '.join(remote)}, which needs --allow-remote.", "yellow")
