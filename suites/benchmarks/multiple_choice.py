"""The prompts that multiple-choice benchmarks share. Options are lettered by their place, whatever the data says."""

from collections.abc import Iterable, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from msgspec import json

from protocol.likelihoods import raw_prompt
from protocol.questions import Question
from suites.benchmarks.base import Case, after_shots
from suites.graders.internal.likeliest import Likeliest


class Item(NamedTuple):
    question: str
    options: Sequence[str]
    # The place of the right option, from 0.
    answer: int
    # The reasoning that it shows as an example.
    working: str = ""

    @property
    def letter(self) -> str:
        return ascii_uppercase[self.answer]

    def prompt(self, task: str) -> str:
        letters = ascii_uppercase[: len(self.options)]
        options = "\n".join(f"{letter}. {option.strip()}" for letter, option in zip(letters, self.options, strict=True))
        ending = f'End your reply with a line of the form "Answer: X", where X is one of {", ".join(letters)}.'
        return f"{task}\n\n{self.question.strip()}\n\n{options}\n\n{ending}"


def choice_case(task: str, item: Item, *, id: str, category: str, examples: Iterable[Item] = ()) -> Case:
    shots = [(example.prompt(task), example.working, example.letter) for example in examples]
    return Case(after_shots(shots, item.prompt(task)), item.letter, id=id, category=category)


def by_letter(heading: str, item: Item, *, id: str, category: str, examples: Iterable[Item] = ()) -> Question:
    """Raw text that stops where the answer's letter is due."""

    def listed(each: Item) -> str:
        options = (f"{letter}. {option}" for letter, option in zip(ascii_uppercase, each.options, strict=False))
        return "\n".join([each.question.strip(), *options, "Answer:"])

    text = "\n\n".join([heading, *(f"{listed(example)} {example.letter}" for example in examples), listed(item)])
    prompt = raw_prompt(text, next_tokens=[f" {letter}" for letter in ascii_uppercase[: len(item.options)]])
    return Question(id, category, prompt, json.encode(Likeliest(item.letter)).decode())


def by_ending(item: Item, *, id: str, category: str, examples: Iterable[Item] = ()) -> Question:
    """Raw text that each option goes on with, after a space. No option is listed."""
    solved = (f"{example.question} {example.options[example.answer]}" for example in examples)
    whole = "\n\n".join([*solved, item.question])
    # Tokenizers join a space to the word after it.
    text = whole.rstrip()
    prompt = raw_prompt(text, endings=[f"{whole[len(text) :]} {option}" for option in item.options])
    grader = Likeliest(item.letter, tuple(map(len, item.options)))
    return Question(id, category, prompt, json.encode(grader).decode())
