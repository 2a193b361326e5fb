"""What a benchmark is: a class that yields cases. Built-in benchmarks and users' own are written the same way."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from protocol.questions import Average, Question, Selection
from suites.data.pins import Pin
from suites.data.repository import Repository
from suites.graders.internal.scorer import ReplyText, Score

# A grader's type, or a mapping of its options, as in a suite file.
GraderOptions = str | Mapping[str, Any]


@dataclass(frozen=True)
class Case:
    """One question. Each field means what it does in a suite file, and is checked in the same way."""

    # One user message, or a list of messages in Chat Completions form.
    prompt: str | Sequence[Mapping[str, Any]]
    expected: Any = None
    _: KW_ONLY
    # By default a hash of the prompt.
    id: str | None = None
    category: str | None = None
    tags: Sequence[str] = ()
    system: str | None = None
    # Each is a path, the bytes of a file, or a Pillow image.
    images: Sequence[Any] = ()
    tools: Sequence[Mapping[str, Any]] = ()
    # Laid over the benchmark's own.
    grader: GraderOptions | None = None
    # Each a text, or a mapping with a `prompt`, any `images`, and its `grader` or `expected`.
    follow_ups: Sequence[str | Mapping[str, Any]] = ()
    max_turns: int | None = None
    # Shared by cases that are not independent, such as variants of one problem. Intervals allow for it.
    cluster: str | None = None
    # Anything else that JSON can hold. It is as private as the prompt, and never sent.
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)


class Benchmark:
    """Give a subclass a `name` and a `cases` method, or else `data` and a `template`. All else is optional."""

    # What `freshbench run` calls it. A subclass with no name of its own is only a base for others.
    name: ClassVar[str] = ""
    # What results call it; by default its name.
    title: ClassVar[str] = ""
    # Raise it when the prompts change.
    version: ClassVar[str] = "1"
    licence: ClassVar[str] = ""
    credit: ClassVar[str] = ""
    grader: ClassVar[GraderOptions] = "exact"
    # Private questions go to no provider unasked, and into no result file.
    private: ClassVar[bool] = True
    # If not, no file or report holds its questions or the replies unasked, though any provider may be sent them.
    quotable: ClassVar[bool] = True
    # The mean over categories is a headline figure too.
    macro: ClassVar[bool] = False
    # By name, figures over groups of categories, which stand beside the score.
    averages: ClassVar[Mapping[str, Average]] = {}
    # Cases come in pairs, with ids such as 7-a and 7-b, and a limit counts pairs. No published score is made so.
    paired: ClassVar[bool] = False
    # The files that `cases` reads through `rows`. They are downloaded when missing.
    data: ClassVar[Sequence[Pin]] = ()
    # The case that each row of `data` makes. Its texts are templates, as under a suite's `question`, over the row's
    # columns, its `row_number` from 0 and its pin's `part`.
    template: ClassVar[Case | None] = None
    # How many cases there are, where that is not one for each row of `data`.
    question_count: ClassVar[int] = 0
    # Terminal tasks, which take the place of `cases`.
    repository: ClassVar[Repository | None] = None
    # The most worked examples that it can put before a question, and the files that only those need.
    max_shots: ClassVar[int] = 0
    shot_data: ClassVar[Sequence[Pin]] = ()
    # What the paper protocol weighs, where a built-in benchmark has `paper_questions`, and its shots by default.
    paper: ClassVar[Literal["letters", "endings"] | None] = None
    paper_shots: ClassVar[int] = 0
    # How long `score` may take for one case, up to 60.
    score_timeout_s: ClassVar[float] = 10.0

    def __init__(
        self, *, seed: int = 0, shots: int = 0, cache: Path = Path(), context_tokens: int | None = None
    ) -> None:
        self.seed = seed
        self.shots = shots
        # How long a context was asked for, if any was.
        self.context_tokens = context_tokens
        self._cache = cache

    def cases(self) -> Iterable[Case]:
        """The same cases in the same order whenever the seed and shots are the same."""
        if self.template is None:
            raise NotImplementedError
        return self._filled(self.template)

    def _filled(self, template: Case) -> Iterator[Case]:
        for pin in self.data:
            for number, row in enumerate(self.rows(pin)):
                yield Case(**_fill(vars(template), {"row_number": number, "part": pin.part} | row))

    def paper_questions(self) -> Iterable[Question]:
        """The same rows under the same ids as `cases`."""
        raise NotImplementedError

    def score(self, case: Case, reply: ReplyText) -> bool | float | Score:
        """If defined, this grades each case that names no grader. A number is from 0 to 1, and passes only at 1."""
        raise NotImplementedError

    def rows(self, pin: Pin) -> list[dict[str, Any]]:
        """The rows of a data file, verified by hash, schema and count."""
        return pin.read(self._cache)

    @classmethod
    def shots_in(cls, selection: Selection) -> int:
        if selection.shots is None:
            return cls.paper_shots if selection.protocol == "paper" else 0
        return selection.shots

    @classmethod
    def pins(cls, shots: int | None) -> tuple[Pin, ...]:
        return (*cls.data, *(cls.shot_data if shots and cls.max_shots else ()))


def after_shots(shots: Iterable[tuple[str, str, object]], prompt: str) -> list[dict[str, str]]:
    """Each shot is a prompt, any working and the answer, and becomes an earlier turn of the conversation."""
    messages = []
    for asked, working, answer in shots:
        messages.append({"role": "user", "content": asked})
        messages.append({"role": "assistant", "content": f"{working.strip()}\nAnswer: {answer}".lstrip()})
    return [*messages, {"role": "user", "content": prompt}]


def _fill(value: Any, row: Mapping[str, Any], key: str = "") -> Any:
    # Finding the benchmarks needs no evaluator.
    from suites.loading.row_questions import TEXT_FIELDS
    from suites.templates.rows import row_template

    if isinstance(value, Mapping):
        return {name: _fill(item, row, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_fill(item, row, key) for item in value]
    if not isinstance(value, str):
        return value
    return row_template(value).text(row) if key in TEXT_FIELDS else row_template(value).value(row)
