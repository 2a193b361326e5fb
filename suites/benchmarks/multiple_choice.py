"""The prompt that the multiple-choice benchmarks share. Options are lettered by their place, whatever the data says."""

from collections.abc import Iterable, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from suites.benchmarks.base import Case


class Item(NamedTuple):
    question: str
    options: Sequence[str]
    # The place of the right option, from 0.
    answer: int

    @property
    def letter(self) -> str:
        return ascii_uppercase[self.answer]

    def prompt(self, task: str) -> str:
        letters = ascii_uppercase[: len(self.options)]
        options = "\n".join(f"{letter}. {option.strip()}" for letter, option in zip(letters, self.options, strict=True))
        ending = f'End your reply with a line of the form "Answer: X", where X is one of {", ".join(letters)}.'
        return f"{task}\n\n{self.question.strip()}\n\n{options}\n\n{ending}"


def choice_case(task: str, item: Item, *, id: str, category: str, examples: Iterable[Item] = ()) -> Case:
    """Each example is an earlier turn of the conversation."""
    messages = []
    for example in examples:
        messages.append({"role": "user", "content": example.prompt(task)})
        messages.append({"role": "assistant", "content": f"Answer: {example.letter}"})
    return Case([*messages, {"role": "user", "content": item.prompt(task)}], item.letter, id=id, category=category)
