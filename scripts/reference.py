"""Writes the manual's reference pages from what the code declares: `uv run scripts/reference.py`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click
from msgspec import json, structs

from freshbench.cli import cli
from freshbench.cli.output import Output
from freshbench.options.table import OPTIONS, SECTIONS
from protocol.option import Option
from suites.benchmarks.base import Benchmark
from suites.catalogue.registry import registry
from suites.generators.base import Generator
from suites.graders import GRADERS

DOCS = Path(__file__).parents[1] / "docs"

OPTIONS_INTRODUCTION = """\
What `freshbench run` takes. In a [config](configs.md) or in [Python](python.md), write any long flag in snake case, or
the key. An option with no flag is for configs only. [Running](running.md) says more about many of them.

"Of" says where a config puts it: at the top level for the run, in one target, or in either. "Resume" marks what
`freshbench resume` may change.
"""


def beginning(title: str, source: str, introduction: str) -> str:
    return f"# {title}\n\n<!-- Written by scripts/reference.py from {source}. -->\n\n{introduction.strip()}\n"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = ("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in (headings, *rows))
    return "".join([head, "|---" * len(headings) + "|\n", *body])


def option_row(option: Option) -> list[str]:
    value = f" {option.metavar}" if option.metavar else ""
    flags = ", ".join(f"`{flag}`" for each in option.spellings for flag in each.split("/"))
    place = "target" if option.own else "either" if option.per_target else "run"
    notes = [
        option.limits.capitalize(),
        " or ".join(f"`{each}`" for each in option.choices),
        "May repeat" * option.repeats,
    ]
    return [
        flags.replace(f"`{option.flag}`", f"`{option.flag}{value}`") if flags else "",
        f"`{next(iter(option.keys))}`",
        " ".join([option.help, *(f"{note}." for note in notes if note)]),
        option.default,
        "not in a config" if option.secret or option.name == "config" else place,
        "yes" * option.resumable,
    ]


def options_page() -> Iterator[str]:
    yield beginning("Options", "freshbench/options/table.py", OPTIONS_INTRODUCTION)
    for section in SECTIONS:
        rows = (option_row(option) for option in OPTIONS.values() if option.section == section)
        yield f"## {section}\n"
        yield table(["Flag", "Key", "Meaning", "Default", "Of", "Resume"], rows)


def commands(context: click.Context) -> Iterator[click.Context]:
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            if command := group.get_command(context, name):
                yield from commands(click.Context(command, context, name))


def flags_of(context: click.Context) -> dict[tuple[str, str], list[str]]:
    """Each flag's line in the help, and its spellings."""
    options = (param for param in context.command.params if isinstance(param, click.Option))
    return {line: option.opts for option in options if (line := option.get_help_record(context))}


def paragraphs(text: str | None) -> Iterator[str]:
    for paragraph in filter(str.strip, (text or "").split("\n\n")):
        if "\b" in paragraph:
            yield "```text\n" + paragraph.replace("\b", "").strip("\n") + "\n```\n"
        else:
            yield " ".join(paragraph.split()) + "\n"


def commands_page() -> Iterator[str]:
    introduction = "Each command's `--help`. The flags of `freshbench run` are under [Options](options.md)."
    yield beginning("Commands", "freshbench/cli/", introduction)
    contexts = list(commands(click.Context(cli, info_name="freshbench", obj=Output.for_arguments([]))))
    of_run = next(flags_of(context) for context in contexts if context.info_name == "run")
    for context in contexts:
        command, flags = context.command, flags_of(context)
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        yield f"## {context.command_path.removeprefix('freshbench ')}\n\n```text\n{usage}\n```\n"
        yield from paragraphs(command.help)
        yield from paragraphs(command.epilog)
        described = of_run if context.info_name != "run" else {each for each in of_run if in_table(of_run[each])}
        shared = [line for line in flags if line in described and context.parent]
        if own := [(f"`{flag}`", " ".join(text.split())) for flag, text in flags if (flag, text) not in shared]:
            yield table(["Flag", "Meaning"], own)
        if shared and context.info_name != "run":
            yield f"As for [`run`](#run): {', '.join(f'`{flags[line][0]}`' for line in shared)}.\n"
        elif shared:
            yield "Its other flags are under [Options](options.md).\n"


def in_table(spellings: list[str]) -> bool:
    return any(option.flag in spellings for option in OPTIONS.values() if option.spellings)


def benchmark_row(benchmark: type[Benchmark]) -> list[str]:
    count = benchmark.question_count or sum(pin.rows for pin in benchmark.data)
    count = benchmark.repository.tasks if benchmark.repository else count
    size = sum(pin.size_bytes for pin in benchmark.data)
    return [
        f"`{benchmark.name}`",
        benchmark.title,
        "" if benchmark.paired else f"{count:,}",
        f"{size / 1e6:.2f} MB" if size else "",
        f"up to {benchmark.max_shots}" if benchmark.max_shots else "",
        benchmark.licence,
        benchmark.credit,
    ]


def grader_option(field: structs.FieldInfo) -> str:
    if field.required:
        return f"**`{field.encode_name}`**"
    if field.default in (None, (), ""):
        return f"`{field.encode_name}`"
    return f"`{field.encode_name}` ({json.encode(field.default).decode().strip(chr(34))})"


def catalogue_page() -> Iterator[str]:
    yield beginning("Catalogue", "suites/", "The built-in benchmarks, generators and graders.")
    known = [benchmark for _, benchmark in sorted(registry().benchmarks.items())]
    yield "## Benchmarks\n\n[Public benchmarks](benchmarks.md) says how each is asked and scored.\n"
    headings = ["Name", "Title", "Questions", "Size", "`--shots`", "Licence", "Credit"]
    yield table(headings, (benchmark_row(each) for each in known if not issubclass(each, Generator)))
    yield "## Generators\n\nThey make [fresh questions](fresh.md).\n"
    generators = (each for each in known if issubclass(each, Generator))
    rows = ([f"`{each.name}`", each.category, each.summary, "yes" * each.in_fresh] for each in generators)
    yield table(["Name", "Category", "Questions", "In `fresh`"], rows)
    yield "## Graders\n\nRequired options are bold, and defaults in brackets. [Graders](graders.md) says what passes.\n"
    rows = ([f"`{tag}`", ", ".join(map(grader_option, structs.fields(each)))] for tag, each in GRADERS.items())
    yield table(["Type", "Options"], rows)


def pages() -> dict[str, str]:
    makers = {"options.md": options_page, "commands.md": commands_page, "catalogue.md": catalogue_page}
    return {name: "\n".join(make()) for name, make in makers.items()}


if __name__ == "__main__":
    for name, page in pages().items():
        (DOCS / name).write_text(page, encoding="utf-8")
