"""Sorts runs into contests, each of one set of questions, and gathers what a report says of them.

The page shows names only through `shareable`, and no address, server message or free-form setting at all.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import structs

from actors.store.reader import LogReader
from actors.store.totals import TargetTotals
from freshbench.analysis.conditions import conditions, edits_between
from freshbench.analysis.leaderboard import Board, Standing, boards, name_of
from freshbench.analysis.matching import may_pair
from freshbench.analysis.participants import distinct_names, margin_of
from freshbench.analysis.ranked_pairs import pairs_across_edit, ranked_pairs
from freshbench.results.choice import Choice, Contender, choose
from freshbench.results.phrases import missing_areas, served_score, timing_caveats
from freshbench.results.scores.areas import INCOMPLETE
from freshbench.results.scores.figures import Figures
from freshbench.results.scores.race import race_lines
from freshbench.results.scores.timings import first_latencies
from freshbench.results.summary import Summary, TargetSummary, reasoning_note
from freshbench.statistics.pairing import TargetPair
from freshbench.targets.legend import legend
from protocol.errors import FreshBenchError

_ADDRESS = re.compile(r"\w+://[^\s)]+|\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?|\b[a-z][\w-]*(?:\.[a-z][\w-]*)+:\d{4,5}\b")
# One slash is a model's owner, as in meta/llama. A root, a third slash or a file's ending makes it a path.
# The slash in a subset's [30/1319] ends no folder.
_FOLDERS = re.compile(
    r"(?:^|(?<=[\s(]))(?:(?:(?:gguf/|hf/)?(?:~|\.\.?|[A-Za-z]:)?[/\\])(?:.*[/\\](?!\d+\]$))?"
    r"|[^\s(]*[/\\](?=[^/\\]*\.(?:gguf|safetensors|bin|ya?ml|jsonl?|csv|tsv)\b)"
    r"|(?:[^\s(/]+/){3,})"
)
_WORDS = {"stream": "streaming", "header": "extra headers", "graders": "grader version"}


def shareable(name: str) -> str:
    """A model or a suite may be named after its file or its server."""
    return _FOLDERS.sub("", _ADDRESS.sub("(address)", name))


@dataclass(frozen=True)
class ReportedRun:
    log: LogReader
    summary: Summary


@dataclass(frozen=True)
class Entrant:
    name: str
    run: ReportedRun
    number: int
    standing: Standing

    @property
    def target(self) -> TargetSummary:
        return self.run.summary.targets[self.number]

    @property
    def served_scores(self) -> list[str]:
        scores = self.target.served_scores
        return [served_score(structs.replace(one, model=one.model and shareable(one.model))) for one in scores]

    @property
    def reasoning_note(self) -> str | None:
        return reasoning_note(self.standing.figures)

    def warnings(self, board: Board) -> list[str]:
        scores = (score for score in self.run.summary.scores_of(self.target.target) if score.label in board.suites)
        lows = [f"{shareable(score.suite)} {low.message}" for score in scores for low in score.low]
        return [*map(shareable, missing_areas(self.target) if INCOMPLETE in self.standing.labels else ()), *lows]

    @cached_property
    def totals(self) -> TargetTotals:
        return self.run.log.totals().targets[self.number]

    @property
    def cost_per_thousand(self) -> float | None:
        return Contender(self.standing.usage, self.totals).cost_per_thousand

    @property
    def tokens_per_second(self) -> float | None:
        return self.standing.usage.tokens_per_second

    @property
    def timing_caveats(self) -> str:
        usage = self.standing.usage
        return timing_caveats(structs.replace(usage, server_shared_with=[*map(shareable, usage.server_shared_with)]))

    @property
    def latencies_s(self) -> list[float]:
        """The 5th, 25th, 50th, 75th, 95th and 99th percentiles, or nothing where no answer was timed."""
        quantiles = map(first_latencies(self.totals).quantile, (0.05, 0.25, 0.5, 0.75, 0.95, 0.99))
        return [milliseconds / 1000 for milliseconds in quantiles if milliseconds]


@dataclass(frozen=True)
class Ranking:
    board: Board
    # Best first.
    entrants: list[Entrant]


@dataclass(frozen=True)
class Contest(Ranking):
    runs: list[ReportedRun]
    # Each with the better placed on the right, in the order of the ranking.
    pairs: list[TargetPair]
    # Why there are no pairs, where there should be.
    unpaired: str | None

    @cached_property
    def choice(self) -> Choice | None:
        contenders = {one.name: Contender(one.standing.usage, one.totals) for one in self.entrants}
        return choose(self.pairs, contenders, margin_of([run.log for run in self.runs])) if self.pairs else None

    def races(self) -> Iterator[list[str]]:
        for race in filter(None, (run.summary.race for run in self.runs)):
            left = [
                structs.replace(one, target=shareable(one.target), worse_than=shareable(one.worse_than))
                for one in race.left
            ]
            if lines := race_lines(structs.replace(race, left=left, remaining=[*map(shareable, race.remaining)])):
                yield lines

    def categories(self) -> dict[str, dict[str | None, list[Figures | None]]]:
        """By suite and category, a score for each entrant. The category None is the whole suite."""
        table: dict[str, dict[str | None, list[Figures | None]]] = defaultdict(
            lambda: defaultdict(lambda: [None] * len(self.entrants))
        )
        for place, entrant in enumerate(self.entrants):
            for suite in entrant.run.summary.scores_of(entrant.target.target):
                table[suite.label][None][place] = suite
                for category in suite.categories if len(suite.categories) > 1 else ():
                    table[suite.label][category.category][place] = category
        return table

    def measures(self) -> dict[tuple[str, str], list[float | None]]:
        """By suite and label, each entrant's figures that stand beside the score."""
        table: dict[tuple[str, str], list[float | None]] = defaultdict(lambda: [None] * len(self.entrants))
        for place, entrant in enumerate(self.entrants):
            for suite in entrant.run.summary.scores_of(entrant.target.target):
                for measure in suite.measures:
                    table[suite.label, measure.label][place] = measure.accuracy
        return table

    @property
    def edited(self) -> bool:
        return bool(edits_between([run.log for run in self.runs], {}))

    def legend(self, quoted: bool) -> list[str]:
        return legend({one.name: one.run.log.plan.targets[one.number] for one in self.entrants}, quoted=quoted)

    def differences(self) -> dict[str, dict[str, list[str]]]:
        """By setting and value, who had it."""
        table: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        bodies: dict[object, int] = {}
        for entrant in self.entrants:
            for setting, value in _in_words(entrant).items():
                if setting == "extra body" and value is not None:
                    # It may hold anything, a token included.
                    value = f"body {bodies.setdefault(value, len(bodies) + 1)} (not shown)"
                table[setting]["unset" if value is None else str(value)].append(entrant.name)
        return {setting: values for setting, values in table.items() if len(values) > 1}


