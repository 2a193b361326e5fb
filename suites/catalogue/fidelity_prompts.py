"""The prompts that `freshbench fidelity` asks when it is given no suite: short, varied, and with no right answer.

Tools are described in the text, since servers give no probabilities for a call that they have parsed.
"""

from collections.abc import Sequence
from string import Formatter

from suites.benchmarks.base import Case
from suites.catalogue.discovery import FIDELITY_PROMPTS
from suites.dice import Dice
from suites.generators.base import Generator


def _choices(text: str) -> list[str]:
    return text.split("|")


_FORMS = {
    "prose": (
        "Begin a story about {person} who finds {thing} in {place}.",
        "Explain {topic} to {person}.",
        "Write a note from {person} who has lost {thing} in {place}.",
        "Describe {place} at {hour} o'clock, as {person} sees it.",
        "What do people get wrong about {topic}? Answer for {person}.",
        "Write a short poem about {thing} and {topic}.",
    ),
    "maths": (
        "A crate holds {small} {goods}. How many are in {large} crates? Show your working.",
        "Solve {small}x + {large} = {huge} for x, step by step.",
        "What is {small}% of {huge}? Explain.",
        "Is {huge} a prime number? Say how you know.",
        "Differentiate x^{hour} + {large}x, and name the rules that you use.",
        "Of {huge} {goods}, {large} are sold. What fraction is left, and why?",
    ),
    "code": (
        "Write a {language} function that {job}.",
        "Write an SQL query for the {small} dearest {goods} in a table of stock.",
        "What does `[n * {small} for n in range({large}) if n % {hour}]` do?",
        "Write a unit test in {language} for a function that {job}.",
        "Write a shell command that lists files over {large} MB and under {small} days old.",
        "Name the edge cases for {language} code that {job}.",
    ),
    "tools": (
        "Tools: weather(city, days), clock(city). Call one in JSON: will it rain in {city} within {small} days?",
        "Tools: order(item, count), refund(id). Call one in JSON: we need {large} more {goods}.",
        "Tools: route(start, end), hotel(city, nights). Call one in JSON: I stay {small} nights in {city}.",
        'stock() returned {{"item": "{goods}", "left": {large}, "city": "{city}"}}. Tell the user what it means.',
        "Tools: search(query), remind(hour, text). Call one in JSON: at {hour}, remind me to read about {topic}.",
        "Write the JSON schema of a tool that {job}, with a limit of {huge}.",
    ),
    "languages": (
        "Plane eine Reise von {small} Tagen nach {city}.",
        "Raconte l'histoire d'un chat qui passe {small} jours à {city}.",
        "¿Qué puedo hacer en {city} con {large} euros?",
        "请介绍一下{city}，并推荐{small}个景点。",
        "Что посмотреть в городе {city} за {large} часов?",
        "{city}で{small}日間過ごす計画を立ててください。",
        "Escreva um convite para {large} pessoas em {city}.",
        "{city} में {small} दिन कैसे बिताएँ?",
    ),
}
_FILLINGS: dict[str, Sequence[object]] = {
    "person": _choices("a beekeeper|a night nurse|a child of six|a retired judge|a ferry pilot|a chef|a new student"),
    "thing": _choices("a brass key|an old map|a red umbrella|a violin|a sealed letter|a broken watch|a jar of seeds"),
    "place": _choices("a lighthouse|a busy market|an empty station|a pine forest|a library|a harbour|a desert town"),
    "topic": _choices("tides|inflation|vaccines|volcanoes|sleep|the printing press|bird migration|jazz|elections"),
    "goods": _choices("lemons|candles|bolts|notebooks|tiles|batteries|mugs|scarves"),
    "language": _choices("Python|JavaScript|Rust|Go|C|Java|Ruby"),
    "job": _choices(
        "reverses the words of a sentence|merges two sorted lists|counts the vowels in a text|finds a list's median"
        "|checks that brackets match|parses a date|removes duplicates from a list|turns a number into binary"
    ),
    "city": _choices("Lima|Oslo|Nairobi|Kyoto|Porto|Hanoi|Toronto|Dublin|Seoul|Perth|Tunis|Riga"),
    "hour": range(2, 12),
    "small": range(3, 15),
    "large": range(15, 100),
    "huge": range(101, 1000),
}


class FidelityPrompts(Generator):
    name = FIDELITY_PROMPTS
    title = "Fidelity prompts"
    # A question must have a grader. Fidelity reads no verdict.
    grader = {"type": "length", "min_characters": 1}  # noqa: RUF012

    def categories(self) -> tuple[str, ...]:
        return tuple(_FORMS)

    def case(self, number: int) -> Case:
        """Categories come in rotation, and so do the forms of each."""
        lap, place = divmod(number - 1, len(_FORMS))
        category = self.categories()[place]
        form = _FORMS[category][lap % len(_FORMS[category])]
        dice = Dice(self.seed, self.name, number)
        filled = {name: dice.pick(_FILLINGS[name]) for _, name, _, _ in Formatter().parse(form) if name}
        return Case(form.format_map(filled), id=f"{self.id_prefix}{number}", category=category)
