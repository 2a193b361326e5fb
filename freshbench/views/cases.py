"""Cases: a list of them, and one in full."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice, starmap
from string import ascii_uppercase
from typing import Any

from msgspec import UNSET, DecodeError, Raw, json
from rich.console import RenderableType, group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from freshbench.base.wording import dollars, milliseconds, percent, repeated, without_middle
from freshbench.results.rows import SPARED, Row
from freshbench.results.summary import Summary
from freshbench.results.transcript import (
    REASONING,
    WENT_WRONG,
    call_text,
    last_message,
    message_text,
    reply_text,
    shown_turns,
)
from freshbench.views.streaming import Cell, Listing, LongText
from freshbench.views.terminal import LongTable, facts, labels, plain
from protocol.answers import SHOWN_COUNTS

VERDICT_STYLES = {"pass": "green", "fail": "red", "unresolved": "yellow", "measured": ""}
# From these sizes on, Rich is too slow.
_MANY_ROWS, _MANY_CHARACTERS = 500, 100_000
_MOST_QUOTED, _CHARACTERS_QUOTED = 100, 260


def verdict(name: str) -> Text:
    return plain(name, VERDICT_STYLES[name])


def title(question_id: str, repetition: int) -> Text:
    return plain(repeated(question_id, repetition))


def _used(row: Row) -> tuple[str, str, str]:
    response = row.response or {}
    tokens = (response.get("prompt_tokens") or 0) + (response.get("completion_tokens") or 0)
    return f"{row.turns:,}", f"{tokens:,}" if tokens else "-", milliseconds(response.get("latency_ms"))


def _cells(row: Row, *, several: bool, turns: bool) -> list[Cell]:
    return [
        (repeated(row.question_id, row.repetition), ""),
        *[(row.target, "")] * several,
        (row.verdict, VERDICT_STYLES[row.verdict]),
        *((figure, "") for figure in (_used(row) if turns else ())),
        (row.reason, ""),
    ]


def _list(summary: Summary, rows: Iterable[Row]) -> RenderableType:
    rows, several = iter(rows), len(summary.targets) > 1
    first = list(islice(rows, _MANY_ROWS))
    many = len(first) == _MANY_ROWS
    turns = any(row.transcript for row in first) or (many and any(one.usage.conversations for one in summary.targets))
    headings = ["Question", *["Target"] * several, "Verdict", *[">Turns", ">Tokens", ">Time"] * turns, "Why"]
    lines = (_cells(row, several=several, turns=turns) for row in chain(first, rows))
    if many:
        return Listing(headings, lines)
    cases = LongTable(*headings)
    for line in lines:
        cases.add_row(*starmap(plain, line))
    return cases


@group()
def cases_view(summary: Summary, rows: Iterable[Row]) -> Iterator[RenderableType]:
    suites = plain(", ".join(dict.fromkeys(summary.suite_labels)))
    yield Text("  ").join([plain(f"Run {summary.run_id}", "bold"), suites, labels(summary.labels)])
    yield _list(summary, rows)


def _brief(text: str) -> str:
    """Both ends, since that is where a question and an answer are, and no line that could pass for one of ours."""
    return " ↵ ".join(filter(None, without_middle(text.strip(), _CHARACTERS_QUOTED).split("\n"))) or "(empty)"


def _asked(row: Row) -> str:
    return "" if row.prompt is UNSET else _brief(last_message(row))


def _wanted(row: Row) -> Text | str:
    if row.grader is UNSET:
        return ""
    options = json.decode(row.grader, type=dict[str, Raw])
    if row.transcript is not None or "expected" not in options:
        return _brief(_expected(bytes(row.grader).decode(), converses=row.transcript is not None))
    # As it was written, so that a number keeps its digits.
    written = bytes(options["expected"]).decode()
    answer = json.decode(written) if written.startswith('"') else written
    return Text.assemble(plain(_brief(answer)), plain(f"  ({json.decode(options['type'])})", "dim"))


def _said(row: Row) -> str:
    if wrong := next((turn for turn in shown_turns(row) if turn.wrong), None):
        return _brief(
            "\n".join([wrong.title, *(f"{label}: {text}" for label, text in wrong.lines if label != REASONING)])
        )
    response = row.response or {}
    return "(not in this result file)" if response.get("text_withheld") else _brief(reply_text(response))


def _quoted(summary: Summary, fails: Iterable[Row]) -> Iterator[RenderableType]:
    """Targets and repetitions that failed the same prompt stand together under it."""
    for (_, question_id, asked), together in groupby(fails, lambda row: (row.suite, row.question_id, _asked(row))):
        rows = list(together)
        yield Text.assemble("\n", plain(question_id, "bold"), plain(f"  {rows[0].category}", "dim"))
        lines = Table.grid(padding=(0, 2))
        lines.add_column(no_wrap=True, min_width=len("Expected"), style="dim")
        lines.add_column(overflow="fold")
        for label, text in ("Prompt", asked), ("Expected", _wanted(rows[0])):
            if text:
                lines.add_row(label, plain(text) if isinstance(text, str) else text)
        for row in rows:
            who = f"{repeated(row.target, row.repetition)}: " if len(summary.targets) > 1 or row.repetition else ""
            lines.add_row("Reply", Text.assemble(plain(who, "cyan"), plain(_said(row))))
            lines.add_row("", Text.assemble(verdict(row.verdict), plain(f": {_brief(row.reason)}" * bool(row.reason))))
        yield Padding.indent(lines, 2)


@group()
def failures_view(
    summary: Summary, run_name: str, rows: Iterator[Row], left_out: int, *, quoted: bool = False
) -> Iterator[RenderableType]:
    """With `quoted`, the first fails come with their prompts, replies and expected answers."""
    if first := next(rows, None):
        rows = chain([first], rows)
        if quoted:
            head = list(islice(rows, _MOST_QUOTED))
            yield from _quoted(summary, (row for row in head if row.verdict == "fail"))
            rows = chain((row for row in head if row.verdict != "fail"), rows)
        if listed := next(rows, None):
            yield ""
            yield _list(summary, chain([listed], rows))
        more = f"{left_out:,} more with --all. " if left_out else ""
        command = shlex.join(["freshbench", "inspect", run_name, "--case", first.question_id])
        yield plain(f"\n{more}See one{' in full' * quoted} with: {command}", "dim")


def _section(heading: str, text: str | None, style: str = "") -> Iterator[RenderableType]:
    if text is not None:
        yield plain(f"\n{heading}", "bold")
        if len(text) > _MANY_CHARACTERS:
            yield LongText(text, style, 2)
        else:
            yield Padding.indent(plain(text, style) if text else plain("(empty)", "dim"), 2)


def _expected(grader: str, *, converses: bool) -> str:
    if converses:
        from suites.graders import load_grader  # Slow to import, and no other question needs it.
        from suites.graders.base import NoVerdict

        # Another version of FreshBench may have made a task that this one cannot.
        with suppress(NoVerdict, DecodeError):
            if lines := load_grader(grader).expectations():
                return "\n".join(lines)
    return json.format(grader, indent=0)


@group()
def question_view(row: Row) -> Iterator[RenderableType]:
    if row.prompt is UNSET:
        return
    prompt = json.decode(row.prompt)
    for message in prompt["messages"]:
        yield from _section(f"Prompt ({message['role']})", message_text(message))
    yield from _section("Endings", "\n".join(map("{}.{}".format, ascii_uppercase, prompt.get("endings", ()))) or None)
    yield from _section(
        "Tools offered", ", ".join(tool["function"]["name"] for tool in prompt.get("tools", ())) or None
    )
    if row.grader is not UNSET:
        yield from _section("Expected", _expected(bytes(row.grader).decode(), converses=row.transcript is not None))
    if row.metadata is not UNSET:
        yield from _section("Metadata", json.format(bytes(row.metadata), indent=0).decode())


def _telemetry(response: dict[str, Any]) -> dict[str, str]:
    rough = ["reasoning_tokens"] * (response["token_split_source"] == "estimated")
    tokens = {name: f"{'~' * (name in rough)}{{:,}} {word}" for name, word in SHOWN_COUNTS.items()}
    tokens["prompt_tokens"] += f" ({cached:,} cached)" if (cached := response["cached_prompt_tokens"]) else ""
    tokens["tokens_per_second"] = "{:,.1f} a second"
    times = {
        "time_to_first_token_ms": "first token",
        "max_inter_token_stall_ms": "longest stall",
        "latency_ms": "in all",
    }
    return {
        "Finish": response["finish_reason"] or "",
        "Log prob.": ", ".join(
            f"{letter} {'lower' if value is None else f'{value:.2f}'}"
            for letter, value in zip(ascii_uppercase, response["likelihoods"] or (), strict=False)
        ),
        "Tokens": ", ".join(form.format(response[name]) for name, form in tokens.items() if response[name]),
        "Time": ", ".join(f"{word} {milliseconds(response[name])}" for name, word in times.items() if response[name]),
        "Served": " at ".join(filter(None, (response["served_model"], response["replica"]))),
        "Cost": "" if response["cost_usd"] is None else dollars(response["cost_usd"]),
    }


@group()
def transcript_view(row: Row) -> Iterator[RenderableType]:
    for turn in shown_turns(row):
        title = plain(f"\n{turn.title}  {WENT_WRONG}", "bold red") if turn.wrong else plain(f"\n{turn.title}", "bold")
        yield Text("  ").join([title, plain(turn.figures, "dim")])
        if any(len(text) > _MANY_CHARACTERS for _, text in turn.lines):
            for label, text in turn.lines:
                yield plain(f"  {label}", "dim")
                yield LongText(text, "dim" if label == REASONING else "", 3 + len(REASONING))
            continue
        lines = Table.grid(padding=(0, 1))
        lines.add_column(no_wrap=True, min_width=len(REASONING))
        lines.add_column(overflow="fold")
        for label, text in turn.lines:
            lines.add_row(plain(label, "dim"), plain(text, "dim" if label == REASONING else ""))
        yield Padding.indent(lines, 2)


def _turns(row: Row) -> str:
    wrong = f"; it went wrong in turn {row.wrong_turn}" if row.wrong_turn else ""
    return f"{row.turns:,}{wrong}" if row.transcript else ""


@group()
def answer_view(row: Row) -> Iterator[RenderableType]:
    response = row.response
    if row.reason == SPARED:
        yield plain(SPARED.capitalize() + ".", "dim")
        return
    if row.transcript:
        yield transcript_view(row)
    elif response:
        yield from _section("Reasoning", response["reasoning_content"], "dim")
        acted = response["tool_calls"] or response["reward"] is not None
        yield from _section("Reply", response["content"] if response["content"] or not acted else None)
        yield from _section("Tool calls", "\n".join(map(call_text, response["tool_calls"])) or None)
        if evidence := response["evidence"]:
            yield from _section("Trajectory", evidence["trajectory"], "dim")
            yield from _section("Verifier output", evidence["verifier"] or None)
    parts = "".join(f", {name} {percent(share)}" for name, share in row.components.items())
    history = [f"{number}. {error}" for number, error in enumerate(row.retry_errors, 1)]
    yield ""
    yield facts(
        {
            "Verdict": Text.assemble(verdict(row.verdict), plain(f": {row.reason}" if row.reason else "")),
            "Turns": _turns(row),
            "Extracted": row.extracted or "",
            "Credit": "" if row.partial_score is None else percent(row.partial_score) + parts,
            "Scorer": "" if row.scorer_score in (None, row.partial_score) else percent(row.scorer_score),
            **(_telemetry(response) if response else {}),
            "Requests": "\n".join([str(row.attempts), *history]),
        }
    )


def question_title(row: Row, more: str = "") -> Text:
    where = plain(f"{row.suite_label}, {row.category}{more}", "dim")
    return Text("  ").join([plain(row.question_id, "bold"), where, labels(row.labels)])


@group()
def case_view(rows: Sequence[Row]) -> Iterator[RenderableType]:
    yield question_title(rows[0])
    yield question_view(rows[0])
    for row in rows:
        yield Text.assemble("\n", title(row.target, row.repetition), style="bold cyan")
        yield answer_view(row)
