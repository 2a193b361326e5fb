"""What a run would cost, before it begins."""

from collections.abc import Sequence

from msgspec import Struct

from actors.providers import PROVIDERS
from freshbench.base.settings import Settings
from freshbench.base.wording import SCORECARD_COST, dollars, plural
from freshbench.results.summary import suite_label
from freshbench.running.reuse.copying import Reuse
from freshbench.statistics.equivalence import Reach
from freshbench.targets.agents import cli_of
from protocol.errors import FreshBenchError
from protocol.plan import AGENT, Budget, Plan, Target
from protocol.questions import Question
from protocol.scorecard import Scorecard
from protocol.tokens import image_tokens, rough_prompt_tokens
from suites.graders import is_conversation, load_grader
from suites.identity import follow_up_images
from suites.wording import worded

# How long a reply will be cannot be known. This stands in where nothing caps it.
ASSUMED_REPLY_TOKENS = 500
# What a turn adds to each later request of its conversation: a short reply or a call, and what the model is then told.
_ASSUMED_TURN_TOKENS = 200


def check_budget(budget: Budget, targets: Sequence[Target]) -> None:
    for target in targets if budget.max_cost is not None else ():
        if target.provider == AGENT:
            unpriced = not cli_of(target).reports_cost
        else:
            unpriced = PROVIDERS[target.provider].hosted and not PROVIDERS[target.provider].reports_cost
        if unpriced and not target.price:
            message = f"--max-cost cannot be kept for {target.name}, whose provider reports no cost."
            raise FreshBenchError(f"{message} Give --price IN,OUT, or use --max-total-tokens.", code="usage")


class TargetEstimate(Struct, frozen=True):
    target: str
    model: str
    provider: str
    hosts: list[str]
    # The server, or the agent of a config, that would be started.
    command: list[str] | None
    # Private questions would go there only with --allow-remote.
    needs_consent: bool
    requests: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    # The requests that `--reuse` spares, which the figures above leave out, and what they would cost.
    reused: int = 0
    saved_usd: float | None = None


class Estimate(Struct, frozen=True):
    suites: list[str]
    questions: int
    requests: int
    cost_usd: float | None
    targets: list[TargetEstimate]
    # Its unavailable areas are not counted.
    scorecard: Scorecard | None = None
    # For each target, what `--reuse` takes, or why nothing.
    reuse_notes: list[str] = []
    # Of a dry run that gives scores.
    reach: Reach | None = None
    # Of a fidelity run, which makes another request wherever a target parts from the reference's text.
    most_requests: int | None = None
    most_cost_usd: float | None = None

    def in_words(self) -> str:
        lines = [f"{SCORECARD_COST} {plural(self.questions, 'question')}."]
        for one in self.targets:
            cost = "no price is known (--price gives one)" if one.cost_usd is None else f"~{dollars(one.cost_usd)}"
            tokens = f"~{one.prompt_tokens:,} tokens in, ~{one.completion_tokens:,} out"
            lines.append(f"{one.target}: {plural(one.requests, 'request')}, {tokens}; {cost}.")
        reply = f"A reply is taken as --max-tokens, or else {ASSUMED_REPLY_TOKENS} tokens; reasoning may use many more."
        return "\n".join([*lines, reply])


class PromptTokens:
    """Roughly how many the questions have, asked once, in each target's wording, and in how many requests."""

    def __init__(self, targets: Sequence[Target], *, each: bool = False) -> None:
        # With `each`, every question's requests, and its tokens in each wording.
        self._each: list[tuple[int, list[int]]] | None = [] if each else None
        self.by_wording = dict.fromkeys((target.wording for target in targets), 0)
        self.requests = 0

    def add(self, question: Question) -> None:
        turns = load_grader(question.grader).likely_turns() if is_conversation(question.grader) else 1
        self.requests += turns
        resent = _ASSUMED_TURN_TOKENS * turns * (turns - 1) // 2
        # A follow-up's images go with each request from there on.
        for left, images in enumerate(reversed(later := follow_up_images(question.grader)), 1):
            resent += sum(map(image_tokens, images)) * turns * left // (len(later) + 1)
        own = [turns * rough_prompt_tokens(worded(question, wording).prompt) + resent for wording in self.by_wording]
        for wording, tokens in zip(self.by_wording, own, strict=True):
            self.by_wording[wording] += tokens
        if self._each is not None:
            self._each.append((turns, own))

    def spared(self, plan: Plan, reuse: Reuse, target: Target) -> tuple[int, int, int]:
        """The stored replies, and the requests and prompt tokens that were counted for their cases."""
        assert self._each is not None
        wording, replies, requests, tokens = list(self.by_wording).index(target.wording), 0, 0, 0
        for place, stored, whole in reuse.taken():
            if plan.targets[place.target].name == target.name:
                turns, own = self._each[place.question]
                spared = turns if whole else 1
                replies, requests, tokens = replies + stored, requests + spared, tokens + own[wording] * spared // turns
        return replies, requests, tokens


def estimate(
    plan: Plan, tokens: PromptTokens, targets: Sequence[Target], settings: Settings, reuse: Reuse | None = None
) -> Estimate:
    from freshbench.targets.models import known_price

    suites, questions, repetitions = plan.suites, plan.question_count, plan.repetitions
    estimates = []
    for target in targets:
        prompt_tokens = tokens.by_wording[target.wording] * repetitions
        if plan.speed:
            prompt_tokens = sum(level.questions * level.context_tokens for level in plan.speed.levels)
        reply_tokens = 1 if plan.selection.protocol == "paper" else target.sampling.max_tokens or ASSUMED_REPLY_TOKENS
        reused, spared, spared_tokens = tokens.spared(plan, reuse, target) if reuse else (0, 0, 0)
        requests, prompt_tokens = tokens.requests * repetitions - spared, prompt_tokens - spared_tokens
        completion_tokens = requests * reply_tokens
        price = target.price
        if not price and target.provider != AGENT:
            price = known_price(target.provider, target.model, settings)
        if target.harness:
            # Nobody can tell how many requests a trial will make.
            price = None
        estimates.append(
            TargetEstimate(
                target=target.name,
                model=target.model,
                provider=target.provider,
                hosts=list(target.urls),
                command=list(target.server.command) if target.server else list(target.command) or None,
                needs_consent=target.needs_consent and any(suite.private for suite in suites),
                requests=requests,
                reused=reused,
                saved_usd=price.of(spared_tokens, spared * reply_tokens) if price and reused else None,
                prompt_tokens=prompt_tokens,
                completion_tokens=completion_tokens,
                cost_usd=price.of(prompt_tokens, completion_tokens) if price else None,
            )
        )
    costs = [one.cost_usd for one in estimates if one.cost_usd is not None]
    total = sum(costs) if len(costs) == len(estimates) else None
    requests = sum(one.requests for one in estimates)
    most_requests = most_cost = None
    if plan.fidelity:
        # At worst one for each token, and the reference's own first reply.
        turns = plan.targets[0].sampling.max_tokens or 0
        most_requests = max(requests, questions * (turns * len(targets) + (len(targets) == len(plan.targets))))
        most_cost = total * most_requests / requests if total and requests else total
    return Estimate(
        list(map(suite_label, suites)),
        questions,
        requests,
        total,
        estimates,
        plan.scorecard,
        reuse_notes=reuse.in_words() if reuse else [],
        most_requests=most_requests,
        most_cost_usd=most_cost,
    )
