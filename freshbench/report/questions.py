"""A contest's grid of questions, cut to what a page can hold. Of a private one no text leaves here, not even its id."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from markupsafe import Markup, escape
from msgspec import UNSET, json

from actors.store.reader import StoredCase
from freshbench.analysis.grid import Cell, Column, Grid, GridRow, grid_of
from freshbench.base.wording import printable, without_middle
from freshbench.report.contests import Contest, shareable
from freshbench.report.pictures import Gallery, Picture
from freshbench.results.rows import Row, rows
from freshbench.results.transcript import ShownTurn, last_message, message_text, reply_text, shown_turns
from suites.identity import images_of

_CHARACTERS_SHOWN = 2000
# What matters in a tool's result may stand anywhere in it.
_CHARACTERS_IN_A_TURN = 10_000
_CHARACTERS_IN_A_TITLE = 80
_REPLIES_IN_A_ROW = 8
# So many categories and targets can be chosen in the menus.
CHOICES = 20
# Rows are sorted by their share of fails in so many steps.
_STEPS = 40
_SIGNS = {"pass": "✓", "fail": "✕", "unresolved": "?", "unasked": "·"}


class Room(NamedTuple):
    """What the grids of one page may hold in all."""

    rows: int = 1000
    cells: int = 15_000
    replies: int = 1000
    text_bytes: int = 600_000
    rows_with_images: int = 40

    def share(self, contests: int) -> "Room":
        return Room(*(max(1, most // max(1, contests)) for most in self))


@dataclass(frozen=True)
class ShownReply:
    entrant: str
    verdict: str
    reason: str
    text: str
    # Of a conversation, in place of the text.
    turns: list[ShownTurn]
    prompt: str | None


@dataclass
class ShownRow:
    row: GridRow
    title: str
    private: bool
    # What the style sheet sorts and filters it by.
    classes: str = ""
    replies: list[ShownReply] = field(default_factory=list)
    # The targets that answered, whose replies are not among those.
    left_out: int = 0
    pictures: Sequence[Picture] = ()

    @property
    def prompts(self) -> list[str]:
        return list(dict.fromkeys(reply.prompt for reply in self.replies if reply.prompt))

    @property
    def marks(self) -> Markup:
        """Joined here, since a template takes ten times as long over thousands of cells."""
        return Markup(" ".join(map(_mark, self.row.cells)))


@dataclass(frozen=True)
class ShownGrid:
    # Of all the questions that were asked, shown or not.
    asked: int
    counts: Counter[str]
    rows: list[ShownRow]
    categories: list[str]

    @property
    def without_replies(self) -> int:
        return sum(not (row.replies or row.private) for row in self.rows)


def _mark(cell: Cell) -> str:
    return f'<i class="{cell.state}">{_SIGNS.get(cell.state) or f"{cell.tries.passed}/{cell.tries.resolved}"}</i>'


def _clipped(text: str, most: int = _CHARACTERS_SHOWN) -> str:
    """Keeps both ends, since that is where a question and an answer are."""
    half, cut = most // 2, len(text) - most
    return f"{text[:half]}\n[… {cut:,} characters left out …]\n{text[-half:]}" if cut > 0 else text


def _prompt(row: Row) -> str | None:
    if row.prompt is UNSET:
        return None
    messages = json.decode(row.prompt)["messages"]
    if len(messages) == 1:
        return _clipped(message_text(messages[0]))
    return _clipped("\n\n".join(f"[{message['role']}] {message_text(message)}" for message in messages))


def _reply(name: str, case: StoredCase, row: Row) -> ShownReply:
    turns = [
        one._replace(lines=[(label, _clipped(text, _CHARACTERS_IN_A_TURN)) for label, text in one.lines])
        for one in shown_turns(row)
    ]
    # The row's own reason would quote the server.
    reason = shareable(case.unresolved.cause) if case.unresolved else row.reason
    text = _clipped(reply_text(row.response or {}))
    return ShownReply(name, row.verdict, _clipped(reason), text, turns, _prompt(row))


def _by_turns(*queues: Sequence[int]) -> Iterator[int]:
    """One of each, again and again, so that each queue has its share wherever the whole is cut."""
    return (one for one in chain.from_iterable(zip_longest(*queues)) if one is not None)


def _examples(grid: Grid, row: GridRow) -> list[tuple[int, StoredCase]]:
    """By column, a case of each verdict that it got. Of too many, the best placed that failed and that passed."""
    found: list[tuple[int, int]] = []
    queues: tuple[list[int], ...] = [], [], []
    for column, cell in enumerate(row.cells):
        tries = cell.tries
        for queue, count, passed in zip(queues, (tries.passed, tries.failed), (True, False), strict=False):
            if count:
                queue.append(len(found))
                found.append((column, tries.last(passed=passed)))
        if cell.state == "unresolved":
            queues[2].append(len(found))
            found.append((column, -1))
    examples = []
    for column, repetition in (found[place] for place in sorted(islice(_by_turns(*queues), _REPLIES_IN_A_ROW))):
        numbers = grid.case_numbers(row, column)
        cases = grid.log(column).cases(numbers if repetition < 0 else [numbers[repetition]])
        # A live run may have taken the case up again since.
        if case := next((case for case in cases if case.score or case.unresolved), None):
            examples.append((column, case))
    return examples


def _bytes(shown: ShownRow) -> int:
    texts = shown.prompts if len(shown.prompts) == 1 else [reply.prompt or "" for reply in shown.replies]
    for reply in shown.replies:
        texts += [reply.entrant, reply.reason, reply.text, *(text for turn in reply.turns for _, text in turn.lines)]
    return len(escape(printable("".join(texts))).encode(errors="replace"))


def _add_replies(
    contest: Contest, grid: Grid, shown: list[ShownRow], room: Room, include_private: bool, gallery: Gallery
) -> None:
    replies, text_bytes, with_images = room.replies, room.text_bytes, room.rows_with_images
    for one in (one for one in shown if not one.private):
        if replies <= 0 or text_bytes <= 0:
            return
        if not (examples := _examples(grid, one.row)):
            continue
        replies -= len(examples)
        log, images = grid.log(examples[0][0]), images_of(examples[0][1].question)
        if images and (with_images := with_images - 1) < 0:
            continue
        for column, case in examples:
            entrant = contest.entrants[column]
            (row,) = rows(entrant.run.log, entrant.run.summary, [case], include_private=include_private, expected=False)
            one.replies.append(_reply(entrant.name, case, row))
            if one.row.unnamed and (asked := " ".join(last_message(row).split())):
                one.title = without_middle(asked, _CHARACTERS_IN_A_TITLE)
        one.left_out = sum(cell.state != "unasked" for cell in one.row.cells) - len(dict(examples))
        one.pictures = gallery.show(log, images) if one.prompts else []
        text_bytes -= _bytes(one)


def _kinds(row: GridRow) -> list[str]:
    flags = {
        "suspect": row.suspect,
        "split": row.disagreeing,
        "lost": row.failed_by_all,
        "failed": row.failed,
        "open": any(cell.unresolved for cell in row.cells),
    }
    return [kind for kind, holds in flags.items() if holds]


def _interest(row: GridRow) -> tuple[bool, int]:
    """First those that part the two leaders, then the most evenly split."""
    leaders = [cell.tries for cell in row.cells[:2]]
    parted = any(tries.passed for tries in leaders) and any(tries.failed for tries in leaders)
    return not parted, abs(row.passed - row.failed)


def _most_telling(every: Sequence[GridRow], kinds: Sequence[list[str]]) -> Iterator[int]:
    """Their places. Each kind of trouble has its share, and within it each category. Clean passes come last."""
    queues: dict[str, list[int]] = {kind: [] for kind in ("suspect", "split", "lost", "failed", "open", "clean")}
    seen, depths = Counter[tuple[str, str]](), []
    for place, (row, own) in enumerate(zip(every, kinds, strict=True)):
        queues[kind := own[0] if own else "clean"].append(place)
        seen[kind, row.category] += 1
        depths.append(seen[kind, row.category])
    for queue in queues.values():
        queue.sort(key=depths.__getitem__)
    queues["split"].sort(key=lambda place: _interest(every[place]))
    clean = queues.pop("clean")
    return chain(_by_turns(*queues.values()), clean)


def shown_grid(contest: Contest, room: Room, include_private: bool, gallery: Gallery) -> ShownGrid:
    runs = {run.log: place for place, run in enumerate(contest.runs)}
    grid = grid_of(list(runs), [Column(one.name, runs[one.run.log], one.number) for one in contest.entrants])
    asked = [row for row in grid.rows if row.passed or row.failed or any(cell.unresolved for cell in row.cells)]
    kinds = list(map(_kinds, asked))
    shown: dict[int, ShownRow] = {}
    for place in islice(_most_telling(asked, kinds), max(1, min(room.rows, room.cells // len(grid.columns)))):
        row = asked[place]
        private, number = row.private and not include_private, next(one for one in row.questions if one is not None)
        shown[place] = ShownRow(row, f"Question {number + 1:,}" if private else row.id, private)
    _add_replies(contest, grid, list(shown.values()), room, include_private, gallery)
    categories = sorted(name for name, _ in Counter(one.row.category for one in shown.values()).most_common(CHOICES))
    for place, one in shown.items():
        step = round(_STEPS * one.row.failed / max(1, one.row.passed + one.row.failed))
        category = [f"k{categories.index(one.row.category)}"] if one.row.category in categories else []
        one.classes = " ".join([*kinds[place], *category, f"f{step}"])
    counts = Counter(chain.from_iterable(kinds))
    return ShownGrid(len(asked), counts, [shown[place] for place in sorted(shown)], categories)


def menu_rules() -> str:
    """The style that makes the menus sort and filter, as the page has no script."""
    rules = [f".f{step} {{ --fails: {-step}; --split: {abs(_STEPS - 2 * step)}; }}" for step in range(_STEPS + 1)]
    for kind in ("suspect", "split", "lost", "failed", "open", *(f"k{number}" for number in range(CHOICES))):
        rules.append(f".questions:has(.only-{kind}:checked) .row:not(.{kind}) {{ display: none; }}")
    for number in range(CHOICES):
        failed = f".marks > :nth-child({number + 1}):is(.fail, .mixed)"
        rules.append(f".questions:has(.by-t{number}:checked) .row:has({failed}) {{ order: -1; }}")
    return "\n".join(rules)
