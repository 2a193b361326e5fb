"""How far each target is from the reference, and what to make of it. It names no address, so it may be shared."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.table import Table
from rich.text import Text

from freshbench.analysis import fidelity_words as words
from freshbench.analysis.fidelity import Distance, FidelityResult, Parting, TargetFidelity
from freshbench.base.wording import percent, plural, rate
from freshbench.results.summary import Summary
from freshbench.views.summary import run_title
from freshbench.views.terminal import facts, plain, table
from freshbench.views.troubles import troubles

_STYLES = {"same": "green", "differs": "red", "cannot_tell": "yellow"}


def _figures(distance: Distance) -> tuple[Text, Text, str]:
    kl = plain(words.nats(distance.kl), "bold")
    return kl, plain(words.nats_range(distance), "dim"), percent(distance.same_top_token)


def _finding(target: TargetFidelity) -> Text:
    return plain(words.finding_label(target), _STYLES[target.finding])


def _overview(result: FidelityResult) -> Table:
    # The folder that the files share would push the names, whose ends tell them apart, over two lines.
    folder = result.reference[: result.reference.rfind("/") + 1]
    alike = folder.startswith("gguf/") and all(target.target.startswith(folder) for target in result.targets)
    shared = len(folder) if alike else 0
    sized = any([result.reference_file_bytes, *(target.file_bytes for target in result.targets)])
    rows = table("Target", ">KL", ">95% interval", ">Same top", *[">Size"] * sized, ">Tok/s", "Finding")
    rows.add_row(
        plain(result.reference[shared:], "cyan"),
        *_figures(result.floor),
        *[words.megabytes(result.reference_file_bytes)] * sized,
        rate(result.reference_tokens_per_second),
        plain("reference", "dim"),
    )
    for target in result.targets:
        size = [words.megabytes(target.file_bytes)] * sized
        name = plain(target.target[shared:], "bold cyan")
        rows.add_row(name, *_figures(target), *size, rate(target.tokens_per_second), _finding(target))
    return rows


def _categories(target: TargetFidelity) -> Table:
    rows = table("Category", ">KL", ">95% interval", ">Same top", ">Same text", ">Prompts")
    for each in target.categories:
        rows.add_row(plain(each.category), *_figures(each), percent(each.same_text), f"{each.prompts:,}")
    return rows


def _parting(parting: Parting) -> str:
    place = f"{parting.id}, token {parting.position + 1:,}, KL {words.nats(parting.kl)}"
    if parting.context is None:
        return f"{place} (private)"
    after = f"after {parting.context!r}" if parting.context else "at the start"
    return f"{place}\n  {after}\n  {', '.join(map(words.guess_in_words, parting.guesses))}"


@group()
def _target(target: TargetFidelity, result: FidelityResult) -> Iterator[RenderableType]:
    yield Text.assemble("\n", plain(target.target, "bold cyan"), "  ", _finding(target))
    counts = f"{plural(target.positions, 'position')} in {plural(target.prompts, 'prompt')}." * bool(target.positions)
    method = " ".join(filter(None, [words.METHODS[target.method], target.method_reason, counts]))
    yield facts(
        {
            "Finding": words.finding_in_words(target, result),
            "Prompts": plain(words.mismatch_in_words(target), "yellow"),
            "Method": method if target.prompts else "",
            "Furthest": "\n".join(map(_parting, target.partings)) if target.finding != "same" else "",
        }
    )
    # A category may stand out even where the whole is the same.
    if len(target.categories) > 1 and (target.kl is None or target.kl >= words.NEGLIGIBLE):
        yield ""
        yield _categories(target)


@group()
def fidelity_view(summary: Summary, result: FidelityResult) -> Iterator[RenderableType]:
    yield run_title(summary)
    stored = f" of run {result.reference_run}" if result.reference_run else ""
    yield plain(f"Fidelity to {result.reference}{stored}, on {plural(result.questions, 'prompt')}", "bold")
    for target in result.targets:
        yield _target(target, result)
    if any(target.kl is not None for target in result.targets):
        arrows = " Chances read reference → target." * any(
            parting.guesses for target in result.targets if target.finding != "same" for parting in target.partings
        )
        yield plain(f"\n{words.MEANING}{arrows}", "dim")
    yield ""
    yield _overview(result)
    yield plain(f"\n{words.floor_in_words(result)}")
    if best := words.smallest_same(result):
        yield plain(f"The smallest model that matches the reference: {best.target}.", "bold")
    if not result.targets:
        yield plain(
            f"Compare other models with this reference: freshbench fidelity --reference {result.run_id} -m MODEL"
        )
    yield from troubles(summary)
