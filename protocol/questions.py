"""Questions as a run stores them, whatever file or generator they came from."""

from typing import Any, Literal

from msgspec import Struct, structs

# Of lists and objects, in a suite or in a reply.
MAX_DEPTH = 64
MAX_CONTEXT_TOKENS = 2_000_000
# The options, and fields of a Selection, that say how suite files are read.
READING = ("encoding", "sheet", "prompt", "expected", "grader", "fields")


class Likeness(Struct, frozen=True, omit_defaults=True, gc=False):
    """What knows a question again after its prompt was edited. Each text is a hash."""

    # Of its grader and the whole row that it was made from, or else its prompt and its metadata.
    row: str | None = None
    # Of its system text, and of all the rest with its grader.
    system: str | None = None
    without_system: str | None = None
    # Its author wrote its id.
    named: bool = False
    # Of its grader and only those cells of its row that its prompt was made from.
    asked_cells: str | None = None


class ImageSource(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where an image's bytes can be had: in a file, or else here."""

    path: bytes = b""
    data: bytes = b""


class Question(Struct, frozen=True, omit_defaults=True, gc=False):
    """`prompt` and `grader` are JSON text, so numbers stay exact and equal text means an equal question."""

    id: str
    category: str
    # An object with "messages", and with "tools" and "tool_choice" where set, in Chat Completions form.
    # A terminal task adds "task", with its folder's absolute "path" and fingerprint, "sha256".
    # By the paper protocol it is a `RawPrompt`.
    prompt: str
    # An object with "type" and that grader's options, defaults filled in.
    grader: str
    tags: tuple[str, ...] = ()
    # Questions made from one template are alike, so statistics count them as one unit under this name.
    cluster: str | None = None
    # Only where a result file stands in for the text: the hash of the prompt, and of the prompt with the grader.
    hashes: tuple[bytes, bytes] | None = None
    # An object of whatever else the suite says of it, or empty. It is as private as the prompt, and in no hash.
    metadata: str = ""
    # It was made from a row of a table, and `metadata` holds all of that row.
    is_row: bool = False
    # Like `hashes`, only from a result file. The second is of the cells that its target's --prompt read.
    likeness: Likeness | None = None
    columns_hash: str | None = None
    # Its grader may answer a reply, and so keep it going. A run sets this, for processes that do not know the graders.
    converses: bool = False
    # One for each image that the prompt or a follow-up names, only on its way into a run.
    image_sources: tuple[ImageSource, ...] = ()


class Selection(Struct, frozen=True, omit_defaults=True):
    """Which questions of each suite a run takes."""

    limit: int | None = None
    # A question must match every kind that is given, and any one value of it. The limit applies after these.
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    # Chooses fresh questions, and the sample that a limit takes of a benchmark.
    seed: int | None = None
    # Worked examples before each question of a benchmark.
    shots: int | None = None
    protocol: Literal["chat", "paper"] = "chat"
    # How long the context is, for a generator that lets it be chosen.
    context_tokens: int | None = None
    # The seed of the run's fresh questions, if it has any: `seed`, or else one drawn at random. Nobody sets it.
    fresh_seed: int | None = None
    # Of the suite files that are not UTF-8 or UTF-16.
    encoding: str | None = None
    # How the rows of a table become questions. These may quote a private question.
    sheet: str | None = None
    prompt: str | None = None
    expected: str | None = None
    grader: str | None = None
    fields: dict[str, str] | None = None
    # The file that holds rows from the user's own Python, whose images may lie anywhere. It is never stored.
    in_memory: str | None = None

    @property
    def reading(self) -> dict[str, Any]:
        """What is set of how the files are read. The suites' fingerprints tell whether they were read alike."""
        return {name: value for name in READING if (value := getattr(self, name)) is not None}

    def without_reading(self) -> "Selection":
        return structs.replace(self, **dict.fromkeys(READING))


class ScorerSource(Struct, frozen=True):
    """Where the code of a benchmark's own scorer is. It is run only for a run in the user's own results folder."""

    benchmark: str
    # What names the benchmark on a command line.
    argument: str
    path: str
    module: str
    hash: str
    # What the benchmark was made with.
    seed: int
    shots: int
    cache: str
    # The hash also covers the files beside it that it imports.
    hashes_imports: bool = False


class Average(Struct, frozen=True):
    """A figure over some of a suite's categories."""

    of: tuple[str, ...]
    # Each case weighs the same, rather than each category.
    by_case: bool = False


class SuiteInfo(Struct, frozen=True):
    """The selected part of a suite, without its questions."""

    name: str
    fingerprint: str
    # "public" is a published benchmark on its real, pinned data. "open" is any other that its author calls no secret.
    kind: Literal["private", "example", "public", "open", "generated"]
    # Selected questions by category, in order of first appearance.
    categories: dict[str, int]
    # How many questions the whole suite holds.
    available: int
    # Whatever else decided the questions, such as the prompt's version, the data's hash and the seed.
    provenance: dict[str, str] = {}
    # The mean over categories is a headline figure too.
    macro: bool = False
    scorer: ScorerSource | None = None
    # Its questions are terminal tasks, which only a harness can attempt.
    tasks: bool = False
    # Only from a result file: one hash of all its ids and expected answers.
    answers_hash: str = ""
    # The expected values of all its `label` questions, selected or not.
    classes: tuple[str, ...] = ()
    # If not, its authors ask that it stay off the web, and so must replies, which may quote it.
    quotable: bool = True
    # By name. They stand beside the score.
    averages: dict[str, Average] = {}
    # Of a table: the columns that its prompts are made from, and the line of a totals row that was passed over.
    asked_columns: tuple[str, ...] = ()
    totals_row: int | None = None

    @property
    def notes(self) -> list[str]:
        return [f"{self.name}: row {self.totals_row:,} holds totals, and is passed over."] if self.totals_row else []

    @property
    def selected(self) -> int:
        return sum(self.categories.values())

    @property
    def canonical(self) -> bool:
        return self.kind == "public"

    @property
    def private(self) -> bool:
        return self.kind == "private"

    @property
    def withheld(self) -> bool:
        """Its questions go into nothing that may be shared, unless the user asks."""
        return self.private or not self.quotable

    @property
    def fresh_seed(self) -> int | None:
        """The seed that made its questions, if it is a generator or has templates. A benchmark's is for a sample."""
        seed = self.provenance.get("seed", "")
        return int(seed) if seed.isdecimal() and "benchmark" not in self.provenance else None