def _in_words(entrant: Entrant) -> dict[str, object]:
    found = conditions(entrant.run.log.plan, entrant.number, entrant.run.summary)
    found["stream"] = "on" if found["stream"] else "off"
    # Even a header's name may say where the run was made.
    found["header"] = len(found["header"])
    found["graders"] = found["graders"] or None
    return {_WORDS.get(name, name.replace("_", " ")): value for name, value in found.items()}


def _entrants(board: Board, runs: Sequence[ReportedRun]) -> Iterator[Entrant]:
    by_name = {name_of(run.summary): run for run in runs}
    names = distinct_names([(shareable(one.target), shareable(one.run_id)) for one in board.standings])
    for name, standing in zip(names, board.standings, strict=True):
        run = by_name[name_of(standing)]
        yield Entrant(name, run, [target.target for target in run.summary.targets].index(standing.target), standing)


def _whole_board(runs: Sequence[ReportedRun]) -> Board | None:
    return max(boards(run.summary for run in runs), key=lambda board: board.questions, default=None)


def contests(runs: Sequence[ReportedRun]) -> Iterator[Contest]:
    """A run without any verdict is in none."""
    groups = defaultdict(list)
    for run in runs:
        if board := _whole_board([run]):
            groups[board.key].append(run)
    for group in groups.values():
        board = _whole_board(group)
        assert board
        entrants = list(_entrants(board, group))
        ranking = {(name_of(one.standing), one.standing.target): one.name for one in entrants}
        try:
            pairs, unpaired = ranked_pairs([run.log for run in group], ranking) if len(entrants) > 1 else [], None
        except FreshBenchError as error:
            if error.code != "different_questions":
                raise
            pairs, unpaired = [], "The questions of these runs could not be matched one by one."
        yield Contest(board, entrants, group, pairs, unpaired)


@dataclass(frozen=True)
class Rewording:
    """Two contests whose questions are the same but for their prompts."""

    board: Board
    questions: int
    # Each with the later on the right.
    pairs: list[TargetPair]


def _might_pair(one: Contest, other: Contest) -> bool:
    names = [{suite.name for suite in contest.runs[0].log.plan.suites} for contest in (one, other)]
    alike = one.board.questions == other.board.questions or bool(names[0] & names[1])
    # Of a contest's runs, which have the same questions, the first speaks for all.
    return alike and one.board.labels == other.board.labels and may_pair(one.runs[0].log, other.runs[0].log)


def rewordings(found: Sequence[Contest]) -> Iterator[Rewording]:
    """Each contest against the latest one before it of which it is an edit."""
    ordered = sorted(found, key=lambda contest: min(run.log.plan.created_at for run in contest.runs))
    for place, later in enumerate(ordered):
        for earlier in (one for one in reversed(ordered[:place]) if _might_pair(one, later)):
            standings = [one.standing for one in (*earlier.entrants, *later.entrants)]
            shown = distinct_names([(shareable(one.target), shareable(one.run_id)) for one in standings])
            names = {(name_of(one), one.target): name for one, name in zip(standings, shown, strict=True)}
            questions, pairs = pairs_across_edit(
                [run.log for run in earlier.runs], [run.log for run in later.runs], names
            )
            if questions:
                yield Rewording(later.board, questions, pairs)
                break


def shared_suites(runs: Sequence[ReportedRun], found: Sequence[Contest]) -> Iterator[Ranking]:
    """The rankings on a suite that runs of different contests have in common."""
    contest_of = {name_of(run.summary): number for number, contest in enumerate(found) for run in contest.runs}
    for board in boards(run.summary for run in runs):
        if len({contest_of[name_of(standing)] for standing in board.standings}) > 1:
            yield Ranking(board, list(_entrants(board, runs)))
